//! Finds the machines of a fleet whose results differ from those of their peers, which are the
//! machines that ran the same cells.

use std::collections::{BTreeMap, HashSet};

use itertools::{Itertools, chain};
use warpcheck_core::model::{Cell, Outcome, Run, Verdict};
use warpcheck_core::support::{Exit, text};

use super::cell::problem;
use super::change::{self, Change};
use super::matrix::{CellInRow, Matrix};

pub const TITLE: &str = "Nodes that differ from their peers";

/// The most lines for one node. The matrix has each of its cells.
const LINES: usize = 8;

pub struct OddNode<'a> {
    pub name: &'a str,
    /// Such as `gpu-7 (GPU-1a2b…): 6 cells`.
    pub title: String,
    /// How its results and its facts differ.
    pub lines: Vec<String>,
    /// The cells that differ. There is at least one.
    pub cells: Vec<CellInRow<'a>>,
}

/// One cell that differs from the same cell on other nodes.
struct Difference<'a> {
    placed: CellInRow<'a>,
    /// Such as `hang, but pass on 3 peers`.
    what: String,
    /// From a peer's facts to the cell's.
    facts: Vec<Change<'a>>,
}

/// The node with the most differences is first.
pub fn odd<'a>(matrix: &Matrix<'a>) -> Vec<OddNode<'a>> {
    let named = matrix.cells().filter(|placed| placed.cell.node.is_some()).collect_vec();
    // A cell that is known to come and go says nothing about its machine.
    let steady = named.iter().copied().filter(|placed| !placed.cell.known_flaky());
    let by_key = steady.into_group_map_by(|placed| (&placed.cell.stack, &placed.cell.scenario));
    let by_key = by_key.into_values().flat_map(split_by_revision);
    let differences = chain!(by_key.flat_map(among_peers), lost_gpus(&named));
    let mut by_node: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for one in differences.sorted_by_key(|it| (it.placed.row, &it.placed.cell.scenario)) {
        by_node.entry(one.placed.cell.node_name().unwrap_or_default()).or_default().push(one);
    }
    let nodes = by_node.into_iter().map(|(name, differences)| describe(name, &differences));
    nodes.sorted_by_key(|node| std::cmp::Reverse(node.cells.len())).collect()
}

/// Nodes that ran different versions of a scenario are no peers. A cell that got no session has no
/// revision, and is compared with the version that most nodes ran.
fn split_by_revision(results: Vec<CellInRow>) -> Vec<Vec<CellInRow>> {
    let revisions = results.iter().filter_map(|placed| placed.cell.scenario_revision());
    let counts = revisions.counts().into_iter();
    let usual = counts.max_by_key(|&(revision, count)| (count, revision)).map(|it| it.0);
    let sets = results.into_iter().into_group_map_by(|it| it.cell.scenario_revision().or(usual));
    sets.into_values().collect()
}

/// The usual result of a cell is one that the baseline expects, so that a sound node is not named
/// when most are broken. Next comes the most common, and then a pass. After a tie, all are named.
fn among_peers(results: Vec<CellInRow>) -> Vec<Difference> {
    if results.iter().map(|placed| &placed.cell.node).all_equal() {
        return Vec::new();
    }
    let mut alike: Vec<Vec<CellInRow>> = Vec::new();
    let is_flaky = |cell: &Cell| cell.verdict() == Verdict::Flaky;
    for placed in results {
        let is_alike = |peer: &Cell| {
            peer.has_same_result(placed.cell) && is_flaky(peer) == is_flaky(placed.cell)
        };
        match alike.iter_mut().find(|set| is_alike(set[0].cell)) {
            Some(set) => set.push(placed),
            None => alike.push(vec![placed]),
        }
    }
    let rank = |set: &Vec<CellInRow>| {
        let cell = set[0].cell;
        (cell.exit(false) == Exit::Ok, set.len(), cell.outcome() == Outcome::Pass)
    };
    let sets = alike.into_iter().sorted_by_key(|set| (std::cmp::Reverse(rank(set)), set[0].row));
    let sets = sets.collect_vec();
    let [usual, next, ..] = &sets[..] else { return Vec::new() };
    let with_peers = chain!(
        sets[1..].iter().map(|set| (set, usual)),
        (rank(usual) == rank(next)).then_some((usual, next))
    );
    let cells = with_peers.flat_map(|(set, peers)| set.iter().map(move |placed| (*placed, peers)));
    cells.map(|(placed, peers)| difference(placed, peers)).collect()
}

