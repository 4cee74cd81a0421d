//! How far the session in a log got: its stops, its breakpoints and its end.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::lines::PROGRAM_OUTPUT;
use super::occurrence::Occurrence;
use crate::binary::driver::{is_backend, is_libcuda};
use crate::catalogue::messages::Indicator;
use crate::catalogue::search::{CONTEXT, Hit, contains_any, find};
use crate::catalogue::{Cause, Setting, version_in_banner};
use crate::support::Version;

/// Breakpoints beyond this many are not followed.
const MAX_BREAKPOINTS: usize = 256;

#[derive(Default)]
pub struct Session {
    indicators: BTreeMap<Indicator, Occurrence>,
    breakpoints: BTreeMap<u64, Breakpoint>,
    /// The paths that MI reports as loaded.
    pub libcuda: Option<String>,
    pub backend: Option<String>,
    /// Whether any nvcc command in the log has `-G`.
    pub built_for_debugging: bool,
    /// The cause that was found by the run which wrote this transcript.
    pub recorded: Option<Cause>,
    /// The first version of cuda-gdb that is named.
    pub debugger: Option<Version>,
    pub compiler: Option<Version>,
    pub driver: Option<Version>,
}

pub struct Breakpoint {
    pub quote: String,
    /// Whether it is in CUDA source, or in code that was not yet loaded.
    may_be_in_kernel: bool,
    was_hit: bool,
    /// Whether it was put on a later line than the one asked for. Until a kernel is loaded, that
    /// is the closing brace of its launch stub.
    was_moved: bool,
    /// Whether the debugger ever found code at the very line asked for.
    pub found_its_line: Option<bool>,
}

impl Session {
    /// Returns what the hit really shows, if anything.
    pub fn record(&mut self, indicator: Indicator, hit: &Hit, at: usize) -> Option<Indicator> {
        let indicator = self.read(indicator, hit)?;
        let first = || Occurrence { first: at, last: at, quote: hit.quote() };
        self.indicators.entry(indicator).or_insert_with(first).last = at;
        Some(indicator)
    }

    /// Records the details in an indicator's line. Returns what the line really shows, if anything.
    fn read(&mut self, indicator: Indicator, hit: &Hit) -> Option<Indicator> {
        match indicator {
            Indicator::Topic | Indicator::Distro(_) | Indicator::Place(_) => {}
            // The program's own output must not be taken for the debugger's.
            _ if hit.line().first() == Some(&PROGRAM_OUTPUT) => return None,
            Indicator::InLaunchStub => is_the_place_of_a_stop(hit).then_some(())?,
            _ if hit.is_in_source() => return None,
            // If the debugger answers the Ctrl-C, that stop becomes the last event.
            Indicator::CtrlC => return self.is_running().then_some(Indicator::TimedOut),
            Indicator::Breakpoint => return self.read_breakpoint(hit),
            Indicator::BreakpointRecord => self.read_record(hit)?,
            Indicator::BreakpointHit => self.hit(leading_number(hit.after(8))?.0),
            Indicator::LibraryLoaded => self.read_library(hit)?,
            Indicator::Recorded => {
                let id = String::from_utf8_lossy(up_to(hit.after(40), ":"));
                self.recorded = self.recorded.or(id.parse().ok());
            }
            Indicator::Nvcc => self.read_build(hit)?,
            Indicator::Banner if self.debugger.is_none() => {
                self.debugger = version_in_banner(&String::from_utf8_lossy(hit.lines(2)));
            }
            Indicator::CompilerBanner if self.compiler.is_none() => {
                self.compiler = version_in_banner(&String::from_utf8_lossy(hit.line()));
            }
            Indicator::DriverBanner if self.driver.is_none() => {
                let text = String::from_utf8_lossy(hit.lines(1));
                self.driver = text.split_whitespace().find_map(|word| word.parse().ok());
                self.driver.take_if(|version| version.parts().len() == 1);
            }
            Indicator::InToolkit if self.debugger.is_none() => {
                let folder = from(hit.before(10), "cuda-").map(String::from_utf8_lossy);
                self.debugger = folder.and_then(|version| version.parse().ok());
            }
            Indicator::ShellCrash => is_the_debuggers_crash(hit, self.is_running()).then_some(())?,
            _ => {}
        }
        Some(indicator)
    }

