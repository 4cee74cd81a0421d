//! The real compute-sanitizer as far as it goes with no GPU, and the scenarios that run on request.

use std::os::unix::fs::{PermissionsExt, symlink};

use crate::common::{Project, Ran};
use crate::doctor::machine::{SOUND_DRIVER, compat, installed, sanitizer};

const RUN: [&str; 2] = ["run", "--allow-skips"];
const PROGRAM: &str = "#include <cstdio>\nint main() { puts(\"ran\"); }  // @fault\n";

/// A project whose scenario `checked` expects a report. The GPU is hidden, so none can come.
fn project(more: &str) -> Project {
    let project = Project::with_own_scenarios("tries = 1");
    project.write("own/checked.cu", PROGRAM);
    let scenario = format!(
        "kernel = 'checked.cu'\ntags = ['own']\nneeds.gpu = false\n{more}\n\
         steps = [{{ sanitize = 'memcheck', output = 'ran' }}, \
         {{ sanitize = 'memcheck', args = ['faulty'], reports = {{ error = 'Invalid', at = '@fault' }} }}]"
    );
    project.write("own/checked.toml", scenario);
    project.behaving("plain", "well", 42);
    project
}

fn transcript(project: &Project) -> String {
    project.read(&format!("warpcheck-out/{}", project.each("transcript")[0]))
}

#[test]
fn the_sanitizer_is_locked_and_bundled_only_for_a_scenario_that_needs_it() {
    let project = project("");
    project.run(&[&["bundle", "--arch=sm_80", "--scenario=plain"]]).exits(0);
    assert!(!project.read("warpcheck.lock").contains("cuda-sanitizer"));
    project.run(&[&["bundle", "--arch=sm_80"]]).exits(0);
    assert!(project.read("warpcheck.lock").contains("/cuda-sanitizer-api-12.4."));

    let (elsewhere, bundle) = (Project::new(), project.root.join("warpcheck.bundle"));
    let run = elsewhere.without_gpu(&[&RUN[..], &["--bundle", bundle.as_str()]].concat());
    let offline = run.env("WARPCHECK_CACHE", elsewhere.root.join("cache"));
    Ran::of(&offline.env("WARPCHECK_CHANNEL", elsewhere.root.join("no-channel"))).exits(1);
    assert_eq!(elsewhere.each("outcome"), ["fail", "pass"]);
    assert_eq!(elsewhere.each("scenario"), ["checked", "plain"]);
    let cells = elsewhere.cells();
    assert_eq!(cells[0]["stack"]["image"], "minimal");
    assert_eq!(cells[0]["facts"]["sanitizer_version"], "2024.1.1.0");
    assert!(cells[1]["facts"]["sanitizer_version"].is_null());
    assert!(transcript(&elsewhere).contains("terminated before first instrumented API call"));
}

#[test]
fn the_driver_that_the_sanitizers_program_loads_is_hashed() {
    let project = project(&format!("env.LD_LIBRARY_PATH = '{}'", compat(SOUND_DRIVER)));
    let slow = PROGRAM.replace("puts", "usleep(500000); puts");
    project.write("own/checked.cu", format!("#include <unistd.h>\n{slow}"));
    project.run(&[&RUN, &["--sandbox=host", "--scenario=checked"]]).exits(1);
    let cell = &project.cells()[0];
    let checks = ["sanitize memcheck: clean", "sanitize memcheck faulty: reports"];
    assert_eq!(cell["failed_checks"], serde_json::json!(checks));
    assert!(
        cell["facts"]["libcuda_sha256"].is_string() && cell["facts"]["backend_sha256"].is_null()
    );
    assert!(!transcript(&project).contains("(gdb)"), "no step needs the debugger");
}

