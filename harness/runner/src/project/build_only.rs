//! Builds a user's own scenario on a machine that has no GPU to run it, so that a laptop can check it.

use warpcheck_core::binary::Arch;
use warpcheck_core::progress;
use warpcheck_core::support::Error;
use warpcheck_session::scenario::Scenario;
use warpcheck_verdict::plan::Stack;

use crate::stack::artifacts::{Purpose, SOME_ARCH, StackPreparer};
use crate::stack::not_run::NotRun;
use crate::{Project, RunHost};

/// Nobody knows which GPU the scenario is meant for, so it fails only if it builds for none of these.
const ARCHITECTURES: [Arch; 2] = [SOME_ARCH, Arch(90)];

/// Why `scenario` does not build, if it does not. Any other obstacle leaves its cell skipped.
pub fn failure(
    project: &Project,
    host: &RunHost,
    stack: &Stack,
    scenario: &Scenario,
) -> Option<NotRun> {
    if scenario.is_built_in() || project.provisioner.is_bundled() || !scenario.is_built_by_toolkit()
    {
        return None;
    }
    let architectures = scenario.needs_arch.map_or(ARCHITECTURES.to_vec(), |arch| vec![arch]);
    let mut first = None;
    for arch in architectures {
        let purpose = Purpose::Check(host.capabilities, arch);
        match (StackPreparer { project, stack, purpose }).build(scenario) {
            Ok(_) => return None,
            Err(NotRun::Excluded(_) | NotRun::Error(Error::Interrupted)) => {}
            Err(NotRun::Error(error @ Error::Trouble { .. })) => {
                progress::notice(format_args!("{} was not built: {error}", scenario.name));
                return None;
            }
            Err(failure) => first = first.or(Some(failure)),
        }
    }
    first
}
