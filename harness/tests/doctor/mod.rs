//! `doctor` with conda-forge's cuda-gdb, nvcc and driver libraries, and no GPU.

pub mod machine;

use std::os::unix::fs::symlink;

use rstest::rstest;
use serde_json::{Value, json};

use self::machine::{CRASHING_DRIVER, Machine, compat, download_stub, sanitizer};
use crate::common::checkout;

fn causes(report: &Value) -> Vec<&str> {
    let findings = report["findings"].as_array().unwrap();
    findings.iter().map(|finding| finding["cause"].as_str().unwrap()).collect()
}

fn check<'a>(report: &'a Value, name: &str) -> &'a Value {
    report["checks"].as_array().unwrap().iter().find(|check| check["name"] == name).unwrap()
}

#[test]
fn sound_parts_with_no_gpu_prove_nothing() {
    let machine = Machine::new();
    let report = machine.doctor(&["--json"]).exits(4).json();
    assert_eq!((&report["findings"], &report["proven"]), (&json!([]), &json!(false)));
    assert_eq!(check(&report, "back end")["status"], "ok");
    assert!(check(&report, "cuda-gdb")["detail"].as_str().unwrap().starts_with("13.2, "));
    machine.doctor(&[]).exits(4).says("no NVIDIA GPU here").says("nothing is proven");
}

#[test]
fn a_gpu_that_the_driver_cannot_reach_fails_the_live_stop() {
    let machine = Machine::new().with("CUDA_VISIBLE_DEVICES", "");
    machine.project.write("root/dev/nvidiactl", "");
    machine.doctor(&[]).exits(4).says("no NVIDIA GPU here");
    machine.project.write("root/dev/nvidia0", "");
    let report = machine.doctor(&["--json"]).exits(1).says("CUDA error 100, in cuInit").json();
    assert_eq!(causes(&report), ["no-device"]);
    assert_eq!(check(&report, "live stop")["status"], "fail");
}

/// A machine that seems to have a GPU, and whose driver computes doctor's kernel on the host.
fn with_host_only_driver() -> Machine {
    let machine = Machine::new().without("libcuda.so.*.*");
    let source = checkout("harness/tests/doctor/host_only_libcuda.c");
    let library = machine.project.root.join("lib/libcuda.so.590.48.01");
    duct::cmd!("gcc", "-g", "-shared", "-fPIC", "-o", library, source).run().unwrap();
    machine.project.write("root/dev/nvidia0", "");
    machine
}

#[test]
fn the_sanitizer_is_blamed_for_a_missed_fault_only_where_the_kernel_runs() {
    let real = format!("exec {}/compute-sanitizer \"$@\"", sanitizer());
    let status = |report: &Value| check(report, "sanitizer")["status"].clone();
    let machine = Machine::new().with("CUDA_VISIBLE_DEVICES", "");
    assert_eq!(status(&machine.doctor(&["--json"]).json()), "skipped");
    machine.script("compute-sanitizer", &real);
    machine.doctor(&["--json"]).exits(4).says("2026.1.0.0, ").says("not tried on a planted fault");
    machine.project.write("root/dev/nvidia0", "");
    assert_eq!(causes(&machine.doctor(&["--json"]).exits(1).json()), ["no-device"]);

    let machine = with_host_only_driver();
    let checks_nothing = include_str!("../run/blind_sanitizer.sh");
    for (script, evidence) in [
        (&*real, "terminated before first instrumented"),
        (checks_nothing, "at doctor.cu:5, but saw a clean summary"),
        ("exit 127", "does not start"),
    ] {
        machine.script("compute-sanitizer", script);
        let report = machine.doctor(&["--json"]).exits(1).says(evidence).json();
        assert_eq!((status(&report), causes(&report)[1]), ("fail".into(), "sanitizer-broken"));
    }
}

#[test]
fn a_right_result_with_no_stop_on_the_device_is_no_pass() {
    let machine = with_host_only_driver();
    machine.doctor(&["--launch-kernel"]).exits(0).says("results[6]=43");
    let report = machine.doctor(&["--json"]).exits(1).says("expected a stop on the device").json();
    assert_eq!((causes(&report), &report["proven"]), (vec!["unknown"], &json!(false)));
}

#[rstest]
#[case::left_out("libcudadebugger.so*", "not-shipped")]
#[case::with_no_link("libcudadebugger.so.1", "not-on-loader-path")]
fn a_missing_back_end_is_named_with_no_gpu(#[case] lost: &str, #[case] detail: &str) {
    let report = Machine::new().without(lost).doctor(&["--json"]).exits(1).json();
    assert_eq!(causes(&report), ["backend-missing"]);
    assert_eq!(report["findings"][0]["detail"], detail);
}

#[test]
fn a_back_end_that_aborts_as_it_loads_is_a_crash() {
    let machine = Machine::new().with("LD_LIBRARY_PATH", compat(CRASHING_DRIVER));
    assert_eq!(
        causes(&machine.doctor(&["--json"]).exits(1).says("SIGABRT").json()),
        ["backend-crash"]
    );
}

