//! What every format says about one cell.

use itertools::Itertools;
use warpcheck_core::catalogue::Cause;
use warpcheck_core::model::{Cell, Mismatch, Outcome, SincePass, Verdict};
use warpcheck_core::support::{Exit, text};
use warpcheck_verdict::defects;

/// Whether the cell turns its run red.
pub fn is_unexpected(cell: &Cell) -> bool {
    cell.exit(false) == Exit::Found
}

/// Whether the cell took over the failure of another cell on its stack, and never ran.
pub fn is_blocked(cell: &Cell) -> bool {
    cell.blocked_by().is_some()
}

/// Whether the user built the cell's program. The cell then says nothing about its stack's toolkit.
pub fn is_prebuilt(cell: &Cell) -> bool {
    cell.facts.is_prebuilt()
}

/// Whether a bug report for a vendor can be written about the cell.
pub fn is_reportable(cell: &Cell) -> bool {
    let is_own = cell.is_users_scenario && cell.stack.condition.is_empty();
    let has_control = cell.cause() != cell.result.findings().first().map(|it| it.cause);
    let is_edited = cell.changed_since_pass() == Some(SincePass::Scenario);
    match cell.cause() {
        Some(cause) if cause.blames_user() => false,
        // The user's own flags decide what their program holds.
        Some(Cause::NoDeviceDebugInfo | Cause::WrongArchitecture) if is_own => false,
        // No edit makes it right for a debugger to crash.
        _ if cell.outcome() == Outcome::Crash => true,
        _ if cell.outcome().is_failure() => !is_edited || has_control,
        // Any edit can change a snapshot.
        _ => {
            is_unexpected(cell) && (!is_own || cell.changed_since_pass() == Some(SincePass::Tools))
        }
    }
}

/// The cell's failed checks as one line, if it lists any.
pub fn failed_checks(cell: &Cell) -> Option<String> {
    (!cell.failed_checks().is_empty())
        .then(|| format!("failed checks: {}", cell.failed_checks().join("; ")))
}

/// Each mismatch in the cell's steps, with the check that it belongs to.
pub fn mismatches(cell: &Cell) -> impl Iterator<Item = (&str, &Mismatch)> {
    let failures = cell.steps.iter().filter_map(|step| step.failure.as_ref());
    failures.map(|mismatch| (mismatch.check.as_str(), mismatch))
}

/// A line for each failed check that is new beside known defects. Without these the news is buried,
/// since a cell's reason and cause are those of its first failed check.
pub fn beyond_defects(cell: &Cell) -> Vec<String> {
    let line = |check: &str| {
        let own = mismatches(cell).filter(|(name, _)| *name == check).take(1);
        let seen = own.map(|(_, it)| format!(": expected {}, but saw {}", it.expected, it.seen));
        format!("known defects explain other failed checks, but not `{check}`{}", seen.format(""))
    };
    defects::left_over(defects::all(), cell).into_iter().map(line).collect()
}

/// What is wrong with the cell, in a few words: its cause's id and detail, if it has a cause.
pub fn problem(cell: &Cell) -> String {
    match cell.findings().first() {
        Some(finding) => match serde_json::json!(finding.detail).as_str() {
            Some(detail) => format!("{} ({detail})", finding.cause),
            None => finding.cause.to_string(),
        },
        None if cell.verdict() == Verdict::Flaky => "tries disagree".into(),
        None if cell.outcome() != Outcome::Pass => cell.outcome().to_string(),
        None if cell.snapshot_diff().is_some() => "another snapshot".into(),
        None => "passes in another way".into(),
    }
}

/// The cell's [`problem`], and the known defect behind it if there is one.
pub fn named_problem(cell: &Cell) -> String {
    problem(cell) + &cell.defect().into_iter().map(|id| format!(", defect {id}")).join("")
}

/// The outcome of each try, if the cell is flaky.
pub fn flaky_tries(cell: &Cell) -> Option<String> {
    let outcomes = cell.tries.iter().map(|attempt| attempt.outcome);
    (cell.verdict() == Verdict::Flaky).then(|| format!("tries: {}", text::some_of(outcomes, 8)))
}

/// When the cell really ran, if it is reused.
pub fn reuse(cell: &Cell) -> Option<String> {
    cell.reused.as_ref().map(|ran| format!("reused: it ran on {ran}"))
}

/// That the cell was judged on stored stops, if it was, and which checks that left out.
pub fn stored_stops(cell: &Cell) -> Option<String> {
    let left_out = match cell.live_checks.as_slice() {
        [] => String::new(),
        checks => format!("; these checks need one: {}", checks.join("; ")),
    };
    (cell.stack.is_stored() && cell.outcome().is_tested())
        .then(|| format!("judged on stored stops, with no live program{left_out}"))
}

/// The date on which a reused cell really ran.
pub fn reuse_date(cell: &Cell) -> Option<&str> {
    cell.reused.as_ref()?.split('T').next()
}

/// What became of the try that shared its GPU, if the cell had to be run again alone.
pub fn shared_try(cell: &Cell) -> Option<String> {
    let shared = cell.shared_try.as_ref()?;
    // A session that broke down is run again for that, whatever had failed before.
    let last = shared.reason.iter().filter_map(|reason| reason.rsplit("; then ").next());
    let reason = last.map(|reason| format!(": {reason}")).join("");
    Some(format!("retried alone, after a try on a shared GPU gave {}{reason}", shared.outcome))
}
