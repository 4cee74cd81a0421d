//! Which cell of a run the bug report is about.

use std::cmp::Reverse;

use warpcheck_core::catalogue::Cause;
use warpcheck_core::model::{Cell, Run};
use warpcheck_core::support::{Error, Result, Version};

use crate::cell::{is_blocked, is_reportable, is_unexpected, problem};
use crate::defects;
use crate::matrix::{CellInRow, Matrix};

/// What the user asked for. The cell must match every field that is set.
pub struct Choice<'a> {
    /// A cell's id, as in the HTML page's links, a scenario's name or a defect's id.
    pub cell: Option<&'a str>,
    pub cause: Option<Cause>,
}

impl Choice<'_> {
    pub fn is_given(&self) -> bool {
        self.cell.is_some() || self.cause.is_some()
    }
}

/// Picks one of the cells that went wrong. It prefers a cell that turns the run red, then a
/// failure, then the newest tools, then a live program on the host's driver, then the shortest script. For a blocked cell, it picks the
/// cell that blocked it.
pub fn choose<'a>(run: &'a Run, choice: &Choice) -> Result<&'a Cell> {
    let matrix = Matrix::of(run);
    let named = |placed: &CellInRow| {
        choice.cell.is_none_or(|name| {
            name == placed.cell.scenario
                || defects::shown_in(placed.cell).contains(&name)
                || name == matrix.id(*placed)
        })
    };
    let caused = |cell: &&Cell| choice.cause.is_none_or(|cause| cell.cause() == Some(cause));
    let matches: Vec<_> =
        matrix.cells().filter(named).map(|placed| placed.cell).filter(caused).collect();
    let matching = || matches.iter().copied();
    let length = |cell: &Cell| run.reproducer(cell).map_or(usize::MAX, |it| it.script.len());
    let best = matching().filter(|cell| is_reportable(cell)).min_by_key(|cell| {
        (
            !is_unexpected(cell),
            !cell.outcome().is_failure(),
            is_blocked(cell),
            Reverse(release(cell)),
            cell.stack.is_stored(),
            cell.stack.driver != "host",
            length(cell),
        )
    });
    let Some(best) = best else {
        let own = matching().find(|cell| cell.outcome().is_failure() || is_unexpected(cell));
        return Err(Error::input(match own {
            Some(cell) => format!(
                "nothing shows a fault outside your own program or scenario ({}), so there is no \
                 bug to report to a vendor; `warpcheck report` shows what to do",
                problem(cell)
            ),
            None if choice.is_given() => {
                "no cell that went wrong matches --cell and --cause".into()
            }
            None => "no cell went wrong in this run: there is no bug to report".into(),
        }));
    };
    if !is_blocked(best) {
        // A vendor fixes its newest release, even if the baseline already knows the fault there.
        let alike = matching().filter(|it| {
            it.outcome().is_failure() && !is_blocked(it) && symptom(it) == symptom(best)
        });
        let newer = alike.filter(|cell| release(cell) > release(best));
        return Ok(newer
            .max_by_key(|cell| (release(cell), cell.stack.driver == "host"))
            .unwrap_or(best));
    }
    let is_blocker = |it: &&Cell| {
        it.stack == best.stack
            && it.node_name() == best.node_name()
            && it.cause() == best.cause()
            && !is_blocked(it)
    };
    run.cells.iter().find(is_blocker).ok_or_else(|| {
        Error::input(format!(
            "{} never ran, and the run lacks the cell that blocked it",
            best.scenario
        ))
    })
}

pub(super) fn symptom(cell: &Cell) -> impl PartialEq {
    (cell.scenario_identity(), cell.cause(), cell.failed_checks().first())
}

/// The driver's version does not count, since the one that a machine has installed is a better
/// witness than a newer one's libraries on an older kernel module.
fn release(cell: &Cell) -> [Option<Version>; 2] {
    let facts = &cell.facts;
    [&facts.debugger_version, &facts.toolkit_version].map(|version| version.as_ref()?.parse().ok())
}
