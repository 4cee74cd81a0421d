//! Evidence from the matrix itself: which change of a single label makes a failed scenario pass.

use std::collections::{BTreeSet, HashMap};

use itertools::Itertools;
use warpcheck_core::model::{Amendment, Cell, Control, Mismatch, Note, Outcome};

use super::suspicion::{self, Doubt};

/// For each cell, the single changes of a label that make its scenario pass.
pub fn compare_stacks(cells: &[Cell]) -> Vec<Vec<Note>> {
    let mut comparisons = vec![Vec::new(); cells.len()];
    let axes = cells.first().map_or(0, |cell| cell.stack.labels().len());
    for axis in 0..axes {
        for (index, comparison) in compare_on_axis(cells, axis) {
            comparisons[index].push(comparison);
        }
    }
    comparisons
}

/// For each cell, how the others change its first finding. A pass of the same check on another
/// stack clears a user's scenario. A pass in another try does not: a race gives that too.
pub fn weigh_suspicions(cells: &[Cell]) -> Vec<Amendment> {
    let by_scenario = cells.iter().into_group_map_by(|cell| cell.scenario_identity());
    let mut witnesses = HashMap::new();
    let mut amendments = Vec::with_capacity(cells.len());
    for cell in cells {
        let Some(finding) = cell.finding_as_judged().filter(|it| it.suspected.is_some()) else {
            amendments.push(Amendment::default());
            continue;
        };
        let identity = cell.scenario_identity();
        let witness = witnesses.entry((identity, first_open(cell).map(|(_, it)| &it.check)));
        let find = || by_scenario[&identity].iter().find(|other| gets_past(other, cell));
        amendments.push(match witness.or_insert_with(find) {
            Some(other) => {
                suspicion::confirmed(finding, Control::PassOnStack(other.stack.clone().into()))
            }
            None if cell.has_passed() => suspicion::left_open(finding, Doubt::Unsteady),
            None => Amendment::default(),
        });
    }
    amendments
}

/// The first failure that no known defect's workaround has cured, and its place among the steps.
fn first_open(cell: &Cell) -> Option<(usize, &Mismatch)> {
    let failures =
        cell.steps.iter().enumerate().filter_map(|(place, it)| Some((place, it.failure.as_ref()?)));
    failures.min_by_key(|(_, it)| it.cured().is_some())
}

/// Whether `other` passed the step in which `failed` had that failure.
fn gets_past(other: &Cell, failed: &Cell) -> bool {
    let Some((place, mismatch)) = first_open(failed) else {
        return other.outcome() == Outcome::Pass;
    };
    // Steps can share a title, and a step with several failures has several entries.
    let title = &failed.steps[place].step;
    let earlier = failed.steps[..place].iter().filter(|step| step.step == *title).count();
    let passed = other.steps.iter().filter(|step| step.step == *title && step.failure.is_none());
    let has_failed_too = other.failed_checks().contains(&mismatch.check);
    other.outcome() == Outcome::Pass
        || other.outcome().is_failure() && !has_failed_too && passed.count() > earlier
}

/// The comparison for each failed cell, by its index, that passes when only this axis changes.
fn compare_on_axis(cells: &[Cell], axis: usize) -> Vec<(usize, Note)> {
    fn other_labels(cell: &Cell, axis: usize) -> (Vec<&str>, &str, bool) {
        let mut labels = cell.stack.labels().map(|(_, label)| label).to_vec();
        labels.remove(axis);
        (labels, &cell.scenario, cell.stack.is_stored())
    }
    fn label(cell: &Cell, axis: usize) -> &str {
        Some(cell.stack.labels()[axis].1).filter(|label| !label.is_empty()).unwrap_or("none")
    }

    let mut passing: HashMap<_, BTreeSet<_>> = HashMap::new();
    let mut ever_passes = BTreeSet::new();
    for cell in cells.iter().filter(|cell| cell.outcome() == Outcome::Pass) {
        passing.entry(other_labels(cell, axis)).or_default().insert(label(cell, axis));
        ever_passes.insert((label(cell, axis), &cell.scenario));
    }
    let failures = cells.iter().enumerate().filter(|(_, cell)| cell.outcome().is_failure());
    let stacks = failures.clone().counts_by(|(_, cell)| (label(cell, axis), &cell.scenario));
    let describe = |(index, cell): (usize, &Cell)| {
        let passing = passing.get(&other_labels(cell, axis))?;
        let own = (label(cell, axis), &cell.scenario);
        let comparison = Note::Comparison {
            axis: cell.stack.labels()[axis].0,
            fails_with: own.0.to_owned(),
            fails_on_every_stack: !ever_passes.contains(&own) && stacks[&own] > 1,
            passes_with: passing.iter().copied().map_into().collect(),
        };
        Some((index, comparison))
    };
    failures.filter_map(describe).collect()
}

