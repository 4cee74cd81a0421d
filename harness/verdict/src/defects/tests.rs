use itertools::Itertools;
use rstest::rstest;
use warpcheck_core::catalogue::Cause::{self, *};
use warpcheck_core::catalogue::{Distro, Finding};
use warpcheck_core::model::Outcome::{self, Crash, Fail, Hang, Pass};
use warpcheck_core::model::{Cell, CellKey, Judgement, Mismatch, StackKey, StepResult, StoredCell};
use warpcheck_session::scenario;

use super::Coverage::{Inferred, Outside, Seen, SeenRight};
use super::*;

/// A defect with these keys in place of the usual ones.
fn defect(keys: &str) -> Defect {
    let usual = "id = 'first'\nsummary = 'S.'\nworkaround = 'W.'\npart = 'debugger'\n\
                 wrong = ['12.9']\nright = ['12.4', '13.1']\n\
                 severity = 'wrong'\ncontrol = 'C.'\n\
                 seen-on = { gpus = ['sm_90'], drivers = ['580'] }\n\
                 shown-by = [{ scenario = 's', checks = ['a', 'b'], cause = 'wrong-value', seen = { is = '0' } }]";
    let mut table: toml::Table = usual.parse().unwrap();
    table.extend(keys.parse::<toml::Table>().unwrap());
    table.try_into::<Defect>().unwrap().completed()
}

fn cell(debugger: &str, outcome: Outcome, cause: Cause, checks: &[&str]) -> Cell {
    let key = CellKey { stack: StackKey::default(), scenario: "s".into() };
    let mut cell = StoredCell::new(key, outcome, true);
    cell.facts.debugger_version = Some(debugger.into());
    cell.findings.extend(outcome.is_failure().then(|| Finding::new(cause, Distro::Other)));
    cell.stack.arch = "sm_90".into();
    cell.failed_checks = checks.iter().copied().map_into().collect();
    let step = |check: &String| {
        let cause = (check == "other").then_some(WrongStop);
        let failure = Mismatch {
            check: check.clone(),
            expected: "1".into(),
            seen: "0".into(),
            cause,
            suspects: Vec::new(),
        };
        StepResult { step: check.clone(), seconds: 0.0, failure: Some(failure) }
    };
    cell.steps = cell.failed_checks.iter().map(step).collect();
    cell.into()
}

fn wrong_value(debugger: &str) -> Cell {
    cell(debugger, Fail, WrongValue, &["a"])
}

fn marked(defects: &[Defect], cell: Cell) -> Cell {
    let Marks { excuse, notes, amendment, .. } = mark(defects, &cell);
    cell.with_judgement(Judgement { defect: excuse, notes, amendment, ..Judgement::default() })
}

#[test]
fn each_defect_names_checks_of_built_in_scenarios_and_none_of_a_smoke_scenario() {
    let scenarios = scenario::built_in().unwrap();
    for (defect, symptom) in all().iter().flat_map(|it| it.shown_by.iter().map(move |by| (it, by)))
    {
        let place = format!("{} in {}", defect.id, symptom.scenario);
        let scenario = scenarios.iter().find(|one| one.name == symptom.scenario);
        let scenario = scenario.unwrap_or_else(|| panic!("{place}: there is no such scenario"));
        assert!(!scenario.tags.iter().any(|tag| tag == "smoke"), "{place}: it is a smoke scenario");
        assert!(
            symptom.outcome.is_failure() && !symptom.checks.is_empty(),
            "{place}: nothing fails"
        );
        assert_ne!(symptom.cause, Unknown, "{place}");
        assert!(!symptom.seen.fits("any other answer"), "{place}: it excuses too much");
        let checks = scenario::checks(&scenario.steps).into_iter().flatten();
        let ids = checks.map(|check| check.id).collect_vec();
        for check in &symptom.checks {
            assert!(ids.contains(check), "{place}: `{check}` is not one of {ids:?}");
        }
    }
}

#[test]
fn each_defect_is_complete_and_does_not_contradict_itself() {
    assert_eq!(all().iter().map(|defect| &defect.id).duplicates().collect_vec(), [""; 0]);
    for Defect { id, summary, workaround, wrong, right, shown_by, nvidia_note, .. } in all() {
        assert!(id.chars().all(|c| matches!(c, 'a'..='z' | '0'..='9' | '-')), "{id}");
        assert!(summary.ends_with('.') && workaround.ends_with('.'), "{id} needs whole sentences");
        assert!(!summary.contains('|'), "{id} has to fit in a table");
        assert!(!wrong.is_empty(), "{id} was never seen");
        // No built-in scenario may demand what NVIDIA's manual disclaims.
        assert!(!shown_by.is_empty() || nvidia_note.is_some(), "{id} has no scenario");
        assert!(wrong.iter().all(|one| !right.contains(one)), "{id} is both wrong and right");
    }
}

