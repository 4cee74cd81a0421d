//! Judges where each step has ended, and the stack at each stop.

use itertools::Itertools;
use warpcheck_session::scenario::Coordinates;

use super::record::{Arrival, CoreDump, End, Place, Thread, Trace};

#[derive(Clone, Copy, Debug, PartialEq, strum::Display)]
pub enum Flaw {
    #[strum(to_string = "wrong thread after step")]
    Thread,
    #[strum(to_string = "wrong line after step")]
    Line,
    #[strum(to_string = "lost stop after step")]
    Lost,
    #[strum(to_string = "wrong stack")]
    Stack,
    #[strum(to_string = "wrong stack live or in core dump")]
    DumpedStack,
}

#[derive(Clone, Debug)]
pub struct WrongStop {
    pub stop: usize,
    pub flaw: Flaw,
    pub expected: String,
    pub seen: String,
}

pub fn judge(trace: &Trace) -> Vec<WrongStop> {
    let mut found = Vec::new();
    for stop in 1..trace.stops.len() {
        let wrong = [thread(trace, stop), stack(trace, stop).or_else(|| line(trace, stop))];
        let wrong = wrong.into_iter().flatten();
        found.extend(wrong.map(|(flaw, expected, seen)| WrongStop { stop, flaw, expected, seen }));
    }
    for dump in trace.core_dumps.iter().filter(|dump| !has_live_stack(trace, dump)) {
        let (stop, seen) = (dump.stop, describe(dump.stack.iter().map(|it| trace.place(*it))));
        let expected = describe(trace.places_of(stop));
        found.push(WrongStop { stop, flaw: Flaw::DumpedStack, expected, seen });
    }
    if let (End::StopLost, Some(stop)) = (&trace.end, trace.stops.len().checked_sub(1)) {
        let (expected, seen) = ("a stop on the next line".into(), "the thread's end".into());
        found.push(WrongStop { stop, flaw: Flaw::Lost, expected, seen });
    }
    found
}

/// The flaw, what was expected, and what was seen.
type Mismatch = Option<(Flaw, String, String)>;

fn thread(trace: &Trace, stop: usize) -> Mismatch {
    let Arrival::Step { moved_to, .. } = trace.stops[stop].arrival else { return None };
    let name =
        |it: Thread| format!("block {} thread {}", Coordinates(it.block), Coordinates(it.thread));
    Some((Flaw::Thread, name(trace.stops[stop].thread), name(moved_to?)))
}

/// Every stack leads back to the kernel. A step can leave any number of calls, but stops in the
/// first that it enters, unless that has no lines.
fn stack(trace: &Trace, stop: usize) -> Mismatch {
    let (kernel, seen) = (trace.places_of(0).next()?, describe(trace.places_of(stop)));
    let is_rooted =
        |stop| trace.places_of(stop).next().is_some_and(|it| it.function == kernel.function);
    if !is_rooted(stop) {
        return Some((Flaw::Stack, format!("a stack that ends in {}", kernel.short_name()), seen));
    }
    let is_step = matches!(trace.stops[stop].arrival, Arrival::Step { .. }) && is_rooted(stop - 1);
    let [then, now] = [stop - 1, stop].map(|stop| super::route::return_addresses(trace, stop));
    let kept = then.iter().zip(&now).take_while(|(then, now)| then == now).count();
    let has_lines = trace.places_of(stop).all(|place| place.line > 0);
    (is_step && has_lines && now.len() > kept + 1).then(|| {
        let before = describe(trace.places_of(stop - 1));
        (Flaw::Stack, format!("a stack that continues {before}"), seen)
    })
}

/// Where nothing on a line can jump, a step gets no further than the start of the next one.
fn line(trace: &Trace, stop: usize) -> Mismatch {
    let Arrival::Step { due, .. } = trace.stops[stop].arrival else { return None };
    let (from, to) = (trace.innermost(stop - 1), trace.innermost(stop));
    (!(from.address..=due?).contains(&to.address)).then(|| {
        (Flaw::Line, format!("a stop on the line that follows {}", from.describe()), to.describe())
    })
}

/// At the first instruction of an inlined call, a debugger that steps shows the caller first. A core
/// dump has no such history, so only the real frames are compared.
fn real_frames<'a>(places: impl Iterator<Item = &'a Place>) -> Vec<(&'a str, u64)> {
    places.filter(|it| !it.is_inlined).map(|it| (it.function.as_str(), it.address)).collect()
}

pub fn has_live_stack(trace: &Trace, dump: &CoreDump) -> bool {
    real_frames(dump.stack.iter().map(|it| trace.place(*it)))
        == real_frames(trace.places_of(dump.stop))
}

/// The innermost first, as in a backtrace.
fn describe<'a>(places: impl DoubleEndedIterator<Item = &'a Place>) -> String {
    places.rev().map(Place::describe).join(", ")
}
