//! How a cell ended, with the data that fits each ending.

use super::{Outcome, SnapshotAlias};
use crate::catalogue::Finding;

#[derive(Clone, Debug)]
pub enum CellResult {
    Passed {
        /// The normalised observation.
        snapshot: Option<String>,
        snapshot_aliases: Vec<SnapshotAlias>,
    },
    /// The stack was tested, and did not do what the scenario expects.
    Failed {
        kind: FailureOutcome,
        trouble: Trouble,
        /// The scenario whose failure kept this cell from being run, if one did.
        blocked_by: Option<String>,
    },
    Unsupported {
        reason: Option<String>,
    },
    Skipped {
        reason: Option<String>,
    },
    /// Something got in the way, perhaps in the middle of a session.
    Error(Trouble),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FailureOutcome {
    Fail,
    Hang,
    Crash,
}

/// What went wrong in a cell.
#[derive(Clone, Debug, Default)]
pub struct Trouble {
    /// One line, such as the failed step.
    pub reason: Option<String>,
    /// What the cell's own session and controls showed, the likeliest cause first.
    pub findings: Vec<Finding>,
    /// The id of each check that failed, in the order of the scenario's steps.
    pub failed_checks: Vec<String>,
}

impl CellResult {
    /// A result with no snapshot and no blocker, which keeps as much of `trouble` as fits `outcome`.
    pub fn new(outcome: Outcome, trouble: Trouble) -> Self {
        let kind = match outcome {
            Outcome::Pass => return Self::Passed { snapshot: None, snapshot_aliases: Vec::new() },
            Outcome::Unsupported => return Self::Unsupported { reason: trouble.reason },
            Outcome::Skipped => return Self::Skipped { reason: trouble.reason },
            Outcome::Error => return Self::Error(trouble),
            Outcome::Fail => FailureOutcome::Fail,
            Outcome::Hang => FailureOutcome::Hang,
            Outcome::Crash => FailureOutcome::Crash,
        };
        Self::Failed { kind, trouble, blocked_by: None }
    }

    pub fn outcome(&self) -> Outcome {
        match self {
            Self::Passed { .. } => Outcome::Pass,
            Self::Failed { kind: FailureOutcome::Fail, .. } => Outcome::Fail,
            Self::Failed { kind: FailureOutcome::Hang, .. } => Outcome::Hang,
            Self::Failed { kind: FailureOutcome::Crash, .. } => Outcome::Crash,
            Self::Unsupported { .. } => Outcome::Unsupported,
            Self::Skipped { .. } => Outcome::Skipped,
            Self::Error(_) => Outcome::Error,
        }
    }

    pub fn trouble(&self) -> Option<&Trouble> {
        match self {
            Self::Failed { trouble, .. } | Self::Error(trouble) => Some(trouble),
            _ => None,
        }
    }

    pub fn findings(&self) -> &[Finding] {
        self.trouble().map_or(&[], |trouble| &trouble.findings)
    }
}
