//! Turns the messages of a log into findings, taking into account how the session went on.

use itertools::Itertools;

use super::context;
use super::found::FoundMessage;
use super::occurrence::Occurrence;
use super::reader::Log;
use crate::catalogue::Cause::{self, *};
use crate::catalogue::messages::{Indicator, Meaning, Relevance};
use crate::catalogue::{Diagnosis, Distro, Finding, Rank};

/// A message that shows a fault, with the causes that fit it.
struct Symptom {
    at: usize,
    is_vague: bool,
    /// Whether its one cause follows from the message alone.
    is_certain: bool,
    summary: Option<&'static str>,
    fix: Option<&'static str>,
    /// The likeliest cause first.
    causes: Vec<Cause>,
    evidence: Vec<String>,
}

pub fn diagnose(log: &Log, distro: Distro) -> Diagnosis {
    let mut diagnosis = Diagnosis::default();
    let mut symptoms: Vec<_> =
        log.found.in_order().filter_map(|seen| symptom_of(seen, log, &mut diagnosis)).collect();
    symptoms.extend(session_symptoms(log));
    symptoms.sort_by_key(|symptom| symptom.at);

    let mut ranked: Vec<(Rank, Finding)> = Vec::new();
    for symptom in &symptoms {
        let finding =
            |cause| Finding { evidence: symptom.evidence.clone(), ..Finding::new(cause, distro) };
        if let Some(cause) = explanation(symptom, &symptoms) {
            ranked.push((Rank::Possible, finding(cause).among_others()));
            continue;
        }
        let mut likeliest = finding(symptom.causes[0]);
        if let Some(fix) = symptom.fix {
            likeliest = likeliest.fixed_by(fix);
            likeliest.summary = symptom.summary.map_or(likeliest.summary, String::from);
            // The more specific message may come second.
            for (_, earlier) in ranked.iter_mut().filter(|(_, it)| it.cause == likeliest.cause) {
                (earlier.summary, earlier.fix) = (likeliest.summary.clone(), fix.to_owned());
            }
        }
        let is_certain = symptom.is_certain && symptom.causes.len() == 1;
        ranked.push((Rank::Likely, if is_certain { likeliest } else { likeliest.among_others() }));
        let others = symptom.causes[1..].iter().map(|cause| finding(*cause).among_others());
        ranked.extend(others.map(|other| (Rank::Possible, other)));
    }
    diagnosis.add_ranked(ranked);
    add_notes(log, &mut diagnosis);
    diagnosis
}

/// The symptom that a message shows. If it shows none, a note may say why.
fn symptom_of(found: &FoundMessage, log: &Log, diagnosis: &mut Diagnosis) -> Option<Symptom> {
    let FoundMessage { message, meaning, decoded, seen, .. } = found;
    if let Some(note) = message.note {
        diagnosis.note(note);
    } else if *meaning == Meaning::Harmless {
        diagnosis.note(format_args!("The debugger refused one request: {}", seen.quote));
    }
    let Meaning::PointsTo(relevance, causes) = *meaning else { return None };
    if !context::applies(message, causes, &log.session) {
        return None;
    }
    if let Some(excuse) = context::excuse(found, relevance, causes, log) {
        diagnosis.note(format_args!("{excuse}: {}", seen.quote));
        return None;
    }
    let mut symptom = Symptom {
        at: seen.first,
        is_vague: relevance == Relevance::Vague,
        is_certain: message.given.is_empty(),
        summary: message.summary,
        fix: message.fix,
        causes: causes.to_vec(),
        evidence: [Some(seen.quote.clone()), decoded.clone()].into_iter().flatten().collect(),
    };
    reorder_causes(&mut symptom, log);
    symptom.fix = symptom.fix.filter(|_| symptom.causes[0] == causes[0]);
    Some(symptom)
}

/// Reorders a symptom's causes by what else the log shows.
fn reorder_causes(symptom: &mut Symptom, log: &Log) {
    let had_worked =
        log.session.seen(Indicator::KernelStop).is_some_and(|stop| stop.first < symptom.at);
    if symptom.is_vague && had_worked {
        // Any of these causes would have prevented the first stop in a kernel.
        let at_start = [BackendMissing, TmpdirUnusable, DevicePermission, WslDebugDisabled];
        symptom.causes.retain(|cause| !at_start.contains(cause));
        return;
    }
    if symptom.is_vague && log.session.backend.is_some() {
        symptom.causes.retain(|cause| *cause != BackendMissing);
    }
    let hintable: &[Cause] = match (symptom.causes[0], symptom.is_vague) {
        (NoDevice, _) => &[StubLibcuda, NoDevice, GpuInjection, DriverMismatch],
        (DriverTooOld, false) if symptom.causes.len() > 1 => &[StubLibcuda, GpuInjection],
        (BackendMissing | TmpdirUnusable, true) => &[LegacyBackendUnsupported, WslDebugDisabled],
        (SanitizerBroken, true) if symptom.causes.len() > 1 => &[WslDebugDisabled],
        (Unknown, true) if symptom.fix.is_some() => &[],
        (Unknown | BackendCrash | DevicePermission | DebuggingDisabled, true) => {
            &[LegacyBackendUnsupported, WslDebugDisabled, DevicePermission, AttachFailed]
        }
        _ => &[],
    };
    let mut hinted = hintable.iter().filter_map(|c| Some((*c, log.found.hint(*c)?)));
    // A platform may be named anywhere in the log, but a variable acts only after it is set.
    let applies = |(cause, hint): &(_, &Occurrence)| {
        *cause != LegacyBackendUnsupported || hint.first < symptom.at
    };
    if let Some((cause, hint)) = hinted.find(applies) {
        symptom.causes.retain(|other| ![cause, Unknown].contains(other));
        symptom.causes.insert(0, cause);
        symptom.evidence.push(hint.quote.clone());
        symptom.evidence.dedup();
        // The variable is a fault of its own, whatever went wrong before it was set.
        symptom.is_vague &= cause != LegacyBackendUnsupported;
    }
}

