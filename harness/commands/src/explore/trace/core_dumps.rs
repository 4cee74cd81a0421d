//! Writes core dumps at some stops of a trace, and reads them once the program is gone.

use std::time::Duration;

use camino::Utf8PathBuf;
use warpcheck_core::mi;
use warpcheck_session::scenario::Coordinates;
use warpcheck_session::session::{Debugger, Focus, SessionResult};

use super::reader::Reader;
use super::record::{CoreDump, Trace};

const FIRST_STOP: usize = 4;
const STOPS_BETWEEN: usize = 23;
const MOST: usize = 8;
/// A dump holds every warp that is on the GPU. These figures are an H100's.
const TIME_PER_WARP: Duration = Duration::from_millis(2);
const MOST_RESIDENT_WARPS: u64 = 8448;
const WRITE_LIMIT: Duration = Duration::from_secs(120);

pub struct CoreDumps {
    /// It is empty for the debugger's working folder.
    folder: Utf8PathBuf,
    /// How many more there is time for.
    left: usize,
    /// The stop of each.
    written: Vec<usize>,
    pub time_taken: Duration,
}

/// Global memory is left out. It may hold gigabytes, and no local variable is kept there.
pub fn command(file: &str) -> String {
    format!("gcore --no-cpu --cuda-flags skip_global_memory --cuda-core-file {file}")
}

impl CoreDumps {
    pub fn new(folder: Utf8PathBuf) -> Self {
        Self { folder, left: 0, written: Vec::new(), time_taken: Duration::ZERO }
    }

    /// They may take a third of the trace's `time`.
    pub fn allow(&mut self, warps: u64, time: Duration) {
        let each = TIME_PER_WARP * warps.clamp(1, MOST_RESIDENT_WARPS) as u32;
        self.left = MOST.min((time / 3).div_duration_f64(each) as usize);
    }

    fn file(&self, stop: usize) -> String {
        self.folder.join(format!("warpcheck-trace-{stop}.core")).into()
    }

    pub fn write_if_due(&mut self, debugger: &mut Debugger, trace: &Trace) -> SessionResult<()> {
        let stop = trace.stops.len() - 1;
        if self.left == 0 || stop % STOPS_BETWEEN != FIRST_STOP {
            return Ok(());
        }
        debugger.connection.begin_step("write a core dump", Some(WRITE_LIMIT));
        let start = debugger.connection.now();
        // Releases before 12.7 refuse the command.
        let is_written =
            debugger.connection.try_command(&mi::console(&command(&self.file(stop))))?.is_ok();
        self.left = if is_written { self.left - 1 } else { 0 };
        self.written.extend(is_written.then_some(stop));
        self.time_taken += debugger.connection.now() - start;
        Ok(())
    }

    /// A dump that does not open, or that lacks the thread, proves nothing about values.
    pub fn read(self, debugger: &mut Debugger, reader: &mut Reader) -> SessionResult<()> {
        if self.written.is_empty() {
            return Ok(());
        }
        debugger.connection.begin_step("end the program", None);
        debugger.delete_breakpoints()?;
        debugger.connection.try_command(&mi::console("kill"))?.ok();
        for stop in self.written.iter().copied() {
            debugger.connection.begin_step("read a core dump", None);
            let open = mi::console(&format!("target cudacore {}", self.file(stop)));
            let own = reader.trace.stops[stop].thread;
            let (block, thread) = (Coordinates(own.block), Coordinates(own.thread));
            if debugger.connection.try_command(&open)?.is_ok()
                && debugger.evaluate_at(Focus { kernel: None, block, thread }, &[])?.is_some()
                && let Some(stack) = reader.stack(debugger)?
            {
                reader.trace.core_dumps.push(CoreDump { stop, stack });
            }
        }
        Ok(())
    }
}
