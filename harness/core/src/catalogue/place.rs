//! Where a session ran, and the fixes that take the place of the general ones there.

use super::Cause::{self, *};

/// A kind of machine, a limit of the user's account, or the framework that builds the kernels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Place {
    Pod,
    Apptainer,
    Container,
    Jetson,
    Wsl,
    Scheduler,
    NoSudo,
    Root,
    PyTorch,
    CuPy,
    Numba,
    Triton,
    Warp,
    Julia,
    Nvrtc,
    Clang,
    CMake,
}

/// The parts of paths by which a loaded library shows who builds the kernels. The first that fits
/// counts, because Triton loads PyTorch, and all of them may load NVRTC.
const FRONT_ENDS: [(&str, Place); 7] = [
    ("/libtriton.so", Place::Triton),
    ("/numba/", Place::Numba),
    ("/warp/bin/", Place::Warp),
    ("/cupy/", Place::CuPy),
    ("/libtorch_cuda.so", Place::PyTorch),
    ("/libjulia", Place::Julia),
    ("/libnvrtc.so", Place::Nvrtc),
];

impl Place {
    /// The front end of a program that has loaded the libraries at `paths`.
    pub fn of_libraries(paths: &[impl AsRef<str>]) -> Option<Self> {
        let is_loaded = |part| paths.iter().any(|path| path.as_ref().contains(part));
        FRONT_ENDS.into_iter().find(|(part, _)| is_loaded(*part)).map(|(_, place)| place)
    }
}

const OF_THE_DRIVER: &[Cause] =
    &[BackendMissing, BackendVersionSkew, PackageBroken, DriverMismatch, DriverTooOld];

