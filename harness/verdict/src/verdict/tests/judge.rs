//! The verdict and the exit code of one cell.

use std::collections::BTreeMap;

use itertools::Itertools;
use rstest::rstest;
use warpcheck_core::catalogue::{Cause, Distro, Finding};
use warpcheck_core::model::Outcome::*;
use warpcheck_core::model::{Cell, Observed, Outcome, StackKey, StoredCell, Try, Verdict};
use warpcheck_core::support::{Document, Exit};

use super::{cell, expecting};
use crate::verdict::{Baseline, Expectations, Snapshots, is_flaky};

#[rstest]
#[case("", Pass, Verdict::Ok, 0)]
#[case("", Hang, Verdict::New, 1)]
#[case("", Unsupported, Verdict::Ok, 0)]
#[case("", Error, Verdict::Untested, 3)]
#[case("", Skipped, Verdict::Untested, 4)]
#[case("{outcome='pass'}", Pass, Verdict::Ok, 0)]
#[case("{outcome='pass'}", Crash, Verdict::Regressed, 1)]
#[case("{outcome='pass'}", Unsupported, Verdict::Untested, 4)]
#[case("{outcome='pass', way='devices'}", Pass, Verdict::Changed, 1)]
#[case("{outcome='fail', cause='no-device'}", Fail, Verdict::Known, 0)]
#[case("{outcome='fail', cause='no-device'}", Hang, Verdict::Changed, 1)]
#[case("{outcome='fail', cause='unknown'}", Fail, Verdict::Changed, 1)]
#[case("{outcome='fail', cause='no-device'}", Pass, Verdict::Fixed, 5)]
#[case("{outcome='fail', cause='no-device', when={module_version='575.*'}}", Fail, Verdict::New, 1)]
#[case::the_most_specific_wins(
    "{outcome='fail', cause='no-device', when={debugger='12.*'}}, {outcome='pass', when={debugger='12.4'}}",
    Fail,
    Verdict::Regressed,
    1
)]
#[case::the_first_of_equals_wins(
    "{outcome='pass', when={debugger='*.4'}}, {outcome='fail', cause='no-device', scenarios='S*'}",
    Fail,
    Verdict::Regressed,
    1
)]
#[case::a_shared_prefix_is_no_match(
    "{outcome='pass', when={debugger='12*5'}}",
    Fail,
    Verdict::New,
    1
)]
#[case::scenario_in_when("{outcome='pass', when={scenario='S'}}", Fail, Verdict::Regressed, 1)]
fn follows_the_table(
    #[case] entries: &str,
    #[case] outcome: Outcome,
    #[case] verdict: Verdict,
    #[case] exit: u8,
) {
    let cell = cell("12.4", outcome);
    let cell = expecting(entries).judge(cell.into_observed());
    assert_eq!((cell.verdict(), cell.exit(false) as u8), (verdict, exit));
}

#[test]
fn a_gpu_that_has_vanished_is_not_waived() {
    let mut cell = StoredCell::from(cell("12.4", Skipped));
    cell.stack.arch = StackKey::NONE.into();
    let cell = Cell::from(cell);
    let cell = expecting("{outcome='pass', when={arch='sm_90', gpu_model='*H100*'}}")
        .judge(cell.into_observed());
    assert_eq!(cell.exit(true), Exit::Incomplete);
}

#[test]
fn another_snapshot_counts_only_against_one_that_the_user_accepted() {
    let other = || {
        Snapshots::from(BTreeMap::from([(
            "s.snap".into(),
            "---\na: b\n---\n1. print i\n   value: 7".into(),
        )]))
    };
    let first = cell("12.4", Pass);
    let first = Expectations { shipped: other(), ..expecting("") }.judge(first.into_observed());
    assert_eq!((first.verdict(), first.notes().len()), (Verdict::Ok, 1));

    let second = cell("12.4", Pass);
    let second = Expectations { accepted: other(), ..expecting("") }.judge(second.into_observed());
    assert_eq!(second.verdict(), Verdict::Changed);
    assert!(second.snapshot_diff().unwrap().contains(" 1. print i\n-   value: 7\n+   value: 70"));
}

