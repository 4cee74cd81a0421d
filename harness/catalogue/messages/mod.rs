//! What cuda-gdb, the driver and the tools around them print, and what it means.
//!
//! A phrase matches whatever its case, spacing and quotes: see [`super::search`].

mod debugger;
mod driver;
mod host;
mod session;

pub use session::Sign;

use super::Cause;

pub struct Message {
    /// Its wordings, in different releases.
    pub phrases: &'static [&'static str],
    pub meaning: Meaning,
    /// All must hold.
    pub guards: &'static [Guard],
    /// Set if no session gets past it.
    pub ends_session: Option<Speaker>,
    /// A note for the user whenever it is seen.
    pub remark: Option<&'static str>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Meaning {
    /// To these causes, the likeliest first.
    Points(Weight, &'static [Cause]),
    /// No fault in itself, but it makes this cause the likeliest of those that a fault fits.
    Hints(Cause),
    DebuggerError(Spelling),
    /// A CUDA error follows as a number, unless the phrase spells one.
    CudaError,
    /// It shows how the session went.
    Shows(Sign),
    Harmless,
}

/// When a message is a finding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Weight {
    Always,
    UnlessKernelFollows,
    UnlessProgramStarts,
    /// It follows many faults, so it counts only when no other message says which.
    Vague,
}

/// How a message gives a debugger error.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spelling {
    /// The rest of its name follows the phrase.
    Name,
    /// Its number follows the phrase.
    Number,
    /// The phrase is the text of this code.
    Text(u8),
}

/// A demand that one of some squeezed words is, or none is, within so many bytes of a phrase.
pub enum Guard {
    After(usize, &'static [&'static str]),
    NotAfter(usize, &'static [&'static str]),
    Before(usize, &'static [&'static str]),
    NotBefore(usize, &'static [&'static str]),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Speaker {
    Debugger,
    Driver,
}

/// Stands for every name and text in [`super::codes::CUDA_ERRORS`].
pub static SPELLED_ERROR: Message = means(Meaning::CudaError, &[]);

pub fn all() -> impl Iterator<Item = &'static Message> {
    [driver::MESSAGES, debugger::MESSAGES, host::MESSAGES, session::MESSAGES].into_iter().flatten()
}

type Phrases = &'static [&'static str];

const fn means(meaning: Meaning, phrases: Phrases) -> Message {
    Message { phrases, meaning, guards: &[], ends_session: None, remark: None }
}

const fn always(causes: &'static [Cause], phrases: Phrases) -> Message {
    means(Meaning::Points(Weight::Always, causes), phrases)
}

const fn unless_kernel(causes: &'static [Cause], phrases: Phrases) -> Message {
    means(Meaning::Points(Weight::UnlessKernelFollows, causes), phrases)
}

const fn unless_started(causes: &'static [Cause], phrases: Phrases) -> Message {
    means(Meaning::Points(Weight::UnlessProgramStarts, causes), phrases)
}

const fn vague(causes: &'static [Cause], phrases: Phrases) -> Message {
    means(Meaning::Points(Weight::Vague, causes), phrases)
}

const fn hints(cause: Cause, phrases: Phrases) -> Message {
    means(Meaning::Hints(cause), phrases)
}

const fn harmless(phrases: Phrases, remark: &'static str) -> Message {
    means(Meaning::Harmless, phrases).remark(remark)
}

impl Message {
    const fn only(self, guards: &'static [Guard]) -> Self {
        Self { guards, ..self }
    }

    const fn fatal(self) -> Self {
        Self { ends_session: Some(Speaker::Debugger), ..self }
    }

    const fn fatal_from_driver(self) -> Self {
        Self { ends_session: Some(Speaker::Driver), ..self }
    }

    const fn remark(self, remark: &'static str) -> Self {
        Self { remark: Some(remark), ..self }
    }
}
