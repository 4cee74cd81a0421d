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
}
