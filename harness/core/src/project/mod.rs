//! What a copy of a user's project holds, and what it omits.
//!
//! A copy omits what git ignores, and a bundle omits more. Nobody can tell beforehand whether a build
//! or a program needs such a file, so each has a placeholder in the copy, and a read of that
//! placeholder refuses the scenario.

mod full_paths;
mod ignore_rules;
mod listing;
mod omitted;
mod own_files;
mod placeholders;
mod relocation;
#[cfg(test)]
mod tests;

pub use full_paths::{PathPattern, full_paths};
pub use listing::{Entry, Listing, Scope, is_secret};
pub use omitted::{Omitted, Reason, Shape};
pub use placeholders::Placeholders;
pub use relocation::Relocation;
