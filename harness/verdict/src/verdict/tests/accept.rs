//! What `accept` writes.

use camino::Utf8Path;
use itertools::Itertools;
use rstest::rstest;
use warpcheck_core::model::{Cell, Outcome, Run, StoredCell, Verdict};

use super::cell;
use crate::verdict::{Baseline, Choice, Expectations, Snapshots, accept};

struct Folder(tempfile::TempDir);

impl Folder {
    fn path(&self) -> &Utf8Path {
        Utf8Path::from_path(self.0.path()).unwrap()
    }

    /// Accepts `cells`, and checks that they are then as expected.
    fn accept(&self, cells: &[Cell]) -> String {
        let (path, run) =
            (self.path().join("b.toml"), Run { cells: cells.into(), ..Run::default() });
        accept(&run, &Choice::default(), &path, self.path()).unwrap();
        self.expects(cells);
        fs_err::read_to_string(path).unwrap()
    }

    fn expects(&self, cells: &[Cell]) {
        let baseline = Baseline::load(&self.path().join("b.toml")).unwrap();
        let accepted = Snapshots::load(self.path()).unwrap();
        let expected = Expectations { baseline, accepted, ..Expectations::default() };
        for cell in cells.iter().filter(|cell| cell.outcome().is_tested()).cloned() {
            let cell = expected.judge(cell.into_observed());
            assert!(
                matches!(cell.verdict(), Verdict::Ok | Verdict::Known) && cell.baseline().is_some(),
                "{cell:?}"
            );
        }
    }

    fn snapshots(&self) -> Vec<String> {
        Snapshots::load(self.path()).unwrap().names().map_into().collect()
    }
}

fn seeing(debugger: &str, snapshot: &str) -> Cell {
    Cell::from(StoredCell {
        snapshot: Some(snapshot.into()),
        ..cell(debugger, Outcome::Pass).into()
    })
}

#[test]
fn keeps_comments_and_known_failures_and_takes_no_error() {
    let folder = Folder(tempfile::tempdir().unwrap());
    let own = "# Ours.\n[[entry]]\nwhen = { debugger = '12.2' } # old\noutcome = 'fail'\ncause = 'no-device'\nlink = 'x'\n";
    fs_err::write(folder.path().join("b.toml"), own).unwrap();
    let first = folder.accept(&[
        cell("12.2", Outcome::Fail),
        cell("12.4", Outcome::Hang),
        cell("13.0", Outcome::Error),
    ]);
    assert!(first.starts_with(own) && !first.contains("13.0"), "{first}");
    assert_eq!(first.matches("[[entry]]").count(), 2);

    let second = folder.accept(&[cell("12.4", Outcome::Pass)]);
    assert!(second.starts_with(own) && !second.contains("hang"), "{second}");
    assert_eq!(folder.accept(&[cell("12.4", Outcome::Pass)]), second);
}

#[test]
fn a_variant_comes_and_goes_with_the_difference() {
    let folder = Folder(tempfile::tempdir().unwrap());
    folder.accept(&[seeing("12.4", "old"), seeing("13.0", "new"), seeing("13.2", "new")]);
    assert_eq!(folder.snapshots(), ["s.snap", "s@debugger=12.4.snap"]);
    folder.accept(&[seeing("12.4", "newer"), seeing("13.0", "newer"), seeing("13.2", "newer")]);
    assert_eq!(folder.snapshots(), ["s.snap"]);
}

#[test]
fn leaves_another_runner_alone() {
    let folder = Folder(tempfile::tempdir().unwrap());
    let [mut ours, mut theirs] =
        [seeing("12.4", "ours"), seeing("12.4", "theirs")].map(StoredCell::from);
    (ours.stack.runner, theirs.stack.runner) = ("a".into(), "b".into());
    let [ours, theirs] = [ours, theirs].map(Cell::from);
    folder.accept(std::slice::from_ref(&theirs));
    folder.accept(&[ours]);
    folder.expects(&[theirs]);
    assert_eq!(folder.snapshots(), ["s.snap", "s@runner=a.snap"]);
}

