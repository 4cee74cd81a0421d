//! The frozen recordings in `harness/tests/recordings`. Each has its own scenario and source, so
//! they stay valid when the built-in scenarios change.

use std::collections::HashSet;
use std::mem::discriminant;

use camino::Utf8Path;
use itertools::Itertools;
use warpcheck_core::catalogue::Cause;
use warpcheck_core::config::Condition;
use warpcheck_core::model::Outcome;
use warpcheck_core::support::Document;

use super::mutations;
use super::recording::{Recording, checkout};
use crate::scenario::{self, Scenario};
use crate::session::Ending;

fn load(name: &str) -> Recording {
    let folder = checkout("harness/tests/recordings").join(name);
    let text = |file: &str| fs_err::read_to_string(folder.join(file)).unwrap();
    let document = Document { name: format!("{name}.toml"), text: text("scenario.toml") };
    let names = folder.read_dir_utf8().unwrap().map(|entry| entry.unwrap().file_name().to_owned());
    let sources =
        names.filter(|file| file.ends_with(".cu")).map(|file| (file.clone(), text(&file)));
    let files = scenario::Files { document, sources: sources.collect() };
    // These were built in when they were recorded, whatever has become of those scenarios since.
    let area = (!name.starts_with("host-")).then(|| "recorded".to_owned());
    Recording {
        name: name.to_owned(),
        scenario: Scenario { area, ..Scenario::from_files(&files).unwrap() },
        transcript: text("transcript.mi"),
        controls: serde_json::from_str(&text("controls.json")).unwrap(),
        expected: toml::from_str(&text("expected.toml")).unwrap(),
    }
}

fn all() -> Vec<Recording> {
    let entries = checkout("harness/tests/recordings").read_dir_utf8().unwrap();
    let folders = entries.map(|entry| entry.unwrap().into_path()).filter(|path| path.is_dir());
    folders.sorted().map(|folder| load(Utf8Path::file_name(&folder).unwrap())).collect()
}

/// The recording `name`, with each `from` in its transcript replaced by its `to`.
fn edited(name: &str, edits: &[(&str, &str)]) -> Recording {
    let mut recording = load(name);
    for (from, to) in edits {
        assert!(recording.transcript.contains(from), "{name} has no {from}");
        recording.transcript = recording.transcript.replace(from, to);
    }
    recording
}

#[test]
fn each_recording_replays_to_its_result() {
    let mut endings = HashSet::new();
    for recording in all() {
        let (seen, result) = recording.replay();
        assert_eq!(result, recording.expected, "{}: {:?}", recording.name, seen.reason());
        // By the recording's clock, only a hang may wait for a deadline.
        let waited: f64 = seen.steps.iter().map(|step| step.seconds).sum();
        assert!(waited < 5.0 || result.outcome == Outcome::Hang, "{}", recording.name);
        endings.insert(discriminant(&seen.ending));
    }
    assert!(endings.len() >= 7, "the recordings must cover the ways in which a session ends");
}

#[test]
fn each_recorded_condition_is_diagnosed_as_its_own_cause() {
    let of_condition = |one: Recording| {
        let condition: Condition = one.name.strip_prefix("condition-")?.parse().unwrap();
        Some((one.replay().1.cause, condition.cause()))
    };
    let (diagnosed, planted): (Vec<_>, Vec<_>) = all().into_iter().filter_map(of_condition).unzip();
    assert!(!planted.is_empty());
    assert_eq!(diagnosed, planted);
}

#[test]
fn a_pass_fails_when_any_one_expected_value_is_changed() {
    let passes = all().into_iter().filter(|one| one.expected.outcome == Outcome::Pass);
    let unnoticed = passes.flat_map(|recording| mutations::unnoticed(&recording)).collect_vec();
    assert_eq!(unnoticed, [""; 0]);
}

#[test]
fn a_focus_that_stays_on_another_kernel_ends_the_session() {
    let (seen, _) = edited("interrupt", &[(r#"kernel="0""#, r#"kernel="1""#)]).replay();
    assert!(seen.reason().unwrap().contains("but saw the focus on kernel 1 block"));
    assert_eq!(seen.steps.len(), 3);
}

#[test]
fn every_mismatch_is_recorded_with_its_check_and_the_first_is_the_reason() {
    let (seen, result) = load("host-wrong-values").replay();
    let mismatches = seen.steps.iter().filter_map(|step| step.failure.as_ref());
    assert_eq!(mismatches.map(|one| one.check.clone()).collect_vec(), result.failed_checks);
    assert_eq!(seen.reason().unwrap(), "print value: expected 7, but saw 6");
    assert!(matches!(seen.ending, Ending::WrongValue));
}

#[rstest::rstest]
#[case::crash(r#"# {"Exited":["Debugger",{"Signal":11}]}"#, Outcome::Crash)]
#[case::killed(r#"# {"Exited":["Debugger",{"Signal":9}]}"#, Outcome::Error)]
#[case::hang("# silence", Outcome::Hang)]
fn a_wrong_value_does_not_hide_a_later_breakdown(#[case] event: &str, #[case] outcome: Outcome) {
    let wrong = (r#"value="210""#, r#"value="7""#);
    let mut recording = edited("assign", &[wrong]);
    let last_stop = recording.transcript.find(r#"< *stopped,reason="exited-normally""#).unwrap();
    recording.transcript.replace_range(last_stop.., event);
    let (seen, result) = recording.replay();
    assert_eq!(result.outcome, outcome);
    assert_eq!(result.failed_checks, ["print product", "finish-program: exit-code"]);
    let reason = seen.reason().unwrap();
    assert!(reason.starts_with("print product: expected 210, but saw 7; then finish-"), "{reason}");
}

#[test]
fn a_failed_attach_is_told_from_a_failure_after_it() {
    let at_attach = edited("attach-gdb12.4", &[(r#"func="spin""#, r#"func="other""#)]);
    assert!(at_attach.replay().0.ended_in_attach());
    let (seen, _) = edited("attach-gdb12.4", &[(r#"value="40""#, r#"value="41""#)]).replay();
    assert!(!seen.ended_in_attach() && seen.failed_checks == ["print mine"]);
}

#[test]
fn code_that_needs_only_lines_is_not_blamed_for_its_lack_of_debug_information() {
    let mut recording = load("frame-without-G");
    assert_eq!(recording.replay().1.cause, Some(Cause::NoDeviceDebugInfo));
    recording.controls.needs_only_lines = true;
    assert_ne!(recording.replay().1.cause, Some(Cause::NoDeviceDebugInfo));
}

#[test]
fn an_error_after_a_stop_on_the_device_does_not_mean_that_debugging_is_disabled() {
    let refusal = r#"error,msg="Error: failed to read, error=CUDBG_ERROR_INVALID_DEVICE""#;
    let (_, result) = edited("interrupt", &[(r#"done,value="40""#, refusal)]).replay();
    assert_eq!(result.cause, Some(Cause::ValueUnavailable));
}

#[test]
fn a_recording_that_has_lost_its_proof_of_device_code_is_no_pass() {
    let mut recording = load("break-in-kernel");
    let start = recording.transcript.find("# proof of device code").unwrap();
    let length = recording.transcript[start..].find("# step ").unwrap();
    recording.transcript.replace_range(start..start + length, "");
    let (_, result) = recording.replay();
    assert_ne!(result.outcome, Outcome::Pass);
    assert_eq!(result.failed_checks, ["proof of device code"]);
}
