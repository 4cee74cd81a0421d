//! Runs a program that no debugger controls.

use std::time::Duration;

use warpcheck_core::binary::driver::{is_backend, is_libcuda};

use super::connection::Connection;
use super::failure::{Failure, SessionResult};
use crate::agent::{Request, Role, Spawn, Status};

/// How long after a stop or an exit the output that was written before it may still arrive.
pub const OUTPUT_GRACE: Duration = Duration::from_secs(1);
/// The shortest time between two looks at a launched program's libraries.
const MAPS_POLL: Duration = Duration::from_millis(10);

impl Connection<'_> {
    /// Starts a program with no debugger.
    pub fn spawn_program(&mut self, spawn: Spawn) -> SessionResult<()> {
        let state = &mut self.state;
        (state.program_pid, state.program_status) = (None, None);
        self.request(Request::Spawn(Role::Program, spawn))?;
        self.wait(|state, _| state.program_pid).map(drop)
    }

    /// No debugger reports which libraries the program loads, so its `maps` are polled, less often
    /// as time passes.
    pub(super) fn poll_until_exit(&mut self, maps: fn(u32) -> Request) -> SessionResult<Status> {
        let (pid, start) = (self.program_pid()?, self.now());
        loop {
            let state = &self.state;
            if !state.has_loaded(is_libcuda) || !state.has_loaded(is_backend) {
                self.request(maps(pid))?;
            }
            self.request(Request::NoteCode)?;
            let pause = MAPS_POLL.max((self.now() - start) / 10);
            self.wait_at_most(pause, |state| state.program_status.is_some())?;
            if let Some(status) = self.state.program_status {
                return Ok(status);
            }
        }
    }

    pub(super) fn program_pid(&self) -> SessionResult<u32> {
        let pid = self.state.program_pid;
        pid.ok_or_else(|| Failure::mismatch("that no program was started"))
    }
}
