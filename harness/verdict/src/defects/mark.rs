//! Finds the defects that a cell shows.

use itertools::Itertools;
use warpcheck_core::catalogue::Cause;
use warpcheck_core::model::{Cell, DefectRelation, Note, Outcome};

use super::defect::{Coverage, Defect, Symptom, all};

/// The causes that are about one session. Any other means that more is wrong than a defect says.
pub const SESSION_CAUSES: [Cause; 6] = [
    Cause::WrongValue,
    Cause::ValueUnavailable,
    Cause::WrongStop,
    Cause::AttachFailed,
    Cause::DebuggerCrash,
    Cause::Unknown,
];

/// What the known defects say of one cell.
#[derive(Debug, Default)]
pub struct Marks {
    /// The first of the defects of its releases that explain every check that failed.
    pub excuse: Option<String>,
    /// Whether the cell may both pass and fail, because such a defect comes and goes.
    pub allows_flake: bool,
    pub notes: Vec<Note>,
    /// The defects that only look like the failure.
    pub evidence: Vec<Note>,
}

pub fn mark(defects: &[Defect], cell: &Cell) -> Marks {
    if !can_show_defects(cell) {
        return Marks::default();
    }
    let has_scenario = |it: &&Defect| it.shown_by.iter().any(|by| by.can_show_in(cell));
    let is_met =
        |it: &&Defect| cell.failed_checks().iter().any(|check| it.has_signature(cell, check));
    let defects = defects.iter().filter(|it| has_scenario(it) || is_met(it)).collect_vec();
    match cell.outcome() {
        Outcome::Pass => mark_pass(&defects, cell),
        outcome if outcome.is_failure() => mark_failure(&defects, cell),
        _ => Marks::default(),
    }
}

/// A planted fault must show, and a user's scenario may share no more than a built-in one's name.
fn can_show_defects(cell: &Cell) -> bool {
    cell.stack.condition.is_empty() && !cell.is_users_scenario
}

/// The failed checks that no defect explains, in a cell where defects explain the others.
pub fn left_over<'a>(defects: &[Defect], cell: &'a Cell) -> Vec<&'a str> {
    if cell.defect().is_some() || !can_show_defects(cell) {
        return Vec::new();
    }
    let matches = best_matches(&defects.iter().collect_vec(), cell);
    let checks = cell.failed_checks().iter().zip(matches);
    let left = checks.filter(|(_, best)| !best.is_some_and(|(_, it)| it.is_covered()));
    let left = left.map(|(check, _)| check.as_str()).collect_vec();
    if left.len() < cell.failed_checks().len() { left } else { Vec::new() }
}

/// The known defect that covers the stack of a generated kernel's cell, and has this signature.
pub fn explaining(cell: &Cell, signature: &str) -> Option<&'static Defect> {
    let mut covering = all().iter().filter(|it| it.coverage_of(&cell.facts).is_covered());
    covering.find(|it| cell.stack.condition.is_empty() && it.has_signature(cell, signature))
}

fn note(defect: &Defect, cell: &Cell, relation: DefectRelation) -> Note {
    Note::Defect { id: defect.id.clone(), release: release(defect, cell), relation }
}

fn mark_pass(defects: &[&Defect], cell: &Cell) -> Marks {
    let seen = defects.iter().filter(|it| it.coverage_of(&cell.facts) == Coverage::Seen);
    let did_not_show = |defect: &&Defect| {
        note(defect, cell, DefectRelation::DidNotShow { is_intermittent: defect.intermittent })
    };
    let comes_and_goes = |it: &&Defect| it.intermittent && it.coverage_of(&cell.facts).is_covered();
    Marks {
        allows_flake: defects.iter().any(comes_and_goes),
        notes: seen.map(did_not_show).collect(),
        ..Marks::default()
    }
}

/// For each failed check, the defect that explains it, or else one that only looks like it.
pub fn best_matches<'a>(
    defects: &[&'a Defect],
    cell: &Cell,
) -> Vec<Option<(&'a Defect, Coverage)>> {
    let best_match = |check: usize| {
        let showing = defects.iter().filter(|it| it.fits(cell, check));
        showing.map(|it| (*it, it.coverage_of(&cell.facts))).min_by_key(|(_, it)| !it.is_covered())
    };
    (0..cell.failed_checks().len()).map(best_match).collect()
}

fn mark_failure(defects: &[&Defect], cell: &Cell) -> Marks {
    let matches = best_matches(defects, cell);
    let is_explained = matches.iter().all(|one| one.is_some_and(|(_, it)| it.is_covered()));
    let found = matches.into_iter().flatten().unique_by(|(defect, _)| &defect.id).collect_vec();
    let mut marks = Marks {
        excuse: found.first().filter(|_| is_explained).map(|(defect, _)| defect.id.clone()),
        allows_flake: is_explained && found.iter().any(|(defect, _)| defect.intermittent),
        ..Marks::default()
    };
    for (defect, coverage) in found {
        let summary = defect.summary.clone();
        if coverage.is_covered() {
            let relation = DefectRelation::Explains {
                is_inferred: coverage != Coverage::Seen,
                explains_all: is_explained,
                summary,
                workaround: defect.workaround.clone(),
            };
            marks.notes.push(note(defect, cell, relation));
        } else {
            marks.evidence.push(note(defect, cell, DefectRelation::Resembles { summary }));
        }
    }
    marks
}

/// Such as `cuda-gdb 12.9.79`.
fn release(defect: &Defect, cell: &Cell) -> String {
    match defect.part.release_in(&cell.facts) {
        (None, _) => format!("a {} of unknown version", defect.part),
        (Some(version), _) if defect.build.is_some() => {
            format!("this build of {} {version}", defect.part)
        }
        (Some(version), _) => format!("{} {version}", defect.part),
    }
}

impl Defect {
    /// Whether the failed check of `cell` at `place` looks like this defect, in whatever release.
    fn fits(&self, cell: &Cell, place: usize) -> bool {
        let is_of_session = cell.cause().is_some_and(|cause| SESSION_CAUSES.contains(&cause));
        self.shown_by.iter().any(|by| by.is_in(cell, place))
            || is_of_session && self.has_signature(cell, &cell.failed_checks()[place])
    }
}

impl Symptom {
    /// A stored cell leaves some checks to a live program, and cannot show what only those show.
    pub fn can_show_in(&self, cell: &Cell) -> bool {
        self.scenario == cell.scenario
            && (cell.stack.is_stored() || !self.stored)
            && !self.checks.iter().all(|check| cell.live_checks.contains(check))
    }

    /// Whether the failed check of `cell` at `place` is this symptom.
    fn is_in(&self, cell: &Cell, place: usize) -> bool {
        // A hang or a crash ends a session, so it is that of the last check. Otherwise the cell's
        // cause is that of its first.
        let is_last = place + 1 == cell.failed_checks().len();
        let gave_cause = if cell.outcome() == Outcome::Fail { place == 0 } else { is_last };
        let cause = cell.cause().unwrap_or(Cause::Unknown);
        let has_cause = self.cause.map_or(SESSION_CAUSES.contains(&cause), |own| own == cause);
        self.can_show_in(cell)
            && self.checks.contains(&cell.failed_checks()[place])
            && (self.outcome == cell.outcome() || !is_last && self.outcome == Outcome::Fail)
            && (has_cause || !gave_cause)
    }
}
