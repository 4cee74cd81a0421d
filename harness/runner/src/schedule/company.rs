//! Sessions that share a GPU under `--jobs`: the lanes that they run in, and what counts of them.

use std::collections::VecDeque;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use itertools::Itertools;
use warpcheck_core::catalogue::{Cause, Finding};
use warpcheck_core::model::{Fault, Outcome, Verdict};
use warpcheck_core::support::{Result, interrupt};
use warpcheck_session::scenario::Scenario;
use warpcheck_session::session::Limits;

use super::policy::{self, Finished};
use crate::cell::cell_try::{self, CellTry};
use crate::cell::controls;
use crate::stack::open_stack::OpenStack;

/// A hang in company decides nothing, so it need not be waited out.
const SHARED_LIMITS: Limits =
    Limits { step: Duration::from_secs(3), hard: Duration::from_secs(20) };
/// Fewer hangs than this can be chance, however few tries there were.
const FEW: usize = 3;
/// How long the GPU's lock is held before other runs get their chance at it.
const ROUND_TIME: Duration = Duration::from_secs(60);

/// A sandbox for each job, so that one session's clean-up cannot end another's processes.
#[derive(Default)]
pub struct Company<'a> {
    lanes: Vec<Lane<'a>>,
}

#[derive(Default)]
struct Lane<'a> {
    open: Option<OpenStack<'a>>,
    tries: usize,
}

/// Opens another sandbox of the stack. If it cannot, the cells run without that lane.
pub type Opener<'o, 'a> = &'o (dyn Fn() -> Option<OpenStack<'a>> + Sync);
/// Takes a try that is finished, or hands back one that needs more work alone.
pub type Settler<'s> = &'s (dyn Fn(&Scenario, CellTry) -> Result<Option<CellTry>> + Sync);

/// What the lanes of one round have in common.
struct Round<'r, 'a> {
    waiting: Mutex<&'r mut VecDeque<&'a Scenario>>,
    jobs: usize,
    start: Instant,
    hangs: AtomicUsize,
    /// Whether a sandbox was lost, or the GPU failed its check. No new session starts then.
    has_trouble: AtomicBool,
}

/// A try that is not finished.
pub struct HandedBack<'a> {
    pub scenario: &'a Scenario,
    pub tried: CellTry,
    /// Whether the try spoiled its sandbox, and the GPU has not been seen to work since.
    pub is_gpu_in_doubt: bool,
}

impl Round<'_, '_> {
    fn goes_on(&self) -> bool {
        interrupt::check().is_ok()
            && !self.has_trouble.load(Relaxed)
            && self.hangs.load(Relaxed) < FEW
            && self.start.elapsed() < ROUND_TIME
    }
}

impl<'a> Company<'a> {
    pub fn open(jobs: usize, opener: Opener<'_, 'a>) -> Self {
        let mut lanes = (0..jobs).map(|_| Lane::default()).collect_vec();
        thread::scope(|scope| {
            for lane in &mut lanes {
                scope.spawn(|| lane.ready(opener).is_some());
            }
        });
        Self { lanes }
    }

    /// How many sessions have run in company.
    pub fn tries(&self) -> usize {
        self.lanes.iter().map(|lane| lane.tries).sum()
    }

    /// Runs scenarios from `waiting` side by side, and returns the tries that were handed back. The
    /// caller holds the GPU's lock. A round ends early, with those tries, if the run is stopped.
    pub fn round(
        &mut self,
        waiting: &mut VecDeque<&'a Scenario>,
        opener: Opener<'_, 'a>,
        settler: Settler,
    ) -> Vec<HandedBack<'a>> {
        let (waiting, jobs) = (Mutex::new(waiting), self.lanes.len());
        let round = &Round {
            waiting,
            jobs,
            start: Instant::now(),
            hangs: 0.into(),
            has_trouble: false.into(),
        };
        thread::scope(|scope| {
            let lanes = self.lanes.iter_mut();
            let threads = lanes
                .map(|lane| scope.spawn(move || lane.work(round, opener, settler)))
                .collect_vec();
            threads.into_iter().flat_map(|it| it.join().expect("no lane panics")).collect()
        })
    }
}

/// Containers are removed side by side.
impl Drop for Company<'_> {
    fn drop(&mut self) {
        thread::scope(|scope| {
            self.lanes.drain(..).for_each(|lane| drop(scope.spawn(|| drop(lane))))
        });
    }
}

