//! What the merged runs should have delivered together, and did not.

use std::collections::{BTreeSet, HashMap, HashSet};

use itertools::{Itertools, iproduct};
use warpcheck_core::model::{Cell, CellKey, Outcome, Run, StackKey};

use crate::undelivered;

/// The cells that a run planned, and that no other run has made up for. The other run must be on
/// the same GPU model and kernel module. Where those are not known, it must not be the older run.
pub fn cells(runs: &[&Run]) -> Vec<CellKey> {
    fn host(cell: &Cell) -> Option<(&str, Option<&str>)> {
        Some((cell.facts.module_version.as_deref()?, cell.facts.gpu_model.as_deref()))
    }
    let results = runs.iter().flat_map(|run| run.cells.iter().map(|cell| (&run.started, cell)));
    // `--allow-skips` waives a skipped cell and never a missing one, so a skip replaces nothing.
    let results = results.filter(|(_, cell)| cell.outcome() != Outcome::Skipped);
    let results = results.into_group_map_by(|(_, cell)| (&cell.stack, &cell.scenario));
    let mut missing = Vec::new();
    for run in runs {
        let hosts = run
            .cells
            .iter()
            .filter_map(|cell| Some(((&cell.stack.runner, &cell.stack.arch), host(cell)?)));
        let hosts = hosts.unique().into_group_map();
        let is_supplied = |key: &CellKey| {
            let hosts = hosts.get(&(&key.stack.runner, &key.stack.arch));
            let mut results = results.get(&(&key.stack, &key.scenario)).into_iter().flatten();
            results.any(|(started, cell)| match hosts {
                _ if node_under_test(run).is_some_and(|it| cell.node_name() != Some(it)) => false,
                Some(hosts) => host(cell).is_none_or(|it| hosts.contains(&it)),
                None => **started >= run.started,
            })
        };
        missing.extend(undelivered::cells(run).filter(|key| !is_supplied(key)).cloned());
        missing.extend(undelivered::never_planned(run));
    }
    missing
}

/// Shards of one plan that ran on different architectures each test only a part of their rows.
/// Returns a note for each such plan, and the untested cells of each architecture for which the
/// baseline holds a pass.
pub fn on_other_gpus(runs: &[&Run]) -> (Vec<String>, Vec<CellKey>) {
    let sharded = runs.iter().filter(|run| !run.cells.is_empty()).filter_map(|run| {
        let mut plans = run.shards.iter().map(|shard| (&shard.plan, shard.count));
        Some((plans.all_equal_value().ok().filter(|(_, count)| *count > 1)?, *run))
    });
    let archs = |run: &&Run| BTreeSet::from_iter(run.cells.iter().map(|it| it.stack.arch.clone()));
    let (mut notes, mut untested) = (Vec::new(), Vec::new());
    for (_, shards) in sharded.into_group_map().into_iter().sorted_by_key(|(plan, _)| *plan) {
        if shards.iter().map(archs).all_equal() {
            continue;
        }
        let all = shards.iter().flat_map(archs).sorted().dedup().join(", ");
        notes.push(format!(
            "the shards of one plan ran on different GPUs ({all}), so their rows are partly empty"
        ));
        let cells = shards.iter().flat_map(|run| &run.cells);
        let present: HashSet<_> = cells.clone().map(Cell::key).collect();
        let expected =
            cells.filter(|it| it.baseline() == Some(Outcome::Pass) && it.outcome().is_tested());
        let expected = expected.map(|cell| &cell.stack.arch).unique().collect_vec();
        let keys = iproduct!(&present, expected).map(|(key, arch)| CellKey {
            stack: StackKey { arch: arch.clone(), ..key.stack.clone() },
            scenario: key.scenario.clone(),
        });
        untested.extend(keys.filter(|key| !present.contains(key)));
    }
    (notes, untested)
}

/// A placeholder for each shard that `joined` lacks.
pub fn shards(joined: &Run, runs: &[&Run]) -> Vec<CellKey> {
    // A plan belongs to one runner. An already merged run names the runner in its placeholders.
    let by_plan = runs.iter().filter_map(|run| {
        let plan = run.shards.iter().map(|shard| &shard.plan).all_equal_value().ok()?;
        Some((plan, planned_runners(run).next()?))
    });
    let by_plan: HashMap<_, _> = by_plan.collect();
    let earlier = runs.iter().flat_map(|run| &run.missing).filter(|key| undelivered::is_shard(key));
    let by_shard: HashMap<_, _> = earlier.map(|key| (&key.scenario, &key.stack.runner)).collect();
    let placeholders = joined.missing_shards().into_iter().map(|shard| {
        let name = undelivered::shard("", &shard).scenario;
        let runner = by_plan.get(&shard.plan).or(by_shard.get(&name));
        undelivered::shard(runner.map_or("", |runner| runner), &shard)
    });
    placeholders.collect()
}

/// A placeholder for each runner that this merge or an earlier one expected, and that no run has.
pub fn runners(runs: &[&Run], expected: &[String]) -> Vec<CellKey> {
    let delivered: HashSet<_> = runs.iter().flat_map(|run| planned_runners(run)).collect();
    let earlier = runs.iter().flat_map(|run| &run.missing);
    let earlier = earlier.filter(|key| undelivered::is_runner(key));
    let expected: BTreeSet<_> = earlier.map(|key| &key.stack.runner).chain(expected).collect();
    let absent = expected.into_iter().filter(|runner| !delivered.contains(runner));
    absent.map(|runner| undelivered::runner(runner)).collect()
}

/// The node that ran a whole plan. No other node can stand in for it, as one can for a shard.
pub fn node_under_test(run: &Run) -> Option<&str> {
    run.node.as_deref().filter(|_| run.shards.iter().all(|shard| shard.count == 1))
}

/// A placeholder for each node that is expected or has left its run unfinished, and that has no
/// finished run.
pub fn nodes(runs: &[&Run], expected: &[String]) -> Vec<CellKey> {
    let mut wanted: BTreeSet<_> = expected.iter().map(String::as_str).collect();
    let mut delivered = HashSet::new();
    for run in runs {
        let unfinished = node_under_test(run).filter(|_| !run.missing.is_empty());
        let lacking: HashSet<_> =
            run.missing.iter().filter_map(undelivered::node_name).chain(unfinished).collect();
        let present = run.cells.iter().filter_map(Cell::node_name);
        delivered.extend(present.filter(|name| !lacking.contains(name)));
        wanted.extend(lacking);
    }
    wanted.into_iter().filter(|name| !delivered.contains(name)).map(undelivered::node).collect()
}

/// The runner of each cell that the run planned. A run can also list the cells of other runners as
/// missing, so those count only if it has no result at all.
fn planned_runners(run: &Run) -> impl Iterator<Item = &String> {
    let missing = undelivered::cells(run).filter(|_| run.cells.is_empty()).map(|key| &key.stack);
    run.cells.iter().map(|cell| &cell.stack).chain(missing).map(|stack| &stack.runner)
}
