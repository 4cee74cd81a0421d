//! One step of a scenario, with its markers resolved.

mod source_line;

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use warpcheck_core::support::LazyRegex;

pub use self::source_line::{Namesakes, SourceLine};
use super::{ExpectedValue, ReleaseRange};
use crate::stops::{OpenStop, SaveStop};

#[derive(Clone, Debug)]
pub struct Step {
    /// The step in words, such as `print i`.
    pub title: String,
    pub action: Action,
    /// The line of a breakpoint that the scenario gives by a marker.
    pub marked_line: Option<SourceLine>,
    pub stops: Option<ExpectedStop>,
    /// Text that the program must have written by the step's end.
    pub output: Option<String>,
    /// The step's own time limit, in place of the usual one.
    pub deadline: Option<Duration>,
    pub reply: ExpectedReply,
    pub releases: ReleaseRange,
    /// The proof of device code that this step can give. One such step must give it.
    pub proves: Option<Proof>,
    /// Whether the scenario says that no stored stop can judge this step.
    pub needs_live_program: bool,
    /// The ids of its checks, if it was taken out of a longer scenario that numbered them.
    pub check_ids: Vec<String>,
}

/// What a pass of a scenario that needs a GPU proves about device code.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Proof {
    /// A right value was read on the device.
    #[default]
    Values,
    /// The program stopped on the device at the right line, or the sanitizer reported that line.
    Lines,
}

/// What the debugger must and must not write during a step.
#[derive(Clone, Debug, Default)]
pub struct ExpectedReply {
    pub shows: Option<LazyRegex>,
    pub warns: Option<LazyRegex>,
    pub hides: Option<LazyRegex>,
    /// The error with which it must refuse the command.
    pub refused: Option<LazyRegex>,
    pub is_well_formed: bool,
}

impl Step {
    pub fn new(title: impl Into<String>, action: Action, stops: Option<ExpectedStop>) -> Self {
        Self {
            title: title.into(),
            action,
            marked_line: None,
            stops,
            output: None,
            deadline: None,
            reply: ExpectedReply::default(),
            releases: ReleaseRange::default(),
            proves: None,
            needs_live_program: false,
            check_ids: Vec::new(),
        }
    }

    /// The files that this step must tell apart.
    pub fn namesakes(&self) -> impl Iterator<Item = &Namesakes> {
        let of_action: Vec<_> = match &self.action {
            Action::Frame(frame) => frame.at.iter().collect(),
            Action::Backtrace(frames) => frames.iter().flat_map(|frame| &frame.at).collect(),
            Action::Sanitize(run) => run.reports.iter().flat_map(|report| &report.at).collect(),
            _ => Vec::new(),
        };
        let of_stop = self.stops.iter().flat_map(|stop| &stop.at);
        let lines = of_action.into_iter().chain(of_stop).chain(&self.marked_line);
        lines.filter_map(|line| line.file.namesakes.as_deref())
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
    Print { expression: String, is: ExpectedValue },
    Variables(BTreeMap<String, ExpectedValue>),
    Backtrace(Vec<Frame>),
    Frame(Frame),
    List { table: Table, rows: Option<usize>, row: BTreeMap<String, String> },
    Console(String),
    Mi(String),
    Launch,
    WaitProgram { exit_code: Option<i32> },
    Attach,
    Detach,
    Interrupt,
    Serve,
    OpenCore(String),
    Sanitize(Sanitize),
    DeviceDebugInfo,
    RequirePython,
    // No scenario file has these two. They are added to its steps for stored stops.
    OpenStop(OpenStop),
    SaveStop(SaveStop),
}

impl Action {
    /// Whether the action is known to leave the program, the focus and the frame as they are.
    pub fn only_reads(&self) -> bool {
        const CONSOLE: &str =
            "backtrace bt disassemble info list output p print printf ptype show whatis x";
        const MI: &str = "-break-list -cuda-focus-query -cuda-info- -data-disassemble \
                          -data-evaluate- -data-list- -data-read- -stack-info- -stack-list- \
                          -thread-info -var-evaluate- -var-info- -var-list- -var-update";
        match self {
            Self::Console(command) if command.starts_with("python print(") => true,
            Self::Console(command) => {
                let first_word = command.trim().split([' ', '/']).next();
                CONSOLE.split(' ').any(|word| Some(word) == first_word)
            }
            Self::Mi(command) => MI.split(' ').any(|start| command.starts_with(start)),
            Self::Print { .. } | Self::Variables(_) | Self::Backtrace(_) => true,
            Self::List { .. } | Self::DeviceDebugInfo => true,
            _ => false,
        }
    }
}

/// A way to resume the program. Its word is the step's key, and also the end of its MI command.
#[derive(Clone, Copy, Debug, PartialEq, strum::Display, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Resume {
    Run,
    Continue,
    Next,
    Step,
    StepInstruction,
    Finish,
}

