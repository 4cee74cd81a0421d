//! The work of one GPU: its stacks in turn, and the tries of each cell.

use std::collections::{BTreeMap, VecDeque};
use std::sync::mpsc::{self, SyncSender};
use std::sync::{Mutex, OnceLock};
use std::thread;

use super::artifacts::{Gatherer, StackArtifacts};
use super::cell_try::{self, CellTry};
use super::not_run::NotRun;
use super::open_stack::OpenStack;
use super::policy::{self, Finished};
use super::subject::Subject;
use super::{RunHost, controls, fingerprint};
use crate::config::Condition;
use crate::model::{Cell, CellKey, Outcome};
use crate::probe::Gpu;
use crate::scenario::Scenario;
use crate::support::{Error, Result, interrupt};

/// Cells of one stack that share a sandbox.
pub struct Batch<'a> {
    pub gatherer: Gatherer<'a>,
    pub scenarios: Vec<&'a Scenario>,
    pub artifacts: OnceLock<Result<StackArtifacts, NotRun>>,
}

impl Batch<'_> {
    pub fn artifacts(&self) -> Result<&StackArtifacts, NotRun> {
        let gather = || self.gatherer.gather(&self.scenarios);
        self.artifacts.get_or_init(gather).as_ref().map_err(NotRun::clone)
    }
}

#[derive(Clone, Copy)]
pub struct Worker<'a> {
    pub host: &'a RunHost,
    pub gpu: Option<&'a Gpu>,
    /// Whether to run every cell, also after a failure that blocks its stack.
    pub keeps_going: bool,
    /// Results of an earlier run, each of which is taken over if its fingerprint is the same.
    pub earlier: &'a BTreeMap<CellKey, Cell>,
}

/// A batch under way.
struct BatchRun<'a> {
    worker: Worker<'a>,
    batch: &'a Batch<'a>,
    /// Absent once its sandbox has been discarded. The next cell opens a new one.
    open: Option<Result<OpenStack<'a>, NotRun>>,
    /// The failure that blocks the rest of the stack.
    blocker: Option<Cell>,
    /// Why the GPU no longer works, once that is so. It is handed on from batch to batch.
    gpu_loss: Option<String>,
}

impl<'a> Worker<'a> {
    /// Ends when `queue` is empty, or when the run is stopped.
    pub fn work(self, queue: &Mutex<VecDeque<&'a Batch<'a>>>, finished: &SyncSender<Finished>) {
        thread::scope(|scope| {
            // The next stack's container starts while this one's cells run.
            let (opened, batch_runs) = mpsc::sync_channel(0);
            scope.spawn(move || {
                let next = || queue.lock().expect("no holder panics").pop_front();
                let batches = std::iter::from_fn(next).take_while(|_| interrupt::check().is_ok());
                let start = |batch| {
                    let open = Some(self.open(batch));
                    BatchRun { worker: self, batch, open, blocker: None, gpu_loss: None }
                };
                batches.map(start).all(|batch_run| opened.send(batch_run).is_ok());
            });
            let mut gpu_loss = None;
            for mut batch_run in batch_runs {
                batch_run.gpu_loss = gpu_loss;
                if batch_run.run(finished).is_err() {
                    return;
                }
                gpu_loss = batch_run.gpu_loss.take();
                // The removal of a container need not hold up the GPU.
                scope.spawn(|| drop(batch_run));
            }
        });
    }

    fn open(self, batch: &'a Batch<'a>) -> Result<OpenStack<'a>, NotRun> {
        let gpu = self.gpu.filter(|_| batch.scenarios.iter().any(|scenario| scenario.needs_gpu));
        let (gatherer, artifacts) = (batch.gatherer, batch.artifacts()?);
        OpenStack::open(Subject {
            host: self.host,
            stack: gatherer.stack,
            gpu,
            artifacts,
            gatherer,
        })
    }
}

