//! What to do about each cause, in the words of the user's distribution.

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
        _ => advice(cause).to_owned(),
    }
}

pub fn of_missing_backend(detail: Option<Detail>, distro: Distro) -> String {
    let packages = Packages::of(distro);
    let fix = match detail {
        None => format!(
            "Install the libcudadebugger.so.1 of your driver's version. {} {INJECT}",
            packages.backend
        ),
        Some(Detail::NotPulledIn) => packages.backend.to_owned(),
        Some(Detail::NotShipped) => format!(
            "Ship libcudadebugger.so.VERSION from NVIDIA's installer of the same version beside \
             libcuda, with the link libcudadebugger.so.1. {}",
            packages.backend
        ),
        Some(Detail::NotInjected) => format!("Install it on the host. {INJECT}"),
        Some(Detail::NotOnLoaderPath) => {
            "Put a link libcudadebugger.so.1 to it beside libcuda.so.1 and run `sudo ldconfig`, \
             or add its folder to LD_LIBRARY_PATH."
                .to_owned()
        }
        Some(Detail::DependencyMissing) => {
            format!("Install the library that the evidence names. {}", packages.library)
        }
    };
    format!("{fix} {}", advice(Cause::BackendMissing))
}

const INJECT: &str = "For a container, use nvidia-container-toolkit 1.10 or later (1.20 on WSL2) \
                      and regenerate its CDI spec, or add the library to Apptainer's \
                      nvliblist.conf.";

/// How a distribution installs each part.
struct Packages {
    backend: &'static str,
    driver: &'static str,
    debugger: &'static str,
    library: &'static str,
}

impl Packages {
    fn of(distro: Distro) -> Self {
        match distro {
            Distro::Debian => Self {
                backend: "Run `sudo apt install libcudadebugger1`: neither the driver nor \
                          cuda-gdb depends on it.",
                driver: "Run `sudo apt install --reinstall libcuda1 libcudadebugger1`.",
                debugger: "If it is not installed, run `sudo apt install nvidia-cuda-gdb`.",
                library: "`apt-file search LIBRARY` names its package.",
            },
            Distro::Ubuntu => Self {
                backend: "Run `sudo apt install --reinstall libnvidia-compute-BRANCH`, with the \
                          first number of your driver's version.",
                driver: "Run `sudo apt install --reinstall libnvidia-compute-BRANCH`.",
                debugger: "If it is not installed, run `sudo apt install nvidia-cuda-gdb`, or \
                           take cuda-gdb-X-Y from NVIDIA's repository.",
                library: "`apt-file search LIBRARY` names its package.",
            },
            Distro::Fedora => Self {
                backend: "Run `sudo dnf install xorg-x11-drv-nvidia-cuda-libs` (RPM Fusion) or \
                          `sudo dnf install nvidia-driver-cuda-libs` (NVIDIA, negativo17).",
                driver: "Run `sudo dnf reinstall '*nvidia*cuda-libs'`.",
                debugger: "If it is not installed, run `sudo dnf install cuda-gdb-X-Y` with \
                           NVIDIA's repository.",
                library: "`dnf provides '*/LIBRARY'` names its package.",
            },
            Distro::Suse => Self {
                backend: "Run `sudo zypper install --force nvidia-compute-G06`.",
                driver: "Run `sudo zypper install --force nvidia-compute-G06`.",
                debugger: "If it is not installed, run `sudo zypper install cuda-gdb-X-Y` with \
                           NVIDIA's repository.",
                library: "`zypper search --provides LIBRARY` names its package.",
            },
            Distro::Arch => Self {
                backend: "Run `sudo pacman -Syu nvidia-utils` and reboot.",
                driver: "Run `sudo pacman -Syu nvidia-utils` and reboot.",
                debugger: "If it is not installed, run `sudo pacman -S cuda`, which puts it in \
                           /opt/cuda/bin.",
                library: "`pacman -F LIBRARY` names its package.",
            },
            Distro::Nix => Self {
                backend: "It is part of nvidia-x11: add /run/opengl-driver/lib to \
                          LD_LIBRARY_PATH.",
                driver: "Take both libraries from /run/opengl-driver/lib.",
                debugger: "If it is not installed, add cudaPackages.cuda_gdb to your shell.",
                library: "`nix-locate LIBRARY` names its package.",
            },
            Distro::Conda => Self {
                backend: "It comes with the host's driver or with cuda-compat, whose folder \
                          $CONDA_PREFIX/cuda-compat must be added to LD_LIBRARY_PATH.",
                driver: "Run `conda install --force-reinstall cuda-compat-impl`.",
                debugger: "If it is not installed, run `conda install -c conda-forge cuda-gdb`.",
                library: "Installing cuda-gdb with its dependencies brings it.",
            },
            Distro::Other => Self {
                backend: "It is in libcudadebugger1 on Debian, libnvidia-compute-BRANCH on \
                          Ubuntu, the driver's cuda-libs package on Fedora, and nvidia-utils on \
                          Arch.",
                driver: "Reinstall the driver, all from one source.",
                debugger: "If it is not installed, install the toolkit's cuda-gdb package.",
                library: "Your package manager's file search names its package.",
            },
        }
    }
}

