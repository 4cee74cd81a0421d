//! How a built-in scenario fails where a defect is present.

use serde::{Deserialize, Serialize};
use warpcheck_core::catalogue::Cause;
use warpcheck_core::model::{Cell, Mismatch, Outcome};

use super::Seen;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Symptom {
    pub scenario: String,
    pub checks: Vec<String>,
    #[serde(default = "fail")]
    pub outcome: Outcome,
    /// The cause of a cell in which only this shows.
    pub cause: Cause,
    /// What each of the checks sees. Any other answer is not this symptom.
    pub seen: Seen,
    /// Whether it shows only when the scenario is judged on stored stops.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub stored: bool,
}

fn fail() -> Outcome {
    Outcome::Fail
}

impl Symptom {
    /// A stored cell leaves some checks to a live program, and cannot show what only those show.
    pub fn can_show_in(&self, cell: &Cell) -> bool {
        self.scenario == cell.scenario
            && (cell.stack.is_stored() || !self.stored)
            && !self.checks.iter().all(|check| cell.live_checks.contains(check))
    }

    /// Whether the failed check of `cell` at `place` is this symptom.
    pub(super) fn is_in(&self, cell: &Cell, place: usize) -> bool {
        // Each failed check is held against every symptom, and few get further than this.
        if !self.can_show_in(cell) {
            return false;
        }
        let check = &cell.failed_checks()[place];
        let is_last = place + 1 == cell.failed_checks().len();
        let has_cause = [self.cause, Cause::Unknown].contains(&observed_cause(cell));
        self.checks.contains(check)
            && self.outcome == if is_last { cell.outcome() } else { Outcome::Fail }
            && (has_cause || place != place_of_cause(cell))
            && mismatch(cell, check).is_some_and(|it| self.seen.fits_once(answer(it)))
    }
}

/// The cause that the cell's own session and controls gave it.
pub(super) fn observed_cause(cell: &Cell) -> Cause {
    cell.result.findings().first().map_or(Cause::Unknown, |finding| finding.cause)
}

/// Which failed check gave the cell that cause. A hang or a crash ends a session, so it is the last
/// one's. Otherwise it is the first.
pub(super) fn place_of_cause(cell: &Cell) -> usize {
    match cell.outcome() {
        Outcome::Fail => 0,
        _ => cell.failed_checks().len().saturating_sub(1),
    }
}

pub(super) fn mismatch<'a>(cell: &'a Cell, check: &str) -> Option<&'a Mismatch> {
    cell.steps.iter().filter_map(|step| step.failure.as_ref()).find(|it| it.check == check)
}

/// What was seen, without the name that a check of `variables` puts in front of the value.
fn answer(mismatch: &Mismatch) -> &str {
    let name = mismatch.check.strip_prefix("variables ").and_then(|rest| rest.split(' ').next());
    let value = name.and_then(|name| mismatch.seen.strip_prefix(name)?.strip_prefix(" = "));
    value.unwrap_or(&mismatch.seen)
}
