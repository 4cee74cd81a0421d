//! What cuda-gdb, the driver and the tools around them print, and what it means.
//!
//! A phrase matches whatever its case, spacing and quotes: see [`super::search`].

mod indicator;
mod message;

use std::sync::LazyLock;

pub use indicator::Indicator;
pub use message::{CodeForm, Guard, Meaning, Message, PrintedBy, Relevance};
use serde::Deserialize;

use super::data;

/// The message that every name and text of a [`super::codes::CudaError`] is matched as.
pub static NAMED_CUDA_ERROR: Message = Message {
    phrases: &[],
    meaning: Meaning::CudaError,
    guards: &[],
    ends_session: None,
    note: None,
    summary: None,
    fix: None,
    given: &[],
};

static LIVE: LazyLock<Vec<Message>> = LazyLock::new(|| {
    read(&[
        include_str!("driver.toml"),
        include_str!("debugger.toml"),
        include_str!("host.toml"),
        include_str!("session.toml"),
        include_str!("sanitizer.toml"),
    ])
});

static ONLY_IN_LOGS: LazyLock<Vec<Message>> = LazyLock::new(|| {
    read(&[
        include_str!("build.toml"),
        include_str!("launch.toml"),
        include_str!("course.toml"),
        include_str!("setting.toml"),
    ])
});

fn read(files: &[&str]) -> Vec<Message> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct File {
        message: Vec<Message>,
    }
    files.iter().flat_map(|file| data::parse::<File>(file).message).collect()
}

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
    let in_logs = (source == Source::Log).then(|| ONLY_IN_LOGS.iter());
    LIVE.iter().chain(in_logs.into_iter().flatten())
}

pub fn all() -> impl Iterator<Item = &'static Message> {
    of(Source::Log)
}

#[test]
fn every_message_is_complete() {
    for message in all() {
        let is_complete = match message.meaning {
            Meaning::PointsTo(_, causes) => !causes.is_empty(),
            Meaning::Harmless => message.note.is_some(),
            Meaning::DebuggerError(CodeForm::Text(code)) => {
                super::codes::DebuggerError::from_number(code.into()).is_some()
            }
            _ => true,
        };
        let has_phrases = !message.phrases.is_empty() && !message.phrases.contains(&"");
        assert!(is_complete && has_phrases, "{:?}", message.phrases);
    }
}
