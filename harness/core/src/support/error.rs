//! Why a command could not do its job. A broken CUDA stack is a result, never an error.

use std::error::Error as StdError;
use std::fmt::Display;
use std::io;
use std::sync::Arc;

use itertools::Itertools;

use super::Exit;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The error of a library or of the system that led to an [`Error`]. It is shared because a
/// remembered error is handed to every cell that it affects.
type Source = Arc<dyn StdError + Send + Sync>;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// The user's arguments or files are wrong.
    #[error("{message}")]
    Input { message: String, source: Option<Source> },
    /// The container engine, the network or the disk failed.
    #[error("{what}\n{advice}")]
    Trouble { what: String, advice: String, source: Option<Source> },
    #[error("interrupted")]
    Interrupted,
}

impl Error {
    pub fn input(message: impl Display) -> Self {
        Self::Input { message: message.to_string(), source: None }
    }

    /// Bad input, where `source`'s own message says all that the user needs.
    pub fn input_from(source: impl StdError + Send + Sync + 'static) -> Self {
        Self::input(&source).caused_by(source)
    }

    pub fn trouble(what: impl Display, advice: impl Display) -> Self {
        Self::Trouble { what: what.to_string(), advice: advice.to_string(), source: None }
    }

    pub fn caused_by(mut self, cause: impl StdError + Send + Sync + 'static) -> Self {
        if let Self::Input { source, .. } | Self::Trouble { source, .. } = &mut self {
            *source = Some(Arc::new(cause));
        }
        self
    }

    /// The message, followed by each source that it does not already quote.
    pub fn report(&self) -> String {
        chain(self).skip(1).fold(self.to_string(), |report, source| {
            let source = super::text::plain(&source.to_string());
            if report.contains(&source) { report } else { format!("{report}\nCaused by: {source}") }
        })
    }

    pub fn exit(&self) -> Exit {
        match self {
            Self::Input { .. } => Exit::BadInput,
            Self::Trouble { .. } => Exit::Trouble,
            Self::Interrupted => Exit::Incomplete,
        }
    }
}

/// This conversion is for warpcheck's own files. Use [`Error::input_from`] for a file that the user
/// named.
impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        use io::ErrorKind::{QuotaExceeded, StorageFull};
        let advice = match error.kind() {
            StorageFull | QuotaExceeded => {
                "Free some disk space, or point --out or WARPCHECK_CACHE at a larger disk."
            }
            _ => {
                "Check that --out and the cache (WARPCHECK_CACHE) are folders that you can write to."
            }
        };
        Self::trouble(&error, advice).caused_by(error)
    }
}

/// The messages of an error and of all its sources. The outermost error of an HTTP request says
/// only that the request failed.
pub fn causes(error: &(dyn StdError + 'static)) -> String {
    chain(error).map(ToString::to_string).dedup().join(": ")
}

/// `error`, then its source, then the source of that, and so on.
pub fn chain<'a>(
    error: &'a (dyn StdError + 'static),
) -> impl Iterator<Item = &'a (dyn StdError + 'static)> {
    std::iter::successors(Some(error), |error| (*error).source())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_report_adds_only_the_sources_that_the_message_lacks() {
        let source = || io::Error::other("no route to host");
        assert_eq!(Error::input_from(source()).report(), "no route to host");
        let wrapped = Error::trouble("cannot fetch", "Try again.").caused_by(source());
        assert_eq!(wrapped.report(), "cannot fetch\nTry again.\nCaused by: no route to host");
    }
}
