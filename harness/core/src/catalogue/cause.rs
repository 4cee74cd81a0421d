//! The cause ids, what each means, and how to confirm it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::Display,
    strum::EnumString,
    strum::EnumIter,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Cause {
    BackendMissing,
    BackendVersionSkew,
    BackendCrash,
    DriverMismatch,
    DriverTooOld,
    StubLibcuda,
    NoDevice,
    LegacyBackendUnsupported,
    PackageBroken,
    DebuggerNotFound,
    DebuggerTooOld,
    DebuggerMissingLibrary,
    DebuggerPython,
    DebuggerCrash,
    WrongValue,
    ValueUnavailable,
    WrongStop,
    ProgramFailed,
    ScenarioMismatch,
    NoDeviceDebugInfo,
    WrongArchitecture,
    HostCompilerUnsupported,
    TmpdirUnusable,
    DevicePermission,
    PtraceDenied,
    AttachFailed,
    DisplayWatchdog,
    WslDebugDisabled,
    GpuInjection,
    GpuBusy,
    GpuUnusable,
    DebuggingDisabled,
    DeviceDebugBuildFails,
    DebugBuildExceedsLimits,
    SourceNotFound,
    SanitizerBroken,
    ToolConflict,
    StartupShell,
    ConnectionFailed,
    Unknown,
}

/// Why the back end is missing.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::Display,
    strum::EnumIter,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Detail {
    NotShipped,
    NotPulledIn,
    NotInjected,
    NotOnLoaderPath,
    DependencyMissing,
}

impl Detail {
    pub fn summary(self) -> &'static str {
        match self {
            Self::NotShipped => "The driver's packages do not contain libcudadebugger.so.1.",
            Self::NotPulledIn => {
                "libcudadebugger.so.1 is in a separate package that the driver does not depend on."
            }
            Self::NotInjected => {
                "The container was given the host's libcuda without libcudadebugger.so.1."
            }
            Self::NotOnLoaderPath => {
                "libcudadebugger is on the disk, but the loader does not find it under the name \
                 libcudadebugger.so.1."
            }
            Self::DependencyMissing => "libcudadebugger.so.1 needs a library that is missing.",
        }
    }
}

impl Cause {
    /// Whether failures that now get this id got the id `older` before this one existed. A stored
    /// known failure with the older id still matches them.
    pub fn is_split_from(self, older: Cause) -> bool {
        match self {
            Self::ValueUnavailable => matches!(older, Self::WrongValue | Self::Unknown),
            Self::WrongStop
            | Self::DeviceDebugBuildFails
            | Self::SourceNotFound
            | Self::SanitizerBroken
            | Self::ToolConflict
            | Self::StartupShell
            | Self::ConnectionFailed => older == Self::Unknown,
            Self::ProgramFailed | Self::DebugBuildExceedsLimits => {
                matches!(older, Self::GpuUnusable | Self::Unknown)
            }
            Self::ScenarioMismatch => {
                matches!(older, Self::WrongValue | Self::GpuUnusable | Self::Unknown)
            }
            _ => false,
        }
    }

    /// Whether the fault is in the user's own program or scenario, and so is nothing to report to
    /// a vendor.
    pub fn blames_user(self) -> bool {
        matches!(self, Self::ProgramFailed | Self::ScenarioMismatch)
    }

