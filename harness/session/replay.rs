//! A recorded session in the place of an agent, with a clock of its own.

use std::collections::VecDeque;
use std::time::Duration;

use crate::agent::{Channel, Event, Library, Request, Wire};
use crate::support::Result;

enum Entry {
    Sent(String),
    Event(Event),
}

pub struct Replay {
    entries: VecDeque<(Duration, Entry)>,
    now: Duration,
    /// Whether another tool made it, so that the program's output is among the records and no
    /// agent answered.
    is_foreign: bool,
}

impl Replay {
    pub fn new(transcript: &str) -> Self {
        let is_foreign = !transcript.contains(r#"# {"#);
        let entry = |line: &str| {
            let (time, rest) = line.trim_start().split_once(' ')?;
            let text = rest.get(2..).unwrap_or_default().to_owned();
            let is_output =
                is_foreign && (text.starts_with("status=") || text.starts_with("cudaMalloc"));
            let entry = match rest.chars().next()? {
                '>' => Entry::Sent(text),
                '<' if !is_output => Entry::Event(Event::Line(Channel::Records, text)),
                '<' | '|' => Entry::Event(Event::Line(Channel::Program, text)),
                '!' => Entry::Event(Event::Line(Channel::Errors, text)),
                _ => Entry::Event(serde_json::from_str(&text).ok()?),
            };
            Some((Duration::from_secs_f64(time.parse().ok()?), entry))
        };
        let entries = transcript.lines().filter_map(entry).collect();
        Self { entries, now: Duration::ZERO, is_foreign }
    }

    fn answer(&mut self, event: Event) {
        self.entries.push_front((self.now, Entry::Event(event)));
    }
}

impl Wire for Replay {
    /// Each command must be the one that was recorded next.
    fn send(&mut self, request: Request) -> Result<()> {
        match request {
            Request::Send(line) => {
                let next =
                    self.entries.iter().position(|(_, entry)| matches!(entry, Entry::Sent(_)));
                match next.and_then(|place| self.entries.remove(place)) {
                    Some((_, Entry::Sent(recorded))) if recorded == line => {}
                    // A session that fails sooner than the recording did.
                    _ if line == "-gdb-exit" => {
                        self.entries
                            .retain(|(_, entry)| matches!(entry, Entry::Event(Event::Hashed(_))));
                    }
                    _ => panic!("the recording has another command than {line}"),
                }
            }
            Request::End => {
                // What the recording says of the libraries still has to come.
                self.entries.retain(|(_, entry)| matches!(entry, Entry::Event(Event::Hashed(_))));
                self.answer(Event::Ended(Vec::new()));
            }
            Request::Hash(path) if self.is_foreign => {
                self.answer(Event::Hashed(Library { real: path.clone(), path, sha256: None }));
            }
            _ => {}
        }
        Ok(())
    }

    fn receive(&mut self, wait: Duration) -> Result<Option<Event>> {
        let is_due = |(time, entry): &mut (Duration, Entry)| {
            *time <= self.now + wait && matches!(entry, Entry::Event(_))
        };
        if let Some((time, Entry::Event(event))) = self.entries.pop_front_if(is_due) {
            self.now = self.now.max(time);
            return Ok(Some(event));
        }
        self.now += wait;
        Ok(None)
    }

    fn now(&self) -> Duration {
        self.now
    }
}