#[test]
fn a_toolkit_brings_its_own_sanitizer_or_its_scenarios_are_skipped() {
    let project = project("");
    let toolkit = project.root.join("toolkit");
    fs_err::create_dir_all(toolkit.join("bin")).unwrap();
    symlink(installed(&["cuda-gdb=13.2.20"]).join("bin/cuda-gdb"), toolkit.join("bin/cuda-gdb"))
        .unwrap();
    let run = |debugger: &str| project.run(&[&RUN, &["--debugger", debugger]]);
    run("./toolkit").exits(0);
    assert!(project.each("reason")[0].contains("there is no compute-sanitizer"));
    assert_eq!(project.each("outcome"), ["skipped", "pass"]);

    let program =
        project.write("toolkit/bin/compute-sanitizer", include_str!("blind_sanitizer.sh"));
    fs_err::set_permissions(program, PermissionsExt::from_mode(0o755)).unwrap();
    run("./toolkit").exits(1);
    assert!(project.each("reason")[0].ends_with("at checked.cu:2, but saw a clean summary"));
    let cell = &project.cells()[0];
    assert_eq!(cell["failed_checks"], serde_json::json!(["sanitize memcheck faulty: reports"]));
    assert_eq!(cell["findings"][0]["cause"], "scenario-mismatch");

    // In NVIDIA's layout, the program in `bin` is only a wrapper.
    duct::cmd!("cp", "-r", sanitizer(), toolkit.join("compute-sanitizer")).run().unwrap();
    symlink(installed(&["cuda-gdb=13.2.20"]).join("lib"), toolkit.join("lib")).unwrap();
    duct::cmd!("tar", "-chf", "tools.tar", "toolkit").dir(&project.root).run().unwrap();
    for debugger in ["./toolkit", "package:tools.tar"] {
        run(debugger).exits(1);
        assert_eq!(project.cells()[0]["facts"]["sanitizer_version"], "2026.1.0.0", "{debugger}");
        assert!(transcript(&project).contains("before first instrumented"), "{debugger}");
    }
    run("image");
    assert_eq!(project.each("reason")[0], "the sandbox has no compute-sanitizer");
}

#[test]
fn the_sanitizers_scenarios_run_only_when_asked_for() {
    let plans_it = |args: &[&str]| {
        let plan = Project::new().run(&[&["plan", "--json"], args]).exits(0);
        plan.stdout.contains("sanitizer-racecheck")
    };
    let not_asked: [&[&str]; 3] = [&[], &["--scenario=s*"], &["--tag=front-ends"]];
    assert_eq!(not_asked.map(plans_it), [false; 3]);
    let asked: [&[&str]; 2] = [&["--tag=Sanitizer"], &["--scenario=*", "--scenario=sanitizer-*"]];
    assert_eq!(asked.map(plans_it), [true; 2]);
}

#[test]
fn a_scenario_that_only_expects_a_clean_run_brings_one_with_a_planted_fault() {
    let project = project("");
    let clean = "kernel = 'checked.cu'\ntags = ['own']\nsteps = [{ sanitize = 'memcheck' }]";
    project.write("own/checked.toml", clean);
    let plan = project.run(&[&["plan", "--json", "--scenario=checked"]]).exits(0).stdout;
    assert!(plan.contains("sanitizer-memcheck") && !plan.contains("sanitizer-racecheck"), "{plan}");
}

#[test]
fn a_pass_of_a_scenario_that_was_not_asked_for_is_not_lost() {
    let project = Project::with_own_scenarios("");
    project.behaving("plain", "well", 42);
    let entry = |when: &str| format!("[[entry]]\nwhen = {{ {when} }}\noutcome = 'pass'\n");
    let names = ["sanitizer-memcheck", "cupy-kernel"];
    let baseline = names.map(|name| entry(&format!("scenario = '{name}'"))).concat();
    project.write("warpcheck-baseline.toml", &baseline);
    assert!(!project.run(&[&RUN]).exits(0).stdout.contains("matches no cell"));
    project.run(&[&["accept", "warpcheck-out"]]).exits(0);
    assert!(names.iter().all(|name| project.read("warpcheck-baseline.toml").contains(name)));

    // Once its tag is asked for, a stack that has gone is missed as any other is.
    project.write(
        "warpcheck.toml",
        project.read("warpcheck.toml").replace("['own']\n[l", "['own', 'sanitizer']\n[l"),
    );
    let gone = entry("scenario = 'sanitizer-core', toolkit = '11.8'");
    project.write("warpcheck-baseline.toml", entry("scenario = 'cupy-kernel'") + &gone);
    project.run(&[&RUN]).exits(4);
    let lost = &project.result()["unplanned"];
    assert!(lost.as_array().unwrap().len() == 1 && lost.to_string().contains("sanitizer-core"));
}
