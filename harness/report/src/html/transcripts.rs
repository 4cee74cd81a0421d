//! The transcripts that go into the page: as many as a browser can load quickly.

use std::collections::{BTreeMap, HashMap};

use warpcheck_core::catalogue::Cause;
use warpcheck_core::model::{Cell, Outcome};

use crate::StoredRun;
use crate::cell::is_unexpected;

const TOTAL_BYTES: usize = 24 << 20;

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
            self.offered.entry((is_unexpected(cell), cell.outcome(), cell.cause())).or_default();
        *rank += 1;
        let uneventful = cell.outcome() == Outcome::Pass && !is_unexpected(cell);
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
            if let Some(text) = stored.transcript(cell) {
                bytes += text.len();
                texts.insert(id, text);
            }
        }
        texts
    }
}
