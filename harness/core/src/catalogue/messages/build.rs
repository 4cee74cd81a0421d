//! Messages about debug builds: from nvcc, ptxas, nvlink, NVRTC, clang and the driver's compiler,
//! and from the launch of what they built.

use super::Guard::{After, Before, Cased, NotAfter, NotBefore, Word};
use super::Indicator::{self, *};
use super::message::{Message, always, harmless, shows, unless_kernel, unless_started};
use crate::catalogue::Cause::*;

/// A compiler's back end also fails for other reasons, so the log must speak of a debug build.
const DEBUG: &[Indicator] = &[DeviceDebugBuild, DebugBuild];

const UNFIT: &[&str] = &["unsupported.version", "isnotdefinedforoption"];

#[rustfmt::skip]
pub static MESSAGES: &[Message] = &[
    shows(DeviceDebugBuild, &["-G"]).only(&[
        Cased,
        Word,
        // This is also how CMake names its generator.
        NotBefore(6, &["ninja", "unix", "visual", "xcode", "nmake", "mingw"]),
    ]),
    shows(DeviceDebugBuild, &[
        "--device-debug", "--cuda-noopt-device-debug", "dbg=1", "debug=True", "julia -g2",
        "CUPY_CUDA_COMPILE_WITH_DEBUG=1", "ENABLE_CUDA_DEBUG=", "CUDA_DEBUG=1",
    ]),
    shows(DebugBuild, &["-g", "-g2", "-g3", "-O0"]).only(&[Cased, Word]),
    shows(DebugBuild, &["debug", "dbg"]).only(&[
        NotBefore(3, &["ger", "gin", "sym"]),
        NotAfter(5, &["nccl_", "cuda-"]),
    ]),
    shows(SourceError, &[
        "error: identifier", "error: expected", "error: no instance of", "error: no matching",
        "error: use of undeclared", "error: cannot open source", "error: could not open source",
    ]),

    unless_started(&[DeviceDebugBuildFails], &["Optimized debugging not supported"]).fix(
        "ptxas takes debug PTX only with no optimisation. Build the device code with -O0, or pass \
         `-Xptxas -O0`; clang has `--cuda-noopt-device-debug`. To keep the optimisation, ask for \
         line tables alone.",
    ),
    unless_started(&[DeviceDebugBuildFails], &[
        "Debug information not found in presence of .target debug",
        "should have sourceline information to generate debug",
        "labels1 - labels2 expression in .section",
        "Negative numbers in dwarf section",
        "function index not found in debug function map",
        "Defining labels in .section",
        "Debugging support cannot be enabled",
        // LLVM's verifier, in NVVM, NVRTC or clang.
        "debug info must have a !dbg location",
        "!dbg attachment points at wrong subprogram",
        "DISubprogram attached to more than one function",
        "DICompileUnit not listed in llvm.dbg.cu",
        "mismatched subprogram between llvm.dbg",
    ]),
    unless_started(&[DeviceDebugBuildFails], &[".debug_", "dwarf", "--device-debug", "DICompileUnit", "!dbg"])
        .only(&[After(80, &["ptxasfatal", "ptxaserror", ";fatal:", ";error:", "nvlinkfatal", "nvlinkerror", "nvvm_error"])]),
    unless_started(&[DeviceDebugBuildFails, DebugBuildExceedsLimits], &[
        "uses too much shared data",
        "uses too much local data",
        "uses too much constant data",
        "uses too much global constant data",
        "with max regcount of",
        "Register allocation failed",
    ]).given(DEBUG).fix(
        "Without optimisation the kernel needs more than the GPU or its launch bounds allow. Leave \
         -G off this file, or shrink the kernel's arrays and loosen its `__launch_bounds__` in \
         debug builds.",
    ),
    unless_started(&[DeviceDebugBuildFails], &[
        "ptxas fatal", "ptxas error", "nvlink fatal", "nvlink error", "; fatal :", "; error :",
        "ptxas command failed", "ptxas failed", "ptxas exited with code",
    ]).only(&[
        // These two say that the tools do not fit each other or the GPU, in any build.
        NotBefore(40, UNFIT),
        NotAfter(120, UNFIT),
        NotBefore(14, &["couldnotopen"]),
    ]).given(DEBUG),
    unless_started(&[DeviceDebugBuildFails], &[
        "cicc died", "ptxas died", "nvlink died", "cudafe++ died", "Internal Compiler Error",
        "LLVM ERROR", "error in backend", "Broken module found", "NVVM_ERROR_", "libNVVM error",
        "NVJITLINK_ERROR_", "Failed to compile PTX code", "relocation truncated to fit",
        "clang frontend command failed", "NvvmError",
    ]).given(DEBUG),
    unless_started(&[DeviceDebugBuildFails], &["undefined reference to", "undefined symbol:"])
        .only(&[Before(12, &["__cuda", "__fatbin", "__nv_"])]).given(DEBUG),
    unless_started(&[DeviceDebugBuildFails], &["NVRTC_ERROR_COMPILATION", "NVRTC compilation failed"])
        .given(&[DeviceDebugBuild]),
    // The driver compiles PTX while the program runs.
    unless_kernel(&[DeviceDebugBuildFails], &[
        "PTX JIT compilation failed", "CUDA_ERROR_INVALID_PTX", "cudaErrorInvalidPtx",
        "ptxas application ptx input",
    ]).given(DEBUG),
    unless_started(&[WrongArchitecture], &[
        "is not defined for option gpu-name",
        "invalid value for --gpu-architecture",
    ]),
    unless_started(&[HostCompilerUnsupported], &["are not supported!"])
        .only(&[After(40, &["gccversions", "andup"])]),
    harmless(
        &["overrides --generate-line-info", "--device-debug (-G) overrides"],
        "-G includes what -lineinfo gives, so nvcc ignores the latter.",
    ),
    harmless(
        &["cannot be statically determined"],
        "ptxas cannot bound a kernel's stack, as is usual with -G or recursion. If the stack \
         overflows, raise cudaLimitStackSize.",
    ).only(&[After(400, &["stacksizefor"])]),

    unless_kernel(&[DebugBuildExceedsLimits], &[
        "too many resources requested for launch",
        "cudaErrorLaunchOutOfResources",
        "CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES",
        "too many blocks in cooperative launch",
        "cudaErrorCooperativeLaunchTooLarge",
    ]).given(&[DeviceDebugBuild, DebugBuild, CudaGdb]),
    unless_kernel(&[DebugBuildExceedsLimits], &["returned (0x2bd)", "(CUresult=701)"])
        .only(&[After(60, &["launch"])]),
    always(&[DebugBuildExceedsLimits], &[
        "User Stack Overflow", "Hardware Stack Overflow", "========= Stack overflow",
    ]).given(&[DeviceDebugBuild]).fix(
        "Without optimisation, nothing is inlined and a kernel needs more stack. Raise the limit \
         before the launch, with `cudaDeviceSetLimit(cudaLimitStackSize, BYTES)`.",
    ),
    shows(Topic, &["ptxas", "nvlink", "nvrtc", "nvvm", "nvptx", "fatbin", "cubin", "cicc"]),
    shows(Topic, &["sm_"]).only(&[Before(1, &["1", "3", "5", "6", "7", "8", "9"])]),
];
