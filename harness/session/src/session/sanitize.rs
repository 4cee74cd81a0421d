//! Drives compute-sanitizer. It needs no debugger, only the session's connection.

use super::connection::Connection;
use super::failure::{Failure, SessionResult};
use super::program::OUTPUT_GRACE;
use super::sanitizer::SanitizerLog;
use super::state::State;
use super::{Ending, Launch};
use crate::agent::{Request, Role, Status};
use crate::scenario::Sanitize;

/// Runs the program to its end under compute-sanitizer, with no debugger.
pub fn run(
    connection: &mut Connection,
    launch: &Launch,
    run: &Sanitize,
) -> SessionResult<(SanitizerLog, Status)> {
    connection.state.sanitizer = Some(SanitizerLog::of(run));
    connection.spawn_program(launch.sanitizer(run))?;
    let status = connection.poll_until_exit(Request::MapsBelow)?;
    let is_complete = |state: &State| state.sanitizer.iter().all(SanitizerLog::is_complete);
    connection.wait_at_most(OUTPUT_GRACE, is_complete)?;
    let state = &mut connection.state;
    let log = state.sanitizer.take().unwrap_or_default();
    log.messages().for_each(|line| state.keep_message(&line));
    // The step itself judges this end, and no later step may take it for its program's.
    (state.program_pid, state.program_status) = (None, None);
    if let Status::Signal(_) = status {
        let seen = format!("compute-sanitizer end with {status}");
        return Err(Failure::new(Ending::Died(Role::Program, status), seen));
    }
    Ok((log, status))
}
