//! The one loop that receives finished cells, stores them, and watches the run's time limit.

use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::Instant;

use warpcheck_core::model::Secrets;
use warpcheck_core::progress::{self, Event};
use warpcheck_core::support::{Error, interrupt};

use super::store::Store;
use crate::schedule::policy::Finished;

pub struct Collector<'a> {
    pub secrets: &'a Secrets,
    /// When the run is to be stopped.
    pub deadline: Option<Instant>,
    pub store: Store,
    pub errors: Vec<Error>,
}

impl Collector<'_> {
    pub fn is_past_deadline(&self) -> bool {
        is_past(self.deadline)
    }

    /// Ends when every worker has.
    pub fn collect(&mut self, finished: &Receiver<Finished>) {
        until(self.deadline, finished).for_each(|done| self.keep(done));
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
            interrupt::request();
        }
    }
}

fn is_past(deadline: Option<Instant>) -> bool {
    deadline.is_some_and(|deadline| Instant::now() >= deadline)
}

/// Each finished cell, until every worker has ended. At `deadline` it asks them to.
pub fn until(
    deadline: Option<Instant>,
    finished: &Receiver<Finished>,
) -> impl Iterator<Item = Finished> {
    std::iter::from_fn(move || {
        loop {
            if is_past(deadline) {
                interrupt::request();
            }
            match finished.recv_timeout(interrupt::POLL) {
                Err(RecvTimeoutError::Timeout) => {}
                received => return received.ok(),
            }
        }
    })
}
