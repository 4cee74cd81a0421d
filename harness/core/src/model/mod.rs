//! The data that the stages hand on, which is also what `run.json` holds. Keys may be added, with
//! a default; none is renamed or removed.

mod cell;
mod cell_result;
mod circumstances;
mod explored;
mod fact_set;
mod judgement;
mod note;
mod observed;
mod outcome;
mod redact;
mod revision;
mod run;
mod snapshot;
mod stack;
mod step;
mod stored;
mod stored_stop;
mod upgrade;

pub use cell::Cell;
pub use cell_result::{CellResult, FailureOutcome, Trouble};
pub use circumstances::{Act, Circumstances, Fact, Storage, ValueKind};
pub use explored::{Approach, Blame, Due, Explored, Fault, FoundDefect, Means, Moment, Tally};
pub use fact_set::FactSet;
pub use judgement::{Amendment, Judgement, PeerEvidence};
pub use note::{Control, DefectRelation, Note, NoteSource, Standing};
pub use observed::{Node, Observed, Try};
pub use outcome::{Outcome, Verdict};
pub use redact::Secrets;
pub use revision::{Revision, SincePass};
pub use run::{FORMAT, Reproducer, Run, SHARD_LIMIT, Shard, Unplanned};
pub use snapshot::SnapshotAlias;
pub use stack::{CellKey, Facts, StackKey};
pub use step::{Mismatch, Proven, StepResult, Suspect};
pub use stored::StoredCell;
pub use stored_stop::StopOfFailure;
