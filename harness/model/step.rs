//! What became of each step of a session.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A step that was begun. Only the last can have failed.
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
    pub expected: String,
    pub seen: String,
}
