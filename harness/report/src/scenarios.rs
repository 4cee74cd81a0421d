//! The order in which scenarios are shown: those that differ between stacks first, and by area.

use itertools::Itertools;
use serde::Serialize;
use warpcheck_core::model::Run;

use super::cell::is_blocked;
use super::matrix::Matrix;
use super::status::Status;

/// The area of a user's scenario that has no tag, and of any scenario in a run of the first release.
const OTHER: &str = "other";

/// One scenario across all stacks.
#[derive(Serialize)]
pub struct ScenarioRow<'a> {
    /// Its index in the matrix's `scenarios`.
    pub column: usize,
    pub name: &'a str,
    pub about: &'a str,
    pub area: &'a str,
    pub differs: bool,
    /// The status that every stack gave it, if they agree.
    #[serde(skip)]
    pub common: Option<Status>,
}

pub fn in_order<'a>(run: &'a Run, matrix: &Matrix<'a>) -> Vec<ScenarioRow<'a>> {
    // A stack that ran nothing, and a cell that was blocked, would make every scenario differ.
    let is_idle = matrix.rows.iter().map(|row| {
        row.slots.values().all(|slot| slot.is_some_and(|cell| !cell.outcome().is_tested()))
    });
    let is_idle = is_idle.collect_vec();
    let row = |(column, &name): (usize, &&'a str)| {
        let slots = matrix.rows.iter().zip(&is_idle);
        let (ran, others): (Vec<_>, Vec<_>) = slots
            .filter_map(|(row, is_idle)| Some((*row.slots.get(&column)?, *is_idle)))
            .partition(|(slot, is_idle)| !is_idle && !slot.is_some_and(is_blocked));
        let slots = if ran.is_empty() { others } else { ran };
        let common = slots
            .into_iter()
            .map(|(slot, _)| Status { reused: false, ..Status::of(slot) })
            .all_equal_value()
            .ok();
        let scenario = run.scenarios.get(name);
        let area = scenario.and_then(|scenario| {
            scenario
                .area
                .as_ref()
                .or(scenario.tags.iter().find(|tag| *tag != warpcheck_session::scenario::SMOKE))
        });
        ScenarioRow {
            column,
            name,
            about: scenario.map_or("", |scenario| &scenario.about),
            area: area.map_or(OTHER, String::as_str),
            differs: common.is_none(),
            common,
        }
    };
    let rows = matrix.scenarios.iter().enumerate().map(row);
    let is_quiet = |row: &ScenarioRow| row.common.is_some_and(|status| !status.needs_attention());
    rows.sorted_by_key(|row| (!row.differs, row.area == OTHER, row.area, is_quiet(row))).collect()
}

#[cfg(test)]
mod tests {
    use warpcheck_core::model::{Cell, Reproducer, StoredCell};

    use super::*;
    use crate::sample::{self, crashed, pass, skipped};

    #[test]
    fn what_differs_between_working_stacks_comes_first_by_area() {
        let cells = ["a", "b", "c", "d"].into_iter().flat_map(|name| {
            let old = pass("host", "12.4", name);
            let dead = crashed(pass("compat:595", "13.2", name));
            [
                pass("host", "13.2", name),
                if name > "b" { crashed(old) } else { old },
                Cell::from(StoredCell { blocked_by: Some("smoke".into()), ..dead.into() }),
                skipped(pass("image", "13.2", name)),
            ]
        });
        let mut run = sample::run(cells.collect());
        let area = Some("values".into());
        run.scenarios.insert("c".into(), Reproducer { area, ..Default::default() });
        let tags = vec!["smoke".into(), "solver".into()];
        run.scenarios.insert("d".into(), Reproducer { tags, ..Default::default() });
        let rows = in_order(&run, &Matrix::of(&run));
        assert_eq!(
            rows.iter().map(|row| format!("{} {} {}", row.name, row.area, row.differs)).join(", "),
            "d solver true, c values true, a other false, b other false"
        );
    }
}
