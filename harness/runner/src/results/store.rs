//! The folder of a run that is under way.

use std::collections::BTreeMap;
use std::mem::take;

use camino::Utf8Path;
use itertools::{Itertools, chain};
use serde_json::Value;
use warpcheck_core::model::{Cell, CellKey, Observed, Run};
use warpcheck_core::results::{JOURNAL, Journal, RunFolder, not_started};
use warpcheck_core::support::{Error, Result, files};

use super::setup::Setup;

pub struct Store {
    folder: RunFolder,
    /// The run without its cells, which are in `cells` until it is saved.
    run: Run,
    /// The place in `cells` of each planned cell.
    places: BTreeMap<CellKey, usize>,
    /// In the plan's order. Cells are large, so they lie from the start in the list that the run gets.
    cells: Vec<Option<Cell>>,
    /// The results of the run that this one resumes, until their cells have been tested again or
    /// taken over.
    earlier: BTreeMap<CellKey, Cell>,
    setup: Value,
    journal: fs_err::File,
}

impl Store {
    pub fn open(
        folder: RunFolder,
        mut run: Run,
        planned: Vec<CellKey>,
        setup: Setup,
        resumes: bool,
    ) -> Result<Self> {
        let earlier = if resumes && folder.has_run() {
            earlier_results(folder.path(), &mut run, &planned, &setup)?
        } else {
            BTreeMap::new()
        };
        let setup = serde_json::json!(setup);
        let journal = Journal::start(folder.path(), &setup, earlier.values())?;
        Run { missing: planned.clone(), ..run.clone() }.save(folder.path())?;
        let cells = planned.iter().map(|_| None).collect();
        let places = planned.into_iter().zip(0..).collect();
        Ok(Self { folder, run, places, cells, earlier, setup, journal })
    }

    pub fn earlier(&self) -> &BTreeMap<CellKey, Cell> {
        &self.earlier
    }

    /// The cell is kept in memory even if the disk refuses it.
    pub fn add(&mut self, mut cell: Cell, transcripts: &[(String, String)]) -> Result<()> {
        let written = transcripts
            .iter()
            .try_for_each(|(path, text)| files::replace(&self.folder.path().join(path), text));
        if written.is_err() {
            cell = cell.map_observed(|it| Observed { transcript: None, ..it });
        }
        if cell.outcome().is_tested() || !transcripts.is_empty() {
            self.earlier.remove(&cell.key());
        }
        let appended = Journal::append(&mut self.journal, &cell);
        if let Some(&place) = self.places.get(&cell.key()) {
            self.cells[place] = Some(cell);
        }
        Ok(appended.and(written)?)
    }

    /// Takes the run out of the store, with its cells in the plan's order.
    pub fn take_run(&mut self) -> Run {
        let empty = take(&mut self.places).into_iter().filter(|(_, at)| self.cells[*at].is_none());
        let missing = empty.sorted_by_key(|(_, place)| *place).map(|(key, _)| key).collect();
        #[expect(
            clippy::filter_map_identity,
            reason = "unlike `flatten`, it reuses the allocation"
        )]
        let cells = take(&mut self.cells).into_iter().filter_map(|cell| cell).collect();
        Run { cells, missing, ..take(&mut self.run) }
    }

    /// The transcripts of an unfinished run that this one replaces go only now, since `--reuse` may
    /// name the same folder.
    pub fn save(self, run: &Run) -> Result<RunFolder> {
        self.folder.save(run, self.earlier.values())?;
        Journal::start(self.folder.path(), &self.setup, self.earlier.values())?;
        Ok(self.folder)
    }
}

/// The cells of the run in `folder` that tested something.
fn earlier_results(
    folder: &Utf8Path,
    run: &mut Run,
    planned: &[CellKey],
    setup: &Setup,
) -> Result<BTreeMap<CellKey, Cell>> {
    let refuse = |what: &str| {
        Error::input(format!("cannot resume {folder}: {what} since that run; run without --resume"))
    };
    let mut earlier = Run::load(folder)?;
    earlier.missing.retain(|key| *key != not_started());
    if earlier.cells.is_empty() && earlier.missing.is_empty() {
        return Ok(BTreeMap::new());
    }
    let keys = chain(earlier.cells.iter().map(Cell::key), earlier.missing.clone());
    if earlier.shards != run.shards || !keys.sorted().eq(planned.iter().cloned().sorted()) {
        return Err(refuse("the plan has changed"));
    }
    let journal = Journal::read(folder)
        .map_err(|error| refuse(&format!("{JOURNAL} has gone or been damaged")).caused_by(error))?;
    if !serde_json::from_value(journal.setup).is_ok_and(|earlier| setup.continues(&earlier)) {
        return Err(refuse(
            "the driver, the baseline, a pinned version or a file of the matrix has changed",
        ));
    }
    run.notes.push(format!("this resumes the run that began at {}", earlier.started));
    (run.started, run.seconds) = (earlier.started, earlier.seconds);
    // The reproducers stay until `explore` has made new ones.
    run.defects = earlier.defects;
    let tested = chain(journal.earlier, earlier.cells).filter(|cell| cell.outcome().is_tested());
    Ok(tested.map(|cell| (cell.key(), cell)).collect())
}
