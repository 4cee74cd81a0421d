//! Lines that are named by `// @name` in their source.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use super::Source;
use super::{FrameSpec, Place};
use crate::support::unknown;

pub struct Markers(BTreeMap<String, Vec<Place>>);

impl Markers {
    pub fn of<'a>(sources: impl IntoIterator<Item = &'a Source>) -> Self {
        static MARKER: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"(?://|/\*)\s*(@[\w-]+)").expect("a constant pattern"));
        let mut markers: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for source in sources {
            for (text, line) in source.text.lines().zip(1..) {
                for found in MARKER.captures_iter(text) {
                    let place = Place { file: source.name.clone(), line };
                    markers.entry(found[1].to_lowercase()).or_default().push(place);
                }
            }
        }
        Self(markers)
    }

    /// From `@marker` or `file:line`.
    pub fn place(&self, text: &str) -> Result<Place, String> {
        if !text.starts_with('@') {
            let numbered = text.rsplit_once(':').and_then(|(file, line)| {
                Some(Place { file: file.rsplit('/').next()?.to_owned(), line: line.parse().ok()? })
            });
            return numbered.ok_or_else(|| format!("`{text}` is neither @marker nor file:line"));
        }
        match self.0.get(&text.to_lowercase()).map(Vec::as_slice) {
            Some([place]) => Ok(place.clone()),
            Some(places) => Err(format!("`{text}` marks {}", places.iter().join(" and "))),
            None => Err(unknown("marker", text, self.0.keys())),
        }
    }

    /// From `function` or `function @marker`.
    pub fn frame(&self, text: &str) -> Result<FrameSpec, String> {
        let (function, marker) = text.split_at(text.find('@').unwrap_or(text.len()));
        let place = (!marker.is_empty()).then(|| self.place(marker.trim())).transpose()?;
        match function.trim() {
            "" => Err(format!("the frame `{text}` needs a function's name")),
            function => Ok(FrameSpec { function: function.to_owned(), place }),
        }
    }
}
