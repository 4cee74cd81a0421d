//! Each cell's results in several runs, ordered by the runs' start times.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use itertools::Itertools;
use warpcheck_core::model::{Cell, CellKey, Facts, Outcome, Revision, Run};

use super::{change, undelivered};

/// Keeps only each cell's outcome and facts, so that a year of nights fits in memory.
#[derive(Default)]
pub struct History {
    /// When each run began, in the order in which they were added.
    started: Vec<String>,
    cells: HashMap<CellKey, Vec<PastResult>>,
    /// The runs that planned each cell and have no result for it.
    missing: HashMap<CellKey, Vec<usize>>,
    facts: HashSet<Rc<Facts>>,
}

pub struct PastResult {
    pub run: usize,
    pub outcome: Outcome,
    /// When it really ran, if that run reused it.
    pub reused: Option<String>,
    facts: Rc<Facts>,
    revision: Option<Revision>,
    node: Option<String>,
}

impl History {
    pub(super) fn add(&mut self, run: &Run) {
        for cell in &run.cells {
            let facts = self.facts.get(&cell.facts).cloned().unwrap_or_else(|| {
                let facts = Rc::new(cell.facts.clone());
                self.facts.insert(Rc::clone(&facts));
                facts
            });
            let past = PastResult {
                run: self.started.len(),
                outcome: cell.outcome(),
                reused: cell.reused.clone(),
                facts,
                revision: cell.revision.clone(),
                node: cell.node_name().map(str::to_owned),
            };
            self.cells.entry(cell.key()).or_default().push(past);
        }
        for key in undelivered::cells(run) {
            self.missing.entry(key.clone()).or_default().push(self.started.len());
        }
        self.started.push(run.started.clone());
    }

    fn order(&self, run: usize) -> (&str, usize) {
        (&self.started[run], run)
    }

    /// The runs that no later run replaces, the newest first. A later run replaces a result by
    /// planning the same cell, even if it was killed before it ran that cell.
    pub(super) fn current(&self) -> Vec<usize> {
        let mut superseded = HashSet::new();
        for (key, results) in &self.cells {
            let missing_in = self.missing.get(key).into_iter().flatten().copied();
            let tested_in = results.iter().map(|past| past.run);
            let order = |run: &usize| self.order(*run);
            let newest_result = tested_in.clone().max_by_key(order);
            let newest_plan = missing_in.clone().chain(newest_result).max_by_key(order);
            superseded.extend(tested_in.filter(|run| Some(*run) != newest_plan));
            superseded.extend(
                missing_in.filter(|run| Some(order(run)) < newest_result.as_ref().map(order)),
            );
        }
        let runs = (0..self.started.len()).filter(|run| !superseded.contains(run));
        runs.sorted_by_key(|run| self.order(*run)).rev().collect()
    }

    /// The start of the last run before `started` that has results, and the cells that it tested.
    pub(super) fn tested_before(
        &self,
        started: &str,
    ) -> Option<(&str, impl Iterator<Item = &CellKey>)> {
        let runs = self.cells.values().flatten().map(|past| self.started[past.run].as_str());
        let before = runs.filter(|other| *other < started).max()?;
        let is_tested =
            move |past: &PastResult| self.started[past.run] == before && past.outcome.is_tested();
        let cells = self.cells.iter().filter(move |(_, results)| results.iter().any(is_tested));
        Some((before, cells.map(|(key, _)| key)))
    }

    /// How many different cells have a result in any run.
    pub(super) fn cell_count(&self) -> usize {
        self.cells.len()
    }

    pub fn started(&self) -> &[String] {
        &self.started
    }

    /// The cell's result in each run that holds it, the oldest first. If several hosts of a run
    /// share the cell's key, its own node is taken, or else the host whose facts are closest.
    pub fn of(&self, cell: &Cell) -> Vec<&PastResult> {
        let Some(results) = self.cells.get(&cell.key()) else { return Vec::new() };
        let distance = |past: &&PastResult| {
            (
                past.node.as_deref() != cell.node_name(),
                change::of_facts(&past.facts, &cell.facts).len(),
            )
        };
        let nearest = results.chunk_by(|a, b| a.run == b.run).filter_map(|hosts| match hosts {
            [only] => Some(only),
            _ => hosts.iter().min_by_key(distance),
        });
        nearest.sorted_by_key(|past| self.order(past.run)).collect()
    }

