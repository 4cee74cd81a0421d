//! Why a check failed, or why the debugger gave no answer.

use warpcheck_core::support::Error;

use super::{Ending, FailureKind, Stop};

#[derive(Clone, Debug)]
pub struct Failure {
    pub ending: Ending,
    pub kind: FailureKind,
    /// Completes the sentence "expected ..., but saw ...".
    pub seen: String,
}

pub type SessionResult<T> = Result<T, Box<Failure>>;

impl Failure {
    pub fn new(ending: Ending, seen: impl ToString) -> Box<Self> {
        Box::new(Self { kind: FailureKind::of_ending(&ending), ending, seen: seen.to_string() })
    }

    /// For a failure whose ending does not show that no answer came.
    pub fn of_kind(mut self: Box<Self>, kind: FailureKind) -> Box<Self> {
        self.kind = kind;
        self
    }

    /// The debugger has reported `stop` in place of the one that was due.
    pub fn wrong_stop(stop: &Stop, is_due_on_device: bool) -> Box<Self> {
        Self::new(Ending::WrongStop, stop).of_kind(FailureKind::of_stop(stop, is_due_on_device))
    }

    pub fn refusal(error: String) -> Box<Self> {
        Self::mismatch(format!("the error: {error}"))
    }

    pub fn mismatch(seen: impl ToString) -> Box<Self> {
        Self::new(Ending::Mismatch, seen)
    }
}

impl From<Error> for Box<Failure> {
    fn from(error: Error) -> Self {
        let first_line = error.to_string().lines().next().unwrap_or_default().to_owned();
        Failure::new(Ending::Disturbed(error), first_line)
    }
}
