use rstest::rstest;

use super::super::record::{Arrival, CoreDump, End, Thread};
use super::super::route::{self, Move};
use super::super::steps::{self, Flaw};
use super::super::values::{self, Rival, Verdict};
use super::{letters, trace};

#[rstest]
#[case::holds_still(&["k@10 x=1", "k@15 x=1|f@100", "k@15 x=1|f@110", "k@20 x=1"], ".rr.")]
#[case::changes(&["k@10 x=1", "k@15 x=1|f@100", "k@15 x=7|f@110", "k@20 x=1"], ".rW.")]
#[case::wrong_throughout(&["k@10 x=1", "k@15 x=7|f@100", "run k@15 x=1"], ".W.")]
#[case::assigned_before_the_call(&["k@10 x=0", "k@15 x=1|f@100", "k@15 x=7|f@110", "run k@15 x=1"], ".rW.")]
#[case::an_argument_needs_no_return(&["k@10 X=1", "k@15 X=1|f@100", "k@15 X=7|f@110"], ".rW")]
#[case::unreadable(&["k@10 x=1", "k@15 x=!|f@100", "run k@15 x=1"], ".U.")]
#[case::lost_within_the_call(&["k@10 x=1", "k@15 x=1|f@100", "k@15 x=-|f@110", "k@20 x=1"], ".rU.")]
#[case::a_reference_in_memory(&["k@10 x=@0x1&8", "k@15 x=@0x2&8|f@100", "run k@15 x=@0x1&8"], ".W.")]
#[case::moves_in_memory(&["k@10 x=1&8", "k@15 x=7&16|f@100", "k@20 x=1&8"], ".W.")]
#[case::above_inlined_code(&["k@10 x=1", "k@15 x=7|f@100|~g@100", "run k@15 x=1"], ".W.")]
#[case::in_inlined_code(&["k@10 x=1", "k@12 x=1|~g@12", "k@14 x=7|~g@14", "k@20 x=1"], ".rW.")]
fn a_callers_variable_holds_still(#[case] stops: &[&str], #[case] verdicts: &str) {
    assert_eq!(letters(&trace(stops), &[]), verdicts);
}

#[rstest]
#[case::the_callee_writes_to_it(&["k@10 x=1&8", "k@15 x=7&8|f@100", "run k@15 x=1&8"])]
#[case::not_yet_assigned(&["k@10 x=3", "k@15 x=3|f@100", "k@15 x=7|f@110", "k@20 x=9"])]
#[case::dead_until_the_return(&["k@10 x=0", "k@15 x=-|f@100", "run k@15 x=0"])]
#[case::the_line_changes_it_and_back(&["k@10 x=1", "k@15 x=2|f@100", "k@20 x=1"])]
#[case::two_calls_on_one_line(&["k@10 X=1", "k@13 X=1|f@100", "k@16 X=2|f@100", "k@20 X=1"])]
#[case::a_loop_on_one_line(&["k@10 X=1", "k@15 X=1|f@100", "k@15 X=1|f@110", "k@15 X=2|f@100"])]
#[case::a_loop_through_a_pointer(&["k@10 X=1", "k@15 X=1|f@100", "k@15 X=2|g@200"])]
#[case::another_turn_of_inlined_code(&["k@10 x=1", "k@12 x=1|~g@12", "run k@14 x=2|~g@14", "k@20 x=1"])]
#[case::a_namesake(&["k@10 x=1", "k@15 x=7 x=1|f@100", "run k@15 x=1"])]
fn a_change_that_the_program_may_have_made_gets_no_verdict(#[case] stops: &[&str]) {
    assert!(!letters(&trace(stops), &[]).contains(['W', 'U', 'D']));
}

#[test]
fn another_thread_continues_no_call() {
    let mut trace = trace(&["k@10 X=1", "k@15 X=1|f@100", "k@15 X=7|f@110"]);
    trace.stops[2].thread.thread = [5, 0, 0];
    assert_eq!(letters(&trace, &[]), ".r.");
}

#[test]
fn the_callers_own_readings_tell_which_of_two_debuggers_is_wrong() {
    let wrong = trace(&["k@10 x=1", "k@15 x=7|f@100", "k@20 x=1"]);
    let right = trace(&["k@10 x=1", "k@15 x=1|f@100", "k@20 x=1"]);
    assert_eq!([letters(&wrong, &[&right]), letters(&right, &[&wrong])], ["rWr", "rrr"]);
    // Two releases that are wrong alike confirm nothing.
    assert_eq!(letters(&wrong, &[&wrong]), "r.r");
}

