//! What provisioning returns: folders that hold a debugger, a driver or a program.

use std::collections::BTreeMap;
use std::fmt;

use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};
use warpcheck_core::support::Version;

/// The version and the source that a label resolved to. It holds no path of this machine.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Origin {
    pub version: Option<Version>,
    /// Such as `conda-forge cuda-gdb-12.4.127-h1234_2`, `host` or `package libcuda1_550.deb`.
    pub source: String,
}

/// A folder that works wherever it is mounted or copied, readable by every user.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Tree {
    /// Where sessions keep the copies of it that they work in.
    #[serde(skip)]
    pub copies: Option<Utf8PathBuf>,
    #[serde(skip)]
    pub root: Utf8PathBuf,
    /// A digest of its content.
    pub digest: String,
    /// For a copy of the user's files: a digest of its files and links alone. Empty folders and the
    /// list of what it omits differ between two checkouts of one revision.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub files: Option<String>,
}

impl Tree {
    /// A digest that is the same for each checkout of one revision.
    pub fn revision(&self) -> &str {
        self.files.as_ref().unwrap_or(&self.digest)
    }
}

/// cuda-gdb with everything that it needs except the C library. The tree has `bin/cuda-gdb` (never
/// the wrapper script) and `lib/`. Where they are available, `bin/` also has cuda-gdbserver,
/// cuobjdump and nvdisasm.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Debugger {
    pub tree: Tree,
    pub origin: Origin,
    /// The hash of `bin/cuda-gdb`.
    pub sha256: String,
    /// Environment variables that the debugger needs, such as `PYTHONHOME`. Each value is a folder
    /// relative to the tree.
    pub folders: BTreeMap<String, Utf8PathBuf>,
    /// For `host` and for a path: the program that the user would start, which may be a wrapper.
    #[serde(skip)]
    pub installed: Option<Utf8PathBuf>,
}

/// compute-sanitizer. The tree has the real binary, with its libraries and helpers beside it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Sanitizer {
    pub tree: Tree,
    pub origin: Origin,
    /// As [`Debugger::installed`].
    #[serde(skip)]
    pub installed: Option<Utf8PathBuf>,
}

impl Sanitizer {
    pub const PROGRAM: &str = "compute-sanitizer";
}

/// Driver libraries with the links that they ship with. No link is added. A package's files also
/// keep their modes, because a library that only root can read is a fault to detect.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Driver {
    pub tree: Tree,
    pub origin: Origin,
    /// The folders, relative to the tree, that the loader would search once it is installed.
    pub library_path: Vec<Utf8PathBuf>,
    /// The hashes of the files that the two sonames lead to on `library_path`.
    pub libcuda_sha256: Option<String>,
    pub backend_sha256: Option<String>,
    /// The kernel module branches that a forward-compatibility libcuda accepts.
    pub accepted_modules: Option<Vec<u32>>,
    /// The release of CUDA that a forward-compatibility libcuda says it is for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cuda_version: Option<Version>,
}

/// A built program, with its sources and its library beside it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Program {
    pub tree: Tree,
    /// The toolkit that built it.
    pub origin: Origin,
    /// Such as `g++ 12.4.0`.
    pub host_compiler: String,
    /// A digest of all that its build read. The bundles of the first release have none.
    #[serde(default)]
    pub inputs: Option<String>,
    /// A digest of the user's files that its build read, if any, beside those in its recipe. It is
    /// the same with every toolkit.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub own_files: Option<String>,
    /// For a project: the folder, gone by now, in which its debug information places the sources.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub built_in: Option<Utf8PathBuf>,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::IntoStaticStr,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Component {
    Driver,
    Toolkit,
    Debugger,
    /// It has no axis, and goes with the debugger.
    Sanitizer,
}

impl Component {
    /// The name of the component's axis.
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// What messages call a release of the component.
impl fmt::Display for Component {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(if *self == Self::Driver { "compat driver" } else { self.name() })
    }
}
