//! Runs the controls: the experiments that tell why a session failed.

use std::time::Duration;

use super::open_stack::OpenStack;
use crate::agent::Ran;
use crate::binary::driver::{BACKEND, LIBCUDA};
use crate::catalogue::Cause;
use crate::config::Way;
use crate::diagnose::{self, Controls};
use crate::probe;
use crate::scenario::Scenario;
use crate::session::{Launch, Observation};
use crate::support::Result;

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
    let is_disturbed = matches!(seen.ending, crate::session::Ending::Disturbed(_));
    if gpu.is_some() && !is_disturbed {
        controls.under_test = open.driver.under_test(open.subject, &mut open.sandbox)?;
    }
    if !diagnose::needs_controls(seen) {
        return Ok(controls);
    }
    let inside = open.sandbox.agent.look()?;
    controls.ends_soundly = scenario.ends_soundly();
    controls.code = open.sandbox.agent.device_code(&launch.binaries())?;
    (controls.tmpdir_flaw, controls.ptrace_scope) = (inside.tmpdir_flaw, inside.ptrace_scope);
    let Some(gpu) = gpu else { return Ok(controls) };

    let legacy = [&launch.program_env, &inside.env]
        .into_iter()
        .find_map(|env| env.get("CUDBG_USE_LEGACY_DEBUGGER"));
    controls.asks_for_legacy = legacy.is_some_and(|value| !["", "0"].contains(&value.as_str()));
    controls.arch = gpu.arch;
    controls.is_injected = open.way.is_some_and(|way| way != Way::Devices);
    controls.libcuda = Some(open.sandbox.agent.load(LIBCUDA, &launch.program_env)?);
    controls.backend = Some(open.sandbox.agent.load(BACKEND, &launch.program_env)?);
    let needed: Vec<_> =
        probe::node_names(gpu).filter(|node| inside.nodes.contains_key(node)).collect();
    controls.closed_nodes = open.closed_to(launch, "-w", &needed)?;
    if open.subject.host.capabilities.is_on_this_machine {
        let describe = |tenant: probe::Tenant| format!("{} ({})", tenant.name, tenant.pid);
        controls.tenants = probe::tenants(gpu).into_iter().map(describe).collect();
    }
    // A process that could not be ended would be in the way of the next one.
    if seen.stuck.is_empty() {
        // One sound run of any program clears the GPU, unless nothing else explains the failure.
        controls.alone = open.sound_run.clone();
        let is_open = |cause| matches!(cause, Cause::Unknown | Cause::WrongValue | Cause::NoDevice);
        if controls.alone.is_none() || is_open(diagnose::failure(seen, &controls).1[0].cause) {
            controls.alone = Some(run_alone(open, launch)?);
        }
    }
    Ok(controls)
}

fn run_alone(open: &mut OpenStack, launch: &Launch) -> Result<Ran> {
    let ran = open.sandbox.agent.run(launch.program(), ALONE_LIMIT)?;
    if ran.succeeded() {
        open.sound_run = Some(ran.clone());
    }
    Ok(ran)
}

/// Whether the GPU has stopped running programs, as it may after a hang.
pub fn has_lost_gpu(open: &mut OpenStack) -> Result<bool> {
    let Ok(launch) = open.launch(OpenStack::control_scenario()) else { return Ok(false) };
    let alone = open.with_gpu_locked(|open| run_alone(open, &launch))?;
    let has_ended = alone.status.is_some();
    let cause = Controls { alone: Some(alone), ..Controls::default() }.alone_cause();
    Ok(!has_ended || matches!(cause, Some(Cause::NoDevice | Cause::GpuUnusable | Cause::GpuBusy)))
}
