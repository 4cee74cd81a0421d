//! Sessions that run side by side.

use rstest::rstest;

use crate::common::Project;

/// Each program leaves a mark in `ROOM` while it runs, and counts the marks of the others.
const PROGRAM: &str = r#"
#include <dirent.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
int count(const char *room) {
  DIR *folder = opendir(room);
  int marks = -2;
  while (readdir(folder)) ++marks;
  closedir(folder);
  return marks;
}
int leave(int answer) {
  return answer - 42;  // @end
}
int detour(int answer) { return leave(answer); }
int main(int argc, char **argv) {
  char mark[999];
  snprintf(mark, sizeof mark, "%s/%s", getenv("ROOM"), argv[2]);
  fclose(fopen(mark, "w"));
  int is_shared = 0;
  for (int turn = 0; turn < 30; ++turn, usleep(50000)) is_shared |= count(getenv("ROOM")) > 1;
  unlink(mark);
  while (is_shared && !strcmp(argv[1], "hangs")) pause();
  int answer = is_shared && strstr(argv[1], "lies") || strstr(argv[1], "wrong") ? 41 : 42;
  if (is_shared && strstr(argv[1], "strays")) raise(SIGUSR1);  // @answered
  while (is_shared && strstr(argv[1], "then-hangs")) pause();
  return is_shared && strstr(argv[1], "detours") ? detour(answer) : leave(answer);
}
"#;

/// A scenario for each behaviour on a shared GPU, in this order. All but `wrong` ones pass alone.
fn project(behaviours: &[&str]) -> Project {
    let project = Project::with_own_scenarios("");
    project.write("own/sharing.c", PROGRAM);
    duct::cmd!("gcc", "-g", "sharing.c", "-o", "sharing")
        .dir(project.root.join("own"))
        .run()
        .unwrap();
    std::fs::create_dir(project.root.join("room")).unwrap();
    for (number, behaviour) in behaviours.iter().enumerate() {
        let (behaviour, keys) = behaviour.split_once(' ').unwrap_or((behaviour, ""));
        let text = format!(
            "program = 'sharing'\nkernel = 'sharing.c'\ntags = ['own']\nneeds.gpu = false\n{keys}\n\
             args = ['{behaviour}', '{number}']\nenv.ROOM = '{}/room'\n\
             steps = [{{ break = '@answered' }}, {{ run = true, stops = {{ at = '@answered' }} }}, \
             {{ print = 'answer', is = 42 }}, \
             {{ break = '@end' }}, {{ continue = true, stops = {{ at = '@end' }} }}, \
             {{ backtrace = ['leave', 'main'] }}]",
            project.root
        );
        project.write(&format!("own/cell-{number}.toml"), text);
    }
    project
}

const SHARED: &[&str] = &["run", "--allow-skips", "--sandbox", "host", "--jobs", "3"];

#[test]
fn a_hang_beside_others_is_kept_and_only_the_try_alone_counts() {
    let project = project(&["well", "hangs", "well", "well"]);
    project.run(&[SHARED]).exits(0);
    assert_eq!(project.each("verdict"), ["ok"; 4]);
    let shared = &project.cells()[1]["shared_try"];
    assert_eq!(shared["outcome"], "hang");
    assert!(
        project
            .read(&format!("warpcheck-out/{}", shared["transcript"].as_str().unwrap()))
            .contains("-exec-run")
    );
}

#[test]
fn a_stray_stop_beside_others_is_not_added_to_a_wrong_value() {
    let project = project(&["well", "wrong-and-strays", "well", "well"]);
    project.run(&[SHARED]);
    let cell = &project.cells()[1];
    assert_eq!(cell["failed_checks"], serde_json::json!(["print answer"]));
    assert_eq!([&cell["verdict"], &cell["shared_try"]["outcome"]], ["new", "fail"]);
}

