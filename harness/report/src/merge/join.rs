//! Builds the merged run: its header, its cells, and the list of what is missing.

use std::collections::{BTreeMap, HashMap};

use itertools::Itertools;
use warpcheck_core::model::{CellKey, FORMAT, Run};
use warpcheck_core::support::text;
use warpcheck_verdict::verdict::{self, Comparisons};

use super::duplicates::{self, LocatedCell};
use super::missing;
use crate::{StoredRun, matrix, unplanned};

/// `runners` and `nodes` must each have delivered something.
pub fn join(mut parts: Vec<StoredRun>, runners: &[String], nodes: &[String]) -> StoredRun {
    parts.sort_by(|a, b| (&a.run.started, &a.run.shards).cmp(&(&b.run.started, &b.run.shards)));
    let runs = parts.iter().map(|part| &part.run).collect_vec();
    let mut run = header(&runs);
    let (mixed_notes, untested) = missing::on_other_gpus(&runs);
    run.notes = run.notes.into_iter().chain(mixed_notes).unique().collect();
    run.unplanned = unplanned::after_merge(&runs);
    run.missing = missing::cells(&runs).into_iter().chain(untested).sorted().dedup().collect();
    run.missing.extend(missing::shards(&run, &runs));
    run.missing.extend(missing::runners(&runs, runners));
    run.missing.extend(missing::nodes(&runs, nodes));

    let found = parts.iter().flat_map(|part| {
        part.run.defects.iter().flatten().cloned().zip(part.defect_folders.clone())
    });
    let (defects, defect_folders) =
        found.unique_by(|(it, _)| (it.signature.clone(), it.seed, it.known.clone())).unzip();
    run.defects = runs.iter().any(|run| run.defects.is_some()).then_some(defects);

    let mut by_key: HashMap<CellKey, Vec<LocatedCell>> = HashMap::new();
    for part in parts {
        for (cell, folders) in part.run.cells.into_iter().zip(part.folders) {
            by_key.entry(cell.key()).or_default().push(LocatedCell { cell, folders });
        }
    }
    let mut by_key = by_key.into_iter().collect_vec();
    let stacks = by_key.iter().map(|(key, _)| &key.stack).unique().cloned();
    let place: HashMap<_, usize> = stacks.sorted_by_cached_key(matrix::order).zip(0..).collect();
    by_key.sort_by_cached_key(|(key, _)| (place[&key.stack], key.scenario.clone()));

    let mut folders = Vec::with_capacity(by_key.len());
    let mut disputed = Vec::new();
    run.cells.reserve(by_key.len());
    for (_, results) in by_key {
        for (stored, agreed) in duplicates::deduplicate(results) {
            disputed.extend((!agreed).then(|| stored.cell.scenario.clone()));
            run.cells.push(stored.cell);
            folders.push(stored.folders);
        }
    }
    if !disputed.is_empty() {
        let cells = text::count(disputed.len(), "cell");
        let names = text::some_of(disputed.iter().unique(), 6);
        run.notes
            .push(format!("duplicates disagree in {cells}, whose tries list the results: {names}"));
    }
    // A stack's cells, and the stacks that a failure is compared with, may have been in other shards.
    verdict::finish(&mut run, Comparisons::AsStored);
    StoredRun { run, folders, defect_folders }
}

/// Everything in the merged run but its cells, its defects and its list of what is missing.
fn header(runs: &[&Run]) -> Run {
    let mut notes = runs.iter().flat_map(|run| run.notes.iter().cloned()).collect_vec();
    let mut scenarios = BTreeMap::new();
    for (name, reproducer) in runs.iter().flat_map(|run| &run.scenarios) {
        if scenarios.entry(name.clone()).or_insert_with(|| reproducer.clone()) != reproducer {
            notes.push(format!("the scenario {name} is not the same in all of the merged runs"));
        }
    }
    let mut other_revisions = BTreeMap::new();
    for (run, cell) in runs.iter().flat_map(|run| run.cells.iter().map(move |cell| (run, cell))) {
        if let Some((revision, reproducer)) = cell.scenario_revision().zip(run.reproducer(cell))
            && scenarios.get(&cell.scenario) != Some(reproducer)
        {
            other_revisions.entry(revision.to_owned()).or_insert_with(|| reproducer.clone());
        }
    }
    let now = || humantime::format_rfc3339_seconds(std::time::SystemTime::now()).to_string();
    Run {
        format: FORMAT,
        warpcheck: env!("CARGO_PKG_VERSION").into(),
        started: runs.first().map_or_else(now, |run| run.started.clone()),
        // The parts of a fleet run side by side.
        seconds: runs.iter().map(|run| run.seconds).fold(0.0, f64::max),
        shards: runs.iter().flat_map(|run| run.shards.iter().cloned()).sorted().dedup().collect(),
        notes,
        scenarios,
        other_revisions,
        is_redacted: true,
        secrets_in_transcripts: runs
            .iter()
            .flat_map(|run| run.secrets_in_transcripts.clone())
            .collect(),
        ..Run::default()
    }
}
