//! A property of planning, judging, merging and the exit code together: a green night has proven
//! every pass of the baseline, whatever was lost on the way.

use std::collections::HashSet;

use itertools::Itertools;
use proptest::prelude::*;
use proptest::test_runner::{RngAlgorithm, TestRng, TestRunner};
use warpcheck_core::binary::Arch;
use warpcheck_core::config::{Config, SandboxKind};
use warpcheck_core::model::{Cell, CellKey, CellResult, Observed, Outcome, Run, Trouble};
use warpcheck_core::probe::{Gpu, Gpus, Machine};
use warpcheck_core::support::files::Scratch;
use warpcheck_core::support::{Document, Exit};
use warpcheck_session::scenario::{self, Scenario};
use warpcheck_verdict::plan::{Filter, Plan};
use warpcheck_verdict::verdict::{self, Baseline, Choice, Expectations};

use super::{merge, sample};

/// What happens to one shard of the night. The numbers choose a scenario, a toolkit or a cell.
#[derive(Clone, Debug, PartialEq)]
enum Loss {
    Nothing,
    Scenario(usize),
    Toolkit(usize),
    RenamedRunner,
    Engine,
    OtherGpu,
    Gpu,
    Undelivered,
    Interrupted(usize),
    Cell(usize, Outcome),
}

fn losses() -> impl Strategy<Value = Loss> {
    use Outcome::*;
    let outcomes = proptest::sample::select(vec![Pass, Fail, Hang, Unsupported, Skipped, Error]);
    let fixed = [Loss::RenamedRunner, Loss::Engine, Loss::OtherGpu, Loss::Gpu, Loss::Undelivered];
    prop_oneof![
        8 => Just(Loss::Nothing),
        5 => proptest::sample::select(fixed.to_vec()),
        1 => (0..3usize).prop_map(Loss::Scenario),
        1 => (0..2usize).prop_map(Loss::Toolkit),
        1 => (0..6usize).prop_map(Loss::Interrupted),
        3 => (0..6usize, outcomes).prop_map(|(cell, outcome)| Loss::Cell(cell, outcome)),
    ]
}

/// Two runners, and a matrix of two toolkits by three scenarios.
struct Fleet {
    scenarios: Vec<Scenario>,
    /// One bit for each cell of the matrix that fails every night.
    broken: u8,
    expected: Expectations,
}

impl Fleet {
    fn run(&self, runner: &str, part: &str, loss: &Loss) -> Run {
        let (mut scenarios, mut toolkits) = (self.scenarios.clone(), vec!["12.4", "13.2"]);
        let (mut name, mut archs, mut sandbox) = (runner, vec![90], SandboxKind::Container);
        match loss {
            Loss::Scenario(at) => drop(scenarios.remove(*at)),
            Loss::Toolkit(at) => _ = toolkits.remove(*at),
            Loss::RenamedRunner => name = "renamed",
            Loss::Engine => sandbox = SandboxKind::Host,
            Loss::OtherGpu => archs = vec![80],
            Loss::Gpu => archs.clear(),
            _ => {}
        }
        let text = format!("runner = '{name}'\nmatrix.toolkits = {toolkits:?}");
        let config = Config::parse(Document { text, ..Document::default() }, true).unwrap();
        let gpu = |arch: &u32| Gpu { arch: Some(Arch(*arch)), ..Gpu::default() };
        let gpus = Gpus {
            present: archs.len(),
            granted: archs.iter().map(gpu).collect(),
            ..Gpus::default()
        };
        let place = (&Machine { gpus, ..Machine::default() }, sandbox);
        let filter = Filter { part: part.parse().unwrap(), ..Filter::default() };
        let plan = Plan::new(&config, &scenarios, place, &filter, |_, _| {}).unwrap();

        let unplanned = self.expected.baseline.unplanned(&plan, *loss == Loss::Engine);
        let mut run = Run { shards: vec![plan.shard.clone()], unplanned, ..Run::default() };
        for (at, (key, planned)) in plan.cells().enumerate() {
            let outcome = match (loss, &planned.bar) {
                (Loss::Interrupted(finished), _) if at >= *finished => {
                    run.missing.push(key);
                    continue;
                }
                (_, Some(excluded)) => excluded.outcome,
                (Loss::Cell(cell, outcome), _) if *cell == at => *outcome,
                _ => self.usual_outcome(&key),
            };
            let result = CellResult::new(outcome, Trouble::default());
            let observed = Observed::new(key, planned.scenario.needs_gpu, result);
            run.cells.push(self.expected.judge(observed));
        }
        run
    }

