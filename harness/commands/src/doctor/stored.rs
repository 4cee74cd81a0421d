//! With no GPU, tries the debugger on device code all the same: on a stop that ships in the binary.

use std::collections::BTreeMap;

use warpcheck_core::catalogue::Cause;
use warpcheck_core::support::Result;
use warpcheck_session::session::{self, Launch, Limits};
use warpcheck_session::stops::sample::{self, SampleFailure};

use super::check::{Check, Severity};
use super::system::System;
use super::test_runs::ToolRun;

/// `debugger` is one that starts, and `env` holds the variables that it needs.
pub fn check(
    system: &System,
    debugger: &ToolRun,
    env: &BTreeMap<String, String>,
    limits: Limits,
) -> Result<Check> {
    let check = Check::new("stored stop");
    let version = debugger.version();
    if version.as_ref().is_some_and(sample::is_too_new_for) {
        return Ok(check.note("This cuda-gdb is too old to open warpcheck's stored stop."));
    }
    let launch = Launch {
        debugger: debugger.path.to_string(),
        debugger_env: env.clone(),
        ..Launch::default()
    };
    let seen = session::local(None, &launch, &sample::steps(), limits)?.undisturbed()?;
    let works = "cuda-gdb unwound a GPU core dump, and read the right value";
    let reason = seen.reason().unwrap_or_default();
    Ok(match sample::failure(&seen) {
        None => check.found(works),
        // Debugging works without disassembly, so this is no finding.
        Some(SampleFailure::Disassembly) => check.found(works).note(format_args!(
            "{} See that cuobjdump and nvdisasm are on PATH ({reason}).",
            Cause::DisassemblerMissing.summary()
        )),
        Some(SampleFailure::Reading(cause)) => {
            let finding = system.finding(cause, format!("On a stored stop, {reason}."));
            check.found(reason).problem(Severity::Always, finding)
        }
    })
}
