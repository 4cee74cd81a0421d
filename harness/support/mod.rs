//! Small things that every stage uses.

pub mod digest;
mod error;
mod exit;
pub mod files;
pub mod interrupt;
pub mod progress;
pub mod text;
mod version;

pub use error::{Error, Result};
pub use exit::Exit;
pub use version::Version;
