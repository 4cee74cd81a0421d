//! Messages of compute-sanitizer, and of cuda-memcheck before it, about themselves.

use super::Guard::{After, Before, Cased, NotBefore};
use super::Indicator::*;
use super::message::{Message, always, shows, unless_kernel, vague};
use crate::catalogue::Cause::*;

#[rustfmt::skip]
pub static MESSAGES: &[Message] = &[
    always(&[SanitizerBroken], &[
        "Unable to find injection library",
        "Unable to find 32bit injection library",
        "libsanitizer-collection.so: cannot open",
        "libsanitizer-public.so: cannot open",
    ]).fix(
        "Run the compute-sanitizer of a whole toolkit, such as \
         /usr/local/cuda/bin/compute-sanitizer. Or give `--injection-path` the folder that holds \
         libsanitizer-collection.so.",
    ),
    always(&[SanitizerBroken], &[
        "compute-sanitizer: command not found",
        "compute-sanitizer: not found",
        "compute-sanitizer: No such file or directory",
        "compute-sanitizer: executable file not found",
        "command not found: compute-sanitizer",
        "No such file or directory: compute-sanitizer",
        "cuda-memcheck: command not found",
        "cuda-memcheck: not found",
        "command not found: cuda-memcheck",
    ]).fix(
        "Install the toolkit's package cuda-sanitizer (cuda-sanitizer-api in conda), and add its \
         folder to PATH. From CUDA 12 on, compute-sanitizer replaces cuda-memcheck.",
    ),
    always(&[SanitizerBroken], &["error while loading shared libraries", "not found (required by"])
        .only(&[After(100, &["compute-sanitizer:"])]),
    always(&[SanitizerBroken], &["No attachable process found"]).fix(
        "If the program is slow to make its first CUDA call, give `--launch-timeout 0`. If a \
         child process makes it, give `--target-processes all`. The compute-sanitizer must also be \
         as new as the driver.",
    ),
    always(&[SanitizerBroken], &["Internal Sanitizer Error", "Internal Memcheck Error"])
        .only(&[NotBefore(120, &["mobiledebugger", "wddm", "unabletoallocate", "outofmemory"])]),
    always(&[SanitizerBroken], &["The Sanitizer encountered an error while launching"])
        .only(&[Before(400, &["unabletoallocate", "outofmemory"])])
        .fix(
            "The sanitizer ran out of device memory. Use a smaller input, or give \
             `--force-synchronization-limit 1`.",
        ),
    always(&[SanitizerBroken], &[
        "The Sanitizer encountered an error while launching",
        "Errors might go undetected",
        "Sanitizer is unable to initialize its connection",
        "Injection is wrong architecture",
        "Injection path with non-ASCII characters",
    ]),
    always(&[SanitizerBroken], &["CUDA initialized before the Sanitizer"]).fix(
        "The program, or a library that it preloads, starts CUDA before the sanitizer is ready. \
         Move that call out of its static constructors, or try the sanitizer of a newer toolkit.",
    ),
    always(&[SanitizerBroken], &["is not supported by the selected tool"])
        .fix("Use `--tool memcheck`, or leave that kernel out with `--kernel-name-exclude`."),
    vague(&[SanitizerBroken, WslDebugDisabled], &["Supported Devices section of the sanitizer"]),
    vague(&[SanitizerBroken, WslDebugDisabled], &["Device not supported"])
        .only(&[After(16, &["===error:"])]),
    vague(&[SanitizerBroken], &["Segmentation fault", "Aborted (core dumped)"])
        .only(&[After(17, &["compute-sanitizer"])]),
    always(&[DriverTooOld], &["Detected an unsupported driver version"]),
    always(&[TmpdirUnusable], &["Ensure that /tmp is writable or set the TMPDIR"]),
    unless_kernel(&[WslDebugDisabled], &[
        "Failed to initialize WDDM debugger interface",
        "Please run EnableDebuggerInterface.bat",
    ]),
    unless_kernel(&[DevicePermission], &[
        "Failed to initialize mobile debugger interface",
        "/dev NVIDIA nodes have the correct permissions",
    ]),
    // The sanitizer begins its reports of the program's faults in the same way.
    vague(&[Unknown], &["========= Error:", "========= Error launching"]).only(&[
        Cased,
        NotBefore(32, &[
            "targetapplicationterminated", "processdidntterminate", "racereported", "potential",
            "hazard", "targetapplicationreturned",
        ]),
    ]),

    shows(Sanitizer, &["compute-sanitizer", "cuda-memcheck", "========= Program hit"]),
    shows(SanitizerStarted, &["========= COMPUTE-SANITIZER", "========= CUDA-MEMCHECK"]),
    shows(SanitizerClean, &["= ERROR SUMMARY: 0 errors", "= RACECHECK SUMMARY: 0 hazards"]),
    shows(SanitizerReport, &[
        "= Invalid __global__", "= Invalid __shared__", "= Invalid __local__",
        "= Invalid __constant__", "= Uninitialized __global__", "= Uninitialized __shared__",
        "= Barrier error detected", "Race reported between", "hazard detected", "= Leaked",
        "= Host API memory access error", "= Malloc/Free error", "= Unused memory in allocation",
        "= Misaligned Shared or Local", "= Out-of-range Shared or Local", "= Illegal instruction",
        "= Invalid PC", "= Misaligned PC", "= Stack overflow", "= Hardware exception",
        "= Warp illegal", "= Warp assertion", "= Trace/breakpoint trap", "= Use-after-free",
        "= Use-before-alloc",
    ]).only(&[Before(400, &["==="])]),
    shows(SanitizerReport, &["Invalid __global__", "Invalid __shared__", "Invalid __local__"]),
    shows(FailedCall, &["= Program hit"]),
    shows(ProgramDied, &["process didn't terminate successfully"]),
    shows(NothingChecked, &["terminated before first instrumented"]),
    shows(NothingRan, &["terminated before first instrumented"])
        .only(&[After(49, &["compute-sanitizer"])]),
];
