//! Recognises the files in a project that warpcheck loaded or wrote. They are no part of its copy,
//! so that a new run or an edited scenario causes no new build.

use std::collections::BTreeSet;
use std::fs::FileType;
use std::io::Read;
use std::path::{Path, PathBuf};

use camino::{Utf8Path, Utf8PathBuf};

use crate::results::{FILE, ownership};

/// The first member of every bundle.
const BUNDLE_INDEX: &[u8] = b"warpcheck-bundle.json\0";

/// All paths are absolute, and have no links in their folders.
pub struct OwnFiles {
    paths: BTreeSet<PathBuf>,
    /// The folders that have been searched for a run.
    searched: BTreeSet<PathBuf>,
}

impl OwnFiles {
    /// `known` need not exist.
    pub fn new(known: &[Utf8PathBuf]) -> Self {
        let streams = ["/proc/self/fd/1", "/proc/self/fd/2"].map(Utf8PathBuf::from);
        let paths = known.iter().chain(&streams).filter_map(|path| path.canonicalize().ok());
        Self { paths: paths.collect(), searched: BTreeSet::new() }
    }

    /// A folder counts if it holds such files and nothing else. Byte code that Python has cached is
    /// made again from its source, and git's folder is no part of any build.
    pub fn contains(&mut self, path: &Path, kind: FileType) -> bool {
        let name = path.file_name().unwrap_or_default();
        if name == ".git" || name == "__pycache__" || self.paths.contains(path) {
            return true;
        }
        if !kind.is_dir() {
            return kind.is_file()
                && path.extension().is_some_and(|it| it == "bundle")
                && is_bundle(path);
        }
        if is_cache(path) {
            return true;
        }
        self.add_run(path);
        let mut children = path.read_dir().into_iter().flatten().flatten().peekable();
        let is_own = |child: std::fs::DirEntry| {
            child.file_name() != ".git"
                && child.file_type().is_ok_and(|kind| self.contains(&child.path(), kind))
        };
        children.peek().is_some() && children.all(is_own)
    }

    /// Adds the files of the run in `folder`, if it has one.
    pub fn add_run(&mut self, folder: &Path) {
        let Some(run) = Utf8Path::from_path(folder).filter(|it| it.join(FILE).is_file()) else {
            return;
        };
        if !self.searched.insert(folder.to_owned()) || ownership::foreign_name(run).is_some() {
            return;
        }
        // A run that is under way adds to these folders at any time.
        let folders = [ownership::TRANSCRIPTS, ownership::PREVIOUS].map(String::from);
        let names = ownership::all(run).into_iter().chain(ownership::leftovers(run)).chain(folders);
        self.paths.extend(names.map(|name| folder.join(name)));
    }
}

fn is_cache(folder: &Path) -> bool {
    folder.join("v1/gate").is_file() && folder.join("v1/locks").is_dir()
}

fn is_bundle(file: &Path) -> bool {
    let mut start = [0; BUNDLE_INDEX.len()];
    let archive = std::fs::File::open(file).and_then(zstd::Decoder::new);
    archive.and_then(|mut archive| archive.read_exact(&mut start)).is_ok() && start == BUNDLE_INDEX
}
