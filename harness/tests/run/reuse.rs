//! Results that are taken over from another run.

use crate::common::{Project, Ran};

const RUN: &[&str] = &["run", "--allow-skips"];
const REUSE: &[&str] = &["run", "--allow-skips", "--reuse", "warpcheck-out", "--verbose"];

#[test]
fn only_what_has_changed_runs_and_a_reused_cell_keeps_its_date_and_transcript() {
    let project = Project::with_own_scenarios("");
    project.behaving("changes", "well", 42);
    project.behaving("fails", "well", 41);
    project.behaving("stays", "well", 42);
    project.run(&[REUSE]).exits(1).says("there is no run to reuse");
    let first = project.result()["started"].as_str().unwrap().to_owned();
    project.warpcheck(&["accept", "warpcheck-out"]).exits(0);

    project.behaving("changes", "well-too", 42);
    project.run(&[REUSE]).exits(0).says("[1/1] pass changes");
    assert_eq!(project.each("reused"), ["", &first, &first]);
    assert_eq!(project.each("verdict"), ["ok", "known", "ok"], "verdicts are judged afresh");

    project.run(&[REUSE, &["--out", "elsewhere"]]).exits(0);
    let third: serde_json::Value =
        serde_json::from_str(&project.read("elsewhere/run.json")).unwrap();
    assert_eq!(third["cells"][2]["reused"], first);
    for cell in third["cells"].as_array().unwrap() {
        assert!(
            project
                .read(&format!("elsewhere/{}", cell["transcript"].as_str().unwrap()))
                .contains("-exec-run")
        );
    }

    project.run(&[REUSE, &["--max-age", "0s"]]).exits(0);
    assert_eq!(project.each("reused"), [""; 3]);
}

#[test]
fn a_corrupt_run_is_refused_by_name_and_a_cell_with_a_lost_transcript_runs() {
    let project = Project::with_own_scenarios("");
    project.behaving("mine", "well", 42);
    project.run(&[RUN]).exits(0);
    let finished = project.read("warpcheck-out/run.json");
    project.write("torn/run.json", &finished[..300]);
    project.run(&[RUN, &["--reuse", "torn"]]).exits(2).says("torn/run.json");
    assert_eq!(project.read("warpcheck-out/previous/run.json"), finished);

    std::fs::remove_dir_all(project.root.join("warpcheck-out/previous/transcripts")).unwrap();
    project.run(&[REUSE]).exits(0).says("[1/1] pass");
}

#[test]
fn a_node_is_recorded_only_on_request_and_reuses_only_its_own_results() {
    let project = Project::with_own_scenarios("");
    project.behaving("mine", "well", 42);
    let on = |node: &str, more: &[&str]| {
        let command = project.without_gpu(&[REUSE, more].concat());
        Ran::of(&command.env("WARPCHECK_NODE", node)).exits(0);
        let cell = project.cells().remove(0);
        assert_eq!(project.result()["node"], cell["node"]["name"]);
        (cell["node"]["name"].as_str().map(str::to_owned), cell["reused"].is_string())
    };
    assert_eq!(on("rack-a", &["--record-node"]), (Some("rack-a".into()), false));
    assert_eq!(on("rack-a", &["--record-node"]), (Some("rack-a".into()), true));
    assert_eq!(on("rack-b", &["--record-node"]), (Some("rack-b".into()), false));
    assert_eq!(on("rack-b", &[]), (None, true));
    assert!(!project.read("warpcheck-out/run.json").contains("rack-"));

    let config = format!("record-node = true\n{}", project.read("warpcheck.toml"));
    project.write("warpcheck.toml", config);
    assert_eq!(on("", &[]), (nix::unistd::gethostname().unwrap().into_string().ok(), false));
}
