//! The transcripts that go into the page: as many as a browser can load quickly.

use std::collections::{BTreeMap, HashMap};
use std::io::{self, Read, Seek, SeekFrom};

use fs_err::File;

use crate::catalogue::Cause;
use crate::model::{Cell, Outcome};
use crate::report::StoredRun;
use crate::report::cell::is_unexpected;

const TOTAL_BYTES: usize = 24 << 20;
/// The page holds this much from the start and from the end of a long transcript.
const END_BYTES: u64 = 64 << 10;

#[derive(Default)]
pub struct Transcripts<'a> {
    /// The cells in the order in which their transcripts are taken.
    queue: BTreeMap<(bool, usize, String), &'a Cell>,
    /// How many cells of each kind were offered, so that no one kind fills the page.
    offered: HashMap<(bool, Outcome, Option<Cause>), usize>,
}

impl<'a> Transcripts<'a> {
    pub fn offer(&mut self, id: &str, cell: &'a Cell) {
        let rank =
            self.offered.entry((is_unexpected(cell), cell.outcome, cell.cause())).or_default();
        *rank += 1;
        let uneventful = cell.outcome == Outcome::Pass && !is_unexpected(cell);
        self.queue.insert((uneventful, *rank, id.to_owned()), cell);
    }

    /// The transcripts that fit, by their cell's id.
    pub fn read(self, stored: &StoredRun) -> BTreeMap<String, String> {
        let mut texts = BTreeMap::new();
        let mut bytes = 0;
        for ((_, _, id), cell) in self.queue {
            if bytes > TOTAL_BYTES {
                break;
            }
            if let Some(text) = stored.transcript(cell).and_then(|file| read_ends(file).ok()) {
                bytes += text.len();
                texts.insert(id, text);
            }
        }
        texts
    }
}

fn read_ends(mut file: File) -> io::Result<String> {
    let left_out = file.metadata()?.len().saturating_sub(2 * END_BYTES);
    let mut bytes = Vec::new();
    file.by_ref().take(END_BYTES).read_to_end(&mut bytes)?;
    if left_out > 0 {
        bytes.extend(format!("\n[{left_out} bytes are left out of this page]\n").bytes());
        file.seek(SeekFrom::Start(END_BYTES + left_out))?;
    }
    file.take(END_BYTES).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
