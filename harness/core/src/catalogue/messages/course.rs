//! The lines that tell how a session of the user's own went: what it could not show, what failed
//! with no known cause, and what the program did itself.

use super::Guard::{After, Before, Cased, Listing, NotAfter, NotBefore, OpensLine, Word};
use super::Indicator::*;
use super::message::{Message, always, harmless, shows, unless_kernel, vague};
use crate::catalogue::Cause::*;

/// What the debugger answers to a request that was wrong, as the rest of its first words.
#[rustfmt::skip]
const REFUSALS: &[&str] = &[
    "accessmemory", "findbounds", "executethiscommand", "evaluatefunction", "takeaddress",
    "performpointer", "subscript", "resolvemethod", "coordinates", "nosymbol", "nostack", "noframe",
    "noregisters", "-var-create", "theprogramisnot", "selectedthreadisrunning",
];

#[rustfmt::skip]
pub static MESSAGES: &[Message] = &[
    // The C library's sources are missing on most machines, which is no fault.
    always(&[SourceNotFound], &[": No such file or directory"]).only(&[
        Listing,
        NotAfter(2, &[".c", ".s"]),
        NotAfter(300, &["signalsig", "/sysdeps/"]),
        After(400, &[")>>>(", "focustocuda", "focussettocuda", "cudathreadhit"]),
    ]),
    always(&[SourceNotFound], &[".cu: No such file or directory", ".cuh: No such file or directory"])
        .only(&[Listing]),
    always(&[SourceNotFound], &["Could not load source", "Can't find a source file at", "Unable to open"])
        .only(&[Before(160, &[".cu:", ".cuh:", ".culocate", "default_program"])]),
    always(&[SourceNotFound], &["default_program: No such file"]).only(&[Listing]).fix(
        "NVRTC compiled this kernel from a string. Write the string to a file, and give that \
         file's path as the name in nvrtcCreateProgram.",
    ),

    always(&[ValueUnavailable], &[
        "Unknown storage specifier",
        "Unhandled dwarf expression opcode",
        "DWARF-2 expression error",
        "dwarf expression stack underflow",
        "Could not find the frame base for",
        "Unable to access DWARF register number",
        "bad_register_number",
    ]).fix(
        "The debugger does not understand the variable's debug information. Use the cuda-gdb of a \
         newer toolkit, and at least that of the compiler.",
    ),
    shows(PrintedNoValue, &["= <optimized out>", "= <unavailable>", "= <value optimized out>"])
        .only(&[After(4, &["$"])]),
    shows(PrintedValue, &["$1 =", "$2 =", "$3 =", "$4 =", "$5 =", "$6 =", "$7 =", "$8 =", "$9 ="])
        .only(&[NotBefore(1, &["<"])]),

    vague(&[Unknown], &["is not a core dump: file format not recognized"])
        .fix("Open a GPU core with `target cudacore FILE`, and not as cuda-gdb's second argument."),
    vague(&[Unknown, DebuggerTooOld], &[
        "Failed to initialize CUDA Core debugger API",
        "Could not open CUDA core file",
    ]).fix(
        "Open the core in a new session, with a cuda-gdb that is as new as the driver that wrote \
         it. Check too that the file was written to its end.",
    ),
    vague(&[Unknown], &["not in executable format"]).fix(
        "The debugger was given a script, or a program for another processor. For a script, name \
         its interpreter: `cuda-gdb --args python3 train.py`.",
    ),
    always(&[DebuggerCrash], &[
        "throwing an instance of gdb_exception",
        "terminate called after throwing an instance of gdb::",
    ]),
    always(&[DebuggerCrash], &["Assertion"]).only(&[
        After(160, &["cuda-gdb:", "-tui:", "gdb-minimal:", "cuda-gdbserver:"]),
        Before(200, &["failed."]),
    ]),
    unless_kernel(&[BackendCrash], &["in cudbg"])
        .only(&[After(160, &["sigsegv", "sigabrt", "sigbus"]), Before(80, &["libcuda"])]),
    unless_kernel(&[Unknown], &["Unable to follow child process when debugging CUDA"])
        .fix("Start the child's program in the debugger directly, or attach to the child."),

    shows(Fatal, &[
        "fatal:", "fatal error", "internal error", "(core dumped)", "cannot be debugged",
        "Debugging is not possible", "Debugging will now abort", "Command aborted.",
        "Debugging has been automatically stopped", "Dwarf Error:", "generic error",
    ]).only(&[NotAfter(16, &["non-", "non"])]),
    shows(Fatal, &["Killed", "Aborted"]).only(&[OpensLine, Cased]),
    shows(Error, &[
        "Error", "ERROR", "Cannot", "Can't", "Could not", "Couldn't", "Failed to", "Unable to",
        "Unhandled", "Unexpected", "Unsupported", "Invalid", "Python Exception", "Timed out",
        "Remote failure", "Don't know how", "Traceback (most recent", "^error,msg=",
    ]).only(&[
        OpensLine,
        Cased,
        NotBefore(28, REFUSALS),
        NotBefore(9, &["summary", "number", "cast", "character", "register"]),
    ]),
    shows(Complaint, &[
        "error", "failed", "failure", "cannot", "could not", "unable to", "not supported",
        "unsupported", "not found", "no such file", "denied", "not permitted", "exception",
        "Segmentation fault", "timed out", "invalid",
    ]).only(&[Word, NotAfter(3, &["no", "max"])]),

    shows(OwnError, &[
        "an illegal memory access was encountered", "an illegal instruction was encountered",
        "misaligned address", "device-side assert triggered", "unspecified launch failure",
        "cudaErrorIllegalAddress", "CUDA_ERROR_ILLEGAL_ADDRESS", "cudaErrorLaunchFailure",
        "cudaErrorAssert", "cudaErrorMisalignedAddress", "cudaErrorMemoryAllocation",
        "CUDA_ERROR_OUT_OF_MEMORY", "CUDA out of memory", "CUDA error: out of memory",
        "CUDA error: invalid argument", "GGML_ASSERT", "Break *** segmentation violation",
    ]),
    shows(ExitedNormally, &[") exited normally]", "Program exited normally", "reason=exited-normally"]),
    shows(Backtrace, &["#0 0x", "#1 0x"]).only(&[OpensLine]),
    shows(Backtrace, &["Kernel Parent Dev Grid", "BlockIdx ThreadIdx To BlockIdx"]),
    shows(ProgramDied, &["Program terminated with signal"]),
    shows(Passed, &["[ PASSED ]", "Test PASSED", "Result = PASS", "100% tests passed"]),
    shows(Topic, &[
        "Reading symbols from", "No executable file specified", "--device-debug", ".cu(", ".cu:",
        "driver for debugging",
    ]),
    shows(Forked, &["[Detaching after fork", "[Detaching after vfork"]),
    shows(AlreadyTraced, &["is already traced by process"]),
    shows(NoStack, &["No stack."]).only(&[After(200, &["ptrace:"])]),
    shows(ProbingLibrary, &["nccl", "cublas", "cudnn", "cufft", "cusolver", "cusparse", "libuct", "libnvinfer"]),
    shows(ProbingLibrary, &["libnccl", "libcublas", "libcudnn", "libcufft", "libcusolver", "libcusparse"]),
    shows(CudaGdb, &["cuda-gdb", "NVIDIA (R) CUDA Debugger", "API error detected", "CUDA thread hit"]),
    shows(PlainGdb, &["GNU gdb"]),
    shows(Banner, &["NVIDIA (R) cuda-gdb", "NVIDIA (R) CUDA Debugger", "NVIDIA (R) CUDA gdbserver"]),
    shows(InToolkit, &["/bin/cuda-gdb"]),
    shows(Server, &["cuda-gdbserver"]),
    shows(Core, &["Opening GPU coredump"]),

    harmless(&["[CUDAGDB-API]"], "Lines that begin with [CUDAGDB-API] are a trace, not errors."),
    harmless(
        &["auto-loading has been declined"],
        "cuda-gdb did not load a script from outside its safe path. Debugging works without it.",
    ),
    harmless(
        &[
            "Missing separate debuginfo", "Could not load shared library symbols",
            "Could not load vsyscall page", "Cannot parse .gnu_debugdata section",
        ],
        "Some system libraries have no debug information, which does not affect kernels.",
    ),
    harmless(
        &["CUDA device watchpoints are not supported"],
        "cuda-gdb has no watchpoints in device code. A breakpoint with a condition comes closest.",
    ),
    harmless(
        &["no version information available (required by"],
        "The loader found another build of a library than the one that was linked, and goes on.",
    ),
];
