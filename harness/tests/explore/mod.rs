//! `explore` with the real nvcc, g++ and cuda-gdb. Only the last test needs a GPU.

mod programs;

use std::os::unix::fs::PermissionsExt;

use camino::Utf8PathBuf;
use rstest::rstest;
use serde_json::Value;

use crate::common::{PROGRAM, Project, Ran, cache, checkout};

const ON_HOST: &str = "explore --build host --sandbox host --toolkit 12.4 --allow-skips --out out";

impl Project {
    /// warpcheck with no GPU granted.
    fn explore(&self, line: &str) -> Ran {
        Ran::of(&self.command(&line.split(' ').collect::<Vec<_>>()).env("CUDA_VISIBLE_DEVICES", ""))
    }

    fn explored(&self) -> Value {
        serde_json::from_str(&self.read("out/run.json")).unwrap()
    }
}

#[rstest]
#[case("--seeds 5..5", "give a range")]
#[case("--seeds 7", "give a range")]
#[case("--seeds 0..1000000", "at most")]
#[case("--seeds 5..", "need --time-limit")]
#[case("--generator 1", "has the versions 2 to")]
#[case("--tag smoke", "runs no scenarios")]
#[case("--time-limit 1m --reduce-time 2m", "must be shorter")]
fn bad_options_are_refused(#[case] options: &str, #[case] why: &str) {
    Project::new().explore(&format!("explore {options}")).exits(2).says(why);
}

#[test]
fn the_logic_of_generated_programs_is_clean_under_the_sanitizers() {
    let project = Project::new();
    project.explore("explore --seeds 0..8 --build host --emit .").exits(0);
    for seed in 0..8 {
        let flags = "-w -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all";
        let script = format!("g++ {flags} {seed}.cpp && ASAN_OPTIONS=detect_leaks=0 ./a.out");
        let ran = Ran::of(&duct::cmd!("sh", "-c", script).dir(&project.root)).exits(0);
        assert!(ran.stdout.lines().count() > 32 && ran.stdout.ends_with("end\n"), "seed {seed}");
    }
}

#[test]
fn generated_programs_compile_with_nvcc_into_a_bundle_that_knows_its_seeds() {
    let project = Project::new();
    project
        .explore("bundle --seeds 1..5 --toolkit 12.4 --arch sm_80 --scenario break-in-kernel")
        .exits(0);
    project.explore("explore --bundle warpcheck.bundle --sandbox host --out out").exits(4);
    let run = project.explored();
    let cells = run["cells"].as_array().unwrap().iter();
    assert!(cells.map(|cell| &cell["scenario"]).eq(["seed-1", "seed-2", "seed-3", "seed-4"]));
}

/// The cuda-gdb 12.4 that a run has put into the cache.
fn real_debugger() -> Utf8PathBuf {
    let pattern = cache().join("*/entries/debugger-*/tree/bin/cuda-gdb");
    glob::glob(pattern.as_str())
        .unwrap()
        .flatten()
        .find(|path| crate::common::is_real_12_4(path))
        .unwrap()
        .try_into()
        .unwrap()
}

