//! The work of one GPU: its stacks in turn, each cell tried again when it is a surprise.

use std::collections::VecDeque;
use std::sync::mpsc::{self, SyncSender};
use std::sync::{Mutex, OnceLock};
use std::thread::{self, Scope};

use super::attempt::Attempt;
use super::kit::{Purpose, StackArtifacts};
use super::obstacle::NotRun;
use super::rig::OpenStack;
use super::{Project, RunHost};
use crate::catalogue::Cause;
use crate::config::Condition;
use crate::model::{Cell, Outcome, Try, Verdict};
use crate::plan::Stack;
use crate::probe::Gpu;
use crate::scenario::Scenario;
use crate::support::{Error, Result, interrupt};

/// Causes that no scenario of a stack gets past, so that running the others only costs GPU time.
const STACK_WIDE: [Cause; 9] = [
    Cause::BackendMissing,
    Cause::DriverMismatch,
    Cause::DriverTooOld,
    Cause::StubLibcuda,
    Cause::NoDevice,
    Cause::LegacyBackendUnsupported,
    Cause::DebuggerNotFound,
    Cause::DebuggerMissingLibrary,
    Cause::TmpdirUnusable,
];

/// Cells of one stack that share a sandbox.
pub struct Batch<'a> {
    pub stack: &'a Stack,
    pub scenarios: Vec<&'a Scenario>,
    pub kit: OnceLock<Result<StackArtifacts, NotRun>>,
}

impl Batch<'_> {
    pub fn kit(&self, project: &Project, site: &RunHost) -> Result<&StackArtifacts, NotRun> {
        let purpose = Purpose::Run(site.kind);
        let gather = || StackArtifacts::gather(project, self.stack, &self.scenarios, purpose);
        self.kit.get_or_init(gather).as_ref().map_err(NotRun::clone)
    }
}

/// A cell with its verdict.
pub struct Finished {
    pub cell: Cell,
    /// Each by its path in the run's folder.
    pub transcripts: Vec<(String, String)>,
    pub error: Option<Error>,
}

#[derive(Clone, Copy)]
pub struct Worker<'a> {
    pub project: &'a Project,
    pub site: &'a RunHost,
    pub gpu: Option<&'a Gpu>,
    /// Whether to run every cell, also after a failure that blocks its stack.
    pub keeps_going: bool,
}

/// A batch under way.
struct Shift<'a> {
    batch: &'a Batch<'a>,
    /// Absent once it has been discarded. The next cell opens a new one.
    rig: Option<Result<OpenStack<'a>, NotRun>>,
    /// The failure that blocks the rest of the stack.
    blocker: Option<Cell>,
}

impl<'a> Worker<'a> {
    /// Ends when `queue` is empty, or when the run is stopped.
    pub fn work(self, queue: &Mutex<VecDeque<&'a Batch<'a>>>, finished: &SyncSender<Finished>) {
        thread::scope(|scope| {
            // The next stack's container starts while this one's cells run.
            let (opened, shifts) = mpsc::sync_channel(0);
            scope.spawn(move || {
                let next = || queue.lock().expect("no holder panics").pop_front();
                while let Some(batch) = next().filter(|_| interrupt::check().is_ok()) {
                    if opened
                        .send(Shift { rig: Some(self.open(batch)), batch, blocker: None })
                        .is_err()
                    {
                        return;
                    }
                }
            });
            let mut lost_gpu = None;
            for shift in shifts {
                if self.run_shift(shift, &mut lost_gpu, finished, scope).is_err() {
                    return;
                }
            }
        });
    }

