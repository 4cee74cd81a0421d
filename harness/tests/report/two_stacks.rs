//! `diff RUN --from … --to …`.

use rstest::rstest;
use serde_json::{Value, json};

use super::runs::{crash, pass, run, save};
use crate::common::{Project, Ran, checkout};

fn of_reference(arguments: &str) -> Ran {
    let run = checkout("results/reference");
    Project::new()
        .warpcheck(&Vec::from_iter(["diff", run.as_str()].into_iter().chain(arguments.split(' '))))
}

const UPGRADE: &str = "--from debugger=12.9 --from toolkit=12.4 --to debugger=toolkit --to toolkit=13.2 --to driver=host";

#[test]
fn a_real_upgrade_is_told_in_a_few_lines_with_wrong_answers_first() {
    let text = of_reference(UPGRADE).exits(1).says("cuda-gdb 12.9.79").says("13.2.20").stdout;
    let place = |words| text.find(words).unwrap_or_else(|| panic!("no {words} in {text}"));
    assert!(
        text.lines().count() <= 20 && place("wide-caller-values-wrong") < place("Fixed"),
        "{text}"
    );

    let json = of_reference(&format!("{UPGRADE} --json")).exits(1).json();
    let lost = json["lost"].as_array().unwrap();
    assert!(lost.iter().any(|it| it["id"] == "wide-caller-values-wrong" && it["seen"] == true));
}

#[rstest]
#[case("--from debugger=12.9 --to debugger=13.2", "stacks, and must select one")]
#[case("--from debugger=13.1 --to debugger=13.2", "--to driver=compat:590")]
#[case("--from debugger=11.8 --to debugger=12.9", "--from debugger=11.8 selects no stack")]
#[case("--from debugger=13.1 --to debugger=13.1.115", "the same stack")]
#[case("--from debuger=12.9 --to debugger=13.1", "did you mean `debugger`?")]
#[case("--from debugger=12.9", "--to")]
#[case("other --from debugger=12.9 --to debugger=13.1", "cannot be used with")]
fn a_selection_that_is_not_one_stack_is_refused(#[case] arguments: &str, #[case] why: &str) {
    of_reference(arguments).exits(2).says(why);
}

/// Compares the driver `old` with the driver `new`.
fn of_cells(cells: Vec<Value>, options: &[&str]) -> Ran {
    let project = Project::new();
    save(&project, "night", run(1, cells));
    project
        .warpcheck(&[&["diff", "night", "--from=driver=old", "--to=driver=new"], options].concat())
}

fn showing(defect: &str, driver: &str, scenario: &str) -> Value {
    let mut cell = crash(driver, scenario);
    (cell["verdict"], cell["defect"]) = ("known".into(), defect.into());
    cell
}

#[test]
fn a_stack_that_cannot_debug_is_not_credited_with_fixes() {
    let plain = "break-in-kernel";
    let cells =
        vec![pass("old", plain), showing("step-moves-focus", "old", "a"), crash("new", plain)];
    let text = of_cells(cells, &[]).exits(1).says("cannot debug kernels").stdout;
    assert!(!text.contains("step-moves-focus"), "{text}");
}

#[rstest]
#[case::the_scenario_passes(true, "13.2.20", "gained", true)]
#[case::the_list_clears_the_release(false, "12.9.79", "gained", false)]
#[case::the_list_accuses_it(false, "13.2.20", "kept", false)]
fn a_defect_is_seen_to_be_gone_only_where_its_scenario_passes(
    #[case] has_run: bool,
    #[case] debugger: &str,
    #[case] list: &str,
    #[case] is_seen: bool,
) {
    let id = "wide-caller-values-wrong";
    let mut other = pass("new", if has_run { "a" } else { "b" });
    other["facts"]["debugger_version"] = debugger.into();
    let json = of_cells(vec![showing(id, "old", "a"), pass("old", "b"), other], &["--json"]).json();
    assert_eq!([&json[list][0]["id"], &json[list][0]["seen"]], [&json!(id), &json!(is_seen)]);
}

#[test]
fn failures_of_no_known_defect_match_their_snapshots() {
    let cells = || {
        vec![
            pass("old", "a"),
            crash("new", "a"),
            crash("old", "b"),
            pass("new", "b"),
            pass("new", "c"),
        ]
    };
    insta::assert_snapshot!("text", of_cells(cells(), &[]).exits(1).stdout);
    insta::assert_snapshot!("json", of_cells(cells(), &["--json"]).exits(1).stdout);
}

#[test]
fn stacks_with_no_scenario_in_common_are_not_called_alike() {
    of_cells(vec![pass("old", "a"), pass("new", "b")], &[])
        .exits(4)
        .says("0 scenarios ran on both");
}
