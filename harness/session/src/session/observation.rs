//! Everything that one session saw, which is what the diagnosis works from.

use itertools::Itertools;
use warpcheck_core::catalogue::Cause;
use warpcheck_core::model::{Explored, Mismatch, StepResult};
use warpcheck_core::support::Error;

use super::answer::Stop;
use super::failure::Failure;
use super::failure_kind::FailureKind;
use super::line_names::Place;
use super::transcript::Transcript;
use crate::agent::{Library, Role, Status};
use crate::scenario::{Action, Frame};
use crate::stops::StoredStop;

#[derive(Clone, Debug)]
pub struct Observation {
    pub ending: Ending,
    pub steps: Vec<StepResult>,
    /// The id of each check that failed, in the order of the steps.
    pub failed_checks: Vec<String>,
    /// The same checks, with how each one failed.
    pub failures: Vec<FailedCheck>,
    /// What each step saw, without the details that vary between healthy runs. Its lines of
    /// source are numbered, until [`Self::named_snapshot`] names them.
    pub snapshot: String,
    pub snapshot_places: Vec<Place>,
    pub transcript: Transcript,
    /// The messages of the debugger and the driver, as plain lines.
    pub messages: Vec<String>,
    /// The libcuda and the libcudadebugger that the program loaded.
    pub loaded: Vec<Library>,
    /// The paths of all the libraries that the program loaded.
    pub libraries: Vec<String>,
    pub notes: Vec<String>,
    /// The action of the step that gave the session its ending, if a step failed.
    pub failed_action: Option<Action>,
    /// After a hang: where the program was, if the debugger could still stop it and found it in its
    /// own host code, outside any CUDA call. The step then waited for the program, not the debugger.
    pub busy_on_host: Option<Frame>,
    /// The last stop that a step waited for, unless the program then ran to its end alone.
    pub last_stop: Option<Stop>,
    pub has_stopped_on_device: bool,
    /// Only the session with a generated program has this.
    pub explored: Option<Explored>,
    /// On stored stops: the ids of the checks that were left out, since they need a live program.
    pub live_checks: Vec<String>,
    /// Each stop that a step has saved, with its key.
    pub saved_stops: Vec<(String, StoredStop)>,
}

#[derive(Clone, Debug)]
pub struct FailedCheck {
    pub id: String,
    /// The action of its step, if it belongs to one of a scenario's steps.
    pub action: Option<Action>,
    /// Completes the sentence "expected ...".
    pub expected: String,
    pub failure: Failure,
}

impl FailedCheck {
    /// A check that no step of a scenario states.
    pub fn new(id: &str, expected: &str, failure: Failure) -> Self {
        Self { id: id.to_owned(), action: None, expected: expected.to_owned(), failure }
    }

    /// The wrong answers among a session's `failures`. What is read from a program that has failed
    /// is no wrong answer.
    pub fn wrong_answers(failures: &[Self]) -> impl Iterator<Item = &Self> {
        let sound = failures.iter().take_while(|it| it.failure.kind != FailureKind::ProgramFailed);
        sound.filter(|it| it.failure.kind == FailureKind::WrongAnswer)
    }
}

/// How a session went. This is its first failure, unless a hang, a crash, a fatal message or a
/// disturbance came later: those take its place, so that a known wrong value cannot hide them.
#[derive(Clone, Debug)]
pub enum Ending {
    Passed,
    /// A check failed in a way that no other variant describes.
    Mismatch,
    /// The debugger read a variable, and gave the wrong value.
    WrongValue,
    /// The debugger could not read a value that the scenario expects.
    ValueUnavailable,
    /// A stop was missed, or is in the wrong place or thread, or has the wrong reason.
    WrongStop,
    /// The debugger showed other frames than the scenario expects.
    WrongStack,
    /// compute-sanitizer reported a fault in a run that must be clean.
    FaultReported,
    /// The debugger or the driver printed this line, after which nothing more can be proven.
    Fatal(Cause, String),
    /// A step passed its deadline. Holds the last records and the state of each thread.
    Hung(Vec<String>),
    /// The debugger lacks a feature that the scenario needs.
    Unsupported(String),
    NotStarted(Role, String),
    /// Only compute-sanitizer dies in the role of the program. A program's own end is an answer.
    Died(Role, Status),
    /// The sandbox went away, or something outside the session killed one of its processes.
    Disturbed(Error),
}

impl Ending {
    /// Whether the session broke down, as opposed to giving an answer that was wrong.
    pub fn is_breakdown(&self) -> bool {
        matches!(self, Self::Fatal(..) | Self::Hung(_) | Self::Died(..) | Self::Disturbed(_))
    }

