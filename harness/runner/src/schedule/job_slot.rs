//! The sandbox in which one job runs its sessions, one after the other.

use std::time::Duration;

use warpcheck_core::support::Result;
use warpcheck_session::scenario::Scenario;
use warpcheck_session::session::Limits;

use super::batch::{Batch, Context};
use crate::cell::cell_try::{self, CellTry, GpuUse};
use crate::stack::not_run::NotRun;
use crate::stack::open_stack::OpenStack;

/// A hang on a shared GPU is retried alone, so it need not be waited out.
const SHARED_LIMITS: Limits =
    Limits { step: Duration::from_secs(3), hard: Duration::from_secs(20) };

/// Each job has a sandbox of its own, so that one session's clean-up cannot end another's processes.
pub struct JobSlot<'a> {
    context: &'a Context<'a>,
    batch: &'a Batch<'a>,
    gpu_use: GpuUse,
    /// Absent once its sandbox has been discarded. The next try opens a new one.
    open: Option<Result<OpenStack<'a>, NotRun>>,
}

impl<'a> JobSlot<'a> {
    /// Opens the sandbox at once, so that the first try need not wait for it.
    pub fn start(context: &'a Context<'a>, batch: &'a Batch<'a>, gpu_use: GpuUse) -> Self {
        let mut slot = Self { context, batch, gpu_use, open: None };
        slot.open().ok();
        slot
    }

    pub fn open(&mut self) -> Result<&mut OpenStack<'a>, NotRun> {
        let open = self.open.get_or_insert_with(|| {
            let mut open = self.batch.open(self.context)?;
            if self.gpu_use == GpuUse::Shared {
                // The exclusive run's sandbox holds the lock for all jobs.
                open.sandbox.lock = None;
                open.limits.step = open.limits.step.min(SHARED_LIMITS.step);
                open.limits.hard = open.limits.hard.min(SHARED_LIMITS.hard);
            }
            Ok(open)
        });
        open.as_mut().map_err(|not_run| not_run.clone())
    }

    pub fn has_failed_to_open(&self) -> bool {
        matches!(self.open, Some(Err(_)))
    }

    pub fn discard_sandbox(&mut self) {
        self.open = None;
    }

    /// One try, which is not yet judged. The debugger of `next` may start meanwhile.
    pub fn try_cell(&mut self, scenario: &Scenario, next: Option<&Scenario>) -> Result<CellTry> {
        let gpu_use = self.gpu_use;
        let tried = match self.open() {
            Ok(open) => cell_try::run(open, scenario, next, gpu_use)?,
            Err(why) => return self.not_run(scenario, why),
        };
        if tried.spoils_sandbox {
            self.discard_sandbox();
        }
        Ok(tried)
    }

    pub fn not_run(&self, scenario: &Scenario, why: NotRun) -> Result<CellTry> {
        CellTry::concluded(cell_try::begin(self.batch.preparer.stack, scenario), why.into())
    }
}