/// The part of a fix that is the same everywhere.
fn advice(cause: Cause) -> &'static str {
    match cause {
        Cause::BackendMissing => {
            "If cuda-gdb goes on to blame the temporary directory, that hint is wrong."
        }
        Cause::BackendVersionSkew => {
            "Remove the stray libcudadebugger from LD_LIBRARY_PATH or the loader's folders, so \
             that both libraries come from one driver."
        }
        Cause::BackendCrash => {
            "Use another build or version of the driver; if the libraries come from a compat \
             package, try the host's own. Report the crash to whoever built them."
        }
        Cause::DriverMismatch => {
            "After a driver upgrade, reboot. Otherwise take the other libcuda (often a `compat` \
             folder) out of LD_LIBRARY_PATH and /etc/ld.so.conf.d, and run `sudo ldconfig`."
        }
        Cause::DriverTooOld => {
            "Upgrade the driver (CUDA 11 needs 450, 12 needs 525, 13 needs 580), or use an older \
             toolkit. On a data-centre GPU, the toolkit's cuda-compat package does too."
        }
        Cause::StubLibcuda => {
            "Take the `stubs` folder out of LD_LIBRARY_PATH, /etc/ld.so.conf.d and the program's \
             run path, and remove any link libcuda.so.1 to the stub."
        }
        Cause::NoDevice => {
            "Unset CUDA_VISIBLE_DEVICES, or set it to a GPU that `nvidia-smi -L` lists. Under a \
             scheduler, ask for a GPU. If nvidia-smi lists none, install the driver and reboot."
        }
        Cause::LegacyBackendUnsupported => {
            "Run `unset CUDBG_USE_LEGACY_DEBUGGER`. If it was set to get around a missing \
             libcudadebugger.so.1, install that library."
        }
        Cause::PackageBroken => "Replace or rebuild the package that the evidence names.",
        Cause::DebuggerNotFound => {
            "Put its folder on PATH, or give its full path, usually /usr/local/cuda/bin/cuda-gdb: \
             sudo and IDEs have their own PATH. From 12.5 it is a script, which needs \
             cuda-gdb-minimal beside it. On macOS and Windows, run the GPU host's over ssh."
        }
        Cause::DebuggerTooOld => {
            "Use the cuda-gdb of a newer toolkit: it debugs older binaries with no rebuild. \
             Driver 580 needs cuda-gdb 12.4 or later."
        }
        Cause::DebuggerMissingLibrary => "Install the library that the evidence names.",
        Cause::DebuggerPython => {
            "Unset PYTHONHOME and PYTHONPATH, or point PYTHONHOME at the Python that cuda-gdb was \
             built for, with its libpython installed. From 12.5, cuda-gdb-minimal needs no Python."
        }
        Cause::DebuggerCrash => {
            "Try the cuda-gdb of the newest toolkit, with `--nx`. If that crashes too, send \
             NVIDIA the log."
        }
        Cause::WrongValue => {
            "Build with `-g -G` and no -O or -dopt, and try a newer cuda-gdb and compiler. If it \
             stays, send NVIDIA the output of `warpcheck report --format issue`."
        }
        Cause::NoDeviceDebugInfo => {
            "Build with `nvcc -g -G` (CMake: add -G to CMAKE_CUDA_FLAGS_DEBUG). -g alone covers \
             host code, and -lineinfo gives no variables."
        }
        Cause::WrongArchitecture => {
            "Build with `-arch=native`, or with a -gencode entry for the value of `nvidia-smi \
             --query-gpu=compute_cap --format=csv`, using a toolkit that knows that GPU."
        }
        Cause::HostCompilerUnsupported => {
            "Install a g++ that the toolkit accepts and name it: `nvcc -ccbin g++-N`. The newest \
             is 11 for CUDA 11.4, 12 for 12.0, 13 for 12.4, 14 for 12.8 and 15 for 13.0."
        }
        Cause::TmpdirUnusable => {
            "Run `mkdir -p ~/tmp && export TMPDIR=~/tmp`, or name another folder that is \
             writable, has room and is not mounted noexec."
        }
        Cause::DevicePermission => {
            "Join the group that owns the nodes and log in again. On Jetson and Drive that is \
             `sudo usermod -aG debug $USER`, for /dev/nvhost-dbg-gpu; elsewhere it is often `video`."
        }
        Cause::PtraceDenied => {
            "Run `sudo sysctl kernel.yama.ptrace_scope=0`, or start the program from cuda-gdb. \
             Give a container `--cap-add=SYS_PTRACE`."
        }
        Cause::AttachFailed => {
            "Start the program from cuda-gdb. To attach, use the program's user and TMPDIR, with \
             no MPS, no software preemption and no other debugger."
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
             Apptainer: `--nv`). The host needs nvidia-container-toolkit, and after a driver \
             upgrade `sudo nvidia-ctk cdi generate --output=/etc/cdi/nvidia.yaml`."
        }
        Cause::GpuBusy => {
            "Wait for the other process or debugger, or pick another GPU with \
             CUDA_VISIBLE_DEVICES. `sudo nvidia-smi -c DEFAULT` ends exclusive mode, and `echo \
             quit | nvidia-cuda-mps-control` ends MPS."
        }
        Cause::GpuUnusable => {
            "Mend the driver first: look for NVRM and Xid lines in `sudo dmesg`, see that the \
             modules nvidia and nvidia_uvm are loaded, and reboot."
        }
        Cause::DebuggingDisabled => {
            "For a vGPU, have the hypervisor set enable_debugging=1. In confidential compute \
             mode, switch to devtools mode. CMP cards cannot be debugged, nor can GPUs that the \
             driver's back end has dropped."
        }
        Cause::Unknown => {
            "Run `warpcheck doctor -- PROGRAM` on that machine, and try another cuda-gdb and the \
             driver from NVIDIA's own installer."
        }
    }
}
