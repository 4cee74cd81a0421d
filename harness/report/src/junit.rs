//! A run as JUnit XML: a suite for each stack. Verdicts decide what is red, as for the exit code.

use std::time::Duration;

use itertools::{Itertools, chain};
use quick_junit::{NonSuccessKind, Property, Report, TestCase, TestCaseStatus, TestSuite};
use warpcheck_core::model::{Cell, Outcome, Run};
use warpcheck_core::support::text::{line, plain};
use warpcheck_core::support::{Exit, Result};

use super::cell::{
    beyond_defects, failed_checks, flaky_tries, is_prebuilt, mismatches, named_problem, problem,
    reuse, shared_try, stored_stops,
};
use super::summary::Summary;
use super::{defects, versions};

pub fn render(run: &Run, allow_skips: bool) -> Result<String> {
    let summary = Summary::of(run);
    let mut report = Report::new("warpcheck");
    report.set_time(duration(run.seconds));
    let mut names = std::collections::HashSet::new();
    for (row, number) in summary.matrix.rows.iter().zip(1..) {
        // CI systems keep one test of each name, so two rows must never share a name.
        let name = line(&row.name());
        let name = if names.insert(name.clone()) { name } else { format!("{name} ({number})") };
        let cases = row.slots.iter().map(|(column, cell)| {
            let scenario = summary.matrix.scenarios[*column];
            cell.map_or_else(|| missing(scenario, "it was planned and has no result"), case)
        });
        let mut suite = suite(&name, cases);
        for (axis, version) in versions::of(row.slots.values().flatten().copied()) {
            let fact = if axis == "arch" { "gpu_model".into() } else { format!("{axis}_version") };
            suite.add_property(Property::new(fact, line(&version)));
        }
        report.add_test_suite(suite);
    }

    let mut lacking =
        summary.undelivered.iter().map(|part| missing(part, "it did not arrive")).collect_vec();
    if !summary.ran_on_gpu() && !allow_skips {
        lacking.push(missing("a cell on a GPU", "no cell ran on a GPU"));
    }
    if !lacking.is_empty() {
        report.add_test_suite(suite("the run", lacking.into_iter()));
    }
    Ok(report.to_string().map_err(std::io::Error::other)?)
}

fn suite(name: &str, cases: impl Iterator<Item = TestCase>) -> TestSuite {
    let mut suite = TestSuite::new(name);
    for mut case in cases {
        case.set_classname(name);
        suite.add_test_case(case);
    }
    let times = suite.test_cases.iter().filter_map(|case| case.time);
    suite.set_time(times.fold(Duration::ZERO, Duration::saturating_add));
    suite
}

fn missing(name: &str, why: &str) -> TestCase {
    let mut status = TestCaseStatus::non_success(NonSuccessKind::Error);
    status.set_type("missing").set_message(why);
    TestCase::new(line(name), status)
}

fn case(cell: &Cell) -> TestCase {
    let mut status = match cell.exit(true) {
        Exit::Found => TestCaseStatus::non_success(NonSuccessKind::Failure),
        Exit::Trouble | Exit::Incomplete => TestCaseStatus::non_success(NonSuccessKind::Error),
        _ if cell.outcome() == Outcome::Pass => TestCaseStatus::success(),
        // JUnit has no status for an expected failure, and it must not count as a pass.
        _ => TestCaseStatus::skipped(),
    };
    if !matches!(status, TestCaseStatus::Success { .. }) {
        let reason = cell.reason().into_iter().map(|reason| format!(": {reason}")).join("");
        status.set_message(line(&format!("{}, {}{reason}", cell.verdict(), named_problem(cell))));
        status.set_type(problem(cell)).set_description(details(cell));
    }
    let mut case = TestCase::new(line(&cell.scenario), status);
    case.set_time(duration(cell.seconds));
    case.add_properties(
        defects::shown_in(cell).into_iter().map(|id| Property::new("defect", line(id))),
    );
    case.add_properties(cell.reused.iter().map(|ran| Property::new("reused", line(ran))));
    case.add_properties(cell.stack.is_stored().then(|| Property::new("stored", "true")));
    let prebuilt = "The program is prebuilt, so the stack's toolkit was not tested.";
    let remarks = chain!(
        is_prebuilt(cell).then(|| prebuilt.into()),
        stored_stops(cell),
        reuse(cell),
        shared_try(cell)
    );
    let remarks = remarks.map(|remark| line(&remark)).join("\n");
    if !remarks.is_empty() {
        case.set_system_out(remarks);
    }
    case
}

fn details(cell: &Cell) -> String {
    let steps = mismatches(cell).map(|(check, mismatch)| {
        format!("{check}\n  expected: {}\n  seen: {}", mismatch.expected, mismatch.seen)
    });
    let findings = cell.findings().iter().map(ToString::to_string);
    let rest = cell
        .notes()
        .into_iter()
        .chain(cell.snapshot_diff().map(str::to_owned))
        .chain(flaky_tries(cell));
    let transcript = cell.transcript.iter().map(|path| format!("transcript: {path}"));
    plain(
        &beyond_defects(cell)
            .into_iter()
            .chain(failed_checks(cell))
            .chain(steps)
            .chain(findings)
            .chain(rest)
            .chain(transcript)
            .join("\n"),
    )
}

fn duration(seconds: f64) -> Duration {
    Duration::try_from_secs_f64(seconds).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sample;

    /// Failures, errors and skips.
    fn counts(run: &Run, allow_skips: bool) -> [usize; 3] {
        let xml = render(run, allow_skips).unwrap();
        ["<failure ", "<error ", "<skipped "].map(|tag| xml.matches(tag).count())
    }

    #[test]
    fn only_what_turns_the_run_red_is_a_failure() {
        assert_eq!(counts(&sample::mixed(), false), [5, 0, 8]);
    }

    #[test]
    fn what_was_not_proven_is_an_error() {
        let cell = sample::skipped(sample::pass("host", "13.2", "break"));
        let mut run = sample::run(vec![cell.clone()]);
        assert_eq!((counts(&run, false), counts(&run, true)), ([0, 1, 1], [0, 0, 1]));
        sample::edit(&mut run.cells, |cell| cell.baseline = Some(Outcome::Pass));
        run.missing = vec![sample::pass("host", "13.2", "step").key()];
        assert_eq!(counts(&run, true), [0, 2, 0]);
    }
}
