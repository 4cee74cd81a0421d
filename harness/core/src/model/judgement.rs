//! What is derived from a cell's observation. Each part is made whole by a pure function, and is
//! replaced whole, so nothing ever has to be taken back.

use super::{Note, Outcome, SincePass, Verdict};
use crate::catalogue::Finding;

/// What the baseline, the snapshots and the known defects make of one cell.
#[derive(Clone, Debug)]
pub struct Judgement {
    pub verdict: Verdict,
    /// What the baseline holds for the cell, if anything.
    pub baseline: Option<Outcome>,
    /// Whether the baseline lists the cell as flaky, or a defect that comes and goes covers it.
    pub known_flaky: bool,
    /// The id of the first of the known defects that together explain the failure.
    pub defect: Option<String>,
    pub snapshot_diff: Option<String>,
    pub changed_since_pass: Option<SincePass>,
    pub notes: Vec<Note>,
    pub amendment: Amendment,
}

/// The judgement of a cell that has been held against nothing yet.
impl Default for Judgement {
    fn default() -> Self {
        Self {
            verdict: Verdict::Untested,
            baseline: None,
            known_flaky: false,
            defect: None,
            snapshot_diff: None,
            changed_since_pass: None,
            notes: Vec::new(),
            amendment: Amendment::default(),
        }
    }
}

/// What the other cells of its run say of one cell.
#[derive(Clone, Debug, Default)]
pub struct PeerEvidence {
    /// Whether the cell's stack was not seen to debug a kernel, so that no defect excuses anything.
    pub is_on_dead_stack: bool,
    pub amendment: Amendment,
    /// The single changes of a label that make the scenario pass.
    pub comparisons: Vec<Note>,
}

/// How something outside a cell changes the reading of its first finding.
#[derive(Clone, Debug, Default)]
pub struct Amendment {
    /// It takes the finding's place, and has no evidence of its own.
    pub finding: Option<Box<Finding>>,
    /// It follows the evidence that was observed.
    pub evidence: Vec<Note>,
}
