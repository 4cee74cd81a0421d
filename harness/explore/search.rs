//! The `explore` command from its seeds to its run.

use std::time::{Duration, Instant};

use camino::Utf8Path;
use itertools::Itertools;

use super::investigate::{self, Lab};
use super::listing::Build;
use super::subject::{Seeds, Subject, guide};
use crate::results::FILE;
use crate::runner::{self, Options, Project, RunHost, RunResult};
use crate::support::{self, Result, files, interrupt};

/// The time for reducing and blaming, where there is no time limit to take a share of.
const REDUCE_TIME: Duration = Duration::from_secs(20 * 60);

pub struct Search {
    pub seeds: Seeds,
    pub builds: Vec<Build>,
    /// How much of the run may go into reducing and blaming.
    pub reduce_time: Option<Duration>,
}

impl Search {
    /// Writes each program as `SEED.cu`, or as `SEED.cpp` if it is for the host.
    pub fn emit(&self, folder: &Utf8Path) -> Result<()> {
        for subject in Subject::all(&self.seeds, &self.builds) {
            let listing = subject.listing();
            let path = folder.join(format!("{}.{}", subject.seed, listing.extension()));
            files::replace(&path, listing.text)?;
        }
        Ok(())
    }

    /// Adds the programs to `project`, for a run or for a bundle.
    pub fn add_to(&self, project: &mut Project) -> Result<()> {
        let subjects = Subject::all(&self.seeds, &self.builds);
        let scenarios: Vec<_> = subjects.into_iter().map(Subject::scenario).try_collect()?;
        project.scenarios.extend(scenarios);
        project.seeds = Some(self.seeds.to_string());
        Ok(())
    }

    pub fn run(
        &self,
        project: &mut Project,
        host: &RunHost,
        options: &Options,
    ) -> Result<RunResult> {
        project.scenarios.clear();
        self.add_to(project)?;
        // The baseline and the snapshots are about other scenarios.
        (project.expectations, project.is_narrowed) = (Default::default(), true);
        // A new program finds more than a second try does.
        project.config.limits.tries = std::num::NonZero::<u8>::MIN;
        guide(project, |name| Subject::named(name).map(Subject::listing));

        let limit = options.time_limit;
        let reduce_time = self.reduce_time.unwrap_or(limit.map_or(REDUCE_TIME, |limit| limit / 3));
        let time_limit = limit.map(|limit| limit.saturating_sub(reduce_time));
        let had_a_run = options.out.join(FILE).exists();
        let mut result = runner::run(project, host, &Options { time_limit, ..options.clone() })?;
        let (run, start) = (&mut result.run, Instant::now());
        interrupt::withdraw();
        if self.seeds.is_open && interrupt::check().is_ok() {
            run.missing.clear();
            run.notes.retain(|note| !note.contains("--resume"));
            run.scenarios.retain(|name, _| run.cells.iter().any(|cell| cell.scenario == *name));
        }
        if had_a_run {
            investigate::clear(&options.out)?;
        }
        match (Lab { project, host, options }).investigate(&run.cells, reduce_time) {
            Ok(defects) => run.defects = Some(defects),
            Err(error) => result.errors.push(error),
        }
        run.seconds += support::seconds(start.elapsed());
        run.save(&options.out)?;
        Ok(result)
    }
}
