//! A run's cells in groups, so that each problem is reported once.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use warpcheck_core::catalogue::Finding;
use warpcheck_core::model::{Cell, Run, Verdict};
use warpcheck_core::support::Exit;
use warpcheck_core::support::text::{self, count};

use super::ability::Ability;
use super::cell::{
    beyond_defects, failed_checks, flaky_tries, is_prebuilt, is_unexpected, mismatches,
    named_problem, problem, reuse_date, shared_try,
};
use super::matrix::{CellInRow, Matrix};
use super::nodes::{self, OddNode};
use super::scenarios::{self, ScenarioRow};
use super::{Detail, defects, undelivered, unplanned};

pub struct Summary<'a> {
    pub run: &'a Run,
    pub matrix: Matrix<'a>,
    /// Failures and changes that turn the run red, grouped by cause. The largest group is first.
    pub unexpected: Vec<Group<'a>>,
    /// The cells that show each known defect, by its id.
    pub defects: Vec<Group<'a>>,
    /// The other failures that the baseline expects.
    pub known: Vec<Group<'a>>,
    pub fixed: Vec<Group<'a>>,
    /// Cells whose snapshot differs from the accepted one, grouped by the diff.
    pub snapshots: Vec<(&'a str, Group<'a>)>,
    /// Errors, then skipped and unsupported cells, grouped by reason.
    pub untested: Vec<Group<'a>>,
    /// Cells that were taken over from earlier runs, grouped by the date when they ran.
    pub reused: Vec<Group<'a>>,
    /// Cells that were run again alone, grouped by what their try on a shared GPU gave.
    pub run_again: Vec<Group<'a>>,
    /// The machines whose results differ from those of their peers.
    pub odd_nodes: Vec<OddNode<'a>>,
    /// How many machines the cells name.
    node_count: usize,
    /// Shards and runners that delivered nothing, and passes of the baseline that have no cell.
    pub undelivered: Vec<String>,
}

/// Cells that share one message. A group is never empty.
pub struct Group<'a> {
    pub title: String,
    pub cells: Vec<CellInRow<'a>>,
}

impl<'a> Summary<'a> {
    pub fn of(run: &'a Run) -> Self {
        let matrix = Matrix::of(run);
        let group_by = |title: &dyn Fn(&Cell) -> Option<String>| {
            let mut groups: BTreeMap<String, Vec<CellInRow>> = BTreeMap::new();
            for placed in matrix.cells() {
                if let Some(title) = title(placed.cell) {
                    groups.entry(title).or_default().push(placed);
                }
            }
            let groups = groups.into_iter().map(|(title, cells)| Group { title, cells });
            groups.sorted_by_key(|group| std::cmp::Reverse(group.cells.len())).collect_vec()
        };
        let expected = |cell: &Cell| {
            !is_unexpected(cell)
                && (cell.outcome().is_failure() || cell.verdict() == Verdict::Flaky)
        };
        let mut untested = group_by(&|cell| {
            let reason = cell.reason().unwrap_or("no reason was given");
            (!cell.outcome().is_tested()).then(|| format!("{}: {reason}", cell.outcome()))
        });
        untested.sort_by_key(|group| std::cmp::Reverse(group.first().outcome()));
        let snapshots = group_by(&|cell| cell.snapshot_diff().map(str::to_owned))
            .into_iter()
            .filter_map(|group| {
                let title = group.scenarios();
                Some((group.first().snapshot_diff()?, Group { title, ..group }))
            });
        Self {
            unexpected: group_by(&|cell| is_unexpected(cell).then(|| named_problem(cell))),
            known: group_by(&|cell| {
                (expected(cell) && cell.defect().is_none()).then(|| problem(cell))
            }),
            defects: defect_groups(&matrix),
            fixed: group_by(&|cell| (cell.verdict() == Verdict::Fixed).then(|| "fixed".into())),
            snapshots: snapshots.collect(),
            untested,
            reused: group_by(&|cell| reuse_date(cell).map(|date| format!("ran on {date}"))),
            run_again: group_by(&shared_try),
            odd_nodes: nodes::odd(&matrix),
            node_count: run.cells.iter().filter_map(Cell::node_name).unique().count(),
            undelivered: undelivered::describe(run)
                .into_iter()
                .chain(unplanned::describe(run))
                .collect(),
            matrix,
            run,
        }
    }

    /// The stacks that cannot debug kernels, in one sentence for each reason.
    pub fn unable(&self) -> Vec<String> {
        let rows = self.matrix.rows.iter().enumerate();
        let reasons = rows.filter_map(|(at, row)| Some((Ability::of(row).reason()?, at)));
        let groups = reasons.into_group_map().into_iter().sorted_by_key(|(_, rows)| rows[0]);
        let sentence = |(reason, rows)| match self.matrix.rows.len() {
            1 => format!("{reason}."),
            _ => format!("{}. {reason}.", self.matrix.place(&BTreeSet::from_iter(rows), true)),
        };
        groups.map(sentence).collect()
    }

