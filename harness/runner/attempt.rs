//! One try at one cell: its session and, after a failure, the controls that tell why.

use std::time::{Duration, Instant};

use super::obstacle::NotRun;
use super::rig::OpenStack;
use crate::agent::{Ran, Request, Wire};
use crate::binary::driver::{BACKEND, LIBCUDA, is_backend, is_libcuda};
use crate::catalogue::Cause;
use crate::config::{self, Way};
use crate::diagnose::{self, Controls};
use crate::model::{Cell, Outcome};
use crate::scenario::Scenario;
use crate::session::{self, Ending, Launch, Limits, Observation};
use crate::support::{self, Error, Result};
use crate::{plan, probe};

/// How long a program may take with no debugger.
const ALONE_LIMIT: Duration = Duration::from_secs(20);

pub struct Attempt {
    pub cell: Cell,
    pub transcript: Option<String>,
    /// What got in the way, when the outcome is `error`.
    pub error: Option<Error>,
    /// Whether the sandbox can no longer be trusted.
    pub spoils_sandbox: bool,
    /// Whether a process could not be ended, and so still holds the GPU.
    pub left_process: bool,
}

impl Attempt {
    /// `cell` with the outcome that `obstacle` gives it. An interruption gives none.
    pub fn obstructed(mut cell: Cell, obstacle: NotRun) -> Result<Self> {
        let mut error = None;
        (cell.outcome, cell.reason) = match obstacle {
            NotRun::Error(Error::Interrupted) => return Err(Error::Interrupted),
            NotRun::Barred(bar) => (bar.outcome, Some(bar.reason)),
            NotRun::Broken(finding) => {
                let reason = finding.evidence.first().cloned();
                cell.findings = vec![*finding];
                (Outcome::Fail, reason)
            }
            NotRun::Error(cause) => {
                let reason = error.insert(cause).to_string().replace('\n', ". ");
                (Outcome::Error, Some(reason))
            }
        };
        let spoils_sandbox = matches!(error, Some(Error::Trouble { .. }));
        Ok(Self { cell, transcript: None, error, spoils_sandbox, left_process: false })
    }
}

