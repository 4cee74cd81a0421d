//! The baseline: what is known to pass and to fail, in a file that people read and review.

use std::collections::BTreeSet;

use camino::Utf8Path;
use serde::Deserialize;
use toml::Spanned;

use crate::catalogue::Cause;
use crate::config::{Pattern, glob_matches};
use crate::model::{Cell, Outcome, Verdict};
use crate::support::{Document, OneOrMany, Result};

pub const FORMAT: u32 = 1;

#[derive(Debug, Default)]
pub struct Baseline {
    /// Absent until the user has one.
    pub document: Option<Document>,
    pub(super) entries: Vec<Spanned<Entry>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct BaselineFile {
    #[serde(default, rename = "format")]
    _format: u32,
    #[serde(default)]
    entry: Vec<Spanned<Entry>>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Entry {
    #[serde(default)]
    pub when: Pattern,
    /// Globs. Absent means all.
    pub scenarios: Option<Spanned<OneOrMany<String>>>,
    pub outcome: Outcome,
    pub cause: Option<Cause>,
    /// The way to the GPU that was taken.
    pub way: Option<String>,
    #[serde(default)]
    pub flaky: bool,
    pub note: Option<String>,
    pub link: Option<String>,
}

/// A name counts for more than a glob, and `*` for nothing.
fn weight(glob: &str) -> u32 {
    if glob == "*" { 0 } else { 2 - u32::from(glob.contains(['*', '?'])) }
}

impl Entry {
    /// How specific it is, if it is about this cell.
    fn fit(&self, cell: &Cell) -> Option<u32> {
        let by_scenario = match &self.scenarios {
            None => 0,
            Some(globs) => {
                let matching =
                    globs.get_ref().0.iter().filter(|glob| glob_matches(glob, &cell.scenario));
                matching.map(|glob| weight(glob)).max()?
            }
        };
        let is_about = if cell.outcome.is_tested() {
            self.when.matches(&cell.stack, &cell.facts, &cell.scenario)
        } else {
            self.could_be_about(cell)
        };
        is_about.then(|| by_scenario + self.when.0.values().map(|glob| weight(glob)).sum::<u32>())
    }

    /// A cell that did not run has no facts, and no architecture if its GPU has vanished. It must
    /// still be held against what passed.
    fn could_be_about(&self, cell: &Cell) -> bool {
        let mut when = self.when.clone();
        while let Some(fact) = when.fact().map(str::to_owned) {
            when.0.remove(&fact);
        }
        if cell.stack.arch == "none" {
            when.0.remove("arch");
        }
        when.matches(&cell.stack, &cell.facts, &cell.scenario)
    }

    /// What a cell that meets this known failure should say of it.
    pub fn remark(&self, verdict: Verdict) -> Option<String> {
        let cause = self.cause.map(|cause| format!(" ({cause})")).unwrap_or_default();
        let before = (verdict != Verdict::Known).then(|| format!("it has {}{cause}", self.outcome));
        let parts: Vec<_> =
            [before, self.note.clone(), self.link.clone()].into_iter().flatten().collect();
        (!parts.is_empty()).then(|| format!("baseline: {}", parts.join("; ")))
    }
}

impl Baseline {
    /// No file is an empty baseline.
    pub fn load(path: &Utf8Path) -> Result<Self> {
        if path.exists() { Self::parse(Document::read(path)?) } else { Ok(Self::default()) }
    }

    pub fn parse(document: Document) -> Result<Self> {
        document.check_format(FORMAT)?;
        let file: BaselineFile = document.parse()?;
        for entry in &file.entry {
            let why = match (entry.get_ref().outcome, entry.get_ref().cause) {
                (Outcome::Pass, None) => continue,
                (Outcome::Pass, Some(_)) => "a pass has no `cause`",
                (outcome, Some(_)) if outcome.is_failure() => continue,
                (outcome, None) if outcome.is_failure() => "a known failure needs its `cause`",
                _ => "an entry's `outcome` is one of pass, fail, hang and crash",
            };
            return Err(document.error(entry.span(), why));
        }
        Ok(Self { document: Some(document), entries: file.entry })
    }

    pub fn exists(&self) -> bool {
        self.document.is_some()
    }

    /// The most specific entry about `cell`. Of equals, the first.
    pub(super) fn place_for(&self, cell: &Cell) -> Option<usize> {
        let fits = self.entries.iter().enumerate().rev();
        let fits = fits.filter_map(|(place, entry)| Some((place, entry.get_ref().fit(cell)?)));
        fits.max_by_key(|(_, fit)| *fit).map(|(place, _)| place)
    }

    pub fn entry_for(&self, cell: &Cell) -> Option<&Entry> {
        self.place_for(cell).map(|place| self.entries[place].get_ref())
    }

    /// A note for each entry of `runner`'s that decides none of `cells`.
    pub fn stale(&self, cells: &[Cell], runner: &str) -> Vec<String> {
        let Some(document) = &self.document else { return Vec::new() };
        let used: BTreeSet<_> = cells.iter().filter_map(|cell| self.place_for(cell)).collect();
        let is_ours = |entry: &Entry| {
            entry.when.0.get("runner").is_none_or(|glob| glob_matches(glob, runner))
        };
        let unused = self.entries.iter().enumerate().filter(|(place, _)| !used.contains(place));
        let file = Utf8Path::new(&document.name).file_name().unwrap_or_default();
        let note = |(_, entry): (_, &Spanned<Entry>)| {
            let line = document.line_at(entry.span().start).0;
            is_ours(entry.get_ref()).then(|| format!("the entry at {file}:{line} matches no cell"))
        };
        unused.filter_map(note).collect()
    }

    /// Whether it holds entries of runners other than these.
    pub(super) fn knows_others(&self, runners: &BTreeSet<&str>) -> bool {
        let mut named =
            self.entries.iter().filter_map(|entry| entry.get_ref().when.0.get("runner"));
        named.any(|glob| !runners.iter().any(|runner| glob_matches(glob, runner)))
    }
}
