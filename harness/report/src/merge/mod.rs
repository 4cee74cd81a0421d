//! Joins the runs of several hosts or shards. Whatever did not arrive is listed as missing.

mod duplicates;
mod join;
mod missing;
mod stale;
#[cfg(test)]
mod tests;

pub use join::join;
pub use stale::{MAX_AGE, discard_stale, start_time};
