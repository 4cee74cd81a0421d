//! Runs first tries side by side on one GPU, in rounds.

use std::collections::VecDeque;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use itertools::Itertools;
use warpcheck_core::support::interrupt;
use warpcheck_session::scenario::Scenario;

use super::batch::{Batch, Context};
use super::job_slot::JobSlot;
use super::{policy, sharing};
use crate::cell::cell_try::{CellTry, GpuUse};
use crate::cell::controls;

/// How long the GPU's lock is held before other runs get their chance at it.
const ROUND_TIME: Duration = Duration::from_secs(60);

pub struct SharedGpu<'a> {
    context: &'a Context<'a>,
    batch: &'a Batch<'a>,
    slots: Vec<JobSlot<'a>>,
    /// How many sessions have shared the GPU.
    pub tries: usize,
}

/// A try, already judged, after which its cell needs more work alone.
pub struct SharedTry {
    pub tried: CellTry,
    /// Whether the try spoiled its sandbox, and the GPU has not been seen to work since.
    pub is_gpu_in_doubt: bool,
}

/// What the jobs of one round have in common.
struct Round<'r, 'a> {
    context: &'a Context<'a>,
    batch: &'a Batch<'a>,
    waiting: Mutex<&'r mut VecDeque<&'a Scenario>>,
    jobs: usize,
    start: Instant,
    tries: AtomicUsize,
    hangs: AtomicUsize,
    /// Whether a sandbox was lost, or the GPU failed its check. No new session starts then.
    has_trouble: AtomicBool,
}

impl<'a> SharedGpu<'a> {
    pub fn open(context: &'a Context<'a>, batch: &'a Batch<'a>, jobs: usize) -> Self {
        let slots = thread::scope(|scope| {
            let start = || JobSlot::start(context, batch, GpuUse::Shared);
            let threads = (0..jobs).map(|_| scope.spawn(start)).collect_vec();
            threads.into_iter().map(|it| it.join().expect("opening does not panic")).collect()
        });
        Self { context, batch, slots, tries: 0 }
    }

    /// Runs scenarios from `waiting`, sends the cells that one try finishes, and returns the others.
    /// The caller holds the GPU's lock. A round ends early if the run is stopped.
    pub fn round(
        &mut self,
        waiting: &mut VecDeque<&'a Scenario>,
    ) -> Vec<(&'a Scenario, SharedTry)> {
        let round = &Round {
            context: self.context,
            batch: self.batch,
            waiting: Mutex::new(waiting),
            jobs: self.slots.len(),
            start: Instant::now(),
            tries: 0.into(),
            hangs: 0.into(),
            has_trouble: false.into(),
        };
        let unfinished = thread::scope(|scope| {
            let slots = self.slots.iter_mut().enumerate();
            let threads =
                slots.map(|(job, slot)| scope.spawn(move || round.work(job, slot))).collect_vec();
            threads.into_iter().flat_map(|it| it.join().expect("no job panics")).collect()
        });
        self.tries += round.tries.load(Relaxed);
        unfinished
    }
}

/// Containers are removed side by side.
impl Drop for SharedGpu<'_> {
    fn drop(&mut self) {
        thread::scope(|scope| {
            for slot in self.slots.drain(..) {
                scope.spawn(|| drop(slot));
            }
        });
    }
}

impl<'a> Round<'_, 'a> {
    fn goes_on(&self) -> bool {
        interrupt::check().is_ok()
            && !self.has_trouble.load(Relaxed)
            && self.hangs.load(Relaxed) < sharing::FEW
            && self.start.elapsed() < ROUND_TIME
    }

    /// The share of one job. If its sandbox cannot be opened, the other jobs take the cells.
    fn work(&self, job: usize, slot: &mut JobSlot<'a>) -> Vec<(&'a Scenario, SharedTry)> {
        let project = self.batch.preparer.project;
        let waiting = || self.waiting.lock().expect("no holder panics");
        let is_live = !self.batch.preparer.stack.key.is_stored();
        let take = |waiting: &mut VecDeque<&'a Scenario>| {
            let steps_much = waiting.iter().map(|one| is_live && one.steps_much());
            waiting.remove(sharing::next_for_job(job, steps_much)?)
        };
        let (mut unfinished, mut next) = (Vec::new(), None);
        while self.goes_on() {
            if slot.open().is_err() {
                slot.discard_sandbox();
                break;
            }
            let Some(scenario) = next.take().or_else(|| take(&mut waiting())) else { break };
            // The next debugger can start early only if its scenario is claimed. Near the end, such a
            // claim would leave other jobs idle.
            next =
                Some(waiting()).filter(|it| it.len() > self.jobs).and_then(|mut it| take(&mut it));
            let Ok(tried) = slot.try_cell(scenario, next) else { break };
            let tried = tried.judged(&project.expectations);
            self.tries.fetch_add(1, Relaxed);
            self.hangs.fetch_add(tried.has_hung().into(), Relaxed);
            let is_gpu_in_doubt = tried.spoils_sandbox && !has_gpu_outlived(slot, scenario, &tried);
            self.has_trouble.fetch_or(is_gpu_in_doubt, Relaxed);

            let is_repeated =
                project.config.limits.tries.get() > 1 && policy::deserves_another_try(&tried);
            if !sharing::counts(&tried) || is_repeated || tried.spoils_sandbox {
                unfinished.push((scenario, SharedTry { tried, is_gpu_in_doubt }));
            } else if self.context.send(self.batch, scenario, policy::combine(vec![tried])).is_err()
            {
                break;
            }
        }
        if let Some(unused) = next {
            waiting().push_front(unused);
        }
        unfinished
    }
}

/// The other jobs go on during this check, since the GPU has nearly always outlived a hang.
fn has_gpu_outlived(slot: &mut JobSlot, scenario: &Scenario, tried: &CellTry) -> bool {
    let is_sound = |open| !scenario.needs_gpu || matches!(controls::has_lost_gpu(open), Ok(false));
    tried.has_hung() && !tried.left_process && slot.open().is_ok_and(is_sound)
}
