//! Fetches toolkits, builds programs and opens sandboxes, for warpcheck.

pub mod build;
pub mod provision;
mod runtime;
pub mod sandbox;
