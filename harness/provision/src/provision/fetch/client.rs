//! Resolves versions to releases, and unpacks their packages.

use std::collections::BTreeSet;
use std::sync::OnceLock;
use std::time::{Duration, SystemTime};

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use warpcheck_core::config::{ReleaseName, Repository, Wanted};
use warpcheck_core::progress;
use warpcheck_core::support::{Result, Version};

use super::archives::Archives;
use super::conda::Index;
use super::cuda_libraries::CudaLibrary;
use super::installer::Installer;
use super::lock_file::LockFile;
use super::release::{Package, Release, Solution, platform};
use super::wheels::{self, Wheels};
use super::{download, unpack};
use crate::provision::cache::Cache;
use crate::provision::once::OncePerKey;
use crate::provision::{Component, Origin, ProvisionError, ProvisionResult, Unavailable};

const DEFAULT_CHANNEL: &str = "conda-forge";
/// How long the cache remembers that a release does not exist.
const ABSENCE_LASTS: Duration = Duration::from_secs(24 * 3600);

/// A repository's last answer for a version, as the cache remembers it.
#[derive(Serialize, Deserialize)]
enum Answer {
    Found(Release),
    Unavailable { reason: Unavailable, until: SystemTime },
}

/// Where the repositories are reached. The user's installer knows where wheels are.
pub struct Servers {
    /// A conda channel's name, URL or folder.
    pub channel: String,
    /// The URL or folder of a mirror of NVIDIA's archives.
    pub nvidia: Option<String>,
}

impl Servers {
    pub fn from_environment() -> Self {
        let setting = |name| {
            let value = std::env::var_os(name)?.to_string_lossy().trim().to_owned();
            (!value.is_empty()).then_some(value)
        };
        Self {
            channel: setting("WARPCHECK_CHANNEL").unwrap_or_else(|| DEFAULT_CHANNEL.to_owned()),
            nvidia: setting("WARPCHECK_NVIDIA"),
        }
    }
}

pub struct Fetcher {
    servers: Servers,
    lock_file: Option<LockFile>,
    update: bool,
    resolved: OncePerKey<(Component, String), ProvisionResult<Release>>,
    // Each repository is opened only when the network is needed.
    index: OnceLock<Result<Index>>,
    wheels: OnceLock<Result<Wheels>>,
    archives: OnceLock<Result<Archives>>,
}

impl Fetcher {
    pub fn new(servers: Servers, lock_file: Option<&Utf8Path>, update: bool) -> Result<Self> {
        let lock_file = lock_file.map(|path| LockFile::open(path, update)).transpose()?;
        Ok(Self {
            servers,
            lock_file,
            update,
            resolved: Default::default(),
            index: OnceLock::new(),
            wheels: OnceLock::new(),
            archives: OnceLock::new(),
        })
    }

    /// Looks in the lock file, then in the cache, and then asks the repository.
    pub fn resolve(
        &self,
        cache: &Cache,
        component: Component,
        name: &ReleaseName,
    ) -> ProvisionResult<Release> {
        self.resolved.get_or_make(&(component, name.to_string()), || {
            let release = match self.resolve_offline(cache, component, name) {
                Some(answer) => answer,
                None => self.resolve_online(cache, component, name),
            };
            let release = release.map_err(|error| with_other_labels(error, component, name))?;
            if let Some(lock_file) = &self.lock_file {
                lock_file.add(cache, &release)?;
            }
            Ok(release)
        })
    }

