//! Device code under real debuggers with no GPU: the shipped stops, and stops that a test saves.

use std::collections::BTreeSet;

use rstest::rstest;
use serde_json::Value;
use warpcheck_session::scenario::Action;
use warpcheck_session::stops::sample;

use super::hosts::FakeMachine;
use crate::common::{PROGRAM, Project, Ran};
use crate::doctor::machine::{Machine, installed};

const STORED: [&str; 3] = ["run", "--driver=stored", "--toolkit=13.2"];
const ONE_CELL: [&str; 2] = ["--debugger=13.2", "--scenario=backtrace"];

fn is_judged(cell: &&Value) -> bool {
    cell["outcome"] == "pass" || cell["outcome"] == "fail"
}

#[rstest]
#[case("12.4", "12.4")]
#[case("12.9", "13.2")]
#[case("13.2", "13.5")]
fn each_release_reads_the_shipped_stops_as_the_list_of_defects_says(
    #[case] debugger: &str,
    #[case] toolkit: &str,
) {
    let project = Project::new();
    project.run(&[&STORED[..2], &["--debugger", debugger, "--toolkit", toolkit]]).exits(0);
    let cells = project.cells();
    let judged = cells.iter().filter(is_judged).map(|cell| cell["scenario"].as_str());
    let judged = BTreeSet::from_iter(judged).len();
    assert!(judged >= 70, "{judged} scenarios; results/stops/save.sh saves stale stops again");
    assert!(cells.iter().any(|cell| cell["verdict"] == "known"));
}

#[test]
fn bisect_finds_the_release_that_reads_a_callers_variables_wrongly() {
    let search = "--axis=debugger --scenario=read-caller-variables --good=12.9 --bad=13.2";
    let ran = Project::new().run(&[&["bisect"], &STORED[1..], &Vec::from_iter(search.split(' '))]);
    let said = ran.exits(0).says("13.1").says("The bug report, with a core dump, is in").stdout;
    assert!(said.len() < 2000, "{said}");
}

fn lying_debugger() -> String {
    include_str!("lying_debugger.sh").replace("$REAL", installed(&["cuda-gdb=13.2.20"]).as_str())
}

#[test]
fn with_no_gpu_doctor_tries_the_debugger_on_a_stored_stop() {
    let machine = Machine::new();
    machine.doctor(&["--json"]).exits(4).says("and read the right value");
    machine.project.write_program("bin/cuda-gdb", lying_debugger());
    let report = machine.doctor(&["--json"]).exits(1).json();
    assert_eq!(report["findings"][0]["cause"], "wrong-value");
}

#[test]
fn a_debugger_that_lies_about_one_value_turns_the_run_red() {
    let project = Project::new();
    project.write_program("liar/cuda-gdb", lying_debugger());
    let cell = ["--debugger=./liar/cuda-gdb", "--sandbox=host", ONE_CELL[1]];
    project.run(&[&STORED, &cell]).exits(1).says("19");
    assert_eq!(project.cells()[0]["findings"][0]["cause"], "wrong-value");
}

