//! Asks the debugger to save a stop, and to open one that was stored.

use warpcheck_core::support::Error;

use super::answer::{Focus, Stop};
use super::debugger::Debugger;
use super::failure::{Failure, SessionResult};
use crate::agent::Request;
use crate::stops::{CORE_FILE, OpenStop, SaveStop, SavedFocus, StoredStop};

impl Debugger<'_> {
    pub(super) fn save_stop(&mut self, stop: &SaveStop) -> SessionResult<StoredStop> {
        let mut focus = None;
        if stop.needs_gcore {
            focus = self.saved_focus()?;
            self.console(&format!("gcore --no-cpu --cuda-core-file {}", stop.file))?;
        }
        let (file, removes) = (stop.file.clone(), stop.needs_gcore);
        self.connection.request(Request::PackCore { file, removes })?;
        let core = self.connection.wait(|state, _| state.packed_core.take())?;
        let core =
            core.map_err(|why| Failure::mismatch(format!("no core dump to store: {why}")))?;
        Ok(StoredStop { core, focus })
    }

    fn saved_focus(&mut self) -> SessionResult<Option<SavedFocus>> {
        let Some(Focus { block, thread, .. }) = self.focus()? else { return Ok(None) };
        let answer = self
            .connection
            .command(&format!("-cuda-focus-query {}", SavedFocus::PLACE.join(" ")))?;
        let number = |name| answer.group("CudaFocus")?.text(name)?.parse().ok();
        let [Some(device), Some(sm), Some(warp), Some(lane)] = SavedFocus::PLACE.map(number) else {
            return Err(Failure::mismatch("a focus with no device, SM, warp and lane"));
        };
        Ok(Some(SavedFocus { place: [device, sm, warp, lane], block: block.0, thread: thread.0 }))
    }

    /// Leaves the focus on the thread that had it when the stop was saved.
    pub(super) fn open_stop(&mut self, stop: &OpenStop) -> SessionResult<Stop> {
        let core = stop.read()?.core;
        if stop.needs_new_debugger {
            self.connection.restart()?;
            self.start()?;
        }
        self.connection.request(Request::UnpackCore(core, stop.sources.to_vec()))?;
        if let Err(why) = self.connection.wait(|state, _| state.unpacked_core.take())? {
            let advice = "Check the sandbox's free space, or save the stops again.";
            return Err(
                Error::trouble(format!("cannot unpack a stored stop: {why}"), advice).into()
            );
        }
        let opened = self.open_core(CORE_FILE)?;
        let Some(place) = stop.saved_place() else { return Ok(opened) };
        // The step's check of the stop shows whether the focus has moved.
        self.connection.try_command(&format!("-cuda-focus-switch {place}"))?.ok();
        self.present_stop()
    }
}
