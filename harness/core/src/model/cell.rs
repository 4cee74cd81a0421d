//! The result of one scenario on one stack.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    CellKey, Explored, Facts, Outcome, Revision, SincePass, SnapshotAlias, StackKey, StepResult,
    Verdict,
};
use crate::catalogue::{Cause, Finding};

/// One scenario on one stack.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Cell {
    pub stack: StackKey,
    pub scenario: String,
    /// Whether the scenario is the user's own, and not a built-in one.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_users_scenario: bool,
    pub outcome: Outcome,
    pub verdict: Verdict,
    /// The likeliest cause first.
    pub findings: Vec<Finding>,
    /// The id of the known defect that explains the failure. Where several share its failed checks,
    /// this is that of the first check, and the notes name them all.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub defect: Option<String>,
    /// One line on why the outcome is not a pass: the failed step, the rule, or what is lacking.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// One hash of all that the result rests on: the scenario, its program, the tools, the driver,
    /// the GPU's model, the image and the limits.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fingerprint: Option<String>,
    /// Outside a container: the programs and libraries of the machine that the session loaded, whose
    /// contents are part of the fingerprint. `~` is the home folder.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub loaded_files: Vec<String>,
    /// Present if a user's scenario got as far as a session.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub revision: Option<Revision>,
    /// Present if a user's scenario that the baseline holds as a pass now fails, or has another snapshot.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub changed_since_pass: Option<SincePass>,
    /// The scenario whose failure kept this cell from being run, if one did.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub blocked_by: Option<String>,
    /// What the baseline holds for this cell, if anything.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub baseline: Option<Outcome>,
    pub needs_gpu: bool,
    #[serde(default)]
    pub notes: Vec<String>,
    #[serde(default)]
    pub facts: Facts,
    /// Where the cell ran, if the run was asked to record that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub node: Option<Node>,
    pub seconds: f64,
    #[serde(default)]
    pub steps: Vec<StepResult>,
    /// The id of each check that failed, in the order of the scenario's steps.
    #[serde(default)]
    pub failed_checks: Vec<String>,
    /// The values and the faults of a generated program.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub explored: Option<Explored>,
    /// The normalised observation.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub snapshot: Option<String>,
    /// The other ways to write those lines of the snapshot that name a line of source.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub snapshot_aliases: Vec<SnapshotAlias>,
    /// A unified diff from the accepted snapshot, where they differ.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub snapshot_diff: Option<String>,
    /// The raw transcript's path, relative to the run's folder.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub transcript: Option<String>,
    /// Every try, the first included, when the cell was run more than once.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tries: Vec<Try>,
    /// A try in company under `--jobs` that did not count, after which the cell was run alone.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shared_try: Option<Try>,
    /// When the cell really ran, if `--reuse` took it over from another run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reused: Option<String>,
    /// Whether the baseline lists this cell as flaky, or a known defect that comes and goes covers it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub known_flaky: bool,
}

impl Cell {
    /// A cell with nothing observed, and not yet held against a baseline.
    pub fn new(key: CellKey, outcome: Outcome, needs_gpu: bool) -> Self {
        Self {
            stack: key.stack,
            scenario: key.scenario,
            is_users_scenario: false,
            outcome,
            verdict: Verdict::Untested,
            findings: Vec::new(),
            defect: None,
            reason: None,
            fingerprint: None,
            loaded_files: Vec::new(),
            revision: None,
            changed_since_pass: None,
            blocked_by: None,
            baseline: None,
            needs_gpu,
            notes: Vec::new(),
            facts: Facts::default(),
            node: None,
            seconds: 0.0,
            steps: Vec::new(),
            failed_checks: Vec::new(),
            explored: None,
            snapshot: None,
            snapshot_aliases: Vec::new(),
            snapshot_diff: None,
            transcript: None,
            tries: Vec::new(),
            shared_try: None,
            reused: None,
            known_flaky: false,
        }
    }

    pub fn key(&self) -> CellKey {
        CellKey { stack: self.stack.clone(), scenario: self.scenario.clone() }
    }

    pub fn cause(&self) -> Option<Cause> {
        self.findings.first().map(|finding| finding.cause)
    }

    /// The digest of the user's scenario and program, if it is known.
    pub fn scenario_revision(&self) -> Option<&str> {
        self.revision.as_ref().map(|revision| revision.scenario.as_str())
    }

    /// Cells are controls for each other only if this is equal. Runners can have different versions
    /// of a scenario, and a user's scenario can have a built-in one's name.
    pub fn scenario_identity(&self) -> (&str, bool, Option<&str>) {
        (&self.scenario, self.is_users_scenario, self.scenario_revision())
    }

    pub fn node_name(&self) -> Option<&str> {
        self.node.as_ref().map(|node| node.name.as_str())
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
