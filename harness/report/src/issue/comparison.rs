//! The few stacks that a bug report compares, and what they show. Every sentence about a cure is
//! made from the rows of the table, so the two cannot disagree.

use itertools::Itertools;
use warpcheck_core::model::{Cell, Outcome, StackKey};
use warpcheck_verdict::defects::Part;

use crate::change;

/// The parts that a run can vary one at a time, in the order of the table's columns.
pub const PARTS: [Part; 3] = [Part::Debugger, Part::Compiler, Part::Driver];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
pub enum Showing {
    #[strum(to_string = "passes")]
    Passes,
    #[strum(to_string = "shows it")]
    Shows,
    #[strum(to_string = "fails in another way")]
    FailsOtherwise,
}

/// What the case's program did on one stack.
#[derive(Clone, Copy)]
pub struct Tried<'a> {
    pub cell: &'a Cell,
    pub showing: Showing,
}

impl<'a> Tried<'a> {
    /// `cell` has been tested.
    pub fn new(cell: &'a Cell, shows_fault: bool) -> Self {
        let showing = match cell.outcome() {
            _ if shows_fault => Showing::Shows,
            Outcome::Pass => Showing::Passes,
            _ => Showing::FailsOtherwise,
        };
        Self { cell, showing }
    }
}

/// A stack that shows the fault, and another that differs from it in one part.
#[derive(Clone, Copy)]
struct Pair<'a> {
    part: Part,
    bad: &'a Cell,
    other: Tried<'a>,
}

pub struct Comparison<'a> {
    cell: &'a Cell,
    pairs: Vec<Pair<'a>>,
    /// The nearest stack that passes, where no pair has one.
    distant_pass: Option<&'a Cell>,
    /// The releases with which some stack shows the fault.
    bad_releases: Vec<(Part, String)>,
}

impl<'a> Comparison<'a> {
    /// `cell` shows the fault, and `suspect` is the part that is thought to have it.
    pub fn of(cell: &'a Cell, tried: &[Tried<'a>], suspect: Option<Part>) -> Self {
        // Many nodes can have run one stack.
        let tried = tried
            .iter()
            .copied()
            .unique_by(|it| (builds(it.cell), rest(it.cell), it.showing as u8));
        let tried = tried.collect_vec();
        let showing = tried.iter().filter(|it| it.showing == Showing::Shows).map(|it| it.cell);
        let bad = [cell].into_iter().chain(showing).collect_vec();
        // Only stacks that agree on their other labels can form a pair.
        let alike = tried.iter().copied().into_group_map_by(|it| rest(it.cell));
        let pairs = bad.iter().flat_map(|&bad| {
            alike.get(&rest(bad)).into_iter().flatten().filter_map(move |&other| {
                Some(Pair { part: only_difference(bad, other.cell)?, bad, other })
            })
        });
        let ranked = pairs.sorted_by_cached_key(|pair| {
            // The same program under another debugger clears the debugger, or else convicts it.
            let is_telling = match pair.other.showing {
                Showing::Passes => Some(pair.part) == suspect,
                _ => pair.part == Part::Debugger && suspect == Some(Part::Compiler),
            };
            let is_of_cell = std::ptr::eq(pair.bad, cell);
            (pair.other.showing, !is_telling, !is_of_cell, distance(pair.bad, pair.other.cell))
        });
        let ranked = ranked.collect_vec();
        let passing = ranked.iter().filter(|pair| pair.other.showing == Showing::Passes);
        let mut pairs = passing.unique_by(|pair| pair.part.to_string()).copied().collect_vec();
        let mut distant_pass = None;
        if pairs.is_empty() {
            pairs.extend(ranked.first());
            let passes = tried.iter().filter(|it| it.showing == Showing::Passes).map(|it| it.cell);
            let labels = |other: &Cell| change::of_labels(&rest(cell), &rest(other)).len();
            distant_pass = passes.min_by_key(|other| (labels(other), distance(cell, other)));
        }
        let releases = bad.iter().flat_map(|bad| PARTS.map(|part| (part, release(part, bad))));
        Self { cell, pairs, distant_pass, bad_releases: releases.collect() }
    }

    /// The case's own stack comes first.
    pub fn rows(&self) -> Vec<Tried<'a>> {
        let bad = |cell| Tried { cell, showing: Showing::Shows };
        let pairs = self.pairs.iter().flat_map(|pair| [bad(pair.bad), pair.other]);
        let pass = self.distant_pass.map(|cell| Tried { cell, showing: Showing::Passes });
        let rows = [bad(self.cell)].into_iter().chain(pairs).chain(pass);
        rows.unique_by(|row| (builds(row.cell), rest(row.cell), row.showing as u8)).collect()
    }

    /// The part whose change cures the fault, if there is exactly one.
    pub fn only_cure(&self) -> Option<Part> {
        self.pairs.iter().filter(|pair| self.is_cure(pair)).map(|pair| pair.part).exactly_one().ok()
    }

    /// Another compiler lays a program out otherwise, and so can hide a fault by chance. A release
    /// is thus a cure only if no stack with it shows the fault.
    fn is_cure(&self, pair: &Pair) -> bool {
        let other = (pair.part, release(pair.part, pair.other.cell));
        let is_new_build = other.1 == release(pair.part, pair.bad);
        pair.other.showing == Showing::Passes
            && (is_new_build || !self.bad_releases.contains(&other))
    }

    /// What the rows show, in sentences.
    pub fn conclusions(&self) -> Vec<String> {
        let mut sentences = self.pairs.iter().map(|pair| self.conclusion(pair)).collect_vec();
        let has_pass = self.pairs.iter().any(|pair| pair.other.showing == Showing::Passes);
        sentences.extend(match self.distant_pass {
            Some(pass) => Some(self.difference_from(pass)),
            None => (!has_pass).then(|| "No stack that was tried passes.".into()),
        });
        sentences
    }

    fn conclusion(&self, pair: &Pair) -> String {
        let effect = match pair.other.showing {
            Showing::Passes if self.is_cure(pair) => "cures it",
            Showing::Passes => "hides it, though another stack with that release shows it",
            Showing::Shows => "does not help",
            Showing::FailsOtherwise => "gives another failure",
        };
        let part = pair.part;
        let [from, to] = [pair.bad, pair.other.cell].map(|cell| release(part, cell));
        match from == to {
            true => format!("Another build of {part} {from} alone {effect}."),
            false => format!("A change of {part} alone, from {from} to {to}, {effect}."),
        }
    }

    fn difference_from(&self, pass: &Cell) -> String {
        let parts = PARTS.iter().filter(|part| build(**part, self.cell) != build(**part, pass));
        let (own, other) = (rest(self.cell), rest(pass));
        let labels = change::of_labels(&own, &other);
        let labels = labels.iter().filter(|it| it.name != "runner").map(ToString::to_string);
        match parts.map(Part::to_string).chain(labels).join(" and ").as_str() {
            "" => "Another machine passes with the same releases.".into(),
            differences => format!("The nearest stack that passes differs in {differences}."),
        }
    }
}

