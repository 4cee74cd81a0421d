//! A cell as `run.json` and the journal hold it, and the conversions from and to [`Cell`].

use std::borrow::Cow;
use std::mem::take;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Serialize};

use super::{
    Amendment, Cell, CellKey, CellResult, Explored, Facts, Judgement, Node, Note, NoteSource,
    Observed, Outcome, PeerEvidence, Revision, SincePass, SnapshotAlias, StackKey, StepResult,
    StopOfFailure, Trouble, Try, Verdict,
};
use crate::catalogue::Finding;

/// One scenario on one stack.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct StoredCell {
    pub stack: StackKey,
    pub scenario: String,
    /// Whether the scenario is the user's own, and not a built-in one.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_users_scenario: bool,
    pub outcome: Outcome,
    pub verdict: Verdict,
    /// The likeliest cause first.
    pub findings: Vec<Finding>,
    /// The id of the known defect that explains the failure. Where several share its failed checks,
    /// this is that of the first check, and the notes name them all.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub defect: Option<String>,
    /// One line on why the outcome is not a pass: the failed step, the rule, or what is lacking.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// One hash of all that the result rests on: the scenario, its program, the tools, the driver,
    /// the GPU's model, the image and the limits.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fingerprint: Option<String>,
    /// Outside a container: the programs and libraries of the machine that the session loaded, whose
    /// contents are part of the fingerprint. `~` is the home folder.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub loaded_files: Vec<String>,
    /// Present if a user's scenario got as far as a session.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub revision: Option<Revision>,
    /// Present if a user's scenario that the baseline holds as a pass now fails, or has another snapshot.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub changed_since_pass: Option<SincePass>,
    /// The scenario whose failure kept this cell from being run, if one did.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub blocked_by: Option<String>,
    /// What the baseline holds for this cell, if anything.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub baseline: Option<Outcome>,
    pub needs_gpu: bool,
    #[serde(default)]
    pub notes: Vec<String>,
    #[serde(default)]
    pub facts: Facts,
    /// Where the cell ran, if the run was asked to record that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub node: Option<Node>,
    pub seconds: f64,
    #[serde(default)]
    pub steps: Vec<StepResult>,
    /// The id of each check that failed, in the order of the scenario's steps.
    #[serde(default)]
    pub failed_checks: Vec<String>,
    /// On stored stops: the id of each check that was not judged, since it needs a live program.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub live_checks: Vec<String>,
    /// The stored stop at which the first failed check can be tried with no GPU, if there is one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stop_of_failure: Option<StopOfFailure>,
    /// The values and the faults of a generated program.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub explored: Option<Explored>,
    /// The normalised observation.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub snapshot: Option<String>,
    /// The other ways to write those lines of the snapshot that name a line of source.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub snapshot_aliases: Vec<SnapshotAlias>,
    /// A unified diff from the accepted snapshot, where they differ.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub snapshot_diff: Option<String>,
    /// The raw transcript's path, relative to the run's folder.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub transcript: Option<String>,
    /// Every try, the first included, when the cell was run more than once.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tries: Vec<Try>,
    /// A try on a shared GPU under `--jobs` that did not count, after which the cell was run alone.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shared_try: Option<Try>,
    /// When the cell really ran, if `--reuse` took it over from another run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reused: Option<String>,
    /// Whether the baseline lists this cell as flaky, or a known defect that comes and goes covers it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub known_flaky: bool,
    #[serde(default, skip_serializing_if = "Derived::is_empty")]
    pub derived: Derived,
}

/// Tells what was observed from what was derived, so that a stored cell can be judged again.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Derived {
    /// The source of each of the cell's last notes. Those before them are the session's.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<NoteSource>,
    /// The same for the first finding's evidence. Those of new failures are its first lines.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub evidence: Vec<NoteSource>,
    /// The finding that the cell's own session gave, without its evidence, where the baseline or
    /// another cell has changed it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed_finding: Option<Box<Finding>>,
}

impl Derived {
    pub(super) fn is_empty(&self) -> bool {
        self.notes.is_empty() && self.evidence.is_empty() && self.observed_finding.is_none()
    }
}

impl StoredCell {
    /// A cell with no more than its outcome.
    pub fn new(key: CellKey, outcome: Outcome, needs_gpu: bool) -> Self {
        let result = CellResult::new(outcome, Trouble::default());
        Cell::from(Observed::new(key, needs_gpu, result)).into()
    }
}

impl JsonSchema for Cell {
    fn schema_name() -> Cow<'static, str> {
        "Cell".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        StoredCell::json_schema(generator)
    }
}

fn without_evidence(finding: &Finding) -> Box<Finding> {
    Box::new(Finding { evidence: Vec::new(), ..finding.clone() })
}

