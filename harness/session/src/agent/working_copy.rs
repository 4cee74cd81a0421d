//! A copy of a project that a program may write to, and that is then restored for the next session.
//!
//! Copying ten thousand files takes seconds, and a `stat` of each takes milliseconds. So a copy
//! remembers the stamp of each file, and only what has another stamp is copied again.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs::{File, Metadata, Permissions};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt, lchown};
use std::path::{Path, PathBuf};

use camino::{Utf8Path, Utf8PathBuf};
use nix::sys::statfs::{TMPFS_MAGIC, statfs};
use warpcheck_core::project::Omitted;
use warpcheck_core::support::{Found, Stamp, Walk, files};

/// In a copy's folder: the project's files, and their [`Stamps`].
const FILES: &str = "project";
const STAMPS: &str = "stamps.json";

/// By folder, a hash of the name and the stamp of each child, as they were when it was copied.
/// An outdated or absent list does no harm, since whatever it does not hold is copied again.
type Stamps = BTreeMap<PathBuf, Vec<u64>>;

/// A user id and a group id.
pub type Owner = (u32, u32);

pub struct WorkingCopy {
    root: PathBuf,
    stamps_file: Utf8PathBuf,
    /// Of two files with one name, that of the first tree is taken.
    trees: Vec<Utf8PathBuf>,
    owner: Option<Owner>,
    stamps: Stamps,
    /// The folders that lack a child.
    incomplete: Vec<PathBuf>,
}