/// One of cuda-gdb's `info cuda` tables.
#[derive(Clone, Copy, Debug, PartialEq, strum::Display, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "lowercase")]
pub enum Table {
    Devices,
    Sms,
    Warps,
    Lanes,
    Kernels,
    Blocks,
    Threads,
    Contexts,
}

#[derive(Clone, Copy, Debug, PartialEq, strum::Display, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "kebab-case")]
pub enum SanitizerTool {
    Memcheck,
    Racecheck,
    Initcheck,
    Synccheck,
    /// memcheck, with its check for leaks switched on.
    LeakCheck,
}

/// One run of the program under compute-sanitizer.
#[derive(Clone, Debug)]
pub struct Sanitize {
    pub tool: SanitizerTool,
    /// These follow the scenario's own arguments.
    pub args: Vec<String>,
    /// With none, the run must be clean.
    pub reports: Option<ExpectedReport>,
    /// The file to which the first fault is dumped.
    pub core: Option<String>,
}

/// A fault that the sanitizer must report.
#[derive(Clone, Debug)]
pub struct ExpectedReport {
    /// Text of the report's first line.
    pub error: String,
    /// The report must name each of these lines.
    pub at: Vec<SourceLine>,
    pub thread: Option<Coordinates>,
}

/// Where and how the program must stop. A field that is `None` is not checked.
#[derive(Clone, Debug, Default)]
pub struct ExpectedStop {
    pub function: Option<String>,
    pub at: Option<SourceLine>,
    pub side: Option<Side>,
    pub reason: Option<String>,
    pub signal: Option<String>,
    pub block: Option<Coordinates>,
    pub thread: Option<Coordinates>,
    pub returns: Option<String>,
    /// The number of the breakpoint that the stop names.
    pub breakpoint: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Side {
    Host,
    Device,
}

/// A frame of the call stack.
#[derive(Clone, Debug, PartialEq)]
pub struct Frame {
    pub function: String,
    pub at: Option<SourceLine>,
    /// The whole path of the source file, in a frame that the debugger has shown.
    pub path: Option<String>,
}

impl Frame {
    /// Whether `seen` is this expected frame. An expected frame with no line matches any line.
    pub fn matches(&self, seen: &Frame) -> bool {
        is_function(&self.function, &seen.function) && (self.at.is_none() || self.at == seen.at)
    }
}

/// A function's name with no `[abi:...]`. Numba puts a hash of its settings there.
pub fn without_abi_tags(function: &str) -> String {
    let mut parts = function.split("[abi:");
    let name = parts.next().unwrap_or_default().to_owned();
    parts.fold(name, |name, part| name + part.split_once(']').map_or(part, |(_, rest)| rest))
}

/// Whether `seen` is the function `expected`. A plain name stands for every instance of a template.
pub fn is_function(expected: &str, seen: &str) -> bool {
    let expected = without_abi_tags(expected);
    let mut depth = 0;
    let outside_brackets = |c: &char| {
        depth += i32::from(*c == '<') - i32::from(*c == '>');
        depth == 0 && *c != '>'
    };
    let plain: String = seen.chars().filter(outside_brackets).collect();
    // An instance's name may begin with its return type.
    let is_instance = seen.ends_with('>') || seen.contains(">::");
    expected == seen || is_instance && plain.rsplit(' ').next() == Some(&expected)
}

impl fmt::Display for Frame {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.function)?;
        self.at.iter().try_for_each(|line| write!(f, " at {line}"))
    }
}

/// The x, y and z of a block or a thread.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Coordinates(pub [u32; 3]);

impl Coordinates {
    /// Parses the start of a text such as `(1,0,0), thread ...`.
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
            part(" at ", self.at.as_ref().map(SourceLine::location)),
            part(", block ", self.block),
            part(", thread ", self.thread),
            part(", reason ", self.reason.as_ref()),
            part(", breakpoint ", self.breakpoint),
            part(", signal ", self.signal.as_ref()),
            part(", returning ", self.returns.as_ref()),
        ];
        write!(f, "a stop{}", parts.concat())
    }
}
