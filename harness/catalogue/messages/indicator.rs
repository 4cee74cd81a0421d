//! What a line can show about a session, other than the cause of a failure.

use crate::catalogue::Distro;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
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
}
