//! Evidence from the matrix itself: which change of a single label makes a failed scenario pass.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use itertools::Itertools;

use crate::model::{Cell, Outcome};

/// The start of each line that this module adds, by which a resumed run finds and replaces it.
const PREFIX: &str = "in this matrix it fails with ";

/// Adds to each failure's first finding which single change of a label makes its scenario pass.
pub fn compare_stacks(cells: &mut [Cell]) {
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
    use super::*;
    use crate::catalogue::{Cause, Distro, Finding};
    use crate::model::{CellKey, StackKey};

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
