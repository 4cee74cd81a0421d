//! The work of one GPU: its stacks in turn. Each cell is taken over from another run, or
//! goes through one loop, however many jobs there are.

use std::collections::VecDeque;
use std::mem::take;
use std::sync::{Mutex, mpsc};
use std::thread;

use warpcheck_core::model::{Cell, Outcome, Verdict};
use warpcheck_core::progress;
use warpcheck_core::support::{Result, interrupt};
use warpcheck_session::scenario::{SMOKE, Scenario};

use super::batch::{Batch, Context};
use super::exclusive_run::ExclusiveRun;
use super::policy::{self, Finished};
use super::reuse::{Reusable, Trust};
use super::shared_gpu::{SharedGpu, SharedTry};
use super::sharing;
use crate::cell::cell_try::{self, CellTry};
use crate::stack::open_stack::OpenStack;

/// A batch under way.
struct BatchRun<'a> {
    context: &'a Context<'a>,
    batch: &'a Batch<'a>,
    waiting: VecDeque<&'a Scenario>,
    /// What the smoke cell showed, once it has run.
    smoke: Option<Cell>,
    exclusive: ExclusiveRun<'a>,
    /// The sandboxes of the jobs, if there are several.
    shared: Option<SharedGpu<'a>>,
    /// Whether first tries still run side by side.
    is_sharing: bool,
    /// How many shared tries hung, or ended otherwise when they ran alone.
    set_aside: usize,
}

/// A cell whose turn with the whole GPU has come.
struct Turn<'a> {
    scenario: &'a Scenario,
    shared_try: Option<CellTry>,
}

/// Ends when `queue` is empty, or when the run is stopped.
pub fn work<'a>(context: &Context<'a>, queue: &Mutex<VecDeque<&'a Batch<'a>>>) {
    thread::scope(|scope| {
        // The next stack's container starts while this one's cells run.
        let (opened, batch_runs) = mpsc::sync_channel(0);
        scope.spawn(move || {
            let next = || queue.lock().expect("no holder panics").pop_front();
            let batches = std::iter::from_fn(next).take_while(|_| interrupt::check().is_ok());
            batches.map(|batch| BatchRun::start(context, batch)).all(|it| opened.send(it).is_ok());
        });
        let mut gpu_loss = None;
        for mut batch_run in batch_runs {
            batch_run.exclusive.gpu_loss = gpu_loss;
            if batch_run.run().is_err() {
                return;
            }
            gpu_loss = batch_run.exclusive.gpu_loss.take();
            let keep_alive = batch_run.exclusive.keep_alive.take();
            // The removal of containers need not hold up the GPU.
            let BatchRun { exclusive, shared, .. } = batch_run;
            scope.spawn(|| drop(exclusive));
            scope.spawn(|| drop(shared));
            // The next stack has to show that it works by itself.
            drop(keep_alive);
        }
    });
}

impl<'a> BatchRun<'a> {
    fn start(context: &'a Context<'a>, batch: &'a Batch<'a>) -> Self {
        Self {
            context,
            batch,
            waiting: batch.scenarios.clone().into(),
            smoke: None,
            exclusive: ExclusiveRun::start(context, batch),
            shared: None,
            is_sharing: false,
            set_aside: 0,
        }
    }

    fn run(&mut self) -> Result<()> {
        let (stack, resumed) = (self.batch.preparer.stack, self.context.resumed);
        let kept = |cell| {
            Some(Finished { cell, transcripts: Vec::new(), error: None, is_taken_over: true })
        };
        self.take_over(|scenario| resumed.get(&stack.cell(scenario)), kept)?;
        if let Some(reusable) = self.context.reusable {
            self.reuse(reusable)?;
        }
        self.begin_sharing()?;
        while !self.waiting.is_empty() {
            for turn in self.next_turns() {
                self.complete(turn)?;
            }
            interrupt::check()?;
        }
        Ok(())
    }

