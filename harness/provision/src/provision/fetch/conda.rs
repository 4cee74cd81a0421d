//! Reads a channel's index, and solves for the packages that a release needs.

use std::error::Error as StdError;
use std::io;
use std::io::ErrorKind::{QuotaExceeded, StorageFull};

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use rattler_conda_types::{
    Channel, ChannelConfig, GenericVirtualPackage, MatchSpec, RepoDataRecord, Subdir,
};
use rattler_repodata_gateway::{Gateway, RepoData};
use rattler_solve::{SolverImpl, SolverTask, resolvo};
use rattler_virtual_packages::{LibC, VirtualPackage};
use reqwest_middleware::{ClientBuilder, ClientWithMiddleware};
use warpcheck_core::config::{Repository, Wanted};
use warpcheck_core::probe;
use warpcheck_core::progress;
use warpcheck_core::support::{Error, Result, Version, causes, chain};

use super::download;
use super::mirror::{Mirror, not_a_channel};
use super::release::{Package, Solution, platform, same_toolkit};
use crate::provision::{Component, ProvisionError, ProvisionResult, Unavailable, absent};
use crate::runtime::block_on;

const NETWORK_ADVICE: &str = "Check the network and the proxy (HTTPS_PROXY), name a mirror of \
    conda-forge in WARPCHECK_CHANNEL, or run from a bundle that was made elsewhere.";

type Build = (Version, RepoDataRecord);

pub struct Index {
    channel: Channel,
    client: ClientWithMiddleware,
    gateway: Gateway,
}

impl Index {
    pub fn open(channel: &str, folder: Utf8PathBuf) -> Result<Self> {
        // The gateway's default client panics on a machine with no CA certificates.
        let (channel, client) = locate(channel, download::http_client()?)?;
        let gateway =
            Gateway::builder().with_client(client.clone()).with_cache_dir(folder).finish();
        Ok(Self { channel, client, gateway })
    }

    /// The versions that the channel has, oldest first.
    pub fn versions(&self, component: Component) -> Result<Vec<Version>> {
        Ok(self.builds(component)?.into_iter().map(|(version, _)| version).dedup().collect())
    }

    /// The newest release that matches `wanted` and can be installed. A new release reaches a
    /// channel one package at a time, and cannot be installed until the last package is there.
    pub fn resolve(&self, component: Component, wanted: &Wanted) -> ProvisionResult<Solution> {
        let builds = self.builds(component)?;
        let mut first_failure = None;
        for (version, own) in self.matching_builds(&builds, component, wanted)? {
            match self.packages(component, own) {
                Ok(packages) => {
                    if let Some(Unavailable::Absent(why)) = first_failure {
                        progress::notice(format_args!("Taking {component} {version}, since {why}"));
                    }
                    return Ok(Solution { version: version.clone(), packages });
                }
                Err(ProvisionError::Unavailable(reason)) => {
                    first_failure = first_failure.or(Some(reason))
                }
                Err(error) => return Err(error),
            }
        }
        Err(first_failure.map(ProvisionError::from).unwrap_or_else(|| {
            let versions = builds.iter().map(|(version, _)| version).dedup().join(", ");
            let others = if versions.is_empty() { "none for this machine" } else { &versions };
            absent(format!("the channel has no {component} {wanted}; it has {others}"))
        }))
    }

    /// The packages `names`, at the versions that go with `toolkit`. The channel may not have caught
    /// up with a toolkit from elsewhere, so an earlier release of its generation will do for that.
    pub fn further_packages(
        &self,
        toolkit: &Version,
        names: &[&str],
        is_own_toolkit: bool,
    ) -> ProvisionResult<Solution> {
        let series = match is_own_toolkit {
            true => format!("cuda-version {}.*", toolkit.series()),
            false => format!("cuda-version >={},<={toolkit}", toolkit.major()),
        };
        let builds = self.builds(Component::Toolkit)?;
        let nvcc = builds.iter().rfind(|(version, _)| version == toolkit);
        let variant = nvcc.and_then(|(_, record)| arm_variant(&record.package_record.depends));
        let constraints = specs([series.as_str()].into_iter().chain(variant))?;
        let records = self.solve_for(specs(names.iter().copied())?, constraints)?;
        let records = records.map_err(|why| absent(format!("with toolkit {toolkit}: {why}")))?;
        let packages = records.iter().sorted_by_key(|record| &record.package_record.name).map(pin);
        Ok(Solution { version: toolkit.clone(), packages: packages.try_collect()? })
    }

    /// The newest g++ up to the major version `newest`.
    pub fn host_compiler(&self, newest: u32) -> ProvisionResult<Solution> {
        let [gxx, sysroot] = host_compiler_specs();
        let wanted = specs([format!("{gxx} <{}.0a0", newest + 1).as_str(), &sysroot])?;
        let records = self.solve_for(wanted, Vec::new())?;
        let records = records.map_err(|why| absent(format!("there is no g++ {newest}: {why}")))?;
        let records = records.iter().sorted_by_key(|record| &record.package_record.name);
        let own = records.clone().find(|it| it.package_record.name.as_normalized() == gxx);
        let version = own.and_then(|it| it.package_record.version.to_string().parse().ok());
        let version = version.ok_or_else(|| absent("the channel's g++ has no plain version"))?;
        Ok(Solution { version, packages: records.map(pin).try_collect()? })
    }

