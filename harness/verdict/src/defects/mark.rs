//! Finds the defects that a cell shows.

mod own_scenario;

use itertools::Itertools;
use warpcheck_core::catalogue::{Cause, Distro, Finding};
use warpcheck_core::model::{Amendment, Cell, DefectRelation, Fault, Note, Outcome, Standing};
use warpcheck_session::scenario::Scenario;

use super::symptom::{mismatch, observed_cause, place_of_cause};
use super::{Coverage, Defect, Sign, all, fitting};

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
    /// The cause that the cell should lead with, the failures that are new beside known ones, and
    /// the defects that only look like the failure.
    pub amendment: Amendment,
}

/// A defect that a failed check looks like.
#[derive(Clone, Copy)]
struct Match<'a> {
    defect: &'a Defect,
    coverage: Coverage,
    cause: Cause,
}

fn explains(found: &Option<Match>) -> bool {
    found.is_some_and(|found| found.coverage.is_covered())
}

pub fn mark(defects: &[Defect], cell: &Cell) -> Marks {
    if !can_show_defects(cell) {
        return Marks::default();
    }
    match cell.outcome() {
        _ if cell.is_users_scenario => own_scenario::mark(defects, cell),
        Outcome::Pass => mark_pass(defects, cell),
        outcome if outcome.is_failure() => mark_failure(defects, cell),
        _ => Marks::default(),
    }
}

/// A planted fault must show.
pub fn can_show_defects(cell: &Cell) -> bool {
    cell.stack.condition.is_empty()
}

/// Whether a defect could excuse `scenario`, on a stack where the plain kernel stops.
pub fn needs_plain_kernel(scenario: &Scenario) -> bool {
    let mut symptoms = all().iter().flat_map(|defect| &defect.shown_by);
    scenario.needs_gpu && scenario.is_built_in() && symptoms.any(|it| it.scenario == scenario.name)
}

/// The failed checks that no defect explains, in a cell where defects explain the others.
pub fn left_over<'a>(defects: &[Defect], cell: &'a Cell) -> Vec<&'a str> {
    if cell.defect().is_some() || !can_show_defects(cell) {
        return Vec::new();
    }
    unexplained_beside_known(cell, &matches_in(defects, cell))
}

fn unexplained_beside_known<'a>(cell: &'a Cell, matches: &[Option<Match>]) -> Vec<&'a str> {
    if !matches.iter().any(explains) {
        return Vec::new();
    }
    let checks = cell.failed_checks().iter().zip(matches);
    checks.filter(|(_, found)| !explains(found)).map(|(check, _)| check.as_str()).collect()
}

/// The known defect that explains the fault with this signature, in a generated kernel's cell.
pub fn explaining(cell: &Cell, signature: &str) -> Option<&'static Defect> {
    if !cell.stack.condition.is_empty() || cell.peers().is_on_dead_stack {
        return None;
    }
    let mut covering = all().iter().filter(|it| it.coverage_in(cell).is_covered());
    covering.find(|it| it.explains_fault(cell, signature))
}

/// For each failed check, the defect that explains it, or else one that only looks like it.
pub fn best_matches<'a>(
    defects: &[&'a Defect],
    cell: &Cell,
) -> Vec<Option<(&'a Defect, Coverage)>> {
    let matches = matches_in(defects.iter().copied(), cell).into_iter();
    matches.map(|found| found.map(|it| (it.defect, it.coverage))).collect()
}

fn matches_in<'a>(
    defects: impl IntoIterator<Item = &'a Defect> + Clone,
    cell: &Cell,
) -> Vec<Option<Match<'a>>> {
    let best_match = |place: usize| {
        let matches = defects.clone().into_iter().filter_map(|defect| {
            // A user's scenario may share no more than a built-in one's name.
            if cell.is_users_scenario {
                let check = &cell.failed_checks()[place];
                let (coverage, cause) =
                    (own_scenario::coverage(defect, &cell.facts), cause_of_check(cell, check));
                return (own_scenario::cured_by(cell, check)? == defect.id).then_some(Match {
                    defect,
                    coverage,
                    cause,
                });
            }
            let cause = defect.cause_of(cell, place)?;
            Some(Match { defect, coverage: defect.coverage_in(cell), cause })
        });
        matches.min_by_key(|found| !found.coverage.is_covered())
    };
    (0..cell.failed_checks().len()).map(best_match).collect()
}

fn standing(defect: &Defect, coverage: Coverage, cell: &Cell) -> Standing {
    match coverage {
        Coverage::Seen => Standing::Seen,
        _ if defect.is_newer_in(cell) => Standing::Persists,
        _ => Standing::Inferred,
    }
}

fn note(defect: &Defect, cell: &Cell, relation: DefectRelation) -> Note {
    Note::Defect { id: defect.id.clone(), release: release(defect, cell), relation }
}

