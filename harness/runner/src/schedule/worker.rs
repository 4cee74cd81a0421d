//! The work of one GPU: its stacks in turn. Each cell is taken over from another run, or runs in
//! company, or runs alone.

use std::collections::VecDeque;
use std::mem::take;
use std::sync::{Mutex, mpsc};
use std::thread;

use warpcheck_core::model::{Cell, Outcome, Verdict};
use warpcheck_core::progress;
use warpcheck_core::support::{Error, Result, interrupt};
use warpcheck_session::scenario::{SMOKE, Scenario};

use super::alone::Alone;
use super::batch::{Batch, Context};
use super::company::{self, Company, HandedBack};
use super::policy::{self, Finished};
use super::reuse::{Reusable, Trust};
use crate::cell::cell_try::{self, CellTry};
use crate::stack::fingerprint;
use crate::stack::open_stack::OpenStack;

/// A batch under way.
struct BatchRun<'a> {
    context: &'a Context<'a>,
    batch: &'a Batch<'a>,
    waiting: VecDeque<&'a Scenario>,
    /// What the smoke cell showed, once it has run.
    smoke: Option<Cell>,
    alone: Alone<'a>,
    company: Company<'a>,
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
            batch_run.alone.gpu_loss = gpu_loss;
            if batch_run.run().is_err() {
                return;
            }
            gpu_loss = batch_run.alone.gpu_loss.take();
            // The removal of containers need not hold up the GPU.
            let BatchRun { alone, company, .. } = batch_run;
            scope.spawn(|| drop(alone));
            scope.spawn(|| drop(company));
        }
    });
}

impl<'a> BatchRun<'a> {
    fn start(context: &'a Context<'a>, batch: &'a Batch<'a>) -> Self {
        let (waiting, alone) = (batch.scenarios.clone().into(), Alone::start(context, batch));
        Self { context, batch, waiting, smoke: None, alone, company: Company::default() }
    }

