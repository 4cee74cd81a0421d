//! The data that the stages hand on, which is also what `run.json` holds. Keys may be added, with
//! a default; none is renamed or removed.

mod cell;
mod explored;
mod outcome;
mod redact;
mod revision;
mod run;
mod snapshot;
mod stack;
mod step;

pub use cell::{Cell, Node, Try};
pub use explored::{Blame, Explored, Fault, FoundDefect, Moment, Tally};
pub use outcome::{Outcome, Verdict};
pub use redact::Secrets;
pub use revision::{Revision, SincePass};
pub use run::{FORMAT, Reproducer, Run, SHARD_LIMIT, Shard, Unplanned};
pub use snapshot::SnapshotAlias;
pub use stack::{CellKey, Facts, StackKey};
pub use step::{Mismatch, StepResult};
