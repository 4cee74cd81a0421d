//! A known message, as a `[[message]]` of the TOML files beside this one gives it.

use serde::Deserialize;

use super::Indicator;
use crate::catalogue::Cause;
use crate::catalogue::data::{self, List, Text};

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Message {
    /// Its wording in each release.
    #[serde(deserialize_with = "data::texts")]
    pub phrases: List<Text>,
    #[serde(rename = "means")]
    pub meaning: Meaning,
    /// Conditions on the surrounding text, which must all be met.
    #[serde(default, deserialize_with = "data::list")]
    pub guards: List<Guard>,
    /// Who prints it, if no session can continue after it.
    pub ends_session: Option<PrintedBy>,
    /// A note for the user whenever it is seen.
    #[serde(default, deserialize_with = "data::some_text")]
    pub note: Option<Text>,
    /// The cause in one sentence, where the message tells more than its cause does.
    #[serde(default, deserialize_with = "data::some_text")]
    pub summary: Option<Text>,
    /// The fix, likewise.
    #[serde(default, deserialize_with = "data::some_text")]
    pub fix: Option<Text>,
    /// If there are any, it counts only in a log that shows one of them.
    #[serde(default, deserialize_with = "data::list")]
    pub given: List<Indicator>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(from = "Means")]
pub enum Meaning {
    /// It points to one of these causes, the likeliest first.
    PointsTo(Relevance, &'static [Cause]),
    /// It is not a fault itself. If a fault fits several causes, it makes this one the likeliest.
    Hints(Cause),
    DebuggerError(CodeForm),
    /// The number of a CUDA error follows, unless the phrase is the error's name or text.
    CudaError,
    /// It shows how the session went.
    Shows(Indicator),
    Harmless,
}

/// A [`Meaning`] as the files write it, with a key for each [`Relevance`].
#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Means {
    Always(Vec<Cause>),
    UnlessKernelFollows(Vec<Cause>),
    UnlessProgramStarts(Vec<Cause>),
    Vague(Vec<Cause>),
    Hints(Cause),
    DebuggerError(CodeForm),
    CudaError,
    Shows(Indicator),
    Harmless,
}

impl From<Means> for Meaning {
    fn from(means: Means) -> Self {
        let points_to = |relevance, causes: Vec<_>| Self::PointsTo(relevance, causes.leak());
        match means {
            Means::Always(causes) => points_to(Relevance::Always, causes),
            Means::UnlessKernelFollows(causes) => points_to(Relevance::UnlessKernelFollows, causes),
            Means::UnlessProgramStarts(causes) => points_to(Relevance::UnlessProgramStarts, causes),
            Means::Vague(causes) => points_to(Relevance::Vague, causes),
            Means::Hints(cause) => Self::Hints(cause),
            Means::DebuggerError(form) => Self::DebuggerError(form),
            Means::CudaError => Self::CudaError,
            Means::Shows(indicator) => Self::Shows(indicator),
            Means::Harmless => Self::Harmless,
        }
    }
}

/// When a message counts as a finding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relevance {
    Always,
    UnlessKernelFollows,
    UnlessProgramStarts,
    /// It is printed after many faults, so it counts only if no other message names the fault.
    Vague,
}

/// The form in which a message gives a debugger error's code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum CodeForm {
    /// The rest of its name follows the phrase.
    Name,
    /// Its number follows the phrase.
    Number,
    /// The phrase is the text of this code.
    Text(u8),
}

/// A condition on a phrase. The first four say that it comes, or does not come, within so many bytes
/// after or before one of these words, which are written in normalized form.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Guard {
    After(usize, #[serde(deserialize_with = "data::texts")] List<Text>),
    NotAfter(usize, #[serde(deserialize_with = "data::texts")] List<Text>),
    Before(usize, #[serde(deserialize_with = "data::texts")] List<Text>),
    NotBefore(usize, #[serde(deserialize_with = "data::texts")] List<Text>),
    /// Its letters have the case in which the table writes them.
    Cased,
    /// It is not a part of a longer word, flag or path.
    Word,
    OpensLine,
    /// It stands where the debugger would list a line of source.
    Listing,
    /// A number below this one follows.
    NumberBelow(u64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum PrintedBy {
    Debugger,
    Driver,
}
