//! The baseline: a file that says which cells are known to pass and to fail.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashSet};

use camino::Utf8Path;
use serde::Deserialize;
use toml::Spanned;
use warpcheck_core::config::{fold_case, glob_matches};
use warpcheck_core::model::{Cell, CellKey, Outcome, StackKey};
use warpcheck_core::support::{Document, Result, files};

use super::entry::{Entry, weight};
use super::index::GlobIndex;
use super::revisions::{AcceptedRevision, Revisions};

pub const FORMAT: u32 = 1;

#[derive(Debug, Default)]
pub struct Baseline {
    /// `None` if the user has no baseline yet.
    pub document: Option<Document>,
    pub(super) entries: Vec<Spanned<Entry>>,
    pub(super) rules: Vec<Rule>,
    pub(super) revisions: Revisions,
    index: GlobIndex,
    /// The scenario names, in lower case, that some entry lists as a pass.
    passes: HashSet<String>,
}

/// An entry together with one of its scenario globs.
#[derive(Debug)]
pub(super) struct Rule {
    /// The entry's position in the file.
    pub entry: usize,
    pub scenario: String,
    weight: u32,
}

impl Rule {
    /// The rule with the highest rank decides a cell: the most specific, and of those the first.
    fn rank(&self) -> impl Ord + use<> {
        (self.weight, Reverse(self.entry))
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct BaselineFile {
    #[serde(rename = "format")]
    _format: Option<u32>,
    #[serde(default)]
    revisions: Vec<AcceptedRevision>,
    #[serde(default)]
    entry: Vec<Spanned<Entry>>,
}

/// `arch` is not indexed, because a cell whose GPU has vanished can match any architecture.
fn indexed_labels(stack: &StackKey) -> impl Iterator<Item = (&str, &str)> {
    stack.labels().into_iter().filter(|(axis, _)| *axis != "arch")
}

impl Baseline {
    /// A file that does not exist is an empty baseline.
    pub fn load(path: &Utf8Path) -> Result<Self> {
        if files::is_absent(path) {
            Ok(Self::default())
        } else {
            Self::parse(Document::read(path)?)
        }
    }

    pub fn parse(document: Document) -> Result<Self> {
        let file: BaselineFile = document.parse_versioned(FORMAT)?;
        let mut baseline =
            Self { revisions: file.revisions.into_iter().collect(), ..Self::default() };
        for entry in file.entry {
            if let Some(mistake) = entry.get_ref().mistake() {
                return Err(document.error(entry.span(), mistake));
            }
            baseline.add(entry);
        }
        Ok(Self { document: Some(document), ..baseline })
    }

    fn add(&mut self, entry: Spanned<Entry>) {
        let when = &entry.get_ref().when;
        let of_stack = indexed_labels(&StackKey::default())
            .fold(&mut self.index, |node, (axis, _)| node.branch(when.glob(axis)));
        let when_weight: u32 = when.0.values().map(|glob| weight(glob)).sum();
        for scenario in entry.get_ref().scenario_globs() {
            let narrowest = if scenario == "*" { when.glob("scenario") } else { scenario };
            of_stack.branch(narrowest).push(self.rules.len());
            if entry.get_ref().outcome == Outcome::Pass {
                self.passes.insert(fold_case(narrowest));
            }
            let weight = when_weight + weight(scenario);
            self.rules.push(Rule { entry: self.entries.len(), scenario: scenario.into(), weight });
        }
        self.entries.push(entry);
    }

    /// Whether an entry for any stack names `scenario` as a pass. A wildcard is no such record.
    pub(super) fn lists_as_pass(&self, scenario: &str) -> bool {
        self.passes.contains(&fold_case(scenario))
    }

    pub fn exists(&self) -> bool {
        self.document.is_some()
    }

    pub(super) fn entry(&self, rule: &Rule) -> &Entry {
        self.entries[rule.entry].get_ref()
    }

    /// A rule's globs in the place of a cell's labels and scenario.
    pub(super) fn key_of(&self, rule: &Rule) -> CellKey {
        let glob = |name| self.entry(rule).when.glob(name).to_owned();
        let stack = StackKey {
            runner: glob("runner"),
            arch: glob("arch"),
            driver: glob("driver"),
            toolkit: glob("toolkit"),
            debugger: glob("debugger"),
            image: glob("image"),
            sandbox: glob("sandbox"),
            gpu: glob("gpu"),
            condition: glob("condition"),
        };
        let scenario = if rule.scenario == "*" { glob("scenario") } else { rule.scenario.clone() };
        CellKey { stack, scenario }
    }

    /// The positions of the rules that could be about a cell, whatever its facts turn out to be.
    pub(super) fn possible_rules(&self, stack: &StackKey, scenario: &str) -> Vec<usize> {
        let labels = indexed_labels(stack).map(|(_, label)| label).chain([scenario]);
        let mut positions = self.index.candidates(labels);
        positions.retain(|position| {
            let rule = &self.rules[*position];
            glob_matches(&rule.scenario, scenario)
                && self.entry(rule).is_of_stored_stops() == stack.is_stored()
                && self.entry(rule).when.could_match(stack, scenario)
        });
        positions
    }

    /// The rule that decides `cell`. A cell that did not run has no facts, and it has no
    /// architecture if its GPU has vanished. It must still be compared with what used to pass,
    /// so a failure that only may apply does not overrule a pass.
    pub(super) fn rule_for(&self, cell: &Cell) -> Option<&Rule> {
        let is_certain =
            |rule: &&Rule| self.entry(rule).when.matches(&cell.stack, &cell.facts, &cell.scenario);
        let positions = self.possible_rules(&cell.stack, &cell.scenario);
        let possible = positions.iter().map(|position| &self.rules[*position]);
        let counts = |rule: &&Rule| is_certain(rule) || self.entry(rule).outcome == Outcome::Pass;
        if cell.outcome().is_tested() {
            possible.filter(is_certain).max_by_key(|rule| rule.rank())
        } else {
            possible.max_by_key(|rule| (counts(rule), rule.rank()))
        }
    }

    pub fn entry_for(&self, cell: &Cell) -> Option<&Entry> {
        self.rule_for(cell).map(|rule| self.entry(rule))
    }

    /// A note for each entry that applies to `runner` and decides none of `cells`. An entry is
    /// not stale if it names a scenario that `is_unrequested` in this run.
    pub fn stale(
        &self,
        cells: &[Cell],
        runner: &str,
        is_unrequested: impl Fn(&str) -> bool,
    ) -> Vec<String> {
        let Some(document) = &self.document else { return Vec::new() };
        let mut used: HashSet<_> =
            cells.iter().filter_map(|it| Some(self.rule_for(it)?.entry)).collect();
        for rule in &self.rules {
            if !used.contains(&rule.entry) && is_unrequested(&self.key_of(rule).scenario) {
                used.insert(rule.entry);
            }
        }
        let file = Utf8Path::new(&document.name).file_name().unwrap_or_default();
        let line_ends: Vec<_> = memchr::memchr_iter(b'\n', document.text.as_bytes()).collect();
        let mut notes = Vec::new();
        for (position, entry) in self.entries.iter().enumerate() {
            if !used.contains(&position)
                && glob_matches(entry.get_ref().when.glob("runner"), runner)
            {
                let line = line_ends.partition_point(|end| *end < entry.span().start) + 1;
                notes.push(format!("the entry at {file}:{line} matches no cell"));
            }
        }
        notes
    }

    /// Whether the baseline has entries for a runner that is not among `runners`.
    pub(super) fn has_other_runners(&self, runners: &BTreeSet<&str>) -> bool {
        let mut named = self.entries.iter().filter_map(|it| it.get_ref().when.0.get("runner"));
        named.any(|glob| !runners.iter().any(|runner| glob_matches(glob, runner)))
    }
}
