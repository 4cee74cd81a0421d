//! A run's results: the [`Run`] that `run.json` holds, and its exit code.

mod exit;
mod file;
mod model;

pub use file::{FILE, SHARD_LIMIT, folder};
pub use model::*;
