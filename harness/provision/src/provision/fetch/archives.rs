//! NVIDIA's redistributable archives, on NVIDIA's server or on a mirror.

use std::collections::BTreeSet;
use std::io::Read;
use std::sync::{Arc, LazyLock};

use camino::Utf8Path;
use itertools::{Itertools, chain};
use regex::Regex;
use reqwest::Url;
use reqwest_middleware::{ClientBuilder, ClientWithMiddleware};
use warpcheck_core::config::Wanted;
use warpcheck_core::support::{Error, Result, Version, files};
use warpcheck_core::{probe, progress};

use super::cuda_libraries::{CCCL, CudaLibrary};
use super::download::{self, Failure};
use super::manifest::{Archive, Manifest};
use super::mirror::Mirror;
use super::release::{Package, Solution};
use crate::provision::once::OncePerKey;
use crate::provision::{Component, ProvisionError, ProvisionResult, absent};

const SERVER: &str = "https://developer.download.nvidia.com/compute/";
/// The server's two folders. The manifests in the first are named after releases of CUDA, and
/// those in the second after drivers.
const CUDA: &str = "cuda/redist";
const DRIVERS: &str = "nvidia-driver/redist";
/// A mirror may keep both kinds in one folder. A driver's version starts at this number.
const FIRST_DRIVER: u32 = 100;
const NVCC: &str = "cuda_nvcc";
const COMPAT: &str = "cuda_compat";
const WHOLE_DRIVER: &str = "nvidia_driver";
/// The most bytes in a manifest or a folder's list. Real ones have less than a hundredth of this.
const TEXT_LIMIT: u64 = 16 << 20;
const ADVICE: &str = "Check the network and the proxy (HTTPS_PROXY), name a mirror of NVIDIA's \
    archives in WARPCHECK_NVIDIA, or run from a bundle that was made elsewhere.";

pub struct Archives {
    /// Its path ends in a slash.
    base: Url,
    client: ClientWithMiddleware,
    is_mirror: bool,
    /// NVIDIA's names for this machine, best first.
    platforms: &'static [&'static str],
    manifests: OncePerKey<Version, Result<Option<Arc<Manifest>>>>,
}

impl Archives {
    /// `mirror` is a URL or a folder. An error never quotes it, because it may hold a secret.
    pub fn open(mirror: Option<&str>) -> Result<Self> {
        let client = download::http_client()?;
        let unusable =
            || Error::input("WARPCHECK_NVIDIA must be an http or https URL, or a folder");
        let address = mirror.unwrap_or(SERVER);
        let mut address = match Url::parse(address) {
            Ok(url) => url,
            Err(_) => {
                let folder = std::fs::canonicalize(address).map_err(|_| unusable())?;
                Url::from_file_path(folder).map_err(|()| unusable())?
            }
        };
        // The drivers' folder lies beside CUDA's.
        let path = address.path().trim_end_matches('/').to_owned();
        address.set_path(&format!("{}/", path.trim_end_matches(&format!("/{CUDA}"))));
        let (base, client) = match address.scheme() {
            "http" | "https" => {
                let mirror = Mirror::at(address, &client);
                (mirror.alias.clone(), ClientBuilder::new(client).with(mirror).build())
            }
            "file" if address.to_file_path().is_ok_and(|it| it.is_dir()) => {
                (address, client.into())
            }
            _ => return Err(unusable()),
        };
        let platforms = platforms(std::env::consts::ARCH, probe::is_tegra("/".into()));
        let (is_mirror, manifests) = (mirror.is_some(), OncePerKey::default());
        Ok(Self { base, client, is_mirror, platforms, manifests })
    }

    pub fn resolve(&self, component: Component, wanted: &Wanted) -> ProvisionResult<Solution> {
        let main = match component {
            Component::Driver => return self.driver(wanted),
            Component::Toolkit => NVCC,
            Component::Debugger => "cuda_gdb",
            Component::Sanitizer => "cuda_sanitizer_api",
        };
        let release = self.cuda_release(component, main, wanted)?;
        match component {
            // CUDA 13 took two parts out of nvcc's archive.
            Component::Toolkit if release.major() >= 13 => {
                self.solution(&release, &[main, "cuda_cudart", "cuda_crt", "libnvvm"], &[CCCL])
            }
            Component::Toolkit => self.solution(&release, &[main, "cuda_cudart"], &[CCCL]),
            Component::Debugger => {
                self.solution(&release, &[main], &["cuda_cuobjdump", "cuda_nvdisasm"])
            }
            _ => self.solution(&release, &[main], &[]),
        }
    }

