//! Errors, files, text and other utilities that every stage uses.

mod build_context;
pub mod digest;
mod document;
mod error;
mod exit;
pub mod files;
pub mod format;
pub mod interrupt;
mod kept_output;
mod lazy_regex;
pub mod namespace;
pub mod proc;
pub mod project_files;
pub mod redact;
mod stamp;
pub mod text;
pub mod tool;
mod version;
mod walk;

pub use build_context::BuildContext;
pub use document::{Document, OneOrMany, unknown, unknown_of_many};
pub use error::{Error, Result, causes, chain};
pub use exit::Exit;
pub use kept_output::KeptOutput;
pub use lazy_regex::LazyRegex;
pub use stamp::Stamp;
pub use text::shell_line;
pub use version::Version;
pub use walk::{Found, Walk};

/// A duration as results store it: in seconds, to the millisecond.
pub fn seconds(time: std::time::Duration) -> f64 {
    time.as_millis() as f64 / 1000.0
}

/// An environment variable's text. One that is empty counts as not set.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}
