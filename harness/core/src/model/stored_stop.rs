//! Where a failed check can be seen with no GPU.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The stored stop that judges a cell's first failed check.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct StopOfFailure {
    /// The file name of its set.
    pub set: String,
    pub key: String,
    /// The lines of a gdb script that opens the stop, and takes the steps up to that check.
    pub script: Vec<String>,
}
