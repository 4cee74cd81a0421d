//! Gives each value of a trace a verdict, if a second reading allows one.

use std::collections::{BTreeMap, HashMap, HashSet};

use itertools::{Itertools, chain};

use super::calls::{self, Call, History, Sighting};
use super::record::{Answer, Reading, Trace};

/// One variable at one stop, by its index in the frame.
pub type Slot = (Sighting, usize);

#[derive(Clone, Debug, PartialEq)]
pub enum Verdict {
    Right,
    /// With the true value.
    Wrong(String),
    Unavailable(String),
    /// Another reading of the same state differs, and no third tells which is right.
    Disputed(Rival),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Rival {
    /// The live stop, with its value.
    Live(String),
    /// Another debugger, by its index among the peers.
    Peer(usize, Slot),
}

#[derive(Default)]
pub struct Verdicts {
    pub live: BTreeMap<Slot, Verdict>,
    /// With the core dump's own answer.
    pub in_core_dumps: Vec<(Slot, Answer, Verdict)>,
}

/// Another debugger's trace of the same binary, with its stop for each of this trace's.
struct Peer<'a> {
    trace: &'a Trace,
    stops: HashMap<usize, usize>,
    assigned: HashSet<Slot>,
}

pub fn judge(trace: &Trace, peers: &[&Trace]) -> Verdicts {
    let peer = |other| Peer { trace: other, stops: align(trace, other), assigned: assigned(other) };
    let mut judge = Judge {
        trace,
        peers: peers.iter().copied().map(peer).collect(),
        found: Verdicts::default(),
    };
    calls::calls(trace).iter().for_each(|call| judge.caller(call));
    judge.core_dumps();
    judge.other_debuggers();
    judge.found
}

struct Judge<'a> {
    trace: &'a Trace,
    peers: Vec<Peer<'a>>,
    found: Verdicts,
}

impl<'a> Judge<'a> {
    /// A caller's variable does not change while its callee runs, unless the callee can reach it.
    fn caller(&mut self, call: &Call) {
        let trace = self.trace;
        let place = trace.place(trace.frame_of(call.during[0]));
        for index in 0..place.variables.len() {
            let read = |at: Sighting| trace.counterpart(trace.frame_of(at), place, index);
            let Some(during) = call.during.iter().copied().map(read).collect() else { continue };
            let history = History {
                before: call.before.and_then(read),
                during,
                after: call.after.and_then(read),
            };
            let own = chain(history.before, history.after).collect_vec();
            let is_out_of_reach = chain(&own, &history.during).any(Reading::is_reference)
                || history.during.iter().all(Reading::is_out_of_reach)
                    && own.iter().all(|it| it.variable.is_in_memory != Some(true));
            for (at, reading) in call.during.iter().zip(&history.during) {
                let slot = (*at, reading.index);
                let verdict = if is_out_of_reach {
                    self.in_register(call, &history, slot, reading.answer)
                } else {
                    in_memory(&own, reading).filter(|_| !call.is_inlined)
                };
                let holds_still = own.iter().any(|it| it.answer == reading.answer)
                    && reading.answer.value().is_some()
                    && !call.is_inlined;
                self.found
                    .live
                    .extend(verdict.or(holds_still.then_some(Verdict::Right)).map(|it| (slot, it)));
            }
        }
    }

    fn in_register(
        &self,
        call: &Call,
        history: &History,
        slot: Slot,
        answer: &Answer,
    ) -> Option<Verdict> {
        let by_peer = history.value_around().filter(|value| {
            let mut others = self.readings_of_peers(slot).filter_map(|(.., it)| it.answer.value());
            !call.is_inlined && others.any(|other| is_same_in_two_runs(value, other))
        });
        let truth = history.truth(call).or(by_peer)?;
        match answer {
            Answer::Value(value) if value == truth => Some(Verdict::Right),
            Answer::Value(_) => Some(Verdict::Wrong(truth.into())),
            // Inlined code has many addresses, and at some of them the variable may be dead.
            _ if call.is_inlined => None,
            Answer::OptimisedOut if !history.has_location() && by_peer.is_none() => None,
            Answer::OptimisedOut | Answer::Error(_) => Some(Verdict::Unavailable(truth.into())),
            Answer::Inconclusive => None,
        }
    }

