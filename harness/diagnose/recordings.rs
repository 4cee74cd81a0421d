//! Sessions recorded on real hardware, replayed through the parser, the steps and the diagnosis.

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use regex::Regex;

use super::{Controls, failure};
use crate::agent::{DeviceCode, Library, Ran, Status};
use crate::binary::Arch;
use crate::config::Condition;
use crate::model::{Cell, Outcome, Run};
use crate::scenario::{self, Scenario};
use crate::session::replay::Replay;
use crate::session::{self, Ending, Launch, Limits, Observation};
use crate::support::Document;
use crate::verdict::Snapshots;

fn checkout(path: &str) -> Utf8PathBuf {
    Utf8Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

fn replay(scenario: &Scenario, transcript: &str) -> Observation {
    let mut wire = Replay::new(transcript);
    session::run(&mut wire, &Launch::default(), &scenario.steps, Limits::default()).unwrap()
}

fn verdict(seen: &Observation, controls: &Controls) -> (Outcome, String) {
    if matches!(seen.ending, Ending::Passed) {
        return (Outcome::Pass, "none".into());
    }
    let (outcome, findings) = failure(seen, controls);
    (outcome, findings[0].cause.to_string())
}

/// The steps of a recording that was made by hand, by how its name starts.
fn scenario_for(recording: &str) -> Scenario {
    let kind =
        ["pass", "features", "device-fault"].into_iter().find(|kind| recording.starts_with(kind));
    let path =
        checkout(&format!("harness/tests/recordings/by-hand/{}.toml", kind.unwrap_or("broken")));
    Scenario::parse(Document::read(&path).unwrap(), &scenario::built_in_source).unwrap()
}

/// A recording holds no controls. These are what its entry in `expected.tsv` says they showed.
fn add_controls(recording: &str, seen: &mut Observation) -> Controls {
    let code = |arch, has_debug_info| {
        Some(DeviceCode { machine_code: vec![Arch(arch)], ptx: Vec::new(), has_debug_info })
    };
    let mut controls =
        Controls { arch: Some(Arch(90)), code: code(90, true), ..Controls::default() };
    match recording {
        "built-without-G.mi" => controls.code = code(90, false),
        "built-for-sm80.mi" => controls.code = code(80, true),
        "libcuda-older-than-module.mi" => {
            let output = vec!["cudaMalloc: 803 cudaErrorSystemDriverMismatch".to_owned()];
            controls.alone = Some(Ran { status: Some(Status::Code(2)), output });
        }
        "backend-550-libcuda-580.mi" => {
            for Library { path, real, .. } in &mut seen.loaded {
                let version =
                    if path.as_str().contains("debugger") { "550.163.01" } else { "580.178.04" };
                *real = path.with_extension(version);
            }
        }
        _ => {}
    }
    controls
}

#[test]
fn recordings_made_by_hand_come_to_their_expected_outcomes() {
    let folder = checkout("harness/tests/explain/transcripts");
    let expected = fs_err::read_to_string(folder.join("expected.tsv")).unwrap();
    let rows = expected.lines().skip(1).map(|row| row.split('\t').collect_vec()).collect_vec();
    assert_eq!(rows.len(), 15);
    for row in rows {
        let transcript = fs_err::read_to_string(folder.join(row[0])).unwrap();
        let mut seen = replay(&scenario_for(row[0]), &transcript);
        let controls = add_controls(row[0], &mut seen);
        let (outcome, cause) = verdict(&seen, &controls);
        assert_eq!(
            [&outcome.to_string(), &cause],
            [row[1], row[2]],
            "{}: {:?}",
            row[0],
            seen.reason()
        );
        let waited: f64 = seen.steps.iter().map(|step| step.seconds).sum();
        assert!(waited < 3.0, "{} took {waited} s by the recording's clock", row[0]);
    }
}

/// Each cell of a stored run that had a session, with its scenario and its transcript.
fn recorded(run: &str) -> Vec<(Cell, Scenario, String)> {
    let (folder, scenarios) = (checkout(run), scenario::built_in().unwrap());
    let with_transcript = Run::load(&folder).unwrap().cells.into_iter().filter_map(|cell| {
        let transcript = fs_err::read_to_string(folder.join(cell.transcript.as_ref()?)).unwrap();
        let scenario = scenarios.iter().find(|one| one.name == cell.scenario).unwrap().clone();
        Some((cell, scenario, transcript))
    });
    with_transcript.collect()
}

fn recorded_controls(transcript: &str) -> Controls {
    let json = transcript.lines().find_map(|line| line.split_once(" # controls "));
    json.map(|(_, json)| serde_json::from_str(json).unwrap()).unwrap_or_default()
}

#[test]
fn the_reference_run_replays_to_its_outcomes_and_snapshots() {
    let shipped = Snapshots::from(scenario::shipped_snapshots());
    for (cell, scenario, transcript) in recorded("results/reference") {
        let seen = replay(&scenario, &transcript);
        let cause = cell.cause().map_or("none".into(), |cause| cause.to_string());
        let replayed = verdict(&seen, &recorded_controls(&transcript));
        assert_eq!(replayed, (cell.outcome, cause), "{:?}: {:?}", cell.transcript, seen.reason());
        if cell.outcome == Outcome::Pass {
            let name = shipped
                .find(&cell)
                .map_or(scenario.name.as_str(), |(file, _)| file.trim_end_matches(".snap"));
            let mut settings = insta::Settings::new();
            settings.set_snapshot_path(checkout("scenarios/snapshots"));
            settings.set_prepend_module_to_snapshot(false);
            settings
                .bind(|| insta::allow_duplicates!(insta::assert_snapshot!(name, seen.snapshot)));
        }
    }
}

#[test]
fn every_condition_is_diagnosed_from_its_evidence_alone() {
    let cells = recorded("harness/tests/recordings/conditions");
    assert_eq!(cells.len(), Condition::ALL.len());
    for (cell, scenario, transcript) in cells {
        let condition = cell.stack.condition.parse().unwrap_or(Condition::None);
        let (_, cause) = verdict(&replay(&scenario, &transcript), &recorded_controls(&transcript));
        assert_eq!(
            cause,
            condition.cause().map_or("none".into(), |cause| cause.to_string()),
            "{condition}"
        );
    }
}

#[test]
fn without_device_debug_information_no_scenario_that_needs_a_gpu_passes() {
    let cells = recorded("harness/tests/recordings/without-G");
    let on_gpu = scenario::built_in().unwrap().into_iter().filter(|scenario| scenario.needs_gpu);
    assert_eq!(cells.iter().filter(|(cell, ..)| cell.needs_gpu).count(), on_gpu.count());
    for (cell, scenario, transcript) in cells.into_iter().filter(|(cell, ..)| cell.needs_gpu) {
        let (outcome, cause) =
            verdict(&replay(&scenario, &transcript), &recorded_controls(&transcript));
        assert!(
            outcome.is_failure() && cause == "no-device-debug-info",
            "{}: {outcome} {cause}",
            cell.scenario
        );
    }
}

#[test]
fn a_focus_that_stays_on_another_kernel_fails() {
    let cells = recorded("results/reference").into_iter();
    let passes = cells.filter(|(it, ..)| it.scenario == "interrupt" && it.outcome == Outcome::Pass);
    let passes = passes.collect_vec();
    assert!(!passes.is_empty());
    for (_, scenario, transcript) in passes {
        let other = transcript.replace(r#"kernel="0""#, r#"kernel="1""#);
        let seen = replay(&scenario, &other.replace("\"kernel 0,", "\"kernel 1,"));
        assert!(seen.reason().unwrap().contains("but saw the focus on kernel 1 block"));
    }
}

/// `text` once for each value that it expects, with that value changed.
fn mutations(text: &str) -> Vec<String> {
    let checks = r#"(is|output|shows|returns|in|signal|reason) = ["']|(variables|row) = \{ \w+ = "|backtrace = \[""#;
    let (texts, stops) = (Regex::new(checks).unwrap(), Regex::new(r"stops = .*thread = ").unwrap());
    let changed = |at: usize| format!("{}7{}", &text[..at], &text[at..]);
    let in_texts =
        texts.find_iter(text).filter(|found| !text[..found.start()].ends_with(char::is_alphabetic));
    in_texts.chain(stops.find_iter(text)).map(|found| changed(found.end())).collect()
}

#[test]
fn with_any_one_expected_value_changed_each_scenario_fails() {
    let passes = recorded("results/reference")
        .into_iter()
        .filter(|(cell, ..)| cell.outcome == Outcome::Pass);
    let passes = passes.unique_by(|(cell, ..)| cell.scenario.clone()).collect_vec();
    assert_eq!(passes.len(), scenario::built_in().unwrap().len());
    for (_, scenario, transcript) in passes {
        let changed = mutations(&scenario.files.document.text);
        assert!(!changed.is_empty(), "{} expects nothing", scenario.name);
        for text in changed {
            let mut files = scenario.files.clone();
            files.document.text = text;
            let seen = replay(&Scenario::from_files(&files).unwrap(), &transcript);
            assert!(
                !matches!(seen.ending, Ending::Passed),
                "this still passes:\n{}",
                files.document.text
            );
        }
    }
}
