//! How far the session in a log got: its stops, its breakpoints and its end.

use std::collections::BTreeMap;

use super::lines::PROGRAM_OUTPUT;
use super::reader::Seen;
use crate::catalogue::messages::Sign;
use crate::catalogue::search::{Hit, REACH, find, holds};
use crate::catalogue::{Cause, Distro};

/// Breakpoints beyond this many are not followed.
const MOST_BREAKPOINTS: usize = 256;

#[derive(Default)]
pub struct Session {
    signs: BTreeMap<Sign, Seen>,
    breakpoints: BTreeMap<u64, Breakpoint>,
    /// The paths that MI reports as loaded.
    pub libcuda: Option<String>,
    pub backend: Option<String>,
    /// Whether any nvcc command in the log has `-G`.
    pub built_for_debugging: bool,
    /// What the run that wrote this transcript found.
    pub recorded: Option<Cause>,
}

pub struct Breakpoint {
    pub quote: String,
    /// Whether it is in CUDA source, or in code that was not yet loaded.
    may_be_in_kernel: bool,
    was_hit: bool,
    /// Whether it was put on a later line than the one asked for. Until a kernel is loaded, that
    /// is the closing brace of its launch stub.
    slid: bool,
    /// Whether the debugger ever found code at the very line asked for.
    pub found_its_line: Option<bool>,
}

impl Session {
    pub fn see(&mut self, sign: Sign, hit: &Hit, at: usize) {
        if matches!(sign, Sign::Topic | Sign::Distro(_)) && self.signs.contains_key(&sign) {
            return;
        }
        if let Some(sign) = self.read(sign, hit) {
            let first = || Seen { first: at, last: at, quote: hit.quote() };
            self.signs.entry(sign).or_insert_with(first).last = at;
        }
    }

    /// Takes the details from a sign's line. Returns what it turns out to show, if anything.
    fn read(&mut self, sign: Sign, hit: &Hit) -> Option<Sign> {
        match sign {
            Sign::Topic | Sign::Distro(_) => {}
            // What a program prints cannot pose as the debugger.
            _ if hit.line().first() == Some(&PROGRAM_OUTPUT) => return None,
            Sign::InLaunchStub => is_the_place_of_a_stop(hit).then_some(())?,
            _ if hit.is_in_source() => return None,
            // If the debugger answers it, that stop becomes the last event.
            Sign::CtrlC => return self.is_running().then_some(Sign::TimedOut),
            Sign::Breakpoint => return self.read_breakpoint(hit),
            Sign::BreakpointRecord => self.read_record(hit)?,
            Sign::BreakpointHit => self.hit(leading_number(hit.after(8))?.0),
            Sign::LibraryLoaded => self.read_library(hit)?,
            Sign::Recorded => {
                let id = String::from_utf8_lossy(up_to(hit.after(40), ":"));
                self.recorded = self.recorded.or(serde_json::from_value(id.into()).ok());
            }
            Sign::Nvcc => self.read_build(hit)?,
            Sign::ShellCrash => debugger_was_running(hit).then_some(())?,
            _ => {}
        }
        Some(sign)
    }

    /// `Breakpoint 1 at 0x92c7: file a.cu, line 19.`, `Breakpoint 1 (f) pending.` or
    /// `Breakpoint 1.2, f () at a.cu:19`.
    fn read_breakpoint(&mut self, hit: &Hit) -> Option<Sign> {
        let (number, rest) = leading_number(hit.after(REACH))?;
        if matches!(rest, [b',', ..] | [b'.', b'0'..=b'9', ..]) {
            let slid = self.breakpoints.get_mut(&number).filter(|point| point.slid);
            if let Some(breakpoint) = slid.filter(|_| is_at_a_closing_brace(rest)) {
                breakpoint.found_its_line = Some(false);
                return Some(Sign::InLaunchStub);
            }
            self.hit(number);
            return Some(Sign::BreakpointHit);
        }
        let may_be_in_kernel = if rest.starts_with(b"at0x") {
            let place = up_to(up_to(rest, ",line"), "locations)");
            let host_source = place.len() < rest.len() && holds(place, &[":file"]);
            holds(place, &[".cu"]) || !host_source
        } else {
            rest.starts_with(b"(").then_some(true).filter(|_| holds(rest, &[")pending"]))?
        };
        let asked = from(hit.previous_line(), ".cu:").and_then(leading_number);
        let given = from(rest, ",line").and_then(leading_number);
        self.set(number, hit, may_be_in_kernel)?.slid =
            asked.zip(given).is_some_and(|(a, b)| a.0 < b.0);
        Some(Sign::Breakpoint)
    }

