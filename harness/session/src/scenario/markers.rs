//! Markers: comments such as `// @name` or `# @name`, by which a scenario names a line of its source.

use std::collections::BTreeMap;

use camino::Utf8PathBuf;
use itertools::Itertools;
use warpcheck_core::support::unknown;

use super::step::Namesakes;
use super::{Frame, Source, SourceLine};

pub struct Markers {
    /// The path and the number of each line that a marker stands on.
    lines: BTreeMap<String, Vec<(String, u32)>>,
    files: Vec<Utf8PathBuf>,
}

/// Where an `@` begins a comment. Every source of a project is searched, so this must be quick.
pub fn starts(text: &[u8]) -> impl Iterator<Item = usize> {
    memchr::memchr_iter(b'@', text).filter(|at| {
        let mut before = &text[..*at];
        while let [rest @ .., b' ' | b'\t'] = before {
            before = rest;
        }
        matches!(before, [.., b'/', b'/' | b'*'] | [.., b'#'])
    })
}

impl Markers {
    pub fn of<'a>(sources: impl IntoIterator<Item = &'a Source>) -> Self {
        let mut markers: BTreeMap<_, Vec<_>> = BTreeMap::new();
        let mut files = Vec::new();
        for source in sources {
            files.push(Utf8PathBuf::from(&source.name));
            let (bytes, mut line, mut counted) = (source.text.as_bytes(), 1, 0);
            for at in starts(bytes) {
                line += memchr::memchr_iter(b'\n', &bytes[counted..at]).count() as u32;
                counted = at;
                let is_part = |c: &char| c.is_alphanumeric() || "_-".contains(*c);
                let name: String = source.text[at + 1..].chars().take_while(is_part).collect();
                if !name.is_empty() {
                    let marked = (source.name.clone(), line);
                    markers.entry(format!("@{}", name.to_lowercase())).or_default().push(marked);
                }
            }
        }
        Self { lines: markers, files }
    }

    pub fn names(&self) -> impl Iterator<Item = &String> {
        self.lines.keys()
    }

    /// The markers that stand on `line` and on no other. This is for the markers of a single file.
    pub fn on(&self, line: u32) -> impl Iterator<Item = &String> {
        let is_there = move |lines: &[(String, u32)]| matches!(lines, [(_, only)] if *only == line);
        self.lines.iter().filter(move |(_, lines)| is_there(lines)).map(|(name, _)| name)
    }

    /// Resolves `@marker` or `file:line`.
    pub fn line(&self, text: &str) -> Result<SourceLine, String> {
        if !text.starts_with('@') {
            let numbered = text.rsplit_once(':').and_then(|(file, line)| {
                let line = line.parse().ok()?;
                // A name with no folder is the user's way to mean any file of that name.
                let is_named = |path: &&Utf8PathBuf| file.contains('/') && path.ends_with(file);
                Some(match self.files.iter().filter(is_named).min_by_key(|it| it.as_str().len()) {
                    Some(path) => self.line_in(path.as_str(), line),
                    None => SourceLine::new(file, line),
                })
            });
            return numbered.ok_or_else(|| format!("`{text}` is neither @marker nor file:line"));
        }
        match self.lines.get(&text.to_lowercase()).map(Vec::as_slice) {
            Some([(path, line)]) => Ok(self.line_in(path, *line)),
            Some(lines) => {
                let mut lines = lines.iter().map(|(path, line)| format!("{path}:{line}"));
                Err(format!("`{text}` marks {}", lines.join(" and ")))
            }
            None => Err(unknown("marker", text, self.lines.keys())),
        }
    }

    fn line_in(&self, path: &str, line: u32) -> SourceLine {
        let meant = Utf8PathBuf::from(path);
        let is_namesake =
            |file: &&Utf8PathBuf| file.file_name() == meant.file_name() && **file != meant;
        let others = self.files.iter().filter(is_namesake).cloned().collect_vec();
        let mut line = SourceLine::new(path, line);
        line.file.namesakes = (!others.is_empty()).then(|| Namesakes { meant, others }.into());
        line
    }

    /// Replaces each word of `command` that is a marker. Any other `@` is left to the debugger.
    pub fn expand(&self, command: &str) -> Result<String, String> {
        let expand = |word: &str| match self.lines.contains_key(&word.to_lowercase()) {
            true => self.line(word).map(|line| line.location()),
            false => Ok(word.to_owned()),
        };
        command.split(' ').map(expand).process_results(|mut words| words.join(" "))
    }

    /// Resolves `function` or `function @marker`.
    pub fn frame(&self, text: &str) -> Result<Frame, String> {
        let (function, marker) = text.split_at(text.find('@').unwrap_or(text.len()));
        let at = (!marker.is_empty()).then(|| self.line(marker.trim())).transpose()?;
        match function.trim() {
            "" => Err(format!("the frame `{text}` needs a function's name")),
            function => Ok(Frame { function: function.to_owned(), at, path: None }),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_marker_is_the_first_word_of_a_comment_on_its_line() {
        let text = "a; // @One\n/*@two-2*/ b; //\t@größe\n\n# @four\n//\n@no\n// x @no\na @ b // @";
        let markers = Markers::of([&Source { name: "k.cu".into(), text: text.into() }]);
        let lines = markers.names().map(|name| (name.as_str(), markers.line(name).unwrap().line));
        assert_eq!(lines.collect_vec(), [("@four", 4), ("@größe", 2), ("@one", 1), ("@two-2", 2)]);
    }
}
