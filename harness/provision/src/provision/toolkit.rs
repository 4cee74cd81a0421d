//! Finds or installs toolkits.

use std::slice;
use std::sync::LazyLock;

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use regex::Regex;
use warpcheck_core::binary::Arch;
use warpcheck_core::catalogue::releases::newest_host_compiler;
use warpcheck_core::config::{ReleaseName, Repository};
use warpcheck_core::probe::{find_in_wheels, find_tool};
use warpcheck_core::progress;
use warpcheck_core::support::{Error, Result, digest};

use super::cache::{Cache, Kind};
use super::fetch::{Fetcher, Release};
use super::{Component, Origin, ProvisionError, ProvisionResult, absent, libraries};
use crate::build::{HostCompiler, Nvcc, installed_host_compilers};

/// Files of conda's toolkit that are left out. `specs` would give each program a run path into
/// the folder where gcc was built. The others are large, and no build reads them.
const UNWANTED: [&str; 4] = ["specs", "locale-archive.tmpl", "cc1obj", "cc1objplus"];

/// A toolkit that is known exactly, but perhaps not installed: cached programs do not need it.
#[derive(Clone)]
pub struct Toolkit {
    /// A digest of everything in it that decides what a program is.
    pub key: String,
    pub origin: Origin,
    /// Where its libraries are to be had.
    pub repository: Repository,
    place: Place,
}

#[derive(Clone)]
enum Place {
    /// nvcc's release, followed by that of g++ if nvcc comes without one.
    Fetched(Vec<Release>),
    /// nvcc's release, with a g++ of this machine.
    FetchedAlone(Release),
    Installed(Nvcc),
}

#[derive(Clone)]
pub struct Compilers {
    pub nvcc: Nvcc,
    pub host: HostCompiler,
    pub knows: Vec<Arch>,
}

impl Toolkit {
    pub fn released(cache: &Cache, fetcher: &Fetcher, name: &ReleaseName) -> ProvisionResult<Self> {
        let release = fetcher.resolve(cache, Component::Toolkit, name)?;
        let (origin, repository) = (fetcher.origin(&release), name.repository);
        let mut key = digest::of_value(&release.packages);
        if repository == Repository::CondaForge {
            return Ok(Self { key, origin, repository, place: Place::Fetched(vec![release]) });
        }
        let newest = newest_gcc(cache, fetcher, &release)?;
        let place = match fetcher.host_compiler(cache, newest) {
            Ok(gxx) => {
                key = digest::of_value(&(key, &gxx.packages));
                Place::Fetched(vec![release, gxx])
            }
            // A site may mirror NVIDIA's builds and no conda channel.
            Err(ProvisionError::Error(Error::Trouble { .. }) | ProvisionError::Unavailable(_))
                if find_tool("g++").is_some() =>
            {
                progress::notice(format_args!(
                    "The conda channel gives no g++ for toolkit {name}, so this machine's is used"
                ));
                let root = install(cache, fetcher, slice::from_ref(&release))?;
                let hashes = hashes_of_programs(cache, &Nvcc::in_cache(root, None))?;
                key = digest::of_value(&(key, hashes));
                Place::FetchedAlone(release)
            }
            Err(error) => return Err(error),
        };
        Ok(Self { key, origin, repository, place })
    }

    /// The toolkit in `folder`, or else the host's.
    pub fn installed(cache: &Cache, folder: Option<&Utf8Path>) -> ProvisionResult<Self> {
        let nvcc = installed_nvcc(folder)?;
        let no_answer = || absent(format!("{} does not answer --version as nvcc does", nvcc.path));
        let version = nvcc.version()?.ok_or_else(no_answer)?;
        let hashes = hashes_of_programs(cache, &nvcc)?;
        let of_wheels = nvcc.path.ancestors().nth(2).and_then(|it| find_in_wheels(it, "nvcc"));
        let source = if folder.is_some() { "folder" } else { "host" }.to_owned();
        Ok(Self {
            key: digest::of_value(&(&version, hashes)),
            origin: Origin { version: Some(version), source },
            repository: of_wheels.map_or(Repository::CondaForge, |_| Repository::Pypi),
            place: Place::Installed(nvcc),
        })
    }