#[rstest]
#[case("lies", "wrong-value")]
#[case("lies-and-strays", "wrong-value")]
#[case("lies-then-hangs", "wrong-value")]
#[case("detours", "wrong-stop")]
fn a_wrong_answer_beside_others_counts_though_the_cell_passes_alone(
    #[case] behaviour: &str,
    #[case] cause: &str,
) {
    let project = project(&["well", behaviour, "well", "well"]);
    project.run(&[SHARED]);
    assert_eq!(project.each("outcome"), ["pass", "fail", "pass", "pass"]);
    let cell = &project.cells()[1];
    assert_eq!([&cell["verdict"], &cell["findings"][0]["suspected"]], ["flaky", cause]);
}

#[test]
fn a_wrong_value_beside_others_outlives_a_stop_before_its_second_try() {
    use super::{Running, eventually, signal};
    let project = project(&["well", "lies", "lies", "well"]);
    let running = Running::start(&project.without_gpu(&[&SHARED[..5], &["2"]].concat()));
    eventually("a job is free for the last cell", || project.root.join("room/3").exists());
    signal(running.pid(), nix::sys::signal::Signal::SIGINT);
    running.finish().says("the run was stopped");
    assert_eq!(project.each("outcome")[..2], ["pass", "fail"]);
}

#[test]
fn the_first_cell_and_an_exclusive_one_run_alone() {
    let project = project(&["lies", "well", "lies exclusive = true", "well"]);
    project.run(&[SHARED]).exits(0);
    assert_eq!(project.each("outcome"), ["pass"; 4]);
}

/// Each program reads the file that its own `setup` has written, a while after it has started.
#[rstest]
fn a_setup_runs_only_in_its_own_scenarios_turn(#[values("1", "3")] jobs: &str) {
    let project = Project::with_own_scenarios("tries = 1");
    let input = project.root.join("input");
    project.write("own/reads.c", include_str!("reads.c"));
    duct::cmd!("gcc", "-g", "reads.c", "-o", "reads").dir(project.root.join("own")).run().unwrap();
    for number in 1..=3 {
        let text = format!(
            "program = 'reads'\nkernel = 'reads.c'\ntags = ['own']\nneeds.gpu = false\n\
             setup = 'echo {number} > {input}'\nargs = ['{input}']\n\
             steps = [{{ break = '@read' }}, {{ run = true, stops = {{ at = '@read' }} }}, \
             {{ print = 'number', is = {number} }}]"
        );
        project.write(&format!("own/cell-{number}.toml"), text);
    }
    project.run(&[&SHARED[..5], &[jobs]]).exits(0);
    assert_eq!(project.each("outcome"), ["pass"; 3]);
}

#[test]
fn a_stack_that_keeps_hanging_goes_back_to_one_cell_at_a_time() {
    let project = project(&["hangs"; 8]);
    project.run(&[SHARED]).exits(0).says("its other cells run alone");
    assert_eq!(project.each("outcome"), ["pass"; 8]);
    let shared = project.cells().iter().filter(|cell| cell["shared_try"].is_object()).count();
    assert!((3..=5).contains(&shared), "two jobs can start again before the third hang: {shared}");
}

#[rstest]
#[case::interrupted(true)]
#[case::finished(false)]
fn no_job_leaves_its_container(#[case] is_interrupted: bool) {
    use super::{Running, containers, eventually, programs, signal, unique};
    let project = Project::with_own_scenarios("");
    let behaviour = unique(if is_interrupted { "stubborn" } else { "slow" }, &project);
    project.behaving("a-first", "well", 42);
    project.behaving("b-second", &behaviour, 42);
    project.behaving("c-third", &behaviour, 42);
    let running = Running::start(&project.without_gpu(&["run", "--allow-skips", "--jobs", "2"]));
    if is_interrupted {
        eventually("a shared cell starts", || !programs(&behaviour).is_empty());
        signal(running.pid(), nix::sys::signal::Signal::SIGINT);
    }
    running.finish().exits(if is_interrupted { 4 } else { 0 });
    assert_eq!((containers(running.pid()), programs(&behaviour)), (vec![], vec![]));
}
