//! Gives a cell its verdict.

use warpcheck_core::catalogue::Cause;
use warpcheck_core::model::{Cell, Outcome, SincePass, Verdict};
use warpcheck_session::diagnose::{Doubt, confirm_suspicion, leave_open};

use super::baseline::Baseline;
use super::entry::{ENTRY_NOTE, Entry};
use super::snapshots::{self, Snapshots};
use crate::defects;

const WAY_NOTE: &str = "the way to the GPU was ";
const SHIPPED_NOTE: &str = "the snapshot differs from the one that warpcheck ships";
/// How each note begins that judging adds to a cell.
const OWN_NOTES: [&str; 3] = [ENTRY_NOTE, WAY_NOTE, SHIPPED_NOTE];

/// Everything that a run is compared with.
#[derive(Debug, Default)]
pub struct Expectations {
    pub baseline: Baseline,
    /// The snapshots that the user has accepted. They count once there is a baseline.
    pub accepted: Snapshots,
    /// The snapshots of the built-in scenarios. A difference from one of these is only a note.
    pub shipped: Snapshots,
}

impl Expectations {
    /// Sets the cell's verdict, and adds the notes that explain it.
    pub fn judge(&self, cell: &mut Cell) {
        let entry = self.baseline.entry_for(cell);
        let snapshot_changed = cell.outcome == Outcome::Pass && self.compare_snapshot(cell);
        let differs = snapshot_changed || cell.outcome.is_failure();
        let has_passed = cell.is_users_scenario && self.baseline.lists_as_pass(&cell.scenario);
        cell.changed_since_pass =
            (differs && has_passed).then(|| self.baseline.revisions.since_pass(cell));
        self.weigh_suspicion(entry, cell);
        let comes_and_goes = defects::mark(defects::all(), cell);
        cell.verdict = verdict(entry, cell, snapshot_changed);
        cell.baseline = entry.map(|entry| entry.outcome);
        cell.known_flaky = entry.map_or(comes_and_goes, |entry| entry.allows_flake(cell));
        let Some(entry) = entry else { return };
        if let Some((before, now)) = entry.changed_way(cell) {
            cell.notes.push(format!("{WAY_NOTE}{before}, and is now {now}"));
        }
        if entry.outcome.is_failure() {
            cell.notes.extend(entry.note_for(cell));
        }
    }

    /// Judges a cell of an earlier run as if it had just finished. A flaky cell stays flaky,
    /// because no baseline makes its tries agree.
    pub fn judge_again(&self, cell: &mut Cell) {
        let was_flaky = cell.verdict == Verdict::Flaky;
        cell.notes.retain(|note| !OWN_NOTES.iter().any(|start| note.starts_with(start)));
        cell.snapshot_diff = None;
        self.judge(cell);
        if was_flaky {
            cell.verdict = Verdict::Flaky;
        }
    }

    /// A user's failure is the stack's if the baseline saw the same revision pass with other tools.
    /// That is also so once the failure has been accepted as the stack's.
    fn weigh_suspicion(&self, entry: Option<&Entry>, cell: &mut Cell) {
        let Some(suspected) = cell.findings.first().and_then(|first| first.suspected) else {
            return;
        };
        // An earlier pass says nothing for a program that fails now.
        if cell.findings.iter().any(|finding| finding.cause == Cause::ProgramFailed) {
            return;
        }
        let is_accepted = suspected != Cause::Unknown
            && entry.is_some_and(|entry| entry.holds_first_failure(cell, suspected))
            && !self.baseline.revisions.is_edited(cell);
        match cell.changed_since_pass {
            _ if is_accepted => {
                confirm_suspicion(cell, "the baseline holds this failure with this cause");
            }
            Some(SincePass::Tools) => {
                confirm_suspicion(cell, "the baseline saw the same scenario pass with other tools");
            }
            Some(SincePass::Scenario) => leave_open(cell, Doubt::Edited),
            Some(SincePass::Nothing) => leave_open(cell, Doubt::SameTools),
            Some(SincePass::Unrecorded) => leave_open(cell, Doubt::Unrecorded),
            None => {}
        }
    }

    /// Records how the cell's snapshot differs, and returns whether that changes the verdict.
    fn compare_snapshot(&self, cell: &mut Cell) -> bool {
        let own = self.accepted.find(cell).filter(|_| self.baseline.exists());
        let expected = own.or_else(|| self.shipped.find(cell));
        // A pass that recorded nothing does not agree with a snapshot that the user accepted.
        let seen = cell.snapshot.as_deref().or(own.map(|_| ""));
        let Some(((_, expected), seen)) = expected.zip(seen) else { return false };
        cell.snapshot_diff = snapshots::diff(&cell.restate_snapshot(expected), seen);
        if cell.snapshot_diff.is_some() && own.is_none() {
            cell.notes.push(SHIPPED_NOTE.into());
        }
        cell.snapshot_diff.is_some() && own.is_some()
    }
}

fn verdict(entry: Option<&Entry>, cell: &Cell, snapshot_changed: bool) -> Verdict {
    let entry_has = |test: &dyn Fn(&Entry) -> bool| entry.is_some_and(test);
    match (entry.map(|entry| entry.outcome), cell.outcome) {
        (_, Outcome::Error | Outcome::Skipped) => Verdict::Untested,
        (Some(Outcome::Pass), Outcome::Unsupported) => Verdict::Untested,
        (_, Outcome::Unsupported) => Verdict::Ok,
        (None | Some(Outcome::Pass), Outcome::Pass) if snapshot_changed => Verdict::Changed,
        (None, Outcome::Pass) => Verdict::Ok,
        (None, _) if cell.defect.is_some() => Verdict::Known,
        (None, _) => Verdict::New,
        (Some(Outcome::Pass), outcome) if outcome.is_failure() => Verdict::Regressed,
        _ if entry_has(&|entry| entry.changed_way(cell).is_some()) => Verdict::Changed,
        (Some(Outcome::Pass), _) => Verdict::Ok,
        // A failure that is listed as flaky is expected to pass now and then.
        (_, Outcome::Pass) if entry_has(&|entry| entry.flaky) && snapshot_changed => {
            Verdict::Changed
        }
        (_, Outcome::Pass) if entry_has(&|entry| entry.flaky) => Verdict::Ok,
        (_, Outcome::Pass) => Verdict::Fixed,
        _ if entry_has(&|entry| entry.describes(cell)) => Verdict::Known,
        _ => Verdict::Changed,
    }
}
