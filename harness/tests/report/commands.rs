//! `report`, `diff` and `merge` on stored runs.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use rstest::rstest;
use serde_json::json;

use super::runs::{self, crash, pass, run, save, shard};
use crate::common::{PROGRAM, Project, Ran};

fn transcripts(project: &Project, folder: &str) -> Vec<String> {
    let run = runs::load(project, folder);
    let paths = run["cells"].as_array().unwrap().iter().filter_map(|it| it["transcript"].as_str());
    paths.map(|path| project.read(&format!("{folder}/{path}"))).collect()
}

#[test]
fn a_late_shard_is_merged_in_place_with_its_transcripts() {
    let project = Project::new();
    save(&project, "1", shard(1, 2, vec![pass("host", "a")]));
    save(&project, "2", shard(2, 2, vec![pass("host", "b")]));
    let partial = project.warpcheck(&["merge", "1", "--out", "night", "--allow-skips"]);
    partial.exits(4).says("shard 2/2");
    project.warpcheck(&["report", "night", "--format", "junit"]).exits(0).says("errors=\"1\"");

    fs_err::remove_dir_all(project.root.join("1")).unwrap();
    project.warpcheck(&["merge", "night", "2/run.json", "--out", "night"]).exits(0);
    assert_eq!(
        transcripts(&project, "night"),
        ["0.1 > transcript of a\n", "0.1 > transcript of b\n"]
    );
}

#[test]
fn a_small_copy_keeps_the_transcripts_of_smoke_cells_and_failures() {
    let project = Project::new();
    let mut night = run(1, vec![pass("host", "a"), pass("host", "b"), crash("host", "c")]);
    night["scenarios"]["a"] = json!({
        "about": "", "tags": ["smoke"], "sources": {}, "build": [], "script": [], "debug": "",
    });
    save(&project, "night", night);
    let merged =
        project.warpcheck(&["merge", "night", "--out", "small", "--drop-passing-transcripts"]);
    merged.exits(1).says("omits the transcripts of 1 passing cell");
    assert_eq!(
        transcripts(&project, "small"),
        ["0.1 > transcript of a\n", "0.1 > transcript of c\n"]
    );
    assert_eq!(project.root.join("small/merged-transcripts").read_dir().unwrap().count(), 2);
    project.warpcheck(&["diff", "night", "small"]).exits(0).says("No change in 3 cells");
    project.warpcheck(&["report", "small", "--format", "html"]).exits(0).says("transcript of c");
}

#[test]
fn a_compact_copy_keeps_every_verdict_and_the_transcript_of_a_new_failure() {
    let project = Project::new();
    let mut known = crash("host", "b");
    known["outcome"] = "fail".into();
    (known["verdict"], known["defect"]) = ("known".into(), "scoped-enums-mangled".into());
    save(&project, "night", run(1, vec![pass("host", "a"), known, crash("host", "c")]));
    project.warpcheck(&["merge", "night", "--out", "small", "--compact"]).exits(1);
    let stored = fs_err::read_to_string(project.root.join("small/run.json")).unwrap();
    assert_eq!(stored.lines().count(), 1);
    assert_eq!(transcripts(&project, "small"), ["0.1 > transcript of c\n"]);
    project.warpcheck(&["diff", "night", "small"]).exits(0).says("No change in 3 cells");
}

#[rstest]
fn every_format_shows_the_versions_and_the_gpu(
    #[values("text", "markdown", "junit", "html", "json", "issue")] format: &str,
) {
    let project = Project::new();
    let mut cell = crash("host", "a");
    cell["facts"] = json!({
        "gpu_model": "NVIDIA H200", "driver_version": "580.178.04", "toolkit_version": "13.2.86",
        "debugger_version": "13.2.20",
    });
    save(&project, "night", run(1, vec![cell]));
    let report = project.warpcheck(&["report", "night", "--format", format]).exits(0);
    ["H200", "580.178.04", "13.2.86", "13.2.20"].into_iter().fold(report, Ran::says);
}

