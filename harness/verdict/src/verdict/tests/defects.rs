//! Verdicts of the cells that show a known defect.

use rstest::rstest;
use warpcheck_core::catalogue::{Cause, Distro, Finding};
use warpcheck_core::model::{Cell, Mismatch, Outcome, Run, StepResult, StoredCell, Verdict};
use warpcheck_session::scenario::CONTROL;

use super::{cell, expecting};
use crate::verdict::record::is_recorded;
use crate::verdict::{Comparisons, finish};

/// A cell that fails as `step-moves-focus` says, judged against `entries`.
fn moved_focus(debugger: &str, entries: &str) -> Cell {
    let mut cell =
        StoredCell { scenario: "step-into".into(), ..cell("host", Outcome::Fail).into() };
    cell.facts.debugger_version = Some(debugger.into());
    cell.findings = vec![Finding::new(Cause::WrongStop, Distro::Other)];
    cell.failed_checks = vec!["step: stop".into()];
    let seen = "a stop on the device in affine at calls.cu:10, block (0,0,0), thread (0,0,0), \
                reason end-stepping-range";
    let (check, expected) = ("step: stop".into(), "thread (6,0,0)".into());
    let failure =
        Some(Mismatch { check, expected, seen: seen.into(), cause: None, suspects: Vec::new() });
    cell.steps = vec![StepResult { step: "step".into(), seconds: 0.0, failure }];
    let cell = Cell::from(cell);
    expecting(entries).judge(cell.into_observed())
}

#[rstest]
#[case("12.9.79", "", Verdict::Known, true)]
#[case::it_came_back("13.2.20", "", Verdict::New, false)]
#[case::the_users_entry_wins("12.9.79", "{ outcome = 'pass' }", Verdict::Regressed, false)]
#[case("12.9.79", "{ outcome = 'hang', cause = 'unknown' }", Verdict::Changed, false)]
fn a_defect_is_known_with_no_entry_and_accept_writes_none(
    #[case] debugger: &str,
    #[case] entries: &str,
    #[case] verdict: Verdict,
    #[case] needs_no_entry: bool,
) {
    let cell = moved_focus(debugger, entries);
    assert_eq!((cell.verdict(), cell.defect().is_some()), (verdict, debugger == "12.9.79"));
    assert_eq!(is_recorded(&expecting(entries).baseline, &cell), needs_no_entry);
}

#[rstest]
#[case("host", Outcome::Pass, Verdict::Known)]
#[case("host", Outcome::Hang, Verdict::New)]
#[case::never_ran("host", Outcome::Skipped, Verdict::New)]
#[case::only_on_another_stack("12.2", Outcome::Pass, Verdict::New)]
fn a_defect_excuses_nothing_unless_the_plain_kernel_stopped(
    #[case] debugger: &str,
    #[case] plain: Outcome,
    #[case] verdict: Verdict,
) {
    let control = StoredCell { scenario: CONTROL.into(), ..cell(debugger, plain).into() };
    let mut run = Run { cells: vec![moved_focus("12.9.79", ""), control.into()], ..Run::default() };
    finish(&mut run, Comparisons::OfThisRun);
    let cells = run.cells;
    assert_eq!(cells[0].notes().is_empty(), verdict == Verdict::New);
    assert_eq!(
        (cells[0].verdict(), cells[0].defect().is_some()),
        (verdict, verdict == Verdict::Known)
    );
}

fn plain(debugger: &str, outcome: Outcome) -> Cell {
    StoredCell { scenario: CONTROL.into(), ..cell(debugger, outcome).into() }.into()
}

#[rstest]
#[case::a_shard_has_other_passes(vec![cell("host", Outcome::Pass)], Verdict::Known)]
#[case(vec![cell("host", Outcome::Pass), plain("host", Outcome::Fail)], Verdict::New)]
#[case::another_stack_is_dead(vec![plain("host", Outcome::Pass), plain("12.2", Outcome::Fail)], Verdict::Known)]
fn other_cells_speak_for_a_stack_only_where_the_plain_kernel_does_not(
    #[case] others: Vec<Cell>,
    #[case] verdict: Verdict,
) {
    let mut run =
        Run { cells: [vec![moved_focus("12.9.79", "")], others].concat(), ..Run::default() };
    finish(&mut run, Comparisons::OfThisRun);
    assert_eq!(run.cells[0].verdict(), verdict);
}

#[test]
fn an_excuse_comes_back_when_the_run_is_finished_again_with_a_control_that_passed() {
    let control = StoredCell { scenario: CONTROL.into(), ..cell("host", Outcome::Hang).into() };
    let excused = moved_focus("12.9.79", "");
    let mut run = Run { cells: vec![excused.clone(), control.into()], ..Run::default() };
    finish(&mut run, Comparisons::OfThisRun);
    run.cells[1] = plain("host", Outcome::Pass);
    finish(&mut run, Comparisons::OfThisRun);
    assert_eq!(serde_json::json!(run.cells[0]), serde_json::json!(excused));
}
