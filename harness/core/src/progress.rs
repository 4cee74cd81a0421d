//! Progress as events. The stages emit them, and only the command line decides how they look.

use std::fmt::Display;
use std::io::{self, Read};
use std::panic::Location;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use crate::model::Cell;

pub enum Event<'a> {
    /// A line that the user should read. Lines of one `origin` are of one kind.
    Notice {
        line: &'a str,
        origin: &'static Location<'static>,
    },
    /// Work that takes a while has begun.
    TaskStarted {
        id: u64,
        title: &'a str,
        size: Size,
    },
    TaskAdvanced {
        id: u64,
        by: u64,
    },
    TaskEnded {
        id: u64,
    },
    /// A quiet run reports its cells itself, when it has ended.
    CellsStarted {
        total: usize,
        is_quiet: bool,
        time_limit: Option<Duration>,
    },
    CellFinished(&'a Cell),
    /// A cell's result came from another run, so there is one fewer to wait for.
    CellTakenOver,
    CellsEnded,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Size {
    Unknown,
    Bytes(u64),
    Steps(u64),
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

#[track_caller]
pub fn notice(line: impl Display) {
    emit(Event::Notice { line: &line.to_string(), origin: Location::caller() });
}

/// Starts work of unknown length.
pub fn task(title: impl Display) -> Task {
    Task::start(title, Size::Unknown)
}

/// Starts work on `bytes` bytes.
pub fn transfer(title: impl Display, bytes: u64) -> Task {
    Task::start(title, Size::Bytes(bytes))
}

/// Starts work of `total` steps that take about as long as each other. `unit` names them, as in
/// `3/8 stacks`. It holds the progress bar until it ends, whatever work starts within it.
pub fn steps(unit: impl Display, total: usize) -> Task {
    Task::start(unit, Size::Steps(total as u64))
}

/// Work under way. It ends when this is dropped.
pub struct Task {
    id: u64,
}

impl Task {
    fn start(title: impl Display, size: Size) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
        emit(Event::TaskStarted { id, title: &title.to_string(), size });
        Self { id }
    }

    pub fn advance(&self, by: u64) {
        emit(Event::TaskAdvanced { id: self.id, by });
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
