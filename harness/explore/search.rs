//! The `explore` command from its seeds to its run.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use camino::Utf8Path;
use itertools::Itertools;

use super::investigate::{self, Lab};
use super::listing::Build;
use super::subject::{Seeds, Subject, guide};
use crate::model::Run;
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
            drop_unreached_seeds(run);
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

/// Seeds with no end are never all run. Only a stack that was not reached at all is missing.
fn drop_unreached_seeds(run: &mut Run) {
    let mut stacks: HashSet<_> = run.cells.iter().map(|cell| cell.stack.clone()).collect();
    run.missing.retain(|key| stacks.insert(key.stack.clone()));
    run.notes.retain(|note| !note.contains("--resume"));
    let names: HashSet<_> = run.cells.iter().map(|cell| &cell.scenario).collect();
    run.scenarios.retain(|name, _| names.contains(name));
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Cell, CellKey, Outcome, StackKey};

    #[test]
    fn a_stack_that_the_time_limit_left_out_is_still_missing() {
        let key = |toolkit: &str, seed: u64| CellKey {
            stack: StackKey { toolkit: toolkit.into(), ..StackKey::default() },
            scenario: format!("seed-{seed}"),
        };
        let cells = vec![Cell::new(key("12.4", 0), Outcome::Pass, true)];
        let missing = vec![key("12.4", 1), key("13.2", 0), key("13.2", 1)];
        let mut run = Run { cells, missing, ..Run::default() };
        drop_unreached_seeds(&mut run);
        assert_eq!(run.missing, [key("13.2", 0)]);
    }
}
