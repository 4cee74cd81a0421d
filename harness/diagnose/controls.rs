//! The results of the controls: the experiments that are run after a failure to find its cause.
//! They are stored as JSON at the end of the cell's transcript.

use serde::{Deserialize, Serialize};

use crate::agent::{DeviceCode, Library, Load, Ran};
use crate::binary::Arch;
use crate::binary::driver::is_libcuda;
use crate::catalogue::{Cause, Detail, Distro, Finding};
use crate::logs;
use crate::support::digest;

/// A control that was not run is absent.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Controls {
    pub distro: Distro,
    pub arch: Option<Arch>,
    /// A program of the stack's, with no debugger.
    pub alone: Option<Ran>,
    /// Whether that program should end with exit code 0.
    pub ends_soundly: bool,
    pub code: Option<DeviceCode>,
    pub libcuda: Option<Load>,
    pub backend: Option<Load>,
    pub under_test: UnderTest,
    /// Whether the container toolkit brought the driver in.
    pub is_injected: bool,
    /// The device nodes that the session's user may not open.
    pub closed_nodes: Vec<String>,
    pub tmpdir_flaw: Option<String>,
    pub asks_for_legacy: bool,
    pub ptrace_scope: Option<u8>,
    pub tenants: Vec<String>,
}

/// The hashes of the driver that the stack's label names. Without libcuda's hash, nothing can be
/// compared.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct UnderTest {
    pub libcuda: Option<String>,
    pub backend: Option<String>,
}

impl Controls {
    /// The cause of the CUDA error that the program printed with no debugger.
    pub fn alone_cause(&self) -> Option<Cause> {
        let output = &self.alone.as_ref()?.output;
        let numbered = output
            .iter()
            .find_map(|line| line.strip_prefix("CUDA error ")?.split_once(',')?.0.parse().ok());
        // A user's program may print its errors in any form.
        let worded = || logs::messages(output.iter().map(String::as_str), self.distro).findings;
        numbered.map_or_else(|| Some(worded().first()?.cause), Cause::of_cuda_error)
    }
}

impl UnderTest {
    /// A finding if the program loaded a library that is not the one under test. However well the
    /// session went, it then says nothing about the driver of its label.
    pub fn foreign(&self, loaded: &[Library], distro: Distro) -> Option<Finding> {
        self.libcuda.as_ref()?;
        let expected = |library: &Library| {
            if is_libcuda(library.path.as_str()) { &self.libcuda } else { &self.backend }
        };
        let other =
            loaded.iter().find(|one| one.sha256.is_none() || one.sha256 != *expected(one))?;
        let hash = digest::short(other.sha256.as_deref().unwrap_or("unreadable"));
        let evidence = format!("the program loaded {} ({hash})", other.real);
        Some(match expected(other) {
            None => Finding::backend_missing(Detail::NotShipped, distro)
                .because("the driver under test has no back end, but another driver's back end was loaded")
                .because(evidence),
            Some(ours) => Finding::new(Cause::GpuInjection, distro).because(format_args!(
                "{evidence}, not the driver under test ({})",
                digest::short(ours)
            )),
        })
    }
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
    fn only_the_driver_under_test_counts(
        #[case] backend: Option<&str>,
        #[case] loaded_libcuda: &str,
        #[case] loaded_backend: &str,
        #[case] cause: Option<Cause>,
    ) {
        let under_test = UnderTest { libcuda: Some("a".into()), backend: backend.map(Into::into) };
        let loaded = [("libcuda.so.1", loaded_libcuda), ("libcudadebugger.so.1", loaded_backend)]
            .map(|(name, hash)| Library {
                path: name.into(),
                real: name.into(),
                sha256: Some(hash.into()),
            });
        assert_eq!(under_test.foreign(&loaded, Distro::Other).map(|found| found.cause), cause);
    }
}