    fn usual_outcome(&self, key: &CellKey) -> Outcome {
        let column = self.scenarios.iter().position(|it| it.name == key.scenario).unwrap();
        let bit = column + if key.stack.toolkit == "12.4" { 0 } else { 3 };
        if self.broken >> bit & 1 == 1 { Outcome::Fail } else { Outcome::Pass }
    }

    /// Takes `run` into the baseline in `folder`.
    fn accept(&mut self, run: &Run, folder: &Scratch) {
        let path = folder.path.join("baseline.toml");
        verdict::accept(run, &Choice::default(), &path, &folder.path).unwrap();
        self.expected.baseline = Baseline::load(&path).unwrap();
    }
}

fn merged(runs: impl Iterator<Item = Run>, expected: &[String]) -> Run {
    merge::join(runs.map(sample::stored).collect(), expected, &[]).run
}

fn passes(run: &Run) -> HashSet<CellKey> {
    run.cells.iter().filter(|cell| cell.outcome() == Outcome::Pass).map(Cell::key).collect()
}

#[test]
fn exit_0_means_that_every_pass_of_the_baseline_was_proven() {
    let sources = Scratch::new().unwrap();
    warpcheck_testing::write_gpu_scenarios(&sources.path, 3);
    let mut scenarios = scenario::from_paths(std::slice::from_ref(&sources.path)).unwrap();
    scenarios[0].needs_gpu = false;
    let shards = || proptest::collection::vec(losses(), 1..=3);
    let nights = (0..64u8, [shards(), shards()], any::<bool>());
    let config = ProptestConfig { failure_persistence: None, ..ProptestConfig::default() };
    let mut runner =
        TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::ChaCha));
    let green_nights = std::cell::Cell::new(0);
    let check = |(broken, losses, allow_skips): (u8, [Vec<Loss>; 2], bool)| {
        let (folder, runners) = (Scratch::new().unwrap(), ["a".to_owned(), "b".to_owned()]);
        let mut fleet =
            Fleet { scenarios: scenarios.clone(), broken, expected: Default::default() };
        let first = merged(runners.iter().map(|it| fleet.run(it, "1/1", &Loss::Nothing)), &[]);
        fleet.accept(&first, &folder);

        let mut delivered = Vec::new();
        for (runner, shards) in runners.iter().zip(&losses) {
            let arrived = shards.iter().zip(1..).filter(|(loss, _)| **loss != Loss::Undelivered);
            let run = |(loss, index)| fleet.run(runner, &format!("{index}/{}", shards.len()), loss);
            let runs = arrived.map(run).collect_vec();
            // A runner's own night is green or not before any other runner's arrives.
            let alone = if shards.len() == 1 { runs.first().cloned() } else { None };
            let alone = alone.unwrap_or_else(|| merged(runs.iter().cloned(), &[]));
            if !runs.is_empty() && alone.exit(allow_skips) == Exit::Ok {
                green_nights.set(green_nights.get() + 1);
                let mut own = passes(&first).into_iter().filter(|key| key.stack.runner == *runner);
                prop_assert!(own.all(|key| passes(&alone).contains(&key)), "on {runner}");
            }
            delivered.extend(runs);
        }
        let night = merged(delivered.into_iter(), &runners);
        let is_green = night.exit(allow_skips) == Exit::Ok;
        prop_assert!(!is_green || passes(&first).is_subset(&passes(&night)));
        prop_assert!(is_green || losses.iter().flatten().any(|loss| *loss != Loss::Nothing));

        // Whatever the matrix has become, one `accept` makes it green again.
        if let loss @ (Loss::Scenario(_)
        | Loss::Toolkit(_)
        | Loss::RenamedRunner
        | Loss::Engine
        | Loss::OtherGpu) = &losses[0][0]
        {
            fleet.accept(&fleet.run("a", "1/1", loss), &folder);
            prop_assert_eq!(fleet.run("a", "1/1", loss).exit(false), Exit::Ok);
            let other = fleet.run("b", "1/1", &Loss::Nothing);
            prop_assert!(other.cells.iter().all(|cell| cell.baseline() == Some(cell.outcome())));
        }
        Ok(())
    };
    runner.run(&nights, check).unwrap();
    assert!(green_nights.get() > 0, "no night was green, so nothing was checked");
}
