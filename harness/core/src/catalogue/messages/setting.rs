//! The words that show where a session ran, and what its user has already tried.

use super::Guard::{After, Before, Cased, NotAfter, NotBefore, Word};
use super::Indicator;
use super::message::{Message, shows};
use crate::catalogue::Place::{self, *};

const fn place(place: Place, phrases: &'static [&'static str]) -> Message {
    shows(Indicator::Place(place), phrases)
}

/// `advice` is the words by which the fixes name what was tried.
const fn tried(advice: &'static str, phrases: &'static [&'static str]) -> Message {
    shows(Indicator::Tried(advice), phrases)
}

#[rustfmt::skip]
pub static MESSAGES: &[Message] = &[
    place(Pod, &["kubectl", "kubernetes", "kubelet", "securityContext", "openshift", "k8s"]),
    place(Apptainer, &["apptainer", "singularity"]),
    place(Container, &["docker run", "docker exec", "podman run", "podman exec", "/.dockerenv"]),
    place(Jetson, &["tegra", "jetson", "jetpack", "l4t", "/dev/nvhost", "/dev/nvgpu", "mobile debugger"]),
    place(Wsl, &["microsoft-standard", "WSL", "/mnt/c/", "/dev/dxg"]),
    place(Scheduler, &["srun", "sbatch", "salloc", "slurm", "qsub", "bsub"]),
    place(NoSudo, &[
        "not in the sudoers", "is not allowed to execute", "may not run sudo",
        "sudo: command not found", "sudo: not found", "sudo: a password is required", "module load",
    ]),
    place(Root, &["root@"]),
    place(PyTorch, &["torch", "pytorch", "libtorch", "kineto"]),
    place(CuPy, &["cupy"]),
    place(Numba, &["numba"]),
    place(Triton, &["/triton/", "import triton", "triton_"]),
    place(Warp, &["warp-lang", "import warp", "site-packages/warp/"]),
    place(Julia, &["julia"]),
    place(Nvrtc, &["nvrtc", "libnvrtc"]),
    place(Clang, &["--cuda-gpu-arch", "--offload-arch=sm_"]),
    place(CMake, &["cmake"]),

    tried("--gpus", &["--gpus", "runtime=nvidia", "--device nvidia.com/gpu", "--gres=gpu"]),
    tried("--nv`", &["--nv"]).only(&[Word]),
    tried("nvidia.com/gpu: 1", &["nvidia.com/gpu:"]),
    tried("SYS_PTRACE", &["SYS_PTRACE", "--privileged"]),
    tried("ptrace_scope=0", &["ptrace_scope=0", "ptrace_scope 0"]),
    tried("ptrace_scope=0", &["/proc/sys/kernel/yama"]).only(&[After(16, &["echo0"])]),
    tried("export TMPDIR", &["TMPDIR="]),
    tried("startup-with-shell off", &["startup-with-shell off"]).only(&[NotAfter(6, &["useset"])]),
    tried("SHELL=/bin/sh", &["SHELL=/bin/sh", "SHELL=/bin/bash"]),
    tried("SOFTWARE_PREEMPTION=1", &["SOFTWARE_PREEMPTION=1", "software_preemption on"]),
    tried("usermod -aG debug", &["usermod"]).only(&[Before(12, &["debug"])]),
    tried("usermod -aG debug", &["(debug)"]).only(&[After(200, &["groups="])]),
    tried("/v EnableInterface", &["EnableInterface"]).only(&[Before(24, &["0x1", "/d1"])]),
    tried("unset CUDBG_USE_LEGACY", &["unset CUDBG_USE_LEGACY"]),
    tried("Unset CUDA_VISIBLE_DEVICES", &["unset CUDA_VISIBLE_DEVICES"]),
    tried("Unset PYTHONHOME", &["unset PYTHONHOME"]),
    tried("-g -G`", &["-G"]).only(&[Cased, Word, NotBefore(4, &["ninj", "unix"])]),
    tried("-lineinfo in its place", &["-lineinfo"]),
    tried("-maxrregcount", &["-maxrregcount"]),
    tried("-arch=native", &["-arch=native"]),
    tried("-ccbin", &["-ccbin"]),
    tried("`--nx`", &["--nx"]),
    tried("--injection-path", &["--injection-path"]),
    tried("--launch-timeout", &["--launch-timeout"]).only(&[NotAfter(12, &["adjustedwith"])]),
    tried("--target-processes", &["--target-processes"]).only(&[NotAfter(11, &["requiresthe"])]),
    tried("install libcudadebugger1", &["libcudadebugger1 is already the newest"]),
    tried("`directory DIR`", &["Source directories searched", "set substitute-path"]),
    tried("upgraded, reboot", &["sudo reboot"]),
];
