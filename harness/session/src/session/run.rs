//! Takes the debugger through a scenario's steps, and collects the checks that fail.

use warpcheck_core::model::{Mismatch, StepResult};
use warpcheck_core::support::{self, Result};

use super::answer::{Answer, Stop};
use super::compare::compare;
use super::debugger::Debugger;
use super::failure::{Failure, SessionResult};
use super::output::Output;
use super::proof::{self, PROOF};
use super::unexpected::{self, UNEXPECTED};
use super::{Ending, Launch, Limits, Observation, ask, snapshot};
use crate::agent::Wire;
use crate::scenario::{self, Action, Check, Expectation, Proof, Step};

/// The title and the check's id for the start of the debugger, which comes before any step.
const START: &str = "start cuda-gdb";

/// Runs `steps` in a new debugger, and leaves no process behind. It fails only when interrupted.
pub fn run(
    wire: &mut dyn Wire,
    launch: &Launch,
    steps: &[Step],
    limits: Limits,
) -> Result<Observation> {
    let mut debugger = Debugger::new(wire, launch, limits);
    let texts = steps.iter().filter_map(|step| step.output.clone());
    debugger.connection.state.output = Output::expecting(texts.collect());
    let mut session = Session { debugger, seen: Observation::new(Ending::Passed), unproven: None };
    session.run_steps(steps);
    if matches!(session.seen.ending, Ending::WrongStop)
        && session.seen.last_stop.as_ref().is_some_and(Stop::is_breakpoint_with_no_frame)
    {
        session.debugger.ask_why_no_frame();
    }
    if !matches!(session.seen.ending, Ending::Passed)
        && session.seen.ending.is_responsive()
        && session.seen.last_stop.as_ref().is_some_and(Stop::is_host_crash)
    {
        session.debugger.record_stack();
    }
    if matches!(session.seen.ending, Ending::Hung(_)) {
        session.seen.busy_on_host = session.debugger.own_host_frame();
    }
    session.debugger.connection.close(session.seen)
}

struct Session<'a> {
    debugger: Debugger<'a>,
    seen: Observation,
    /// While a proof of device code is owed: why the steps so far have not given it.
    unproven: Option<String>,
}

struct FailedCheck {
    id: String,
    expected: String,
    failure: Box<Failure>,
    ends_session: bool,
}

