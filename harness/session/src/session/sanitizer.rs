//! Reads what compute-sanitizer writes: its reports, their places and its summary. Everything here is pure.

use std::fmt;
use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use super::transcript::shorten;
use crate::agent::Status;
use crate::scenario::{Coordinates, ExpectedReport, SourceLine};

/// Begins each line of the sanitizer's, which shares a terminal with the program.
const PREFIX: &str = "=========";
const BANNER: &str = "COMPUTE-SANITIZER";
/// How many lines are kept. The sanitizer itself stops after 100 reports.
const LINE_LIMIT: usize = 20_000;

/// What one run of the sanitizer has written.
#[derive(Clone, Debug, Default)]
pub struct SanitizerLog {
    has_started: bool,
    entries: Vec<Entry>,
    lines_kept: usize,
    /// The number of errors or hazards in the summary, which ends a run.
    summary: Option<u64>,
    /// The last line that is not the sanitizer's: the program's, or the loader's.
    last_output: Option<String>,
}

/// A report of a fault, or a message of the sanitizer about itself.
#[derive(Clone, Debug)]
struct Entry {
    heading: String,
    /// The indented lines that follow the heading.
    details: Vec<String>,
}

impl SanitizerLog {
    pub fn push(&mut self, line: &str) {
        static SUMMARY: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"^(?:ERROR|RACECHECK) SUMMARY: ([\d,]+) (?:errors?$|hazards? displayed)")
                .expect("a constant pattern")
        });
        // The program may have left a line unfinished.
        let Some((_, text)) = line.split_once(PREFIX) else {
            self.last_output = Some(shorten(line));
            return;
        };
        let (is_detail, text) = (text.starts_with("   "), text.trim());
        if text == BANNER {
            self.has_started = true;
        } else if let Some(found) = SUMMARY.captures(text) {
            self.summary = found[1].replace(',', "").parse().ok();
        } else if text.contains(char::is_alphabetic)
            && !text.contains(" SUMMARY: ")
            && self.lines_kept < LINE_LIMIT
        {
            self.lines_kept += 1;
            match self.entries.last_mut().filter(|_| is_detail) {
                Some(entry) => entry.details.push(text.to_owned()),
                None => self.entries.push(Entry { heading: text.to_owned(), details: Vec::new() }),
            }
        }
    }

    pub fn is_complete(&self) -> bool {
        self.summary.is_some()
    }

    /// The first line of each kind of entry, as the catalogue knows them.
    pub fn messages(&self) -> impl Iterator<Item = String> {
        self.entries.iter().map(|entry| format!("{PREFIX} {}", entry.heading)).unique()
    }

    /// A report that the summary does not count would leave a user's CI green.
    pub fn has_report(&self, expected: &ExpectedReport) -> bool {
        self.summary != Some(0) && self.entries.iter().any(|entry| entry.is(expected))
    }

    /// Whether the sanitizer ran from its banner to a summary of no errors, and said nothing else.
    pub fn is_clean(&self) -> bool {
        self.has_started && self.summary == Some(0) && self.entries.is_empty()
    }

    /// Whether an entry is about a place in the program, and not about the sanitizer itself.
    pub fn has_fault(&self) -> bool {
        self.entries.iter().any(|entry| entry.places().next().is_some())
    }

    /// Completes the sentence "expected ..., but saw ...".
    pub fn describe(&self, status: Status) -> String {
        let entries = self.entries.iter().map(Entry::to_string).unique().take(3).join("; ");
        let what = match self.summary {
            _ if !entries.is_empty() => entries,
            _ if !self.has_started => format!("compute-sanitizer end with {status} as it started"),
            Some(0) if status == Status::Code(0) => return "a clean summary".into(),
            Some(count) => format!("a summary of {count} errors, no report, and {status}"),
            None => format!("no summary, and {status}"),
        };
        let output = self.last_output.iter().filter(|_| self.summary.is_none());
        output.fold(what, |what, line| format!("{what}, after `{line}`"))
    }
}

impl Entry {
    fn is(&self, expected: &ExpectedReport) -> bool {
        self.heading.contains(&expected.error)
            && expected.at.iter().all(|line| self.places().any(|place| is_line(place, line)))
            && expected.thread.is_none_or(|thread| self.thread() == Some(thread))
    }

    /// The lines that say where the fault is. The host's frames count only where the device has
    /// none, as for a leak. Otherwise they lead to the launch, and not to the fault.
    fn places(&self) -> impl Iterator<Item = &str> {
        let is_on_device = |line: &&String| {
            line.starts_with("at ")
                || line.starts_with("Device Frame")
                || line.contains(" access at ")
        };
        let lines = || [&self.heading].into_iter().chain(&self.details);
        let has_device = lines().any(|line| is_on_device(&line));
        let counts = move |line: &&String| match has_device {
            true => is_on_device(line),
            false => line.starts_with("Host Frame"),
        };
        lines().filter(counts).map(String::as_str)
    }

    fn thread(&self) -> Option<Coordinates> {
        self.details.iter().find_map(|line| Coordinates::parse(line.strip_prefix("by thread ")?))
    }
}

/// Whether `place` names `line`. Older releases give the file's whole path.
fn is_line(place: &str, line: &SourceLine) -> bool {
    place.match_indices(&line.to_string()).any(|(start, found)| {
        place[..start].ends_with([' ', '/'])
            && !place[start + found.len()..].starts_with(|c: char| c.is_ascii_digit())
    })
}

/// Such as `Leaked 8 bytes at 0x7f00 at main.cu:12`.
impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        static LINE: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"[^\s/:]+\.\w+:\d+").expect("a constant pattern"));
        write!(f, "`{}`", shorten(&self.heading))?;
        let lines = self.places().filter_map(|place| LINE.find(place)).map(|it| it.as_str());
        match lines.unique().take(3).join(" and ") {
            lines if lines.is_empty() => {}
            lines => write!(f, " at {lines}")?,
        }
        self.thread().iter().try_for_each(|thread| write!(f, ", thread {thread}"))
    }
}
