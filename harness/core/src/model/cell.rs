//! The result of one scenario on one stack: what was observed, and what is derived from that.

use std::ops::Deref;

use itertools::chain;
use serde::{Deserialize, Serialize};

use super::{
    CellKey, Judgement, Note, NoteSource, Observed, Outcome, PeerEvidence, SincePass, StoredCell,
    Try, Verdict,
};
use crate::catalogue::{Cause, Finding};

/// Its methods give what the three parts come to together. What was observed is read through
/// [`Deref`], and cannot be changed in place.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(from = "StoredCell", into = "StoredCell")]
pub struct Cell {
    observed: Observed,
    judgement: Judgement,
    peers: PeerEvidence,
    /// The findings as they are shown, where the judgement or the peers amend them.
    amended: Option<Vec<Finding>>,
}

impl Deref for Cell {
    type Target = Observed;

    fn deref(&self) -> &Observed {
        &self.observed
    }
}

impl From<Observed> for Cell {
    fn from(observed: Observed) -> Self {
        Self::of_parts(observed, Judgement::default(), PeerEvidence::default())
    }
}

impl Cell {
    pub(super) fn of_parts(observed: Observed, judgement: Judgement, peers: PeerEvidence) -> Self {
        let plain = Self { observed, judgement, peers, amended: None };
        Self { amended: plain.amend_findings(), ..plain }
    }

    pub fn with_judgement(self, judgement: Judgement) -> Self {
        Self::of_parts(self.observed, judgement, self.peers)
    }

    pub fn with_peers(self, peers: PeerEvidence) -> Self {
        Self::of_parts(self.observed, self.judgement, peers)
    }

    /// For what no judgement rests on, such as the list of tries and the paths of transcripts.
    pub fn map_observed(self, change: impl FnOnce(Observed) -> Observed) -> Self {
        Self::of_parts(change(self.observed), self.judgement, self.peers)
    }

    pub fn into_observed(self) -> Observed {
        self.observed
    }

    pub fn key(&self) -> CellKey {
        CellKey { stack: self.stack.clone(), scenario: self.scenario.clone() }
    }

    pub fn node_name(&self) -> Option<&str> {
        self.node.as_ref().map(|node| node.name.as_str())
    }

    pub fn judgement(&self) -> &Judgement {
        &self.judgement
    }

    pub fn peers(&self) -> &PeerEvidence {
        &self.peers
    }

    /// The path of the cell's own transcript, that of its shared try if it has one, and then that of
    /// each other try. They change when a run is copied.
    pub fn transcripts_mut(&mut self) -> impl Iterator<Item = Option<&mut Option<String>>> {
        let Observed { transcript, shared_try, tries, .. } = &mut self.observed;
        let shared = shared_try.as_mut().map(|attempt| &mut attempt.transcript);
        let tries = tries.iter_mut().map(|attempt| Some(&mut attempt.transcript));
        [Some(transcript), shared].into_iter().chain(tries)
    }

    /// Whether a known defect fits the failure, but excuses nothing on this stack.
    fn has_lost_excuse(&self) -> bool {
        self.peers.is_on_dead_stack && self.judgement.defect.is_some()
    }

    fn is_new_on_dead_stack(&self) -> bool {
        self.has_lost_excuse() && self.judgement.baseline.is_none()
    }

    pub fn verdict(&self) -> Verdict {
        if self.is_new_on_dead_stack() {
            Verdict::New
        } else if self.tries_disagree {
            Verdict::Flaky
        } else {
            self.judgement.verdict
        }
    }

    pub fn known_flaky(&self) -> bool {
        self.judgement.known_flaky && !self.is_new_on_dead_stack()
    }

    pub fn defect(&self) -> Option<&str> {
        self.judgement.defect.as_deref().filter(|_| !self.has_lost_excuse())
    }

    pub fn baseline(&self) -> Option<Outcome> {
        self.judgement.baseline
    }

    pub fn snapshot_diff(&self) -> Option<&str> {
        self.judgement.snapshot_diff.as_deref()
    }

    pub fn changed_since_pass(&self) -> Option<SincePass> {
        self.judgement.changed_since_pass
    }

    /// The likeliest cause first.
    pub fn findings(&self) -> &[Finding] {
        self.amended.as_deref().unwrap_or(self.result.findings())
    }

    pub fn cause(&self) -> Option<Cause> {
        self.findings().first().map(|finding| finding.cause)
    }

    /// The first finding as it stands with no regard to other cells. It may lack its evidence.
    pub fn finding_as_judged(&self) -> Option<&Finding> {
        self.judgement.amendment.finding.as_deref().or(self.result.findings().first())
    }

    /// The tries, where each that failed as the cell did has the cause that the cell is given.
    pub fn tries_as_shown(&self) -> Vec<Try> {
        let observed = self.result.findings().first().map(|finding| finding.cause);
        self.tries
            .iter()
            .map(|tried| tried.clone().with_cause_replaced(observed, self.cause()))
            .collect()
    }

    /// The words of the session's notes, and then those of the derived ones.
    pub fn notes(&self) -> Vec<String> {
        chain(self.session_notes.clone(), self.derived_notes().map(Note::to_string)).collect()
    }

    pub(super) fn derived_notes(&self) -> impl Iterator<Item = &Note> {
        self.judgement.notes.iter().filter(|note| self.shows(note))
    }

    pub(super) fn derived_evidence(&self) -> impl Iterator<Item = &Note> {
        let Self { judgement, peers, .. } = self;
        chain!(&judgement.amendment.evidence, &peers.amendment.evidence, &peers.comparisons)
            .filter(|note| self.shows(note))
    }

    fn shows(&self, note: &Note) -> bool {
        note.source() != NoteSource::Defect || !self.has_lost_excuse()
    }

    /// The finding that takes the place of the first that was observed, if one does.
    pub(super) fn replacement(&self) -> Option<&Finding> {
        self.peers.amendment.finding.as_deref().or(self.judgement.amendment.finding.as_deref())
    }

    fn amend_findings(&self) -> Option<Vec<Finding>> {
        let (first, others) = self.result.findings().split_first()?;
        if self.replacement().is_none() && self.derived_evidence().next().is_none() {
            return None;
        }
        let (leading, trailing): (Vec<_>, Vec<_>) =
            self.derived_evidence().partition(|note| note.source() == NoteSource::NewFailure);
        let [leading, trailing] = [leading, trailing].map(|it| it.into_iter().map(Note::to_string));
        let evidence = chain!(leading, first.evidence.clone(), trailing);
        let first =
            Finding { evidence: evidence.collect(), ..self.replacement().unwrap_or(first).clone() };
        Some(chain([first], others.iter().cloned()).collect())
    }
}
