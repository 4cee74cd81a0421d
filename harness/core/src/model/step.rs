//! The result of each step of a session.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::catalogue::Cause;

/// A step that was begun. A step in which several checks failed has one entry for each of them,
/// and the first of those holds its time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct StepResult {
    /// The step in words, such as `print i`.
    pub step: String,
    pub seconds: f64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failure: Option<Mismatch>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Mismatch {
    /// The id of the check that failed, such as `print i`. It is empty in runs that predate ids.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub check: String,
    pub expected: String,
    pub seen: String,
    /// The kind of failure, if it is a wrong value, a value that cannot be read or a wrong stop.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cause: Option<Cause>,
    /// In a user's scenario: the known defects whose triggers the failure fits.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub suspects: Vec<Suspect>,
}

impl Mismatch {
    /// The known defect whose workaround has made the check pass.
    pub fn cured(&self) -> Option<&Suspect> {
        self.suspects.iter().find(|suspect| suspect.proven == Proven::Cured)
    }
}

/// A known defect that could have caused a failed check, and what its control showed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Suspect {
    /// The defect's id.
    pub defect: String,
    pub proven: Proven,
    /// The workaround that was applied, in words.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub control: Option<String>,
    /// What the check saw with that workaround, if it failed all the same.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seen: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Proven {
    /// The check passes with the defect's workaround.
    Cured,
    NotCured,
    /// No workaround could be applied, or none gave an answer.
    NoControl,
}