    pub fn fetch(&self, package: &Package, to: &Utf8Path, bar: &progress::Task) -> Result<()> {
        let url = self.channel.base_url.url().join(&package.file).map_err(Error::input_from)?;
        let save = || download::checked(&self.client, url.clone(), package, to, bar);
        download::retried(package, NETWORK_ADVICE, save)
    }

    /// The best build of each version that is `wanted`, newest first.
    fn matching_builds<'a>(
        &self,
        builds: &'a [Build],
        component: Component,
        wanted: &Wanted,
    ) -> Result<Vec<&'a Build>> {
        let best = || builds.iter().rev().dedup_by(|one, other| one.0 == other.0);
        let Wanted::Series(series) = wanted else { return Ok(best().collect()) };
        let found = best().filter(|(version, _)| version.is_in(series)).collect_vec();
        // The parts of one toolkit differ in their last number: nvcc 12.4.131 comes with cuda-gdb
        // 12.4.127.
        if found.is_empty()
            && component == Component::Debugger
            && self.versions(Component::Toolkit)?.contains(series)
        {
            return Ok(best().filter(|(version, _)| same_toolkit(version, series)).collect());
        }
        Ok(found)
    }

    fn packages(
        &self,
        component: Component,
        own: &RepoDataRecord,
    ) -> ProvisionResult<Vec<Package>> {
        let needed = self.needed_by(component, own)?;
        let others = needed.iter().filter(|it| it.package_record.name != own.package_record.name);
        let others = others.sorted_by_key(|record| &record.package_record.name);
        Ok([own].into_iter().chain(others).map(pin).collect::<Result<_>>()?)
    }

    /// The builds of a component's main package, with the best one last. A debugger without Python
    /// is preferred.
    fn builds(&self, component: Component) -> Result<Vec<Build>> {
        let name = match component {
            Component::Driver => "cuda-compat-impl",
            Component::Toolkit => "cuda-nvcc-impl",
            Component::Debugger => "cuda-gdb",
            Component::Sanitizer => "cuda-sanitizer-api",
        };
        let found = self.query(specs([name])?, false)?;
        let is_tegra = probe::is_tegra("/".into());
        let fit = |record: &RepoDataRecord| fit(&record.package_record.depends, is_tegra);
        let usable = found.iter().flatten().filter(|record| fit(record) != Fit::Unusable);
        let versioned = usable.filter_map(|record| {
            let version: Version = record.package_record.version.to_string().parse().ok()?;
            Some((version, record.clone()))
        });
        let rank = |(version, record): &Build| {
            let package = &record.package_record;
            let preference = (fit(record), !uses_python(record));
            (version.clone(), preference, package.build_number, record.url.clone())
        };
        Ok(versioned.sorted_by_cached_key(rank).collect())
    }

    fn needed_by(
        &self,
        component: Component,
        own: &RepoDataRecord,
    ) -> ProvisionResult<Vec<RepoDataRecord>> {
        match component {
            Component::Driver | Component::Sanitizer => Ok(Vec::new()),
            Component::Toolkit => {
                let [gxx, sysroot] = host_compiler_specs();
                self.solve(own, &["cuda-cudart-static", "cuda-cudart-dev", &gxx, &sysroot])
            }
            Component::Debugger => match self.solve(own, &["cuda-cuobjdump", "cuda-nvdisasm"]) {
                Err(ProvisionError::Unavailable(_)) => self.solve(own, &[]),
                with_disassembler => with_disassembler,
            },
        }
    }

    fn solve(&self, own: &RepoDataRecord, extras: &[&str]) -> ProvisionResult<Vec<RepoDataRecord>> {
        // cuda-gdb needs the gdb package only for its Python modules, and that package pulls in all
        // of Python.
        let is_needed = |spec: &&str| uses_python(own) || name_in(spec) != "gdb";
        let depends = own.package_record.depends.iter().map(String::as_str).filter(is_needed);
        let wanted = specs(depends.chain(extras.iter().copied()))?;
        let constraints = specs(own.package_record.constrains.iter().map(String::as_str))?;
        self.solve_for(wanted, constraints)?
            .map_err(|why| absent(format!("{} cannot be installed here: {why}", own.identifier)))
    }

    /// The inner error says why there is no solution.
    fn solve_for(
        &self,
        specs: Vec<MatchSpec>,
        constraints: Vec<MatchSpec>,
    ) -> Result<Result<Vec<RepoDataRecord>, String>> {
        let available = self.query(specs.clone(), true)?;
        let task = SolverTask {
            specs,
            constraints,
            virtual_packages: this_machine(),
            ..SolverTask::from_iter(&available)
        };
        let solved = resolvo::Solver.solve(task).map(|solved| solved.records);
        Ok(solved.map_err(|error| error.to_string().trim_end().to_owned()))
    }

    fn query(&self, specs: Vec<MatchSpec>, recursive: bool) -> Result<Vec<RepoData>> {
        let own: Subdir = platform().parse().map_err(Error::input_from)?;
        let query = self.gateway.query([self.channel.clone()], [own, Subdir::NoArch], specs);
        block_on(async {
            let found = query.recursive(recursive).await.map_err(|error| unreadable(&error))?;
            Ok(found.repodata)
        })
    }
}

