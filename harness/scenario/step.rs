//! One step of a scenario, with its markers resolved.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use regex::Regex;
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Clone, Debug)]
pub struct Step {
    /// The step in words, such as `print i`.
    pub title: String,
    pub action: Action,
    pub stops: Option<ExpectedStop>,
    /// Text that the program must have written by the step's end.
    pub output: Option<String>,
    /// In place of the usual deadline.
    pub deadline: Option<Duration>,
}

impl Step {
    pub fn new(title: impl Into<String>, action: Action, stops: Option<ExpectedStop>) -> Self {
        Self { title: title.into(), action, stops, output: None, deadline: None }
    }
}

#[derive(Clone, Debug)]
pub enum Action {
    Break { location: String, condition: Option<String>, temporary: bool, pending: bool },
    DeleteBreakpoints,
    Set(String),
    Resume(Resume),
    FinishProgram { exit_code: i32 },
    Focus { kernel: Option<u32>, block: Coordinates, thread: Coordinates },
    Print { expression: String, is: String },
    Variables(BTreeMap<String, String>),
    Backtrace(Vec<FrameSpec>),
    Frame(FrameSpec),
    List { table: String, rows: Option<usize>, row: BTreeMap<String, String> },
    Console { command: String, shows: Option<Regex> },
    Mi(String),
    Launch,
    WaitProgram { exit_code: Option<i32> },
    Attach,
    Detach,
    Interrupt,
    Serve,
    OpenCore(String),
    DeviceDebugInfo,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Resume {
    Run,
    Continue,
    Next,
    Step,
    StepInstruction,
    Finish,
}

impl Resume {
    /// The step's key, which is also the end of its MI command.
    pub fn word(self) -> &'static str {
        match self {
            Self::Run => "run",
            Self::Continue => "continue",
            Self::Next => "next",
            Self::Step => "step",
            Self::StepInstruction => "step-instruction",
            Self::Finish => "finish",
        }
    }
}

/// Where and how the program must stop. What is absent is not checked.
#[derive(Clone, Debug, Default)]
pub struct ExpectedStop {
    pub function: Option<String>,
    pub place: Option<Place>,
    pub side: Option<Side>,
    pub reason: Option<String>,
    pub signal: Option<String>,
    pub block: Option<Coordinates>,
    pub thread: Option<Coordinates>,
    pub returns: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Side {
    Host,
    Device,
}

impl fmt::Display for Side {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(if *self == Self::Host { "host" } else { "device" })
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Place {
    /// With no folder.
    pub file: String,
    pub line: u32,
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct FrameSpec {
    pub function: String,
    pub place: Option<Place>,
}

impl fmt::Display for FrameSpec {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.function)?;
        self.place.iter().try_for_each(|place| write!(f, " at {place}"))
    }
}

/// A block's or a thread's x, y and z.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Coordinates(pub [u32; 3]);

impl Coordinates {
    /// From text that starts with `(1,0,0)`.
    pub fn parse(text: &str) -> Option<Self> {
        let numbers = text.strip_prefix('(')?.split_once(')')?.0.split(',');
        let numbers: Option<Vec<u32>> = numbers.map(|number| number.trim().parse().ok()).collect();
        numbers?.try_into().ok().map(Self)
    }
}

impl fmt::Display for Coordinates {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let [x, y, z] = self.0;
        write!(f, "({x},{y},{z})")
    }
}

/// Such as `a stop on the device in saxpy at saxpy.cu:12`.
impl fmt::Display for ExpectedStop {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fn part(label: &str, value: Option<impl fmt::Display>) -> String {
            value.map(|value| format!("{label}{value}")).unwrap_or_default()
        }
        let parts = [
            part(" on the ", self.side),
            part(" in ", self.function.as_ref()),
            part(" at ", self.place.as_ref()),
            part(", block ", self.block),
            part(", thread ", self.thread),
            part(", reason ", self.reason.as_ref()),
            part(", signal ", self.signal.as_ref()),
            part(", returning ", self.returns.as_ref()),
        ];
        write!(f, "a stop{}", parts.concat())
    }
}
