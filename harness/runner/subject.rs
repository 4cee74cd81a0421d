//! A stack as it is tested: on which machine, on which GPU, and with which files.

use super::RunHost;
use super::artifacts::{Gatherer, StackArtifacts};
use crate::plan::Stack;
use crate::probe::Gpu;
use crate::scenario::Scenario;

#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub host: &'a RunHost,
    pub stack: &'a Stack,
    /// Absent when none of the stack's scenarios needs a GPU.
    pub gpu: Option<&'a Gpu>,
    pub artifacts: &'a StackArtifacts,
    pub gatherer: Gatherer<'a>,
}

impl<'a> Subject<'a> {
    /// A scenario that needs no GPU takes no lock, so it must not see one.
    pub fn gpu_for(&self, scenario: &Scenario) -> Option<&'a Gpu> {
        self.gpu.filter(|_| scenario.needs_gpu)
    }
}
