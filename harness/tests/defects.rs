//! `warpcheck defects`.

use rstest::rstest;

use crate::common::Project;

#[rstest]
#[case(&["--debugger", "12.9.79"], Some("seen"))]
#[case(&["--toolkit", "12.8"], Some("inferred"))]
#[case(&["--toolkit", "12.9", "--debugger", "13.2"], None)]
#[case(&["--driver", "580"], None)]
fn a_release_lists_the_defects_that_cover_it(
    #[case] args: &[&str],
    #[case] coverage: Option<&str>,
) {
    let listed = Project::new().warpcheck(&[&["defects", "--json"], args].concat()).exits(0).json();
    let defect = listed.as_array().unwrap().iter().find(|one| one["id"] == "step-moves-focus");
    assert_eq!(defect.map(|defect| defect["coverage"].as_str().unwrap()), coverage);
}

#[test]
fn the_whole_list_has_workarounds_and_the_table_by_release() {
    let listing = Project::new().warpcheck(&["defects"]).exits(0);
    listing.says("step-moves-focus: ").says("  workaround  ").says("| cuda-gdb ");
}

#[rstest]
#[case("scoped-enums-mangled", &["cosmetic", "sees `_ZN5Reach3farE`", "print (int) slope"])]
#[case("strings-read-empty", &["was merged into raw-write-lost", "raw-write-lost: "])]
#[case("focus-not-nearest", &["was withdrawn", "section 13.7"])]
fn an_id_gives_its_defect_in_full_or_what_became_of_it(#[case] id: &str, #[case] words: &[&str]) {
    let project = Project::new();
    let shown = project.warpcheck(&["defects", id]).exits(0).stdout;
    let shown = shown.split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(words.iter().all(|word| shown.contains(word)), "{shown}");
    assert_eq!(project.warpcheck(&["defects", id, "--json"]).exits(0).json()[0]["id"], id);
}

#[test]
fn an_unknown_id_gets_the_nearest_one() {
    Project::new().warpcheck(&["defects", "raw-write-lots"]).exits(2).says("`raw-write-lost`");
}

#[rstest]
#[case("535.261.03", false)]
#[case("595", true)]
fn a_driver_with_no_such_flag_has_no_defect_of_it(#[case] driver: &str, #[case] has_it: bool) {
    let listed = Project::new().warpcheck(&["defects", "--driver", driver]).exits(0);
    assert_eq!(listed.stdout.contains("skip-abort-loses-error"), has_it);
}

#[rstest]
#[case("read-enums", &["break-in-kernel", "read-enums"])]
#[case("read-unions", &["read-unions"])]
#[case("host-gdbserver", &["host-gdbserver"])]
fn the_plain_kernel_runs_wherever_a_defect_needs_it(#[case] asked: &str, #[case] runs: &[&str]) {
    let args = ["plan", "--json", "--driver", "host", "--toolkit", "13.2", "--scenario", asked];
    let plan = Project::new().warpcheck(&args).exits(0).json();
    let cells = plan.get("cells").unwrap_or(&plan).as_array().unwrap();
    assert_eq!(cells.iter().map(|cell| &cell["scenario"]).collect::<Vec<_>>(), runs);
}

#[test]
fn a_release_is_a_version() {
    Project::new().warpcheck(&["defects", "--debugger", "latest"]).exits(2).says("not a version");
}

#[test]
fn the_readme_shows_the_table_of_the_reference_run() {
    let run = concat!(env!("CARGO_MANIFEST_DIR"), "/results/reference");
    let ran = Project::new().warpcheck(&["report", run, "--format", "defects"]);
    assert!(ran.stdout.contains("| WRONG |"), "{ran:?}");
    assert!(include_str!("../../README.md").contains(&ran.stdout), "{}", ran.stdout);
}
