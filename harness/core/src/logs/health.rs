//! Diagnoses a log in which no message names a cause. "No finding" needs evidence that the tool
//! worked: a log that shows neither a cause nor that is `unknown`.

use super::no_kernel_stop;
use super::reader::Log;
use super::session::Session;
use crate::catalogue::Cause::*;
use crate::catalogue::messages::Indicator::{self, *};
use crate::catalogue::messages::Meaning;
use crate::catalogue::{Diagnosis, Distro, Finding};

/// The program's own failure explains the error lines around it.
const OWN_FAULTS: &[Indicator] = &[ProgramFault, KernelFault, OwnError, SanitizerReport];
/// Each of these shows that the debugger or the sanitizer did its work.
const WORKING: &[Indicator] = &[
    KernelStop,
    BreakpointHit,
    Interrupted,
    Backtrace,
    FailedCall,
    ExitedNormally,
    SanitizerClean,
    Passed,
];

pub fn diagnose(log: &Log, distro: Distro, diagnosis: &mut Diagnosis) {
    let session = &log.session;
    let has_own_fault = session.shows_any(OWN_FAULTS);
    let has_worked = has_own_fault || session.shows_any(WORKING) || log.reads.has_value;
    // So far the notes are about known lines that are no fault. Those may be all that was asked
    // about, but they do not vouch for a program that was left running.
    let is_explained = !diagnosis.notes.is_empty() && !session.is_running();
    let add_line = |severity, diagnosis: &mut Diagnosis| {
        if let Some(line) = log.unexplained.line(severity).filter(|_| !has_own_fault) {
            diagnosis.add(Finding::new(Unknown, distro).because(line));
        }
    };

    add_line(Fatal, diagnosis);
    no_kernel_stop::diagnose(log, distro, diagnosis);
    unread_value(session, distro, diagnosis);
    missing_symbol(log, distro, diagnosis);
    if let Some(end) = session.seen(ProgramDied).filter(|_| !has_own_fault) {
        program_died(session, &end.quote, distro, diagnosis);
    }
    add_line(Error, diagnosis);
    if !has_worked && diagnosis.findings.iter().all(|finding| finding.cause == Unknown) {
        failed_build(log, distro, diagnosis);
    }
    if diagnosis.findings.is_empty() && !has_worked {
        add_line(Complaint, diagnosis);
    }
    if !diagnosis.findings.is_empty() {
        return;
    }
    if let Some(line) = log.unexplained.line(Fatal).filter(|_| session.shows(KernelFault)) {
        diagnosis.note(format_args!("The kernel's fault may also have caused this: {line}"));
    }
    if let Some(end) = session.seen(NothingChecked) {
        return nothing_checked(session, &end.quote, distro, diagnosis);
    }
    if !has_worked && !is_explained && !session.shows(Exited) {
        let summary = "The log shows no known fault, but no working session either.".to_owned();
        let finding = Finding { summary, ..Finding::new(Unknown, distro) };
        return diagnosis.add(
            finding.because(format!("It ends with: {}", log.last_line)).fixed_by(
                "Give the whole session, with its standard error (2>&1). If it did end here, run \
             `warpcheck doctor -- PROGRAM` on that machine.",
            ),
        );
    }
    diagnosis.note(match (session.seen(KernelStop), session.seen(SanitizerClean)) {
        (Some(stop), _) => format!("The debugger stopped in a kernel: {}", stop.quote),
        (_, Some(summary)) => format!("The sanitizer ran to its end: {}", summary.quote),
        _ if session.shows_any(&[SanitizerReport, KernelFault]) => return,
        _ => "The log shows no fault of the tools, but no stop in a kernel either. `warpcheck \
              doctor` tries such a stop."
            .to_owned(),
    });
}

