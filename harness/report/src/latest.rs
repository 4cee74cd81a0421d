//! Decides which of the runs that `report` is given make up the latest results.

use std::collections::HashSet;
use std::time::Duration;

use camino::Utf8PathBuf;
use itertools::Itertools;
use warpcheck_core::model::{Cell, Run};
use warpcheck_core::support::{Result, text};

use super::{History, StoredRun, merge, undelivered};

/// Returns the run to show, and the history. The newest of `paths` is joined with each run that
/// shares no cell with a later one. Those are other shards or hosts, and treating them as history
/// would hide their failures. The runs in `past` are only ever history.
pub fn load(
    paths: &[Utf8PathBuf],
    past: &[Utf8PathBuf],
    max_age: Duration,
) -> Result<(StoredRun, History)> {
    let mut history = History::default();
    let add = |history: &mut History, path: &Utf8PathBuf| {
        let run = Run::load(path)?;
        merge::start_time(&run, path).map(|_| history.add(&run))
    };
    let mut latest = if let [only] = paths {
        let only = StoredRun::load(only)?;
        history.add(&only.run);
        only
    } else {
        paths.iter().try_for_each(|path| add(&mut history, path))?;
        join_current(paths, &history, max_age)?
    };
    past.iter().try_for_each(|path| add(&mut history, path))?;
    latest.run.notes.extend(dropped_cells(&latest.run, &history));
    Ok((latest, history))
}

fn join_current(paths: &[Utf8PathBuf], history: &History, max_age: Duration) -> Result<StoredRun> {
    let load = |run: usize| StoredRun::load(&paths[run]).map(|it| (paths[run].as_path(), it));
    let mut current: Vec<_> = history.current().into_iter().map(load).try_collect()?;
    // An earlier night that ended before its first cell shares no cell with any other, yet is past.
    let latest = merge::start_time(&current[0].1.run, current[0].0)?;
    current.retain(|(path, StoredRun { run, .. })| {
        let age = merge::start_time(run, path).ok().and_then(|it| latest.duration_since(it).ok());
        undelivered::never_planned(run).is_none() || age.is_none_or(|age| age <= max_age)
    });
    let (paths, mut parts): (Vec<_>, Vec<_>) = current.into_iter().unzip();
    let newest = &parts[0].run;
    // A merged run already says what it lacks, and no other run may fill that in.
    let is_merged = !undelivered::describe(newest).is_empty();
    // The history of one shard can be shown alone, but not if earlier runs had other cells too.
    let lacks_shards = !newest.missing_shards().is_empty()
        && history.cell_count() > newest.cells.len() + newest.missing.len();
    if is_merged || parts.len() == 1 && !lacks_shards {
        return Ok(parts.swap_remove(0));
    }
    let shown = parts.len() - merge::discard_stale(&mut parts, &paths, max_age)?.len();
    let mut joined = merge::join(parts, &[], &[]);
    let note = || format!("{shown} runs with no cell in common are shown as one");
    joined.run.notes.extend((shown > 1).then(note));
    Ok(joined)
}

/// A note on the cells that the run before this one tested, and that this one did not even plan.
fn dropped_cells(run: &Run, history: &History) -> Option<String> {
    let (started, tested) = history.tested_before(&run.started)?;
    let planned: HashSet<_> = run.cells.iter().map(Cell::key).chain(run.missing.clone()).collect();
    let dropped = tested.filter(|key| !planned.contains(key)).collect_vec();
    let scenarios = text::some_of(dropped.iter().map(|key| &key.scenario).sorted().dedup(), 6);
    let cells = text::count(dropped.len(), "cell");
    (!dropped.is_empty())
        .then(|| format!("this run lacks {cells} that the run of {started} tested: {scenarios}"))
}