/// The first row that fits applies.
#[rustfmt::skip]
pub const FIXES: &[(&[Cause], Place, &str)] = &[
    (&[PtraceDenied], Place::Pod,
     "Add SYS_PTRACE to the container's `securityContext.capabilities.add`, and create the pod \
      again. A program that cuda-gdb starts itself usually needs no such right."),
    (&[PtraceDenied], Place::Container,
     "Start the container with `--cap-add=SYS_PTRACE`. If its seccomp profile forbids ptrace, add \
      `--security-opt seccomp=unconfined`. Yama's setting can be changed only on the host."),
    (&[PtraceDenied], Place::NoSudo,
     "Start the program from cuda-gdb. To attach, have the program call `prctl(PR_SET_PTRACER, \
      PR_SET_PTRACER_ANY)` first."),
    (&[GpuInjection, NoDevice], Place::Pod,
     "Request `nvidia.com/gpu: 1` under the container's `resources.limits`. If the node's default \
      runtime is not NVIDIA's, set `runtimeClassName: nvidia`. The node needs NVIDIA's device \
      plugin."),
    (&[NoDevice], Place::Scheduler,
     "Request a GPU for the job, as with Slurm's `--gpus=1`. Run the debugger inside the job, and \
      leave CUDA_VISIBLE_DEVICES as the scheduler sets it."),
    (&[GpuInjection, NoDevice], Place::Apptainer,
     "Start the container with `--nv`. Check that `nvidia-smi -L` lists a GPU outside it."),
    (&[BackendMissing], Place::Apptainer,
     "Bind the host's libcudadebugger.so.1 into the container, with `--bind \
      PATH:/.singularity.d/libs/libcudadebugger.so.1`. To have that done always, an administrator \
      adds libcudadebugger.so to nvliblist.conf."),
    (&[BackendMissing], Place::Pod,
     "The library comes from the node, not from the image. The node needs the libcudadebugger.so.1 \
      of its driver, and nvidia-container-toolkit 1.10 or later."),
    (OF_THE_DRIVER, Place::Wsl,
     "Update the NVIDIA driver in Windows, and run `wsl --shutdown`. Install no Linux driver inside \
      WSL, and keep /usr/lib/wsl/lib first on the loader's path. A container there needs \
      nvidia-container-toolkit 1.20 or later to get libcudadebugger."),
    (OF_THE_DRIVER, Place::Jetson,
     "On Jetson the driver is part of Jetson Linux. Use the toolkit and the cuda-gdb of the \
      board's own JetPack, or flash a newer JetPack. Install no desktop driver package there."),
    (&[BackendMissing], Place::Container,
     "The library comes from the host, not from the image. Install the libcudadebugger.so.1 of the \
      host's driver there, use nvidia-container-toolkit 1.10 or later, and regenerate its CDI spec."),
    (&[BackendMissing], Place::NoSudo,
     "Unpack NVIDIA's installer of exactly your driver's version with `--extract-only`. Copy \
      libcudadebugger.so.VERSION from it into a folder of its own as libcudadebugger.so.1, and add \
      that folder to LD_LIBRARY_PATH."),
    (&[DevicePermission], Place::Jetson,
     "Run `sudo usermod -aG debug $USER`. The group applies from your next login, and opens \
      /dev/nvhost-dbg-gpu. A container needs that node and that group too."),
    (&[TmpdirUnusable], Place::Pod,
     "Mount an `emptyDir` volume in the container, and point TMPDIR at it."),
    (&[ConnectionFailed], Place::Pod,
     "Start `cuda-gdbserver :PORT PROGRAM` in the pod, run `kubectl port-forward POD PORT`, and \
      connect to localhost:PORT."),
    (&[DebuggerNotFound], Place::NoSudo,
     "Add cuda-gdb's folder to PATH, or load the toolkit's module. `conda install -c conda-forge \
      cuda-gdb` installs one without root."),

    (&[NoDeviceDebugInfo], Place::CuPy,
     "Set CUPY_CUDA_COMPILE_WITH_DEBUG=1, and CUPY_CACHE_SAVE_CUDA_SOURCE=1 to keep the source."),
    (&[NoDeviceDebugInfo], Place::Numba, "Compile the kernel with `@cuda.jit(debug=True, opt=False)`."),
    (&[NoDeviceDebugInfo], Place::Triton,
     "Triton gives lines by default. Set LLVM_EXTRACT_DI_LOCAL_VARIABLES=1 for variables, and \
      DISABLE_PTXAS_OPT=1 for inlined frames."),
    (&[NoDeviceDebugInfo], Place::Warp, "Set `wp.config.mode = \"debug\"` before the first kernel is built."),
    (&[NoDeviceDebugInfo], Place::Julia, "Start Julia with `-g2`. That gives lines, but no variables."),
    (&[NoDeviceDebugInfo], Place::PyTorch,
     "Build your extension with `extra_cuda_cflags=[\"-g\", \"-G\"]`, or with those flags under \
      `extra_compile_args[\"nvcc\"]` in setup.py. The kernels in PyTorch's own wheels have no debug \
      information."),
    (&[NoDeviceDebugInfo], Place::Nvrtc, "Pass `--device-debug` to nvrtcCompileProgram."),
    (&[NoDeviceDebugInfo], Place::Clang, "Build with `-g -O0`, or with `-g --cuda-noopt-device-debug`."),
    (&[SourceNotFound], Place::CuPy,
     "Set CUPY_CACHE_SAVE_CUDA_SOURCE=1, and point cuda-gdb's `directory` at CuPy's kernel cache."),
    (&[WrongArchitecture], Place::PyTorch,
     "Install a PyTorch whose `torch.cuda.get_arch_list()` has this GPU. Build extensions with its \
      compute capability in TORCH_CUDA_ARCH_LIST."),
    (&[WrongArchitecture], Place::CMake,
     "Set CMAKE_CUDA_ARCHITECTURES to `native` or to the GPU's compute capability, with a toolkit \
      that knows that GPU."),
    (&[HostCompilerUnsupported], Place::CMake,
     "Install a g++ that the toolkit accepts, and name it in CMAKE_CUDA_HOST_COMPILER in a new \
      build folder."),
    (&[ToolConflict], Place::PyTorch,
     "Use one tool at a time. Take `torch.profiler` out of the run, and do not start it under Nsight."),
    (&[DebugBuildExceedsLimits], Place::Numba,
     "Give `@cuda.jit` a `max_registers`, or launch smaller blocks."),
    (&[DeviceDebugBuildFails], Place::Numba,
     "Use `@cuda.jit(lineinfo=True)` in place of `debug=True`, or try a newer numba-cuda and toolkit."),
    (&[DeviceDebugBuildFails], Place::Julia, "Start Julia with `-g1`, or try a newer CUDA.jl and toolkit."),
    (&[DeviceDebugBuildFails], Place::Clang,
     "Use `-gline-tables-only`, or keep -g from the device code with `-Xarch_device -g0`. A newer \
      clang or toolkit may accept the code."),
];
