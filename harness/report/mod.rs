//! Renders, compares and joins stored runs. Every format reads the same [`matrix::Matrix`] and
//! [`summary::Summary`], so that no two of them can disagree.

mod gap;
mod matrix;
#[cfg(test)]
mod sample;
mod summary;
pub mod terminal;
mod text;