fn named(scenario: &str, outcome: Outcome) -> Cell {
    Cell::from(StoredCell {
        scenario: scenario.into(),
        snapshot: None,
        ..cell("12.4", outcome).into()
    })
}

#[test]
fn writes_the_failed_checks_and_keeps_them_up_to_date() {
    let folder = Folder(tempfile::tempdir().unwrap());
    for checks in [&["one"][..], &["one", "two"], &["two"]] {
        let failed_checks = checks.iter().copied().map_into().collect();
        let text = folder.accept(&[Cell::from(StoredCell {
            failed_checks,
            ..named("s", Outcome::Fail).into()
        })]);
        let file: toml::Table = text.parse().unwrap();
        assert_eq!(file["entry"].as_array().unwrap().len(), 1, "{text}");
        assert_eq!(file["entry"][0]["checks"], checks.to_vec().into());
    }
}

#[test]
fn a_failure_with_no_cause_and_no_check_excuses_only_itself() {
    let failing = |reason: &str| {
        let stored = StoredCell::from(named("s", Outcome::Fail));
        Cell::from(StoredCell { findings: Vec::new(), reason: Some(reason.into()), ..stored })
    };
    let folder = Folder(tempfile::tempdir().unwrap());
    let path = folder.path().join("b.toml");
    let earlier = "[[entry]]\nwhen = WHEN\noutcome = 'fail'\ncause = 'unknown'\nscenarios = ['s']";
    fs_err::write(&path, for_test_stack(earlier)).unwrap();
    let accepted = [failing("process 41234 in /tmp/a ends with 3")];
    folder.expects(&accepted);
    folder.accept(&accepted);

    let expected = Expectations { baseline: Baseline::load(&path).unwrap(), ..Default::default() };
    let verdict = |reason| expected.judge(failing(reason).into_observed()).verdict();
    assert_eq!(verdict("process 50000 in /tmp/b ends with 3"), Verdict::Known);
    assert_eq!(verdict("process 41234 in /tmp/a ends with 4"), Verdict::Changed);
    assert_eq!(verdict("no answer"), Verdict::Changed);
}

/// `text`, with the labels of the test's stack in place of `WHEN`.
fn for_test_stack(text: &str) -> String {
    let stack = named("a", Outcome::Pass).stack.clone();
    let when = stack.labels().map(|(axis, label)| format!("{axis} = '{label}'")).join(", ");
    text.replace("WHEN", &format!("{{ {when} }}"))
}
#[rstest]
#[case::in_a_list(
    "[[entry]]\nwhen = WHEN\noutcome = 'pass'\nscenarios = [ # 1\n 'a', # 2\n 'b' # 3\n] # 4"
)]
#[case::above_a_removed_entry(
    "# 1\n[[entry]]\nwhen = WHEN\noutcome = 'pass'\nscenarios = 'a'\n# 2\n"
)]
#[case::in_an_emptied_entry("[[entry]] # 1\nwhen = WHEN\noutcome = 'pass'\nscenarios = 'a'")]
#[case::after_a_single_name("[[entry]]\nwhen = WHEN\noutcome = 'pass'\nscenarios = 'a' # 1")]
#[case::other_letter_case("[[Entry]]\nWhen = WHEN # 1\nOutcome = 'PASS'\nScenarios = ['A', 'b']")]
#[case::inline("entry = [ # 1\n{ when = WHEN, outcome = 'pass', scenarios = ['a'] }, # 2\n]")]
#[case::no_entry("# 1")]
fn every_comment_stays(#[case] text: &str) {
    let folder = Folder(tempfile::tempdir().unwrap());
    fs_err::write(folder.path().join("b.toml"), for_test_stack(text)).unwrap();
    let comments = |text: &str| text.split('#').skip(1).map(|it| it[..2].to_owned()).collect_vec();
    for added in [Outcome::Hang, Outcome::Pass] {
        let after = folder.accept(&[named("a", Outcome::Fail), named("c", added)]);
        assert_eq!(comments(&after), comments(text), "{after}");
    }
}