fn difference<'a>(placed: CellInRow<'a>, peers: &[CellInRow<'a>]) -> Difference<'a> {
    let (cell, peer) = (placed.cell, peers[0].cell);
    let result = |cell: &Cell| match cell.verdict() {
        Verdict::Flaky => "flaky".to_owned(),
        _ if cell.findings().is_empty() => cell.outcome().to_string(),
        _ => format!("{} ({})", cell.outcome(), problem(cell)),
    };
    let detail = match result(cell) == result(peer) {
        false => "",
        true if cell.failed_checks() != peer.failed_checks() => " in other checks",
        true => " with another snapshot",
    };
    let others = text::count(peers.len(), "peer");
    // A fact explains nothing if a peer with the usual result has it too.
    let is_its_own = |change: &Change| {
        let has_it = |it: &CellInRow| it.cell.facts.all().contains(&(change.name, change.to));
        change.has_both_values() && !peers.iter().any(has_it)
    };
    Difference {
        placed,
        what: format!("{}{detail}, but {} on {others}", result(cell), result(peer)),
        facts: change::of_facts(&peer.facts, &cell.facts).into_iter().filter(is_its_own).collect(),
    }
}

/// A node that has lost its GPU has other stacks than its peers, and so no cell in common with them.
fn lost_gpus<'a>(cells: &[CellInRow<'a>]) -> Vec<Difference<'a>> {
    let with_gpu = cells.iter().map(|placed| &placed.cell.stack).filter(|stack| stack.has_gpu());
    let runners: HashSet<_> = with_gpu.map(|stack| &stack.runner).collect();
    let lost = cells.iter().filter(|CellInRow { cell, .. }| {
        cell.needs_gpu && !cell.stack.has_gpu() && runners.contains(&cell.stack.runner)
    });
    let what = "no GPU was found, but other nodes of its runner have one";
    lost.map(|&placed| Difference { placed, what: what.into(), facts: Vec::new() }).collect()
}

fn describe<'a>(name: &'a str, differences: &[Difference<'a>]) -> OddNode<'a> {
    let cells = differences.iter().map(|it| it.placed).collect_vec();
    let line = |what: &String| {
        let alike = differences.iter().filter(|it| it.what == *what);
        format!("{}: {what}", text::some_of(alike.map(|it| &it.placed.cell.scenario).unique(), 3))
    };
    let kinds = differences.iter().map(|it| &it.what).unique().collect_vec();
    let more = (kinds.len() > LINES).then(|| format!("and {} more", kinds.len() - LINES));
    let facts = change::summarize(differences.iter().flat_map(|it| it.facts.clone()).unique());
    let facts = (!facts.is_empty()).then(|| format!("from its peers to it: {facts}"));
    let lines = chain!(kinds.into_iter().take(LINES).map(line), more, facts);
    let place = places(cells.iter().map(|placed| placed.cell)).join("");
    OddNode {
        name,
        title: format!("{place}: {}", text::count(cells.len(), "cell")),
        lines: lines.map(|line| text::line(&line)).collect(),
        cells,
    }
}

/// Each node that `cells` ran on, with the GPUs that they used there.
pub fn places<'a>(cells: impl IntoIterator<Item = &'a Cell>) -> impl Iterator<Item = String> {
    let mut by_name: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for node in cells.into_iter().flat_map(|cell| &cell.node).unique() {
        by_name.entry(&node.name).or_default().extend(&node.gpu);
    }
    by_name.into_iter().map(|(name, gpus)| match gpus.is_empty() {
        true => text::line(name),
        false => text::line(&format!("{name} ({})", text::some_of(gpus.into_iter().sorted(), 2))),
    })
}

