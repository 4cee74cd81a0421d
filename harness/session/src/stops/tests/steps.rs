//! Which steps a stop can judge, and when it is stale.

use std::sync::Arc;

use itertools::Itertools;
use rstest::rstest;
use warpcheck_core::support::Document;

use super::super::key::StopKeys;
use super::super::plan::planned_stops;
use super::*;
use crate::scenario::{Scenario, checks};

const KERNEL: &str =
    "__global__ void k() {\n  int i = 1; // @first\n  puts(\"// a\"); // @second\n}\n";
const START: &str = "{ break = '@first' }, { run = true, stops = { on = 'device' } }";
const CONTINUE: &str = "{ continue = true, stops = { on = 'device' } }";
const NEXT: &str = "{ next = true, stops = { on = 'device' } }";
const READ: &str = "{ print = 'i', is = 1 }";

fn parse(text: &str, kernel: &str) -> Scenario {
    let document = Document { name: "mine.toml".into(), text: text.into() };
    Scenario::parse(document, &|_| Ok(kernel.into())).unwrap()
}

fn text_of(steps: &[&str]) -> String {
    format!("kernel = 'k.cu'\nsteps = [{}]", steps.join(",\n"))
}

/// A set with every stop that `scenario` has.
fn set_for(scenario: &Scenario) -> Arc<StopSet> {
    let stops = planned_stops(&StopKeys::new(scenario).unwrap(), &scenario.steps);
    let scratch = Scratch::new().unwrap();
    let keys = stops.iter().map(|stop| stop.key.as_str()).collect_vec();
    StopSet::open(&save(&scratch.path, &scenario.name, &keys)).unwrap().into()
}

fn judged(scenario: &Scenario, set: &Arc<StopSet>) -> Result<StoredSteps, NotStored> {
    StoredSession::new(scenario, set).unwrap().steps(&scenario.steps)
}

/// The ids of the checks that are judged, with `|` for the opening of a stop.
fn judged_ids(steps: &[&str]) -> String {
    let scenario = parse(&text_of(steps), KERNEL);
    let Ok(stored) = judged(&scenario, &set_for(&scenario)) else { return "none".into() };
    let ids = checks(&stored.steps).into_iter().flatten().map(|check| check.id);
    ids.map(|id| if id.starts_with("open the stored stop") { "|".into() } else { id }).join(" ")
}

#[rstest]
#[case::two_stops(&[READ, CONTINUE, READ], "| print i | print i #2")]
#[case::a_stop_with_no_read(&[CONTINUE, READ], "| print i")]
#[case::after_a_step(&[NEXT, READ], "| print i")]
#[case::on_the_host(&[READ, "{ continue = true, stops = { on = 'host' } }", READ], "| print i")]
#[case::after_a_write(&[READ, "{ set = 'variable i = 2' }", READ], "| print i")]
#[case::a_write_in_a_print(&[READ, "{ print = 'i += 1', is = 2 }", READ], "| print i")]
#[case::an_unknown_command(&[READ, "{ console = 'call f()' }", READ], "| print i")]
#[case::only_after_a_write(&["{ set = 'variable i = 2' }", READ], "none")]
#[case::a_breakpoint_changes_nothing(&["{ break = '@second' }", READ], "| print i")]
#[case::the_sessions_state(&[READ, "{ console = 'info breakpoints', shows = 'hit' }"], "| print i")]
#[case::the_history(&[READ, "{ print = '$1', is = 1 }", "{ print = '$pc', is = 1 }"], "| print i print $pc")]
#[case::a_variable_of_another_stop(&["{ set = '$a = 1' }", NEXT, "{ print = 'i - $a', is = 0 }", READ], "| print i")]
#[case::an_object_of_another_stop(&[READ, "{ mi = '-var-create a @ i' }", CONTINUE, READ, "{ mi = '-var-update *', shows = 'a' }"], "| print i -var-create a @ i | print i #2")]
#[case::a_setting_is_made_again(&["{ set = 'listsize 1' }", READ, CONTINUE, READ], "| set listsize 1 print i | set listsize 1 print i #2")]
#[case::stated_to_be_live(&["{ print = 'i', is = 1, live = true }", READ], "| print i #2")]
#[case::after_a_live_move(&[READ, "{ focus = { thread = 1 }, live = true }", READ], "| print i")]
#[case::with_no_proof(&["{ backtrace = ['k'] }", "{ print = 'i', is = 1, live = true }"], "none")]
fn a_stop_judges_the_steps_that_only_read_it(#[case] steps: &[&str], #[case] expected: &str) {
    assert_eq!(judged_ids(&[&[START], steps].concat()), expected);
}

