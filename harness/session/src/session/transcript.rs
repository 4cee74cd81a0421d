//! The log of a session. Each line holds the time in seconds, a mark and the text.
//!
//! The marks are `>` for a command to the debugger, `<` for its stdout, `!` for its stderr, `|` for
//! the program's output, and `#` for warpcheck's own remarks and the agent's events.

use std::collections::VecDeque;
use std::fmt;
use std::time::Duration;

/// How many bytes are kept of the transcript's start, and how many of its end.
const PART_LIMIT: usize = 1 << 20;
/// How many bytes of the program's output are kept, so that a flood cannot push records out.
const OUTPUT_LIMIT: usize = 128 << 10;

#[derive(Clone, Debug, Default)]
pub struct Transcript {
    head: String,
    tail: VecDeque<String>,
    tail_size: usize,
    output_size: usize,
    left_out: u64,
    last_time: Duration,
}

impl Transcript {
    pub fn push(&mut self, time: Duration, mark: char, text: &str) {
        self.last_time = time;
        if mark == '|' {
            self.output_size = self.output_size.saturating_add(text.len() + 12);
            if self.output_size > OUTPUT_LIMIT {
                self.left_out += 1;
                return;
            }
        }
        self.keep(format!("{:7.3} {mark} {}\n", time.as_secs_f64(), text.replace('\n', " ")));
    }

    fn keep(&mut self, line: String) {
        if self.head.len() < PART_LIMIT {
            self.head += &line;
            return;
        }
        self.tail_size += line.len();
        self.tail.push_back(line);
        while self.tail_size > PART_LIMIT
            && let Some(oldest) = self.tail.pop_front()
        {
            self.tail_size -= oldest.len();
            self.left_out += 1;
        }
    }

    /// Adds a remark of warpcheck's own, after the session has ended.
    pub fn remark(&mut self, text: &str) {
        self.push(self.last_time, '#', text);
    }

    /// Adds the log of a later session, under a remark that says what it was for.
    pub fn append(&mut self, heading: &str, later: &Self) {
        self.remark(heading);
        for line in later.to_string().lines() {
            self.keep(format!("{line}\n"));
        }
        self.last_time = later.last_time;
    }

    /// The last `count` lines that the debugger wrote or was sent, oldest first.
    pub fn last_records(&self, count: usize) -> Vec<String> {
        let lines = self.head.lines().chain(self.tail.iter().map(|line| line.trim_end()));
        let is_record = |line: &&str| {
            let mut words = line.split_whitespace().skip(1);
            // Notifications about libraries and threads would crowd out the rest.
            matches!(words.next(), Some("<" | ">" | "!"))
                && words.next().is_some_and(|word| !word.starts_with('='))
        };
        let mut last: Vec<_> = lines.rev().filter(is_record).take(count).map(shorten).collect();
        last.reverse();
        last
    }
}

/// `text`, cut to a length that fits in a message.
pub fn shorten(text: &str) -> String {
    console::truncate_str(text.trim(), 200, "...").into_owned()
}

impl fmt::Display for Transcript {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.head)?;
        self.tail.iter().try_for_each(|line| f.write_str(line))?;
        if self.left_out > 0 {
            let (time, count) = (self.last_time.as_secs_f64(), self.left_out);
            writeln!(f, "{time:7.3} # {count} lines were left out to keep the transcript small")?;
        }
        Ok(())
    }
}
