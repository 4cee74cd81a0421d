//! Keeps a run that is left from an earlier night from counting as a part of this one.

use std::collections::HashSet;
use std::time::{Duration, SystemTime};

use camino::Utf8Path;
use warpcheck_core::model::{Cell, Run};
use warpcheck_core::support::{Error, Result};

use super::missing;
use crate::{StoredRun, undelivered};

/// The default of `--max-age`. It is under a day, with room for a nightly job that starts late.
pub const MAX_AGE: &str = "18h";

/// When the run at `path` began.
pub fn start_time(run: &Run, path: &Utf8Path) -> Result<SystemTime> {
    humantime::parse_rfc3339(&run.started).map_err(|error| {
        Error::input(format!("{path}: `started` is not a time in RFC 3339 and UTC"))
            .caused_by(error)
    })
}

/// Discards the results of each run that began more than `max_age` before the newest. Its cells
/// become missing, unless a current run planned them too. Returns the paths of those runs.
pub fn discard_stale<'a>(
    parts: &mut [StoredRun],
    paths: &[&'a Utf8Path],
    max_age: Duration,
) -> Result<Vec<&'a Utf8Path>> {
    let times = parts.iter().zip(paths).map(|(part, path)| start_time(&part.run, path));
    let times = times.collect::<Result<Vec<_>>>()?;
    let Some(&newest) = times.iter().max() else { return Ok(Vec::new()) };
    let is_stale = |at: &usize| newest.duration_since(times[*at]).is_ok_and(|age| age > max_age);
    let (stale, current): (Vec<_>, Vec<_>) = (0..parts.len()).partition(is_stale);
    if stale.is_empty() {
        return Ok(Vec::new());
    }
    let planned = |run: &Run| {
        Vec::from_iter(run.cells.iter().map(Cell::key).chain(undelivered::cells(run).cloned()))
    };
    let current: HashSet<_> = current.iter().flat_map(|at| planned(&parts[*at].run)).collect();
    for &at in &stale {
        let run = &parts[at].run;
        let note = format!(
            "the results of {} are left out: it began at {}, which is more than --max-age ({}) \
             before the newest run",
            paths[at],
            run.started,
            humantime::format_duration(max_age)
        );
        let cells = planned(run).into_iter().filter(|key| !current.contains(key));
        let cells = cells.chain(undelivered::never_planned(run));
        let run = Run {
            started: humantime::format_rfc3339_seconds(newest).to_string(),
            notes: vec![note],
            missing: cells.chain(missing::node_under_test(run).map(undelivered::node)).collect(),
            ..Run::default()
        };
        parts[at] = StoredRun { run, folders: Vec::new(), defect_folders: Vec::new() };
    }
    Ok(stale.into_iter().map(|at| paths[at]).collect())
}
