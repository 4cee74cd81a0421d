//! Containers that Apptainer starts as child processes, with no root and no daemon.

mod images;
mod program;
mod start;

pub use start::{Apptainer, Started};