pub fn note(run: &Run) -> Option<String> {
    let places = places(&run.cells).collect_vec();
    let count = text::count(places.len(), "node");
    (!places.is_empty()).then(|| format!("the cells ran on {count}: {}", text::some_of(places, 4)))
}

#[cfg(test)]
mod tests {
    use rstest::rstest;
    use warpcheck_core::model::{StackKey, StoredCell};

    use super::*;
    use crate::sample::{self, at, crashed, on, pass, skipped};

    fn good() -> Cell {
        on("580.1", pass("host", "13.2", "break"))
    }

    fn bad() -> Cell {
        crashed(good())
    }

    fn hung() -> Cell {
        Cell::from(StoredCell { outcome: Outcome::Hang, findings: Vec::new(), ..bad().into() })
    }

    fn without_gpu() -> Cell {
        skipped(Cell::from(StoredCell {
            stack: StackKey { arch: StackKey::NONE.into(), ..good().stack.clone() },
            ..good().into()
        }))
    }

    /// The cells run on the nodes `a`, `b` and so on.
    fn fleet(cells: Vec<Cell>) -> Run {
        sample::run(
            cells.into_iter().zip('a'..).map(|(it, name)| at(&name.to_string(), it)).collect(),
        )
    }

    #[rstest]
    #[case::all_pass(vec![good(), good()], "")]
    #[case::all_fail_alike(vec![bad(), bad()], "")]
    #[case::one_of_three(vec![good(), bad(), good()], "b")]
    #[case::one_of_two(vec![bad(), good()], "a")]
    #[case::most_are_broken(vec![bad(), good(), bad()], "a c")]
    #[case::fails_in_another_way(vec![bad(), bad(), hung()], "c")]
    #[case::a_tie(vec![bad(), hung()], "a b")]
    #[case::an_error(vec![good(), Cell::from(StoredCell { outcome: Outcome::Error, ..skipped(good()).into() })], "b")]
    #[case::flaky_on_one(vec![good(), Cell::from(StoredCell { verdict: Verdict::Flaky, ..good().into() })], "b")]
    #[case::known_to_be_flaky(vec![good(), Cell::from(StoredCell { known_flaky: true, ..bad().into() })], "")]
    #[case::another_snapshot(vec![good(), good(), Cell::from(StoredCell { snapshot: Some("x".into()), ..good().into() })], "c")]
    #[case::other_cells(vec![good(), Cell::from(StoredCell { scenario: "step".into(), ..bad().into() })], "")]
    #[case::lost_its_gpu(vec![good(), without_gpu()], "b")]
    #[case::none_has_a_gpu(vec![without_gpu(), without_gpu()], "")]
    fn the_nodes_that_differ_are_named(#[case] cells: Vec<Cell>, #[case] names: &str) {
        let run = fleet(cells);
        assert_eq!(odd(&Matrix::of(&run)).iter().map(|node| node.name).join(" "), names);
    }

    #[rstest]
    #[case::only_it_has_the_module("580.1", true)]
    #[case::a_sound_peer_has_it_too("595.4", false)]
    fn a_fact_is_given_only_if_no_sound_peer_shares_it(#[case] peer: &str, #[case] is_given: bool) {
        let run = fleet(vec![good(), on(peer, good()), on("595.4", bad())]);
        let [node] = &odd(&Matrix::of(&run))[..] else { panic!("one node differs") };
        assert_eq!(node.title, "c (GPU-c): 1 cell");
        assert_eq!(node.lines[0], "break: crash (backend-crash), but pass on 2 peers");
        assert_eq!(node.lines.concat().contains("module_version 580.1 -> 595.4"), is_given);
    }
}
