//! The seam between the runner and what happens in a session.

use std::fmt::Debug;

use warpcheck_core::support::Result;

use super::{Launch, Limits, Observation, Suspects};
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

    /// As [`Self::run`], for a user's scenario, whose failed checks are held against `suspects`.
    fn run_with_controls(
        &self,
        wire: &mut dyn Wire,
        launch: &Launch,
        steps: &[Step],
        limits: Limits,
        _suspects: Suspects,
    ) -> Result<Observation> {
        self.run(wire, launch, steps, limits)
    }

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

    fn run_with_controls(
        &self,
        wire: &mut dyn Wire,
        launch: &Launch,
        steps: &[Step],
        limits: Limits,
        suspects: Suspects,
    ) -> Result<Observation> {
        super::run_with_controls(wire, launch, steps, limits, suspects)
    }
}
