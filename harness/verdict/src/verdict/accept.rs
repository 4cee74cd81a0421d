//! Takes a run's results as the baseline and the snapshots.

use std::collections::{HashMap, HashSet};

use camino::Utf8Path;
use itertools::Itertools;
use warpcheck_core::config::{WILDCARDS, glob_matches};
use warpcheck_core::model::{Cell, CellKey, Outcome, Run, StackKey, Verdict};
use warpcheck_core::results::{PREVIOUS, not_started};
use warpcheck_core::support::{Document, Error, Result, files};

use super::baseline::Baseline;
use super::record::{Record, is_recorded, rewrite};
use super::snapshots::Snapshots;
use super::{edit, variants};
use crate::plan::Filter;

/// Which of a run's results to take. An empty list allows all.
#[derive(Default)]
pub struct Choice {
    /// Globs for scenario names.
    pub scenarios: Vec<String>,
    pub stacks: Filter,
    pub verdicts: Vec<Verdict>,
}

impl Choice {
    fn has(&self, stack: &StackKey, scenario: &str, verdict: Verdict) -> bool {
        (self.scenarios.is_empty() || self.scenarios.iter().any(|it| glob_matches(it, scenario)))
            && (self.verdicts.is_empty() || self.verdicts.contains(&verdict))
            && self.stacks.admits(stack)
    }

    fn has_cell(&self, cell: &Cell) -> bool {
        self.has(&cell.stack, &cell.scenario, cell.verdict())
    }

    fn is_everything(&self) -> bool {
        self.scenarios.is_empty() && self.verdicts.is_empty() && self.stacks.is_open()
    }
}

#[derive(Debug)]
pub struct Accepted<'a> {
    /// The cells that the baseline now describes differently.
    pub outcomes: Vec<&'a Cell>,
    /// The other cells whose accepted snapshot was replaced.
    pub new_snapshots: Vec<&'a Cell>,
    /// The passes that the baseline no longer holds.
    pub dropped: Vec<CellKey>,
    /// How many snapshot files were written.
    pub snapshot_files: usize,
    /// How many of the chosen cells were not tested, or were flaky.
    pub left_out: usize,
}

/// Updates the baseline at `path` and the snapshots in `folder`.
pub fn accept<'a>(
    run: &'a Run,
    choice: &Choice,
    path: &Utf8Path,
    folder: &Utf8Path,
) -> Result<Accepted<'a>> {
    if run.cells.is_empty() && run.missing.contains(&not_started()) {
        return Err(Error::input(format!(
            "the last command in that folder ended before its first cell; the run before it is in \
             its {PREVIOUS}/"
        )));
    }
    let before = Baseline::load(path)?;
    let (chosen, others): (Vec<_>, Vec<_>) = run.cells.iter().partition(|it| choice.has_cell(it));
    let dropped = passes_to_drop(run, choice, &before);
    if chosen.is_empty() && dropped.is_empty() && !choice.is_everything() {
        return Err(Error::input("no cell of the run matches --scenario, --stack and --verdict"));
    }
    let is_acceptable =
        |cell: &&Cell| cell.outcome().is_tested() && cell.verdict() != Verdict::Flaky;
    let cells = chosen.iter().copied().filter(is_acceptable).collect_vec();
    refuse_disagreement(&cells)?;
    let (recorded, outcomes): (Vec<_>, Vec<_>) =
        cells.iter().partition(|cell| is_recorded(&before, cell));
    let mut text = rewrite(&before, &outcomes, &dropped)?;
    let dropped = dropped.iter().map(|rule| before.key_of(&before.rules[*rule])).collect_vec();
    let revisions = before.revisions.updated(&cells, &dropped);
    if revisions != before.revisions {
        text = edit::set_revisions(&text, revisions.to_values())?;
    }
    let document = Document { name: path.to_string(), text };
    refuse_overruled(&document, &outcomes)?;

    let accepted = Snapshots::load(folder)?;
    let is_shared =
        before.has_other_runners(&cells.iter().map(|cell| cell.stack.runner.as_str()).collect());
    let snapshot_files = save_snapshots(&accepted, &cells, &others, is_shared, folder)?;
    files::update(path, document.text)?;
    let differs = |cell: &&Cell| {
        cell.snapshot().is_some()
            && accepted.find(cell).is_some_and(|(_, before)| !cell.has_snapshot(before))
    };
    Ok(Accepted {
        new_snapshots: recorded.into_iter().filter(differs).collect(),
        dropped,
        left_out: chosen.len() - cells.len(),
        outcomes,
        snapshot_files,
    })
}

