//! Gets toolkits, debuggers and drivers, and builds programs: the [`Provisioner`].
//! `docs/provisioning.md` describes the cache, the lock file and bundles.

mod bundle;
pub mod cache;
mod conda;
mod debugger;
mod driver;
mod layout;
mod once;
mod shelf;
mod strip;
mod supply;
#[cfg(test)]
mod tests;
mod toolkit;

use std::collections::BTreeMap;
use std::{fmt, io};

use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};

use crate::support::{Error, Result, Version};
pub use cache::folder as cache_folder;
pub use supply::Provisioner;

/// Why something that the matrix names is not to be had, with no fault of the machine's.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Unavailable {
    /// No such release, no such tool on this host, or not in the bundle. Says what there is.
    Absent(String),
    /// nvcc knows none of the architectures that were asked for.
    Architecture(String),
    /// nvcc refused the sources or the host compiler. Holds its output.
    Compiler(String),
}

pub type Provided<T> = Result<std::result::Result<T, Unavailable>>;

/// What a label turned out to be. It holds no path of this machine.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Origin {
    pub version: Option<Version>,
    /// Such as `conda-forge cuda-gdb-12.4.127-h1234_2`, `host` or `package libcuda1_550.deb`.
    pub source: String,
}

/// A folder that works wherever it is mounted or copied, readable by every user.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Tree {
    #[serde(skip)]
    pub root: Utf8PathBuf,
    /// A digest of its content.
    pub digest: String,
}

/// cuda-gdb with all that it needs but the C library: `bin/cuda-gdb` (never the wrapper script)
/// and `lib/`, and in `bin/` cuda-gdbserver, cuobjdump and nvdisasm where they are to be had.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Debugger {
    pub tree: Tree,
    pub origin: Origin,
    /// Of `bin/cuda-gdb`.
    pub sha256: String,
    /// Variables that it needs, each a folder relative to the tree, such as `PYTHONHOME`.
    pub folders: BTreeMap<String, Utf8PathBuf>,
    /// For `host` and a path: the program as the user would start it, wrapper and all.
    #[serde(skip)]
    pub installed: Option<Utf8PathBuf>,
}

/// Driver libraries with their links as shipped: none is added. A package's files keep their
/// modes too, since a library that only root can read is a fault to be found.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Driver {
    pub tree: Tree,
    pub origin: Origin,
    /// The folders, relative to the tree, that the loader would search once it is installed.
    pub library_path: Vec<Utf8PathBuf>,
    /// Of what the sonames lead to on `library_path`.
    pub libcuda_sha256: Option<String>,
    pub backend_sha256: Option<String>,
    /// From [`crate::binary::driver::accepted_modules`].
    pub accepted_modules: Option<Vec<u32>>,
}

/// A built program, with its sources and its library beside it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Program {
    pub tree: Tree,
    /// The toolkit that built it.
    pub origin: Origin,
    /// Such as `g++ 12.4.0`.
    pub host_compiler: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Component {
    Driver,
    Toolkit,
    Debugger,
}

impl Component {
    /// The axis that it is a value of.
    pub fn name(self) -> &'static str {
        match self {
            Self::Driver => "driver",
            Self::Toolkit => "toolkit",
            Self::Debugger => "debugger",
        }
    }
}

/// What a release of it is called.
impl fmt::Display for Component {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(if *self == Self::Driver { "compat driver" } else { self.name() })
    }
}

/// Both ways for a request to end badly, so that `?` passes on either.
#[derive(Clone, Debug)]
enum ProvisionError {
    Unavailable(Unavailable),
    Error(Error),
}

type ProvisionResult<T> = Result<T, ProvisionError>;

impl From<Unavailable> for ProvisionError {
    fn from(lack: Unavailable) -> Self {
        Self::Unavailable(lack)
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

fn supplied<T>(attempt: ProvisionResult<T>) -> Provided<T> {
    match attempt {
        Ok(thing) => Ok(Ok(thing)),
        Err(ProvisionError::Unavailable(lack)) => Ok(Err(lack)),
        Err(ProvisionError::Error(error)) => Err(error),
    }
}

fn absent(why: impl fmt::Display) -> ProvisionError {
    Unavailable::Absent(why.to_string()).into()
}
