//! A run as text for a terminal of 80 columns. Colour only repeats what the text says.

mod explored;
mod grid;
mod sections;

pub(super) use sections::{diff_lines, section};
pub use sections::{render, render_in};
