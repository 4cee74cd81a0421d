//! Logs with no telling message: did the session reach the kernel that it was after?

use super::reader::Log;
use super::session::Session;
use crate::catalogue::Cause::{self, *};
use crate::catalogue::messages::Sign;
use crate::catalogue::{Diagnosis, Distro, Finding};

/// What lets a session run past a kernel in silence, the likeliest first.
const SILENT: [Cause; 3] = [NoDeviceDebugInfo, BackendVersionSkew, WrongArchitecture];
/// What makes a session hang in silence.
const STUCK: [Cause; 2] = [DebuggerTooOld, GpuBusy];

pub fn diagnose(log: &Log, distro: Distro, diagnosis: &mut Diagnosis) {
    let session = &log.session;
    let hung = matches!(ending(session), Some(Sign::TimedOut | Sign::Interrupted));
    if let Some(stop) = session.seen(Sign::KernelStop) {
        if let Some((Sign::TimedOut, end)) = session.last_event() {
            let summary = "The session stopped in a kernel, and later ran out of time.".to_owned();
            let finding = Finding { summary, ..Finding::new(Unknown, distro) };
            return diagnosis.add(finding.because(&end.quote));
        }
        if session.seen(Sign::BareKernel).is_some() {
            diagnosis.note("A kernel shows no arguments. If it has some, build it with -G.");
        }
        return diagnosis.note(format_args!("The debugger stopped in a kernel: {}", stop.quote));
    }
    let evidence = evidence_of_a_miss(session);
    if evidence.is_empty() {
        return diagnosis.note(
            "The log shows no fault of the debugger, but no stop in a kernel either. \
             `warpcheck doctor` tries one.",
        );
    }
    let finding = |cause| Finding { evidence: evidence.clone(), ..Finding::new(cause, distro) };
    match likeliest(log, hung) {
        Some((cause, reason)) => diagnosis.add(finding(cause).because(reason).among_others()),
        None => {
            let summary = "The session never stopped in a kernel, and the log does not say why.";
            diagnosis.add(Finding { summary: summary.to_owned(), ..finding(Unknown) });
        }
    }
    let ruled_out = |cause: &&Cause| **cause == NoDeviceDebugInfo && has_debug_info(session);
    let others = if hung { &STUCK[..] } else { &SILENT[..] };
    for cause in others.iter().filter(|cause| !ruled_out(cause)) {
        diagnosis.add(finding(*cause).among_others());
    }
}

/// How the program ended, or where it stood when the log did.
fn ending(session: &Session) -> Option<Sign> {
    let last = session.last_event().map(|(sign, _)| sign);
    // A program that failed is gone for its own reasons, however the user then ended it.
    session.seen(Sign::ProgramFault).map(|_| Sign::ProgramFault).or(last)
}

/// The lines that show that a kernel was wanted and not reached. None if it was not wanted, or
/// if the log ends at a stop in host code from which it may yet be reached.
fn evidence_of_a_miss(session: &Session) -> Vec<String> {
    let quote = |sign| session.seen(sign).map(|seen| seen.quote.clone());
    let end = ending(session);
    if end == Some(Sign::ProgramFault) {
        return Vec::new();
    }
    let mut evidence = Vec::new();
    let ran_on = end.is_some_and(|end| end != Sign::BreakpointHit);
    if ran_on {
        let missed = session.missed_breakpoint();
        evidence.extend(missed.map(|point| format!("{} (never hit)", point.quote)));
        evidence.extend(quote(Sign::BreakOnLaunch));
    }
    let in_stub = session.seen(Sign::InLaunchStub).is_some();
    evidence.extend(quote(Sign::InLaunchStub).map(|line| format!("{line} (on the host)")));
    if in_stub || session.seen(Sign::StoppedInMain).is_none() {
        evidence.extend(quote(Sign::NoKernel));
    }
    let stuck = end == Some(Sign::TimedOut)
        || (end == Some(Sign::Interrupted) && session.seen(Sign::InterruptedInDriver).is_some());
    if stuck || !evidence.is_empty() {
        let ends = [Sign::Exited, Sign::Interrupted, Sign::TimedOut];
        evidence.extend(end.filter(|end| ends.contains(end)).and_then(quote));
    }
    evidence
}

fn has_debug_info(session: &Session) -> bool {
    let placed = session.missed_breakpoint().and_then(|point| point.found_its_line);
    session.built_for_debugging || placed == Some(true)
}

/// A cause that something in the log speaks for, and what does.
fn likeliest(log: &Log, hung: bool) -> Option<(Cause, String)> {
    let session = &log.session;
    let hinted = |cause| Some((cause, log.sightings.hint(cause)?.quote.clone()));
    if hung {
        return [LegacyBackendUnsupported, GpuBusy, DebuggerTooOld].into_iter().find_map(hinted);
    }
    let no_debug_info = || {
        let build = session.seen(Sign::Nvcc).map(|build| format!("{} (no -G)", build.quote));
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
        .or_else(|| split_driver(session))
        .or_else(|| others.into_iter().find_map(hinted))
}

fn split_driver(session: &Session) -> Option<(Cause, String)> {
    let (libcuda, backend) = (session.libcuda.as_ref()?, session.backend.as_ref()?);
    let folder = |path: &'_ String| path.rsplit_once('/').map(|(folder, _)| folder.to_owned());
    let reason = format!("{libcuda} and {backend} come from different folders.");
    (folder(libcuda) != folder(backend)).then_some((BackendVersionSkew, reason))
}
