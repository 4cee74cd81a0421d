//! Evidence from the matrix itself: which change of a single label makes a failed scenario pass.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use itertools::Itertools;
use warpcheck_core::model::{Cell, Outcome};

use super::{Doubt, confirm_suspicion, leave_open};

/// The start of each line that this module adds, by which a resumed run finds and replaces it.
const PREFIX: &str = "in this matrix it fails with ";

/// Adds to each failure's first finding which single change of a label makes its scenario pass.
pub fn compare_stacks(cells: &mut [Cell]) {
    confirm_suspicions(cells);
    let mut lines: BTreeMap<usize, Vec<String>> = BTreeMap::new();
    let axes = cells.first().map_or(0, |cell| cell.stack.labels().len());
    for axis in 0..axes {
        for (index, line) in compare_on_axis(cells, axis) {
            lines.entry(index).or_default().push(line);
        }
    }
    for (index, cell) in cells.iter_mut().enumerate() {
        if let Some(finding) = cell.findings.first_mut() {
            finding.evidence.retain(|line| !line.starts_with(PREFIX));
            finding.evidence.extend(lines.remove(&index).unwrap_or_default());
        }
    }
}

/// Clears a user's scenario of the blame for a check that has passed on another stack. A pass in
/// another try does not: a program with a race gives that too.
pub fn confirm_suspicions(cells: &mut [Cell]) {
    let has_suspicion = |cell: &Cell| cell.findings.first().is_some_and(|f| f.suspected.is_some());
    let by_scenario = cells.iter().into_group_map_by(|cell| cell.scenario_identity());
    let mut witnesses = HashMap::new();
    let mut proofs = Vec::new();
    let mut unsteady = Vec::new();
    for (index, cell) in cells.iter().enumerate().filter(|(_, cell)| has_suspicion(cell)) {
        let identity = cell.scenario_identity();
        let witness = witnesses.entry((identity, cell.failed_checks.first()));
        let find = || by_scenario[&identity].iter().find(|other| gets_past(other, cell));
        if let Some(other) = witness.or_insert_with(find) {
            proofs.push((index, format!("the same check passes on {}", other.stack)));
        } else if cell.tries.iter().any(|tried| tried.outcome == Outcome::Pass) {
            unsteady.push(index);
        }
    }
    proofs.into_iter().for_each(|(index, proof)| confirm_suspicion(&mut cells[index], &proof));
    unsteady.into_iter().for_each(|index| leave_open(&mut cells[index], Doubt::Unsteady));
}

/// Whether `other` passed the step in which `failed` had its first failure.
fn gets_past(other: &Cell, failed: &Cell) -> bool {
    let Some(place) = failed.steps.iter().position(|step| step.failure.is_some()) else {
        return other.outcome == Outcome::Pass;
    };
    // Steps can share a title, and a step with several failures has several entries.
    let title = &failed.steps[place].step;
    let earlier = failed.steps[..place].iter().filter(|step| step.step == *title).count();
    let passed = other.steps.iter().filter(|step| step.step == *title && step.failure.is_none());
    let has_failed_too =
        failed.failed_checks.first().is_some_and(|id| other.failed_checks.contains(id));
    other.outcome == Outcome::Pass
        || other.outcome.is_failure() && !has_failed_too && passed.count() > earlier
}

/// The line for each failed cell, by its index, that passes when only this axis changes.
fn compare_on_axis(cells: &[Cell], axis: usize) -> Vec<(usize, String)> {
    fn other_labels(cell: &Cell, axis: usize) -> (Vec<&str>, &str) {
        let mut labels = cell.stack.labels().map(|(_, label)| label).to_vec();
        labels.remove(axis);
        (labels, &cell.scenario)
    }
    fn label(cell: &Cell, axis: usize) -> &str {
        Some(cell.stack.labels()[axis].1).filter(|label| !label.is_empty()).unwrap_or("none")
    }

    let mut passing: HashMap<_, BTreeSet<_>> = HashMap::new();
    let mut ever_passes = BTreeSet::new();
    for cell in cells.iter().filter(|cell| cell.outcome == Outcome::Pass) {
        passing.entry(other_labels(cell, axis)).or_default().insert(label(cell, axis));
        ever_passes.insert((label(cell, axis), &cell.scenario));
    }
    let failures = cells.iter().enumerate().filter(|(_, cell)| cell.outcome.is_failure());
    let stacks = failures.clone().counts_by(|(_, cell)| (label(cell, axis), &cell.scenario));
    let describe = |(index, cell): (usize, &Cell)| {
        let passing = passing.get(&other_labels(cell, axis))?.iter().join(" and ");
        let own = (label(cell, axis), &cell.scenario);
        let is_general = !ever_passes.contains(&own) && stacks[&own] > 1;
        let reach = if is_general { " on every stack" } else { "" };
        let name = cell.stack.labels()[axis].0;
        Some((index, format!("{PREFIX}{name} {}{reach}, and passes with {name} {passing}", own.0)))
    };
    failures.filter_map(describe).collect()
}

