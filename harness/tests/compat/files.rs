//! Today's binary opens each stored file whole, and does not rewrite it.

use itertools::Itertools;
use rstest::rstest;
use serde_json::Value;

use super::{FIRST, SECOND, contents, fixtures, warpcheck};
use crate::common::{Project, checkout};

pub fn stored(project: &Project, folder: &str) -> Value {
    serde_json::from_str(&project.read(&format!("{folder}/run.json"))).unwrap()
}

/// Asserts that `new` has every key and value of `old`. It may have more keys.
#[track_caller]
fn assert_keeps(old: &Value, new: &Value, path: &str) {
    match (old, new) {
        (Value::Object(old), Value::Object(new)) => {
            for (key, value) in old {
                assert!(new.contains_key(key), "{path}.{key} is lost");
                assert_keeps(value, &new[key], &format!("{path}.{key}"));
            }
        }
        (Value::Array(old), Value::Array(new)) if old.len() == new.len() => {
            old.iter().zip(new).for_each(|(old, new)| assert_keeps(old, new, &format!("{path}[]")));
        }
        // The command that makes a seed's program has to name the generator that was then the only one.
        (Value::String(old), Value::String(new)) if path.ends_with(".build[]") => {
            assert_eq!(*old, new.replace(" --generator 2", ""), "at {path}");
        }
        _ => assert_eq!(old, new, "at {path}"),
    }
}

#[track_caller]
pub fn assert_unchanged(release: &str, project: &Project, folder: &str) {
    let original = contents(&checkout(release).join(folder));
    assert!(contents(&project.root.join(folder)) == original, "{folder} was rewritten");
}

/// Each cell as `scenario outcome verdict`.
pub fn results(run: &Value) -> Vec<String> {
    let words = |cell: &Value| {
        ["scenario", "outcome", "verdict"].map(|key| cell[key].as_str().unwrap()).join(" ")
    };
    run["cells"].as_array().unwrap().iter().map(words).sorted().collect()
}

/// The run in `folder`, with the text of each transcript in place of its path.
fn with_transcripts(project: &Project, folder: &str) -> Value {
    let inline = |holder: &mut Value| {
        if let Some(path) = holder["transcript"].as_str() {
            holder["transcript"] = project.read(&format!("{folder}/{path}")).into();
        }
    };
    let mut run = stored(project, folder);
    for cell in run["cells"].as_array_mut().unwrap() {
        if cell.get("transcript").is_some() {
            inline(cell);
        }
        let tries = cell.get_mut("tries").and_then(Value::as_array_mut);
        tries.into_iter().flatten().for_each(inline);
    }
    run
}

#[rstest]
#[case(FIRST, "run")]
#[case(FIRST, "gpu-run")]
#[case(FIRST, "interrupted")]
#[case(SECOND, "run")]
#[case(SECOND, "explored")]
#[case(SECOND, "gpu-defects")]
#[case(SECOND, "gpu-explored")]
fn a_run_survives_report_and_merge(#[case] release: &str, #[case] folder: &str) {
    let project = fixtures(release);
    let printed = warpcheck(&project, &format!("report {folder} --format json")).exits(0).json();
    // The one change is that a variable's value is no longer published.
    let redacted = |run: Value| -> Value {
        serde_json::from_str(&run.to_string().replace("GREETING=hello", "GREETING=VALUE")).unwrap()
    };
    assert_keeps(&redacted(stored(&project, folder)), &printed, "");

    warpcheck(&project, &format!("merge {folder} --out merged"));
    let mut original = redacted(with_transcripts(&project, folder));
    original["warpcheck"] = env!("CARGO_PKG_VERSION").into();
    assert_keeps(&original, &with_transcripts(&project, "merged"), "");
    assert_unchanged(release, &project, folder);
}

#[test]
fn an_interrupted_run_shows_its_finished_and_its_missing_cells() {
    let project = fixtures(FIRST);
    warpcheck(&project, "report interrupted")
        .exits(0)
        .says("Failed: 1 new failure. Also incomplete: 1 cell missing");
}

