//! The files of this machine that a sandbox gets to read, and their archive for a copy.

use std::os::unix::fs::PermissionsExt;

use camino::{Utf8Path, Utf8PathBuf};
use warpcheck_core::support::{Result, Stamp, Walk, digest};

use crate::provision::Tree;

/// A file or folder of this machine that a sandbox gets to read.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Mount {
    /// Its path below the sandbox's folder of mounts. The name changes when the content does.
    pub name: Utf8PathBuf,
    pub source: Utf8PathBuf,
    /// A folder that goes with it, and that the sandbox may write to.
    pub copies: Option<Utf8PathBuf>,
}

impl Mount {
    pub fn tree(tree: &Tree) -> Self {
        let name = digest::short(&tree.digest).into();
        Self { name, source: tree.root.clone(), copies: tree.copies.clone() }
    }

    /// The mount of its folder for copies.
    pub fn of_copies(&self) -> Option<Self> {
        let name = format!("{}-copies", self.name).into();
        Some(Self { name, source: self.copies.clone()?, copies: None })
    }

    /// A file under its real name, which for a driver's library holds the version.
    pub fn file(path: &Utf8Path) -> Result<Self> {
        let source = path.canonicalize_utf8()?;
        let folder = identity(std::slice::from_ref(&source))?;
        Ok(Self { name: folder.join(source.file_name().unwrap_or_default()), source, copies: None })
    }
}

/// A name for installed files, which changes when one of them does.
pub fn identity(files: &[Utf8PathBuf]) -> Result<Utf8PathBuf> {
    let mut stamps = Vec::new();
    for file in files {
        stamps.push((file, Stamp::of_path(file)?));
    }
    Ok(digest::short(&digest::of_value(&stamps)).into())
}

/// Lets every user into `folder` and the folders in it, whatever the umask was.
pub fn open_to_all(folder: &Utf8Path) -> std::io::Result<()> {
    for found in Walk::new(folder).to_depth(1).entries() {
        let found = found?;
        if found.metadata.is_dir() {
            let path = folder.as_std_path().join(found.path);
            fs_err::set_permissions(path, std::fs::Permissions::from_mode(0o755))?;
        }
    }
    Ok(())
}

/// An archive whose files are readable by all, with their links as they are.
pub fn new_archive<W: std::io::Write>(file: W) -> tar::Builder<W> {
    let mut archive = tar::Builder::new(file);
    archive.follow_symlinks(false);
    archive.sparse(false);
    archive.mode(tar::HeaderMode::Deterministic);
    archive
}

/// The header of an entry that belongs to root, and comes from no file of this machine.
pub fn header(kind: tar::EntryType, mode: u32, size: usize) -> tar::Header {
    let mut header = tar::Header::new_gnu();
    header.set_entry_type(kind);
    header.set_size(size as u64);
    header.set_mode(mode);
    header.set_uid(0);
    header.set_gid(0);
    header
}

/// Writes an archive of `mounts`, under `root`.
pub fn pack(mounts: &[Mount], root: &Utf8Path, file: impl std::io::Write) -> std::io::Result<()> {
    let mut archive = new_archive(file);
    for Mount { name, source, .. } in mounts {
        if source.is_dir() {
            archive.append_dir_all(root.join(name), source)?;
        } else {
            archive.append_path_with_name(source, root.join(name))?;
        }
    }
    archive.finish()
}