    fn open(self, batch: &'a Batch<'a>) -> Result<OpenStack<'a>, NotRun> {
        let gpu = self.gpu.filter(|_| batch.scenarios.iter().any(|scenario| scenario.needs_gpu));
        OpenStack::open(self.site, batch.stack, batch.kit(self.project, self.site)?, gpu)
    }

    fn run_shift<'scope>(
        self,
        mut shift: Shift<'a>,
        lost_gpu: &mut Option<String>,
        finished: &SyncSender<Finished>,
        scope: &'scope Scope<'scope, '_>,
    ) -> Result<()>
    where
        'a: 'scope,
    {
        for scenario in &shift.batch.scenarios {
            let tries = self.tries(&mut shift, scenario, lost_gpu)?;
            let done = settle(tries);
            let is_stack_wide = done.cell.cause().is_some_and(|cause| STACK_WIDE.contains(&cause));
            // A scenario with variables or a user of its own may have brought it on itself.
            let is_plain = scenario.needs_gpu && scenario.env.is_empty() && !scenario.unprivileged;
            if is_stack_wide && is_plain && !self.keeps_going && done.cell.verdict != Verdict::Flaky
            {
                shift.blocker.get_or_insert_with(|| done.cell.clone());
            }
            finished.send(done).map_err(|_| Error::Interrupted)?;
        }
        scope.spawn(|| drop(shift));
        Ok(())
    }

    fn tries(
        self,
        shift: &mut Shift<'a>,
        scenario: &'a Scenario,
        lost_gpu: &mut Option<String>,
    ) -> Result<Vec<Attempt>> {
        let mut tries = Vec::new();
        loop {
            let (mut attempt, is_final) = match (&shift.blocker, &*lost_gpu) {
                (_, Some(reason)) if scenario.needs_gpu => {
                    let error = Error::trouble(reason, "Look at the GPU with nvidia-smi");
                    (self.obstructed(shift.batch, scenario, error.into())?, true)
                }
                (Some(blocker), _) if scenario.needs_gpu => (blocked(blocker, scenario), true),
                _ => self.try_once(shift, scenario, lost_gpu)?,
            };
            self.project.expectations.judge(&mut attempt.cell);
            let is_surprise = match attempt.cell.verdict {
                Verdict::New | Verdict::Regressed | Verdict::Changed | Verdict::Fixed => true,
                _ => attempt.spoils_sandbox && attempt.cell.outcome == Outcome::Error,
            };
            tries.push(attempt);
            let is_last = tries.len() >= self.project.config.limits.tries.get().into();
            if is_final || is_last || !is_surprise || lost_gpu.is_some() {
                return Ok(tries);
            }
        }
    }

    /// Also says whether another try would be pointless.
    fn try_once(
        self,
        shift: &mut Shift<'a>,
        scenario: &'a Scenario,
        lost_gpu: &mut Option<String>,
    ) -> Result<(Attempt, bool)> {
        let batch = shift.batch;
        let mut later = batch.scenarios.iter().copied().skip_while(|one| one.name != scenario.name);
        let attempt = match shift.rig.get_or_insert_with(|| self.open(batch)) {
            Ok(rig) => rig.attempt(scenario, later.nth(1), &self.project.config.limits)?,
            Err(obstacle) => {
                return Ok((self.obstructed(batch, scenario, obstacle.clone())?, true));
            }
        };
        if attempt.spoils_sandbox {
            shift.rig = None;
        }
        let has_hung =
            attempt.cell.outcome == Outcome::Hang && batch.stack.condition == Condition::None;
        if scenario.needs_gpu
            && (attempt.left_process || has_hung && self.has_lost_gpu(shift, scenario)?)
        {
            let (name, stack) = (&scenario.name, &batch.stack.key);
            *lost_gpu =
                Some(format!("blocked by {name} on {stack}, after which the GPU no longer works"));
        }
        let has_no_session = attempt.transcript.is_none() && attempt.cell.outcome != Outcome::Error;
        Ok((attempt, has_no_session))
    }

    fn has_lost_gpu(self, shift: &mut Shift<'a>, hung: &Scenario) -> Result<bool> {
        let batch = shift.batch;
        let is_other = |one: &&&Scenario| {
            one.needs_gpu && one.ends_soundly() && one.program_name() != hung.program_name()
        };
        let witness = batch.scenarios.iter().find(is_other).copied();
        let Ok(rig) = shift.rig.get_or_insert_with(|| self.open(batch)) else { return Ok(false) };
        let lost = rig.has_lost_gpu(
            witness.unwrap_or(hung),
            witness.is_none(),
            self.project.config.limits.lock,
        );
        // Trouble with the sandbox is for the next cell to report.
        lost.or_else(|_| interrupt::check().map(|()| false))
    }

    fn obstructed(self, batch: &Batch, scenario: &Scenario, obstacle: NotRun) -> Result<Attempt> {
        let cell = Cell::new(batch.stack.cell(scenario), Outcome::Error, scenario.needs_gpu);
        Attempt::obstructed(cell, obstacle)
    }
}

