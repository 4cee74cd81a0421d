//! The two families of error codes: the program's (CUDA) and the debugger's (`CUDBGResult`).

use super::Cause::{self, *};

/// An error of the CUDA runtime or driver API that is the machine's fault and not the program's.
pub struct CudaError {
    pub code: u32,
    /// The likeliest cause first.
    pub causes: &'static [Cause],
    /// The ways in which programs print it: its names, the runtime's first, and its messages.
    pub texts: &'static [&'static str],
}

const fn error(code: u32, causes: &'static [Cause], texts: &'static [&'static str]) -> CudaError {
    CudaError { code, causes, texts }
}

#[rustfmt::skip]
pub const CUDA_ERRORS: &[CudaError] = &[
    error(34, &[StubLibcuda], &[
        "cudaErrorStubLibrary", "CUDA_ERROR_STUB_LIBRARY", "CUDA driver is a stub library",
    ]),
    // The runtime says this also when it finds no driver at all, or an old stub.
    error(35, &[DriverTooOld, NoDevice, StubLibcuda], &[
        "cudaErrorInsufficientDriver", "CUDA driver version is insufficient",
    ]),
    error(36, &[DriverTooOld], &[
        "cudaErrorCallRequiresNewerDriver", "CUDA_ERROR_CALL_REQUIRES_NEWER_DRIVER",
        "API call is not supported in the installed CUDA driver",
    ]),
    error(46, &[GpuBusy], &[
        "cudaErrorDevicesUnavailable", "CUDA_ERROR_DEVICE_UNAVAILABLE", "busy or unavailable",
    ]),
    error(98, &[WrongArchitecture], &["cudaErrorInvalidDeviceFunction", "invalid device function"]),
    error(100, &[NoDevice], &[
        "cudaErrorNoDevice", "CUDA_ERROR_NO_DEVICE", "no CUDA-capable device is",
        "No CUDA GPUs are available",
    ]),
    error(209, &[WrongArchitecture], &[
        "cudaErrorNoKernelImageForDevice", "CUDA_ERROR_NO_BINARY_FOR_GPU",
        "no kernel image is available",
    ]),
    error(214, &[GpuUnusable], &[
        "cudaErrorECCUncorrectable", "CUDA_ERROR_ECC_UNCORRECTABLE", "uncorrectable ECC error",
    ]),
    error(216, &[GpuBusy], &[
        "cudaErrorDeviceAlreadyInUse", "CUDA_ERROR_CONTEXT_ALREADY_IN_USE",
        "exclusive-thread device already in use",
    ]),
    error(221, &[PackageBroken], &[
        "cudaErrorJitCompilerNotFound", "CUDA_ERROR_JIT_COMPILER_NOT_FOUND",
        "PTX JIT compiler library not found",
    ]),
    error(222, &[DriverTooOld], &[
        "cudaErrorUnsupportedPtxVersion", "CUDA_ERROR_UNSUPPORTED_PTX_VERSION",
        "PTX was compiled with an unsupported toolchain",
    ]),
    error(702, &[DisplayWatchdog], &[
        "cudaErrorLaunchTimeout", "CUDA_ERROR_LAUNCH_TIMEOUT",
        "the launch timed out and was terminated",
    ]),
    error(802, &[GpuUnusable], &[
        "cudaErrorSystemNotReady", "CUDA_ERROR_SYSTEM_NOT_READY", "system not yet initialized",
    ]),
    error(803, &[DriverMismatch], &[
        "cudaErrorSystemDriverMismatch", "CUDA_ERROR_SYSTEM_DRIVER_MISMATCH",
        "unsupported display driver / cuda driver combination",
    ]),
    error(804, &[DriverMismatch], &[
        "cudaErrorCompatNotSupportedOnDevice", "CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE",
        "forward compatibility was attempted on non supported HW",
    ]),
    error(805, &[GpuBusy], &[
        "cudaErrorMpsConnectionFailed", "CUDA_ERROR_MPS_CONNECTION_FAILED",
        "MPS client failed to connect",
    ]),
    error(807, &[GpuBusy], &["cudaErrorMpsServerNotReady", "CUDA_ERROR_MPS_SERVER_NOT_READY"]),
    error(808, &[GpuBusy], &[
        "cudaErrorMpsMaxClientsReached", "CUDA_ERROR_MPS_MAX_CLIENTS_REACHED",
    ]),
    error(999, &[GpuUnusable], &["cudaErrorUnknown", "CUDA_ERROR_UNKNOWN", "CUDA unknown error"]),
];

impl CudaError {
    pub fn of(code: u64) -> Option<&'static Self> {
        // Runtimes before 10.1 numbered their errors differently. These two numbers were never
        // reused.
        let code = match code {
            38 => 100,
            48 => 209,
            other => other,
        };
        CUDA_ERRORS.iter().find(|error| u64::from(error.code) == code)
    }
}

impl Cause {
    /// The cause of the CUDA error that a program gets with no debugger. `None` for success, and
    /// for errors that a program's own bug can cause.
    pub fn of_cuda_error(code: u32) -> Option<Cause> {
        CudaError::of(code.into()).map(|error| error.causes[0])
    }
}

