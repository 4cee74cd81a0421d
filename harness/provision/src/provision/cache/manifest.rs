//! Records what a folder holds, and checks cheaply that it is unchanged.

use std::collections::BTreeMap;
use std::fs::{Metadata, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};

use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};
use warpcheck_core::support::{Error, Result, Stamp, Walk, digest, interrupt};

/// The mode of every folder and program.
pub const OPEN: u32 = 0o755;
/// Python writes these folders into a debugger's tree as it runs, so they are ignored.
const BYTECODE: &str = "__pycache__";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Node {
    Folder { mode: u32 },
    File { mode: u32, size: u64, sha256: String },
    Link { target: Utf8PathBuf },
}

/// The nodes of a tree, by their paths relative to its root. A folder comes before its contents.
pub type Nodes = BTreeMap<Utf8PathBuf, Node>;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    pub nodes: Nodes,
    stamps: BTreeMap<Utf8PathBuf, Stamp>,
}

impl Manifest {
    /// Makes the folders of a new tree readable by every user, and hashes its files.
    pub fn seal(root: &Utf8Path) -> Result<Self> {
        for found in walk(root) {
            let (path, metadata) = found?;
            if metadata.is_dir() {
                set_mode(&root.join(path), OPEN)?;
            }
        }
        Self::of(root)
    }

    pub fn of(root: &Utf8Path) -> Result<Self> {
        Self::default().scan(root)
    }

    /// The manifest with current stamps, if the tree's content is unchanged. Only files whose stamp
    /// has changed are read again, as happens after a CI system has restored the cache.
    pub fn confirm(&self, root: &Utf8Path) -> Result<Option<Self>> {
        match self.scan(root) {
            Err(Error::Interrupted) => Err(Error::Interrupted),
            now => Ok(now.ok().filter(|now| now.nodes == self.nodes)),
        }
    }

    pub fn digest(&self) -> String {
        digest::of_value(&self.nodes)
    }

    pub fn size(&self) -> u64 {
        self.stamps.values().map(Stamp::size).sum()
    }

    fn scan(&self, root: &Utf8Path) -> Result<Self> {
        let mut now = Self::default();
        for found in walk(root) {
            interrupt::check()?;
            let (path, metadata) = found?;
            let mode = metadata.mode() & 0o777;
            let node = if metadata.is_dir() {
                Node::Folder { mode }
            } else if metadata.is_symlink() {
                Node::Link { target: root.join(&path).read_link_utf8()? }
            } else if metadata.is_file() {
                let stamp = Stamp::of(&metadata);
                now.stamps.insert(path.clone(), stamp);
                Node::File { mode, size: stamp.size(), sha256: self.hash(root, &path, stamp)? }
            } else {
                return Err(io::Error::other(format!("{root}/{path} is not a plain file")).into());
            };
            now.nodes.insert(path, node);
        }
        Ok(now)
    }

    fn hash(&self, root: &Utf8Path, path: &Utf8Path, stamp: Stamp) -> io::Result<String> {
        match self.nodes.get(path) {
            Some(Node::File { sha256, .. }) if self.stamps.get(path) == Some(&stamp) => {
                Ok(sha256.clone())
            }
            _ => digest::of_file(root.join(path)),
        }
    }
}

/// A digest that changes whenever the tree does, and that takes only a `stat` of each file.
pub fn digest_of_stamps(root: &Utf8Path) -> Result<String> {
    fs_err::symlink_metadata(root)?;
    without_bytecode(root).digest_of_stamps()
}

/// The root (as the empty path) and everything under it, by relative path. No link is followed.
pub fn walk(root: &Utf8Path) -> impl Iterator<Item = io::Result<(Utf8PathBuf, Metadata)>> {
    without_bytecode(root).entries().map(|found| found?.into_utf8())
}

/// Like [`walk`], but follows every link.
pub fn walk_through_links(
    root: &Utf8Path,
) -> impl Iterator<Item = io::Result<(Utf8PathBuf, Metadata)>> {
    without_bytecode(root).through_links().entries().map(|found| found?.into_utf8())
}

fn without_bytecode(root: &Utf8Path) -> Walk<'static> {
    Walk::new(root).skipping(|path| path.ends_with(BYTECODE))
}

pub fn set_mode(path: &Utf8Path, mode: u32) -> io::Result<()> {
    fs_err::set_permissions(path, Permissions::from_mode(mode))
}
