//! What keeps a cell from its session.

use crate::catalogue::{Distro, Finding};
use crate::logs;
use crate::model::Outcome;
use crate::plan::Excluded;
use crate::provision::{Provided, Unavailable};
use crate::support::{Error, text};

#[derive(Clone, Debug)]
pub enum NotRun {
    Barred(Excluded),
    /// The stack is broken, and no session is needed to show it.
    Broken(Box<Finding>),
    Error(Error),
}

impl From<Error> for NotRun {
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

impl NotRun {
    pub fn skipped(reason: impl ToString) -> Self {
        Self::Barred(Excluded { outcome: Outcome::Skipped, reason: reason.to_string() })
    }

    /// A host may lack a tool of its own. A release that does not exist is a mistake in the config.
    pub fn unless_supplied<T>(supplied: Provided<T>, is_hosts: bool) -> Result<T, Self> {
        supplied?.map_err(|lack| match lack {
            Unavailable::Absent(why) if is_hosts => Self::skipped(why),
            Unavailable::Absent(why) => Error::input(why).into(),
            Unavailable::Architecture(why) => {
                let reason = format!("GPU architecture: {why}");
                Self::Barred(Excluded { outcome: Outcome::Unsupported, reason })
            }
            Unavailable::Compiler(output) => Self::compiler(&output),
        })
    }

    pub fn compiler(output: &str) -> Self {
        match logs::messages(output.lines(), Distro::Other).findings.into_iter().next() {
            Some(finding) => Self::Broken(finding.into()),
            None => {
                let lines: Vec<_> = output.lines().take(20).map(text::line).collect();
                Error::input(format!("nvcc refused a scenario's sources:\n{}", lines.join("\n")))
                    .into()
            }
        }
    }
}
