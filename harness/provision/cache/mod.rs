//! The cache: folders named by what went into them, which processes and threads share.
//!
//! An entry is made in a run's own folder and then renamed into place, so it is whole or absent.
//! Its manifest shows later whether it has been spoilt.

mod lease;
pub(super) mod manifest;
mod notes;
mod prune;

use std::fmt::Display;
use std::io;
use std::sync::OnceLock;
use std::time::SystemTime;

use camino::{Utf8Path, Utf8PathBuf};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::Tree;
use crate::progress;
use crate::support::files::Scratch;
use crate::support::{Error, Result, digest};
use lease::Lease;
use manifest::Manifest;
pub use prune::Listed;

/// A cache of another layout gets another folder.
const LAYOUT: &str = "v1";
const ENTRIES: &str = "entries";
const LOCKS: &str = "locks";
const NOTES: &str = "notes";
const INDEX: &str = "index";
/// The two parts of an entry.
const TREE: &str = "tree";
const RECORD: &str = "record";

/// The cache's folder: `WARPCHECK_CACHE`, or `warpcheck` in the user's cache folder.
pub fn folder() -> Result<Utf8PathBuf> {
    let named = std::env::var_os("WARPCHECK_CACHE").filter(|folder| !folder.is_empty());
    let folder = named.map(Into::into).or_else(|| Some(dirs::cache_dir()?.join("warpcheck")));
    let folder = folder.ok_or_else(|| Error::input("there is no home folder: set WARPCHECK_CACHE"));
    Utf8PathBuf::try_from(std::path::absolute(folder?)?).map_err(Error::input_from)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    Toolkit,
    Debugger,
    Driver,
    Program,
    Copy,
    Bundle,
    Download,
}

impl Display for Kind {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

#[derive(Serialize, Deserialize)]
struct Record<T> {
    kind: Kind,
    title: String,
    manifest: Manifest,
    facts: T,
}

pub struct Cache {
    root: Utf8PathBuf,
    /// Taken at the first use, so that a command that only looks writes nothing.
    lease: OnceLock<Result<Lease>>,
}

impl Cache {
    pub fn at(folder: &Utf8Path) -> Self {
        Self { root: folder.join(LAYOUT), lease: OnceLock::new() }
    }

    /// The entry for `key`. If it is absent or spoilt, `make` fills an empty folder and returns
    /// facts to keep with it. No prune removes the entry while this cache lives.
    pub(super) fn entry<T: Serialize + DeserializeOwned, E: From<Error>>(
        &self,
        kind: Kind,
        key: &impl Serialize,
        title: impl Display,
        make: impl FnOnce(&Utf8Path) -> Result<T, E>,
    ) -> Result<(Tree, T), E> {
        // Another release may lay out the same inputs differently, but downloads them alike.
        let maker = (kind != Kind::Download).then_some(env!("CARGO_PKG_VERSION"));
        let name = format!("{kind}-{}", &digest::of_value(&(maker, key))[..32]);
        self.lease()?.hold(&name)?;
        let _turn = lease::lock(&self.root.join(LOCKS).join(&name), Some(&title))?;
        let place = self.root.join(ENTRIES).join(name);
        let record = match self.reuse(&place, &title)? {
            Some(record) => record,
            None => {
                let scratch = self.scratch()?;
                let tree = scratch.new_folder(TREE)?;
                let facts = make(&tree)?;
                let manifest = Manifest::seal(&tree)?;
                let record = Record { kind, title: title.to_string(), manifest, facts };
                publish(&scratch.path, &record, &place).map_err(Error::from)?;
                record
            }
        };
        Ok((Tree { root: place.join(TREE), digest: record.manifest.digest() }, record.facts))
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
        if let Some(mut record) = notes::read::<Record<T>>(&record_file)
            && let Some(now) = record.manifest.confirm(&place.join(TREE))?
        {
            if now == record.manifest {
                // Its time says when the entry was last used.
                std::fs::File::open(&record_file)?.set_modified(SystemTime::now())?;
            } else {
                record.manifest = now;
                notes::write(&record_file, &record)?;
            }
            return Ok(Some(record));
        }
        progress::notice(format_args!("The cached {title} is damaged, and will be replaced"));
        self.lease()?.set_aside(place)?;
        Ok(None)
    }

    /// A folder on the cache's disk that goes away when dropped, or else with the next run.
    pub(super) fn scratch(&self) -> Result<Scratch> {
        self.lease()?.scratch()
    }

    /// Where the conda client keeps a channel's index.
    pub(super) fn index_folder(&self) -> Result<Utf8PathBuf> {
        self.lease()?;
        Ok(self.root.join(INDEX))
    }

    /// Does short work that no other user of this cache does at the same time.
    pub(super) fn alone<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let _gate = lease::gate(&self.root)?;
        work()
    }

    fn lease(&self) -> Result<&Lease> {
        self.lease.get_or_init(|| Lease::take(&self.root)).as_ref().map_err(Error::clone)
    }
}

fn publish(made: &Utf8Path, record: &impl Serialize, place: &Utf8Path) -> io::Result<()> {
    notes::write(&made.join(RECORD), record)?;
    manifest::set_mode(made, manifest::OPEN)?;
    fs_err::create_dir_all(place.with_file_name(""))?;
    fs_err::rename(made, place)
}
