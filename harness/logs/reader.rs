//! Searches a log of any length in windows of a fixed size.

use memchr::memrchr;

use super::found::FoundMessages;
use super::lines::{self, MAX_LINE};
use super::session::Session;
use crate::catalogue::messages::Meaning;
use crate::catalogue::search::{CONTEXT, Normalized};

pub const WINDOW: usize = 1 << 17;
/// How far two windows overlap on each side of their border, so that no message is cut.
const MARGIN: usize = 4 * CONTEXT;

/// The summary that is kept of a log.
#[derive(Default)]
pub struct Log {
    pub found: FoundMessages,
    pub session: Session,
}

#[derive(Default)]
pub struct Reader {
    text: Vec<u8>,
    /// How much of `text` has been searched.
    done: usize,
    /// How much text came before `text`.
    dropped: usize,
    /// How much text has come since the last line end.
    unbroken: usize,
    log: Log,
}

impl Reader {
    pub fn push(&mut self, line: &[u8]) {
        for piece in line.chunks(MAX_LINE) {
            lines::append_cleaned(piece, &mut self.text);
            self.bound_line(piece.len());
            if self.text.len() > WINDOW {
                self.search(self.text.len() - MARGIN);
                self.slide();
            }
        }
    }

    pub fn finish(mut self) -> Log {
        self.search(self.text.len());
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
        for hit in Normalized::of(&self.text).hits() {
            let at = hit.span().end;
            if at <= self.done || at > end {
                continue;
            }
            match hit.message.meaning {
                Meaning::Shows(indicator) => {
                    self.log.session.record(indicator, &hit, self.dropped + at)
                }
                _ => self.log.found.record(&hit, self.dropped + at),
            }
        }
        self.done = end;
    }

    fn slide(&mut self) {
        let unneeded = &self.text[..self.done - MARGIN];
        let cut = memrchr(b'\n', unneeded).map_or(unneeded.len(), |end| end + 1);
        self.text.drain(..cut);
        self.done -= cut;
        self.dropped += cut;
    }
}
