//! Whether a session ran on the driver that its stack's label names.

use warpcheck_core::binary::driver::{BACKEND, is_backend, is_libcuda};
use warpcheck_core::catalogue::{Cause, Detail, Distro, Finding, releases};
use warpcheck_core::support::{Error, digest};

use super::{Controls, UnderTest};
use crate::agent::Library;
use crate::scenario::{Action, Scenario};
use crate::session::Observation;

impl UnderTest {
    /// A finding if the program loaded a library that is not the one under test. However well the
    /// session went, it then says nothing about the driver of its label.
    pub fn foreign(&self, loaded: &[Library], distro: Distro) -> Option<Finding> {
        self.libcuda.as_ref()?;
        let expected = |library: &Library| {
            if is_libcuda(library.path.as_str()) { &self.libcuda } else { &self.backend }
        };
        let mut hashed = loaded.iter().filter_map(|one| Some((one, one.sha256.as_ref()?)));
        let (other, hash) = hashed
            .find(|(one, hash)| one.sha256 != *expected(one) && !self.wsl_store.contains(hash))?;
        let evidence = format!("the program loaded {} ({})", other.real, digest::short(hash));
        Some(match expected(other) {
            None => Finding::backend_missing(Detail::NotShipped, distro)
                .because(
                    "the driver under test has no libcudadebugger, but another driver's was loaded",
                )
                .because(evidence),
            Some(ours) => Finding::new(Cause::GpuInjection, distro).because(format_args!(
                "{evidence}, not the driver under test ({})",
                digest::short(ours)
            )),
        })
    }
}

/// The error for a driver library that cannot be hashed.
pub fn unhashable(path: impl std::fmt::Display) -> Error {
    Error::trouble(
        format!("cannot read {path}, so it is not known which driver was tested"),
        "Check that the file is readable, and that no update replaced the driver during the run.",
    )
}

/// Why steps that passed do not show which driver they ran on, if they do not.
pub(super) fn missing_proof(
    scenario: &Scenario,
    seen: &Observation,
    controls: &Controls,
) -> Option<Error> {
    let has = |test: fn(&Action) -> bool| scenario.steps.iter().any(|step| test(&step.action));
    let debugs_program = scenario.session.debugs_without_steps()
        || has(|it| matches!(it, Action::Resume(_) | Action::Attach | Action::Serve));
    // cuda-gdb reads a core dump with no driver, so a scenario that only opens one has none to prove.
    if !debugs_program && !has(|action| matches!(action, Action::Launch | Action::Sanitize(_))) {
        return None;
    }
    let unseen = |name| {
        let what = format!("the steps passed, but no {name} was seen to be loaded");
        Some(Error::trouble(what, "Check that the sandbox can read /proc."))
    };
    let loaded = |is_it: fn(&str) -> bool| seen.loaded.iter().find(|one| is_it(one.path.as_str()));
    let Some(libcuda) = loaded(is_libcuda) else { return unseen("libcuda") };
    let under_test = &controls.under_test;
    if under_test.libcuda.is_none() && !under_test.is_the_images {
        return Some(Error::trouble(
            format!("the host's loader finds no libcuda to compare {} with", libcuda.real),
            "Put the folder of the host's libcuda.so.1 on LD_LIBRARY_PATH.",
        ));
    }
    let version = controls.version_of(libcuda);
    let has_backend = under_test.backend.is_some()
        || under_test.is_the_images && version.as_ref().is_some_and(releases::has_backend_library);
    let is_legacy = controls.has_legacy_debugger
        || controls.asks_for_legacy
            && version.as_ref().map(releases::legacy_request)
                != Some(releases::LegacyRequest::Ignored);
    // A program that runs alone or under the sanitizer need not load the back end.
    let needs_backend = debugs_program && has_backend && !is_legacy;
    if needs_backend && loaded(is_backend).is_none() { unseen(BACKEND) } else { None }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case(Some("b"), "a", "b", None)]
    #[case::the_hosts_back_end_hides_a_broken_package(None, "a", "b", Some(Cause::BackendMissing))]
    #[case::another_back_end(Some("b"), "a", "x", Some(Cause::GpuInjection))]
    #[case::the_images_compat_driver(Some("b"), "x", "b", Some(Cause::GpuInjection))]
    #[case::the_driver_store_of_windows(Some("b"), "w", "b", None)]
    fn only_the_driver_under_test_counts(
        #[case] backend: Option<&str>,
        #[case] loaded_libcuda: &str,
        #[case] loaded_backend: &str,
        #[case] cause: Option<Cause>,
    ) {
        let under_test = UnderTest {
            libcuda: Some("a".into()),
            backend: backend.map(Into::into),
            is_the_images: false,
            wsl_store: vec!["w".into()],
        };
        let loaded = [("libcuda.so.1", loaded_libcuda), ("libcudadebugger.so.1", loaded_backend)]
            .map(|(name, hash)| Library {
                path: name.into(),
                real: name.into(),
                sha256: Some(hash.into()),
            });
        assert_eq!(under_test.foreign(&loaded, Distro::Other).map(|found| found.cause), cause);
    }
}
