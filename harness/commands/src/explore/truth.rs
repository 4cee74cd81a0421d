//! What a program printed with no debugger, which is what the debugger must show.

use std::collections::BTreeMap;

use super::listing::{Listing, Probe};

/// One time that one thread passed a probe.
#[derive(Clone, Debug, PartialEq)]
pub struct Visit {
    pub line: u32,
    pub values: Vec<String>,
}

/// Each thread's visits, in order.
#[derive(Debug, PartialEq)]
pub struct Truth(BTreeMap<u32, Vec<Visit>>);

/// What one frame of a stopped thread must show.
pub struct TrueFrame<'a> {
    pub line: u32,
    pub probe: &'a Probe,
    pub values: &'a [String],
}

impl Truth {
    /// Fails unless every thread's lines are all there, and fit their probes.
    pub fn read(listing: &Listing, output: &[String]) -> Result<Self, String> {
        let mut threads = BTreeMap::<u32, BTreeMap<u32, Visit>>::new();
        for text in output.iter().filter(|text| text.starts_with(|c: char| c.is_ascii_digit())) {
            let mut words = text.split_whitespace();
            let mut number = || words.next()?.parse::<u32>().ok();
            let (Some(thread), Some(count), Some(line)) = (number(), number(), number()) else {
                return Err(format!("the line `{text}`"));
            };
            let values: Vec<_> = words.map(String::from).collect();
            let fits = listing.probes.get(&line).is_some_and(|it| it.values.len() == values.len());
            let visit = Visit { line, values };
            if !fits || threads.entry(thread).or_default().insert(count, visit).is_some() {
                return Err(format!("the line `{text}`"));
            }
        }
        match threads.iter().find(|(_, visits)| !visits.keys().copied().eq(0..visits.len() as u32))
        {
            Some((thread, _)) => Err(format!("only some of the lines of thread {thread}")),
            None => Ok(Self(
                threads.into_iter().map(|(at, it)| (at, it.into_values().collect())).collect(),
            )),
        }
    }

    /// Every thread, with the number and the line of each of its visits.
    pub fn visits(&self) -> impl Iterator<Item = (u32, usize, u32)> {
        let threads = self.0.iter();
        threads
            .flat_map(|(thread, all)| all.iter().enumerate().map(|(at, it)| (*thread, at, it.line)))
    }

    /// The visit number `count` of `thread`.
    pub fn visit(&self, thread: u32, count: usize) -> Option<&Visit> {
        self.0.get(&thread)?.get(count)
    }

    /// The stack of `thread` just before its visit number `count`, the innermost frame first. A
    /// caller's values are those that it prints once the call has returned.
    pub fn stack<'a>(
        &'a self,
        listing: &'a Listing,
        thread: u32,
        count: usize,
    ) -> Vec<TrueFrame<'a>> {
        let visits = self.0.get(&thread).and_then(|visits| visits.get(count..)).unwrap_or_default();
        let mut stack = Vec::<TrueFrame>::new();
        for Visit { line, values } in visits {
            let probe = &listing.probes[line];
            let Some(callee) = stack.last() else {
                stack.push(TrueFrame { line: *line, probe, values });
                continue;
            };
            let function = &callee.probe.function;
            let depth = |values: &[String]| values.first()?.parse::<i32>().ok();
            let is_deeper = probe.function == *function && depth(values) <= depth(callee.values);
            if probe.follows_call_of.as_ref() == Some(function) && !is_deeper {
                stack.push(TrueFrame { line: line - 1, probe, values });
            }
        }
        stack
    }
}

/// Those of a frame's `callees` that a debugger has to unwind. An inlined call makes no such frame.
pub fn unwound<'a, 't>(callees: &'a [TrueFrame<'t>]) -> &'a [TrueFrame<'t>] {
    let last_call = callees.iter().rposition(|frame| !frame.probe.function.is_inlined());
    &callees[..last_call.map_or(0, |last| last + 1)]
}
