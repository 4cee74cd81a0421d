//! Decides how a trace goes on. It looks only at the stops so far, so that every debugger is led
//! the same way.

use itertools::Itertools;

use super::record::Trace;

/// A `step` halts at every branch and call on its way, and in library code takes twice as long as a
/// run to a breakpoint. So where breakpoints can do the work, only the first few stops of each round are steps.
const STEPS_PER_ROUND: usize = 6;
const ROUND: usize = 48;
/// A loop is left when its thread comes to one place for this time.
const LAST_VISIT: usize = 3;

#[derive(Debug, PartialEq)]
pub enum Move {
    Step,
    /// To the next line that the warp has not run before.
    RunToNewLine,
    /// To one of the lines that follow this address in its function.
    RunPast(u64),
}

/// `breaks_on_lines` says whether every line has a breakpoint, which only one warp alone can use.
pub fn next(trace: &Trace, breaks_on_lines: bool) -> Move {
    match trace.stops.len() {
        count if breaks_on_lines && count % ROUND > STEPS_PER_ROUND => Move::RunToNewLine,
        _ if breaks_on_lines => Move::Step,
        count => end_of_loop(trace, count - 1).map_or(Move::Step, Move::RunPast),
    }
}

/// The highest address of the loop in which the stop `last` lies, once that has gone on long enough.
fn end_of_loop(trace: &Trace, last: usize) -> Option<u64> {
    // The entry of an inlined call moves no instruction, so the depth counts too.
    let addresses = |stop: usize| trace.places_of(stop).map(|place| place.address);
    let is_here = |stop: &usize| {
        trace.stops[*stop].thread == trace.stops[last].thread
            && addresses(*stop).eq(addresses(last))
    };
    let earlier = (0..last).rev().filter(is_here).take(LAST_VISIT - 1).collect_vec();
    let turn = *earlier.first().filter(|_| earlier.len() == LAST_VISIT - 1)?..=last;
    // The loop is in the outermost frame that has moved in this turn.
    let at = |depth| turn.clone().filter_map(move |stop| addresses(stop).nth(depth));
    let depths = trace.stops[last].stack.len();
    at((0..depths).find(|depth| !at(*depth).all_equal()).unwrap_or(depths - 1)).max()
}

/// The addresses at which the real calls of `stop` return, the outermost first.
pub fn return_addresses(trace: &Trace, stop: usize) -> Vec<u64> {
    let calls = trace.places_of(stop).tuple_windows().filter(|(_, callee)| !callee.is_inlined);
    calls.map(|(caller, _)| caller.address).collect()
}
