//! Looks for debugger defects that no scenario names, by debugging generated programs.
//!
//! - `generate` makes a `tree` from a seed, and `write` turns any tree into a `listing`.
//! - `walk` drives one session. The program's own output is its `truth`, and `judge` compares.
//! - `subject` and `search` hand the programs to the runner.

mod generate;
mod judge;
mod listing;
mod search;
mod subject;
mod tree;
mod truth;
mod types;
mod walk;
mod write;

pub use listing::Build;
pub use search::{emit, search};
pub use subject::{Seeds, Subject};
