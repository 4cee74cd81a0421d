//! Looks for debugger defects that no scenario names, by debugging generated programs.
//!
//! - `generate` makes a `tree` from a seed, and `write` turns any tree into a `listing`.
//! - `walk` drives one session, and `examine` reads each stop. The program's own output is its
//!   `truth`, and `judge` compares.
//! - `subject` and `search` hand the programs to the runner.
//! - `investigate` follows up each `group` of failures: `reduce` shrinks a program by `edit`s,
//!   `blame` names the part at fault, and `reproducer` writes the files.

mod blame;
mod case;
mod edit;
mod examine;
mod generate;
mod group;
mod investigate;
mod judge;
mod listing;
mod reduce;
mod reproducer;
mod search;
mod signature;
mod subject;
mod target;
#[cfg(test)]
mod tests;
mod tree;
mod truth;
mod types;
mod walk;
mod write;

pub use listing::Build;
pub use search::Search;
pub use subject::Seeds;
