//! What `explore` adds to a cell and to a run.

use std::collections::BTreeMap;
use std::fmt;
use std::iter::Sum;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::catalogue::Cause;

/// What the session with one generated program showed.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Explored {
    /// By the kind of value, such as `bool` or `pointer-to-shared`.
    pub values: BTreeMap<String, Tally>,
    /// The first fault of each signature.
    pub faults: Vec<Fault>,
}

/// How many values got each verdict.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Tally {
    pub right: u64,
    pub wrong: u64,
    pub unavailable: u64,
}

/// One place where the debugger and the program's own output disagree.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Fault {
    /// What faults are grouped by, such as `wrong 8-bit in caller`. It is the id of the failed check.
    pub signature: String,
    pub kind: Cause,
    pub at: Moment,
    /// What the debugger was asked for, if the fault is in a value.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expression: Option<String>,
    pub expected: String,
    pub seen: String,
}

/// A frame of one thread, just before the thread runs a probe.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Moment {
    pub line: u32,
    pub block: u32,
    pub thread: u32,
    /// How many probes the thread has run before.
    pub visit: usize,
    /// 0 is the innermost.
    pub frame: usize,
    /// The true line of each frame, if the fault is in the stack.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub stack: Vec<u32>,
}

impl Sum for Tally {
    fn sum<I: Iterator<Item = Self>>(tallies: I) -> Self {
        tallies.fold(Self::default(), |sum, one| Self {
            right: sum.right + one.right,
            wrong: sum.wrong + one.wrong,
            unavailable: sum.unavailable + one.unavailable,
        })
    }
}

/// Such as `v3 in frame 1 at line 20, block 0 thread 5`.
impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Moment { line, block, thread, frame, .. } = self.at;
        self.expression.iter().try_for_each(|it| write!(f, "{it} in frame {frame} at "))?;
        write!(f, "line {line}, block {block} thread {thread}")
    }
}
