//! Reads a stop again from a core dump, once the program has ended.

use warpcheck_core::model::{Approach, Means, Moment};
use warpcheck_session::session::{Debugger, SessionResult, Stop};

use super::examine::Examiner;

pub const FILE: &str = "gpu.core";
const OPTION: &str = "--cuda-core-file";

/// The command that writes the core dump.
pub fn command() -> String {
    format!("gcore --no-cpu {OPTION} {FILE}")
}

impl Examiner<'_> {
    /// Returns whether the debugger can write one. Before 12.7 it would take the options for the name
    /// of a file, and dump the host's memory into that.
    pub fn write_core_dump(&mut self, debugger: &mut Debugger, at: &Moment) -> SessionResult<bool> {
        let is_able = debugger.console("help gcore")?.contains(OPTION);
        if is_able {
            self.findings.approach = Some(Approach { from: at.clone(), means: Means::CoreDump });
            debugger.console(&command())?;
            self.findings.approach = None;
        }
        Ok(is_able)
    }

    /// `stop` is the one at which the core dump was written.
    pub fn read_core_dump(
        &mut self,
        debugger: &mut Debugger,
        stop: &Stop,
        at: &Moment,
    ) -> SessionResult<()> {
        self.findings.approach = Some(Approach { from: at.clone(), means: Means::CoreDump });
        debugger.open_core(FILE)?;
        self.focus(debugger, at)?;
        let focus = debugger.focus()?;
        self.stop(debugger, &Stop { focus, ..stop.clone() }, at.line)?;
        self.findings.approach = None;
        Ok(())
    }
}
