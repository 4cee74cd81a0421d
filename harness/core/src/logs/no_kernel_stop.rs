//! Diagnoses a log that has no known error message, by whether the session reached a kernel.

use super::occurrence::Occurrence;
use super::reader::Log;
use super::session::Session;
use crate::catalogue::Cause::{self, *};
use crate::catalogue::messages::Indicator;
use crate::catalogue::{Diagnosis, Distro, Finding};

/// The causes that let a session run past a kernel with no message, the likeliest first.
const SILENT_CAUSES: [Cause; 3] = [NoDeviceDebugInfo, BackendVersionSkew, WrongArchitecture];
/// The causes that make a session hang with no message.
const HANG_CAUSES: [Cause; 2] = [DebuggerTooOld, GpuBusy];

pub fn diagnose(log: &Log, distro: Distro, diagnosis: &mut Diagnosis) {
    let session = &log.session;
    let hung = matches!(ending(session), Some(Indicator::TimedOut | Indicator::Interrupted));
    if session.shows(Indicator::KernelStop) {
        if let Some((Indicator::TimedOut, end)) = session.last_event() {
            let summary = "The session stopped in a kernel, and later ran out of time.".to_owned();
            let finding = Finding { summary, ..Finding::new(Unknown, distro) };
            return diagnosis.add(finding.because(&end.quote));
        }
        if session.seen(Indicator::BareKernel).is_some() {
            diagnosis.note("A kernel shows no arguments. If it has some, build it with -G.");
        }
        return;
    }
    let evidence = evidence_of_a_miss(session);
    let likeliest = likeliest(log, hung);
    let has_failed = session.shows_any(&[Indicator::OwnError, Indicator::KernelFault]);
    if evidence.is_empty() || has_failed && likeliest.is_none() && !hung {
        return;
    }
    if session.shows(Indicator::PlainGdb) && !session.shows(Indicator::CudaGdb) {
        diagnosis.note("This debugger is plain gdb, which cannot stop in a kernel. Use cuda-gdb.");
    }
    let finding = |cause| Finding { evidence: evidence.clone(), ..Finding::new(cause, distro) };
    match likeliest {
        Some((cause, reason)) => diagnosis.add(finding(cause).because(reason).among_others()),
        None if session.shows(Indicator::Unbound) => {
            let summary = "A breakpoint was never bound to any code.".to_owned();
            diagnosis.add(Finding { summary, ..finding(Unknown) }.fixed_by(
                "Check that the editor starts cuda-gdb and not gdb, that it starts the binary which \
                 you just built, and that this file was compiled into it with device debug \
                 information. A breakpoint in a kernel binds only once the kernel is loaded.",
            ));
        }
        None => {
            let summary = "The session never stopped in a kernel, and the log does not say why.";
            diagnosis.add(Finding { summary: summary.to_owned(), ..finding(Unknown) });
        }
    }
    let ruled_out = |cause: &&Cause| **cause == NoDeviceDebugInfo && has_debug_info(session);
    let others = if hung { &HANG_CAUSES[..] } else { &SILENT_CAUSES[..] };
    for cause in others.iter().filter(|cause| !ruled_out(cause)) {
        diagnosis.add(finding(*cause).among_others());
    }
}

/// How the program ended, or where it was when the log ended.
fn ending(session: &Session) -> Option<Indicator> {
    let last = session.last_event().map(|(indicator, _)| indicator);
    // If the program itself failed, that is the ending, whatever the user did afterwards.
    session.seen(Indicator::ProgramFault).map(|_| Indicator::ProgramFault).or(last)
}

/// The lines which show that the user wanted a stop in a kernel and did not get it. Empty if no
/// such stop was asked for, or if the log ends at a stop in host code that may still lead to one.
fn evidence_of_a_miss(session: &Session) -> Vec<String> {
    let quote = |indicator| session.seen(indicator).map(|seen| seen.quote.clone());
    let end = ending(session);
    if end == Some(Indicator::ProgramFault) {
        return Vec::new();
    }
    let mut evidence = Vec::new();
    let ran_on = end.is_some_and(|end| end != Indicator::BreakpointHit);
    if ran_on {
        let missed = session.missed_breakpoint();
        evidence.extend(missed.map(|point| format!("{} (never hit)", point.quote)));
        evidence.extend(quote(Indicator::BreakOnLaunch));
    }
    // A breakpoint in a kernel is unbound until the kernel loads, which a later stop may show.
    let is_hit = |seen: &&Occurrence| session.follows(seen.last, &[Indicator::BreakpointHit]);
    evidence.extend(
        session
            .seen(Indicator::Unbound)
            .filter(|seen| !is_hit(seen))
            .map(|seen| seen.quote.clone()),
    );
    let in_stub = session.seen(Indicator::InLaunchStub).is_some();
    evidence.extend(quote(Indicator::InLaunchStub).map(|line| format!("{line} (on the host)")));
    if in_stub || session.seen(Indicator::StoppedInMain).is_none() {
        evidence.extend(quote(Indicator::NoKernel));
    }
    let stuck = end == Some(Indicator::TimedOut)
        || (end == Some(Indicator::Interrupted)
            && session.seen(Indicator::InterruptedInDriver).is_some());
    if stuck || !evidence.is_empty() {
        let ends = [Indicator::Exited, Indicator::Interrupted, Indicator::TimedOut];
        evidence.extend(end.filter(|end| ends.contains(end)).and_then(quote));
    }
    evidence
}

fn has_debug_info(session: &Session) -> bool {
    let placed = session.missed_breakpoint().and_then(|point| point.found_its_line);
    session.built_for_debugging
        || session.shows(Indicator::DeviceDebugBuild)
        || placed == Some(true)
}

/// A cause that the log suggests, with the line that suggests it.
fn likeliest(log: &Log, hung: bool) -> Option<(Cause, String)> {
    let session = &log.session;
    let hinted = |cause| Some((cause, log.found.hint(cause)?.quote.clone()));
    if hung {
        return [LegacyBackendUnsupported, GpuBusy, DebuggerTooOld].into_iter().find_map(hinted);
    }
    let no_debug_info = || {
        let build = session.seen(Indicator::Nvcc).map(|build| format!("{} (no -G)", build.quote));
        let placed = session.missed_breakpoint().and_then(|point| point.found_its_line);
        let moved = (placed == Some(false)).then(|| "No code was ever found at that line.".into());
        build
            .or(moved)
            .map(|reason| (NoDeviceDebugInfo, reason))
            .or_else(|| hinted(NoDeviceDebugInfo))
    };
    let others = [LegacyBackendUnsupported, StubLibcuda, WslDebugDisabled, DebuggerTooOld];
    no_debug_info()
        .filter(|_| !has_debug_info(session))
        .or_else(|| mixed_libraries(session))
        .or_else(|| others.into_iter().find_map(hinted))
}

fn mixed_libraries(session: &Session) -> Option<(Cause, String)> {
    let (libcuda, backend) = (session.libcuda.as_ref()?, session.backend.as_ref()?);
    let folder = |path: &'_ String| path.rsplit_once('/').map(|(folder, _)| folder.to_owned());
    let reason = format!("{libcuda} and {backend} come from different folders.");
    (folder(libcuda) != folder(backend)).then_some((BackendVersionSkew, reason))
}
