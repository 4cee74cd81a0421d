//! `explore -- PROGRAM` and `explore --library`. With no GPU, the real cuda-gdb steps through host code.

use rstest::rstest;

use super::real_debugger;
use crate::common::{Project, Ran};

/// `kept` is in a register that `leaf` uses too, and `shared` is changed by `leaf`.
const SOURCE: &str = r#"#include <cstdio>
#include <cstdlib>
long leaf(long n, int *shared) {
  register long own = n * 3;
  *shared += 1;
  srand(1);
  return own + 1;
}
long work(int argc) {
  register long kept = 4242;
  int shared = 0;
  long sum = 0;
  for (long turn = 0; turn < 30000000; ++turn) {
    sum += turn & 1;
  }
  sum += leaf(5, &shared);
  if (argc > 2) *(volatile int *)8 = 0;
  return sum + kept;
}
int main(int argc, char **argv) {
  if (argc < 2 || !fopen("beside.txt", "r")) return 3;
  work(argc);
}
"#;
const ON_HOST: &str = "explore --build host --kernel work --toolkit 12.4 --allow-skips --out out";

fn built() -> Project {
    let project = Project::new();
    project.write("app.cpp", SOURCE);
    project.write("beside.txt", "");
    Ran::of(&duct::cmd!("g++", "-g", "-std=c++14", "app.cpp", "-o", "app").dir(&project.root))
        .exits(0);
    project
}

#[test]
fn an_honest_debugger_passes_and_one_that_spoils_a_caller_is_caught() {
    let project = built();
    let ran = project.explore(&format!("{ON_HOST} -- ./app one")).exits(0);
    assert!(ran.stdout.starts_with("Found no fault in work.\n"), "{}", ran.stdout);
    assert!(project.explored()["values"]["right"].as_u64().unwrap() > 8);

    // It lies once the callee has changed `shared`, and until the caller has its own frame back.
    let filter =
        r#"/func="leaf".*line="7"/,/stack=.frame=.level="0"[^}]*func="work/s/"4242"/"15"/"#;
    let script = format!(
        "#!/bin/bash\n[[ $* == *--version ]] && exec echo 'NVIDIA (R) cuda-gdb 12.5'\n\
         exec {} \"$@\" > >(exec sed -u '{filter}')\n",
        real_debugger()
    );
    project.write_program("liar/cuda-gdb", script);
    let both = format!("{ON_HOST} --debugger 12.4 --debugger ./liar/cuda-gdb -- ./app one");
    let ran = project.explore(&both).exits(1).says("under 12.5, do not trust `kept` in work");
    assert!(ran.says("Best on this kernel: cuda-gdb 12.4").stdout.lines().count() <= 10);
    let verdicts = || {
        let run = project.explored();
        serde_json::json!([
            run["cells"][0]["outcome"],
            run["cells"][1]["failed_checks"],
            run["values"]
        ])
    };
    let first = verdicts();
    assert_eq!(first[0], "pass");
    assert_eq!(first[1], serde_json::json!(["wrong value in caller"]));

    project
        .explore("explore --reduce-only --sandbox host --allow-skips --out out")
        .exits(1)
        .says("`kept`");
    assert_eq!(verdicts(), first);
    let trace = project.explored()["cells"][0]["explored"]["trace"].as_str().unwrap().to_owned();
    project.write(&format!("out/{trace}"), r#"{"format": 1}"#);
    project.explore("explore --reduce-only --sandbox host --out out").exits(2).says(&trace);
}

#[test]
fn a_debugger_steps_once_however_many_toolkits_there_are() {
    let project = built();
    let stacks = "--toolkit 13.2 --debugger toolkit --debugger 12.4";
    project.explore(&format!("{ON_HOST} {stacks} -- ./app one")).exits(0);
    let run = project.explored();
    let releases =
        run["cells"].as_array().unwrap().iter().map(|it| &it["facts"]["debugger_version"]);
    let series: Vec<_> = releases.map(|it| &it.as_str().unwrap()[..4]).collect();
    assert_eq!(series, ["12.4", "13.2"]);
}

#[test]
fn a_programs_own_crash_is_not_held_against_the_debugger() {
    let ran = built().explore(&format!("{ON_HOST} -- ./app one two")).exits(1);
    assert!(ran.says("SIGSEGV").stdout.starts_with("program-failed: "));
}

#[test]
fn a_program_that_cannot_be_stepped_gets_doctors_answer() {
    let project = built();
    let ran = project.explore("explore --toolkit 12.4 --out out -- ./app one");
    let of_doctor = project.explore("doctor --debugger 12.4 -- ./app one");
    assert_eq!(ran.says("no NVIDIA GPU").stdout.lines().next(), of_doctor.stdout.lines().next());
}

#[rstest]
#[case("--library -- ./app", "cannot be used with")]
#[case("--seeds 0..2 -- ./app", "cannot be used with")]
#[case("--kernel work", "--library")]
#[case("--build lines -- /bin/true", "is built already")]
#[case("--build host -- /bin/true", "--kernel")]
#[case("-- ./absent", "there is no program")]
#[case("--library --kernel thrust", "thrust-sort")]
fn bad_options_are_refused(#[case] options: &str, #[case] why: &str) {
    Project::new().explore(&format!("explore {options}")).exits(2).says(why);
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_thrusts_callers_are_wrong_under_13_2_and_not_under_12_9() {
    let project = Project::new();
    let line = "explore --library --kernel thrust-sort --toolkit 13.2 --debugger 12.9 --debugger 13.2 --out out";
    Ran::of(&project.command(&line.split(' ').collect::<Vec<_>>()))
        .says("wide-caller-values-wrong");
    let run = project.explored();
    let has_it = |cell: &serde_json::Value| {
        cell["failed_checks"].to_string().contains("wide value in caller")
    };
    assert!(run["cells"].as_array().unwrap().iter().map(has_it).eq([false, true]));
}
