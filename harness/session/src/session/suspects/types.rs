//! Reads the names of types, as `explain` does in a log.

pub use warpcheck_core::mi::types::{kind, storage};
