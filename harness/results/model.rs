//! What `run.json` holds. Keys may be added, with a default; none is renamed or removed.

use std::collections::BTreeMap;
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::catalogue::{Cause, Finding};

/// The version of `run.json` that this program writes, and the newest that it reads.
pub const FORMAT: u32 = 1;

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
    /// The parts of plans that this run covers. An unsharded run is shard 1 of 1.
    pub shards: Vec<Shard>,
    /// Remarks on the run as a whole.
    #[serde(default)]
    pub notes: Vec<String>,
    /// What it takes to repeat each scenario by hand, by name.
    #[serde(default)]
    pub scenarios: BTreeMap<String, Reproducer>,
    pub cells: Vec<Cell>,
    /// Cells that were planned and have no result, as after an interruption.
    #[serde(default)]
    pub missing: Vec<CellKey>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct Shard {
    /// A digest of the whole plan, the same for all of its shards.
    pub plan: String,
    /// How many shards the plan was cut into.
    pub count: u32,
    /// From 1 to `count`.
    pub index: u32,
}

/// A scenario as files and commands that need no warpcheck.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Reproducer {
    pub about: String,
    /// Source text by file name.
    pub sources: BTreeMap<String, String>,
    /// Shell lines that build the program. `$ARCH` stands for an architecture such as `sm_90`.
    pub build: Vec<String>,
    /// A plain cuda-gdb script, to be saved as `session.gdb`.
    pub script: Vec<String>,
    /// The shell line that runs the script.
    pub debug: String,
}

/// A row of the matrix: the labels as configured. Baselines and history match on it.
#[derive(
    Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
pub struct StackKey {
    /// The name that the user gave this machine or class of machines, or empty.
    pub runner: String,
    /// The GPU's architecture, such as `sm_90`, or `none`.
    pub arch: String,
    pub driver: String,
    pub toolkit: String,
    pub debugger: String,
    /// `none` outside containers.
    pub image: String,
    /// `container`, `host` or `ssh`.
    pub sandbox: String,
    /// The way to the GPU as configured: `auto`, `cdi`, `runtime`, `gpus` or `devices`.
    pub gpu: String,
    /// The fault that was put in on purpose, or empty.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub condition: String,
}

impl StackKey {
    /// Each label under its JSON key.
    pub fn labels(&self) -> [(&'static str, &str); 9] {
        [
            ("runner", &self.runner),
            ("arch", &self.arch),
            ("driver", &self.driver),
            ("toolkit", &self.toolkit),
            ("debugger", &self.debugger),
            ("image", &self.image),
            ("sandbox", &self.sandbox),
            ("gpu", &self.gpu),
            ("condition", &self.condition),
        ]
    }
}

/// The labels that are not their usual default.
impl fmt::Display for StackKey {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let usual = ["", "none", "minimal", "container", "auto"];
        let shown = self.labels().into_iter().filter(|(_, label)| !usual.contains(label));
        let words: Vec<_> = shown.map(|(axis, label)| format!("{axis}={label}")).collect();
        f.pad(&words.join(" "))
    }
}

#[derive(
    Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
pub struct CellKey {
    pub stack: StackKey,
    pub scenario: String,
}

impl CellKey {
    /// A short name that is the same in every run, and safe in a file name or a link.
    pub fn id(&self) -> String {
        use crate::support::digest;
        let safe = |c: char| if c.is_ascii_alphanumeric() { c } else { '-' };
        let name: String = self.scenario.chars().take(60).map(safe).collect();
        let labels = self.stack.labels().into_iter().filter(|(_, label)| !label.is_empty());
        let whole = digest::of_value(&(labels.collect::<Vec<_>>(), &self.scenario));
        format!("{name}-{}", digest::short(&whole))
    }
}

