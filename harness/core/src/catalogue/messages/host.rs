//! Messages about the machine: its compiler, folders, permissions, display and containers.

use super::Guard::{After, Before, NotAfter, NotBefore};
use super::message::{Message, always, harmless, hints, unless_kernel, unless_started, vague};
use crate::catalogue::Cause::*;

#[rustfmt::skip]
pub static MESSAGES: &[Message] = &[
    unless_started(&[HostCompilerUnsupported], &[
        "unsupported GNU version",
        "unsupported clang version",
        "unsupported Microsoft Visual Studio version",
        "Host compiler targets unsupported OS",
    ]),
    unless_started(&[HostCompilerUnsupported], &["of the host compiler"])
        .only(&[After(40, &["nvccfatal"])]),
    unless_started(&[WrongArchitecture], &["Unsupported gpu architecture"]),
    hints(NoDeviceDebugInfo, &[
        "which has no line number information",
        "No symbol table is loaded",
        "__device_stub_",
    ]),
    // Without the guard, each system library would count.
    hints(NoDeviceDebugInfo, &["No debugging symbols found"]).only(&[
        NotAfter(32, &[".so", "python"]),
    ]),

    always(&[TmpdirUnusable], &[
        "Error creating temporary directory",
        "Failed to create session directory",
    ]).fatal(),
    always(&[TmpdirUnusable], &[
        "A stale CUDA session directory was found",
        "previous CUDA session was not cleaned up",
    ]).fatal().note("Deleting the session directory that the message names is enough."),
    unless_kernel(&[TmpdirUnusable], &[
        "Unable to create temporary directory",
        "Set TMPDIR to a writeable location",
        "Failed to create fifo",
        "Internal error with the cuda-gdb lock file",
    ]),
    unless_started(&[TmpdirUnusable], &["Could not open output file", "cannot open output file"])
        .only(&[Before(120, &["tmpxft_"])]),
    unless_kernel(&[TmpdirUnusable], &[
        "Permission denied",
        "Read-only file system",
        "No space left on device",
        "failed to map segment",
    ]).only(&[After(64, &["/cuda-dbg", "/tmpxft_"])]),

    unless_kernel(&[DevicePermission], &[
        "Device node does not allow debugging",
        "NvRmMemInitNvmap failed",
        "Failed to initialize NVML: Insufficient Permissions",
    ]),
    unless_kernel(&[DevicePermission], &["Permission denied"])
        .only(&[After(40, &["/dev/nvidia", "/dev/nvhost", "/dev/nvgpu", "/dev/nvmap"])]),
    hints(DevicePermission, &[
        "tegra", "jetson", "jetpack", "l4t", "/dev/nvhost", "/dev/nvgpu", "aarch64",
    ]),

    unless_kernel(&[PtraceDenied], &[
        "ptrace: Operation not permitted",
        "ptrace: Permission denied",
    ]).fatal(),
    unless_kernel(&[PtraceDenied], &[
        "Could not trace the inferior process",
        "Could not attach to process. If your uid matches",
        "deny_ptrace is enabled",
    ]),
    unless_kernel(&[PtraceDenied], &["Cannot attach to process", "Cannot attach to lwp"])
        .only(&[Before(40, &["operationnotpermitted"])]),

    unless_kernel(&[AttachFailed, GpuBusy], &["Attaching not possible"]).fatal(),
    unless_kernel(&[AttachFailed], &[
        "Attach is not possible",
        "Failed to attach. For more information",
        "Attach failed due to",
        "Timed out waiting for the CUDA API to initialize",
        "does not support attaching to a running CUDA",
        "with software preemption enabled in the debugger is not supported",
        "could not allocate operating system resources for attaching",
        "hit an error while forking off the debugger process",
        "internal error while attaching to the application",
    ]).fatal(),
    unless_kernel(&[AttachFailed], &[
        "is already traced by process",
        "ptrace: No such process",
        "Unexpected CUDA API attach state",
        "Late attaching of a debugger that does not support",
    ]),
    hints(AttachFailed, &["Attaching to process", "Attaching to program", "-target-attach"]),

    always(&[DisplayWatchdog], &["All CUDA devices are used for display"]).fatal(),
    always(&[DisplayWatchdog, AttachFailed], &["running on watchdogged GPU is not possible"]).fatal(),
    vague(&[DisplayWatchdog, DevicePermission, GpuUnusable], &[
        "X is running on all devices",
        "X running on all devices",
    ]),
    harmless(
        &["CUDA devices are made unavailable to the application"],
        "A GPU that drives a display is hidden from the program while it is debugged.",
    ),

    unless_kernel(&[WslDebugDisabled], &["debug interface is enabled in the Windows Registry"]),
    vague(&[WslDebugDisabled, BackendVersionSkew], &["Failed to read the ELF image"]),
    hints(WslDebugDisabled, &["microsoft-standard", "WSL", "/mnt/c/", "/dev/dxg"]),

    unless_kernel(&[GpuInjection], &[
        "could not select device driver",
        "CDI device injection failed",
        "unresolvable CDI devices",
        "failed to discover GPU vendor from CDI",
        "unknown or invalid runtime name: nvidia",
        "Unknown runtime specified nvidia",
        "The NVIDIA Driver was not detected",
        "Could not find any nv files on this host",
        "Could not find any nv libraries on this host",
    ]),
    unless_kernel(&[GpuInjection], &["error gathering device information"])
        .only(&[Before(48, &["/dev/nvidia"])]),
    unless_kernel(&[GpuInjection, GpuUnusable], &["Failed to initialize NVML: Unknown Error"]),
    vague(&[GpuInjection, DriverMismatch, DriverTooOld], &["nvidia-container-cli:"])
        .only(&[Before(24, &["error"])]),
    hints(GpuInjection, &[
        "docker run", "podman run", "apptainer shell", "apptainer exec", "singularity shell",
        "singularity exec",
    ]).only(&[NotBefore(200, &["--gpus", "--nv", "nvidia.com/gpu", "runtime=nvidia", "runtimenvidia"])]),

    unless_kernel(&[GpuBusy, TmpdirUnusable], &["failed to grab the lock file"]),
    unless_kernel(&[GpuBusy], &[
        "is already using device",
        "Another cuda-gdb instance is working with the lock file",
    ]),
    unless_kernel(&[ToolConflict], &["Debugging is unsupported when using other developer tools"]),
    hints(GpuBusy, &["nvidia-cuda-mps", "Exclusive_Process", "CUDA_MPS_PIPE_DIRECTORY"]),
];
