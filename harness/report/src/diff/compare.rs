//! Finds and classifies the cells that differ between two runs.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use serde::Serialize;
use warpcheck_core::catalogue::Cause;
use warpcheck_core::model::{Cell, Outcome, Run, StackKey, Verdict};
use warpcheck_core::support::Exit;

use super::pairs;
use crate::cell::{is_prebuilt, named_problem, problem};
use crate::change::{self, Change};
use crate::matrix::Matrix;
use crate::undelivered;

pub struct Diff<'a> {
    /// Ordered by kind, the most serious first.
    pub(super) entries: Vec<Entry<'a>>,
    /// Every label and fact that differs, whatever the outcome, and on how many stacks.
    pub(super) environment: Vec<(Change<'a>, usize)>,
    /// How many cells were tested in both runs.
    pub(super) compared: usize,
    /// How many of those the later run reused.
    pub(super) reused: usize,
    /// When the earlier run began.
    started: &'a str,
    /// The shards and runners that the later run lacks.
    pub(super) undelivered: Vec<String>,
}

/// A cell that is not the same in both runs.
#[derive(Serialize)]
pub struct Entry<'a> {
    pub(super) change: Kind,
    pub(super) stack: &'a StackKey,
    pub(super) scenario: &'a str,
    pub(super) before: Option<Outcome>,
    pub(super) after: Option<Outcome>,
    /// The cause of the later failure, or else of the earlier one.
    pub(super) cause: Option<Cause>,
    /// The change in a few words. Entries that share it are shown together.
    pub(super) what: String,
    pub(super) reason: Option<&'a str>,
    /// When the later cell really ran, if it is reused.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) reused: Option<&'a str>,
    pub(super) snapshot_diff: Option<String>,
    pub(super) environment: Vec<Change<'a>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    Regressed,
    /// The cell fails, and was not tested before.
    New,
    Changed,
    Snapshot,
    /// The cell was tested before or is planned now, and the later run did not test it.
    Untested,
    Fixed,
    /// The cell passes, and was not tested before.
    Added,
}

impl<'a> Diff<'a> {
    pub fn of(before: &'a Run, after: &'a Run) -> Self {
        let matrices = [Matrix::of(before), Matrix::of(after)];
        let mut diff = Self {
            entries: Vec::new(),
            environment: Vec::new(),
            compared: 0,
            reused: 0,
            started: &before.started,
            undelivered: undelivered::describe(after),
        };
        let mut environment: BTreeMap<Change, usize> = BTreeMap::new();
        for (old, new) in pairs::of(&matrices[0], &matrices[1]) {
            let (old, new) = (slots(&matrices[0], old), slots(&matrices[1], new));
            let mut changes = BTreeSet::new();
            for scenario in old.keys().merge(new.keys()).dedup() {
                changes.extend(diff.compare(scenario, old.get(scenario), new.get(scenario)));
            }
            changes.into_iter().for_each(|change| *environment.entry(change).or_default() += 1);
        }
        diff.entries.sort_by_key(|entry| entry.change);
        diff.environment = environment.into_iter().sorted_by_key(|(it, _)| it.rank()).collect();
        diff
    }

    /// Records how one cell differs, and returns the changes in its environment.
    fn compare(
        &mut self,
        scenario: &'a str,
        old: Option<&Slot<'a>>,
        new: Option<&Slot<'a>>,
    ) -> Vec<Change<'a>> {
        let Some(&(stack, _)) = new.or(old) else { return Vec::new() };
        let (before, after) = (old.and_then(|slot| slot.1), new.and_then(|slot| slot.1));
        let mut environment = Vec::new();
        if let (Some(a), Some(b)) = (before, after) {
            let tested = a.outcome().is_tested() && b.outcome().is_tested();
            self.compared += usize::from(tested);
            self.reused += usize::from(tested && b.reused.is_some());
            let facts = change::of_facts(&a.facts, &b.facts).into_iter();
            environment.extend(change::of_revision(a, b));
            environment.extend(change::of_labels(&a.stack, &b.stack));
            environment.retain(|it| it.name != "toolkit" || !is_prebuilt(a) || !is_prebuilt(b));
            environment.extend(facts.filter(|change| tested || change.has_both_values()));
        }
        let failed = before.and_then(|cell| cell.reused.as_deref()).unwrap_or(self.started);
        let is_older =
            after.and_then(|cell| cell.reused.as_deref()).is_some_and(|ran| ran < failed);
        let change = match classify(before, after, new.is_some()) {
            Some((Kind::Fixed, _)) if is_older => {
                Some((Kind::Untested, "a pass reused from before the failure".into()))
            }
            change => change,
        };
        if let Some((change, mut what)) = change {
            if before.zip(after).is_some_and(|(a, b)| change::of_revision(a, b).is_some()) {
                what += ", with another version of the scenario or its program";
            }
            self.entries.push(Entry {
                change,
                stack,
                scenario,
                before: before.map(|cell| cell.outcome()),
                after: after.map(|cell| cell.outcome()),
                cause: after.and_then(Cell::cause).or(before.and_then(Cell::cause)),
                what,
                reason: after.and_then(|cell| cell.reason()),
                reused: after.and_then(|cell| cell.reused.as_deref()),
                snapshot_diff: before
                    .zip(after)
                    .filter(|_| change == Kind::Snapshot)
                    .and_then(snapshot_diff),
                environment: environment.clone(),
            });
        }
        environment
    }

    pub fn exit(&self) -> Exit {
        let codes = self.entries.iter().map(|entry| match entry.change {
            Kind::Regressed | Kind::New | Kind::Changed | Kind::Snapshot => Exit::Found,
            Kind::Untested if entry.after == Some(Outcome::Error) => Exit::Trouble,
            Kind::Untested => Exit::Incomplete,
            Kind::Fixed => Exit::Improved,
            Kind::Added => Exit::Ok,
        });
        let incomplete = self.compared == 0 || !self.undelivered.is_empty();
        Exit::worst(codes.chain(incomplete.then_some(Exit::Incomplete)))
    }
}

