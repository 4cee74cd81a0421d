//! Derives the exit code from a run's verdicts.

use std::collections::{BTreeMap, BTreeSet};

use crate::model::{Cell, Outcome, Run, Shard, Verdict};
use crate::support::Exit;

impl Run {
    /// `allow_skips` waives skipped cells, except those that the baseline holds as passes.
    pub fn exit(&self, allow_skips: bool) -> Exit {
        let ran_on_gpu = self.cells.iter().any(|cell| cell.needs_gpu && cell.outcome().is_tested());
        let lacks_cells = !self.missing.is_empty() || !self.unplanned.is_empty();
        let incomplete = lacks_cells || !ran_on_gpu && !self.is_of_stored_stops() && !allow_skips;
        let cells = self.cells.iter().map(|cell| cell.exit(allow_skips));
        Exit::worst(cells.chain(incomplete.then_some(Exit::Incomplete)))
    }

    /// Whether the matrix has only stored stacks, and they judged something. It then lacks no GPU.
    pub fn is_of_stored_stops(&self) -> bool {
        self.cells.iter().all(|cell| cell.stack.is_stored())
            && self.cells.iter().any(|cell| cell.outcome().is_tested())
    }

    /// The shards that belong to this run's plans and that the run does not include.
    pub fn missing_shards(&self) -> Vec<Shard> {
        let mut held: BTreeMap<(&str, u32), BTreeSet<u32>> = BTreeMap::new();
        for shard in &self.shards {
            held.entry((&shard.plan, shard.count)).or_default().insert(shard.index);
        }
        let mut missing = Vec::new();
        for ((plan, count), indexes) in held {
            let absent = (1..=count).filter(|index| !indexes.contains(index));
            missing.extend(absent.map(|index| Shard { plan: plan.to_owned(), count, index }));
        }
        missing
    }
}

impl Cell {
    pub fn exit(&self, allow_skips: bool) -> Exit {
        match self.verdict() {
            Verdict::Ok | Verdict::Known => Exit::Ok,
            Verdict::Flaky if self.known_flaky() && self.has_passed() => Exit::Ok,
            Verdict::New | Verdict::Regressed | Verdict::Changed | Verdict::Flaky => Exit::Found,
            Verdict::Untested if self.outcome() == Outcome::Error => Exit::Trouble,
            Verdict::Untested if allow_skips && self.baseline() != Some(Outcome::Pass) => Exit::Ok,
            Verdict::Untested => Exit::Incomplete,
            Verdict::Fixed => Exit::Improved,
        }
    }

    /// Whether any try passed. A cell that only fails, in different ways, is broken and not flaky.
    pub fn has_passed(&self) -> bool {
        self.outcome() == Outcome::Pass || self.tries.iter().any(|it| it.outcome == Outcome::Pass)
    }
}
