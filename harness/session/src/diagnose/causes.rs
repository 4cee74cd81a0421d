//! Names the causes of a failed session, from what the session and its controls showed.

use itertools::Itertools;
use warpcheck_core::binary::driver::{BACKEND, LIBCUDA, is_backend, is_libcuda};
use warpcheck_core::catalogue::{Cause, Detail, Diagnosis, Finding, Rank, releases};
use warpcheck_core::logs;
use warpcheck_core::model::Outcome;

use super::blame::{Blame, Script};
use super::controls::{describe_run, printed_cause};
use super::{Certainty, Controls, DriverEvidence, LibraryEvidence, device_code_findings};
use crate::agent::{Load, Ran, Role, Status};
use crate::scenario::Action;
use crate::session::{Ending, Observation};

/// The outcome of a session that did not pass, and its causes, the likeliest first.
pub fn failure(script: Script, seen: &Observation, controls: &Controls) -> (Outcome, Vec<Finding>) {
    let failed = Failure { seen, controls };
    let mut findings = of_stack(&failed);
    if findings.is_empty() {
        findings = Blame { script, seen, controls }.findings(failed.by_ending());
    }
    if let Some(nv) = &controls.nv {
        findings.iter_mut().for_each(|finding| finding.fit_to_nv(&nv.list));
    }
    let circumstances = failed.circumstances(&findings[0]);
    findings[0].evidence.extend(circumstances);
    findings[0].is_of_server = findings[0].cause == Cause::DebuggerCrash
        && matches!(seen.ending, Ending::Died(Role::Server, _));
    if let Some(damaged) = controls.damaged.behind(&findings[0]) {
        findings[0].blame_package(damaged);
    }
    (failed.outcome(findings[0].cause), findings)
}

/// Whether the controls so far or a message name a cause, so that no more controls are needed.
pub fn is_explained_by_stack(seen: &Observation, controls: &Controls) -> bool {
    let first = of_stack(&Failure { seen, controls }).first().map(|finding| finding.cause);
    first.is_some_and(|cause| !matches!(cause, Cause::Unknown | Cause::NoDevice))
}

