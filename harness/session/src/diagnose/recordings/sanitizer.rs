//! Takes the sanitizer's scenarios through what compute-sanitizer wrote, and through altered copies.

use std::sync::LazyLock;

use itertools::Itertools;
use rstest::rstest;
use serde_json::json;
use warpcheck_core::catalogue::Cause::{self, *};
use warpcheck_core::model::Outcome;

use super::mutations;
use super::recording::{CellResult, Recording, checkout};
use crate::agent::{Event, Library, Load, Ran, Role, Status};
use crate::diagnose::{Controls, UnderTest};
use crate::scenario::{self, Scenario};

const LIBCUDA: &str = "/lib/libcuda.so.580.178.04";
const CLEAN: &str = include_str!("../../../../tests/sanitizer/memcheck-13.0-sound.txt");
const OVERRUN: &str = include_str!("../../../../tests/sanitizer/memcheck-13.0.txt");

/// A session of the built-in scenario for `tool`. Each run is its output and its exit code.
fn session(tool: &str, runs: [(&str, i32); 2]) -> Recording {
    static BUILT_IN: LazyLock<Vec<Scenario>> = LazyLock::new(|| scenario::built_in().unwrap());
    let name = format!("sanitizer-{tool}");
    let scenario = BUILT_IN.iter().find(|it| it.name == name).unwrap().clone();
    let event = |event: Event| format!("# {}", json!(event));
    let library = Library { path: LIBCUDA.into(), real: LIBCUDA.into(), sha256: Some("a".into()) };
    let mut lines = vec![event(Event::Mapped(vec![LIBCUDA.into()])), event(Event::Hashed(library))];
    let mut transcript = String::new();
    for ((output, code), second) in runs.into_iter().zip([0, 3]) {
        lines.insert(0, event(Event::Started(Role::Program, 7)));
        // The end of a process may be reported before its last lines are.
        lines.push(event(Event::Exited(Role::Program, Status::Code(code))));
        lines.extend(output.lines().map(|line| format!("| {line}")));
        transcript += &lines.drain(..).map(|line| format!("{second}.0 {line}\n")).join("");
    }
    let sound = Some(Ran { status: Some(Status::Code(0)), output: Vec::new() });
    let under_test =
        UnderTest { libcuda: Some("a".into()), backend: Some("b".into()), ..UnderTest::default() };
    let controls = Controls {
        under_test,
        control: sound.clone(),
        program_alone: sound,
        ..Controls::default()
    };
    let expected = CellResult {
        outcome: Outcome::Pass,
        cause: None,
        failed_checks: Vec::new(),
        snapshot: None,
    };
    Recording { name, scenario, transcript, controls, expected }
}

fn memcheck() -> Recording {
    session("memcheck", [(CLEAN, 0), (OVERRUN, 2)])
}

#[rstest]
#[case::nothing_checked(OVERRUN, CLEAN, "but saw a clean summary")]
#[case::another_line("in planted.cu:9", "in planted.cu:10", "at planted.cu:10, thread (63,0,0)")]
#[case::a_longer_number("in planted.cu:9", "in planted.cu:91", "at planted.cu:91")]
#[case::another_file("in planted.cu:9", "in unplanted.cu:9", "at unplanted.cu:9")]
#[case::no_line(" in planted.cu:9", "", "4 bytes`, thread")]
#[case::another_thread("thread (63,", "thread (62,", "thread (62,0,0)")]
#[case::another_kind("__global__ write", "__global__ read", "__global__ read")]
#[case::not_counted("SUMMARY: 2 errors", "SUMMARY: 0 errors", "but saw `Invalid")]
fn a_planted_fault_must_be_reported_as_it_is(
    #[case] from: &str,
    #[case] to: &str,
    #[case] reason: &str,
) {
    assert_eq!(memcheck().replay().1.outcome, Outcome::Pass);
    let (seen, result) =
        session("memcheck", [(CLEAN, 0), (&OVERRUN.replace(from, to), 0)]).replay();
    assert_eq!((result.outcome, result.cause), (Outcome::Fail, Some(SanitizerBroken)));
    assert_eq!(result.failed_checks, ["sanitize memcheck faulty: reports"]);
    assert!(seen.reason().unwrap().contains(reason), "{:?}", seen.reason());
}

#[test]
fn the_line_of_the_launch_is_not_that_of_the_fault() {
    let swapped = OVERRUN.replace("cu:9", "cu:8").replace("cu:39", "cu:9");
    assert_eq!(session("memcheck", [(CLEAN, 0), (&swapped, 2)]).replay().1.outcome, Outcome::Fail);
}

