//! A run as text for a terminal of 80 columns. Colour only repeats what the text says.

mod grid;
mod sections;

pub use sections::render;
pub(super) use sections::{diff_lines, section};
