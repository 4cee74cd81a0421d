//! The seam between the runner and what happens in a session.

use std::fmt::Debug;

use warpcheck_core::support::Result;

use super::{Launch, Limits, Observation};
use crate::agent::Wire;
use crate::scenario::Step;

/// What is done with a scenario's program once that is in its sandbox. The runner builds, schedules,
/// repeats and diagnoses every kind alike.
pub trait SessionKind: Debug + Send + Sync {
    /// `steps` are those of the scenario's that hold for the stack's releases. A session leaves no
    /// process behind, and fails only when it is interrupted.
    fn run(
        &self,
        wire: &mut dyn Wire,
        launch: &Launch,
        steps: &[Step],
        limits: Limits,
    ) -> Result<Observation>;

    /// Whether it runs the program under the debugger with no step that says so. A pass must then
    /// show which driver it ran on.
    fn debugs_without_steps(&self) -> bool {
        false
    }

    /// Plain gdb commands with which a report offers a first look by hand, where no steps give them.
    fn own_script(&self) -> Vec<String> {
        Vec::new()
    }
}

/// Takes cuda-gdb and compute-sanitizer through the steps. Every scenario file is of this kind.
#[derive(Debug)]
pub struct Scripted;

impl SessionKind for Scripted {
    fn run(
        &self,
        wire: &mut dyn Wire,
        launch: &Launch,
        steps: &[Step],
        limits: Limits,
    ) -> Result<Observation> {
        super::run(wire, launch, steps, limits)
    }
}
