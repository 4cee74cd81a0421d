//! A program as text, with what the judge must know of each probe in it.

use std::collections::BTreeMap;

use warpcheck_core::model::{Fault, Moment};

use super::tree::{Form, Id, Memory, Place, Session, Style};
use super::types::{Scalar, Type};

/// The name of every program's kernel.
pub const KERNEL: &str = "kernel";
/// The parameter by which a recursive function counts down. Its probes print it first.
pub const DEPTH: &str = "depth";
/// The debugger's name for the value that it has printed last, which `finish` sets.
pub const LAST_VALUE: &str = "$";
/// The debugger's setting that stops at the start of a kernel.
pub const BREAK_ON_LAUNCH: &str = "cuda break_on_launch";

/// How many threads a warp has.
pub const WARP: u32 = 32;

/// How a program is built, and so what can be asked of it.
#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Build {
    /// With -G: values, stops and stacks
    Debug,
    /// With -O3 -lineinfo: lines and stacks
    Lines,
    /// The same logic for the host, which needs no GPU
    Host,
}

#[derive(Clone, Debug)]
pub struct Listing {
    pub build: Build,
    pub session: Session,
    pub blocks: u32,
    /// In each block.
    pub threads: u32,
    pub text: String,
    pub has_extended_lambda: bool,
    /// By line.
    pub probes: BTreeMap<u32, Probe>,
    /// The variable of each assignment.
    pub assigned: Vec<Id>,
    /// What the reducer wants to know, if the program is one of its candidates.
    pub question: Option<Question>,
}

/// Whether the probes at `lines` show a fault of this signature. A session need stop nowhere else.
#[derive(Clone, Debug)]
pub struct Question {
    pub lines: Vec<u32>,
    pub signature: String,
}

#[derive(Clone, Debug)]
pub struct Probe {
    pub statement: Id,
    pub function: Function,
    /// The function that the line before this one calls, if it is a call.
    pub follows_call_of: Option<Function>,
    /// Whether its function holds a variable for which the stack has to be aligned.
    pub is_in_aligned_code: bool,
    /// In the order in which they are printed.
    pub values: Vec<Probed>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Function {
    pub name: String,
    pub style: Style,
}

#[derive(Clone, Debug)]
pub struct Probed {
    /// What the debugger is asked for. The second member of the pack `p1` is `p1#1`.
    pub expression: String,
    /// The depth of a recursion and a return value have none.
    pub place: Option<Place>,
    pub scalar: Scalar,
    /// The type of its variable.
    pub of_type: Type,
    pub form: Form,
    /// Where a pointer or a reference leads, unless that is to a local variable.
    pub leads_into: Option<Memory>,
    pub is_writable: bool,
    /// Whether a statement assigns to its variable, before or after the probe.
    pub is_reassigned: bool,
    /// Whether a pointer or a reference is made to its variable.
    pub is_referenced: bool,
    /// Whether its variable hides another of the same name.
    pub is_shadowing: bool,
    /// Whether its variable has 16 bits, and begins as the copy of an 8-bit one.
    pub is_widened: bool,
}

impl Build {
    pub fn extension(self) -> &'static str {
        if self == Self::Host { "cpp" } else { "cu" }
    }

    pub fn side(self) -> &'static str {
        if self == Self::Host { "host" } else { "device" }
    }
}

impl Listing {
    /// Whether a breakpoint on the kernel's name will not do. In an optimised build it meets
    /// `optimised-kernel-breaks-on-host`, and an extended lambda gives the kernel two names.
    pub fn stops_on_launch(&self) -> bool {
        self.build == Build::Lines || self.has_extended_lambda
    }

    /// The steps of a scenario that stop at the start of the kernel, and leave no breakpoint.
    pub fn steps_to_kernel(&self) -> [String; 3] {
        let run = format!("run = true, stops = {{ on = \"{}\" }}", self.build.side());
        let on_launch = |kernels| format!("set = \"{BREAK_ON_LAUNCH} {kernels}\"");
        match self.stops_on_launch() {
            true => [on_launch("application"), run, on_launch("none")],
            false => [format!("break = \"{KERNEL}\""), run, "delete-breakpoints = true".into()],
        }
    }