    /// Finishes each waiting cell whose `earlier` result has the fingerprint that it would have now.
    fn take_over(
        &mut self,
        earlier: impl Fn(&Scenario) -> Option<&'a Cell>,
        finished: impl Fn(Cell) -> Option<Finished>,
    ) -> Result<()> {
        for scenario in take(&mut self.waiting) {
            let holds = |earlier: &&Cell| {
                // Whatever keeps the fingerprint from being known is reported when the cell is run.
                let now = self
                    .exclusive
                    .slot
                    .open()
                    .and_then(|open| cell_try::fingerprint(open, scenario, earlier));
                now.is_ok_and(|fingerprint| policy::still_holds(earlier, &fingerprint))
            };
            // A run that names its node and GPU must not answer with another's result.
            let node = self.context.node(scenario);
            let ran_here = |earlier: &&Cell| node.is_none() || earlier.node == node;
            match earlier(scenario).filter(ran_here).filter(holds).cloned().and_then(&finished) {
                Some(done) => {
                    let expectations = &self.batch.preparer.project.expectations;
                    let cell = expectations.judge(done.cell.into_observed());
                    self.finish(scenario, Finished { cell, ..done })?;
                }
                None => self.waiting.push_back(scenario),
            }
        }
        Ok(())
    }

    /// No fingerprint knows the state of a GPU, so one smoke cell has to vouch for it.
    fn reuse(&mut self, reusable: &'a Reusable) -> Result<()> {
        let stack = self.batch.preparer.stack;
        let candidate = |scenario: &Scenario| reusable.candidate(&stack.cell(scenario));
        if !self.waiting.iter().any(|scenario| candidate(scenario).is_some()) {
            return Ok(());
        }
        let needs_gpu = self.waiting.iter().any(|scenario| scenario.needs_gpu);
        let trust = if needs_gpu { reusable.trust(self.smoke()?) } else { Trust::All };
        if trust == Trust::Nothing {
            progress::notice(format_args!(
                "Nothing is reused on {}: its smoke cell differs",
                stack.key
            ));
        }
        let earlier = |scenario: &Scenario| candidate(scenario).filter(|cell| trust.covers(cell));
        self.take_over(earlier, |cell| reusable.take(cell))
    }

    /// Runs one smoke cell alone. If the batch has none for its GPU, the plain kernel stands in.
    fn smoke(&mut self) -> Result<&Cell> {
        if let Some(cell) = self.smoke.take() {
            return Ok(self.smoke.insert(cell));
        }
        let needs_gpu = self.waiting.iter().any(|scenario| scenario.needs_gpu);
        let is_smoke = |one: &&Scenario| {
            one.is_built_in()
                && one.needs_gpu == needs_gpu
                && one.tags.iter().any(|tag| tag == SMOKE)
        };
        let place = self.waiting.iter().position(is_smoke).or((!needs_gpu).then_some(0));
        let planned = place.and_then(|place| self.waiting.remove(place));
        let scenario = planned.unwrap_or(OpenStack::control_scenario());
        let done = policy::combine(self.exclusive.complete(scenario, None, Vec::new())?);
        let cell = done.cell.clone();
        if planned.is_some() {
            self.finish(scenario, done)?;
        }
        Ok(self.smoke.insert(cell))
    }

    /// A stack is shared only if that can gain time, and a smoke cell has passed on it alone.
    fn begin_sharing(&mut self) -> Result<()> {
        let (context, batch) = (self.context, self.batch);
        let sharable = self.waiting.iter().filter(|one| context.may_share(one)).count();
        let jobs = context.jobs.min(sharable);
        if jobs < 2 {
            return Ok(());
        }
        let has_passed =
            |smoke: &Cell| smoke.outcome() == Outcome::Pass && smoke.verdict() != Verdict::Flaky;
        // Sessions on stored stops share nothing, so no smoke cell has to go first.
        let is_stored = self.batch.preparer.stack.key.is_stored();
        let (is_sound, shared) = thread::scope(|scope| {
            let opening = scope.spawn(|| SharedGpu::open(context, batch, jobs));
            let is_sound = if is_stored { Ok(true) } else { self.smoke().map(has_passed) };
            (is_sound, opening.join().expect("opening does not panic"))
        });
        self.shared = Some(shared);
        self.is_sharing = is_sound?;
        if self.is_sharing {
            self.waiting.make_contiguous().sort_by_key(|one| !context.may_share(one));
        }
        Ok(())
    }

