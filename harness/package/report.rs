//! What a check found, and what it could not check.

use std::fmt::{self, Display};

use console::style;
use serde::Serialize;

use super::compare::Difference;
use super::names::printable;
use crate::catalogue::{Cause, Detail, Distro, Finding};
use crate::results::{Outcome, Run};
use crate::support::Exit;

/// How many differences of each kind the terminal shows.
const SHOWN: usize = 25;

#[derive(Debug, Default, Serialize)]
pub struct Report {
    /// The likeliest cause first.
    pub findings: Vec<Finding>,
    /// Remarks that do not stop debugging.
    pub notes: Vec<String>,
    /// Each rule that could not be applied, and why.
    pub not_checked: Vec<String>,
    pub drivers: Vec<Checked>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub differences: Option<Vec<Difference>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub live: Option<Live>,
}

#[derive(Debug, Serialize)]
pub struct Checked {
    pub version: Option<String>,
    pub architecture: String,
    pub libcuda: String,
    pub backend: Option<String>,
    pub backend_loads: bool,
}

#[derive(Debug, Serialize)]
pub struct Live {
    /// How many cells reached device code and passed.
    pub passed: usize,
    /// Whether every cell that needs a GPU was run.
    pub complete: bool,
    pub errors: usize,
}

impl Report {
    /// Joins a finding to an earlier one of the same cause.
    fn add(&mut self, finding: Finding) {
        let is_same =
            |old: &&mut Finding| (old.cause, old.detail) == (finding.cause, finding.detail);
        match self.findings.iter_mut().find(is_same) {
            Some(old) => finding.evidence.iter().for_each(|line| push_new(&mut old.evidence, line)),
            None => self.findings.push(finding),
        }
        self.findings.sort_by_key(|finding| finding.cause);
    }

    pub(super) fn fault(&mut self, cause: Cause, distro: Distro, evidence: impl Display) {
        let finding = Finding::new(cause, distro);
        self.add(for_packagers(finding).because(printable(&evidence.to_string())));
    }

    pub(super) fn missing(&mut self, detail: Detail, distro: Distro, evidence: impl Display) {
        let finding = Finding::backend_missing(detail, distro);
        self.add(for_packagers(finding).because(printable(&evidence.to_string())));
    }

    pub(super) fn note(&mut self, note: impl Display) {
        push_new(&mut self.notes, note);
    }

    pub(super) fn skip(&mut self, rule_and_why: impl Display) {
        push_new(&mut self.not_checked, rule_and_why);
    }

    /// Takes in the cells of the live proof.
    pub fn add_run(&mut self, run: &Run) {
        let mut live = Live { passed: 0, complete: run.missing.is_empty(), errors: 0 };
        for cell in &run.cells {
            let reason = cell.reason.as_deref().unwrap_or("no reason was recorded");
            let seen = format!("live, {}: {} ({reason})", cell.scenario, cell.outcome);
            if cell.outcome == Outcome::Pass {
                live.passed += usize::from(cell.needs_gpu);
            } else if cell.outcome.is_failure() {
                let unknown = || Finding::new(Cause::Unknown, Distro::Other);
                self.add(cell.findings.first().cloned().unwrap_or_else(unknown).because(seen));
            } else {
                live.complete = false;
                live.errors += usize::from(cell.outcome == Outcome::Error);
                self.skip(format!("the live proof ({}): {reason}", cell.outcome));
            }
        }
        live.complete &= run.cells.iter().any(|cell| cell.needs_gpu);
        self.live = Some(live);
    }

    pub fn exit(&self, strict: bool) -> Exit {
        match &self.live {
            _ if !self.findings.is_empty() => Exit::Found,
            Some(live) if live.errors > 0 => Exit::Trouble,
            Some(live) if !live.complete => Exit::Incomplete,
            _ if strict && !self.not_checked.is_empty() => Exit::Incomplete,
            _ => Exit::Ok,
        }
    }
}

fn push_new(lines: &mut Vec<String>, line: impl Display) {
    let line = printable(&line.to_string());
    if !lines.contains(&line) {
        lines.push(line);
    }
}

/// The catalogue's fix is for the user of a machine. Whoever makes the package needs another.
fn for_packagers(finding: Finding) -> Finding {
    let advice = match (finding.cause, finding.detail) {
        (_, Some(Detail::NotShipped)) => {
            "Ship libcudadebugger.so.VERSION and its link libcudadebugger.so.1 beside libcuda. If \
             another package has them, name it too."
        }
        (_, Some(Detail::NotPulledIn)) => {
            "Make the driver's package depend on the one that has the back end, at its exact version."
        }
        (_, Some(Detail::NotOnLoaderPath)) => {
            "Ship the link libcudadebugger.so.1 beside libcuda.so.1, and register it wherever that \
             one is registered."
        }
        (_, Some(Detail::DependencyMissing)) => "Declare or ship what the back end needs.",
        (Cause::BackendVersionSkew, _) => "Take libcuda and the back end from one driver release.",
        (Cause::BackendCrash, _) => {
            "Ship the back end as NVIDIA does, neither stripped nor patched, and check again."
        }
        _ => return finding,
    };
    Finding { fix: format!("{advice} On an affected machine: {}", finding.fix), ..finding }
}

impl Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for driver in &self.drivers {
            let version = driver.version.as_deref().unwrap_or("of unknown version");
            let loads = if driver.backend_loads { " (loads)" } else { "" };
            writeln!(
                f,
                "{} for {}",
                style(format!("Driver {version}")).bold(),
                driver.architecture
            )?;
            writeln!(f, "  libcuda   {}", driver.libcuda)?;
            writeln!(f, "  back end  {}{loads}\n", driver.backend.as_deref().unwrap_or("none"))?;
        }
        if let Some(differences) = &self.differences {
            write_differences(f, differences)?;
        }
        for finding in &self.findings {
            writeln!(f, "{finding}")?;
        }
        for note in &self.notes {
            writeln!(f, "{} {note}", style("note:").cyan())?;
        }
        for rule in &self.not_checked {
            writeln!(f, "{} {rule}", style("not checked:").yellow())?;
        }
        if let Some(live) = self.live.as_ref().filter(|live| live.passed > 0) {
            writeln!(f, "Scenarios that passed on the GPU: {}.", live.passed)?;
        }
        match self.findings.len() {
            0 => writeln!(f, "{}", style("No finding.").green()),
            1 => writeln!(f, "{}", style("1 finding.").red()),
            count => writeln!(f, "{}", style(format!("{count} findings.")).red()),
        }
    }
}

fn write_differences(f: &mut fmt::Formatter, differences: &[Difference]) -> fmt::Result {
    let none = if differences.is_empty() { ": no difference" } else { "" };
    writeln!(f, "{}{none}", style("Against the reference").bold())?;
    for kind in differences.chunk_by(|a, b| a.change == b.change) {
        for difference in kind.iter().take(SHOWN) {
            writeln!(f, "  {difference}")?;
        }
        if kind.len() > SHOWN {
            writeln!(f, "  and {} more, which --json lists", kind.len() - SHOWN)?;
        }
    }
    writeln!(f)
}