    /// Further packages for a toolkit that comes from `repository`, with all that they need. CUDA's
    /// libraries come from there too, and everything else from the conda channel.
    pub fn packages(
        &self,
        cache: &Cache,
        repository: Repository,
        toolkit: &Version,
        names: &[&str],
    ) -> ProvisionResult<Vec<Release>> {
        let is_on_conda = repository == Repository::CondaForge;
        let library = |name: &str| CudaLibrary::named(name, repository);
        let (own, others): (Vec<&str>, Vec<&str>) =
            names.iter().partition(|name| library(name).is_some());
        let libraries = own.iter().filter_map(|name| library(name)).collect_vec();
        let mut releases = Vec::new();
        if !others.is_empty() {
            let relation = if is_on_conda { "packages" } else { "or older, packages" };
            let wanted = format!("{toolkit} {relation} {}", others.join(", "));
            releases.push(self.addition(cache, wanted, &others, || {
                self.index(cache)?.further_packages(toolkit, &others, is_on_conda)
            })?);
        }
        if !own.is_empty() {
            let wanted = format!("{}{toolkit} packages {}", repository.prefix(), own.join(", "));
            releases.push(self.addition(cache, wanted, &own, || match repository {
                Repository::Pypi => self.wheels(cache)?.libraries(toolkit, &libraries),
                _ => self.archives()?.libraries(toolkit, &libraries),
            })?);
        }
        Ok(releases)
    }

    /// The channel's newest g++ up to the major version `newest`, with an old C library.
    pub fn host_compiler(&self, cache: &Cache, newest: u32) -> ProvisionResult<Release> {
        let solve = || self.index(cache)?.host_compiler(newest);
        self.addition(cache, format!("g++ {newest}"), &["g++"], solve)
    }

    /// Packages that are added to a toolkit. They are locked as a release is.
    fn addition(
        &self,
        cache: &Cache,
        wanted: String,
        names: &[&str],
        solve: impl FnOnce() -> ProvisionResult<Solution>,
    ) -> ProvisionResult<Release> {
        self.resolved.get_or_make(&(Component::Toolkit, wanted.clone()), || {
            let note = self.note_key(Component::Toolkit, &wanted);
            let locked =
                self.lock_file.as_ref().and_then(|it| it.find(Component::Toolkit, &wanted));
            let release = match locked.or_else(|| cache.recall(&note)).filter(|_| !self.update) {
                Some(known) => known,
                None => {
                    let _task = progress::task(format!("Resolving {}", names.join(", ")));
                    let solved = solve()?.into_release(Component::Toolkit, &wanted);
                    cache.remember(&note, &solved).map(|()| solved)?
                }
            };
            self.lock_file.iter().try_for_each(|lock_file| lock_file.add(cache, &release))?;
            Ok(Release { further: names.iter().map(ToString::to_string).collect(), ..release })
        })
    }

    /// The version that [`Self::resolve`] would give, if that is known without the network.
    pub fn known(
        &self,
        cache: &Cache,
        component: Component,
        name: &ReleaseName,
    ) -> Option<Version> {
        let resolved = self.resolved.get(&(component, name.to_string()));
        Some(resolved.or_else(|| self.resolve_offline(cache, component, name))?.ok()?.version)
    }

    pub fn pins(&self) -> BTreeSet<String> {
        self.lock_file.as_ref().map(LockFile::pins).unwrap_or_default()
    }

    /// The versions that `repository` has, oldest first.
    pub fn releases(
        &self,
        cache: &Cache,
        repository: Repository,
        component: Component,
    ) -> Result<Vec<Version>> {
        match repository {
            Repository::CondaForge => self.index(cache)?.versions(component),
            Repository::Pypi => self.wheels(cache)?.versions(),
            Repository::Nvidia => self.archives()?.versions(component),
        }
    }

    /// A mirror's address may hold a secret, so it is never recorded.
    pub fn origin(&self, release: &Release) -> Origin {
        let repository = match release.repository() {
            Repository::CondaForge if self.servers.channel == DEFAULT_CHANNEL => DEFAULT_CHANNEL,
            Repository::CondaForge => "conda",
            Repository::Pypi => "wheel",
            Repository::Nvidia => "nvidia",
        };
        let build = release.packages.first().map_or("", Package::build);
        Origin { version: Some(release.version.clone()), source: format!("{repository} {build}") }
    }

