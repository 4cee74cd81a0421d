//! Makes cache entries, and reuses those that are undamaged.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::io;
use std::sync::OnceLock;
use std::time::SystemTime;

use camino::{Utf8Path, Utf8PathBuf};
use nix::sys::statvfs::{FsFlags, statvfs};
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};
use warpcheck_core::progress;
use warpcheck_core::support::files::Scratch;
use warpcheck_core::support::{Error, Result, digest};

use super::checksummed;
use super::lease::{self, Lease};
use super::manifest::{self, Manifest};
use crate::provision::Tree;

/// The version of the cache's layout. Each version has its own folder.
const LAYOUT: &str = "v1";
pub const ENTRIES: &str = "entries";
pub const LOCKS: &str = "locks";
pub const NOTES: &str = "notes";
pub const LOGS: &str = "logs";
pub const INDEX: &str = "index";
/// The parts of an entry.
const TREE: &str = "tree";
pub const RECORD: &str = "record";
const SUMMARY: &str = "summary";
pub const COPIES: &str = "copies";

/// The cache's folder: `WARPCHECK_CACHE`, or `warpcheck` in the user's cache folder.
pub fn folder() -> Result<Utf8PathBuf> {
    let named = std::env::var_os("WARPCHECK_CACHE").filter(|folder| !folder.is_empty());
    let folder = named.map(Into::into).or_else(|| Some(dirs::cache_dir()?.join("warpcheck")));
    let folder = folder.ok_or_else(|| Error::input("there is no home folder: set WARPCHECK_CACHE"));
    Utf8PathBuf::try_from(std::path::absolute(folder?)?).map_err(Error::input_from)
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Kind {
    Toolkit,
    Debugger,
    Driver,
    Program,
    Copy,
    Bundle,
    Download,
}

impl Kind {
    /// What stands for the code that makes such an entry. Another build of warpcheck may lay out the
    /// same inputs differently, but it downloads the same files.
    fn maker(self) -> Option<&'static str> {
        match self {
            Self::Download => None,
            Self::Toolkit => Some(env!("UNPACKING_DIGEST")),
            _ => Some(concat!(env!("CARGO_PKG_VERSION"), "+", env!("SOURCES_DIGEST"))),
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Record<T> {
    pub kind: Kind,
    pub title: String,
    pub manifest: Manifest,
    facts: T,
}

/// What an entry came to when it was last found sound. While its stamps and its record stay the same,
/// this saves comparing a manifest of many thousand files.
#[derive(Serialize, Deserialize)]
struct Summary<T> {
    stamps: Option<String>,
    record: String,
    tree: String,
    facts: T,
}

impl<T: DeserializeOwned> Summary<T> {
    /// That of the entry in `place`, if its tree has these `stamps` and its record is the same.
    fn still_true(place: &Utf8Path, stamps: Option<&str>) -> Option<Self> {
        let summary: Self = checksummed::read(&place.join(SUMMARY))?;
        let is_same = summary.stamps.as_deref()? == stamps?
            && digest::of_file(place.join(RECORD)).ok()? == summary.record;
        is_same.then_some(summary)
    }
}

pub struct Cache {
    pub(super) root: Utf8PathBuf,
    /// The lease is taken at the first use, so that a command that only reads writes nothing.
    lease: OnceLock<Result<Lease>>,
}

impl Cache {
    pub fn at(folder: &Utf8Path) -> Self {
        Self { root: folder.join(LAYOUT), lease: OnceLock::new() }
    }

    /// The entry for `key`. If it is absent or damaged, `make` fills an empty folder and returns
    /// facts to store with it. No prune removes the entry while this `Cache` lives.
    pub(in crate::provision) fn entry<T: Serialize + DeserializeOwned, E: From<Error>>(
        &self,
        kind: Kind,
        key: &impl Serialize,
        title: impl Display,
        make: impl FnOnce(&Utf8Path) -> Result<T, E>,
    ) -> Result<(Tree, T), E> {
        let name = format!("{kind}-{}", &digest::of_value(&(kind.maker(), key))[..32]);
        self.lease()?.hold(&name)?;
        let _guard = lease::lock(&self.root.join(LOCKS).join(&name), Some(&title))?;
        let place = self.root.join(ENTRIES).join(name);
        let (root, record_file) = (place.join(TREE), place.join(RECORD));
        let mut stamps = manifest::digest_of_stamps(&root).ok();
        if let Some(summary) = Summary::<T>::still_true(&place, stamps.as_deref()) {
            // The record's modification time says when the entry was last used.
            let record = std::fs::File::open(&record_file);
            record.and_then(|it| it.set_modified(SystemTime::now())).map_err(Error::from)?;
            return Ok((
                Tree { root, digest: summary.tree, files: None, copies: None },
                summary.facts,
            ));
        }
        let record = match self.reuse(&place, &title)? {
            Some(record) => record,
            None => {
                let scratch = self.scratch()?;
                let tree = scratch.new_folder(TREE)?;
                let facts = make(&tree)?;
                let manifest = Manifest::seal(&tree)?;
                stamps = manifest::digest_of_stamps(&tree).ok();
                let record = Record { kind, title: title.to_string(), manifest, facts };
                publish(&scratch.path, &record, &place).map_err(Error::from)?;
                record
            }
        };
        let (tree, facts) = (record.manifest.digest(), record.facts);
        let record = digest::of_file(&record_file).map_err(Error::from)?;
        let summary = Summary { stamps, record, tree, facts };
        checksummed::write(&place.join(SUMMARY), &summary).map_err(Error::from)?;
        Ok((Tree { root, digest: summary.tree, files: None, copies: None }, summary.facts))
    }

    fn reuse<T: Serialize + DeserializeOwned>(
        &self,
        place: &Utf8Path,
        title: &impl Display,
    ) -> Result<Option<Record<T>>> {
        if place.symlink_metadata().is_err() {
            return Ok(None);
        }
        let record_file = place.join(RECORD);
        if let Some(mut record) = checksummed::read::<Record<T>>(&record_file)
            && let Some(now) = record.manifest.confirm(&place.join(TREE))?
        {
            record.manifest = now;
            checksummed::write(&record_file, &record)?;
            return Ok(Some(record));
        }
        progress::notice(format_args!("The cached {title} is damaged, and will be replaced"));
        self.lease()?.set_aside(place)?;
        Ok(None)
    }

    /// The first entry with one of `trees` that is no longer as it was made. All trees of a bundle lie in
    /// one entry, which is looked at once.
    pub(in crate::provision) fn damaged<'a>(
        &self,
        trees: impl Iterator<Item = &'a Tree>,
    ) -> Result<Option<&'a Utf8Path>> {
        let entry_of = |tree: &'a Tree| self.entry_of(tree).unwrap_or(&tree.root);
        for place in trees.map(entry_of).collect::<BTreeSet<_>>() {
            let stamps = manifest::digest_of_stamps(&place.join(TREE)).ok();
            if Summary::<IgnoredAny>::still_true(place, stamps.as_deref()).is_some() {
                continue;
            }
            let record = checksummed::read::<Record<IgnoredAny>>(&place.join(RECORD));
            let now =
                record.map(|record| record.manifest.confirm(&place.join(TREE))).transpose()?;
            if now.flatten().is_none() {
                return Ok(Some(place));
            }
        }
        Ok(None)
    }

    fn entry_of<'a>(&self, tree: &'a Tree) -> Option<&'a Utf8Path> {
        let entries = self.root.join(ENTRIES);
        tree.root.ancestors().find(|place| place.parent() == Some(&entries))
    }

    /// A folder for the copies of `tree` that sessions work in. It lies beside the tree, and so goes
    /// when that is pruned or replaced.
    pub fn copies_folder(&self, tree: &Tree) -> Option<Utf8PathBuf> {
        let folder = self.entry_of(tree)?.join(COPIES);
        fs_err::create_dir_all(&folder).ok().map(|()| folder)
    }

    /// A temporary folder on the cache's disk. If this run is killed, the next run removes it.
    pub fn scratch(&self) -> Result<Scratch> {
        self.lease()?.scratch()
    }

    /// Where to keep the log of the failed build that has this `key`.
    pub fn log_file(&self, key: &impl Serialize) -> Utf8PathBuf {
        self.root.join(LOGS).join(format!("{}.log", digest::short(&digest::of_value(key))))
    }

    pub fn is_noexec(&self) -> bool {
        statvfs(self.root.as_std_path()).is_ok_and(|it| it.flags().contains(FsFlags::ST_NOEXEC))
    }

    pub fn noexec_error(&self) -> Error {
        Error::trouble(
            format!("the cache {} is mounted noexec, so its programs cannot run", self.root),
            "Point WARPCHECK_CACHE at a folder on another mount.",
        )
    }

    pub fn root(&self) -> &Utf8Path {
        &self.root
    }

    /// Keeps other threads and runs from working on `key`, until the file is dropped.
    pub(in crate::provision) fn lock(
        &self,
        key: &impl Serialize,
        title: &dyn Display,
    ) -> Result<std::fs::File> {
        self.lease()?;
        lease::lock(&self.root.join(LOCKS).join(digest::of_value(key)), Some(title))
    }

    /// Where the conda client keeps a channel's index.
    pub(in crate::provision) fn index_folder(&self) -> Result<Utf8PathBuf> {
        self.lease()?;
        Ok(self.root.join(INDEX))
    }

    /// Runs `work`, which must be brief, while holding the lock on the whole cache.
    pub(in crate::provision) fn exclusively<T>(
        &self,
        work: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let _guard = lease::global_lock(&self.root)?;
        work()
    }

    pub(super) fn lease(&self) -> Result<&Lease> {
        self.lease.get_or_init(|| Lease::take(&self.root)).as_ref().map_err(Error::clone)
    }
}

fn publish(made: &Utf8Path, record: &impl Serialize, place: &Utf8Path) -> io::Result<()> {
    checksummed::write(&made.join(RECORD), record)?;
    manifest::set_mode(made, manifest::OPEN)?;
    fs_err::create_dir_all(place.with_file_name(""))?;
    fs_err::rename(made, place)
}
