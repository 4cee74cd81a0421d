//! What was seen of one scenario on one stack. Nothing here depends on the baseline, on the known
//! defects or on other cells.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    CellKey, CellResult, Explored, Facts, Outcome, Revision, SnapshotAlias, StackKey, StepResult,
    StopOfFailure,
};
use crate::catalogue::Cause;

/// [`StoredCell`](super::StoredCell) describes the fields that `run.json` has under the same names.
#[derive(Clone, Debug)]
pub struct Observed {
    pub stack: StackKey,
    pub scenario: String,
    pub is_users_scenario: bool,
    pub needs_gpu: bool,
    pub result: CellResult,
    pub fingerprint: Option<String>,
    pub loaded_files: Vec<String>,
    pub revision: Option<Revision>,
    pub facts: Facts,
    pub node: Option<Node>,
    pub seconds: f64,
    pub steps: Vec<StepResult>,
    /// The session's own remarks, such as that a step was slow.
    pub session_notes: Vec<String>,
    pub explored: Option<Explored>,
    pub live_checks: Vec<String>,
    pub stop_of_failure: Option<StopOfFailure>,
    pub transcript: Option<String>,
    pub tries: Vec<Try>,
    /// Whether the tries that tested the stack had different results.
    pub tries_disagree: bool,
    pub shared_try: Option<Try>,
    pub reused: Option<String>,
}

impl Observed {
    /// A cell that got no session.
    pub fn new(key: CellKey, needs_gpu: bool, result: CellResult) -> Self {
        Self {
            stack: key.stack,
            scenario: key.scenario,
            is_users_scenario: false,
            needs_gpu,
            result,
            fingerprint: None,
            loaded_files: Vec::new(),
            revision: None,
            facts: Facts::default(),
            node: None,
            seconds: 0.0,
            steps: Vec::new(),
            session_notes: Vec::new(),
            explored: None,
            live_checks: Vec::new(),
            stop_of_failure: None,
            transcript: None,
            tries: Vec::new(),
            tries_disagree: false,
            shared_try: None,
            reused: None,
        }
    }

    pub fn outcome(&self) -> Outcome {
        self.result.outcome()
    }

    /// One line on why the outcome is not a pass.
    pub fn reason(&self) -> Option<&str> {
        match &self.result {
            CellResult::Unsupported { reason } | CellResult::Skipped { reason } => {
                reason.as_deref()
            }
            other => other.trouble()?.reason.as_deref(),
        }
    }

    pub fn failed_checks(&self) -> &[String] {
        self.result.trouble().map_or(&[], |trouble| &trouble.failed_checks)
    }

    pub fn blocked_by(&self) -> Option<&str> {
        match &self.result {
            CellResult::Failed { blocked_by, .. } => blocked_by.as_deref(),
            _ => None,
        }
    }

    pub fn snapshot(&self) -> Option<&str> {
        match &self.result {
            CellResult::Passed { snapshot, .. } => snapshot.as_deref(),
            _ => None,
        }
    }

    pub fn snapshot_aliases(&self) -> &[SnapshotAlias] {
        match &self.result {
            CellResult::Passed { snapshot_aliases, .. } => snapshot_aliases,
            _ => &[],
        }
    }

    /// The digest of the user's scenario and program, if it is known.
    pub fn scenario_revision(&self) -> Option<&str> {
        self.revision.as_ref().map(|revision| revision.scenario.as_str())
    }

    /// Cells are controls for each other only if this is equal. Runners can have different versions
    /// of a scenario, and a user's scenario can have a built-in one's name. Stored stops judge only
    /// a part of it.
    pub fn scenario_identity(&self) -> (&str, bool, Option<&str>, bool) {
        (&self.scenario, self.is_users_scenario, self.scenario_revision(), self.stack.is_stored())
    }

    /// This result as one of several tries.
    pub fn to_try(&self) -> Try {
        Try {
            outcome: self.outcome(),
            cause: self.result.findings().first().map(|finding| finding.cause),
            reason: self.reason().map(str::to_owned),
            transcript: self.transcript.clone(),
        }
    }
}

/// One machine of a fleet. It is kept out of the facts, which fingerprints and bug reports hold.
#[derive(
    Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
pub struct Node {
    pub name: String,
    /// The UUID of the GPU that the cell used, or its index where the driver gives no UUID.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gpu: Option<String>,
}

/// One of the times that a cell was run.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Try {
    pub outcome: Outcome,
    pub cause: Option<Cause>,
    pub reason: Option<String>,
    pub transcript: Option<String>,
}

impl Try {
    pub(super) fn with_cause_replaced(self, from: Option<Cause>, to: Option<Cause>) -> Self {
        if self.cause == from { Self { cause: to, ..self } } else { self }
    }
}
