//! Joins the runs of several hosts or shards. What did not arrive is listed as missing.

mod duplicates;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use itertools::Itertools;

use self::duplicates::Held;
use super::{Stored, gap, matrix};
use crate::model::{Cell, CellKey, FORMAT, Run, Shard};
use crate::support::text;

/// `expected` names the runners that must each have delivered something.
pub fn join(mut parts: Vec<Stored>, expected: &[String]) -> Stored {
    parts.sort_by(|a, b| (&a.run.started, &a.run.shards).cmp(&(&b.run.started, &b.run.shards)));
    let runs = parts.iter().map(|part| &part.run).collect_vec();
    let mut run = header(&runs);
    run.missing = missing_cells(&runs);
    run.missing.extend(missing_shards(&run, &runs));
    run.missing.extend(missing_runners(&runs, expected));

    let mut by_key: HashMap<CellKey, Vec<Held>> = HashMap::new();
    for part in parts {
        for (cell, homes) in part.run.cells.into_iter().zip(part.homes) {
            by_key.entry(cell.key()).or_default().push(Held { cell, homes });
        }
    }
    let mut by_key = by_key.into_iter().collect_vec();
    let stacks = by_key.iter().map(|(key, _)| &key.stack).unique().cloned();
    let place: HashMap<_, usize> = stacks.sorted_by_cached_key(matrix::order).zip(0..).collect();
    by_key.sort_by_cached_key(|(key, _)| (place[&key.stack], key.scenario.clone()));

    let mut homes = Vec::with_capacity(by_key.len());
    let mut disputed = Vec::new();
    run.cells.reserve(by_key.len());
    for (_, results) in by_key {
        for (held, agreed) in duplicates::settle(results) {
            disputed.extend((!agreed).then(|| held.cell.scenario.clone()));
            run.cells.push(held.cell);
            homes.push(held.homes);
        }
    }
    if !disputed.is_empty() {
        let cells = text::count(disputed.len(), "cell");
        let names = text::some_of(disputed.iter().unique(), 6);
        run.notes.push(format!("duplicates disagree in {cells}, whose tries list them: {names}"));
    }
    Stored { run, homes }
}

/// All but the cells.
fn header(runs: &[&Run]) -> Run {
    let mut notes = runs.iter().flat_map(|run| run.notes.iter().cloned()).collect_vec();
    let mut scenarios = BTreeMap::new();
    for (name, reproducer) in runs.iter().flat_map(|run| &run.scenarios) {
        if scenarios.entry(name.clone()).or_insert_with(|| reproducer.clone()) != reproducer {
            notes.push(format!("the scenario {name} is not the same in all of the merged runs"));
        }
    }
    notes.extend(unlike_shards(runs));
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
fn unlike_shards(runs: &[&Run]) -> Vec<String> {
    let mut plans: BTreeMap<_, BTreeSet<BTreeSet<_>>> = BTreeMap::new();
    for run in runs.iter().filter(|run| !run.cells.is_empty()) {
        if let [shard @ Shard { count: 2.., .. }] = &run.shards[..] {
            let archs = run.cells.iter().map(|cell| &cell.stack.arch).collect();
            plans.entry(&shard.plan).or_default().insert(archs);
        }
    }
    let unlike = plans.into_values().filter(|archs| archs.len() > 1).map(|archs| {
        let archs = archs.iter().flatten().unique().join(", ");
        format!("the shards of one plan ran on different GPUs ({archs}), so their rows have holes")
    });
    unlike.collect()
}

/// The cells that a run planned, and that no run on a like host made up for.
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
        let made_up = |key: &CellKey| {
            held.get(&(&key.stack, &key.scenario)).is_some_and(|cells| cells.iter().any(alike))
        };
        missing.extend(run.missing.iter().filter(|key| !gap::is_gap(key) && !made_up(key)));
    }
    missing.into_iter().cloned().collect()
}

fn missing_shards(joined: &Run, runs: &[&Run]) -> Vec<CellKey> {
    // A plan belongs to one runner. A run that was merged before names it in its own gaps.
    let of_plan = runs.iter().filter_map(|run| {
        let plan = run.shards.iter().map(|shard| &shard.plan).all_equal_value().ok()?;
        Some((plan, runners(run).next()?))
    });
    let of_plan: HashMap<_, _> = of_plan.collect();
    let gaps = runs.iter().flat_map(|run| &run.missing).filter(|key| gap::is_shard(key));
    let of_gap: HashMap<_, _> = gaps.map(|key| (&key.scenario, &key.stack.runner)).collect();
    let gaps = joined.missing_shards().into_iter().map(|shard| {
        let runner = of_plan.get(&shard.plan).or(of_gap.get(&gap::of_shard("", &shard).scenario));
        gap::of_shard(runner.map_or("", |runner| runner), &shard)
    });
    gaps.collect()
}

fn missing_runners(runs: &[&Run], expected: &[String]) -> Vec<CellKey> {
    let delivered: HashSet<_> = runs.iter().flat_map(|run| runners(run)).collect();
    let earlier = runs.iter().flat_map(|run| &run.missing);
    let earlier = earlier.filter(|key| gap::is_gap(key) && !gap::is_shard(key));
    let expected: BTreeSet<_> = earlier.map(|key| &key.stack.runner).chain(expected).collect();
    let absent = expected.into_iter().filter(|runner| !delivered.contains(runner));
    absent.map(|runner| gap::of_runner(runner)).collect()
}

/// The runner of each cell that the run planned.
fn runners(run: &Run) -> impl Iterator<Item = &String> {
    let missing = run.missing.iter().filter(|key| !gap::is_gap(key)).map(|key| &key.stack);
    run.cells.iter().map(|cell| &cell.stack).chain(missing).map(|stack| &stack.runner)
}
