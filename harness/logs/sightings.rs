//! The messages in a log that point to causes, each kept once however often it comes.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::reader::Seen;
use crate::catalogue::Cause;
use crate::catalogue::codes::DebuggerError;
use crate::catalogue::messages::{Meaning, Message, Spelling, Weight};
use crate::catalogue::search::Hit;

pub struct Sighting {
    pub message: &'static Message,
    /// The message's meaning, with its error code looked up.
    pub meaning: Meaning,
    /// What a number in it stands for.
    pub decoded: Option<String>,
    pub seen: Seen,
}

/// By message and error code.
#[derive(Default)]
pub struct Sightings(BTreeMap<(*const Message, u32), Sighting>);

impl Sightings {
    pub fn see(&mut self, hit: &Hit, at: usize) {
        let (debugger_error, cuda_error) = (hit.debugger_error(), hit.cuda_error());
        let (code, meaning) = match (hit.message.meaning, debugger_error, cuda_error) {
            (_, Some(error), _) => (error.0.into(), meaning_of(error, hit.message)),
            (.., Some(error)) => {
                (error.code, Meaning::Points(Weight::UnlessKernelFollows, error.causes))
            }
            (Meaning::DebuggerError(_), ..) if hit.message.ends_session.is_some() => (0, UNKNOWN),
            (Meaning::DebuggerError(_) | Meaning::CudaError, ..) => return,
            (meaning, ..) => (0, meaning),
        };
        if hit.is_in_source() {
            return;
        }
        let sighting = self.0.entry((hit.message, code)).or_insert_with(|| {
            let name = match (hit.message.meaning, debugger_error, cuda_error) {
                (Meaning::DebuggerError(Spelling::Number), Some(error), _) => {
                    Some(error.to_string())
                }
                (.., Some(error)) if !hit.message.phrases.is_empty() => {
                    Some(format!("{} ({})", error.spellings[0], error.code))
                }
                _ => None,
            };
            let decoded = name.map(|name| format!("That code stands for {name}."));
            let seen = Seen { first: at, last: at, quote: hit.quote() };
            Sighting { message: hit.message, meaning, decoded, seen }
        });
        sighting.seen.last = at;
    }

    pub fn in_order(&self) -> impl Iterator<Item = &Sighting> {
        self.0.values().sorted_by_key(|sighting| sighting.seen.first)
    }

    /// The first line that hints at `cause`.
    pub fn hint(&self, cause: Cause) -> Option<&Seen> {
        let hint = self.in_order().find(|sighting| sighting.meaning == Meaning::Hints(cause));
        hint.map(|sighting| &sighting.seen)
    }

    /// Hints turn up in any kind of text, so they do not count.
    pub fn is_on_topic(&self) -> bool {
        self.0.values().any(|sighting| !matches!(sighting.meaning, Meaning::Hints(_)))
    }
}

const UNKNOWN: Meaning = Meaning::Points(Weight::Vague, &[Cause::Unknown]);

fn meaning_of(error: DebuggerError, message: &Message) -> Meaning {
    match error.causes() {
        [] if message.ends_session.is_some() => UNKNOWN,
        [] => Meaning::Harmless,
        causes => Meaning::Points(Weight::Vague, causes),
    }
}
