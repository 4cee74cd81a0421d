//! The results of another run, and the rules by which `--reuse` takes them over.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use camino::Utf8Path;
use itertools::Itertools;
use warpcheck_core::model::{Cell, CellKey, Observed, Outcome, Run, Verdict};
use warpcheck_core::results;
use warpcheck_core::support::Result;

use super::policy::{self, Finished};

type Results = BTreeMap<CellKey, (Cell, PathBuf)>;

pub struct Reusable {
    /// Each with the real path of its run's folder. In each cell, `reused` says when it really ran.
    cells: Results,
    max_age: Duration,
}

/// Which of a stack's earlier results still speak for it, by what its smoke cell has just shown.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Trust {
    All,
    /// The stack works, but the other run has no smoke cell to say that it did so then.
    Passes,
    Nothing,
}

impl Reusable {
    /// The results at `path`, and those of the finished run that is kept beside an unfinished one.
    /// `None` if there is no run, as on the first night. Given a `node`, it keeps only that machine's
    /// results.
    pub fn load(path: &Utf8Path, max_age: Duration, node: Option<&str>) -> Result<Option<Self>> {
        let latest = read(path, node)?;
        let is_whole_folder = !path.is_file() || path.file_name() == Some(results::FILE);
        let previous = results::folder(path).join(results::PREVIOUS);
        let kept = if is_whole_folder && previous.is_dir() { read(&previous, node)? } else { None };
        if latest.is_none() && kept.is_none() {
            return Ok(None);
        }
        let cells = overlay(kept.unwrap_or_default(), latest.unwrap_or_default());
        Ok(Some(Self { cells, max_age }))
    }

    /// The earlier result of a cell, if it is of a kind that may be reused.
    pub fn candidate(&self, key: &CellKey) -> Option<&Cell> {
        self.earlier(key).filter(|cell| may_reuse(cell, SystemTime::now(), self.max_age))
    }

    pub fn trust(&self, smoke: &Cell) -> Trust {
        trust(self.earlier(&smoke.key()), smoke)
    }

    fn earlier(&self, key: &CellKey) -> Option<&Cell> {
        self.cells.get(key).map(|(cell, _)| cell)
    }

    /// The cell with its transcripts. `None` if one of those is lost, so that the cell is run.
    pub fn take(&self, mut cell: Cell) -> Option<Finished> {
        let key = cell.key();
        let (_, folder) = self.cells.get(&key)?;
        let paths = cell.transcripts_mut().flatten().flatten();
        // The tries are numbered first, and the cell's own transcript is that of one of them.
        let mut paths = paths.collect_vec();
        if paths.len() > 1 {
            paths.rotate_left(1);
        }
        let old = paths.iter().map(|path| path.to_string()).unique().collect_vec();
        let read = |(path, number): (&String, usize)| {
            let text = std::io::read_to_string(results::open_transcript(folder, path)?).ok()?;
            Some((policy::transcript_path(&key, number), text))
        };
        let transcripts: Vec<_> = old.iter().zip(1..).map(read).collect::<Option<_>>()?;
        for path in paths {
            path.clone_from(&transcripts[old.iter().position(|it| it == path)?].0);
        }
        Some(Finished { cell, transcripts, error: None, is_taken_over: true })
    }
}

fn read(path: &Utf8Path, node: Option<&str>) -> Result<Option<Results>> {
    if !path.is_file() && !path.join(results::FILE).try_exists()? {
        return Ok(None);
    }
    let Run { mut cells, started, .. } = Run::load(path)?;
    cells.retain(|cell| node.is_none() || cell.node_name() == node);
    let folder = Utf8Path::new(".").join(results::folder(path)).canonicalize()?;
    let dated = |cell: Cell| {
        let reused = Some(cell.reused.clone().unwrap_or_else(|| started.clone()));
        let cell = cell.map_observed(|it| Observed { reused, shared_try: None, ..it });
        (cell.key(), (cell, folder.clone()))
    };
    Ok(Some(cells.into_iter().map(dated).collect()))
}

/// The `latest` results, and the `kept` ones for the cells that those did not test. A stack on which
/// the two runs disagree has changed between them, so none of its kept results hold.
fn overlay(mut kept: Results, mut latest: Results) -> Results {
    latest.retain(|key, (cell, _)| cell.outcome().is_tested() || !kept.contains_key(key));
    let disagrees = |(key, (cell, _)): &(&CellKey, &(Cell, PathBuf))| {
        kept.get(key).is_some_and(|(before, _)| !shows_the_same(before, cell))
    };
    let changed = latest.iter().filter(disagrees).map(|(key, _)| &key.stack).unique().collect_vec();
    kept.retain(|key, _| !changed.contains(&&key.stack));
    kept.extend(latest);
    kept
}

impl Trust {
    pub fn covers(self, earlier: &Cell) -> bool {
        self == Self::All || self == Self::Passes && earlier.outcome() == Outcome::Pass
    }
}

fn is_steady(cell: &Cell) -> bool {
    cell.outcome().is_tested() && cell.verdict() != Verdict::Flaky && !cell.known_flaky()
}

