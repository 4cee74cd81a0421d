//! Progress as events. The stages emit them, and only the command line decides how they look.

use std::fmt::Display;
use std::io::{self, Read};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::model::Cell;

pub enum Event<'a> {
    /// A line that the user should read.
    Notice(&'a str),
    /// Work that takes a while has begun. `bytes` is its size, if it is a transfer.
    TaskStarted {
        id: u64,
        title: &'a str,
        bytes: Option<u64>,
    },
    TaskAdvanced {
        id: u64,
        bytes: u64,
    },
    TaskEnded {
        id: u64,
    },
    /// A quiet run reports its cells itself, when it has ended.
    CellsStarted {
        total: usize,
        is_quiet: bool,
    },
    CellFinished(&'a Cell),
    /// A cell's result came from another run, so there is one fewer to wait for.
    CellTakenOver,
    CellsEnded,
}

static LISTENER: OnceLock<fn(Event)> = OnceLock::new();

/// Sends all later events to `listener`. Until then, as in unit tests, events are dropped.
pub fn listen(listener: fn(Event)) {
    LISTENER.get_or_init(|| listener);
}

pub fn emit(event: Event) {
    if let Some(listener) = LISTENER.get() {
        listener(event);
    }
}

pub fn notice(line: impl Display) {
    emit(Event::Notice(&line.to_string()));
}

/// Starts work of unknown length.
pub fn task(title: impl Display) -> Task {
    Task::start(title, None)
}

/// Starts work on `bytes` bytes.
pub fn transfer(title: impl Display, bytes: u64) -> Task {
    Task::start(title, Some(bytes))
}

/// Work under way. It ends when this is dropped.
pub struct Task {
    id: u64,
}

impl Task {
    fn start(title: impl Display, bytes: Option<u64>) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
        emit(Event::TaskStarted { id, title: &title.to_string(), bytes });
        Self { id }
    }

    pub fn advance(&self, bytes: u64) {
        emit(Event::TaskAdvanced { id: self.id, bytes });
    }

    /// A reader that advances this task by what it reads.
    pub fn counting<R: Read>(&self, reader: R) -> Counting<'_, R> {
        Counting { task: self, reader }
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        emit(Event::TaskEnded { id: self.id });
    }
}

pub struct Counting<'a, R> {
    task: &'a Task,
    reader: R,
}

impl<R: Read> Read for Counting<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.reader.read(buffer).inspect(|length| self.task.advance(*length as u64))
    }
}
