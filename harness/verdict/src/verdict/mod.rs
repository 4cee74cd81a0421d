//! Compares outcomes with the baseline and the snapshots, and updates both for `accept`. The main
//! type is [`Expectations`]. `docs/baseline.md` describes the verdicts and the files.

mod accept;
mod baseline;
mod dead_stacks;
mod edit;
mod entry;
mod expectations;
mod finish;
mod flaky;
mod index;
mod record;
mod revisions;
mod snapshots;
#[cfg(test)]
pub(crate) mod tests;
mod unplanned;
mod variants;

pub use accept::{Accepted, Choice, accept};
pub use baseline::Baseline;
pub use expectations::Expectations;
pub use finish::{Comparisons, finish};
pub use flaky::is_flaky;
pub use snapshots::Snapshots;
