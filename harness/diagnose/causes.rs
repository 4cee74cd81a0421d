//! Names the causes of a failed session, from what the session and its controls showed.

use itertools::Itertools;

use super::{Certainty, Controls, DriverEvidence, LibraryEvidence, device_code_findings};
use crate::agent::{Load, Role, Status};
use crate::binary::driver::{BACKEND, LIBCUDA, is_backend, is_libcuda, version_in_name};
use crate::catalogue::{Cause, Detail, Diagnosis, Finding, releases};
use crate::logs;
use crate::model::Outcome;
use crate::session::{Ending, Observation};

/// The outcome of a session that did not pass, and its causes, the likeliest first.
///
/// What a control measured ranks before what cuda-gdb said, because its messages often mislead.
pub fn failure(seen: &Observation, controls: &Controls) -> (Outcome, Vec<Finding>) {
    let failed = Failure { seen, controls };
    let mut diagnosis = Diagnosis::default();
    let driver = failed.driver();
    let measured = [
        failed.debugger_absent(),
        controls.tmpdir_flaw.as_ref().map(|flaw| failed.finding(Cause::TmpdirUnusable, flaw)),
        failed.closed_nodes(),
        failed.program_alone(),
        driver.backend_load_failure().filter(|_| needs_backend(&driver)),
        driver.legacy_request().and_then(if_likely),
        failed.device_code(),
        // Different versions can work together, so this comes last.
        driver.version_skew().and_then(if_likely),
    ];
    let foreign = controls.under_test.foreign(&seen.loaded, controls.distro);
    let measured = foreign.into_iter().chain(measured.into_iter().flatten());
    measured.for_each(|finding| diagnosis.add(finding));

    let is_measured = !diagnosis.findings.is_empty();
    for said in logs::messages(seen.messages.iter().map(String::as_str), controls.distro).findings {
        let is_new = !diagnosis.has(said.cause);
        if !is_new || !is_measured && !failed.refutes(said.cause) {
            diagnosis.add(said);
        }
    }
    if diagnosis.findings.is_empty() {
        diagnosis.add(failed.by_ending());
    }
    let mut findings = diagnosis.findings;
    findings[0].evidence.extend(failed.circumstances());
    (failed.outcome(findings[0].cause), findings)
}

/// An old driver has no back end to miss, and a sandbox with no libcuda lacks more than that.
fn needs_backend(driver: &DriverEvidence) -> bool {
    let loads = [&driver.libcuda.load, &driver.backend.load];
    driver.libcuda.version.as_ref().is_none_or(releases::has_backend_library)
        && loads != [&Some(Load::NotFound); 2]
}

fn if_likely((certainty, finding): (Certainty, Finding)) -> Option<Finding> {
    (certainty >= Certainty::Likely).then_some(finding)
}

struct Failure<'a> {
    seen: &'a Observation,
    controls: &'a Controls,
}

