//! Renders, compares and joins stored runs. Every format reads the same [`matrix::Matrix`] and
//! [`summary::Summary`], so that no two of them can disagree.

mod change;
pub mod diff;
mod gap;
mod history;
pub mod html;
pub mod issue;
pub mod junit;
mod mark;
pub mod markdown;
mod markup;
mod matrix;
pub mod merge;
mod redact;
#[cfg(test)]
mod sample;
#[cfg(test)]
mod schema;
mod stored;
mod summary;
pub mod terminal;

pub use history::History;
pub use stored::Stored;
