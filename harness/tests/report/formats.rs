//! A snapshot of every report format. The sample is written out here, findings included, so that
//! no change to a scenario, to the catalogue or to the reference run moves a snapshot.

use rstest::rstest;
use serde_json::{Value, json};

use super::runs::{crash, pass, run, save};
use crate::common::Project;

/// `cell` with the keys of `changes` replaced.
fn with(mut cell: Value, changes: Value) -> Value {
    cell.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    cell
}

fn known_hang(driver: &str, scenario: &str) -> Value {
    let findings = json!([{
        "cause": "debugger-too-old", "summary": "cuda-gdb is too old for this driver.",
        "evidence": ["unknown ABI version"], "fix": "Use a newer cuda-gdb.",
    }]);
    let changes = json!({
        "outcome": "hang", "verdict": "known", "baseline": "hang", "findings": findings,
        "reason": "run: no stop within 30 s", "steps": [],
    });
    with(pass(driver, scenario), changes)
}

fn untested(driver: &str, scenario: &str, outcome: &str, reason: &str) -> Value {
    let changes = json!({
        "outcome": outcome, "verdict": "untested", "reason": reason, "facts": {}, "steps": [],
        "seconds": 0, "transcript": null,
    });
    with(pass(driver, scenario), changes)
}

/// Two nights, of which the second has every verdict and a missing cell.
fn two_nights() -> Project {
    let at_line = |line: u32| json!({ "snapshot": format!("1. run\n   at: saxpy.cu:{line}\n") });
    let before = vec![
        pass("host", "break"),
        known_hang("host", "attach"),
        with(pass("host", "step"), at_line(12)),
        pass("host", "focus"),
        known_hang("host", "core"),
        pass("compat:latest", "break"),
        pass("compat:latest", "step"),
        pass("compat:latest", "focus"),
    ];
    let moved = json!({
        "verdict": "changed",
        "snapshot_diff": "@@ -1,2 +1,2 @@\n 1. run\n-   at: saxpy.cu:12\n+   at: saxpy.cu:13\n",
    });
    let tries = json!([{ "outcome": "crash", "cause": "backend-crash" }, { "outcome": "pass" }]);
    let after = vec![
        pass("host", "break"),
        known_hang("host", "attach"),
        with(with(pass("host", "step"), at_line(13)), moved),
        untested("host", "focus", "error", "the engine did not answer"),
        with(pass("host", "core"), json!({ "verdict": "fixed", "baseline": "hang" })),
        with(crash("compat:latest", "break"), json!({ "baseline": "pass" })),
        with(crash("compat:latest", "step"), json!({ "verdict": "flaky", "tries": tries })),
        with(crash("compat:latest", "core"), json!({ "verdict": "new" })),
        untested("compat:latest", "attach", "skipped", "it needs two GPUs"),
    ];
    let header = json!({
        "missing": [{ "stack": pass("compat:latest", "")["stack"], "scenario": "focus" }],
        "notes": ["the time limit ran out"],
        "scenarios": { "break": {
            "about": "Stop in a kernel",
            "sources": { "saxpy.cu": "__global__ void saxpy(int i) {}\n" },
            "build": ["nvcc -g -G -arch=$ARCH saxpy.cu -o saxpy"],
            "script": ["break saxpy", "run", "# Expect: 70", "print i"],
            "debug": "cuda-gdb -q -nx -batch -x session.gdb --args ./saxpy",
        } },
    });
    let project = Project::new();
    save(&project, "before", run(1, before));
    save(&project, "after", with(run(2, after), header));
    save(&project, "small", run(3, vec![crash("host", "break")]));
    project
}

fn output(project: &Project, line: &str, code: i32) -> String {
    project.warpcheck(&Vec::from_iter(line.split(' '))).exits(code).stdout
}

#[rstest]
#[case("terminal", "report after", 0)]
#[case("terminal_verbose", "report after --verbose", 0)]
#[case("terminal_green", "report before", 0)]
#[case("markdown_verbose", "report after --format markdown --verbose", 0)]
#[case("markdown_green", "report before --format markdown", 0)]
#[case("markdown", "report after --format markdown", 0)]
#[case("markdown_with_history", "report before after --format markdown", 0)]
#[case("junit", "report after --format junit", 0)]
#[case("json", "report small --format json", 0)]
#[case("issue", "report after --format issue --cell break", 0)]
#[case("diff", "diff before after", 1)]
#[case("diff_json", "diff before after --json", 1)]
#[case("merge", "merge before --expect ampere --out merged", 4)]
fn each_format_matches_its_snapshot(#[case] name: &str, #[case] line: &str, #[case] code: i32) {
    insta::assert_snapshot!(name, output(&two_nights(), line, code), line);
}

/// The page's style and script are the same for every run, and the browser test covers them.
#[test]
fn the_page_matches_its_snapshots() {
    let page = output(&two_nights(), "report before after --format html", 0);
    let between = |start: &str, end: &str| {
        page.split_once(start).unwrap().1.split_once(end).unwrap().0.to_owned()
    };
    insta::assert_snapshot!("html_body", between("<body>\n", "<script"));
    for id in ["data", "transcripts"] {
        let json = between(&format!("id=\"{id}\">"), "</script>");
        let lines = json.replace("{\"id\"", "\n{\"id\"").replace("\\n\",\"", "\\n\",\n\"");
        insta::assert_snapshot!(format!("html_{id}"), lines);
    }
}

/// The terminal has two narrower layouts, for matrices that do not fit with a stack on each line.
#[rstest]
#[case("terminal_with_a_scenario_on_each_line", 3, 9)]
#[case("terminal_with_a_symbol_for_each_cell", 24, 9)]
fn a_wide_matrix_matches_its_snapshot(
    #[case] name: &str,
    #[case] stacks: u32,
    #[case] scenarios: u32,
) {
    let cells = itertools::iproduct!(0..stacks, 0..scenarios).map(|(stack, scenario)| {
        let make = if (stack, scenario % 4) == (2, 1) { crash } else { pass };
        make(&format!("compat:{}", 570 + stack), &format!("scenario-{scenario}"))
    });
    let project = Project::new();
    save(&project, "wide", run(1, cells.collect()));
    insta::assert_snapshot!(name, output(&project, "report wide -v", 0), "report wide -v");
}