/// What a control measured ranks before what cuda-gdb said, because its messages often mislead.
fn of_stack(failed: &Failure) -> Vec<Finding> {
    let Failure { seen, controls } = failed;
    // The sanitizer loads the back end only to write a core. Otherwise that library is not to blame.
    let sanitized = seen.failed_action.as_ref().and_then(Action::as_sanitize);
    let driver = sanitized.is_none_or(|run| run.core.is_some()).then(|| failed.driver());
    let driver = driver.as_ref();
    let measured = [
        failed.debugger_absent(),
        controls.tmpdir_flaw.as_ref().map(|flaw| failed.finding(Cause::TmpdirUnusable, flaw)),
        failed.closed_nodes(),
        failed.control(),
        driver.filter(|it| needs_backend(it)).and_then(DriverEvidence::backend_load_failure),
        driver.and_then(DriverEvidence::legacy_request).and_then(if_likely),
        failed.device_code(),
        // Different versions can work together, so this comes last.
        driver.and_then(DriverEvidence::version_skew).and_then(if_likely),
    ];
    let foreign = controls.under_test.foreign(&seen.loaded, controls.distro);
    let measured = foreign.into_iter().chain(measured.into_iter().flatten()).collect_vec();

    // Beside a measured cause, a message can only add to the evidence.
    let counts = |said: &Finding| match measured.is_empty() {
        true => !failed.refutes(said.cause),
        false => measured.iter().any(|finding| finding.cause == said.cause),
    };
    let messages = logs::messages(seen.messages.iter().map(String::as_str), controls.distro);
    let said = messages.findings.into_iter().filter(counts);
    let mut ranked = said.map(|finding| (Rank::Likely, finding)).collect_vec();
    ranked.extend(measured.into_iter().map(|finding| (Rank::Measured, finding)));
    let mut diagnosis = Diagnosis::default();
    diagnosis.add_ranked(ranked);
    diagnosis.findings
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
            (Ending::Died(Role::Program, _), _) => Outcome::Crash,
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

    /// If the GPU cannot run the plain kernel with no debugger, the debugger is not at fault.
    fn control(&self) -> Option<Finding> {
        let ran = self.controls.control.as_ref().filter(|ran| !ran.succeeded())?;
        let evidence =
            format!("with no debugger, warpcheck's own kernel fails too {}", describe_run(ran));
        let cause = match printed_cause(ran, self.controls) {
            // The runtime also calls the driver too old when there is no libcuda at all.
            Some(Cause::DriverTooOld) if self.controls.libcuda == Some(Load::NotFound) => {
                let cause =
                    if self.controls.is_injected { Cause::GpuInjection } else { Cause::NoDevice };
                return Some(
                    self.finding(cause, evidence).because("the loader finds no libcuda.so.1"),
                );
            }
            Some(cause) => cause,
            None if ran.did_not_load() => Cause::Unknown,
            None => Cause::GpuUnusable,
        };
        Some(self.finding(cause, evidence))
    }

    /// What the session and the controls showed of the driver's libraries.
    fn driver(&self) -> DriverEvidence {
        let controls = self.controls;
        let library = |soname: &str, is_library: fn(&str) -> bool, load: &Option<Load>| {
            let loaded = self.seen.loaded.iter().find(|one| is_library(one.path.as_str()));
            let version = loaded.and_then(|library| controls.version_of(library));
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
        device_code_findings("the program", code.as_ref()?, *arch, *distro).into_iter().find(
            |finding| finding.cause != Cause::NoDeviceDebugInfo || !self.controls.needs_only_lines,
        )
    }

    /// Whether a control has ruled out a cause that a message points to.
    fn refutes(&self, cause: Cause) -> bool {
        let succeeded = |ran: &Option<Ran>| ran.as_ref().is_some_and(Ran::succeeded);
        match cause {
            Cause::Unknown => self.seen.ended_in_sanitizer(),
            Cause::BackendMissing => matches!(self.controls.backend, Some(Load::Loaded(_))),
            Cause::NoDeviceDebugInfo => {
                self.controls.needs_only_lines
                    || self.controls.code.as_ref().is_some_and(|c| c.has_debug_info)
            }
            Cause::DebuggingDisabled | Cause::DevicePermission | Cause::DebuggerTooOld => {
                self.seen.has_stopped_on_device
            }
            Cause::WrongArchitecture | Cause::StubLibcuda | Cause::GpuUnusable => {
                succeeded(&self.controls.control)
            }
            _ => false,
        }
    }

    fn by_ending(&self) -> Finding {
        let is_attach = self.seen.ended_in_attach();
        let cause = match &self.seen.ending {
            Ending::Died(Role::Program, _) => Cause::SanitizerBroken,
            Ending::Died(_, Status::Signal(_)) => Cause::DebuggerCrash,
            Ending::Fatal(cause, _) if !self.refutes(*cause) => *cause,
            _ if self.seen.ended_in_sanitizer() => Cause::SanitizerBroken,
            Ending::WrongValue => Cause::WrongValue,
            Ending::ValueUnavailable => Cause::ValueUnavailable,
            _ if is_attach && self.controls.ptrace_scope > Some(1) => Cause::PtraceDenied,
            _ if is_attach => Cause::AttachFailed,
            Ending::WrongStop | Ending::WrongStack => Cause::WrongStop,
            _ => Cause::Unknown,
        };
        self.finding(cause, self.seen.reason().unwrap_or_default())
    }

    /// What a reader needs besides the cause: the controls that passed, and the state at a hang.
    fn circumstances(&self, first: &Finding) -> Vec<String> {
        let mut lines = Vec::new();
        match (&self.seen.ending, &self.seen.busy_on_host) {
            // The threads of a program that was only slow have nothing to show.
            (_, Some(_)) if first.cause.blames_user() => {}
            (_, Some(frame)) => lines.push(format!("the program was on the host, in {frame}")),
            (Ending::Hung(state), None) => lines.extend(state.iter().cloned()),
            _ => {}
        }
        if self.controls.control.as_ref().is_some_and(Ran::succeeded) {
            lines.push("with no debugger, warpcheck's own kernel runs on this stack".to_owned());
        }
        if !self.controls.tenants.is_empty() {
            lines.push(format!("other processes on the GPU: {}", self.controls.tenants.join(", ")));
        }
        lines
    }
}
