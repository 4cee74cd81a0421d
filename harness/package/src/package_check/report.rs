//! What a check found, and what it could not check.

use std::fmt::{self, Display};

use console::style;
use itertools::Itertools;
use serde::Serialize;
use warpcheck_core::catalogue::{Cause, Detail, Diagnosis, Distro, Finding};
use warpcheck_core::model::{Outcome, Run};
use warpcheck_core::support::{Exit, Version, text};

use super::difference::Difference;
use super::waivers::{Waived, Waiver};

/// How many differences of each kind the terminal shows.
const SHOWN: usize = 25;

#[derive(Debug, Default, Serialize)]
pub struct Report {
    #[serde(flatten)]
    pub diagnosis: Diagnosis,
    /// Each rule that could not be applied, and why.
    pub not_checked: Vec<String>,
    pub drivers: Vec<Checked>,
    pub programs: Vec<CheckedProgram>,
    pub waived: Vec<Waived>,
    #[serde(skip)]
    waivers: Vec<Waiver>,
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

#[derive(Debug, Default, Serialize)]
pub struct CheckedProgram {
    pub path: String,
    /// Whether a debugger or a server was seen to stop a host program, or a sanitizer to start.
    pub works: bool,
    /// Whether a debugger was seen to read device code, on a stored stop.
    pub reads_device_code: bool,
    /// A debugger's release, as it names it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<Version>,
    /// The ids of the known defects of that release. They are the vendor's, and are no findings.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub known_defects: Vec<String>,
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
    pub(super) fn with_waivers(waivers: Vec<Waiver>) -> Self {
        Self { waivers, ..Self::default() }
    }

    /// Call it once every finding is in.
    pub fn note_unused_waivers(&mut self) {
        let notes = self.waivers.iter().filter_map(Waiver::note_if_unused);
        notes.for_each(|note| self.diagnosis.note(note));
    }

    /// A waiver is applied before findings of one cause are joined, so that it hides no other.
    fn add(&mut self, finding: Finding) {
        let matching: Vec<_> =
            self.waivers.iter_mut().filter_map(|it| it.apply(&finding)).collect();
        if let Some(waived) = matching.into_iter().next() {
            return self.waived.extend((!self.waived.contains(&waived)).then_some(waived));
        }
        self.diagnosis.add(finding);
        self.diagnosis.findings.sort_by_key(|finding| finding.cause);
    }

    pub(super) fn fault(&mut self, cause: Cause, distro: Distro, evidence: impl Display) {
        self.add(Finding::new(cause, distro).because(evidence));
    }

    pub(super) fn missing(&mut self, detail: Detail, distro: Distro, evidence: impl Display) {
        self.add(Finding::backend_missing(detail, distro).because(evidence));
    }

    pub(super) fn note(&mut self, note: impl Display) {
        self.diagnosis.note(note);
    }

    /// Replaces the catalogue's fixes, which are for the user of a machine, with fixes for a
    /// packager.
    pub(super) fn address_to_packager(&mut self) {
        for finding in &mut self.diagnosis.findings {
            if let Some(fix) = packagers_fix(finding) {
                finding.fix = fix.to_owned();
            }
        }
    }

    /// Records that a rule could not be checked.
    pub fn skip(&mut self, rule_and_why: impl Display) {
        let line = rule_and_why.to_string();
        if !self.not_checked.contains(&line) {
            self.not_checked.push(line);
        }
    }

    /// Adds the results of the live proof.
    pub fn add_run(&mut self, run: &Run) {
        let mut live = Live { passed: 0, complete: run.missing.is_empty(), errors: 0 };
        for cell in &run.cells {
            let reason = cell.reason().unwrap_or("no reason was recorded");
            let seen = format!("live, {}: {} ({reason})", cell.scenario, cell.outcome());
            if cell.outcome() == Outcome::Pass {
                live.passed += usize::from(cell.needs_gpu);
            } else if cell.outcome().is_failure() {
                let unknown = || Finding::new(Cause::Unknown, Distro::Other);
                self.add(cell.findings().first().cloned().unwrap_or_else(unknown).because(seen));
            } else {
                live.complete = false;
                live.errors += usize::from(cell.outcome() == Outcome::Error);
                self.skip(format!("the live proof ({}): {reason}", cell.outcome()));
            }
        }
        live.complete &= run.cells.iter().any(|cell| cell.needs_gpu);
        self.live = Some(live);
    }