impl Failure<'_> {
    fn finding(&self, cause: Cause, evidence: impl std::fmt::Display) -> Finding {
        Finding::new(cause, self.controls.distro).because(evidence)
    }

    fn outcome(&self, cause: Cause) -> Outcome {
        match (&self.seen.ending, cause) {
            (_, Cause::GpuBusy) => Outcome::Error,
            (Ending::Hung(_), _) => Outcome::Hang,
            (_, Cause::BackendCrash | Cause::DebuggerCrash) => Outcome::Crash,
            _ => Outcome::Fail,
        }
    }

    fn debugger_absent(&self) -> Option<Finding> {
        let Ending::NotStarted(Role::Debugger, why) = &self.seen.ending else { return None };
        Some(self.finding(Cause::DebuggerNotFound, why))
    }

    fn closed_nodes(&self) -> Option<Finding> {
        let nodes = self.controls.closed_nodes.iter().join(", ");
        let evidence = format!("the session's user may not open {nodes}");
        (!nodes.is_empty()).then(|| self.finding(Cause::DevicePermission, evidence))
    }

    /// If the GPU cannot run the program with no debugger, the debugger is not at fault.
    fn program_alone(&self) -> Option<Finding> {
        let alone = self.controls.alone.as_ref().filter(|alone| !alone.succeeded())?;
        let last = alone.output.last().map_or("nothing", String::as_str);
        let ending = alone.status.map_or("no end".into(), |status| status.to_string());
        let evidence = format!("with no debugger the program fails too ({ending}): {last}");
        let cause = match self.controls.alone_cause() {
            // The runtime also calls the driver too old when there is no libcuda at all.
            Some(Cause::DriverTooOld) if self.controls.libcuda == Some(Load::NotFound) => {
                let cause =
                    if self.controls.is_injected { Cause::GpuInjection } else { Cause::NoDevice };
                return Some(
                    self.finding(cause, evidence).because("the loader finds no libcuda.so.1"),
                );
            }
            Some(cause) => cause,
            None if self.controls.ends_soundly => Cause::GpuUnusable,
            None => return None,
        };
        Some(self.finding(cause, evidence))
    }

    /// What the session and the controls showed of the driver's libraries.
    fn driver(&self) -> DriverEvidence {
        let controls = self.controls;
        let library = |soname: &str, is_library: fn(&str) -> bool, load: &Option<Load>| {
            let loaded = self.seen.loaded.iter().find(|one| is_library(one.path.as_str()));
            let version = loaded.and_then(|library| version_in_name(library.real.as_str()));
            LibraryEvidence { name: soname.to_owned(), version, load: load.clone() }
        };
        DriverEvidence {
            distro: controls.distro,
            libcuda: library(LIBCUDA, is_libcuda, &controls.libcuda),
            backend: library(BACKEND, is_backend, &controls.backend),
            absence: Some(match controls.under_test.backend {
                None => Detail::NotShipped,
                Some(_) if controls.is_injected => Detail::NotInjected,
                Some(_) => Detail::NotOnLoaderPath,
            }),
            asks_for_legacy: controls.asks_for_legacy,
        }
    }

    fn device_code(&self) -> Option<Finding> {
        let Controls { code, arch, distro, .. } = self.controls;
        device_code_findings("the program", code.as_ref()?, *arch, *distro).into_iter().next()
    }

    /// Whether a control has ruled out a cause that a message points to.
    fn refutes(&self, cause: Cause) -> bool {
        let runs_alone = self.controls.alone.as_ref().is_some_and(|alone| alone.succeeded());
        match cause {
            Cause::BackendMissing => matches!(self.controls.backend, Some(Load::Loaded(_))),
            Cause::NoDeviceDebugInfo => {
                self.controls.code.as_ref().is_some_and(|c| c.has_debug_info)
            }
            Cause::WrongArchitecture | Cause::StubLibcuda | Cause::GpuUnusable => runs_alone,
            _ => false,
        }
    }

    fn by_ending(&self) -> Finding {
        let is_attach = self.seen.ended_in_attach();
        let cause = match &self.seen.ending {
            Ending::Died(_, Status::Signal(_)) => Cause::DebuggerCrash,
            Ending::Fatal(cause, _) if !self.refutes(*cause) => *cause,
            Ending::WrongValue => Cause::WrongValue,
            _ if is_attach && self.controls.ptrace_scope > Some(1) => Cause::PtraceDenied,
            _ if is_attach => Cause::AttachFailed,
            _ => Cause::Unknown,
        };
        self.finding(cause, self.seen.reason().unwrap_or_default())
    }

    /// What a reader needs besides the cause: the controls that passed, and the state at a hang.
    fn circumstances(&self) -> Vec<String> {
        let mut lines = Vec::new();
        if self.controls.alone.as_ref().is_some_and(|alone| alone.succeeded()) {
            lines.push("with no debugger, a program runs on this stack".to_owned());
        }
        if !self.controls.tenants.is_empty() {
            lines.push(format!("other processes on the GPU: {}", self.controls.tenants.join(", ")));
        }
        if let Ending::Hung(state) = &self.seen.ending {
            lines.extend(state.iter().cloned());
        }
        lines
    }
}
