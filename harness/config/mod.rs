//! `warpcheck.toml`: which stacks and scenarios to run, and how.

mod axes;

pub use axes::{DebuggerSpec, DriverSpec, ImageSpec, Labelled, Spec, ToolkitSpec, Wanted};
