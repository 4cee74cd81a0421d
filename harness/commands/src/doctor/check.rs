//! The result of one check, before the live stop has confirmed or overruled it.

use std::fmt::Display;

use warpcheck_core::catalogue::Finding;
use warpcheck_session::diagnose::Certainty;

/// When a problem is reported as a finding. A live stop that works overrules the last two kinds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    /// No session can work, so none is tried.
    Blocking,
    /// It is a finding even if a session works. An example is a compiler that cannot build.
    Always,
    /// It probably prevents debugging.
    UnlessStopWorks,
    /// It is usually harmless, but is a possible cause if the live stop fails.
    IfStopFails,
}

#[derive(Debug)]
pub struct Check {
    pub name: &'static str,
    /// What was found, in a few words. `None` if there was nothing to check on this machine.
    pub detail: Option<String>,
    pub problems: Vec<(Severity, Finding)>,
    pub notes: Vec<String>,
}

impl Check {
    pub fn new(name: &'static str) -> Self {
        Self { name, detail: None, problems: Vec::new(), notes: Vec::new() }
    }

    pub fn found(self, detail: impl Display) -> Self {
        Self { detail: Some(detail.to_string()), ..self }
    }

    pub fn problem(mut self, severity: Severity, finding: Finding) -> Self {
        self.problems.push((severity, finding));
        self
    }

    pub fn problems(
        mut self,
        severity: Severity,
        findings: impl IntoIterator<Item = Finding>,
    ) -> Self {
        self.problems.extend(findings.into_iter().map(|finding| (severity, finding)));
        self
    }

    /// Adds the result of one of the rules that `doctor` shares with `run`.
    pub fn rule(self, result: Option<(Certainty, Finding)>) -> Self {
        match result {
            Some((Certainty::Certain, finding)) => self.problem(Severity::Blocking, finding),
            Some((Certainty::Likely, finding)) => self.problem(Severity::UnlessStopWorks, finding),
            Some((Certainty::Possible, finding)) => self.problem(Severity::IfStopFails, finding),
            None => self,
        }
    }

    pub fn note(self, note: impl Display) -> Self {
        self.notes([note])
    }

    pub fn notes(mut self, notes: impl IntoIterator<Item = impl Display>) -> Self {
        self.notes.extend(notes.into_iter().map(|note| note.to_string()));
        self
    }

    pub fn blocks(&self) -> bool {
        self.problems.iter().any(|(severity, _)| *severity == Severity::Blocking)
    }
}