#[test]
fn a_stored_pass_is_never_taken_for_a_live_one() {
    let project = Project::new();
    project.run(&[&STORED, &ONE_CELL]).exits(0);
    for (format, mark) in [
        ("text", "1 judged on stored core dumps"),
        ("markdown", "1 judged on stored core dumps"),
        ("html", "judged on stored stops, with no live program"),
        ("junit", r#"name="stored" value="true""#),
        ("json", r#""stored""#),
    ] {
        project.run(&[&["report", "warpcheck-out", "--format", format]]).exits(0).says(mark);
    }

    // What a baseline expects of a live driver, it does not expect of a core.
    project.run(&[&["accept", "warpcheck-out", "--baseline=stored.toml"]]).exits(0);
    project.run(&[&STORED, &ONE_CELL, &["--baseline=stored.toml"]]).exits(0);
    project.write("live.toml", "[[entry]]\noutcome = 'fail'\ncause = 'wrong-value'");
    project.run(&[&STORED, &ONE_CELL, &["--baseline=live.toml"]]).exits(0);
    assert_eq!(project.each("verdict"), ["ok"]);
}

#[test]
fn with_no_gpu_a_run_that_names_no_driver_adds_the_stops_and_still_proves_nothing_live() {
    let project = Project::new();
    project.run(&[&["run", "--toolkit=13.2"], &ONE_CELL]).exits(4);
    assert_eq!(project.each("outcome"), ["skipped", "pass"]);
    project.run(&[&["run", "--toolkit=13.2", "--driver=host"], &ONE_CELL]).exits(4);
    assert_eq!(project.each("outcome"), ["skipped"]);
}

#[test]
fn a_bug_report_brings_the_core_that_shows_the_defect() {
    let project = Project::new();
    project.run(&[&STORED, &[ONE_CELL[0], "--scenario=read-caller-variables"]]).exits(0);
    let report = project.run(&[&["report", "warpcheck-out", "--format=issue"]]).exits(0).stdout;
    assert!(report.lines().count() <= 80, "{report}");
    let command = report.lines().find(|line| line.contains("| base64 -d")).unwrap();
    project.start("sh", &["-ec", command]).run().unwrap();
    let core = fs_err::read(project.root.join(warpcheck_session::stops::CORE_FILE)).unwrap();
    assert!(core.starts_with(b"\x7fELF"));
}

#[test]
fn a_report_on_any_command_that_failed_in_a_core_dump_gives_it_in_one() {
    let project = Project::new();
    project.run(&[&STORED, &[ONE_CELL[0], "--scenario=read-thread-memory-bytes"]]).exits(0);
    let report = project.run(&[&["report", "warpcheck-out", "--format=issue"]]).exits(0).stdout;
    let (_, in_core_dump) = report.split_once("\ntarget cudacore gpu.core\n").unwrap();
    let (commands, _) = in_core_dump.split_once("```").unwrap();
    assert!(commands.contains("-data-read-memory-bytes") && !commands.contains("continue"));
}

/// A project that has saved the stop of its scenario `mine` in `stops`. No program stops on a
/// made-up GPU, so the scenario opens a core.
fn with_saved_stop() -> Project {
    let machine = FakeMachine::new("one");
    let Action::OpenStop(open) = &sample::steps()[0].action else { unreachable!() };
    let core = machine.project.root.join("given.core");
    open.read().unwrap().core.unpack(core.as_ref()).unwrap();
    machine.project.write("own/mine.cu", "int main() {}");
    let steps = format!(
        "{{ open-core = '{core}', stops.on = 'device' }}, {{ focus.thread = 6 }}, \
         {{ print = 'scaled', is = 18 }}"
    );
    machine.project.write("own/mine.toml", format!("kernel = 'mine.cu'\nsteps = [{steps}]"));
    let save = [PROGRAM, "run", "--toolkit=13.2", "--sandbox=host", "--save-stops=stops"];
    machine.run("", &[&save, &MINE]).exits(0);
    machine.project
}

const MINE: [&str; 3] = ["--scenario-path=own", "--scenario=mine", "--debugger=13.2"];

fn judge_mine(project: &Project) -> Ran {
    project.run(&[&["run", "--driver=stored:./stops"], &MINE])
}

fn edit(project: &Project, file: &str, from: &str, to: &str) {
    project.write(file, project.read(file).replace(from, to));
}

#[test]
fn a_users_stop_outlives_every_edit_that_does_not_shape_it() {
    let project = with_saved_stop();
    fs_err::remove_file(project.root.join("given.core")).unwrap();
    judge_mine(&project).exits(0).says("1 judged on stored core dumps");

    edit(&project, "own/mine.cu", "{}", "{} // a remark");
    edit(&project, "own/mine.toml", "is = 18", "is = 17");
    judge_mine(&project).exits(1).says("18");

    edit(&project, "own/mine.cu", "{}", "{ return 1; }");
    judge_mine(&project);
    assert_eq!(project.each("outcome"), ["unsupported"]);
}

#[test]
fn a_users_core_is_sent_only_if_they_ask() {
    let project = with_saved_stop();
    project.write_program("liar/cuda-gdb", lying_debugger());
    let liar = ["run", "--driver=stored:./stops", "--debugger=./liar/cuda-gdb", "--sandbox=host"];
    project.run(&[&liar, &MINE]).exits(1);
    let issue = ["report", "warpcheck-out", "--format=issue"];
    assert!(!project.run(&[&issue]).exits(0).stdout.contains("base64"));
    project.run(&[&issue, &["--with-stops=stops"]]).exits(0).says("base64 -d");
}

#[test]
fn a_set_that_cannot_be_used_is_bad_input() {
    let project = with_saved_stop();
    let other = ["run", "--driver=stored:./stops", "--scenario=backtrace"];
    project.run(&[&other]).exits(2).says("its stops were saved for mine");

    let name = "stops/13.2-sm_90.stops";
    let whole = fs_err::read(project.root.join(name)).unwrap();
    let mut changed = whole.clone();
    changed[whole.len() - 200] ^= 1;
    for (damaged, why) in [(&whole[..whole.len() / 2], "cut short"), (&changed, "changed")] {
        project.write(name, damaged);
        judge_mine(&project).exits(2).says(name).says(why);
    }
}
