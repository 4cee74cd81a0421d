//! A recorded session, with all that is needed to replay it and the result that it must give.

use serde::Deserialize;
use warpcheck_core::catalogue::Cause;
use warpcheck_core::model::Outcome;
pub use warpcheck_testing::checkout;

use crate::diagnose::{Controls, conclude};
use crate::scenario::Scenario;
use crate::session::replay::Replay;
use crate::session::{self, Launch, Limits, Observation};

#[derive(Clone)]
pub struct Recording {
    pub name: String,
    pub scenario: Scenario,
    pub transcript: String,
    pub controls: Controls,
    pub expected: CellResult,
}

/// The parts of a cell that a replay must reproduce.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct CellResult {
    pub outcome: Outcome,
    pub cause: Option<Cause>,
    #[serde(default)]
    pub failed_checks: Vec<String>,
    /// Only a pass has one.
    pub snapshot: Option<String>,
}

impl Recording {
    pub fn replay(&self) -> (Observation, CellResult) {
        let (mut wire, steps) = (Replay::new(&self.transcript), &self.scenario.steps);
        let seen = session::run(&mut wire, &Launch::default(), steps, Limits::default()).unwrap();
        let conclusion = conclude(&self.scenario, &seen, &self.controls);
        let result = CellResult {
            outcome: conclusion.outcome,
            cause: conclusion.findings.first().map(|finding| finding.cause),
            failed_checks: seen.failed_checks.clone(),
            snapshot: (conclusion.outcome == Outcome::Pass).then(|| seen.snapshot.clone()),
        };
        (seen, result)
    }
}
