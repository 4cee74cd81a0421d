//! What `explore` adds to a cell and to a run.

use std::collections::BTreeMap;
use std::iter::Sum;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Circumstances;
use crate::catalogue::Cause;

/// What one session of `explore` showed.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Explored {
    /// By the kind of value, such as `bool` or `pointer-to-shared`.
    pub values: BTreeMap<String, Tally>,
    /// One fault of each signature.
    pub faults: Vec<Fault>,
    /// What was under way when the session broke down, if that was more than a read.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unfinished: Option<Approach>,
    /// For a real kernel: the file with all that was read, relative to the run's folder.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub trace: Option<String>,
}

impl Explored {
    pub fn trace_path(digest: &str) -> String {
        format!("traces/{digest}.json")
    }

    pub fn is_trace_path(path: &str) -> bool {
        let digest = path.strip_prefix("traces/").and_then(|it| it.strip_suffix(".json"));
        digest.is_some_and(|it| it.bytes().all(|digit| digit.is_ascii_hexdigit()))
    }
}

/// How many values got each verdict.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Tally {
    pub right: u64,
    pub wrong: u64,
    pub unavailable: u64,
}

/// One place where the debugger disagrees with the program's own output, or with a second reading.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Fault {
    /// What faults are grouped by, such as `wrong 8-bit in caller`. It is the id of the failed check.
    pub signature: String,
    pub kind: Cause,
    pub at: Moment,
    /// What the debugger was asked for, if the fault is in a value.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expression: Option<String>,
    /// The lines of an optimised backtrace that are on no way to the probe.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub wrong_lines: Vec<u32>,
    pub expected: String,
    pub seen: String,
    /// What the session did to meet it. With none, it shows at a plain breakpoint.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub approach: Option<Approach>,
    /// What the triggers of the known defects are held against.
    #[serde(default)]
    #[schemars(with = "BTreeMap<String, serde_json::Value>")]
    pub circumstances: Circumstances,
}

/// What a session did after a stop at a breakpoint.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Approach {
    pub from: Moment,
    pub means: Means,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Means {
    Steps {
        /// Each is `next`, `step` or `finish`.
        commands: Vec<String>,
        /// What the last of them got wrong, unless that is a value.
        due: Option<Due>,
    },
    Assignment {
        expression: String,
        value: String,
    },
    /// The stop was written to a core dump, and read from there.
    CoreDump,
}

/// What must hold after a step.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Due {
    /// The same thread has the focus.
    Thread,
    /// The thread has run no more probes than these.
    Visits(usize),
    /// Its stack has so many frames.
    Depth(usize),
}

/// A frame of one thread, just before the thread runs a probe or at a stop in a real kernel.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Moment {
    pub line: u32,
    pub block: u32,
    pub thread: u32,
    /// How many probes the thread has run before. In a real kernel: its earlier stops on this line.
    pub visit: usize,
    /// 0 is the innermost.
    pub frame: usize,
    /// The true line of each frame, where the stack is known.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub stack: Vec<u32>,
    /// In a real kernel: the name of the file that holds `line`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// In a real kernel: the function of `frame`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub function: Option<String>,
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

impl Fault {
    /// Such as `v3 in frame 1 at line 20, block 0 thread 5`. Host code has no block and no thread.
    pub fn place(&self, is_on_device: bool) -> String {
        let Moment { line, block, thread, frame, .. } = self.at;
        let value = self.expression.as_ref().map(|it| format!("{it} in frame {frame} at "));
        let thread = is_on_device.then(|| format!(", block {block} thread {thread}"));
        let file = self.at.file.as_ref().map_or("line ".into(), |file| format!("{file}:"));
        format!("{}{file}{line}{}", value.unwrap_or_default(), thread.unwrap_or_default())
    }
}

/// A group of like failures, with the files that reproduce one of them.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct FoundDefect {
    pub kind: Cause,
    pub blame: Blame,
    /// The id of the known defect that it is.
    pub known: Option<String>,
    /// The reproducer's folder, relative to that of the run.
    pub reproducer: String,
    pub signature: String,
    /// How many cells have this signature.
    pub cells: usize,
    /// The seed that the reproducer comes from. One from a library kernel has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seed: Option<u64>,
    /// The length of the reproducer's program.
    pub lines: usize,
    /// Why the program is whole, or less reduced than it could be.
    pub shortfall: Option<String>,
    /// Whether the reproducer's scenario was run, and failed in the same way.
    pub is_confirmed: bool,
    /// Of the blamed part's releases at hand, the nearest that is right below the bad ones.
    pub last_good: Option<String>,
    pub first_bad: Option<String>,
    /// The nearest that is right above them.
    pub good_again: Option<String>,
}

/// The part whose change alone cures a defect.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Blame {
    Debugger,
    Compiler,
    Driver,
    Unknown,
}

impl FoundDefect {
    /// The folder of a run that holds the reproducers.
    pub const FOLDER: &str = "defects";
    /// What a reproducer's folder can hold. Its program is C++ if it was built for the host.
    pub const FILES: [&str; 5] =
        ["kernel.cu", "kernel.cpp", "session.gdb", "scenario.toml", "issue.md"];
}