    /// Whether every process that the session needs is still there and answering.
    pub(super) fn is_responsive(&self) -> bool {
        !self.is_breakdown() && !matches!(self, Self::NotStarted(..))
    }
}

impl Observation {
    /// An observation that holds only its ending.
    pub fn new(ending: Ending) -> Self {
        Self {
            ending,
            steps: Vec::new(),
            failed_checks: Vec::new(),
            failures: Vec::new(),
            snapshot: String::new(),
            snapshot_places: Vec::new(),
            transcript: Transcript::default(),
            messages: Vec::new(),
            loaded: Vec::new(),
            libraries: Vec::new(),
            notes: Vec::new(),
            failed_action: None,
            busy_on_host: None,
            last_stop: None,
            has_stopped_on_device: false,
            explored: None,
            live_checks: Vec::new(),
            saved_stops: Vec::new(),
        }
    }

    /// Records a check that failed in the step with this `title`.
    pub fn add_failure(&mut self, title: &str, seconds: f64, failed: FailedCheck) {
        let FailedCheck { id, action, expected, failure } = failed.clone();
        let cause = match failure.ending {
            Ending::WrongValue => Some(Cause::WrongValue),
            Ending::ValueUnavailable => Some(Cause::ValueUnavailable),
            Ending::WrongStop | Ending::WrongStack => Some(Cause::WrongStop),
            _ => None,
        };
        if matches!(self.ending, Ending::Passed) || failure.ending.is_breakdown() {
            (self.ending, self.failed_action) = (failure.ending, action);
        }
        self.failed_checks.push(id.clone());
        let failure =
            Some(Mismatch { check: id, expected, seen: failure.seen, cause, suspects: Vec::new() });
        self.steps.push(StepResult { step: title.to_owned(), seconds, failure });
        self.failures.push(failed);
    }

    pub fn failure_kinds(&self) -> Vec<FailureKind> {
        self.failures.iter().map(|failed| failed.failure.kind).collect()
    }

    /// Leaves only the wrong answers of a session that has also hung, lost a stop or lost its program.
    /// They stand even where that other failure decides nothing.
    pub fn keep_only_wrong_answers(&mut self) {
        use FailureKind::{Aborted, Crash};
        let wrong: Vec<_> = FailedCheck::wrong_answers(&self.failures).cloned().collect();
        let has_broken = self.failures.iter().any(|it| matches!(it.failure.kind, Aborted | Crash))
            || matches!(self.ending, Ending::Disturbed(_));
        let Some(first) = wrong.first().filter(|_| !has_broken) else { return };
        (self.ending, self.failed_action) = (first.failure.ending.clone(), first.action.clone());
        self.busy_on_host = None;
        let is_kept = |id: &String| wrong.iter().any(|it| it.id == *id);
        self.failed_checks.retain(is_kept);
        self.steps.retain(|step| step.failure.as_ref().is_none_or(|it| is_kept(&it.check)));
        if let Some(explored) = &mut self.explored {
            explored.faults.retain(|fault| is_kept(&fault.signature));
        }
        self.failures = wrong;
    }

    /// For a caller that has no cell in which to record trouble with the machine.
    pub fn undisturbed(self) -> Result<Self, Error> {
        match self.ending {
            Ending::Disturbed(error) => Err(error),
            _ => Ok(self),
        }
    }

    /// Whether the step that failed was an attach.
    pub fn ended_in_attach(&self) -> bool {
        matches!(self.failed_action, Some(Action::Attach))
    }

    /// Whether the step that failed was a run under compute-sanitizer, in which no debugger has a part.
    pub fn ended_in_sanitizer(&self) -> bool {
        matches!(self.failed_action, Some(Action::Sanitize(_)))
    }

    /// The first failure in one line, followed by the breakdown if the session had one later.
    pub fn reason(&self) -> Option<String> {
        // What a known defect's workaround has cured matters less than what is still open.
        let is_cured = |step: &&StepResult| {
            !self.ending.is_breakdown() && step.failure.iter().any(|it| it.cured().is_some())
        };
        let mut failures = self.steps.iter().sorted_by_key(is_cured).filter_map(|step| {
            let Mismatch { expected, seen, .. } = step.failure.as_ref()?;
            Some(format!("{}: expected {expected}, but saw {seen}", step.step))
        });
        let first = failures.next()?;
        Some(match failures.next_back().filter(|_| self.ending.is_breakdown()) {
            Some(last) => format!("{first}; then {last}"),
            None => first,
        })
    }
}