impl From<Cell> for StoredCell {
    fn from(cell: Cell) -> Self {
        let replaced = cell.replacement().and(cell.result.findings().first());
        let derived = Derived {
            notes: cell.derived_notes().map(Note::source).collect(),
            evidence: cell.derived_evidence().map(Note::source).collect(),
            observed_finding: replaced.map(without_evidence),
        };
        let (verdict, baseline, known_flaky) =
            (cell.verdict(), cell.baseline(), cell.known_flaky());
        let (findings, notes, tries) =
            (cell.findings().to_vec(), cell.notes(), cell.tries_as_shown());
        let defect = cell.defect().map(str::to_owned);
        let snapshot_diff = cell.snapshot_diff().map(str::to_owned);
        let changed_since_pass = cell.changed_since_pass();
        let observed = cell.into_observed();
        Self {
            outcome: observed.outcome(),
            reason: observed.reason().map(str::to_owned),
            blocked_by: observed.blocked_by().map(str::to_owned),
            failed_checks: observed.failed_checks().to_vec(),
            snapshot: observed.snapshot().map(str::to_owned),
            snapshot_aliases: observed.snapshot_aliases().to_vec(),
            stack: observed.stack,
            scenario: observed.scenario,
            is_users_scenario: observed.is_users_scenario,
            fingerprint: observed.fingerprint,
            loaded_files: observed.loaded_files,
            revision: observed.revision,
            needs_gpu: observed.needs_gpu,
            facts: observed.facts,
            node: observed.node,
            seconds: observed.seconds,
            steps: observed.steps,
            explored: observed.explored,
            live_checks: observed.live_checks,
            stop_of_failure: observed.stop_of_failure,
            transcript: observed.transcript,
            shared_try: observed.shared_try,
            reused: observed.reused,
            verdict,
            baseline,
            known_flaky,
            defect,
            snapshot_diff,
            changed_since_pass,
            findings,
            notes,
            tries,
            derived,
        }
    }
}

impl From<StoredCell> for Cell {
    fn from(mut stored: StoredCell) -> Self {
        stored.upgrade();
        let notes = take_derived(&mut stored.notes, &stored.derived.notes);
        let (amendment, comparisons) = stored.take_amendment();
        let trouble = Trouble {
            reason: stored.reason,
            findings: stored.findings,
            failed_checks: stored.failed_checks,
        };
        let result = match CellResult::new(stored.outcome, trouble) {
            CellResult::Passed { .. } => CellResult::Passed {
                snapshot: stored.snapshot,
                snapshot_aliases: stored.snapshot_aliases,
            },
            CellResult::Failed { kind, trouble, .. } => {
                CellResult::Failed { kind, trouble, blocked_by: stored.blocked_by }
            }
            other => other,
        };
        let observed = Observed {
            result,
            session_notes: stored.notes,
            tries: stored.tries,
            tries_disagree: stored.verdict == Verdict::Flaky,
            stack: stored.stack,
            scenario: stored.scenario,
            is_users_scenario: stored.is_users_scenario,
            fingerprint: stored.fingerprint,
            loaded_files: stored.loaded_files,
            revision: stored.revision,
            needs_gpu: stored.needs_gpu,
            facts: stored.facts,
            node: stored.node,
            seconds: stored.seconds,
            steps: stored.steps,
            explored: stored.explored,
            live_checks: stored.live_checks,
            stop_of_failure: stored.stop_of_failure,
            transcript: stored.transcript,
            shared_try: stored.shared_try,
            reused: stored.reused,
        };
        let judgement = Judgement {
            verdict: stored.verdict,
            baseline: stored.baseline,
            known_flaky: stored.known_flaky,
            defect: stored.defect,
            snapshot_diff: stored.snapshot_diff,
            changed_since_pass: stored.changed_since_pass,
            notes,
            amendment,
        };
        Self::of_parts(observed, judgement, PeerEvidence { comparisons, ..PeerEvidence::default() })
    }
}

impl StoredCell {
    /// Leaves the first finding and the tries as they were observed. Returns what had been added to
    /// them, with the comparisons of stacks apart.
    fn take_amendment(&mut self) -> (Amendment, Vec<Note>) {
        let Some(first) = self.findings.first_mut() else { return Default::default() };
        // With the leading lines moved behind the observed ones, all that were derived are last.
        let sources = &self.derived.evidence;
        let leading = sources.iter().take_while(|it| **it == NoteSource::NewFailure).count();
        let trailing_start = first.evidence.len().saturating_sub(sources.len() - leading);
        first.evidence[..trailing_start].rotate_left(leading.min(trailing_start));
        let derived = take_derived(&mut first.evidence, sources);
        let (comparisons, evidence) =
            derived.into_iter().partition(|note| note.source() == NoteSource::Matrix);
        let Some(observed) = self.derived.observed_finding.take() else {
            return (Amendment { finding: None, evidence }, comparisons);
        };
        let shown = without_evidence(first);
        *first = Finding { evidence: take(&mut first.evidence), ..*observed };
        let restore = |tried: Try| tried.with_cause_replaced(Some(shown.cause), Some(first.cause));
        self.tries = take(&mut self.tries).into_iter().map(restore).collect();
        (Amendment { finding: Some(shown), evidence }, comparisons)
    }
}

/// Takes one line for each of `sources` off the end of `lines`.
fn take_derived(lines: &mut Vec<String>, sources: &[NoteSource]) -> Vec<Note> {
    let derived = lines.split_off(lines.len().saturating_sub(sources.len()));
    let note = |(text, source): (String, &NoteSource)| Note::Stored { source: *source, text };
    derived.into_iter().zip(sources).map(note).collect()
}
