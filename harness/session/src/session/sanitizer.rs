//! Reads what compute-sanitizer writes: its reports, their places and its summary. Everything here is pure.

use std::fmt;
use std::ops::RangeInclusive;
use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use super::transcript::shorten;
use crate::agent::Status;
use crate::scenario::{Coordinates, ExpectedReport, Sanitize, SourceLine};

/// Begins each line of the sanitizer's, which shares a terminal with the program.
const PREFIX: &str = "=========";
const BANNER: &str = "COMPUTE-SANITIZER";
/// How the sanitizer says that the exit code which it passes on is the program's.
const PROGRAM_FAILED: [&str; 2] =
    ["Target application returned an error", "Error: process didn't terminate successfully"];
/// The exit codes with which a wrapper script reports that its child died of a signal.
const SIGNAL_CODES: RangeInclusive<i32> = 129..=159;
/// How many lines are kept. The sanitizer itself stops after 100 reports.
const LINE_LIMIT: usize = 20_000;

/// What one run of the sanitizer has written.
#[derive(Clone, Debug, Default)]
pub struct SanitizerLog {
    /// Release 12.4 exits with 11 after it has written a core, and says nothing of it.
    writes_core: bool,
    has_started: bool,
    has_program_failed: bool,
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
    pub fn of(run: &Sanitize) -> Self {
        Self { writes_core: run.core.is_some(), ..Self::default() }
    }

    pub fn push(&mut self, line: &str) {
        static SUMMARY: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"^(?:ERROR|RACECHECK) SUMMARY: ([\d,]+) (?:errors?$|hazards? displayed)")
                .expect("a constant pattern")
        });
        let Some(text) = sanitizers_text(line) else {
            self.last_output = Some(shorten(line));
            return;
        };
        let (is_detail, text) = (text.starts_with("   "), text.trim());
        self.has_program_failed |= PROGRAM_FAILED.contains(&text);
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

    /// Whether the sanitizer got to its summary, and then exited with 0 or with the program's code.
    pub fn has_ended_well(&self, status: Status) -> bool {
        let is_programs =
            |code| (self.has_program_failed || self.writes_core) && !SIGNAL_CODES.contains(&code);
        self.is_complete() && matches!(status, Status::Code(code) if code == 0 || is_programs(code))
    }

    /// Whether the run failed with no word on device code, as when the program gets no memory.
    pub fn has_ended_before_any_fault(&self, status: Status) -> bool {
        matches!(status, Status::Code(code) if code != 0 && !SIGNAL_CODES.contains(&code))
            && (self.has_program_failed || !self.is_complete())
            && !self.entries.iter().any(Entry::is_on_device)
    }

    /// Whether the sanitizer ran from its banner to a summary of no errors, and said nothing else.
    pub fn is_clean(&self) -> bool {
        self.has_started && self.summary == Some(0) && self.entries.is_empty()
    }

    /// Whether an entry is about a place in the program, and not about the sanitizer itself.
    pub fn has_fault(&self) -> bool {
        self.entries.iter().any(|entry| entry.places().next().is_some())
    }

    /// The same as [`Self::describe`], for a run whose report is right and whose end is not.
    pub fn describe_end(&self, status: Status) -> String {
        let lack = if self.is_complete() { "" } else { " and no summary" };
        format!("that report, and then compute-sanitizer end with {status}{lack}")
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

/// What follows the prefix, if `line` is the sanitizer's. The program may have left a line unfinished
/// before it. Programs print rules and headings of `=` too, which are longer or end as they began.
fn sanitizers_text(line: &str) -> Option<&str> {
    let (_, text) = line.split_once(PREFIX)?;
    let is_heading = text.trim_end().ends_with("==");
    ((text.is_empty() || text.starts_with(' ')) && !is_heading).then_some(text)
}

fn is_device_place(line: &str) -> bool {
    line.starts_with("at ") || line.starts_with("Device Frame") || line.contains(" access at ")
}

impl Entry {
    fn lines(&self) -> impl Iterator<Item = &str> {
        [&self.heading].into_iter().chain(&self.details).map(String::as_str)
    }

    fn is_on_device(&self) -> bool {
        self.lines().any(is_device_place)
    }

    fn is(&self, expected: &ExpectedReport) -> bool {
        self.heading.contains(&expected.error)
            && expected.at.iter().all(|line| self.places().any(|place| is_line(place, line)))
            && expected.thread.is_none_or(|thread| self.thread() == Some(thread))
    }

    /// The lines that say where the fault is. The host's frames count only where the device has
    /// none, as for a leak. Otherwise they lead to the launch, and not to the fault.
    fn places(&self) -> impl Iterator<Item = &str> {
        let is_on_device = self.is_on_device();
        self.lines().filter(move |line| match is_on_device {
            true => is_device_place(line),
            false => line.starts_with("Host Frame"),
        })
    }

    fn thread(&self) -> Option<Coordinates> {
        self.details.iter().find_map(|line| Coordinates::parse(line.strip_prefix("by thread ")?))
    }
}

/// Whether `place` names `line`. Older releases give the file's whole path.
fn is_line(place: &str, line: &SourceLine) -> bool {
    place.match_indices(&line.to_string()).any(|(start, found)| {
        let path = place[..start + line.file.name.len()].split_once(" /").map(|(_, path)| path);
        place[..start].ends_with([' ', '/'])
            && line.file.namesakes.as_ref().zip(path).is_none_or(|(it, path)| it.means(path))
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
