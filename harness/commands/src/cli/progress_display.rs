//! Shows progress events on stderr: one bar on a terminal, and a few signs of life elsewhere.

use std::io::Write;
use std::panic::Location;
use std::sync::{LazyLock, Mutex, MutexGuard, Once};
use std::thread;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};
use warpcheck_core::model::Cell;
use warpcheck_core::progress::{Event, Size};
use warpcheck_core::support::{Exit, text};

use super::progress_status::{self, Sign, Work};

/// The id of the work that a run's cells are. No task gets it.
const CELLS: u64 = u64::MAX;
const TICK: Duration = Duration::from_millis(150);
const BAR_STEPS: u64 = 1000;
/// Every stack can give the same kind of notice. While cells run, only the first of a kind is shown,
/// and only so many kinds. The others wait, and are shown if a cell goes wrong.
const KINDS_OF_NOTICE: usize = 3;

struct Display {
    is_verbose: bool,
    /// Oldest first.
    works: Vec<Work>,
    bar: Option<ProgressBar>,
    /// Whether the caller of the run reports its cells itself.
    is_quiet: bool,
    has_trouble: bool,
    shown_kinds: Vec<&'static Location<'static>>,
    held_notices: Vec<String>,
    status_lines: usize,
    last_output: Instant,
    ends_in_dot: bool,
}

fn display() -> MutexGuard<'static, Display> {
    static DISPLAY: LazyLock<Mutex<Display>> = LazyLock::new(|| {
        Mutex::new(Display {
            is_verbose: false,
            works: Vec::new(),
            bar: None,
            is_quiet: false,
            has_trouble: false,
            shown_kinds: Vec::new(),
            held_notices: Vec::new(),
            status_lines: 0,
            last_output: Instant::now(),
            ends_in_dot: false,
        })
    });
    DISPLAY.lock().expect("no holder panics")
}

pub fn show(event: Event) {
    display().show(event);
}

/// From now on each download, build and cell gets a line.
pub fn be_verbose() {
    display().is_verbose = true;
}

/// Ends a line of dots, so that a result in the same log begins on a line of its own.
pub fn end_line() {
    display().end_line();
}

impl Display {
    fn show(&mut self, event: Event) {
        match event {
            Event::Notice { line, origin } => self.notice(line, origin),
            Event::TaskStarted { id, title, size } => {
                if self.is_verbose && !matches!(size, Size::Steps(_)) {
                    self.print(title);
                }
                self.start(Work::new(id, title, size));
            }
            Event::TaskAdvanced { id, by } => {
                self.work(id).into_iter().for_each(|it| it.done += by)
            }
            Event::TaskEnded { id } => self.end(id),
            Event::CellsStarted { total, is_quiet, time_limit } => {
                self.is_quiet = is_quiet;
                self.start(Work {
                    time_limit,
                    ..Work::new(CELLS, "cells", Size::Steps(total as u64))
                });
            }
            Event::CellFinished(cell) => self.finish_cell(cell),
            Event::CellTakenOver => {
                if let Some(Work { size: Size::Steps(total), .. }) = self.work(CELLS) {
                    *total = total.saturating_sub(1);
                }
            }
            Event::CellsEnded => {
                self.end(CELLS);
                self.release_notices();
            }
        }
    }

    fn work(&mut self, id: u64) -> Option<&mut Work> {
        self.works.iter_mut().find(|work| work.id == id)
    }

    fn start(&mut self, work: Work) {
        static TICKER: Once = Once::new();
        TICKER.call_once(|| {
            thread::spawn(|| {
                loop {
                    thread::sleep(TICK);
                    display().tick();
                }
            });
        });
        self.works.push(work);
    }

    fn end(&mut self, id: u64) {
        self.works.retain(|work| work.id != id);
        if let Some(bar) = self.bar.take_if(|_| self.works.is_empty()) {
            bar.finish_and_clear();
        }
    }

    fn tick(&mut self) {
        let Some(status) = progress_status::of(&self.works, Instant::now()) else { return };
        let bar = self.bar.get_or_insert_with(|| ProgressBar::new(BAR_STEPS));
        if !bar.is_hidden() {
            let template =
                status.fraction.map_or("{spinner} {wide_msg}", |_| "{bar:20} {wide_msg}");
            bar.set_style(
                ProgressStyle::with_template(template).expect("the templates are constant"),
            );
            bar.set_message(status.line);
            bar.set_position((status.fraction.unwrap_or(0.0) * BAR_STEPS as f64) as u64);
            return bar.tick();
        }
        match status.sign_of_life(self.status_lines, self.last_output.elapsed()) {
            Some(Sign::Line) => {
                self.status_lines += 1;
                self.print(&status.line);
            }
            Some(Sign::Dot) => self.write("."),
            None => {}
        }
    }

    /// A line goes on after any dots, so that they take no line of their own.
    fn print(&mut self, line: &str) {
        self.write(&format!("{}{line}\n", if self.ends_in_dot { " " } else { "" }));
    }

    fn write(&mut self, text: &str) {
        // Progress that cannot be shown is no reason to stop the work.
        let write = || std::io::stderr().write_all(text.as_bytes()).ok();
        self.bar.as_ref().map_or_else(write, |bar| bar.suspend(write));
        (self.last_output, self.ends_in_dot) = (Instant::now(), text == ".");
    }

    fn end_line(&mut self) {
        if self.ends_in_dot {
            self.write("\n");
        }
    }

    fn notice(&mut self, line: &str, origin: &'static Location<'static>) {
        if self.is_verbose || self.work(CELLS).is_none() {
            self.end_line();
        } else if self.shown_kinds.contains(&origin) || self.shown_kinds.len() == KINDS_OF_NOTICE {
            return self.held_notices.push(line.to_owned());
        } else {
            self.shown_kinds.push(origin);
        }
        self.print(line);
    }

    fn release_notices(&mut self) {
        let held = std::mem::take(&mut self.held_notices);
        if self.has_trouble {
            held.iter().for_each(|line| self.print(line));
        } else if !held.is_empty() && !self.is_quiet {
            let notices = text::count(held.len(), "more notice");
            self.print(&format!("{notices}, which --verbose would have shown."));
        }
    }

    fn finish_cell(&mut self, cell: &Cell) {
        let (is_red, is_quiet) = (cell.exit(true) == Exit::Found, self.is_quiet);
        self.has_trouble |= cell.exit(true) != Exit::Ok;
        let Some(Work { done, unexpected, size: Size::Steps(total), .. }) = self.work(CELLS) else {
            return;
        };
        *done += 1;
        *unexpected += usize::from(is_red && !is_quiet);
        let place = format!("[{done}/{total}]");
        if self.is_verbose && !is_quiet {
            let (outcome, scenario, stack, seconds) =
                (cell.outcome(), &cell.scenario, &cell.stack, cell.seconds);
            self.print(&text::line(&format!(
                "{place} {outcome:5} {scenario} on {stack} ({seconds:.1} s)"
            )));
        }
    }
}
