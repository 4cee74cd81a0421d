//! The static checks on made-up system trees, and how the live stop overrules them.

use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};

use rstest::rstest;
use warpcheck_core::binary::Arch;
use warpcheck_core::catalogue::{Cause, Detail, Finding};
use warpcheck_core::probe::{Gpu, Gpus, Tenant};
use warpcheck_core::support::Exit;
use warpcheck_session::agent::{Load, Ran, Status};

use super::check::{Check, Severity};
use super::report::{LiveStop, Report};
use super::system::{System, User};
use super::test_runs::ToolRun;
use super::*;

const DRIVER: &str = "580.65.06";

/// A healthy machine with one GPU, for a test to break.
struct Tree {
    system: System,
    _folder: tempfile::TempDir,
}

impl Tree {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let gpu =
            Gpu { minor: Some(0), model: "H100".into(), arch: Some(Arch(90)), ..Gpu::default() };
        let system = System {
            root: folder.path().canonicalize().unwrap().try_into().unwrap(),
            user: User { name: "dev".into(), uid: 54321, groups: vec![] },
            gpus: Gpus { present: 1, granted: vec![gpu], ..Gpus::default() },
            driver: DRIVER.parse().ok(),
            ..System::default()
        };
        let mut tree = Self { system, _folder: folder };
        tree.write("/sys/module/nvidia/version", DRIVER).node("/dev/nvidia0", 0o666);
        tree.system.libcuda = Some(tree.library("/usr/lib/libcuda.so", DRIVER));
        tree.system.backend = Some(tree.library("/usr/lib/libcudadebugger.so", DRIVER));
        tree
    }

    fn write(&self, path: &str, text: &str) -> &Self {
        let path = self.system.path(path);
        fs_err::create_dir_all(path.parent().unwrap()).unwrap();
        fs_err::write(path, text).unwrap();
        self
    }

    /// Returns the node's group.
    fn node(&self, path: &str, mode: u32) -> u32 {
        let node = self.write(path, "").system.path(path);
        fs_err::set_permissions(&node, PermissionsExt::from_mode(mode)).unwrap();
        node.metadata().unwrap().gid()
    }

    /// Returns the soname's link.
    fn library(&self, stem: &str, version: &str) -> Utf8PathBuf {
        let file = format!("{stem}.{version}");
        let link = self.write(&file, "").system.path(format!("{stem}.1"));
        symlink(self.system.path(file), &link).unwrap();
        link
    }

    fn set(&mut self, name: &str, value: &str) -> &mut Self {
        self.system.env.insert(name.into(), value.into());
        self
    }

    /// Takes the back end's link away, and its file too unless `keep_file`.
    fn lose_backend(&mut self, keep_file: bool) -> &mut Self {
        let link = self.system.backend.take().unwrap();
        if !keep_file {
            fs_err::remove_file(link.canonicalize().unwrap()).unwrap();
        }
        fs_err::remove_file(link).unwrap();
        self
    }

    /// Every check that needs no program to be run.
    fn report(&self, proof: LiveStop) -> Report {
        Report::new(machine_checks(&self.system, &TestRuns::default()), proof)
    }

    fn findings(&self) -> Vec<Finding> {
        self.report(LiveStop::NotTried).diagnosis.findings
    }

    fn causes(&self) -> Vec<Cause> {
        self.findings().iter().map(|finding| finding.cause).collect()
    }

    fn notes(&self) -> String {
        self.report(LiveStop::NotTried).diagnosis.notes.join("\n")
    }
}

fn ran(code: i32, output: &str) -> Ran {
    Ran { status: Some(Status::Code(code)), output: output.lines().map(String::from).collect() }
}

fn problems(check: &Check) -> Vec<(Severity, Cause)> {
    check.problems.iter().map(|(severity, finding)| (*severity, finding.cause)).collect()
}

#[test]
fn a_healthy_machine_passes_only_with_proof() {
    let tree = Tree::new();
    assert_eq!((tree.causes(), tree.notes()), (vec![], String::new()));
    assert_eq!(tree.report(LiveStop::Stopped).exit(), Exit::Ok);
    assert_eq!(tree.report(LiveStop::NotTried).exit(), Exit::Incomplete);
    assert_eq!(tree.report(LiveStop::Failed).exit(), Exit::Incomplete);
}

#[test]
fn a_module_of_another_version_is_a_mismatch_unless_a_kernel_stops() {
    let tree = Tree::new();
    tree.write("/sys/module/nvidia/version", "575.57.08\n");
    assert_eq!(tree.causes(), [Cause::DriverMismatch]);
    let proven = tree.report(LiveStop::Stopped);
    assert_eq!(proven.exit(), Exit::Ok);
    assert!(proven.diagnosis.notes.iter().any(|note| note.contains("575.57.08")));
}

