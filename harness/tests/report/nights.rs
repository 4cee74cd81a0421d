//! The results of an earlier night never stand in for tonight's.

use rstest::rstest;
use serde_json::{Value, json};

use super::runs::{self, crash, pass, run, save, shard};
use crate::common::{Project, Ran};

fn at(started: &str, mut run: Value) -> Value {
    run["started"] = format!("2026-01-{started}:00:00Z").into();
    run
}

fn of_runner(name: &str, mut cell: Value) -> Value {
    cell["stack"]["runner"] = name.into();
    cell
}

fn warpcheck(project: &Project, line: &str) -> Ran {
    project.warpcheck(&Vec::from_iter(line.split(' ')))
}

/// Both shards of the first night, and only the first shard of the second.
fn two_nights() -> Project {
    let project = Project::new();
    save(&project, "old-1", at("01T02", shard(1, 2, vec![pass("host", "a")])));
    save(&project, "old-2", at("01T02", shard(2, 2, vec![pass("host", "b")])));
    save(&project, "new-1", at("02T02", shard(1, 2, vec![pass("host", "a")])));
    project
}

#[test]
fn last_nights_shard_is_missing_until_tonights_arrives() {
    let project = two_nights();
    let merged = warpcheck(&project, "merge new-1 old-2 --out night --allow-skips");
    merged.exits(4).says("shard 2/2").says("the results of old-2 are left out");
    assert_eq!(runs::load(&project, "night")["cells"].as_array().unwrap().len(), 1);

    save(&project, "new-2", at("02T11", shard(2, 2, vec![pass("host", "b")])));
    warpcheck(&project, "merge night new-2 --out night").exits(0);
    warpcheck(&project, "merge new-1 old-2 --out week --max-age 7d").exits(0);
}

#[test]
fn last_nights_runner_does_not_meet_expect() {
    let project = Project::new();
    save(&project, "old", run(1, vec![of_runner("ampere", pass("host", "a"))]));
    save(&project, "new", run(2, vec![pass("host", "a")]));
    warpcheck(&project, "merge old new --expect ampere --out night")
        .exits(4)
        .says("1 cell missing");
    warpcheck(&project, "report old new").exits(0).says("Incomplete: 1 cell missing");
    warpcheck(&project, "report new --history old")
        .exits(0)
        .says("No unexpected failure")
        .says("lacks 1 cell");
}

#[rstest]
#[case("error", "untested", 3, "Incomplete: 1 cell ended in an error")]
#[case("crash", "regressed", 1, "Failed: 1 regression")]
fn last_nights_pass_changes_nothing_of_tonights_result(
    #[case] outcome: &str,
    #[case] verdict: &str,
    #[case] code: i32,
    #[case] headline: &str,
) {
    let project = Project::new();
    let mut cell = pass("host", "a");
    save(&project, "old", run(1, vec![cell.clone()]));
    (cell["outcome"], cell["verdict"]) = (outcome.into(), verdict.into());
    save(&project, "new", run(2, vec![cell]));
    warpcheck(&project, "merge old new --out night").exits(code).says(headline);
}

#[test]
fn an_earlier_night_is_not_overwritten_by_a_merge_into_it() {
    let project = two_nights();
    let before = project.read("old-2/run.json");
    warpcheck(&project, "merge old-2/run.json new-1 --out ./old-2").exits(2).says("--max-age");
    assert_eq!(project.read("old-2/run.json"), before);
}

#[test]
fn a_run_whose_start_cannot_be_read_is_refused() {
    let project = two_nights();
    save(&project, "undated", at("tonight", run(1, vec![pass("host", "c")])));
    for line in ["merge new-1 undated --out night", "report new-1 undated"] {
        warpcheck(&project, line).exits(2).says("undated: `started`");
    }
}

#[test]
fn a_report_of_several_nights_names_the_shard_that_tonight_lacks() {
    let project = two_nights();
    warpcheck(&project, "merge old-1 old-2 --out old").exits(0);
    for line in ["report old-1 old-2 new-1", "report old new-1"] {
        warpcheck(&project, line).exits(0).says("Incomplete").says("shard 2/2");
    }
    warpcheck(&project, "report old-1 new-1").exits(0).says("No unexpected failure");
}

#[rstest]
fn a_killed_night_is_the_one_that_is_reported(#[values("01T03", "09T02")] started: &str) {
    let project = Project::new();
    let cell = pass("host", "a");
    let mut killed = at(started, run(1, Vec::new()));
    killed["missing"] = json!([{ "stack": cell["stack"], "scenario": "a" }]);
    save(&project, "earlier", run(1, vec![cell]));
    save(&project, "killed", killed);
    save(&project, "later", run(10, vec![crash("host", "a")]));
    warpcheck(&project, "report earlier killed").exits(0).says("Incomplete: 1 cell missing");
    warpcheck(&project, "diff earlier killed").exits(4);
    let later = warpcheck(&project, "report earlier killed later --format json").exits(0).json();
    assert_eq!((&later["missing"], &later["notes"]), (&json!([]), &json!([])));
}
