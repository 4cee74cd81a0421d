//! Collects what the debugger writes during one step, for the checks of its text.

use warpcheck_core::mi::{self, Stream};

/// How many bytes are kept of each kind of text.
const LIMIT: usize = 4 << 20;

#[derive(Clone, Debug, Default)]
pub struct Reply {
    pub console: String,
    /// The log stream and stderr.
    pub warnings: String,
    /// The result records, as they were written.
    pub results: String,
    /// The message with which a command was refused.
    pub error: Option<String>,
    /// The first line of stdout that breaks the grammar of GDB/MI.
    pub malformed: Option<String>,
}

impl Reply {
    pub fn push_stdout(&mut self, line: &str) {
        if line.trim_start_matches(|c: char| c.is_ascii_digit()).starts_with('^') {
            append(&mut self.results, &format!("{line}\n"));
        }
        if self.malformed.is_none() && !mi::is_well_formed(line) {
            self.malformed = Some(line.to_owned());
        }
    }

    pub fn push_text(&mut self, stream: Stream, text: &str) {
        match stream {
            Stream::Console => append(&mut self.console, text),
            Stream::Log => append(&mut self.warnings, text),
        }
    }
}

fn append(kept: &mut String, text: &str) {
    if kept.len() < LIMIT {
        kept.push_str(text);
    }
}
