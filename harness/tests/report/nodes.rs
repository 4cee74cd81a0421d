//! A fleet whose runs record their nodes, and in which one node is bad.

use rstest::rstest;
use serde_json::json;

use super::runs::{self, HOSTILE, crash, pass, run, save};
use crate::common::Project;

const GPU: &str = "GPU-1a2b3c4d-1111-2222-3333-444455556666";

/// The merged run `night` of three nodes with the same facts. Only `bad` fails the scenario `b`.
fn fleet(bad: &str) -> Project {
    let project = Project::new();
    let mut failure = crash("host", "b");
    failure["facts"] = pass("host", "b")["facts"].clone();
    failure["reason"] = format!("{GPU} of {bad} is gone, unlike that of rack1-a").into();
    let nodes = [
        ("rack1-a", "0", pass("host", "b")),
        (bad, GPU, failure),
        ("rack3-c", "0", pass("host", "b")),
    ];
    for (at, (name, gpu, cell)) in nodes.into_iter().enumerate() {
        let mut cells = vec![pass("host", "a"), cell];
        cells.iter_mut().for_each(|cell| cell["node"] = json!({ "name": name, "gpu": gpu }));
        save(&project, &at.to_string(), run(1, cells));
    }
    project.warpcheck(&["merge", "0", "1", "2", "--out", "night"]).exits(1);
    project
}

#[rstest]
fn the_report_names_the_bad_node_and_sees_no_flake(
    #[values("text", "markdown", "html")] format: &str,
) {
    let report = fleet("rack2-b").warpcheck(&["report", "night", "--format", format]).exits(0);
    report
        .says("Failed: 1 regression. rack2-b differs from its peers")
        .says(GPU)
        .says("but pass on 2 peers")
        .says(", on rack2-b");
}

#[rstest]
fn a_nodes_name_stays_text(#[values("text", "markdown", "html")] format: &str) {
    let report = fleet(HOSTILE).warpcheck(&["report", "night", "--format", format]).exits(0);
    assert!(!report.stdout.contains('\u{1b}'), "{}", report.stdout);
    assert!(format == "text" || !report.stdout.contains("><img"), "{}", report.stdout);
}

#[test]
fn the_bug_report_names_no_node_and_no_gpu() {
    let report = fleet("rack2-b").warpcheck(&["report", "night", "--format", "issue"]).exits(0);
    let report = report.says("is gone").says("It fails 1 of the 2 scenarios");
    assert!(
        !report.stdout.contains("rack") && !report.stdout.contains("1a2b"),
        "{}",
        report.stdout
    );
}

#[test]
fn accept_does_not_take_a_bad_nodes_failure_for_the_fleets() {
    let project = fleet("rack2-b");
    project.warpcheck(&["accept", "night"]).exits(2).says("the nodes rack1-a and rack2-b");
}

#[test]
fn diff_and_the_history_follow_each_node() {
    let project = fleet("rack2-b");
    let mut earlier = runs::load(&project, "night");
    earlier["started"] = "2025-12-31T02:00:00Z".into();
    earlier["cells"].as_array_mut().unwrap().retain(|cell| cell["node"]["name"] != "rack1-a");
    save(&project, "earlier", earlier);
    let diff = project.warpcheck(&["diff", "earlier", "night", "--json"]).exits(0).json();
    let changes = Vec::from_iter(diff["cells"].as_array().unwrap().iter().map(|it| &it["change"]));
    assert_eq!(changes, ["added", "added"]);
    let report = project.warpcheck(&["report", "night", "earlier", "--format", "markdown"]);
    report.says("It passed in none of these runs");
}
