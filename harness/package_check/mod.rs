//! The `check-package` command: judges a set of driver packages by rules, by loading its
//! libraries, and by comparing it with another set.

mod check;
mod compare;
mod difference;
mod load;
mod report;
mod rules;

pub use check::{Options, check};
pub use load::child::{Request as LoadRequest, serve as serve_load};
