//! A bug report on one fault, in Markdown, that a vendor can take as it is filed.
//!
//! [`choose`] picks a cell, [`Case`] gathers what is known of its fault, and [`render`] writes it.

mod case;
mod choose;
mod comparison;
mod core_dump;
mod debug_info;
mod excerpt;
mod minimal;
mod render;
#[cfg(test)]
mod tests;
mod transcript;

pub use case::Case;
pub use choose::{Choice, choose};
pub use comparison::{Comparison, Tried};
pub use core_dump::CoreDump;
pub use debug_info::{DebugInfo, Question};
pub use render::{Attachments, render};
