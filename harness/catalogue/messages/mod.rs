//! What cuda-gdb, the driver and the tools around them print, and what it means.
//!
//! A phrase matches whatever its case, spacing and quotes: see [`super::search`].

mod debugger;
mod driver;
mod host;
mod indicator;
mod message;
mod session;

pub use indicator::Indicator;
pub use message::{CodeForm, Guard, Meaning, Message, PrintedBy, Relevance};

/// The message that every name and text in [`super::codes::CUDA_ERRORS`] is matched as.
pub static NAMED_CUDA_ERROR: Message = message::means(Meaning::CudaError, &[]);

pub fn all() -> impl Iterator<Item = &'static Message> {
    [driver::MESSAGES, debugger::MESSAGES, host::MESSAGES, session::MESSAGES].into_iter().flatten()
}