fn mark_pass(defects: &[Defect], cell: &Cell) -> Marks {
    let defects = defects.iter().filter(|it| it.shown_by.iter().any(|by| by.can_show_in(cell)));
    let absence = |defect: &Defect| {
        let relation = if defect.would_be_fixed_in(cell) {
            DefectRelation::NoLongerShows
        } else if defect.coverage_of(&cell.facts) == Coverage::Seen {
            DefectRelation::DidNotShow { is_intermittent: defect.intermittent }
        } else {
            return None;
        };
        Some(note(defect, cell, relation))
    };
    let comes_and_goes = |it: &Defect| it.intermittent && it.coverage_of(&cell.facts).is_covered();
    Marks {
        allows_flake: defects.clone().any(comes_and_goes),
        notes: defects.filter_map(absence).collect(),
        ..Marks::default()
    }
}

fn mark_failure(defects: &[Defect], cell: &Cell) -> Marks {
    let matches = matches_in(defects, cell);
    let is_explained = matches.iter().all(explains);
    let found = matches.iter().flatten().unique_by(|found| &found.defect.id).collect_vec();
    let mut marks = Marks {
        excuse: found.first().filter(|_| is_explained).map(|found| found.defect.id.clone()),
        allows_flake: is_explained && found.iter().any(|found| found.defect.intermittent),
        amendment: lead(cell, &matches),
        notes: Vec::new(),
    };
    for &Match { defect, coverage, .. } in found {
        let summary = defect.summary.clone();
        if !coverage.is_covered() {
            marks.amendment.evidence.push(note(
                defect,
                cell,
                DefectRelation::Resembles { summary },
            ));
            continue;
        }
        let standing = standing(defect, coverage, cell);
        let workaround = defect.workaround.clone();
        let relation =
            DefectRelation::Explains { standing, explains_all: is_explained, summary, workaround };
        marks.notes.push(note(defect, cell, relation));
    }
    marks
}

/// A cell leads with a failure that is new beside known ones. With none, it has the cause of its
/// defect's symptom.
fn lead(cell: &Cell, matches: &[Option<Match>]) -> Amendment {
    let new = unexplained_beside_known(cell, matches);
    let of_known = matches.get(place_of_cause(cell)).copied().filter(explains).flatten();
    let cause = of_known.map(|known| match new.first() {
        Some(check) => cause_of_check(cell, check),
        None => known.cause,
    });
    let changed = cause.filter(|cause| *cause != observed_cause(cell));
    let evidence =
        new.iter().filter_map(|check| mismatch(cell, check)).cloned().map(Note::NewFailure);
    Amendment {
        // The advice for these causes is the same on every distribution.
        finding: changed.map(|cause| Finding::new(cause, Distro::Other).into()),
        evidence: evidence.collect(),
    }
}

fn cause_of_check(cell: &Cell, check: &str) -> Cause {
    let of_fault = faults(cell, check).next().map(|fault| fault.kind);
    of_fault.or_else(|| mismatch(cell, check)?.cause).unwrap_or(Cause::Unknown)
}

/// The faults with this signature in a generated kernel's cell.
fn faults<'a>(cell: &'a Cell, signature: &'a str) -> impl Iterator<Item = &'a Fault> {
    let faults = cell.explored.iter().flat_map(|explored| &explored.faults);
    faults.filter(move |fault| fault.signature == signature)
}

/// Such as `cuda-gdb 12.9.79`.
fn release(defect: &Defect, cell: &Cell) -> String {
    let tool = defect.part;
    match tool.release_in(&cell.facts) {
        (None, _) => format!("a {tool} of unknown version"),
        (Some(version), _) if defect.build.is_some() => format!("this build of {tool} {version}"),
        (Some(version), _) => format!("{tool} {version}"),
    }
}

impl Defect {
    /// A real kernel that `explore` steps through may be prebuilt, by a compiler that nothing names.
    pub fn coverage_in(&self, cell: &Cell) -> Coverage {
        match cell.explored.as_ref().and_then(|explored| explored.trace.as_ref()) {
            Some(_) => own_scenario::coverage(self, &cell.facts),
            None => self.coverage_of(&cell.facts),
        }
    }

    /// The cause of the failed check at `place`, if that looks like this defect in whatever release.
    fn cause_of(&self, cell: &Cell, place: usize) -> Option<Cause> {
        if let Some(symptom) = self.shown_by.iter().find(|by| by.is_in(cell, place)) {
            return Some(symptom.cause);
        }
        let check = &cell.failed_checks()[place];
        let fits =
            self.explains_fault(cell, check) && SESSION_CAUSES.contains(&observed_cause(cell));
        fits.then(|| cause_of_check(cell, check))
    }

    /// Whether `check` failed in a generated kernel's cell, just where and how this defect strikes.
    fn explains_fault(&self, cell: &Cell, check: &str) -> bool {
        cell.needs_gpu
            && faults(cell, check).next().is_some()
            && faults(cell, check).all(|fault| self.shows_in(fault))
    }

    /// Whether one of its triggers fits `fault` beyond doubt, in whatever release.
    pub fn shows_in(&self, fault: &Fault) -> bool {
        fitting([self], &fault.circumstances).iter().any(|fit| fit.sign == Sign::Shows)
    }
}