#[test]
fn each_defect_has_a_control_and_a_workaround_with_steps_or_none() {
    let scenarios = scenario::built_in().unwrap();
    assert!(all().is_sorted_by_key(|defect| defect.severity), "the worst come first");
    for Defect { id, control, workaround, workaround_shown_by: steps, .. } in all() {
        assert!(control.ends_with('.'), "{id} needs a control");
        assert_eq!(workaround.starts_with("No workaround is known."), steps.is_empty(), "{id}");
        assert!(steps.iter().all(|name| scenarios.iter().any(|it| it.name == *name)), "{id}");
    }
}

#[test]
fn a_retired_id_is_in_use_no_more_and_a_merged_one_leads_to_a_defect() {
    for Retired { id, fate } in retired() {
        assert!(all().iter().all(|defect| defect.id != *id), "{id}");
        assert_eq!(find(id).is_some(), matches!(fate, Fate::MergedInto(_)), "{id}");
    }
}

#[rstest]
#[case("'another-integer'", "-7", true)]
#[case("'another-integer'", "0 '\\000'", true)]
#[case("'another-integer'", "7.5", false)]
#[case("'another-integer'", "<optimized out>", false)]
#[case("'another-real'", "1.27e-313", true)]
#[case("'another-real'", "-nan(0x8000)", true)]
#[case("'another-real'", "0x7f00", false)]
#[case("'bad-address'", "the error: Cannot access memory at address 0x6", true)]
#[case("'bad-address'", "the error: No registers.", false)]
#[case("{ matches = 'a|b' }", "b", true)]
#[case::only_a_part("{ matches = 'a|b' }", "ab", false)]
#[case("{ is = '0' }", "10", false)]
fn a_symptom_is_a_whole_answer(#[case] seen: &str, #[case] answer: &str, #[case] fits: bool) {
    let seen: super::Seen = seen.parse::<toml::Value>().unwrap().try_into().unwrap();
    assert_eq!(seen.fits(answer), fits);
}

#[rstest]
#[case::a_symptom_has_a_cause(Unknown, &["a"], WrongValue, None)]
#[case::new_after_known(WrongValue, &["a", "other"], WrongStop, Some("other"))]
#[case::new_before_known(WrongStop, &["other", "a"], WrongStop, Some("other"))]
#[case::of_no_known_kind(WrongValue, &["a", "c"], Unknown, Some("c"))]
fn a_cell_leads_with_what_is_new_also_once_it_is_stored(
    #[case] observed: Cause,
    #[case] checks: &[&str],
    #[case] cause: Cause,
    #[case] leading: Option<&str>,
) {
    let mut stored = StoredCell::from(cell("12.9", Fail, observed, checks));
    stored.findings[0].evidence = vec!["first".into(), "second".into()];
    let judged = marked(&[defect("")], stored.into());
    let read: Cell = serde_json::from_value(serde_json::json!(judged)).unwrap();
    let lead = |check| format!("{check}: expected 1, but saw 0, which no known defect explains");
    let evidence = leading.map(lead).into_iter().chain(["first".into(), "second".into()]);
    let evidence = evidence.collect_vec();
    for cell in [&judged, &read, &marked(&[defect("")], read.clone())] {
        assert_eq!((cell.cause(), &cell.findings()[0].evidence), (Some(cause), &evidence));
    }
}

#[rstest]
#[case("7", Some(true), Some("first"))]
#[case::another_answer("{}", Some(true), None)]
#[case::another_error("No registers.", Some(true), None)]
#[case::another_place("7", Some(false), None)]
#[case::a_doubt("7", None, None)]
fn a_generated_fault_is_excused_only_where_and_how_the_defect_strikes(
    #[case] seen: &str,
    #[case] is_in_caller: Option<bool>,
    #[case] excuse: Option<&str>,
) {
    use warpcheck_core::model::{Act, Circumstances, Fact};
    let mut stored = StoredCell::from(cell("12.9", Fail, WrongValue, &["wrong 8-bit"]));
    let at = serde_json::json!({ "line": 1, "block": 0, "thread": 0, "visit": 0, "frame": 1 });
    let read = Circumstances::of(Act::Read).with(Fact::Caller, is_in_caller);
    let fault = serde_json::json!({
        "signature": "wrong 8-bit", "kind": "wrong-value", "at": at, "expected": "1", "seen": seen,
        "circumstances": Circumstances { answer: Some(seen.into()), is_wrong: Some(true), ..read },
    });
    stored.explored =
        serde_json::from_value(serde_json::json!({ "values": {}, "faults": [fault] })).unwrap();
    let trigger =
        "trigger = [{ when = ['read'], only-if = ['caller'], seen = ['another-integer'] }]";
    assert_eq!(marked(&[defect(trigger)], stored.into()).defect(), excuse);
}

