//! `warpcheck.toml`: which stacks and scenarios to run, and how.

mod axes;
mod choices;
mod file;
mod overrides;
mod pattern;
mod release;

pub use axes::{DebuggerSpec, DriverSpec, ImageSpec, Labelled, Spec, ToolkitSpec};
pub use choices::{Condition, SandboxKind, Way};
pub use file::{Config, Limits, Matrix, Ssh};
pub use overrides::Axes;
pub use pattern::{Exclusion, Pattern, WILDCARDS, fold_case, glob_matches};
pub use release::{ReleaseName, Repository, Wanted};
