//! The data that the page's script reads. `types.d.ts` describes the same shapes.

use std::collections::HashMap;
use std::hash::Hash;

use itertools::Itertools;
use serde::Serialize;
use warpcheck_core::catalogue::{Cause, Finding};
use warpcheck_core::model::{Cell, Facts, Outcome, StepResult, Try, Verdict};

use super::transcripts::Transcripts;
use crate::cell::{is_reportable, shared_try, stored_stops};
use crate::scenarios::ScenarioRow;
use crate::status::{Status, Word};
use crate::summary::Summary;
use crate::versions::Label;
use crate::{History, StoredRun, nodes};

#[derive(Serialize)]
struct Data<'a> {
    axes: &'a [&'static str],
    /// In the order in which they are shown.
    scenarios: Vec<ScenarioRow<'a>>,
    rows: Vec<Row<'a>>,
    /// When each run of the history began.
    runs: &'a [String],
    facts: Vec<&'a Facts>,
    snapshots: Vec<&'a str>,
}

#[derive(Serialize)]
struct Row<'a> {
    name: String,
    labels: &'a [Label<'a>],
    passes: String,
    host: &'a str,
    slots: Vec<Slot<'a>>,
}

#[derive(Serialize)]
struct Slot<'a> {
    id: String,
    column: usize,
    status: Word,
    unexpected: bool,
    /// `None` for a cell that is missing.
    cell: Option<Details<'a>>,
}

/// A cell. Its facts and its snapshot, which many cells share, are indexes into [`Data`].
#[derive(Serialize)]
struct Details<'a> {
    outcome: Outcome,
    verdict: Verdict,
    cause: Option<Cause>,
    defect: Option<&'a str>,
    reason: Option<&'a str>,
    baseline: Option<Outcome>,
    seconds: f64,
    findings: &'a [Finding],
    notes: Vec<String>,
    steps: &'a [StepResult],
    failed_checks: &'a [String],
    /// Whether the page offers the command for a bug report.
    reportable: bool,
    tries: Vec<Try>,
    reused: Option<&'a str>,
    shared_try: Option<String>,
    facts: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    node: Option<String>,
    snapshot: Option<usize>,
    diff: Option<&'a str>,
    transcript: Option<&'a str>,
    /// Each run's index and outcome, and whether that run reused it.
    history: Vec<(usize, Outcome, bool)>,
    first_failure: Option<String>,
}

/// Gives each distinct value an index.
struct Pool<T>(HashMap<T, usize>);

impl<T: Eq + Hash> Pool<T> {
    fn index(&mut self, value: T) -> usize {
        let next = self.0.len();
        *self.0.entry(value).or_insert(next)
    }

    fn into_values(self) -> Vec<T> {
        self.0.into_iter().sorted_by_key(|(_, index)| *index).map(|(value, _)| value).collect()
    }
}

/// The matrix and the transcripts, as two JSON texts. The page parses the second only when a cell
/// is opened.
pub fn of<'a>(stored: &'a StoredRun, summary: &Summary<'a>, history: &History) -> (String, String) {
    let matrix = &summary.matrix;
    let (mut facts, mut snapshots) = (Pool(HashMap::new()), Pool(HashMap::new()));
    let mut details = |cell: &'a Cell| Details {
        outcome: cell.outcome(),
        verdict: cell.verdict(),
        cause: cell.cause(),
        defect: cell.defect(),
        reason: cell.reason(),
        baseline: cell.baseline(),
        seconds: cell.seconds,
        findings: cell.findings(),
        notes: stored_stops(cell).into_iter().chain(cell.notes()).collect(),
        steps: &cell.steps,
        failed_checks: cell.failed_checks(),
        reportable: is_reportable(cell),
        tries: cell.tries_as_shown(),
        reused: cell.reused.as_deref(),
        shared_try: shared_try(cell),
        facts: facts.index(&cell.facts),
        node: nodes::places([cell]).next(),
        snapshot: cell.snapshot().map(|snapshot| snapshots.index(snapshot)),
        diff: cell.snapshot_diff(),
        transcript: cell.transcript.as_deref(),
        history: history
            .of(cell)
            .iter()
            .map(|past| (past.run, past.outcome, past.reused.is_some()))
            .collect(),
        first_failure: history.first_failure(cell),
    };

    let mut transcripts = Transcripts::default();
    let mut rows = Vec::new();
    for row in &matrix.rows {
        let mut slots = Vec::new();
        for (&column, &cell) in &row.slots {
            let id = row.id(matrix.scenarios[column]);
            if let Some(cell) = cell {
                transcripts.offer(&id, cell);
            }
            let Status { word, unexpected, .. } = Status::of(cell);
            slots.push(Slot { id, column, status: word, unexpected, cell: cell.map(&mut details) });
        }
        rows.push(Row {
            name: row.name(),
            labels: &row.labels,
            passes: row.passes(),
            host: &row.host,
            slots,
        });
    }
    let data = Data {
        axes: &matrix.axes,
        scenarios: summary.scenarios(),
        rows,
        runs: history.started(),
        facts: facts.into_values(),
        snapshots: snapshots.into_values(),
    };
    (embedded(&data), embedded(&transcripts.read(stored)))
}

/// JSON that cannot end the `script` element that holds it.
fn embedded(value: &impl Serialize) -> String {
    serde_json::to_string(value)
        .expect("the page's data has only string keys")
        .replace('<', "\\u003c")
}
