//! Gives a cell its verdict.

use warpcheck_core::catalogue::Cause;
use warpcheck_core::model::{
    Amendment, Cell, Control, Judgement, Note, Observed, Outcome, SincePass, Verdict,
};
use warpcheck_session::diagnose::suspicion::{self, Doubt};

use super::baseline::Baseline;
use super::entry::Entry;
use super::snapshots::{self, Snapshots};
use crate::defects;

/// Everything that a run is compared with.
#[derive(Debug, Default)]
pub struct Expectations {
    pub baseline: Baseline,
    /// The snapshots that the user has accepted. They count once there is a baseline.
    pub accepted: Snapshots,
    /// The snapshots of the built-in scenarios. A difference from one of these is only a note.
    pub shipped: Snapshots,
}

/// How a pass differs from the snapshot that applies to it.
struct SnapshotChange {
    diff: String,
    /// Whether the user accepted that snapshot. Otherwise the verdict does not change.
    is_accepted: bool,
}

impl Expectations {
    /// The result rests on `observed` alone, whether that is new or comes from an earlier run.
    pub fn judge(&self, observed: Observed) -> Cell {
        let cell = Cell::from(observed);
        let entry = self.baseline.entry_for(&cell);
        let snapshot = self.compare_snapshot(&cell);
        let snapshot_changed = snapshot.as_ref().is_some_and(|change| change.is_accepted);
        let differs = snapshot_changed || cell.outcome().is_failure();
        let has_passed = cell.is_users_scenario && self.baseline.lists_as_pass(&cell.scenario);
        let changed_since_pass =
            (differs && has_passed).then(|| self.baseline.revisions.since_pass(&cell));

        // The baseline and the defects go by the cause that a control has settled.
        let blame = self.weigh_suspicion(entry, &cell, changed_since_pass).unwrap_or_default();
        let cell =
            cell.with_judgement(Judgement { amendment: blame.clone(), ..Judgement::default() });
        let marks = defects::mark(defects::all(), &cell);
        let amendment = Amendment {
            finding: marks.amendment.finding.or(blame.finding),
            evidence: [marks.amendment.evidence, blame.evidence].concat(),
        };
        // An entry may hold the cause that a known defect has since put another in the place of.
        let is_as_before = entry.is_some_and(|entry| entry.describes(&cell));
        let cell =
            cell.with_judgement(Judgement { amendment: amendment.clone(), ..Judgement::default() });
        let is_expected =
            entry.map_or(marks.excuse.is_some(), |it| is_as_before || it.describes(&cell));
        let verdict = verdict(entry, &cell, snapshot_changed, is_expected);

        let mut notes = marks.notes;
        if snapshot.is_some() && !snapshot_changed {
            notes.insert(0, Note::ShippedSnapshotDiffers);
        }
        if let Some((before, now)) = entry.and_then(|entry| entry.changed_way(&cell)) {
            notes.push(Note::WayChanged { before: before.into(), now: now.into() });
        }
        let known_failure = entry.filter(|entry| entry.outcome.is_failure());
        notes.extend(known_failure.and_then(|entry| entry.note_for(&cell, verdict)));
        let judgement = Judgement {
            verdict,
            baseline: entry.map(|entry| entry.outcome),
            known_flaky: entry.map_or(marks.allows_flake, |entry| entry.allows_flake(&cell)),
            defect: marks.excuse,
            snapshot_diff: snapshot.map(|change| change.diff),
            changed_since_pass,
            notes,
            amendment,
        };
        cell.with_judgement(judgement)
    }

    /// A user's failure is the stack's if the baseline saw the same revision pass with other tools.
    /// That is also so once the failure has been accepted as the stack's.
    fn weigh_suspicion(
        &self,
        entry: Option<&Entry>,
        cell: &Cell,
        changed_since_pass: Option<SincePass>,
    ) -> Option<Amendment> {
        let finding = cell.findings().first()?;
        let suspected = finding.suspected?;
        // An earlier pass says nothing for a program that fails now.
        if cell.findings().iter().any(|finding| finding.cause == Cause::ProgramFailed) {
            return None;
        }
        if suspected != Cause::Unknown
            && entry.is_some_and(|entry| entry.holds_first_failure(cell, suspected))
            && !self.baseline.revisions.is_edited(cell)
        {
            return Some(suspicion::confirmed(finding, Control::AcceptedFailure));
        }
        Some(match changed_since_pass? {
            SincePass::Tools => suspicion::confirmed(finding, Control::PassWithOtherTools),
            SincePass::Scenario => suspicion::left_open(finding, Doubt::Edited),
            SincePass::Nothing => suspicion::left_open(finding, Doubt::SameTools),
            SincePass::Unrecorded => suspicion::left_open(finding, Doubt::Unrecorded),
        })
    }

    fn compare_snapshot(&self, cell: &Cell) -> Option<SnapshotChange> {
        // A snapshot is of a whole live session.
        if cell.outcome() != Outcome::Pass || cell.stack.is_stored() {
            return None;
        }
        let own = self.accepted.find(cell).filter(|_| self.baseline.exists());
        let (_, expected) = own.or_else(|| self.shipped.find(cell))?;
        // A pass that recorded nothing does not agree with a snapshot that the user accepted.
        let seen = cell.snapshot().or(own.map(|_| ""))?;
        let diff = snapshots::diff(&cell.restate_snapshot(expected), seen)?;
        Some(SnapshotChange { diff, is_accepted: own.is_some() })
    }
}

/// `is_expected` says whether the entry describes the failure, or else a known defect explains it.
fn verdict(
    entry: Option<&Entry>,
    cell: &Cell,
    snapshot_changed: bool,
    is_expected: bool,
) -> Verdict {
    let entry_has = |test: &dyn Fn(&Entry) -> bool| entry.is_some_and(test);
    match (entry.map(|entry| entry.outcome), cell.outcome()) {
        (_, Outcome::Error | Outcome::Skipped) => Verdict::Untested,
        (Some(Outcome::Pass), Outcome::Unsupported) => Verdict::Untested,
        (_, Outcome::Unsupported) => Verdict::Ok,
        (None | Some(Outcome::Pass), Outcome::Pass) if snapshot_changed => Verdict::Changed,
        (None, Outcome::Pass) => Verdict::Ok,
        (None, _) if is_expected => Verdict::Known,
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
        _ if is_expected => Verdict::Known,
        _ => Verdict::Changed,
    }
}