impl Session<'_> {
    fn run_steps(&mut self, steps: &[Step]) {
        if !self.debugger.is_needed_for(steps) {
            self.debugger.connection.state.debugger_ended = true;
        } else if let Err(failure) = self.debugger.start() {
            return self.fail(START, "its prompt", failure);
        }
        self.unproven = steps.iter().find_map(|step| step.proves).map(|_| "no value".into());
        for (index, (step, checks)) in steps.iter().zip(scenario::checks(steps)).enumerate() {
            let Some(has_passed) = self.take_step(index + 1, step, checks) else { return };
            if let Err(failure) = self.check_for_unexpected(steps, index) {
                return self.fail(
                    UNEXPECTED,
                    "no signal and no end that the steps do not name",
                    failure,
                );
            }
            if has_passed && let Err(failure) = self.seek_proof(step) {
                return self.fail(PROOF, "an answer", failure);
            }
        }
        if let (Some(why), Ending::Passed) = (self.unproven.take(), &self.seen.ending) {
            self.fail(PROOF, "a value that comes from the device", Failure::mismatch(why));
        }
    }

    /// Returns whether every check passed, or `None` if the session must end.
    fn take_step(&mut self, number: usize, step: &Step, checks: Vec<Check>) -> Option<bool> {
        let heading = format!("step {number}: {}", step.title);
        self.debugger.connection.begin_step(&heading, step.deadline);
        let answer =
            ask::action(&mut self.debugger, step).or_else(|failure| match failure.ending {
                Ending::Mismatch if step.reply.refused.is_some() => Ok(Answer::Done),
                _ => Err(failure),
            });
        if let Err(Ending::Unsupported(rule)) = answer.as_ref().map_err(|failure| &failure.ending) {
            self.seen.ending = Ending::Unsupported(rule.clone());
            return None;
        }
        match &answer {
            Ok(Answer::Stop(stop)) => {
                self.seen.has_stopped_on_device |= stop.focus.is_some();
                self.seen.last_stop = Some(*stop.clone());
            }
            Ok(Answer::Exit(_)) => self.seen.last_stop = None,
            _ => {}
        }
        let failed = self.check(step, checks, &answer);
        if let (Ok(answer), []) = (&answer, failed.as_slice()) {
            snapshot::add_step(&mut self.seen, number, step, answer);
        }
        let goes_on = failed.iter().all(|failed| !failed.ends_session).then_some(failed.is_empty());
        self.record(&step.title, Some(&step.action), failed);
        goes_on
    }

    fn check_for_unexpected(&mut self, steps: &[Step], current: usize) -> SessionResult<()> {
        if current + 1 == steps.len() {
            self.debugger
                .watch_briefly(steps.iter().any(|it| matches!(it.action, Action::Launch)))?;
        }
        let state = &mut self.debugger.connection.state;
        let unclaimed = state.take_unclaimed_stop();
        self.seen.last_stop = unclaimed.clone().or(self.seen.last_stop.take());
        unexpected::check(unclaimed, state.program_status, steps, current)
    }

    /// Looks for the proof of device code in `step`, which has passed.
    fn seek_proof(&mut self, step: &Step) -> SessionResult<()> {
        match step.proves.filter(|_| self.unproven.is_some()) {
            Some(Proof::Values) => {
                self.debugger.connection.begin_step(PROOF, None);
                self.unproven = proof::flaw(&mut self.debugger, &step.action)?;
            }
            Some(Proof::Lines) => {
                let note = match step.action {
                    Action::Sanitize(_) => "this proves a report at the right line, and no value",
                    _ => "this proves a stop at the right line of device code, and no value",
                };
                self.debugger.connection.notes.push(note.into());
                self.unproven = None;
            }
            None => {}
        }
        Ok(())
    }

    /// Records the failure of a check that belongs to no step.
    fn fail(&mut self, id: &str, expected: &str, failure: Box<Failure>) {
        let (expected, ends_session) = (expected.to_owned(), true);
        self.record(
            id,
            None,
            vec![FailedCheck { id: id.to_owned(), expected, failure, ends_session }],
        );
    }

    /// The checks of `step` that fail, up to the first one that ends the session.
    fn check(
        &mut self,
        step: &Step,
        checks: Vec<Check>,
        answer: &SessionResult<Answer>,
    ) -> Vec<FailedCheck> {
        let mut failed = Vec::new();
        for Check { id, expectation } in checks {
            let result = match (expectation, answer) {
                (Expectation::Output(_), _) => ask::output(&mut self.debugger, step)
                    .and_then(|output| compare(expectation, &output)),
                (
                    Expectation::Shows(_)
                    | Expectation::Warns(_)
                    | Expectation::Hides(_)
                    | Expectation::Refused(_)
                    | Expectation::WellFormed,
                    Ok(_),
                ) => ask::reply(&mut self.debugger, step, expectation)
                    .and_then(|reply| compare(expectation, &reply)),
                (_, Ok(answer)) => compare(expectation, answer),
                (_, Err(failure)) => Err(failure.clone()),
            };
            let Err(failure) = result else { continue };
            let ends_session = !failure.ending.is_responsive() || step.depends_on(expectation);
            failed.push(FailedCheck {
                id,
                expected: expectation.to_string(),
                failure,
                ends_session,
            });
            if ends_session {
                break;
            }
        }
        failed
    }

    fn record(&mut self, title: &str, action: Option<&Action>, failed: Vec<FailedCheck>) {
        let seen = &mut self.seen;
        let mut seconds = support::seconds(self.debugger.connection.end_step(title));
        if failed.is_empty() {
            seen.steps.push(StepResult { step: title.to_owned(), seconds, failure: None });
        }
        for FailedCheck { id, expected, failure, .. } in failed {
            seen.has_stray_stop |= matches!(failure.ending, Ending::WrongStop);
            if matches!(seen.ending, Ending::Passed) || failure.ending.is_breakdown() {
                (seen.ending, seen.failed_action) = (failure.ending, action.cloned());
            }
            seen.failed_checks.push(id.clone());
            let failure = Some(Mismatch { check: id, expected, seen: failure.seen });
            let seconds = std::mem::take(&mut seconds);
            seen.steps.push(StepResult { step: title.to_owned(), seconds, failure });
        }
    }
}
