//! The typed values that the debugger answers with, and how they are read from MI records.

use std::collections::BTreeMap;
use std::fmt;

use warpcheck_core::mi::Fields;

use super::reply::Reply;
use super::sanitizer::SanitizerLog;
use crate::agent::{DeviceCode, Status};
use crate::scenario::{Coordinates, ExpectedStop, Frame, Side, SourceLine, without_abi_tags};
use crate::stops::StoredStop;

/// The answer to one step.
#[derive(Clone, Debug)]
pub enum Answer {
    /// The debugger accepted a command that returns nothing.
    Done,
    /// There is no number if the debugger has accepted a breakpoint and set none.
    Breakpoint {
        location: String,
        number: Option<u32>,
    },
    Stop(Box<Stop>),
    /// Absent when the focus is on the host.
    Focus(Option<Focus>),
    Value(Value),
    Variables(Vec<Variable>),
    /// The innermost frame first.
    Frames(Vec<Frame>),
    Rows(Vec<Row>),
    Reply(Box<Reply>),
    /// How a program that ran with no debugger ended.
    Exit(Status),
    /// What compute-sanitizer wrote, and how it ended.
    Sanitized(Box<SanitizerLog>, Status),
    DeviceCode(Result<DeviceCode, String>),
    /// The key of a stop, and its core.
    Saved(Box<(String, StoredStop)>),
    Output {
        is_found: bool,
        last_lines: Vec<String>,
    },
}

/// The value of an expression or a variable.
#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    /// As cuda-gdb prints it.
    Printed(String),
    /// The debugger answered with this error.
    Refused(String),
    /// The answer held no value.
    Absent,
}

impl Value {
    pub fn read(fields: &Fields) -> Self {
        fields.text("value").map_or(Self::Absent, |text| Self::Printed(text.to_owned()))
    }

    pub fn printed(&self) -> Option<&str> {
        match self {
            Self::Printed(text) => Some(text),
            _ => None,
        }
    }

    /// The value or the error.
    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Printed(text) | Self::Refused(text) => Some(text),
            Self::Absent => None,
        }
    }

    /// Whether the debugger read all of the value. It prints a remark in place of what it could not.
    pub fn is_available(&self) -> bool {
        let remarks = ["<optimized out>", "<unavailable>", "<error", "<not saved>"];
        matches!(self, Self::Printed(text) if !remarks.iter().any(|remark| text.contains(remark)))
    }
}

/// A local variable or an argument.
#[derive(Clone, Debug)]
pub struct Variable {
    pub name: String,
    pub value: Value,
}

/// One row of an `info cuda` table: the text of each cell, by its column's name.
pub type Row = BTreeMap<String, String>;

/// The device thread that commands apply to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Focus {
    pub kernel: Option<u32>,
    pub block: Coordinates,
    pub thread: Coordinates,
}

impl Focus {
    /// From a stop, or from the answer to `-cuda-focus-query`. cuda-gdb 12.4 answers that query
    /// with a sentence in place of fields.
    pub fn read(fields: &Fields) -> Option<Self> {
        let part = |field: &str, word: &str| match fields.group("CudaFocus") {
            Some(focus) => focus.text(field),
            None => Some(fields.text("")?.split_once(word)?.1),
        };
        Some(Self {
            kernel: part("kernel", "kernel ").and_then(|text| text.split(',').next()?.parse().ok()),
            block: Coordinates::parse(part("blockIdx", "block ")?)?,
            thread: Coordinates::parse(part("threadIdx", "thread ")?)?,
        })
    }
}

/// As cuda-gdb's commands take it, such as `block (1,0,0) thread (6,0,0)`.
impl fmt::Display for Focus {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.kernel.iter().try_for_each(|kernel| write!(f, "kernel {kernel} "))?;
        write!(f, "block {} thread {}", self.block, self.thread)
    }
}

pub fn read_frame(fields: &Fields) -> Frame {
    let function = fields.text("func").unwrap_or("??");
    // nvcc puts static functions into a namespace whose name holds a hash of the build.
    let in_namespace = function.strip_prefix("_INTERNAL_").and_then(|rest| rest.split_once("::"));
    let function = in_namespace.map_or(function, |(_, name)| name);
    // A host function's name may end in its parameters' types, which are dropped. The arguments
    // of a template are kept.
    let parameters = function.rfind('(').filter(|_| function.ends_with(')'));
    let at = || {
        let mut line = SourceLine::new(fields.text("file")?, fields.text("line")?.parse().ok()?);
        line.file.path = fields.text("fullname").unwrap_or(&line.file.path).to_owned();
        Some(line)
    };
    Frame {
        function: without_abi_tags(&function[..parameters.unwrap_or(function.len())]),
        at: at(),
        path: fields.text("fullname").or(fields.text("file")).map(str::to_owned),
    }
}

