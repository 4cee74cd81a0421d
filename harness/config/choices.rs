//! The settings that are one of a few words.

use std::fmt;
use std::str::FromStr;

use crate::catalogue::Cause;
use crate::support::unknown;

macro_rules! choices {
    ($(#[$doc:meta])* $name:ident, $what:literal { $($(#[$about:meta])* $variant:ident = $word:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize)]
        #[serde(try_from = "String")]
        pub enum $name {
            $($(#[$about])* $variant,)*
        }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant,)*];
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.pad(match self { $(Self::$variant => $word,)* })
            }
        }

        impl FromStr for $name {
            type Err = String;

            fn from_str(text: &str) -> Result<Self, String> {
                let is_named = |choice: &&Self| choice.to_string().eq_ignore_ascii_case(text.trim());
                let found = Self::ALL.iter().find(is_named).copied();
                found.ok_or_else(|| unknown($what, text, [$($word,)*]))
            }
        }

        impl TryFrom<String> for $name {
            type Error = String;

            fn try_from(text: String) -> Result<Self, String> {
                text.parse()
            }
        }
    };
}

choices! {
    /// Where the debugger runs.
    SandboxKind, "sandbox" {
        Container = "container",
        Host = "host",
        Ssh = "ssh",
    }
}

choices! {
    /// How a container gets its GPU.
    Way, "way to the GPU" {
        /// The first of the others that the host has set up.
        Auto = "auto",
        Cdi = "cdi",
        /// The engine's `nvidia` runtime.
        Runtime = "runtime",
        /// What `docker run --gpus` asks for.
        Gpus = "gpus",
        /// Plain device nodes, with no library injected.
        Devices = "devices",
    }
}

choices! {
    /// A fault that is put into a cell on purpose, inside its container only.
    Condition, "condition" {
        None = "none",
        NoBackend = "no-backend",
        OtherBackend = "other-backend",
        NoLibutil = "no-libutil",
        NoexecTmpdir = "noexec-tmpdir",
        ReadOnlyTmpdir = "read-only-tmpdir",
        NoGpuVisible = "no-gpu-visible",
        ClosedNodes = "closed-nodes",
        StubLibcuda = "stub-libcuda",
        NoDeviceDebug = "no-device-debug",
        WrongArchitecture = "wrong-architecture",
        LegacyVariable = "legacy-variable",
        NoDebugger = "no-debugger",
    }
}

impl Condition {
    /// What a right diagnosis names first. The diagnosis itself is never told the condition.
    pub fn cause(self) -> Option<Cause> {
        Some(match self {
            Self::None => return None,
            Self::NoBackend | Self::NoLibutil => Cause::BackendMissing,
            Self::OtherBackend => Cause::BackendVersionSkew,
            Self::NoexecTmpdir | Self::ReadOnlyTmpdir => Cause::TmpdirUnusable,
            Self::NoGpuVisible => Cause::NoDevice,
            Self::ClosedNodes => Cause::DevicePermission,
            Self::StubLibcuda => Cause::StubLibcuda,
            Self::NoDeviceDebug => Cause::NoDeviceDebugInfo,
            Self::WrongArchitecture => Cause::WrongArchitecture,
            Self::LegacyVariable => Cause::LegacyBackendUnsupported,
            Self::NoDebugger => Cause::DebuggerNotFound,
        })
    }

    /// Its label in a stack's key.
    pub fn label(self) -> String {
        if self == Self::None { String::new() } else { self.to_string() }
    }
}
