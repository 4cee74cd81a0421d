//! The compatibility table: how well each activity works on each release, by this run's cells alone.

use std::collections::{BTreeMap, HashSet};
use std::sync::LazyLock;

use itertools::Itertools;
use serde::Serialize;
use warpcheck_core::model::{Cell, Outcome, Run, Verdict};
use warpcheck_core::support::{Version, digest};
use warpcheck_session::scenario::{self, Scenario};
use warpcheck_verdict::defects::{Defect, Severity};

use super::activities::Activity;
use crate::ability::Ability;
use crate::cell::{is_blocked, is_unexpected};
use crate::matrix::{Matrix, Row};
use crate::{defects, versions};

#[derive(Serialize)]
pub struct Table<'a> {
    /// In version order. A stack with an [`Obstacle`] is in none.
    columns: Vec<Column<'a>>,
    lines: Vec<Line<'a>>,
    /// The main activities that the run has no scenario for.
    absent: Vec<&'a str>,
}

/// The stacks that have the same releases, and differ only in such things as their image or node.
#[derive(Serialize)]
struct Column<'a> {
    /// The same in every run.
    id: String,
    #[serde(flatten)]
    releases: Releases<'a>,
    /// Indexes into the matrix's rows.
    stacks: Vec<usize>,
}

#[derive(Clone, PartialEq, Eq, Hash, Serialize)]
struct Releases<'a> {
    debugger: String,
    toolkit: String,
    driver: String,
    arch: String,
    condition: &'a str,
}

/// Why a stack has no column: it cannot debug a kernel, or nothing was tested on it.
#[derive(Serialize)]
pub struct Obstacle {
    cannot_debug: bool,
    reason: String,
    /// The id of a cell that shows it.
    cell: Option<String>,
}

#[derive(Serialize)]
struct Line<'a> {
    #[serde(flatten)]
    activity: Activity<'a>,
    /// Indexes into the matrix's scenarios.
    scenarios: Vec<usize>,
    /// One for each column.
    support: Vec<Support>,
}

#[derive(Debug, Serialize)]
struct Support {
    level: Level,
    /// Whether some failure has no known defect. A severity in `level` must not hide it.
    has_unexplained: bool,
    /// How many of the line's scenarios passed.
    passed: usize,
    /// How many have no result, though they are supported. They might have shown something worse.
    untested: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Level {
    Unexplained,
    /// Nothing failed, but some scenario has no result.
    Partial,
    /// Nothing failed on stored stops, which says nothing about a live program.
    Stored,
    Works,
    Unsupported,
    Untested,
    /// The worst of the known defects that showed.
    #[serde(untagged)]
    Defect(Severity),
}

impl<'a> Table<'a> {
    pub fn of(run: &'a Run, matrix: &Matrix<'a>) -> Self {
        let columns = columns(matrix);
        let line = |(activity, scenarios): (Activity<'a>, Vec<usize>)| {
            let support = columns.iter().map(|column| {
                let rows = column.stacks.iter().map(|at| &matrix.rows[*at]);
                let slots =
                    |at| rows.clone().filter_map(|row| row.slots.get(at).copied()).collect();
                Support::of(&scenarios.iter().map(slots).collect_vec())
            });
            Line { activity, support: support.collect(), scenarios }
        };
        let activities = activities(run, matrix);
        let absent = Activity::main().filter(|main| !activities.contains_key(main));
        let absent = absent.map(|activity| activity.title).collect();
        Self { lines: activities.into_iter().map(line).collect(), columns, absent }
    }
}

/// For a run that does not hold its scenarios' areas.
static BUILT_IN: LazyLock<Vec<Scenario>> =
    LazyLock::new(|| scenario::built_in().expect("the built-in scenarios are tested"));

fn activities<'a>(run: &'a Run, matrix: &Matrix<'a>) -> BTreeMap<Activity<'a>, Vec<usize>> {
    let users = run.cells.iter().filter(|cell| cell.is_users_scenario);
    let users: HashSet<_> = users.map(|cell| cell.scenario.as_str()).collect();
    let mut activities = BTreeMap::<_, Vec<usize>>::new();
    for (at, &name) in matrix.scenarios.iter().enumerate() {
        let stored = run.scenarios.get(name).map(|it| (it.area.as_deref(), &*it.tags));
        let (area, tags) = match stored.unwrap_or_default() {
            (None, []) if !users.contains(name) => {
                let built_in = BUILT_IN.iter().find(|it| it.name == name);
                built_in.map(|it| (it.area.as_deref(), &*it.tags)).unwrap_or_default()
            }
            stored => stored,
        };
        activities.entry(Activity::of(name, area, tags)).or_default().push(at);
    }
    activities
}

fn columns<'a>(matrix: &Matrix<'a>) -> Vec<Column<'a>> {
    let rows = matrix.rows.iter().enumerate().filter(|(_, row)| Obstacle::of(row).is_none());
    let groups = rows.map(|(at, row)| (Releases::of(row), at)).into_group_map();
    let columns = groups.into_iter().map(|(releases, stacks)| Column {
        id: digest::short(&digest::of_value(&releases)).to_owned(),
        releases,
        stacks,
    });
    columns.sorted_by_cached_key(|column| (column.releases.order(), column.stacks[0])).collect()
}

