//! A run's results on disk, and its exit code.

mod exit;
mod file;
mod folder;
mod journal;
pub(crate) mod ownership;

pub use file::{FILE, folder, open_transcript};
pub use folder::{RunFolder, not_started};
pub use journal::{JOURNAL, Journal};
pub use ownership::{BUG_REPORT, MERGED_TRANSCRIPTS, PREVIOUS, TRIES};
