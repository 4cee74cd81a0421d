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
fn the_whole_list_has_a_line_for_each_defect() {
    let project = Project::new();
    let count = project.warpcheck(&["defects", "--json"]).exits(0).json().as_array().unwrap().len();
    let listing = project.warpcheck(&["defects"]).exits(0).stdout;
    assert!(listing.starts_with(&format!("{count} known defects, the worst first.")), "{listing}");
    assert_eq!(listing.lines().filter(|line| line.starts_with("  ")).count(), count);
}

#[rstest]
#[case(&["optimized", "out"], "inner-block-byte-lost", "step-moves-focus")]
#[case(&["wrong value", "--debugger", "12.9"], "step-moves-focus", "wide-caller-values-wrong")]
fn words_find_the_defects_of_a_release(
    #[case] args: &[&str],
    #[case] id: &str,
    #[case] other: &str,
) {
    let listing = Project::new().warpcheck(&[&["defects"], args].concat()).exits(0).stdout;
    assert!(listing.contains(id) && !listing.contains(other), "{listing}");
}

#[test]
fn an_upgrade_leads_with_its_new_wrong_answers() {
    let project = Project::new();
    let text = project.warpcheck(&["defects", "--from", "12.9", "--to", "13.2"]).exits(0).stdout;
    assert!(text.lines().nth(2).unwrap().starts_with("  wide-caller-values-wrong: "), "{text}");
    assert!(text.lines().count() <= 20 && text.lines().all(|line| line.len() <= 80), "{text}");
}

#[rstest]
#[case::the_toolkit(&[], true, true)]
#[case::only_nvcc(&["--debugger", "12.9"], false, true)]
#[case::only_cuda_gdb(&["--toolkit", "12.4"], true, false)]
fn a_flag_keeps_its_part_out_of_an_upgrade(
    #[case] flags: &[&str],
    #[case] of_debugger: bool,
    #[case] of_compiler: bool,
) {
    let args = [&["defects", "--from", "12.9", "--to", "13.2", "--json"], flags].concat();
    let lost = Project::new().warpcheck(&args).exits(0).json()["lost"].to_string();
    let ids = ["wide-caller-values-wrong", "referenced-local-has-no-symbol"];
    assert_eq!(ids.map(|id| lost.contains(id)), [of_debugger, of_compiler]);
}

#[rstest]
#[case(&["--from", "12.9"], "--to")]
#[case(&["--from", "12.9", "--to", "580"], "both be drivers")]
#[case(&["--from", "580", "--to", "590", "--driver", "580"], "keep every part")]
fn an_upgrade_needs_two_releases_of_one_kind(#[case] args: &[&str], #[case] why: &str) {
    Project::new().warpcheck(&[&["defects"], args].concat()).exits(2).says(why);
}

#[test]
fn a_driver_gets_its_debugger_first() {
    let text = Project::new().warpcheck(&["defects", "--driver", "580"]).exits(0).stdout;
    assert!(text.starts_with("On driver 580, use cuda-gdb "), "{text}");
}

#[rstest]
#[case("scoped-enums-mangled", &["cosmetic", "When a value is read", "sees `_ZN5Reach3farE`", "print (int) slope"])]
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
fn a_runs_table_has_a_column_for_each_release_that_it_tried() {
    let run = concat!(env!("CARGO_MANIFEST_DIR"), "/results/reference");
    let table = Project::new().warpcheck(&["report", run, "--format", "defects"]).exits(0).stdout;
    let row = table.lines().find(|row| row.starts_with("| referenced-local-has-no-symbol"));
    assert!(table.contains("| 13.2.51 | 13.3.73 | 13.4.92 | 13.5.79 |"), "{table}");
    assert!(row.unwrap().ends_with("| WRONG | WRONG | WRONG | ok |"), "{table}");
}
