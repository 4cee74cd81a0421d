//! Combines the checks and the live stop into one report.

use itertools::chain;
use serde::{Deserialize, Serialize};
use warpcheck_core::catalogue::{Cause, Diagnosis, Finding, Rank};
use warpcheck_core::support::Exit;
use warpcheck_core::support::redact::Redactor;

use super::check::{Check, Severity};
use super::known::KnownDefect;

/// The result of the live stop.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LiveStop {
    Stopped,
    Failed,
    NotTried,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Report {
    #[serde(flatten)]
    pub diagnosis: Diagnosis,
    /// Whether cuda-gdb stopped in a kernel and read a right value there. With a program, also
    /// whether it read a variable in that program's kernel.
    pub proven: bool,
    /// Whether a program of the user's was checked too.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_program: bool,
    pub checks: Vec<Row>,
    /// The worst first.
    #[serde(default)]
    pub defects: Vec<KnownDefect>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Row {
    pub name: String,
    pub status: Status,
    pub detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Ok,
    Note,
    Fail,
    Skipped,
}

impl Report {
    pub fn new(checks: Vec<Check>, proof: LiveStop) -> Self {
        let mut diagnosis = Diagnosis::default();
        let mut findings = Vec::new();
        let mut rows = Vec::new();
        for Check { name, detail, problems, mut notes } in checks {
            let before = findings.len();
            for (severity, finding) in problems {
                match (severity, proof) {
                    (Severity::UnlessStopWorks | Severity::IfStopFails, LiveStop::Stopped) => {
                        notes.push(format!("{} The live stop worked anyway.", sentence(&finding)));
                    }
                    (Severity::IfStopFails, LiveStop::NotTried) => notes.push(sentence(&finding)),
                    (Severity::IfStopFails, _) => findings.push((severity, finding.among_others())),
                    _ => findings.push((severity, finding)),
                }
            }
            let status = match detail {
                _ if findings.len() > before => Status::Fail,
                None => Status::Skipped,
                Some(_) if notes.is_empty() => Status::Ok,
                Some(_) => Status::Note,
            };
            rows.push(Row { name: name.into(), status, detail: detail.unwrap_or_default() });
            notes.into_iter().for_each(|note| diagnosis.note(note));
        }
        let ranked = findings.into_iter().map(|(severity, it)| (rank(severity, &it), it));
        diagnosis.add_ranked(ranked.collect());
        Self {
            diagnosis,
            proven: proof == LiveStop::Stopped,
            has_program: false,
            checks: rows,
            defects: Vec::new(),
        }
    }

    /// In the JSON, each known defect is a note too.
    pub fn with_defects_as_notes(mut self) -> Self {
        self.diagnosis.notes.extend(self.defects.iter().map(KnownDefect::note));
        self
    }

    pub fn exit(&self) -> Exit {
        match (self.diagnosis.findings.is_empty(), self.proven) {
            (false, _) => Exit::Found,
            (true, true) => Exit::Ok,
            (true, false) => Exit::Incomplete,
        }
    }
}

fn rank(severity: Severity, finding: &Finding) -> Rank {
    match severity {
        Severity::Blocking if finding.cause == Cause::Unknown => Rank::Unexplained,
        // The live stop gives these causes for any GPU that it cannot reach. A check may know why.
        Severity::Blocking if matches!(finding.cause, Cause::NoDevice | Cause::GpuUnusable) => {
            Rank::Ambiguous
        }
        Severity::Blocking if finding.check.is_none() => Rank::Measured,
        Severity::UnlessStopWorks => Rank::Likely,
        Severity::Blocking => Rank::Ambiguous,
        Severity::IfStopFails => Rank::Possible,
        Severity::Always => Rank::Unrelated,
    }
}

fn sentence(finding: &Finding) -> String {
    format!("{}.", finding.evidence.join(" ").trim_end_matches('.'))
}

impl Report {
    /// People paste this report into a request for help.
    pub fn redacted(mut self, redactor: &Redactor) -> Self {
        let in_findings = self.diagnosis.findings.iter_mut().flat_map(|finding| {
            let Finding { summary, evidence, fix, check, .. } = finding;
            chain!([summary, fix], evidence, check)
        });
        let details = self.checks.iter_mut().map(|row| &mut row.detail);
        let met = self.defects.iter_mut().filter_map(|it| it.met.as_mut());
        for text in chain!(in_findings, &mut self.diagnosis.notes, details, met) {
            *text = redactor.for_reader(text);
        }
        self
    }
}
