//! A run's folder. Each finished cell goes into a journal at once, so that `kill -9` loses none.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufRead, BufReader, Write};

use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

use super::setup::Setup;
use crate::model::{Cell, CellKey, Outcome, Run};
use crate::results::FILE;
use crate::support::{Error, Result, files};

const JOURNAL: &str = "journal.jsonl";
const JOURNAL_FORMAT: u32 = 1;

/// The journal's first line. A cell follows on each of the others.
#[derive(Serialize, Deserialize)]
struct Header {
    format: u32,
    setup: Setup,
}

pub struct Store {
    folder: Utf8PathBuf,
    /// With no cell: those are in `cells` until it is saved.
    pub run: Run,
    /// Every planned cell, in the plan's order.
    planned: Vec<CellKey>,
    cells: BTreeMap<CellKey, Cell>,
    journal: fs_err::File,
    /// Of the journal's first line, which outlasts the run so that `--resume` can always check it.
    header_size: u64,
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
        let cells = if resumes && folder.join(FILE).exists() {
            finished_cells(folder, &mut run, &planned, &setup)?
        } else {
            clear(folder)?;
            BTreeMap::new()
        };
        let header = format!("{}\n", serde_json::json!(Header { format: JOURNAL_FORMAT, setup }));
        files::replace_with(&folder.join(JOURNAL), |file| {
            file.write_all(header.as_bytes())?;
            cells.values().try_for_each(|cell| writeln!(file, "{}", serde_json::json!(cell)))
        })?;
        let journal = fs_err::OpenOptions::new().append(true).open(folder.join(JOURNAL))?;
        let header_size = header.len() as u64;
        let store = Self {
            folder: folder.to_owned(),
            run,
            planned,
            cells,
            journal,
            header_size,
            _lock: lock,
        };
        store.whole().save(folder)?;
        Ok(store)
    }

    pub fn has(&self, key: &CellKey) -> bool {
        self.cells.contains_key(key)
    }

    /// The cell is kept in memory even if the disk refuses it.
    pub fn add(&mut self, mut cell: Cell, transcripts: &[(String, String)]) -> Result<()> {
        let written = transcripts
            .iter()
            .try_for_each(|(path, text)| files::replace(&self.folder.join(path), text));
        if written.is_err() {
            cell.transcript = None;
        }
        let line = format!("{}\n", serde_json::json!(cell));
        self.cells.insert(cell.key(), cell);
        Ok(self.journal.write_all(line.as_bytes()).and(written)?)
    }

    /// The run as it stands.
    pub fn whole(&self) -> Run {
        let cells = self.planned.iter().filter_map(|key| self.cells.get(key).cloned()).collect();
        let missing = self.planned.iter().filter(|key| !self.has(key)).cloned().collect();
        Run { cells, missing, ..self.run.clone() }
    }

    pub fn finish(self, run: &Run) -> Result<()> {
        run.save(&self.folder)?;
        Ok(self.journal.set_len(self.header_size)?)
    }
}

/// Removes an earlier run, and nothing else that the folder may hold.
fn clear(folder: &Utf8Path) -> Result<()> {
    if folder.join(FILE).exists() {
        fs_err::remove_file(folder.join(FILE))?;
        for entry in folder.join("transcripts").read_dir_utf8().into_iter().flatten().flatten() {
            if entry.file_name().ends_with(".mi") {
                fs_err::remove_file(entry.path())?;
            }
        }
    }
    Ok(())
}

/// The cells of the earlier run that need not run again. An error is not finished.
fn finished_cells(
    folder: &Utf8Path,
    run: &mut Run,
    planned: &[CellKey],
    setup: &Setup,
) -> Result<BTreeMap<CellKey, Cell>> {
    let refuse = |what: &str| {
        Error::input(format!("cannot resume {folder}: {what} since that run; run without --resume"))
    };
    let earlier = Run::load(folder)?;
    let mut keys: Vec<_> =
        earlier.cells.iter().map(Cell::key).chain(earlier.missing.clone()).collect();
    let mut planned = planned.to_vec();
    keys.sort();
    planned.sort();
    if earlier.shards != run.shards || keys != planned {
        return Err(refuse("the plan has changed"));
    }
    let Ok(journal) = File::open(folder.join(JOURNAL)) else {
        return Err(refuse(&format!("{JOURNAL} has gone")));
    };
    let mut lines = BufReader::new(journal).lines().map_while(Result::ok);
    let header = lines.next().and_then(|line| serde_json::from_str::<Header>(&line).ok());
    if header.is_none_or(|header| header.format > JOURNAL_FORMAT || !setup.continues(&header.setup))
    {
        return Err(refuse(
            "the driver, the baseline, a pinned version or a file of the matrix has changed",
        ));
    }
    run.notes.push(format!("this resumes the run that began at {}", earlier.started));
    (run.started, run.seconds) = (earlier.started, earlier.seconds);
    // The last line may be cut.
    let journalled = lines.filter_map(|line| serde_json::from_str::<Cell>(&line).ok());
    let cells = earlier.cells.into_iter().chain(journalled);
    let finished = cells.filter(|cell| cell.outcome != Outcome::Error);
    Ok(finished.map(|cell| (cell.key(), cell)).collect())
}
