//! NVIDIA's wheels. The wheel `cuda-toolkit` has no files, and its extras pin those that have.

use camino::Utf8Path;
use itertools::Itertools;
use warpcheck_core::config::{Repository, Wanted};
use warpcheck_core::progress;
use warpcheck_core::support::files::Scratch;
use warpcheck_core::support::{Error, Result, Version};

use super::cuda_libraries::CudaLibrary;
use super::download::{self, Failure};
use super::installer::Installer;
use super::release::{Package, Solution};
use crate::provision::{Component, ProvisionResult, absent};

/// Names are spelled as in a wheel's file name, which installers accept too.
const TOOLKIT: &str = "cuda_toolkit";
const NVCC: &str = "nvidia_cuda_nvcc";
const SANITIZER: &str = "nvidia_cuda_sanitizer_api";
/// The wheels that the extra `nvcc` brings and that no library needs.
const COMPILER: [&str; 3] = [NVCC, "nvidia_cuda_crt", "nvidia_nvvm"];
const FIRST_WITH_COMPILER: u32 = 13;
/// A third number from this on is a build of nvcc, as in 13.5.79, and no update, as in 13.5.1.
const FIRST_BUILD_NUMBER: u32 = 10;
const ADVICE: &str = "Check the network, and the index that pip or uv is set to use, or run from \
    a bundle that was made elsewhere.";

pub struct Wheels {
    installer: Installer,
    downloads: Scratch,
}

pub fn check_has_compiler(wanted: &Wanted) -> ProvisionResult<()> {
    match wanted.series() {
        Some(series) if series.major() < FIRST_WITH_COMPILER => Err(absent(format!(
            "NVIDIA's wheels hold nvcc only from CUDA {FIRST_WITH_COMPILER} on; use `{series}` or \
             `nvidia:{series}`"
        ))),
        _ => Ok(()),
    }
}

impl Wheels {
    pub fn new(installer: Installer, downloads: Scratch) -> Self {
        Self { installer, downloads }
    }

    pub fn resolve(&self, component: Component, wanted: &Wanted) -> ProvisionResult<Solution> {
        let (main, extras) = match component {
            // In some releases the extra `nvcc` pins no other wheel, and the newest would be taken.
            Component::Toolkit => (NVCC, ["nvcc", "nvvm", "crt", "cudart", "cccl"].as_slice()),
            Component::Sanitizer => (SANITIZER, ["sanitizer"].as_slice()),
            _ => return Err(absent(format!("NVIDIA's wheels hold no {component}"))),
        };
        let mut packages = self.of_extras(wanted, extras)?;
        packages.retain(|wheel| component == Component::Toolkit || is(wheel, main));
        packages.sort_by_key(|wheel| !is(wheel, main));
        let version = version_of(&packages, main)
            .ok_or_else(|| absent(format!("the wheels of CUDA {wanted} hold no {component}")))?;
        Ok(Solution { version, packages })
    }

    /// The `libraries` that go with the nvcc of version `toolkit`.
    pub fn libraries(
        &self,
        toolkit: &Version,
        libraries: &[&CudaLibrary],
    ) -> ProvisionResult<Solution> {
        // nvcc's wheel is asked for too, and must not bring the newest runtime with it.
        let extras = libraries.iter().filter_map(|library| library.extra);
        let extras = extras.chain(["nvvm", "crt", "cudart"]).collect_vec();
        let mut packages = self.of_extras(&Wanted::Series(toolkit.clone()), &extras)?;
        packages.retain(|wheel| !COMPILER.iter().any(|name| is(wheel, name)));
        Ok(Solution { version: toolkit.clone(), packages })
    }

    /// The newest release of each series, oldest first. Neither installer has a stable way to list
    /// versions, so each series is found as the newest below the one before.
    pub fn versions(&self) -> Result<Vec<Version>> {
        let mut found = vec![self.newest("").map_err(unreadable)?];
        while let Some(series) = found.last().map(Version::series)
            && series.parts() > [FIRST_WITH_COMPILER, 0].as_slice()
        {
            match download::with_retries(|| self.newest(&format!("<{series}"))) {
                Ok(older) if older.major() >= FIRST_WITH_COMPILER => found.push(older),
                Err(Failure::Final(error)) => return Err(error),
                // A private index may hold just a few releases.
                _ => break,
            }
        }
        Ok(found.into_iter().rev().collect())
    }

    pub fn fetch(&self, wheel: &Package, to: &Utf8Path, bar: &progress::Task) -> Result<()> {
        let install = || self.installer.install(wheel, &self.downloads.path, to);
        download::retried(wheel, ADVICE, install).map(|()| bar.advance(wheel.size))
    }

    /// The wheels with files that some extras of a release come to.
    fn of_extras(&self, wanted: &Wanted, extras: &[&str]) -> ProvisionResult<Vec<Package>> {
        let is_build = |it: &&Version| it.parts().get(2) >= Some(&FIRST_BUILD_NUMBER);
        let nvcc = wanted.series().filter(is_build);
        let release = nvcc.map(Version::series).or_else(|| wanted.series().cloned());
        let bound = release.map(|release| format!("=={release}.*")).unwrap_or_default();
        let extras = extras.iter().copied().chain(nvcc.map(|_| "nvcc")).unique().join(",");
        let mut requirements = vec![format!("{TOOLKIT}[{extras}]{bound}")];
        requirements.extend(nvcc.map(|nvcc| format!("{NVCC}=={nvcc}.*")));

        let resolve = || self.installer.resolve(&requirements, &self.downloads.path);
        let mut wheels = match resolve() {
            Ok(wheels) => wheels,
            // An installer exits alike whether its index is down or lacks the release. Two smaller
            // questions tell these apart.
            Err(_) => {
                let newest = download::with_retries(|| self.newest("")).map_err(unreadable)?;
                if self.newest(&bound).is_err() {
                    let why = format!("the index has no wheels of CUDA {wanted}");
                    return Err(absent(format!("{why}; its newest are those of {newest}")));
                }
                let what = format!("the wheels of CUDA {wanted}");
                download::with_retries(resolve).map_err(|why| why.into_error(&what, ADVICE))?
            }
        };
        wheels.retain(|wheel| !is(wheel, TOOLKIT));
        let check = |wheel: &Package| wheel.check(Repository::Pypi);
        wheels.iter().try_for_each(check).map_err(|fault| Error::trouble(fault, ADVICE))?;
        Ok(wheels)
    }

    /// The newest release within a `bound` such as `<13.5`.
    fn newest(&self, bound: &str) -> Result<Version, Failure> {
        let wheels =
            self.installer.resolve(&[format!("{TOOLKIT}{bound}")], &self.downloads.path)?;
        version_of(&wheels, TOOLKIT).ok_or_else(|| Failure::Transfer("it has no version".into()))
    }
}

fn unreadable(failure: Failure) -> Error {
    failure.into_error("the wheel cuda-toolkit", ADVICE)
}

fn is(wheel: &Package, name: &str) -> bool {
    wheel.name_and_version().0.eq_ignore_ascii_case(name)
}

/// A wheel that was packed again has a suffix such as `.post1`, which its programs do not report.
fn version_of(wheels: &[Package], name: &str) -> Option<Version> {
    let version = wheels.iter().find(|wheel| is(wheel, name))?.name_and_version().1;
    version.split('.').take_while(|part| part.parse::<u32>().is_ok()).join(".").parse().ok()
}