/// What follows `CUDBG_ERROR_` in each name, from code 1 on.
#[rustfmt::skip]
const DEBUGGER_NAMES: [&str; 47] = [
    "UNKNOWN", "BUFFER_TOO_SMALL", "UNKNOWN_FUNCTION", "INVALID_ARGS", "UNINITIALIZED",
    "INVALID_COORDINATES", "INVALID_MEMORY_SEGMENT", "INVALID_MEMORY_ACCESS",
    "MEMORY_MAPPING_FAILED", "INTERNAL", "INVALID_DEVICE", "INVALID_SM", "INVALID_WARP",
    "INVALID_LANE", "SUSPENDED_DEVICE", "RUNNING_DEVICE", "RESERVED_0", "INVALID_ADDRESS",
    "INCOMPATIBLE_API", "INITIALIZATION_FAILURE", "INVALID_GRID", "NO_EVENT_AVAILABLE",
    "SOME_DEVICES_WATCHDOGGED", "ALL_DEVICES_WATCHDOGGED", "INVALID_ATTRIBUTE", "ZERO_CALL_DEPTH",
    "INVALID_CALL_LEVEL", "COMMUNICATION_FAILURE", "INVALID_CONTEXT", "ADDRESS_NOT_IN_DEVICE_MEM",
    "MEMORY_UNMAPPING_FAILED", "INCOMPATIBLE_DISPLAY_DRIVER", "INVALID_MODULE",
    "LANE_NOT_IN_SYSCALL", "MEMCHECK_NOT_ENABLED", "INVALID_ENVVAR_ARGS", "OS_RESOURCES",
    "FORK_FAILED", "NO_DEVICE_AVAILABLE", "ATTACH_NOT_POSSIBLE", "WARP_RESUME_NOT_POSSIBLE",
    "INVALID_WARP_MASK", "AMBIGUOUS_MEMORY_ADDRESS", "RECURSIVE_API_CALL", "MISSING_DATA",
    "NOT_SUPPORTED", "BREAKPOINT_STATE_CONFLICT",
];

/// A `CUDBGResult`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct DebuggerError(pub u8);

impl DebuggerError {
    /// From a number as printed. The driver's internal codes have 64 bits, of which the low 32 are
    /// the code.
    pub fn from_number(number: u64) -> Option<Self> {
        let code = u8::try_from(number & 0xffff_ffff).ok()?;
        (1..=DEBUGGER_NAMES.len()).contains(&code.into()).then_some(Self(code))
    }

    /// From the text that follows `CUDBG_ERROR_`.
    pub fn from_name(text: &[u8]) -> Option<Self> {
        let starts = |name: &str| {
            text.get(..name.len()).is_some_and(|start| start.eq_ignore_ascii_case(name.as_bytes()))
        };
        let named = DEBUGGER_NAMES.iter().zip(1..).filter(|(name, _)| starts(name));
        named.max_by_key(|(name, _)| name.len()).map(|(_, code)| Self(code))
    }

    /// The likeliest cause first. Empty for an error that only refuses one request, after which the
    /// session continues.
    pub fn causes(self) -> &'static [Cause] {
        match self.0 {
            2 | 3 | 5..=8 | 12..=14 | 18 | 22 | 23 | 26 | 27 | 30 | 43 | 45 => &[],
            10 => &[BackendCrash, BackendVersionSkew, DebuggerTooOld],
            11 => &[DevicePermission, DebuggingDisabled, DebuggerTooOld],
            19 => &[DriverTooOld, DebuggerTooOld, BackendVersionSkew],
            20 => &[Unknown, DevicePermission, GpuUnusable, LegacyBackendUnsupported],
            24 => &[DisplayWatchdog],
            28 => &[BackendMissing, TmpdirUnusable, BackendCrash],
            32 => &[DriverMismatch],
            39 => &[NoDevice, DriverMismatch, GpuUnusable],
            40 => &[AttachFailed],
            _ => &[Unknown],
        }
    }
}

/// `CUDBG_ERROR_INTERNAL (10, 0xa)`.
impl std::fmt::Display for DebuggerError {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let name = DEBUGGER_NAMES[usize::from(self.0) - 1];
        write!(f, "CUDBG_ERROR_{name} ({0}, {0:#x})", self.0)
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case(0x1012400000001c, "CUDBG_ERROR_COMMUNICATION_FAILURE (28, 0x1c)")]
    #[case(4523717254184988, "CUDBG_ERROR_COMMUNICATION_FAILURE (28, 0x1c)")]
    #[case(0xb, "CUDBG_ERROR_INVALID_DEVICE (11, 0xb)")]
    #[case(39, "CUDBG_ERROR_NO_DEVICE_AVAILABLE (39, 0x27)")]
    #[case(47, "CUDBG_ERROR_BREAKPOINT_STATE_CONFLICT (47, 0x2f)")]
    fn numbers_have_names(#[case] number: u64, #[case] name: &str) {
        assert_eq!(DebuggerError::from_number(number).unwrap().to_string(), name);
    }

    #[test]
    fn the_longest_name_wins() {
        assert_eq!(DebuggerError::from_name(b"invalid_warp_mask(0x2a)"), Some(DebuggerError(42)));
        assert_eq!(DebuggerError::from_name(b"invalid_warp(0xd)"), Some(DebuggerError(13)));
        assert_eq!(DebuggerError::from_number(1 << 32), None);
    }

    #[test]
    fn a_programs_own_errors_have_no_cause() {
        assert_eq!(Cause::of_cuda_error(803), Some(DriverMismatch));
        assert_eq!([0, 1, 700, 704].map(Cause::of_cuda_error), [None; 4]);
    }
}
