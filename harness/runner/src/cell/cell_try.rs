//! One try at one cell: its session, its controls and their conclusion.

use std::sync::Arc;
use std::time::Instant;

use warpcheck_core::binary::driver::{is_backend, is_libcuda};
use warpcheck_core::config::Condition;
use warpcheck_core::model::{Cell, CellResult, Facts, Observed, Outcome, StopOfFailure, Trouble};
use warpcheck_core::support::{self, Error, Result, Version};
use warpcheck_session::agent::Load;
use warpcheck_session::diagnose::{self, Conclusion};
use warpcheck_session::scenario::Scenario;
use warpcheck_session::session::{Ending, FailedCheck, FailureKind, Launch, Suspects};
use warpcheck_session::stops::{StopSet, StoredSession, shipped_sets};
use warpcheck_verdict::defects::Defect;
use warpcheck_verdict::plan::{self, Excluded, Stack};
use warpcheck_verdict::verdict::Expectations;

use super::{controls, sources};
use crate::project::own_code;
use crate::stack::not_run::NotRun;
use crate::stack::nvrtc;
use crate::stack::open_stack::OpenStack;
use crate::stack::{facts, fingerprint, loaded_code, revision};

pub struct CellTry {
    pub cell: Cell,
    /// Absent if there was no session.
    pub transcript: Option<String>,
    /// What got in the way, when the outcome is `error`.
    pub error: Option<Error>,
    /// Whether the sandbox can no longer be trusted.
    pub spoils_sandbox: bool,
    /// Whether a process could not be ended, and so still holds the GPU.
    pub left_process: bool,
    /// Every check at which its session failed. A shared try's cell may list only the wrong answers.
    pub failures: Vec<FailedCheck>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum GpuUse {
    Exclusive,
    /// Other sessions run meanwhile.
    Shared,
}

impl From<Cell> for CellTry {
    fn from(cell: Cell) -> Self {
        let (transcript, error, spoils_sandbox, left_process, failures) = Default::default();
        Self { cell, transcript, error, spoils_sandbox, left_process, failures }
    }
}

impl CellTry {
    pub fn has_hung(&self) -> bool {
        self.failures.iter().any(|failed| failed.failure.kind == FailureKind::Hang)
    }

    /// An interruption gives a cell no outcome, so it is passed on as the error that it is.
    fn new(observed: Observed, error: Option<Error>) -> Result<Self> {
        let spoils_sandbox = match error {
            Some(Error::Interrupted) => return Err(Error::Interrupted),
            Some(Error::Trouble { .. }) => true,
            _ => false,
        };
        Ok(Self { error, spoils_sandbox, ..Cell::from(observed).into() })
    }

    /// A try that came to its conclusion with no session.
    pub fn concluded(observed: Observed, conclusion: Conclusion) -> Result<Self> {
        Self::new(Observed { result: conclusion.result(Vec::new()), ..observed }, conclusion.error)
    }

