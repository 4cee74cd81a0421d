//! A known message, and the constructors with which the tables list them.

use super::Indicator;
use crate::catalogue::Cause;

pub struct Message {
    /// Its wording in each release.
    pub phrases: &'static [&'static str],
    pub meaning: Meaning,
    /// Conditions on the surrounding text, which must all be met.
    pub guards: &'static [Guard],
    /// Who prints it, if no session can continue after it.
    pub ends_session: Option<PrintedBy>,
    /// A note for the user whenever it is seen.
    pub note: Option<&'static str>,
    /// The fix, where the message tells more than its cause does.
    pub fix: Option<&'static str>,
    /// If there are any, it counts only in a log that shows one of them.
    pub given: &'static [Indicator],
}

#[derive(Clone, Copy, Debug, PartialEq)]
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
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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
pub enum Guard {
    After(usize, &'static [&'static str]),
    NotAfter(usize, &'static [&'static str]),
    Before(usize, &'static [&'static str]),
    NotBefore(usize, &'static [&'static str]),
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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PrintedBy {
    Debugger,
    Driver,
}

type Phrases = &'static [&'static str];

pub(super) const fn means(meaning: Meaning, phrases: Phrases) -> Message {
    Message { phrases, meaning, guards: &[], ends_session: None, note: None, fix: None, given: &[] }
}

pub(super) const fn always(causes: &'static [Cause], phrases: Phrases) -> Message {
    means(Meaning::PointsTo(Relevance::Always, causes), phrases)
}

pub(super) const fn unless_kernel(causes: &'static [Cause], phrases: Phrases) -> Message {
    means(Meaning::PointsTo(Relevance::UnlessKernelFollows, causes), phrases)
}

pub(super) const fn unless_started(causes: &'static [Cause], phrases: Phrases) -> Message {
    means(Meaning::PointsTo(Relevance::UnlessProgramStarts, causes), phrases)
}

pub(super) const fn vague(causes: &'static [Cause], phrases: Phrases) -> Message {
    means(Meaning::PointsTo(Relevance::Vague, causes), phrases)
}

pub(super) const fn hints(cause: Cause, phrases: Phrases) -> Message {
    means(Meaning::Hints(cause), phrases)
}

pub(super) const fn harmless(phrases: Phrases, note: &'static str) -> Message {
    means(Meaning::Harmless, phrases).note(note)
}

pub(super) const fn shows(indicator: Indicator, phrases: Phrases) -> Message {
    means(Meaning::Shows(indicator), phrases)
}

impl Message {
    pub(super) const fn given(self, given: &'static [Indicator]) -> Self {
        Self { given, ..self }
    }

    pub(super) const fn fix(self, fix: &'static str) -> Self {
        Self { fix: Some(fix), ..self }
    }

    pub(super) const fn only(self, guards: &'static [Guard]) -> Self {
        Self { guards, ..self }
    }

    pub(super) const fn fatal(self) -> Self {
        Self { ends_session: Some(PrintedBy::Debugger), ..self }
    }

    pub(super) const fn fatal_from_driver(self) -> Self {
        Self { ends_session: Some(PrintedBy::Driver), ..self }
    }

    pub(super) const fn note(self, note: &'static str) -> Self {
        Self { note: Some(note), ..self }
    }
}
