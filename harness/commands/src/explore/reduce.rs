//! Shrinks a program for as long as it shows its fault. This is delta debugging over edits of the
//! tree, with several candidates in each round so that they can be built and run side by side.

use std::collections::{HashSet, VecDeque};

use itertools::Itertools;

use super::edit::Edit;
use super::listing::{Build, Listing};
use super::target::Target;
use super::tree::Program;
use super::write::write;

pub struct Reducer {
    /// The smallest program that is known to show the fault.
    pub best: Program,
    target: Target,
    /// Sets of edits that are still to be tried on `best`.
    waiting: VecDeque<Step>,
    /// The sets of the round that is under way.
    under_test: Vec<Step>,
    /// The text of each program that did not show the fault.
    spoiled: HashSet<String>,
    pass: usize,
    /// How many passes have begun since `best` last changed.
    idle_passes: usize,
}

/// Edits that are tried together.
struct Step {
    edits: Vec<Edit>,
    /// The parts of a guess that has failed are no likelier to succeed than any others.
    is_guess: bool,
}

impl From<&[Edit]> for Step {
    fn from(edits: &[Edit]) -> Self {
        Self { edits: edits.into(), is_guess: false }
    }
}

fn text(program: &Program) -> String {
    write(program, Build::Debug, "").text
}

impl Reducer {
    pub fn new(best: Program) -> Self {
        let (target, waiting, under_test, spoiled) = Default::default();
        Self { best, target, waiting, under_test, spoiled, pass: 0, idle_passes: 0 }
    }

    /// Most faults need little but their own probes. So the next candidates are what is left of `best`
    /// after every edit that spares one of `guesses`. The first guess must stay in all later ones.
    pub fn aim(&mut self, guesses: [Target; 3]) {
        if guesses[0] == self.target {
            return;
        }
        // The last guess is also tried with its blocks and its expressions as they are.
        let passes = [Edit::PASSES, Edit::PASSES, Edit::PASSES, 2];
        let tried = guesses.iter().chain(guesses.last()).zip(passes);
        let slices = tried.map(|(guess, passes)| self.slice(guess, passes)).collect_vec();
        slices
            .into_iter()
            .rev()
            .for_each(|edits| self.waiting.push_front(Step { edits, is_guess: true }));
        [self.target, ..] = guesses;
    }

    fn slice(&self, target: &Target, passes: usize) -> Vec<Edit> {
        let (mut sliced, mut made) = (self.best.clone(), Vec::new());
        for pass in 0..passes {
            for edit in sliced.edits(pass) {
                let smaller = sliced.edited(&[edit]);
                if target.is_in(&write(&smaller, Build::Debug, "")) {
                    sliced = smaller;
                    made.push(edit);
                }
            }
        }
        made
    }

    /// Where `listing`, which is of a candidate, has to be stopped.
    pub fn stops(&self, listing: &Listing) -> Vec<u32> {
        self.target.stops(listing)
    }

    /// Up to `width` programs to try. There are none once no single edit keeps the fault.
    pub fn candidates(&mut self, width: usize) -> Vec<Program> {
        let (mut candidates, best) = (Vec::new(), text(&self.best));
        let mut texts = HashSet::new();
        self.under_test.clear();
        while candidates.len() < width {
            let Some(step) = self.waiting.pop_front() else {
                if !candidates.is_empty() || self.idle_passes == Edit::PASSES {
                    break;
                }
                let edits = self.best.edits(self.pass);
                self.waiting.extend(edits.chunks(edits.len().div_ceil(width).max(1)).map_into());
                (self.pass, self.idle_passes) =
                    ((self.pass + 1) % Edit::PASSES, self.idle_passes + 1);
                continue;
            };
            let candidate = self.best.edited(&step.edits);
            let listing = write(&candidate, Build::Debug, "");
            if listing.text == best {
                self.best = candidate;
            } else if self.spoiled.contains(&listing.text) || !self.target.is_in(&listing) {
                self.split(&step);
            } else if texts.insert(listing.text) {
                candidates.push(candidate);
                self.under_test.push(step);
            }
        }
        candidates
    }

    /// Takes, for each candidate, whether it showed the fault. Returns which one is now the best.
    pub fn learn(&mut self, shows_fault: &[bool]) -> Option<usize> {
        let tested = std::mem::take(&mut self.under_test);
        let mut good = Vec::new();
        for (index, (step, shows_fault)) in tested.iter().zip(shows_fault).enumerate() {
            let text = text(&self.best.edited(&step.edits));
            if *shows_fault {
                good.push((text.len(), index));
            } else {
                self.spoiled.insert(text);
                self.split(step);
            }
        }
        let mut good = good.into_iter().sorted().map(|(_, index)| index);
        let chosen = good.next()?;
        (self.best, self.idle_passes) = (self.best.edited(&tested[chosen].edits), 0);
        // Edits that are harmless apart are likely to be so together.
        let others = good.flat_map(|index| tested[index].edits.clone()).collect_vec();
        self.waiting.push_front(others.as_slice().into());
        Some(chosen)
    }

    fn split(&mut self, Step { edits, is_guess }: &Step) {
        if edits.len() > 1 && !is_guess {
            self.waiting.extend(edits.chunks(edits.len().div_ceil(2)).map_into());
        }
    }
}
