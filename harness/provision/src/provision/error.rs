//! The ways in which a request for a toolkit, debugger, driver or program can fail.

use std::{fmt, io};

use serde::{Deserialize, Serialize};
use warpcheck_core::support::Error;

use crate::build::FailedBuild;

/// Why something that the matrix names is not available, although the machine is working.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Unavailable {
    /// The release does not exist, the host lacks the tool, or the bundle does not hold it. The
    /// message lists what is available.
    Absent(String),
    /// nvcc supports none of the requested architectures.
    Architecture(String),
    /// nvcc refused the sources or the host compiler. The string is nvcc's output.
    Compiler(String),
    /// A user's code does not build.
    Build(FailedBuild),
}

/// The two ways in which a request can fail, in one type so that `?` passes on either.
#[derive(Clone, Debug)]
pub enum ProvisionError {
    Unavailable(Unavailable),
    Error(Error),
}

pub type ProvisionResult<T> = Result<T, ProvisionError>;

impl From<Unavailable> for ProvisionError {
    fn from(reason: Unavailable) -> Self {
        Self::Unavailable(reason)
    }
}

impl From<Error> for ProvisionError {
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

impl From<io::Error> for ProvisionError {
    fn from(error: io::Error) -> Self {
        Self::Error(error.into())
    }
}

pub fn absent(why: impl fmt::Display) -> ProvisionError {
    Unavailable::Absent(why.to_string()).into()
}
