//! What every format says about one cell.

use crate::model::{Cell, Outcome, Verdict};
use crate::support::{Exit, text};

/// Whether the cell turns its run red.
pub fn is_unexpected(cell: &Cell) -> bool {
    cell.exit(false) == Exit::Found
}

/// What is wrong with the cell, in a few words: its cause's id and detail, if it has a cause.
pub fn problem(cell: &Cell) -> String {
    match cell.findings.first() {
        Some(finding) => match serde_json::json!(finding.detail).as_str() {
            Some(detail) => format!("{} ({detail})", finding.cause),
            None => finding.cause.to_string(),
        },
        None if cell.verdict == Verdict::Flaky => "tries disagree".into(),
        None if cell.outcome != Outcome::Pass => cell.outcome.to_string(),
        None if cell.snapshot_diff.is_some() => "another snapshot".into(),
        None => "passes in another way".into(),
    }
}

/// The outcome of each try, if the cell is flaky.
pub fn flaky_tries(cell: &Cell) -> Option<String> {
    let outcomes = cell.tries.iter().map(|attempt| attempt.outcome);
    (cell.verdict == Verdict::Flaky).then(|| format!("tries: {}", text::some_of(outcomes, 8)))
}
