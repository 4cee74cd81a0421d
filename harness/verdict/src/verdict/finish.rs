//! Derives what can be said only once all cells of a run are known.

use std::mem::take;

use itertools::izip;
use warpcheck_core::model::{PeerEvidence, Run};
use warpcheck_session::{diagnose, scenario};

use super::dead_stacks::on_dead_stacks;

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
    let comparisons = match comparisons {
        Comparisons::OfThisRun => diagnose::compare_stacks(&cells),
        Comparisons::AsStored => cells.iter().map(|it| it.peers().comparisons.clone()).collect(),
    };
    let (dead, amendments) =
        (on_dead_stacks(&cells, scenario::CONTROL), diagnose::weigh_suspicions(&cells));
    for (cell, is_on_dead_stack, amendment, comparisons) in
        izip!(cells, dead, amendments, comparisons)
    {
        run.cells.push(cell.with_peers(PeerEvidence { is_on_dead_stack, amendment, comparisons }));
    }
    run.count_values();
}
