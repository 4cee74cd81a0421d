//! Reads and checks driver packages, with no installer or maintainer script ever run.
//!
//! `read` streams each package into a [`set::Set`], whose files exist by name only in memory.
//! `driver` works out what the loader would find there once it is installed. `rules`, `load` and
//! `compare` judge that, and `layout` writes it to disk for a live run.

mod compare;
mod driver;
mod layout;
mod library;
mod load;
mod names;
mod read;
mod relations;
mod report;
mod rules;
mod scripts;
mod search;
mod set;
mod tree;

pub use layout::{for_live_run, lay_out_driver};
pub use load::child::{Request as LoadRequest, serve as serve_load};

pub use rules::{Options, check};
