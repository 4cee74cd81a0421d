//! A known defect excuses nothing on a stack where even the plain kernel cannot be debugged.

use std::collections::HashSet;

use warpcheck_core::model::Cell;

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
