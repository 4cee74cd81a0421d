//! Runs the controls: the experiments that tell why a session failed.

use std::time::Duration;

use camino::Utf8Path;
use warpcheck_core::binary::driver::{BACKEND, LIBCUDA, is_backend, is_libcuda};
use warpcheck_core::catalogue::{Cause, DamagedFile, releases};
use warpcheck_core::config::Way;
use warpcheck_core::probe;
use warpcheck_core::support::{Result, interrupt};
use warpcheck_session::agent::{Agent, Ran};
use warpcheck_session::diagnose::{self, Controls, DamagedFiles, Nv, Script};
use warpcheck_session::scenario::Scenario;
use warpcheck_session::session::{Ending, Launch, Observation};

use crate::stack::facts;
use crate::stack::open_stack::OpenStack;

/// How long a program may take with no debugger.
const ALONE_LIMIT: Duration = Duration::from_secs(20);

/// All that [`diagnose::conclude`] needs to know beside the session. The GPU is still locked.
pub fn gather(
    open: &mut OpenStack,
    scenario: &Scenario,
    launch: &Launch,
    seen: &Observation,
) -> Result<Controls> {
    let mut controls = Controls { distro: open.distro(), ..Controls::default() };
    let gpu = open.subject.gpu_for(scenario);
    if gpu.is_some() && !matches!(seen.ending, Ending::Disturbed(_)) {
        controls.under_test = open.driver.under_test(open.subject, &mut open.sandbox)?;
        controls.nv = open.subject.host.provider.library_list(open.way).map(|list| Nv {
            list: list.to_string(),
            driver: facts::versions(open, scenario).driver,
        });
        let envs = [&launch.program_env, &open.sandbox.inside.env];
        let legacy = envs.into_iter().find_map(|env| env.get(releases::LEGACY_VARIABLE));
        controls.asks_for_legacy = legacy.is_some_and(|value| releases::asks_for_legacy(value));
        let debugger = facts::debugger(open).version;
        controls.has_legacy_debugger = debugger.is_some_and(|it| releases::is_legacy_debugger(&it));
    }
    if !diagnose::needs_controls(scenario, seen) {
        return Ok(controls);
    }
    let inside = open.sandbox.agent.look()?;
    controls.needs_only_lines = scenario.needs_only_lines();
    if launch.has_program() {
        controls.code = open.sandbox.agent.device_code(&launch.binaries())?;
    }
    (controls.tmpdir_flaw, controls.ptrace_scope) = (inside.tmpdir_flaw, inside.ptrace_scope);
    controls.damaged = damaged_files(open, launch, seen)?;
    let has_bad_value = matches!(seen.ending, Ending::WrongValue | Ending::ValueUnavailable);
    if let Some(gpu) = gpu {
        controls.arch = gpu.arch;
        controls.is_injected = open.way.is_some_and(|way| way != Way::Devices);
        controls.libcuda = Some(open.sandbox.agent.load(LIBCUDA, &launch.program_env)?);
        controls.backend = Some(open.sandbox.agent.load(BACKEND, &launch.program_env)?);
        let needed: Vec<_> =
            probe::node_names(gpu).filter(|node| inside.nodes.contains_key(node)).collect();
        controls.closed_nodes = open.closed_to(launch, "-w", &needed)?;
        // Another process explains no bad value, and asking for them costs a start of NVML.
        if open.subject.host.capabilities.is_on_this_machine && !has_bad_value {
            let describe = |tenant: probe::Tenant| format!("{} ({})", tenant.name, tenant.pid);
            let tenants = Agent::local().and_then(|mut agent| agent.tenants(gpu));
            controls.tenants = tenants.into_iter().flatten().map(describe).collect();
        }
    }
    // A process that could not be ended would be in the way of the next one.
    if gpu.is_some() && !open.sandbox.agent.has_stuck_process {
        // One sound run clears the GPU, unless nothing else explains the failure. A bad value in a
        // program that then ended well needs no such explanation.
        controls.control = open.sound_run.clone();
        let has_ended_well =
            has_bad_value && seen.last_stop.as_ref().is_some_and(|stop| stop.exit_code == Some(0));
        if controls.control.is_none()
            || !(has_ended_well || diagnose::is_explained_by_stack(seen, &controls))
        {
            controls.control = match control_launch(open)? {
                Some(control) => Some(run_control(open, &control)?),
                None => None,
            };
        }
    }
    if launch.has_program()
        && !open.sandbox.agent.has_stuck_process
        && diagnose::needs_program_alone(Script::of(scenario), seen)
        && !diagnose::is_explained_by_stack(seen, &controls)
    {
        let ran = open.sandbox.agent.run(launch.program(), time_alone(seen))?;
        controls.program_alone = Some(ran).filter(|ran| !misses_hidden_gpu(scenario, ran));
    }
    Ok(controls)
}

