//! A bug report on one cell, in Markdown, for someone who has never heard of warpcheck.

mod choose;
mod core_dump;
mod render;
#[cfg(test)]
mod tests;
mod transcript;

pub use choose::{Choice, choose};
pub use core_dump::CoreDump;
pub use render::render;