/// g++, and the oldest C library, so that programs run in any image.
fn host_compiler_specs() -> [String; 2] {
    [format!("gxx_impl_{}", platform()), format!("sysroot_{} 2.17.*", platform())]
}

/// The channel as the conda libraries see it, and the client that reaches it.
fn locate(name: &str, client: reqwest::Client) -> Result<(Channel, ClientWithMiddleware)> {
    let mirror = match Mirror::parse(name, &client)? {
        Some(mirror) => mirror,
        None => {
            let config = ChannelConfig::default_with_root_dir(std::env::current_dir()?);
            let channel = Channel::from_str(name, &config).map_err(|_| not_a_channel())?;
            // A channel's name can hold a token too, as `t/TOKEN/NAME`.
            if channel.base_url.url().scheme() == "file" || !name.contains('/') {
                return Ok((channel, client.into()));
            }
            Mirror::at(channel.base_url.into(), &client)
        }
    };
    Ok((Channel::from_url(mirror.alias.clone()), ClientBuilder::new(client).with(mirror).build()))
}

/// The virtual packages that describe this system. The driver is left out, because no GPU is
/// needed.
fn this_machine() -> Vec<GenericVirtualPackage> {
    let libc = LibC::current().ok().flatten().map(VirtualPackage::LibC);
    let linux =
        rattler_virtual_packages::Linux::current().ok().flatten().map(VirtualPackage::Linux);
    let unix = Some(VirtualPackage::Unix);
    [unix, linux, libc].into_iter().flatten().map(Into::into).collect()
}

fn pin(record: &RepoDataRecord) -> Result<Package> {
    let package = &record.package_record;
    let file = format!("{}/{}", package.subdir, record.identifier);
    let (sha256, size) = package.sha256.zip(package.size).ok_or_else(|| {
        Error::trouble(format!("the channel gives no hash or size for {file}"), NETWORK_ADVICE)
    })?;
    let package = Package { file, sha256: hex::encode(sha256), size };
    package.check(Repository::CondaForge).map_err(|fault| Error::trouble(fault, NETWORK_ADVICE))?;
    Ok(package)
}

fn specs<'a>(texts: impl IntoIterator<Item = &'a str>) -> Result<Vec<MatchSpec>> {
    let parse = |text: &str| {
        text.parse().map_err(|error| {
            Error::trouble(format!("the channel's index holds `{text}`: {error}"), NETWORK_ADVICE)
                .caused_by(error)
        })
    };
    texts.into_iter().map(parse).collect()
}

fn name_in(spec: &str) -> &str {
    spec.split(' ').next().unwrap_or_default()
}

/// How well a build suits this machine, worst first.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    Unusable,
    General,
    MadeForIt,
}

/// On Arm, some releases have a `tegra` build beside the `sbsa` build for servers. Others have one
/// build for both.
fn fit(depends: &[String], is_tegra: bool) -> Fit {
    match arm_variant(depends).is_some_and(|spec| spec.ends_with("tegra")) {
        true if is_tegra => Fit::MadeForIt,
        true => Fit::Unusable,
        false => Fit::General,
    }
}

/// The dependency that names a build's kind of Arm machine, such as `arm-variant * sbsa`.
fn arm_variant(depends: &[String]) -> Option<&str> {
    depends.iter().map(String::as_str).find(|spec| name_in(spec) == "arm-variant")
}

fn uses_python(record: &RepoDataRecord) -> bool {
    record.package_record.depends.iter().any(|spec| name_in(spec) == "python")
}

/// The error for an index that cannot be read. The index is stored on disk, so a full disk can be
/// the cause.
fn unreadable(error: &(dyn StdError + 'static)) -> Error {
    let what = format!("cannot read the channel's index: {}", causes(error));
    let kinds = chain(error).filter_map(|cause| cause.downcast_ref().map(io::Error::kind));
    match kinds.last() {
        Some(kind @ (StorageFull | QuotaExceeded)) => io::Error::new(kind, what).into(),
        _ => Error::trouble(what, NETWORK_ADVICE),
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("arm-variant * tegra", true, Fit::MadeForIt)]
    #[case("arm-variant * sbsa", true, Fit::General)]
    #[case("arm-variant * tegra", false, Fit::Unusable)]
    #[case("arm-variant * sbsa", false, Fit::General)]
    #[case("libgcc >=12", false, Fit::General)]
    fn only_a_tegra_gets_its_own_builds(
        #[case] spec: &str,
        #[case] is_tegra: bool,
        #[case] is: Fit,
    ) {
        assert_eq!(fit(&["cuda-version 12.9.*".into(), spec.into()], is_tegra), is);
    }
}