impl Obstacle {
    pub fn of(row: &Row) -> Option<Self> {
        let cells = row.slots.values().flatten().copied();
        let ability = Ability::of(row);
        if let (Ability::Cannot(cell), Some(reason)) = (ability, ability.reason()) {
            return Some(Self { cannot_debug: true, reason, cell: Some(row.id(&cell.scenario)) });
        }
        if cells.clone().any(|cell| cell.outcome().is_tested()) {
            return None;
        }
        // An error says more than a skip, and a skip more than a rule for one scenario.
        let cell = cells.max_by_key(|cell| cell.outcome());
        Some(Self {
            cannot_debug: false,
            reason: cell.and_then(|it| it.reason()).unwrap_or("The run has no result").into(),
            cell: cell.map(|cell| row.id(&cell.scenario)),
        })
    }
}

impl<'a> Releases<'a> {
    /// A label stands in for a version that no cell recorded.
    fn of(row: &Row<'a>) -> Self {
        let stack = row.stack;
        let mut versions = versions::of(row.slots.values().flatten().copied());
        let mut version = |axis, label: &str| versions.remove(axis).unwrap_or(label.to_owned());
        let debugger = if stack.debugger == "toolkit" { &stack.toolkit } else { &stack.debugger };
        Self {
            debugger: version("debugger", debugger),
            toolkit: version("toolkit", &stack.toolkit),
            // The facts of a stored stack name the driver that saved its stops.
            driver: match stack.is_stored() {
                true => stack.driver.clone(),
                false => version("driver", &stack.driver),
            },
            arch: version("arch", &stack.arch),
            condition: &stack.condition,
        }
    }

    /// What is no version comes after all versions.
    fn order(&self) -> impl Ord + use<> {
        let parsed = |text: &String| text.parse::<Version>().map_err(|_| text.clone());
        [&self.debugger, &self.toolkit, &self.driver].map(parsed)
    }
}

/// The listed defects that a cell shows. A withdrawn one explains nothing.
pub fn defects_in(cell: &Cell) -> Vec<&'static Defect> {
    let ids = if is_blocked(cell) { Vec::new() } else { defects::shown_in(cell) };
    ids.into_iter().filter_map(defects::find).collect()
}

/// Whether something went wrong in the cell's own session.
fn has_failed(cell: &Cell) -> bool {
    let is_wrong = cell.outcome().is_failure() || cell.verdict() == Verdict::Flaky;
    !is_blocked(cell) && cell.outcome().is_tested() && (is_wrong || is_unexpected(cell))
}

pub fn is_unexplained(cell: &Cell) -> bool {
    has_failed(cell) && defects_in(cell).is_empty()
}

impl Support {
    /// `scenarios` has the planned cells of each scenario. A missing cell is `None`.
    fn of(scenarios: &[Vec<Option<&Cell>>]) -> Self {
        let is_pass = |cell: &Cell| cell.outcome() == Outcome::Pass && !has_failed(cell);
        // A pass on one stack stands for another that had no way to run the scenario.
        let could_not_run =
            |cell: &Cell| matches!(cell.outcome(), Outcome::Skipped | Outcome::Unsupported);
        let passed = scenarios.iter().filter(|slots| {
            slots.iter().any(|slot| slot.is_some_and(is_pass))
                && slots.iter().all(|slot| slot.is_some_and(|it| is_pass(it) || could_not_run(it)))
        });
        let passed = passed.count();

        let cells = scenarios.iter().flatten().flatten().copied();
        let has_unexplained = cells.clone().any(is_unexplained);
        let worst = cells.clone().flat_map(defects_in).map(|defect| defect.severity).min();
        // What stored stops cannot show is no limit of the release.
        let is_ruled_out =
            |cell: &Cell| cell.outcome() == Outcome::Unsupported && !cell.stack.is_stored();
        let is_unsupported = |slots: &Vec<Option<&Cell>>| {
            !slots.is_empty() && slots.iter().all(|slot| slot.is_some_and(is_ruled_out))
        };
        let is_stored_pass = |cell: &Cell| is_pass(cell) && cell.stack.is_stored();
        let level = match worst {
            Some(severity) => Level::Defect(severity),
            None if has_unexplained => Level::Unexplained,
            None if cells.clone().any(is_stored_pass) => Level::Stored,
            None if passed == scenarios.len() => Level::Works,
            None if cells.clone().any(is_pass) => Level::Partial,
            None if scenarios.iter().all(is_unsupported) => Level::Unsupported,
            None => Level::Untested,
        };
        let has_result = |cell: &&Cell| cell.outcome().is_tested() && !is_blocked(cell);
        let untested = scenarios
            .iter()
            .filter(|slots| !is_unsupported(slots) && !slots.iter().flatten().any(has_result));
        Self { level, has_unexplained, passed, untested: untested.count() }
    }
}

