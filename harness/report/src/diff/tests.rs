use rstest::rstest;
use warpcheck_core::model::{Cell, Outcome, StoredCell, Verdict};
use warpcheck_core::support::Exit;

use super::*;
use crate::sample::{self, crashed, on, pass, skipped};

fn good() -> Cell {
    on("590.48", pass("host", "13.2", "break"))
}

fn compare(before: Vec<Cell>, after: Vec<Cell>) -> (Exit, String) {
    let (before, after) = (sample::run(before), sample::run(after));
    let diff = Diff::of(&before, &after);
    (diff.exit(), console::strip_ansi_codes(&diff.to_string()).into_owned())
}

fn snapshot(text: &str) -> Cell {
    Cell::from(StoredCell { snapshot: Some(text.into()), ..good().into() })
}

#[rstest]
#[case(good(), good(), Exit::Ok, "No change in 1 cell\n")]
#[case(crashed(good()), crashed(good()), Exit::Ok, "No change in 1 cell\n")]
#[case(good(), on("595.45", good()), Exit::Ok, "No change in 1 cell, with module_version")]
#[case(good(), crashed(good()), Exit::Found, "1 cell broke (backend-crash), with no recorded")]
#[case(
    good(),
    on("595.45", crashed(good())),
    Exit::Found,
    "1 cell broke (backend-crash), with module_version 590.48 -> 595.45, libcuda_sha256"
)]
#[case(
    pass("compat:590", "13.2", "break"),
    crashed(pass("compat:595", "13.2", "break")),
    Exit::Found,
    "1 cell broke (backend-crash), with driver compat:590 -> compat:595\n"
)]
#[case(crashed(good()), good(), Exit::Improved, "1 cell got fixed (backend-crash)")]
#[case(skipped(good()), crashed(good()), Exit::Found, "1 cell newly failed")]
#[case(good(), skipped(good()), Exit::Incomplete, "1 cell went untested (skipped)")]
#[case(skipped(good()), skipped(good()), Exit::Incomplete, "no cell was tested in both")]
#[case(good(), Cell::from(StoredCell { outcome: Outcome::Error, ..good().into() }), Exit::Trouble, "1 cell went untested")]
#[case(good(), Cell::from(StoredCell { verdict: Verdict::Flaky, ..good().into() }), Exit::Found, "1 cell changed (tries")]
#[case(
    crashed(good()),
    Cell::from(StoredCell { outcome: Outcome::Hang, ..crashed(good()).into() }),
    Exit::Found,
    "1 cell changed (crash, backend-crash -> hang, backend-crash)"
)]
#[case(snapshot("a\n"), snapshot("b\n"), Exit::Found, "1 cell gave another snapshot")]
#[case(snapshot("a\n"), good(), Exit::Found, "1 cell gave another snapshot")]
fn the_top_line_and_the_exit_code(
    #[case] before: Cell,
    #[case] after: Cell,
    #[case] exit: Exit,
    #[case] top: &str,
) {
    let (code, text) = compare(vec![before], vec![after]);
    assert!(text.starts_with(top), "{text}");
    assert_eq!(code, exit);
}

#[test]
fn a_changed_snapshot_is_shown() {
    let (_, text) = compare(vec![snapshot("line: 12\n")], vec![snapshot("line: 13\n")]);
    assert!(text.contains("    -line: 12\n    +line: 13\n"), "{text}");
}

#[test]
fn what_many_changes_share_is_said_once() {
    let cell = |at: usize| pass("host", "13.2", &format!("scenario-{at}"));
    let broken =
        |at| StoredCell { defect: Some(format!("defect-{at}")), ..crashed(cell(at)).into() };
    let before = (0..9).map(|at| on("590.48", cell(at))).collect();
    let (_, text) = compare(before, (0..9).map(|at| on("595.45", broken(at).into())).collect());
    let (top, rest) = text.split_once('\n').unwrap();
    assert!(top.starts_with("9 cells broke (backend-crash), with module_version"), "{top}");
    assert_eq!([rest.matches("driver=host").count(), rest.matches("595.45").count()], [1, 1]);
}