    /// The `libraries` that go with the nvcc of version `toolkit`.
    pub fn libraries(
        &self,
        toolkit: &Version,
        libraries: &[&CudaLibrary],
    ) -> ProvisionResult<Solution> {
        let wanted = Wanted::Series(toolkit.clone());
        let release = self.cuda_release(Component::Toolkit, NVCC, &wanted)?;
        let needed = libraries.iter().map(|library| library.components[0]).collect_vec();
        let optional = libraries.iter().flat_map(|it| &it.components[1..]).copied().collect_vec();
        Ok(Solution { version: toolkit.clone(), ..self.solution(&release, &needed, &optional)? })
    }

    /// The releases of CUDA, or the drivers that have a compat archive, oldest first.
    pub fn versions(&self, component: Component) -> Result<Vec<Version>> {
        match component {
            Component::Driver => {
                let archives = self.driver_archives(COMPAT, &Wanted::Latest)?;
                Ok(archives.into_iter().map(|archive| archive.version).dedup().collect())
            }
            _ => self.listed(CUDA),
        }
    }

    pub fn fetch(&self, package: &Package, to: &Utf8Path, bar: &progress::Task) -> Result<()> {
        let save = |url| download::checked(&self.client, url, package, to, bar);
        download::retried(package, ADVICE, || self.at_any_place(&package.file, save))
    }

    /// The newest release of CUDA that is `wanted`, by its own number or by that of its component
    /// `main` or its nvcc: 13.5.0 has nvcc 13.5.37 and cuda-gdb 13.5.25.
    fn cuda_release(
        &self,
        component: Component,
        main: &str,
        wanted: &Wanted,
    ) -> ProvisionResult<Version> {
        // A mirror that cannot list its folders still serves a release that is named in full.
        if let Some(exact) = wanted.series().filter(|series| series.parts().len() == 3)
            && self.manifest(exact)?.is_some()
        {
            return Ok(exact.clone());
        }
        let listed = self.listed(CUDA)?;
        let series = wanted.series().map(Version::series);
        for release in listed.iter().rev() {
            if wanted.admits(release) {
                return Ok(release.clone());
            }
            if series.as_ref().is_some_and(|series| release.is_in(series)) {
                for name in [main, NVCC] {
                    if self.archive(release, name)?.is_some_and(|it| wanted.admits(&it.version)) {
                        return Ok(release.clone());
                    }
                }
            }
        }
        Err(lacking(component, wanted, listed.iter().map(Version::series)))
    }

    /// The archives of some components of `release`. The first one's version is the solution's.
    fn solution(
        &self,
        release: &Version,
        needed: &[&str],
        optional: &[&str],
    ) -> ProvisionResult<Solution> {
        let mut archives = Vec::new();
        for name in chain(needed, optional).unique() {
            match self.archive(release, name)? {
                Some(archive) => archives.push(archive),
                None if needed.contains(name) => {
                    let (file, machine) = (file_name(release), self.platforms.join(" or "));
                    return Err(absent(format!("NVIDIA's {file} has no {name} for {machine}")));
                }
                None => {}
            }
        }
        let version = archives[0].version.clone();
        Ok(Solution { version, packages: archives.into_iter().map(|it| it.package).collect() })
    }

    /// A compat driver works with older kernel modules. Where NVIDIA lists none, the whole driver
    /// serves the machines that have its own module.
    fn driver(&self, wanted: &Wanted) -> ProvisionResult<Solution> {
        for name in [COMPAT, WHOLE_DRIVER] {
            if let Some(Archive { version, package }) = self.driver_archives(name, wanted)?.pop() {
                return Ok(Solution { version, packages: vec![package] });
            }
        }
        Err(lacking(Component::Driver, wanted, self.versions(Component::Driver)?))
    }

    /// The archives of a driver's component that are `wanted`, oldest first. Up to CUDA 13.3 they
    /// are listed with the toolkit, and later with the driver.
    fn driver_archives(&self, name: &str, wanted: &Wanted) -> Result<Vec<Archive>> {
        let (of_cuda, own) = (self.listed(CUDA)?, self.listed(DRIVERS)?);
        let mut archives = Vec::new();
        for release in own.iter().filter(|driver| wanted.admits(driver)).chain(&of_cuda) {
            archives.extend(self.archive(release, name)?.filter(|it| wanted.admits(&it.version)));
        }
        archives.sort_by(|one, other| one.version.cmp(&other.version));
        Ok(archives)
    }

    fn archive(&self, release: &Version, component: &str) -> Result<Option<Archive>> {
        let Some(manifest) = self.manifest(release)? else {
            let what = format!("{} is listed, but cannot be downloaded", file_name(release));
            return Err(Error::trouble(what, ADVICE));
        };
        manifest.archive(component, self.platforms).map_err(|why| unknown_manifest(release, &why))
    }

