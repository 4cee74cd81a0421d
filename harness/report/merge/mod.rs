//! Joins the runs of several hosts or shards. Whatever did not arrive is listed as missing.

mod duplicates;
mod join;
#[cfg(test)]
mod tests;

pub use join::join;
