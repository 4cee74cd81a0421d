//! Several runs, ordered by their start times: the newest results, and each cell's earlier ones.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use camino::Utf8PathBuf;
use itertools::Itertools;

use super::{StoredRun, change, merge, undelivered};
use crate::model::{Cell, CellKey, Facts, Outcome, Run};
use crate::support::Result;

/// Keeps only each cell's outcome and facts, so that a year of nights fits in memory.
#[derive(Default)]
pub struct History {
    /// When each run began, in the order in which they were added.
    started: Vec<String>,
    cells: HashMap<CellKey, Vec<PastResult>>,
    facts: HashSet<Rc<Facts>>,
}

pub struct PastResult {
    pub run: usize,
    pub outcome: Outcome,
    facts: Rc<Facts>,
}

impl History {
    /// Returns the run to show, and the history. The newest of `paths` is joined with each run that
    /// shares no cell with a later one. Those are other shards or hosts, and treating them as
    /// history would hide their failures. The runs in `past` are only ever history.
    pub fn load(paths: &[Utf8PathBuf], past: &[Utf8PathBuf]) -> Result<(StoredRun, Self)> {
        let mut history = Self::default();
        let current = if let [only] = paths {
            let only = StoredRun::load(only)?;
            history.add(&only.run);
            only
        } else {
            for path in paths {
                history.add(&Run::load(path)?);
            }
            let parts = history.current().into_iter().map(|run| StoredRun::load(&paths[run]));
            join_current(parts.collect::<Result<_>>()?)
        };
        for path in past {
            history.add(&Run::load(path)?);
        }
        Ok((current, history))
    }

    fn add(&mut self, run: &Run) {
        for cell in &run.cells {
            let facts = self.facts.get(&cell.facts).cloned();
            let facts = facts.unwrap_or_else(|| Rc::new(cell.facts.clone()));
            self.facts.insert(Rc::clone(&facts));
            let past = PastResult { run: self.started.len(), outcome: cell.outcome, facts };
            self.cells.entry(cell.key()).or_default().push(past);
        }
        self.started.push(run.started.clone());
    }

    fn order(&self, run: usize) -> (&str, usize) {
        (&self.started[run], run)
    }

    /// The runs that share no cell with any later run. The newest is first.
    fn current(&self) -> Vec<usize> {
        let mut superseded = HashSet::new();
        for results in self.cells.values() {
            let runs = results.iter().map(|past| past.run);
            let newest = runs.clone().max_by_key(|run| self.order(*run));
            superseded.extend(runs.filter(|run| Some(*run) != newest));
        }
        let runs = (0..self.started.len()).filter(|run| !superseded.contains(run));
        runs.sorted_by_key(|run| self.order(*run)).rev().collect()
    }

    pub fn started(&self) -> &[String] {
        &self.started
    }

    /// The cell's result in each run that holds it, the oldest first. If several hosts of a run
    /// share the cell's key, the host whose facts are closest is taken.
    pub fn of(&self, cell: &Cell) -> Vec<&PastResult> {
        let Some(results) = self.cells.get(&cell.key()) else { return Vec::new() };
        let distance = |past: &&PastResult| change::of_facts(&past.facts, &cell.facts).len();
        let nearest = results.chunk_by(|a, b| a.run == b.run).filter_map(|hosts| match hosts {
            [only] => Some(only),
            _ => hosts.iter().min_by_key(distance),
        });
        nearest.sorted_by_key(|past| self.order(past.run)).collect()
    }

    /// For a failing cell: when it last passed, when it first failed, and what changed in between.
    pub fn first_failure(&self, cell: &Cell) -> Option<String> {
        let results = self.of(cell);
        if !cell.outcome.is_failure() || results.len() < 2 {
            return None;
        }
        let last_good = results.iter().rposition(|past| past.outcome == Outcome::Pass);
        let bad =
            results[last_good.unwrap_or(0)..].iter().find(|past| past.outcome.is_failure())?;
        let first_bad = &self.started[bad.run];
        let Some(good) = last_good.map(|at| results[at]) else {
            return Some(format!("It passed in none of these runs; first bad {first_bad}."));
        };
        let changed = match change::summarize(change::of_facts(&good.facts, &bad.facts)).as_str() {
            "" => "No recorded fact changed between them.".to_owned(),
            changes => format!("Changed between them: {changes}."),
        };
        Some(format!("Last good {}, first bad {first_bad}. {changed}", self.started[good.run]))
    }
}

/// A merged run that lacks a shard or a runner is shown alone, so no earlier night fills in for it.
fn join_current(mut parts: Vec<StoredRun>) -> StoredRun {
    if parts.len() == 1 || !undelivered::describe(&parts[0].run).is_empty() {
        return parts.swap_remove(0);
    }
    let note = format!("{} runs with no cell in common are shown as one", parts.len());
    let mut joined = merge::join(parts, &[]);
    joined.run.notes.push(note);
    joined
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::sample::{self, crashed, on, pass, skipped};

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
    fn runs_with_no_cell_in_common_are_all_current() {
        let nights = vec![("01", pass("host", "13.2", "a")), ("02", pass("host", "13.2", "b"))];
        assert_eq!(history(nights).current(), [1, 0]);
    }
}
