//! The lines that show how far a session got, in plain text and in MI.

use super::Guard::{After, Before, NotAfter, NotBefore};
use super::Indicator;
use super::message::{Message, shows};
use crate::catalogue::Distro;

#[rustfmt::skip]
pub static MESSAGES: &[Message] = &[
    shows(Indicator::Topic, &["cuda", "libcuda", "cudbg", "gdb", "nvidia", "nvcc", "nvrm:", "ptrace:"]),
    shows(Indicator::Distro(Distro::Debian), &["Debian GNU/Linux", "/nvidia/current/"]),
    shows(Indicator::Distro(Distro::Ubuntu), &["ubuntu"]),
    shows(Indicator::Distro(Distro::Fedora), &["fedora", "Red Hat Enterprise", "Rocky Linux", "sudo dnf", "sudo yum"]),
    shows(Indicator::Distro(Distro::Suse), &["opensuse", "zypper"]),
    shows(Indicator::Distro(Distro::Arch), &["Arch Linux", "pacman -", "manjaro"]),
    shows(Indicator::Distro(Distro::Nix), &["/nix/store/", "nixos"]),
    shows(Indicator::Nvcc, &["nvcc"]).only(&[Before(200, &[".cu"])]),

    shows(Indicator::Started, &[
        "Starting program:", "[Thread debugging using", "Attaching to process",
        "Remote debugging using", "=thread-group-started",
    ]),
    shows(Indicator::Resumed, &["Continuing.", "^running"]),
    shows(Indicator::Exited, &[
        ") exited normally]", ") exited with code", "Program exited normally",
        "Program exited with code", "reason=exited",
    ]),
    shows(Indicator::CtrlC, &["^C"]).only(&[NotBefore(8, &["onnected"])]),
    shows(Indicator::Interrupted, &["received signal SIGINT", "signal-name=SIGINT"]),
    shows(Indicator::InterruptedInDriver, &["received signal SIGINT"]).only(&[Before(400, &["/libcuda"])]),
    shows(Indicator::TimedOut, &["# timeout", "exit code 124", "status 124", "DUE TO TIME LIMIT"]),

    shows(Indicator::Breakpoint, &["Breakpoint"]),
    shows(Indicator::BreakpointRecord, &["bkpt={number="]),
    shows(Indicator::BreakpointHit, &["bkptno="]),
    shows(Indicator::BreakOnLaunch, &["break_on_launch application", "break_on_launch all", "--break-on-launch"]),
    shows(Indicator::StoppedInMain, &[", main (", "func=main,args="]),
    shows(Indicator::InLaunchStub, &["__global__", "__device_stub_"]),

    shows(Indicator::KernelStop, &[
        "[Switching focus to CUDA kernel", "[Switching to CUDA Kernel",
        "[Current focus set to CUDA kernel", "CUDA thread hit", "CudaFocus={device=",
        "received signal CUDA_EXCEPTION_",
    ]),
    // A frame shows its launch as `<<<(1,1,1),(32,1,1)>>>`, a form that is rare in source code.
    shows(Indicator::KernelStop, &[")>>> ("]).only(&[After(40, &["<<<("]), After(24, &["),("])]),
    shows(Indicator::BareKernel, &[")>>> ()"]).only(&[After(40, &["<<<("])]),
    shows(Indicator::NoSymbols, &[
        "No symbol table info available", "No symbol table is loaded", "No locals.",
        "in current context", "no line number information",
    ]),
    shows(Indicator::NoKernel, &[
        "Focus not set on any active CUDA kernel", "Focus is not set on any active CUDA kernel",
        "No CUDA kernels.", "No CUDA threads.", "Command requires CUDA focus",
    ]),

    shows(Indicator::KernelFault, &["signal CUDA_EXCEPTION_", "signal-name=CUDA_EXCEPTION_", "CUDA Exception:"]),
    shows(Indicator::ProgramFault, &["SIGSEGV", "SIGABRT", "SIGFPE", "SIGBUS", "SIGILL"])
        .only(&[After(12, &["signal"])]),
    shows(Indicator::ProgramFault, &[
        "error while loading shared libraries", "API error detected: cudaLaunch",
        "API error detected: cuLaunch", "invalid configuration argument",
        "too many resources requested for launch",
    ]),
    shows(Indicator::FailedCall, &["API error detected", "Cuda Driver error detected"]),
    shows(Indicator::ShellCrash, &["Segmentation fault", "Aborted (core dumped)", "Bus error (core dumped)"])
        .only(&[NotAfter(16, &["sigsegv,", "signal:", "signal-meaning="])]),
    shows(Indicator::LibraryLoaded, &["=library-loaded,id="]),
    shows(Indicator::Recorded, &["# warpcheck found"]),
    shows(Indicator::TmpdirHint, &["temporary directory is mounted with write and exec"]),
];