    /// `Breakpoint 1 at 0x92c7: file a.cu, line 19.`, `Breakpoint 1 (f) pending.` or
    /// `Breakpoint 1.2, f () at a.cu:19`.
    fn read_breakpoint(&mut self, hit: &Hit) -> Option<Indicator> {
        let (number, rest) = leading_number(hit.after(CONTEXT))?;
        if matches!(rest, [b',', ..] | [b'.', b'0'..=b'9', ..]) {
            let was_moved = self.breakpoints.get_mut(&number).filter(|point| point.was_moved);
            if let Some(breakpoint) = was_moved.filter(|_| is_at_a_closing_brace(rest)) {
                breakpoint.found_its_line = Some(false);
                return Some(Indicator::InLaunchStub);
            }
            self.hit(number);
            return Some(Indicator::BreakpointHit);
        }
        let may_be_in_kernel = if rest.starts_with(b"at0x") {
            let place = up_to(up_to(rest, ",line"), "locations)");
            let host_source = place.len() < rest.len() && contains_any(place, &[":file"]);
            contains_any(place, &[".cu"]) || !host_source
        } else {
            rest.starts_with(b"(").then_some(true).filter(|_| contains_any(rest, &[")pending"]))?
        };
        let asked = from(hit.previous_line(), ".cu:").and_then(leading_number);
        let given = from(rest, ",line").and_then(leading_number);
        self.set(number, hit, may_be_in_kernel)?.was_moved =
            asked.zip(given).is_some_and(|(a, b)| a.0 < b.0);
        Some(Indicator::Breakpoint)
    }

    fn read_record(&mut self, hit: &Hit) -> Option<()> {
        let (number, _) = leading_number(hit.after(8))?;
        let record = hit.line();
        let may_be_in_kernel = contains_any(record, &[".cu", "<PENDING>"]);
        let breakpoint = self.set(number, hit, may_be_in_kernel)?;
        let asked = up_to(from(record, "original-location=\"")?, "\"");
        let line = &asked[memchr::memrchr(b':', asked)? + 1..];
        let (line, _) = leading_number(line)?;
        if breakpoint.found_its_line != Some(true) {
            breakpoint.quote = format!("Breakpoint {number} at {}", String::from_utf8_lossy(asked));
            breakpoint.found_its_line = Some(contains_any(record, &[&format!("line=\"{line}\"")]));
        }
        Some(())
    }

    fn set(&mut self, number: u64, hit: &Hit, may_be_in_kernel: bool) -> Option<&mut Breakpoint> {
        if self.breakpoints.len() < MAX_BREAKPOINTS {
            self.breakpoints.entry(number).or_insert_with(|| Breakpoint {
                quote: hit.quote(),
                may_be_in_kernel,
                was_hit: false,
                was_moved: false,
                found_its_line: None,
            });
        }
        self.breakpoints.get_mut(&number)
    }

    fn hit(&mut self, number: u64) {
        if let Some(breakpoint) = self.breakpoints.get_mut(&number) {
            breakpoint.was_hit = true;
        }
    }

    fn read_library(&mut self, hit: &Hit) -> Option<()> {
        let path = String::from_utf8_lossy(up_to(from(hit.line(), "id=\"")?, "\""));
        if is_libcuda(&path) {
            self.libcuda = Some(path.into());
        } else if is_backend(&path) {
            self.backend = Some(path.into());
        }
        Some(())
    }

    fn read_build(&mut self, hit: &Hit) -> Option<()> {
        let command =
            from(hit.line(), "nvcc ").filter(|command| contains_any(command, &[".cu"]))?;
        let mut words = command.split(|byte| *byte == b' ');
        self.built_for_debugging |= words.any(|word| word == b"-G" || word == b"--device-debug");
        Some(())
    }

    pub fn seen(&self, indicator: Indicator) -> Option<&Occurrence> {
        self.indicators.get(&indicator)
    }

    pub fn shows(&self, indicator: Indicator) -> bool {
        self.indicators.contains_key(&indicator)
    }

    pub fn shows_any(&self, indicators: &[Indicator]) -> bool {
        indicators.iter().any(|indicator| self.shows(*indicator))
    }

    /// Whether any of `indicators` comes after the place `at`.
    pub fn follows(&self, at: usize, indicators: &[Indicator]) -> bool {
        indicators.iter().filter_map(|indicator| self.seen(*indicator)).any(|seen| seen.last > at)
    }

