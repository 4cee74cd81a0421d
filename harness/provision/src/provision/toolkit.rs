//! Finds or installs toolkits.

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use warpcheck_core::binary::Arch;
use warpcheck_core::config::Wanted;
use warpcheck_core::probe::find_tool;
use warpcheck_core::support::{Error, Result, digest};

use super::cache::{Cache, Kind};
use super::conda::{Conda, Release};
use super::{Component, Origin, ProvisionResult, absent, libraries};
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
    place: Place,
}

#[derive(Clone)]
enum Place {
    Channel(Release),
    Installed(Nvcc),
}

#[derive(Clone)]
pub struct Compilers {
    pub nvcc: Nvcc,
    pub host: HostCompiler,
    pub knows: Vec<Arch>,
}

impl Toolkit {
    pub fn released(cache: &Cache, conda: &Conda, wanted: &Wanted) -> ProvisionResult<Self> {
        let release = conda.resolve(cache, Component::Toolkit, wanted)?;
        let key = digest::of_value(&release.packages);
        Ok(Self { key, origin: conda.origin(&release), place: Place::Channel(release) })
    }

    /// The toolkit in `folder`, or else the host's.
    pub fn installed(cache: &Cache, folder: Option<&Utf8Path>) -> ProvisionResult<Self> {
        let nvcc = installed_nvcc(folder)?;
        let no_answer = || absent(format!("{} does not answer --version as nvcc does", nvcc.path));
        let version = nvcc.version()?.ok_or_else(no_answer)?;
        let programs = nvcc.programs(&installed_host_compilers(&nvcc.path))?;
        let libraries = libraries::needed_by(programs.clone(), &[]).into_values();
        let files = programs.into_iter().chain(libraries);
        let hashes: Vec<_> = files.map(|file| cache.hash(&file)).try_collect()?;
        let source = if folder.is_some() { "folder" } else { "host" }.to_owned();
        Ok(Self {
            key: digest::of_value(&(&version, hashes)),
            origin: Origin { version: Some(version), source },
            place: Place::Installed(nvcc),
        })
    }

    /// Installs the toolkit if need be, and finds a host compiler that it accepts.
    pub fn get_ready(&self, cache: &Cache, conda: &Conda) -> ProvisionResult<Compilers> {
        let nvcc = match &self.place {
            Place::Installed(nvcc) => nvcc.clone(),
            Place::Channel(release) => {
                let root = install(cache, conda, release)?;
                Nvcc { path: root.join("bin/nvcc"), cached_in: Some(root) }
            }
        };
        if nvcc.cached_in.is_some() && cache.is_noexec() {
            return Err(cache.noexec_error().into());
        }
        let mut candidates = installed_host_compilers(&nvcc.path);
        if let Some(root) = &nvcc.cached_in {
            candidates.retain(|compiler| compiler.starts_with(root));
        }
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
            places.find(|it| it.is_file()).ok_or_else(|| format!("{folder} has no bin/nvcc"))
        }
        None => find_tool("nvcc").ok_or_else(|| {
            "this host has no nvcc on PATH, in CUDA_HOME or in /usr/local/cuda".into()
        }),
    };
    // Started through a link, nvcc looks for its parts beside the link. But a link to a program of
    // another name, such as ccache, must stay.
    let named = camino::absolute_utf8(found.map_err(absent)?)?;
    let real = named.canonicalize_utf8()?;
    Ok(Nvcc { path: if real.ends_with("nvcc") { real } else { named }, cached_in: None })
}

pub fn install(cache: &Cache, conda: &Conda, release: &Release) -> Result<Utf8PathBuf> {
    let wanted = |path: &Utf8Path| !UNWANTED.iter().any(|name| path.ends_with(name));
    let make = |root: &Utf8Path| conda.unpack(cache, release, root, wanted);
    let key = digest::of_value(&release.packages);
    Ok(cache.entry(Kind::Toolkit, &key, release.title(), make)?.0.root)
}