#[rstest]
fn every_format_names_a_known_defect(
    #[values("text", "markdown", "junit", "html", "json", "issue", "defects")] format: &str,
) {
    let project = Project::new();
    let mut cell = crash("host", "a");
    (cell["verdict"], cell["defect"]) = ("known".into(), "step-moves-focus".into());
    save(&project, "night", run(1, vec![cell]));
    project.warpcheck(&["report", "night", "--format", format]).exits(0).says("step-moves-focus");
}

#[test]
fn the_terminal_counts_the_scenarios_that_are_the_same_everywhere() {
    let project = Project::new();
    let cells = itertools::iproduct!(["host", "image"], 0..30).map(|(driver, at)| {
        let make = if at == 7 || (driver, at) == ("image", 9) { crash } else { pass };
        make(driver, &format!("scenario-{at}"))
    });
    save(&project, "night", run(1, cells.collect()));
    let lines = |ran: Ran| {
        let names = ran.stdout.lines().filter_map(|line| line.strip_prefix("scenario-"));
        Vec::from_iter(names.map(|line| line[..2].trim().to_owned()))
    };
    let notable = project
        .warpcheck(&["report", "night", "--verbose"])
        .exits(0)
        .says("Not shown: 28 scenarios");
    assert_eq!(lines(notable.says("29/30").says("28/30")), ["9", "7"]);
    assert_eq!(lines(project.warpcheck(&["report", "night", "--all-rows"]).exits(0)).len(), 30);
}

#[test]
fn duplicates_that_disagree_keep_both_transcripts() {
    let project = Project::new();
    let mut bad = crash("host", "a");
    bad["facts"] = pass("host", "a")["facts"].clone();
    save(&project, "1", run(1, vec![pass("host", "a")]));
    save(&project, "2", run(1, vec![bad]));
    project.write("2/0.mi", "died");
    project.warpcheck(&["merge", "1", "2", "--out", "all"]).exits(1).says("tries: pass, crash");
    let tries = &runs::load(&project, "all")["cells"][0]["tries"];
    let text =
        |at: usize| project.read(&format!("all/{}", tries[at]["transcript"].as_str().unwrap()));
    assert_eq!([text(0), text(1)], ["0.1 > transcript of a\n", "died"]);
}

#[test]
fn nothing_outside_a_runs_folder_is_read_or_written() {
    let project = Project::new();
    let private = project.write("private/note", "for no one");
    let paths = ["../private/note", private.as_str(), "link", "folder/note", "pipe", "absent"];
    let cells = paths.map(|path| {
        let mut cell = crash("host", &format!("../../{path}"));
        cell["transcript"] = path.into();
        cell
    });
    save(&project, "in", run(1, cells.to_vec()));
    for (target, link) in [("note", "link"), ("", "folder"), ("", "merged-transcripts")] {
        let (target, link) =
            (project.root.join("private").join(target), project.root.join("in").join(link));
        std::os::unix::fs::symlink(target, link).unwrap();
    }
    nix::unistd::mkfifo(project.root.join("in/pipe").as_std_path(), nix::sys::stat::Mode::S_IRWXU)
        .unwrap();

    let page = project.warpcheck(&["report", "in", "--format", "html"]).exits(0);
    assert!(!page.stdout.contains("for no one"));
    project.warpcheck(&["merge", "in", "--out", "in"]).exits(2).says("in/merged-transcripts");
    fs_err::remove_file(project.root.join("in/merged-transcripts")).unwrap();
    project.warpcheck(&["merge", "in", "--out", "in"]).exits(1).says("6 transcripts left out");
    assert_eq!(transcripts(&project, "in"), [""; 0]);
    assert_eq!(project.root.join("private").read_dir().unwrap().count(), 1);
    assert_eq!(project.read("private/note"), "for no one");
}

