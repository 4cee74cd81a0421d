//! The journal beside `run.json`. Each finished cell is appended to it at once, so that `kill -9`
//! loses none.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Write};

use camino::Utf8Path;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::model::{Cell, Run};
use crate::support::{files, format};

pub const JOURNAL: &str = "journal.jsonl";
const FORMAT: u32 = 1;

/// The first line. It outlasts the run, so that `--resume` can always check it.
#[derive(Serialize, Deserialize)]
struct Header {
    format: u32,
    setup: Value,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Line {
    Earlier { earlier: Cell },
    Finished(Cell),
}

#[derive(Default)]
pub struct Journal {
    /// What the runner needs to know of the run's circumstances.
    pub setup: Value,
    pub finished: Vec<Cell>,
    /// Cells of the run that this one resumes, which have not yet been shown to hold still.
    pub earlier: Vec<Cell>,
}

impl Journal {
    pub fn read(folder: &Utf8Path) -> io::Result<Self> {
        let path = folder.join(JOURNAL);
        let mut lines = BufReader::new(fs_err::File::open(&path)?).split(b'\n');
        let header =
            serde_json::from_slice::<Header>(&lines.next().transpose()?.unwrap_or_default());
        let header = header.map_err(|_| io::Error::other(format!("{path} is damaged")))?;
        format::check(header.format, FORMAT)
            .map_err(|newer| io::Error::other(format!("{path}: {newer}")))?;
        let mut journal = Self { setup: header.setup, ..Self::default() };
        for line in lines {
            match serde_json::from_slice(&line?) {
                Ok(Line::Earlier { earlier }) => journal.earlier.push(earlier),
                Ok(Line::Finished(cell)) => journal.finished.push(cell),
                // A kill can cut a line short. Its cell stays missing.
                Err(_) => {}
            }
        }
        Ok(journal)
    }

    /// Whether the file begins as a journal of any format does.
    pub(super) fn has_header(path: &Utf8Path) -> bool {
        let header = |file| {
            Header::deserialize(&mut serde_json::Deserializer::from_reader(BufReader::new(file)))
        };
        fs_err::File::open(path).is_ok_and(|file| header(file).is_ok())
    }

    /// Starts the journal anew, and returns it open for [`Self::append`].
    pub fn start<'a>(
        folder: &Utf8Path,
        setup: &Value,
        mut earlier: impl Iterator<Item = &'a Cell>,
    ) -> io::Result<fs_err::File> {
        files::replace_with(&folder.join(JOURNAL), |file| {
            writeln!(
                file,
                "{}",
                serde_json::json!(Header { format: FORMAT, setup: setup.clone() })
            )?;
            earlier
                .try_for_each(|cell| writeln!(file, "{}", serde_json::json!({ "earlier": cell })))
        })?;
        fs_err::OpenOptions::new().append(true).open(folder.join(JOURNAL))
    }

    pub fn append(file: &mut fs_err::File, cell: &Cell) -> io::Result<()> {
        let mut line = serde_json::to_vec(cell)?;
        line.push(b'\n');
        file.write_all(&line)
    }

    /// Gives `run` those of its missing cells that had finished when it was killed.
    pub(super) fn complete(self, run: &mut Run) {
        let mut finished: BTreeMap<_, _> =
            self.finished.into_iter().map(|cell| (cell.key(), cell)).collect();
        let known = run.cells.len();
        run.missing.retain(|key| finished.remove(key).map(|cell| run.cells.push(cell)).is_none());
        if run.cells.len() > known {
            run.notes.push(format!(
                "the run was killed or is still going, so its finished cells come from {JOURNAL}; \
                 --resume completes it"
            ));
        }
    }
}
