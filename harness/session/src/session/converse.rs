//! A session that has no steps: its caller decides what to ask from what it has seen so far.

use warpcheck_core::model::{Mismatch, StepResult};
use warpcheck_core::support::Result;

use super::debugger::Debugger;
use super::failure::SessionResult;
use super::{Ending, Launch, Limits, Observation};
use crate::agent::Wire;

/// Lets `talk` use a new debugger, and leaves no process behind. If it fails, the observation has
/// one failed step, which says that the session was after `goal`.
pub fn converse<T>(
    wire: &mut dyn Wire,
    (launch, limits): (&Launch, Limits),
    goal: &str,
    talk: impl FnOnce(&mut Debugger, &mut Observation) -> SessionResult<T>,
) -> Result<(Option<T>, Observation)> {
    let mut debugger = Debugger::new(wire, launch, limits);
    let mut seen = Observation::new(Ending::Passed);
    let result = debugger.start().and_then(|()| talk(&mut debugger, &mut seen));
    let value = result.map_err(|failure| {
        let (check, expected) = ("run".to_owned(), goal.to_owned());
        let mismatch = Mismatch { check, expected, seen: failure.seen };
        seen.steps.push(StepResult { step: "run".into(), seconds: 0.0, failure: Some(mismatch) });
        seen.ending = failure.ending;
    });
    if matches!(seen.ending, Ending::Hung(_)) {
        seen.busy_on_host = debugger.own_host_frame();
    }
    let seen = debugger.connection.close(seen)?;
    match seen.ending {
        Ending::Disturbed(error) => Err(error),
        _ => Ok((value.ok(), seen)),
    }
}
