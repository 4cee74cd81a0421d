//! Renders, compares and joins stored runs. Every format reads the same [`matrix::Matrix`] and
//! [`summary::Summary`], so no two formats can disagree.

mod ability;
mod cell;
mod change;
pub mod defects;
pub mod diff;
mod explored;
mod headline;
mod history;
pub mod html;
pub mod issue;
pub mod junit;
pub mod latest;
pub mod markdown;
pub mod markup;
mod matrix;
pub mod merge;
mod news;
mod nodes;
mod overview;
#[cfg(test)]
mod sample;
mod scenarios;
#[cfg(test)]
mod schema;
mod sections;
#[cfg(test)]
mod soundness;
mod status;
mod stored;
mod summary;
pub mod terminal;
mod undelivered;
mod unplanned;
mod versions;

pub use history::History;
pub use sections::Detail;
pub use stored::StoredRun;
