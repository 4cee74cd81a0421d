//! The lines that show how far a session got, in plain text and in MI.

use super::Guard::{After, Before, NotAfter, NotBefore};
use super::{Meaning, Message, means};
use crate::catalogue::Distro;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sign {
    /// A word that makes a text worth reading.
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
    /// A breakpoint's number follows: it is set or hit.
    Breakpoint,
    /// An MI record that describes a breakpoint.
    BreakpointRecord,
    /// The number of a breakpoint follows, which MI reports as hit.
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
    /// A finding's record in a transcript. Its cause follows.
    Recorded,
}

const fn shows(sign: Sign, phrases: &'static [&'static str]) -> Message {
    means(Meaning::Shows(sign), phrases)
}

#[rustfmt::skip]
pub static MESSAGES: &[Message] = &[
    shows(Sign::Topic, &["cuda", "libcuda", "cudbg", "gdb", "nvidia", "nvcc", "nvrm:", "ptrace:"]),
    shows(Sign::Distro(Distro::Debian), &["Debian GNU/Linux", "/nvidia/current/"]),
    shows(Sign::Distro(Distro::Ubuntu), &["ubuntu"]),
    shows(Sign::Distro(Distro::Fedora), &["fedora", "Red Hat Enterprise", "Rocky Linux", "sudo dnf"]),
    shows(Sign::Distro(Distro::Suse), &["opensuse", "zypper"]),
    shows(Sign::Distro(Distro::Arch), &["Arch Linux", "pacman -", "manjaro"]),
    shows(Sign::Distro(Distro::Nix), &["/nix/store/", "nixos"]),
    shows(Sign::Nvcc, &["nvcc"]).only(&[Before(200, &[".cu"])]),

    shows(Sign::Started, &[
        "Starting program:", "[Thread debugging using", "Attaching to process",
        "Remote debugging using", "=thread-group-started",
    ]),
    shows(Sign::Resumed, &["Continuing.", "^running"]),
    shows(Sign::Exited, &[
        ") exited normally]", ") exited with code", "Program exited normally",
        "Program exited with code", "reason=exited",
    ]),
    shows(Sign::CtrlC, &["^C"]).only(&[NotBefore(8, &["onnected"])]),
    shows(Sign::Interrupted, &["received signal SIGINT", "signal-name=SIGINT"]),
    shows(Sign::InterruptedInDriver, &["received signal SIGINT"]).only(&[Before(400, &["/libcuda"])]),
    shows(Sign::TimedOut, &["# timeout", "exit code 124", "status 124", "DUE TO TIME LIMIT"]),

    shows(Sign::Breakpoint, &["Breakpoint"]),
    shows(Sign::BreakpointRecord, &["bkpt={number="]),
    shows(Sign::BreakpointHit, &["bkptno="]),
    shows(Sign::BreakOnLaunch, &["break_on_launch application", "break_on_launch all", "--break-on-launch"]),
    shows(Sign::StoppedInMain, &[", main (", "func=main,args="]),
    shows(Sign::InLaunchStub, &["__global__", "__device_stub_"]),

    shows(Sign::KernelStop, &[
        "[Switching focus to CUDA kernel", "[Switching to CUDA Kernel",
        "[Current focus set to CUDA kernel", "CUDA thread hit", "CudaFocus={device=",
        "received signal CUDA_EXCEPTION_",
    ]),
    // A frame shows its launch as `<<<(1,1,1),(32,1,1)>>>`, which source code hardly does.
    shows(Sign::KernelStop, &[")>>> ("]).only(&[After(40, &["<<<("]), After(24, &["),("])]),
    shows(Sign::BareKernel, &[")>>> ()"]).only(&[After(40, &["<<<("])]),
    shows(Sign::NoSymbols, &[
        "No symbol table info available", "No symbol table is loaded", "No locals.",
        "in current context", "no line number information",
    ]),
    shows(Sign::NoKernel, &[
        "Focus not set on any active CUDA kernel", "Focus is not set on any active CUDA kernel",
        "No CUDA kernels.", "No CUDA threads.", "Command requires CUDA focus",
    ]),

    shows(Sign::KernelFault, &["signal CUDA_EXCEPTION_", "signal-name=CUDA_EXCEPTION_", "CUDA Exception:"]),
    shows(Sign::ProgramFault, &["SIGSEGV", "SIGABRT", "SIGFPE", "SIGBUS", "SIGILL"])
        .only(&[After(12, &["signal"])]),
    shows(Sign::ProgramFault, &[
        "error while loading shared libraries", "API error detected: cudaLaunch",
        "API error detected: cuLaunch", "invalid configuration argument",
        "too many resources requested for launch",
    ]),
    shows(Sign::FailedCall, &["API error detected"]),
    shows(Sign::ShellCrash, &["Segmentation fault", "Aborted (core dumped)", "Bus error (core dumped)"])
        .only(&[NotAfter(16, &["sigsegv,", "signal:", "signal-meaning="])]),
    shows(Sign::LibraryLoaded, &["=library-loaded,id="]),
    shows(Sign::Recorded, &["# warpcheck found"]),
    shows(Sign::TmpdirHint, &["temporary directory is mounted with write and exec"]),
];
