//! The settings whose value is one of a few keywords.

use std::str::FromStr;

use serde::Deserialize;
use strum::{Display, VariantArray};

use crate::catalogue::Cause;
use crate::support::unknown;

/// Where the debugger runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Display, VariantArray)]
#[serde(try_from = "String")]
#[strum(serialize_all = "kebab-case")]
pub enum SandboxKind {
    Container,
    Host,
    Ssh,
    Apptainer,
}

impl SandboxKind {
    pub fn runs_images(self) -> bool {
        matches!(self, Self::Container | Self::Apptainer)
    }
}

/// How a container gets its GPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, VariantArray)]
#[strum(serialize_all = "kebab-case")]
pub enum Way {
    /// The first of the other ways that the host has set up.
    Auto,
    Cdi,
    /// The engine's `nvidia` runtime.
    Runtime,
    /// The device request that `docker run --gpus` makes.
    Gpus,
    /// Plain device nodes, with no library injected.
    Devices,
    /// Apptainer's `--nv`.
    Nv,
}

/// A fault that is injected into a cell on purpose. It affects only the cell's container.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, VariantArray)]
#[strum(serialize_all = "kebab-case")]
pub enum Condition {
    None,
    NoBackend,
    OtherBackend,
    NoLibutil,
    NoexecTmpdir,
    ReadOnlyTmpdir,
    NoGpuVisible,
    ClosedNodes,
    StubLibcuda,
    NoDeviceDebug,
    WrongArchitecture,
    LegacyVariable,
    NoDebugger,
}

impl Condition {
    pub const ALL: &[Self] = Self::VARIANTS;

    /// The cause that a correct diagnosis names first. The diagnosis is never told the condition.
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

    /// The condition's label in a stack's key.
    pub fn label(self) -> String {
        if self == Self::None { String::new() } else { self.to_string() }
    }
}

/// Finds the variant that `text` names, in any letter case. The error suggests the nearest name.
fn parse<T: VariantArray + Copy + ToString>(what: &str, text: &str) -> Result<T, String> {
    let found = T::VARIANTS.iter().find(|it| it.to_string().eq_ignore_ascii_case(text.trim()));
    found.copied().ok_or_else(|| unknown(what, text, T::VARIANTS.iter().map(T::to_string)))
}

impl FromStr for SandboxKind {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        parse("sandbox", text)
    }
}

impl FromStr for Way {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        parse("kind of GPU passthrough", text)
    }
}

impl FromStr for Condition {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        parse("condition", text)
    }
}

impl TryFrom<String> for SandboxKind {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}