#[test]
fn a_new_baseline_has_an_entry_for_each_result_of_a_stack() {
    let folder = Folder(tempfile::tempdir().unwrap());
    folder.accept(&[named("c", Outcome::Pass), named("b", Outcome::Hang)]);
    let text = folder.accept(&[named("a", Outcome::Pass), named("b", Outcome::Fail)]);
    insta::assert_snapshot!(text, @r#"
    # What is known to pass and to fail. `warpcheck accept` updates it.
    format = 1

    [[entry]]
    when = { runner = "", arch = "sm_90", driver = "", toolkit = "", debugger = "12.4", image = "", sandbox = "", gpu = "", condition = "" }
    outcome = "pass"
    way = "cdi"
    scenarios = [
      "a",
      "c",
    ]

    [[entry]]
    when = { runner = "", arch = "sm_90", driver = "", toolkit = "", debugger = "12.4", image = "", sandbox = "", gpu = "", condition = "" }
    outcome = "fail"
    cause = "no-device"
    way = "cdi"
    scenarios = [
      "b",
    ]
    "#);
}

#[rstest]
#[case::written_by_hand("")]
#[case::written_by_accept("when = WHEN")]
fn a_lucky_night_keeps_a_flaky_entry_and_adds_nothing_to_it(#[case] when: &str) {
    let folder = Folder(tempfile::tempdir().unwrap());
    let keys = "scenarios = ['a']\noutcome = 'fail'\ncause = 'no-device'\nflaky = true";
    let own = for_test_stack(&format!("[[entry]]\n{when}\n{keys}\n"));
    fs_err::write(folder.path().join("b.toml"), &own).unwrap();
    let text = folder.accept(&[named("a", Outcome::Pass), named("b", Outcome::Fail)]);
    assert!(text.strip_prefix(&own).is_some_and(|added| !added.contains("\"a\"")), "{text}");
}

#[test]
fn a_stack_that_is_not_chosen_keeps_its_snapshot() {
    let folder = Folder(tempfile::tempdir().unwrap());
    folder.accept(&[seeing("12.4", "old"), seeing("13.0", "old")]);
    let run = Run { cells: vec![seeing("12.4", "new"), seeing("13.0", "new")], ..Run::default() };
    let mut choice = Choice::default();
    choice.stacks.stacks.push("debugger=13.*".parse().unwrap());
    let taken = accept(&run, &choice, &folder.path().join("b.toml"), folder.path()).unwrap();
    assert_eq!((taken.outcomes.len(), taken.new_snapshots.len()), (0, 1));
    folder.expects(&[seeing("12.4", "old"), seeing("13.0", "new")]);
}

#[rstest]
#[case(Outcome::Unsupported, &[], true)]
#[case(Outcome::Skipped, &[], false)]
#[case(Outcome::Skipped, &[Verdict::Untested], true)]
#[case(Outcome::Error, &[Verdict::Untested], false)]
fn a_pass_that_may_come_back_is_dropped_only_on_request(
    #[case] outcome: Outcome,
    #[case] verdicts: &[Verdict],
    #[case] is_dropped: bool,
) {
    let folder = Folder(tempfile::tempdir().unwrap());
    folder.accept(&[named("a", Outcome::Pass), named("b", Outcome::Pass)]);
    let run = Run { cells: vec![named("a", outcome)], ..Run::default() };
    let (choice, path) =
        (Choice { verdicts: verdicts.into(), ..Choice::default() }, folder.path().join("b.toml"));
    accept(&run, &choice, &path, folder.path()).unwrap();
    assert_eq!(Baseline::load(&path).unwrap().entry_for(&run.cells[0]).is_none(), is_dropped);
    folder.expects(&[named("b", Outcome::Pass)]);
}