/// A compiler's back end failed, and the log does not say how it was called.
fn failed_build(log: &Log, distro: Distro, diagnosis: &mut Diagnosis) {
    let failure = log
        .found
        .in_order()
        .find(|found| matches!(found.meaning, Meaning::PointsTo(_, [DeviceDebugBuildFails, ..])));
    if let Some(failure) = failure.filter(|_| !log.session.shows_any(&[SourceError, Nvcc])) {
        let finding = |cause| Finding::new(cause, distro).because(&failure.seen.quote);
        let summary = "The build failed, and the log does not show a debug build.".to_owned();
        let unknown = Finding { summary, ..finding(Unknown) };
        diagnosis.findings = vec![
            unknown.fixed_by("Give the log of a verbose build, with the compiler's command."),
            finding(DeviceDebugBuildFails).among_others(),
        ];
    }
}

/// Only a run with no tool can tell whether the program or the tool is at fault.
fn program_died(session: &Session, line: &str, distro: Distro, diagnosis: &mut Diagnosis) {
    let summary = "The program died, and the tool did not see why.".to_owned();
    let finding = Finding { summary, ..Finding::new(Unknown, distro) };
    diagnosis.add(finding.because(line).fixed_by(
        "Run the program with no tool. If it dies there too, look for a crash in its host code, or \
         for a lack of memory in `dmesg`. Otherwise run `warpcheck doctor -- PROGRAM`.",
    ));
    if session.shows(SanitizerStarted) {
        diagnosis.add(Finding::new(SanitizerBroken, distro).because(line).among_others());
    }
}

/// A dead variable has no value either, so this counts only if no `print` gave one.
fn unread_value(session: &Session, distro: Distro, diagnosis: &mut Diagnosis) {
    let Some((stop, answer)) = session.seen(KernelStop).zip(session.seen(PrintedNoValue)) else {
        return;
    };
    if answer.last < stop.first || session.follows(stop.first, &[PrintedValue]) {
        return diagnosis.note("A variable that is no longer used has no value, even with -G.");
    }
    diagnosis.add(Finding::new(ValueUnavailable, distro).because(&answer.quote).among_others());
    if !session.shows(DeviceDebugBuild) {
        diagnosis
            .add(Finding::new(NoDeviceDebugInfo, distro).because(&answer.quote).among_others());
    }
}

/// A mistyped name has no symbol either, so this counts only if the line of the stop uses the name,
/// or if no read gave a value.
fn missing_symbol(log: &Log, distro: Distro, diagnosis: &mut Diagnosis) {
    let reads = &log.reads;
    let unread = reads.no_symbol.as_ref().filter(|_| !reads.has_value);
    let Some(line) = reads.no_symbol_in_use.as_ref().or(unread) else { return };
    let finding = |cause| Finding::new(cause, distro).because(line).among_others();
    diagnosis.add(finding(ValueUnavailable).fixed_by(
        "Look for the name in `info locals`, here and in the callers. If the code does use it here, \
         the compiler has left it out of the debug information, as some do with shared arrays. \
         Read it through a pointer to it, or by its offset, as in `*(@shared float *) 0@8`. Try a \
         newer compiler.",
    ));
    if !reads.has_value && !log.session.shows(DeviceDebugBuild) {
        diagnosis.add(finding(NoDeviceDebugInfo));
    }
}

/// The sanitizer says the same of a program that uses no GPU as of one that it failed to enter.
fn nothing_checked(session: &Session, line: &str, distro: Distro, diagnosis: &mut Diagnosis) {
    if session.shows_any(&[NothingRan, Nvcc]) {
        let fix = "If a child process makes the CUDA calls, give `--target-processes all`.";
        let finding = Finding::new(SanitizerBroken, distro).because(line).among_others();
        return diagnosis.add(Finding { fix: format!("{} {fix}", finding.fix), ..finding });
    }
    diagnosis.note(
        "The sanitizer saw no CUDA call, so it checked nothing. If the program does use the GPU, \
         give `--target-processes all`, and use a compute-sanitizer that is as new as the driver.",
    );
}
