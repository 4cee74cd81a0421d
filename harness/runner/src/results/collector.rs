//! The one loop that receives finished cells, stores them, and watches the run's time limit.

use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::Instant;

use warpcheck_core::model::Secrets;
use warpcheck_core::progress::{self, Event};
use warpcheck_core::support::Error;
use warpcheck_core::support::interrupt::{self, Canceller, StopReason};

use super::store::Store;
use crate::schedule::policy::Finished;

pub struct Collector<'a> {
    pub secrets: &'a Secrets,
    /// When the run is to be stopped.
    pub deadline: Option<Instant>,
    pub canceller: Canceller,
    pub store: Store,
    pub errors: Vec<Error>,
}

impl Collector<'_> {
    /// Ends when every worker has.
    pub fn collect(&mut self, finished: &Receiver<Finished>) {
        while let Some(done) = self.next(finished) {
            self.keep(done);
        }
    }

    /// The next finished cell, or `None` once every worker has ended. At the deadline it asks them to.
    pub fn next(&mut self, finished: &Receiver<Finished>) -> Option<Finished> {
        loop {
            if self.deadline.is_some_and(|deadline| Instant::now() >= deadline) {
                self.canceller.cancel(StopReason::TimeLimit);
            }
            match finished.recv_timeout(interrupt::POLL) {
                Err(RecvTimeoutError::Timeout) => {}
                received => return received.ok(),
            }
        }
    }

    fn keep(&mut self, Finished { mut cell, mut transcripts, error, is_taken_over }: Finished) {
        self.secrets.redact_cell(&mut cell);
        let redactor = self.secrets.of_scenario(&cell.scenario);
        transcripts.iter_mut().for_each(|(_, text)| *text = redactor.text(text));
        progress::emit(if is_taken_over {
            Event::CellTakenOver
        } else {
            Event::CellFinished(&cell)
        });
        self.errors.extend(error);
        // With nowhere to keep them, more results would only cost GPU time.
        if let Err(error) = self.store.add(cell, &transcripts) {
            self.errors.push(error);
            self.canceller.cancel(StopReason::CannotStore);
        }
    }
}