/// The version of a part, or else its label.
pub fn release(part: Part, cell: &Cell) -> String {
    let label = match part {
        Part::Compiler if cell.facts.is_prebuilt() => "not used",
        Part::Compiler => &cell.stack.toolkit,
        Part::Driver if !cell.needs_gpu => "not used",
        Part::Driver => &cell.stack.driver,
        _ => &cell.stack.debugger,
    };
    part.release_in(&cell.facts).0.map_or_else(|| label.to_owned(), |version| version.to_string())
}

fn build(part: Part, cell: &Cell) -> (String, &str) {
    (release(part, cell), part.release_in(&cell.facts).1)
}

fn builds(cell: &Cell) -> [(String, &str); 3] {
    PARTS.map(|part| build(part, cell))
}

/// The labels of a stack other than those of its three parts.
fn rest(cell: &Cell) -> StackKey {
    let (driver, toolkit, debugger) = Default::default();
    StackKey { driver, toolkit, debugger, ..cell.stack.clone() }
}

fn only_difference(one: &Cell, other: &Cell) -> Option<Part> {
    let differing = PARTS.into_iter().filter(|part| build(*part, one) != build(*part, other));
    differing.exactly_one().ok()
}

/// How many releases differ, and then how far each is by its first two numbers.
fn distance(one: &Cell, other: &Cell) -> (usize, [u64; 3]) {
    let number = |part: Part, cell: &Cell| {
        let version = part.release_in(&cell.facts).0;
        let parts = version.iter().flat_map(|version| version.parts().to_vec()).chain([0, 0]);
        parts.take(2).fold(0, |sum, part| sum * 1000 + u64::from(part))
    };
    let distances = PARTS.map(|part| number(part, one).abs_diff(number(part, other)));
    (distances.iter().filter(|distance| **distance > 0).count(), distances)
}

#[cfg(test)]
mod tests {
    use rstest::rstest;
    use warpcheck_core::model::StoredCell;

    use super::Showing::*;
    use super::*;
    use crate::sample;

    /// Each row has the debugger, the compiler and the result. The first is the report's own stack.
    #[rstest]
    #[case::a_cure(
        &[("13.2", "13.2", Shows), ("12.4", "13.2", Passes), ("12.9", "13.2", Passes)],
        Some(Part::Debugger),
        "A change of cuda-gdb alone, from 13.2 to 12.9, cures it."
    )]
    #[case::another_failure_is_no_cure(
        &[("13.2", "13.2", Shows), ("13.2", "12.4", FailsOtherwise)],
        None,
        "from 13.2 to 12.4, gives another failure. No stack that was tried passes."
    )]
    #[case::two_parts_differ(
        &[("13.2", "13.2", Shows), ("12.9", "12.4", Passes)],
        None,
        "The nearest stack that passes differs in cuda-gdb and nvcc."
    )]
    #[case::a_release_that_fails_elsewhere(
        &[("13.2", "13.2", Shows), ("13.2", "12.4", Passes), ("13.0", "12.4", Shows)],
        None,
        "from 13.2 to 12.4, hides it"
    )]
    #[case::either_part_would_do(
        &[("13.2", "13.2", Shows), ("13.2", "12.4", Passes), ("12.9", "13.2", Passes)],
        None,
        "A change of nvcc alone, from 13.2 to 12.4, cures it."
    )]
    fn a_part_is_blamed_only_if_its_change_alone_cures(
        #[case] rows: &[(&str, &str, Showing)],
        #[case] part: Option<Part>,
        #[case] sentence: &str,
    ) {
        let cell = |(debugger, compiler, _): &(&str, &str, Showing)| {
            let mut cell = StoredCell::from(sample::pass("host", debugger, "read"));
            cell.facts.debugger_version = Some(debugger.to_string());
            cell.facts.toolkit_version = Some(compiler.to_string());
            Cell::from(cell)
        };
        let cells = rows.iter().map(cell).collect_vec();
        let tried = cells.iter().zip(rows).map(|(cell, row)| Tried { cell, showing: row.2 });
        let comparison = Comparison::of(&cells[0], &tried.collect_vec(), None);
        let text = comparison.conclusions().join(" ");
        assert!(text.contains(sentence), "{text}");
        assert_eq!(comparison.only_cure(), part);
    }
}
