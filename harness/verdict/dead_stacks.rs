//! A known defect excuses nothing on a stack where even the plain kernel cannot be debugged.

use std::collections::HashSet;

use crate::defects;
use crate::model::{Cell, Verdict};

/// Takes back the defects' excuses on each stack where the scenario `plain` has failed.
pub fn withdraw_excuses(cells: &mut [Cell], plain: &str) {
    let failed = cells.iter().filter(|cell| cell.scenario == plain && cell.outcome.is_failure());
    let dead: HashSet<_> = failed.map(|cell| cell.stack.clone()).collect();
    for cell in cells.iter_mut().filter(|it| it.defect.is_some() && dead.contains(&it.stack)) {
        defects::unmark(cell);
        if cell.baseline.is_none() {
            (cell.verdict, cell.known_flaky) = (Verdict::New, false);
        }
    }
}
