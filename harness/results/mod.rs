//! A run's results on disk, and its exit code.

mod exit;
mod file;

pub use file::{FILE, folder};