#[rstest]
#[case::arch("ID=arch", false, Detail::NotShipped, "nvidia-utils")]
#[case::debian("ID=debian", false, Detail::NotPulledIn, "apt install libcudadebugger1")]
#[case::no_link("ID=debian", true, Detail::NotOnLoaderPath, "ldconfig")]
fn a_missing_back_end_has_its_reason(
    #[case] os: &str,
    #[case] keep_file: bool,
    #[case] detail: Detail,
    #[case] fix: &str,
) {
    let mut tree = Tree::new();
    let findings = tree.lose_backend(keep_file).write("/etc/os-release", os).findings();
    assert_eq!((findings.len(), findings[0].detail), (1, Some(detail)));
    assert!(findings[0].fix.contains(fix), "{}", findings[0].fix);
}

#[test]
fn in_a_container_it_was_not_injected() {
    let mut tree = Tree::new();
    let mount = format!("81 70 8:1 /x /usr/lib/libcuda.so.{DRIVER} ro - ext4 /dev/sda1 rw");
    tree.lose_backend(false).write("/.dockerenv", "").write("/proc/self/mountinfo", &mount);
    assert_eq!(tree.findings()[0].detail, Some(Detail::NotInjected));
    tree.system.libcuda = None;
    tree.set("NVIDIA_DRIVER_CAPABILITIES", "utility");
    assert!(tree.findings()[0].fix.contains("`compute`"));
}

#[test]
fn a_container_needs_the_gpus_own_node() {
    let tree = Tree::new();
    fs_err::rename(tree.system.path("/dev/nvidia0"), tree.system.path("/dev/nvidiactl")).unwrap();
    assert_eq!(tree.write("/.dockerenv", "").causes(), [Cause::GpuInjection]);
}

#[test]
fn a_driver_before_520_needs_no_back_end() {
    let mut tree = Tree::new();
    tree.lose_backend(false).write("/sys/module/nvidia/version", "470.256.02");
    tree.system.driver = "470.256.02".parse().ok();
    assert_eq!(tree.causes(), []);
}

#[rstest]
#[case("550.163.01", &[Cause::BackendVersionSkew])]
#[case("580.95.05", &[])]
fn a_back_end_of_another_branch_is_a_skew(#[case] version: &str, #[case] causes: &[Cause]) {
    let mut tree = Tree::new();
    tree.system.backend = Some(tree.library("/opt/other/libcudadebugger.so", version));
    assert_eq!(tree.causes(), causes);
    assert!(tree.report(LiveStop::Failed).diagnosis.has(Cause::BackendVersionSkew));
}

#[test]
fn a_back_end_that_lacks_a_library_says_which() {
    let load = Load::Refused("libutil.so.1: cannot open shared object file".into());
    let (_, finding) = &driver::backend(&Tree::new().system, Some(&load)).problems[0];
    assert_eq!(finding.detail, Some(Detail::DependencyMissing));
    assert!(finding.evidence[0].contains("libutil.so.1"));
}

#[rstest]
#[case::in_effect(0o660, "", true, None)]
#[case::not_a_member(0o660, "other", false, Some("sudo usermod -aG debug dev"))]
#[case::listed_since_login(0o660, "other,dev", false, Some("newgrp debug"))]
#[case::for_root_alone(0o600, "dev", true, Some("udev"))]
fn tegra_needs_the_debug_group(
    #[case] mode: u32,
    #[case] members: &str,
    #[case] in_effect: bool,
    #[case] fix: Option<&str>,
) {
    let mut tree = Tree::new();
    let group = tree.node("/dev/nvgpu/igpu0/dbg", mode);
    tree.write("/etc/group", &format!("debug:x:{group}:{members}\n"));
    tree.system.user.groups.extend(in_effect.then_some(group));
    match (&tree.findings()[..], fix) {
        ([], None) => {}
        ([finding], Some(fix)) => {
            assert_eq!(finding.cause, Cause::DevicePermission);
            assert!(finding.fix.contains(fix), "{}", finding.fix);
        }
        (findings, _) => panic!("{findings:?}"),
    }
    tree.system.user.uid = 0;
    assert_eq!(tree.causes(), []);
}