    pub fn exit(&self, strict: bool) -> Exit {
        match &self.live {
            _ if !self.diagnosis.findings.is_empty() => Exit::Found,
            Some(live) if live.errors > 0 => Exit::Trouble,
            Some(live) if !live.complete => Exit::Incomplete,
            _ if strict && !self.not_checked.is_empty() => Exit::Incomplete,
            _ => Exit::Ok,
        }
    }
}

fn packagers_fix(finding: &Finding) -> Option<&'static str> {
    Some(match (finding.cause, finding.detail) {
        (_, Some(Detail::NotShipped)) => {
            "Ship libcudadebugger.so.VERSION from NVIDIA's installer beside libcuda, with the link \
             libcudadebugger.so.1. If another package has them, as Debian's libcudadebugger1 \
             does, name that package too."
        }
        (_, Some(Detail::NotPulledIn)) => {
            "Make the driver's package depend on the one that has libcudadebugger, at its exact \
             version. No dependency generator does that, since libcuda opens it by name. \
             The packages must agree in architecture and versions, and must not conflict."
        }
        (_, Some(Detail::NotOnLoaderPath)) => {
            "Ship the link libcudadebugger.so.1 beside libcuda.so.1, and register it wherever that \
             one is registered."
        }
        (_, Some(Detail::DependencyMissing)) => "Declare or ship what libcudadebugger needs.",
        (Cause::BackendVersionSkew, _) => {
            "Take libcuda and libcudadebugger from one driver release, and make each package \
             require the other's exact version."
        }
        (Cause::BackendCrash, _) => {
            "Ship libcudadebugger as NVIDIA does, neither stripped nor patched. If NVIDIA's own \
             file fails too, report it to them."
        }
        (Cause::PackageBroken, _) => {
            "Install each library unchanged from one driver release, readable by all, with its \
             soname link, in a folder that the loader searches. Give each package the architecture \
             of its files, and relations that the others meet."
        }
        (Cause::DebuggerNotFound, _) => {
            "Ship cuda-gdb whole, so that all can run it. Its wrapper needs Unix line ends, an \
             interpreter that its users have, and every build that it can start."
        }
        (Cause::DebuggerMissingLibrary, _) => {
            "Declare or ship the libraries that the program needs."
        }
        (Cause::DebuggerPython, _) => {
            "Ship this cuda-gdb's own Python modules where it looks for them, and require the \
             Python that it was built for. If both are so already, build it without Python."
        }
        (Cause::DisassemblerMissing, _) => {
            "Ship cuobjdump and nvdisasm of the same release, or depend on the packages that do."
        }
        (Cause::DebuggerCrash, _) => {
            "Ship the program as NVIDIA does, neither stripped nor patched. If NVIDIA's own file \
             fails too, report it to them."
        }
        (Cause::SanitizerBroken, _) => {
            "Ship the whole compute-sanitizer folder, so that all can run it, and declare what it needs."
        }
        (Cause::StubLibcuda, _) => "Ship the driver's libcuda, not the toolkit's stub.",
        _ => return None,
    })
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
            writeln!(f, "  libcuda          {}", driver.libcuda)?;
            writeln!(
                f,
                "  libcudadebugger  {}{loads}\n",
                driver.backend.as_deref().unwrap_or("none")
            )?;
        }
        if !self.programs.is_empty() {
            writeln!(f, "{}", style("Programs").bold())?;
            for program in &self.programs {
                writeln!(f, "  {program}")?;
            }
            let releases = self.programs.iter().filter_map(|it| Some((it.version.as_ref()?, it)));
            for (version, program) in releases.unique_by(|(version, _)| version.as_str()) {
                let defects = text::count(program.known_defects.len(), "known defect");
                writeln!(
                    f,
                    "  cuda-gdb {version} has {defects}: see `warpcheck defects --debugger {version}`."
                )?;
            }
            writeln!(f)?;
        }
        if let Some(differences) = &self.differences {
            write_differences(f, differences)?;
        }
        write!(f, "{}", self.diagnosis)?;
        for Waived { cause, evidence, reason, .. } in &self.waived {
            f.write_str(&text::wrap(
                "waived: ",
                &format!("{cause}: {} ({reason})", evidence.join("; ")),
            ))?;
        }
        for rule in &self.not_checked {
            f.write_str(&text::wrap("not checked: ", rule))?;
        }
        if let Some(live) = self.live.as_ref().filter(|live| live.passed > 0) {
            writeln!(f, "Scenarios that passed on the GPU: {}.", live.passed)?;
        }
        let findings = match self.diagnosis.findings.len() {
            0 => style("No finding".to_owned()).green(),
            count => style(text::count(count, "finding")).red(),
        };
        match self.not_checked.len() {
            0 => writeln!(f, "{findings}."),
            count => writeln!(f, "{findings}. Not checked: {}.", text::count(count, "rule")),
        }
    }
}

impl Display for CheckedProgram {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let seen = match (self.works, self.reads_device_code) {
            (true, true) => " (runs, and reads device code)",
            (true, false) => " (runs)",
            (false, true) => " (reads device code)",
            (false, false) => "",
        };
        write!(f, "{}{seen}", self.path)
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

#[cfg(test)]
mod tests {
    use rstest::rstest;
    use warpcheck_core::model::Outcome::*;
    use warpcheck_core::model::{CellKey, StoredCell};

    use super::*;

    #[rstest]
    #[case(&[Pass, Pass], Exit::Ok)]
    #[case(&[], Exit::Incomplete)]
    #[case(&[Pass, Skipped], Exit::Incomplete)]
    #[case(&[Unsupported], Exit::Incomplete)]
    #[case(&[Pass, Error], Exit::Trouble)]
    #[case(&[Error, Hang, Pass], Exit::Found)]
    fn a_live_proof_needs_every_cell_to_pass(#[case] outcomes: &[Outcome], #[case] exit: Exit) {
        let key = CellKey { stack: Default::default(), scenario: "any".into() };
        let cells = outcomes
            .iter()
            .map(|outcome| StoredCell::new(key.clone(), *outcome, true).into())
            .collect();
        let mut report = Report::default();
        report.add_run(&Run { cells, ..Run::default() });
        assert_eq!(report.exit(false), exit);
    }
}
