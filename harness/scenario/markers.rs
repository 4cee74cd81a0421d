//! Markers: comments such as `// @name` or `# @name`, by which a scenario names a line of its source.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use super::{Frame, Source, SourceLine};
use crate::support::unknown;

pub struct Markers(BTreeMap<String, Vec<SourceLine>>);

impl Markers {
    pub fn of<'a>(sources: impl IntoIterator<Item = &'a Source>) -> Self {
        static MARKER: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"(?://|/\*|#)\s*(@[\w-]+)").expect("a constant pattern"));
        let mut markers: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for source in sources {
            for (text, line) in source.text.lines().zip(1..) {
                for found in MARKER.captures_iter(text) {
                    let marked = SourceLine { file: source.name.clone(), line };
                    markers.entry(found[1].to_lowercase()).or_default().push(marked);
                }
            }
        }
        Self(markers)
    }

    pub fn names(&self) -> impl Iterator<Item = &String> {
        self.0.keys()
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
            function => Ok(Frame { function: function.to_owned(), at }),
        }
    }
}