impl<'a> Lane<'a> {
    fn ready(&mut self, opener: Opener<'_, 'a>) -> Option<&mut OpenStack<'a>> {
        if self.open.is_none() {
            let open = self.open.insert(opener()?);
            // The stack's first sandbox holds the lock for all lanes.
            open.sandbox.lock = None;
            let Limits { step, hard } = open.limits;
            open.limits =
                Limits { step: step.min(SHARED_LIMITS.step), hard: hard.min(SHARED_LIMITS.hard) };
        }
        self.open.as_mut()
    }

    fn work(
        &mut self,
        round: &Round<'_, 'a>,
        opener: Opener<'_, 'a>,
        settler: Settler,
    ) -> Vec<HandedBack<'a>> {
        let waiting = || round.waiting.lock().expect("no holder panics");
        let (mut handed_back, mut next) = (Vec::new(), None);
        while round.goes_on() {
            let Some(open) = self.ready(opener) else { break };
            let Some(scenario) = next.take().or_else(|| waiting().pop_front()) else { break };
            // The next debugger can start early only if its scenario is claimed. Near the end, such a
            // claim would leave other lanes idle.
            next = Some(waiting())
                .filter(|it| it.len() > round.jobs)
                .and_then(|mut it| it.pop_front());
            let Ok(tried) = cell_try::run(open, scenario, next) else { break };
            self.tries += 1;
            let has_hung = tried.cell.outcome() == Outcome::Hang;
            round.hangs.fetch_add(has_hung.into(), Relaxed);
            let mut is_gpu_in_doubt = false;
            if tried.spoils_sandbox {
                self.open = None;
                // The other lanes go on meanwhile, since the GPU has nearly always outlived a hang.
                let is_sound =
                    |open| !scenario.needs_gpu || matches!(controls::has_lost_gpu(open), Ok(false));
                is_gpu_in_doubt =
                    !has_hung || tried.left_process || !self.ready(opener).is_some_and(is_sound);
                round.has_trouble.fetch_or(is_gpu_in_doubt, Relaxed);
            }
            let Ok(unfinished) = settler(scenario, tried) else { break };
            handed_back.extend(unfinished.map(|tried| HandedBack {
                scenario,
                tried,
                is_gpu_in_doubt,
            }));
        }
        next.into_iter().for_each(|unused| waiting().push_front(unused));
        handed_back
    }
}

/// Whether a try in company, which has been judged, counts. Sharing can cause a hang, a stop on the
/// host in place of one on the device, or a lack of memory. So of the failures only a crash, one that
/// was expected, and a bad answer with no stray stop after it count.
pub fn counts(tried: &CellTry) -> bool {
    match tried.cell.outcome() {
        Outcome::Hang | Outcome::Error => false,
        Outcome::Fail => {
            tried.cell.verdict() == Verdict::Known || has_bad_answer(tried) && !tried.has_stray_stop
        }
        _ => true,
    }
}

/// Whether the first failure is a bad value or stack, which sharing does not excuse.
fn has_bad_answer(CellTry { cell, has_wrong_stack, .. }: &CellTry) -> bool {
    let is_bad_value = |finding: &Finding| {
        matches!(
            finding.suspected.unwrap_or(finding.cause),
            Cause::WrongValue | Cause::ValueUnavailable
        )
    };
    let mut faults = cell.explored.iter().flat_map(|explored| &explored.faults);
    cell.findings().first().is_some_and(is_bad_value)
        || *has_wrong_stack
        || faults.next().is_some_and(Fault::is_in_answer)
}

/// The cell of a `shared` try that did not count, from its tries `alone`. If those have no failure, a
/// bad answer in company still makes it flaky.
pub fn conclude(shared: CellTry, mut alone: Vec<CellTry>) -> Finished {
    let is_only_witness = shared.cell.outcome() == Outcome::Fail
        && has_bad_answer(&shared)
        && alone.iter().all(|tried| !tried.cell.outcome().is_failure());
    if is_only_witness {
        alone.insert(0, shared);
        return policy::combine(alone);
    }
    policy::combine(alone).after_shared_try(shared)
}

/// Whether so many shared `tries` did not count that the stack is quicker one cell at a time. With four
/// jobs and cells of a second, the hangs and their second tries use up the gain at about a third.
pub fn is_futile(set_aside: usize, tries: usize) -> bool {
    set_aside >= FEW && set_aside * 3 > tries
}

#[cfg(test)]
mod tests {
    use rstest::rstest;
    use warpcheck_core::catalogue::Distro;
    use warpcheck_core::model::{Cell, CellKey, StackKey};

    use super::*;

    #[rstest]
    #[case(Outcome::Pass, None, true)]
    #[case(Outcome::Fail, Some(Cause::WrongValue), true)]
    #[case(Outcome::Fail, Some(Cause::ValueUnavailable), true)]
    #[case(Outcome::Fail, Some(Cause::WrongStop), false)]
    #[case(Outcome::Fail, Some(Cause::Unknown), false)]
    #[case(Outcome::Crash, Some(Cause::DebuggerCrash), true)]
    #[case(Outcome::Hang, Some(Cause::Unknown), false)]
    #[case(Outcome::Error, None, false)]
    #[case::out_of_gpu_memory(Outcome::Fail, Some(Cause::ProgramFailed), false)]
    fn what_company_could_explain_does_not_count(
        #[case] outcome: Outcome,
        #[case] cause: Option<Cause>,
        #[case] expected: bool,
    ) {
        let key = CellKey { stack: StackKey::default(), scenario: "any".into() };
        let findings = cause.into_iter().map(|cause| Finding::new(cause, Distro::Other)).collect();
        let cell = Cell { findings, ..Cell::new(key, outcome, true) };
        assert_eq!(counts(&cell.clone().into()), expected);
        let is_expected_failure = outcome == Outcome::Fail;
        assert_eq!(
            counts(&Cell { verdict: Verdict::Known, ..cell }.into()),
            expected || is_expected_failure
        );
    }

    #[rstest]
    #[case(2, 2, false)]
    #[case(3, 4, true)]
    #[case(10, 29, true)]
    #[case(3, 18, false)]
    #[case(3, 150, false)]
    fn a_stack_that_keeps_hanging_is_no_longer_shared(
        #[case] set_aside: usize,
        #[case] tries: usize,
        #[case] expected: bool,
    ) {
        assert_eq!(is_futile(set_aside, tries), expected);
    }
}
