//! Combines the results that several runs hold under one cell key.

use std::cmp::Reverse;
use std::path::PathBuf;

use itertools::Itertools;
use warpcheck_core::model::{Cell, Judgement, Observed, Outcome, Try};
use warpcheck_core::support::Exit;
use warpcheck_verdict::verdict;

use crate::change;

/// A cell, and the folder of each of its transcripts.
pub struct LocatedCell {
    pub cell: Cell,
    pub folders: Vec<PathBuf>,
}

/// Returns one cell for each distinct node, revision and set of facts, and whether its duplicates agreed.
pub fn deduplicate(mut results: Vec<LocatedCell>) -> Vec<(LocatedCell, bool)> {
    results.sort_by_key(|stored| !stored.cell.outcome().is_tested());
    let mut sets: Vec<Vec<LocatedCell>> = Vec::new();
    for stored in results {
        match sets.iter_mut().find(|set| is_duplicate(&set[0].cell, &stored.cell)) {
            Some(set) => set.push(stored),
            None => sets.push(vec![stored]),
        }
    }
    sets.sort_by(|one, other| one[0].cell.node.cmp(&other[0].cell.node));
    sets.into_iter().map(combine).collect()
}

/// An untested cell records few facts, so for it only the facts that both cells record must agree.
fn is_duplicate(first: &Cell, other: &Cell) -> bool {
    let gpu = |cell: &Cell| cell.node.as_ref()?.gpu.clone();
    let revisions = first.scenario_revision().zip(other.scenario_revision());
    if first.node_name() != other.node_name()
        || revisions.is_some_and(|(one, another)| one != another)
        || gpu(first).zip(gpu(other)).is_some_and(|(one, another)| one != another)
    {
        return false;
    }
    let changes = change::of_facts(&first.facts, &other.facts);
    changes.iter().all(|change| !other.outcome().is_tested() && !change.has_both_values())
}

/// A tested result wins over an error or a skip. Tested results that disagree make a flaky cell.
fn combine(mut set: Vec<LocatedCell>) -> (LocatedCell, bool) {
    // A result from an earlier run must neither hide nor excuse what happened in this one.
    let has_run = |cell: &Cell| cell.outcome().is_tested() || cell.outcome() == Outcome::Error;
    if set.iter().any(|it| it.cell.reused.is_none() && has_run(&it.cell)) {
        set.retain(|it| it.cell.reused.is_none() || it.cell.exit(true) == Exit::Found);
    }
    if set.len() == 1 {
        return (set.remove(0), true);
    }
    let cells = set.iter().map(|stored| &stored.cell);
    let flaky = verdict::is_flaky(cells.clone());
    let agreed = !flaky && cells.clone().map(|cell| cell.outcome()).all_equal();
    // The baseline excuses a flaky cell only if it passes some of the time.
    let has_passed = |cell: &Cell| {
        cell.tries.iter().map(|it| it.outcome).chain([cell.outcome()]).contains(&Outcome::Pass)
    };
    let known_flaky = cells.clone().all(|cell| cell.known_flaky()) && cells.clone().any(has_passed);
    let (tries, folders): (Vec<_>, Vec<_>) = set.iter().flat_map(tries).unzip();

    let shared =
        set.iter().find_map(|it| Some((it.cell.shared_try.clone()?, it.folders[1].clone())));

    let priority = |LocatedCell { cell, .. }: &LocatedCell| {
        let worst_first = [Exit::Found, Exit::Trouble, Exit::Incomplete, Exit::Improved];
        let severity = worst_first.map(|exit| cell.exit(true) != exit);
        (
            !cell.outcome().is_tested(),
            severity,
            cell.exit(false) == Exit::Ok,
            !cell.outcome().is_failure(),
            cell.reused.clone().map(Reverse),
        )
    };
    let LocatedCell { mut cell, folders: mut own_folders } =
        set.into_iter().min_by_key(priority).expect("a set has a first cell");
    if let Some((attempt, folder)) = shared {
        cell = cell.map_observed(|it| Observed { shared_try: Some(attempt), ..it });
        own_folders[1] = folder;
    }
    if !agreed {
        cell = cell.map_observed(|it| Observed { tries, ..it });
        own_folders.splice(2.., folders);
    }
    if flaky {
        let judgement = Judgement { known_flaky, ..cell.judgement().clone() };
        cell = cell
            .map_observed(|it| Observed { tries_disagree: true, ..it })
            .with_judgement(judgement);
    }
    (LocatedCell { cell, folders: own_folders }, agreed)
}

/// The cell's tries, or the cell itself if it was run once.
fn tries(LocatedCell { cell, folders }: &LocatedCell) -> Vec<(Try, PathBuf)> {
    if !cell.tries.is_empty() {
        return cell.tries.iter().cloned().zip(folders[2..].iter().cloned()).collect();
    }
    vec![(cell.to_try(), folders[0].clone())]
}
