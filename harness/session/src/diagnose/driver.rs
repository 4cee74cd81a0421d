//! The rules about a driver's libraries. `run`, `doctor` and `check-package` each gather the
//! evidence in their own way, and all judge it here.

use warpcheck_core::binary::driver::BACKEND;
use warpcheck_core::catalogue::releases::{self, LEGACY_VARIABLE, LegacyRequest};
use warpcheck_core::catalogue::{Cause, Detail, Distro, Finding};
use warpcheck_core::support::Version;

use crate::agent::Load;

/// How sure it is that a finding prevents debugging.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Certainty {
    /// It is usually harmless.
    Possible,
    Likely,
    Certain,
}

/// What is known about one of the driver's libraries.
#[derive(Clone, Debug, Default)]
pub struct LibraryEvidence {
    /// How findings refer to the library, usually by its path.
    pub name: String,
    pub version: Option<Version>,
    /// The result of loading it by itself, if that was tried.
    pub load: Option<Load>,
}

#[derive(Clone, Debug, Default)]
pub struct DriverEvidence {
    pub distro: Distro,
    pub libcuda: LibraryEvidence,
    pub backend: LibraryEvidence,
    /// Why the loader would not find the back end. `None` if it is known to be on the loader's
    /// path.
    pub absence: Option<Detail>,
    pub asks_for_legacy: bool,
}

impl DriverEvidence {
    fn finding(&self, cause: Cause, evidence: impl std::fmt::Display) -> Finding {
        Finding::new(cause, self.distro).because(evidence)
    }

    /// Why the back end did not load.
    pub fn backend_load_failure(&self) -> Option<Finding> {
        let LibraryEvidence { name, load, .. } = &self.backend;
        let missing = |detail| Finding::backend_missing(detail, self.distro);
        match (load.as_ref()?, self.absence) {
            (Load::NotFound, Some(detail)) => {
                Some(missing(detail).because(format_args!("the loader finds no {BACKEND}")))
            }
            (Load::Refused(why), _) if names_a_missing_dependency(why) => Some(
                missing(Detail::DependencyMissing)
                    .because(format_args!("{name} does not load: {why}")),
            ),
            _ => self.load_failure(&self.backend, Cause::BackendCrash),
        }
    }

    /// Why a libcuda that is on the loader's path did not load.
    pub fn libcuda_load_failure(&self) -> Option<Finding> {
        self.load_failure(&self.libcuda, Cause::PackageBroken)
    }

    fn load_failure(&self, library: &LibraryEvidence, if_it_crashes: Cause) -> Option<Finding> {
        let name = &library.name;
        let broken = |evidence: String| Some(self.finding(Cause::PackageBroken, evidence));
        match library.load.as_ref()? {
            Load::Loaded(_) => None,
            Load::NotFound => broken(format!("the loader cannot read {name}")),
            Load::Refused(why) => broken(format!("{name} does not load: {why}")),
            Load::Crashed(output) => {
                let evidence = format!("{name} fails as it loads, with no debugger and no GPU");
                Some(self.finding(if_it_crashes, evidence).because_of_all(output))
            }
        }
    }

    pub fn version_skew(&self) -> Option<(Certainty, Finding)> {
        let (libcuda, backend) = (&self.libcuda, &self.backend);
        let (driver, other) = (libcuda.version.as_ref()?, backend.version.as_ref()?);
        // Releases of one branch have been seen to work together, and so have neighbouring
        // branches.
        let certainty = match driver.major() == other.major() {
            true => Certainty::Possible,
            false => Certainty::Likely,
        };
        let evidence = format!("{} is {driver}, and {} is {other}", libcuda.name, backend.name);
        (driver != other).then(|| (certainty, self.finding(Cause::BackendVersionSkew, evidence)))
    }

    pub fn legacy_request(&self) -> Option<(Certainty, Finding)> {
        let certainty = match self.libcuda.version.as_ref().map(releases::legacy_request) {
            Some(LegacyRequest::Ignored) => return None,
            // The legacy back end lacks newer GPUs.
            Some(LegacyRequest::Honoured) => Certainty::Possible,
            Some(LegacyRequest::Refused) => Certainty::Certain,
            None => Certainty::Likely,
        };
        let evidence = format!("{LEGACY_VARIABLE} is set");
        self.asks_for_legacy
            .then(|| (certainty, self.finding(Cause::LegacyBackendUnsupported, evidence)))
    }
}

/// Whether the loader's message is about a library, a symbol or a symbol version that is missing.
fn names_a_missing_dependency(message: &str) -> bool {
    let phrases = ["cannot open shared object file", "undefined symbol", "not found"];
    phrases.iter().any(|phrase| message.contains(phrase))
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    fn library(version: &str, load: Option<Load>) -> LibraryEvidence {
        LibraryEvidence { name: "lib".into(), version: version.parse().ok(), load }
    }

    #[rstest]
    #[case(Load::Loaded("lib".into()), None, None)]
    #[case(Load::NotFound, Some(Detail::NotInjected), Some(Cause::BackendMissing))]
    #[case::unreadable(Load::NotFound, None, Some(Cause::PackageBroken))]
    #[case(Load::Refused("undefined symbol: f".into()), None, Some(Cause::BackendMissing))]
    #[case(Load::Refused("file too short".into()), None, Some(Cause::PackageBroken))]
    #[case(Load::Crashed(vec!["SIGABRT".into()]), None, Some(Cause::BackendCrash))]
    fn each_result_of_a_load_has_its_cause(
        #[case] load: Load,
        #[case] absence: Option<Detail>,
        #[case] cause: Option<Cause>,
    ) {
        let driver =
            DriverEvidence { backend: library("", Some(load)), absence, ..Default::default() };
        assert_eq!(driver.backend_load_failure().map(|finding| finding.cause), cause);
    }

    #[rstest]
    #[case("575.57.08", Some(Certainty::Possible))]
    #[case("580.65.06", Some(Certainty::Certain))]
    #[case("590.48.01", None)]
    #[case::unknown_version("", Some(Certainty::Likely))]
    fn the_driver_decides_what_the_legacy_variable_does(
        #[case] version: &str,
        #[case] certainty: Option<Certainty>,
    ) {
        let mut driver = DriverEvidence { libcuda: library(version, None), ..Default::default() };
        assert!(driver.legacy_request().is_none());
        driver.asks_for_legacy = true;
        assert_eq!(driver.legacy_request().map(|found| found.0), certainty);
    }
}
