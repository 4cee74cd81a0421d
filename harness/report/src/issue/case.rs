//! What a bug report is about. `report`, `bisect` and `explore` each gather it in their own way.

use itertools::Itertools;
use warpcheck_core::catalogue::{Cause, Finding};
use warpcheck_core::model::{Cell, Mismatch, Outcome, Reproducer, Run};
use warpcheck_core::support::text;
use warpcheck_verdict::defects::{self as known, Defect, Part};

use super::choose::symptom;
use super::comparison::{Comparison, Tried};
use super::minimal::{self, Minimal};
use crate::cell::{beyond_defects, failed_checks, flaky_tries, is_blocked, is_unexpected, problem};
use crate::{StoredRun, defects};

pub struct Case<'a> {
    /// The cell that shows the fault.
    pub cell: &'a Cell,
    /// The fault in a few words, for the title.
    pub symptom: String,
    pub defect: Option<&'static Defect>,
    /// The part at fault, if that is known.
    pub part: Option<Part>,
    pub comparison: Comparison<'a>,
    pub reproducer: Option<Reproducer>,
    /// What went wrong, each as a few lines. A report that runs out of room keeps only the first.
    pub observations: Vec<String>,
    /// Sentences on what is and is not established.
    pub remarks: Vec<String>,
    /// The session's transcript, if it adds to the observations.
    pub transcript: String,
    /// The names of runners and nodes, which the report must not give away.
    pub names: Vec<&'a str>,
}

impl<'a> Case<'a> {
    /// `cell` is one of the run's cells. If the user `asked` for one of its defects by id, the case is
    /// about that defect alone.
    pub fn of(stored: &'a StoredRun, cell: &'a Cell, asked: Option<&str>) -> Self {
        let run = &stored.run;
        let shown = defects::shown_in(cell);
        let id = shown.iter().find(|id| Some(**id) == asked).or(shown.first());
        let defect = id.and_then(|id| defects::find(id));
        let comparison = Comparison::of(cell, &peers(run, cell, defect), defect.map(|it| it.part));
        // A planted fault is no fault of any part.
        let cured_by = comparison.only_cure().filter(|_| cell.stack.condition.is_empty());

        let failures = failures(cell, defect);
        let whole = run.reproducer(cell);
        let minimal = whole.map(|whole| minimal::of(whole, cell, &failures));
        let mut remarks = remarks(run, cell, defect);
        remarks.extend(minimal.as_ref().and_then(Minimal::remark));
        let runners = run.cells.iter().map(|cell| cell.stack.runner.as_str());
        let is_told_in_full = minimal.as_ref().is_some_and(|it| it.ends_with_read);
        let is_users = cell.cause().is_some_and(Cause::blames_user);
        let problem = if is_users { cell.outcome().to_string() } else { problem(cell) };
        Self {
            cell,
            symptom: format!("{problem} in {}", cell.scenario),
            defect,
            part: defect.map(|defect| defect.part).or(cured_by),
            comparison,
            observations: observations(cell, &failures, minimal.as_ref()),
            reproducer: minimal.map(|minimal| minimal.reproducer),
            remarks,
            transcript: stored.transcript(cell).filter(|_| !is_told_in_full).unwrap_or_default(),
            names: runners.chain(run.cells.iter().filter_map(Cell::node_name)).unique().collect(),
        }
    }

    /// The architecture that the reproducer is built for. A run with no GPU builds for sm_80.
    pub fn architecture(&self) -> &str {
        let arch = &self.cell.stack.arch;
        let is_arch = |digits: &str| digits.chars().all(|c| c.is_ascii_alphanumeric());
        if arch.strip_prefix("sm_").is_some_and(is_arch) { arch } else { "sm_80" }
    }

    /// The findings that concern a vendor.
    pub(super) fn findings(&self) -> impl Iterator<Item = &'a Finding> {
        self.cell.findings().iter().filter(|finding| !finding.cause.blames_user())
    }
}

/// What the same scenario did on each stack that ran it.
fn peers<'a>(run: &'a Run, cell: &Cell, defect: Option<&Defect>) -> Vec<Tried<'a>> {
    let ran = run.cells.iter().filter(|other| {
        other.scenario_identity() == cell.scenario_identity()
            && other.outcome().is_tested()
            && !is_blocked(other)
            // A pass with another snapshot, or one that does not repeat, proves nothing.
            && !(other.outcome() == Outcome::Pass && is_unexpected(other))
    });
    let shows = |other: &Cell| match defect {
        Some(defect) => defects::shown_in(other).contains(&defect.id.as_str()),
        None => other.outcome().is_failure() && symptom(other) == symptom(cell),
    };
    ran.map(|other| Tried::new(other, shows(other))).collect()
}

