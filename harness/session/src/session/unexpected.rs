//! Notices a signal, an exception or an end of the program that no step asked about.

use super::FailureKind;
use super::answer::Stop;
use super::failure::{Failure, SessionResult};
use crate::agent::Status;
use crate::scenario::{Action, Resume, Step};

/// The id of the check.
pub const UNEXPECTED: &str = "unexpected stop";

/// Checks what has happened by the end of the step `current`: the `stop` that no step took, and the
/// `status` of a launched program.
pub fn check(
    stop: Option<Stop>,
    status: Option<Status>,
    steps: &[Step],
    current: usize,
) -> SessionResult<()> {
    // A value that is read after the program's end comes from its file, and proves nothing.
    if let Some(stop) = stop.filter(|stop| stop.exit_code != Some(0) || reads_on(&steps[current..]))
    {
        return Err(Failure::wrong_stop(&stop, false));
    }
    match status.filter(|status| *status != Status::Code(0)) {
        Some(status) if !steps.iter().any(accounts_for_the_end) => {
            let failure = Failure::mismatch(format!("the program's end, with {status}"));
            Err(failure.of_kind(FailureKind::ProgramFailed))
        }
        _ => Ok(()),
    }
}

/// Whether one of `steps` reads a value before a later one starts the program anew.
fn reads_on(steps: &[Step]) -> bool {
    let starts = |step: &Step| {
        matches!(step.action, Action::Resume(Resume::Run) | Action::Launch | Action::OpenCore(_))
    };
    let (current, later) = steps.split_at(1);
    current
        .iter()
        .chain(later.iter().take_while(|step| !starts(step)))
        .any(|step| step.action.reads_program())
}

/// Whether `step` checks how a launched program ends, or reads the core dump that it dies with.
fn accounts_for_the_end(step: &Step) -> bool {
    let reason = step.stops.as_ref().and_then(|stop| stop.reason.as_deref());
    match &step.action {
        Action::WaitProgram { exit_code } => exit_code.is_some(),
        Action::FinishProgram { .. } | Action::OpenCore(_) | Action::SaveStop(_) => true,
        Action::Console(command) if command.starts_with("target ") => true,
        _ => reason.is_some_and(|reason| reason.starts_with("exited")),
    }
}