    pub fn judged(self, expectations: &Expectations) -> Self {
        Self { cell: expectations.judge(self.cell.into_observed()), ..self }
    }
}

/// What is known of a cell before its try. It is an error until something else is concluded.
pub fn begin(stack: &Stack, scenario: &Scenario) -> Observed {
    Observed::new(stack.cell(scenario), scenario.needs_gpu, CellResult::Error(Trouble::default()))
}

/// Runs any scenario on a stack that is open. The debugger of `next` loads its symbols meanwhile.
pub fn run(
    open: &mut OpenStack,
    scenario: &Scenario,
    next: Option<&Scenario>,
    gpu_use: GpuUse,
) -> Result<CellTry> {
    let mut cell = begin(open.subject.stack, scenario);
    let prepared = prepare(open, scenario);
    cell.facts = facts::of(open, scenario);
    cell.is_users_scenario = !scenario.is_built_in();
    let tried = prepared.and_then(|mut launch| {
        cell.fingerprint = Some(fingerprint::of(open, scenario, &launch)?);
        cell.revision = revision::of(open, scenario, &launch, &cell.facts)?;
        launch.next = next.and_then(|next| prepare(open, next).ok()).map(Box::new);
        let debug = |open: &mut OpenStack| debug(open, cell.clone(), scenario, &launch, gpu_use);
        Ok(if scenario.needs_gpu { open.with_gpu_locked(debug) } else { debug(open) }?)
    });
    let mut tried = tried.or_else(|not_run| CellTry::concluded(cell, not_run.into()))?;
    tried.left_process = open.sandbox.agent.has_stuck_process;
    tried.spoils_sandbox |= tried.left_process;
    Ok(tried)
}

/// The fingerprint that `scenario` would have if it were run now, and loaded what `earlier` did.
pub fn fingerprint(
    open: &mut OpenStack,
    scenario: &Scenario,
    earlier: &Cell,
) -> Result<String, NotRun> {
    let launch = prepare(open, scenario)?;
    let before = fingerprint::of(open, scenario, &launch)?;
    Ok(fingerprint::with_loaded(open, &before, &earlier.loaded_files)?)
}

fn prepare(open: &mut OpenStack, scenario: &Scenario) -> Result<Launch, NotRun> {
    let versions = facts::versions(open, scenario);
    let too_old = || open.subject.stack.stops.as_ref().and(plan::too_old_for_stops(&versions));
    if let Some(excluded) = plan::unsupported(&versions, scenario).or_else(too_old) {
        return Err(NotRun::Excluded(excluded));
    }
    match open.gpu_refusal.clone().filter(|_| scenario.needs_gpu) {
        Some(finding) => Err(NotRun::Broken(finding.into())),
        None => open.launch(scenario).and_then(|launch| with_library(open, scenario, launch)),
    }
}

fn with_library(
    open: &mut OpenStack,
    scenario: &Scenario,
    mut launch: Launch,
) -> Result<Launch, NotRun> {
    let Some(soname) = &scenario.needs_library else { return Ok(launch) };
    let mut loaded = open.sandbox.agent.load(soname, &launch.program_env)?;
    // A user's scenario asks what the image itself has.
    let may_bring = scenario.is_built_in() && soname == nvrtc::NVRTC;
    if matches!(loaded, Load::NotFound) && may_bring && nvrtc::bring_in(open, &mut launch)? {
        loaded = open.sandbox.agent.load(soname, &launch.program_env)?;
    }
    match loaded {
        Load::NotFound => {
            let reason = format!("feature: it needs {soname}, which this sandbox does not have");
            return Err(NotRun::Excluded(Excluded { outcome: Outcome::Unsupported, reason }));
        }
        Load::Loaded(path) => launch.needed_library = Some(path),
        // The session shows what a broken library does to the program.
        Load::Refused(_) | Load::Crashed(_) => {}
    }
    Ok(launch)
}

fn debug(
    open: &mut OpenStack,
    mut cell: Observed,
    scenario: &Scenario,
    launch: &Launch,
    gpu_use: GpuUse,
) -> Result<CellTry> {
    let start = Instant::now();
    open.sandbox.agent.read_omitted.clear();
    let scenario = &match scenario.for_releases(&facts::versions(open, scenario).releases()) {
        Ok(stated) => stated,
        Err(why) => return CellTry::concluded(cell, Error::input(why).into()),
    };
    let (agent, steps) = (&mut open.sandbox.agent, &scenario.steps);
    // A planted fault must show as it is.
    let mut seen = if cell.is_users_scenario && cell.stack.condition.is_empty() {
        let triggers = &Defect::suspects_on(&cell.facts);
        let suspects = Suspects { triggers, may_run_again: gpu_use == GpuUse::Exclusive };
        scenario.session.run_with_controls(agent, launch, steps, open.limits, suspects)?
    } else {
        scenario.session.run(agent, launch, steps, open.limits)?
    };
    if !matches!(seen.ending, Ending::Disturbed(_)) {
        cell.loaded_files = loaded_code::of_session(open, &seen.libraries)?;
        let complete = |before: String| fingerprint::with_loaded(open, &before, &cell.loaded_files);
        cell.fingerprint = cell.fingerprint.take().map(complete).transpose()?;
    }
    let failures = seen.failures.clone();
    if gpu_use == GpuUse::Shared {
        seen.keep_only_wrong_answers();
    }
    let intact =
        if diagnose::needs_controls(scenario, &seen) { open.check_own_files() } else { Ok(()) };
    let controls = intact.and_then(|()| controls::gather(open, scenario, launch, &seen));
    // A control runs the program to its end, so it may read what the session did not get to.
    let had_its_files = own_code::check_reads(scenario, &open.sandbox.agent.read_omitted);
    let conclusion = match had_its_files.and(controls) {
        Ok(controls) => {
            let conclusion = diagnose::conclude(scenario, &seen, &controls);
            if let Some(finding) = conclusion.findings.first() {
                seen.transcript.remark(&finding.record());
            }
            seen.transcript.remark(&format!("controls {}", serde_json::json!(controls)));
            conclusion
        }
        Err(error) => error.into(),
    };
    let hash = |is_library: fn(&str) -> bool| {
        seen.loaded.iter().find(|library| is_library(library.path.as_str()))?.sha256.clone()
    };
    (cell.facts.libcuda_sha256, cell.facts.backend_sha256) = (hash(is_libcuda), hash(is_backend));
    let first_failure = seen.failed_checks.first().filter(|_| conclusion.outcome.is_failure());
    cell.stop_of_failure = first_failure.and_then(|id| stop_of(open, scenario, &cell.facts, id));
    cell.result = if conclusion.outcome == Outcome::Pass && launch.has_program() {
        let named = sources::named_snapshot(open, scenario, &seen);
        CellResult::Passed { snapshot: Some(named.text), snapshot_aliases: named.aliases }
    } else {
        conclusion.result(seen.failed_checks)
    };
    (cell.steps, cell.session_notes) = (seen.steps, seen.notes);
    (cell.explored, cell.live_checks) = (seen.explored, seen.live_checks);
    cell.seconds = support::seconds(start.elapsed());

    let mut tried = CellTry::new(cell, conclusion.error)?;
    tried.failures = failures;
    tried.spoils_sandbox |= tried.has_hung();
    tried.transcript = Some(seen.transcript.to_string());
    Ok(tried)
}

/// The stop that judges `check`: among the stack's own, or else among those that ship for its toolkit.
fn stop_of(
    open: &OpenStack,
    scenario: &Scenario,
    facts: &Facts,
    check: &str,
) -> Option<StopOfFailure> {
    let shipped = || {
        let toolkit: Version = facts.toolkit_version.as_ref()?.parse().ok()?;
        let is_of_it =
            |set: &&Arc<StopSet>| set.target().toolkit.iter().any(|it| toolkit.is_in(it));
        let is_plain = scenario.is_built_in() && open.subject.stack.condition == Condition::None;
        shipped_sets().iter().find(is_of_it).filter(|_| is_plain)
    };
    let set = open.subject.stack.stops.as_ref().or_else(shipped)?;
    StoredSession::new(scenario, set).ok()?.stop_of(scenario, check)
}
