//! What keeps a cell from its session.

use crate::catalogue::{Distro, Finding};
use crate::explain;
use crate::plan::Bar;
use crate::provision::{Lack, Supplied};
use crate::results::Outcome;
use crate::support::{Error, text};

#[derive(Clone, Debug)]
pub enum Obstacle {
    Barred(Bar),
    /// The stack is broken, and no session is needed to show it.
    Broken(Box<Finding>),
    Error(Error),
}

impl From<Error> for Obstacle {
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

impl Obstacle {
    pub fn skipped(reason: impl ToString) -> Self {
        Self::Barred(Bar { outcome: Outcome::Skipped, reason: reason.to_string() })
    }

    /// A host may lack a tool of its own. A release that does not exist is a mistake in the config.
    pub fn unless_supplied<T>(supplied: Supplied<T>, is_hosts: bool) -> Result<T, Self> {
        supplied?.map_err(|lack| match lack {
            Lack::Absent(why) if is_hosts => Self::skipped(why),
            Lack::Absent(why) => Error::input(why).into(),
            Lack::Architecture(why) => {
                let reason = format!("GPU architecture: {why}");
                Self::Barred(Bar { outcome: Outcome::Unsupported, reason })
            }
            Lack::Compiler(output) => Self::compiler(&output),
        })
    }

    pub fn compiler(output: &str) -> Self {
        match explain::messages(output.lines(), Distro::Other).findings.into_iter().next() {
            Some(finding) => Self::Broken(finding.into()),
            None => {
                let lines: Vec<_> = output.lines().take(20).map(text::line).collect();
                Error::input(format!("nvcc refused a scenario's sources:\n{}", lines.join("\n")))
                    .into()
            }
        }
    }
}
