//! Which toolkits, debuggers, drivers and kernel modules fit each other. The figures are in
//! `releases.toml`.

use std::sync::LazyLock;

use serde::Deserialize;

use crate::binary::Arch;
use crate::binary::driver::FIRST_BACKEND_BRANCH;
use crate::support::Version;

/// The variable that asks libcuda for its built-in, legacy back end in place of libcudadebugger.
pub const LEGACY_VARIABLE: &str = "CUDBG_USE_LEGACY_DEBUGGER";

pub static FACTS: LazyLock<Facts> =
    LazyLock::new(|| toml::from_str(include_str!("releases.toml")).expect("the file is tested"));

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Facts {
    pub default_toolkits: Vec<Version>,
    pub spare_toolkits: Vec<Version>,
    pub no_forward_compatibility: Vec<String>,
    pub legacy_backend: LegacyBackend,
    pub old_debuggers: OldDebuggers,
    pub generations: Vec<Generation>,
    pub releases: Vec<Release>,
}

#[derive(Deserialize)]
pub struct LegacyBackend {
    pub removed: u32,
    pub ignored: u32,
}

#[derive(Deserialize)]
pub struct OldDebuggers {
    pub branch: u32,
    pub fails: Version,
    pub works: Version,
}

#[derive(Deserialize)]
pub struct Generation {
    pub toolkit: Version,
    pub driver: Version,
    pub oldest: Arch,
}

#[derive(Deserialize)]
pub struct Release {
    pub toolkit: Version,
    pub branch: u32,
    pub newest: Option<Arch>,
    pub gcc: Option<u32>,
}

pub fn generation(toolkit: &Version) -> Option<&'static Generation> {
    FACTS.generations.iter().find(|generation| toolkit.is_in(&generation.toolkit))
}

pub fn release(toolkit: &Version) -> Option<&'static Release> {
    FACTS.releases.iter().find(|release| toolkit.is_in(&release.toolkit))
}

/// The newest major version of g++ that a listed toolkit is known to accept.
pub fn newest_host_compiler() -> u32 {
    FACTS.releases.iter().filter_map(|release| release.gcc).max().expect("the file lists some")
}

/// The driver version that `toolkit` needs, if `driver` is older. `driver` may be just a branch.
pub fn unmet_minimum_driver(toolkit: &Version, driver: &Version) -> Option<&'static Version> {
    let minimum = &generation(toolkit)?.driver;
    (driver < minimum && !minimum.is_in(driver)).then_some(minimum)
}

/// The first driver branch that can compile the PTX of `toolkit`. A toolkit that is newer than all
/// listed ones needs no less than the last of them.
pub fn branch_for_ptx(toolkit: &Version) -> Option<u32> {
    let last = FACTS.releases.last().filter(|last| *toolkit > last.toolkit);
    release(toolkit).or(last).map(|release| release.branch)
}

pub fn is_debugger_too_old(debugger: &Version, driver: &Version) -> bool {
    let OldDebuggers { branch, fails, .. } = &FACTS.old_debuggers;
    driver.major() >= *branch && (debugger < fails || debugger.is_in(fails))
}

/// Whether the driver debugs through libcudadebugger. Older ones have all of it inside libcuda.
pub fn has_backend_library(driver: &Version) -> bool {
    driver.major() >= FIRST_BACKEND_BRANCH
}

/// Whether this cuda-gdb predates libcudadebugger, and so uses the back end inside libcuda.
pub fn is_legacy_debugger(debugger: &Version) -> bool {
    release(debugger).is_some_and(|release| release.branch < FIRST_BACKEND_BRANCH)
}

/// Whether this value of [`LEGACY_VARIABLE`] asks for the legacy back end.
pub fn asks_for_legacy(value: &str) -> bool {
    !["", "0"].contains(&value)
}

/// What a driver does when it is asked for the legacy back end.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LegacyRequest {
    Honoured,
    Refused,
    Ignored,
}

pub fn legacy_request(driver: &Version) -> LegacyRequest {
    match driver.major() {
        branch if branch < FACTS.legacy_backend.removed => LegacyRequest::Honoured,
        branch if branch < FACTS.legacy_backend.ignored => LegacyRequest::Refused,
        _ => LegacyRequest::Ignored,
    }
}

/// Why a forward-compatibility `driver` cannot use a kernel `module` of another version.
/// `accepted` lists the module branches that its libcuda accepts, if that has been read.
pub fn forward_conflict(
    driver: &Version,
    module: &Version,
    accepted: Option<&[u32]>,
) -> Option<String> {
    if driver < module {
        return Some(format!(
            "driver {driver} is older than the module, {module}, and works only with an older one"
        ));
    }
    let branches = accepted.filter(|branches| !branches.contains(&module.major()))?;
    let branches = itertools::join(branches, ", ");
    Some(format!("driver {driver} needs a kernel module of one of the branches {branches}"))
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("12.2.140", "580.65.06", true)]
    #[case("11.8", "595.45.04", true)]
    #[case("12.3", "580.65.06", false)]
    #[case("12.2", "575.57.08", false)]
    fn old_debuggers_fail_on_new_drivers(
        #[case] debugger: Version,
        #[case] driver: Version,
        #[case] is_too_old: bool,
    ) {
        assert_eq!(is_debugger_too_old(&debugger, &driver), is_too_old);
    }
}
