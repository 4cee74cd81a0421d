//! Reads packages of drivers and debuggers. No installer or maintainer script is ever run.
//!
//! `read` streams each package into a [`set::PackageSet`], which keeps the names of its files in
//! memory. `driver` works out what the loader would find once the set is installed, and `layout`
//! writes those libraries to disk for a live run.

pub mod driver;
pub mod installation;
mod layout;
pub mod library;
pub mod loader_path;
pub mod names;
pub mod program_layout;
pub mod programs;
pub mod read;
pub mod relations;
pub mod scripts;
pub mod set;
mod shell;
pub mod symbol_versions;
pub mod tree;
mod version_order;
pub mod wrapper;

pub use layout::{for_live_run, lay_out_driver};
