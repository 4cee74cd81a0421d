//! Weighs the messages of a log against each other and against how the session went.

use itertools::Itertools;

use super::reader::{Log, Seen};
use super::sightings::Sighting;
use crate::catalogue::Cause::{self, *};
use crate::catalogue::messages::{Meaning, Sign, Weight};
use crate::catalogue::{Diagnosis, Distro, Finding};

/// A message that counts, with the causes that it fits.
struct Clue {
    at: usize,
    is_vague: bool,
    /// The likeliest first.
    causes: Vec<Cause>,
    evidence: Vec<String>,
}

pub fn diagnose(log: &Log, distro: Distro) -> Diagnosis {
    let mut diagnosis = Diagnosis::default();
    let mut clues: Vec<_> =
        log.sightings.in_order().filter_map(|seen| weigh(seen, log, &mut diagnosis)).collect();
    clues.extend(session_clues(log));
    clues.sort_by_key(|clue| clue.at);

    let mut alternatives = Vec::new();
    for clue in &clues {
        let finding =
            |cause| Finding { evidence: clue.evidence.clone(), ..Finding::new(cause, distro) };
        if let Some(cause) = explanation(clue, &clues) {
            alternatives.push(finding(cause).among_others());
        } else if let [cause] = clue.causes[..] {
            diagnosis.add(finding(cause));
        } else {
            diagnosis.add(finding(clue.causes[0]).among_others());
            alternatives.extend(clue.causes[1..].iter().map(|c| finding(*c).among_others()));
        }
    }
    alternatives.into_iter().for_each(|finding| diagnosis.add(finding));
    add_notes(log, &mut diagnosis);
    diagnosis
}

/// The clue in a message, or else a note of why it is none.
fn weigh(sighting: &Sighting, log: &Log, diagnosis: &mut Diagnosis) -> Option<Clue> {
    let Sighting { message, meaning, decoded, seen } = sighting;
    if let Some(remark) = message.remark {
        diagnosis.note(remark);
    } else if *meaning == Meaning::Harmless {
        diagnosis.note(format_args!("The debugger refused one request: {}", seen.quote));
    }
    let Meaning::Points(weight, causes) = *meaning else { return None };
    let overcome_by: &[Sign] = match weight {
        Weight::Always | Weight::Vague => &[],
        Weight::UnlessKernelFollows => &[Sign::KernelStop],
        Weight::UnlessProgramStarts => {
            &[Sign::Started, Sign::Resumed, Sign::BreakpointHit, Sign::KernelStop, Sign::Exited]
        }
    };
    // After a fault in a kernel, every call of the program's fails in some way.
    let aftermath =
        message.meaning == Meaning::CudaError && log.session.seen(Sign::KernelFault).is_some();
    if aftermath || log.session.follows(seen.last, overcome_by) {
        diagnosis.note(format_args!("The session got past this: {}", seen.quote));
        return None;
    }
    let mut clue = Clue {
        at: seen.first,
        is_vague: weight == Weight::Vague,
        causes: causes.to_vec(),
        evidence: [Some(seen.quote.clone()), decoded.clone()].into_iter().flatten().collect(),
    };
    narrow(&mut clue, log);
    Some(clue)
}

