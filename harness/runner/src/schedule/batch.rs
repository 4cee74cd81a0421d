//! Cells of one stack that run on one GPU, and what a worker needs in order to run them.

use std::collections::BTreeMap;
use std::sync::OnceLock;
use std::sync::mpsc::SyncSender;

use warpcheck_core::model::{Cell, CellKey, Node, Observed};
use warpcheck_core::probe::Gpu;
use warpcheck_core::support::{Error, Result};
use warpcheck_session::scenario::Scenario;

use super::policy::Finished;
use super::reuse::Reusable;
use crate::RunHost;
use crate::stack::artifacts::{StackArtifacts, StackPreparer};
use crate::stack::fingerprint;
use crate::stack::not_run::NotRun;
use crate::stack::open_stack::OpenStack;
use crate::stack::subject::Subject;

pub struct Batch<'a> {
    pub preparer: StackPreparer<'a>,
    pub scenarios: Vec<&'a Scenario>,
    pub artifacts: OnceLock<Result<StackArtifacts, NotRun>>,
}

/// The same for every batch of one GPU.
pub struct Context<'a> {
    pub host: &'a RunHost,
    pub gpu: Option<&'a Gpu>,
    /// Whether to run every cell, also after a failure that blocks its stack.
    pub keeps_going: bool,
    /// How many sessions may share the GPU.
    pub jobs: usize,
    /// The results of the run that this one resumes.
    pub resumed: &'a BTreeMap<CellKey, Cell>,
    pub reusable: Option<&'a Reusable>,
    pub finished: SyncSender<Finished>,
}

impl Context<'_> {
    pub fn node(&self, scenario: &Scenario) -> Option<Node> {
        self.host.node(self.gpu.filter(|_| scenario.needs_gpu))
    }

    /// Outside a container, the `setup` of a user's scenario may write a file that others read.
    pub fn may_share(&self, scenario: &Scenario) -> bool {
        let may_collide = scenario.setup.is_some()
            && !scenario.is_built_in()
            && !self.host.capabilities.runs_images;
        !scenario.is_exclusive && !may_collide
    }

    /// Hands a finished cell to the collector.
    pub fn send(&self, batch: &Batch, scenario: &Scenario, mut done: Finished) -> Result<()> {
        done.cell = done.cell.map_observed(|cell| {
            let of_plan =
                || fingerprint::of_plan(batch.preparer.project, self.host, &cell.stack, scenario);
            let fingerprint = Some(cell.fingerprint.unwrap_or_else(of_plan));
            Observed { node: self.node(scenario), fingerprint, ..cell }
        });
        self.finished.send(done).map_err(|_| Error::Interrupted)
    }
}

impl<'a> Batch<'a> {
    pub fn artifacts(&self) -> Result<&StackArtifacts, NotRun> {
        let gather = || self.preparer.prepare(&self.scenarios);
        self.artifacts.get_or_init(gather).as_ref().map_err(NotRun::clone)
    }

    pub fn open(&'a self, context: &Context<'a>) -> Result<OpenStack<'a>, NotRun> {
        let gpu = context.gpu.filter(|_| self.scenarios.iter().any(|one| one.needs_gpu));
        let (preparer, artifacts) = (self.preparer, self.artifacts()?);
        OpenStack::open(Subject {
            host: context.host,
            stack: preparer.stack,
            gpu,
            artifacts,
            preparer,
        })
    }
}
