//! Holds the list against the run in `results/reference`, whose cells are judged again by it.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use itertools::Itertools;
use warpcheck_core::catalogue::Cause;
use warpcheck_core::model::{Cell, Outcome, Run, Verdict};

use super::*;
use crate::verdict::{Comparisons, Expectations, finish};

/// The cells of the stacks on which a kernel can be debugged.
static LIVE: LazyLock<Vec<Cell>> = LazyLock::new(|| {
    let mut run = Run::load(&warpcheck_testing::checkout("results/reference")).unwrap();
    let judge = |cell: Cell| Expectations::default().judge(cell.into_observed());
    run.cells = run.cells.into_iter().map(judge).collect();
    finish(&mut run, Comparisons::OfThisRun);
    run.cells.into_iter().filter(|cell| !cell.peers().is_on_dead_stack).collect()
});

fn failures() -> impl Iterator<Item = &'static Cell> {
    LIVE.iter().filter(|cell| cell.outcome().is_failure())
}

fn showing(defect: &Defect) -> Vec<&'static Cell> {
    let shows = |cell: &&Cell| {
        let mut matches = best_matches(&all().iter().collect_vec(), cell).into_iter().flatten();
        matches.any(|(found, _)| found.id == defect.id)
    };
    failures().filter(shows).collect()
}

#[test]
fn every_failure_on_a_live_stack_is_explained_and_has_a_cause() {
    assert!(failures().count() > 100);
    let is_open = |cell: &&Cell| cell.defect().is_none() || cell.cause() == Some(Cause::Unknown);
    let open = failures().filter(is_open).map(|it| format!("{}: {:?}", it.scenario, it.reason()));
    assert_eq!(open.collect_vec(), [""; 0]);
}

#[test]
fn each_steady_defect_shows_in_the_releases_and_on_the_drivers_that_it_names() {
    let is_live = |defect: &&Defect| defect.shown_by.iter().any(|by| !by.stored);
    for defect in all().iter().filter(|it| !it.intermittent).filter(is_live) {
        let cells = showing(defect);
        for wrong in &defect.wrong {
            let release = |cell: &&Cell| defect.part.release_in(&cell.facts).0;
            let is_shown = cells.iter().filter_map(release).any(|it| it.is_in(wrong));
            assert!(is_shown, "{} does not show in {wrong}", defect.id);
        }
        let driver = |cell: &&Cell| {
            let kind = if cell.stack.driver == "host" { "" } else { "compat:" };
            Some(format!("{kind}{}", Part::Driver.release_in(&cell.facts).0?.major()))
        };
        let live = cells.iter().filter(|cell| !cell.stack.is_stored());
        let drivers: BTreeSet<_> = live.filter_map(driver).collect();
        assert!(drivers.iter().all(|it| defect.seen_on.drivers.contains(it)), "{}", defect.id);
    }
}

#[test]
fn each_workaround_passed_on_a_release_that_has_its_defect() {
    let steps = all().iter().flat_map(|it| it.workaround_shown_by.iter().map(move |by| (it, by)));
    let has_passed = |(defect, scenario): &(&Defect, &String)| {
        let own = LIVE.iter().filter(|cell| cell.scenario == **scenario);
        let affected = own.filter(|cell| defect.coverage_of(&cell.facts) == Coverage::Seen);
        let outcomes = affected.map(|cell| cell.outcome()).filter(|it| it.is_tested());
        outcomes.dedup().eq([Outcome::Pass])
    };
    let untested = steps.filter(|it| !has_passed(it)).map(|(it, by)| format!("{}: {by}", it.id));
    assert_eq!(untested.collect_vec(), [""; 0]);
}

/// The two have the very same symptom, so only the releases tell whose fault it is.
#[test]
fn inherited_members_are_laid_on_the_debugger_once_the_compiler_describes_them() {
    let cells = failures().filter(|cell| cell.scenario == "read-class-members");
    let blamed = cells.map(|cell| (cell.stack.toolkit == "pypi:13.5", cell.defect().unwrap()));
    let expected = [(false, "inherited-members-hidden"), (true, "base-classes-dropped")];
    assert_eq!(blamed.collect::<BTreeSet<_>>(), expected.into());
}

/// Answers that differ from `seen`, the answer that a defect excuses at `check`.
fn other_answers(check: &str, seen: &str) -> Vec<String> {
    // These checks can see a number or no value, by what a register holds or by the GPU.
    const WITH_BOTH: [&str; 2] = ["print *slot", "print mark"];
    let (name, value) = match seen.split_once(" = ") {
        Some((name, value)) if check.starts_with("variables") => (format!("{name} = "), value),
        _ => (String::new(), seen),
    };
    let is_number = value.split(' ').next().is_some_and(|word| word.parse::<f64>().is_ok());
    let of_other_kind = match value {
        _ if WITH_BOTH.contains(&check) => None,
        _ if is_number || value == "true" => Some("<optimized out>"),
        _ => Some("4242"),
    };
    let stop = "a stop on the device in elsewhere at saxpy.cu:7";
    let answers = ["rising", "the error: No registers.", stop, &format!("not {value}")];
    answers.into_iter().chain(of_other_kind).map(|answer| format!("{name}{answer}")).collect()
}

#[test]
fn another_wrong_answer_at_any_excused_check_is_new_and_leads() {
    for cell in failures() {
        let failed = cell.steps.iter().enumerate();
        for (step, mismatch) in failed.filter_map(|(at, it)| Some((at, it.failure.as_ref()?))) {
            for answer in other_answers(&mismatch.check, &mismatch.seen) {
                let mut observed = cell.clone().into_observed();
                observed.tries_disagree = false;
                observed.steps[step].failure.as_mut().unwrap().seen = answer.clone();
                let planted = Expectations::default().judge(observed);
                let place = format!("{}, {}: {answer}", cell.scenario, mismatch.check);
                assert_eq!((planted.verdict(), planted.defect()), (Verdict::New, None), "{place}");
                if cell.failed_checks().len() > 1 {
                    assert!(planted.findings()[0].evidence[0].contains(&answer), "{place}");
                }
            }
        }
    }
}

#[test]
fn the_readme_counts_the_defects_by_severity() {
    let readme = fs_err::read_to_string(warpcheck_testing::checkout("README.md")).unwrap();
    let count = count_by_severity(all());
    assert!(readme.split_whitespace().join(" ").contains(&count), "{count}");
}