impl OpenStack<'_> {
    pub fn attempt(
        &mut self,
        scenario: &Scenario,
        next: Option<&Scenario>,
        limits: &config::Limits,
    ) -> Result<Attempt> {
        let mut cell = Cell::new(self.stack.cell(scenario), Outcome::Error, scenario.needs_gpu);
        cell.facts = self.facts(scenario);
        let attempt = self.prepare(scenario).and_then(|mut launch| {
            launch.next = next.and_then(|next| self.prepare(next).ok()).map(Box::new);
            let session = |rig: &mut Self| rig.session(cell.clone(), scenario, &launch, limits);
            Ok(self.locked(scenario.needs_gpu, limits.lock, session)?)
        });
        attempt.or_else(|obstacle| Attempt::obstructed(cell, obstacle))
    }

    fn prepare(&mut self, scenario: &Scenario) -> Result<Launch, NotRun> {
        if let Some(bar) = plan::unsupported(&self.versions(scenario), scenario) {
            return Err(NotRun::Barred(bar));
        }
        match self.refusal.clone().filter(|_| scenario.needs_gpu) {
            Some(finding) => Err(NotRun::Broken(finding.into())),
            None => self.launch(scenario),
        }
    }

    /// The lock outlasts an error, until the sandbox is discarded.
    fn locked<T>(
        &mut self,
        needs_gpu: bool,
        patience: Duration,
        work: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let Some(lock) = self.sandbox.lock.clone().filter(|_| needs_gpu) else { return work(self) };
        self.sandbox.agent.lock(&lock, patience)?;
        let value = work(self)?;
        // A sandbox that is gone holds no lock.
        self.sandbox.agent.send(Request::Unlock).ok();
        Ok(value)
    }

    fn session(
        &mut self,
        mut cell: Cell,
        scenario: &Scenario,
        launch: &Launch,
        limits: &config::Limits,
    ) -> Result<Attempt> {
        let start = Instant::now();
        let limits = Limits::from(limits);
        let mut seen = session::run(&mut self.sandbox.agent, launch, &scenario.steps, limits)?;
        cell.failed_checks = seen.failed_checks.clone();
        let hash = |is_it: fn(&str) -> bool| {
            seen.loaded.iter().find(|library| is_it(library.path.as_str()))?.sha256.clone()
        };
        (cell.facts.libcuda_sha256, cell.facts.backend_sha256) =
            (hash(is_libcuda), hash(is_backend));
        (cell.steps, cell.notes, cell.reason) =
            (seen.steps.clone(), seen.notes.clone(), seen.reason());

        let mut attempt = match self.conclude(&mut cell, scenario, launch, &mut seen) {
            Ok(()) => Attempt {
                cell,
                transcript: None,
                error: None,
                spoils_sandbox: false,
                left_process: false,
            },
            Err(obstacle) => Attempt::obstructed(cell, obstacle)?,
        };
        attempt.left_process = !seen.stuck.is_empty();
        attempt.spoils_sandbox |= attempt.left_process || matches!(seen.ending, Ending::Hung(_));
        attempt.transcript = Some(seen.transcript.to_string());
        attempt.cell.seconds = support::seconds(start.elapsed());
        Ok(attempt)
    }

    /// Sets the outcome. This is the only place where a cell can come to pass.
    fn conclude(
        &mut self,
        cell: &mut Cell,
        scenario: &Scenario,
        launch: &Launch,
        seen: &mut Observation,
    ) -> Result<(), NotRun> {
        let controls = match diagnose::needs_controls(seen) {
            true => self.diagnose(scenario, launch, seen)?,
            false => Controls {
                distro: self.distro(),
                under_test: self.under_test()?,
                ..Controls::default()
            },
        };
        let diagnose::Conclusion { outcome, findings, reason, error } =
            diagnose::conclude(scenario, seen, &controls);
        (cell.outcome, cell.findings, cell.reason) = (outcome, findings, reason);
        cell.snapshot = (outcome == Outcome::Pass).then(|| seen.snapshot.clone());
        error.map_or(Ok(()), |error| Err(error.into()))
    }

    fn diagnose(
        &mut self,
        scenario: &Scenario,
        launch: &Launch,
        seen: &mut Observation,
    ) -> Result<Controls> {
        let mut controls = self.controls(scenario, launch)?;
        // A process that would not die would be in the way of the next.
        if scenario.needs_gpu && seen.stuck.is_empty() {
            // One sound run of any program clears the GPU, unless nothing else explains the failure.
            controls.alone = self.sound_run.clone();
            let is_open =
                |cause| matches!(cause, Cause::Unknown | Cause::WrongValue | Cause::NoDevice);
            if controls.alone.is_none() || is_open(diagnose::failure(seen, &controls).1[0].cause) {
                controls.alone = Some(self.alone(launch)?);
            }
        }
        seen.transcript.remark(&diagnose::failure(seen, &controls).1[0].record());
        seen.transcript.remark(&format!("controls {}", serde_json::json!(controls)));
        Ok(controls)
    }

    fn alone(&mut self, launch: &Launch) -> Result<Ran> {
        let ran = self.sandbox.agent.run(launch.program(), ALONE_LIMIT)?;
        self.sound_run = Some(ran.clone()).filter(Ran::succeeded).or(self.sound_run.take());
        Ok(ran)
    }

    fn controls(&mut self, scenario: &Scenario, launch: &Launch) -> Result<Controls> {
        let inside = self.sandbox.agent.look()?;
        let legacy = [&launch.program_env, &inside.env]
            .into_iter()
            .find_map(|env| env.get("CUDBG_USE_LEGACY_DEBUGGER"));
        let mut controls = Controls {
            distro: self.distro(),
            ends_soundly: scenario.ends_soundly(),
            code: self.sandbox.agent.device_code(&launch.binaries())?,
            tmpdir_flaw: inside.tmpdir_flaw.clone(),
            ptrace_scope: inside.ptrace_scope,
            ..Controls::default()
        };
        let Some(gpu) = self.gpu.filter(|_| scenario.needs_gpu) else { return Ok(controls) };
        controls.arch = gpu.arch;
        controls.asks_for_legacy = legacy.is_some_and(|value| !["", "0"].contains(&value.as_str()));
        controls.is_injected = self.way.is_some_and(|way| way != Way::Devices);
        controls.under_test = self.under_test()?;
        controls.libcuda = Some(self.sandbox.agent.load(LIBCUDA, &launch.program_env)?);
        controls.backend = Some(self.sandbox.agent.load(BACKEND, &launch.program_env)?);
        let needed: Vec<_> =
            probe::node_names(gpu).filter(|node| inside.nodes.contains_key(node)).collect();
        controls.closed_nodes = self.closed_to(launch, "-w", &needed)?;
        if self.site.kind != config::SandboxKind::Ssh {
            let describe = |tenant: probe::Tenant| format!("{} ({})", tenant.name, tenant.pid);
            controls.tenants = probe::tenants(gpu).into_iter().map(describe).collect();
        }
        Ok(controls)
    }

    /// Whether the GPU has stopped running programs, by a try with `witness`'s. A program that has
    /// just hung may do so by itself, so its own lack of an end does not count.
    pub fn has_lost_gpu(
        &mut self,
        witness: &Scenario,
        is_suspect: bool,
        patience: Duration,
    ) -> Result<bool> {
        let Ok(launch) = self.launch(witness) else { return Ok(false) };
        let alone = self.locked(true, patience, |rig| rig.alone(&launch))?;
        let has_ended = alone.status.is_some();
        let cause = Controls { alone: Some(alone), ..Controls::default() }.alone_cause();
        Ok(!has_ended && !is_suspect
            || matches!(cause, Some(Cause::NoDevice | Cause::GpuUnusable | Cause::GpuBusy)))
    }
}
