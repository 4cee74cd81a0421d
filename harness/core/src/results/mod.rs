//! A run's results on disk, and its exit code.

mod exit;
mod file;
mod journal;

pub use file::{FILE, folder, open_transcript};
pub use journal::{JOURNAL, Journal};
