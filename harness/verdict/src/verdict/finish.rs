//! Derives what can be said only once all cells of a run are known.

use std::mem::take;

use itertools::izip;
use warpcheck_core::model::{PeerEvidence, Run};
use warpcheck_session::{diagnose, scenario};

use super::dead_stacks::{on_dead_stacks, on_unproven_stacks};

/// Which matrix a failure is compared with, label by label.
#[derive(Clone, Copy)]
pub enum Comparisons {
    /// That of the run that is being finished.
    OfThisRun,
    /// That of the run that it came from. Merged runs differ in more than their labels.
    AsStored,
}

/// Holds each cell against the others. It may be done again, as when runs are joined.
pub fn finish(run: &mut Run, comparisons: Comparisons) {
    let cells = take(&mut run.cells);
    // A stored cell that has kept its excuse was on a proven stack in its own run.
    let unproven = match comparisons {
        Comparisons::OfThisRun => on_unproven_stacks(&cells),
        Comparisons::AsStored => vec![false; cells.len()],
    };
    let comparisons = match comparisons {
        Comparisons::OfThisRun => diagnose::compare_stacks(&cells),
        Comparisons::AsStored => cells.iter().map(|it| it.peers().comparisons.clone()).collect(),
    };
    let (dead, amendments) =
        (on_dead_stacks(&cells, scenario::CONTROL), diagnose::weigh_suspicions(&cells));
    for (cell, is_dead, is_unproven, amendment, comparisons) in
        izip!(cells, dead, unproven, amendments, comparisons)
    {
        let is_on_dead_stack = is_dead || is_unproven;
        run.cells.push(cell.with_peers(PeerEvidence { is_on_dead_stack, amendment, comparisons }));
    }
    run.count_values();
}
