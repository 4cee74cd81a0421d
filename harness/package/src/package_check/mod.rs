//! The `check-package` command: judges packages of a driver or a debugger by rules, by loading
//! their libraries and running their programs, and by comparing them with another set.

mod check;
mod compare;
mod difference;
mod load;
mod report;
mod rules;
mod waivers;

pub use check::{Options, check};
pub use load::child::{Request as LoadRequest, serve as serve_load};
