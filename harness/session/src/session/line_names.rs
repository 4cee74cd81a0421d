//! Names the lines of source in a snapshot so that an edit elsewhere does not change it.
//!
//! A marked line is named by its marker, and any other by its code. A line of NVIDIA's or the
//! system's headers is not named, since it moves with each release. A line keeps its number only if
//! the scenario gives that number, or if its source is not at hand.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::LazyLock;

use camino::Utf8Path;
use itertools::{Itertools, chain};
use regex::{Captures, Regex};
use warpcheck_core::model::SnapshotAlias;
use warpcheck_core::support::text;

use super::Observation;
use crate::scenario::{Markers, Scenario, Source, SourceLine};

/// An edit elsewhere can make a line unique, and a snapshot from before the edit must still match.
/// So this many unique lines above a line each give it a name.
const ANCHORS: usize = 3;

/// Where a snapshot gives a line of source by its number.
#[derive(Clone, Debug)]
pub struct Place {
    /// The bytes of the snapshot that hold `file:line`.
    pub span: Range<usize>,
    pub at: SourceLine,
    /// The file's path as the debugger gives it, or else its name.
    pub path: String,
    /// Whether the step has checked this line itself, so that its number tells nothing more.
    pub is_checked: bool,
}

pub struct NamedSnapshot {
    pub text: String,
    pub aliases: Vec<SnapshotAlias>,
}

impl Observation {
    /// `read` returns the text of the source file at a path that the debugger gave.
    pub fn named_snapshot(&self, read: &dyn Fn(&str) -> Option<String>) -> NamedSnapshot {
        let mut files = HashMap::new();
        let mut places = self.snapshot_places.iter().peekable();
        let mut named = NamedSnapshot { text: String::new(), aliases: Vec::new() };
        let mut start = 0;
        for (row, number) in self.snapshot.split_inclusive('\n').zip(1..) {
            let end = start + row.len();
            // The row as it is written now comes first, and then each other way to write it.
            let mut forms = vec![String::new()];
            for place in places.peeking_take_while(|place| place.span.start < end) {
                let file = files.entry(&place.path).or_insert_with(|| File::of(place, read));
                let (before, names) = (&self.snapshot[start..place.span.start], file.names(place));
                let longer = forms.iter().cartesian_product(&names);
                forms = longer.map(|(form, name)| format!("{form}{before}{name}")).collect();
                // A report can list many lines. Only the forms that are all names or all numbers occur.
                if names.len() < forms.len() {
                    forms.drain(1..forms.len() - 1);
                }
                start = place.span.end;
            }
            let rest = &self.snapshot[start..end];
            named.text.extend([forms[0].as_str(), rest]);
            let others = forms[1..].iter().map(|form| format!("{form}{}", rest.trim_end()));
            let texts = others.collect_vec();
            if !texts.is_empty() {
                named.aliases.push(SnapshotAlias { line: number, texts });
            }
            start = end;
        }
        named
    }
}

impl Scenario {
    /// The text of the source that the scenario names, and that the debugger calls `path`. Of
    /// several with one name, it is the one whose folders agree with the path.
    pub fn source_at(&self, path: &str) -> Option<String> {
        let path = Utf8Path::new(path);
        let namesakes = self.files.sources.iter().map(|(name, text)| (Utf8Path::new(name), text));
        let namesakes = namesakes.filter(|(name, _)| name.file_name() == path.file_name());
        let best =
            namesakes.max_by_key(|(name, _)| path.ends_with(name).then(|| name.as_str().len()));
        best.map(|(_, text)| text.clone()).filter(|text| !text.is_empty())
    }
}

enum File {
    OfToolkitOrSystem,
    Unread,
    Own { markers: Markers, code: Vec<String> },
}

impl File {
    fn of(place: &Place, read: &dyn Fn(&str) -> Option<String>) -> Self {
        if is_of_toolkit_or_system(&place.path) {
            return Self::OfToolkitOrSystem;
        }
        let Some(text) = read(&place.path) else { return Self::Unread };
        let source = Source { name: place.at.file.name.clone(), text };
        Self::Own { markers: Markers::of([&source]), code: code_lines(&source) }
    }

