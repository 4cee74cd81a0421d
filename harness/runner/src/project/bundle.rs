//! Packing all that a run needs, for a runner with no network and no compiler.

use camino::Utf8Path;
use itertools::Itertools;
use warpcheck_core::binary::Arch;
use warpcheck_core::config::{Axes, SandboxKind};
use warpcheck_core::probe::Machine;
use warpcheck_core::progress;
use warpcheck_core::support::files::Scratch;
use warpcheck_core::support::{Exit, Result};
use warpcheck_verdict::plan::{Filter, Planned};

use crate::Project;
use crate::stack::artifacts::{Purpose, StackPreparer};
use crate::stack::not_run::NotRun;
use crate::stack::open_stack::OpenStack;

/// With no `archs`, programs get code for every architecture that their nvcc knows. A build that
/// fails shows in the exit code, and the bundle is still written for the other scenarios.
pub fn bundle(project: &Project, axes: &Axes, archs: &[Arch], out: &Utf8Path) -> Result<Exit> {
    let mut exit = Exit::Ok;
    project.provisioner.restrict_to_bundle();
    let plan = project.plan((&Machine::default(), SandboxKind::Container), &Filter::default())?;
    project.check_packages(&plan)?;
    for row in &plan.rows {
        let mut scenarios = row.cells.iter().map(Planned::to_run).collect_vec();
        if scenarios.iter().any(|scenario| scenario.needs_gpu) {
            scenarios.push(OpenStack::control_scenario());
        }
        let preparer =
            StackPreparer { project, stack: &row.stack, purpose: Purpose::Bundle(archs) };
        let left_out = match preparer.prepare(&scenarios) {
            Ok(artifacts) => artifacts.programs.into_values().filter_map(Result::err).collect(),
            Err(not_run) => vec![not_run],
        };
        let mut reasons = Vec::new();
        for not_run in left_out {
            match not_run {
                NotRun::Excluded(excluded) => reasons.push(excluded.reason),
                // The bundle holds the failure, and a run from it gives that as the cell's result.
                NotRun::Broken(finding) if NotRun::is_failed_build(&finding) => {
                    reasons.push(finding.to_string());
                    exit = Exit::Found;
                }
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
    project.provisioner.pack(out, &folder.path)?;
    Ok(exit)
}