#[test]
fn a_back_end_that_patchelf_damaged_is_laid_on_the_conda_package_that_installed_it() {
    let name = format!("libcudadebugger.so.{CRASHING_DRIVER}");
    let machine = Machine::new().without("libcudadebugger.so*");
    let bytes = fs_err::read(compat(CRASHING_DRIVER).join(name)).unwrap();
    machine.project.write("lib/libcudadebugger.so.1", bytes);
    machine.project.write("conda-meta/zlib-1.3-0.json", r#"{"files": ["lib/libz.so.1"]}"#);
    let record = r#"{"files": ["lib/libcudadebugger.so.1"]}"#;
    machine.project.write("conda-meta/compat-1.0-h0_0.json", record);

    let finding = machine.doctor(&["--json"]).exits(1).json()["findings"][0].clone();
    assert_eq!(finding["damaged"]["package"], "compat-1.0-h0_0");
    assert_eq!(finding["damaged"]["damage"]["section"], "protodesc_cold");
}

#[test]
fn a_forward_compatibility_driver_is_held_against_the_modules_that_it_accepts() {
    let machine = Machine::new();
    for (module, expected) in [
        ("580.65.06", &[][..]),
        ("560.35.03", &["driver-mismatch"]),
        ("595.45.04", &["driver-mismatch"]),
    ] {
        machine.project.write("root/sys/module/nvidia/version", module);
        assert_eq!(causes(&machine.doctor(&["--json"]).json()), expected, "{module}");
    }
}

#[test]
fn the_toolkits_stub_is_known_wherever_it_is_put() {
    let machine = Machine::new().without("libcuda.so*");
    download_stub(&machine.project.root.join("lib/libcuda.so.1"));
    assert_eq!(causes(&machine.doctor(&["--json"]).exits(1).json()), ["stub-libcuda"]);
}

#[test]
fn a_tmpdir_that_is_not_there_is_named() {
    let machine = Machine::new().with("TMPDIR", "/nonexistent/tmp");
    assert_eq!(causes(&machine.doctor(&["--json"]).exits(1).json()), ["tmpdir-unusable"]);
}

#[rstest]
#[case(
    "echo 'cuda-gdb: error while loading shared libraries: libtinfo.so.5'; exit 127",
    "debugger-missing-library"
)]
#[case("echo 'Fatal Python error: init_fs_encoding'; exit 1", "debugger-python")]
#[case("kill -SEGV $$", "debugger-crash")]
fn a_debugger_that_does_not_start_says_why(#[case] script: &str, #[case] cause: &str) {
    let machine = Machine::new();
    machine.script("cuda-gdb", script);
    assert_eq!(causes(&machine.doctor(&["--json"]).exits(1).json()), [cause]);
}

#[test]
fn nvcc_judges_the_host_compiler() {
    let machine = Machine::new();
    machine.script("gcc", "exec /usr/bin/gcc -U__GNUC__ -D__GNUC__=99 \"$@\"");
    let report = machine.with_nvcc().doctor(&["--json"]).exits(1).json();
    assert_eq!(causes(&report), ["host-compiler-unsupported"]);
}

#[rstest]
#[case("-G", 4, &[])]
#[case("-lineinfo", 1, &["no-device-debug-info"])]
fn a_program_needs_device_debug_information(
    #[case] flag: &str,
    #[case] code: i32,
    #[case] expected: &[&str],
) {
    let machine = Machine::new();
    machine.compile("my app", flag);
    let report = machine.doctor(&["--json", "--", "./my app", "--json"]).exits(code).json();
    assert_eq!(causes(&report), expected);
    assert_eq!(check(&report, "device code")["detail"], "sm_80, sm_80 PTX in my app");
    assert_eq!(report.to_string().contains("-dopt"), code == 1);
}

#[test]
fn what_is_not_a_program_is_bad_input() {
    let machine = Machine::new();
    machine.project.write("train.py", "print(1)\n");
    symlink("nowhere", machine.project.root.join("app")).unwrap();
    machine.doctor(&["--", "./train.py"]).exits(2).says("name its interpreter");
    machine.doctor(&["--", "./app"]).exits(2).says("there is no program ./app");
    machine.doctor(&["./app", "--its-own-flag"]).exits(2).says("there is no program ./app");
    machine.doctor(&["--timeout", "0"]).exits(2);
}

#[test]
fn another_debugger_is_checked_here_and_in_an_image() {
    let project = crate::common::Project::new();
    let doctor = |args: &[&str]| project.warpcheck(&[&["doctor", "--json"], args].concat());
    let detail = |report: Value| check(&report, "cuda-gdb")["detail"].as_str().unwrap().to_owned();
    assert!(detail(doctor(&["--debugger", "12.4"]).json()).starts_with("12.4, "));
    let inside = detail(doctor(&["--debugger", "12.4", "--image", "minimal"]).json());
    assert!(inside.starts_with("12.4, /warpcheck/"), "{inside}");
    assert!(
        causes(&doctor(&["--image", "minimal"]).exits(1).json()).contains(&"debugger-not-found")
    );
    doctor(&["--image", "minimal", "--", "/usr/bin/g++"]).exits(2).says("there is no program");
}
