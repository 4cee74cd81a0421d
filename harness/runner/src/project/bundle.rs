//! Packing all that a run needs, for a runner with no network and no compiler.

use std::collections::BTreeMap;

use camino::Utf8Path;
use itertools::Itertools;
use warpcheck_core::binary::Arch;
use warpcheck_core::config::{Axes, SandboxKind};
use warpcheck_core::probe::Machine;
use warpcheck_core::progress;
use warpcheck_core::support::files::Scratch;
use warpcheck_core::support::{Exit, Result, text};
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
    let wanted = plan.rows.iter().map(|row| {
        let mut scenarios = row.cells.iter().map(Planned::to_run).collect_vec();
        if scenarios.iter().any(|scenario| scenario.needs_gpu) {
            scenarios.push(OpenStack::control_scenario());
        }
        scenarios
    });
    let wanted = wanted.collect_vec();
    let count = progress::steps("programs", wanted.iter().map(Vec::len).sum());
    let mut stacks_by_reason: BTreeMap<String, Vec<_>> = BTreeMap::new();
    for (row, scenarios) in plan.rows.iter().zip(wanted) {
        let preparer =
            StackPreparer { project, stack: &row.stack, purpose: Purpose::Bundle(archs) };
        let left_out = match preparer.prepare_counting(&scenarios, Some(&count)) {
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
            stacks_by_reason.entry(reason).or_default().push(&row.stack.key);
        }
    }
    drop(count);
    for (reason, stacks) in stacks_by_reason {
        let stacks = text::some_of(stacks, 1);
        progress::notice(format_args!("Left out of the bundle, for {stacks}: {reason}"));
    }
    let folder = Scratch::new()?;
    project.pack_files(axes, &folder.path)?;
    project.provisioner.pack(out, &folder.path)?;
    Ok(exit)
}
