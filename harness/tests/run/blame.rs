//! Whose fault a failure is, with the real debugger on host programs.

use std::os::unix::fs::PermissionsExt;

use crate::common::{Project, Ran};

const RUN: &[&str] = &["run", "--allow-skips", "--sandbox", "host"];

impl Project {
    /// The first finding of each cell, which is null for a pass.
    pub(super) fn findings(&self) -> Vec<serde_json::Value> {
        self.cells().iter().map(|cell| cell["findings"][0].clone()).collect()
    }

    pub(super) fn causes(&self) -> Vec<String> {
        let cause = |finding: &serde_json::Value| finding["cause"].as_str().unwrap_or("").into();
        self.findings().iter().map(cause).collect()
    }

    /// A host program with this body of `main`, and a scenario that reads `answer` at its end.
    fn host_program(&self, name: &str, body: &str, checks: &str) {
        let source = format!(
            "#include <cstdio>\n#include <cstdlib>\n#include <unistd.h>\nint main() {{\n  int answer = 42;\n  {body}\n  \
             return answer - 42;  // @end\n}}\n"
        );
        self.write(&format!("own/{name}.cu"), source);
        let scenario = format!(
            "kernel = '{name}.cu'\ntags = ['own']\nneeds.gpu = false\nsteps = [{{ break = '@end' }}, \
             {{ run = true, stops = {{ at = '@end' }} }}, {checks}]"
        );
        self.write(&format!("own/{name}.toml"), scenario);
    }
}

const READS: &str = "{ print = 'answer', is = 42 }";
/// cuda-gdb 12.4 is built on gdb 13, and 13.2 on a later one.
const NEEDS_NEW_GDB: &str = "{ print = '$_gdb_major > 13', is = true }";
const BUG_REPORT: &[&str] = &["report", "warpcheck-out", "--format", "issue"];

