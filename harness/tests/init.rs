//! `init`, and the shell steps of the workflows that it writes.

use rstest::rstest;
use serde_json::Value;

use crate::common::{PROGRAM, Project, Ran};

const GITHUB: &str = ".github/workflows/warpcheck.yml";
const GITLAB: &str = ".gitlab/warpcheck.yml";

#[test]
fn a_first_scenario_is_found_with_no_edit() {
    let project = Project::new();
    project.warpcheck(&["init"]).exits(0);
    project.warpcheck(&["plan", "--tag=smoke"]).exits(0);
    project.warpcheck(&["new-scenario", "mine"]).exits(0).says("warpcheck run --scenario mine");
    project.warpcheck(&["plan", "--scenario=mine"]).exits(0);
}

#[test]
fn no_file_of_the_users_is_changed() {
    let project = Project::new();
    let theirs = ["scenarios/traffic.toml", ".gitlab-ci.yml", GITHUB];
    for path in theirs {
        project.write(path, "cars = 3");
    }
    project.warpcheck(&["init", "--ci=github"]).exits(2).says("already exists");
    assert!(!project.root.join("warpcheck.toml").exists());
    project.warpcheck(&["init"]).exits(0).says("commented out");
    project.warpcheck(&["plan", "--tag=smoke"]).exits(0);

    project.write("warpcheck.toml", "cars = 3");
    project.warpcheck(&["init", "--ci=gitlab"]).exits(0).says(&format!("local: {GITLAB}"));
    for path in theirs.into_iter().chain(["warpcheck.toml"]) {
        assert_eq!(project.read(path), "cars = 3");
    }
    assert!(!project.root.join("scenarios/.gitkeep").exists());
}

/// A wheel whose command starts the program under test. `ci/release/check.sh` tries the real one.
fn commit_wheel(project: &Project) {
    let script = format!("#!/bin/sh\nexec '{PROGRAM}' \"$@\"\n");
    project.write_program("wheel/warpcheck-1.data/scripts/warpcheck", script);
    for (name, text) in [
        ("METADATA", "Metadata-Version: 2.1\nName: warpcheck\nVersion: 1\n"),
        ("WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: py3-none-any\n"),
        ("RECORD", ""),
    ] {
        project.write(&format!("wheel/warpcheck-1.dist-info/{name}"), text);
    }
    let pack = "mkdir wheels && cd wheel && zip -qr ../wheels/warpcheck-1-py3-none-any.whl .";
    project.start("sh", &["-c", pack]).run().unwrap();
}

/// The shell text that installs warpcheck, that runs it, and that writes the reports.
fn steps(project: &Project, service: &str) -> [String; 3] {
    let read = |path: &str| serde_yaml::from_str::<Value>(&project.read(path)).unwrap();
    let texts = |list: &Value, key: &str| -> Vec<String> {
        let items = list.as_array().unwrap().iter();
        items.filter_map(|it| Some(it.pointer(key)?.as_str()?.to_owned())).collect()
    };
    if service == "github" {
        return texts(&read(GITHUB)["jobs"]["warpcheck"]["steps"], "/run").try_into().unwrap();
    }
    let job = &read(read(".gitlab-ci.yml")["include"][0]["local"].as_str().unwrap())["warpcheck"];
    let mut script = texts(&job["script"], "");
    let run = script.pop().unwrap();
    [script.join("\n"), run, texts(&job["after_script"], "").join("\n")]
}

#[rstest]
#[case("github", "summary.md")]
#[case("gitlab", "warpcheck.xml")]
fn the_workflow_works_as_written(#[case] service: &str, #[case] report: &str) {
    let project = Project::new();
    project.warpcheck(&["init", "--ci", service]).exits(0).says("WARPCHECK_WHEELS");
    project.write("warpcheck.toml", project.read("warpcheck.toml") + "scenarios = ['backtrace']\n");
    let [install, run, publish] = steps(&project, service);
    let step = |text: &str| {
        // The test decides whether the runner has a GPU, whatever this machine has.
        let text = text.replace("nvidia-smi", "stand-in-smi").replace("0x10de", "no-vendor");
        let runner = r#"export RUNNER_TEMP=$PWD/temp GITHUB_PATH=path GITHUB_STEP_SUMMARY=summary.md
            touch path; PATH=$(head -n 1 path):$PWD/driver:$PATH"#;
        let shell = project.start("bash", &["-ec", &format!("{runner}\n{text}")]);
        Ran::of(
            &shell.env("CI", "true").env("CUDA_VISIBLE_DEVICES", "").env_remove("WARPCHECK_WHEELS"),
        )
    };

    step(&install).exits(2).says("Commit warpcheck's wheel");
    commit_wheel(&project);
    step(&install).exits(0);
    step(&run).exits(0);
    step(&publish).exits(0);
    let result: Value = serde_json::from_str(&project.read("warpcheck-out/run.json")).unwrap();
    let cell = &result["cells"][0];
    assert_eq!([&cell["stack"]["driver"], &cell["outcome"]], ["stored", "pass"]);
    assert!(project.read("warpcheck.html").contains("backtrace"));
    assert!(project.read(report).contains("stored"));
    assert!(project.read("warpcheck.lock").contains("cuda-gdb"));

    // A runner that has a driver and has lost its GPU must not pass on stored stops.
    project.write_program("driver/stand-in-smi", "#!/bin/sh\nexit 9\n");
    step(&run).exits(4);
}
