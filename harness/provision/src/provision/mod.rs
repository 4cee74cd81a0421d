//! Fetches toolkits, debuggers, sanitizers and drivers, and builds programs. The entry point is
//! [`Provisioner`]. `docs/provisioning.md` describes the cache, the lock file and bundles.

mod artifacts;
mod build_cache;
mod bundle;
pub mod cache;
mod debugger;
mod driver;
mod error;
mod fetch;
mod layout;
mod libraries;
mod memo;
mod once;
mod programs;
mod project_copy;
mod projects;
mod provisioner;
mod python;
mod recipes;
mod sanitizer;
mod strip;
#[cfg(test)]
mod tests;
mod tool;
mod toolkit;

pub use artifacts::{Component, Debugger, Driver, Origin, Program, Sanitizer, Tree};
pub use cache::folder as cache_folder;
use error::absent;
pub use error::{ProvisionError, ProvisionResult, Unavailable};
pub use libraries::OwnLibraries;
pub use provisioner::Provisioner;
pub use python::{CONDA_META, INTERPRETER};
