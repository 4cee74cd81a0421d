//! The parts of a source file that can be changed without breaking its build.

use std::borrow::Cow;
use std::sync::LazyLock;

use itertools::Itertools;
use regex::{Captures, Regex};

/// Strings, comments and the paths of headers.
static FREE_TEXT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#""(?:\\.|[^"\\\n])*"|//.*|(?s:/\*.*?\*/)|#[ \t]*include[ \t]*</.*"#)
        .expect("a constant pattern")
});

/// `source` with `redact` applied to its strings and comments. Its lines keep their numbers.
pub fn in_free_text(source: &str, redact: impl Fn(&str) -> String) -> String {
    let each_line = |found: &Captures| found[0].split('\n').map(&redact).join("\n");
    FREE_TEXT.replace_all(source, each_line).into_owned()
}

pub fn code_only(source: &str) -> Cow<'_, str> {
    FREE_TEXT.replace_all(source, " ")
}
