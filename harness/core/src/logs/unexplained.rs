//! The lines that tell of a failure, which neither a known message nor later progress explains.

use std::collections::BTreeMap;

use super::lines::PROGRAM_OUTPUT;
use crate::catalogue::messages::{Indicator, Meaning};
use crate::catalogue::search::Hit;

/// How far behind the start of an error its code may stand, if the line was wrapped.
const CODE_DISTANCE: usize = 240;

/// The width of a terminal.
const OVERHANG: usize = 80;

struct Line {
    end: usize,
    quote: String,
}

/// The first such line of each of `Fatal`, `Error` and `Complaint`.
#[derive(Default)]
pub struct Unexplained {
    lines: BTreeMap<Indicator, Line>,
    /// The end of the last line that holds a known message.
    explained_to: usize,
    /// How far that message may run on, if its line was wrapped.
    overhang: usize,
}

impl Unexplained {
    /// `offset` is where the text that `hit` is in begins in the log.
    pub fn open(&mut self, severity: Indicator, hit: &Hit, offset: usize) {
        let explained_to =
            self.explained_to + if severity == Indicator::Complaint { self.overhang } else { 0 };
        if self.lines.contains_key(&severity)
            || offset + hit.span().end <= explained_to
            || !hit.is_whole()
        {
            return;
        }
        let is_warning = hit.line().get(..8).is_some_and(|it| it.eq_ignore_ascii_case(b"warning:"));
        let is_the_programs = hit.line().first() == Some(&PROGRAM_OUTPUT);
        if !is_warning && !is_the_programs && !hit.is_shown_by_the_debugger() {
            self.lines
                .insert(severity, Line { end: offset + hit.line_span().end, quote: hit.quote() });
        }
    }

    /// Takes back the line that holds this known message.
    pub fn explain(&mut self, hit: &Hit, offset: usize) {
        let is_code = matches!(hit.message.meaning, Meaning::DebuggerError(_) | Meaning::CudaError);
        let reach = if is_code { CODE_DISTANCE } else { 0 };
        self.lines.retain(|_, line| line.end + reach < offset + hit.span().start);
        self.explained_to = offset + hit.line_span().end;
        self.overhang = if hit.line().ends_with(b".") { 0 } else { OVERHANG };
    }

    /// Takes back the lines that the session has got past, once it shows `indicator`.
    pub fn progress(&mut self, indicator: Indicator) {
        use Indicator::*;
        match indicator {
            KernelStop | BreakpointHit | SanitizerReport => self.lines.clear(),
            ExitedNormally | SanitizerClean | Passed => {
                self.lines.retain(|severity, _| *severity == Fatal)
            }
            _ => {}
        }
    }

    /// Whether any such line ends before the place `at`.
    pub fn any_before(&self, at: usize) -> bool {
        self.lines.values().any(|line| line.end < at)
    }

    pub fn line(&self, severity: Indicator) -> Option<&str> {
        self.lines.get(&severity).map(|line| line.quote.as_str())
    }
}