    /// The name that a snapshot gives the place, and then the others that a stored one may have.
    fn names(&self, Place { at, is_checked, .. }: &Place) -> Vec<String> {
        let (file, numbered) = (&at.file.name, at.to_string());
        let any_number = format!("{file}{}", SnapshotAlias::ANY_NUMBER);
        let (markers, code) = match self {
            Self::OfToolkitOrSystem => return vec![file.clone(), any_number],
            Self::Unread if *is_checked => return vec![numbered, any_number],
            Self::Unread => return vec![numbered],
            Self::Own { markers, code } => (markers, code),
        };
        let mut names = markers.on(at.line).map(|marker| format!("{file} {marker}")).collect_vec();
        if *is_checked && names.is_empty() {
            names.push(numbered);
        }
        // A stored snapshot may be from before the line was marked.
        let by_code = names_by_code(code, at.line).into_iter();
        names.extend(by_code.map(|name| format!("{file} {name}")));
        names.push(if *is_checked { any_number } else { at.to_string() });
        names
    }
}

fn is_of_toolkit_or_system(path: &str) -> bool {
    static FOLDERS: LazyLock<Regex> = LazyLock::new(|| {
        let folders = r"(?x-u)
              /\.toolkit/ | /targets/[\w-]+/include/ | /include/(?:c\+\+|cccl|crt)/ | /sysroot/
            | /(?:cuda|nvidia-cuda-toolkit)(?:-[\d.]+)?/(?:bin/\.\./)?include/
            | ^/usr/(?:local/)?include/ | /lib/gcc/ | /lib/clang/ | ^/opt/nvidia/
            | -packages/(?:nvidia|cuda|numba_cuda|cupy|torch|triton)/
            | /sysdeps/ | /glibc-[\w.-]+/ | /libstdc\+\+-v3/ | ^\./(?:nptl|csu|stdlib|assert|malloc)/
            | \.cudafe1\.stub\.c$";
        Regex::new(folders).expect("a constant pattern")
    });
    FOLDERS.is_match(path)
}

