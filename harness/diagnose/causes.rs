//! Names the causes of a failed session, from what it and its controls showed.

use itertools::Itertools;

use super::Controls;
use crate::agent::{Library, Load, Role, Status};
use crate::binary::driver::{FIRST_BACKEND_BRANCH, is_backend, is_libcuda, version_in_name};
use crate::catalogue::{Cause, Detail, Diagnosis, Finding};
use crate::logs;
use crate::model::Outcome;
use crate::session::{Ending, Observation};
use crate::support::Version;

/// The outcome of a session that did not pass, and its causes, the likeliest first.
///
/// What a control measured comes before what cuda-gdb said, since its messages mislead.
pub fn failure(seen: &Observation, controls: &Controls) -> (Outcome, Vec<Finding>) {
    let case = Case { seen, controls };
    let mut diagnosis = Diagnosis::default();
    let measured = [
        case.debugger_absent(),
        controls.tmpdir_flaw.as_ref().map(|flaw| case.finding(Cause::TmpdirUnusable, flaw)),
        case.closed_nodes(),
        case.program_alone(),
        case.backend(),
        case.legacy(),
        case.binary(),
        case.skew(),
    ];
    let foreign = controls.under_test.foreign(&seen.loaded, controls.distro);
    let measured = foreign.into_iter().chain(measured.into_iter().flatten());
    measured.for_each(|finding| diagnosis.add(finding));

    let is_settled = !diagnosis.findings.is_empty();
    for said in logs::messages(seen.messages.iter().map(String::as_str), controls.distro).findings {
        let is_new = !diagnosis.has(said.cause);
        if !is_new || !is_settled && !case.refutes(said.cause) {
            diagnosis.add(said);
        }
    }
    if diagnosis.findings.is_empty() {
        diagnosis.add(case.by_ending());
    }
    let mut findings = diagnosis.findings;
    findings[0].evidence.extend(case.circumstances());
    (case.outcome(findings[0].cause), findings)
}

struct Case<'a> {
    seen: &'a Observation,
    controls: &'a Controls,
}

impl Case<'_> {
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

    /// A GPU that cannot run the program with no debugger is not the debugger's fault.
    fn program_alone(&self) -> Option<Finding> {
        let alone = self.controls.alone.as_ref().filter(|alone| !alone.succeeded())?;
        let last = alone.output.last().map_or("nothing", String::as_str);
        let ending = alone.status.map_or("no end".into(), |status| status.to_string());
        let evidence = format!("with no debugger the program fails too ({ending}): {last}");
        let cause = match self.controls.alone_cause() {
            // The runtime says the same of a libcuda that is not there at all.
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

    fn loaded_version(&self, is_library: fn(&str) -> bool) -> Option<(&Library, Version)> {
        let library = self.seen.loaded.iter().find(|library| is_library(library.path.as_str()))?;
        Some((library, version_in_name(library.real.as_str())?))
    }

    fn backend(&self) -> Option<Finding> {
        let Controls { distro, under_test, is_injected, .. } = self.controls;
        let predates = |(_, version): (_, Version)| version.major() < FIRST_BACKEND_BRANCH;
        if self.loaded_version(is_libcuda).is_some_and(predates) {
            return None;
        }
        let missing =
            |detail, evidence: &str| Finding::backend_missing(detail, *distro).because(evidence);
        let not_found = "the loader finds no libcudadebugger.so.1";
        match self.controls.backend.as_ref()? {
            Load::Loaded(_) => None,
            Load::NotFound if self.controls.libcuda == Some(Load::NotFound) => None,
            Load::NotFound if under_test.backend.is_none() => {
                Some(missing(Detail::NotShipped, not_found))
            }
            Load::NotFound if *is_injected => Some(missing(Detail::NotInjected, not_found)),
            Load::NotFound => Some(missing(Detail::NotOnLoaderPath, not_found)),
            Load::Refused(why) => Some(missing(Detail::DependencyMissing, why)),
            Load::Crashed(words) => {
                let alone =
                    "the back end dies when it is loaded alone, with no debugger and no GPU";
                Some(words.iter().fold(self.finding(Cause::BackendCrash, alone), Finding::because))
            }
        }
    }

    /// Drivers before 580 still have the legacy back end.
    fn legacy(&self) -> Option<Finding> {
        let has_one =
            self.loaded_version(is_libcuda).is_some_and(|(_, version)| version.major() < 580);
        (self.controls.asks_for_legacy && !has_one).then(|| {
            self.finding(Cause::LegacyBackendUnsupported, "CUDBG_USE_LEGACY_DEBUGGER is set")
        })
    }

    /// Neighbouring branches can work together, so this comes last of the controls.
    fn skew(&self) -> Option<Finding> {
        let (libcuda, ours) = self.loaded_version(is_libcuda)?;
        let (backend, theirs) = self.loaded_version(is_backend)?;
        let name = |library: &Library| library.real.file_name().unwrap_or_default().to_owned();
        let evidence = format!("the program loaded {} with {}", name(libcuda), name(backend));
        (ours.major() != theirs.major()).then(|| self.finding(Cause::BackendVersionSkew, evidence))
    }

    fn binary(&self) -> Option<Finding> {
        let code = self.controls.code.as_ref()?;
        let has_code = !code.machine_code.is_empty() || !code.ptx.is_empty();
        if let Some(gpu) = self.controls.arch.filter(|_| has_code)
            && !code.machine_code.iter().any(|arch| arch.runs_on(gpu))
            && !code.ptx.iter().any(|arch| *arch <= gpu)
        {
            let archs = code.machine_code.iter().chain(&code.ptx).join(", ");
            let evidence = format!("the program has code for {archs}, and the GPU is {gpu}");
            return Some(self.finding(Cause::WrongArchitecture, evidence));
        }
        let evidence = "the program's device code has no debug information";
        (has_code && !code.has_debug_info).then(|| self.finding(Cause::NoDeviceDebugInfo, evidence))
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
        let step = self.seen.steps.last().map_or("", |step| &step.step);
        let cause = match &self.seen.ending {
            Ending::Died(_, Status::Signal(_)) => Cause::DebuggerCrash,
            Ending::Fatal(cause, _) if !self.refutes(*cause) => *cause,
            Ending::WrongValue => Cause::WrongValue,
            _ if step == "attach" && self.controls.ptrace_scope > Some(1) => Cause::PtraceDenied,
            _ if step == "attach" => Cause::AttachFailed,
            _ => Cause::Unknown,
        };
        self.finding(cause, self.seen.reason().unwrap_or_default())
    }

    /// What a reader needs beside the cause: the controls that passed, and where a hang stood.
    fn circumstances(&self) -> Vec<String> {
        let mut lines = Vec::new();
        if self.controls.alone.as_ref().is_some_and(|alone| alone.succeeded()) {
            lines.push("with no debugger, a program runs on this stack".to_owned());
        }
        if !self.controls.tenants.is_empty() {
            lines.push(format!("the GPU's other tenants: {}", self.controls.tenants.join(", ")));
        }
        if let Ending::Hung(standstill) = &self.seen.ending {
            lines.extend(standstill.iter().cloned());
        }
        lines
    }
}
