//! The labels of the matrix, which results and baselines hold with `~` for the home folder.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::bytes::Regex;

use super::Redactor;
use super::credentials::pattern;
use crate::support::variable;

/// `text` with `~` for this user's home folder, and with no credentials.
pub fn label(text: &str) -> String {
    static HOME: LazyLock<Redactor> = LazyLock::new(Redactor::of_own_home);
    HOME.label(text)
}

/// `label` with the home folder in place of each `~` that begins a path, if it has such a path.
pub fn with_home(label: &str) -> Option<String> {
    let parts = || label.split_inclusive([':', ',']);
    let home = parts().any(|part| part.starts_with("~/")).then(|| variable("HOME"))??;
    let whole = |part: &str| match part.strip_prefix("~/") {
        Some(rest) => format!("{}/{rest}", home.trim_end_matches('/')),
        None => part.to_owned(),
    };
    Some(parts().map(whole).collect())
}

/// The home folders in a text from another machine, which are known only by where they lie.
pub fn homes_in(text: &str) -> Vec<String> {
    static HOME: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r#"(?:^|[\s:,='"]|-[IL])(?<a>(?:/[\w.-]+)*?/(?:homes?\d*|[Uu]sers|people)/\w[\w.@-]*|/root\b)"#,
        )
    });
    let homes = super::credentials::matches(&HOME, text).map(|(_, found)| &text[found.secret]);
    homes.unique().map(str::to_owned).collect()
}