fn failing(checks: &[&str]) -> Cell {
    Cell::from(StoredCell {
        failed_checks: checks.iter().copied().map_into().collect(),
        ..cell("12.4", Fail).into()
    })
}

#[rstest]
#[case::no_key("", &["a", "b"], Verdict::Known)]
#[case::the_same(", checks=['b', 'a']", &["a", "b"], Verdict::Known)]
#[case::a_single_id(", checks='a'", &["a"], Verdict::Known)]
#[case::fewer(", checks=['a', 'b']", &["b"], Verdict::Known)]
#[case::one_more(", checks=['a']", &["a", "b"], Verdict::Changed)]
#[case::another(", checks=['a']", &["b"], Verdict::Changed)]
#[case::none_listed(", checks=[]", &["b"], Verdict::Changed)]
fn a_known_failure_excuses_only_its_own_checks(
    #[case] key: &str,
    #[case] failed: &[&str],
    #[case] verdict: Verdict,
) {
    let cell = failing(failed);
    let cell = expecting(&format!("{{outcome='fail', cause='no-device'{key}}}"))
        .judge(cell.into_observed());
    assert_eq!(cell.verdict(), verdict);
    assert_eq!(cell.notes().concat().ends_with("do not list b"), verdict == Verdict::Changed);
}

#[rstest]
#[case("[[entry]]\noutcome = 'pass'\nchecks = 'a'", "b.toml:1: a pass has no failed `checks`")]
#[case("[[entry]]\noutcome = 'pass'\ncause = 'unknown'", "b.toml:1: a pass has no `cause`")]
#[case("\n[[entry]]\noutcome = 'hang'", "b.toml:2: a known failure needs its `cause`")]
#[case("[[entry]]\noutcome = 'skipped'", "b.toml:1: an entry's `outcome` is one of")]
#[case("format = 2", "b.toml:1: this format is newer")]
#[case("format = 2\nnew = true", "b.toml:1: this format is newer")]
fn a_mistake_in_the_file_is_named(#[case] text: &str, #[case] message: &str) {
    let error = Baseline::parse(Document { name: "b.toml".into(), text: text.into() }).unwrap_err();
    assert!(error.to_string().starts_with(message), "{error}");
}

fn with_cause(cause: Cause) -> Cell {
    let mut cell = StoredCell::from(cell("12.4", Fail));
    cell.findings[0].cause = cause;
    cell.into()
}

#[rstest]
#[case::one_result(vec![failing(&[])], false)]
#[case::the_same_failure(vec![failing(&["a"]), failing(&["a"])], false)]
#[case::outcome(vec![cell("12.4", Pass), cell("12.4", Pass), cell("12.4", Hang)], true)]
#[case::cause(vec![with_cause(Cause::NoDevice), with_cause(Cause::Unknown)], true)]
#[case::checks(vec![failing(&["a"]), failing(&["a", "b"])], true)]
#[case::snapshot(vec![cell("12.4", Pass), Cell::from(StoredCell { snapshot: Some("x".into()), ..cell("12.4", Pass).into() })], true)]
#[case::an_error_says_nothing(vec![cell("12.4", Error), cell("12.4", Pass)], false)]
#[case::a_skip_says_nothing(vec![failing(&[]), cell("12.4", Skipped)], false)]
fn results_that_disagree_are_flaky(#[case] results: Vec<Cell>, #[case] expected: bool) {
    assert_eq!(is_flaky(&results), expected);
}

#[rstest]
#[case("wrong-value", Cause::ValueUnavailable, Verdict::Known)]
#[case("gpu-unusable", Cause::ProgramFailed, Verdict::Known)]
#[case("unknown", Cause::WrongStop, Verdict::Known)]
#[case("value-unavailable", Cause::WrongValue, Verdict::Changed)]
#[case("unknown", Cause::BackendMissing, Verdict::Changed)]
fn a_stored_cause_matches_the_ids_split_from_it(
    #[case] stored: &str,
    #[case] cause: Cause,
    #[case] verdict: Verdict,
) {
    let cell = with_cause(cause);
    let cell =
        expecting(&format!("{{outcome='fail', cause='{stored}'}}")).judge(cell.into_observed());
    assert_eq!(cell.verdict(), verdict);
}