#[cfg(test)]
mod tests {
    use warpcheck_core::catalogue::{Cause, Distro, Finding};
    use warpcheck_core::model::{CellKey, Mismatch, Revision, StackKey, StepResult, Try};

    use super::*;

    /// A cell of a user's scenario that read these variables. `!` marks a wrong value.
    fn read(debugger: &str, variables: &[&str]) -> Cell {
        let stack = StackKey { debugger: debugger.into(), ..StackKey::default() };
        let mut cell = Cell::new(CellKey { stack, scenario: "s".into() }, Outcome::Pass, true);
        for variable in variables {
            let step = format!("print {}", variable.trim_start_matches('!'));
            let failure = variable.starts_with('!').then(|| {
                let finding = Finding::new(Cause::ScenarioMismatch, Distro::Other);
                cell.findings = vec![Finding { suspected: Some(Cause::WrongValue), ..finding }];
                cell.outcome = Outcome::Fail;
                cell.failed_checks.push(step.clone());
                Mismatch { check: step.clone(), expected: "1".into(), seen: "2".into() }
            });
            cell.steps.push(StepResult { step, seconds: 0.0, failure });
        }
        cell
    }

    #[rstest::rstest]
    #[case::passes_elsewhere(&["a", "b", "c"], Cause::WrongValue)]
    #[case::only_another_check_fails_elsewhere(&["a", "b", "!c"], Cause::WrongValue)]
    #[case::fails_everywhere(&["a", "!b", "c"], Cause::ScenarioMismatch)]
    #[case::was_not_reached_elsewhere(&["!a"], Cause::ScenarioMismatch)]
    fn the_debugger_is_blamed_for_a_users_check_only_if_it_passes_on_another_stack(
        #[case] elsewhere: &[&str],
        #[case] cause: Cause,
    ) {
        let mut cells = [read("12.4", &["a", "!b", "c"]), read("13.2", elsewhere)];
        compare_stacks(&mut cells);
        assert_eq!(cells[0].cause(), Some(cause));
    }

    #[rstest::rstest]
    #[case::the_same(true, Some("ours"), Cause::WrongValue)]
    #[case::another_version(true, Some("theirs"), Cause::ScenarioMismatch)]
    #[case::a_built_in_namesake(false, None, Cause::ScenarioMismatch)]
    fn only_a_pass_of_the_same_revision_is_a_control(
        #[case] is_users_scenario: bool,
        #[case] revision: Option<&str>,
        #[case] cause: Cause,
    ) {
        let of = |digest: &str| Revision { scenario: digest.into(), tools: None };
        let mut cells = [
            Cell { is_users_scenario: true, revision: Some(of("ours")), ..read("12.4", &["!a"]) },
            Cell { is_users_scenario, revision: revision.map(of), ..read("13.2", &["a"]) },
        ];
        compare_stacks(&mut cells);
        assert_eq!(cells[0].cause(), Some(cause));
    }

    #[test]
    fn a_pass_in_another_try_names_neither_side() {
        let passed = Try { outcome: Outcome::Pass, cause: None, reason: None, transcript: None };
        let mut cells = [Cell { tries: vec![passed], ..read("12.4", &["!a"]) }];
        compare_stacks(&mut cells);
        assert_eq!(cells[0].cause(), Some(Cause::ScenarioMismatch));
        assert!(cells[0].findings[0].summary.contains("Either your program"));
    }

    #[test]
    fn names_the_label_that_a_failure_follows() {
        let cell = |(driver, debugger): (&str, &str)| {
            let stack = StackKey {
                driver: driver.into(),
                debugger: debugger.into(),
                ..StackKey::default()
            };
            let mut cell = Cell::new(CellKey { stack, scenario: "s".into() }, Outcome::Pass, true);
            if debugger == "12.2" {
                cell.outcome = Outcome::Fail;
                cell.findings.push(Finding::new(Cause::Unknown, Distro::Other));
            }
            cell
        };
        let mut cells = itertools::iproduct!(["a", "b"], ["12.2", "12.4"]).map(cell).collect_vec();
        compare_stacks(&mut cells);
        compare_stacks(&mut cells);
        let line = "in this matrix it fails with debugger 12.2 on every stack, and passes with debugger 12.4";
        assert_eq!(cells[0].findings[0].evidence, [line]);
    }
}
