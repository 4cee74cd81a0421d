//! The `check-package` command: judges a set of driver packages by rules, by loading its
//! libraries, and by comparing it with another set.

mod compare;
mod load;
mod report;
mod rules;

pub use load::child::{Request as LoadRequest, serve as serve_load};
pub use rules::{Options, check};