    fn manifest(&self, release: &Version) -> Result<Option<Arc<Manifest>>> {
        self.manifests.get_or_make(release, || {
            let folder = folder_of(release);
            let text = self.read(&format!("{folder}/{}", file_name(release)))?;
            let manifest = text.map(|text| Manifest::parse(folder, &text).map(Arc::new));
            manifest.transpose().map_err(|why| unknown_manifest(release, &why))
        })
    }

    /// The releases that have a manifest in `folder`, oldest first.
    fn listed(&self, folder: &str) -> Result<Vec<Version>> {
        static NAME: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"redistrib_([0-9.]+)\.json").expect("a constant pattern"));
        let list = self.read(&format!("{folder}/"))?.unwrap_or_default();
        let releases = NAME.captures_iter(&list).filter_map(|found| found[1].parse().ok());
        let releases: BTreeSet<Version> = releases.collect();
        // A mirror need not have both folders, but one with neither is no mirror.
        if releases.is_empty() && folder == CUDA && self.listed(DRIVERS)?.is_empty() {
            let server = if self.is_mirror { "WARPCHECK_NVIDIA" } else { "NVIDIA's server" };
            return Err(Error::trouble(format!("{server} lists no redistrib_*.json"), ADVICE));
        }
        Ok(releases.into_iter().filter(|release| folder_of(release) == folder).collect())
    }

    /// The text of a file, or the list of a folder. `None` if there is no such thing.
    fn read(&self, path: &str) -> Result<Option<String>> {
        let read = |url: Url| {
            let folder = url.to_file_path().ok().filter(|it| url.scheme() == "file" && it.is_dir());
            if let Some(folder) = folder {
                let entries = fs_err::read_dir(folder)?.flatten();
                return Ok(entries.map(|it| it.file_name().display().to_string()).join("\n"));
            }
            let (mut bytes, mut text) = (Vec::new(), Vec::new());
            download::copy(&self.client, url, TEXT_LIMIT, &mut |chunk| {
                bytes.extend_from_slice(chunk);
                Ok(())
            })?;
            files::decoded(bytes.as_slice()).read_to_end(&mut text)?;
            Ok(String::from_utf8_lossy(&text).into_owned())
        };
        let attempt = || match self.at_any_place(path, read) {
            Err(Failure::NotFound(_)) => Ok(None),
            other => other.map(Some),
        };
        download::with_retries(attempt).map_err(|failure| failure.into_error(path, ADVICE))
    }

    /// Applies `get` to the URL of `path`. A mirror may copy the server from its root, from
    /// `compute`, or from inside the two folders.
    fn at_any_place<T>(
        &self,
        path: &str,
        get: impl Fn(Url) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let at = |path: &str| {
            let url = self.base.join(&format!("./{path}"));
            get(url.map_err(|why| Failure::Transfer(why.to_string()))?)
        };
        let inside = [CUDA, DRIVERS].iter().find_map(|folder| path.strip_prefix(folder));
        let inside = inside.unwrap_or(path).trim_start_matches('/');
        let mut result = at(path);
        for other in [&format!("compute/{path}"), inside] {
            if self.is_mirror && matches!(result, Err(Failure::NotFound(_))) {
                result = at(other);
            }
        }
        result
    }
}

/// NVIDIA's names for a kind of machine, best first.
fn platforms(processor: &str, is_tegra: bool) -> &'static [&'static str] {
    match processor {
        "x86_64" => &["linux-x86_64"],
        // From CUDA 13 on, a Jetson takes the builds for servers.
        "aarch64" if is_tegra => &["linux-aarch64", "linux-sbsa"],
        "aarch64" => &["linux-sbsa"],
        _ => &[],
    }
}

fn folder_of(release: &Version) -> &'static str {
    if release.major() < FIRST_DRIVER { CUDA } else { DRIVERS }
}

fn file_name(release: &Version) -> String {
    format!("redistrib_{release}.json")
}

fn unknown_manifest(release: &Version, why: &str) -> Error {
    Error::trouble(
        format!("{} is not a manifest that warpcheck can read: {why}", file_name(release)),
        "Check the mirror's copy of it, or look for a newer warpcheck.",
    )
}

fn lacking(
    component: Component,
    wanted: &Wanted,
    others: impl IntoIterator<Item = Version>,
) -> ProvisionError {
    let others = others.into_iter().dedup().join(", ");
    let others = if others.is_empty() { "none for this machine" } else { &others };
    absent(format!("NVIDIA's archives have no {component} {wanted}; they have {others}"))
}
