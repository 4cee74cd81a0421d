//! Builds the merged run: its header, its cells, and the list of what is missing.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use itertools::Itertools;

use super::duplicates::{self, StoredCell};
use crate::model::{Cell, CellKey, FORMAT, Run, Shard};
use crate::report::{StoredRun, matrix, undelivered};
use crate::support::text;

/// `expected` names the runners that must each have delivered something.
pub fn join(mut parts: Vec<StoredRun>, expected: &[String]) -> StoredRun {
    parts.sort_by(|a, b| (&a.run.started, &a.run.shards).cmp(&(&b.run.started, &b.run.shards)));
    let runs = parts.iter().map(|part| &part.run).collect_vec();
    let mut run = header(&runs);
    run.missing = missing_cells(&runs);
    run.missing.extend(missing_shards(&run, &runs));
    run.missing.extend(missing_runners(&runs, expected));

    let mut by_key: HashMap<CellKey, Vec<StoredCell>> = HashMap::new();
    for part in parts {
        for (cell, folders) in part.run.cells.into_iter().zip(part.folders) {
            by_key.entry(cell.key()).or_default().push(StoredCell { cell, folders });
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
    StoredRun { run, folders }
}

/// Everything in the merged run but its cells and its list of what is missing.
fn header(runs: &[&Run]) -> Run {
    let mut notes = runs.iter().flat_map(|run| run.notes.iter().cloned()).collect_vec();
    let mut scenarios = BTreeMap::new();
    for (name, reproducer) in runs.iter().flat_map(|run| &run.scenarios) {
        if scenarios.entry(name.clone()).or_insert_with(|| reproducer.clone()) != reproducer {
            notes.push(format!("the scenario {name} is not the same in all of the merged runs"));
        }
    }
    notes.extend(mixed_gpu_notes(runs));
    let now = || humantime::format_rfc3339_seconds(std::time::SystemTime::now()).to_string();
    Run {
        format: FORMAT,
        warpcheck: env!("CARGO_PKG_VERSION").into(),
        started: runs.first().map_or_else(now, |run| run.started.clone()),
        // The parts of a fleet run side by side.
        seconds: runs.iter().map(|run| run.seconds).fold(0.0, f64::max),
        shards: runs.iter().flat_map(|run| run.shards.iter().cloned()).sorted().dedup().collect(),
        notes: notes.into_iter().unique().collect(),
        scenarios,
        ..Run::default()
    }
}

/// Shards of one plan that ran on different GPUs each fill only a part of their rows.
fn mixed_gpu_notes(runs: &[&Run]) -> Vec<String> {
    let mut plans: BTreeMap<_, BTreeSet<BTreeSet<_>>> = BTreeMap::new();
    for run in runs.iter().filter(|run| !run.cells.is_empty()) {
        if let [shard @ Shard { count: 2.., .. }] = &run.shards[..] {
            let archs = run.cells.iter().map(|cell| &cell.stack.arch).collect();
            plans.entry(&shard.plan).or_default().insert(archs);
        }
    }
    let notes = plans.into_values().filter(|archs| archs.len() > 1).map(|archs| {
        let archs = archs.iter().flatten().unique().join(", ");
        format!(
            "the shards of one plan ran on different GPUs ({archs}), so their rows are partly empty"
        )
    });
    notes.collect()
}

/// The cells that a run planned, and that no run on the same GPU model and kernel module has.
fn missing_cells(runs: &[&Run]) -> Vec<CellKey> {
    fn host(cell: &Cell) -> Option<(&str, Option<&str>)> {
        Some((cell.facts.module_version.as_deref()?, cell.facts.gpu_model.as_deref()))
    }
    let cells = runs.iter().flat_map(|run| &run.cells);
    let held = cells.into_group_map_by(|cell| (&cell.stack, &cell.scenario));
    let mut missing = BTreeSet::new();
    for run in runs {
        let hosts: HashSet<_> = run.cells.iter().filter_map(host).collect();
        let alike =
            |cell: &&Cell| hosts.is_empty() || host(cell).is_none_or(|it| hosts.contains(&it));
        let is_supplied = |key: &CellKey| {
            held.get(&(&key.stack, &key.scenario)).is_some_and(|cells| cells.iter().any(alike))
        };
        missing.extend(
            run.missing.iter().filter(|key| !undelivered::is_placeholder(key) && !is_supplied(key)),
        );
    }
    missing.into_iter().cloned().collect()
}

fn missing_shards(joined: &Run, runs: &[&Run]) -> Vec<CellKey> {
    // A plan belongs to one runner. An already merged run names the runner in its placeholders.
    let runner_of_plan = runs.iter().filter_map(|run| {
        let plan = run.shards.iter().map(|shard| &shard.plan).all_equal_value().ok()?;
        Some((plan, runners(run).next()?))
    });
    let runner_of_plan: HashMap<_, _> = runner_of_plan.collect();
    let placeholders =
        runs.iter().flat_map(|run| &run.missing).filter(|key| undelivered::is_shard(key));
    let runner_of_shard: HashMap<_, _> =
        placeholders.map(|key| (&key.scenario, &key.stack.runner)).collect();
    let placeholders = joined.missing_shards().into_iter().map(|shard| {
        let runner = runner_of_plan
            .get(&shard.plan)
            .or(runner_of_shard.get(&undelivered::shard("", &shard).scenario));
        undelivered::shard(runner.map_or("", |runner| runner), &shard)
    });
    placeholders.collect()
}

fn missing_runners(runs: &[&Run], expected: &[String]) -> Vec<CellKey> {
    let delivered: HashSet<_> = runs.iter().flat_map(|run| runners(run)).collect();
    let earlier = runs.iter().flat_map(|run| &run.missing);
    let earlier =
        earlier.filter(|key| undelivered::is_placeholder(key) && !undelivered::is_shard(key));
    let expected: BTreeSet<_> = earlier.map(|key| &key.stack.runner).chain(expected).collect();
    let absent = expected.into_iter().filter(|runner| !delivered.contains(runner));
    absent.map(|runner| undelivered::runner(runner)).collect()
}

/// The runner of each cell that the run planned.
fn runners(run: &Run) -> impl Iterator<Item = &String> {
    let missing =
        run.missing.iter().filter(|key| !undelivered::is_placeholder(key)).map(|key| &key.stack);
    run.cells.iter().map(|cell| &cell.stack).chain(missing).map(|stack| &stack.runner)
}
