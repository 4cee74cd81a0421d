//! Finds out which frames of a trace belong to one call, and what a caller's variables must hold
//! while that call runs.

use std::collections::HashMap;

use itertools::Itertools;

use super::record::{Answer, Arrival, Reading, Trace};

/// One frame of one stop.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Sighting {
    pub stop: usize,
    /// 0 is the outermost frame.
    pub depth: usize,
}

/// A caller, from the first stop of one callee to its last.
pub struct Call {
    pub is_inlined: bool,
    /// The last stop before the call at which the caller could be read with no regard to it.
    pub before: Option<Sighting>,
    pub during: Vec<Sighting>,
    /// The first such stop after the call.
    pub after: Option<Sighting>,
    /// Whether that stop is at the return address, so that the caller has run no instruction since.
    pub has_just_returned: bool,
}

impl Trace {
    pub fn frame_of(&self, at: Sighting) -> usize {
        self.stops[at.stop].stack[at.depth]
    }
}

/// For each stop and depth, a number that the frame keeps for as long as it certainly lives.
fn activations(trace: &Trace) -> Vec<Vec<usize>> {
    let (mut all, mut lowest) = (Vec::<Vec<usize>>::new(), Vec::new());
    for stop in 0..trace.stops.len() {
        let now = trace.places_of(stop).collect_vec();
        let last =
            stop.checked_sub(1).filter(|it| trace.stops[*it].thread == trace.stops[stop].thread);
        let then = last.map(|last| trace.places_of(last).collect_vec()).unwrap_or_default();
        let lives_on = |depth: &usize| {
            let (old, new) = (then[*depth], now[*depth]);
            let Some(outer) = depth.checked_sub(1) else { return old.function == new.function };
            let has_same_call = then[outer].line == now[outer].line
                && (new.is_inlined || then[outer].address == now[outer].address);
            // A loop on one line calls again with no stop in between.
            let starts_again =
                new.address < old.address && new.address <= lowest[all[stop - 1][*depth]];
            old.function == new.function && has_same_call && !starts_again
        };
        let kept = (0..then.len().min(now.len())).take_while(lives_on).count();
        let mut own = all.last().map(|last| last[..kept].to_vec()).unwrap_or_default();
        for (depth, place) in now.iter().enumerate() {
            if depth >= kept {
                own.push(lowest.len());
                lowest.push(u64::MAX);
            }
            lowest[own[depth]] = place.address.min(lowest[own[depth]]);
        }
        all.push(own);
    }
    all
}

/// The sightings of each frame, from its first stop to its last.
pub fn lives(trace: &Trace) -> Vec<Vec<Sighting>> {
    lives_of(&activations(trace))
}

fn lives_of(activations: &[Vec<usize>]) -> Vec<Vec<Sighting>> {
    let mut lives = HashMap::<_, Vec<_>>::new();
    for (stop, numbers) in activations.iter().enumerate() {
        for (depth, number) in numbers.iter().enumerate() {
            lives.entry(number).or_default().push(Sighting { stop, depth });
        }
    }
    lives.into_values().sorted().collect()
}

pub fn calls(trace: &Trace) -> Vec<Call> {
    let activations = activations(trace);
    let mut calls = Vec::new();
    for life in lives_of(&activations) {
        let real = |at: &Sighting| Some(activations[at.stop][trace.callee(at.stop, at.depth)?]);
        let inlined = |at: &Sighting| activations[at.stop].get(at.depth + 1).copied();
        for (before, during, after) in runs(&life, real) {
            let last = during[during.len() - 1];
            let address = |at: Sighting| trace.place(trace.frame_of(at)).address;
            let has_just_returned =
                after.is_some_and(|it| it.stop == last.stop + 1 && address(it) == address(last));
            calls.push(Call { is_inlined: false, before, during, after, has_just_returned });
        }
        let own = life.iter().copied().filter(|at| real(at).is_none()).collect_vec();
        for (before, during, after) in runs(&own, inlined) {
            // No breakpoint marks the end of inlined code, so only steps show that it is one call.
            let is_step = |stop: usize| matches!(trace.stops[stop].arrival, Arrival::Step { .. });
            let span = before.zip(after).map(|(before, after)| before.stop + 1..=after.stop);
            if span.is_some_and(|mut span| span.all(is_step)) {
                calls.push(Call {
                    is_inlined: true,
                    before,
                    during,
                    after,
                    has_just_returned: false,
                });
            }
        }
    }
    calls
}

/// Each run of sightings with one `callee`, between the nearest two that have none.
fn runs(
    life: &[Sighting],
    callee: impl Fn(&Sighting) -> Option<usize>,
) -> Vec<(Option<Sighting>, Vec<Sighting>, Option<Sighting>)> {
    let (mut runs, mut before, mut open) = (Vec::<(_, _, _)>::new(), None, 0);
    for run in life.chunk_by(|one, next| callee(one) == callee(next)) {
        if callee(&run[0]).is_some() {
            runs.push((before, run.to_vec(), None));
        } else {
            runs[open..].iter_mut().for_each(|(.., after)| *after = Some(run[0]));
            (before, open) = (run.last().copied(), runs.len());
        }
    }
    runs
}

/// One variable of a caller, through one call.
pub struct History<'a> {
    pub before: Option<Reading<'a>>,
    pub during: Vec<Reading<'a>>,
    pub after: Option<Reading<'a>>,
}

impl History<'_> {
    /// The value that it has both before and after the call.
    pub fn value_around(&self) -> Option<&str> {
        self.before?
            .answer
            .value()
            .filter(|before| self.after.and_then(|it| it.answer.value()) == Some(before))
    }

    /// What a variable that is out of the callee's reach holds all through the call.
    ///
    /// One reading is never enough. The line may assign the variable before its call or after it,
    /// and one that was never assigned may be in a register that the callee is free to use.
    pub fn truth(&self, call: &Call) -> Option<&str> {
        let is_seen = |value: &&str| self.during.iter().any(|it| it.answer.value() == Some(value));
        let returned =
            self.after.filter(|_| call.has_just_returned).and_then(|it| it.answer.value());
        let passed = self.before.filter(|it| it.variable.is_argument && !call.is_inlined);
        self.value_around()
            .filter(|value| call.has_just_returned || is_seen(value))
            .or(returned.filter(is_seen))
            .or(passed.and_then(|it| it.answer.value()).filter(is_seen))
    }

    /// Whether the debugger has a location for it during the call. If not, it may well be dead.
    pub fn has_location(&self) -> bool {
        self.during.iter().any(|it| *it.answer != Answer::OptimisedOut)
    }
}