    /// The cause in one sentence.
    pub fn summary(self) -> &'static str {
        match self {
            Self::BackendMissing => {
                "The driver cannot load its debugger back end, libcudadebugger.so.1."
            }
            Self::BackendVersionSkew => {
                "libcudadebugger and libcuda come from different driver versions."
            }
            Self::BackendCrash => {
                "libcudadebugger, the driver's debugger back end, crashed or had an internal error."
            }
            Self::DriverMismatch => {
                "The libcuda that programs load does not match the kernel module."
            }
            Self::DriverTooOld => "The driver is older than the program or the debugger needs.",
            Self::StubLibcuda => {
                "Programs load the toolkit's stub libcuda, which is only for linking."
            }
            Self::NoDevice => "The program sees no GPU.",
            Self::LegacyBackendUnsupported => {
                "The legacy debugger back end was requested, but this driver or GPU does not \
                 support it."
            }
            Self::PackageBroken => "A file or link of the driver is missing or damaged.",
            Self::DebuggerNotFound => "cuda-gdb was not found.",
            Self::DebuggerTooOld => "cuda-gdb is too old for this driver, GPU or program.",
            Self::DebuggerMissingLibrary => "cuda-gdb cannot start, because a library is missing.",
            Self::DebuggerPython => "cuda-gdb cannot set up the Python that it was built for.",
            Self::DebuggerCrash => "cuda-gdb itself crashed.",
            Self::WrongValue => "The debugger stopped in the kernel, but showed a wrong value.",
            Self::ValueUnavailable => {
                "The debugger cannot read a variable that is live at the stop."
            }
            Self::WrongStop => {
                "The debugger missed a stop, or gave the wrong place, thread, reason or backtrace \
                 for one."
            }
            Self::ProgramFailed => "Your program fails by itself, so the debugger is not at fault.",
            Self::ScenarioMismatch => {
                "Your scenario does not fit its program, and neither another stack nor the \
                 baseline shows that it can pass."
            }
            Self::NoDeviceDebugInfo => "The kernels were built without device debug information.",
            Self::WrongArchitecture => "The program contains no code that this GPU can run.",
            Self::HostCompilerUnsupported => "This toolkit does not accept the host compiler.",
            Self::TmpdirUnusable => {
                "Files cannot be written or executed in the temporary directory."
            }
            Self::DevicePermission => {
                "This user may not open the GPU's device nodes for debugging."
            }
            Self::PtraceDenied => "The system does not let the debugger trace the program.",
            Self::AttachFailed => "The driver could not set up debugging in the running process.",
            Self::DisplayWatchdog => {
                "The GPU drives a display, and cannot be halted for debugging."
            }
            Self::WslDebugDisabled => {
                "Windows has the GPU debugger interface switched off for WSL2."
            }
            Self::GpuInjection => "The GPU or its driver was not passed into the container.",
            Self::GpuBusy => "The GPU is taken by another process, by exclusive mode or by MPS.",
            Self::GpuUnusable => "The GPU does not work, with or without a debugger.",
            Self::DebuggingDisabled => "Debugging is switched off or not offered on this GPU.",
            Self::DeviceDebugBuildFails => "The code does not build with device debug information.",
            Self::DebugBuildExceedsLimits => {
                "The debug build of a kernel needs more registers, stack or memory than its launch \
                 allows."
            }
            Self::SourceNotFound => {
                "The debugger stopped in a kernel whose source file it cannot find."
            }
            Self::SanitizerBroken => "compute-sanitizer cannot check the program.",
            Self::ToolConflict => {
                "A profiler or another tool holds what the debugger or the sanitizer needs."
            }
            Self::StartupShell => {
                "The shell through which the debugger starts the program breaks that start."
            }
            Self::ConnectionFailed => "The debugger cannot reach its server.",
            Self::Unknown => "Debugging failed, and the evidence fits no known cause.",
        }
    }

    /// How to confirm this cause when the evidence fits other causes too.
    pub fn check(self) -> &'static str {
        match self {
            Self::BackendMissing => "`ldconfig -p | grep libcudadebugger` prints nothing.",
            Self::BackendVersionSkew => {
                "libcuda.so.1 and libcudadebugger.so.1 link to files of different versions."
            }
            Self::BackendCrash => {
                "libcudadebugger is installed, but `warpcheck doctor` cannot load or use it."
            }
            Self::DriverMismatch => "With no debugger, the program gets CUDA error 803 or 804.",
            Self::DriverTooOld => {
                "The CUDA version that `nvidia-smi` shows is below that of `nvcc --version`."
            }
            Self::StubLibcuda => {
                "Under `LD_DEBUG=libs`, the program takes libcuda from a `stubs` folder."
            }
            Self::NoDevice => "With no debugger, the program gets CUDA error 100.",
            Self::LegacyBackendUnsupported => "`printenv CUDBG_USE_LEGACY_DEBUGGER` prints 1.",
            Self::PackageBroken => {
                "`warpcheck check-package` finds a fault in the driver's packages."
            }
            Self::DebuggerNotFound => {
                "`command -v cuda-gdb` prints nothing in the shell that failed."
            }
            Self::DebuggerTooOld => "The cuda-gdb of a newer toolkit debugs the same program.",
            Self::DebuggerMissingLibrary => {
                "`ldd` on cuda-gdb's binary lists a library as not found."
            }
            Self::DebuggerPython => "`cuda-gdb -batch -ex 'python print(1)'` does not print 1.",
            Self::DebuggerCrash => {
                "It is cuda-gdb, not the program, that ends with a signal or an internal error."
            }
            Self::WrongValue => {
                "The value that the program prints differs from the one that the debugger shows."
            }
            Self::ValueUnavailable => {
                "The program uses the variable after this line, and another cuda-gdb reads it."
            }
            Self::WrongStop => "Another cuda-gdb shows the stop that the scenario expects.",
            Self::ProgramFailed => {
                "The program fails with no debugger too, while `warpcheck doctor` finds nothing \
                 wrong."
            }
            Self::ScenarioMismatch => {
                "The built-in scenarios pass on this stack, and yours fails on every stack."
            }
            Self::NoDeviceDebugInfo => {
                "`warpcheck doctor -- PROGRAM` finds no code that was built with -G."
            }
            Self::WrongArchitecture => {
                "`cuobjdump --list-elf PROGRAM` lacks the GPU's architecture."
            }
            Self::HostCompilerUnsupported => {
                "`gcc --version` is above the limit in the toolkit's crt/host_config.h."
            }
            Self::TmpdirUnusable => {
                "`findmnt -T ${TMPDIR:-/tmp}` shows ro or noexec, or the folder is full."
            }
            Self::DevicePermission => "The same session works as root.",
            Self::PtraceDenied => {
                "`gdb -batch -ex run true`, or `gdb -p PID` for an attach, is refused too."
            }
            Self::AttachFailed => "The program can be debugged when cuda-gdb starts it.",
            Self::DisplayWatchdog => {
                "`nvidia-smi --query-gpu=display_active --format=csv` says Enabled."
            }
            Self::WslDebugDisabled => {
                "This is WSL2, and the registry value EnableInterface is absent or 0."
            }
            Self::GpuInjection => "`nvidia-smi` works on the host but not in the container.",
            Self::GpuBusy => {
                "`nvidia-smi` lists another process, or a compute mode other than Default."
            }
            Self::GpuUnusable => "Even warpcheck's own kernel fails with no debugger.",
            Self::DebuggingDisabled => {
                "`nvidia-smi -q` shows a vGPU, a CMP card or confidential compute mode."
            }
            Self::DeviceDebugBuildFails => "The same command succeeds without -G.",
            Self::DebugBuildExceedsLimits => {
                "The program runs when built without -G, and `nvcc -G --resource-usage` shows more \
                 registers or stack for the kernel."
            }
            Self::SourceNotFound => "The path that `info source` prints does not exist.",
            Self::SanitizerBroken => {
                "The program runs alone, and compute-sanitizer fails on a trivial CUDA program too."
            }
            Self::ToolConflict => {
                "The session works once the profiler, or the program's own profiling, is off."
            }
            Self::StartupShell => "The program starts after `set startup-with-shell off`.",
            Self::ConnectionFailed => {
                "`nc -z HOST PORT` fails on the debugger's machine while the server waits."
            }
            Self::Unknown => "None of the other checks applies.",
        }
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::Cause::{self, *};

    #[rstest]
    #[case(ValueUnavailable, WrongValue, true)]
    #[case(ScenarioMismatch, WrongValue, true)]
    #[case(ProgramFailed, GpuUnusable, true)]
    #[case(WrongStop, Unknown, true)]
    #[case::not_backwards(WrongValue, ValueUnavailable, false)]
    #[case::another_fault(WrongStop, WrongValue, false)]
    #[case::an_id_that_always_existed(BackendCrash, Unknown, false)]
    fn a_stored_cause_matches_only_the_ids_split_from_it(
        #[case] cause: Cause,
        #[case] stored: Cause,
        #[case] matches: bool,
    ) {
        assert_eq!(cause.is_split_from(stored), matches);
    }
}
