//! `warpcheck.toml`: which stacks and scenarios to run, and how.

mod axes;
mod choices;
mod file;
mod overrides;
mod pattern;

pub use axes::{DebuggerSpec, DriverSpec, ImageSpec, Labelled, Spec, ToolkitSpec, Wanted};
pub use choices::{Condition, SandboxKind, Way};
pub use file::{Config, Limits, Matrix, Ssh};
pub use overrides::Axes;
pub use pattern::{Exclusion, Pattern, WILDCARDS, fold_case, glob_matches};
