//! A stack as it is tested: on which machine, on which GPU, and with which files.

use std::sync::Arc;

use warpcheck_core::probe::Gpu;
use warpcheck_session::scenario::Scenario;
use warpcheck_verdict::plan::Stack;

use super::artifacts::{StackArtifacts, StackPreparer, id_of};
use super::not_run::NotRun;
use super::program::PreparedProgram;
use crate::RunHost;

#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub host: &'a RunHost,
    pub stack: &'a Stack,
    /// Absent when none of the stack's scenarios needs a GPU.
    pub gpu: Option<&'a Gpu>,
    pub artifacts: &'a StackArtifacts,
    pub preparer: StackPreparer<'a>,
}

impl<'a> Subject<'a> {
    /// The program of any scenario. One that the stack was not prepared with is built now.
    pub fn program(&self, scenario: &Scenario) -> Result<Arc<PreparedProgram>, NotRun> {
        let known = self.artifacts.programs.get(&id_of(scenario)).cloned();
        known.unwrap_or_else(|| self.preparer.program(scenario))
    }

    /// A scenario that needs no GPU takes no lock, so it must not see one.
    pub fn gpu_for(&self, scenario: &Scenario) -> Option<&'a Gpu> {
        self.gpu.filter(|_| scenario.needs_gpu)
    }
}