#[rstest]
#[case::on(Some(ran(0, "    EnableInterface    REG_DWORD    0x1\r")), None)]
#[case::off(
    Some(ran(0, "    EnableInterface    REG_DWORD    0x0")),
    Some(Severity::UnlessStopWorks)
)]
#[case::absent(Some(ran(1, "FEHLER: nicht gefunden")), Some(Severity::UnlessStopWorks))]
#[case::no_windows_tools(None, Some(Severity::IfStopFails))]
fn wsl_needs_its_registry_value(#[case] answer: Option<Ran>, #[case] severity: Option<Severity>) {
    let tree = Tree::new();
    assert_eq!(problems(&host::wsl(&tree.system, answer.as_ref())), []);
    tree.node("/dev/dxg", 0o666);
    let expected = Vec::from_iter(severity.map(|severity| (severity, Cause::WslDebugDisabled)));
    assert_eq!(problems(&host::wsl(&tree.system, answer.as_ref())), expected);
}

#[test]
fn wsls_small_libcuda_is_no_stub() {
    let mut tree = Tree::new();
    tree.system.driver = None;
    assert_eq!(tree.causes(), [Cause::StubLibcuda]);
    tree.node("/dev/dxg", 0o666);
    assert_eq!(tree.causes(), []);
}

#[rstest]
#[case::maxwell(52, "0x10de", "0", &[Cause::DisplayWatchdog])]
#[case::with_preemption(52, "0x10de", "1", &[])]
#[case::on_another_card(52, "0x8086", "0", &[])]
#[case::pascal(61, "0x10de", "0", &[])]
fn a_display_stops_only_old_gpus(
    #[case] arch: u32,
    #[case] vendor: &str,
    #[case] preemption: &str,
    #[case] causes: &[Cause],
) {
    let mut tree = Tree::new();
    tree.system.gpus.granted[0].arch = Some(Arch(arch));
    tree.set("CUDA_DEBUGGER_SOFTWARE_PREEMPTION", preemption)
        .write("/sys/class/drm/card0/device/vendor", vendor)
        .write("/sys/class/drm/card0-DP-1/enabled", "enabled\n");
    assert_eq!(tree.causes(), causes);
}

#[rstest]
#[case("1", "0", &[])]
#[case("2", "0", &[Cause::PtraceDenied])]
#[case("2", "80000", &[])]
#[case("3", "80000", &[Cause::PtraceDenied])]
fn yama_is_held_against_capabilities(
    #[case] scope: &str,
    #[case] mask: &str,
    #[case] causes: &[Cause],
) {
    let tree = Tree::new();
    tree.write("/proc/sys/kernel/yama/ptrace_scope", scope);
    assert_eq!(tree.write("/proc/self/status", &format!("CapEff:\t{mask}\n")).causes(), causes);
}

#[rstest]
#[case("CUDBG_USE_LEGACY_DEBUGGER", "1", &[Cause::LegacyBackendUnsupported])]
#[case("CUDBG_USE_LEGACY_DEBUGGER", "0", &[])]
#[case("CUDBG_INJECTION_PATH", "/opt/gone.so", &[Cause::BackendMissing])]
fn variables_can_do_harm(#[case] name: &str, #[case] value: &str, #[case] causes: &[Cause]) {
    assert_eq!(Tree::new().set(name, value).causes(), causes);
}

#[test]
fn a_driver_that_ignores_the_legacy_variable_makes_it_a_note() {
    let mut tree = Tree::new();
    tree.system.driver = "590.48.01".parse().ok();
    let check = host::variables(&tree.set("CUDBG_USE_LEGACY_DEBUGGER", "1").system);
    assert!(check.problems.is_empty() && check.notes[0].contains("ignores"));
}

#[test]
fn a_closed_node_comes_before_the_lost_gpu_that_it_explains() {
    let tree = Tree::new();
    tree.node("/dev/nvidia0", 0o600);
    let lost = Check::new("live stop")
        .problem(Severity::Blocking, tree.system.finding(Cause::NoDevice, "100"));
    let report = Report::new(vec![lost, devices::nodes(&tree.system)], LiveStop::Failed);
    assert_eq!(report.diagnosis.findings[0].cause, Cause::DevicePermission);
}

#[test]
fn a_gpu_can_be_hidden_or_taken() {
    let mut tree = Tree::new();
    tree.system.tenants.push(Tenant { pid: 7, name: "train".into() });
    assert_eq!(tree.causes(), []);
    tree.system.gpus.granted[0].exclusive = true;
    assert_eq!(tree.causes(), [Cause::GpuBusy]);
    tree.system.gpus.granted.clear();
    assert_eq!(tree.set("CUDA_VISIBLE_DEVICES", "").causes(), [Cause::NoDevice]);
}