#[rstest]
#[case("", "12.9.79", Seen)]
#[case("", "12.6.20", Inferred)]
#[case("", "13.0", Inferred)]
#[case("", "12.4.127", SeenRight)]
#[case("", "12.2", Outside)]
#[case::it_came_back("", "13.2", Outside)]
#[case::never_seen_fixed("right = ['12.4']", "14.0", Inferred)]
#[case::always_there("right = ['13.1']", "11.8", Inferred)]
#[case::between_two_spells("wrong = ['12.2', '13.2']", "12.9", Outside)]
#[case::only_the_series_is_known("right = ['13.1.115']", "13.1", SeenRight)]
#[case::fixed_in_an_update("right = ['12.9.90']", "12.9.90", SeenRight)]
#[case::before_that_update("right = ['12.9.90']", "12.9.79", Seen)]
#[case::one_build("build = 'conda-forge'", "13.0", Outside)]
#[case::its_next_build("build = 'conda-forge'\nright = []", "13.0", Inferred)]
#[case::one_damaged_package("part = 'package'\nright = []", "13.0", Outside)]
#[case::before_the_feature("right = []\nsince = '12.5'", "12.4", Outside)]
fn a_defect_reaches_to_the_nearest_releases_that_were_right(
    #[case] keys: &str,
    #[case] release: &str,
    #[case] coverage: Coverage,
) {
    assert_eq!(defect(keys).coverage(&release.parse().unwrap()), coverage);
}

#[rstest]
#[case(Fail, WrongValue, &["a", "b"], Some("first"))]
#[case::another_cause(Fail, ValueUnavailable, &["b"], None)]
#[case::some_of_its_checks(Fail, WrongValue, &["b"], Some("first"))]
#[case::one_more_check(Fail, WrongValue, &["a", "other"], None)]
#[case::two_defects(Crash, DebuggerCrash, &["a", "c"], Some("first"))]
#[case::the_second_alone(Crash, DebuggerCrash, &["c"], Some("second"))]
#[case::another_outcome(Hang, Unknown, &["a"], None)]
#[case::no_crash(Fail, WrongValue, &["a", "c"], None)]
#[case::another_crash(Crash, BackendCrash, &["c"], None)]
#[case::a_broken_stack(Fail, NoDeviceDebugInfo, &["a"], None)]
#[case::never_ran(Fail, Unknown, &[], None)]
fn defects_excuse_exactly_their_own_failures(
    #[case] outcome: Outcome,
    #[case] cause: Cause,
    #[case] checks: &[&str],
    #[case] expected: Option<&str>,
) {
    let crash = "{ scenario = 's', checks = ['c'], outcome = 'crash', cause = 'debugger-crash', \
                 seen = { is = '0' } }";
    let defects = [defect(""), defect(&format!("id = 'second'\nshown-by = [{crash}]"))];
    assert_eq!(marked(&defects, cell("12.9.79", outcome, cause, checks)).defect(), expected);
}

#[rstest]
#[case::a_planted_fault("", |it: &mut StoredCell| it.stack.condition = "no-backend".into(), false)]
#[case::a_users_scenario("", |it: &mut StoredCell| it.is_users_scenario = true, false)]
#[case::another_scenario("", |it: &mut StoredCell| it.scenario = "t".into(), false)]
#[case::no_version("", |it: &mut StoredCell| it.facts.debugger_version = None, false)]
#[case("build = 'conda-forge'", |it: &mut StoredCell| it.facts.debugger_source = Some("host".into()), false)]
#[case("build = 'conda-forge'", |it: &mut StoredCell| it.facts.debugger_source = Some("conda-forge x".into()), true)]
#[case("part = 'compiler'", |it: &mut StoredCell| it.facts.toolkit_version = Some("12.4.131".into()), false)]
#[case("part = 'compiler'", |it: &mut StoredCell| it.facts.toolkit_version = Some("12.9.86".into()), true)]
#[case("part = 'driver'\nwrong = ['590']", |it: &mut StoredCell| it.facts.driver_version = Some("590.48.01".into()), true)]
#[case("only-on-drivers = ['590']", |it: &mut StoredCell| it.facts.driver_version = Some("590.48.01".into()), true)]
#[case("only-on-drivers = ['590']", |it: &mut StoredCell| it.facts.driver_version = Some("580.178.04".into()), false)]
#[case("only-on-drivers = ['590']", |it: &mut StoredCell| it.facts.driver_version = Some("610.1".into()), true)]
#[case::another_answer("", |it: &mut StoredCell| it.steps[0].failure.as_mut().unwrap().seen = "2".into(), false)]
#[case::no_answer_on_record("", |it: &mut StoredCell| it.steps.clear(), false)]
fn a_defect_goes_by_the_release_of_its_own_part(
    #[case] keys: &str,
    #[case] change: fn(&mut StoredCell),
    #[case] is_excused: bool,
) {
    let mut cell = wrong_value("12.9.79").into();
    change(&mut cell);
    let cell = Cell::from(cell);
    assert_eq!(marked(&[defect(keys)], cell).defect().is_some(), is_excused);
}

