//! The results of the controls: the experiments that are run after a failure to find its cause.
//! They are stored as JSON at the end of the cell's transcript.

use serde::{Deserialize, Serialize};
use warpcheck_core::binary::Arch;
use warpcheck_core::binary::driver::version_in_name;
use warpcheck_core::catalogue::{Cause, DamagedFile, Distro, Finding};
use warpcheck_core::logs;
use warpcheck_core::support::{Version, text};

use crate::agent::{DeviceCode, Library, Load, Ran};

/// A control that was not run is absent.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Controls {
    pub distro: Distro,
    pub arch: Option<Arch>,
    /// warpcheck's own plain kernel, with no debugger.
    pub control: Option<Ran>,
    /// The scenario's program, with no debugger.
    pub program_alone: Option<Ran>,
    pub code: Option<DeviceCode>,
    /// Whether the scenario is about optimised code, which rightly has no debug information.
    pub needs_only_lines: bool,
    pub libcuda: Option<Load>,
    pub backend: Option<Load>,
    pub under_test: UnderTest,
    /// Whether the container toolkit or Apptainer brought the driver in.
    pub is_injected: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub nv: Option<Nv>,
    /// The device nodes that the session's user may not open.
    pub closed_nodes: Vec<String>,
    pub tmpdir_flaw: Option<String>,
    pub asks_for_legacy: bool,
    /// Whether the debugger is so old that it uses the back end inside libcuda.
    pub has_legacy_debugger: bool,
    pub ptrace_scope: Option<u8>,
    pub tenants: Vec<String>,
    pub damaged: DamagedFiles,
}

/// The files of the session that their packager damaged.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct DamagedFiles {
    pub libcuda: Option<DamagedFile>,
    pub backend: Option<DamagedFile>,
    pub debugger: Option<DamagedFile>,
    pub server: Option<DamagedFile>,
}

impl DamagedFiles {
    /// Damage explains only a failure of the file that has it.
    pub(super) fn behind(&self, finding: &Finding) -> Option<DamagedFile> {
        match finding.cause {
            Cause::BackendCrash => self.backend.clone(),
            Cause::DebuggerCrash if finding.is_of_server => self.server.clone(),
            Cause::DebuggerCrash => self.debugger.clone(),
            Cause::GpuUnusable => self.libcuda.clone(),
            _ => None,
        }
    }
}

/// What is known where the driver came by Apptainer's `--nv`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Nv {
    /// The path of nvliblist.conf.
    pub list: String,
    /// The libraries are bound under names that do not show it.
    pub driver: Option<Version>,
}

impl Controls {
    /// The version of a driver library that the program loaded.
    pub fn version_of(&self, library: &Library) -> Option<Version> {
        let is_under_test = library.sha256.is_some() && library.sha256 == self.under_test.libcuda;
        let bound = || self.nv.as_ref().filter(|_| is_under_test)?.driver.clone();
        version_in_name(library.real.as_str()).or_else(bound)
    }
}

/// The hashes of the driver that the stack's label names. A library that it lacks has none.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct UnderTest {
    pub libcuda: Option<String>,
    pub backend: Option<String>,
    /// Whether the label means whichever driver the image has, so that any hash is right.
    pub is_the_images: bool,
    /// On WSL2, the further files that are the host's driver too.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub wsl_store: Vec<String>,
}

/// The cause of the CUDA error that a program printed with no debugger.
pub fn printed_cause(ran: &Ran, controls: &Controls) -> Option<Cause> {
    let lines = || ran.output.iter().map(String::as_str);
    let numbered =
        lines().find_map(|line| line.strip_prefix("CUDA error ")?.split_once(',')?.0.parse().ok());
    // A user's program may print its errors in any form.
    let worded = || logs::messages(lines(), controls.distro).findings;
    numbered.map_or_else(|| Some(worded().first()?.cause), Cause::of_cuda_error)
}

/// Such as `(exit code 1): cannot open input.dat`.
pub(super) fn describe_run(ran: &Ran) -> String {
    let ending = ran.status.map_or("no end".into(), |status| status.to_string());
    // A traceback in colour ends with a line that holds only an escape sequence.
    let last_line = ran.output.iter().map(|it| text::plain(it)).rfind(|it| !it.trim().is_empty());
    format!("({ending}): {}", last_line.as_deref().unwrap_or("no output"))
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case(Cause::BackendCrash, false, Some("backend"))]
    #[case(Cause::DebuggerCrash, true, Some("server"))]
    #[case::a_sound_debugger_beside_the_damaged_server(Cause::DebuggerCrash, false, None)]
    #[case(Cause::WrongValue, false, None)]
    fn damage_explains_only_a_failure_of_its_own_file(
        #[case] cause: Cause,
        #[case] is_of_server: bool,
        #[case] file: Option<&str>,
    ) {
        let damaged = |file: &str| {
            let damage = warpcheck_core::binary::Damage::MovedSection { section: "table".into() };
            Some(DamagedFile { file: file.into(), package: None, damage })
        };
        let files = DamagedFiles {
            backend: damaged("backend"),
            server: damaged("server"),
            ..Default::default()
        };
        let finding = Finding { is_of_server, ..Finding::new(cause, Distro::Other) };
        assert_eq!(files.behind(&finding).map(|it| it.file).as_deref(), file);
    }

    #[rstest]
    #[case("libcuda.so.1", "ours", Some("470.256.02"))]
    #[case::another_driver("libcuda.so.1", "other", None)]
    #[case("libcuda.so.590.48.01", "other", Some("590.48.01"))]
    fn under_nv_the_hosts_libcuda_is_known_by_its_hash(
        #[case] name: &str,
        #[case] hash: &str,
        #[case] version: Option<&str>,
    ) {
        let controls = Controls {
            nv: Some(Nv { list: String::new(), driver: "470.256.02".parse().ok() }),
            under_test: UnderTest { libcuda: Some("ours".into()), ..UnderTest::default() },
            ..Controls::default()
        };
        let library = Library { path: name.into(), real: name.into(), sha256: Some(hash.into()) };
        assert_eq!(controls.version_of(&library), version.map(|text| text.parse().unwrap()));
    }
}
