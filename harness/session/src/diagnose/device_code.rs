//! The rules about a program's device code, for `run` and `doctor`.

use itertools::Itertools;
use warpcheck_core::binary::Arch;
use warpcheck_core::catalogue::{Cause, Distro, Finding};

use crate::agent::DeviceCode;

/// Why the kernels of `program` cannot be debugged on `gpu`, the more serious reason first.
pub fn device_code_findings(
    program: &str,
    code: &DeviceCode,
    gpu: Option<Arch>,
    distro: Distro,
) -> Vec<Finding> {
    let archs = code.machine_code.iter().chain(&code.ptx).unique().join(", ");
    if archs.is_empty() {
        return Vec::new();
    }
    let runs_on = |gpu: &Arch| {
        code.machine_code.iter().any(|arch| arch.runs_on(*gpu))
            || code.ptx.iter().any(|arch| arch.ptx_runs_on(*gpu))
    };
    let wrong_architecture = gpu.filter(|gpu| !runs_on(gpu)).map(|gpu| {
        Finding::new(Cause::WrongArchitecture, distro)
            .because(format_args!("{program} has code for {archs}, and the GPU is {gpu}"))
            .fixed_by(format_args!("Build it with `nvcc -g -G -arch={gpu}`."))
    });
    let no_debug_info = (!code.has_debug_info).then(|| {
        Finding::new(Cause::NoDeviceDebugInfo, distro)
            .because(format_args!("the device code of {program} has no debug information"))
    });
    wrong_architecture.into_iter().chain(no_debug_info).collect()
}
