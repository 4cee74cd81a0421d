//! What a plan needs to know about the machine that has the GPUs.

use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};

use super::gpu::cuda_version;
use super::{Gpus, HostDriver, Loader, find_tool, module_version};
use crate::support::Version;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Machine {
    pub gpus: Gpus,
    /// `CUDA_VISIBLE_DEVICES`.
    pub grant: Option<String>,
    pub module: Option<Version>,
    pub driver: Option<HostDriver>,
    /// The newest release of CUDA that the driver says it is for.
    #[serde(default)]
    pub cuda_version: Option<Version>,
    pub nvcc: Option<Utf8PathBuf>,
    pub cuda_gdb: Option<Utf8PathBuf>,
    /// The operating system's name and version, and the kernel's release.
    #[serde(default)]
    pub os: Option<String>,
    #[serde(default)]
    pub kernel: Option<String>,
    /// The names of the machine and of the user, which must be kept out of results.
    pub host_name: String,
    pub user_name: String,
    pub home: String,
}

impl Machine {
    pub fn probe() -> Self {
        let variable = |name| std::env::var(name).ok();
        Self {
            gpus: Gpus::find(),
            grant: variable("CUDA_VISIBLE_DEVICES"),
            module: module_version("/".into()),
            driver: HostDriver::find(Loader::of_host()),
            cuda_version: cuda_version(),
            nvcc: find_tool("nvcc"),
            cuda_gdb: find_tool("cuda-gdb"),
            os: os_name(),
            kernel: nix::sys::utsname::uname().ok().map(|it| it.release().to_string_lossy().into()),
            host_name: nix::unistd::gethostname().unwrap_or_default().to_string_lossy().into(),
            user_name: variable("USER").unwrap_or_default(),
            home: variable("HOME").unwrap_or_default(),
        }
    }
}

fn os_name() -> Option<String> {
    let release = fs_err::read_to_string("/etc/os-release").ok()?;
    let name = release.lines().find_map(|line| line.strip_prefix("PRETTY_NAME="))?;
    Some(name.trim_matches(['"', '\'']).to_owned())
}
