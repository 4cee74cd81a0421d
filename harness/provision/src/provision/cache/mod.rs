//! The cache, which processes and threads share. Each entry is a folder named by a digest of its
//! inputs.
//!
//! An entry is made in a run's own folder and then renamed into place, so it is either complete or
//! absent. Its manifest shows later whether it has been damaged.

mod checksummed;
mod lease;
pub(super) mod manifest;
mod notes;
mod prune;
mod store;

pub use prune::EntryInfo;
pub use store::{Cache, Kind, folder};
