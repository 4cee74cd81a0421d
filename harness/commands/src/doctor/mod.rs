//! Checks this machine, and ends with the proof: a live stop in a kernel.
//!
//! The checks are pure functions of a [`System`] and of the [`TestRuns`], which hold the results of
//! the programs that the checks need.

mod check;
mod containers;
mod devices;
mod driver;
mod elsewhere;
pub(crate) mod first_kernel;
mod frames;
mod host;
pub mod kernel;
pub(crate) mod known;
mod live;
mod program;
mod report;
mod sanitizer;
mod show;
mod stored;
mod system;
mod test_runs;
#[cfg(test)]
mod tests;
mod toolkit;

use std::collections::BTreeMap;
use std::thread;

use camino::Utf8PathBuf;
use warpcheck_core::catalogue::Cause;
use warpcheck_core::probe::{Loader, find_tool};
use warpcheck_core::support::Result;
use warpcheck_session::session::Limits;
use warpcheck_verdict::defects::Defect;

use self::check::Check;
pub use self::elsewhere::{ChosenDebugger, examine_in};
use self::live::LiveDebugger;
pub use self::program::Program;
use self::report::{LiveStop, Report};
use self::system::System;
use self::test_runs::{TestRuns, ToolRun};

pub struct Request {
    /// The folder that stands for `/` in the static checks.
    pub root: Utf8PathBuf,
    /// The user's own program, to be checked after the machine.
    pub program: Option<Program>,
    /// The kernel to stop in, if not the first.
    pub kernel: Option<String>,
    /// By default it is the one that a shell would find.
    pub debugger: Option<ChosenDebugger>,
    pub limits: Limits,
}

pub fn examine(request: &Request) -> Result<Report> {
    let chosen = &request.debugger.clone().unwrap_or_default();
    // Starting the toolkit's programs takes as long as all other checks, so they run in parallel.
    thread::scope(|scope| {
        let is_named = chosen.path.contains('/');
        let path = if is_named { Some((&chosen.path).into()) } else { find_tool("cuda-gdb") };
        let debugger =
            scope.spawn(|| path.map(|it| test_runs::debugger(it, &chosen.env)).transpose());
        let compiler = scope.spawn(|| find_tool("nvcc").map(test_runs::compiler).transpose());
        let sanitizer =
            scope.spawn(|| find_tool("compute-sanitizer").map(test_runs::sanitizer).transpose());
        let loader = Loader::of_host();
        let system = System::of_host(&request.root, loader);
        let test_runs = TestRuns::run(&system)?;
        let has_tmpdir = test_runs.tmpdir_flaw.is_none();
        let mut checks = machine_checks(&system, &test_runs);
        let debugger = debugger.join().expect("a test run does not panic")?;
        // PATH is of no concern to a user who has named the debugger's file.
        let searched = debugger.as_ref().filter(|tool| !is_named && tool.ran.succeeded());
        let path_note = searched.and_then(|tool| toolkit::path_note(&system, &tool.path));
        checks.push(toolkit::debugger(&system, debugger.as_ref()).notes(path_note));

        let starts = debugger.as_ref().filter(|tool| tool.ran.succeeded());
        let release = starts.and_then(|tool| Some((&*tool.path, tool.version()?)));
        let facts =
            |compiler: Option<&_>| known::facts(release.clone(), compiler, system.driver.as_ref());
        let triggers = Defect::suspects_on(&facts(None));
        let usable = debugger.as_ref().filter(|_| !checks.iter().any(Check::blocks));
        let live = usable.map(|tool| LiveDebugger {
            system: &system,
            debugger: &tool.path,
            env: &chosen.env,
            limits: request.limits,
            triggers: &triggers,
        });
        let (stop, proof) = live::own_kernel(&system, live.as_ref())?;
        checks.push(stop);
        if let Some(tool) = starts.filter(|_| !system.has_gpu() && has_tmpdir) {
            checks.push(stored::check(&system, tool, &chosen.env, request.limits)?);
        }
        let mut is_proven = proof == LiveStop::Stopped;
        let mut met = BTreeMap::new();
        if let Some(program) = &request.program {
            let mut code = program::device_code(&system, program, loader);
            let live = live.filter(|_| is_proven && !code.rules_out_a_stop);
            let (stop, walk) = live::first_kernel(
                live.as_ref(),
                program,
                request.kernel.as_deref(),
                code.has_any,
            )?;
            let stopped = walk.is_some();
            // The kernel that was reached may have been loaded from elsewhere.
            code.check.problems.retain(|(_, it)| !stopped || it.cause != Cause::NoDeviceDebugInfo);
            checks.extend([code.check, stop]);
            checks.extend(walk.as_ref().map(frames::Walk::check));
            (is_proven, met) = (stopped, walk.unwrap_or_default().met);
        }

        let compiler = compiler.join().expect("a test run does not panic")?;
        checks.push(toolkit::compiler(&system, compiler.as_ref()));
        let sanitizer = sanitizer.join().expect("a test run does not panic")?;
        checks.push(sanitizer::check(&system, sanitizer.as_ref(), request.limits)?);
        let compiler = compiler.as_ref().and_then(ToolRun::version);
        let defects = known::installed(&facts(compiler.as_ref()), &met);
        let has_program = request.program.is_some();
        Ok(Report { proven: is_proven, has_program, defects, ..Report::new(checks, proof) })
    })
}

/// Every check except those of the toolkit's programs.
fn machine_checks(system: &System, test_runs: &TestRuns) -> Vec<Check> {
    vec![
        devices::gpu(system),
        driver::module(system),
        driver::libcuda(system),
        driver::backend(system, test_runs.backend.as_ref()),
        devices::nodes(system),
        devices::display(system),
        host::wsl(system, test_runs.registry.as_ref()),
        host::tmpdir(system, test_runs.tmpdir_flaw.as_deref()),
        host::ptrace(system),
        host::variables(system),
        containers::set_up(system),
    ]
}
