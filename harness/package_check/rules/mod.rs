//! The rules that a driver package must meet. None of them runs any of the package's code.

pub mod backend;
mod dependencies;
mod files;
pub mod libraries;
pub mod pull_in;
