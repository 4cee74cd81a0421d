//! One GPU that a session can run on: a card, a MIG instance or a Tegra's own.

use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};

use crate::binary::Arch;

/// The model of a Tegra's GPU where the management library does not name it.
pub const SOME_TEGRA: &str = "NVIDIA Tegra";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Gpu {
    /// The GPU's identity, for its lock and for the sandbox. Results hold it only on request.
    pub uuid: Option<String>,
    /// Its card's position in nvidia-smi's list, which CDI names follow.
    pub index: u32,
    /// The N of `/dev/nvidiaN`.
    pub minor: Option<u32>,
    pub model: String,
    /// Unknown when the driver's management library does not work.
    pub arch: Option<Arch>,
    pub drives_display: bool,
    /// Whether its compute mode admits one process at most.
    pub exclusive: bool,
    /// Whether it belongs to Windows, and is reached through WSL2.
    #[serde(default)]
    pub is_under_wsl: bool,
}

impl Gpu {
    /// A name for this GPU in `CUDA_VISIBLE_DEVICES`.
    pub fn name(&self) -> String {
        self.uuid.clone().unwrap_or_else(|| self.index.to_string())
    }

    /// The device node that is this GPU's alone.
    pub fn node(&self) -> Option<Utf8PathBuf> {
        self.minor.map(|minor| format!("/dev/nvidia{minor}").into())
    }

    /// A name that the container toolkit accepts. On WSL2 it knows only `all`, and from 1.19 on it
    /// refuses the UUID of a Tegra that has no second GPU.
    pub fn container_name(&self) -> String {
        match self {
            _ if self.is_under_wsl => "all".into(),
            _ if self.is_tegra() => self.index.to_string(),
            _ => self.name(),
        }
    }

    /// Why device nodes and the driver's usual libraries are not enough to reach this GPU.
    pub fn needs_container_toolkit(&self) -> Option<&'static str> {
        Some(match self {
            _ if self.is_mig() => "a MIG instance needs CDI, the nvidia runtime or --gpus",
            _ if self.is_under_wsl => {
                "WSL2 needs CDI, the nvidia runtime, --gpus or --sandbox host"
            }
            _ if self.is_tegra() => "a Tegra needs CDI, the nvidia runtime or --sandbox host",
            _ => return None,
        })
    }

    pub fn is_mig(&self) -> bool {
        self.name().starts_with("MIG-")
    }

    fn is_tegra(&self) -> bool {
        self.arch.is_some_and(Arch::is_tegra)
            || self.model.ends_with("(nvgpu)")
            || self.model == SOME_TEGRA
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("NVIDIA H100", Some(90), false, "GPU-a", false)]
    #[case("NVIDIA GeForce RTX 4090", Some(89), true, "all", true)]
    #[case("Orin (nvgpu)", None, false, "0", true)]
    #[case("NVIDIA Thor", Some(110), false, "0", true)]
    fn each_kind_of_host_has_its_own_way_into_a_container(
        #[case] model: &str,
        #[case] arch: Option<u32>,
        #[case] is_under_wsl: bool,
        #[case] name: &str,
        #[case] needs_toolkit: bool,
    ) {
        let (uuid, model, arch) = (Some("GPU-a".into()), model.into(), arch.map(Arch));
        let gpu = Gpu { uuid, model, arch, is_under_wsl, ..Gpu::default() };
        assert_eq!(gpu.container_name(), name);
        assert_eq!(gpu.needs_container_toolkit().is_some(), needs_toolkit);
    }
}
