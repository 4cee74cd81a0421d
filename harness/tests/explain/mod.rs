//! End-to-end tests: explain. `harness/core/src/logs/tests.rs` goes through every log in this folder.

mod sessions;

use rstest::rstest;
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

#[rstest]
#[case("backend-crash", "  fix    Use another build")]
#[case("no-device", "cudaErrorNoDevice (100, 0x64)")]
#[case("raw-write-lost", "  workaround  ")]
fn an_id_gets_its_entry(#[case] id: &str, #[case] words: &str) {
    Project::new().warpcheck(&["explain", id]).exits(0).says(words);
}

#[test]
fn a_file_goes_before_an_id_and_a_mistyped_id_gets_the_nearest() {
    let project = Project::new();
    project.write("no-device", "Could not find CUDA Debugger back-end.\n");
    project.warpcheck(&["explain", "no-device"]).exits(1).says("backend-missing");
    project.warpcheck(&["explain", "backend-crsh"]).exits(2).says("`backend-crash`");
}

#[test]
fn a_session_that_shows_nonsense_gets_an_answer_for_each_line() {
    let log = checkout("harness/tests/explain/nonsense.txt");
    let text = Project::new().warpcheck(&["explain", log.as_str()]).exits(0).stdout;
    let notes = Vec::from_iter(text.split("note: ").map(warpcheck_core::support::text::line));
    for (line, id) in [
        ("`print tolerance` gave 1.27e-313", "wide-caller-values-wrong (cuda-gdb 13.0)"),
        ("`print mode` gave _ZN4Mode6jacobiE", "scoped-enums-mangled (nvcc "),
        ("`print odd` gave <optimized out>", "bool-has-no-location"),
        ("`print done` gave No symbol", "bool-has-no-location"),
        ("`set variable tolerance = 1` gave Cannot access memory", "caller-assignment-fails"),
    ] {
        assert!(
            notes.iter().any(|note| note.contains(line) && note.contains(id)),
            "{line}\n{text}"
        );
    }
    assert!(text.lines().all(|line| line.chars().count() <= 80), "{text}");
}
