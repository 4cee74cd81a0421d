//! What is known of one answer of the debugger. The triggers of known defects are held against it.
//!
//! A live session can ask for most of this, a generated program knows it, and a log tells only a
//! part. What nobody has found out stays unknown, which is not the same as false.

use serde::{Deserialize, Serialize};
use strum::{Display, VariantArray};

use super::FactSet;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Circumstances {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub act: Option<Act>,
    /// As it is typed at the prompt with no abbreviation, or as a line of GDB/MI.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
    /// What is read, or the left side of an assignment.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expression: Option<String>,
    /// The kind of the variable from which the expression starts: a pointer for `*slot`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kind: Option<ValueKind>,
    /// That variable's type, as `whatis` prints it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub type_name: Option<String>,
    /// Where that variable is kept.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub storage: Option<Storage>,
    /// A fact that is absent is unknown.
    #[serde(skip_serializing_if = "FactSet::is_empty")]
    pub facts: FactSet,
    /// The value with no `$1 =` before it, or the error, or all the lines that the command printed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub answer: Option<String>,
    /// Whether the answer differs from the truth. A user's expectation is not the truth.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub is_wrong: Option<bool>,
}

impl Circumstances {
    pub fn of(act: Act) -> Self {
        Self { act: Some(act), ..Self::default() }
    }

    /// `None` leaves the fact as it was.
    pub fn with(mut self, fact: Fact, holds: impl Into<Option<bool>>) -> Self {
        self.facts.extend(holds.into().map(|holds| (fact, holds)));
        self
    }

    #[inline]
    pub fn holds(&self, fact: Fact) -> Option<bool> {
        self.facts.get(fact)
    }
}

/// What the debugger was asked to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display)]
#[serde(rename_all = "kebab-case")]
pub enum Act {
    /// `print`, or one variable of `info locals` or of a frame's arguments.
    #[strum(to_string = "a value is read")]
    Read,
    #[strum(to_string = "a value is assigned")]
    Assign,
    /// Also the search for a frame by its function.
    #[strum(to_string = "the stack is listed")]
    Backtrace,
    /// `run` or `continue`.
    #[strum(to_string = "the program runs to a stop")]
    Resume,
    #[strum(to_string = "`next` is used")]
    Next,
    /// `step`, `finish`, `advance` or `until`.
    #[strum(to_string = "`step`, `finish` or `advance` is used")]
    Step,
    #[strum(to_string = "the focus is switched")]
    Focus,
    #[strum(to_string = "the debugger attaches")]
    Attach,
    #[strum(to_string = "a core dump is opened")]
    OpenCore,
    /// The program runs with no debugger, and its output or exit code is the answer.
    #[strum(to_string = "the program runs by itself")]
    RunAlone,
    #[strum(to_string = "another command is given")]
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display)]
#[serde(rename_all = "kebab-case")]
pub enum ValueKind {
    #[strum(to_string = "a `bool`")]
    Bool,
    #[strum(to_string = "an 8-bit integer")]
    Int8,
    #[strum(to_string = "a 16-bit integer")]
    Int16,
    #[strum(to_string = "a 32-bit integer")]
    Int32,
    /// Also a wider one.
    #[strum(to_string = "a 64-bit integer")]
    Int64,
    #[strum(to_string = "a 16-bit float")]
    Half,
    #[strum(to_string = "a `float`")]
    Float,
    #[strum(to_string = "a `double`")]
    Double,
    #[strum(to_string = "an enum")]
    Enum,
    /// A pointer to characters.
    #[strum(to_string = "a `char *`")]
    Text,
    #[strum(to_string = "a pointer")]
    Pointer,
    #[strum(to_string = "a reference")]
    Reference,
    /// Also a class, a union or a vector type.
    #[strum(to_string = "a struct")]
    Struct,
    #[strum(to_string = "an array")]
    Array,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display)]
