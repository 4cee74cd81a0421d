//! compute-sanitizer: whether it starts, and whether it finds a fault that is planted for it.

use camino::Utf8Path;
use warpcheck_core::catalogue::{Cause, sanitizer_version};
use warpcheck_core::progress;
use warpcheck_core::support::Result;
use warpcheck_session::diagnose::{self, Controls, Script};
use warpcheck_session::scenario::{
    Action, ExpectedReport, Sanitize, SanitizerTool, SourceLine, Step,
};
use warpcheck_session::session::{self, Ending, Launch, Limits};

use super::check::{Check, Severity};
use super::system::System;
use super::test_runs::ToolRun;
use super::{kernel, live};

pub fn check(system: &System, tool: Option<&ToolRun>, limits: Limits) -> Result<Check> {
    let check = Check::new("sanitizer");
    let Some(ToolRun { path, ran }) = tool else { return Ok(check) };
    let Some(version) = sanitizer_version(&ran.output).filter(|_| ran.succeeded()) else {
        let finding = system.finding(Cause::SanitizerBroken, format!("{path} does not start."));
        let finding = finding.because_of_all(ran.output.last());
        return Ok(check
            .found(format!("{path} does not start"))
            .problem(Severity::Always, finding));
    };
    let untried = |check: Check| {
        check
            .found(format!("{version}, {path}"))
            .note("No kernel runs here, so compute-sanitizer was not tried on a planted fault.")
    };
    if !system.has_gpu() {
        return Ok(untried(check));
    }
    let _task = progress::task("Waiting for the sanitizer to find a planted fault");
    let (launch, steps) = (launch(system, path)?, steps());
    let seen = session::local(system.gpus.granted.first(), &launch, &steps, limits)?;
    match seen.ending {
        Ending::Passed => {
            return Ok(check.found(format!("{version} found a planted fault, {path}")));
        }
        Ending::Disturbed(error) => return Err(error),
        _ => {}
    }
    // If the GPU cannot run the kernel at all, the sanitizer is not at fault.
    let control = live::run_without_debugger(system, &launch)?;
    if !control.succeeded() {
        return Ok(untried(check));
    }
    let controls =
        Controls { distro: system.distro(), control: Some(control), ..Controls::default() };
    let (_, findings) =
        diagnose::failure(Script { steps: &steps, is_built_in: true }, &seen, &controls);
    Ok(check.found(format!("{version}, {path}")).problems(Severity::Always, findings))
}

fn launch(system: &System, sanitizer: &Utf8Path) -> Result<Launch> {
    let program = live::own_program()?;
    let sanitizer = sanitizer.to_string();
    // The GPU that is used must be the one whose lock is held.
    let pinned = system.gpus.pinned().map(|gpus| ("CUDA_VISIBLE_DEVICES".into(), gpus));
    let program_env = pinned.into_iter().collect();
    Ok(Launch {
        sanitizer,
        program: program.path,
        args: program.args,
        program_env,
        ..Launch::default()
    })
}

fn steps() -> [Step; 2] {
    let sound =
        Sanitize { tool: SanitizerTool::Memcheck, args: Vec::new(), reports: None, core: None };
    let reports = Some(ExpectedReport {
        error: "Invalid __global__ write".into(),
        at: vec![SourceLine { file: "doctor.cu".into(), line: kernel::store_line() as u32 }],
        thread: None,
    });
    let faulty = Sanitize { args: vec![kernel::OVERRUN.into()], reports, ..sound.clone() };
    let sound = Step::new("memcheck of a sound kernel", Action::Sanitize(sound), None);
    [
        Step { output: Some(kernel::report(kernel::PRODUCT + 1)), ..sound },
        Step::new("memcheck of a planted fault", Action::Sanitize(faulty), None),
    ]
}