/// A built-in scenario that needs no GPU is shown none, so its program's complaint explains nothing.
fn misses_hidden_gpu(scenario: &Scenario, ran: &Ran) -> bool {
    let cause = || diagnose::printed_cause(ran, &Controls::default());
    scenario.is_built_in()
        && !scenario.needs_gpu
        && matches!(cause(), Some(Cause::NoDevice | Cause::DriverTooOld))
}

/// Looks for a packager's damage in the driver that the program loaded, and in the debugger.
fn damaged_files(
    open: &mut OpenStack,
    launch: &Launch,
    seen: &Observation,
) -> Result<DamagedFiles> {
    let artifacts = open.subject.artifacts;
    let driver = artifacts.driver.as_ref().map(|driver| &driver.origin.source);
    // An installed debugger's source is only the label that led to it.
    let fetched = artifacts.debugger.as_ref().filter(|debugger| debugger.installed.is_none());
    let debugger = fetched.map(|debugger| &debugger.origin.source);
    let loaded = |is_it: fn(&str) -> bool| {
        let library = seen.loaded.iter().find(|library| is_it(library.path.as_str()));
        library.map(|library| library.real.as_path())
    };
    let debugger_path = Utf8Path::new(&launch.debugger);
    let server_path = debugger_path.with_file_name(&launch.server);
    let mut examine = |path: Option<&Utf8Path>, source: Option<&String>| -> Result<_> {
        let Some(path) = path else { return Ok(None) };
        let with_source =
            |it: DamagedFile| DamagedFile { package: it.package.or(source.cloned()), ..it };
        Ok(open.sandbox.agent.damage(path)?.map(with_source))
    };
    Ok(DamagedFiles {
        libcuda: examine(loaded(is_libcuda), driver)?,
        backend: examine(loaded(is_backend), driver)?,
        debugger: examine(Some(debugger_path), debugger)?,
        server: examine(Some(&server_path), debugger)?,
    })
}

/// After a hang the question is whether the program can end in the time that the session had.
fn time_alone(seen: &Observation) -> Duration {
    let session = Duration::from_secs_f64(seen.steps.iter().map(|step| step.seconds).sum());
    if matches!(seen.ending, Ending::Hung(_)) { session } else { session.max(ALONE_LIMIT) }
}

/// There is none if this stack cannot build the plain kernel, as when its programs are all prebuilt.
fn control_launch(open: &mut OpenStack) -> Result<Option<Launch>> {
    let launch = open.launch(OpenStack::control_scenario());
    interrupt::check().map(|()| launch.ok())
}

fn run_control(open: &mut OpenStack, control: &Launch) -> Result<Ran> {
    let ran = open.sandbox.agent.run(control.program(), ALONE_LIMIT)?;
    open.sound_run = ran.succeeded().then(|| ran.clone());
    Ok(ran)
}

/// Whether the GPU has stopped running warpcheck's own kernel, as it may after a hang.
pub fn has_lost_gpu(open: &mut OpenStack) -> Result<bool> {
    let Some(control) = control_launch(open)? else { return Ok(false) };
    let ran = open.with_gpu_locked(|open| run_control(open, &control))?;
    let cause = diagnose::printed_cause(&ran, &Controls::default());
    Ok(ran.status.is_none()
        || open.sandbox.agent.has_stuck_process
        || matches!(cause, Some(Cause::NoDevice | Cause::GpuUnusable | Cause::GpuBusy)))
}

#[cfg(test)]
mod tests {
    use rstest::rstest;
    use warpcheck_session::agent::Status;

    use super::*;

    const NO_DEVICE: &str = "CUDA error 100, cudaErrorNoDevice: no CUDA-capable device is detected";

    #[rstest]
    #[case("host-dap", NO_DEVICE, true)]
    #[case::it_needs_the_gpu("break-in-kernel", NO_DEVICE, false)]
    #[case::another_failure("host-dap", "./saxpy: error while loading shared libraries", false)]
    fn a_gpu_that_was_hidden_on_purpose_is_no_cause(
        #[case] name: &str,
        #[case] output: &str,
        #[case] expected: bool,
    ) {
        let scenarios = warpcheck_session::scenario::built_in().unwrap();
        let scenario = scenarios.iter().find(|it| it.name == name).unwrap();
        let ran = Ran { status: Some(Status::Code(2)), output: vec![output.into()] };
        assert_eq!(misses_hidden_gpu(scenario, &ran), expected);
    }
}
