//! Packing all that a run needs, for a runner with no network and no compiler.

use camino::Utf8Path;
use itertools::Itertools;

use super::Project;
use super::kit::{Purpose, StackArtifacts};
use super::obstacle::NotRun;
use crate::binary::Arch;
use crate::config::{Axes, SandboxKind};
use crate::plan::Filter;
use crate::probe::Machine;
use crate::progress;
use crate::support::Result;
use crate::support::files::Scratch;

/// With no `archs`, programs get code for every architecture that their nvcc knows.
pub fn bundle(project: &Project, axes: &Axes, archs: &[Arch], out: &Utf8Path) -> Result<()> {
    let plan = project.plan((&Machine::default(), SandboxKind::Container), &Filter::default())?;
    for row in &plan.rows {
        let scenarios = row.cells.iter().map(|cell| cell.scenario).collect_vec();
        let obstacles =
            match StackArtifacts::gather(project, &row.stack, &scenarios, Purpose::Bundle(archs)) {
                Ok(kit) => kit.binaries.into_values().filter_map(Result::err).collect(),
                Err(obstacle) => vec![obstacle],
            };
        let mut reasons = Vec::new();
        for obstacle in obstacles {
            match obstacle {
                NotRun::Barred(bar) => reasons.push(bar.reason),
                other => return Err(other.into_error()),
            }
        }
        for reason in reasons.into_iter().unique() {
            progress::notice(format_args!(
                "Left out of the bundle, for {}: {reason}",
                row.stack.key
            ));
        }
    }
    let folder = Scratch::new()?;
    project.pack_files(axes, &folder.path)?;
    project.provisioner.pack(out, &folder.path)
}