/// A planned cell's stack, and its result if it has one.
type Slot<'a> = (&'a StackKey, Option<&'a Cell>);

fn slots<'a>(matrix: &Matrix<'a>, row: Option<usize>) -> BTreeMap<&'a str, Slot<'a>> {
    let Some(row) = row.map(|row| &matrix.rows[row]) else { return BTreeMap::new() };
    row.slots.iter().map(|(column, cell)| (matrix.scenarios[*column], (row.stack, *cell))).collect()
}

/// The kind of change, and a few words for it. `planned` is whether the later run planned the cell.
fn classify(before: Option<&Cell>, after: Option<&Cell>, planned: bool) -> Option<(Kind, String)> {
    let tested = |cell: &&Cell| cell.outcome().is_tested();
    let flaky = |cell: &Cell| cell.verdict() == Verdict::Flaky;
    let (a, b) = match (before.filter(tested), after) {
        (Some(a), Some(b)) if tested(&b) => (a, b),
        (_, None) if planned => return Some((Kind::Untested, "missing".into())),
        (Some(_), None) => return Some((Kind::Untested, "not in the later run".into())),
        (Some(_), Some(b)) => return Some((Kind::Untested, b.outcome().to_string())),
        (None, Some(b)) if b.outcome().is_failure() || flaky(b) => {
            return Some((Kind::New, named_problem(b)));
        }
        (None, Some(b)) if tested(&b) => return Some((Kind::Added, "pass".into())),
        // An error, or a pass of the baseline that was not tested, is never "no change".
        (None, Some(b)) if b.exit(true) != Exit::Ok => {
            return Some((Kind::Untested, b.outcome().to_string()));
        }
        (None, _) => return None,
    };
    let failure = |cell: &Cell| format!("{}, {}", cell.outcome(), problem(cell));
    let checks = |cell: &Cell| Some(cell.failed_checks().to_vec()).filter(|ids| !ids.is_empty());
    let ways = a.facts.gpu_way.as_ref().zip(b.facts.gpu_way.as_ref());
    match (a.outcome().is_failure(), b.outcome().is_failure()) {
        (false, true) => Some((Kind::Regressed, named_problem(b))),
        (true, false) if !flaky(b) => Some((Kind::Fixed, named_problem(a))),
        _ if flaky(b) && !flaky(a) => Some((Kind::Changed, "tries disagree".into())),
        (true, true) if failure(a) != failure(b) => {
            Some((Kind::Changed, format!("{} -> {}", failure(a), failure(b))))
        }
        // A run that predates the ids of checks lists none.
        (true, true) if checks(a).zip(checks(b)).is_some_and(|(old, new)| old != new) => {
            Some((Kind::Changed, "other checks fail".into()))
        }
        (false, false) if snapshots((a, b)).is_some() => {
            Some((Kind::Snapshot, "another snapshot".into()))
        }
        _ if ways.is_some_and(|(old, new)| old != new) => {
            Some((Kind::Changed, "another kind of GPU passthrough".into()))
        }
        _ => None,
    }
}

/// Both snapshots, if they differ. A snapshot that the later cell lacks counts as empty.
fn snapshots<'a>((a, b): (&Cell, &'a Cell)) -> Option<(String, &'a str)> {
    let before = a.snapshot().filter(|_| !a.has_same_snapshot(b))?;
    Some((b.restate_snapshot(before) + "\n", b.snapshot().unwrap_or_default()))
}

fn snapshot_diff(cells: (&Cell, &Cell)) -> Option<String> {
    let (old, new) = snapshots(cells)?;
    let patch = diffy::DiffOptions::new().set_context_len(2).create_patch(&old, new).to_string();
    // The first two lines name files, and there are none.
    Some(patch.split_inclusive('\n').skip(2).collect())
}
