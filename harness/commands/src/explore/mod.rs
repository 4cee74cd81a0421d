//! Looks for debugger defects that no scenario names, by debugging generated programs.
//!
//! - `generate` makes a `tree` from a seed, and `write` turns any tree into a `listing`.
//! - `walk` drives one session, and `examine` reads each stop. Some sessions go on to `stepping`,
//!   `assigning` or a `core_dump`.
//! - The program's own output is its `truth`, and `judge` compares. Each of the `findings` has a
//!   `signature` to be grouped by, and `circumstances` for the triggers of the known defects.
//! - `subject` and `search` hand the programs to the runner.
//! - `investigate` follows up each `group` of failures: `reduce` shrinks a program by `edit`s,
//!   `blame` names the part at fault, and `reproducer` writes the files.
//! - `trace` does all that for real kernels, which have no truth of their own.

mod assigning;
mod blame;
mod case;
mod circumstances;
mod core_dump;
mod edit;
mod examine;
mod findings;
mod generate;
mod group;
mod investigate;
mod judge;
mod listing;
mod reduce;
mod reproducer;
mod search;
mod signature;
mod stepping;
mod subject;
mod target;
#[cfg(test)]
mod tests;
pub mod trace;
mod tree;
mod truth;
mod types;
mod walk;
mod write;

pub use generate::VERSIONS;
pub use listing::Build;
pub use search::Search;
pub use subject::Seeds;
