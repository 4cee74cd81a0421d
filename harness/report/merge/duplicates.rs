//! Several results under one key: which are the same cell, and what they come to together.

use camino::Utf8PathBuf;
use itertools::Itertools;

use crate::model::{Cell, Outcome, Try, Verdict};
use crate::report::change;
use crate::support::Exit;

/// A cell, and the folder of each of its transcripts.
pub struct Held {
    pub cell: Cell,
    pub homes: Vec<Utf8PathBuf>,
}

/// One cell for each set of facts, and whether its duplicates agreed.
pub fn settle(mut results: Vec<Held>) -> Vec<(Held, bool)> {
    results.sort_by_key(|held| !held.cell.outcome.is_tested());
    let mut sets: Vec<Vec<Held>> = Vec::new();
    for held in results {
        match sets.iter_mut().find(|set| is_duplicate(&set[0].cell, &held.cell)) {
            Some(set) => set.push(held),
            None => sets.push(vec![held]),
        }
    }
    sets.into_iter().map(combine).collect()
}

/// A cell that tested nothing knows few facts, so there only those that it knows must agree.
fn is_duplicate(first: &Cell, other: &Cell) -> bool {
    let changes = change::of_facts(&first.facts, &other.facts);
    changes.iter().all(|change| !other.outcome.is_tested() && !change.is_certain())
}

/// A test stands above an error or a skip. Tests that disagree are a flake, never a pass.
fn combine(mut set: Vec<Held>) -> (Held, bool) {
    let said = |cell: &Cell| {
        let snapshot = cell.snapshot.clone().filter(|_| cell.outcome == Outcome::Pass);
        (cell.outcome, cell.cause(), snapshot)
    };
    if set.len() == 1 {
        return (set.remove(0), true);
    }
    let cells = set.iter().map(|held| &held.cell);
    let agreed = cells.clone().map(said).all_equal();
    let flaky = !cells.clone().filter(|cell| cell.outcome.is_tested()).map(said).all_equal();
    let known_flaky = cells.clone().all(|cell| cell.known_flaky);
    let (tries, homes): (Vec<_>, Vec<_>) = set.iter().flat_map(tries).unzip();

    let standing = |held: &Held| {
        let Held { cell, .. } = held;
        let calm = cell.exit(false) != Exit::Found;
        (!cell.outcome.is_tested(), calm, cell.exit(false) == Exit::Ok, !cell.outcome.is_failure())
    };
    let mut worst = set.into_iter().min_by_key(standing).expect("a set has a first cell");
    if !agreed {
        worst.cell.tries = tries;
        worst.homes.splice(1.., homes);
    }
    if flaky {
        worst.cell.verdict = Verdict::Flaky;
        worst.cell.known_flaky = known_flaky;
    }
    (worst, agreed)
}

/// The cell's tries, or the cell as its only one.
fn tries(Held { cell, homes }: &Held) -> Vec<(Try, Utf8PathBuf)> {
    if !cell.tries.is_empty() {
        return cell.tries.iter().cloned().zip(homes[1..].iter().cloned()).collect();
    }
    let (reason, transcript) = (cell.reason.clone(), cell.transcript.clone());
    vec![(Try { outcome: cell.outcome, cause: cell.cause(), reason, transcript }, homes[0].clone())]
}
