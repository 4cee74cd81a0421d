//! The checks and the live stop, weighed into one answer.

use std::fmt::{self, Display, Formatter};

use console::style;
use serde::Serialize;

use super::check::{Check, Weight};
use crate::catalogue::{Cause, Diagnosis, Finding};
use crate::support::Exit;

/// What came of the live stop.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Proof {
    Stopped,
    Failed,
    NotTried,
}

#[derive(Debug, Serialize)]
pub struct Report {
    #[serde(flatten)]
    pub diagnosis: Diagnosis,
    /// Whether cuda-gdb stopped in a kernel and read a right value there.
    pub proven: bool,
    pub checks: Vec<Row>,
}

#[derive(Debug, Serialize)]
pub struct Row {
    pub name: &'static str,
    pub status: Status,
    pub detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Ok,
    Note,
    Fail,
    Skipped,
}

impl Report {
    pub fn new(checks: Vec<Check>, proof: Proof) -> Self {
        let mut diagnosis = Diagnosis::default();
        let mut findings = Vec::new();
        let mut rows = Vec::new();
        for Check { name, fact, flaws, mut notes } in checks {
            let before = findings.len();
            for (weight, finding) in flaws {
                match (weight, proof) {
                    (Weight::UnlessProven | Weight::IfStopFails, Proof::Stopped) => {
                        notes.push(format!(
                            "{} The live stop worked all the same.",
                            sentence(&finding)
                        ));
                    }
                    (Weight::IfStopFails, Proof::NotTried) => notes.push(sentence(&finding)),
                    (Weight::IfStopFails, _) => findings.push((weight, finding.among_others())),
                    _ => findings.push((weight, finding)),
                }
            }
            let status = match fact {
                _ if findings.len() > before => Status::Fail,
                None => Status::Skipped,
                Some(_) if notes.is_empty() => Status::Ok,
                Some(_) => Status::Note,
            };
            rows.push(Row { name, status, detail: fact.unwrap_or_default() });
            notes.into_iter().for_each(|note| diagnosis.note(note));
        }
        findings.sort_by_key(|(weight, finding)| rank(*weight, finding));
        findings.into_iter().for_each(|(_, finding)| diagnosis.add(finding));
        Self { diagnosis, proven: proof == Proof::Stopped, checks: rows }
    }

    pub fn exit(&self) -> Exit {
        match (self.diagnosis.findings.is_empty(), self.proven) {
            (false, _) => Exit::Found,
            (true, true) => Exit::Ok,
            (true, false) => Exit::Incomplete,
        }
    }
}

/// What is sure comes before what is likely, and that before what is only possible.
fn rank(weight: Weight, finding: &Finding) -> u8 {
    match weight {
        Weight::Blocks if finding.cause == Cause::Unknown => 4,
        // The live stop says these of a GPU that it cannot reach, and a check may know why.
        Weight::Blocks if matches!(finding.cause, Cause::NoDevice | Cause::GpuUnusable) => 2,
        Weight::Blocks if finding.check.is_none() => 0,
        Weight::UnlessProven => 1,
        Weight::Blocks => 2,
        Weight::IfStopFails => 3,
        Weight::Stands => 5,
    }
}

fn sentence(finding: &Finding) -> String {
    format!("{}.", finding.evidence.join(" ").trim_end_matches('.'))
}

impl Display for Report {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        for Row { name, status, detail } in &self.checks {
            let mark = match status {
                Status::Ok => style("ok  ").green(),
                Status::Note => style("note").yellow(),
                Status::Fail => style("FAIL").red().bold(),
                Status::Skipped => continue,
            };
            writeln!(f, "{mark}  {name:14} {}", detail.replace(char::is_control, ""))?;
        }
        write!(f, "\n{}", self.diagnosis)?;
        let gap = if self.diagnosis.notes.is_empty() { "" } else { "\n" };
        let verdict = match self.exit() {
            Exit::Ok => "Debugging works: cuda-gdb stopped in a kernel and read the right value.",
            Exit::Incomplete => {
                "Nothing was found wrong, but without a stop in a kernel nothing is proven."
            }
            _ => "Mend the first finding, and run this again.",
        };
        writeln!(f, "{gap}{verdict}")
    }
}