/// Reorders a clue's causes by what else the log shows.
fn narrow(clue: &mut Clue, log: &Log) {
    let had_worked = log.session.seen(Sign::KernelStop).is_some_and(|stop| stop.first < clue.at);
    if clue.is_vague && had_worked {
        // These would have kept the session from its first stop.
        let at_start = [BackendMissing, TmpdirUnusable, DevicePermission, WslDebugDisabled];
        clue.causes.retain(|cause| !at_start.contains(cause));
        return;
    }
    if clue.is_vague && log.session.backend.is_some() {
        clue.causes.retain(|cause| *cause != BackendMissing);
    }
    let hintable: &[Cause] = match (clue.causes[0], clue.is_vague) {
        (NoDevice, _) => &[StubLibcuda, NoDevice, GpuInjection, DriverMismatch],
        (DriverTooOld, false) if clue.causes.len() > 1 => &[StubLibcuda, GpuInjection],
        (BackendMissing | TmpdirUnusable, true) => &[LegacyBackendUnsupported, WslDebugDisabled],
        (Unknown | BackendCrash | DevicePermission | DebuggingDisabled, true) => {
            &[LegacyBackendUnsupported, WslDebugDisabled, DevicePermission, AttachFailed]
        }
        _ => &[],
    };
    let mut hinted = hintable.iter().filter_map(|c| Some((*c, log.sightings.hint(*c)?)));
    // A platform may be named anywhere, but a variable acts only once it is set.
    let applies =
        |(cause, hint): &(_, &Seen)| *cause != LegacyBackendUnsupported || hint.first < clue.at;
    if let Some((cause, hint)) = hinted.find(applies) {
        clue.causes.retain(|other| ![cause, Unknown].contains(other));
        clue.causes.insert(0, cause);
        clue.evidence.push(hint.quote.clone());
        clue.evidence.dedup();
        // The variable is a fault of its own, whatever went wrong before it was set.
        clue.is_vague &= cause != LegacyBackendUnsupported;
    }
}

/// The faults that no one message states.
fn session_clues(log: &Log) -> Vec<Clue> {
    let clue = |cause, lines: &[&Seen]| Clue {
        at: lines[0].first,
        is_vague: false,
        causes: vec![cause],
        evidence: lines.iter().map(|seen| seen.quote.clone()).dedup().collect(),
    };
    let mut clues = Vec::new();
    if let Some((cause, record)) = log.session.recorded.zip(log.session.seen(Sign::Recorded)) {
        // It rests on controls, so it comes before every message.
        clues.push(Clue { at: 0, ..clue(cause, &[record]) });
    }
    if let Some(crash) = log.session.seen(Sign::ShellCrash) {
        clues.push(clue(DebuggerCrash, &[crash]));
    }
    if let Some(frame) = log.session.seen(Sign::BareKernel)
        && let Some(refusal) = log.session.seen(Sign::NoSymbols)
        && refusal.last > frame.first
        && !log.session.built_for_debugging
    {
        clues.push(clue(NoDeviceDebugInfo, &[frame, refusal]));
    }
    clues
}

/// The cause that another clue gives for a vague one.
fn explanation(clue: &Clue, clues: &[Clue]) -> Option<Cause> {
    if !clue.is_vague {
        return None;
    }
    let explains = |other: &&Clue| match other.causes[0] {
        Unknown => false,
        _ if clue.causes == [Unknown] => true,
        cause => !other.is_vague && (other.at < clue.at || clue.causes.contains(&cause)),
    };
    clues.iter().find(explains).map(|other| other.causes[0])
}

fn add_notes(log: &Log, diagnosis: &mut Diagnosis) {
    let session = &log.session;
    let first = diagnosis.findings.first().map(|finding| finding.cause);
    if session.seen(Sign::TmpdirHint).is_some() && first != Some(TmpdirUnusable) {
        diagnosis.note(
            "cuda-gdb's hint about the temporary directory misleads: it prints it after every \
             internal error of the driver, whatever the cause.",
        );
    }
    let launcher = |line: &String| line.contains("system compatible");
    let mut others = diagnosis.findings.iter().take(1).filter(|f| f.cause != DebuggerNotFound);
    if others.any(|finding| finding.evidence.iter().any(launcher)) {
        diagnosis.note(
            "The launcher's line about a compatible binary misleads: it prints it whenever \
             cuda-gdb fails to start.",
        );
    }
    if let Some(fault) = session.seen(Sign::KernelFault) {
        diagnosis.note(format_args!("The debugger caught a bug in the kernel: {}", fault.quote));
    }
    if first.is_some() {
        return;
    }
    if let Some(fault) = session.seen(Sign::ProgramFault) {
        diagnosis.note(format_args!("The program failed by itself: {}", fault.quote));
    }
    if let Some(call) = session.seen(Sign::FailedCall) {
        diagnosis.note(format_args!("A CUDA call of the program's failed: {}", call.quote));
    }
}