    /// The last thing that happened to the program.
    pub fn last_event(&self) -> Option<(Indicator, &Occurrence)> {
        use Indicator::*;
        self.last_of(&[Started, Resumed, BreakpointHit, KernelStop, Interrupted, TimedOut, Exited])
    }

    pub fn is_running(&self) -> bool {
        matches!(self.last_event(), Some((Indicator::Started | Indicator::Resumed, start)) if !self.follows(start.last, &[Indicator::ProgramFault]))
    }

    /// Whichever of `indicators` occurs last.
    fn last_of(&self, indicators: &[Indicator]) -> Option<(Indicator, &Occurrence)> {
        let seen =
            indicators.iter().filter_map(|indicator| Some((*indicator, self.seen(*indicator)?)));
        seen.max_by_key(|(_, seen)| seen.last)
    }

    /// A breakpoint that may be in a kernel and was never hit.
    pub fn missed_breakpoint(&self) -> Option<&Breakpoint> {
        self.breakpoints.values().find(|point| point.may_be_in_kernel && !point.was_hit)
    }

    pub fn setting(&self) -> Setting {
        let mut setting = Setting::default();
        // In reverse, so that the first distribution to be named is the one that stays.
        for (indicator, _) in self.indicators.iter().sorted_by_key(|(_, seen)| seen.first).rev() {
            match *indicator {
                Indicator::Distro(distro) => setting.distro = distro,
                Indicator::Place(place) => setting.places.push(place),
                Indicator::Tried(words) => setting.tried.push(words),
                _ => {}
            }
        }
        setting
    }

    pub fn is_on_topic(&self) -> bool {
        let own = [
            Indicator::Topic,
            Indicator::Breakpoint,
            Indicator::BreakpointHit,
            Indicator::Exited,
            Indicator::Started,
            Indicator::KernelStop,
            Indicator::KernelFault,
            Indicator::Unbound,
            Indicator::Remote,
            Indicator::Sanitizer,
            Indicator::SanitizerReport,
            Indicator::SanitizerClean,
            Indicator::NothingChecked,
        ];
        self.last_of(&own).is_some() || self.recorded.is_some()
    }
}

/// Whether the line is a stop or the source shown for one, as opposed to a backtrace or a listing.
fn is_the_place_of_a_stop(hit: &Hit) -> bool {
    let is_stop =
        |line: &[u8]| contains_any(line, &[") at ", "*stopped"]) && !line.starts_with(b"#");
    is_stop(hit.line()) || (hit.is_in_source() && is_stop(hit.previous_line()))
}

/// Whether a normalized stop, such as `,f()ata.cu:1919}`, is at the last line of a function.
fn is_at_a_closing_brace(stop: &[u8]) -> bool {
    let source = from(stop, ".cu:").and_then(leading_number);
    source.is_some_and(|(_, rest)| rest.starts_with(b"}")) && !stop.starts_with(b",main(")
}

/// Whether the process whose death the shell reports was the debugger, and not the bare program.
/// A debugger would have caught the crash of a program that `is_running` under it.
fn is_the_debuggers_crash(hit: &Hit, is_running: bool) -> bool {
    let debuggers = [
        "cuda-gdb",
        "Reading symbols from",
        "Starting program:",
        "libthread_db",
        "[New Thread",
        "[Detaching after fork",
        "[Switching focus",
        "Continuing.",
        "Listening on port",
        "Remote debugging from host",
    ];
    let alone = hit.line_span().start == hit.span().start || hit.line().ends_with(b"dumped)");
    contains_any(hit.line(), &["cuda-gdb"])
        || alone && (is_running || contains_any(hit.previous_line(), &debuggers))
}

fn leading_number(text: &[u8]) -> Option<(u64, &[u8])> {
    let (digits, rest) = text.split_at(text.iter().take_while(|b| b.is_ascii_digit()).count());
    Some((str::from_utf8(digits).ok()?.parse().ok()?, rest))
}

/// What follows the first `start` in `text`.
fn from<'a>(text: &'a [u8], start: &str) -> Option<&'a [u8]> {
    Some(&text[find(text, start)? + start.len()..])
}

/// What precedes the first `end` in `text`, or all of it.
fn up_to<'a>(text: &'a [u8], end: &str) -> &'a [u8] {
    &text[..find(text, end).unwrap_or(text.len())]
}
