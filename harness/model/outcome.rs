//! What happened in a cell, and what that means beside the baseline.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What happened, in one word.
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
    /// Every step saw what it must.
    Pass,
    /// A step did not see what it must.
    Fail,
    /// A deadline ran out.
    Hang,
    /// The debugger or its back end died.
    Crash,
    /// A documented rule excludes the stack.
    Unsupported,
    /// The host lacks what the scenario needs.
    Skipped,
    /// The harness, the engine or another tenant got in the way.
    Error,
}

impl Outcome {
    /// Whether it counts against the stack.
    pub fn is_failure(self) -> bool {
        matches!(self, Self::Fail | Self::Hang | Self::Crash)
    }

    /// Whether a debugger was put to the test.
    pub fn is_tested(self) -> bool {
        self == Self::Pass || self.is_failure()
    }
}

/// The outcome held against the baseline and the snapshot.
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
pub enum Verdict {
    /// As expected: a pass, or a stack that a rule excludes.
    Ok,
    /// It fails as the baseline says.
    Known,
    /// It fails, and the baseline has no entry for it.
    New,
    /// It fails, and passed in the baseline.
    Regressed,
    /// Another cause, another snapshot, or another way to the GPU.
    Changed,
    /// Its tries disagree.
    Flaky,
    /// Nothing was proven.
    Untested,
    /// It passes, and failed in the baseline.
    Fixed,
}
