//! The data that the page's script reads. `types.d.ts` describes the same shapes.

use std::collections::{BTreeMap, HashMap};
use std::hash::Hash;

use itertools::{Itertools, chain};
use serde::Serialize;
use warpcheck_core::catalogue::{Cause, Finding};
use warpcheck_core::model::{
    Cell, Facts, Outcome, Reproducer, Run, StackKey, StepResult, Try, Verdict,
};
use warpcheck_core::support::Version;
use warpcheck_verdict::defects::{AtFault, Defect, Severity};

use super::compatibility::{self, Obstacle, defects_in, is_unexplained};
use super::transcripts::Transcripts;
use crate::cell::{is_reportable, shared_try, stored_stops};
use crate::scenarios::ScenarioRow;
use crate::status::{Status, Word};
use crate::summary::Summary;
use crate::versions::{Label, axis_name};
use crate::{History, StoredRun, defects, nodes};

#[derive(Serialize)]
struct Data<'a> {
    compatibility: compatibility::Table<'a>,
    /// Those that the run met, the worst first.
    defects: Vec<KnownDefect>,
    /// By scenario.
    reproducers: BTreeMap<&'a str, &'a Reproducer>,
    axes: &'a [&'static str],
    /// What an engineer calls each axis.
    axis_names: BTreeMap<&'static str, &'static str>,
    /// In the order in which they are shown.
    scenarios: Vec<ScenarioRow<'a>>,
    rows: Vec<Row<'a>>,
    /// When each run of the history began.
    runs: &'a [String],
    facts: Vec<&'a Facts>,
    snapshots: Vec<&'a str>,
}

#[derive(Serialize)]
struct KnownDefect {
    id: &'static str,
    summary: &'static str,
    severity: Severity,
    at_fault: AtFault,
    /// The tool whose releases `wrong` and `right` name.
    tool: String,
    /// The packager, if only that packager's build has the defect.
    build: Option<&'static str>,
    wrong: &'static [Version],
    right: &'static [Version],
    intermittent: bool,
    control: &'static str,
    workaround: &'static str,
}

impl From<&'static Defect> for KnownDefect {
    fn from(defect: &'static Defect) -> Self {
        Self {
            id: &defect.id,
            summary: &defect.summary,
            severity: defect.severity,
            at_fault: defect.at_fault,
            tool: defect.part.to_string(),
            build: defect.build.as_deref(),
            wrong: &defect.wrong,
            right: &defect.right,
            intermittent: defect.intermittent,
            control: &defect.control,
            workaround: &defect.workaround,
        }
    }
}

#[derive(Serialize)]
struct Row<'a> {
    name: String,
    labels: &'a [Label<'a>],
    passes: String,
    host: &'a str,
    obstacle: Option<Obstacle>,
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
    defects: Vec<&'static str>,
    /// Whether something went wrong that none of the known defects explains.
    unexplained: bool,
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
        defects: defects_in(cell).into_iter().map(|defect| &*defect.id).collect(),
        unexplained: is_unexplained(cell),
        reason: cell.reason(),
        baseline: cell.baseline(),
        seconds: cell.seconds,
        findings: cell.findings(),
        notes: chain!(stored_stops(cell), unlisted_defect(cell), cell.notes()).collect(),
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
            obstacle: Obstacle::of(row),
            slots,
        });
    }
    let met = stored.run.cells.iter().flat_map(defects_in).unique_by(|defect| &defect.id);
    let data = Data {
        compatibility: compatibility::Table::of(&stored.run, matrix),
        defects: met.sorted_by_key(|it| (it.severity, &it.id)).map_into().collect(),
        reproducers: reproducers(&stored.run),
        axes: &matrix.axes,
        axis_names: StackKey::default().labels().map(|(axis, _)| (axis, axis_name(axis))).into(),
        scenarios: summary.scenarios(),
        rows,
        runs: history.started(),
        facts: facts.into_values(),
        snapshots: snapshots.into_values(),
    };
    (embedded(&data), embedded(&transcripts.read(stored)))
}

/// What became of the defect that a stored cell names, if the list no longer has it.
fn unlisted_defect(cell: &Cell) -> Option<String> {
    cell.defect().filter(|id| defects::find(id).is_none()).map(defects::describe)
}

/// Those of the built-in scenarios that failed. A page is published, so it has no user's sources.
fn reproducers(run: &Run) -> BTreeMap<&str, &Reproducer> {
    let failed = run.cells.iter().filter(|it| it.outcome().is_failure() && !it.is_users_scenario);
    let stored = failed.filter_map(|cell| Some((&*cell.scenario, run.reproducer(cell)?)));
    stored.filter(|(_, reproducer)| reproducer.area.is_some()).collect()
}

/// JSON that cannot end the `script` element that holds it.
fn embedded(value: &impl Serialize) -> String {
    serde_json::to_string(value)
        .expect("the page's data has only string keys")
        .replace('<', "\\u003c")
}