    /// A live stop and its core dump agree.
    fn core_dumps(&mut self) {
        let trace = self.trace;
        for dump in trace.core_dumps.iter().filter(|it| super::steps::has_live_stack(trace, it)) {
            let pairs = trace.stops[dump.stop].stack.iter().copied().zip(&dump.stack);
            let is_pair = |(live, dumped): &(usize, &usize)| {
                trace.place(*live).function == trace.place(**dumped).function
            };
            for (depth, (frame, dumped)) in pairs.take_while(is_pair).enumerate() {
                let at = Sighting { stop: dump.stop, depth };
                for index in 0..trace.frames[frame].answers.len() {
                    let Some(other) = trace.counterpart(*dumped, trace.place(frame), index) else {
                        continue;
                    };
                    let verdict =
                        self.in_core_dump((at, index), trace.reading(frame, index), other);
                    let entry = verdict.map(|it| ((at, index), other.answer.clone(), it));
                    self.found.in_core_dumps.extend(entry);
                }
            }
        }
    }

    fn in_core_dump(&mut self, slot: Slot, live: Reading, dumped: Reading) -> Option<Verdict> {
        let value = live.answer.value()?;
        let is_unwound = self.trace.callee(slot.0.stop, slot.0.depth).is_some();
        let is_right = match self.found.live.get(&slot) {
            Some(Verdict::Right) => true,
            // One debugger unwinds both in the same way, be that right or wrong.
            None if !is_unwound => false,
            _ => return None,
        };
        match dumped.answer {
            Answer::Value(same) if same == value => {
                self.found.live.insert(slot, Verdict::Right);
                Some(Verdict::Right)
            }
            Answer::Value(_) if is_right => Some(Verdict::Wrong(value.into())),
            Answer::Value(_) => Some(Verdict::Disputed(Rival::Live(value.into()))),
            // The dump has no global memory, which a reference or a static variable may need.
            Answer::Error(_) if live.is_reference() || !live.is_out_of_reach() => None,
            Answer::Error(_) | Answer::OptimisedOut => {
                live.has_location().then(|| Verdict::Unavailable(value.into()))
            }
            Answer::Inconclusive => None,
        }
    }

    /// Two debuggers agree on one binary at one stop. Callers are left to their own rule, because
    /// several releases unwind wrongly in the same way.
    fn other_debuggers(&mut self) {
        let trace = self.trace;
        for stop in 0..trace.stops.len() {
            let depths = 0..trace.stops[stop].stack.len();
            for depth in depths.filter(|depth| trace.callee(stop, *depth).is_none()) {
                let at = Sighting { stop, depth };
                for slot in (0..trace.frames[trace.frame_of(at)].answers.len()).map(|it| (at, it)) {
                    let verdicts =
                        self.readings_of_peers(slot).filter_map(|it| self.beside(slot, it));
                    let worst = verdicts.max_by_key(|it| *it != Verdict::Right);
                    if self.found.live.get(&slot).is_none_or(|it| *it == Verdict::Right) {
                        self.found.live.extend(worst.map(|it| (slot, it)));
                    }
                }
            }
        }
    }

    fn beside(
        &self,
        slot: Slot,
        (number, theirs, other): (usize, Slot, Reading),
    ) -> Option<Verdict> {
        let (peer, own) =
            (&self.peers[number], self.trace.reading(self.trace.frame_of(slot.0), slot.1));
        let value = other.answer.value()?;
        match own.answer {
            Answer::Value(same) if is_same_in_two_runs(same, value) => Some(Verdict::Right),
            Answer::Value(differing) => {
                let registers = [&self.trace.stops[slot.0.stop], &peer.trace.stops[theirs.0.stop]];
                let is_same_state =
                    [own, other].iter().all(|it| it.variable.is_in_memory == Some(false))
                        && !may_differ_rightly(
                            [differing, value],
                            registers.map(|it| &it.registers[..]),
                        );
                is_same_state.then_some(Verdict::Disputed(Rival::Peer(number, theirs)))
            }
            // A reference that is not bound yet, or no longer, leads to a place that differs by run.
            Answer::Error(error) if other.is_reference() && error.contains("memory") => None,
            Answer::Error(_) | Answer::OptimisedOut => (other.has_location()
                && peer.assigned.contains(&theirs))
            .then(|| Verdict::Unavailable(value.into())),
            Answer::Inconclusive => None,
        }
    }

    fn readings_of_peers(
        &self,
        (at, index): Slot,
    ) -> impl Iterator<Item = (usize, Slot, Reading<'a>)> {
        let place = self.trace.place(self.trace.frame_of(at));
        self.peers.iter().enumerate().filter_map(move |(number, peer)| {
            let theirs = Sighting { stop: *peer.stops.get(&at.stop)?, ..at };
            let reading = peer.trace.counterpart(peer.trace.frame_of(theirs), place, index)?;
            Some((number, (theirs, reading.index), reading))
        })
    }
}

