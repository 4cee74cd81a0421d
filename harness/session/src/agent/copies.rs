//! Lends each session a pristine copy of its project, and keeps that copy for later sessions and runs.

use std::fs::File;
use std::io;
use std::os::unix::fs::{MetadataExt, lchown};
use std::path::{Path, PathBuf};

use camino::{Utf8Path, Utf8PathBuf};
use nix::unistd::{AccessFlags, access, geteuid};
use tempfile::TempDir;
use warpcheck_core::project::{Omitted, Placeholders};
use warpcheck_core::support::digest;

use super::working_copy::{Owner, WorkingCopy, size_beyond};
use super::{PROJECT, Spawn, files};

/// Inputs up to this size are added for each session, so that a project's scenarios share its copies.
const SMALL_INPUTS: u64 = 2 << 20;
/// The most bytes that are copied for the next session, while the present one waits for the agent.
const EARLY_LIMIT: u64 = 128 << 20;
/// One copy for the present session, and one for the next.
const MOST_IDLE: usize = 2;

pub struct Copies {
    /// Where copies go that last only as long as the agent.
    home: PathBuf,
    idle: Vec<Kept>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Turn {
    Now,
    /// Another session is under way.
    Next,
}

struct Kept {
    key: Key,
    copy: WorkingCopy,
    /// One of these is present: the lock on a copy in the cache, or a temporary copy's folder.
    _lock: Option<File>,
    _folder: Option<TempDir>,
}

#[derive(Clone, PartialEq)]
struct Key {
    trees: Vec<Utf8PathBuf>,
    user: Option<Owner>,
    kept_in: Option<Utf8PathBuf>,
}

/// A copy that a session works in.
pub struct Lent {
    kept: Kept,
    placeholders: Option<Placeholders>,
}

impl Copies {
    pub fn new(home: &Path) -> Self {
        Self { home: home.to_owned(), idle: Vec::new() }
    }

    /// Does the slow part of [`Self::lend`] beforehand.
    pub fn make_ready(&mut self, spawn: &Spawn) -> io::Result<()> {
        let kept = self.take(Key::of(spawn)?, Turn::Now)?;
        self.keep(kept);
        Ok(())
    }

    /// A copy of the trees of `spawn`, with placeholders for what they omit.
    pub fn lend(&mut self, spawn: &Spawn, turn: Turn) -> io::Result<Lent> {
        let kept = self.take(Key::of(spawn)?, turn)?;
        let mut omitted = Vec::new();
        for tree in &spawn.working_files {
            omitted.extend(Omitted::listed_in(tree)?);
            if !kept.key.trees.contains(tree) {
                kept.copy.add(tree, Path::new(""))?;
            }
        }
        let placeholders = Placeholders::place(kept.copy.root(), &omitted)?;
        for path in placeholders.iter().flat_map(Placeholders::paths) {
            kept.copy.give_to_owner(path)?;
        }
        Ok(Lent { kept, placeholders })
    }

    /// Takes back the copy of a session that has ended, and returns the placeholders that it read.
    pub fn take_back(&mut self, Lent { mut kept, placeholders }: Lent) -> Vec<Omitted> {
        let read = placeholders.map(Placeholders::finish).unwrap_or_default();
        // A copy that cannot be restored is not lent again.
        if kept.copy.remove_changes().is_ok() {
            self.keep(kept);
        }
        read
    }

    fn keep(&mut self, kept: Kept) {
        self.idle.insert(0, kept);
        self.idle.truncate(MOST_IDLE);
    }

    fn take(&mut self, key: Key, turn: Turn) -> io::Result<Kept> {
        let idle = self.idle.iter().position(|kept| kept.key == key);
        let found = idle.map(|at| self.idle.remove(at)).or_else(|| key.open_in_cache().ok()?);
        let mut kept = found.map_or_else(|| key.open_temporary(&self.home), Ok)?;
        if turn == Turn::Next && kept.copy.missing_bytes()? > EARLY_LIMIT {
            return Err(io::ErrorKind::WouldBlock.into());
        }
        kept.copy.complete()?;
        Ok(kept)
    }
}

impl Key {
    fn of(spawn: &Spawn) -> io::Result<Self> {
        let (project, inputs) =
            spawn.working_files.split_first().ok_or(io::ErrorKind::InvalidInput)?;
        let mut trees = vec![project.clone()];
        for tree in inputs {
            if size_beyond(tree.as_ref(), project.as_ref())? > SMALL_INPUTS {
                trees.push(tree.clone());
            }
        }
        let user = spawn.user.as_ref().map(|user| (user.uid, user.gid));
        // The cache holds no files of another user.
        let kept_in = spawn.copies_folder.clone().filter(|_| user.is_none());
        Ok(Self { trees, user, kept_in })
    }

    /// The first copy that no other agent uses.
    fn open_in_cache(&self) -> io::Result<Option<Kept>> {
        let Some(kept_in) = &self.kept_in else { return Ok(None) };
        // What root makes in a container must belong to the user who will prune the cache.
        let parent = fs_err::metadata(kept_in)?;
        let owner = geteuid().is_root().then(|| (parent.uid(), parent.gid()));
        let name = digest::of_value(&self.trees);
        let mut number = 0;
        loop {
            let folder = kept_in.join(format!("{}-{number}", digest::short(&name)));
            fs_err::create_dir_all(&folder)?;
            owner.iter().try_for_each(|(uid, gid)| lchown(&folder, Some(*uid), Some(*gid)))?;
            let lock = File::open(&folder)?;
            match lock.try_lock() {
                Ok(()) => {
                    let copy = WorkingCopy::open(&folder, self.trees.clone(), owner)?;
                    let key = self.clone();
                    return Ok(Some(Kept { key, copy, _lock: Some(lock), _folder: None }));
                }
                Err(std::fs::TryLockError::WouldBlock) => number += 1,
                Err(std::fs::TryLockError::Error(error)) => return Err(error),
            }
        }
    }

    fn open_temporary(&self, home: &Path) -> io::Result<Kept> {
        let folder = files::new_folder(home)?;
        let path = <&Utf8Path>::try_from(folder.path()).map_err(io::Error::other)?;
        let copy = WorkingCopy::open(path, self.trees.clone(), self.user)?;
        Ok(Kept { key: self.clone(), copy, _lock: None, _folder: Some(folder) })
    }
}

impl Lent {
    pub fn root(&self) -> &Path {
        self.kept.copy.root()
    }

    /// `text` with the copy's path for each [`PROJECT`].
    pub fn expand(&self, text: &str) -> String {
        text.replace(PROJECT, &self.root().to_string_lossy())
    }

    /// A program of the project is started from the copy, so that it finds its inputs and may write
    /// where it looks beside its own file.
    pub fn expand_argument(&self, word: &str) -> String {
        let inner = Path::new(word).strip_prefix(&self.kept.key.trees[0]).ok();
        // Nothing can be started from a folder that is mounted noexec.
        let copy = inner.map(|inner| self.root().join(inner));
        let copy = copy.filter(|copy| access(copy, AccessFlags::X_OK).is_ok());
        copy.map_or_else(|| self.expand(word), |copy| copy.to_string_lossy().into_owned())
    }
}