/// The faults that follow from several lines together, and not from a single message.
fn session_symptoms(log: &Log) -> Vec<Symptom> {
    let symptom = |cause, lines: &[&Occurrence]| Symptom {
        at: lines[0].first,
        is_vague: false,
        is_certain: true,
        summary: None,
        fix: None,
        causes: vec![cause],
        evidence: lines.iter().map(|seen| seen.quote.clone()).dedup().collect(),
    };
    let mut symptoms = Vec::new();
    if let Some((cause, record)) = log.session.recorded.zip(log.session.seen(Indicator::Recorded)) {
        // The recorded finding rests on controls, so it ranks before every message.
        symptoms.push(Symptom { at: 0, ..symptom(cause, &[record]) });
    }
    if let Some(crash) = log.session.seen(Indicator::ShellCrash) {
        symptoms.push(symptom(DebuggerCrash, &[crash]));
    }
    if let Some(frame) = log.session.seen(Indicator::BareKernel)
        && let Some(refusal) = log.session.seen(Indicator::NoSymbols)
        && refusal.last > frame.first
        && !log.session.built_for_debugging
        && !was_rebuilt(log, frame, refusal)
    {
        symptoms.push(symptom(NoDeviceDebugInfo, &[frame, refusal]));
    }
    symptoms
}

/// Whether a later run stopped in a kernel that has its arguments.
fn was_rebuilt(log: &Log, bare_frame: &Occurrence, refusal: &Occurrence) -> bool {
    let rerun = log.session.seen(Indicator::Started).filter(|start| start.last > refusal.last);
    rerun.is_some_and(|start| {
        bare_frame.last < start.last && log.session.follows(start.last, &[Indicator::KernelStop])
    })
}

/// The cause that another symptom gives for a vague symptom.
fn explanation(symptom: &Symptom, symptoms: &[Symptom]) -> Option<Cause> {
    if !symptom.is_vague {
        return None;
    }
    let explains = |other: &&Symptom| match other.causes[0] {
        Unknown => false,
        _ if symptom.causes == [Unknown] => true,
        cause => !other.is_vague && (other.at < symptom.at || symptom.causes.contains(&cause)),
    };
    symptoms.iter().find(explains).map(|other| other.causes[0])
}

fn add_notes(log: &Log, diagnosis: &mut Diagnosis) {
    let session = &log.session;
    let first = diagnosis.findings.first().map(|finding| finding.cause);
    if session.seen(Indicator::TmpdirHint).is_some() && first != Some(TmpdirUnusable) {
        diagnosis.note(
            "cuda-gdb's hint about the temporary directory is misleading: cuda-gdb prints it after \
             every internal error of the driver, whatever the cause.",
        );
    }
    let launcher = |line: &String| line.contains("system compatible");
    let mut others = diagnosis.findings.iter().take(1).filter(|f| f.cause != DebuggerNotFound);
    if others.any(|finding| finding.evidence.iter().any(launcher)) {
        diagnosis.note(
            "The launcher's line about a compatible binary is misleading: the launcher prints it \
             whenever cuda-gdb fails to start.",
        );
    }
    if let Some(fault) = session.seen(Indicator::KernelFault) {
        diagnosis.note(format_args!("The log shows a bug in the kernel: {}", fault.quote));
    }
    if let Some(fault) = session.seen(Indicator::SanitizerReport) {
        diagnosis.note(format_args!("The sanitizer caught a bug in the program: {}", fault.quote));
    }
    if first.is_some() {
        return;
    }
    if let Some(fault) = session.seen(Indicator::OwnError).or(session.seen(Indicator::ProgramFault))
    {
        diagnosis.note(format_args!("The program failed by itself: {}", fault.quote));
    }
    if session.shows(Indicator::FaultInDriver) {
        diagnosis.note(
            "A crash inside libcuda most often comes from a bad host pointer or size in a CUDA \
             call. `backtrace` shows which call.",
        );
    }
    if let Some(point) =
        session.missed_breakpoint().filter(|_| session.shows(Indicator::ProgramFault))
        && log.found.hint(NoDeviceDebugInfo).is_some()
    {
        diagnosis.note(format_args!(
            "The program has no debug information, so build it with `-g -G`: {}",
            point.quote
        ));
    }
    let is_probe = |call: &Occurrence| {
        log.found.in_order().any(|it| it.is_probe && it.seen.quote == call.quote)
    };
    if let Some(call) = session.seen(Indicator::FailedCall).filter(|call| !is_probe(call)) {
        diagnosis.note(format_args!("One of the program's CUDA calls failed: {}", call.quote));
    }
}