macro_rules! facts {
    ($($(#[$doc:meta])* $name:ident,)*) => {
        /// What a stack's labels turned out to be. A fact that is not known is left out.
        #[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
        pub struct Facts {
            $($(#[$doc])*
            #[serde(default, skip_serializing_if = "Option::is_none")]
            pub $name: Option<String>,)*
        }

        impl Facts {
            /// Each fact under its JSON key.
            pub fn all(&self) -> Vec<(&'static str, Option<&str>)> {
                vec![$((stringify!($name), self.$name.as_deref()),)*]
            }
        }
    };
}

facts! {
    /// The GPU's model name.
    gpu_model,
    /// The version of the kernel module.
    module_version,
    /// The version of the driver's libraries.
    driver_version,
    /// Where the driver's libraries came from.
    driver_source,
    /// The SHA-256 of the libcuda that the program loaded, as seen inside the sandbox.
    libcuda_sha256,
    /// The SHA-256 of the libcudadebugger that the program loaded.
    backend_sha256,
    toolkit_version,
    toolkit_source,
    host_compiler,
    debugger_version,
    debugger_source,
    debugger_sha256,
    image_digest,
    /// The container engine and its version.
    engine,
    /// The way to the GPU that was taken.
    gpu_way,
}

/// One scenario on one stack.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Cell {
    pub stack: StackKey,
    pub scenario: String,
    pub outcome: Outcome,
    pub verdict: Verdict,
    /// The likeliest cause first.
    pub findings: Vec<Finding>,
    /// One line on why the outcome is not a pass: the failed step, the rule, or what is lacking.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// What the baseline holds for this cell, if anything.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub baseline: Option<Outcome>,
    pub needs_gpu: bool,
    #[serde(default)]
    pub notes: Vec<String>,
    #[serde(default)]
    pub facts: Facts,
    pub seconds: f64,
    #[serde(default)]
    pub steps: Vec<StepResult>,
    /// The normalised observation.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub snapshot: Option<String>,
    /// A unified diff from the accepted snapshot, where they differ.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub snapshot_diff: Option<String>,
    /// The raw transcript's path, relative to the run's folder.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub transcript: Option<String>,
    /// Every try, the first included, when the cell was run more than once.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tries: Vec<Try>,
    /// Whether the baseline lists this cell as flaky.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub known_flaky: bool,
}

impl Cell {
    /// A cell with nothing observed, and not yet held against a baseline.
    pub fn new(key: CellKey, outcome: Outcome, needs_gpu: bool) -> Self {
        Self {
            stack: key.stack,
            scenario: key.scenario,
            outcome,
            verdict: Verdict::Untested,
            findings: Vec::new(),
            reason: None,
            baseline: None,
            needs_gpu,
            notes: Vec::new(),
            facts: Facts::default(),
            seconds: 0.0,
            steps: Vec::new(),
            snapshot: None,
            snapshot_diff: None,
            transcript: None,
            tries: Vec::new(),
            known_flaky: false,
        }
    }

    pub fn key(&self) -> CellKey {
        CellKey { stack: self.stack.clone(), scenario: self.scenario.clone() }
    }

    pub fn cause(&self) -> Option<Cause> {
        self.findings.first().map(|finding| finding.cause)
    }
}

/// A step that was begun. Only the last can have failed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct StepResult {
    /// The step in words, such as `print i`.
    pub step: String,
    pub seconds: f64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failure: Option<Mismatch>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Mismatch {
    pub expected: String,
    pub seen: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Try {
    pub outcome: Outcome,
    pub cause: Option<Cause>,
    pub reason: Option<String>,
    pub transcript: Option<String>,
}

macro_rules! words {
    ($(#[$doc:meta])* $name:ident { $($(#[$about:meta])* $variant:ident = $word:literal,)* }) => {
        $(#[$doc])*
        #[derive(
            Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
        )]
        pub enum $name {
            $($(#[$about])* #[serde(rename = $word)] $variant,)*
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.pad(match self { $(Self::$variant => $word,)* })
            }
        }
    };
}

words! {
    /// What happened, in one word.
    Outcome {
        /// Every step saw what it must.
        Pass = "pass",
        /// A step did not see what it must.
        Fail = "fail",
        /// A deadline ran out.
        Hang = "hang",
        /// The debugger or its back end died.
        Crash = "crash",
        /// A documented rule excludes the stack.
        Unsupported = "unsupported",
        /// The host lacks what the scenario needs.
        Skipped = "skipped",
        /// The harness, the engine or another tenant got in the way.
        Error = "error",
    }
}

impl Outcome {
    /// Whether it counts against the stack.
    pub fn is_failure(self) -> bool {
        matches!(self, Self::Fail | Self::Hang | Self::Crash)
    }

    /// Whether a debugger was put to the test.
    pub fn is_tested(self) -> bool {
        self == Self::Pass || self.is_failure()
    }
}

words! {
    /// The outcome held against the baseline and the snapshot.
    Verdict {
        /// As expected: a pass, or a stack that a rule excludes.
        Ok = "ok",
        /// It fails as the baseline says.
        Known = "known",
        /// It fails, and the baseline has no entry for it.
        New = "new",
        /// It fails, and passed in the baseline.
        Regressed = "regressed",
        /// Another cause, another snapshot, or another way to the GPU.
        Changed = "changed",
        /// Its tries disagree.
        Flaky = "flaky",
        /// Nothing was proven.
        Untested = "untested",
        /// It passes, and failed in the baseline.
        Fixed = "fixed",
    }
}
