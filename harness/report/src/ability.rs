//! Whether a stack can debug a kernel at all, and why not.

use warpcheck_core::model::{Cell, Outcome};
use warpcheck_session::scenario::CONTROL;

use super::cell::is_blocked;
use super::matrix::Row;

#[derive(Clone, Copy)]
pub enum Ability<'a> {
    /// A scenario has read a live kernel rightly.
    Debugs,
    /// A scenario has read a kernel rightly in a stored core dump.
    ReadsStored,
    /// warpcheck's own plain kernel fails. The cell's first finding says why.
    Cannot(&'a Cell),
    /// The run shows neither, as when there was no GPU.
    Unproven,
}

impl<'a> Ability<'a> {
    pub fn of(row: &Row<'a>) -> Self {
        let cells = || row.slots.values().flatten().copied();
        // A cell is blocked only after the plain kernel has failed, perhaps as a control.
        let failure = cells().find(|it| fails_plain_kernel(it));
        match failure.or_else(|| cells().find(|it| is_blocked(it))) {
            Some(cell) if failure.is_some() || !cells().any(reads_kernel) => Self::Cannot(cell),
            _ if !cells().any(reads_kernel) => Self::Unproven,
            _ if row.stack.is_stored() => Self::ReadsStored,
            _ => Self::Debugs,
        }
    }

    /// Why the stack cannot debug, as a sentence with the cause's id.
    pub fn reason(self) -> Option<String> {
        let Self::Cannot(cell) = self else { return None };
        Some(match cell.findings().first() {
            Some(it) => format!("{} ({})", it.summary.trim_end_matches('.'), it.cause),
            None => cell.reason().unwrap_or("the plain kernel fails").to_owned(),
        })
    }
}

/// A user's scenario can fail by its own fault, even if it has the plain kernel's name.
pub fn fails_plain_kernel(cell: &Cell) -> bool {
    let is_plain = cell.scenario == CONTROL && !cell.is_users_scenario;
    is_plain && cell.outcome().is_failure() && !cell.has_passed()
}

/// compute-sanitizer runs a kernel with no debugger, so its passes do not count.
pub fn reads_kernel(cell: &Cell) -> bool {
    let mut tallies = cell.explored.iter().flat_map(|explored| explored.values.values());
    let is_right = cell.outcome() == Outcome::Pass || tallies.any(|it| it.right > 0);
    let is_flaky_control = cell.scenario == CONTROL && cell.has_passed();
    let is_of_kernel = cell.needs_gpu || cell.stack.is_stored();
    is_of_kernel && cell.facts.sanitizer_version.is_none() && (is_right || is_flaky_control)
}

#[cfg(test)]
mod tests {
    use rstest::rstest;
    use warpcheck_core::model::StoredCell;

    use super::*;
    use crate::matrix::Matrix;
    use crate::sample::{self, crashed, pass, skipped};

    fn cell(scenario: &str) -> Cell {
        pass("host", "13.2", scenario)
    }

    fn edited(cell: Cell, change: fn(&mut StoredCell)) -> Cell {
        let mut cells = [cell];
        sample::edit(&mut cells, change);
        cells[0].clone()
    }

    #[rstest]
    #[case(vec![cell(CONTROL), crashed(cell("a"))], "debugs")]
    #[case(vec![crashed(cell(CONTROL)), cell("a")], "cannot")]
    #[case(vec![edited(crashed(cell("a")), |it| it.blocked_by = Some("b".into()))], "cannot")]
    #[case::one_failure_is_no_proof(vec![crashed(cell("a"))], "unproven")]
    #[case::no_gpu(vec![skipped(cell(CONTROL))], "unproven")]
    #[case::host_code(vec![edited(cell("a"), |it| it.needs_gpu = false)], "unproven")]
    #[case(vec![edited(cell("a"), |it| it.facts.sanitizer_version = Some("1".into()))], "unproven")]
    #[case(vec![edited(pass("stored", "13.2", "a"), |it| it.needs_gpu = false)], "stored")]
    fn only_a_kernel_shows_what_a_stack_can_do(#[case] cells: Vec<Cell>, #[case] expected: &str) {
        let run = sample::run(cells);
        let word = match Ability::of(&Matrix::of(&run).rows[0]) {
            Ability::Debugs => "debugs",
            Ability::ReadsStored => "stored",
            Ability::Cannot(_) => "cannot",
            Ability::Unproven => "unproven",
        };
        assert_eq!(word, expected);
    }
}