    pub fn scenarios(&self) -> Vec<ScenarioRow<'a>> {
        scenarios::in_order(self.run, &self.matrix)
    }

    pub fn ran_on_gpu(&self) -> bool {
        self.run.cells.iter().any(|cell| cell.needs_gpu && cell.outcome().is_tested())
    }

    pub fn stored_cells(&self) -> impl Iterator<Item = &Cell> {
        self.run.cells.iter().filter(|cell| cell.stack.is_stored() && cell.outcome().is_tested())
    }

    /// What a pass on stored stops is worth, and where the stops came from.
    fn note_on_stored_stops(&self) -> Option<String> {
        let origin = |cell: &Cell| {
            let (gpu, driver) =
                cell.facts.gpu_model.as_ref().zip(cell.facts.driver_version.as_ref())?;
            Some(format!(" ({gpu}, driver {driver})"))
        };
        self.stored_cells().next()?;
        let origins = self.stored_cells().filter_map(origin).unique().take(3).join("");
        let left_out = match self.stored_cells().map(|cell| cell.live_checks.len()).sum() {
            0 => String::new(),
            checks => format!(", which {} would need", count(checks, "more check")),
        };
        Some(format!(
            "a pass on stored core dumps{origins} proves nothing about a live program{left_out}"
        ))
    }

    pub fn scope(&self, group: &Group) -> String {
        let used_toolkit = !group.cells.iter().all(|placed| is_prebuilt(placed.cell));
        let scope = self.matrix.scope(group.cells.iter().map(|placed| placed.row), used_toolkit);
        let nodes: BTreeSet<_> = group.cells.iter().filter_map(|it| it.cell.node_name()).collect();
        match (1..self.node_count).contains(&nodes.len()) {
            true => format!("{scope}, on {}", text::line(&text::some_of(nodes, 3))),
            false => scope,
        }
    }

    /// The run's own notes, one on its nodes if it names any, and those on stored stops and on
    /// prebuilt programs.
    pub fn notes(&self) -> Vec<String> {
        let prebuilt =
            self.run.cells.iter().filter(|it| is_prebuilt(it) && it.outcome().is_tested());
        let scenarios = text::some_of(prebuilt.map(|cell| &cell.scenario).sorted().dedup(), 6);
        let note = format!(
            "a prebuilt program proves nothing about its stack's toolkit (pass*): {scenarios}"
        );
        let notes = self.run.notes.iter().cloned().chain(nodes::note(self.run));
        let notes = notes.chain(self.note_on_stored_stops());
        notes.chain((!scenarios.is_empty()).then_some(note)).collect()
    }

    /// The shards, runners and cells that have no result, in words.
    pub fn missing(&self) -> Vec<String> {
        let (rows, scenarios): (Vec<_>, Vec<_>) = self.matrix.missing().unzip();
        let scenarios = text::some_of(scenarios.into_iter().unique(), 6);
        let cells =
            (!rows.is_empty()).then(|| format!("{}: {scenarios}", self.matrix.scope(rows, true)));
        self.undelivered.iter().cloned().chain(unplanned::notes(self.run)).chain(cells).collect()
    }
}

fn defect_groups<'a>(matrix: &Matrix<'a>) -> Vec<Group<'a>> {
    let shown = matrix
        .cells()
        .flat_map(|placed| defects::shown_in(placed.cell).into_iter().map(move |id| (id, placed)));
    let groups = shown.into_group_map().into_iter().sorted_by_key(|(id, _)| *id);
    groups.map(|(id, cells)| Group { title: id.to_owned(), cells }).collect()
}

impl<'a> Group<'a> {
    pub fn first(&self) -> &'a Cell {
        self.cells[0].cell
    }

    /// Whether these cells, which were not tested, make the run incomplete.
    pub fn is_gap(&self, allow_skips: bool) -> bool {
        self.cells.iter().any(|placed| placed.cell.exit(allow_skips) != Exit::Ok)
    }

    pub fn finding(&self) -> Option<&'a Finding> {
        self.first().findings().first()
    }

    pub fn scenarios(&self) -> String {
        text::some_of(self.cells.iter().map(|placed| &placed.cell.scenario).unique(), 6)
    }

    /// Such as `regressed, new`.
    pub fn verdicts(&self) -> String {
        self.cells.iter().map(|placed| placed.cell.verdict()).unique().sorted().join(", ")
    }

    /// Each distinct reason, with the scenarios that gave it.
    pub fn reasons(&self) -> Vec<String> {
        self.first_reasons(Detail::Full.reasons())
    }

    pub fn first_reasons(&self, most: usize) -> Vec<String> {
        // What is new beside known defects must not be crowded out.
        let cells = self.cells.iter().sorted_by_cached_key(|it| beyond_defects(it.cell).is_empty());
        let reasons = cells.flat_map(|CellInRow { cell, .. }| {
            // A cell that passes and still turns the run red has no reason, so its notes explain it.
            let notes =
                cell.notes().into_iter().filter(|_| is_unexpected(cell) && cell.reason().is_none());
            let reasons = cell.reason().map(str::to_owned).into_iter().chain(notes);
            // The reason already describes the first mismatch.
            let others = mismatches(cell).skip(1).map(|(check, mismatch)| {
                format!("{check}: expected {}, but saw {}", mismatch.expected, mismatch.seen)
            });
            let checks = failed_checks(cell).filter(|_| cell.failed_checks().len() > 1);
            let reused = reuse_date(cell).map(|date| format!("reused, ran on {date}"));
            let mut lines = beyond_defects(cell);
            if lines.is_empty() {
                lines.extend(reasons.chain(checks).chain(others));
            }
            let reasons = lines.into_iter().chain(flaky_tries(cell)).chain(reused);
            reasons.map(|reason| (reason, cell.scenario.as_str()))
        });
        let reasons = reasons.unique().collect_vec();
        let scenarios = reasons.iter().map(|(why, name)| (why, name)).into_group_map();
        let line = |why| format!("{}: {why}", text::some_of(&scenarios[why], 3));
        let shown = reasons.iter().map(|(why, _)| why).unique().take(most).map(line);
        let more = (scenarios.len() > most).then(|| format!("and {} more", scenarios.len() - most));
        shown.map(|line| text::clip(&text::line(&line), 300)).chain(more).collect()
    }
}