#[test]
fn a_killed_run_is_opened_and_is_not_green() {
    let project = fixtures(FIRST);
    let run = warpcheck(&project, "report killed --format json").exits(0).json();
    let planned = ["cells", "missing"].iter().flat_map(|key| run[key].as_array().unwrap());
    let planned = planned.map(|cell| &cell["scenario"]).collect_vec();
    assert_eq!(planned, ["a-right", "b-wrong", "c-waits"]);
    assert_eq!(run["missing"].as_array().unwrap().last().unwrap()["scenario"], "c-waits");
    assert_unchanged(FIRST, &project, "killed");
}

#[rstest]
fn accepting_the_run_again_changes_neither_the_baseline_nor_the_snapshot(
    #[values(FIRST, SECOND)] release: &str,
) {
    let project = fixtures(release);
    warpcheck(&project, "accept run --config project/warpcheck.toml").exits(0);
    assert_unchanged(release, &project, "project");
}

/// The lock file and the bundle's program are for x86-64.
#[cfg(target_arch = "x86_64")]
mod on_x86_64 {
    use super::*;
    use crate::common::Ran;
    use crate::compat::command;
    use crate::doctor::machine::installed;

    const RUN: &str = "run --config project/warpcheck.toml --allow-skips --out again";

    #[test]
    fn the_project_runs_on_its_locked_releases_and_is_judged_as_before() {
        let project = fixtures(FIRST);
        warpcheck(&project, RUN).exits(0);
        let run = stored(&project, "again");
        let expected =
            ["first-device skipped untested", "first-fail fail known", "first-pass pass ok"];
        assert_eq!(results(&run), expected);
        let first = stored(&project, "run");
        for (old, new) in (1..3).map(|at| (&first["cells"][at], &run["cells"][at])) {
            assert_keeps(&old["stack"], &new["stack"], "stack");
            assert_eq!(old["facts"]["toolkit_version"], new["facts"]["toolkit_version"]);
            assert_eq!(new["facts"]["debugger_version"], "12.4.127");
        }
        assert_unchanged(FIRST, &project, "project");

        let edit = |name: &str, from: &str, to: &str| {
            let name = format!("project/{name}");
            project.write(&name, project.read(&name).replace(from, to));
        };
        edit("scenarios/first-fail.toml", "11", "10");
        warpcheck(&project, RUN).exits(5);
        edit("accepted/first-pass.snap", "in: sum", "in: other");
        warpcheck(&project, RUN).exits(1).says("-   in: other");
    }

    fn run_bundle(project: &Project, more: &str) -> Ran {
        let path = format!("{}/bin:/usr/bin:/bin", installed(&["cuda-gdb=13.2.20"]));
        let line = format!("run --bundle first.bundle --allow-skips {more}");
        let cache = project.root.join("cache");
        Ran::of(&command(project, &line).env("PATH", path).env("WARPCHECK_CACHE", cache))
    }

    #[test]
    fn the_bundle_runs_and_is_judged_by_the_baseline_that_it_holds() {
        let project = fixtures(FIRST);
        run_bundle(&project, "--out again").exits(0);
        assert_eq!(results(&stored(&project, "again")), ["a-right pass ok", "b-wrong fail known"]);
    }

    /// Nothing shows that these cells hold for this machine. `--resume` may refuse or run them again.
    #[rstest]
    fn resume_takes_over_no_cell_from_another_machine(
        #[values("interrupted", "killed")] folder: &str,
    ) {
        let project = fixtures(FIRST);
        let ran = run_bundle(&project, &format!("--resume --out {folder}"));
        if ran.code == Some(2) {
            ran.says("cannot resume");
            assert_unchanged(FIRST, &project, folder);
        } else {
            ran.exits(0);
            let results = results(&stored(&project, folder));
            assert_eq!(results, ["a-right pass ok", "b-wrong fail known"]);
        }
    }
}