    /// Installs the toolkit if need be, and finds a host compiler that it accepts.
    pub fn get_ready(&self, cache: &Cache, fetcher: &Fetcher) -> ProvisionResult<Compilers> {
        let install = |release| install(cache, fetcher, slice::from_ref(release));
        let nvcc = match &self.place {
            Place::Installed(nvcc) => nvcc.clone(),
            Place::Fetched(releases) => {
                Nvcc::in_cache(install(&releases[0])?, releases.get(1).map(install).transpose()?)
            }
            Place::FetchedAlone(release) => Nvcc::in_cache(install(release)?, None),
        };
        if !nvcc.cached_in.is_empty() && cache.is_noexec() {
            return Err(cache.noexec_error().into());
        }
        let candidates = match (&self.place, nvcc.cached_in.last()) {
            (Place::Fetched(_), Some(root)) => {
                let mut candidates = installed_host_compilers(&root.join("bin/nvcc"));
                candidates.retain(|compiler| compiler.starts_with(root));
                candidates
            }
            _ => installed_host_compilers(&nvcc.path),
        };
        let host = nvcc.host_compiler(&candidates, &cache.scratch()?.path)?;
        let host =
            host.ok_or_else(|| absent(format!("{} needs g++, and there is none", self.name())))?;
        let knows = nvcc.architectures()?;
        if knows.is_empty() {
            let advice =
                "Check that programs can run from its disk, and that this machine has glibc.";
            return Err(Error::trouble(format!("{} does not start", nvcc.path), advice).into());
        }
        Ok(Compilers { nvcc, host, knows })
    }

    pub fn name(&self) -> String {
        format!("nvcc {}", self.origin.version.iter().format(""))
    }
}

/// The nvcc in `folder`, or else the host's.
pub fn installed_nvcc(folder: Option<&Utf8Path>) -> ProvisionResult<Nvcc> {
    let found = match folder {
        Some(folder) => {
            let mut places = ["bin/nvcc", "nvcc"].into_iter().map(|name| folder.join(name));
            let found = places.find(|it| it.is_file()).or_else(|| find_in_wheels(folder, "nvcc"));
            found.ok_or_else(|| format!("{folder} has no bin/nvcc, and no wheel nvidia-cuda-nvcc"))
        }
        None => find_tool("nvcc").ok_or_else(|| {
            "this host has no nvcc on PATH, in CUDA_HOME or in /usr/local/cuda".into()
        }),
    };
    // Started through a link, nvcc looks for its parts beside the link. But a link to a program of
    // another name, such as ccache, must stay.
    let named = camino::absolute_utf8(found.map_err(absent)?)?;
    let real = named.canonicalize_utf8()?;
    Ok(Nvcc { path: if real.ends_with("nvcc") { real } else { named }, cached_in: Vec::new() })
}

fn hashes_of_programs(cache: &Cache, nvcc: &Nvcc) -> Result<Vec<String>> {
    let programs = nvcc.programs(&installed_host_compilers(&nvcc.path))?;
    let libraries = libraries::needed_by(programs.clone(), &[]).into_values();
    programs.into_iter().chain(libraries).map(|file| cache.hash(&file)).collect()
}

/// The major version of g++ to build with: the newest that the toolkit's own header admits, unless
/// the scenarios have never been built with so new a one.
fn newest_gcc(cache: &Cache, fetcher: &Fetcher, release: &Release) -> Result<u32> {
    static LIMIT: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"#if\s+__GNUC__\s*>\s*(\d+)").expect("a constant pattern"));
    let note = ("newest gcc", &release.packages);
    let limit: Option<u32> = match cache.recall(&note) {
        Some(limit) => limit,
        None => {
            let root = install(cache, fetcher, slice::from_ref(release))?;
            let header = fs_err::read_to_string(root.join("include/crt/host_config.h"));
            let limit = header.ok().and_then(|text| LIMIT.captures(&text)?[1].parse().ok());
            cache.remember(&note, &limit).map(|()| limit)?
        }
    };
    Ok(limit.unwrap_or(u32::MAX).min(newest_host_compiler()))
}

/// Unpacks `releases` into one entry of the cache.
pub fn install(cache: &Cache, fetcher: &Fetcher, releases: &[Release]) -> Result<Utf8PathBuf> {
    let wanted = |path: &Utf8Path| !UNWANTED.iter().any(|name| path.ends_with(name));
    let make = |root: &Utf8Path| -> Result<()> {
        releases.iter().try_for_each(|release| fetcher.unpack(cache, release, root, wanted))?;
        // The nvcc of the archives and of early wheels looks in `lib64`, though libraries lie in `lib`.
        let is_nvidias = releases.iter().any(|it| it.repository() != Repository::CondaForge);
        if is_nvidias && root.join("lib").is_dir() && !root.join("lib64").exists() {
            fs_err::os::unix::fs::symlink("lib", root.join("lib64"))?;
        }
        Ok(())
    };
    let key = digest::of_value(&releases.iter().flat_map(|it| &it.packages).collect_vec());
    let title = releases.iter().map(Release::title).join(" and ");
    Ok(cache.entry(Kind::Toolkit, &key, title, make)?.0.root)
}