/// Any code may have written to a variable in memory. But its address cannot change.
fn in_memory(own: &[Reading], reading: &Reading) -> Option<Verdict> {
    let address = own.iter().filter_map(|it| it.address).all_equal_value().ok()?;
    let truth = own.iter().rev().find_map(|it| it.answer.value())?.to_owned();
    match reading.answer {
        answer if own.iter().any(|it| it.answer == answer) => None,
        Answer::Value(_) => (reading.address? != address).then_some(Verdict::Wrong(truth)),
        Answer::Error(_) => Some(Verdict::Unavailable(truth)),
        _ => None,
    }
}

/// Pairs the stops of two traces: the nth at one place in one thread with the other's nth. Code may
/// be loaded elsewhere in each run, but keeps its offset in a page.
fn align(own: &Trace, other: &Trace) -> HashMap<usize, usize> {
    let by_place = |trace: &Trace| {
        (0..trace.stops.len()).into_group_map_by(|stop| {
            let places =
                trace.places_of(*stop).map(|it| (it.file.clone(), it.line, it.address & 0xfff));
            (trace.stops[*stop].thread, places.collect_vec())
        })
    };
    let mut theirs = by_place(other);
    let pairs = by_place(own).into_iter();
    pairs
        .flat_map(|(place, stops)| stops.into_iter().zip(theirs.remove(&place).unwrap_or_default()))
        .collect()
}

/// The arguments, and the locals from the stop at which they were first seen to change.
fn assigned(trace: &Trace) -> HashSet<Slot> {
    let mut assigned = HashSet::new();
    for life in calls::lives(trace) {
        let mut first = HashMap::<&str, Option<&Answer>>::new();
        for at in life.into_iter().filter(|at| trace.callee(at.stop, at.depth).is_none()) {
            let frame = trace.frame_of(at);
            for index in 0..trace.frames[frame].answers.len() {
                let Reading { variable, answer, .. } = trace.reading(frame, index);
                let unchanged = first.entry(&variable.name).or_insert(Some(answer));
                unchanged.take_if(|first| *first != answer && answer.value().is_some());
                assigned
                    .extend((variable.is_argument || unchanged.is_none()).then_some((at, index)));
            }
        }
    }
    assigned
}

/// Memory may be mapped elsewhere in each run.
fn is_same_in_two_runs(one: &str, other: &str) -> bool {
    let offset = |value: &str| {
        let digits = value.trim_start_matches('@').strip_prefix("0x")?;
        u64::from_str_radix(digits, 16).ok().filter(|it| *it >> 40 != 0).map(|it| it & 0xfff)
    };
    one == other || offset(one).is_some_and(|own| offset(other) == Some(own))
}

/// Whether the registers of two runs could account for two values of a variable that is kept in them.
/// A run differs from the last by its addresses, its input, the clock and the order of its atomics.
fn may_differ_rightly(values: [&str; 2], [own, other]: [&[u32]; 2]) -> bool {
    let mut differing = own.iter().zip(other).filter(|(own, other)| own != other);
    own.is_empty()
        || own.len() != other.len()
        || differing.any(|(own, other)| may_hold(*own, values[0]) && may_hold(*other, values[1]))
}

/// The type of `value` is not known, and what is no number could be in any register.
fn may_hold(register: u32, value: &str) -> bool {
    let number = value.split(' ').next().unwrap_or_default().trim_start_matches('@');
    let integer = match number.strip_prefix("0x") {
        Some(digits) => i128::from_str_radix(digits, 16).ok(),
        None => number.parse().ok(),
    };
    let (single, double) =
        (number.parse().ok().map(f32::to_bits), number.parse().ok().map(f64::to_bits));
    let wide = chain(integer.map(|it| it as u64), double);
    let words =
        wide.flat_map(|wide| [wide as u32, (wide >> 32) as u32]).chain(single).collect_vec();
    // A narrow integer may share its register with others.
    let is_in_part = |bits: u32| {
        let fitting = integer.filter(|it| (-1 << (bits - 1)..1 << bits).contains(it));
        let mut parts = (0..32).step_by(bits as usize).map(|shift| register >> shift);
        fitting.is_some_and(|it| parts.any(|part| (part ^ it as u32) << (32 - bits) == 0))
    };
    words.is_empty() || words.contains(&register) || is_in_part(8) || is_in_part(16)
}