#[test]
fn a_stack_that_is_gone_is_not_green() {
    let (exit, text) = compare(vec![good(), pass("compat:590", "13.2", "break")], vec![good()]);
    assert_eq!(exit, Exit::Incomplete);
    assert!(text.contains("not in the later run") && text.contains("compat:590"), "{text}");
}

#[test]
fn hosts_under_one_key_are_each_compared_with_themselves() {
    let other = on("595.45", crashed(good()));
    let (exit, text) = compare(vec![good(), other.clone()], vec![other, good()]);
    assert_eq!((exit, text.as_str()), (Exit::Ok, "No change in 2 cells\n"));
}

#[test]
fn the_top_line_names_only_what_changed_where_it_broke() {
    let other = |version| on(version, pass("compat:latest", "13.2", "break"));
    let before = vec![good(), other("1.0")];
    let (_, text) = compare(before, vec![on("590.99", good()), crashed(other("2.0"))]);
    let (top, rest) = text.split_once('\n').unwrap();
    assert!(top.contains("1.0 -> 2.0") && !top.contains("590.99"), "{top}");
    assert!(rest.contains("590.48 -> 590.99 (1 stack)"), "{rest}");
}

#[test]
fn a_new_runner_does_not_stand_in_for_one_that_is_gone() {
    let runner = |name: &str| {
        let mut cell = StoredCell::from(good());
        cell.stack.runner = name.into();
        Cell::from(cell)
    };
    assert_eq!(compare(vec![runner("a")], vec![runner("b")]).0, Exit::Ok);
    let (exit, text) = compare(vec![good(), runner("a")], vec![good(), runner("b")]);
    assert!(exit == Exit::Incomplete && text.contains("runner=a"), "{text}");
}

#[test]
fn an_error_on_both_nights_is_not_green() {
    let error =
        Cell::from(StoredCell::new(pass("host", "13.2", "step").key(), Outcome::Error, true));
    assert_eq!(compare(vec![good(), error.clone()], vec![good(), error]).0, Exit::Trouble);
}

#[test]
fn another_failed_check_is_a_change() {
    let failing = |checks: &[&str]| {
        vec![Cell::from(StoredCell {
            failed_checks: checks.iter().map(|id| id.to_string()).collect(),
            ..crashed(good()).into()
        })]
    };
    assert_eq!(compare(failing(&["a"]), failing(&["a", "b"])).0, Exit::Found);
    assert_eq!(compare(failing(&[]), failing(&["a", "b"])).0, Exit::Ok);
}

#[test]
fn the_toolkit_is_not_blamed_for_a_prebuilt_program() {
    let prebuilt = |toolkit: &str| {
        let mut cell = StoredCell::from(good());
        cell.stack.toolkit = toolkit.into();
        cell.facts.toolkit_source = Some("a prebuilt program".into());
        Cell::from(cell)
    };
    let (_, text) = compare(vec![prebuilt("12.4")], vec![crashed(prebuilt("13.2"))]);
    assert!(text.starts_with("1 cell broke") && !text.contains("12.4 -> 13.2"), "{text}");
}

#[test]
fn a_pass_that_is_older_than_the_failure_is_no_fix() {
    let after = |ran| compare(vec![crashed(good())], vec![sample::reused(ran, good())]);
    assert_eq!(after("2025-12-31T00:00:00Z").0, Exit::Incomplete);
    assert_eq!(after("2026-01-02T00:00:00Z").0, Exit::Improved);
    let (exit, line) = compare(vec![good()], vec![sample::reused("2025-12-31T00:00:00Z", good())]);
    assert_eq!((exit, line.lines().next()), (Exit::Ok, Some("No change in 1 cell; 1 reused")));
}
