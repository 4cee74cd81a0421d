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
    project.run(&[RUN]).exits(1).says("wrong-value");
    let cell = &project.cells()[0];
    assert_eq!(
        (&cell["verdict"], cell["tries"].as_array().unwrap().len()),
        (&"regressed".into(), 2)
    );
    assert_eq!(cell["steps"][2]["failure"], serde_json::json!({"expected": "41", "seen": "42"}));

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
