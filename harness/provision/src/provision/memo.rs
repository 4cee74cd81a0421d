//! The requests that a provisioner has answered. These answers are what goes into a bundle.

use std::fmt;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use warpcheck_core::binary::Arch;
use warpcheck_core::support::{Result, Version};

use super::once::OncePerKey;
use super::programs::Built;
use super::{Debugger, Driver, ProvisionError, ProvisionResult, Sanitizer, Tree, Unavailable};

/// How the matrix names a toolkit, a debugger or a driver.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Name {
    Host,
    /// A version or `latest`, with the prefix of its repository.
    Release(String),
    /// The label of the user's own files.
    Own(String),
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Host => f.write_str("host"),
            Self::Release(text) | Self::Own(text) => f.write_str(text),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Request {
    /// For a program, the name of its toolkit.
    pub name: Name,
    /// For a program, a digest of its recipe.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub recipe: Option<String>,
    /// For a user's program, a digest of the folder that its sources lie in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub folder: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub architectures: Vec<Arch>,
}

impl From<Name> for Request {
    fn from(name: Name) -> Self {
        Self { name, recipe: None, folder: None, architectures: Vec::new() }
    }
}

/// A request and its answer. An answer of "unavailable" is stored too, so that a run from a bundle
/// gives the same reason.
#[derive(Clone, Serialize, Deserialize)]
pub struct Answered<T> {
    pub request: Request,
    pub answer: Result<T, Unavailable>,
}

/// Anything that a provisioner returns.
pub trait Artifact: Clone {
    fn tree(&mut self) -> &mut Tree;
    fn version(&self) -> Option<&Version>;
}

impl Artifact for Debugger {
    fn tree(&mut self) -> &mut Tree {
        &mut self.tree
    }

    fn version(&self) -> Option<&Version> {
        self.origin.version.as_ref()
    }
}

impl Artifact for Sanitizer {
    fn tree(&mut self) -> &mut Tree {
        &mut self.tree
    }

    fn version(&self) -> Option<&Version> {
        self.origin.version.as_ref()
    }
}

impl Artifact for Driver {
    fn tree(&mut self) -> &mut Tree {
        &mut self.tree
    }

    fn version(&self) -> Option<&Version> {
        self.origin.version.as_ref()
    }
}

impl Artifact for Built {
    fn tree(&mut self) -> &mut Tree {
        &mut self.program.tree
    }

    fn version(&self) -> Option<&Version> {
        self.program.origin.version.as_ref()
    }
}

impl Artifact for Tree {
    fn tree(&mut self) -> &mut Tree {
        self
    }

    fn version(&self) -> Option<&Version> {
        None
    }
}

pub type Memo<T> = OncePerKey<Request, ProvisionResult<T>>;

/// The answers to pack. `host` values are left out, because a bundle runs on another host.
pub fn to_pack<T: Clone>(answers: &Memo<T>) -> Result<Vec<Answered<T>>> {
    let portable = answers.finished().into_iter().filter(|(request, _)| request.name != Name::Host);
    let answered = |(request, answer)| match answer {
        Ok(artifact) => Ok(Answered { request, answer: Ok(artifact) }),
        Err(ProvisionError::Unavailable(why)) => Ok(Answered { request, answer: Err(why) }),
        Err(ProvisionError::Error(error)) => Err(error),
    };
    portable.map(answered).try_collect()
}
