//! Compares outcomes with the baseline and the snapshots, and updates both for `accept`. The main
//! type is [`Expectations`]. `docs/baseline.md` describes the verdicts and the files.

mod accept;
mod baseline;
mod dead_stacks;
mod edit;
mod entry;
mod expectations;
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
pub use dead_stacks::withdraw_excuses;
pub use expectations::Expectations;
pub use flaky::is_flaky;
pub use snapshots::Snapshots;