#[rstest]
#[case(wrong_value("12.9.79"), "known defect first, seen in cuda-gdb 12.9.79: S. W.")]
#[case(wrong_value("13.0"), "known defect first, inferred for cuda-gdb 13.0: S. W.")]
#[case(
    wrong_value("13.2"),
    "known defect first resembles this, but does not cover cuda-gdb 13.2: S."
)]
#[case(
    cell("12.9", Fail, WrongValue, &["a", "other"]),
    "known defect first, seen in cuda-gdb 12.9, explains only some of the failed checks: S. W.\n\
     other: expected 1, but saw 0, which no known defect explains"
)]
#[case(cell("12.9", Pass, Unknown, &[]), "known defect first was seen in cuda-gdb 12.9, but did not show here")]
#[case(cell("13.0", Pass, Unknown, &[]), "")]
fn a_cell_says_once_how_it_relates_to_a_defect(#[case] cell: Cell, #[case] expected: &str) {
    let cell = marked(&[defect("")], marked(&[defect("")], cell));
    let evidence = cell.findings().iter().flat_map(|finding| &finding.evidence);
    assert_eq!(cell.notes().iter().chain(evidence).join("\n"), expected);
}

#[rstest]
#[case(Fail, "sm_90", "known defect first, which persists in cuda-gdb 14.0: S. W.")]
#[case(
    Pass,
    "sm_90",
    "known defect first is fixed in cuda-gdb 14.0, as far as this scenario shows"
)]
#[case::another_gpu(Pass, "sm_120", "")]
fn on_a_newer_release_a_defect_persists_or_is_fixed(
    #[case] outcome: Outcome,
    #[case] arch: &str,
    #[case] note: &str,
) {
    let checks: &[&str] = if outcome == Fail { &["a"] } else { &[] };
    let mut stored = StoredCell::from(cell("14.0", outcome, WrongValue, checks));
    stored.stack.arch = arch.into();
    assert_eq!(marked(&[defect("right = ['12.4']")], stored.into()).notes().join("\n"), note);
}

#[rstest]
#[case::one_more_check("12.9", &["a", "other", "b"], false, &["other"])]
#[case::all_are_known("12.9", &["a", "b"], false, &[])]
#[case::none_is_known("12.9", &["other"], false, &[])]
#[case::not_covered("13.2", &["a", "other"], false, &[])]
#[case::a_users_scenario("12.9", &["a", "other"], true, &[])]
fn checks_are_left_over_only_beside_explained_ones(
    #[case] debugger: &str,
    #[case] checks: &[&str],
    #[case] is_users_scenario: bool,
    #[case] expected: &[&str],
) {
    let defects = [defect("")];
    let cell = Cell::from(StoredCell {
        is_users_scenario,
        ..cell(debugger, Fail, WrongValue, checks).into()
    });
    assert_eq!(left_over(&defects, &marked(&defects, cell)), expected);
}

#[rstest]
#[case(wrong_value("12.9"), true)]
#[case(cell("13.0", Pass, Unknown, &[]), true)]
#[case::another_failure(cell("12.9", Fail, WrongValue, &["a", "other"]), false)]
#[case::not_covered(cell("13.1", Pass, Unknown, &[]), false)]
fn only_a_defect_that_comes_and_goes_allows_a_flake(#[case] cell: Cell, #[case] allows: bool) {
    assert_eq!(mark(&[defect("intermittent = true")], &cell).allows_flake, allows);
    assert!(!mark(&[defect("")], &cell).allows_flake);
}