    /// The next cell, or what a round on the shared GPU has left unfinished.
    fn next_turns(&mut self) -> Vec<Turn<'a>> {
        let sharable = self.waiting.iter().take_while(|one| self.context.may_share(one));
        if self.is_sharing
            && self.exclusive.gpu_loss.is_none()
            && let count @ 1.. = sharable.count()
        {
            if let Some(turns) = self.shared_round(count) {
                return turns;
            }
            self.is_sharing = false;
            let stack = &self.batch.preparer.stack.key;
            progress::notice(format_args!(
                "Sharing does not work on {stack}, so its other cells run alone"
            ));
        }
        let next = self.waiting.pop_front();
        Vec::from_iter(next.map(|scenario| Turn { scenario, shared_try: None }))
    }

    /// Offers the first `count` waiting cells to the jobs. `None` means that sharing does not work.
    fn shared_round(&mut self, count: usize) -> Option<Vec<Turn<'a>>> {
        let shared = self.shared.as_mut()?;
        if sharing::is_futile(self.set_aside, shared.tries) {
            return None;
        }
        self.exclusive.start_keep_alive();
        let holder = self.exclusive.slot.open().ok()?;
        let mut last = self.waiting.split_off(count);
        let round = holder.with_gpu_locked(|_| Ok(shared.round(&mut self.waiting)));
        let is_stuck = self.waiting.len() == count && interrupt::check().is_ok();
        self.waiting.append(&mut last);
        if round.is_err() {
            // If the lock cannot be had, the cells that then run alone say so.
            self.exclusive.slot.discard_sandbox();
        }
        if is_stuck {
            return None;
        }
        let mut unfinished = round.unwrap_or_default();
        // A check fails only if the run is stopped. The tries that count come first, and are kept then.
        for (scenario, one) in unfinished.iter().filter(|(_, one)| one.is_gpu_in_doubt) {
            self.exclusive.check_gpu(scenario, &one.tried).ok();
        }
        unfinished.sort_by_key(|(_, one)| !sharing::counts(&one.tried));
        let turn = |(scenario, one): (_, SharedTry)| Turn { scenario, shared_try: Some(one.tried) };
        Some(unfinished.into_iter().map(turn).collect())
    }

    /// Gives a cell the tries that it still needs, with the GPU to itself.
    fn complete(&mut self, Turn { scenario, shared_try }: Turn) -> Result<()> {
        let next = self.waiting.front().copied().filter(|_| shared_try.is_none());
        if shared_try.is_none() && scenario.allows_keep_alive() {
            self.exclusive.start_keep_alive();
        } else if scenario.needs_gpu {
            self.exclusive.keep_alive = None;
        }
        let done = match shared_try {
            Some(shared) if !sharing::counts(&shared) => {
                let (has_hung, outcome) = (shared.has_hung(), shared.cell.outcome());
                let alone = self.exclusive.complete(scenario, next, Vec::new())?;
                let done = sharing::conclude(shared, alone);
                self.set_aside += usize::from(has_hung || done.cell.outcome() != outcome);
                done
            }
            first => {
                policy::combine(self.exclusive.complete(scenario, next, Vec::from_iter(first))?)
            }
        };
        self.finish(scenario, done)
    }

    fn finish(&mut self, scenario: &Scenario, done: Finished) -> Result<()> {
        self.exclusive.note_result(scenario, &done.cell);
        self.context.send(self.batch, scenario, done)
    }
}
