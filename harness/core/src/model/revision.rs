//! Tells a change that the user made from a change of the tools under test.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Short digests of the two sides of a cell that ran a user's scenario.
#[derive(
    Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
pub struct Revision {
    /// Of the scenario, its program's sources, its data and its environment. No stack changes it.
    pub scenario: String,
    /// Of the debugger, the sanitizer, the toolkit, the driver and the GPU's model. It is absent
    /// in a cell of an earlier release, whose `scenario` is a digest of its reproducer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tools: Option<String>,
}

/// What has changed since the baseline saw a user's scenario pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum SincePass {
    /// The same revision passed with other tools. Only this puts a difference down to the tools.
    Tools,
    /// The scenario, its program, its data or its environment has been edited.
    Scenario,
    /// The same revision passed with the same tools.
    Nothing,
    /// The baseline does not say which revision passed.
    Unrecorded,
}