    /// Unpacks the `wanted` files of every package into `prefix`.
    pub fn unpack(
        &self,
        cache: &Cache,
        release: &Release,
        prefix: &Utf8Path,
        wanted: impl Fn(&Utf8Path) -> bool,
    ) -> Result<()> {
        let repository = release.repository();
        let fetch = |package: &Package, to: &Utf8Path, bar: &progress::Task| match repository {
            Repository::CondaForge => self.index(cache)?.fetch(package, to, bar),
            Repository::Pypi => self.wheels(cache)?.fetch(package, to, bar),
            Repository::Nvidia => self.archives()?.fetch(package, to, bar),
        };
        let downloads = download::all(cache, release, fetch)?;
        let _task = progress::task(format!("Unpacking {}", release.title()));
        let unpack = |file: &Utf8PathBuf| unpack::package(repository, file, prefix, &wanted);
        downloads.iter().try_for_each(unpack)
    }

    fn resolve_offline(
        &self,
        cache: &Cache,
        component: Component,
        name: &ReleaseName,
    ) -> Option<ProvisionResult<Release>> {
        if name.repository == Repository::Pypi
            && let Err(too_old) = wheels::check_has_compiler(&name.wanted)
        {
            return Some(Err(too_old));
        }
        if self.update {
            return None;
        }
        let locked = self.lock_file.as_ref().and_then(|file| file.find(component, name));
        if locked.is_some() || name.wanted == Wanted::Latest {
            return locked.map(Ok);
        }
        match cache.recall(&self.note_key(component, &name.to_string()))? {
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
        name: &ReleaseName,
    ) -> ProvisionResult<Release> {
        let _task = progress::task(format!("Resolving {component} {name}"));
        let solution = match name.repository {
            Repository::CondaForge => self.index(cache)?.resolve(component, &name.wanted),
            Repository::Pypi => self.wheels(cache)?.resolve(component, &name.wanted),
            Repository::Nvidia => self.archives()?.resolve(component, &name.wanted),
        };
        let label = name.to_string();
        let found = solution.map(|solution| solution.into_release(component, &label));
        let answer = match found.clone() {
            Ok(release) => Answer::Found(release),
            Err(ProvisionError::Unavailable(reason))
                if name.repository == Repository::CondaForge =>
            {
                Answer::Unavailable { reason, until: SystemTime::now() + ABSENCE_LASTS }
            }
            // The user may change an installer's index, or fill a mirror, at any moment.
            Err(_) => return found,
        };
        cache.remember(&self.note_key(component, &label), &answer)?;
        found
    }

    fn note_key(&self, component: Component, wanted: &str) -> impl Serialize + use<> {
        let server = match Repository::split(wanted).0 {
            Repository::CondaForge => Some(self.servers.channel.clone()),
            Repository::Pypi => None,
            Repository::Nvidia => self.servers.nvidia.clone(),
        };
        (env!("CARGO_PKG_VERSION"), server, platform(), component, wanted.to_owned())
    }

    fn index(&self, cache: &Cache) -> Result<&Index> {
        let open = || Index::open(&self.servers.channel, cache.index_folder()?);
        self.index.get_or_init(open).as_ref().map_err(Clone::clone)
    }

    fn wheels(&self, cache: &Cache) -> Result<&Wheels> {
        let open = || Ok(Wheels::new(Installer::find()?, cache.scratch()?));
        self.wheels.get_or_init(open).as_ref().map_err(Clone::clone)
    }

    fn archives(&self) -> Result<&Archives> {
        let open = || Archives::open(self.servers.nvidia.as_deref());
        self.archives.get_or_init(open).as_ref().map_err(Clone::clone)
    }
}

/// Where the channel lacks a release, adds the labels of NVIDIA's own builds to the message.
fn with_other_labels(
    error: ProvisionError,
    component: Component,
    name: &ReleaseName,
) -> ProvisionError {
    let (ProvisionError::Unavailable(Unavailable::Absent(why)), Repository::CondaForge) =
        (&error, name.repository)
    else {
        return error;
    };
    let wanted = &name.wanted;
    let has_wheels = component != Component::Driver && wheels::check_has_compiler(wanted).is_ok();
    let advice = match has_wheels {
        true => format!("`nvidia:{wanted}`, or the toolkit `pypi:{wanted}`"),
        false => format!("`nvidia:{wanted}`"),
    };
    Unavailable::Absent(format!("{why}. For NVIDIA's own build, try {advice}")).into()
}
