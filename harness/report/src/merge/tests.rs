use itertools::Itertools;
use serde_json::json;
use warpcheck_core::model::{Cell, Outcome, Run, Shard, StoredCell, Verdict};
use warpcheck_core::support::Exit;

use super::*;
use crate::sample::{self, at, crashed, on, pass};
use crate::undelivered;

fn merged(runs: impl IntoIterator<Item = Run>) -> Run {
    join(runs.into_iter().map(sample::stored).collect(), &[], &[]).run
}

fn shard(index: u32, count: u32) -> Run {
    let mut cells = sample::grid(3, 5).cells;
    sample::edit(&mut cells, |cell| cell.stack.runner = "hopper".into());
    let cells = cells.into_iter().skip(index as usize - 1).step_by(count as usize).collect();
    Run { shards: vec![Shard { plan: "plan".into(), count, index }], ..sample::run(cells) }
}

fn one(cell: Cell) -> Run {
    sample::run(vec![cell])
}

fn cell() -> Cell {
    on("580.1", pass("host", "13.2", "break"))
}

#[test]
fn shards_in_any_order_and_any_number_of_times_equal_the_whole() {
    for order in [1, 2, 3, 2].into_iter().permutations(4) {
        let run = merged(order.into_iter().map(|index| shard(index, 3)));
        assert_eq!(json!(run.cells), json!(shard(1, 1).cells));
        assert_eq!(run.exit(false), Exit::Ok);
    }
}

#[test]
fn a_missing_shard_is_named_until_it_arrives() {
    let partial = merged([merged([shard(1, 3)]), shard(3, 3)]);
    assert_eq!(undelivered::describe(&partial), ["shard 2/3 of plan plan from runner hopper"]);
    assert_eq!(partial.exit(true), Exit::Incomplete);
    assert_eq!(merged([partial, shard(2, 3)]).exit(false), Exit::Ok);
}

#[test]
fn a_shard_of_another_plan_does_not_stand_in_for_a_missing_one() {
    let mut other = shard(2, 2);
    other.shards[0].plan = "other".into();
    assert_eq!(undelivered::describe(&merged([shard(1, 2), other])).len(), 2);
}

#[test]
fn a_runner_that_delivered_nothing_is_missing_until_it_does() {
    let partial = join(vec![sample::stored(one(cell()))], &["hopper".into()], &[]).run;
    assert_eq!(
        undelivered::describe(&merged([partial.clone()])),
        ["every result from runner hopper"]
    );
    assert_eq!(partial.exit(true), Exit::Incomplete);
    assert_eq!(merged([partial, shard(1, 1)]).exit(false), Exit::Ok);
}

#[test]
fn only_the_same_kind_of_host_completes_an_interrupted_run() {
    let step = |version| on(version, pass("host", "13.2", "step"));
    let cut = Run { missing: vec![step("580.1").key()], ..one(cell()) };
    assert_eq!(merged([cut.clone(), one(step("580.1"))]).exit(false), Exit::Ok);
    assert_eq!(merged([cut, one(step("590.2"))]).exit(false), Exit::Incomplete);
}

#[test]
fn one_key_with_other_facts_is_two_cells() {
    let run = merged([one(cell()), one(on("595.4", crashed(cell())))]);
    let verdicts = run.cells.iter().map(|cell| cell.verdict()).collect_vec();
    assert_eq!(verdicts, [Verdict::Ok, Verdict::Regressed]);
}

#[test]
fn duplicates_that_disagree_are_a_flake_in_either_order() {
    let known = Cell::from(StoredCell { verdict: Verdict::Known, ..crashed(cell()).into() });
    for cells in [cell(), known].into_iter().permutations(2) {
        let run = merged(cells.into_iter().map(one));
        let [only] = &run.cells[..] else { panic!("{:?}", run.cells) };
        assert_eq!((only.outcome(), only.verdict()), (Outcome::Crash, Verdict::Flaky));
        assert_eq!((only.tries.len(), run.exit(false)), (2, Exit::Found));
        assert!(run.notes[0].contains("duplicates disagree in 1 cell"));
    }
}

#[test]
fn duplicates_that_fail_different_checks_are_flaky() {
    let failing = |check: &str| {
        one(Cell::from(StoredCell { failed_checks: vec![check.into()], ..crashed(cell()).into() }))
    };
    assert_eq!(merged([failing("a"), failing("a")]).cells[0].verdict(), Verdict::Regressed);
    assert_eq!(merged([failing("a"), failing("b")]).cells[0].verdict(), Verdict::Flaky);
}

