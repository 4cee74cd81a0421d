//! Why a command could not do its job. A broken CUDA stack is a result, never an error.

use std::error::Error as StdError;
use std::fmt::Display;
use std::io;

use itertools::Itertools;

use super::Exit;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// The user's arguments or files are wrong.
    #[error("{0}")]
    Input(String),
    /// The engine, the network or the disk got in the way.
    #[error("{what}\n{advice}")]
    Trouble { what: String, advice: String },
    #[error("interrupted")]
    Interrupted,
}

impl Error {
    pub fn input(message: impl Display) -> Self {
        Self::Input(message.to_string())
    }

    pub fn trouble(what: impl Display, advice: impl Display) -> Self {
        Self::Trouble { what: what.to_string(), advice: advice.to_string() }
    }

    pub fn exit(&self) -> Exit {
        match self {
            Self::Input(_) => Exit::BadInput,
            Self::Trouble { .. } => Exit::Trouble,
            Self::Interrupted => Exit::Incomplete,
        }
    }
}

/// For warpcheck's own files. A file that the user named is `Error::input` instead.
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
        Self::trouble(error, advice)
    }
}

/// An error with all that lies under it: the top one of a request says only that it failed.
pub fn causes(error: &(dyn StdError + 'static)) -> String {
    chain(error).map(ToString::to_string).dedup().join(": ")
}

/// `error`, its source, and so on.
pub fn chain<'a>(
    error: &'a (dyn StdError + 'static),
) -> impl Iterator<Item = &'a (dyn StdError + 'static)> {
    std::iter::successors(Some(error), |error| (*error).source())
}