/// A result whose time cannot be read, or lies in the future, has no known age.
fn may_reuse(cell: &Cell, now: SystemTime, max_age: Duration) -> bool {
    let ran = cell.reused.as_deref().and_then(|time| humantime::parse_rfc3339(time).ok());
    let age = ran.and_then(|ran| now.duration_since(ran).ok());
    is_steady(cell) && age.is_some_and(|age| age <= max_age)
}

fn shows_the_same(one: &Cell, other: &Cell) -> bool {
    one.has_same_result(other)
        && one.facts.libcuda_sha256 == other.facts.libcuda_sha256
        && one.facts.backend_sha256 == other.facts.backend_sha256
}

fn trust(earlier: Option<&Cell>, smoke: &Cell) -> Trust {
    match earlier {
        _ if !is_steady(smoke) => Trust::Nothing,
        Some(earlier) if is_steady(earlier) && shows_the_same(earlier, smoke) => Trust::All,
        None if smoke.outcome() == Outcome::Pass => Trust::Passes,
        _ => Trust::Nothing,
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;
    use warpcheck_core::model::Outcome::{Error, Fail, Hang, Pass, Skipped, Unsupported};
    use warpcheck_core::model::{StackKey, StoredCell};

    use super::*;

    const NOW: &str = "2026-03-08T02:00:00Z";

    fn cell(outcome: Outcome) -> Cell {
        let key = CellKey { stack: StackKey::default(), scenario: "smoke".into() };
        Cell::from(StoredCell { reused: Some(NOW.into()), ..StoredCell::new(key, outcome, true) })
    }

    fn flaky() -> Cell {
        Cell::from(StoredCell { verdict: Verdict::Flaky, ..cell(Fail).into() })
    }

    fn of(time: &str) -> Cell {
        Cell::from(StoredCell { reused: Some(time.into()), ..cell(Pass).into() })
    }

    #[rstest]
    #[case(cell(Pass), true)]
    #[case(cell(Hang), true)]
    #[case(cell(Error), false)]
    #[case(cell(Skipped), false)]
    #[case(cell(Unsupported), false)]
    #[case(flaky(), false)]
    #[case(Cell::from(StoredCell { known_flaky: true, ..cell(Pass).into() }), false)]
    #[case::at_the_limit(of("2026-03-01T02:00:00Z"), true)]
    #[case::past_it(of("2026-03-01T01:59:59Z"), false)]
    #[case::in_the_future(of("2026-03-09T02:00:00Z"), false)]
    #[case::of_no_time(of(""), false)]
    fn only_a_steady_and_recent_result_is_reused(#[case] earlier: Cell, #[case] is_reused: bool) {
        let (now, week) = (humantime::parse_rfc3339(NOW).unwrap(), Duration::from_secs(7 * 86400));
        assert_eq!(may_reuse(&earlier, now, week), is_reused);
    }

    #[rstest]
    #[case::not_reached(Error, &["kept", "kept"])]
    #[case::the_same(Pass, &["kept", "latest"])]
    #[case::changed(Fail, &["latest"])]
    fn the_kept_run_fills_in_only_while_the_stack_is_the_same(
        #[case] smoke: Outcome,
        #[case] folders: &[&str],
    ) {
        let in_folder = |cell: Cell, folder: &str| (cell.key(), (cell, PathBuf::from(folder)));
        let other = Cell::from(StoredCell { scenario: "other".into(), ..cell(Pass).into() });
        let kept = [in_folder(other, "kept"), in_folder(cell(Pass), "kept")];
        let results = overlay(kept.into(), [in_folder(cell(smoke), "latest")].into());
        assert_eq!(results.values().map(|(_, folder)| folder).collect_vec(), folders);
    }

    #[rstest]
    #[case::the_same(Some(cell(Pass)), cell(Pass), Trust::All)]
    #[case::still_dead(Some(cell(Fail)), cell(Fail), Trust::All)]
    #[case::broken_since(Some(cell(Pass)), cell(Fail), Trust::Nothing)]
    #[case::fixed_since(Some(cell(Fail)), cell(Pass), Trust::Nothing)]
    #[case::another_snapshot(Some(cell(Pass)), Cell::from(StoredCell { snapshot: Some("x".into()), ..cell(Pass).into() }), Trust::Nothing)]
    #[case::flaky_now(Some(cell(Fail)), flaky(), Trust::Nothing)]
    #[case::flaky_then(Some(flaky()), cell(Fail), Trust::Nothing)]
    #[case::never_ran(Some(cell(Error)), cell(Error), Trust::Nothing)]
    #[case::not_run_then(None, cell(Pass), Trust::Passes)]
    #[case::not_run_then_and_dead(None, cell(Fail), Trust::Nothing)]
    fn the_smoke_cell_decides_for_its_stack(
        #[case] earlier: Option<Cell>,
        #[case] smoke: Cell,
        #[case] expected: Trust,
    ) {
        assert_eq!(trust(earlier.as_ref(), &smoke), expected);
    }
}
