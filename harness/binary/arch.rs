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
    /// only on those of its own generation.
    pub fn runs_on(self, gpu: Arch) -> bool {
        self.0 / 10 == gpu.0 / 10 && self <= gpu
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
