//! Messages of the driver and its back end, and of programs and tools that report on them.

use super::Guard::{After, Before, NotAfter};
use super::message::{Meaning, Message, always, hints, means, unless_kernel, vague};
use crate::catalogue::Cause::*;

const LEGACY: &[&str] = &[
    "legacy debugger",
    "legacy CUDA debugger",
    "legacy backend",
    "legacy back-end",
    "classic debugger",
    "CUDBG_USE_LEGACY_DEBUGGER",
];
const REFUSED: &[&str] = &["nolonger", "notsupported", "unsupported", "beenremoved"];

#[rustfmt::skip]
pub static MESSAGES: &[Message] = &[
    always(&[BackendMissing], &[
        "Could not find CUDA Debugger back-end",
        "Could not find CUDA Debugger backend",
    ]).fatal_from_driver(),
    unless_kernel(&[BackendMissing], &[
        "libcudadebugger.so.1: cannot open shared object file",
        "missing library libcudadebugger",
    ]),

    // Programs use protobuf too. The back end's copy has NVIDIA's build path.
    always(&[BackendCrash], &["libprotobuf FATAL"])
        .only(&[Before(80, &["/dvs/p4/", "/agora/"])]).fatal_from_driver(),
    always(&[BackendCrash], &["A SIGPIPE has been received"]).fatal(),
    always(&[BackendCrash], &["libcudadebugger.so"]).only(&[
        After(240, &["sigsegv", "sigabrt", "sigbus", "sigill", "segfaultat"]),
        NotAfter(240, &["=library-", "#{"]),
    ]),
    always(&[BackendVersionSkew, DriverMismatch], &["RPCD needs CUDA Debugger API version"]),
    always(&[TmpdirUnusable, BackendCrash], &["Debug Agent failed to initialize"])
        .fatal_from_driver()
        .note("A longer timeout seldom helps: the debug agent cannot start from a noexec TMPDIR."),

    always(&[LegacyBackendUnsupported], LEGACY).only(&[Before(60, REFUSED)]).fatal_from_driver(),
    always(&[LegacyBackendUnsupported], &["not supported by the classic debugger"]),
    // Some launchers print advice about the variable before every run.
    hints(LegacyBackendUnsupported, &["CUDBG_USE_LEGACY_DEBUGGER=1"])
        .only(&[NotAfter(40, &["prepending", "removing", "try", "unset"])]),
    hints(LegacyBackendUnsupported, &[
        "Running on legacy stack",
        "using the Legacy Debugger backend",
        "Legacy debugger does not support",
    ]),

    unless_kernel(&[DriverMismatch], &[
        "Driver/library version mismatch",
        "NVRM: API mismatch",
        "does not match DSO version",
    ]),
    hints(DriverMismatch, &["/compat/libcuda.so", "cuda-compat/libcuda.so"]),
    unless_kernel(&[DriverTooOld], &[
        "NVIDIA driver on your system is too old",
        "unsatisfied condition: cuda>=",
    ]),
    vague(&[DriverTooOld, DebuggerTooOld], &["The CUDA driver is not compatible"]).fatal(),
    always(&[DriverTooOld], &["Incompatible CUDA driver version. Expected"]).fatal(),
    hints(StubLibcuda, &["stubs/libcuda.so.1"]),
    hints(StubLibcuda, &["/stubs"]).only(&[After(160, &["ld_library_path"])]),
    unless_kernel(&[PackageBroken], &["file too short", "invalid ELF header", "is empty, not checked"])
        .only(&[After(48, &["libcuda.so", "libcudadebugger.so", "libnvidia-"])]),

    unless_kernel(&[NoDevice, GpuInjection], &[
        "libcuda.so.1: cannot open shared object file",
        "Found no NVIDIA driver on your system",
    ]),
    unless_kernel(&[NoDevice, GpuUnusable], &["No devices were found"])
        .only(&[After(80, &["nvidia-smi"])]),
    hints(NoDevice, &["CUDA_VISIBLE_DEVICES="]),
    unless_kernel(&[GpuUnusable], &[
        "couldn't communicate with the NVIDIA driver",
        "has fallen off the bus",
        "Unable to determine the device handle for GPU",
        "RmInitAdapter failed",
        "GPU requires reset",
    ]),
    unless_kernel(&[WrongArchitecture], &[
        "No device code available for GPU ISA",
        "is not compatible with the current PyTorch installation",
    ]),

    // These are about one GPU, and a session may continue on another.
    unless_kernel(&[DebuggingDisabled], &[
        "Confidential compute mode detected",
        "Confidential Compute mode only with devtools mode",
        "vGPU debugging disabled",
        "enabling-cuda-toolkit-debuggers-vgpu",
        "WARNING: Debugging is not enabled",
        "WARNING: Debugging is not supported.",
        "not supported on NVIDIA CMP devices",
        "Cryptocurrency Mining Processors (CMP) is not supported",
        "ERR_NVCMPGPU",
        "Debugging contexts created on pre-Turing",
    ]),
    unless_kernel(&[DebuggingDisabled], &[
        "only Maxwell devices are visible",
        "Debugging contexts created on Maxwell",
    ]).note("Maxwell GPUs need CUDBG_USE_LEGACY_DEBUGGER=1, and a driver that still honours it."),
    unless_kernel(&[DebuggingDisabled, WslDebugDisabled], &["not supported in SLI mode on WSL"])
        .note("To debug under WSL2, switch SLI off in the NVIDIA Control Panel."),
    vague(&[DebuggingDisabled, DevicePermission], &["GPU debugging features are disabled"]),

    means(Meaning::CudaError, &["returned"]).only(&[After(72, &["apierrordetected"])]),
    means(Meaning::CudaError, &["CUresult="]).only(&[After(160, &["apierrordetected"])]),
    means(Meaning::CudaError, &[
        "CUDA error",
        "CUDA error code",
        "CUDA failure",
        "CUDA runtime error",
        "CUDA driver error",
        "cudaError_t",
        "cudaGetDeviceCount returned",
        "cudaGetDeviceCount failed",
        "cuInit returned",
        "cuInit failed",
        "cuInit:",
    ]),
];
