//! What can be said only of a run as a whole.

use warpcheck_core::model::{Run, Unplanned};
use warpcheck_core::support::interrupt::StopReason;
use warpcheck_verdict::plan::Plan;
use warpcheck_verdict::verdict::{self, Comparisons};

use crate::{Options, Project};

/// The passes of the baseline that `plan` has lost. A narrowed run answers only for its own cells,
/// and no run answers for a scenario that was not asked for.
pub fn unplanned(project: &Project, plan: &Plan, fell_back: bool) -> Vec<Unplanned> {
    let baseline = &project.expectations.baseline;
    let mut lost =
        if project.is_narrowed { Vec::new() } else { baseline.unplanned(plan, fell_back) };
    lost.retain(|pass| !project.is_unrequested(&pass.cell.scenario));
    lost
}

pub fn wrap_up(run: &mut Run, project: &Project, options: &Options, stop: Option<StopReason>) {
    verdict::finish(run, Comparisons::OfThisRun);
    if project.config.names_baseline
        && !project.expectations.baseline.exists()
        && !project.is_narrowed
    {
        let name = project.config.baseline.file_name().unwrap_or_default();
        run.notes
            .push(format!("there is no baseline {name}, so the run was compared with nothing"));
    }
    if !run.missing.is_empty() {
        let note = match stop {
            Some(StopReason::TimeLimit) if options.is_open_ended => None,
            Some(StopReason::TimeLimit) => Some("the time limit ran out"),
            _ => Some("the run was stopped"),
        };
        let advice = if options.is_open_ended { "" } else { "; --resume runs the missing cells" };
        run.notes.extend(note.map(|note| format!("{note}{advice}")));
    } else if options.filter.is_open() && !project.is_narrowed {
        let (baseline, runner) = (&project.expectations.baseline, &project.config.runner);
        run.notes.extend(baseline.stale(&run.cells, runner, |glob| project.is_unrequested(glob)));
    }
}
