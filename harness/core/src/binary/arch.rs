//! GPU architectures.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// A compute capability as nvcc numbers it: 90 is `sm_90`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Arch(pub u32);

impl Arch {
    /// For each of `gpus`, the newest architecture that nvcc `knows` and that runs on it. With no
    /// GPU named, they are all that it knows.
    pub fn best_targets(gpus: &[Arch], knows: &[Arch]) -> Vec<Arch> {
        let is_best = |target: &Arch, gpu: &Arch| {
            knows.iter().filter(|known| known.runs_on(*gpu)).max() == Some(target)
        };
        let is_wanted =
            |target: &&Arch| gpus.is_empty() || gpus.iter().any(|it| is_best(target, it));
        knows.iter().filter(is_wanted).copied().collect()
    }

    /// Whether machine code for this architecture runs on `gpu`. It runs on later GPUs too, but
    /// only on those of its own generation, and neither to nor from a Tegra.
    pub fn runs_on(self, gpu: Arch) -> bool {
        match (self.0, gpu.0) {
            // CUDA 13 renumbered Thor.
            (101, 110) => true,
            _ if self.is_tegra() || gpu.is_tegra() => self == gpu,
            _ => self.generation() == gpu.generation() && self <= gpu,
        }
    }

    pub fn generation(self) -> u32 {
        self.0 / 10
    }

    /// Whether only the integrated GPUs of Jetson and DRIVE boards have this architecture.
    pub fn is_tegra(self) -> bool {
        [53, 62, 72, 87, 101, 110].contains(&self.0)
    }

    /// Whether PTX for this architecture runs on `gpu`. The driver compiles it for any later GPU.
    pub fn ptx_runs_on(self, gpu: Arch) -> bool {
        self <= gpu
    }
}

impl FromStr for Arch {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let digits = text.trim().to_lowercase().replace("sm_", "").replace('.', "");
        let number = digits.parse().ok().filter(|number| (10..1000).contains(number));
        number.map(Self).ok_or_else(|| format!("`{text}` is not an architecture such as sm_90"))
    }
}

impl TryFrom<String> for Arch {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Arch> for String {
    fn from(arch: Arch) -> String {
        arch.to_string()
    }
}

impl fmt::Display for Arch {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "sm_{}", self.0)
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case::rtx_40_with_toolkit_11_5(89, &[80, 86, 87], &[86])]
    #[case::b300_with_toolkit_12_8(103, &[90, 100, 101, 120], &[100])]
    #[case::orin(87, &[80, 86, 87, 89], &[87])]
    #[case::orin_with_toolkit_11_1(87, &[80, 86], &[])]
    #[case::thor_with_toolkit_12_8(110, &[100, 101, 120], &[101])]
    fn tegra_and_other_gpus_share_no_machine_code(
        #[case] gpu: u32,
        #[case] knows: &[u32],
        #[case] targets: &[u32],
    ) {
        let all = |numbers: &[u32]| Vec::from_iter(numbers.iter().copied().map(Arch));
        assert_eq!(Arch::best_targets(&[Arch(gpu)], &all(knows)), all(targets));
    }
}
