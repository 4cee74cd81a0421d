//! Secrets are planted wherever a user can put text, and looked for in all that is published.

use camino::Utf8Path;
use serde_json::Value;

use crate::common::{self, Project, Ran};

const SOURCE: &str = r#"#include <stdio.h>
#include <stdlib.h>
const char *password = "PLANTED_source";
int answer = 1;
int main(int count, char **words) {
  while (count-- > 1) puts(words[count]);
  printf("%s %s %s\n", getenv("HF_TOKEN"), getenv("SITE"), getenv("ODD"));
  fflush(stdout);
  return 0; // @end
}
"#;

const SCENARIO: &str = r#"about = "See https://bob:PLANTED_about@wiki.example/a"
tags = ["own"]
needs.gpu = false
setup = "true -u bob:PLANTED_setup; export LICENSE_KEY=PLANTED_export"
args = ["--api-key", "PLANTED_option", "--password=PLANTED_joined", "HOME/data.bin"]
env = { HF_TOKEN = "PLANTED_token", SITE = "PLANTED_site", ODD = "PLANTED_\"odd' ü\\", LEVEL = "1" }
steps = [
  { console = "set environment LATE PLANTED_console" },
  { break = "@end" },
  { run = true, stops = { at = "@end" }, output = "PLANTED_site" },
  { console = "show environment", shows = "LEVEL=1" },
  { console = "shell true -H 'Authorization: Bearer PLANTED_shell'" },
  { print = "password", matches = "PLANTED_source" },
  { print = 'sizeof("PLANTED_token") - 13', is = ANSWER },
]
"#;

const CONFIG: &str = r#"# The proxy's password is PLANTED_comment.
scenario-paths = ["own"]
[matrix]
toolkits = ["13.2"]
tags = ["own"]
[build-args]
REGISTRY_TOKEN = "PLANTED_build_argument"
"#;

/// The user's name is in the path of the home folder, and so of every file of the project.
const HOME: &str = "people/PLANTED_user";

struct Planted(Project);

impl Planted {
    fn new() -> Self {
        let project = Project::new();
        let home = project.root.join(HOME);
        let write = |name: &str, text: &str| project.write(&format!("{HOME}/{name}"), text);
        write("warpcheck.toml", CONFIG);
        write("own/m.cu", SOURCE);
        write("p/m.c", &SOURCE.replace("PLANTED_source", "PLANTED_token"));
        let scenario = |name: &str, target: &str, answer: &str| {
            let text = SCENARIO.replace("HOME", home.as_str()).replace("ANSWER", answer);
            let is_project = target.starts_with("project");
            let text =
                if is_project { text.replace("PLANTED_source", "PLANTED_token") } else { text };
            write(&format!("own/{name}.toml"), &format!("{target}\n{text}"));
        };
        let kernel = "kernel = 'm.cu'\nbuild.flags = ['-DAPI_KEY=PLANTED_flag']";
        let built = |end: &str| {
            let command = format!(
                "set -x; true -u bob:PLANTED_build; SEAT=PLANTED_seat gcc -g m.c -o m{end}"
            );
            format!("project = '../p'\nprogram = 'm'\nbuild.command = '{command}'")
        };
        scenario("fails", kernel, "2");
        scenario("passes", &built(""), "1");
        scenario("unbuilt", &built("; false"), "1");
        Self(project)
    }

    fn warpcheck(&self, args: &[&str]) -> Ran {
        Ran::of(&self.command(args))
    }

    fn command(&self, args: &[&str]) -> duct::Expression {
        let home = self.0.root.join(HOME);
        let command =
            self.0.without_gpu(args).env("HOME", &home).env("CI_JOB_TOKEN", "PLANTED_job");
        command.env("WARPCHECK_CACHE", common::cache())
    }

    fn run(&self, more: &[&str]) -> Ran {
        let config = format!("--config={}/{HOME}/warpcheck.toml", self.0.root);
        self.warpcheck(&[&["run", "--allow-skips", "--sandbox=host", &config], more].concat())
    }
}

#[track_caller]
fn assert_clean(what: &str, text: &str) {
    let leaks: Vec<_> = text.lines().filter(|line| line.contains("PLANTED")).take(5).collect();
    assert!(leaks.is_empty(), "{what} holds {leaks:#?}");
}

#[track_caller]
fn assert_clean_folder(folder: &Utf8Path) {
    let entries = walkdir::WalkDir::new(folder).into_iter().map(Result::unwrap);
    let files: Vec<_> = entries.filter(|entry| entry.file_type().is_file()).collect();
    assert!(!files.is_empty(), "{folder} is empty");
    for file in files {
        let name = file.path().strip_prefix(folder).unwrap().display().to_string();
        assert_clean(&name, &format!("{name}\n{}", fs_err::read_to_string(file.path()).unwrap()));
    }
}

fn assert_clean_reports(planted: &Planted, run: &str) {
    for format in ["text", "markdown", "html", "junit", "json"] {
        let report = planted.warpcheck(&["report", run, "--format", format]);
        assert!(report.stdout.contains("fails"), "{format}: {report:?}");
        assert_clean(format, &report.stdout);
    }
    planted.warpcheck(&["merge", run, "--out", "merged"]);
    assert_clean_folder(&planted.0.root.join("merged"));
}

