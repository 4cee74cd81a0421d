//! A run as a whole: the top level of `run.json`.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Cell, CellKey, FoundDefect, Secrets, Tally};

/// The version of `run.json` that this program writes, and the newest that it reads.
pub const FORMAT: u32 = 1;

/// The most shards that a plan can be cut into.
pub const SHARD_LIMIT: u32 = 10_000;

/// One run of the matrix, or several that were merged.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Run {
    /// The version of this format.
    pub format: u32,
    /// The version of the program that wrote the file.
    pub warpcheck: String,
    /// When the run began, in RFC 3339 and UTC.
    pub started: String,
    pub seconds: f64,
    /// The shards that this run covers. An unsharded run is shard 1 of 1.
    pub shards: Vec<Shard>,
    /// The machine that made the run, if it was asked to record that. A merged run has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub node: Option<String>,
    /// Remarks on the run as a whole.
    #[serde(default)]
    pub notes: Vec<String>,
    /// The files and commands that repeat each scenario by hand, by the scenario's name.
    #[serde(default)]
    pub scenarios: BTreeMap<String, Reproducer>,
    /// In a merged run, the versions of scenarios that differ from those under `scenarios`, by their
    /// cells' `revision.scenario`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub other_revisions: BTreeMap<String, Reproducer>,
    pub cells: Vec<Cell>,
    /// Cells that were planned and have no result, as after an interruption.
    #[serde(default)]
    pub missing: Vec<CellKey>,
    /// Passes of the baseline that the whole matrix has no cell for. They make the run incomplete.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unplanned: Vec<Unplanned>,
    /// The verdicts on all values that `explore` has read.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub values: Option<Tally>,
    /// What `explore` has found.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub defects: Option<Vec<FoundDefect>>,
    /// Whether variables, credentials and the home folder were kept out of the run and its
    /// transcripts. A run without this key is redacted as it is read.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_redacted: bool,
    /// What the transcripts on disk still hold, by the real path of each folder whose run was
    /// redacted only as it was read.
    #[serde(skip)]
    pub secrets_in_transcripts: BTreeMap<PathBuf, Arc<Secrets>>,
    /// Whether it is written with no indentation, which nearly halves the file.
    #[serde(skip)]
    pub is_compact: bool,
}

impl Run {
    /// The version of its scenario that `cell` ran.
    pub fn reproducer(&self, cell: &Cell) -> Option<&Reproducer> {
        let other =
            cell.scenario_revision().and_then(|revision| self.other_revisions.get(revision));
        other.or_else(|| self.scenarios.get(&cell.scenario))
    }

    /// Sets `values` from the cells.
    pub fn count_values(&mut self) {
        let mut explored = self.cells.iter().filter_map(|cell| cell.explored.as_ref()).peekable();
        let is_explored = explored.peek().is_some();
        self.values =
            is_explored.then(|| explored.flat_map(|it| it.values.values()).copied().sum());
    }
}

/// A pass of the baseline that a run should have proven, and did not plan.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Unplanned {
    /// The labels and the scenario as the baseline gives them, so they can be globs.
    pub cell: CellKey,
    /// Whether this runner's matrix has dropped the cell, so that `accept` drops the pass. It is
    /// false if the pass may belong to another runner, another sandbox or a GPU that has vanished.
    pub is_retired: bool,
}

/// One of the parts that `--shard` cuts a plan into.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct Shard {
    /// A digest of the whole plan, the same for all of its shards.
    pub plan: String,
    /// How many shards the plan was cut into.
    pub count: u32,
    /// From 1 to `count`.
    pub index: u32,
}

/// A scenario as files and commands that can be run without warpcheck.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Reproducer {
    pub about: String,
    /// The area of a built-in scenario, such as `stepping`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub area: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<String>,
    /// For a program of `explore`: the version of the generator that made it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub generator: Option<u32>,
    /// Source text by file name.
    pub sources: BTreeMap<String, String>,
    /// Shell lines that build the program. `$ARCH` stands for an architecture such as `sm_90`.
    pub build: Vec<String>,
    /// A plain cuda-gdb script, to be saved as `session.gdb`.
    pub script: Vec<String>,
    /// The shell line that runs the script.
    pub debug: String,
}
