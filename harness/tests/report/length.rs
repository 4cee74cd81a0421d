//! A green night is read at a glance however large it is, and a red one leads with its cause.

use itertools::{Itertools, iproduct};
use rstest::rstest;
use serde_json::Value;

use crate::common::{Project, checkout};

/// Only the cells that ended as expected, so that the night is green whatever that run has found.
fn reference() -> Value {
    let stored = fs_err::read(checkout("results/reference/run.json")).unwrap();
    let mut run: Value = serde_json::from_slice(&stored).unwrap();
    let is_expected = |cell: &Value| cell["verdict"] == "ok" || cell["verdict"] == "known";
    run["cells"].as_array_mut().unwrap().retain(is_expected);
    run
}

fn report(run: &Value, options: &[&str]) -> String {
    let project = Project::new();
    project.write("night/run.json", run.to_string());
    project.warpcheck(&[&["report", "night"], options].concat()).exits(0).stdout
}

/// The reference run's stacks on each of several runners, each of which leaves a long note.
fn on_runners(runners: usize) -> Value {
    let mut run = reference();
    let copy = |(runner, cell): (usize, &Value)| {
        let mut cell = cell.clone();
        cell["stack"]["runner"] = format!("runner-{runner}").into();
        cell
    };
    run["cells"] = iproduct!(0..runners, run["cells"].as_array().unwrap()).map(copy).collect();
    run["notes"] = (0..runners).map(|at| format!("{at}{}", " a long note".repeat(40))).collect();
    run
}

/// A run's progress takes up to ten more lines of a CI log.
#[rstest]
fn a_green_night_fits_a_screen(#[values(1, 10)] runners: usize) {
    let run = on_runners(runners);
    for (format, lines) in [("text", 30), ("markdown", 40)] {
        let text = report(&run, &["--format", format]);
        assert!(text.lines().count() <= lines, "{text}");
        assert!(text.lines().next().unwrap().contains("Nothing changed. "), "{text}");
        assert!(text.contains("Cannot debug kernels: ") && !text.contains("2/4"), "{text}");
        let shown = text.lines().filter(|line| line.contains('/') && line.contains(" 1")).count();
        let left_out = format!("Not shown: {} stacks and ", 13 * runners - shown);
        assert!(shown == 13 || text.contains(&left_out), "what is left out is counted: {text}");
    }
}

#[test]
fn debuggers_come_in_the_order_of_their_releases() {
    let text = report(&reference(), &[]);
    let rows = text.lines().filter(|line| line.contains(" (host)  ") && line.contains('/'));
    let debuggers = rows.map(|row| row.split_whitespace().rev().nth(4).unwrap()).collect_vec();
    assert!(debuggers.len() > 3 && debuggers.is_sorted(), "{text}");
}

#[test]
fn a_red_night_gives_each_cause_once_and_before_the_stacks() {
    let mut run = on_runners(3);
    let crashes = run["cells"].as_array_mut().unwrap().iter_mut();
    for cell in crashes.filter(|cell| cell["findings"][0]["cause"] == "backend-crash") {
        (cell["verdict"], cell["baseline"]) = ("regressed".into(), "pass".into());
    }
    let text = report(&run, &[]);
    assert!(text.starts_with("Failed: "), "{text}");
    assert_eq!(text.matches("REGRESSED: backend-crash;").count(), 1, "{text}");
    assert!(text.find("REGRESSED").unwrap() < text.find("Every stack").unwrap(), "{text}");
}

#[test]
fn a_run_in_which_many_axes_vary_keeps_its_table_readable() {
    let text = report(&reference(), &[]);
    assert!(text.contains(" cuda-gdb ") && !text.contains('…'), "{text}");
    // The oldest whole stack is not crowded out by those of a few scenarios, whose counts are open.
    let shown = ["595.45.04 (path) ", " 12.4.127 ", " 21+ "];
    assert!(shown.iter().all(|it| text.contains(it)), "{text}");
}
