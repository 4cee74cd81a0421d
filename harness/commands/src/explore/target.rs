//! The place of a fault in a program's tree, by which much of a reduction needs no session.

use itertools::Itertools;
use warpcheck_core::model::Fault;

use super::listing::{Listing, Probe, Probed};
use super::tree::{Form, Id, Place};

/// What a program must keep in order to show a fault where it was seen. The default asks nothing.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Target {
    /// From the innermost frame outwards.
    frames: Vec<Frame>,
    /// A variable, and how many statements assign to it or print it.
    uses: Option<(Id, usize)>,
    /// The statement of the probe from which the session stepped to the fault.
    start: Option<Id>,
}

#[derive(Clone, Debug, PartialEq)]
struct Frame {
    /// The statement of its probe.
    statement: Id,
    values: Vec<(Place, Form)>,
}

fn identity(probed: &Probed) -> Option<(Place, Form)> {
    Some((probed.place?, probed.form))
}

impl Target {
    /// Three guesses at what `fault` needs, of which each keeps more than the one before:
    ///
    /// 1. The probes that show it. No program without them is tried.
    /// 2. The uses of its variable, which decide where that is kept, and the values of the frames
    ///    within, which take its registers.
    /// 3. Every value of every frame.
    pub fn guesses(listing: &Listing, fault: &Fault) -> [Self; 3] {
        let (at, value) = (&fault.at, listing.value_of(fault).and_then(|probed| probed.place));
        let depth = at.stack.len().max(1);
        let wrong_frame = if fault.expression.is_some() { at.frame } else { depth - 1 };
        let frames = |count: usize, keeps_all: &dyn Fn(usize) -> bool| {
            let frame = |level| {
                let probe = listing.probe_of(at, level)?;
                let is_kept = |(place, _): &(Place, Form)| {
                    keeps_all(level) || level == wrong_frame && Some(*place) == value
                };
                let values = probe.values.iter().filter_map(identity).filter(is_kept).collect();
                Some(Frame { statement: probe.statement, values })
            };
            (0..count).filter_map(frame).collect_vec()
        };
        let uses = value.map(|it| (it.variable, listing.uses_of(it.variable)));
        let from = fault.approach.as_ref().and_then(|it| listing.probes.get(&it.from.line));
        let start = from.map(|probe| probe.statement);
        [
            Self { frames: frames(wrong_frame + 1, &|_| false), uses: None, start },
            Self { frames: frames(wrong_frame + 1, &|level| level < wrong_frame), uses, start },
            Self { frames: frames(depth, &|_| true), uses, start },
        ]
    }

    pub fn is_in(&self, listing: &Listing) -> bool {
        (0..self.frames.len()).all(|level| self.lines(listing, level).next().is_some())
            && self.uses.is_none_or(|(variable, count)| listing.uses_of(variable) == count)
            && self.start.is_none_or(|_| !self.stops(listing).is_empty())
    }

    /// Where a session has to stop.
    pub fn stops(&self, listing: &Listing) -> Vec<u32> {
        let Some(start) = self.start else { return self.lines(listing, 0).collect() };
        let probes = listing.probes.iter().filter(|(_, probe)| probe.statement == start);
        probes.map(|(line, _)| *line).collect()
    }

    /// The lines of the probes that can stand for the frame at `level`.
    fn lines<'a>(&'a self, listing: &'a Listing, level: usize) -> impl Iterator<Item = u32> {
        let fits = move |probe: &Probe| {
            let has = |value: &_| probe.values.iter().filter_map(identity).contains(value);
            self.frames.get(level).is_some_and(|frame| {
                probe.statement == frame.statement
                    && (level == 0 || probe.follows_call_of.is_some())
                    && frame.values.iter().all(has)
            })
        };
        listing.probes.iter().filter(move |(_, probe)| fits(probe)).map(|(line, _)| *line)
    }
}
