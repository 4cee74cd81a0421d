//! Decides whether a message counts, by what the rest of its log shows.

use super::found::FoundMessage;
use super::reader::Log;
use super::session::Session;
use crate::catalogue::Cause::{self, *};
use crate::catalogue::messages::Indicator::{self, *};
use crate::catalogue::messages::{Meaning, Message, Relevance, Source};

/// Whether the log is of the kind in which the message means what the catalogue says.
pub fn applies(message: &Message, causes: &[Cause], session: &Session) -> bool {
    let is_given = message.given.is_empty() || session.shows_any(message.given);
    match causes[0] {
        DeviceDebugBuildFails if !message.given.is_empty() => {
            is_given && !session.shows(SourceError)
        }
        // The build's command is in the log, and it has no -G.
        DebugBuildExceedsLimits if session.shows(Nvcc) => session.shows(DeviceDebugBuild),
        _ => is_given,
    }
}

/// Why a message that points to `causes` is no finding here, as the start of a note.
pub fn excuse(
    found: &FoundMessage,
    relevance: Relevance,
    causes: &[Cause],
    log: &Log,
) -> Option<&'static str> {
    let session = &log.session;
    if found.is_probe && session.shows_any(&[ProbingLibrary, ExitedNormally, Passed]) {
        return Some(
            "A library provokes this error to learn what the GPU can do, and handles it. The \
             sanitizer's `--report-api-errors no` and cuda-gdb's `set cuda api_failures hide` \
             silence it",
        );
    }
    if matches!(causes[0], PtraceDenied | AttachFailed) && is_a_crash_handlers(found, log) {
        return Some("The program's crash handler started a gdb of its own, which was refused");
    }
    let is_nameless = causes == [Unknown] && found.message.fix.is_none();
    let follows_fault = session.seen(KernelFault).is_some_and(|it| it.first < found.seen.first);
    if is_nameless
        && follows_fault
        && found.message.ends_session.is_none()
        && log.source == Source::Log
    {
        return Some("This error came after the kernel's fault, which may have caused it");
    }
    let overcome_by: &[Indicator] = match relevance {
        Relevance::Always | Relevance::Vague => &[],
        Relevance::UnlessKernelFollows => &[KernelStop, SanitizerReport],
        Relevance::UnlessProgramStarts => &[Started, Resumed, BreakpointHit, KernelStop, Exited],
    };
    // After a fault in a kernel, every later CUDA call of the program fails.
    let follows_kernel_fault = found.message.meaning == Meaning::CudaError
        && session.shows_any(&[KernelFault, SanitizerReport]);
    let is_overcome = follows_kernel_fault
        || session.follows(found.seen.last, overcome_by)
        || log.source == Source::Log && went_on_to_work(found, relevance, causes[0], session);
    is_overcome.then_some("The session got past this")
}

/// Whether the refused debugger was started by the program, once that had failed.
fn is_a_crash_handlers(found: &FoundMessage, log: &Log) -> bool {
    let session = &log.session;
    let precedes =
        |indicator| session.seen(indicator).is_some_and(|seen| seen.first < found.seen.first);
    let is_debugged = session.shows(AlreadyTraced) && precedes(Forked);
    let has_failed = precedes(OwnError)
        || precedes(ProgramFault)
        || log.unexplained.any_before(found.seen.first);
    is_debugged || has_failed && session.follows(found.seen.last, &[NoStack])
}

/// A user's log may hold several tries. A live session is only one.
fn went_on_to_work(
    found: &FoundMessage,
    relevance: Relevance,
    cause: Cause,
    session: &Session,
) -> bool {
    let after = found.seen.last;
    let then = |start: Indicator, success: &[Indicator]| {
        session.seen(start).is_some_and(|it| it.last > after && session.follows(it.last, success))
    };
    match cause {
        // A crash is a fault even if the next try avoids it.
        DebuggerCrash | ValueUnavailable => false,
        SourceNotFound => session.follows(after, &[Tried("`directory DIR`")]),
        SanitizerBroken | WslDebugDisabled | ToolConflict
            if then(SanitizerStarted, &[SanitizerClean, SanitizerReport]) =>
        {
            true
        }
        SanitizerBroken => false,
        DebuggerNotFound | DebuggerMissingLibrary if session.follows(after, &[Banner]) => true,
        // These keep the debugger from any work, even in host code.
        DebuggerNotFound | DebuggerMissingLibrary | DebuggerPython
            if relevance == Relevance::UnlessProgramStarts =>
        {
            session.follows(after, &[Breakpoint, Backtrace, PrintedValue])
        }
        PtraceDenied | StartupShell | ConnectionFailed => {
            session.follows(after, &[BreakpointHit, KernelStop, Backtrace])
        }
        _ if then(Started, &[KernelStop]) => true,
        // These can strike at a stop, whose lines then follow the message.
        BackendCrash | DebuggerPython | DebugBuildExceedsLimits
            if relevance != Relevance::Vague =>
        {
            false
        }
        _ => {
            let first_stop_follows = session.seen(KernelStop).is_some_and(|it| it.first > after);
            let refused_one_request = relevance == Relevance::Vague
                && found.message.ends_session.is_none()
                && session.shows(KernelStop)
                && session.follows(after, &[PrintedValue]);
            first_stop_follows || refused_one_request || then(Resumed, &[KernelStop])
        }
    }
}
