//! Messages of cuda-gdb about itself and about the debugger API.

use super::CodeForm::{Name, Number, Text};
use super::Guard::{After, Before, NotAfter, NotBefore};
use super::message::{
    CodeForm, Guard, Meaning, Message, always, harmless, hints, means, unless_kernel,
    unless_started, vague,
};
use crate::catalogue::Cause::*;

/// The loader begins its error messages with the name of the program that it could not start.
const ABOUT_DEBUGGER: &[Guard] =
    &[After(16, &["cuda-gdb:", "-tui:", "gdb-minimal:", "cuda-gdbserver:"])];

const fn code(form: CodeForm, phrases: &'static [&'static str]) -> Message {
    means(Meaning::DebuggerError(form), phrases)
}

#[rustfmt::skip]
pub static MESSAGES: &[Message] = &[
    unless_started(&[DebuggerNotFound], &[
        "cuda-gdb: command not found",
        "cuda-gdb: not found",
        "cuda-gdb not found",
        "cuda-gdb: No such file or directory",
        "cuda-gdb: executable file not found",
        "cuda-gdb: cannot execute",
        "bin/cuda-gdb: Permission denied",
        "cuda-gdb is not recognized",
        "cuda-gdb ENOENT",
        "cuda-gdbserver: command not found",
        "cuda-gdbserver: not found",
        "command not found: cuda-gdb",
        "Unknown command: cuda-gdb",
        "No such file or directory: cuda-gdb",
        "no cuda-gdb in (",
        "Unable to find cuda-gdb",
        "Unable to start cuda-binary-gdb",
    ]),
    unless_started(&[DebuggerNotFound], &["Cannot run program", "No such file or directory: /"])
        .only(&[Before(64, &["cuda-gdb"]), NotBefore(64, &["(cuda-gdb)"])]),
    // The launcher script says this whenever its binary fails, for whatever reason.
    vague(&[DebuggerNotFound, DebuggerMissingLibrary, TmpdirUnusable], &[
        "Could not find system compatible cuda-gdb binary",
    ]).fatal(),
    vague(&[DebuggerNotFound], &["Error while launching command"])
        .only(&[Before(80, &["cuda-gdb"])]),

    unless_started(&[DebuggerMissingLibrary], &[
        "error while loading shared libraries",
        "symbol lookup error",
    ]).only(ABOUT_DEBUGGER).fatal(),
    unless_started(&[DebuggerPython], &["error while loading shared libraries: libpython"])
        .only(ABOUT_DEBUGGER),
    unless_started(&[DebuggerMissingLibrary], &["not found (required by"])
        .only(&[After(140, &["cuda-gdb:", "-tui:", "gdb-minimal:"])]),

    always(&[DebuggerPython], &[
        "Python not initialized",
        "Cannot instantiate printer for default visualizer",
    ]),
    unless_kernel(&[DebuggerPython], &["execute_unwinders function is missing"]),
    always(&[DebuggerPython], &["A Unwinder should return gdb.UnwindInfo instance"]).fix(
        "This build of cuda-gdb cannot use the Python modules that it loads. Use the cuda-gdb of \
         NVIDIA's or conda-forge's packages, or turn the modules off by giving \
         `--data-directory` an empty folder.",
    ),
    unless_started(&[DebuggerPython], &[
        "Fatal Python error: init",
        "Fatal Python error: Py_Initialize",
        "No module named site",
        "No module named encodings",
        "No module named gdb",
        "Could not find platform independent libraries",
        "Python initialization failed",
        "Python failed to initialize",
        "Could not load the Python gdb module",
        "Python scripting is not supported",
        "Scripting in the Python language is not supported",
    ]),
    harmless(
        &["Python integration disabled", "Unable to locate matching libpython"],
        "cuda-gdb runs without Python, which only scripts and pretty-printers need.",
    ),

    always(&[DebuggerCrash], &["internal-error:"]).only(&[After(12, &[".c:", ".cc:", ".h:"])]).fatal(),
    always(&[DebuggerCrash], &["A fatal error internal to GDB"]).fatal(),
    always(&[DebuggerCrash], &[
        "Fatal signal: Segmentation fault",
        "Fatal signal: Aborted",
        "Recursive internal problem",
    ]),
    always(&[DebuggerCrash], &["A problem internal to GDB has been detected"])
        .only(&[NotAfter(400, &["-warning:"])]),
    vague(&[Unknown], &["Remote connection closed", "Remote communication error"]),
    vague(&[DebuggerCrash], &["GDB exited unexpectedly", "GDB has exited unexpectedly"]),

    // Up to 12.2, cuda-gdb asks whether to continue after the text that has a version number, and
    // gives up after the text that has none. Later releases print a warning and continue.
    always(&[DebuggerTooOld], &["CUDA ELF Image contains unknown ABI version"])
        .only(&[NotBefore(1, &[":"])]).fatal(),
    unless_kernel(&[DebuggerTooOld], &["CUDA ELF Image contains unknown ABI version:"])
        .only(&[NotAfter(8, &["warning:"])]),
    hints(DebuggerTooOld, &["warning: CUDA ELF Image contains unknown ABI version"])
        .note("The driver's device code has a format that is newer than this cuda-gdb, which only warns."),
    unless_kernel(&[DebuggerTooOld, HostCompilerUnsupported], &[
        "wrong version in compilation unit header",
        "Dwarf Error: Cannot handle DW_FORM",
    ]),
    always(&[DebuggerTooOld], &["is not compatible with cuda-gdbserver version"]).fatal()
        .note("cuda-gdb and cuda-gdbserver must come from the same toolkit."),
    unless_started(&[Unknown], &["unrecognized option --cuda-use-lockfile"])
        .note("cuda-gdb 13 has no --cuda-use-lockfile: remove it, or upgrade the IDE that adds it."),

    code(Name, &["fatal: CUDBG_ERROR_", "(error code = CUDBG_ERROR_"]).fatal(),
    code(Name, &["CUDA debugger API (error=CUDBG_ERROR_"]).fatal(),
    // Advice texts and traces also name errors, and must not count.
    code(Name, &["CUDBG_ERROR_"]).only(&[NotAfter(16, &["mentioning", "receivedresult"])]),
    code(Number, &["Error code:", "CUresult="]).only(&[After(56, &["internalerror", "drivererror"])]),
    code(Number, &[
        "internal driver error",
        "The CUDA Debugger API failed with error",
        "CUDA debugger API (error=",
        "(error code =",
    ]).only(&[NotAfter(32, &["failedtofinalizethe"])]),
    code(Number, &[", error="]).only(&[After(140, &["error:failedto"])]),
    code(Number, &["Debugger backend has encountered an error"]).fatal(),
    code(Text(11), &["One or more CUDA devices cannot be used for debugging"]).fatal(),
    code(Text(19), &["Incompatible CUDA driver version"]).fatal(),
    code(Text(39), &["No CUDA capable device was found"]).fatal(),
    code(Text(28), &["Pipe opening failure", "Pipe opening timeout", "Fifo read error", "Fifo write error"]),
    vague(&[Unknown], &[
        "The CUDA driver has hit an internal error",
        "The CUDA driver initialization failed.",
        "Internal error reported by CUDA debugger API",
        "[CUDA Debugging is disabled]",
        "could not obtain the CUDA debugger API",
        "Cannot get CUDA debugger API",
    ]).fatal(),

    harmless(
        &["Error disabling address space randomization"],
        "The system does not let the debugger turn address randomization off, as is usual in \
         containers. Addresses differ from run to run; debugging works.",
    ),
    harmless(
        &["Failed to spawn cuobjdump"],
        "Disassembly of device code needs the toolkit's cuobjdump and nvdisasm on PATH.",
    ),
    harmless(
        &["Failed to finalize the CUDA debugger API"],
        "cuda-gdb could not shut the debugger API down, which matters only after another fault.",
    ),
    harmless(
        &["Unable to find libthread_db matching"],
        "cuda-gdb lacks libthread_db, so it cannot show thread-local variables of host threads.",
    ),
    harmless(
        &["the attach procedure will finish later"],
        "cuda-gdb attached before the program had started CUDA, and continues once the program does.",
    ),
    harmless(
        &["CUDA coredump is not supported with other CUDA debugging tools"],
        "The driver writes no GPU core dump while a debugger is attached.",
    ),
];
