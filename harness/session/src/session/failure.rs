//! Why a check failed, or why the debugger gave no answer.

use warpcheck_core::support::Error;

use super::Ending;

#[derive(Clone, Debug)]
pub struct Failure {
    pub ending: Ending,
    /// Completes the sentence "expected ..., but saw ...".
    pub seen: String,
}

pub type SessionResult<T> = Result<T, Box<Failure>>;

impl Failure {
    pub fn new(ending: Ending, seen: impl ToString) -> Box<Self> {
        Box::new(Self { ending, seen: seen.to_string() })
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