#[cfg(test)]
mod tests {
    use warpcheck_core::catalogue::{Cause, Distro, Finding};
    use warpcheck_core::model::{
        CellKey, PeerEvidence, Revision, StackKey, StepResult, StoredCell, Try,
    };

    use super::*;

    fn first_finding(cells: &[Cell]) -> Finding {
        let amendment = weigh_suspicions(cells).remove(0);
        let peers = PeerEvidence { amendment, ..PeerEvidence::default() };
        cells[0].clone().with_peers(peers).findings()[0].clone()
    }

    /// A cell of a user's scenario that read these variables. `!` marks a wrong value.
    fn read(debugger: &str, variables: &[&str]) -> Cell {
        let stack = StackKey { debugger: debugger.into(), ..StackKey::default() };
        let mut cell =
            StoredCell::new(CellKey { stack, scenario: "s".into() }, Outcome::Pass, true);
        for variable in variables {
            let step = format!("print {}", variable.trim_start_matches('!'));
            let failure = variable.starts_with('!').then(|| {
                let finding = Finding::new(Cause::ScenarioMismatch, Distro::Other);
                cell.findings = vec![Finding { suspected: Some(Cause::WrongValue), ..finding }];
                cell.outcome = Outcome::Fail;
                cell.failed_checks.push(step.clone());
                Mismatch {
                    check: step.clone(),
                    expected: "1".into(),
                    seen: "2".into(),
                    cause: None,
                    suspects: Vec::new(),
                }
            });
            cell.steps.push(StepResult { step, seconds: 0.0, failure });
        }
        cell.into()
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
        let cells = [read("12.4", &["a", "!b", "c"]), read("13.2", elsewhere)];
        assert_eq!(first_finding(&cells).cause, cause);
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
        let cells = [
            Cell::from(StoredCell {
                is_users_scenario: true,
                revision: Some(of("ours")),
                ..read("12.4", &["!a"]).into()
            }),
            Cell::from(StoredCell {
                is_users_scenario,
                revision: revision.map(of),
                ..read("13.2", &["a"]).into()
            }),
        ];
        assert_eq!(first_finding(&cells).cause, cause);
    }

    #[test]
    fn a_pass_in_another_try_names_neither_side() {
        let passed = Try { outcome: Outcome::Pass, cause: None, reason: None, transcript: None };
        let cells =
            [Cell::from(StoredCell { tries: vec![passed], ..read("12.4", &["!a"]).into() })];
        let finding = first_finding(&cells);
        assert_eq!(finding.cause, Cause::ScenarioMismatch);
        assert!(finding.summary.contains("Either your program"));
    }

    #[test]
    fn names_the_label_that_a_failure_follows() {
        let cell = |(driver, debugger): (&str, &str)| {
            let stack = StackKey {
                driver: driver.into(),
                debugger: debugger.into(),
                ..StackKey::default()
            };
            let mut cell =
                StoredCell::new(CellKey { stack, scenario: "s".into() }, Outcome::Pass, true);
            if debugger == "12.2" {
                cell.outcome = Outcome::Fail;
                cell.findings.push(Finding::new(Cause::Unknown, Distro::Other));
            }
            Cell::from(cell)
        };
        let cells = itertools::iproduct!(["a", "b"], ["12.2", "12.4"]).map(cell).collect_vec();
        let line = "in this matrix it fails with debugger 12.2 on every stack, and passes with debugger 12.4";
        assert_eq!(compare_stacks(&cells)[0].iter().join("\n"), line);
    }
}
