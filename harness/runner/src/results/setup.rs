//! What must be as it was for the two halves of a resumed run to belong together.

use std::collections::BTreeSet;

use camino::Utf8PathBuf;
use itertools::{Itertools, chain};
use serde::{Deserialize, Serialize};
use warpcheck_core::config::{Labelled, Spec};
use warpcheck_core::support::{Stamp, digest};
use warpcheck_session::scenario::Target;

use crate::{Project, RunHost};

/// A change to any of this makes `--resume` refuse at once. Finer changes show in the fingerprints
/// of the cells that they affect, which are then run again.
#[derive(Serialize, Deserialize)]
pub struct Setup {
    digest: String,
    /// These are kept apart from the digest, since a run adds to its lock file.
    pins: BTreeSet<String>,
}

impl Setup {
    pub fn of(project: &Project, host: &RunHost) -> Self {
        Self { digest: summarise(project, host), pins: project.provisioner.pins() }
    }

    pub fn continues(&self, earlier: &Self) -> bool {
        self.digest == earlier.digest && self.pins.is_superset(&earlier.pins)
    }
}

fn summarise(project: &Project, host: &RunHost) -> String {
    let (matrix, machine) = (&project.config.matrix, &host.machine);
    let prebuilt = project.scenarios.iter().filter_map(|scenario| match &scenario.target {
        Target::Prebuilt { copy, program } if copy.is_dir() => Some(copy.join(program)),
        Target::Prebuilt { copy, .. } => Some(copy.clone()),
        Target::Compiled(_) | Target::Project(_) => None,
    });
    let files = chain!(
        paths(&matrix.drivers),
        paths(&matrix.toolkits),
        paths(&matrix.debuggers),
        paths(&matrix.images),
        machine.driver.iter().flat_map(|driver| driver.libraries.values()),
        &machine.nvcc,
        &machine.cuda_gdb,
    );
    // A file counts by its content, because a run may be resumed on another node.
    let state = |path: Utf8PathBuf| match project.provisioner.hash_of(&path) {
        Ok(hash) => (Some(hash), None),
        Err(_) => (None, Stamp::of_path(path).ok()),
    };
    let states = files.cloned().chain(prebuilt).map(state).collect_vec();
    let baseline = project.expectations.baseline.document.as_ref().map(|document| &document.text);
    digest::of_value(&(&machine.module, &machine.driver, baseline, states))
}

fn paths<T: Spec>(axis: &[Labelled<T>]) -> impl Iterator<Item = &Utf8PathBuf> {
    axis.iter().flat_map(|value| value.spec.paths())
}
