//! Opens a sandbox with its GPU, and tells a broken way to the GPU from a broken engine.

use warpcheck_core::catalogue::{Cause, Distro, Finding};
use warpcheck_core::config::{Condition, DriverSpec, Way};
use warpcheck_core::support::{Error, Result};
use warpcheck_provision::sandbox::{Provider, Sandbox, SandboxSpec};

use super::not_run::NotRun;
use super::subject::Subject;

/// The way by which the sandbox gets its GPU. It is absent if the sandbox needs none.
pub fn way(Subject { host, stack, gpu, .. }: Subject) -> Result<Option<Way>, NotRun> {
    let Some(gpu) = gpu.filter(|_| host.capabilities.injects_driver) else { return Ok(None) };
    let wanted = match (&stack.driver.spec, stack.way) {
        // Injection would put the host's libraries over those under test.
        (DriverSpec::Packages(_) | DriverSpec::Image, _) => Way::Devices,
        _ if stack.condition != Condition::None => Way::Devices,
        (DriverSpec::Host, wanted) => wanted,
        (_, Way::Auto) => Way::Devices,
        (_, wanted) => wanted,
    };
    host.provider.way_to(gpu, wanted).map(Some).map_err(NotRun::skipped)
}

/// If the same sandbox starts with no GPU, the engine is sound and `way` is broken. That sandbox is
/// then returned with a finding, and serves the scenarios that need no GPU.
pub fn open<'a>(
    provider: &'a Provider,
    spec: &SandboxSpec,
    way: Option<Way>,
) -> Result<(Sandbox<'a>, Option<Finding>)> {
    let Some(way) = way else { return Ok((provider.open(spec)?, None)) };
    let refusal = |evidence: &str| {
        let finding = Finding::new(Cause::GpuInjection, Distro::Other);
        Some(finding.because(format_args!("by way of `{way}`, {evidence}")))
    };
    let failure = match provider.open(spec) {
        Ok(sandbox) if sandbox.inside.nodes.is_empty() => {
            return Ok((sandbox, refusal("the container starts, and has no NVIDIA device node")));
        }
        Ok(sandbox) => return Ok((sandbox, None)),
        Err(failure) => failure,
    };
    let without_gpu = provider.open(&SandboxSpec { gpu: None, ..spec.clone() });
    let without_gpu = without_gpu.map_err(|_| failure)?;
    // It is tried again, so that brief trouble with the engine is not blamed on the GPU.
    match provider.open(spec) {
        Ok(sandbox) if !sandbox.inside.nodes.is_empty() => Ok((sandbox, None)),
        Ok(_) => Ok((without_gpu, refusal("the container has no NVIDIA device node"))),
        Err(Error::Trouble { what, .. }) => Ok((without_gpu, refusal(&what))),
        Err(other) => Err(other),
    }
}

/// Why no kernel can run, if warpcheck itself is in a container that got no driver. A stack that
/// brings its own driver needs only the device nodes.
pub fn missing_passthrough(subject: Subject, sandbox: &Sandbox) -> Option<Finding> {
    let missing = subject.host.machine.gpus.missing_passthrough.as_ref()?;
    let is_in_the_way =
        subject.stack.driver.spec == DriverSpec::Host || sandbox.inside.nodes.is_empty();
    (is_in_the_way && !subject.host.capabilities.runs_images).then(|| missing.finding())
}
