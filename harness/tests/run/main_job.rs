//! The main job, from toolkits to the matrix.

use itertools::Itertools;

use super::QUICK;
use crate::common::{Project, Ran};
use crate::first_pages::{README, commands};

#[test]
fn with_no_config_and_no_gpu_two_toolkits_run_in_containers_and_the_rest_is_skipped() {
    let project = Project::new();
    let in_readme =
        commands(README).into_iter().find(|it| it.starts_with("warpcheck run")).unwrap();
    let ran = project
        .run(&[&in_readme.split(' ').skip(1).collect_vec()])
        .exits(0)
        .says("Nothing ran on a GPU");
    assert!(ran.stdout.lines().chain(ran.stderr.lines()).count() <= 40, "{ran:?}");
    assert!(ran.stdout.lines().all(|line| line.chars().count() <= 80 && !line.contains('\x1b')));
    let (stored, live): (Vec<_>, Vec<_>) =
        project.cells().into_iter().partition(|cell| cell["stack"]["driver"] == "stored");
    assert!(stored.iter().filter(|cell| cell["outcome"] == "pass").count() >= 100);
    let (skipped, passed): (Vec<_>, Vec<_>) =
        live.into_iter().partition(|cell| cell["needs_gpu"] == true);
    assert!(skipped.len() >= 60);
    for cell in skipped {
        assert_eq!((&cell["outcome"], &cell["verdict"]), (&"skipped".into(), &"untested".into()));
        assert!(cell["reason"].as_str().unwrap().contains("GPU"));
    }
    assert!(passed.len() >= 4);
    for cell in passed.iter().filter(|cell| cell["stack"]["toolkit"] != "host") {
        if cell["scenario"] == "host-gdbserver" && cell["stack"]["toolkit"] == "12.4" {
            assert_eq!(cell["defect"], "gdbserver-crashes-at-start");
            let package = &cell["findings"][0]["damaged"]["package"];
            assert_eq!(package, "conda-forge cuda-gdb-12.4.127-hda18ab6_2");
            continue;
        }
        if cell["scenario"] == "host-python" && cell["outcome"] == "unsupported" {
            assert!(cell["reason"].as_str().unwrap().contains("needs a debugger with Python"));
            continue;
        }
        if cell["scenario"] == "host-dap" && cell["outcome"] == "unsupported" {
            assert!(cell["reason"].as_str().unwrap().contains("it needs"));
            continue;
        }
        assert_eq!(
            (&cell["outcome"], &cell["stack"]["sandbox"]),
            (&"pass".into(), &"container".into())
        );
        let version = cell["facts"]["debugger_version"].as_str().unwrap();
        assert!(version.starts_with(cell["stack"]["toolkit"].as_str().unwrap()));
        assert!(cell["snapshot_diff"].is_null(), "{}", cell["snapshot_diff"]);
        let transcript =
            project.read(&format!("warpcheck-out/{}", cell["transcript"].as_str().unwrap()));
        assert!(transcript.contains("Reading symbols from /warpcheck/"));
    }
    project.run(&[&["run", "--toolkit", "12.4", "--tag", "smoke"]]).exits(4);
}

#[test]
fn a_program_built_without_device_debug_information_fails_with_that_cause() {
    let project = Project::new();
    project
        .run(&[&QUICK, &["--condition", "no-device-debug"]])
        .exits(1)
        .says("no-device-debug-info");
    assert_eq!(project.each("outcome"), ["fail", "pass"]);
}

#[test]
fn conditions_that_need_no_gpu_are_diagnosed() {
    let project = Project::new();
    let chosen =
        ["--condition", "none", "--condition", "no-debugger", "--condition", "read-only-tmpdir"];
    project
        .run(&[&["conditions", "--toolkit", "13.2", "--scenario", "host-stop"], &chosen[..4]])
        .exits(0)
        .says("debugger-not-found");
    // A stop on the host does not notice this one, and the command must say so.
    let unnoticed = ["conditions", "--scenario", "host-stop", "--condition", "no-gpu-visible"];
    project.run(&[&unnoticed]).exits(1).says("NOT NOTICED");
    project.run(&[&["conditions"], &chosen]).exits(4).says("untested");
}

#[test]
fn shards_merge_into_the_unsharded_run() {
    let project = Project::new();
    // Only a run that is not sharded adds the stored stops by itself.
    let whole = Vec::from_iter(
        "run --allow-skips --driver host --driver stored --toolkit 12.4 --tag smoke".split(' '),
    );
    let outcomes =
        || project.each("scenario").into_iter().zip(project.each("outcome")).sorted().collect_vec();
    project.run(&[&whole]).exits(0);
    let expected = outcomes();
    for shard in ["1", "2", "3"] {
        project.run(&[&whole, &["--shard", &format!("{shard}/3"), "--out", shard]]).exits(0);
    }
    project.run(&[&["merge", "1", "2", "3", "--out", "warpcheck-out", "--allow-skips"]]).exits(0);
    assert_eq!(outcomes(), expected);
}

