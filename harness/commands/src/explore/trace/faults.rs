//! Turns the verdicts on a trace into faults, with what the triggers of known defects need to know.

use std::collections::BTreeMap;

use itertools::{Itertools, chain};
use warpcheck_core::catalogue::Cause;
use warpcheck_core::model::{
    Act, Approach, Circumstances, Due, Fact, Fault, Means, Moment, Tally, ValueKind,
};
use warpcheck_session::session::{Callee, with_callees};
use warpcheck_verdict::defects::{Defect, Sign, fitting};

use super::calls::Sighting;
use super::record::{Answer, Arrival, Trace, Variable};
use super::steps::{self, Flaw, WrongStop};
use super::values::{self, Rival, Slot, Verdict};

/// A trace, and the known defects of the releases that made it.
#[derive(Clone, Copy)]
pub struct Witness<'a> {
    pub trace: &'a Trace,
    pub defects: &'a [&'static Defect],
}

#[derive(Debug, Default)]
pub struct Judged {
    /// By the kind of value.
    pub values: BTreeMap<String, Tally>,
    /// How many values differ from another reading, with no third to tell which is wrong.
    pub disputed: u64,
    pub steps: usize,
    pub wrong_stops: usize,
    /// The best case of each fault of each variable, the best first.
    pub faults: Vec<(Fault, Option<&'static Defect>)>,
}

/// `peers` are other debuggers on the same binary.
pub fn judge(own: Witness, peers: &[Witness]) -> Judged {
    let trace = own.trace;
    let verdicts = values::judge(trace, &peers.iter().map(|it| it.trace).collect_vec());
    let live = verdicts.live.iter().map(|(slot, verdict)| (*slot, None, verdict));
    let dumped = verdicts.in_core_dumps.iter().map(|(slot, answer, it)| (*slot, Some(answer), it));
    let (mut judged, mut faults) = (Judged::default(), BTreeMap::new());
    let mut note = |fault: Fault| {
        let defect = own.explain(&fault.circumstances);
        let key = (fault.signature.clone(), fault.at.function.clone(), fault.expression.clone());
        let best =
            faults.entry((key, defect.map(|it| &it.id))).or_insert_with(|| (fault.clone(), defect));
        if rank(&fault) < rank(&best.0) {
            best.0 = fault;
        }
    };
    for (slot, in_core_dump, verdict) in chain(live, dumped) {
        let reading = trace.reading(trace.frame_of(slot.0), slot.1);
        let tally = judged.values.entry(kind_of(reading.variable).into()).or_default();
        let (cause, expected, ending) = match verdict {
            Verdict::Right => {
                tally.right += 1;
                continue;
            }
            Verdict::Wrong(truth) => {
                tally.wrong += 1;
                (Cause::WrongValue, truth.as_str(), "")
            }
            Verdict::Unavailable(truth) => {
                tally.unavailable += 1;
                (Cause::ValueUnavailable, truth.as_str(), "")
            }
            Verdict::Disputed(Rival::Live(value)) => {
                (Cause::WrongValue, value.as_str(), " or live")
            }
            Verdict::Disputed(Rival::Peer(number, theirs)) => {
                let peer = peers[*number];
                let answer = peer.trace.reading(peer.trace.frame_of(theirs.0), theirs.1).answer;
                // A defect that only the other debugger is known to have tells which is wrong.
                let of_peer = peer.explain(&circumstances(peer.trace, *theirs, answer));
                if of_peer.is_some_and(|defect| !own.defects.iter().any(|it| it.id == defect.id)) {
                    continue;
                }
                (Cause::WrongValue, answer.text(), " of one of two debuggers")
            }
        };
        judged.disputed += u64::from(!ending.is_empty());
        let mut fault = of_value(trace, slot, in_core_dump, cause, expected);
        fault.signature += ending;
        note(fault);
    }
    let wrong_stops = steps::judge(trace);
    judged.steps =
        trace.stops.iter().filter(|it| matches!(it.arrival, Arrival::Step { .. })).count();
    judged.wrong_stops = wrong_stops.iter().map(|it| it.stop).unique().count();
    wrong_stops.into_iter().for_each(|wrong| note(of_stop(trace, wrong)));
    judged.faults = faults.into_values().sorted_by_key(|(fault, _)| rank(fault)).collect();
    judged
}

impl Witness<'_> {
    fn explain(self, circumstances: &Circumstances) -> Option<&'static Defect> {
        let fits = fitting(self.defects.iter().copied(), circumstances);
        fits.into_iter().find(|fit| fit.sign == Sign::Shows).map(|fit| fit.defect)
    }
}

/// The case that is easiest to see by hand comes first: at the first stop on its line, of a number
/// and not an address, and near the top of a short stack.
fn rank(fault: &Fault) -> impl Ord + use<> {
    (fault.at.visit, fault.expected.contains("0x"), fault.at.stack.len())
}

/// The names under which generated programs count their values.
fn kind_of(variable: &Variable) -> &'static str {
    match variable.kind {
        Some(ValueKind::Bool) => "bool",
        Some(ValueKind::Int8) => "8-bit",
        Some(ValueKind::Int16) => "16-bit",
        Some(ValueKind::Int32) => "32-bit",
        Some(ValueKind::Int64) => "64-bit",
        Some(ValueKind::Half) => "small-float",
        Some(ValueKind::Float) => "float",
        Some(ValueKind::Double) => "double",
        Some(ValueKind::Enum) => "enum",
        Some(ValueKind::Text | ValueKind::Pointer) => "pointer",
        Some(ValueKind::Reference) => "reference",
        Some(ValueKind::Struct) => "struct",
        Some(ValueKind::Array) => "array",
        None => "value",
    }
}

