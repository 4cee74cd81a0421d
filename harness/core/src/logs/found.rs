//! The messages in a log that point to causes, each kept once however often it occurs.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::occurrence::Occurrence;
use crate::catalogue::Cause;
use crate::catalogue::codes::DebuggerError;
use crate::catalogue::messages::{CodeForm, Guard, Meaning, Message, Relevance};
use crate::catalogue::search::{Hit, contains_any};

pub struct FoundMessage {
    pub message: &'static Message,
    /// The message's meaning, with its error code looked up.
    pub meaning: Meaning,
    /// A sentence that names the error code, if the message has only its number.
    pub decoded: Option<String>,
    /// Whether only the tool reports this error, of a call with which libraries try out the GPU.
    pub is_probe: bool,
    pub seen: Occurrence,
}

/// The messages, keyed by the catalogue's entry, the error code and `is_probe`.
#[derive(Default)]
pub struct FoundMessages(BTreeMap<(*const Message, u32, bool), FoundMessage>);

impl FoundMessages {
    /// Returns whether the hit means anything.
    pub fn record(&mut self, hit: &Hit, at: usize) -> bool {
        let (debugger_error, cuda_error) = (hit.debugger_error(), hit.cuda_error());
        let (code, meaning) = match (hit.message.meaning, debugger_error, cuda_error) {
            (_, Some(error), _) => (error.0.into(), meaning_of(error, hit.message)),
            (.., Some(error)) => {
                (error.code, Meaning::PointsTo(Relevance::UnlessKernelFollows, error.causes))
            }
            (Meaning::DebuggerError(_), ..) if hit.message.ends_session.is_some() => (0, UNKNOWN),
            (Meaning::DebuggerError(_) | Meaning::CudaError, ..) => return false,
            (meaning, ..) => (0, meaning),
        };
        // Build tools number the lines of their logs, as the debugger does those of a source.
        let may_be_numbered = matches!(hit.message.guards, [Guard::Listing, ..])
            || matches!(meaning, Meaning::PointsTo(_, [Cause::DeviceDebugBuildFails, ..]));
        if !may_be_numbered && hit.is_in_source() {
            return false;
        }
        let is_probe = is_probe(hit, meaning);
        let found = self.0.entry((hit.message, code, is_probe)).or_insert_with(|| {
            let name = match (hit.message.meaning, debugger_error, cuda_error) {
                (Meaning::DebuggerError(CodeForm::Number), Some(error), _) => {
                    Some(error.to_string())
                }
                (.., Some(error)) if !hit.message.phrases.is_empty() => {
                    Some(format!("{} ({})", error.texts[0], error.code))
                }
                _ => None,
            };
            let decoded = name.map(|name| format!("That code stands for {name}."));
            let seen = Occurrence { first: at, last: at, quote: hit.quote() };
            FoundMessage { message: hit.message, meaning, decoded, is_probe, seen }
        });
        found.seen.last = at;
        true
    }

    pub fn in_order(&self) -> impl Iterator<Item = &FoundMessage> {
        self.0.values().sorted_by_key(|found| found.seen.first)
    }

    /// The first line that hints at `cause`.
    pub fn hint(&self, cause: Cause) -> Option<&Occurrence> {
        let hint = self.in_order().find(|found| found.meaning == Meaning::Hints(cause));
        hint.map(|found| &found.seen)
    }

    /// Whether any message was found. Hints, and the messages that need a context, occur in all
    /// kinds of text, so they do not count.
    pub fn is_on_topic(&self) -> bool {
        self.0.values().any(|found| {
            found.message.given.is_empty() && !matches!(found.meaning, Meaning::Hints(_))
        })
    }
}

const UNKNOWN: Meaning = Meaning::PointsTo(Relevance::Vague, &[Cause::Unknown]);

fn meaning_of(error: DebuggerError, message: &Message) -> Meaning {
    match error.causes() {
        [] if message.ends_session.is_some() => UNKNOWN,
        [] => Meaning::Harmless,
        causes => Meaning::PointsTo(Relevance::Vague, causes),
    }
}

fn is_probe(hit: &Hit, meaning: Meaning) -> bool {
    const CALLS: &[&str] = &[
        "getattribute",
        "lasterror",
        "getfunction",
        "getmodule",
        "getkernel",
        "moduleload",
        "loaddata",
    ];
    let Meaning::PointsTo(_, [cause @ (Cause::WrongArchitecture | Cause::DriverTooOld)]) = meaning
    else {
        return false;
    };
    let before = hit.before(110);
    // The report may be wrapped, with the sanitizer's mark before each of its lines.
    if contains_any(hit.before(96), &["programhit"]) {
        return contains_any(hit.after(160), CALLS);
    }
    // The driver logs each image that does not fit, before the call returns.
    let is_logged = *cause == Cause::WrongArchitecture
        && contains_any(hit.before(40), &["drivererrordetected"])
        && !contains_any(hit.after(24), &["launch"]);
    is_logged || contains_any(before, &["apierrordetected"]) && contains_any(before, CALLS)
}