/// The positions of the rules whose cells the matrix has lost for good. A skip, another runner or
/// a vanished GPU may be back tomorrow, so those passes go only if the user names the verdict.
fn passes_to_drop(run: &Run, choice: &Choice, baseline: &Baseline) -> Vec<usize> {
    let is_asked_for = choice.verdicts.contains(&Verdict::Untested);
    let unplanned = run.unplanned.iter().filter(|it| it.is_retired || is_asked_for);
    let untested = run.cells.iter().filter(|cell| {
        cell.outcome() == Outcome::Unsupported || cell.outcome() == Outcome::Skipped && is_asked_for
    });
    // A rule with a wildcard is about other cells too.
    let is_exact = |key: &CellKey| {
        let labels = key.stack.labels().map(|(_, label)| label);
        !labels.iter().chain([&key.scenario.as_str()]).any(|it| it.contains(WILDCARDS))
    };
    let untested = untested.filter_map(|cell| Some(baseline.key_of(baseline.rule_for(cell)?)));
    let keys: HashSet<_> = unplanned
        .map(|it| it.cell.clone())
        .chain(untested.filter(is_exact))
        .filter(|key| choice.has(&key.stack, &key.scenario, Verdict::Untested))
        .collect();
    if keys.is_empty() {
        return Vec::new();
    }
    let is_dropped = |rule: &_| {
        baseline.entry(rule).outcome == Outcome::Pass && keys.contains(&baseline.key_of(rule))
    };
    baseline.rules.iter().positions(is_dropped).collect()
}

/// Makes the files agree with `cells`, while each of `others` keeps the snapshot that it has.
/// Returns how many files were written.
fn save_snapshots(
    accepted: &Snapshots,
    cells: &[&Cell],
    others: &[&Cell],
    is_shared: bool,
    folder: &Utf8Path,
) -> Result<usize> {
    let passes = cells.iter().filter_map(|cell| Some((*cell, cell.snapshot()?.trim())));
    let mut by_scenario = passes.into_group_map_by(|(cell, _)| &cell.scenario);
    for cell in others {
        if let Some(wanted) = by_scenario.get_mut(&cell.scenario) {
            wanted.extend(accepted.find(cell).map(|(_, body)| (*cell, body)));
        }
    }
    let mut updated = accepted.clone();
    by_scenario.values().for_each(|wanted| variants::update(&mut updated, wanted, is_shared));
    let written = updated.save(accepted, folder)?;
    for (name, _) in cells.iter().filter_map(|cell| accepted.find(cell)).unique() {
        // If the run proposed a new snapshot for review, that proposal is now settled.
        std::fs::remove_file(folder.join(format!("{name}.new"))).ok();
    }
    Ok(written)
}

/// A merged run can hold results from different hosts under one key.
fn refuse_disagreement(cells: &[&Cell]) -> Result<()> {
    let mut first_by_key = HashMap::new();
    for cell in cells {
        let first = *first_by_key.entry((&cell.stack, &cell.scenario)).or_insert(*cell);
        if Record::of(first) != Record::of(cell) {
            let why = match first.node_name().zip(cell.node_name()) {
                Some((one, other)) => format!(
                    "differs between the nodes {one} and {other}; accept a sound node's own run"
                ),
                None => "has results that disagree; give each kind of host a --runner name".into(),
            };
            return Err(Error::input(format!("{} on {} {why}", cell.scenario, cell.stack)));
        }
    }
    Ok(())
}

/// An entry that the user wrote can be more specific than those that `accept` writes.
fn refuse_overruled(document: &Document, changed: &[&Cell]) -> Result<()> {
    let after = Baseline::parse(document.clone())?;
    let overruled = changed.iter().find(|cell| !is_recorded(&after, cell));
    let Some(rule) = overruled.and_then(|cell| after.rule_for(cell)) else { return Ok(()) };
    let why = "this entry would overrule what the run saw; change or remove it, and accept again";
    Err(document.error(after.entries[rule.entry].span(), why))
}
