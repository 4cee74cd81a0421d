//! Walks a tree of files in a fixed order, and tells whether it has changed.

use std::fs::Metadata;
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use camino::Utf8PathBuf;
use walkdir::WalkDir;

use super::{Result, Stamp, digest, interrupt};

/// A file, folder or link that a walk has found.
#[derive(Clone, Debug)]
pub struct Found {
    /// It is relative to the root, so the root's own path is empty.
    pub path: PathBuf,
    pub metadata: Metadata,
}

impl Found {
    pub fn into_utf8(self) -> io::Result<(Utf8PathBuf, Metadata)> {
        Ok((self.path.try_into().map_err(io::Error::other)?, self.metadata))
    }
}

/// A walk of the root and all that is under it, by name, with each folder before its contents. The
/// root may be a file, or a link to a folder. No other link is followed unless that is asked for.
pub struct Walk<'a> {
    root: PathBuf,
    walker: WalkDir,
    is_skipped: Box<dyn FnMut(&Path) -> bool + 'a>,
    counts_link_targets: bool,
}

impl<'a> Walk<'a> {
    pub fn new(root: impl AsRef<Path>) -> Self {
        let root = root.as_ref().to_owned();
        let walker =
            WalkDir::new(&root).sort_by(|a, b| a.path().as_os_str().cmp(b.path().as_os_str()));
        Self { root, walker, is_skipped: Box::new(|_| false), counts_link_targets: true }
    }

    /// A link that dangles, or that leads to a folder above it, is then an error.
    pub fn through_links(self) -> Self {
        Self { walker: self.walker.follow_links(true), ..self }
    }

    pub fn on_one_file_system(self) -> Self {
        Self { walker: self.walker.same_file_system(true), ..self }
    }

    /// For a root file system, whose absolute links mean nothing on this machine.
    pub fn without_link_targets(self) -> Self {
        Self { counts_link_targets: false, ..self }
    }

    /// The root's children have the depth 1.
    pub fn to_depth(self, depth: usize) -> Self {
        Self { walker: self.walker.max_depth(depth), ..self }
    }

    /// Leaves out each relative path for which `is_skipped` holds, with all that is under it.
    pub fn skipping(self, is_skipped: impl FnMut(&Path) -> bool + 'a) -> Self {
        Self { is_skipped: Box::new(is_skipped), ..self }
    }

    pub fn entries(self) -> impl Iterator<Item = io::Result<Found>> + 'a {
        let Self { root, walker, mut is_skipped, .. } = self;
        let start = root.clone();
        let is_wanted = move |entry: &walkdir::DirEntry| {
            entry.depth() == 0 || !is_skipped(relative(entry.path(), &start))
        };
        walker.into_iter().filter_entry(is_wanted).map(move |entry| {
            let entry = entry?;
            let is_followed = entry.path_is_symlink() && !entry.file_type().is_symlink();
            let read = if is_followed { fs_err::metadata } else { fs_err::symlink_metadata };
            let metadata = read(entry.path())?;
            Ok(Found { path: relative(entry.path(), &root).to_owned(), metadata })
        })
    }

    /// A digest that changes whenever the tree does, and that takes only a `stat` of each file.
    /// A link counts with the file that it leads to. What is absent or cannot be listed counts as
    /// such, so the digest changes when it appears.
    pub fn digest_of_stamps(self) -> Result<String> {
        let digest = self.digest_of_stamps_within(usize::MAX)?;
        Ok(digest.expect("no tree has so many entries"))
    }

    /// Like [`Self::digest_of_stamps`], but `None` for a tree of more than `limit` entries.
    pub fn digest_of_stamps_within(self, limit: usize) -> Result<Option<String>> {
        let root = self.counts_link_targets.then(|| self.root.clone());
        let mut listing = Vec::new();
        for (count, found) in self.entries().enumerate() {
            interrupt::check()?;
            if count >= limit {
                return Ok(None);
            }
            match found {
                Ok(found) => describe(root.as_deref(), &found, &mut listing)?,
                Err(error) => write!(listing, "\0{:?}\0", error.kind())?,
            }
        }
        Ok(Some(digest::of_bytes(listing)))
    }
}

fn relative<'a>(path: &'a Path, root: &Path) -> &'a Path {
    path.strip_prefix(root).expect("a walk stays under its root")
}

/// A folder's own times are left out: they change with files that are skipped or soon removed.
/// The target of a link counts only if the `root` is given.
fn describe(
    root: Option<&Path>,
    Found { path, metadata }: &Found,
    listing: &mut Vec<u8>,
) -> io::Result<()> {
    listing.extend_from_slice(path.as_os_str().as_bytes());
    write!(listing, "\0{}\0", metadata.mode())?;
    if metadata.is_file() || metadata.is_symlink() {
        write!(listing, "{:?}\0", Stamp::of(metadata))?;
    }
    if let Some(root) = root.filter(|_| metadata.is_symlink()) {
        let link = if path.as_os_str().is_empty() { root.to_owned() } else { root.join(path) };
        let target = link.metadata().ok().filter(Metadata::is_file);
        write!(listing, "{:?}\0", target.as_ref().map(Stamp::of))?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;
    use crate::support::files::{self, Scratch};

    #[test]
    fn folders_come_before_their_contents_and_a_skipped_folder_is_not_entered() {
        let scratch = Scratch::new().unwrap();
        for name in ["b/x", "a.txt", "a/y", "skipped/z"] {
            files::replace(&scratch.path.join(name), "").unwrap();
        }
        symlink("b", scratch.path.join("link")).unwrap();
        for root in
            [scratch.path.to_string(), format!("{}/", scratch.path), format!("{}/.", scratch.path)]
        {
            let walk = Walk::new(root).skipping(|path| path == Path::new("skipped"));
            let paths: Vec<_> =
                walk.entries().map(|it| it.unwrap().into_utf8().unwrap().0).collect();
            assert_eq!(paths, ["", "a", "a/y", "a.txt", "b", "b/x", "link"]);
        }
    }

    #[test]
    fn the_digest_follows_files_folders_and_the_targets_of_links() {
        let scratch = Scratch::new().unwrap();
        let (root, outside) = (scratch.path.join("tree"), scratch.path.join("outside"));
        let digest = || Walk::new(&root).digest_of_stamps().unwrap();
        let mut seen = vec![digest()];
        let changes: [&dyn Fn() -> io::Result<()>; 6] = [
            &|| files::replace(&root.join("file"), "one"),
            &|| files::replace(&root.join("file"), "two"),
            &|| std::fs::create_dir(root.join("empty")),
            &|| symlink(&outside, root.join("link")),
            &|| files::replace(&outside, "one"),
            &|| files::replace(&outside, "two"),
        ];
        for change in changes {
            change().unwrap();
            assert!(!seen.contains(&digest()));
            seen.push(digest());
        }
        assert_eq!(Walk::new(&root).digest_of_stamps_within(4).unwrap(), seen.pop());
        assert_eq!(Walk::new(&root).digest_of_stamps_within(3).unwrap(), None);
    }
}
