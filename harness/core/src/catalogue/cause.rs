//! The cause ids. `causes.toml` says what each means, how to confirm it and how to fix it.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::data;

static TEXTS: LazyLock<Texts> = LazyLock::new(|| data::parse(include_str!("causes.toml")));

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Texts {
    cause: BTreeMap<Cause, CauseText>,
    detail: BTreeMap<Detail, DetailText>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct CauseText {
    summary: String,
    check: String,
    fix: String,
    #[serde(default)]
    split_from: Vec<Cause>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct DetailText {
    summary: String,
    fix: String,
}

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::Display,
    strum::EnumString,
    strum::EnumIter,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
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
    DisassemblerMissing,
    WrongValue,
    ValueUnavailable,
    WrongStop,
    CommandFailed,
    ProgramFailed,
    ScenarioMismatch,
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
    DeviceDebugBuildFails,
    DebugBuildExceedsLimits,
    SourceNotFound,
    SanitizerBroken,
    ToolConflict,
    StartupShell,
    ConnectionFailed,
    Unknown,
}

/// Why libcudadebugger is missing.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::Display,
    strum::EnumIter,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Detail {
    NotShipped,
    NotPulledIn,
    NotInjected,
    NotOnLoaderPath,
    DependencyMissing,
}

impl Detail {
    pub fn summary(self) -> &'static str {
        &TEXTS.detail[&self].summary
    }

    /// The fix, with its placeholders.
    pub(super) fn fix(self) -> &'static str {
        &TEXTS.detail[&self].fix
    }
}

impl Cause {
    /// Whether failures that now get this id got the id `older` before this one existed. A stored
    /// known failure with the older id still matches them.
    pub fn is_split_from(self, older: Cause) -> bool {
        TEXTS.cause[&self].split_from.contains(&older)
    }

    /// Whether the fault is in the user's own program or scenario, and so is nothing to report to
    /// a vendor.
    pub fn blames_user(self) -> bool {
        matches!(self, Self::ProgramFailed | Self::ScenarioMismatch)
    }

    /// The cause in one sentence.
    pub fn summary(self) -> &'static str {
        &TEXTS.cause[&self].summary
    }

    /// How to confirm this cause when the evidence fits other causes too.
    pub fn check(self) -> &'static str {
        &TEXTS.cause[&self].check
    }

    /// The fix, with its placeholders.
    pub(super) fn fix(self) -> &'static str {
        &TEXTS.cause[&self].fix
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::Cause::{self, *};

    #[rstest]
    #[case(ValueUnavailable, WrongValue, true)]
    #[case(ScenarioMismatch, WrongValue, true)]
    #[case(ProgramFailed, GpuUnusable, true)]
    #[case(WrongStop, Unknown, true)]
    #[case::not_backwards(WrongValue, ValueUnavailable, false)]
    #[case::another_fault(WrongStop, WrongValue, false)]
    #[case::an_id_that_always_existed(BackendCrash, Unknown, false)]
    fn a_stored_cause_matches_only_the_ids_split_from_it(
        #[case] cause: Cause,
        #[case] stored: Cause,
        #[case] matches: bool,
    ) {
        assert_eq!(cause.is_split_from(stored), matches);
    }
}