#[test]
fn an_honest_debugger_passes_and_a_lying_one_is_caught_reduced_and_blamed() {
    let project = Project::new();
    project.explore(&format!("{ON_HOST} --seeds 2..10 --jobs 2")).exits(0);
    let run = project.explored();
    assert!(run["values"]["right"].as_u64().unwrap() > 500, "{}", run["values"]);
    assert_eq!((&run["values"]["wrong"], &run["defects"]), (&0.into(), &Value::Array(Vec::new())));

    // Those of the generator's first version have more `bool`s, and must still be reduced.
    let on_host = format!("{ON_HOST} --generator 2");
    // Its version must be written before it exits, which a filter in the background cannot promise.
    let script = format!(
        "#!/bin/bash\n\
         [[ $* == *--version ]] && exec echo 'NVIDIA (R) cuda-gdb 12.5'\n\
         exec {} \"$@\" > >(exec sed -u 's/done,value=\"true\"/done,value=\"67\"/')\n",
        real_debugger()
    );
    let liar = project.write("liar/cuda-gdb", script);
    fs_err::set_permissions(liar, PermissionsExt::from_mode(0o755)).unwrap();
    let both = "--debugger 12.4 --debugger ./liar/cuda-gdb";
    project
        .explore(&format!("{on_host} --seeds 1..4 {both} --spread --reduce-time 0s"))
        .says("3 programs on 2 stacks");
    project.explore(&format!("{on_host} --seeds 10..11 {both} --reduce-time 0s")).exits(1);
    assert!(project.explored()["defects"][0]["shortfall"].is_string());
    let reduce_only = format!("{} {both} --reduce-only", ON_HOST.replace(" --build host", ""));
    project.explore(&reduce_only).exits(1);
    let found = &project.explored()["defects"][0];
    let keys = ["kind", "blame", "known", "is_confirmed", "shortfall"];
    let values = Value::from_iter(keys.map(|key| found[key].clone()));
    assert_eq!(values.to_string(), r#"["wrong-value","debugger",null,true,null]"#, "{found}");
    let folder = format!("out/{}", found["reproducer"].as_str().unwrap());
    assert_eq!(project.read(&format!("{folder}/kernel.cpp")).matches(" SEE(\"").count(), 1);
    assert!(project.read(&format!("{folder}/issue.md")).contains("seen      67"));

    // Two shards give their first reproducers the same name.
    project.write(
        "out/other.json",
        project.read("out/run.json").replace(r#""seed": 10"#, r#""seed": 11"#),
    );
    project.explore("merge out out/other.json out --out both").exits(1);
    assert_eq!(project.read("both/run.json").matches("reproducer").count(), 2);
    for copy in ["", "+"] {
        let copy = format!("{}{copy}/issue.md", folder.replacen("out", "both", 1));
        assert_eq!(project.read(&copy), project.read(&format!("{folder}/issue.md")));
    }

    project.write(
        "out/run.json",
        project.read("out/run.json").replace(r#""generator": 2"#, r#""generator": 0"#),
    );
    project.explore(&reduce_only).exits(2).says("one version of the generator");

    let own = format!("run --sandbox host --toolkit 12.4 --allow-skips --scenario-path {folder}");
    project.explore(&format!("{own} --scenario scenario")).exits(0);
}

#[rstest]
#[case::a_step_that_skips_its_call(9, "s/-exec-step$/-exec-next/", "lost stop after step")]
#[case::an_assignment_that_does_nothing(8, r"s/(v[0-9][^ ]*) = /\1 + /", "lost assignment to ")]
fn a_debugger_that_ignores_a_command_is_caught_and_reduced(
    #[case] seed: u64,
    #[case] filter: &str,
    #[case] signature: &str,
) {
    let (project, seeds) = (Project::new(), format!("--seeds {seed}..{}", seed + 1));
    project.explore(&format!("{ON_HOST} {seeds}")).exits(0);
    let script =
        format!("#!/bin/bash\nexec {} \"$@\" < <(exec sed -uE '{filter}')\n", real_debugger());
    let liar = project.write("liar/cuda-gdb", script);
    fs_err::set_permissions(liar, PermissionsExt::from_mode(0o755)).unwrap();
    project.explore(&format!("{ON_HOST} {seeds} --debugger ./liar/cuda-gdb")).exits(1);
    let found = &project.explored()["defects"][0];
    assert!(found["signature"].as_str().unwrap().starts_with(signature), "{found}");
    assert_eq!(
        (&found["is_confirmed"], &found["shortfall"]),
        (&true.into(), &Value::Null),
        "{found}"
    );

    let folder = format!("out/{}", found["reproducer"].as_str().unwrap());
    assert!(project.read(&format!("{folder}/kernel.cpp")).matches(" SEE(\"").count() <= 3);
    let own = format!("run --sandbox host --toolkit 12.4 --allow-skips --scenario-path {folder}");
    project.explore(&format!("{own} --scenario scenario")).exits(0);
}

#[test]
fn a_stored_run_names_the_command_that_still_makes_its_programs() {
    let project = Project::new();
    let stored = checkout("harness/tests/compat/v1-projects/gpu-explored");
    let run = project.warpcheck(&["report", stored.as_str(), "--format", "json"]).json();
    let command = run["scenarios"]["seed-264"]["build"][0].as_str().unwrap();
    Ran::of(&duct::cmd!("sh", "-c", command.replace("warpcheck", PROGRAM)).dir(&project.root))
        .exits(0);
    assert!(
        project.read("kernel.cu").starts_with("// Seed 264 of warpcheck's generator, version 2.")
    );
}

#[test]
fn findings_of_shared_sessions_outlive_an_interruption() {
    let project = Project::new();
    project.explore(&format!("{ON_HOST} --seeds 1..2")).exits(0);
    // It is honest about the first seed, which lets sessions share, and stops the run at the last,
    // once a finding has been kept.
    let script = format!(
        "#!/bin/bash\n\
         program=${{@: -1}}; seed=$(grep -ohsP 'Seed \\K\\d+' \"${{program%/*}}/kernel.cpp\")\n\
         [ \"$seed\" = 6 ] && until grep -qs wrong-value {0}/out/journal.jsonl; do sleep 0.1; done\n\
         [ \"$seed\" = 6 ] && kill $(cat {0}/pid)\n\
         [ \"$seed\" = 1 ] || lies='s/done,value=\"true\"/done,value=\"67\"/'\n\
         exec {1} \"$@\" > >(exec sed -u \"$lies\")\n",
        project.root,
        real_debugger()
    );
    let liar = project.write("liar/cuda-gdb", script);
    fs_err::set_permissions(liar, PermissionsExt::from_mode(0o755)).unwrap();
    let options = "--generator 2 --seeds 1..7 --jobs 2 --debugger ./liar/cuda-gdb";
    let line = format!("echo $$ > pid; exec {PROGRAM} {ON_HOST} {options}");
    let command = duct::cmd!("sh", "-c", line).dir(&project.root).env("CUDA_VISIBLE_DEVICES", "");
    Ran::of(&command).exits(1).says("the run was stopped").says("wrong bool");
    let program = &project.explored()["scenarios"]["seed-2-host"];
    assert!(program["build"][0].as_str().unwrap().contains("--seeds 2..3"), "{program}");
    assert!(!program.to_string().contains("SEE("), "{program}");
}

/// A search by the generator's version 2, whose faults have only signatures.
pub const OLD_SEARCH: &str = "harness/tests/explore/recordings/search-by-version-2.json.xz";
const STORED: &str = "results/explore";

fn with_old_search() -> Project {
    let packed = fs_err::read(checkout(OLD_SEARCH)).unwrap();
    let project = Project::new();
    project.write("out/run.json", liblzma::decode_all(&packed[..]).unwrap());
    project
}

#[rstest]
fn a_report_picks_out_the_new_fault_among_known_ones(
    #[values("markdown", "junit", "issue")] format: &str,
) {
    let report = with_old_search().warpcheck(&["report", "out", "--format", format]).stdout;
    let mut picked = report.lines().filter(|line| line.contains("known defects explain other"));
    let new = picked.next_back().unwrap();
    assert!(new.contains("unavailable 32-bit") && new.contains("expected 2809"), "{new}");
    assert!(picked.all(|line| line.contains("unavailable 16-bit")), "{report}");
}

#[test]
fn the_stored_search_has_each_reproducer_that_it_names() {
    let project = Project::new();
    let report = project.warpcheck(&["report", checkout(STORED).as_str(), "--format", "json"]);
    let run = report.json();
    assert!(!run["defects"].as_array().unwrap().is_empty());
    for defect in run["defects"].as_array().unwrap() {
        let folder = checkout(STORED).join(defect["reproducer"].as_str().unwrap());
        assert!(["kernel.cu", "session.gdb", "issue.md"].iter().all(|it| folder.join(it).exists()));
        let scenario = folder.join("scenario.toml");
        let listed = project.warpcheck(&["scenarios", "--scenario-path", scenario.as_str()]);
        listed.exits(0).says("A generated kernel");
    }
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_kernels_are_judged_in_many_lanes() {
    let project = Project::new();
    let line = "explore --seeds 0..8 --toolkit 12.4 --jobs 4 --reduce-time 0s --out out";
    let ran = project.warpcheck(&line.split(' ').collect::<Vec<_>>());
    assert!(matches!(ran.code, Some(0 | 1)), "{ran:?}");
    assert!(project.explored()["values"]["right"].as_u64().unwrap() > 5000, "{ran:?}");
}
