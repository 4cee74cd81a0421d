//! Opens one stack with no scenario, for a command that starts programs of its own there.

use warpcheck_core::config::{Axes, SandboxKind};
use warpcheck_core::support::{Error, Result};
use warpcheck_provision::sandbox::Sandbox;
use warpcheck_session::session::Launch;
use warpcheck_verdict::plan::Filter;

use super::artifacts::{Purpose, StackPreparer};
use super::not_run::NotRun;
use super::open_stack::OpenStack;
use super::subject::Subject;
use crate::{Project, RunHost};

/// Where to go, in the labels of the matrix. With neither an image nor a host, it is this machine.
#[derive(Default)]
pub struct Destination {
    /// By default it is the one that is installed there.
    pub debugger: Option<String>,
    pub image: Option<String>,
    pub ssh: Option<String>,
}

/// Gives `work` the sandbox, and the launch of its debugger and driver.
pub fn visit<T>(
    Destination { debugger, image, ssh }: Destination,
    work: impl FnOnce(&mut Sandbox, &Launch) -> Result<T>,
) -> Result<T> {
    let (kind, installed) = match (&image, &ssh) {
        (Some(_), _) => (SandboxKind::Container, "image"),
        (_, Some(_)) => (SandboxKind::Ssh, "host"),
        _ => (SandboxKind::Host, "host"),
    };
    let mut project = Project::bare(None)?;
    let debuggers = vec![debugger.unwrap_or(installed.into())];
    let axes = Axes { debuggers, images: Vec::from_iter(image), ..Axes::default() };
    axes.apply(&mut project.config, true)?;
    let is_apptainers = project.config.matrix.images.iter().any(|it| it.spec.needs_apptainer());
    project.config.sandbox = Some(if is_apptainers { SandboxKind::Apptainer } else { kind });
    if ssh.is_some() {
        // The config may hold the options without which the host cannot be reached.
        project.config.ssh = warpcheck_core::config::Config::load(None)?.ssh;
        project.config.ssh.host = ssh;
    }
    let host = RunHost::connect(&project.config)?;
    let plan = project.plan(host.planning_target(), &Filter::default())?;
    let stack = &plan.rows.first().ok_or_else(|| Error::input("there is no such stack"))?.stack;
    let preparer =
        StackPreparer { project: &project, stack, purpose: Purpose::Run(host.capabilities) };
    let artifacts = &preparer.prepare(&[]).map_err(NotRun::into_error)?;
    let subject = Subject { host: &host, stack, gpu: stack.gpus.first(), artifacts, preparer };
    // The user asks about the image as it is, with whichever driver their programs get there.
    let mut open = OpenStack::open_with(subject, true).map_err(NotRun::into_error)?;
    if let Some(refusal) = &open.gpu_refusal {
        return Err(Error::trouble(refusal.evidence.join("\n"), &refusal.fix));
    }
    let work = |open: &mut OpenStack| work(&mut open.sandbox, &open.tools);
    // A process in a container cannot reach the GPU's lock by itself.
    if host.capabilities.runs_images { open.with_gpu_locked(work) } else { work(&mut open) }
}
