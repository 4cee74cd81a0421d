//! The keys that identify a stack and a cell, and the facts that a run finds out about a stack.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A row of the matrix, identified by its labels as configured. Baselines and history match on it.
#[derive(
    Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
pub struct StackKey {
    /// The name that the user gave this machine or class of machines, or empty.
    pub runner: String,
    /// The GPU's architecture, such as `sm_90`, or `none`. For stored stops it is that of the GPU
    /// that saved them.
    pub arch: String,
    /// `stored` or `stored:DIR` if the cells were judged on stored stops, with no GPU.
    pub driver: String,
    pub toolkit: String,
    pub debugger: String,
    /// The container's image, or `none` outside containers.
    pub image: String,
    /// `container`, `host` or `ssh`.
    pub sandbox: String,
    /// The GPU passthrough as configured: `auto`, `cdi`, `runtime`, `gpus`, `devices` or `nv`.
    pub gpu: String,
    /// The fault that was injected on purpose, or empty.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub condition: String,
}

impl StackKey {
    /// The label of `arch` on a host with no GPU, and of `image` outside containers.
    pub const NONE: &str = "none";

    /// The label of `driver` for the shipped stops. That of the user's own stops begins with it.
    pub const STORED: &str = "stored";

    pub fn has_gpu(&self) -> bool {
        self.arch != Self::NONE && !self.is_stored()
    }

    /// Whether its cells were judged on stored stops. They prove nothing about a live program.
    pub fn is_stored(&self) -> bool {
        self.driver.split(':').next().is_some_and(|kind| kind.eq_ignore_ascii_case(Self::STORED))
    }

    pub fn has_shipped_stops(&self) -> bool {
        self.driver == Self::STORED
    }

    /// Each label under its JSON key.
    pub fn labels(&self) -> [(&'static str, &str); 9] {
        [
            ("runner", &self.runner),
            ("arch", &self.arch),
            ("driver", &self.driver),
            ("toolkit", &self.toolkit),
            ("debugger", &self.debugger),
            ("image", &self.image),
            ("sandbox", &self.sandbox),
            ("gpu", &self.gpu),
            ("condition", &self.condition),
        ]
    }
}

/// Shows the labels that differ from their usual defaults.
impl fmt::Display for StackKey {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let usual = ["", Self::NONE, "minimal", "container", "auto"];
        let shown = self.labels().into_iter().filter(|(_, label)| !usual.contains(label));
        let words: Vec<_> = shown.map(|(axis, label)| format!("{axis}={label}")).collect();
        f.pad(&words.join(" "))
    }
}

#[derive(
    Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
pub struct CellKey {
    pub stack: StackKey,
    pub scenario: String,
}

impl CellKey {
    /// A short name that is the same in every run, and safe in a file name or a link.
    pub fn id(&self) -> String {
        use crate::support::digest;
        let safe = |c: char| if c.is_ascii_alphanumeric() { c } else { '-' };
        let name: String = self.scenario.chars().take(60).map(safe).collect();
        let labels = self.stack.labels().into_iter().filter(|(_, label)| !label.is_empty());
        let whole = digest::of_value(&(labels.collect::<Vec<_>>(), &self.scenario));
        format!("{name}-{}", digest::short(&whole))
    }
}

macro_rules! facts {
    ($($(#[$doc:meta])* $name:ident,)*) => {
        /// The versions and hashes behind a stack's labels. A fact that is not known is left out.
        #[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
        pub struct Facts {
            $($(#[$doc])*
            #[serde(default, skip_serializing_if = "Option::is_none")]
            pub $name: Option<String>,)*
        }

        impl Facts {
            /// Each fact under its JSON key.
            pub fn all(&self) -> Vec<(&'static str, Option<&str>)> {
                vec![$((stringify!($name), self.$name.as_deref()),)*]
            }
        }
    };
}

impl Facts {
    /// The `toolkit_source` of a program that the user has built. Stored runs hold these words.
    pub const PREBUILT: &str = "a prebuilt program";

    /// Whether the user built the program, so that its cell says nothing about the stack's toolkit.
    pub fn is_prebuilt(&self) -> bool {
        self.toolkit_source.as_deref() == Some(Self::PREBUILT)
    }
}

facts! {
    /// The GPU's model name.
    gpu_model,
    /// The operating system of the machine that ran the cell, outside any container.
    host_os,
    /// That machine's Linux release, as `uname -r` prints it.
    host_kernel,
    /// The version of the kernel module.
    module_version,
    /// The version of the driver's libraries.
    driver_version,
    /// Where the driver's libraries came from.
    driver_source,
    /// The SHA-256 of the libcuda that the program loaded, as seen inside the sandbox.
    libcuda_sha256,
    /// The SHA-256 of the libcudadebugger that the program loaded.
    backend_sha256,
    toolkit_version,
    toolkit_source,
    host_compiler,
    debugger_version,
    debugger_source,
    debugger_sha256,
    /// As compute-sanitizer gives it, for a scenario that runs it.
    sanitizer_version,
    sanitizer_source,
    /// One hash of the sanitizer's program and libraries.
    sanitizer_digest,
    image_digest,
    /// The container engine and its version.
    engine,
    /// The GPU passthrough that was used.
    gpu_way,
    /// The `CUDA_DEVICE_MAX_CONNECTIONS` that warpcheck set. Without it, it left CUDA's default.
    cuda_connections,
}