fn moment(trace: &Trace, Sighting { stop, depth }: Sighting) -> Moment {
    let (own, top) = (&trace.stops[stop], trace.innermost(stop));
    let is_on_line = |earlier: &usize| {
        let place = trace.innermost(*earlier);
        place.line == top.line && place.file == top.file
    };
    Moment {
        line: top.line,
        block: own.thread.block[0],
        thread: own.thread.thread[0],
        visit: (0..stop).filter(is_on_line).count(),
        frame: own.stack.len() - 1 - depth,
        stack: trace.places_of(stop).rev().map(|place| place.line).collect(),
        file: Some(top.file.clone()),
        function: Some(trace.place(own.stack[depth]).short_name()),
    }
}

/// The facts of the frame `at`, for an answer that is known to be wrong.
fn of_frame(trace: &Trace, at: Sighting, act: Act) -> Circumstances {
    let inner = trace.stops[at.stop].stack[at.depth + 1..].iter().rev();
    let callees = inner.map(|frame| trace.place(*frame)).map(|place| Callee {
        is_inlined: place.is_inlined,
        aligns_stack: place.aligns_stack,
        is_assert: place.function.starts_with("__assert"),
    });
    let wrong = Circumstances { is_wrong: Some(true), ..Circumstances::of(act) };
    with_callees(wrong, &callees.collect_vec())
        .with(Fact::Device, trace.is_on_device)
        .with(Fact::Mi, true)
}

fn circumstances(trace: &Trace, (at, index): Slot, answer: &Answer) -> Circumstances {
    let variables = &trace.place(trace.frame_of(at)).variables;
    let Variable { name, kind, storage, .. } = &variables[index];
    Circumstances {
        expression: Some(name.clone()),
        kind: *kind,
        storage: *storage,
        answer: Some(answer.text().into()),
        ..of_frame(trace, at, Act::Read)
    }
    .with(Fact::Shadowing, variables.iter().filter(|it| it.name == *name).count() > 1)
}

fn of_value(
    trace: &Trace,
    slot: Slot,
    in_core_dump: Option<&Answer>,
    kind: Cause,
    expected: &str,
) -> Fault {
    let reading = trace.reading(trace.frame_of(slot.0), slot.1);
    let answer = in_core_dump.unwrap_or(reading.answer);
    let known = circumstances(trace, slot, answer).with(Fact::CoreDump, in_core_dump.is_some());
    let holds = |fact| known.holds(fact) == Some(true);
    let verdict = if kind == Cause::WrongValue { "wrong" } else { "unavailable" };
    let value = kind_of(reading.variable);
    let is_wide = matches!(value, "64-bit" | "double" | "pointer" | "reference");
    let what = match () {
        () if holds(Fact::InlinedCallee) => "value in caller of inlined code".into(),
        () if holds(Fact::AlignedCallee) => "value in caller of aligned code".into(),
        () if holds(Fact::Caller) && is_wide => "wide value in caller".into(),
        () if holds(Fact::Caller) => format!("{value} in caller"),
        () if holds(Fact::AroundInlined) => format!("{value} around inlined code"),
        () => format!("{value} in innermost frame"),
    };
    let at = moment(trace, slot.0);
    Fault {
        signature: format!("{verdict} {what}{}", in_core_dump.map_or("", |_| " in core dump")),
        kind,
        approach: in_core_dump.map(|_| Approach { from: at.clone(), means: Means::CoreDump }),
        at,
        expression: Some(reading.variable.name.clone()),
        wrong_lines: Vec::new(),
        expected: expected.into(),
        seen: answer.text().into(),
        circumstances: known,
    }
}

fn of_stop(trace: &Trace, WrongStop { stop, flaw, expected, seen }: WrongStop) -> Fault {
    let innermost = |stop: usize| Sighting { stop, depth: trace.stops[stop].stack.len() - 1 };
    let step_from = |stop, due| Approach {
        from: moment(trace, innermost(stop)),
        means: Means::Steps { commands: vec!["step".into()], due },
    };
    let (act, approach) = match flaw {
        Flaw::Thread => (Act::Step, Some(step_from(stop - 1, Some(Due::Thread)))),
        Flaw::Line => (Act::Step, Some(step_from(stop - 1, None))),
        Flaw::Lost => (Act::Step, Some(step_from(stop, None))),
        Flaw::Stack => (Act::Backtrace, None),
        Flaw::DumpedStack => (
            Act::Backtrace,
            Some(Approach { from: moment(trace, innermost(stop)), means: Means::CoreDump }),
        ),
    };
    // Every frame that is listed lies within the one that the stack should end in.
    let known = of_frame(trace, Sighting { stop, depth: 0 }, act);
    let aligns = trace.places_of(stop).any(|place| place.aligns_stack == Some(true));
    let circumstances = Circumstances { answer: Some(seen.clone()), ..known }
        .with(Fact::AlignedCallee, aligns.then_some(true))
        .with(Fact::FocusMoved, flaw == Flaw::Thread)
        .with(Fact::StopMissed, flaw == Flaw::Lost)
        .with(Fact::CoreDump, flaw == Flaw::DumpedStack);
    let at = moment(trace, innermost(stop));
    Fault {
        signature: flaw.to_string(),
        kind: Cause::WrongStop,
        wrong_lines: Vec::from_iter((flaw == Flaw::Line).then_some(at.line)),
        at,
        expression: None,
        expected,
        seen,
        approach,
        circumstances,
    }
}
