//! Several runs in the order of their starts: the newest results, and each cell's past.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use camino::Utf8PathBuf;
use itertools::Itertools;

use super::{Stored, change, gap, merge};
use crate::model::{Cell, CellKey, Facts, Outcome, Run};
use crate::support::Result;

/// Keeps little of each run, so that a year of nights fits in memory.
#[derive(Default)]
pub struct History {
    /// When each run began, in the order in which they were added.
    started: Vec<String>,
    cells: HashMap<CellKey, Vec<Past>>,
    facts: HashSet<Rc<Facts>>,
}

pub struct Past {
    pub run: usize,
    pub outcome: Outcome,
    facts: Rc<Facts>,
}

impl History {
    /// The newest of `paths`, joined with those that no later one has a cell of: they are other
    /// shards or hosts, and to take them for its past would hide their failures. The runs in
    /// `past` are only ever history.
    pub fn load(paths: &[Utf8PathBuf], past: &[Utf8PathBuf]) -> Result<(Stored, Self)> {
        let mut history = Self::default();
        let present = if let [only] = paths {
            let only = Stored::load(only)?;
            history.add(&only.run);
            only
        } else {
            for path in paths {
                history.add(&Run::load(path)?);
            }
            let parts = history.present().into_iter().map(|run| Stored::load(&paths[run]));
            together(parts.collect::<Result<_>>()?)
        };
        for path in past {
            history.add(&Run::load(path)?);
        }
        Ok((present, history))
    }

    fn add(&mut self, run: &Run) {
        for cell in &run.cells {
            let facts = self.facts.get(&cell.facts).cloned();
            let facts = facts.unwrap_or_else(|| Rc::new(cell.facts.clone()));
            self.facts.insert(Rc::clone(&facts));
            let past = Past { run: self.started.len(), outcome: cell.outcome, facts };
            self.cells.entry(cell.key()).or_default().push(past);
        }
        self.started.push(run.started.clone());
    }

    fn age(&self, run: usize) -> (&str, usize) {
        (&self.started[run], run)
    }

    /// The runs that no later run has a cell in common with, the newest first.
    fn present(&self) -> Vec<usize> {
        let mut superseded = HashSet::new();
        for pasts in self.cells.values() {
            let runs = pasts.iter().map(|past| past.run);
            let newest = runs.clone().max_by_key(|run| self.age(*run));
            superseded.extend(runs.filter(|run| Some(*run) != newest));
        }
        let runs = (0..self.started.len()).filter(|run| !superseded.contains(run));
        runs.sorted_by_key(|run| self.age(*run)).rev().collect()
    }

    pub fn started(&self) -> &[String] {
        &self.started
    }

    /// The cell in each run that holds it, the oldest first. Of hosts that share its key, the
    /// one whose facts are nearest.
    pub fn of(&self, cell: &Cell) -> Vec<&Past> {
        let Some(pasts) = self.cells.get(&cell.key()) else { return Vec::new() };
        let distance = |past: &&Past| change::of_facts(&past.facts, &cell.facts).len();
        let nearest = pasts.chunk_by(|a, b| a.run == b.run).filter_map(|hosts| match hosts {
            [only] => Some(only),
            _ => hosts.iter().min_by_key(distance),
        });
        nearest.sorted_by_key(|past| self.age(past.run)).collect()
    }

    /// For a failing cell: when it last passed, when it first failed, and what changed between.
    pub fn turn(&self, cell: &Cell) -> Option<String> {
        let pasts = self.of(cell);
        if !cell.outcome.is_failure() || pasts.len() < 2 {
            return None;
        }
        let last_good = pasts.iter().rposition(|past| past.outcome == Outcome::Pass);
        let bad = pasts[last_good.unwrap_or(0)..].iter().find(|past| past.outcome.is_failure())?;
        let first_bad = &self.started[bad.run];
        let Some(good) = last_good.map(|at| pasts[at]) else {
            return Some(format!("It passed in none of these runs; first bad {first_bad}."));
        };
        let changed = match change::in_brief(change::of_facts(&good.facts, &bad.facts)).as_str() {
            "" => "No recorded fact changed between them.".to_owned(),
            changes => format!("Changed between them: {changes}."),
        };
        Some(format!("Last good {}, first bad {first_bad}. {changed}", self.started[good.run]))
    }
}

/// A merged run that lacks a shard or a runner stands alone: no earlier night makes up for it.
fn together(mut parts: Vec<Stored>) -> Stored {
    if parts.len() == 1 || !gap::all(&parts[0].run).is_empty() {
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
    fn the_turn_follows_dates_and_steps_over_untested_nights() {
        let good = on("590.48", pass("host", "13.2", "break"));
        let bad = on("595.45", crashed(good.clone()));
        let history = history(vec![
            ("05", bad.clone()),
            ("01", bad.clone()),
            ("02", good.clone()),
            ("04", bad.clone()),
            ("03", skipped(good)),
        ]);
        let turn = history.turn(&bad).unwrap();
        assert!(turn.starts_with("Last good 02, first bad 04."), "{turn}");
        assert!(turn.contains("module_version 590.48 -> 595.45"), "{turn}");
        assert_eq!(history.present(), [0]);
    }

    #[test]
    fn runs_with_no_cell_in_common_are_all_of_the_present() {
        let nights = vec![("01", pass("host", "13.2", "a")), ("02", pass("host", "13.2", "b"))];
        assert_eq!(history(nights).present(), [1, 0]);
    }
}
