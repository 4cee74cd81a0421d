//! A session that has no steps: its caller decides what to ask from what it has seen so far.

use warpcheck_core::support::Result;

use super::debugger::Debugger;
use super::failure::SessionResult;
use super::{Ending, FailedCheck, Launch, Limits, Observation};
use crate::agent::Wire;

/// The title and the check's id for the start of the debugger, which comes before any step.
pub const START: &str = "start cuda-gdb";

/// Lets `talk` use a new debugger, and leaves no process behind. If `talk` fails, the observation gets
/// a failed step, which says that the session was after `goal`. This fails only when interrupted.
pub fn converse<T>(
    wire: &mut dyn Wire,
    (launch, limits): (&Launch, Limits),
    goal: &str,
    talk: impl FnOnce(&mut Debugger, &mut Observation) -> SessionResult<T>,
) -> Result<(Option<T>, Observation)> {
    let mut debugger = Debugger::new(wire, launch, limits);
    let mut seen = Observation::new(Ending::Passed);
    let result = match debugger.start() {
        Ok(()) => talk(&mut debugger, &mut seen).map_err(|failure| ("run", goal, failure)),
        Err(failure) => Err((START, "its prompt", failure)),
    };
    let value = result.map_err(|(check, expected, failure)| {
        seen.add_failure(check, 0.0, FailedCheck::new(check, expected, *failure));
    });
    if matches!(seen.ending, Ending::Hung(_)) {
        seen.busy_on_host = debugger.own_host_frame();
    }
    Ok((value.ok(), debugger.connection.close(seen)?))
}
