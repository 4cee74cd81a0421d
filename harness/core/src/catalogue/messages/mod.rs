//! What cuda-gdb, the driver and the tools around them print, and what it means.
//!
//! A phrase matches whatever its case, spacing and quotes: see [`super::search`].

mod build;
mod course;
mod debugger;
mod driver;
mod host;
mod indicator;
mod launch;
mod message;
mod sanitizer;
mod session;
mod setting;

pub use indicator::Indicator;
pub use message::{CodeForm, Guard, Meaning, Message, PrintedBy, Relevance};

/// The message that every name and text in [`super::codes::CUDA_ERRORS`] is matched as.
pub static NAMED_CUDA_ERROR: Message = message::means(Meaning::CudaError, &[]);

/// Where a text comes from, which decides the messages that are looked for in it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Source {
    /// A tool that warpcheck runs itself. Controls judge it, so only the messages that need no
    /// context are read, and no other can end its session or name its cause.
    #[default]
    Live,
    /// A log that a user brings.
    Log,
}

pub fn of(source: Source) -> impl Iterator<Item = &'static Message> {
    let live = [
        driver::MESSAGES,
        debugger::MESSAGES,
        host::MESSAGES,
        session::MESSAGES,
        sanitizer::MESSAGES,
    ];
    let in_logs = [build::MESSAGES, launch::MESSAGES, course::MESSAGES, setting::MESSAGES];
    live.into_iter().chain(in_logs.into_iter().filter(move |_| source == Source::Log)).flatten()
}

#[cfg(test)]
pub fn all() -> impl Iterator<Item = &'static Message> {
    of(Source::Log)
}
