//! A program as text, with what the judge must know of each probe in it.

use std::collections::BTreeMap;

use warpcheck_core::model::{Fault, Moment};

use super::tree::{Id, Place};
use super::types::Scalar;

/// The name of every program's kernel.
pub const KERNEL: &str = "kernel";
/// The parameter by which a recursive function counts down. Its probes print it first.
pub const DEPTH: &str = "depth";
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
    pub blocks: u32,
    /// In each block.
    pub threads: u32,
    pub text: String,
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
    pub is_inlined: bool,
    pub is_lambda: bool,
    pub is_recursive: bool,
}

#[derive(Clone, Debug)]
pub struct Probed {
    /// What the debugger is asked for.
    pub expression: String,
    /// The depth of a recursion has none.
    pub place: Option<Place>,
    pub scalar: Scalar,
    /// Such as `8-bit` or `pointer-to-shared`.
    pub kind: String,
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

    /// The steps of a scenario that stop at the start of the kernel, and leave no breakpoint. In an
    /// optimised build, one on the kernel's name would meet `optimised-kernel-breaks-on-host`.
    pub fn steps_to_kernel(self) -> [String; 3] {
        let run = format!("run = true, stops = {{ on = \"{}\" }}", self.side());
        let on_launch = |kernels| format!("set = \"{BREAK_ON_LAUNCH} {kernels}\"");
        match self {
            Self::Lines => [on_launch("application"), run, on_launch("none")],
            _ => [format!("break = \"{KERNEL}\""), run, "delete-breakpoints = true".into()],
        }
    }
}

impl Listing {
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
    pub fn new(expression: String, scalar: Scalar, kind: &str) -> Self {
        let (place, is_reassigned, is_referenced, is_shadowing, is_widened) = Default::default();
        let kind = kind.into();
        Self {
            expression,
            place,
            scalar,
            kind,
            is_reassigned,
            is_referenced,
            is_shadowing,
            is_widened,
        }
    }

    /// GDB/MI shows only the address of a bare reference, so the debugger is asked for a sum. A small
    /// float is a struct and has no sum, so a reference to one gets no verdict.
    pub fn through_reference(self) -> Self {
        use Scalar::*;
        if !self.kind.starts_with("reference") || self.scalar.is_small_float() {
            return self;
        }
        let scalar = if matches!(self.scalar, Bool | I8 | U8 | Enum) { I32 } else { self.scalar };
        Self { expression: format!("{} + 0", self.expression), scalar, ..self }
    }
}

impl Function {
    /// Whether a frame of this name can be the function's. Compilers spell the names of templates
    /// and of lambdas in many ways.
    pub fn is_called(&self, seen: &str) -> bool {
        let mut words = seen.split(|c: char| !c.is_alphanumeric());
        self.is_lambda || words.any(|word| word == self.name)
    }
}