#[test]
fn a_bundle_runs_with_an_empty_cache_no_network_and_no_project_files() {
    let (maker, runner) = (Project::with_own_scenarios(""), Project::new());
    maker.behaving("mine", "well", 42);
    let bundle = runner.root.join("nightly.bundle");
    maker.run(&[&["bundle", "--arch", "sm_80", "--out", bundle.as_str()]]).exits(0);
    assert!(maker.read("warpcheck.lock").contains("cuda-gdb"));
    drop(maker);

    let command = runner.without_gpu(&["run", "--allow-skips", "--bundle", "nightly.bundle"]);
    let offline = command.env("WARPCHECK_CHANNEL", runner.root.join("no-channel"));
    Ran::of(&offline.env("WARPCHECK_CACHE", runner.root.join("cache"))).exits(0);
    assert_eq!(
        (runner.each("scenario"), runner.each("outcome")),
        (vec!["mine".into()], vec!["pass".into()])
    );
}

#[test]
fn a_prebuilt_program_is_debugged_and_its_arguments_stay_text() {
    let project = Project::with_own_scenarios("");
    let build = duct::cmd!("g++", "-g", "-x", "c++", "behave.cu", "-o", "my program");
    build.dir(project.root.join("own")).run().unwrap();
    let argument = r#"$(exit 1) "x" ; *"#;
    let scenario = format!(
        "program = 'my program'\nkernel = 'behave.cu'\ntags = ['own']\nneeds.gpu = false\n\
         unprivileged = true\nargs = ['{argument}']\nsteps = [{{ break = '@end' }}, \
         {{ run = true, stops = {{ at = '@end' }}, output = 'argument={argument}' }}, \
         {{ print = '(int) getuid() != 0', is = true }}]"
    );
    project.write("own/prebuilt.toml", scenario);
    project.run(&[&["run", "--allow-skips"]]).exits(0);
    assert_eq!(project.each("outcome"), ["pass"]);
}

#[test]
fn a_new_scenario_compiles_and_the_bug_reports_reproducer_is_plain_cuda_gdb() {
    let project = Project::new();
    project.run(&[&["new-scenario", "mine"]]).exits(0).says("--scenario-path scenarios");
    project.run(&[&["new-scenario", "mine"]]).exits(2).says("already exists");
    assert!(project.read("scenarios/scenario.schema.json").contains("finish-program"));
    let selection = ["--scenario-path", "scenarios", "--scenario", "mine", "--toolkit", "12.4"];
    project.run(&[&["bundle", "--arch", "sm_80"], &selection]).exits(0);
    project.run(&[&["run", "--allow-skips"], &selection]).exits(0);
    let script = &project.result()["scenarios"]["mine"]["script"];
    assert!(script.as_array().unwrap().contains(&"break mine.cu:7".into()), "{script}");
}

#[test]
fn bisect_finds_a_change_between_real_debuggers_and_steps_round_a_missing_release() {
    let project = Project::with_own_scenarios("tries = 1");
    // The command came with the GDB that 12.4 is built on.
    let steps = "steps = [{ console = 'show print nibbles', shows = 'off' }]";
    project.write(
        "own/new.toml",
        format!("kernel = 'behave.cu'\ntags = ['own']\nneeds.gpu = false\n{steps}"),
    );
    let bisect = ["bisect", "--axis", "debugger", "--scenario", "new"];
    let found = project.run(&[&bisect, &["--bad", "12.2", "--good", "12.4"]]).exits(0);
    let said =
        found.says("12.3               not available").says("warpcheck-bisect/issue.md").stdout;
    let answer = "The last bad debugger is 12.2, and the first good one is 12.4.\n";
    assert!(said.starts_with(answer) && said.lines().count() < 12, "{said}");
    assert!(project.read("warpcheck-bisect/issue.md").contains("show print nibbles"));
    project
        .run(&[&bisect, &["--good", "12.2", "--bad", "12.4"]])
        .exits(2)
        .says("12.2 was given as good");
}

#[test]
fn completions_and_the_manual_cover_the_commands() {
    let project = Project::new();
    project.warpcheck(&["completions", "bash"]).exits(0).says("--allow-skips");
    project.warpcheck(&["man"]).exits(0).says(".TH warpcheck");
    project.warpcheck(&["man", "--dir", "man1"]).exits(0);
    assert!(project.read("man1/warpcheck-run.1").contains("resume"));
}

#[test]
fn bisect_names_a_damaged_package_and_not_the_release() {
    let project = Project::new();
    let bisect = "bisect --axis debugger --bad 12.4 --good 12.9 --toolkit 12.4 --sandbox host \
        --scenario host-gdbserver";
    project
        .run(&[&Vec::from_iter(bisect.split_whitespace())])
        .exits(0)
        .says(
            "is bad because conda-forge cuda-gdb-12.4.127-hda18ab6_2 has a damaged cuda-gdbserver",
        )
        .says("no fault of NVIDIA's release");
    let title = "# conda-forge cuda-gdb-12.4.127-hda18ab6\\_2 has a damaged cuda-gdbserver";
    assert!(project.read("warpcheck-bisect/issue.md").starts_with(title));
}