#[test]
fn every_other_check_is_listed_as_live() {
    let steps = [START, "{ print = 'i', is = 1, output = 'up' }", "{ finish-program = true }"];
    let scenario = parse(&text_of(&steps), KERNEL);
    let live = judged(&scenario, &set_for(&scenario)).unwrap().live_checks;
    assert_eq!(live, ["break @first", "run: stop", "print i: output", "finish-program: exit-code"]);
}

#[rstest]
#[case::an_expected_value("is = 1", "is = 2", None)]
#[case::an_expected_stop("on = 'device' }", "on = 'device', in = 'k' }", None)]
#[case::the_thread_that_goes_on(
    READ,
    "{ focus = { thread = 3 } }, { backtrace = ['k'] }, { print = 'j', is = 1 }",
    Some(NotStored::Stale)
)]
#[case::reads_that_move_nothing(
    READ,
    "{ frame = 'k' }, { list = 'warps', rows = 1 }, { print = 'j', is = 1 }",
    None
)]
#[case::a_comment_in_the_scenario("steps =", "about = 'new' # why\nsteps =", None)]
#[case::a_comment_in_the_kernel("void k() {", "void k() { /* one */ // @third", None)]
#[case::a_string_in_the_kernel("// a", "// b", Some(NotStored::Stale))]
#[case::the_code("i = 1;", "i = 2;", Some(NotStored::Stale))]
#[case::a_line_that_moves("  puts", "  // why\n  puts", Some(NotStored::Stale))]
#[case::the_breakpoint("break = '@first'", "break = '@second'", Some(NotStored::Stale))]
#[case::the_way_to_a_later_stop("continue = true", "next = true", Some(NotStored::Stale))]
#[case::the_arguments("steps =", "args = ['a']\nsteps =", Some(NotStored::Stale))]
#[case::the_variables("steps =", "env.A = '1'\nsteps =", Some(NotStored::Stale))]
#[case::the_build("steps =", "build.flags = ['-DA']\nsteps =", Some(NotStored::Stale))]
fn a_stop_is_stale_only_if_what_shapes_it_has_changed(
    #[case] from: &str,
    #[case] to: &str,
    #[case] expected: Option<NotStored>,
) {
    let text = text_of(&[START, READ, CONTINUE, READ]);
    let edited = (text.replace(from, to), KERNEL.replace(from, to));
    assert_ne!(edited, (text.clone(), KERNEL.to_owned()));
    let set = set_for(&parse(&text, KERNEL));
    assert_eq!(judged(&parse(&edited.0, &edited.1), &set).err(), expected);
}

#[test]
fn a_read_at_a_stop_that_was_not_saved_spoils_no_other() {
    let set = set_for(&parse(&text_of(&[START, CONTINUE, READ]), KERNEL));
    let stored = judged(&parse(&text_of(&[START, READ, CONTINUE, READ]), KERNEL), &set).unwrap();
    assert!(stored.live_checks.contains(&"print i".to_owned()));
    assert!(!stored.live_checks.contains(&"print i #2".to_owned()));
}

/// Users keep sets, so a later release must still find their stops.
#[test]
fn a_key_does_not_change() {
    let scenario = parse(&text_of(&[START, "{ focus = { thread = 3 } }", NEXT, READ]), KERNEL);
    let stops = planned_stops(&StopKeys::new(&scenario).unwrap(), &scenario.steps);
    assert_eq!(stops.iter().map(|stop| &stop.key).collect_vec(), ["cb70fdacbae8-3cb219a1802f"]);
}

#[rstest]
#[case::breakpoints(&[START, READ, CONTINUE, READ], "break @first, run, save the stop, print i, continue, save the stop", true)]
#[case::a_step_must_be_confirmed(&[START, NEXT, READ], "break @first, run, next, save the stop, print i", true)]
#[case::a_fault(&["{ run = true, stops = { on = 'device', signal = 'CUDA_EXCEPTION_6' } }", READ], "launch, wait-program, save the stop", false)]
#[case::its_own_core(&["{ open-core = 'a', stops = { on = 'device' } }", READ], "open-core a, save the stop", false)]
fn the_saving_session_takes_only_the_steps_that_it_needs(
    #[case] steps: &[&str],
    #[case] titles: &str,
    #[case] needs_gcore: bool,
) {
    let (session, saving) = SavingSession::new(&parse(&text_of(steps), KERNEL)).unwrap().unwrap();
    assert_eq!(saving.steps.iter().map(|step| &step.title).join(", "), titles);
    assert_eq!(session.needs_gcore(), needs_gcore);
}
