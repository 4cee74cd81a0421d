//! What happened in a cell, and how that compares with the baseline.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What happened in a cell, in one word.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::Display,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Outcome {
    /// Every step saw what the scenario expects.
    Pass,
    /// A step did not see what the scenario expects.
    Fail,
    /// A deadline ran out.
    Hang,
    /// The debugger died, or libcudadebugger, the driver's debugger back end, did.
    Crash,
    /// A documented rule excludes the stack.
    Unsupported,
    /// The host lacks what the scenario needs.
    Skipped,
    /// The harness or the container engine failed, or another user of the GPU interfered.
    Error,
}

impl Outcome {
    /// Whether the outcome counts against the stack.
    pub fn is_failure(self) -> bool {
        matches!(self, Self::Fail | Self::Hang | Self::Crash)
    }

    /// Whether the stack was tested, so that the cell passed or failed.
    pub fn is_tested(self) -> bool {
        self == Self::Pass || self.is_failure()
    }
}

/// How a cell's outcome compares with the baseline and the snapshot.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::Display,
    clap::ValueEnum,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Verdict {
    /// The cell passed as expected, or a documented rule excludes its stack.
    Ok,
    /// The cell failed as the baseline says it does.
    Known,
    /// The cell failed, and the baseline has no entry for it.
    New,
    /// The cell failed, and the baseline holds it as a pass.
    Regressed,
    /// The outcome, the cause, the failed checks, the snapshot or the GPU passthrough differs from
    /// the baseline.
    Changed,
    /// The cell's tries disagree.
    Flaky,
    /// Nothing was proven.
    Untested,
    /// The cell passed, and the baseline holds it as a failure.
    Fixed,
}
