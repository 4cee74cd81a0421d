//! A bug report on one cell, in Markdown, for someone who has never heard of warpcheck.

mod choose;
mod render;
#[cfg(test)]
mod tests;
mod transcript;

pub use choose::{Choice, choose};
pub use render::render;
