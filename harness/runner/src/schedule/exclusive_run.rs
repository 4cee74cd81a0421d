//! Runs one cell at a time with the GPU to itself: its tries, and what they mean for later cells.

use warpcheck_core::config::Condition;
use warpcheck_core::model::{Cell, Outcome};
use warpcheck_core::probe::KeepAlive;
use warpcheck_core::support::{Error, Result, interrupt};
use warpcheck_session::scenario::Scenario;

use super::batch::{Batch, Context};
use super::job_slot::JobSlot;
use super::policy;
use crate::cell::cell_try::{CellTry, GpuUse};
use crate::cell::controls;
use crate::stack::open_stack::OpenStack;

pub struct ExclusiveRun<'a> {
    context: &'a Context<'a>,
    batch: &'a Batch<'a>,
    pub slot: JobSlot<'a>,
    /// A failure that blocks the rest of the stack if the plain kernel shares it.
    suspect: Option<Cell>,
    blocker: Option<Cell>,
    /// Why the GPU no longer works, once that is so. It is handed on from batch to batch.
    pub gpu_loss: Option<String>,
    /// Whether a session has passed on this stack's GPU.
    has_passed: bool,
    pub keep_alive: Option<KeepAlive>,
}

impl<'a> ExclusiveRun<'a> {
    pub fn start(context: &'a Context<'a>, batch: &'a Batch<'a>) -> Self {
        let slot = JobSlot::start(context, batch, GpuUse::Exclusive);
        let (suspect, blocker, gpu_loss, has_passed, keep_alive) = Default::default();
        Self { context, batch, slot, suspect, blocker, gpu_loss, has_passed, keep_alive }
    }

    /// Makes the next sessions start sooner, once one has shown that the stack works without that.
    pub fn start_keep_alive(&mut self) {
        let is_plain = self.batch.preparer.stack.condition == Condition::None;
        let is_proven = self.has_passed && self.gpu_loss.is_none();
        let gpu = self.context.gpu.filter(|_| self.context.host.capabilities.is_on_this_machine);
        if is_plain && is_proven && self.keep_alive.is_none() {
            // The sessions are only slower if it cannot start.
            self.keep_alive = gpu.and_then(|gpu| KeepAlive::start(gpu).ok());
        }
    }

    /// Adds to `tries`, which have been judged, until the cell deserves no more. If the run is
    /// stopped meanwhile, what has been seen so far is the result.
    pub fn complete(
        &mut self,
        scenario: &Scenario,
        next: Option<&Scenario>,
        mut tries: Vec<CellTry>,
    ) -> Result<Vec<CellTry>> {
        let project = self.batch.preparer.project;
        loop {
            let can_run = self.gpu_loss.is_none() && !self.slot.has_failed_to_open();
            let has_more = can_run && tries.len() < project.config.limits.tries.get().into();
            if tries.last().is_some_and(|last| !(has_more && policy::deserves_another_try(last))) {
                return Ok(tries);
            }
            if !tries.is_empty() {
                self.keep_alive = None;
            }
            let tried = match self.try_once(scenario, next) {
                Err(_) if !tries.is_empty() => return Ok(tries),
                tried => tried?,
            };
            tries.push(tried.judged(&project.expectations));
        }
    }

    /// Notes a finished cell whose failure may hold for the whole stack.
    pub fn note_result(&mut self, scenario: &Scenario, cell: &Cell) {
        if self.blocker.is_none() && policy::may_block_stack(cell, self.context.keeps_going) {
            let place =
                if OpenStack::is_control(scenario) { &mut self.blocker } else { &mut self.suspect };
            *place = Some(cell.clone());
        }
    }

    /// Finds out whether the GPU has outlived a try that hung or left a process behind.
    pub fn check_gpu(&mut self, scenario: &Scenario, tried: &CellTry) -> Result<()> {
        let stack = self.batch.preparer.stack;
        let has_hung = tried.has_hung() && stack.condition == Condition::None;
        let is_open = scenario.needs_gpu && self.gpu_loss.is_none();
        if has_hung {
            // The driver may recover only once it has no process left.
            self.keep_alive = None;
        }
        if is_open && (tried.left_process || has_hung && self.has_lost_gpu()?) {
            let (name, stack) = (&scenario.name, &stack.key);
            self.gpu_loss =
                Some(format!("blocked by {name} on {stack}, after which the GPU no longer works"));
        }
        Ok(())
    }

    fn try_once(&mut self, scenario: &Scenario, next: Option<&Scenario>) -> Result<CellTry> {
        if let Some(suspect) =
            self.suspect.take_if(|_| scenario.needs_gpu && self.blocker.is_none())
        {
            let control = self.try_once(OpenStack::control_scenario(), Some(scenario))?;
            self.blocker = policy::blocks_stack(&suspect, &control.cell).then_some(suspect);
        }
        match (&self.gpu_loss, &self.blocker) {
            _ if !scenario.needs_gpu => {}
            (Some(loss), _) => {
                return self.slot.not_run(
                    scenario,
                    Error::trouble(loss, "Look at the GPU with nvidia-smi").into(),
                );
            }
            (_, Some(blocker)) => return Ok(policy::blocked(blocker, scenario).into()),
            _ => {}
        }
        let tried = self.slot.try_cell(scenario, next)?;
        self.has_passed |= scenario.needs_gpu && tried.cell.outcome() == Outcome::Pass;
        self.check_gpu(scenario, &tried)?;
        Ok(tried)
    }

    fn has_lost_gpu(&mut self) -> Result<bool> {
        let Ok(open) = self.slot.open() else { return Ok(false) };
        // Trouble with the sandbox is for the next cell to report.
        controls::has_lost_gpu(open).or_else(|_| interrupt::check().map(|()| false))
    }
}
