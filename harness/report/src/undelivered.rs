//! Shards, runners and nodes whose results a merge expected, and did not get.
//!
//! Their cells are not known, so each gets one placeholder in the run's `missing` list: a key with
//! no architecture. Every reader of the merged run then finds it incomplete, with no special rule.

use warpcheck_core::model::{CellKey, Run, Shard, StackKey};
use warpcheck_core::results::not_started;
use warpcheck_core::support::digest;

const SHARD: &str = "shard ";
const RUNNER: &str = "every result";
const NODE: &str = "results from node ";

/// `what` did not arrive from `runner`, which is empty if the runner is unnamed or not known.
fn placeholder(runner: &str, what: String) -> CellKey {
    CellKey { stack: StackKey { runner: runner.to_owned(), ..Default::default() }, scenario: what }
}

pub fn runner(runner: &str) -> CellKey {
    placeholder(runner, RUNNER.into())
}

pub fn shard(runner: &str, shard: &Shard) -> CellKey {
    let Shard { plan, count, index } = shard;
    placeholder(runner, format!("{SHARD}{index}/{count} of plan {}", digest::short(plan)))
}

pub fn node(name: &str) -> CellKey {
    placeholder("", format!("{NODE}{name}"))
}

pub fn is_placeholder(key: &CellKey) -> bool {
    is_runner(key) || is_shard(key) || node_name(key).is_some() || *key == not_started()
}

/// The placeholder that a command has left in `run` if it ended before its first cell. What it would
/// have planned is not known, so no other run makes up for it.
pub fn never_planned(run: &Run) -> Option<CellKey> {
    Some(not_started()).filter(|key| run.missing.contains(key))
}

pub fn is_runner(key: &CellKey) -> bool {
    key.stack.arch.is_empty() && key.scenario == RUNNER
}

pub fn is_shard(key: &CellKey) -> bool {
    key.stack.arch.is_empty() && key.scenario.starts_with(SHARD)
}

pub fn node_name(key: &CellKey) -> Option<&str> {
    key.scenario.strip_prefix(NODE).filter(|_| key.stack.arch.is_empty())
}

/// The cells that the run planned and has no result for.
pub fn cells(run: &Run) -> impl Iterator<Item = &CellKey> + Clone {
    run.missing.iter().filter(|key| !is_placeholder(key))
}

/// Each shard, runner and node that the run lacks, in words.
pub fn describe(run: &Run) -> Vec<String> {
    let words = |key: &CellKey| match key.stack.runner.as_str() {
        "" => key.scenario.clone(),
        runner => format!("{} from runner {runner}", key.scenario),
    };
    run.missing.iter().filter(|key| is_placeholder(key)).map(words).collect()
}