#[rstest]
#[case(r#"{"format": 1, "warpcheck": "0.1"#, "cut short")]
#[case("", "cut short")]
#[case(r#"{"name": "something else"}"#, "not a warpcheck run")]
#[case(r#"{"format": 99, "cells": 7}"#, "upgrade warpcheck")]
fn a_bad_run_is_refused_by_name(#[case] text: &str, #[case] why: &str) {
    let project = Project::new();
    save(&project, "good", run(1, vec![pass("host", "a")]));
    project.write("bad/run.json", text);
    for command in [&["report"][..], &["diff"], &["merge", "--out", "all"]] {
        let ran = project.warpcheck(&[command, &["good", "bad"]].concat());
        assert_eq!(ran.exits(2).says("bad/run.json").says(why).stdout, "");
    }
    assert!(!project.root.join("all").exists());
}

#[test]
fn hostile_text_stays_text_in_junit_markdown_and_the_terminal() {
    let project = Project::new();
    save(&project, "night", run(1, vec![runs::hostile(), pass("host", "a")]));
    let report =
        |format| project.warpcheck(&["report", "night", "--format", format]).exits(0).stdout;

    let xml = project.write("junit.xml", report("junit"));
    let query = "concat(count(//testcase), count(//failure), count(//img), //failure/../@name)";
    Ran::of(&duct::cmd!("xmllint", "--xpath", query, xml)).exits(0).says("210</script><img src=x");
    for format in ["text", "markdown", "issue"] {
        assert!(!report(format).contains(['\u{1b}', '\0']), "{format}");
    }
    for format in ["markdown", "issue"] {
        let text = report(format);
        let prose: String = text.split("\n````").step_by(2).collect();
        assert!(prose.contains("&lt;img") && !prose.contains("<img"), "{text}");
    }
}

#[test]
fn diff_names_a_driver_upgrade_on_its_top_line() {
    let project = Project::new();
    save(&project, "before", run(1, vec![pass("host", "a")]));
    save(&project, "after", run(2, vec![crash("host", "a")]));
    let top = "1 cell broke (backend-crash), with driver_version 590.48.01 -> 595.45.04\n";
    assert!(project.warpcheck(&["diff", "before", "after"]).exits(1).stdout.starts_with(top));
    let json = project.warpcheck(&["diff", "after", "before", "--json"]).exits(5).json();
    assert_eq!(json["cells"][0]["change"], "fixed");
    assert_eq!(json["environment"][0]["to"], "590.48.01");
}

#[test]
fn shards_given_to_report_are_one_run_and_nights_are_history() {
    let project = Project::new();
    save(&project, "1", shard(1, 2, vec![crash("host", "a")]));
    save(&project, "2", shard(2, 2, vec![pass("host", "b")]));
    save(&project, "later", run(2, vec![pass("host", "a"), crash("host", "b")]));
    project
        .warpcheck(&["report", "1", "2"])
        .exits(0)
        .says("Failed: 1 regression.")
        .says("1 passed, 1 failed");
    let summary = project.warpcheck(&["report", "later", "1", "2", "--format", "markdown"]);
    summary.exits(0).says("Last good 2026-01-01T02:00:00Z, first bad 2026-01-02T02:00:00Z");
}

#[test]
fn last_night_never_stands_in_for_a_runner_that_is_missing() {
    let project = Project::new();
    save(&project, "earlier", run(1, vec![pass("host", "a")]));
    project.warpcheck(&["merge", "--expect", "hopper", "--out", "tonight"]).exits(4);
    project
        .warpcheck(&["report", "earlier", "tonight"])
        .exits(0)
        .says("Incomplete: missing every result from runner hopper");
}

