//! The `explore` command from its seeds to its run.

use camino::Utf8Path;
use itertools::Itertools;

use super::subject::{Subject, guide};
use crate::runner::{self, Options, Project, RunHost, RunResult};
use crate::support::{Result, files};

/// Writes each program as `SEED.cu`, or as `SEED.cpp` if it is for the host.
pub fn emit(subjects: &[Subject], folder: &Utf8Path) -> Result<()> {
    fs_err::create_dir_all(folder)?;
    for subject in subjects {
        let listing = subject.listing();
        let path = folder.join(format!("{}.{}", subject.seed, listing.extension()));
        files::replace(&path, listing.text)?;
    }
    Ok(())
}

pub fn search(
    project: &mut Project,
    host: &RunHost,
    subjects: &[Subject],
    options: &Options,
) -> Result<RunResult> {
    project.scenarios = subjects.iter().map(|subject| subject.scenario()).try_collect()?;
    // The baseline and the snapshots are about other scenarios.
    (project.expectations, project.is_narrowed) = (Default::default(), true);
    // A new program finds more than a second try does.
    project.config.limits.tries = std::num::NonZero::<u8>::MIN;
    guide(project, |name| Subject::named(name).map(Subject::listing));
    runner::run(project, host, options)
}
