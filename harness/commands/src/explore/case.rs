//! The program that stands for a group of failures, as it gets smaller.

use itertools::Itertools;
use warpcheck_core::model::{Cell, StackKey};
use warpcheck_core::support::Result;
use warpcheck_session::scenario::Scenario;

use super::group::Group;
use super::listing::{Listing, Question};
use super::reduce::Reducer;
use super::reproducer;
use super::subject::Subject;
use super::target::Target;
use super::tree::Session;
use super::write::write;

/// A program of so many lines can be read at a glance.
const SHORT: usize = 30;
/// How many of a group's programs are tried in the hope that one shrinks at once.
const MOST_STARTS: usize = 3;

/// One group's smallest program.
pub struct Case<'a> {
    pub name: String,
    pub group: Group<'a>,
    pub subject: Subject,
    pub listing: Listing,
    /// The cell in which `listing` showed the fault.
    pub failed: Cell,
    /// Why the program is not as small as it could be.
    pub shortfall: Option<String>,
    /// In how many rounds it has had candidates.
    rounds: usize,
    /// Absent once the reduction is over.
    reducer: Option<Reducer>,
    /// The programs with which to begin again, the next one last. There are none once one has shrunk.
    spares: Vec<Start<'a>>,
}

/// A whole program, and the cell in which it showed the fault.
struct Start<'a> {
    subject: Subject,
    listing: Listing,
    failed: &'a Cell,
}

impl<'a> Case<'a> {
    /// Begins with the group's shortest program on the stack that ranks first.
    pub fn new<R: Ord>(
        group: Group<'a>,
        (number, version): (usize, u32),
        rank: impl Fn(&StackKey) -> R,
    ) -> Option<Self> {
        let first = group.cells.iter().map(|cell| &cell.stack).min_by_key(|stack| rank(stack))?;
        let starts = group.cells.iter().filter(|cell| cell.stack == *first).filter_map(|failed| {
            let subject = Subject::named(&failed.scenario, version)?;
            Some(Start { subject, listing: subject.listing(), failed })
        });
        let shortest =
            starts.k_smallest_by_key(MOST_STARTS, |it| (it.listing.text.len(), it.subject.seed));
        let mut spares = shortest.rev().collect_vec();
        let Start { subject, listing, failed } = spares.pop()?;
        let (failed, reducer) = (failed.clone(), Some(Reducer::new(subject.program())));
        let name = format!("{number:02}-{}", group.signature.to_string().replace(' ', "-"));
        let shortfall = Some("the time for reducing ran out".into());
        Some(Self { name, group, subject, listing, failed, shortfall, rounds: 0, reducer, spares })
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

    /// The case with the lowest number is next. A mild fault gets half as many rounds as the others.
    pub fn turn(&self) -> usize {
        self.rounds * (1 + usize::from(self.group.signature.is_mild()))
    }

    /// The steps that show its fault in a plain scenario.
    pub fn scenario(&self) -> Result<Scenario> {
        let (name, signature) = (format!("{}-scenario", self.name), &self.group.signature);
        reproducer::scenario(&name, &self.listing, signature, &self.failed)
    }

    /// The programs of the next round, by their names.
    pub fn candidates(&mut self, width: usize) -> Vec<(String, Listing)> {
        let Some(reducer) = &mut self.reducer else { return Vec::new() };
        let fault = self.group.signature.fault_in(&self.failed);
        if let Some(fault) = fault {
            reducer.aim(Target::guesses(&self.listing, fault));
        }
        let programs = reducer.candidates(width);
        if programs.is_empty() {
            (self.reducer, self.shortfall) = (None, None);
            return Vec::new();
        }
        self.rounds += 1;
        let Subject { seed, version, .. } = self.subject;
        let title =
            format!("Reduced from seed {seed} of warpcheck's generator, version {version}.");
        let named = |(at, program)| {
            let mut listing = write(program, self.listing.build, &title);
            let is_plain = fault.is_some_and(|it| it.approach.is_none());
            listing.session = if is_plain { Session::Reading } else { self.listing.session };
            let (lines, signature) = (reducer.stops(&listing), self.group.signature.check.clone());
            listing.question = (!lines.is_empty()).then_some(Question { lines, signature });
            (format!("{}-{at}", self.name), listing)
        };
        programs.iter().enumerate().map(named).collect()
    }

    /// `cells` has the results of a round, or of its start if the time ran out.
    pub fn learn(&mut self, candidates: &[(String, Listing)], cells: &[Cell]) {
        let lines_before = self.lines();
        let Some(reducer) = &mut self.reducer else { return };
        let cell_of = |(name, _): &(String, _)| cells.iter().find(|cell| cell.scenario == *name);
        let own = candidates.iter().map(cell_of).collect_vec();
        let shows = |cell: &Option<&Cell>| cell.is_some_and(|it| self.group.signature.is_in(it));
        if let Some(best) = reducer.learn(&own.iter().map(shows).collect_vec()) {
            (self.listing, self.failed) =
                (candidates[best].1.clone(), own[best].expect("it has run").clone());
        }
        if own.iter().all(|cell| cell.is_some_and(|it| !it.outcome().is_tested())) {
            let why = own
                .iter()
                .flatten()
                .find_map(|cell| cell.reason().map(str::to_owned))
                .unwrap_or_default();
            self.shortfall = Some(format!("no smaller program could be built and run here: {why}"));
            self.reducer = None;
        } else if self.lines() * 2 <= lines_before {
            self.spares.clear();
        } else if let Some(start) = self.spares.pop() {
            // The guesses at another program take one round, and going edit by edit takes dozens.
            self.reducer = Some(Reducer::new(start.subject.program()));
            (self.subject, self.listing, self.failed) =
                (start.subject, start.listing, start.failed.clone());
        }
    }
}