impl WorkingCopy {
    /// Takes over what `folder` holds of an earlier copy of the same trees.
    pub fn open(
        folder: &Utf8Path,
        trees: Vec<Utf8PathBuf>,
        owner: Option<Owner>,
    ) -> io::Result<Self> {
        let (root, stamps_file) = (folder.join(FILES).into(), folder.join(STAMPS));
        let json = fs_err::read(&stamps_file).unwrap_or_default();
        let stamps = serde_json::from_slice(&json).unwrap_or_default();
        let mut copy = Self { root, stamps_file, trees, owner, stamps, incomplete: Vec::new() };
        copy.remove_changes()?;
        Ok(copy)
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn give_to_owner(&self, path: &Path) -> io::Result<()> {
        self.owner.iter().try_for_each(|(uid, gid)| lchown(path, Some(*uid), Some(*gid)))
    }

    /// Removes all that was added or changed. [`Self::complete`] then brings back what is missing.
    pub fn remove_changes(&mut self) -> io::Result<()> {
        if !self.root.symlink_metadata().is_ok_and(|it| it.is_dir()) {
            fs_err::remove_file(&self.root).ok();
            fs_err::create_dir(&self.root)?;
        }
        fs_err::set_permissions(&self.root, Permissions::from_mode(0o755))?;
        self.give_to_owner(&self.root)?;
        let mut earlier = std::mem::take(&mut self.stamps);
        // On tmpfs, a write through a mapping leaves the file's stamp as it is.
        if statfs(&self.root)?.filesystem_type() == TMPFS_MAGIC {
            earlier.clear();
        }
        self.incomplete.clear();
        let mut unread = vec![PathBuf::new()];
        while let Some(folder) = unread.pop() {
            let mut children = children(&self.root.join(&folder))?;
            let known = earlier.remove(&folder);
            if known.as_ref() != Some(&stamps_of(&children)) {
                children = self.remove_unknown(&folder, children, known)?;
            }
            unread.extend(subfolders(&folder, &children));
            self.stamps.insert(folder, stamps_of(&children));
        }
        Ok(())
    }

    /// Returns the children that remain.
    fn remove_unknown(
        &mut self,
        folder: &Path,
        children: Vec<Child>,
        known: Option<Vec<u64>>,
    ) -> io::Result<Vec<Child>> {
        let stamps = BTreeSet::from_iter(known.iter().flatten());
        let (intact, changed): (Vec<_>, Vec<_>) =
            children.into_iter().partition(|child| stamps.contains(&child.stamp));
        for child in changed {
            let path = self.root.join(folder).join(child.name);
            if child.is_folder { remove_folder(&path) } else { fs_err::remove_file(path) }?;
        }
        if known.is_none_or(|known| known.len() != intact.len()) {
            self.incomplete.push(folder.to_owned());
        }
        Ok(intact)
    }

    /// How many bytes [`Self::complete`] would copy, at most.
    pub fn missing_bytes(&self) -> io::Result<u64> {
        let mut bytes = 0;
        for folder in &self.incomplete {
            for tree in &self.trees {
                bytes += size_beyond(&tree.as_std_path().join(folder), &self.root.join(folder))?;
            }
        }
        Ok(bytes)
    }

    /// Copies what is missing.
    pub fn complete(&mut self) -> io::Result<()> {
        if self.incomplete.is_empty() {
            return Ok(());
        }
        for folder in &self.incomplete {
            self.trees.iter().try_for_each(|tree| self.add(tree, folder))?;
        }
        while let Some(folder) = self.incomplete.pop() {
            let children = children(&self.root.join(&folder))?;
            let new = subfolders(&folder, &children).filter(|it| !self.stamps.contains_key(it));
            self.incomplete.extend(new);
            self.stamps.insert(folder, stamps_of(&children));
        }
        // JSON cannot name such a folder, which is thus copied anew in the next run.
        let named = self.stamps.iter().filter(|(folder, _)| folder.to_str().is_some());
        files::replace(&self.stamps_file, serde_json::to_vec(&BTreeMap::from_iter(named))?)?;
        self.give_to_owner(self.stamps_file.as_ref())
    }

    /// Adds what the copy lacks of a `folder` of `tree`. Unless that tree is one of the copy's own,
    /// [`Self::remove_changes`] takes it away again.
    pub fn add(&self, tree: &Utf8Path, folder: &Path) -> io::Result<()> {
        let (source, target) = (tree.as_std_path().join(folder), self.root.join(folder));
        // The first tree has had its turn at each folder that is there.
        let merges = self.trees.first().is_none_or(|first| first != tree);
        for found in beyond(&source, &target, merges) {
            let Found { path, metadata } = found?;
            let (from, to) = (source.join(&path), target.join(&path));
            if metadata.is_dir() {
                fs_err::create_dir(&to)?;
            } else if metadata.is_symlink() {
                fs_err::os::unix::fs::symlink(fs_err::read_link(from)?, &to)?;
            } else {
                fs_err::copy(from, &to)?;
                // A write then changes the stamp even in the clock's present tick.
                File::open(&to)?.set_modified(metadata.modified()? - Stamp::TICK)?;
            }
            self.give_to_owner(&to)?;
        }
        Ok(())
    }
}

/// The size of what `source` holds and `target` lacks. Each entry counts as a block at least.
pub fn size_beyond(source: &Path, target: &Path) -> io::Result<u64> {
    beyond(source, target, true).map(|found| Ok(found?.metadata.len().max(4096))).sum()
}

/// What `source` holds and `target` lacks. A folder of both is entered only if the walk `merges`.
fn beyond<'a>(
    source: &'a Path,
    target: &'a Path,
    merges: bool,
) -> impl Iterator<Item = io::Result<Found>> + 'a {
    let is_skipped = move |path: &Path| match target.join(path).symlink_metadata() {
        Ok(there) => !(merges && there.is_dir() && source.join(path).is_dir()),
        Err(_) => path == Path::new(Omitted::LIST),
    };
    let walk = source.is_dir().then(|| Walk::new(source).skipping(is_skipped).entries());
    let is_shared = |found: &Found| found.metadata.is_dir() && target.join(&found.path).is_dir();
    walk.into_iter().flatten().filter(move |found| !found.as_ref().is_ok_and(is_shared))
}

struct Child {
    name: OsString,
    is_folder: bool,
    stamp: u64,
}

fn children(folder: &Path) -> io::Result<Vec<Child>> {
    let mut children = Vec::new();
    for entry in fs_err::read_dir(folder)? {
        let entry = entry?;
        let (name, metadata) = (entry.file_name(), entry.metadata()?);
        children.push(Child { stamp: stamp(&name, &metadata), is_folder: metadata.is_dir(), name });
    }
    Ok(children)
}

/// A folder's times are left out, since they change with each file that is made in it.
fn stamp(name: &OsString, metadata: &Metadata) -> u64 {
    let mut hasher = DefaultHasher::new();
    (name, metadata.mode()).hash(&mut hasher);
    if !metadata.is_dir() {
        Stamp::of(metadata).hash(&mut hasher);
    }
    hasher.finish()
}