#[test]
fn a_second_try_that_ran_wins_over_an_error() {
    let error = Cell::from(StoredCell::new(cell().key(), Outcome::Error, true));
    let run = merged([one(error), one(cell())]);
    assert_eq!((run.cells.len(), run.cells[0].tries.len()), (1, 2));
    assert_eq!(run.exit(false), Exit::Ok);
}

#[test]
fn shards_on_different_gpus_are_pointed_out() {
    let mut other = shard(2, 2);
    assert!(merged([shard(1, 2), other.clone()]).notes.is_empty());
    sample::edit(&mut other.cells, |cell| cell.stack.arch = "sm_80".into());
    assert!(merged([shard(1, 2), other]).notes[0].contains("(sm_80, sm_90)"));
}

#[test]
fn shards_on_different_gpus_leave_the_baselines_passes_missing() {
    let mut shards = [shard(1, 2), shard(2, 2)];
    sample::edit(&mut shards[0].cells, |cell| cell.baseline = Some(Outcome::Pass));
    sample::edit(&mut shards[1].cells, |cell| cell.stack.arch = "sm_80".into());
    let partial = merged(shards);
    assert_eq!(partial.missing, shard(2, 2).cells.iter().map(Cell::key).sorted().collect_vec());
    assert_eq!(merged([partial, shard(2, 2)]).exit(false), Exit::Ok);
}

#[test]
fn neither_a_skip_nor_an_older_run_makes_up_for_a_killed_run() {
    let at = |hour: u32, run: Run| Run { started: format!("2026-01-01T0{hour}:00:00Z"), ..run };
    let killed = || at(2, Run { missing: vec![cell().key()], ..sample::run(Vec::new()) });
    let with = |other: Run| merged([killed(), other]).exit(true);
    assert_eq!(with(at(3, one(cell()))), Exit::Ok);
    assert_eq!(with(at(1, one(cell()))), Exit::Incomplete);
    assert_eq!(with(at(3, one(sample::skipped(cell())))), Exit::Incomplete);
}

#[test]
fn a_missing_cell_that_names_no_architecture_stays_missing() {
    let mut key = pass("host", "13.2", "deleted").key();
    key.stack.arch.clear();
    assert_eq!(merged([Run { missing: vec![key.clone()], ..one(cell()) }]).missing, [key]);
}

#[test]
fn a_skip_does_not_hide_an_error() {
    let untested = [Outcome::Skipped, Outcome::Error]
        .map(|it| Cell::from(StoredCell::new(cell().key(), it, true)));
    for cells in untested.into_iter().permutations(2) {
        assert_eq!(merged(cells.into_iter().map(one)).exit(true), Exit::Trouble);
    }
}

#[test]
fn a_cell_that_is_listed_as_flaky_must_pass_somewhere() {
    let listed = |cell: Cell| one(Cell::from(StoredCell { known_flaky: true, ..cell.into() }));
    let hang = Cell::from(StoredCell { outcome: Outcome::Hang, ..crashed(cell()).into() });
    assert_eq!(merged([listed(crashed(cell())), listed(cell())]).exit(false), Exit::Ok);
    assert_eq!(merged([listed(crashed(cell())), listed(hang)]).exit(false), Exit::Found);
}

#[test]
fn a_reused_pass_never_stands_in_for_a_cell_that_ran() {
    let error = Cell::from(StoredCell {
        facts: cell().facts.clone(),
        ..StoredCell::new(cell().key(), Outcome::Error, true)
    });
    let fresh = [(cell(), Exit::Ok), (crashed(cell()), Exit::Found), (error, Exit::Trouble)];
    for (fresh, exit) in fresh {
        for cells in [sample::reused("01", cell()), fresh.clone()].into_iter().permutations(2) {
            let run = merged(cells.into_iter().map(one));
            assert_eq!((json!(run.cells), run.exit(false)), (json!([fresh]), exit));
        }
    }
}

#[test]
fn of_two_reused_results_the_later_is_kept() {
    for cells in ["01", "02"].map(|ran| sample::reused(ran, cell())).into_iter().permutations(2) {
        assert_eq!(merged(cells.into_iter().map(one)).cells[0].reused.as_deref(), Some("02"));
    }
}

