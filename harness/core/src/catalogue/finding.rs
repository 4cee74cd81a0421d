//! Findings and diagnoses, and how they are shown in a terminal.

use std::fmt::{self, Display, Formatter};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Cause, DamagedFile, Detail, Distro, fixes};
use crate::support::text::wrap;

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
    /// Where the user's scenario or program is blamed only because it has never been seen to pass:
    /// the cause that applies once it has.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub suspected: Option<Cause>,
    /// For `debugger-crash`: whether it was cuda-gdbserver that died, and not cuda-gdb.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_of_server: bool,
    /// The file behind the failure, if its packager damaged it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub damaged: Option<DamagedFile>,
}

impl Finding {
    pub fn new(cause: Cause, distro: Distro) -> Self {
        Self {
            cause,
            detail: None,
            summary: cause.summary().to_owned(),
            evidence: Vec::new(),
            fix: fixes::of_cause(cause, distro),
            check: None,
            suspected: None,
            is_of_server: false,
            damaged: None,
        }
    }

    pub fn backend_missing(detail: Detail, distro: Distro) -> Self {
        Self {
            detail: Some(detail),
            summary: detail.summary().to_owned(),
            fix: fixes::of_missing_backend(Some(detail), distro),
            ..Self::new(Cause::BackendMissing, distro)
        }
    }

    /// Adds a line of evidence.
    pub fn because(mut self, evidence: impl Display) -> Self {
        self.evidence.push(evidence.to_string());
        self
    }

    /// Adds several lines of evidence.
    pub fn because_of_all(self, lines: impl IntoIterator<Item = impl Display>) -> Self {
        lines.into_iter().fold(self, Self::because)
    }

    /// Replaces the catalogue's fix with one that is specific to this case.
    pub fn fixed_by(self, fix: impl Display) -> Self {
        Self { fix: fix.to_string(), ..self }
    }

    /// Takes the advice on nvcc's flags out of the fix, where the flags cannot be at fault.
    pub fn drop_build_advice(&mut self) {
        self.fix = self.fix.split_inclusive(". ").filter(|it| !it.contains("`-g -G`")).collect();
    }

    /// Where the driver came by Apptainer's `--nv`, which goes by the file `list`, no container
    /// toolkit is involved.
    pub fn fit_to_nv(&mut self, list: &str) {
        if let Some(fix) = fixes::under_nv(self.cause, self.detail, list) {
            self.fix = fix;
        }
    }

    /// The line that records this finding in a transcript. `explain` reads it, because a session's
    /// own text does not show what the controls found.
    pub fn record(&self) -> String {
        format!(
            "warpcheck found {}: {}",
            self.cause,
            self.evidence.first().unwrap_or(&self.summary)
        )
    }

    /// Marks this as one of several causes that fit, and adds the check that confirms it.
    pub fn among_others(self) -> Self {
        Self { check: Some(self.cause.check().to_owned()), ..self }
    }
}

/// For a terminal: several lines, wrapped to 80 columns.
impl Display for Finding {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.write_str(&wrap(&format!("{}: ", self.cause), &self.summary))?;
        for evidence in &self.evidence {
            f.write_str(&wrap("  seen   ", evidence))?;
        }
        if let Some(check) = &self.check {
            f.write_str(&wrap("  if     ", check))?;
        }
        f.write_str(&wrap("  fix    ", &self.fix))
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

impl Diagnosis {
    /// Adds `finding`. If an earlier finding has the same cause, only the evidence is added to it.
    pub fn add(&mut self, finding: Finding) {
        let Some(earlier) = self.findings.iter_mut().find(|f| f.cause == finding.cause) else {
            return self.findings.push(finding);
        };
        if finding.check.is_none() {
            earlier.check = None;
        }
        for evidence in finding.evidence {
            if !earlier.evidence.contains(&evidence) {
                earlier.evidence.push(evidence);
            }
        }
    }

    pub fn note(&mut self, note: impl Display) {
        let note = note.to_string();
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }

    pub fn has(&self, cause: Cause) -> bool {
        self.findings.iter().any(|finding| finding.cause == cause)
    }
}

/// For a terminal: each finding and a blank line, then the notes.
impl Display for Diagnosis {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        self.findings.iter().try_for_each(|finding| writeln!(f, "{finding}"))?;
        self.notes.iter().try_for_each(|note| f.write_str(&wrap("note: ", note)))
    }
}
