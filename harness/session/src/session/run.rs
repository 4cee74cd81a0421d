//! Takes the debugger through a scenario's steps, and collects the checks that fail.

use warpcheck_core::model::StepResult;
use warpcheck_core::support::{self, Result};

use super::answer::{Answer, Stop};
use super::compare::compare;
use super::debugger::Debugger;
use super::failure::{Failure, SessionResult};
use super::output::Output;
use super::proof::{self, PROOF};
use super::suspects::Watch;
use super::unexpected::{self, UNEXPECTED};
use super::{Ending, FailedCheck, FailureKind, Launch, Limits, Observation, START, ask, snapshot};
use crate::agent::Wire;
use crate::scenario::{self, Action, Check, Expectation, Proof, Step};

/// Runs `steps` in a new debugger, and leaves no process behind. It fails only when interrupted.
pub fn run(
    wire: &mut dyn Wire,
    launch: &Launch,
    steps: &[Step],
    limits: Limits,
) -> Result<Observation> {
    run_watched(wire, launch, steps, limits, None)
}

pub(super) fn run_watched(
    wire: &mut dyn Wire,
    launch: &Launch,
    steps: &[Step],
    limits: Limits,
    watch: Option<&mut Watch>,
) -> Result<Observation> {
    let mut debugger = Debugger::new(wire, launch, limits);
    let texts = steps.iter().filter_map(|step| step.output.clone());
    debugger.connection.state.output = Output::expecting(texts.collect());
    let seen = Observation::new(Ending::Passed);
    let mut session = Session { debugger, steps, seen, unproven: None, watch, carried: 0 };
    session.run_steps();
    if let Some(watch) = &mut session.watch {
        watch.finish(&mut session.debugger, &scenario::checks(steps));
        if watch.is_spoilt {
            session.seen.ending = Ending::Hung(Vec::new());
            return session.debugger.connection.close(session.seen);
        }
    }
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

struct Session<'a, 'b> {
    debugger: Debugger<'a>,
    steps: &'a [Step],
    seen: Observation,
    /// While a proof of device code is owed: why the steps so far have not given it.
    unproven: Option<String>,
    watch: Option<&'a mut Watch<'b>>,
    /// How many of the failures are an earlier session's, and have passed in this one.
    carried: usize,
}

impl Session<'_, '_> {
    fn run_steps(&mut self) {
        let steps = self.steps;
        // A broken cuda-gdb must not fail steps that have no need of it. Its shell runs the `setup`.
        let needs_debugger = self.debugger.launch.setup.is_some()
            || steps.iter().any(|step| step.action.as_sanitize().is_none());
        if needs_debugger && let Err(failure) = self.debugger.start() {
            return self.fail(START, "its prompt", *failure);
        }
        self.unproven = steps.iter().find_map(|step| step.proves).map(|_| "no value".into());
        for (index, (step, checks)) in steps.iter().zip(scenario::checks(steps)).enumerate() {
            let Some(has_passed) = self.take_step(index + 1, step, checks) else { return };
            if let Err(failure) = self.check_for_unexpected(steps, index) {
                return self.fail(
                    UNEXPECTED,
                    "no signal and no end that the steps do not name",
                    *failure,
                );
            }
            if has_passed && let Err(failure) = self.seek_proof(step) {
                return self.fail(PROOF, "an answer", *failure);
            }
        }
        if let Some(why) = self.unproven.take().filter(|_| self.seen.failures.len() == self.carried)
        {
            self.fail(PROOF, "a value that comes from the device", *Failure::mismatch(why));
        }
    }

    /// Returns whether every check passed, or `None` if the session must end.
    fn take_step(&mut self, number: usize, step: &Step, checks: Vec<Check>) -> Option<bool> {
        if self.watch.as_mut().is_some_and(|watch| !watch.prepare(&mut self.debugger, step)) {
            return None;
        }
        let heading = format!("step {number}: {}", step.title);
        self.debugger.connection.begin_step(&heading, step.deadline);
        let answer = match &mut self.watch {
            Some(watch) => watch.take(&mut self.debugger, step),
            None => ask::action(&mut self.debugger, step),
        };
        let answer = answer.or_else(|failure| match failure.ending {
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
            Ok(Answer::Saved(stop)) => self.seen.saved_stops.push(*stop.clone()),
            Ok(Answer::Exit(_)) => self.seen.last_stop = None,
            _ => {}
        }
        let (failed, must_end) = self.check(step, &checks, &answer);
        if let (Ok(answer), []) = (&answer, failed.as_slice()) {
            snapshot::add_step(&mut self.seen, number, step, answer);
        }
        let has_passed = |id: &str| !must_end && failed.iter().all(|it| it.id != id);
        let cured = self.watch.as_mut().map(|watch| watch.cured(has_passed)).unwrap_or_default();
        self.carried += cured.len();
        self.record(&step.title, [cured, failed.clone()].concat());
        let is_sound = (self.watch.as_mut())
            .is_none_or(|watch| watch.examine(&mut self.debugger, step, &checks, &answer, &failed));
        (is_sound && !must_end).then_some(failed.is_empty())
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
    fn fail(&mut self, id: &str, expected: &str, failure: Failure) {
        self.record(id, vec![FailedCheck::new(id, expected, failure)]);
    }

    /// The checks of `step` that fail, and whether the last of them ends the session.
    fn check(
        &mut self,
        step: &Step,
        checks: &[Check],
        answer: &SessionResult<Answer>,
    ) -> (Vec<FailedCheck>, bool) {
        let mut failed = Vec::new();
        for Check { id, expectation } in checks.iter().cloned() {
            let Err(failure) = self.check_one(step, expectation, answer) else { continue };
            let ends_session = !failure.ending.is_responsive() || step.depends_on(expectation);
            let (action, expected) = (Some(step.action.clone()), expectation.to_string());
            failed.push(FailedCheck { id, action, expected, failure: *failure });
            if ends_session {
                return (failed, true);
            }
        }
        (failed, false)
    }

    fn check_one(
        &mut self,
        step: &Step,
        expectation: Expectation,
        answer: &SessionResult<Answer>,
    ) -> SessionResult<()> {
        match (expectation, answer) {
            (Expectation::Output(_), _) => {
                let compared = compare(expectation, &ask::output(&mut self.debugger, step)?);
                match self.debugger.connection.state.has_program_failed() {
                    true => compared.map_err(|it| it.of_kind(FailureKind::ProgramFailed)),
                    false => compared,
                }
            }
            (
                Expectation::Shows(_)
                | Expectation::Warns(_)
                | Expectation::Hides(_)
                | Expectation::Refused(_)
                | Expectation::WellFormed,
                Ok(_),
            ) => compare(expectation, &ask::reply(&mut self.debugger, step, expectation)?),
            (_, Ok(answer)) => compare(expectation, answer).map_err(|failure| {
                failure.of_kind(FailureKind::of_answer(expectation, answer, self.steps))
            }),
            (_, Err(failure)) => Err(failure.clone()),
        }
    }

    fn record(&mut self, title: &str, failed: Vec<FailedCheck>) {
        let mut seconds = support::seconds(self.debugger.connection.end_step(title));
        if failed.is_empty() {
            self.seen.steps.push(StepResult { step: title.to_owned(), seconds, failure: None });
        }
        for check in failed {
            self.seen.add_failure(title, std::mem::take(&mut seconds), check);
        }
    }
}
