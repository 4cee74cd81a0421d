//! Resolves versions to releases, and unpacks their packages.

use std::collections::BTreeSet;
use std::sync::OnceLock;
use std::time::{Duration, SystemTime};

use camino::Utf8Path;
use serde::{Deserialize, Serialize};
use warpcheck_core::config::Wanted;
use warpcheck_core::progress;
use warpcheck_core::support::{Result, Version};

use super::download;
use super::index::Index;
use super::lock_file::LockFile;
use super::release::{Package, Release, platform};
use crate::provision::cache::Cache;
use crate::provision::once::OncePerKey;
use crate::provision::{Component, Origin, ProvisionError, ProvisionResult, Unavailable};

const DEFAULT_CHANNEL: &str = "conda-forge";
/// How long the cache remembers that a release does not exist.
const ABSENCE_LASTS: Duration = Duration::from_secs(24 * 3600);

/// The channel's last answer for a version, as the cache remembers it.
#[derive(Serialize, Deserialize)]
enum Answer {
    Found(Release),
    Unavailable { reason: Unavailable, until: SystemTime },
}

pub struct Conda {
    channel: String,
    lock_file: Option<LockFile>,
    update: bool,
    resolved: OncePerKey<(Component, String), ProvisionResult<Release>>,
    /// The index is opened only when the network is needed.
    index: OnceLock<Result<Index>>,
}

/// `WARPCHECK_CHANNEL`: a channel's name, a URL or a folder.
pub fn channel() -> String {
    let named = std::env::var_os("WARPCHECK_CHANNEL").unwrap_or_default();
    match named.to_string_lossy().trim() {
        "" => DEFAULT_CHANNEL.to_owned(),
        channel => channel.to_owned(),
    }
}

impl Conda {
    pub fn new(channel: String, lock_file: Option<&Utf8Path>, update: bool) -> Result<Self> {
        let lock_file = lock_file.map(|path| LockFile::open(path, update)).transpose()?;
        Ok(Self {
            channel,
            lock_file,
            update,
            resolved: Default::default(),
            index: OnceLock::new(),
        })
    }

    /// Looks in the lock file, then in the cache, and then asks the channel.
    pub fn resolve(
        &self,
        cache: &Cache,
        component: Component,
        wanted: &Wanted,
    ) -> ProvisionResult<Release> {
        self.resolved.get_or_make(&(component, wanted.to_string()), || {
            let release = match self.resolve_offline(cache, component, wanted) {
                Some(answer) => answer?,
                None => self.resolve_online(cache, component, wanted)?,
            };
            if let Some(lock_file) = &self.lock_file {
                lock_file.add(cache, &release)?;
            }
            Ok(release)
        })
    }

    /// Further packages for a toolkit, with all that they need. They are locked as a release is.
    pub fn packages(
        &self,
        cache: &Cache,
        toolkit: &Version,
        names: &[&str],
    ) -> ProvisionResult<Release> {
        let wanted = format!("{toolkit} packages {}", names.join(", "));
        self.resolved.get_or_make(&(Component::Toolkit, wanted.clone()), || {
            let note = self.note_key(Component::Toolkit, &wanted);
            let locked =
                self.lock_file.as_ref().and_then(|it| it.find(Component::Toolkit, &wanted));
            let release = match locked.or_else(|| cache.recall(&note)).filter(|_| !self.update) {
                Some(known) => known,
                None => {
                    let solved = self.index(cache)?.further_packages(toolkit, names, &wanted)?;
                    cache.remember(&note, &solved).map(|()| solved)?
                }
            };
            self.lock_file.iter().try_for_each(|lock_file| lock_file.add(cache, &release))?;
            Ok(Release { further: names.iter().map(ToString::to_string).collect(), ..release })
        })
    }

    /// The version that [`Self::resolve`] would give, if that is known without the network.
    pub fn known(&self, cache: &Cache, component: Component, wanted: &Wanted) -> Option<Version> {
        let resolved = self.resolved.get(&(component, wanted.to_string()));
        Some(resolved.or_else(|| self.resolve_offline(cache, component, wanted))?.ok()?.version)
    }

    pub fn pins(&self) -> BTreeSet<String> {
        self.lock_file.as_ref().map(LockFile::pins).unwrap_or_default()
    }

    pub fn releases(&self, cache: &Cache, component: Component) -> Result<Vec<Version>> {
        self.index(cache)?.versions(component)
    }

    /// A mirror's address may hold a secret, so it is never recorded.
    pub fn origin(&self, release: &Release) -> Origin {
        let channel = if self.channel == DEFAULT_CHANNEL { DEFAULT_CHANNEL } else { "conda" };
        let build = release.packages.first().map_or("", Package::build);
        Origin { version: Some(release.version.clone()), source: format!("{channel} {build}") }
    }

    /// Unpacks the `wanted` files of every package into `prefix`.
    pub fn unpack(
        &self,
        cache: &Cache,
        release: &Release,
        prefix: &Utf8Path,
        wanted: impl Fn(&Utf8Path) -> bool,
    ) -> Result<()> {
        let archives = download::all(cache, release, || self.index(cache))?;
        let _task = progress::task(format!("Unpacking {}", release.title()));
        archives.iter().try_for_each(|archive| download::unpack(archive, prefix, &wanted))
    }

    fn resolve_offline(
        &self,
        cache: &Cache,
        component: Component,
        wanted: &Wanted,
    ) -> Option<ProvisionResult<Release>> {
        if self.update {
            return None;
        }
        let locked = self.lock_file.as_ref().and_then(|file| file.find(component, wanted));
        if locked.is_some() || *wanted == Wanted::Latest {
            return locked.map(Ok);
        }
        match cache.recall(&self.note_key(component, wanted))? {
            Answer::Found(release) => Some(Ok(release)),
            Answer::Unavailable { reason, until } => {
                (SystemTime::now() < until).then(|| Err(reason.into()))
            }
        }
    }

    fn resolve_online(
        &self,
        cache: &Cache,
        component: Component,
        wanted: &Wanted,
    ) -> ProvisionResult<Release> {
        let found = self.index(cache)?.resolve(component, wanted);
        let answer = match found.clone() {
            Ok(release) => Answer::Found(release),
            Err(ProvisionError::Unavailable(reason)) => {
                Answer::Unavailable { reason, until: SystemTime::now() + ABSENCE_LASTS }
            }
            Err(ProvisionError::Error(_)) => return found,
        };
        cache.remember(&self.note_key(component, wanted), &answer)?;
        found
    }

    fn note_key(&self, component: Component, wanted: &impl ToString) -> impl Serialize {
        (env!("CARGO_PKG_VERSION"), &self.channel, platform(), component, wanted.to_string())
    }

    fn index(&self, cache: &Cache) -> Result<&Index> {
        let open = || Index::open(&self.channel, cache.index_folder()?);
        self.index.get_or_init(open).as_ref().map_err(Clone::clone)
    }
}
