//! Searches a log of any length in windows of a fixed size.

use memchr::{memchr, memrchr};

use super::dialogue::Reads;
use super::found::FoundMessages;
use super::lines::{self, MAX_LINE};
use super::session::Session;
use super::unexplained::Unexplained;
use crate::catalogue::messages::{Indicator, Meaning, Source};
use crate::catalogue::search::{CONTEXT, Hit, Normalized, quote};

pub const WINDOW: usize = 1 << 17;
/// How far two windows overlap on each side of their border, so that no message is cut.
const MARGIN: usize = 4 * CONTEXT;

/// The summary that is kept of a log.
#[derive(Default)]
pub struct Log {
    pub found: FoundMessages,
    pub session: Session,
    pub unexplained: Unexplained,
    pub reads: Reads,
    /// The last line that is more than a prompt.
    pub last_line: String,
    pub source: Source,
}

impl Log {
    /// `offset` is where the text that `hit` is in begins in the log.
    fn record(&mut self, hit: &Hit, offset: usize) {
        let at = offset + hit.span().end;
        match hit.message.meaning {
            // Words such as `cuda` fill a log, and only their first use is of interest.
            Meaning::Shows(indicator)
                if indicator.counts_once() && self.session.shows(indicator) => {}
            Meaning::Shows(
                severity @ (Indicator::Fatal | Indicator::Error | Indicator::Complaint),
            ) => self.unexplained.open(severity, hit, offset),
            _ if !hit.is_whole() => {}
            Meaning::Shows(indicator) => match self.session.record(indicator, hit, at) {
                Some(Indicator::NothingChecked) => self.unexplained.explain(hit, offset),
                Some(shown) => self.unexplained.progress(shown),
                None => {}
            },
            meaning => {
                let explains =
                    hit.message.given.is_empty() && !matches!(meaning, Meaning::Hints(_));
                if self.found.record(hit, at) && explains {
                    self.unexplained.explain(hit, offset);
                }
            }
        }
    }
}

#[derive(Default)]
pub struct Reader {
    text: Vec<u8>,
    /// How much of `text` has been searched.
    done: usize,
    /// How much text came before `text`.
    dropped: usize,
    /// Where in `text` the line begins that is not yet complete.
    line_start: usize,
    /// How much text has come since the last line end.
    unbroken: usize,
    log: Log,
}

impl Reader {
    pub fn new(source: Source) -> Self {
        Self { log: Log { source, ..Log::default() }, ..Self::default() }
    }

    /// Calls `take` with each cleaned line that `line` completes.
    pub fn push(&mut self, line: &[u8], mut take: impl FnMut(&[u8])) {
        for piece in line.chunks(MAX_LINE) {
            lines::append_cleaned(piece, &mut self.text);
            self.bound_line(piece.len());
            while let Some(length) = memchr(b'\n', &self.text[self.line_start..]) {
                take(&self.text[self.line_start..][..length]);
                self.line_start += length + 1;
            }
            if self.text.len() > WINDOW {
                self.search(self.text.len() - MARGIN);
                self.slide();
            }
        }
    }

    pub fn finish(mut self) -> Log {
        self.search(self.text.len());
        let mut lines = self.text.rsplit(|byte| *byte == b'\n').map(<[u8]>::trim_ascii);
        let last = lines.find(|line| !line.is_empty() && !line.ends_with(b"gdb)"));
        self.log.last_line = quote(last.unwrap_or(b"the debugger's prompt"));
        self.log
    }

    /// MI records with no `\n` would join into one endless line.
    fn bound_line(&mut self, added: usize) {
        self.unbroken = if self.text.ends_with(b"\n") { 0 } else { self.unbroken + added };
        if self.unbroken > MAX_LINE {
            self.text.push(b'\n');
            self.unbroken = 0;
        }
    }

    /// Records the messages that end between `self.done` and `end`.
    fn search(&mut self, end: usize) {
        for hit in Normalized::of(&self.text).candidates(self.log.source) {
            if (self.done + 1..=end).contains(&hit.span().end) {
                self.log.record(&hit, self.dropped);
            }
        }
        self.done = end;
    }

    fn slide(&mut self) {
        let unneeded = &self.text[..self.done - MARGIN];
        let cut = memrchr(b'\n', unneeded).map_or(unneeded.len(), |end| end + 1);
        self.text.drain(..cut);
        self.done -= cut;
        self.line_start = self.line_start.saturating_sub(cut);
        self.dropped += cut;
    }
}
