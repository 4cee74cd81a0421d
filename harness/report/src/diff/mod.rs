//! Compares two runs, or two stacks of one run.

mod compare;
mod pairs;
mod select;
mod show;
mod stacks;
#[cfg(test)]
mod tests;

pub use compare::Diff;
pub use stacks::StackDiff;
