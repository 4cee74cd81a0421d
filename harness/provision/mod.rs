//! Gets toolkits, debuggers and drivers, and builds programs: the [`Supply`].

use std::collections::BTreeMap;

use camino::{Utf8Path, Utf8PathBuf};

use crate::binary::Arch;
use crate::build::Recipe;
use crate::config::{DebuggerSpec, DriverSpec, Labelled, ToolkitSpec};
use crate::support::{Result, Version};

/// The cache's folder: `WARPCHECK_CACHE`, or `warpcheck` in the user's cache folder.
pub fn cache_folder() -> Result<Utf8PathBuf> {
    unimplemented!()
}

/// Why something that the matrix names is not to be had, with no fault of the machine's.
#[derive(Clone, Debug)]
pub enum Lack {
    /// No such release, no such tool on this host, or not in the bundle. Says what there is.
    Absent(String),
    /// nvcc knows none of the architectures that were asked for.
    Architecture(String),
    /// nvcc refused the sources or the host compiler. Holds its output.
    Compiler(String),
}

pub type Supplied<T> = Result<std::result::Result<T, Lack>>;

/// What a label turned out to be. It holds no path of this machine.
#[derive(Clone, Debug, Default)]
pub struct Origin {
    pub version: Option<Version>,
    /// Such as `conda-forge cuda-gdb-12.4.127-h1234_2`, `host` or `package libcuda1_550.deb`.
    pub source: String,
}

/// A folder that works wherever it is mounted or copied, readable by every user.
#[derive(Clone, Debug)]
pub struct Tree {
    pub root: Utf8PathBuf,
    /// A digest of its content.
    pub digest: String,
}

/// cuda-gdb with all that it needs but the C library: `bin/cuda-gdb` (never the wrapper script)
/// and `lib/`, and in `bin/` cuda-gdbserver, cuobjdump and nvdisasm where they are to be had.
#[derive(Clone, Debug)]
pub struct Debugger {
    pub tree: Tree,
    pub origin: Origin,
    /// Of `bin/cuda-gdb`.
    pub sha256: String,
    /// Variables that it needs, each a folder relative to the tree, such as `PYTHONHOME`.
    pub folders: BTreeMap<String, Utf8PathBuf>,
    /// For `host` and a path: the program as the user would start it, wrapper and all.
    pub installed: Option<Utf8PathBuf>,
}

/// Driver libraries with their links as shipped: none is added.
#[derive(Clone, Debug)]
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
#[derive(Clone, Debug)]
pub struct Program {
    pub tree: Tree,
    /// The toolkit that built it.
    pub origin: Origin,
    /// Such as `g++ 12.4.0`.
    pub host_compiler: String,
}

/// Answers from the cache and the network, or from a bundle. Threads may share one, and each
/// thing is fetched or built once. `image` values, and the `host` driver, are not its job.
pub struct Supply;

impl Supply {
    /// Obeys the lock file and adds to it; `update` resolves every version anew. Downloads nothing yet.
    pub fn open(_lock_file: Option<&Utf8Path>, _update: bool) -> Result<Self> {
        unimplemented!()
    }

    /// Answers from a bundle, and `host` values from this machine. Never uses the network.
    /// Also gives a folder with the files that were attached.
    pub fn from_bundle(_bundle: &Utf8Path) -> Result<(Self, Utf8PathBuf)> {
        unimplemented!()
    }

    /// Writes a bundle of all that was asked for so far but `host` values, and the files under `attached`.
    pub fn pack(&self, _bundle: &Utf8Path, _attached: &Utf8Path) -> Result<()> {
        unimplemented!()
    }

    /// `toolkit` has been replaced by what it stands for, and the label is then the toolkit's.
    pub fn debugger(&self, _debugger: &Labelled<DebuggerSpec>) -> Supplied<Debugger> {
        unimplemented!()
    }

    pub fn driver(&self, _driver: &Labelled<DriverSpec>) -> Supplied<Driver> {
        unimplemented!()
    }

    /// No `architectures` means every one that this nvcc knows. A bundle answers with the program
    /// that it holds if that runs on one of them, or whatever it holds when none is given.
    pub fn program(
        &self,
        _toolkit: &Labelled<ToolkitSpec>,
        _recipe: &Recipe,
        _architectures: &[Arch],
    ) -> Supplied<Program> {
        unimplemented!()
    }

    /// A file or folder of the user's, such as a program that is already built, under a name by
    /// which a bundle finds it again. A file keeps its name inside the tree.
    pub fn copy(&self, _name: &str, _path: &Utf8Path) -> Supplied<Tree> {
        unimplemented!()
    }

    /// The exact version of a toolkit, where the lock file, the bundle or the installed nvcc
    /// tells with no download.
    pub fn known_toolkit(&self, _toolkit: &Labelled<ToolkitSpec>) -> Option<Version> {
        unimplemented!()
    }

    /// The same for a driver.
    pub fn known_driver(&self, _driver: &Labelled<DriverSpec>) -> Option<Version> {
        unimplemented!()
    }

    /// The releases that can be had, oldest first: conda-forge's, or the bundle's.
    pub fn releases(&self, _of: Component) -> Result<Vec<Version>> {
        unimplemented!()
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Component {
    Driver,
    Toolkit,
    Debugger,
}
