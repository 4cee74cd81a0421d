//! Markers: comments such as `// @name` or `# @name`, by which a scenario names a line of its source.

use std::collections::BTreeMap;

use itertools::Itertools;
use warpcheck_core::support::unknown;

use super::{Frame, Source, SourceLine};

pub struct Markers(BTreeMap<String, Vec<SourceLine>>);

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
        for source in sources {
            let (bytes, mut line, mut counted) = (source.text.as_bytes(), 1, 0);
            for at in starts(bytes) {
                line += memchr::memchr_iter(b'\n', &bytes[counted..at]).count() as u32;
                counted = at;
                let is_part = |c: &char| c.is_alphanumeric() || "_-".contains(*c);
                let name: String = source.text[at + 1..].chars().take_while(is_part).collect();
                if !name.is_empty() {
                    let marked = SourceLine { file: source.name.clone(), line };
                    markers.entry(format!("@{}", name.to_lowercase())).or_default().push(marked);
                }
            }
        }
        Self(markers)
    }

    pub fn names(&self) -> impl Iterator<Item = &String> {
        self.0.keys()
    }

    /// The markers that stand on `line` and on no other. This is for the markers of a single file.
    pub fn on(&self, line: u32) -> impl Iterator<Item = &String> {
        let is_there = move |lines: &[SourceLine]| matches!(lines, [only] if only.line == line);
        self.0.iter().filter(move |(_, lines)| is_there(lines)).map(|(name, _)| name)
    }

    /// Resolves `@marker` or `file:line`.
    pub fn line(&self, text: &str) -> Result<SourceLine, String> {
        if !text.starts_with('@') {
            let numbered = text.rsplit_once(':').and_then(|(file, line)| {
                Some(SourceLine {
                    file: file.rsplit('/').next()?.to_owned(),
                    line: line.parse().ok()?,
                })
            });
            return numbered.ok_or_else(|| format!("`{text}` is neither @marker nor file:line"));
        }
        match self.0.get(&text.to_lowercase()).map(Vec::as_slice) {
            Some([SourceLine { file, line }]) => {
                Ok(SourceLine { file: file.rsplit('/').next().unwrap_or(file).into(), line: *line })
            }
            Some(lines) => Err(format!("`{text}` marks {}", lines.iter().join(" and "))),
            None => Err(unknown("marker", text, self.0.keys())),
        }
    }

    /// Replaces each word of `command` that is a marker. Any other `@` is left to the debugger.
    pub fn expand(&self, command: &str) -> Result<String, String> {
        let expand = |word: &str| match self.0.contains_key(&word.to_lowercase()) {
            true => self.line(word).map(|line| line.to_string()),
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