#[rstest]
#[case("outcome='pass'", [Hang, Pass], Exit::Ok)]
#[case::it_never_passes("outcome='pass'", [Hang, Fail], Exit::Found)]
#[case("outcome='fail', cause='no-device'", [Fail, Pass], Exit::Ok)]
#[case::another_failure("outcome='fail', cause='no-device'", [Crash, Pass], Exit::Found)]
fn a_flaky_entry_excuses_only_a_cell_that_also_passes(
    #[case] keys: &str,
    #[case] tries: [Outcome; 2],
    #[case] exit: Exit,
) {
    let mut cell = StoredCell { verdict: Verdict::Flaky, ..cell("12.4", tries[0]).into() };
    cell.tries =
        tries.map(|outcome| Try { outcome, cause: None, reason: None, transcript: None }).into();
    let cell = Cell::from(cell);
    let cell = expecting(&format!("{{{keys}, flaky=true}}")).judge(cell.into_observed());
    assert_eq!((cell.verdict(), cell.exit(false)), (Verdict::Flaky, exit));
}

#[test]
fn judging_again_leaves_no_trace_of_the_earlier_expectations() {
    let shipped = Snapshots::from(BTreeMap::from([("s.snap".into(), "other".into())]));
    let entry = "{outcome='fail', cause='no-device', way='devices', note='old', flaky=true}";
    let choices = [Expectations { shipped, ..expecting(entry) }, expecting("{outcome='pass'}")];
    let suspecting = Finding {
        suspected: Some(Cause::NoDevice),
        ..Finding::new(Cause::ScenarioMismatch, Distro::Other).because("print i: saw 7")
    };
    let failure = StoredCell { findings: vec![suspecting], ..cell("12.4", Fail).into() };
    let tries = vec![Cell::from(failure.clone()).to_try(); 2];
    let results = [cell("12.4", Pass), cell("12.4", Fail), StoredCell { tries, ..failure }.into()];
    for (earlier, later, result) in itertools::iproduct!(&choices, &choices, results) {
        let session_notes = vec!["from the session".into()];
        let observed = Observed { session_notes, ..result.into_observed() };
        let stored = serde_json::json!(earlier.judge(observed.clone()));
        let kept: Cell = serde_json::from_value(stored.clone()).unwrap();
        assert_eq!(serde_json::json!(kept), stored);
        let (again, fresh) = (later.judge(kept.into_observed()), later.judge(observed));
        assert_eq!(serde_json::json!(again), serde_json::json!(fresh));
    }
}

#[rstest]
#[case::on_another_gpu("when={arch='sm_80', debugger='12.4'}")]
#[case::by_a_fact("when={arch='sm_90', driver_version='575.*'}")]
fn a_failure_that_may_not_apply_does_not_waive_a_skipped_pass(#[case] when: &str) {
    let mut cell = StoredCell::from(cell("12.4", Skipped));
    cell.stack.arch = StackKey::NONE.into();
    let cell = Cell::from(cell);
    let failure = format!("{{outcome='fail', cause='no-device', {when}}}");
    let cell = expecting(&format!("{failure}, {{outcome='pass', when={{arch='sm_90'}}}}"))
        .judge(cell.into_observed());
    assert_eq!(cell.exit(true), Exit::Incomplete);
}

#[test]
fn a_file_that_cannot_be_read_is_not_an_empty_one() {
    let folder = warpcheck_core::support::files::Scratch::new().unwrap();
    let (link, absent) = (folder.path.join("link"), folder.path.join("absent"));
    std::os::unix::fs::symlink(&absent, &link).unwrap();
    assert!(Baseline::load(&link).is_err() && Snapshots::load(&link).is_err());
    assert!(!Baseline::load(&absent).unwrap().exists() && Snapshots::load(&absent).is_ok());
}