#[serde(rename_all = "kebab-case")]
pub enum Storage {
    #[strum(to_string = "in a register")]
    Register,
    #[strum(to_string = "in local memory")]
    Local,
    #[strum(to_string = "in shared memory")]
    Shared,
    #[strum(to_string = "in global memory")]
    Global,
    #[strum(to_string = "in constant memory")]
    Constant,
    #[strum(to_string = "a kernel's parameter")]
    Parameter,
}

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    Display,
    VariantArray,
)]
#[serde(rename_all = "kebab-case")]
pub enum Fact {
    // The session.
    #[strum(to_string = "the focus is on the device")]
    Device,
    #[strum(to_string = "the target is a GPU core dump")]
    CoreDump,
    #[strum(to_string = "the commands come over GDB/MI")]
    Mi,
    #[strum(to_string = "the kernel was built with `-lineinfo` and no `-G`")]
    Optimised,
    #[strum(to_string = "the program has forked since its first kernel")]
    AfterFork,
    #[strum(to_string = "the session has run a program")]
    AfterRun,
    #[strum(to_string = "the session has opened a core dump")]
    AfterCoreDump,
    #[strum(to_string = "a debugger was attached before")]
    AfterAttach,
    #[strum(to_string = "other debuggers use the GPU")]
    SharedGpu,
    #[strum(to_string = "`break_on_launch` is on")]
    BreakOnLaunch,
    #[strum(to_string = "`value_extrapolation` is on")]
    Extrapolation,
    #[strum(to_string = "core dumps are written with `skip_abort`")]
    SkipAbort,
    #[strum(to_string = "the kernel was launched in clusters")]
    Clusters,

    // The selected frame, and the frames within it. An inlined call needs no unwinding.
    #[strum(to_string = "the frame is a caller's")]
    Caller,
    #[strum(to_string = "the frame stands in an inlined call")]
    AroundInlined,
    #[strum(to_string = "a function that the frame has called stands in inlined code")]
    InlinedCallee,
    #[strum(to_string = "a function that the frame has called aligns its stack")]
    AlignedCallee,
    #[strum(to_string = "the frame is above a failed assert")]
    AboveAssert,
    #[strum(to_string = "the backtrace has as many frames as it should")]
    EveryFrame,

    // The variable.
    #[strum(to_string = "the variable hides another of its name")]
    Shadowing,
    #[strum(to_string = "the variable is assigned more than once")]
    Reassigned,
    #[strum(to_string = "a local pointer or reference leads to the variable")]
    Referenced,
    #[strum(to_string = "the variable was made from a narrower one")]
    Widened,
    #[strum(to_string = "nothing reads the variable any more")]
    Dead,
    #[strum(to_string = "the expression names a bit-field")]
    BitField,
    #[strum(to_string = "the expression names an inherited member")]
    Inherited,
    #[strum(to_string = "the expression leads into shared memory")]
    IntoShared,
    #[strum(to_string = "the variable is in a namespace")]
    InNamespace,
    #[strum(to_string = "the expression names a static member")]
    StaticMember,
    #[strum(to_string = "the variable is a name of a structured binding")]
    StructuredBinding,
    #[strum(to_string = "the variable is a member of a parameter pack")]
    PackMember,
    #[strum(to_string = "the answer is not a copy of that for the pack's first member")]
    UnlikeFirstMember,
    #[strum(to_string = "the name is that of a template's parameter")]
    TemplateParameter,
    #[strum(to_string = "the function returns the variable")]
    Returned,
    #[strum(to_string = "the frame is a lambda's")]
    InLambda,
    #[strum(to_string = "the program goes on with the old value")]
    AssignmentLost,
    #[strum(to_string = "another variable of the thread has changed too")]
    OtherVariableChanged,

    // The breakpoints, and the stop.
    #[strum(
        to_string = "a breakpoint with a condition on `threadIdx` or its kin was set before its kernel was loaded"
    )]
    EarlyCondition,
    #[strum(to_string = "a breakpoint on a line was set before its kernel was loaded")]
    EarlyLineBreak,
    #[strum(to_string = "the program has run past the stop that was due")]
    StopMissed,
    #[strum(to_string = "the stop is on the host")]
    HostStop,
    #[strum(to_string = "a CUDA exception is due")]
    ExceptionDue,
    #[strum(to_string = "the last step has moved the focus to another thread")]
    FocusMoved,
    #[strum(to_string = "the last `next` has stopped in a deeper call of its function")]
    DeeperCall,
    #[strum(to_string = "the debugger hangs")]
    Hang,
    #[strum(to_string = "the debugger dies")]
    Crash,
}