impl<'a> BatchRun<'a> {
    fn run(&mut self, finished: &SyncSender<Finished>) -> Result<()> {
        for (place, scenario) in self.batch.scenarios.iter().enumerate() {
            let next = self.batch.scenarios.get(place + 1).copied();
            let mut done = match self.take_over(scenario) {
                Some(cell) => {
                    Finished { cell, transcripts: Vec::new(), error: None, is_taken_over: true }
                }
                None => policy::combine(self.tries(scenario, next)?),
            };
            let (project, host) = (self.batch.gatherer.project, self.worker.host);
            let of_plan = || fingerprint::of_plan(project, host, &done.cell.stack, scenario);
            done.cell.fingerprint = done.cell.fingerprint.clone().or_else(|| Some(of_plan()));
            let suspect = policy::may_block_stack(&done.cell, self.worker.keeps_going)
                .then(|| done.cell.clone());
            finished.send(done).map_err(|_| Error::Interrupted)?;
            let has_more = self.batch.scenarios[place + 1..].iter().any(|later| later.needs_gpu);
            if let Some(cell) = suspect.filter(|_| self.blocker.is_none() && has_more) {
                self.blocker = self.fails_with_control(&cell, scenario)?.then_some(cell);
            }
        }
        Ok(())
    }

    fn take_over(&mut self, scenario: &Scenario) -> Option<Cell> {
        let earlier = self.worker.earlier.get(&self.batch.gatherer.stack.cell(scenario))?;
        // Whatever keeps the fingerprint from being known is reported when the cell is run.
        let fingerprint = cell_try::fingerprint(self.open().ok()?, scenario).ok()?;
        let mut cell = policy::still_holds(earlier, &fingerprint).then(|| earlier.clone())?;
        self.batch.gatherer.project.expectations.judge_again(&mut cell);
        Some(cell)
    }

    /// Whether warpcheck's own plain kernel fails on this stack as `cell` did.
    fn fails_with_control(&mut self, cell: &Cell, scenario: &Scenario) -> Result<bool> {
        let control = OpenStack::control_scenario();
        let is_control = scenario.name == control.name && scenario.is_built_in();
        Ok(is_control || policy::blocks_stack(cell, &self.try_once(control, None)?.cell))
    }

    fn open(&mut self) -> Result<&mut OpenStack<'a>, NotRun> {
        let open = self.open.get_or_insert_with(|| self.worker.open(self.batch));
        open.as_mut().map_err(|not_run| not_run.clone())
    }

    fn tries(&mut self, scenario: &Scenario, next: Option<&Scenario>) -> Result<Vec<CellTry>> {
        let project = self.batch.gatherer.project;
        let mut tries = Vec::new();
        loop {
            let mut tried = self.try_once(scenario, next)?;
            project.expectations.judge(&mut tried.cell);
            let can_run = self.gpu_loss.is_none() && !matches!(self.open, Some(Err(_)));
            let is_repeated = can_run && policy::deserves_another_try(&tried);
            tries.push(tried);
            if !is_repeated || tries.len() >= project.config.limits.tries.get().into() {
                return Ok(tries);
            }
        }
    }

    fn try_once(&mut self, scenario: &Scenario, next: Option<&Scenario>) -> Result<CellTry> {
        let stack = self.batch.gatherer.stack;
        let not_run = |why: NotRun| {
            let cell = Cell::new(stack.cell(scenario), Outcome::Error, scenario.needs_gpu);
            CellTry::concluded(cell, why.into())
        };
        match (&self.gpu_loss, &self.blocker) {
            _ if !scenario.needs_gpu => {}
            (Some(loss), _) => {
                return not_run(Error::trouble(loss, "Look at the GPU with nvidia-smi").into());
            }
            (_, Some(blocker)) => return Ok(policy::blocked(blocker, scenario).into()),
            _ => {}
        }
        let tried = match self.open() {
            Ok(open) => cell_try::run(open, scenario, next)?,
            Err(why) => return not_run(why),
        };
        if tried.spoils_sandbox {
            self.open = None;
        }
        let has_hung = tried.cell.outcome == Outcome::Hang && stack.condition == Condition::None;
        if scenario.needs_gpu && (tried.left_process || has_hung && self.has_lost_gpu()?) {
            let (name, stack) = (&scenario.name, &stack.key);
            self.gpu_loss =
                Some(format!("blocked by {name} on {stack}, after which the GPU no longer works"));
        }
        Ok(tried)
    }

    fn has_lost_gpu(&mut self) -> Result<bool> {
        let Ok(open) = self.open() else { return Ok(false) };
        // Trouble with the sandbox is for the next cell to report.
        controls::has_lost_gpu(open).or_else(|_| interrupt::check().map(|()| false))
    }
}
