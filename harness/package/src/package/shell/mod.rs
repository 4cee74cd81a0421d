//! Works out which commands a shell script runs, without running it.

mod flow;
mod words;

pub use flow::{Command, commands};
