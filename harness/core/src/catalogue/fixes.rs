//! What to do about each cause, with the packages and commands of the user's distribution.

use itertools::Itertools;

use super::packages::Packages;
use super::releases::FACTS;
use super::{Cause, Detail, Distro};

pub fn of_cause(cause: Cause, distro: Distro) -> String {
    let packages = Packages::of(distro);
    match cause {
        Cause::BackendMissing => of_missing_backend(None, distro),
        Cause::BackendVersionSkew | Cause::PackageBroken => {
            format!("{} {}", advice(cause), packages.driver)
        }
        Cause::DebuggerNotFound => format!("{} {}", advice(cause), packages.debugger),
        Cause::DebuggerMissingLibrary => format!("{} {}", advice(cause), packages.library),
        _ => [advice(cause).to_owned()].into_iter().chain(version_advice(cause)).join(" "),
    }
}

/// The part of a fix that quotes the facts about releases.
fn version_advice(cause: Cause) -> Option<String> {
    let (old, no_legacy) = (&FACTS.old_debuggers, FACTS.legacy_backend.removed);
    Some(match cause {
        Cause::DriverTooOld => {
            let generations = FACTS.generations.iter();
            let mut needs = generations.map(|it| format!("{} for CUDA {}", it.driver, it.toolkit));
            format!("The minimum driver is {}.", needs.join(", "))
        }
        Cause::DebuggerTooOld => {
            format!("Driver {} needs cuda-gdb {} or later.", old.branch, old.works)
        }
        Cause::HostCompilerUnsupported => {
            let releases = FACTS.releases.iter();
            let mut limits =
                releases.filter_map(|it| Some(format!("{} for CUDA {}", it.gcc?, it.toolkit)));
            format!("The newest g++ is {}.", limits.join(", "))
        }
        Cause::DebuggingDisabled => format!("Maxwell GPUs need a driver before {no_legacy}."),
        _ => return None,
    })
}

pub fn of_missing_backend(detail: Option<Detail>, distro: Distro) -> String {
    let packages = Packages::of(distro);
    let fix = match detail {
        None => format!(
            "Install the libcudadebugger.so.1 of your driver's version. {} {CONTAINER_ADVICE}",
            packages.backend
        ),
        Some(Detail::NotPulledIn) => packages.backend.to_owned(),
        Some(Detail::NotShipped) => format!(
            "Ship libcudadebugger.so.VERSION from NVIDIA's installer of the same version beside \
             libcuda, with the link libcudadebugger.so.1. {}",
            packages.backend
        ),
        Some(Detail::NotInjected) => {
            format!("Install libcudadebugger on the host. {CONTAINER_ADVICE}")
        }
        Some(Detail::NotOnLoaderPath) => {
            "Make a link named libcudadebugger.so.1 to the library, beside libcuda.so.1, and run \
             `sudo ldconfig`. Or add the library's folder to LD_LIBRARY_PATH."
                .to_owned()
        }
        Some(Detail::DependencyMissing) => {
            format!("Install the library that the evidence names. {}", packages.library)
        }
    };
    format!("{fix} {}", advice(Cause::BackendMissing))
}

pub fn under_nv(cause: Cause, detail: Option<Detail>, list: &str) -> Option<String> {
    Some(match (cause, detail) {
        (Cause::BackendMissing, Some(Detail::NotInjected)) => format!(
            "Add the line `libcudadebugger.so` to {list}, as Apptainer does from 1.3.3 on. If it is \
             there, run `sudo ldconfig`, since `--nv` takes only what `ldconfig -p` lists. Until \
             then, `--bind PATH:/.singularity.d/libs/libcudadebugger.so.1` brings the library in. {}",
            advice(cause)
        ),
        (Cause::GpuInjection, _) => format!(
            "`--nv` takes the libraries that both {list} and the host's `ldconfig -p` name, so check \
             that both have libcuda. The image's /.singularity.d/env/99-base.sh must add \
             /.singularity.d/libs to LD_LIBRARY_PATH, with no other libcuda before it."
        ),
        _ => return None,
    })
}

const CONTAINER_ADVICE: &str = "For a container, use nvidia-container-toolkit 1.10 or later (1.20 on WSL2) \
                      and regenerate its CDI spec, or add the library to Apptainer's \
                      nvliblist.conf.";