/// Each line without its comments and its layout. Strings are emptied, since snapshots are published.
fn code_lines(source: &Source) -> Vec<String> {
    static IN_C: LazyLock<Regex> = LazyLock::new(|| free_text(r"(?s:/\*.*?\*/)|//.*"));
    static IN_PYTHON: LazyLock<Regex> =
        LazyLock::new(|| free_text(r#"(?s:""".*?"""|'''.*?''')|#.*"#));
    let pattern = if source.name.ends_with(".py") { &IN_PYTHON } else { &IN_C };
    let blank = |found: &Captures| {
        let is_comment =
            ["/", "#", "\"\"\"", "'''"].iter().any(|start| found[0].starts_with(start));
        let kept = if is_comment { " " } else { "\"\"" };
        kept.to_owned() + &"\n".repeat(found[0].matches('\n').count())
    };
    pattern.replace_all(&source.text, blank).lines().map(without_layout).collect()
}

/// Matches a language's `comments`, and its strings.
fn free_text(comments: &str) -> Regex {
    let strings = r#""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'"#;
    Regex::new(&format!("{comments}|{strings}")).expect("a constant pattern")
}

/// Keeps a space only between two words.
fn without_layout(line: &str) -> String {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let mut code = String::new();
    for part in line.split_whitespace() {
        if code.ends_with(is_word) && part.starts_with(is_word) {
            code.push(' ');
        }
        code += part;
    }
    code
}

/// A line that occurs once in its file is named by its code. Any other, such as `}`, is named by
/// the nearest such line above it, and the lines of code between the two. That name comes first.
fn names_by_code(code: &[String], line: u32) -> Vec<String> {
    let up_to_line = code.get(..line as usize).unwrap_or_default();
    if up_to_line.last().is_none_or(String::is_empty) {
        return Vec::new();
    }
    let shown = |line: &String| text::clip(&text::plain(line), 100);
    let counts = code.iter().map(shown).counts();
    let upwards = up_to_line.iter().rev().filter(|line| !line.is_empty()).map(shown).enumerate();
    let own = upwards.clone().take(1);
    let mut anchors = upwards.filter(|(_, line)| counts[line] == 1).take(ANCHORS).peekable();
    if anchors.peek().is_none() {
        return Vec::new();
    }
    let name = |(distance, line)| match distance {
        0 => format!("`{line}`"),
        _ => format!("`{line}` +{distance}"),
    };
    // The line may have been unique until an edit repeated it.
    chain(anchors, own).unique().map(name).collect()
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;
    use crate::session::Ending;

    const SOURCE: &str = "\
void f() {
  g(1, \"text\"); // @one
  if (a) {
    h();
  }
  h();
}";

    fn snapshot(source: &str, path: &str, line: u32, is_checked: bool) -> NamedSnapshot {
        let at = SourceLine::new(path, line);
        let mut seen = Observation::new(Ending::Passed);
        seen.snapshot = format!("1. run\nat: {at}\n");
        let span = 11..seen.snapshot.len() - 1;
        seen.snapshot_places.push(Place { span, at, path: path.into(), is_checked });
        seen.named_snapshot(&|path| path.ends_with("a.cu").then(|| source.to_owned()))
    }

    fn agrees(stored: &str, seen: &NamedSnapshot) -> bool {
        SnapshotAlias::restate(stored, &seen.text, &seen.aliases) == seen.text.trim()
    }

    #[rstest]
    #[case("/p/a.cu", 2, false, "a.cu @one")]
    #[case("/p/a.cu", 3, false, "a.cu `if(a){`")]
    #[case("/p/a.cu", 6, false, "a.cu `if(a){` +3")]
    #[case("/p/a.cu", 3, true, "a.cu:3")]
    #[case("/p/a.cu", 99, false, "a.cu:99")]
    #[case("/p/unread.cu", 3, false, "unread.cu:3")]
    #[case("/usr/local/cuda-13.0/bin/../targets/x86_64-linux/include/b.hpp", 3, false, "b.hpp")]
    #[case("/usr/include/c++/13/bits/b.h", 3, false, "b.h")]
    #[case("../sysdeps/unix/raise.c", 3, false, "raise.c")]
    fn a_line_has_a_name_and_still_matches_its_number(
        #[case] path: &str,
        #[case] line: u32,
        #[case] is_checked: bool,
        #[case] name: &str,
    ) {
        let seen = snapshot(SOURCE, path, line, is_checked);
        assert_eq!(seen.text, format!("1. run\nat: {name}\n"));
        let file = path.rsplit('/').next().unwrap();
        assert!(agrees(&format!("1. run\nat: {file}:{line}"), &seen));
        let is_free = is_checked || name == file;
        assert_eq!(agrees(&format!("1. run\nat: {file}:{}", line + 1), &seen), is_free);
    }

    #[test]
    fn a_line_still_matches_when_an_edit_repeats_it_or_makes_it_unique() {
        let (once, twice) = ("a();\nb();", "a();\nb();\nc();\nb();");
        for (before, after) in [(once, twice), (twice, once)] {
            let stored = snapshot(before, "a.cu", 2, false).text;
            assert!(agrees(&stored, &snapshot(after, "a.cu", 2, false)), "{stored}");
        }
    }

    /// Each edit adds two lines above all others, and changes the rest as given.
    #[rstest]
    #[case::comments("/* A\n licence */\n", "h();", "h( ); /* Why. */")]
    #[case::new_markers("\n\n", "if (a) {", "if (a) { // @new")]
    #[case::more_code("void e() {\n}\n", "", "")]
    #[case::line_ends("\r\n\r\n", "\n", "\r\n")]
    fn after_an_edit_each_line_matches_itself_and_no_other(
        #[case] above: &str,
        #[case] from: &str,
        #[case] to: &str,
    ) {
        let edited = format!("{above}{}", SOURCE.replace(from, to));
        for (before, after) in (1..=7).cartesian_product(1..=7) {
            let stored = snapshot(SOURCE, "a.cu", before, false).text;
            let seen = snapshot(&edited, "a.cu", after + 2, false);
            assert_eq!(agrees(&stored, &seen), before == after, "{stored}{}", seen.text);
        }
    }
}