    fn run(&mut self) -> Result<()> {
        let (stack, resumed) = (self.batch.gatherer.stack, self.context.resumed);
        let kept = |cell| {
            Some(Finished { cell, transcripts: Vec::new(), error: None, is_taken_over: true })
        };
        self.take_over(|scenario| resumed.get(&stack.cell(scenario)), kept)?;
        if let Some(reusable) = self.context.reusable {
            self.reuse(reusable)?;
        }
        if self.context.jobs > 1 && self.waiting.iter().filter(|one| !one.is_exclusive).count() > 1
        {
            self.share()?;
        }
        while let Some(scenario) = self.waiting.pop_front() {
            let tries = self.alone.complete(scenario, self.waiting.front().copied(), Vec::new())?;
            self.finish(scenario, policy::combine(tries))?;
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
                    .alone
                    .open()
                    .and_then(|open| cell_try::fingerprint(open, scenario, earlier));
                now.is_ok_and(|fingerprint| policy::still_holds(earlier, &fingerprint))
            };
            // A run that names its node and GPU must not answer with another's result.
            let node = self.context.node(scenario);
            let ran_here = |earlier: &&Cell| node.is_none() || earlier.node == node;
            match earlier(scenario).filter(ran_here).filter(holds).cloned().and_then(&finished) {
                Some(mut done) => {
                    self.batch.gatherer.project.expectations.judge_again(&mut done.cell);
                    self.finish(scenario, done)?;
                }
                None => self.waiting.push_back(scenario),
            }
        }
        Ok(())
    }

    /// No fingerprint knows the state of a GPU, so one smoke cell has to vouch for it.
    fn reuse(&mut self, reusable: &'a Reusable) -> Result<()> {
        let stack = self.batch.gatherer.stack;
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
        let done = policy::combine(self.alone.complete(scenario, None, Vec::new())?);
        let cell = done.cell.clone();
        if planned.is_some() {
            self.finish(scenario, done)?;
        }
        Ok(self.smoke.insert(cell))
    }

    /// Runs cells in company for as long as that goes well. The rest stay waiting.
    fn share(&mut self) -> Result<()> {
        let (context, batch) = (self.context, self.batch);
        let (opener, jobs) = (|| batch.open(context).ok(), context.jobs.min(self.waiting.len()));
        let (is_sound, company) = thread::scope(|scope| {
            let opening = scope.spawn(|| Company::open(jobs, &opener));
            let passed =
                |smoke: &Cell| smoke.outcome == Outcome::Pass && smoke.verdict != Verdict::Flaky;
            (self.smoke().map(passed), opening.join().expect("opening does not panic"))
        });
        self.company = company;
        if !is_sound? {
            return Ok(());
        }
        let (exclusive, shared): (VecDeque<_>, _) =
            take(&mut self.waiting).into_iter().partition(|one| one.is_exclusive);
        self.waiting = shared;
        let mut set_aside = 0;
        while !self.waiting.is_empty() && self.alone.gpu_loss.is_none() {
            let before = self.waiting.len();
            set_aside += self.share_one_round()?;
            let is_futile = company::is_futile(set_aside, self.company.tries());
            if self.waiting.len() == before || is_futile && !self.waiting.is_empty() {
                let stack = &batch.gatherer.stack.key;
                progress::notice(format_args!(
                    "Sharing does not work on {stack}, so its other cells run alone"
                ));
                break;
            }
        }
        self.waiting.extend(exclusive);
        Ok(())
    }

    /// Returns how many of the round's tries hung, or ended otherwise when they ran alone.
    fn share_one_round(&mut self) -> Result<usize> {
        let (context, batch) = (self.context, self.batch);
        let settler = |scenario: &Scenario, mut tried: CellTry| {
            let project = batch.gatherer.project;
            project.expectations.judge(&mut tried.cell);
            let is_repeated =
                project.config.limits.tries.get() > 1 && policy::deserves_another_try(&tried);
            if !company::counts(&tried) || is_repeated || tried.spoils_sandbox {
                return Ok(Some(tried));
            }
            send(context, batch, scenario, policy::combine(vec![tried])).map(|()| None)
        };
        let Ok(holder) = self.alone.open() else { return Ok(0) };
        let round = |_: &mut OpenStack| {
            Ok(self.company.round(&mut self.waiting, &|| batch.open(context).ok(), &settler))
        };
        let Ok(mut handed_back) = holder.with_gpu_locked(round) else {
            // If the lock cannot be had, the cells that then run alone say so.
            self.alone.discard_sandbox();
            return interrupt::check().map(|()| 0);
        };
        // A check fails only if the run is stopped, and the tries that count are kept even then.
        for one in handed_back.iter().filter(|one| one.is_gpu_in_doubt) {
            self.alone.check_gpu(one.scenario, &one.tried).ok();
        }
        handed_back.sort_by_key(|one| !company::counts(&one.tried));
        let mut set_aside = 0;
        for HandedBack { scenario, tried, .. } in handed_back {
            let done = if company::counts(&tried) {
                policy::combine(self.alone.complete(scenario, None, vec![tried])?)
            } else {
                let outcome = tried.cell.outcome;
                let done =
                    company::conclude(tried, self.alone.complete(scenario, None, Vec::new())?);
                set_aside += usize::from(outcome == Outcome::Hang || done.cell.outcome != outcome);
                done
            };
            self.finish(scenario, done)?;
        }
        interrupt::check().map(|()| set_aside)
    }

    fn finish(&mut self, scenario: &Scenario, done: Finished) -> Result<()> {
        self.alone.note_result(scenario, &done.cell);
        send(self.context, self.batch, scenario, done)
    }
}

fn send(context: &Context, batch: &Batch, scenario: &Scenario, mut done: Finished) -> Result<()> {
    done.cell.node = context.node(scenario);
    let Cell { fingerprint, stack, .. } = &mut done.cell;
    fingerprint.get_or_insert_with(|| {
        fingerprint::of_plan(batch.gatherer.project, context.host, stack, scenario)
    });
    context.finished.send(done).map_err(|_| Error::Interrupted)
}