#[rstest]
#[case::agree("x=5", "x=5", [0, 0], "r")]
#[case::mapped_elsewhere("x=0x7ffd00000b88", "x=0x7fa100000b88", [0, 0], "r")]
#[case::same_registers("x=5", "x=7", [5, 5], "D")]
#[case::an_unrelated_register_differs("x=5", "x=7", [0x7f11, 0x7f22], "D")]
#[case::the_runs_differ("x=5", "x=7", [5, 7], ".")]
#[case::in_a_float("x=0.100000001", "x=0.699999988", [0x3dcc_cccd, 0x3f33_3333], ".")]
#[case::in_a_predicate("x=true", "x=false", [1, 0], ".")]
#[case::other_threads_may_write_it("x=5&8", "x=7&8", [0, 0], ".")]
#[case::an_argument_is_lost("X=-", "X=7", [0, 0], "U")]
#[case::perhaps_never_assigned("x=-", "x=7", [0, 0], ".")]
#[case::a_dead_reference("X=!", "X=@0x8", [0, 0], ".")]
fn two_debuggers_differ_only_on_the_same_state(
    #[case] own: &str,
    #[case] other: &str,
    #[case] registers: [u32; 2],
    #[case] verdict: &str,
) {
    let [mut own, mut other] = [own, other].map(|variable| trace(&[&format!("k@10 {variable}")]));
    [own.stops[0].registers[0], other.stops[0].registers[0]] = registers;
    assert_eq!(letters(&own, &[&other]), verdict);
}

#[rstest]
#[case::agrees("k@20 x=1", 2, Some(Verdict::Right))]
#[case::no_third("k@20 x=7", 2, Some(Verdict::Disputed(Rival::Live("1".into()))))]
#[case::the_call_tells("k@15 x=7|f@100", 1, Some(Verdict::Wrong("1".into())))]
#[case::lost("k@20 x=-", 2, Some(Verdict::Unavailable("1".into())))]
#[case::another_stack("k@30 x=7", 2, None)]
fn a_core_dump_agrees_with_its_stop(
    #[case] dumped: &str,
    #[case] stop: usize,
    #[case] verdict: Option<Verdict>,
) {
    let mut trace = trace(&["k@10 x=1", "k@15 x=1|f@100", "k@20 x=1", dumped]);
    let stack = trace.stops.pop().unwrap().stack;
    trace.core_dumps.push(CoreDump { stop, stack });
    assert_eq!(values::judge(&trace, &[]).in_core_dumps.pop().map(|(.., it)| it), verdict);
    assert_eq!(
        steps::judge(&trace).pop().map(|it| it.flaw),
        verdict.is_none().then_some(Flaw::DumpedStack)
    );
}

#[rstest]
#[case::the_next_line("k@20", Some(20), None)]
#[case::into_inlined_code("k@10|~g@10", Some(20), None)]
#[case::past_the_next_line("k@30", Some(20), Some(Flaw::Line))]
#[case::after_a_jump("k@30", None, None)]
#[case::into_a_call("k@15|f@100|~g@100", None, None)]
#[case::into_two_calls("k@15|f@105|g@200", None, Some(Flaw::Stack))]
#[case::a_run_may_go_anywhere("run k@15|f@105|g@200", None, None)]
#[case::the_kernel_is_lost("run f@100", None, Some(Flaw::Stack))]
fn a_step_ends_where_it_can(
    #[case] to: &str,
    #[case] next_line: Option<u64>,
    #[case] flaw: Option<Flaw>,
) {
    let mut trace = trace(&["k@10", to]);
    if let Arrival::Step { due, .. } = &mut trace.stops[1].arrival {
        *due = next_line;
    }
    assert_eq!(steps::judge(&trace).pop().map(|it| it.flaw), flaw);
}

#[test]
fn a_step_keeps_its_thread_and_comes_to_an_end() {
    let mut trace = trace(&["k@10", "k@20"]);
    trace.stops[1].arrival = Arrival::Step { due: None, moved_to: Some(Thread::default()) };
    trace.end = End::StopLost;
    assert!(steps::judge(&trace).iter().map(|it| it.flaw).eq([Flaw::Thread, Flaw::Lost]));
}

#[rstest]
#[case::two_turns(&["k@10", "k@20", "k@10", "k@20"], Move::Step)]
#[case::a_third(&["k@10", "k@20", "k@10", "k@20", "k@10"], Move::RunPast(20))]
#[case::from_within_a_call(&["k@15|f@100", "k@20", "k@15|f@100", "k@20", "k@15|f@100"], Move::RunPast(20))]
#[case::in_a_callee(&["k@15|f@100", "k@15|f@110", "k@15|f@100", "k@15|f@110", "k@15|f@100"], Move::RunPast(110))]
#[case::three_callers(&["k@15|f@100", "k@25|f@100", "k@35|f@100"], Move::Step)]
fn a_loop_is_left_in_its_third_turn(#[case] stops: &[&str], #[case] next: Move) {
    assert_eq!(route::next(&trace(stops), false), next);
}
