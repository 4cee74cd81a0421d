//! The program that stands for a group of failures, as it gets smaller.

use itertools::Itertools;

use super::generate::{VERSION, generate};
use super::group::Group;
use super::listing::{Listing, Question};
use super::reduce::Reducer;
use super::subject::Subject;
use super::target::Target;
use super::write::write;
use crate::model::{Cell, StackKey};

/// A program of so many lines can be read at a glance.
const SHORT: usize = 30;

/// One group's smallest program.
pub struct Case<'a> {
    pub name: String,
    pub group: Group<'a>,
    pub seed: u64,
    pub listing: Listing,
    /// The cell in which `listing` showed the fault.
    pub failed: Cell,
    /// Why the program is not as small as it could be.
    pub shortfall: Option<String>,
    /// Absent once the reduction is over.
    reducer: Option<Reducer>,
}

impl<'a> Case<'a> {
    /// Begins with the group's shortest program on the stack that ranks first.
    pub fn new<R: Ord>(
        group: Group<'a>,
        number: usize,
        rank: impl Fn(&StackKey) -> R,
    ) -> Option<Self> {
        let sized = group.cells.iter().filter_map(|cell| {
            let subject = Subject::named(&cell.scenario)?;
            Some((subject.seed, subject.listing(), *cell))
        });
        let (seed, listing, failed) =
            sized.min_by_key(|(_, it, cell)| (rank(&cell.stack), it.text.len()))?;
        let name = format!("{number:02}-{}", group.signature.to_string().replace(' ', "-"));
        let (failed, reducer) = (failed.clone(), Some(Reducer::new(generate(seed))));
        let shortfall = Some("the time for reducing ran out".into());
        Some(Self { name, group, seed, listing, failed, shortfall, reducer })
    }

    pub fn is_being_reduced(&self) -> bool {
        self.reducer.is_some()
    }

    pub fn lines(&self) -> usize {
        self.listing.text.lines().count()
    }

    pub fn is_short(&self) -> bool {
        self.lines() <= SHORT
    }

    /// The programs of the next round, by their names.
    pub fn candidates(&mut self, width: usize) -> Vec<(String, Listing)> {
        let Some(reducer) = &mut self.reducer else { return Vec::new() };
        if let Some(fault) = self.group.signature.fault_in(&self.failed) {
            reducer.aim(Target::guesses(&self.listing, fault));
        }
        let programs = reducer.candidates(width);
        if programs.is_empty() {
            (self.reducer, self.shortfall) = (None, None);
            return Vec::new();
        }
        let title =
            format!("Reduced from seed {} of warpcheck's generator, version {VERSION}.", self.seed);
        let named = |(at, program)| {
            let mut listing = write(program, self.listing.build, &title);
            let (lines, signature) = (reducer.stops(&listing), self.group.signature.check.clone());
            listing.question = (!lines.is_empty()).then_some(Question { lines, signature });
            (format!("{}-{at}", self.name), listing)
        };
        programs.iter().enumerate().map(named).collect()
    }

    /// `cells` has the results of a round, or of its start if the time ran out.
    pub fn learn(&mut self, candidates: &[(String, Listing)], cells: &[Cell]) {
        let Some(reducer) = &mut self.reducer else { return };
        let cell_of = |(name, _): &(String, _)| cells.iter().find(|cell| cell.scenario == *name);
        let own = candidates.iter().map(cell_of).collect_vec();
        let shows = |cell: &Option<&Cell>| cell.is_some_and(|it| self.group.signature.is_in(it));
        if let Some(best) = reducer.learn(&own.iter().map(shows).collect_vec()) {
            (self.listing, self.failed) =
                (candidates[best].1.clone(), own[best].expect("it has run").clone());
        }
        if own.iter().all(|cell| cell.is_some_and(|it| !it.outcome.is_tested())) {
            let why = own.iter().flatten().find_map(|cell| cell.reason.clone()).unwrap_or_default();
            self.shortfall = Some(format!("no smaller program could be built and run here: {why}"));
            self.reducer = None;
        }
    }
}