#[test]
fn nothing_that_is_published_holds_a_planted_secret() {
    let planted = Planted::new();
    let (project, home) = (&planted.0, planted.0.root.join(HOME));
    let ran = planted.run(&["--runner=https://bob:PLANTED_runner@ci.example"]).exits(1);
    assert_eq!(project.each("outcome"), ["fail", "pass", "fail"], "{ran:?}");
    assert_clean("the terminal", &ran.stdout);
    assert_clean_folder(&project.root.join("warpcheck-out"));
    assert_clean_reports(&planted, "warpcheck-out");
    assert!(project.read("warpcheck-out/run.json").contains("set environment LEVEL=1"));

    // What is accepted is redacted too, and still agrees with the next run and with a reused one.
    planted.run(&[]).exits(1);
    let config = format!("--config={home}/warpcheck.toml");
    planted.warpcheck(&["accept", "warpcheck-out", &config]).exits(0);
    assert_clean_folder(&home.join("snapshots"));
    for name in ["warpcheck-baseline.toml", "warpcheck.lock"] {
        assert_clean(name, &project.read(&format!("{HOME}/{name}")));
    }
    planted.run(&[]).exits(0);
    assert_eq!(project.each("verdict"), ["known", "ok", "known"]);
    planted.run(&["--reuse=warpcheck-out", "--out=again"]).exits(0);
    assert!(project.read("again/run.json").contains("\"reused\""));

    // The bug report needs a failure that is not the user's own.
    let mut run = project.result();
    run["cells"][0]["findings"] = Value::Array(Vec::new());
    project.write("warpcheck-out/run.json", run.to_string());
    let issue = planted.warpcheck(&["report", "warpcheck-out", "--format=issue", "--cell=fails"]);
    assert_clean("the bug report", &issue.exits(0).says("HF_TOKEN=VALUE").stdout);
}

#[test]
fn labels_and_doctors_report_hold_no_home_folder_and_no_login() {
    let planted = Planted::new();
    let debugger = planted.0.write_program(&format!("{HOME}/bin/cuda-gdb"), "#!/bin/sh\nexit 1\n");
    let ran = planted.run(&["--scenario=passes", "--debugger", debugger.as_str()]);
    assert_eq!(planted.0.cells()[0]["stack"]["debugger"], "~/bin/cuda-gdb", "{ran:?}");
    assert_clean_folder(&planted.0.root.join("warpcheck-out"));

    let image = "--image=bob:PLANTED_image@registry.invalid/a:1";
    let plan = planted.warpcheck(&["plan", "--sandbox=container", "--toolkit=13.2", image]);
    assert_clean("the plan", &plan.says("SECRET@registry.invalid/a:1").stdout);

    for format in [&["--json"][..], &["--verbose"]] {
        let program = ["--", debugger.as_str(), "--password", "PLANTED_doctor"];
        let doctor = planted.command(&[&["doctor"], format, &program].concat());
        let report = Ran::of(&doctor.env("TMPDIR", debugger.parent().unwrap()));
        assert_clean("doctor's report", &report.says("~/bin").stdout);
    }
}

#[test]
fn a_run_of_an_earlier_release_is_redacted_in_reports_and_merges() {
    let planted = Planted::new();
    planted.run(&["--scenario=fails"]).exits(1);
    let mut run = planted.0.result();
    run.as_object_mut().unwrap().remove("is_redacted");
    run["cells"][0]["stack"]["debugger"] = "/home/PLANTED_other/bin/cuda-gdb".into();
    let unredact =
        |text: String| text.replace("VALUE", "PLANTED_old").replace("SECRET", "PLANTED_key");
    let transcript = format!("warpcheck-out/{}", run["cells"][0]["transcript"].as_str().unwrap());
    planted.0.write(&transcript, unredact(planted.0.read(&transcript)));
    run["scenarios"]["fails"]["sources"] = serde_json::json!({});
    planted.0.write("warpcheck-out/run.json", unredact(run.to_string()));
    assert!(planted.0.read(&transcript).contains("PLANTED_old"));
    assert_clean_reports(&planted, "warpcheck-out");
}

#[test]
fn a_bundle_takes_only_what_its_scenarios_spell_out_and_says_so() {
    let planted = Planted::new();
    let config = format!("--config={}/{HOME}/warpcheck.toml", planted.0.root);
    let scenarios = ["--scenario=fails", "--scenario=passes"];
    let bundle = [&["bundle", &config, "--arch=sm_90", "--out=b.bundle"], &scenarios[..]].concat();
    let said = "holds passes as it is written, with the values of HF_TOKEN, LEVEL, ODD, SITE, and";
    planted.warpcheck(&bundle).exits(0).says(said).says("build argument REGISTRY_TOKEN");
    let unpack = "mkdir b && zstd -dc --long=27 b.bundle | tar -xC b";
    planted.0.start("sh", &["-c", unpack]).run().unwrap();
    assert_clean("the index", &planted.0.read("b/warpcheck-bundle.json").replace(',', "\n"));
    let packed = planted.0.start("grep", &["-rlF", "\"is_narrowed\"", "b/content"]).read().unwrap();
    let mut packed: Value = serde_json::from_str(&planted.0.read(&packed)).unwrap();
    assert!(packed["scenarios"][0]["document"]["text"].take().to_string().contains("PLANTED_site"));
    packed["scenarios"][0]["sources"].take();
    packed["scenarios"][1]["document"]["text"].take();
    packed["scenarios"][1]["sources"].take();
    assert_clean("the packed config", &serde_json::to_string_pretty(&packed).unwrap());

    fs_err::remove_dir_all(planted.0.root.join(HOME)).unwrap();
    planted.0.run(&[&["run", "--allow-skips", "--sandbox=host", "--bundle=b.bundle"]]).exits(1);
    assert_eq!(planted.0.each("outcome"), ["fail", "pass"]);
    assert!(planted.0.each("snapshot")[1].contains("at: m.c @end"));
}
