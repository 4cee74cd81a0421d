//! What the controls of a user's failed checks come to. Only a check that a defect's workaround has
//! cured is that defect's.

use itertools::Itertools;
use warpcheck_core::catalogue::{Cause, Distro, Finding};
use warpcheck_core::model::{
    Amendment, Cell, DefectRelation, Facts, Mismatch, Note, Outcome, Proven,
};
use warpcheck_session::session::Triggers;

use super::{Marks, note, standing};
use crate::defects::symptom::mismatch;
use crate::defects::trigger::Covering;
use crate::defects::{Coverage, Defect, Part, all, current_id};

/// Nothing says which compiler made a prebuilt program, so there a control alone decides.
pub(super) fn coverage(defect: &Defect, facts: &Facts) -> Coverage {
    match defect.part.release_in(facts) {
        (None, _) if defect.part == Part::Compiler => Coverage::Inferred,
        _ => defect.coverage_of(facts),
    }
}

/// The id of the defect whose workaround has cured `check`. Nothing is cured in a cell that has a
/// cause beyond its checks, such as a program that fails with no debugger too.
pub(super) fn cured_by<'a>(cell: &'a Cell, check: &str) -> Option<&'a str> {
    let causes = cell.result.findings().iter().map(|finding| finding.cause);
    let is_only_checks = cell.outcome() == Outcome::Fail && causes.eq([Cause::ScenarioMismatch]);
    Some(current_id(&mismatch(cell, check)?.cured().filter(|_| is_only_checks)?.defect))
}

pub(super) fn mark(defects: &[Defect], cell: &Cell) -> Marks {
    let find = |id: &str| {
        let defect = defects.iter().find(|it| it.id == current_id(id))?;
        coverage(defect, &cell.facts).is_covered().then_some(defect)
    };
    let (mut cured, mut open) = (Vec::new(), Vec::new());
    for check in cell.failed_checks() {
        let Some(failed) = mismatch(cell, check) else { return Marks::default() };
        match cured_by(cell, check).and_then(find) {
            Some(defect) => cured.push((defect, failed)),
            None => open.push(failed),
        }
    }
    let explains = |defect: &Defect| DefectRelation::Explains {
        standing: standing(defect, coverage(defect, &cell.facts), cell),
        explains_all: open.is_empty(),
        summary: defect.summary.clone(),
        workaround: defect.advice(&cell.facts),
    };
    let named = cured.iter().map(|(defect, _)| *defect).unique_by(|it| &it.id);
    let notes = named.map(|defect| note(defect, cell, explains(defect))).collect();

    let news = open.iter().filter(|it| !cured.is_empty() && it.suspects.is_empty());
    let mut evidence = news.map(|it| Note::NewFailure((*it).clone())).collect_vec();
    for failed in cell.steps.iter().filter_map(|step| step.failure.as_ref()) {
        evidence.extend(failed.suspects.iter().filter_map(|suspect| {
            let (defect, check) = (find(&suspect.defect)?, failed.check.clone());
            let relation = match suspect.proven {
                Proven::NoControl => DefectRelation::Suspected {
                    check,
                    summary: defect.summary.clone(),
                    workaround: defect.advice(&cell.facts),
                },
                _ => DefectRelation::Tested { check, suspect: suspect.clone() },
            };
            Some(note(defect, cell, relation))
        }));
    }
    let excuse = cured.first().filter(|_| open.is_empty());
    let finding = match excuse {
        // The advice for these causes is the same on every distribution.
        Some((defect, failed)) => {
            let cause = failed.cause.unwrap_or(Cause::CommandFailed);
            let summary =
                format!("Your scenario is right, and meets the known defect {}.", defect.id);
            Some(Finding {
                summary,
                ..Finding::new(cause, Distro::Other).fixed_by(defect.advice(&cell.facts))
            })
        }
        None => undecided(cell, &open, find),
    };
    Marks {
        excuse: excuse.map(|(defect, _)| defect.id.clone()),
        allows_flake: excuse.is_some() && cured.iter().any(|(defect, _)| defect.intermittent),
        notes,
        amendment: Amendment { finding: finding.map(Box::new), evidence },
    }
}

/// The finding that names both sides, if every check that is open fits a defect and had no control.
fn undecided<'a>(
    cell: &Cell,
    open: &[&Mismatch],
    find: impl Fn(&str) -> Option<&'a Defect>,
) -> Option<Finding> {
    let finding = cell.finding_as_judged().filter(|it| it.cause == Cause::ScenarioMismatch)?;
    let untested = |failed: &&Mismatch| {
        let mut suspects = failed.suspects.iter().filter(|it| it.proven == Proven::NoControl);
        suspects.find_map(|it| find(&it.defect))
    };
    let defects: Vec<_> = open.iter().map(untested).collect::<Option<_>>()?;
    let ids = defects.iter().map(|it| &it.id).unique().join(" or ");
    let summary = format!(
        "Either your scenario does not fit its program, or it meets the known defect {ids}. No \
         workaround could be applied here to tell which."
    );
    let fix = format!(
        "Check the expected value by other means. If it is right: {}",
        defects.first()?.advice(&cell.facts)
    );
    Some(Finding { summary, evidence: Vec::new(), ..finding.clone().fixed_by(fix) })
}

impl Defect {
    /// The defects that a user's scenario can meet on a stack.
    pub fn suspects_on(facts: &Facts) -> impl Triggers + use<> {
        Covering(all().iter().filter(|it| coverage(it, facts).is_covered()).collect())
    }

    /// The workaround, and the nearest releases that were seen to be right.
    pub fn advice(&self, facts: &Facts) -> String {
        let (own, _) = self.part.release_in(facts);
        let (older, newer): (Vec<_>, Vec<_>) =
            self.right.iter().partition(|it| own.as_ref().is_some_and(|own| *it < own));
        let Self { workaround, part, .. } = self;
        match newer.into_iter().min().or(older.into_iter().max()) {
            Some(right) => {
                format!("{workaround} The nearest release that is right is {part} {right}.")
            }
            None => format!("{workaround} No release of {part} is known to be right."),
        }
    }
}
