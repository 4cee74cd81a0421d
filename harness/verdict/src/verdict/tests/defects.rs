//! Verdicts of the cells that show a known defect.

use rstest::rstest;
use warpcheck_core::catalogue::{Cause, Distro, Finding};
use warpcheck_core::model::{Cell, Outcome, Verdict};

use super::{cell, expecting};
use crate::verdict::record::is_recorded;
use crate::verdict::withdraw_excuses;

/// A cell that fails as `step-moves-focus` says, judged against `entries`.
fn moved_focus(debugger: &str, entries: &str) -> Cell {
    let mut cell = Cell { scenario: "step-into".into(), ..cell("host", Outcome::Fail) };
    cell.facts.debugger_version = Some(debugger.into());
    cell.findings = vec![Finding::new(Cause::WrongStop, Distro::Other)];
    cell.failed_checks = vec!["step: stop".into()];
    expecting(entries).judge(&mut cell);
    cell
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
#[case::on_another_stack("12.2", Outcome::Fail, Verdict::Known)]
fn a_defect_excuses_nothing_where_the_plain_kernel_fails(
    #[case] debugger: &str,
    #[case] plain: Outcome,
    #[case] verdict: Verdict,
) {
    let mut cells = [moved_focus("12.9.79", ""), cell(debugger, plain)];
    withdraw_excuses(&mut cells, "s");
    assert_eq!(
        (cells[0].verdict(), cells[0].defect().is_some()),
        (verdict, verdict == Verdict::Known)
    );
}
