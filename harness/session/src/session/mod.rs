//! Drives cuda-gdb over GDB/MI. [`run`] takes it through a scenario's steps, and returns an
//! [`Observation`].
//!
//! The layers, from the bottom:
//!
//! - `state` adds up the agent's events, and `connection` sends commands and waits under a deadline.
//! - `debugger` asks for stops, frames and values, and returns the types of `answer`. It knows
//!   nothing of what a scenario expects.
//! - `sanitize` runs compute-sanitizer on that connection, and `program` the program by itself.
//! - `ask` turns a step into those requests.
//! - `compare` and `snapshot` are pure functions of an expectation and an answer. `sanitizer` reads
//!   the reports of compute-sanitizer.
//! - `run` asks and compares for each step, and collects the checks that fail. `proof` and
//!   `unexpected` are the checks that no step states.
//! - `suspects` holds the failed checks of a user's scenario against the known defects.

mod answer;
mod ask;
mod compare;
mod connection;
mod converse;
mod deadline;
mod debugger;
mod failure;
mod failure_kind;
mod kind;
mod launch;
mod line_names;
mod local;
mod observation;
mod output;
mod program;
mod proof;
#[cfg(any(test, feature = "replay"))]
pub mod replay;
mod reply;
mod run;
mod sanitize;
mod sanitizer;
mod snapshot;
mod state;
mod steered;
mod stops;
mod suspects;
#[cfg(test)]
mod tests;
mod transcript;
mod unexpected;

pub use answer::{Focus, Stop, Value};
pub use converse::{START, converse};
pub use deadline::Limits;
pub use debugger::Debugger;
pub use failure::{Failure, SessionResult};
pub use failure_kind::FailureKind;
pub use kind::{Scripted, SessionKind};
pub use launch::Launch;
pub use line_names::NamedSnapshot;
pub use local::{LOCK_LIMIT, local, local_agent};
pub use observation::{Ending, FailedCheck, Observation};
pub use output::Output;
pub use run::run;
pub use steered::Steered;
pub use suspects::{
    Callee, FrameSurvey, Reach, Reading, Rewrite, Suspects, Suspicion, Triggers, VariableType,
    Workaround, run_with_controls, with_callees,
};