fn stamps_of(children: &[Child]) -> Vec<u64> {
    children.iter().map(|child| child.stamp).collect()
}

fn subfolders(folder: &Path, children: &[Child]) -> impl Iterator<Item = PathBuf> {
    children.iter().filter(|child| child.is_folder).map(|child| folder.join(&child.name))
}

/// A program may have closed its folders even to their owner.
fn remove_folder(folder: &Path) -> io::Result<()> {
    let mut unread = vec![folder.to_owned()];
    while let Some(inner) = unread.pop() {
        fs_err::set_permissions(&inner, Permissions::from_mode(0o700))?;
        unread.extend(subfolders(&inner, &children(&inner)?));
    }
    fs_err::remove_dir_all(folder)
}

#[cfg(test)]
mod tests {
    use rstest::rstest;
    use warpcheck_core::support::files::Scratch;

    use super::*;

    const NAMES: [&str; 7] =
        ["a/top", "a/left/x", "a/right/x", "a/deep/er/x", "a/both/x", "b/both/y", "b/top"];

    fn trees() -> Scratch {
        let scratch = Scratch::new().unwrap();
        NAMES.iter().for_each(|name| files::replace(&scratch.path.join(name), name).unwrap());
        shell(scratch.path.as_ref(), "mkdir a/empty && ln -s top a/link");
        scratch
    }

    fn copy_of(scratch: &Scratch, folder: &str) -> WorkingCopy {
        let trees = ["a", "b"].map(|tree| scratch.path.join(tree)).into();
        fs_err::create_dir_all(scratch.path.join(folder)).unwrap();
        let mut copy = WorkingCopy::open(&scratch.path.join(folder), trees, None).unwrap();
        copy.complete().unwrap();
        copy
    }

    fn shell(folder: &Path, script: &str) -> String {
        duct::cmd!("sh", "-ec", script).dir(folder).read().unwrap()
    }

    fn content(copy: &WorkingCopy) -> String {
        shell(copy.root(), "find . -printf '%p %M %l\\n' | sort; grep -r . . | sort")
    }

    #[test]
    fn the_trees_are_merged_and_the_first_wins() {
        let scratch = trees();
        let copy = copy_of(&scratch, "copy");
        for name in NAMES.iter().filter(|name| **name != "b/top") {
            assert_eq!(fs_err::read_to_string(copy.root().join(&name[2..])).unwrap(), *name);
        }
    }

    #[rstest]
    #[case::same_size("printf A/TOP >top")]
    #[case::through_a_second_name("ln deep/er/x ../x; echo >>../x; rm ../x")]
    #[case::added("mkdir -p new/er; echo >new/er/x; echo >empty/x; chmod 0 new/er new")]
    #[case::removed("rm -r both deep/er/x link empty")]
    #[case::swapped("mv left was; mv right left; mv was right")]
    #[case::other_kinds("rm -r top deep; mkdir top; ln -s ../../a deep; ln -sfn left link")]
    #[case::modes("chmod +x top; chmod 500 . deep/er")]
    #[case::all("rm -r \"$PWD\"")]
    fn a_copy_is_pristine_again_in_the_next_session_and_after_a_killed_run(#[case] script: &str) {
        let scratch = trees();
        let mut copy = copy_of(&scratch, "copy");
        let pristine = content(&copy);
        shell(copy.root(), script);
        copy.remove_changes().unwrap();
        copy.complete().unwrap();
        assert_eq!(content(&copy), pristine);

        shell(copy.root(), script);
        assert_eq!(content(&copy_of(&scratch, "copy")), pristine);
        assert_eq!(content(&copy_of(&scratch, "other")), pristine);
    }

    #[test]
    fn only_what_has_changed_is_copied_again() {
        let scratch = trees();
        let root = copy_of(&scratch, "copy").root;
        shell(&root, "echo >>left/x; echo >new");
        // A file that is copied again shows by this text.
        shell(scratch.path.as_ref(), "echo again | tee a/top a/left/x a/right/x");
        copy_of(&scratch, "copy");
        let is_in_memory = statfs(&root).unwrap().filesystem_type() == TMPFS_MAGIC;
        let expected = if is_in_memory { "./left/x\n./right/x\n./top" } else { "./left/x" };
        assert_eq!(shell(&root, "grep -rl again . | sort"), expected);
    }
}