/// The stack's failure holds for this cell too.
fn blocked(blocker: &Cell, scenario: &Scenario) -> Attempt {
    let key =
        crate::model::CellKey { stack: blocker.stack.clone(), scenario: scenario.name.clone() };
    let cell = Cell {
        reason: Some(format!("not run: blocked by the failure of {}", blocker.scenario)),
        findings: blocker.findings.clone(),
        facts: blocker.facts.clone(),
        ..Cell::new(key, blocker.outcome, true)
    };
    Attempt { cell, transcript: None, error: None, spoils_sandbox: false, left_process: false }
}

/// One cell from its tries. If any failed the cell has failed, and if they disagree it is flaky.
/// A try that was an error says nothing about the stack.
fn settle(mut tries: Vec<Attempt>) -> Finished {
    let mut transcripts = Vec::new();
    for (attempt, number) in tries.iter_mut().zip(1..) {
        let suffix = if number == 1 { String::new() } else { format!(".{number}") };
        let path = format!("transcripts/{}{suffix}.mi", attempt.cell.key().id());
        attempt.cell.transcript = attempt.transcript.as_ref().map(|_| path.clone());
        transcripts.extend(attempt.transcript.take().map(|text| (path, text)));
    }
    let summary = |Attempt { cell, .. }: &Attempt| Try {
        outcome: cell.outcome,
        cause: cell.cause(),
        reason: cell.reason.clone(),
        transcript: cell.transcript.clone(),
    };
    let summaries = if tries.len() > 1 { tries.iter().map(summary).collect() } else { Vec::new() };
    let is_flaky = crate::verdict::is_flaky(tries.iter().map(|one| &one.cell));

    let rank = |one: &Attempt| (!one.cell.outcome.is_failure(), !one.cell.outcome.is_tested());
    let Attempt { mut cell, error, .. } =
        tries.into_iter().min_by_key(rank).expect("a cell has a try");
    cell.tries = summaries;
    if is_flaky {
        cell.verdict = Verdict::Flaky;
    }
    Finished { cell, transcripts, error }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;
    use crate::model::Outcome::{Error, Fail, Hang, Pass};
    use crate::verdict::tests::cell;

    #[rstest]
    #[case(&[Hang, Pass], Hang, true)]
    #[case(&[Pass, Fail], Fail, true)]
    #[case(&[Fail, Fail], Fail, false)]
    #[case(&[Error, Pass], Pass, false)]
    #[case(&[Fail, Error], Fail, false)]
    fn a_failed_try_is_never_lost(
        #[case] tries: &[Outcome],
        #[case] outcome: Outcome,
        #[case] is_flaky: bool,
    ) {
        let attempt = |outcome: &Outcome| Attempt {
            cell: cell("12.4", *outcome),
            transcript: Some(outcome.to_string()),
            error: None,
            spoils_sandbox: false,
            left_process: false,
        };
        let done = settle(tries.iter().map(attempt).collect());
        assert_eq!((done.cell.outcome, done.cell.verdict == Verdict::Flaky), (outcome, is_flaky));
        assert_eq!((done.cell.tries.len(), done.transcripts.len()), (2, 2));
    }
}