    fn ran<'a>(&'a self, past: &'a PastResult) -> &'a str {
        past.reused.as_ref().unwrap_or(&self.started[past.run])
    }

    /// For a failing cell: when it last passed, when it first failed, and what changed in between.
    pub fn first_failure(&self, cell: &Cell) -> Option<String> {
        let results = self.of(cell);
        if !cell.outcome().is_failure() || results.len() < 2 {
            return None;
        }
        let last_good = results.iter().rposition(|past| past.outcome == Outcome::Pass);
        let bad =
            results[last_good.unwrap_or(0)..].iter().find(|past| past.outcome.is_failure())?;
        let first_bad = self.ran(bad);
        let Some(good) = last_good.map(|at| results[at]) else {
            return Some(format!("It passed in none of these runs; first bad {first_bad}."));
        };
        let edit = change::between_revisions(&good.revision, &bad.revision);
        let changes = edit.into_iter().chain(change::of_facts(&good.facts, &bad.facts));
        let changed = match change::summarize(changes).as_str() {
            "" => "No recorded fact changed between them.".to_owned(),
            changes => format!("Changed between them: {changes}."),
        };
        Some(format!("Last good {}, first bad {first_bad}. {changed}", self.ran(good)))
    }
}

#[cfg(test)]
mod tests {
    use warpcheck_core::model::Observed;

    use super::*;
    use crate::sample::{self, crashed, on, pass, skipped};

    fn history(nights: Vec<(&str, Cell)>) -> History {
        let mut history = History::default();
        for (started, cell) in nights {
            history.add(&Run { started: started.into(), ..sample::run(vec![cell]) });
        }
        history
    }

    #[test]
    fn the_first_failure_goes_by_date_and_skips_untested_nights() {
        let good = on("590.48", pass("host", "13.2", "break"));
        let bad = on("595.45", crashed(good.clone()));
        let history = history(vec![
            ("05", bad.clone()),
            ("01", bad.clone()),
            ("02", good.clone()),
            ("04", bad.clone()),
            ("03", skipped(good)),
        ]);
        let text = history.first_failure(&bad).unwrap();
        assert!(text.starts_with("Last good 02, first bad 04."), "{text}");
        assert!(text.contains("module_version 590.48 -> 595.45"), "{text}");
        assert_eq!(history.current(), [0]);
    }

    #[test]
    fn an_edit_between_the_last_good_and_the_first_bad_night_is_named_first() {
        let of = |scenario: &str, cell: Cell| {
            let revision = Some(Revision { scenario: scenario.into(), tools: Some("t".into()) });
            cell.map_observed(|it| Observed { revision, ..it })
        };
        let good = of("old", on("590.48", pass("host", "13.2", "mine")));
        let bad = of("new", on("595.45", crashed(good.clone())));
        let text = history(vec![("01", good), ("02", bad.clone())]).first_failure(&bad).unwrap();
        assert!(text.contains("between them: scenario_revision old -> new, module"), "{text}");
    }

    #[test]
    fn a_reused_pass_was_last_good_when_it_ran() {
        let good = pass("host", "13.2", "break");
        let (reused, bad) = (sample::reused("01", good.clone()), crashed(good));
        let text = history(vec![("04", reused), ("05", bad.clone())]).first_failure(&bad).unwrap();
        assert!(text.starts_with("Last good 01, first bad 05."), "{text}");
    }

    #[test]
    fn runs_with_no_cell_in_common_are_all_current() {
        let nights = vec![("01", pass("host", "13.2", "a")), ("02", pass("host", "13.2", "b"))];
        assert_eq!(history(nights).current(), [1, 0]);
    }
}