#[test]
fn a_users_program_or_scenario_is_named_and_no_vendor_is() {
    let project = Project::with_own_scenarios("tries = 1\nstep = '5s'");
    let no_input = r#"if (answer) return puts("cannot open input.dat"), 1;"#;
    project.host_program("a-no-input", no_input, READS);
    project.host_program("b-null-write", "*(volatile int *)nullptr = 1;", READS);
    let to_the_end = "{ print = 'answer', is = 43 }, { finish-program = true }";
    project.host_program("c-fails-at-its-end", "++answer;", to_the_end);
    project.host_program("d-typo", "", "{ print = 'answer', is = 24 }");
    project.host_program("e-renamed", "", "{ print = 'result', is = 42 }");
    project.host_program("f-slow", "sleep(60);", READS);
    project.host_program("g-sound", "", READS);
    project.run(&[RUN]).exits(1);

    let (program, scenario) = ("program-failed", "scenario-mismatch");
    assert_eq!(project.causes(), [program, program, program, scenario, scenario, scenario, ""]);
    let findings = project.findings();
    let text = |cell: usize, key: &str| findings[cell][key].to_string();
    assert!(text(0, "evidence").contains("(exit code 1): cannot open input.dat"));
    assert!(text(1, "evidence").contains("SIGSEGV"));
    let crash = project.read(&format!("warpcheck-out/{}", project.each("transcript")[1]));
    assert!(crash.contains(r#"^done,stack=[frame={level="0""#), "{crash}");
    assert!(text(5, "evidence").contains("still working on the host, in main"));
    assert!(text(5, "fix").contains("raise `step` under [limits]"));
}

#[test]
fn a_users_edit_after_accept_is_never_laid_on_the_debugger() {
    let project = Project::with_own_scenarios("tries = 1");
    let with_header = "#include \"step.h\"\n  answer += STEP;";
    let from_outside = r#"answer += getenv("OFFSET") != nullptr;"#;
    project.host_program("a-program", "", READS);
    project.host_program("b-value", "", READS);
    project.host_program("c-kernel", "", READS);
    project.host_program("d-header", with_header, READS);
    project.host_program("e-variable", from_outside, READS);
    project.host_program("f-snapshot", "", READS);
    project.write("own/step.h", "#define STEP 0\n");
    project.run(&[RUN]).exits(0);
    project.run(&[&["accept", "warpcheck-out"]]).exits(0);

    project.host_program("a-program", "if (answer) return 1;", READS);
    project.host_program("b-value", "", "{ print = 'answer', is = 41 }");
    project.host_program("c-kernel", "++answer;", READS);
    project.write("own/step.h", "#define STEP 1\n");
    project.host_program("f-snapshot", "", &format!("{READS}, {{ print = '1', is = 1 }}"));
    Ran::of(&project.without_gpu(RUN).env("OFFSET", "1")).exits(1);
    let mismatch = "scenario-mismatch";
    assert_eq!(project.causes(), ["program-failed", mismatch, mismatch, mismatch, mismatch, ""]);
    let changed = ["scenario", "scenario", "scenario", "scenario", "nothing", "scenario"];
    assert_eq!(project.each("changed_since_pass"), changed);
    assert_eq!(project.each("verdict")[4..], ["regressed", "changed"]);
    project.run(&[BUG_REPORT]).exits(2).says("no bug to report");
}

#[test]
fn the_baseline_is_a_control_only_for_the_revision_that_it_saw_pass() {
    let project = Project::with_own_scenarios("tries = 1");
    project.host_program("mine", "", NEEDS_NEW_GDB);
    project.run(&[RUN, &["--debugger", "13.2"]]).exits(0);
    project.run(&[&["accept", "warpcheck-out"]]).exits(0);
    project.run(&[RUN, &["--debugger", "12.4"]]).exits(1);
    assert_eq!(project.causes(), ["wrong-value"]);
    project.run(&[BUG_REPORT]).exits(0);

    // Earlier releases wrote no `revisions`.
    let baseline = project.read("warpcheck-baseline.toml");
    let entries = &baseline[baseline.find("[[entry]]").unwrap()..];
    project.write("warpcheck-baseline.toml", entries);
    project.run(&[RUN, &["--debugger", "12.4"]]).exits(1).says("does not say which version");
    assert_eq!(project.causes(), ["scenario-mismatch"]);
}

#[test]
fn another_runners_version_of_a_scenario_is_no_control() {
    let project = Project::with_own_scenarios("tries = 1");
    let on = |runner: &str, debugger: &str, code: i32| {
        let choices = ["--runner", runner, "--debugger", debugger, "--out", runner];
        project.run(&[RUN, &choices]).exits(code);
    };
    let merge = |runs: &[&str]| project.run(&[&["merge", "--out", "warpcheck-out"], runs]).exits(1);
    project.host_program("mine", "", READS);
    on("other", "13.2", 0);
    project.host_program("mine", "", NEEDS_NEW_GDB);
    on("same", "13.2", 0);
    on("failing", "12.4", 1);

    merge(&["other", "failing"]);
    assert_eq!(project.causes(), ["scenario-mismatch", ""]);
    project.run(&[BUG_REPORT]).exits(2);
    project.run(&[&["diff", "other", "failing"]]).exits(1).says("another version of the scenario");

    merge(&["other", "failing", "same"]);
    assert_eq!(project.causes(), ["wrong-value", "", ""]);
    project.run(&[BUG_REPORT]).exits(0).says("print $_gdb_major");
}

#[test]
fn a_pod_that_got_no_driver_is_told_of_the_runtime_class() {
    if warpcheck_core::probe::Loader::of_host().find("libcuda.so.1").is_some() {
        return eprintln!("skipped: this machine has a driver");
    }
    let project = Project::with_own_scenarios("tries = 1");
    let in_pod = |args: &[&str]| {
        let command = project.command(args).env_remove("CUDA_VISIBLE_DEVICES");
        let command = command.env("KUBERNETES_SERVICE_HOST", "cluster.invalid");
        Ran::of(&command.env("NVIDIA_VISIBLE_DEVICES", "GPU-1234"))
    };
    let program = project.write("own/behave", "#!/bin/sh\n");
    fs_err::set_permissions(program, PermissionsExt::from_mode(0o755)).unwrap();
    let steps = "[{ run = true, stops = { on = 'device' } }, { print = 'i', is = 1 }]";
    project.write("own/mine.toml", format!("program = 'behave'\ntags = ['own']\nsteps = {steps}"));
    in_pod(RUN).exits(1).says("runtimeClassName");
    assert_eq!(project.causes(), ["gpu-injection"]);
    let first = in_pod(&["doctor", "--json"]).exits(1).json()["findings"][0].clone();
    assert_eq!(first["cause"], "gpu-injection");
    assert!(first["fix"].to_string().contains("runtimeClassName"), "{first}");
}

#[test]
fn a_check_that_another_debugger_passes_is_held_against_this_one() {
    let project = Project::with_own_scenarios("tries = 1");
    project.host_program("mine", "", NEEDS_NEW_GDB);
    project.run(&[RUN, &["--debugger", "12.4"]]).exits(1);
    assert_eq!(project.causes(), ["scenario-mismatch"]);
    project.run(&[RUN, &["--debugger", "12.4", "--debugger", "13.2"]]).exits(1);
    assert_eq!(project.causes(), ["wrong-value", ""]);
}