#[test]
fn a_working_folder_whose_name_is_not_utf8_is_no_obstacle() {
    let project = Project::new();
    save(&project, "plain/night", run(1, vec![pass("host", "a")]));
    let folder = project.root.as_std_path().join(OsStr::from_bytes(b"lat\xe9"));
    fs_err::rename(project.root.join("plain"), &folder).unwrap();
    let inside = |line: &str| Ran::of(&duct::cmd(PROGRAM, line.split(' ')).dir(&folder)).exits(0);
    inside("merge night --out merged");
    inside("report merged --format html").says("transcript of a");
    inside("diff night merged");
}

#[rstest]
fn every_mismatch_and_failed_check_is_shown(
    #[values("text", "markdown", "junit", "html", "issue")] format: &str,
) {
    let project = Project::new();
    let mut cell = crash("host", "a");
    let step = |name: &str| json!({ "step": name, "seconds": 0, "failure": { "expected": "1", "seen": format!("bad{name}") } });
    cell["reason"] = "x: expected 1, but saw badx".into();
    cell["steps"] = ["x", "y", "z"].map(step).into();
    cell["failed_checks"] = json!(["checkx", "checky", "checkz"]);
    save(&project, "night", run(1, vec![cell]));
    let report = project.warpcheck(&["report", "night", "--format", format]).exits(0);
    ["badx", "bady", "badz", "checkx", "checky", "checkz"].into_iter().fold(report, Ran::says);
}

#[rstest]
#[case("text", "pass*")]
#[case("markdown", r"pass\*")]
#[case("junit", "toolkit was not tested")]
#[case("html", r#""status":"prebuilt""#)]
fn a_prebuilt_program_gives_its_toolkit_no_credit(#[case] format: &str, #[case] mark: &str) {
    let project = Project::new();
    let mut cell = pass("host", "a");
    save(&project, "built", run(1, vec![cell.clone()]));
    cell["facts"]["toolkit_source"] = "a prebuilt program".into();
    save(&project, "prebuilt", run(1, vec![cell]));
    let report = |folder| project.warpcheck(&["report", folder, "--format", format]).exits(0);
    report("prebuilt").says(mark).says("toolkit=13.2");
    assert!(!report("built").stdout.contains(mark));
}

#[test]
fn the_bug_report_leaves_out_the_home_folder_wherever_it_lies() {
    let project = Project::new();
    let mut night = run(1, vec![crash("host", "a")]);
    let debug = "cuda-gdb --args ./a /x/kbrandt/in.bin /x/kbrandt --user kbrandt";
    night["scenarios"] =
        json!({ "a": { "about": "", "sources": {}, "build": [], "script": [], "debug": debug } });
    save(&project, "night", night);
    let report =
        project.command(&["report", "night", "--format", "issue"]).env("HOME", "/x/kbrandt");
    Ran::of(&report).exits(0).says("./a /HOME/in.bin /HOME --user NAME\n");
}

#[test]
fn the_bug_report_has_the_end_of_the_transcript_and_no_name_from_it() {
    let project = Project::new();
    save(&project, "night", run(1, vec![crash("host", "a")]));
    let stop = r#"*stopped,reason="signal-received",frame={func="f",from="/home/kbrandt/f.so"}"#;
    project.write("night/0.mi", format!("0.1 | hello kbrandt\n0.2 < {stop}\n"));
    let report = project.warpcheck(&["report", "night", "--format", "issue"]).exits(0);
    let report = report.says("| hello NAME").says("in f from /FOLDER/f.so").stdout;
    assert!(!report.contains("kbrandt"), "{report}");
}

#[test]
fn there_is_no_bug_report_without_a_bug() {
    let project = Project::new();
    save(&project, "night", run(1, vec![crash("host", "a"), pass("host", "b")]));
    let issue = |choice: [&str; 2]| {
        project.warpcheck(&[&["report", "night", "--format", "issue"][..], &choice].concat())
    };
    issue(["--cause", "backend-crash"]).exits(0).says("expected: 70");
    issue(["--cell", "b"]).exits(2).says("no cell that went wrong");
    issue(["--cause", "backend"]).exits(2).says("backend-missing");
}