#[rstest]
#[case::false_alarm(OVERRUN, 0, SanitizerBroken, ProgramFailed)]
#[case::no_summary("========= COMPUTE-SANITIZER\ndata[5]=12", 0, SanitizerBroken, ScenarioMismatch)]
#[case::bad_exit(CLEAN, 9, SanitizerBroken, ScenarioMismatch)]
#[case::no_sanitizer(
    "data[5]=12\n========= ERROR SUMMARY: 0 errors",
    0,
    SanitizerBroken,
    ScenarioMismatch
)]
#[case::kernel_never_ran(&CLEAN.replace("=12", "=5"), 0, SanitizerBroken, ScenarioMismatch)]
#[case::says_so(&CLEAN.replace("data", "========= Errors might go undetected\ndata"), 0, SanitizerBroken, SanitizerBroken)]
#[case::new_words(&CLEAN.replace("data", "========= Error: Out of luck\ndata"), 0, SanitizerBroken, ScenarioMismatch)]
fn the_sound_twin_must_be_clean_and_only_warpchecks_own_blames_the_sanitizer(
    #[case] twin: &str,
    #[case] code: i32,
    #[case] built_in: Cause,
    #[case] users: Cause,
) {
    let mut recording = session("memcheck", [(twin, code), (OVERRUN, 2)]);
    // The sanitizer does not use the back end, so its absence must not take the blame.
    (recording.controls.libcuda, recording.controls.backend) =
        (Some(Load::Loaded(LIBCUDA.into())), Some(Load::NotFound));
    assert_eq!(recording.replay().1.cause, Some(built_in));
    recording.scenario.area = None;
    assert_eq!(recording.replay().1.cause, Some(users));
}

#[test]
fn a_gpu_that_runs_no_kernel_is_not_the_sanitizers_fault() {
    let mut recording = session("memcheck", [("", 255), ("", 255)]);
    let output = vec!["CUDA error 100, cudaErrorNoDevice".into()];
    recording.controls.control = Some(Ran { status: Some(Status::Code(2)), output });
    assert_eq!(recording.replay().1.cause, Some(NoDevice));
}

#[rstest]
#[case::another_driver(r#""sha256":"a""#, r#""sha256":"x""#, Outcome::Fail)]
#[case::unseen("libcuda.so", "libother.so", Outcome::Error)]
fn a_pass_needs_the_libcuda_under_test(
    #[case] from: &str,
    #[case] to: &str,
    #[case] outcome: Outcome,
) {
    let mut recording = memcheck();
    let lines = recording
        .transcript
        .lines()
        .filter(|it| outcome == Outcome::Fail || !it.contains("Hashed"));
    recording.transcript = lines.map(|line| line.replace(from, to)).join("\n");
    assert_eq!(recording.replay().1.outcome, outcome);
}

fn output(name: &str) -> String {
    fs_err::read_to_string(checkout(&format!("harness/tests/sanitizer/{name}.txt"))).unwrap()
}

#[rstest]
#[case("memcheck", &["12.4", "13.0", "13.2"])]
#[case("racecheck", &["12.4", "13.0", "13.2"])]
#[case("synccheck", &["12.4", "13.0", "13.2"])]
#[case("initcheck", &["12.4", "13.0"])]
#[case("leak-check", &["12.4", "13.0"])]
fn each_release_passes_and_no_expected_value_can_change(
    #[case] tool: &str,
    #[case] releases: &[&str],
) {
    let sound = output(&format!("{tool}-13.0-sound"));
    for faulty in releases.iter().map(|release| output(&format!("{tool}-{release}"))) {
        let recording = session(tool, [(&sound, 0), (&faulty, 0)]);
        let (seen, result) = recording.replay();
        assert_eq!(result.outcome, Outcome::Pass, "{:?}", seen.reason());
        assert_eq!(mutations::unnoticed(&recording), [""; 0]);
        for wrong in [[&sound, &sound], [&faulty, &faulty]] {
            let (_, result) = session(tool, wrong.map(|output| (output.as_str(), 0))).replay();
            assert_eq!((result.outcome, result.cause), (Outcome::Fail, Some(SanitizerBroken)));
        }
    }
}

/// To write a core, the sanitizer loads the back end. Release 12.4 then exits with 11.
#[rstest]
#[case("12.4", 11)]
#[case("13.0", 0)]
#[case("13.2", 0)]
fn a_run_that_writes_a_core_passes_and_needs_the_back_end(
    #[case] release: &str,
    #[case] code: i32,
) {
    let up_to_the_core = |output: &str| {
        let mut recording = session("core", [(CLEAN, 0), (output, code)]);
        recording.scenario.steps.truncate(2);
        recording.controls.backend = Some(Load::NotFound);
        recording.replay().1
    };
    assert_eq!(up_to_the_core(&output(&format!("core-{release}"))).outcome, Outcome::Pass);
    assert_eq!(up_to_the_core("").cause, Some(BackendMissing));
}

#[rstest]
#[case::no_summary("========= ERROR SUMMARY: 2 errors", "", Outcome::Fail)]
#[case::its_own_exit_code("Target application returned an error", "", Outcome::Fail)]
#[case::dies_behind_a_wrapper(r#"{"Code":2}"#, r#"{"Code":139}"#, Outcome::Fail)]
#[case::dies(r#"{"Code":2}"#, r#"{"Signal":11}"#, Outcome::Crash)]
fn a_right_report_counts_only_if_the_sanitizer_then_ends_well(
    #[case] from: &str,
    #[case] to: &str,
    #[case] outcome: Outcome,
) {
    let mut recording = memcheck();
    recording.transcript = recording.transcript.replace(from, to);
    let (_, result) = recording.replay();
    assert_eq!((result.outcome, result.cause), (outcome, Some(SanitizerBroken)));
}

#[rstest]
#[case("========= Results =========")]
#[case("==================== step 2")]
#[case("=========results")]
fn a_heading_that_the_program_prints_is_no_report(#[case] heading: &str) {
    let sound = CLEAN.replace("data", &format!("{heading}\ndata"));
    assert_eq!(session("memcheck", [(&sound, 0), (OVERRUN, 2)]).replay().1.outcome, Outcome::Pass);
}
