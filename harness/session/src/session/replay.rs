//! Plays a transcript back in place of an agent, on a simulated clock. Only tests use it.

use std::collections::VecDeque;
use std::time::Duration;

use warpcheck_core::support::{Error, Result};

use crate::agent::{Channel, Event, Request, Role, Status, Wire};

enum Entry {
    Sent(String),
    Event(Event),
    /// The state of the processes at a hang. The recorded session may have had a shorter deadline,
    /// so nothing after this is played until the replayed session asks for it.
    Hang(Vec<String>),
}

pub struct Replay {
    entries: VecDeque<(Duration, Entry)>,
    now: Duration,
}

impl Replay {
    pub fn new(transcript: &str) -> Self {
        let entry = |line: &str| {
            let (time, rest) = line.trim_start().split_once(' ')?;
            let text = rest.get(2..).unwrap_or_default().to_owned();
            let entry = match rest.chars().next()? {
                '>' => Entry::Sent(text),
                '<' => Entry::Event(Event::Line(Channel::Records, text)),
                '|' => Entry::Event(Event::Line(Channel::Program, text)),
                '!' => Entry::Event(Event::Line(Channel::Errors, text)),
                _ => match serde_json::from_str(&text).ok()? {
                    Event::Processes(lines) => Entry::Hang(lines),
                    event => Entry::Event(event),
                },
            };
            Some((Duration::from_secs_f64(time.parse().ok()?), entry))
        };
        Self { entries: transcript.lines().filter_map(entry).collect(), now: Duration::ZERO }
    }

    /// Drops the rest of the recording, except for the hashes that the session still waits for.
    fn skip_to_end(&mut self) {
        self.entries.retain(|(_, entry)| matches!(entry, Entry::Event(Event::Hashed(_))));
    }
}

impl Wire for Replay {
    /// A command that is not the next one in the recording disturbs the session.
    fn send(&mut self, request: Request) -> Result<()> {
        match request {
            Request::Send(line) => {
                let next =
                    self.entries.iter().position(|(_, entry)| matches!(entry, Entry::Sent(_)));
                match next.and_then(|index| self.entries.remove(index)) {
                    Some((_, Entry::Sent(recorded))) if recorded == line => {}
                    // This session ends sooner than the recorded one did.
                    _ if line == "-gdb-exit" => {
                        self.skip_to_end();
                        let exit = Event::Exited(Role::Debugger, Status::Code(0));
                        self.entries.push_front((self.now, Entry::Event(exit)));
                    }
                    _ => return Err(Error::input(format!("the recording lacks `{line}`"))),
                }
            }
            Request::Processes => {
                if let Some((_, entry)) = self.entries.front_mut()
                    && let Entry::Hang(lines) = entry
                {
                    *entry = Entry::Event(Event::Processes(std::mem::take(lines)));
                }
            }
            Request::End => {
                self.skip_to_end();
                self.entries.push_front((self.now, Entry::Event(Event::Ended(Vec::new()))));
            }
            _ => {}
        }
        Ok(())
    }

    fn receive(&mut self, wait: Duration) -> Result<Option<Event>> {
        // A coarser clock would play the kill that ended a session before the session gave up.
        let wait = wait.min(Duration::from_millis(10));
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