#[cfg(test)]
mod tests {
    use warpcheck_core::model::StoredCell;

    use super::*;
    use crate::sample::{self, crashed, pass, skipped};

    /// A planned cell, from one word. Any other word is the id of the defect that it shows.
    fn slot(word: &str) -> Option<Cell> {
        let passed = pass("host", "13.2", "a");
        let (mut good, mut bad) =
            (StoredCell::from(passed.clone()), StoredCell::from(crashed(passed.clone())));
        match word {
            "missing" => return None,
            "skipped" => return Some(skipped(passed)),
            "pass" | "crash" => {}
            "error" => good.outcome = Outcome::Error,
            "unsupported" => good.outcome = Outcome::Unsupported,
            "changed" => good.verdict = Verdict::Changed,
            "stored" => (good.stack.driver, good.needs_gpu) = ("stored".into(), false),
            "not-stored" => {
                (good.stack.driver, good.outcome) = ("stored".into(), Outcome::Unsupported);
            }
            "blocked" => bad.blocked_by = Some("smoke".into()),
            id => bad.defect = Some(id.into()),
        }
        let has_failed = ["crash", "blocked"].contains(&word) || bad.defect.is_some();
        Some(if has_failed { bad } else { good }.into())
    }

    /// A comma ends a scenario, and a space a stack's cell.
    #[rstest::rstest]
    #[case("pass, pass skipped", Level::Works, false, 2)]
    #[case("pass, skipped", Level::Partial, false, 1)]
    #[case("pass, unsupported", Level::Partial, false, 1)]
    #[case("pass,", Level::Partial, false, 1)]
    #[case("pass missing", Level::Partial, false, 0)]
    #[case("pass error", Level::Partial, false, 0)]
    #[case("missing, error, skipped, blocked,", Level::Untested, false, 0)]
    #[case("unsupported, unsupported", Level::Unsupported, false, 0)]
    #[case("unsupported,", Level::Untested, false, 0)]
    #[case("stored", Level::Stored, false, 1)]
    #[case("not-stored", Level::Untested, false, 0)]
    #[case("pass, pass crash", Level::Unexplained, true, 1)]
    #[case("changed", Level::Unexplained, true, 0)]
    #[case("focus-not-nearest", Level::Unexplained, true, 0)]
    #[case("core-info-threads-crashes, pass", Level::Defect(Severity::Lost), false, 1)]
    #[case("core-info-threads-crashes, step-moves-focus", Level::Defect(Severity::Wrong), false, 0)]
    #[case("step-moves-focus, crash", Level::Defect(Severity::Wrong), true, 0)]
    fn a_cell_of_the_table_says_no_more_than_the_run_saw(
        #[case] words: &str,
        #[case] level: Level,
        #[case] has_unexplained: bool,
        #[case] passed: usize,
    ) {
        let owned = words.split(',').map(|it| it.split_whitespace().map(slot).collect_vec());
        let owned = owned.collect_vec();
        let scenarios = owned.iter().map(|slots| slots.iter().map(Option::as_ref).collect());
        let found = Support::of(&scenarios.collect_vec());
        assert_eq!(
            (found.level, found.has_unexplained, found.passed),
            (level, has_unexplained, passed)
        );
    }

    #[test]
    fn a_mild_defect_does_not_hide_what_was_not_tested() {
        let words = ["core-info-threads-crashes", "unsupported", "skipped", "missing", "blocked"];
        let slots = words.map(slot);
        assert_eq!(Support::of(&slots.each_ref().map(|it| vec![it.as_ref()])).untested, 3);
    }

    #[test]
    fn columns_are_the_releases_that_can_debug_in_version_order() {
        let on = |label: &str, version: &str| {
            let mut cell = StoredCell::from(pass("host", label, scenario::CONTROL));
            cell.facts.debugger_version = Some(version.into());
            Cell::from(cell)
        };
        let run = sample::run(vec![
            on("toolkit", "13.2.20"),
            on("latest", "13.2.20"),
            on("host", "12.10"),
            on("./mine", "12.9.79"),
            crashed(on("12.2", "12.2.140")),
            skipped(on("12.4", "12.4.127")),
        ]);
        let table = Table::of(&run, &Matrix::of(&run));
        let columns = table.columns.iter().map(|it| (&*it.releases.debugger, it.stacks.len()));
        assert_eq!(columns.collect_vec(), [("12.9.79", 1), ("12.10", 1), ("13.2.20", 2)]);
        assert_eq!(table.lines[0].activity.title, "Set breakpoints");
        assert!(table.absent.contains(&"Open core dumps"));
    }
}
