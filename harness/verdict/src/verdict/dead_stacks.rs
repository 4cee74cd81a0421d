//! A known defect excuses nothing on a stack where even the plain kernel cannot be debugged.

use std::collections::HashSet;

use warpcheck_core::model::{Cell, Verdict};

use crate::defects;

/// Takes back the defects' excuses on each stack where the scenario `plain` has failed. A node on
/// which it passed keeps them, whatever it did on other nodes.
pub fn withdraw_excuses(cells: &mut [Cell], plain: &str) {
    let controls = cells.iter().filter(|cell| cell.scenario == plain && cell.outcome.is_tested());
    let (failed, passed): (Vec<_>, Vec<_>) = controls.partition(|cell| cell.outcome.is_failure());
    let place = |cell: &Cell| Some((cell.stack.clone(), cell.node.clone()?));
    let mut sound: HashSet<_> = passed.into_iter().map(place).filter(Option::is_some).collect();
    failed.iter().for_each(|cell| _ = sound.remove(&place(cell)));
    let dead: HashSet<_> = failed.into_iter().map(|cell| cell.stack.clone()).collect();
    let is_on_dead_stack =
        |cell: &Cell| dead.contains(&cell.stack) && !sound.contains(&place(cell));
    for cell in cells.iter_mut().filter(|it| it.defect.is_some() && is_on_dead_stack(it)) {
        defects::unmark(cell);
        if cell.baseline.is_none() {
            (cell.verdict, cell.known_flaky) = (Verdict::New, false);
        }
    }
}
