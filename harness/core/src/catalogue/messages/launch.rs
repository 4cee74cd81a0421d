//! Messages about what stands between the user and the program: an editor, cuda-gdbserver, the
//! start-up shell, and other tools in the same process.

use super::Guard::{After, Before, NotAfter, NotBefore, NumberBelow};
use super::Indicator::{self, *};
use super::message::{Message, always, shows, unless_kernel, unless_started, vague};
use crate::catalogue::Cause::*;

#[rustfmt::skip]
const UNREACHABLE: &[&str] = &[
    "Connection timed out", "Connection refused", "Operation timed out", "No route to host",
    "Network is unreachable", "cannot resolve name", "Name or service not known", "unknown host",
    "actively refused it", "ECONNREFUSED",
];
const AFTER_A_PORT: &[&str] = &["0:", "1:", "2:", "3:", "4:", "5:", "6:", "7:", "8:", "9:"];
const A_TOOL: &[Indicator] = &[CudaGdb, Sanitizer, Started];

#[rustfmt::skip]
pub static MESSAGES: &[Message] = &[
    // Editors: VS Code with cpptools or Nsight, Eclipse and CLion.
    shows(Unbound, &[
        "Module containing this breakpoint has not yet loaded",
        "Attempting to bind the breakpoint",
        "Unverified breakpoint",
        "The breakpoint will not currently be hit",
        "Failed to update breakpoint location",
        "Error setting breakpoint.",
    ]),
    shows(Unbound, &["No source file named"]).only(&[Before(120, &[".cu"])]),
    unless_started(&[DebuggerNotFound], &[
        "miDebuggerPath is invalid",
        "Unable to determine path to debugger",
        "Unable to launch cuda-gdb on non-Linux system",
    ]),
    vague(&[DebuggerNotFound, DebuggerMissingLibrary], &[
        "Failed to find cuda-gdb or a dependent library",
        "Could not determine GDB version",
        "Unable to establish a connection to GDB",
    ]),
    unless_kernel(&[DebuggerNotFound], &[
        "Undefined command: cuda.",
        "Undefined set command: cuda",
        "Undefined info command: cuda",
        "Undefined target command: cudacore",
        "Undefined MI command: cuda-",
        "No symbol cuda in current context",
    ]).fix(
        "This debugger is plain gdb, which knows nothing of CUDA. Start cuda-gdb in its place. In \
         an editor, set the debugger's path to cuda-gdb's.",
    ),
    unless_started(&[DebuggerPython, DebuggerTooOld], &["Interpreter dap unrecognized"])
        .fix("Use a cuda-gdb of 12.9 or later that has Python, or an editor that speaks GDB/MI."),
    unless_kernel(&[PtraceDenied], &[
        "Superuser access is required to attach",
        "failed because of insufficient privileges",
    ]),
    vague(&[AttachFailed, PtraceDenied], &["Unable to attach to"]),
    vague(&[DebuggerCrash], &[
        "Debugger process finished with exit code 13",
        "cuda-gdb exited with signal",
        "cuda-gdb terminated by signal",
    ]),
    shows(Fatal, &[
        "Unable to start debugging", "Error in final launch sequence",
        "Error in services launch sequence", "Failed to execute MI command",
        "Debug adapter process has terminated", "Unexpected GDB output",
    ]),
    shows(Exited, &["has exited with code"]).only(&[After(200, &["theprogram"])]),

    // cuda-gdbserver.
    shows(Remote, &[
        "target remote", "target extended-remote", "tar rem", "-target-select", "gdbserver",
        "miDebuggerServerAddress", "Remote debugging", "created; pid =",
    ]),
    unless_started(&[ConnectionFailed], UNREACHABLE).given(&[Remote]),
    // gdb names the address, and ends the line with a full stop.
    unless_started(&[ConnectionFailed], UNREACHABLE)
        .only(&[After(2, AFTER_A_PORT), Before(1, &["."])])
        .given(&[Topic]),
    unless_started(&[ConnectionFailed], &["could not connect: Connection"]),
    // Later in a session, the same words mean that the server has died.
    unless_kernel(&[ConnectionFailed], &["Connection reset by peer", "Target disconnected"])
        .only(&[After(120, &["target-select", "targetremote", "targetextended-remote"])]),
    unless_started(&[ConnectionFailed], &["Can't bind address", "Can't listen on socket"]).fix(
        "cuda-gdbserver cannot take its port. End the server that still holds it, or choose \
         another port above 1023.",
    ),
    unless_kernel(&[ConnectionFailed], &[
        "Remote replied unexpectedly to vMustReplyEmpty",
        "unrecognized item timeout in qSupported",
        "Ignoring packet error, continuing",
    ]).fix(
        "Something holds the port, but does not answer as a debug server. Check that the port is \
         cuda-gdbserver's, and that no other debugger is connected to it.",
    ),
    unless_kernel(&[ConnectionFailed], &["Server doesn't support CUDA"])
        .fix("The server is plain gdbserver. Start cuda-gdbserver in its place."),
    vague(&[Unknown], &["packet reply is too long", "Architecture rejected target-supplied"]).fix(
        "The debugger and its server disagree about the processor. Use the cuda-gdb that is built \
         for the target's architecture, and load the program with `file` before you connect.",
    ),

    // The shell through which gdb starts the program.
    vague(&[StartupShell], &["During startup program exited", "During startup program terminated"])
        .only(&[NotAfter(120, &["nosuchfile", "permissiondenied", "cannotexecute", "notfound", "execformat"])]),
    shows(Fatal, &["During startup program"]),
    unless_kernel(&[StartupShell], &["Cannot exec"])
        .only(&[NotBefore(3, &["ute"]), Before(80, &["-cexec", "-cwarning:exec"])]),
    // No program is loaded this low. gdb took the shell's own exec for the program's start, and
    // so never added the load address.
    unless_kernel(&[StartupShell], &["Cannot access memory at address"])
        .only(&[After(32, &["cannotinsertbreakpoint"]), NumberBelow(0x40_0000)]),

    // Only one tool at a time can subscribe to the driver's events.
    always(&[ToolConflict], &[
        "MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED",
        "CUPTI doesn't allow multiple callback subscribers",
        "MAX_LIMIT_REACHED: only one",
        "Profiling failed because a driver resource was unavailable",
    ]),
    always(&[ToolConflict], &[
        "Failed to initialize CUPTI", "CUPTI initialization failed", "CUPTI_ERROR_NOT_INITIALIZED",
        "CUPTI_ERROR_NOT_COMPATIBLE", "CUPTI_ERROR_MAX_LIMIT_REACHED", "CUPTI error",
        "Failed to setup Subscriber", "SANITIZER_ERROR_MAX_LIMIT_REACHED",
    ]).given(A_TOOL),
    always(&[ToolConflict], &["cuptiSubscribe"])
        .only(&[Before(120, &["fail", "error"])]).given(A_TOOL),
    always(&[ToolConflict], &[
        "LeakSanitizer does not work under ptrace",
        "ASan runtime does not come first in initial library list",
    ]).given(A_TOOL).fix(
        "AddressSanitizer is in the way. Build without -fsanitize=address, or set \
         ASAN_OPTIONS=detect_leaks=0:verify_asan_link_order=0:protect_shadow_gap=0.",
    ),
    shows(Topic, &["cupti", "nsight", "miDebugger", "cppdbg"]),
];
