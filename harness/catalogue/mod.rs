//! The causes of broken debugging, the messages that point to them, and their fixes.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
pub enum Cause {
    BackendMissing,
    BackendVersionSkew,
    BackendCrash,
    DriverMismatch,
    DriverTooOld,
    StubLibcuda,
    NoDevice,
    LegacyBackendUnsupported,
    PackageBroken,
    DebuggerNotFound,
    DebuggerTooOld,
    DebuggerMissingLibrary,
    DebuggerPython,
    DebuggerCrash,
    WrongValue,
    NoDeviceDebugInfo,
    WrongArchitecture,
    HostCompilerUnsupported,
    TmpdirUnusable,
    DevicePermission,
    PtraceDenied,
    AttachFailed,
    DisplayWatchdog,
    WslDebugDisabled,
    GpuInjection,
    GpuBusy,
    GpuUnusable,
    DebuggingDisabled,
    Unknown,
}

/// The id, such as `backend-missing`.
impl std::fmt::Display for Cause {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.pad(serde_json::json!(self).as_str().unwrap_or_default())
    }
}

/// Why the back end is missing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Detail {
    NotShipped,
    NotPulledIn,
    NotInjected,
    NotOnLoaderPath,
    DependencyMissing,
}

/// Whose packages and commands a fix should name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Distro {
    Debian,
    Ubuntu,
    Fedora,
    Suse,
    Arch,
    Nix,
    Conda,
    #[default]
    Other,
}

impl Distro {
    /// From the text of `/etc/os-release`.
    pub fn from_os_release(_text: &str) -> Self {
        Self::Other
    }
}

/// A cause, its evidence and its fix.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Finding {
    pub cause: Cause,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detail: Option<Detail>,
    /// The cause in one sentence.
    pub summary: String,
    /// The lines or files that show it.
    pub evidence: Vec<String>,
    pub fix: String,
    /// Where the evidence fits several causes: how to tell whether it is this one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub check: Option<String>,
}

impl Finding {
    pub fn new(cause: Cause, _distro: Distro) -> Self {
        Self {
            cause,
            detail: None,
            summary: cause.to_string(),
            evidence: Vec::new(),
            fix: String::new(),
            check: None,
        }
    }

    pub fn backend_missing(detail: Detail, distro: Distro) -> Self {
        Self { detail: Some(detail), ..Self::new(Cause::BackendMissing, distro) }
    }

    /// Adds a line of evidence.
    pub fn because(mut self, evidence: impl std::fmt::Display) -> Self {
        self.evidence.push(evidence.to_string());
        self
    }
}

/// For a terminal: several lines, wrapped to 80 columns.
impl std::fmt::Display for Finding {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        writeln!(f, "{}: {:?}", self.cause, self.evidence)
    }
}

/// What `doctor`, `explain` and `check-package` print with `--json`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Diagnosis {
    /// The likeliest cause first.
    pub findings: Vec<Finding>,
    /// Remarks that do not stop debugging.
    pub notes: Vec<String>,
}

/// A line after which a session cannot go on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Fatal {
    /// The likeliest cause, or `Unknown`.
    pub cause: Cause,
    /// Whether the driver prints it from inside the program, so that it comes as program output.
    pub from_driver: bool,
}

/// Whether `line` (plain text, not an MI record) ends a session.
pub fn fatal(_line: &str) -> Option<Fatal> {
    None
}