    /// What its session does. An optimised build has only stacks to show, and a `host` build writes
    /// no GPU core dump.
    pub fn session(&self) -> Session {
        match (self.build, self.session) {
            (Build::Lines, _) | (Build::Host, Session::CoreDump) => Session::Reading,
            (_, session) => session,
        }
    }

    /// The number in the grid of the thread that `at` is about.
    pub fn thread_of(&self, at: &Moment) -> u32 {
        at.block * self.threads + at.thread
    }

    pub fn moment(&self, thread: u32, visit: usize, line: u32) -> Moment {
        let (block, thread) = (thread / self.threads, thread % self.threads);
        Moment { line, block, thread, visit, ..Moment::default() }
    }

    /// The probe that tells the values of `frame`. A caller's is on the line after its call.
    pub fn probe_of(&self, at: &Moment, frame: usize) -> Option<&Probe> {
        self.probes.get(&if frame == 0 { at.line } else { at.stack.get(frame)? + 1 })
    }

    /// How often it is assigned or printed.
    pub fn uses_of(&self, variable: Id) -> usize {
        let printed = self
            .probes
            .values()
            .flat_map(|probe| &probe.values)
            .filter_map(|it| Some(it.place?.variable));
        printed.chain(self.assigned.iter().copied()).filter(|it| *it == variable).count()
    }

    pub fn value_of(&self, fault: &Fault) -> Option<&Probed> {
        let values = &self.probe_of(&fault.at, fault.at.frame)?.values;
        values.iter().find(|probed| Some(&probed.expression) == fault.expression.as_ref())
    }
}

impl Probed {
    pub fn new(expression: String, of_type: Type, scalar: Scalar) -> Self {
        Self {
            expression,
            place: None,
            scalar,
            of_type,
            form: Form::Local,
            leads_into: None,
            is_writable: false,
            is_reassigned: false,
            is_referenced: false,
            is_shadowing: false,
            is_widened: false,
        }
    }

    /// What it is counted under, such as `8-bit`, `pointer-to-shared` or `member`.
    pub fn kind(&self) -> String {
        let kind = self.of_type.kind();
        match self.leads_into {
            _ if self.form != Form::Local => self.form.to_string(),
            _ if !self.of_type.is_indirect() => kind.into(),
            Some(memory) => format!("{kind}-to-{memory}"),
            None => format!("{kind}-to-local"),
        }
    }

    /// Whether the debugger takes its expression at a stop. Those that it does not take come last.
    pub fn has_name(&self) -> bool {
        !matches!(self.form, Form::PackMember | Form::ReturnValue)
    }

    /// The name of its pack, and its place in that.
    pub fn in_pack(&self) -> Option<(&str, usize)> {
        let (name, place) = self.expression.split_once('#')?;
        Some((name, place.parse().ok()?))
    }

    /// GDB/MI shows only the address of a bare reference, so the debugger is asked for a sum. A small
    /// float is a struct and has no sum, so a reference to one gets no verdict.
    pub fn through_reference(self) -> Self {
        use Scalar::*;
        if !matches!(self.of_type, Type::Reference(_)) || self.scalar.is_small_float() {
            return self;
        }
        let scalar = if matches!(self.scalar, Bool | I8 | U8 | Enum) { I32 } else { self.scalar };
        Self { expression: format!("{} + 0", self.expression), scalar, ..self }
    }
}

impl Function {
    pub fn is_inlined(&self) -> bool {
        self.style == Style::Inlined
    }

    /// Whether a frame of this name can be the function's. Compilers spell the names of templates
    /// and of lambdas in many ways.
    pub fn is_called(&self, seen: &str) -> bool {
        let mut words = seen.split(|c: char| !c.is_alphanumeric());
        match self.style {
            Style::Lambda | Style::ExtendedLambda => true,
            Style::Operator => words.any(|word| word == "operator"),
            _ => words.any(|word| word == self.name),
        }
    }
}
