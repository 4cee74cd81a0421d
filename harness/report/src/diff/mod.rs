//! Compares two runs: which cells broke, and what changed in their environment.

mod compare;
mod pairs;
mod show;
#[cfg(test)]
mod tests;

pub use compare::Diff;
