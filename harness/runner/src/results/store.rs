//! The folder of a run that is under way.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::mem::take;

use camino::{Utf8Path, Utf8PathBuf};
use itertools::{Itertools, chain};
use serde_json::Value;
use warpcheck_core::model::{Cell, CellKey, Run};
use warpcheck_core::results::{FILE, JOURNAL, Journal};
use warpcheck_core::support::{Error, Result, files};

use super::setup::Setup;

pub struct Store {
    folder: Utf8PathBuf,
    /// The run without its cells, which are in `cells` until it is saved.
    run: Run,
    /// Every planned cell, in the plan's order.
    planned: Vec<CellKey>,
    cells: BTreeMap<CellKey, Cell>,
    /// The results of the run that this one resumes, until their cells have been tested again or
    /// taken over.
    earlier: BTreeMap<CellKey, Cell>,
    /// A folder that held no run may hold files of the user's, which must stay.
    replaces_a_run: bool,
    setup: Value,
    journal: fs_err::File,
    _lock: File,
}

impl Store {
    pub fn open(
        folder: &Utf8Path,
        mut run: Run,
        planned: Vec<CellKey>,
        setup: Setup,
        resumes: bool,
    ) -> Result<Self> {
        fs_err::create_dir_all(folder)?;
        let lock = File::from(fs_err::File::open(folder)?);
        if let Err(std::fs::TryLockError::WouldBlock) = lock.try_lock() {
            return Err(Error::input(format!(
                "another run is writing to {folder}; give this one its own --out"
            )));
        }
        let replaces_a_run = folder.join(FILE).exists();
        let earlier = if resumes && replaces_a_run {
            earlier_results(folder, &mut run, &planned, &setup)?
        } else {
            BTreeMap::new()
        };
        let setup = serde_json::json!(setup);
        let journal = Journal::start(folder, &setup, earlier.values())?;
        Run { missing: planned.clone(), ..run.clone() }.save(folder)?;
        let (folder, cells) = (folder.to_owned(), BTreeMap::new());
        Ok(Self {
            folder,
            run,
            planned,
            cells,
            earlier,
            replaces_a_run,
            setup,
            journal,
            _lock: lock,
        })
    }

    pub fn earlier(&self) -> &BTreeMap<CellKey, Cell> {
        &self.earlier
    }

    /// The cell is kept in memory even if the disk refuses it.
    pub fn add(&mut self, mut cell: Cell, transcripts: &[(String, String)]) -> Result<()> {
        let written = transcripts
            .iter()
            .try_for_each(|(path, text)| files::replace(&self.folder.join(path), text));
        if written.is_err() {
            cell.transcript = None;
        }
        if cell.outcome.is_tested() || !transcripts.is_empty() {
            self.earlier.remove(&cell.key());
        }
        let appended = Journal::append(&mut self.journal, &cell);
        self.cells.insert(cell.key(), cell);
        Ok(appended.and(written)?)
    }

    /// Takes the run out of the store, with its cells in the plan's order.
    pub fn take_run(&mut self) -> Run {
        let result = |key: CellKey| self.cells.remove(&key).ok_or(Box::new(key));
        let (cells, missing): (_, Vec<_>) =
            take(&mut self.planned).into_iter().map(result).partition_result();
        Run { cells, missing: missing.into_iter().map(|key| *key).collect(), ..take(&mut self.run) }
    }

    pub fn finish(self, run: &Run) -> Result<()> {
        run.save(&self.folder)?;
        if self.replaces_a_run {
            remove_other_transcripts(&self.folder, chain(&run.cells, self.earlier.values()))?;
        }
        Ok(Journal::start(&self.folder, &self.setup, self.earlier.values()).map(drop)?)
    }
}

/// Removes the transcripts of the run that this one has replaced. That waits for the end, since
/// `--reuse` may name the same folder.
fn remove_other_transcripts<'a>(
    folder: &Utf8Path,
    cells: impl Iterator<Item = &'a Cell>,
) -> Result<()> {
    let paths = |cell: &'a Cell| {
        chain(&cell.tries, &cell.shared_try).flat_map(|one| &one.transcript).chain(&cell.transcript)
    };
    let kept: BTreeSet<_> = cells.flat_map(paths).map(|path| folder.join(path)).collect();
    for entry in folder.join("transcripts").read_dir_utf8().into_iter().flatten().flatten() {
        if entry.file_name().ends_with(".mi") && !kept.contains(entry.path()) {
            fs_err::remove_file(entry.path())?;
        }
    }
    Ok(())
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
    let earlier = Run::load(folder)?;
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
    let tested = chain(journal.earlier, earlier.cells).filter(|cell| cell.outcome.is_tested());
    Ok(tested.map(|cell| (cell.key(), cell)).collect())
}