/// The part of a fix that is the same on every distribution.
fn advice(cause: Cause) -> &'static str {
    match cause {
        Cause::BackendMissing => {
            "If cuda-gdb also blames the temporary directory, ignore that hint."
        }
        Cause::BackendVersionSkew => {
            "Remove the stray libcudadebugger from LD_LIBRARY_PATH or the loader's folders, so \
             that both libraries come from one driver."
        }
        Cause::BackendCrash => {
            "Use another build or version of the driver. If its libraries come from a cuda-compat \
             package, try the host's own driver. Report the crash to whoever built the libraries."
        }
        Cause::DriverMismatch => {
            "If the driver was just upgraded, reboot. If the fault stays, remove the folder of the wrong \
             libcuda (often named `compat`) from LD_LIBRARY_PATH and /etc/ld.so.conf.d, and run \
             `sudo ldconfig`."
        }
        Cause::DriverTooOld => {
            "Upgrade the driver, or use an older toolkit. On a data-centre GPU, you can install \
             the toolkit's cuda-compat package instead."
        }
        Cause::StubLibcuda => {
            "Remove the `stubs` folder from LD_LIBRARY_PATH, /etc/ld.so.conf.d and the program's \
             run path, and delete any link named libcuda.so.1 that points to the stub."
        }
        Cause::NoDevice => {
            "Unset CUDA_VISIBLE_DEVICES, or set it to a GPU that `nvidia-smi -L` lists. In a \
             scheduler's job, request a GPU. If nvidia-smi lists no GPU, install the driver and \
             reboot."
        }
        Cause::LegacyBackendUnsupported => {
            "Run `unset CUDBG_USE_LEGACY_DEBUGGER`. If it was set to get around a missing \
             libcudadebugger.so.1, install that library."
        }
        Cause::PackageBroken => "Replace or rebuild the package that the evidence names.",
        Cause::DebuggerNotFound => {
            "Add cuda-gdb's folder to PATH. sudo and IDEs have their own PATH, so give them the \
             full path, usually /usr/local/cuda/bin/cuda-gdb. From 12.5 on, cuda-gdb is a script \
             that needs cuda-gdb-minimal in the same folder. On macOS and Windows, run the GPU \
             host's cuda-gdb over ssh."
        }
        Cause::DebuggerTooOld => {
            "Use the cuda-gdb of a newer toolkit. It debugs older programs without a rebuild."
        }
        Cause::DebuggerMissingLibrary => "Install the library that the evidence names.",
        Cause::DebuggerPython => {
            "Unset PYTHONHOME and PYTHONPATH, or point PYTHONHOME at the Python that cuda-gdb was \
             built for and install that Python's libpython. From 12.5 on, cuda-gdb-minimal needs \
             no Python."
        }
        Cause::DebuggerCrash => {
            "Try the cuda-gdb of the newest toolkit. Start it with `--nx`, which skips your init \
             files. If that crashes too, send NVIDIA the log."
        }
        Cause::WrongValue => {
            "Build with `-g -G` and without -O or -dopt. Try a newer cuda-gdb and compiler. If \
             the value is still wrong, send NVIDIA the output of `warpcheck report RUN \
             --format issue`."
        }
        Cause::ValueUnavailable => {
            "Build with `-g -G` and without -O or -dopt. Try a newer cuda-gdb and compiler. If \
             the variable still cannot be read, send NVIDIA the output of `warpcheck report RUN \
             --format issue`."
        }
        Cause::WrongStop => {
            "Try the cuda-gdb of another toolkit. If the stop is wrong there too, try another \
             driver. Send NVIDIA the output of `warpcheck report RUN --format issue`."
        }
        Cause::ProgramFailed => {
            "Fix the failure that the evidence shows, and check the scenario's `args` and `env`. \
             The program runs in a new folder, and gets only the files of its project or \
             scenario: name an ignored file in `inputs`. If it is meant to fail, give the scenario \
             the exit code or the signal to expect."
        }
        Cause::ScenarioMismatch => {
            "Compare the failed step with what the debugger showed, and correct the expected \
             value, name or line. If you are sure that the scenario is right, add a second \
             debugger to the run: a pass there shows that this debugger is at fault."
        }
        Cause::NoDeviceDebugInfo => {
            "Build with `nvcc -g -G` (CMake: add -G to CMAKE_CUDA_FLAGS_DEBUG). -g alone covers \
             only host code, and -lineinfo gives no variables. If the build has -G already, take \
             out `-dopt on`, which drops them."
        }
        Cause::WrongArchitecture => {
            "Build with `-arch=native`. On another machine, give -gencode the value of `nvidia-smi \
             --query-gpu=compute_cap --format=csv`. The toolkit must know that GPU."
        }
        Cause::HostCompilerUnsupported => {
            "Install a g++ that the toolkit accepts. Select it with `nvcc -ccbin g++-N`."
        }
        Cause::TmpdirUnusable => {
            "Run `mkdir -p ~/tmp && export TMPDIR=~/tmp`. TMPDIR must name a folder that is \
             writable, has free space and is not mounted noexec."
        }
        Cause::DevicePermission => {
            "Join the group that owns the device nodes, and log in again. On Jetson and Drive, run \
             `sudo usermod -aG debug $USER` to get /dev/nvhost-dbg-gpu. Elsewhere the group is \
             often `video`."
        }
        Cause::PtraceDenied => {
            "Run `sudo sysctl kernel.yama.ptrace_scope=0`. Start a container with \
             `--cap-add=SYS_PTRACE`. Where you may not attach, start the program from cuda-gdb."
        }
        Cause::AttachFailed => {
            "Start the program from cuda-gdb. If you must attach, run cuda-gdb as the program's \
             user and with its TMPDIR, and without MPS, software preemption or another debugger."
        }
        Cause::DisplayWatchdog => {
            "Debug on a GPU with no display, or stop the display server. With cuda-gdb up to \
             12.9, `export CUDA_DEBUGGER_SOFTWARE_PREEMPTION=1` works too."
        }
        Cause::WslDebugDisabled => {
            "In Windows, as administrator, run `reg add \"HKLM\\SOFTWARE\\NVIDIA \
             Corporation\\GPUDebugger\" /v EnableInterface /t REG_DWORD /d 1`, then `wsl \
             --shutdown`."
        }
        Cause::GpuInjection => {
            "Start the container with `--gpus all` (Podman: `--device nvidia.com/gpu=all`; \
             Apptainer: `--nv`). The host needs nvidia-container-toolkit. After a driver upgrade, \
             also run `sudo nvidia-ctk cdi generate --output=/etc/cdi/nvidia.yaml`."
        }
        Cause::GpuBusy => {
            "Wait for the other process or debugger, or pick another GPU with \
             CUDA_VISIBLE_DEVICES. `sudo nvidia-smi -c DEFAULT` ends exclusive mode, and `echo \
             quit | nvidia-cuda-mps-control` ends MPS."
        }
        Cause::GpuUnusable => {
            "Fix the driver first: look for NVRM and Xid lines in `sudo dmesg`, check that the \
             kernel modules nvidia and nvidia_uvm are loaded, and reboot."
        }
        Cause::DebuggingDisabled => {
            "For a vGPU, have the hypervisor set enable_debugging=1. In confidential compute mode, \
             switch to devtools mode. CMP cards cannot be debugged, nor can GPUs that the driver's \
             debugger back end no longer supports."
        }
        Cause::DeviceDebugBuildFails => {
            "Give -G only to the files that you debug, with no -O flag for ptxas, or try another \
             toolkit. -lineinfo in its place gives lines, but no variables."
        }
        Cause::DebugBuildExceedsLimits => {
            "Launch smaller blocks, or give the kernel `__launch_bounds__`. `-maxrregcount` caps \
             the registers of a whole file. For a stack overflow, raise cudaLimitStackSize."
        }
        Cause::SourceNotFound => {
            "If the source has moved, point cuda-gdb at it with `directory DIR` or `set \
             substitute-path OLD NEW`. If the kernel is compiled from a string, write that string \
             to a file, and give NVRTC the file's path as the program's name."
        }
        Cause::SanitizerBroken => {
            "Use the compute-sanitizer of a whole toolkit that is as new as the driver and the \
             GPU, and run it from that toolkit's folder."
        }
        Cause::ToolConflict => {
            "Use one tool at a time. Do not run the program under Nsight or nvprof, switch off its \
             own use of CUPTI, and unset CUDA_INJECTION64_PATH and CUDA_ENABLE_COREDUMP_ON_EXCEPTION."
        }
        Cause::StartupShell => {
            "Run `set startup-with-shell off` before `run`. To keep redirections, start the \
             debugger with SHELL=/bin/sh. Look for an `exec` or an `exit` in the shell's start-up files."
        }
        Cause::ConnectionFailed => {
            "Start `cuda-gdbserver :PORT PROGRAM` on the GPU's machine first, and check the host \
             name and the port. Behind a firewall or in a container, forward the port, as with \
             `ssh -L PORT:localhost:PORT HOST`."
        }
        Cause::Unknown => {
            "Run `warpcheck doctor -- PROGRAM` on that machine, and try another cuda-gdb and the \
             driver from NVIDIA's own installer."
        }
    }
}

#[cfg(test)]
mod tests {
    use strum::IntoEnumIterator;

    use super::*;

    #[test]
    fn no_command_can_replace_the_installed_driver() {
        use Distro::*;
        for (cause, distro) in Cause::iter().cartesian_product([Debian, Ubuntu, Fedora, Suse, Arch])
        {
            let fix = of_cause(cause, distro);
            for command in fix.split('`').skip(1).step_by(2) {
                let may_remove =
                    command.contains("apt install") && !command.contains("--no-remove");
                let flavours = ["nvidia-compute", "nvidia-utils", "cuda-libs", "nvidia-driver"];
                assert!(
                    !may_remove && !flavours.iter().any(|it| command.contains(it)),
                    "{command}"
                );
            }
        }
    }
}
