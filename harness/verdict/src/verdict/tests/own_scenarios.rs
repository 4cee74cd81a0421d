//! Verdicts of a user's scenario whose failed checks were put to controls.

use rstest::rstest;
use warpcheck_core::catalogue::{Cause, Distro, Finding};
use warpcheck_core::model::Proven::{self, Cured, NoControl, NotCured};
use warpcheck_core::model::{
    Cell, Mismatch, Outcome, Run, StepResult, StoredCell, Suspect, Verdict,
};

use super::{cell, expecting};
use crate::verdict::{Comparisons, finish};

const WIDE: &str = "wide-caller-values-wrong";

/// A read for each of `controls`. With `None`, it has passed.
fn reads(debugger: &str, controls: &[Option<Proven>]) -> StoredCell {
    let mut cell = StoredCell { is_users_scenario: true, ..cell(debugger, Outcome::Fail).into() };
    cell.facts.debugger_version = Some(debugger.into());
    let finding = Finding::new(Cause::ScenarioMismatch, Distro::Other);
    cell.findings = vec![Finding { suspected: Some(Cause::WrongValue), ..finding }];
    for (number, proven) in controls.iter().enumerate() {
        let check = format!("print v{number}");
        let failure = proven.map(|proven| Mismatch {
            check: check.clone(),
            expected: "1".into(),
            seen: "6".into(),
            cause: Some(Cause::WrongValue),
            suspects: vec![Suspect { defect: WIDE.into(), proven, control: None, seen: None }],
        });
        cell.failed_checks.extend(proven.map(|_| check.clone()));
        cell.steps.push(StepResult { step: check, seconds: 0.0, failure });
    }
    cell
}

/// The first cell, as it is read back from a finished run.
fn judged(cells: Vec<StoredCell>, entries: &str) -> Cell {
    let judge = |cell| expecting(entries).judge(Cell::from(cell).into_observed());
    let mut run = Run { cells: cells.into_iter().map(judge).collect(), ..Run::default() };
    finish(&mut run, Comparisons::OfThisRun);
    serde_json::from_value(serde_json::json!(run.cells[0])).unwrap()
}

#[rstest]
#[case(&[Cured, Cured], Verdict::Known, "Your scenario is right")]
#[case(&[NotCured], Verdict::New, "Your scenario does not fit")]
#[case(&[Cured, NotCured], Verdict::New, "Your scenario does not fit")]
#[case(&[NoControl, NotCured], Verdict::New, "Your scenario does not fit")]
#[case(&[Cured, NoControl], Verdict::New, "or it meets the known defect wide-caller")]
fn only_a_cure_of_every_check_is_known(
    #[case] controls: &[Proven],
    #[case] verdict: Verdict,
    #[case] summary: &str,
) {
    let cell = judged(vec![reads("13.0", &Vec::from_iter(controls.iter().copied().map(Some)))], "");
    assert_eq!((cell.verdict(), cell.defect().is_some()), (verdict, verdict == Verdict::Known));
    assert_eq!(cell.cause().unwrap().blames_user(), verdict == Verdict::New);
    assert!(cell.findings()[0].summary.contains(summary), "{:?}", cell.findings());
}

#[test]
fn a_defect_where_the_baseline_has_a_pass_is_named_and_red() {
    let cell = judged(vec![reads("13.0", &[Some(Cured)])], "{ outcome = 'pass' }");
    assert_eq!((cell.verdict(), cell.defect()), (Verdict::Regressed, Some(WIDE)));
    assert!(
        cell.findings()[0].fix.ends_with("The nearest release that is right is cuda-gdb 12.9.")
    );
}

#[rstest]
#[case::a_planted_fault(|it: &mut StoredCell| it.stack.condition = "no-backend".into())]
#[case::a_right_release(|it: &mut StoredCell| it.facts.debugger_version = Some("12.9".into()))]
#[case::a_later_hang(|it: &mut StoredCell| it.outcome = Outcome::Hang)]
#[case::a_failing_program(|it: &mut StoredCell| it.findings.push(Finding::new(Cause::ProgramFailed, Distro::Other)))]
fn a_cure_excuses_nothing_else(#[case] change: fn(&mut StoredCell)) {
    let mut cell = reads("13.0", &[Some(Cured)]);
    change(&mut cell);
    assert_eq!(judged(vec![cell], "").verdict(), Verdict::New);
}

#[test]
fn a_cured_check_that_passes_elsewhere_does_not_clear_the_scenario_of_another() {
    let cells =
        [reads("13.0", &[Some(Cured), Some(NotCured)]), reads("12.9", &[None, Some(NotCured)])];
    assert_eq!(judged(cells.into(), "").cause(), Some(Cause::ScenarioMismatch));
}
