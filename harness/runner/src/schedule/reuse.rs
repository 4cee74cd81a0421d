//! The results of another run, and the rules by which `--reuse` takes them over.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use camino::Utf8Path;
use itertools::Itertools;
use warpcheck_core::model::{Cell, CellKey, Outcome, Run, Verdict};
use warpcheck_core::results;
use warpcheck_core::support::Result;

use super::policy::{self, Finished};

pub struct Reusable {
    folder: PathBuf,
    /// In each of these, `reused` says when it really ran.
    cells: BTreeMap<CellKey, Cell>,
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
    /// `None` if there is no run at `path`, as on the first night. Given a `node`, it keeps only
    /// that machine's results.
    pub fn load(path: &Utf8Path, max_age: Duration, node: Option<&str>) -> Result<Option<Self>> {
        if !path.is_file() && !path.join(results::FILE).try_exists()? {
            return Ok(None);
        }
        let Run { mut cells, started, .. } = Run::load(path)?;
        cells.retain(|cell| node.is_none() || cell.node_name() == node);
        let dated = |mut cell: Cell| {
            cell.reused.get_or_insert_with(|| started.clone());
            (cell.key(), Cell { shared_try: None, ..cell })
        };
        let folder = Utf8Path::new(".").join(results::folder(path)).canonicalize()?;
        Ok(Some(Self { folder, cells: cells.into_iter().map(dated).collect(), max_age }))
    }

    /// The earlier result of a cell, if it is of a kind that may be reused.
    pub fn candidate(&self, key: &CellKey) -> Option<&Cell> {
        self.cells.get(key).filter(|cell| may_reuse(cell, SystemTime::now(), self.max_age))
    }

    pub fn trust(&self, smoke: &Cell) -> Trust {
        trust(self.cells.get(&smoke.key()), smoke)
    }

    /// The cell with its transcripts. `None` if one of those is lost, so that the cell is run.
    pub fn take(&self, mut cell: Cell) -> Option<Finished> {
        let key = cell.key();
        let of_tries = cell.tries.iter_mut().map(|one| &mut one.transcript);
        let paths = of_tries.chain([&mut cell.transcript]).flatten().collect_vec();
        let old = paths.iter().map(|path| path.to_string()).unique().collect_vec();
        let read = |(path, number): (&String, usize)| {
            let text =
                std::io::read_to_string(results::open_transcript(&self.folder, path)?).ok()?;
            Some((policy::transcript_path(&key, number), text))
        };
        let transcripts: Vec<_> = old.iter().zip(1..).map(read).collect::<Option<_>>()?;
        for path in paths {
            path.clone_from(&transcripts[old.iter().position(|it| it == path)?].0);
        }
        Some(Finished { cell, transcripts, error: None, is_taken_over: true })
    }
}

impl Trust {
    pub fn covers(self, earlier: &Cell) -> bool {
        self == Self::All || self == Self::Passes && earlier.outcome == Outcome::Pass
    }
}

fn is_steady(cell: &Cell) -> bool {
    cell.outcome.is_tested() && cell.verdict != Verdict::Flaky && !cell.known_flaky
}

/// A result whose time cannot be read, or lies in the future, has no known age.
fn may_reuse(cell: &Cell, now: SystemTime, max_age: Duration) -> bool {
    let ran = cell.reused.as_deref().and_then(|time| humantime::parse_rfc3339(time).ok());
    let age = ran.and_then(|ran| now.duration_since(ran).ok());
    is_steady(cell) && age.is_some_and(|age| age <= max_age)
}

fn trust(earlier: Option<&Cell>, smoke: &Cell) -> Trust {
    let shown = |cell: &Cell| {
        let libraries = (cell.facts.libcuda_sha256.clone(), cell.facts.backend_sha256.clone());
        (cell.outcome, cell.cause(), cell.failed_checks.clone(), cell.snapshot.clone(), libraries)
    };
    match earlier {
        _ if !is_steady(smoke) => Trust::Nothing,
        Some(earlier) if is_steady(earlier) && shown(earlier) == shown(smoke) => Trust::All,
        None if smoke.outcome == Outcome::Pass => Trust::Passes,
        _ => Trust::Nothing,
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;
    use warpcheck_core::model::Outcome::{Error, Fail, Hang, Pass, Skipped, Unsupported};
    use warpcheck_core::model::StackKey;

    use super::*;

    const NOW: &str = "2026-03-08T02:00:00Z";

    fn cell(outcome: Outcome) -> Cell {
        let key = CellKey { stack: StackKey::default(), scenario: "smoke".into() };
        Cell { reused: Some(NOW.into()), ..Cell::new(key, outcome, true) }
    }

    fn flaky() -> Cell {
        Cell { verdict: Verdict::Flaky, ..cell(Fail) }
    }

    fn of(time: &str) -> Cell {
        Cell { reused: Some(time.into()), ..cell(Pass) }
    }

    #[rstest]
    #[case(cell(Pass), true)]
    #[case(cell(Hang), true)]
    #[case(cell(Error), false)]
    #[case(cell(Skipped), false)]
    #[case(cell(Unsupported), false)]
    #[case(flaky(), false)]
    #[case(Cell { known_flaky: true, ..cell(Pass) }, false)]
    #[case::at_the_limit(of("2026-03-01T02:00:00Z"), true)]
    #[case::past_it(of("2026-03-01T01:59:59Z"), false)]
    #[case::in_the_future(of("2026-03-09T02:00:00Z"), false)]
    #[case::of_no_time(of(""), false)]
    fn only_a_steady_and_recent_result_is_reused(#[case] earlier: Cell, #[case] is_reused: bool) {
        let (now, week) = (humantime::parse_rfc3339(NOW).unwrap(), Duration::from_secs(7 * 86400));
        assert_eq!(may_reuse(&earlier, now, week), is_reused);
    }

    #[rstest]
    #[case::the_same(Some(cell(Pass)), cell(Pass), Trust::All)]
    #[case::still_dead(Some(cell(Fail)), cell(Fail), Trust::All)]
    #[case::broken_since(Some(cell(Pass)), cell(Fail), Trust::Nothing)]
    #[case::fixed_since(Some(cell(Fail)), cell(Pass), Trust::Nothing)]
    #[case::another_snapshot(Some(cell(Pass)), Cell { snapshot: Some("x".into()), ..cell(Pass) }, Trust::Nothing)]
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