#[test]
fn a_defect_excuses_nothing_on_a_stack_that_another_shard_found_dead() {
    let on_stack = |scenario| {
        Cell::from(StoredCell { outcome: Outcome::Crash, ..pass("host", "13.2", scenario).into() })
    };
    let defect = Some("gdbserver-crashes-at-start".into());
    let excused = Cell::from(StoredCell {
        defect,
        verdict: Verdict::Known,
        baseline: None,
        ..on_stack("gdbserver").into()
    });
    assert_eq!(merged([one(excused.clone())]).cells[0].verdict(), Verdict::Known);
    let run = merged([one(excused), one(on_stack(warpcheck_session::scenario::CONTROL))]);
    assert_eq!((&*run.cells[1].scenario, run.cells[1].verdict()), ("gdbserver", Verdict::New));
}

fn of_node(name: &str, cells: Vec<Cell>) -> Run {
    let cells = cells.into_iter().map(|cell| at(name, cell)).collect();
    Run { node: Some(name.into()), ..sample::run(cells) }
}

#[test]
fn each_node_and_each_gpu_keeps_its_own_result() {
    let mut other_gpu = of_node("a", vec![crashed(cell())]);
    sample::edit(&mut other_gpu.cells, |it| it.node.as_mut().unwrap().gpu = Some("GPU-z".into()));
    let error = Cell::from(StoredCell {
        outcome: Outcome::Error,
        verdict: Verdict::Untested,
        ..cell().into()
    });
    let runs = [("c", error), ("b", crashed(cell())), ("a", cell()), ("a", cell())];
    let runs = runs.map(|(name, cell)| of_node(name, vec![cell]));
    let run = merged([merged(runs), other_gpu]);
    let results =
        run.cells.iter().map(|it| format!("{} {}", it.node_name().unwrap(), it.verdict()));
    assert_eq!(results.collect_vec(), ["a ok", "a regressed", "b regressed", "c untested"]);
}

#[test]
fn one_node_that_disagrees_with_itself_is_flaky() {
    let run = merged([of_node("a", vec![cell()]), of_node("a", vec![crashed(cell())])]);
    assert_eq!(run.cells.iter().map(|it| it.verdict()).collect_vec(), [Verdict::Flaky]);
}

#[test]
fn no_node_makes_up_for_another_that_is_lost_or_unfinished() {
    let whole = |name| of_node(name, vec![cell()]);
    let unfinished = Run { missing: vec![cell().key()], ..of_node("b", Vec::new()) };
    let parts = [whole("a"), unfinished].map(sample::stored).into();
    let first = join(parts, &[], &["a".into(), "c".into()]).run;
    assert!(first.missing.contains(&cell().key()));
    let again = merged([first, whole("a")]);
    assert_eq!(undelivered::describe(&again), ["results from node b", "results from node c"]);
    assert_eq!(again.exit(true), Exit::Incomplete);
    assert_eq!(merged([again, whole("b"), whole("c")]).exit(false), Exit::Ok);
}

#[test]
fn a_shard_may_be_finished_by_another_node() {
    let shards = vec![Shard { plan: "plan".into(), count: 2, index: 1 }];
    let stopped = Run { missing: vec![cell().key()], ..of_node("a", Vec::new()) };
    let runs = [stopped, of_node("b", vec![cell()])];
    let run = merged(runs.map(|run| Run { shards: shards.clone(), ..run }));
    assert_eq!(
        run.missing.iter().map(|key| &key.scenario).collect_vec(),
        ["shard 2/2 of plan plan"]
    );
}

#[test]
fn a_node_whose_run_is_stale_is_missing() {
    let old = Run { started: "2025-01-01T00:00:00Z".into(), ..of_node("a", vec![cell()]) };
    let mut parts = Vec::from([old, of_node("b", vec![cell()])].map(sample::stored));
    discard_stale(&mut parts, &["a".into(), "b".into()], std::time::Duration::ZERO).unwrap();
    assert_eq!(undelivered::describe(&join(parts, &[], &[]).run), ["results from node a"]);
}

#[test]
fn a_dead_node_takes_back_only_its_own_excuses() {
    let control = || {
        Cell::from(StoredCell {
            scenario: warpcheck_session::scenario::CONTROL.into(),
            ..cell().into()
        })
    };
    let defect = Some("a-defect".into());
    let excused = Cell::from(StoredCell {
        verdict: Verdict::Known,
        baseline: None,
        defect,
        ..crashed(cell()).into()
    });
    let run = merged([
        of_node("a", vec![control(), excused.clone()]),
        of_node("b", vec![crashed(control()), excused]),
    ]);
    let verdicts = run.cells.iter().filter(|it| it.scenario == "break").map(|it| it.verdict());
    assert_eq!(verdicts.collect_vec(), [Verdict::Known, Verdict::New]);
}
