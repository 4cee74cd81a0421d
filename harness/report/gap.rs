//! Whole runs that a merge expected and did not get.
//!
//! Nobody knows which cells they would have held, so each is one entry in `missing` that names no
//! architecture. Whatever reads the merged run then finds it incomplete, with no rule of its own.

use crate::model::{CellKey, Run, Shard, StackKey};
use crate::support::digest;

const SHARD: &str = "shard ";

/// `what` did not arrive from `runner`, which may be empty.
fn new(runner: &str, what: String) -> CellKey {
    CellKey { stack: StackKey { runner: runner.to_owned(), ..Default::default() }, scenario: what }
}

pub fn of_runner(runner: &str) -> CellKey {
    new(runner, "every result".into())
}

pub fn of_shard(runner: &str, shard: &Shard) -> CellKey {
    let Shard { plan, count, index } = shard;
    new(runner, format!("{SHARD}{index}/{count} of plan {}", digest::short(plan)))
}

pub fn is_gap(key: &CellKey) -> bool {
    key.stack.arch.is_empty()
}

pub fn is_shard(key: &CellKey) -> bool {
    is_gap(key) && key.scenario.starts_with(SHARD)
}

/// The run's gaps in words.
pub fn all(run: &Run) -> Vec<String> {
    let words = |key: &CellKey| match key.stack.runner.as_str() {
        "" => key.scenario.clone(),
        runner => format!("{} from runner {runner}", key.scenario),
    };
    run.missing.iter().filter(|key| is_gap(key)).map(words).collect()
}
