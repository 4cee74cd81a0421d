//! Reads driver packages. No installer or maintainer script is ever run.
//!
//! `read` streams each package into a [`set::Set`], whose files exist by name only, in memory.
//! `driver` works out what the loader would find there once the set is installed, and `layout`
//! writes it to disk for a live run.

pub mod driver;
mod layout;
pub mod library;
pub mod names;
pub mod read;
pub mod relations;
pub mod scripts;
pub mod search;
pub mod set;
pub mod tree;

pub use layout::{for_live_run, lay_out_driver};