#[test]
fn another_users_session_folder_is_in_the_way_even_if_the_live_stop_works() {
    let tree = Tree::new();
    tree.write("/tmp/cuda-dbg/7", "");
    fs_err::set_permissions(tree.system.path("/tmp/cuda-dbg"), PermissionsExt::from_mode(0o755))
        .unwrap();
    assert!(tree.report(LiveStop::Stopped).diagnosis.has(Cause::TmpdirUnusable));
}

#[test]
fn the_set_up_for_containers_makes_notes() {
    let tree = Tree::new();
    tree.write("/etc/cdi/nvidia.yaml.old", "kind: nvidia.com/gpu\n");
    assert!(tree.write("/usr/bin/docker", "").notes().contains("not nvidia-container-toolkit"));
    tree.write(
        "/etc/cdi/nvidia.yaml",
        "kind: nvidia.com/gpu\n- hostPath: /lib/libcuda.so.570.144\n",
    );
    tree.write("/etc/apptainer/nvliblist.conf", "libcuda.so\n#libcudadebugger.so\n");
    let notes = tree.notes();
    assert!(notes.contains("is for driver 570.144") && notes.contains("nvliblist.conf lists"));
    assert_eq!(tree.causes(), []);
}

#[rstest]
#[case("NVIDIA (R) CUDA Debugger\nCUDA Toolkit 12.2 release", &[(Severity::UnlessStopWorks, Cause::DebuggerTooOld)])]
#[case("NVIDIA (R) CUDA Debugger\n11.5 release", &[(Severity::UnlessStopWorks, Cause::DebuggerTooOld)])]
#[case("NVIDIA (R) cuda-gdb 12.4\nBased on GNU gdb 13.1", &[])]
fn the_debugger_is_held_against_the_driver(
    #[case] banner: &str,
    #[case] expected: &[(Severity, Cause)],
) {
    let tool = ToolRun { path: "/opt/cuda/bin/cuda-gdb".into(), ran: ran(0, banner) };
    assert_eq!(problems(&toolkit::debugger(&Tree::new().system, Some(&tool))), expected);
}

#[rstest]
#[case("12.9", Some("cuda-gdb 12.9 has the known defect step-moves-focus: "))]
#[case("12.8", Some("cuda-gdb 12.8 was not tried, and likely has the known defect"))]
#[case("13.2", None)]
fn the_debuggers_known_defects_are_notes(#[case] version: &str, #[case] start: Option<&str>) {
    let facts = known::facts(Some(("/cuda-gdb".into(), version.parse().unwrap())), None, None);
    let defects = known::installed(&facts, &Default::default());
    let note = defects.iter().find(|it| it.id == "step-moves-focus").map(known::KnownDefect::note);
    assert_eq!(note.is_some(), start.is_some());
    assert!(
        note.as_ref().zip(start).is_none_or(|(note, start)| note.starts_with(start)),
        "{note:?}"
    );
    assert!(note.is_none_or(|note| note.ends_with("or use cuda-gdb 13.0 or later.")));
}

#[test]
fn no_defect_is_named_of_a_driver_or_a_build_that_the_machine_lacks() {
    let ids = |driver: Option<&str>| {
        let debugger = Some(("/usr/bin/cuda-gdb".into(), "12.4".parse().unwrap()));
        let facts = known::facts(debugger, None, driver.map(|it| it.parse().unwrap()).as_ref());
        known::installed(&facts, &Default::default())
            .into_iter()
            .map(|it| it.id)
            .collect::<Vec<_>>()
    };
    for id in ["second-attach-fails", "wrong-local-above-assert"].map(String::from) {
        assert!(ids(Some("580.65.06")).contains(&id) && !ids(None).contains(&id), "{id}");
    }
    assert!(!ids(None).contains(&"gdbserver-crashes-at-start".into()));
}

#[test]
fn sudo_has_its_own_path() {
    let mut tree = Tree::new();
    tree.set("PATH", "/opt/cuda/bin")
        .write("/opt/cuda/bin/cuda-gdb", "")
        .write("/usr/bin/sudo", "");
    let tool = ToolRun { path: "/opt/cuda/bin/cuda-gdb".into(), ran: ran(0, "python 42") };
    let notes = |tree: &Tree| toolkit::path_note(&tree.system, &tool.path).unwrap_or_default();
    assert!(notes(&tree).contains("type `sudo /opt/cuda/bin/cuda-gdb`"));
    assert_eq!(
        notes(tree.write("/etc/sudoers", "Defaults\tsecure_path=\"/bin:/opt/cuda/bin\"")),
        ""
    );
}
