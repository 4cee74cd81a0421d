//! End-to-end tests: explain. `harness/core/src/logs/tests.rs` goes through every log in this folder.

use serde_json::json;

use crate::common::{Project, Ran, checkout};

fn explain(case: &str, flags: &[&str]) -> Ran {
    let log = checkout("harness/tests/explain/cases").join(case);
    Project::new().warpcheck(&[&["explain", log.as_str()], flags].concat())
}

#[test]
fn names_the_cause_decodes_the_code_and_corrects_the_hint() {
    let ran = explain("44-arch-laptop.txt", &[]).exits(1);
    assert!(ran.stdout.lines().all(|line| line.len() <= 80));
    insta::assert_snapshot!(ran.stdout);
}

#[test]
fn causes_that_print_the_same_come_in_order_with_their_checks() {
    let json = explain("43-batch-run-scheduler.txt", &["--json"]).exits(1).json();
    let findings = json["findings"].as_array().unwrap();
    assert_eq!([&findings[0]["cause"], &findings[1]["cause"]], ["no-device", "driver-mismatch"]);
    assert!(findings[1]["check"].as_str().unwrap().contains("803"));
    assert_eq!(
        findings[0]["evidence"],
        json!(["fatal: CUDBG_ERROR_NO_DEVICE_AVAILABLE (39): No CUDA capable device was found."])
    );
}

#[test]
fn a_kernels_own_bug_is_a_note() {
    let ran = explain("16-stencil-on-a-gpu-node.txt", &["--json"]).exits(0);
    assert_eq!(ran.says("a bug in the kernel").json()["findings"], json!([]));
}

#[test]
fn reads_standard_input_and_takes_the_distribution_from_the_log() {
    let log = "Debian GNU/Linux 13\nCould not find CUDA Debugger back-end.\n";
    let project = Project::new();
    let command = project.command(&["explain", "--json"]).stdin_bytes(log);
    let output = command.stdout_capture().unchecked().run().unwrap();
    Ran::from(&output).exits(1).says("sudo apt install libcudadebugger1");
}

#[test]
fn what_is_no_log_is_bad_input() {
    let project = Project::new();
    project.write("list.txt", "eggs\nmilk\n");
    project.warpcheck(&["explain", "list.txt"]).exits(2).says("does not mention CUDA");
    project.warpcheck(&["explain", "-"]).exits(2).says("standard input");
    project.warpcheck(&["explain", "absent.log"]).exits(2).says("absent.log");
    project.warpcheck(&["explain", "."]).exits(2).says("Is a directory");
}
