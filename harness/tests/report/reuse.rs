//! Reused cells, and shared tries that were run again, in the reports and in `merge`.

use rstest::rstest;
use serde_json::json;

use super::runs::{self, crash, pass, run, save};
use crate::common::Project;

fn night() -> Project {
    let (mut reused, mut shared) = (crash("host", "a"), pass("host", "b"));
    reused["reused"] = "2026-01-03T02:00:00Z".into();
    let reason = "print i: expected 7, but saw 8; then no stop in 5 s";
    shared["shared_try"] =
        json!({ "outcome": "hang", "reason": reason, "transcript": "shared.mi" });
    let project = Project::new();
    save(&project, "night", run(9, vec![reused, shared]));
    project.write("night/shared.mi", "it hung");
    project
}

#[rstest]
fn every_format_says_when_a_reused_cell_ran(
    #[values("text", "markdown", "junit", "html", "json", "issue")] format: &str,
) {
    let report = night().warpcheck(&["report", "night", "--format", format]);
    report.exits(0).says("reused").says("2026-01-03");
}

#[rstest]
fn the_summary_counts_them(#[values("text", "markdown", "html")] format: &str) {
    let report = night().warpcheck(&["report", "night", "--format", format, "--verbose"]).exits(0);
    report.says("1 reused, 1 retried").says("hang: no stop in 5 s");
}

#[test]
fn merge_keeps_the_date_and_the_shared_trys_transcript() {
    let project = night();
    save(&project, "other", run(9, vec![pass("host", "b")]));
    let merge = ["merge", "other", "night", "--out", "all", "--drop-passing-transcripts"];
    project.warpcheck(&merge).exits(1);
    let cells = &runs::load(&project, "all")["cells"];
    assert_eq!(cells[0]["reused"], "2026-01-03T02:00:00Z");
    let path = cells[1]["shared_try"]["transcript"].as_str().unwrap();
    assert_eq!(project.read(&format!("all/{path}")), "it hung");
}
