//! A known defect excuses nothing on a stack that was not seen to debug a kernel.

use std::collections::HashSet;

use warpcheck_core::model::{Cell, Outcome};

/// For each cell, whether the scenario `plain` has failed on its stack. A node on which it passed
/// is sound, whatever it did on other nodes.
pub fn on_dead_stacks(cells: &[Cell], plain: &str) -> Vec<bool> {
    let controls = cells.iter().filter(|cell| cell.scenario == plain && cell.outcome().is_tested());
    let (failed, passed): (Vec<_>, Vec<_>) = controls.partition(|cell| cell.outcome().is_failure());
    let place = |cell: &Cell| Some((cell.stack.clone(), cell.node.clone()?));
    let mut sound: HashSet<_> = passed.into_iter().map(place).filter(Option::is_some).collect();
    failed.iter().for_each(|cell| _ = sound.remove(&place(cell)));
    let dead: HashSet<_> = failed.into_iter().map(|cell| cell.stack.clone()).collect();
    let is_on_dead_stack =
        |cell: &Cell| dead.contains(&cell.stack) && !sound.contains(&place(cell));
    cells.iter().map(is_on_dead_stack).collect()
}

/// For each cell, whether it needs a GPU, and nothing has shown a kernel's state on its stack. The
/// plain kernel shows that. A shard or a search that lacks it must have another such cell.
pub fn on_unproven_stacks(cells: &[Cell]) -> Vec<bool> {
    let has_read_kernel = |cell: &&Cell| {
        let mut tallies = cell.explored.iter().flat_map(|explored| explored.values.values());
        // A user's scenario is excused only once its every check has passed, some by a workaround.
        let has_passed = cell.outcome() == Outcome::Pass
            || cell.is_users_scenario && cell.judgement().defect.is_some();
        cell.needs_gpu && (has_passed || tallies.any(|it| it.right > 0))
    };
    let proven: HashSet<_> = cells.iter().filter(has_read_kernel).map(|cell| &cell.stack).collect();
    cells.iter().map(|cell| cell.needs_gpu && !proven.contains(&cell.stack)).collect()
}
