//! What a line can show about a session, other than the cause of a failure.

use serde::Deserialize;

use crate::catalogue::data::{self, Text};
use crate::catalogue::{Distro, Place};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Indicator {
    /// A word which shows that the text is about CUDA or a debugger.
    Topic,
    Distro(Distro),
    /// A compiler's command line.
    Nvcc,
    Started,
    Resumed,
    Exited,
    /// The terminal's echo of Ctrl-C.
    CtrlC,
    Interrupted,
    InterruptedInDriver,
    TimedOut,
    /// A breakpoint is set or hit. Its number follows.
    Breakpoint,
    /// An MI record that describes a breakpoint.
    BreakpointRecord,
    /// MI reports that a breakpoint was hit. Its number follows.
    BreakpointHit,
    BreakOnLaunch,
    StoppedInMain,
    /// A stop in the host code that nvcc generates to launch a kernel.
    InLaunchStub,
    KernelStop,
    /// A kernel's frame with no arguments.
    BareKernel,
    NoSymbols,
    NoKernel,
    KernelFault,
    /// The program crashed in host code, did not load, or launched its kernel wrongly.
    ProgramFault,
    FailedCall,
    /// The shell's report of a process that died.
    ShellCrash,
    /// The path of a loaded library follows.
    LibraryLoaded,
    TmpdirHint,
    /// The line that records a finding in a transcript. The cause id follows.
    Recorded,

    /// The text names cuda-gdb, or has a line that only cuda-gdb prints.
    CudaGdb,
    /// cuda-gdb's first line, which holds or precedes its version.
    Banner,
    /// The line of `nvcc --version` that holds its version.
    CompilerBanner,
    /// The driver's version follows.
    DriverBanner,
    /// cuda-gdb's path, whose folder may name its version.
    InToolkit,
    /// The first line of any gdb.
    PlainGdb,
    /// The debugger is to reach a server.
    Remote,
    /// An editor or the debugger found no code for a breakpoint.
    Unbound,
    ExitedNormally,
    /// A backtrace, or a table of the GPU's kernels or threads.
    Backtrace,
    PrintedValue,
    PrintedNoValue,
    Forked,
    AlreadyTraced,
    /// A debugger that was refused its attach goes on to ask for a backtrace.
    NoStack,
    /// A library that provokes CUDA errors, to learn what the GPU can run.
    ProbingLibrary,
    /// An error that only the program's own bug causes.
    OwnError,
    /// A crash of the host code inside libcuda.
    FaultInDriver,
    /// The program was ended, and the tool did not see why.
    ProgramDied,
    /// The program says that its checks passed.
    Passed,

    /// A flag that asks for device debug information.
    DeviceDebugBuild,
    /// Any other sign of a debug build.
    DebugBuild,
    /// The compiler refuses the source itself.
    SourceError,

    Sanitizer,
    SanitizerStarted,
    SanitizerClean,
    /// The sanitizer found a fault in the program.
    SanitizerReport,
    /// The program ended before the sanitizer saw a CUDA call.
    NothingChecked,
    /// The same, and the program printed nothing either.
    NothingRan,

    /// A line after which its writer cannot go on.
    Fatal,
    /// A line that opens as the debugger's errors do.
    Error,
    /// A line with any word of failure in it.
    Complaint,

    Place(Place),
    /// The user has done what the fixes advise in these words.
    Tried(#[serde(deserialize_with = "data::text")] Text),
}

impl Indicator {
    /// Whether it says the same wherever and however often it occurs.
    pub fn counts_once(self) -> bool {
        use Indicator::*;
        matches!(
            self,
            Topic
                | Distro(_)
                | Place(_)
                | CudaGdb
                | Sanitizer
                | Remote
                | ProbingLibrary
                | DebugBuild
                | DeviceDebugBuild
        )
    }
}
