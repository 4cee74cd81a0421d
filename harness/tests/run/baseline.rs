//! Night after night: accept, regress, know, fix.

use crate::common::{PROGRAM, Project, Ran};

const RUN: &[&str] = &["run", "--allow-skips"];
const ACCEPT: &[&str] = &["accept", "warpcheck-out"];

#[test]
fn a_run_is_red_only_when_something_has_changed() {
    let project = Project::with_own_scenarios("");
    project.behaving("mine", "well", 42);
    project.run(&[RUN]).exits(0);
    project.run(&[ACCEPT]).exits(0).says("1 outcome changed");

    project.behaving("mine", "well", 41);
    project.run(&[RUN]).exits(1).says("scenario-mismatch");
    let cell = &project.cells()[0];
    assert_eq!(
        (&cell["verdict"], cell["tries"].as_array().unwrap().len()),
        (&"regressed".into(), 2)
    );
    assert_eq!(
        cell["steps"][2]["failure"],
        serde_json::json!({"check": "print answer", "expected": "41", "seen": "42", "cause": "wrong-value"})
    );

    project.run(&[ACCEPT]).exits(0);
    project.run(&[RUN]).exits(0);
    assert_eq!(project.each("verdict"), ["known"]);

    project.behaving("mine", "well", 42);
    let stale = "\n[[entry]]\nwhen = { toolkit = '11.*' }\noutcome = 'pass'\n";
    project.write("warpcheck-baseline.toml", project.read("warpcheck-baseline.toml") + stale);
    project.run(&[RUN]).exits(5).says("matches no cell");
    assert_eq!(project.each("verdict"), ["fixed"]);
}

#[test]
fn another_snapshot_is_a_change_that_only_a_person_accepts() {
    let project = Project::with_own_scenarios("tries = 1");
    project.behaving("mine", "well", 42);
    project.run(&[RUN]).exits(0);
    project.run(&[ACCEPT]).exits(0);
    let accepted = project.read("snapshots/mine.snap");
    project.write("snapshots/mine.snap", accepted.replace("in: main", "in: other"));
    let proposal = project.root.join("snapshots/mine.snap.new");

    let under_ci = duct::cmd(PROGRAM, RUN).dir(&project.root).env("CI", "true");
    Ran::of(&under_ci).exits(1).says("-   in: other");
    assert_eq!((project.each("verdict"), proposal.exists()), (vec!["changed".into()], false));
    project.run(&[RUN]).exits(1);
    assert_eq!(project.read("snapshots/mine.snap.new"), accepted);

    project.run(&[ACCEPT]).exits(0);
    assert_eq!((project.read("snapshots/mine.snap"), proposal.exists()), (accepted, false));
}

#[test]
fn a_pass_of_the_baseline_that_is_now_skipped_is_not_waived() {
    let project = Project::new();
    project
        .write("warpcheck-baseline.toml", "[[entry]]\nwhen = { arch = 'sm_90' }\noutcome = 'pass'");
    project.run(&[RUN, &["--scenario", "break-in-kernel"]]).exits(4);
}

#[test]
fn a_pass_that_the_matrix_has_lost_is_incomplete_until_it_is_accepted() {
    let project = Project::with_own_scenarios("");
    project.behaving("gone", "well", 42);
    project.behaving("mine", "well", 42);
    project.run(&[RUN]).exits(0);
    project.run(&[ACCEPT]).exits(0).says("2 passing cells");

    fs_err::remove_file(project.root.join("own/gone.toml")).unwrap();
    project.run(&[RUN, &["--scenario", "mine"]]).exits(0);
    project.run(&[RUN, &["--stack", "toolkit=12.4"]]).exits(0);
    project.run(&[RUN, &["--runner", "renamed"]]).exits(4).says("2 cells that passed");
    project.run(&[RUN]).exits(4).says("the baseline holds gone");
    project.run(&[ACCEPT]).exits(0).says("the pass is dropped");
    project.run(&[RUN]).exits(0);
}

#[test]
fn accept_lists_regressions_first_and_takes_only_what_is_chosen() {
    let project = Project::new();
    let cell = |scenario: &str, outcome: &str, verdict: &str| {
        let stack = serde_json::json!({"runner": "", "arch": "sm_90", "driver": "host",
            "toolkit": "13.2", "debugger": "toolkit", "image": "none", "sandbox": "host", "gpu": "auto"});
        serde_json::json!({"stack": stack, "scenario": scenario, "outcome": outcome,
            "verdict": verdict, "findings": [], "needs_gpu": true, "seconds": 1})
    };
    let cells =
        [cell("a", "pass", "fixed"), cell("b", "fail", "new"), cell("c", "hang", "regressed")];
    let run = serde_json::json!({"format": 1, "warpcheck": "0.1.0", "seconds": 3, "shards": [],
        "started": "2026-01-01T00:00:00Z", "cells": cells});
    project.write("warpcheck-out/run.json", run.to_string());

    project.run(&[ACCEPT, &["--scenario", "z*"]]).exits(2).says("no cell of the run matches");
    project.run(&[ACCEPT, &["--verdict", "Fixed"]]).exits(0).says("1 outcome changed");
    assert!(!project.read("warpcheck-baseline.toml").contains("cause"));
    let stack = "arch=sm_90 driver=host toolkit=13.2 debugger=toolkit sandbox=host";
    project
        .run(&[ACCEPT])
        .exits(0)
        .says(&format!("regressed: hang\n  {stack}: c\nnew: fail\n  {stack}: b\n"))
        .says("warning: the cause is `unknown` for b, c");
}