/// A stop, as the debugger reports it. The end of the program is a stop too.
#[derive(Clone, Debug, Default)]
pub struct Stop {
    pub reason: Option<String>,
    pub signal: Option<String>,
    /// The signal with which the debugger or warpcheck stopped the program, if one of them did.
    pub own_signal: Option<String>,
    pub exit_code: Option<i32>,
    /// Only a stop in device code has a focus.
    pub focus: Option<Focus>,
    /// Whether the frame says `arch="m68k"`, as frames in device code do.
    pub has_device_frame: bool,
    pub frame: Option<Frame>,
    /// The names of the frame's arguments.
    pub arguments: Vec<String>,
    pub return_value: Option<String>,
    pub breakpoint: Option<u32>,
    /// The last line that the program wrote before the stop.
    pub last_output: Option<String>,
}

impl Stop {
    pub fn read(fields: &Fields) -> Self {
        let text = |name| fields.text(name).map(str::to_owned);
        let frame = fields.group("frame");
        let arguments = frame.into_iter().flat_map(|frame| frame.rows("args"));
        let exited_normally = fields.text("reason") == Some("exited-normally");
        let exit_code = fields.text("exit-code").and_then(|code| i32::from_str_radix(code, 8).ok());
        Self {
            reason: text("reason"),
            // cuda-gdb reports its own stops, such as the one at a launch, as "signal 0".
            signal: text("signal-name").filter(|signal| signal != "0"),
            exit_code: exit_code.or(exited_normally.then_some(0)),
            focus: Focus::read(fields),
            has_device_frame: frame.and_then(|frame| frame.text("arch")) == Some("m68k"),
            frame: frame.map(read_frame),
            arguments: arguments.filter_map(|one| Some(one.text("name")?.to_owned())).collect(),
            return_value: text("return-value"),
            breakpoint: fields.text("bkptno").and_then(|number| number.parse().ok()),
            ..Self::default()
        }
    }

    pub fn has_exited(&self) -> bool {
        self.reason.as_ref().is_some_and(|reason| reason.starts_with("exited"))
    }

    /// Whether the program has been stopped by a signal that would have ended it on the host.
    pub fn is_host_crash(&self) -> bool {
        let fatal = ["SIGABRT", "SIGBUS", "SIGFPE", "SIGILL", "SIGSEGV"];
        self.focus.is_none()
            && self.frame.is_some()
            && self.signal.as_deref().is_some_and(|it| fatal.contains(&it))
    }

    pub fn is_breakpoint_with_no_frame(&self) -> bool {
        self.breakpoint.is_some() && self.frame.is_none()
    }

    /// For a stop that the debugger or warpcheck brought about, whose reason and signal differ by
    /// release. An exit, or a signal that is not one of `own_signals`, is still reported.
    pub fn caused_by_us(mut self, own_signals: &[&str]) -> Self {
        if !self.has_exited() {
            self.own_signal = self.signal.take_if(|signal| own_signals.contains(&signal.as_str()));
            self.reason = None;
        }
        self
    }

    /// The expectation that this stop meets in every detail.
    pub fn in_full(&self) -> ExpectedStop {
        let side = if self.focus.is_some() { Side::Device } else { Side::Host };
        ExpectedStop {
            function: self.frame.as_ref().map(|frame| frame.function.clone()),
            at: self.frame.as_ref().and_then(|frame| frame.at.clone()),
            side: (!self.has_exited()).then_some(side),
            reason: self.reason.clone(),
            signal: self.signal.clone(),
            block: self.focus.map(|focus| focus.block),
            thread: self.focus.map(|focus| focus.thread),
            returns: self.return_value.clone(),
            breakpoint: self.breakpoint,
        }
    }
}

impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match (self.exit_code, &self.signal) {
            (Some(code), _) => {
                write!(f, "the program's end, with exit code {code}")?;
                self.last_output.iter().try_for_each(|line| write!(f, ", after `{line}`"))
            }
            (_, Some(signal)) if self.has_exited() => write!(f, "the program's end, by {signal}"),
            _ => self.in_full().fmt(f),
        }
    }
}