    fn read_record(&mut self, hit: &Hit) -> Option<()> {
        let (number, _) = leading_number(hit.after(8))?;
        let record = hit.line();
        let may_be_in_kernel = holds(record, &[".cu", "<PENDING>"]);
        let breakpoint = self.set(number, hit, may_be_in_kernel)?;
        let asked = up_to(from(record, "original-location=\"")?, "\"");
        let line = &asked[memchr::memrchr(b':', asked)? + 1..];
        let (line, _) = leading_number(line)?;
        if breakpoint.found_its_line != Some(true) {
            breakpoint.quote = format!("Breakpoint {number} at {}", String::from_utf8_lossy(asked));
            breakpoint.found_its_line = Some(holds(record, &[&format!("line=\"{line}\"")]));
        }
        Some(())
    }

    fn set(&mut self, number: u64, hit: &Hit, may_be_in_kernel: bool) -> Option<&mut Breakpoint> {
        if self.breakpoints.len() < MOST_BREAKPOINTS {
            self.breakpoints.entry(number).or_insert_with(|| Breakpoint {
                quote: hit.quote(),
                may_be_in_kernel,
                was_hit: false,
                slid: false,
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
        let path = up_to(from(hit.line(), "id=\"")?, "\"");
        let text = || Some(String::from_utf8_lossy(path).into_owned());
        if holds(path, &["/libcuda.so"]) {
            self.libcuda = text();
        } else if holds(path, &["/libcudadebugger.so"]) {
            self.backend = text();
        }
        Some(())
    }

    fn read_build(&mut self, hit: &Hit) -> Option<()> {
        let command = from(hit.line(), "nvcc ").filter(|command| holds(command, &[".cu"]))?;
        let mut words = command.split(|byte| *byte == b' ');
        self.built_for_debugging |= words.any(|word| word == b"-G" || word == b"--device-debug");
        Some(())
    }

    pub fn seen(&self, sign: Sign) -> Option<&Seen> {
        self.signs.get(&sign)
    }

    /// Whether any of `signs` comes after the place `at`.
    pub fn follows(&self, at: usize, signs: &[Sign]) -> bool {
        signs.iter().filter_map(|sign| self.seen(*sign)).any(|seen| seen.last > at)
    }

    /// The last thing that happened to the program.
    pub fn last_event(&self) -> Option<(Sign, &Seen)> {
        use Sign::*;
        self.last_of(&[Started, Resumed, BreakpointHit, KernelStop, Interrupted, TimedOut, Exited])
    }

    fn is_running(&self) -> bool {
        matches!(self.last_event(), Some((Sign::Started | Sign::Resumed, _)))
    }

    /// The one of `signs` that comes last.
    fn last_of(&self, signs: &[Sign]) -> Option<(Sign, &Seen)> {
        let seen = signs.iter().filter_map(|sign| Some((*sign, self.seen(*sign)?)));
        seen.max_by_key(|(_, seen)| seen.last)
    }

    /// A breakpoint that may be in a kernel and was never hit.
    pub fn missed_breakpoint(&self) -> Option<&Breakpoint> {
        self.breakpoints.values().find(|point| point.may_be_in_kernel && !point.was_hit)
    }

    pub fn distro(&self) -> Distro {
        let named = self.signs.iter().filter_map(|(sign, seen)| match sign {
            Sign::Distro(distro) => Some((seen.first, *distro)),
            _ => None,
        });
        named.min().map(|(_, distro)| distro).unwrap_or_default()
    }

    pub fn is_on_topic(&self) -> bool {
        let own = [Sign::Topic, Sign::Breakpoint, Sign::BreakpointHit, Sign::Exited, Sign::Started];
        self.last_of(&own).is_some() || self.recorded.is_some()
    }
}

/// Whether the line is a stop or the source shown for one, and no backtrace or listing.
fn is_the_place_of_a_stop(hit: &Hit) -> bool {
    let is_stop = |line: &[u8]| holds(line, &[") at ", "*stopped"]) && !line.starts_with(b"#");
    is_stop(hit.line()) || (hit.is_in_source() && is_stop(hit.previous_line()))
}

/// Whether a squeezed stop, such as `,f()ata.cu:1919}`, is at the last line of a function.
fn is_at_a_closing_brace(stop: &[u8]) -> bool {
    let source = from(stop, ".cu:").and_then(leading_number);
    source.is_some_and(|(_, rest)| rest.starts_with(b"}")) && !stop.starts_with(b",main(")
}

/// Whether the process whose death the shell reports was the debugger, and not the bare program.
fn debugger_was_running(hit: &Hit) -> bool {
    let debuggers = [
        "cuda-gdb",
        "Reading symbols from",
        "Starting program:",
        "libthread_db",
        "[New Thread",
        "[Detaching after fork",
        "[Switching focus",
        "Continuing.",
    ];
    let alone = hit.line().starts_with(b"Segmentation fault") || hit.line().ends_with(b"dumped)");
    holds(hit.line(), &["cuda-gdb"]) || (alone && holds(hit.previous_line(), &debuggers))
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
