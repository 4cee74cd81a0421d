//! Releases from a conda channel: what a version stands for, and its files.

mod download;
mod index;
mod lock_file;

use std::collections::BTreeSet;
use std::sync::OnceLock;
use std::time::{Duration, SystemTime};

use camino::Utf8Path;
use serde::{Deserialize, Serialize};

use super::cache::Cache;
use super::once::OncePerKey;
use super::{Component, Origin, ProvisionError, ProvisionResult, Unavailable};
use crate::config::Wanted;
use crate::progress;
use crate::support::{Result, Version};
use index::Index;
use lock_file::LockFile;

const DEFAULT_CHANNEL: &str = "conda-forge";
/// How long it is believed that a release does not exist.
const ABSENCE_LASTS: Duration = Duration::from_secs(24 * 3600);

/// The exact builds that a version stands for. It is also a table of the lock file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Release {
    component: Component,
    /// The version as configured.
    wanted: String,
    platform: String,
    pub version: Version,
    /// The component's own package, then those that it needs.
    pub packages: Vec<Package>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Package {
    /// Relative to the channel, so that any mirror can serve it.
    file: String,
    sha256: String,
    size: u64,
}

impl Package {
    /// The file's name becomes part of a URL and of a path.
    fn check(&self) -> Result<(), String> {
        let is_plain = |part: &str| {
            let allowed = |c: char| c.is_ascii_alphanumeric() || "._-+!=".contains(c);
            !part.is_empty() && !part.starts_with('.') && part.chars().all(allowed)
        };
        let has_two_parts =
            self.file.split_once('/').is_some_and(|(a, b)| is_plain(a) && is_plain(b));
        if !has_two_parts || self.build() == self.file_name() {
            return Err(format!(
                "`{}` is not a package's file, such as linux-64/a-1-0.conda",
                self.file
            ));
        }
        if self.sha256.len() != 64 || hex::decode(&self.sha256).is_err() {
            return Err(format!("the sha256 of {} is not 64 hexadecimal digits", self.file));
        }
        Ok(())
    }

    fn file_name(&self) -> &str {
        self.file.rsplit('/').next().unwrap_or_default()
    }

    /// Its name, version and build.
    fn build(&self) -> &str {
        self.file_name().trim_end_matches(".conda").trim_end_matches(".tar.bz2")
    }
}

impl Release {
    pub fn title(&self) -> String {
        format!("{} {}", self.component, self.version)
    }
}

/// What the channel last answered.
#[derive(Serialize, Deserialize)]
enum Answer {
    Found(Release),
    Lacking { lack: Unavailable, until: SystemTime },
}

pub struct Conda {
    channel: String,
    lock_file: Option<LockFile>,
    update: bool,
    resolved: OncePerKey<(Component, String), ProvisionResult<Release>>,
    /// Opened only when the network is needed.
    index: OnceLock<Result<Index>>,
}

/// `WARPCHECK_CHANNEL`: a channel's name, a URL or a folder.
pub fn channel() -> String {
    let named = std::env::var("WARPCHECK_CHANNEL").ok().filter(|channel| !channel.is_empty());
    named.unwrap_or_else(|| DEFAULT_CHANNEL.to_owned())
}

/// This machine's kind, as conda names it.
pub fn platform() -> String {
    format!("linux-{}", std::env::consts::ARCH.replace("x86_", ""))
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

    /// From the lock file, else from the cache's memory, else from the channel.
    pub fn resolve(
        &self,
        cache: &Cache,
        component: Component,
        wanted: &Wanted,
    ) -> ProvisionResult<Release> {
        self.resolved.get_or_make(&(component, wanted.to_string()), || {
            let release = match self.settled(cache, component, wanted) {
                Some(answer) => answer?,
                None => self.ask(cache, component, wanted)?,
            };
            if let Some(lock_file) = &self.lock_file {
                lock_file.add(cache, &release)?;
            }
            Ok(release)
        })
    }

    /// What [`Self::resolve`] would give, if that takes no network.
    pub fn known(&self, cache: &Cache, component: Component, wanted: &Wanted) -> Option<Version> {
        let resolved = self.resolved.get(&(component, wanted.to_string()));
        Some(resolved.or_else(|| self.settled(cache, component, wanted))?.ok()?.version)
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

    /// Unpacks every package into `prefix`, but for the files that are not `wanted`.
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

    fn settled(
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
        match cache.recall(&self.memory_key(component, wanted))? {
            Answer::Found(release) => Some(Ok(release)),
            Answer::Lacking { lack, until } => {
                (SystemTime::now() < until).then(|| Err(lack.into()))
            }
        }
    }

    fn ask(
        &self,
        cache: &Cache,
        component: Component,
        wanted: &Wanted,
    ) -> ProvisionResult<Release> {
        let found = self.index(cache)?.resolve(component, wanted);
        let answer = match found.clone() {
            Ok(release) => Answer::Found(release),
            Err(ProvisionError::Unavailable(lack)) => {
                Answer::Lacking { lack, until: SystemTime::now() + ABSENCE_LASTS }
            }
            Err(ProvisionError::Error(_)) => return found,
        };
        cache.remember(&self.memory_key(component, wanted), &answer)?;
        found
    }

    fn memory_key(&self, component: Component, wanted: &Wanted) -> impl Serialize {
        (env!("CARGO_PKG_VERSION"), &self.channel, platform(), component, wanted.to_string())
    }

    fn index(&self, cache: &Cache) -> Result<&Index> {
        let open = || Index::open(&self.channel, cache.index_folder()?);
        self.index.get_or_init(open).as_ref().map_err(Clone::clone)
    }
}

/// Whether two parts, such as nvcc and cuda-gdb, are of one CUDA release.
pub fn same_toolkit(one: &Version, other: &Version) -> bool {
    one.parts().iter().take(2).eq(other.parts().iter().take(2))
}
