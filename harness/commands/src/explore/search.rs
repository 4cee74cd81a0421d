//! The `explore` command from its seeds to its run.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use camino::Utf8Path;
use clap::ValueEnum;
use itertools::Itertools;
use warpcheck_core::model::{Reproducer, Run};
use warpcheck_core::results::RunFolder;
use warpcheck_core::support::interrupt::StopReason;
use warpcheck_core::support::{self, Error, Result, files, interrupt};
use warpcheck_runner::{self as runner, Options, Project, RunHost, RunResult};

use super::generate::VERSIONS;
use super::investigate::Investigator;
use super::listing::Build;
use super::subject::{Seeds, Subject};

/// The time for reducing and blaming, where there is no time limit to take a share of.
const REDUCE_TIME: Duration = Duration::from_secs(20 * 60);

/// Generated programs are many, so the stacks take turns with this many at a time.
pub const CELLS_PER_TURN: Option<usize> = Some(48);

pub struct Search {
    pub seeds: Seeds,
    pub builds: Vec<Build>,
    /// How much of the run may go into reducing and blaming.
    pub reduce_time: Option<Duration>,
}

impl Search {
    /// Writes each program as `SEED.cu`, or as `SEED.cpp` if it is for the host.
    pub fn emit(&self, folder: &Utf8Path) -> Result<()> {
        let subjects = Subject::all(&self.seeds, &self.builds);
        let path_of = |it: &Subject| folder.join(format!("{}.{}", it.seed, it.build.extension()));
        for subject in &subjects {
            let is_generated = |path: &Utf8Path| {
                let all = Build::value_variants().iter().cartesian_product(VERSIONS);
                let mut texts = all
                    .map(|(&build, version)| Subject { build, version, ..*subject }.listing().text);
                files::read_text(path).is_ok_and(|text| texts.contains(&text))
            };
            files::check_replaceable(&path_of(subject), "this seed's program", is_generated)?;
        }
        for subject in subjects {
            interrupt::check()?;
            files::replace(&path_of(&subject), subject.listing().text)?;
        }
        Ok(())
    }

    /// Adds the programs to `project`, for a run or for a bundle.
    pub fn add_to(&self, project: &mut Project) {
        let subjects = Subject::all(&self.seeds, &self.builds);
        project.scenarios.extend(subjects.into_iter().map(Subject::scenario));
        (project.seeds, project.generator) =
            (Some(self.seeds.to_string()), Some(self.seeds.version));
    }

    pub fn run(
        &self,
        project: &mut Project,
        host: &RunHost,
        options: &Options,
    ) -> Result<RunResult> {
        prepare(project);
        self.add_to(project);
        let limit = options.time_limit;
        let reduce_time = self.reduce_time.unwrap_or(limit.map_or(REDUCE_TIME, |limit| limit / 3));
        let time_limit = limit.map(|limit| limit.saturating_sub(reduce_time));
        let search = Options {
            time_limit,
            cells_per_turn: CELLS_PER_TURN,
            is_continued: true,
            is_open_ended: self.seeds.is_open,
            ..options.clone()
        };
        let mut result = runner::run(project, host, &search)?;
        let out = RunFolder::lock(&options.out)?;
        let run = &mut result.run;
        if self.seeds.is_open && matches!(result.stop, None | Some(StopReason::TimeLimit)) {
            drop_unreached_seeds(run);
        }
        let investigator = Investigator { project, host, options, version: self.seeds.version };
        follow_up(result, investigator, reduce_time, out)
    }

    /// Searches no further, and follows up the failures of the run that is in the folder for results.
    /// That run may come from machines with no compiler, or from a warpcheck that knew fewer defects.
    pub fn reduce_only(
        &self,
        project: &mut Project,
        host: &RunHost,
        options: &Options,
    ) -> Result<RunResult> {
        let mut run = Run::load(&options.out)?;
        let version_of = |(name, it): (&String, &Reproducer)| {
            it.generator.filter(|it| VERSIONS.contains(it) && Subject::named(name, *it).is_some())
        };
        let Ok(Some(version)) = run.scenarios.iter().map(version_of).all_equal_value() else {
            let (from, to) = VERSIONS.into_inner();
            return Err(Error::input(format!(
                "{} is not a run of explore with one version of the generator, from {from} to {to}",
                options.out
            )));
        };
        prepare(project);
        let observed = run.cells.into_iter().map(|cell| cell.into_observed());
        run.cells = observed.map(|cell| project.expectations.judge(cell)).collect();
        let out = RunFolder::lock(&options.out)?;
        out.keep_copy()?;
        let time = self.reduce_time.or(options.time_limit).unwrap_or(REDUCE_TIME);
        follow_up(
            RunResult { run, errors: Vec::new(), stop: None },
            Investigator { project, host, options, version },
            time,
            out,
        )
    }
}

pub fn prepare(project: &mut Project) {
    project.scenarios.clear();
    // The baseline and the snapshots are about other scenarios.
    (project.expectations, project.is_narrowed) = (Default::default(), true);
    // A new program finds more than a second try does.
    project.config.limits.tries = std::num::NonZero::<u8>::MIN;
}

fn follow_up(
    mut result: RunResult,
    mut investigator: Investigator,
    time: Duration,
    mut out: RunFolder,
) -> Result<RunResult> {
    let (run, start) = (&mut result.run, Instant::now());
    let investigated = investigator.investigate(&run.cells, time, &mut out);
    let is_investigated = investigated.is_ok();
    match investigated {
        Ok(defects) => run.defects = Some(defects),
        Err(error) => result.errors.push(error),
    }
    run.seconds += support::seconds(start.elapsed());
    out.save(run, [])?;
    // Reproducers that were cut short do not replace the last run's.
    if is_investigated && interrupt::check().is_ok() {
        out.finish(run, &result.errors)?;
    }
    Ok(result)
}

/// Seeds with no end are never all run. Only a stack that was not reached at all is missing.
fn drop_unreached_seeds(run: &mut Run) {
    let mut stacks: HashSet<_> = run.cells.iter().map(|cell| cell.stack.clone()).collect();
    run.missing.retain(|key| stacks.insert(key.stack.clone()));
    let names: HashSet<_> = run.cells.iter().map(|cell| &cell.scenario).collect();
    run.scenarios.retain(|name, _| names.contains(name));
}

#[cfg(test)]
mod tests {
    use warpcheck_core::model::{Cell, CellKey, Outcome, StackKey, StoredCell};

    use super::*;

    #[test]
    fn a_stack_that_the_time_limit_left_out_is_still_missing() {
        let key = |toolkit: &str, seed: u64| CellKey {
            stack: StackKey { toolkit: toolkit.into(), ..StackKey::default() },
            scenario: format!("seed-{seed}"),
        };
        let cells = vec![Cell::from(StoredCell::new(key("12.4", 0), Outcome::Pass, true))];
        let missing = vec![key("12.4", 1), key("13.2", 0), key("13.2", 1)];
        let mut run = Run { cells, missing, ..Run::default() };
        drop_unreached_seeds(&mut run);
        assert_eq!(run.missing, [key("13.2", 0)]);
    }
}
