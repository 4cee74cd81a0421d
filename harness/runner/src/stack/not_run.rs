//! Why a cell has no session.

use warpcheck_core::catalogue::{Cause, Distro, Finding};
use warpcheck_core::logs;
use warpcheck_core::model::Outcome;
use warpcheck_core::support::{Error, text};
use warpcheck_provision::build::{FailedBuild, first_error};
use warpcheck_provision::provision::{ProvisionError, ProvisionResult, Unavailable};
use warpcheck_session::diagnose::Conclusion;
use warpcheck_verdict::plan::Excluded;

/// The causes that a compiler's refusal can have.
const BUILD_CAUSES: [Cause; 4] = [
    Cause::DebugBuildExceedsLimits,
    Cause::DeviceDebugBuildFails,
    Cause::HostCompilerUnsupported,
    Cause::WrongArchitecture,
];

#[derive(Clone, Debug)]
pub enum NotRun {
    Excluded(Excluded),
    /// The stack is broken, and no session is needed to show it.
    Broken(Box<Finding>),
    Error(Error),
}

impl From<Error> for NotRun {
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

impl From<NotRun> for Conclusion {
    fn from(not_run: NotRun) -> Self {
        match not_run {
            NotRun::Excluded(Excluded { outcome, reason }) => Self::new(outcome, Some(reason)),
            NotRun::Broken(finding) => {
                let error =
                    first_error(&finding.evidence).filter(|_| NotRun::is_failed_build(&finding));
                let reason = finding.evidence.get(error.unwrap_or(0)).cloned();
                Self { findings: vec![*finding], ..Self::new(Outcome::Fail, reason) }
            }
            NotRun::Error(error) => error.into(),
        }
    }
}

impl NotRun {
    /// For a command that cannot go on without the cell.
    pub fn into_error(self) -> Error {
        match self {
            Self::Excluded(excluded) => Error::input(excluded.reason),
            Self::Broken(finding) => Error::input(finding),
            Self::Error(error) => error,
        }
    }

    pub fn skipped(reason: impl ToString) -> Self {
        Self::Excluded(Excluded { outcome: Outcome::Skipped, reason: reason.to_string() })
    }

    /// A host may lack a tool of its own. A release that does not exist is a mistake in the config.
    pub fn unless_provided<T>(provided: ProvisionResult<T>, is_hosts: bool) -> Result<T, Self> {
        provided.map_err(|why| match why {
            ProvisionError::Unavailable(why) => Self::unavailable(why, is_hosts),
            ProvisionError::Error(error) => error.into(),
        })
    }

    fn unavailable(unavailable: Unavailable, is_hosts: bool) -> Self {
        match unavailable {
            Unavailable::Absent(why) if is_hosts => Self::skipped(why),
            Unavailable::Absent(why) => Error::input(why).into(),
            Unavailable::Architecture(why) => {
                let reason = format!("GPU architecture: {why}");
                Self::Excluded(Excluded { outcome: Outcome::Unsupported, reason })
            }
            Unavailable::Compiler(output) => Self::compiler_refused(&output),
            Unavailable::Build(failed) => Self::build_failed(&failed),
        }
    }

    pub fn build_failed(failed: &FailedBuild) -> Self {
        let finding = match failed.builds_without_device_debug {
            true => Finding::new(Cause::DeviceDebugBuildFails, Distro::Other),
            false => Finding {
                summary: "The project does not build with this toolkit.".into(),
                ..Finding::new(Cause::ProgramFailed, Distro::Other).fixed_by(
                    "Fix the error that the evidence shows. A tool or a library that is missing \
                     goes into `build.packages`, and an ignored file into `build.sources`.",
                )
            },
        };
        let said = if failed.output.is_empty() {
            "the build failed, and said nothing"
        } else {
            &failed.output
        };
        let log = failed.log.iter().map(|log| format!("the whole log is {log}"));
        Self::Broken(finding.because_of_all(said.lines().map(text::line).chain(log)).into())
    }

    pub fn is_failed_build(finding: &Finding) -> bool {
        matches!(finding.cause, Cause::DeviceDebugBuildFails | Cause::ProgramFailed)
    }

    pub fn compiler_refused(output: &str) -> Self {
        // The output quotes the user's sources, which may hold the words of any other fault.
        let is_about_builds = |finding: &Finding| BUILD_CAUSES.contains(&finding.cause);
        let findings = logs::messages(output.lines(), Distro::Other).findings;
        match findings.into_iter().find(is_about_builds) {
            Some(finding) => Self::Broken(finding.into()),
            None => {
                let lines: Vec<_> = output.lines().take(20).map(text::line).collect();
                Error::input(format!("nvcc refused a scenario's sources:\n{}", lines.join("\n")))
                    .into()
            }
        }
    }
}
