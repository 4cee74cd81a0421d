//! Tells a wrong answer from an answer that never came. Only the second can be the work of other
//! sessions on the same GPU. Everything here is pure.

use super::Ending;
use super::answer::{Answer, Stop};
use crate::scenario::{Action, Expectation, ExpectedStop, Side, Step, is_function};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FailureKind {
    /// The tool answered, and its answer is wrong, unreadable or a refusal.
    WrongAnswer,
    /// The tool died.
    Crash,
    /// The program ran past the stop that was due, or that stop was reported on the host.
    LostStop,
    /// The program ended badly or got a signal, as it does when the GPU has no memory left.
    ProgramFailed,
    Hang,
    /// The session could not start or go on, for any other reason.
    Aborted,
}

impl FailureKind {
    pub(super) fn of_ending(ending: &Ending) -> Self {
        match ending {
            Ending::Hung(_) => Self::Hang,
            Ending::Died(..) => Self::Crash,
            _ if !ending.is_responsive() => Self::Aborted,
            _ => Self::WrongAnswer,
        }
    }

    /// For a `stop` that came in place of the one that was due.
    pub(super) fn of_stop(stop: &Stop, is_due_on_device: bool) -> Self {
        if stop.has_exited() || is_due_on_device && stop.focus.is_none() {
            Self::LostStop
        } else if stop.signal.is_some() {
            Self::ProgramFailed
        } else {
            Self::WrongAnswer
        }
    }

    /// For an `answer` that does not meet `expectation`, which belongs to one of `steps`.
    pub(super) fn of_answer(expectation: Expectation, answer: &Answer, steps: &[Step]) -> Self {
        match (expectation, answer) {
            (Expectation::Stop(expected), Answer::Stop(stop)) => {
                Self::of_expected_stop(expected, stop, steps)
            }
            (Expectation::ExitCode(_), Answer::Stop(stop)) if stop.has_exited() => {
                Self::ProgramFailed
            }
            (Expectation::ExitCode(_) | Expectation::Interrupted, Answer::Stop(stop)) => {
                Self::of_stop(stop, false)
            }
            (Expectation::ExitCode(_), Answer::Exit(_)) => Self::ProgramFailed,
            (Expectation::Report(_), Answer::Sanitized(log, status))
                if log.has_ended_before_any_fault(*status) =>
            {
                Self::ProgramFailed
            }
            _ => Self::WrongAnswer,
        }
    }

    fn of_expected_stop(expected: &ExpectedStop, stop: &Stop, steps: &[Step]) -> Self {
        let seen = stop.in_full();
        let is_in_function = |name: &str| seen.function.iter().any(|it| is_function(name, it));
        let is_elsewhere = expected.at.is_some() && expected.at != seen.at
            || expected.function.as_deref().is_some_and(|name| !is_in_function(name));
        let is_here = |step: &Step| match &step.action {
            Action::Break { location, .. } => {
                step.marked_line.is_some() && step.marked_line == seen.at
                    || is_in_function(location)
                    || seen.at.iter().any(|at| at.to_string() == *location)
            }
            _ => false,
        };
        let is_at_other_breakpoint =
            is_elsewhere && stop.breakpoint.is_some() && steps.iter().any(is_here);
        // A step of a GPU scenario need not say on which side it stops.
        let is_due_on_device = match expected.side {
            Some(side) => side == Side::Device,
            None => steps.iter().any(|step| step.proves.is_some()),
        };
        match Self::of_stop(stop, is_due_on_device) {
            Self::WrongAnswer if is_at_other_breakpoint => Self::LostStop,
            // The signal that was due has come under another name, or in another place.
            Self::ProgramFailed if expected.signal.is_some() => Self::WrongAnswer,
            kind => kind,
        }
    }

    /// Whether other sessions on the same GPU can bring such a failure about.
    pub fn may_come_from_sharing(self) -> bool {
        !matches!(self, Self::WrongAnswer | Self::Crash)
    }
}