/// The places, among the cell's steps, of the mismatches that the report is about.
fn failures<'a>(cell: &'a Cell, defect: Option<&Defect>) -> Vec<(usize, &'a Mismatch)> {
    let steps = cell.steps.iter().enumerate();
    let all = steps.filter_map(|(place, step)| Some((place, step.failure.as_ref()?))).collect_vec();
    let checks = match defect {
        Some(defect) => {
            let checks = cell.failed_checks().iter().zip(known::best_matches(&[defect], cell));
            checks.filter(|(_, found)| found.is_some()).map(|(check, _)| check.as_str()).collect()
        }
        None => known::left_over(known::all(), cell),
    };
    let own =
        all.iter().filter(|(_, it)| checks.contains(&it.check.as_str())).copied().collect_vec();
    if own.is_empty() { all } else { own }
}

fn observations(
    cell: &Cell,
    failures: &[(usize, &Mismatch)],
    minimal: Option<&Minimal>,
) -> Vec<String> {
    let mut all = match minimal {
        Some(minimal) => minimal.observations.clone(),
        None => failures
            .iter()
            .map(|(place, it)| minimal::describe(&cell.steps[*place].step, it))
            .collect(),
    };
    // A session ends at its crash or hang, so that is the last failure, and the worst.
    if matches!(cell.outcome(), Outcome::Crash | Outcome::Hang) && !all.is_empty() {
        all.rotate_right(1);
    }
    // The one failed check of a known defect says all that the outcome would.
    let is_told = cell.outcome() == Outcome::Fail && cell.defect().is_some() && all.len() == 1;
    if !is_told && !minimal.is_some_and(|minimal| minimal.ends_with_read) {
        let reason = cell.reason().into_iter().map(|reason| format!(" ({reason})")).join("");
        let outcome = format!("outcome:  {}{reason}", cell.outcome());
        let first = (!all.is_empty()).then(|| all.remove(0));
        all.insert(0, [outcome].into_iter().chain(failed_checks(cell)).chain(first).join("\n"));
    }
    all[0].extend(beyond_defects(cell).iter().map(|line| format!("\n{line}")));
    all
}

fn remarks(run: &Run, cell: &Cell, defect: Option<&Defect>) -> Vec<String> {
    let mut remarks = Vec::from_iter(defect.is_none().then(|| scope(run, cell)).flatten());
    remarks.extend(flaky_tries(cell).map(|tries| format!("It comes and goes ({tries}).")));
    let on_cores = "It was seen on a GPU core dump, with no live program.";
    remarks.extend(cell.stack.is_stored().then(|| on_cores.into()));
    let ran = cell.reused.as_ref().unwrap_or(&run.started);
    let reused = if cell.reused.is_some() { ", and reused since" } else { "" };
    remarks.push(format!("Seen on {ran} by warpcheck {}{reused}.", run.warpcheck));
    remarks
}

/// How many scenarios and stacks fail with the cell's cause.
fn scope(run: &Run, cell: &Cell) -> Option<String> {
    // A blocked cell never ran, and one that failed by the user's own fault tested nothing.
    let tested = run.cells.iter().filter(|it| {
        it.outcome().is_tested() && !is_blocked(it) && !it.cause().is_some_and(Cause::blames_user)
    });
    let alike = |other: &&Cell| other.outcome().is_failure() && other.cause() == cell.cause();
    let stacks = tested.clone().filter(alike).map(|other| &other.stack).unique().count();
    let here = tested.filter(|other| other.stack == cell.stack);
    // Several nodes can have run each scenario.
    let failed = here.clone().filter(alike).unique_by(|it| &it.scenario).count();
    let all = here.unique_by(|it| &it.scenario).count();
    (cell.outcome().is_failure() && failed > 0).then(|| {
        format!(
            "It fails {failed} of the {} tested on this stack, and occurs on {} in this run.",
            text::count(all, "scenario"),
            text::count(stacks, "stack")
        )
    })
}
