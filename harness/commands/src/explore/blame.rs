//! Names the part at fault, from what one program does on stacks that differ in one part.

use itertools::Itertools;
use strum::IntoEnumIterator;
use warpcheck_core::catalogue::Cause;
use warpcheck_core::model::{Blame, Cell, Fact, Fault, FoundDefect, Outcome, StackKey};
use warpcheck_core::support::Version;
use warpcheck_verdict::defects::Part;

use super::group::{Group, Signature};

#[derive(Debug, PartialEq)]
pub struct Culprit {
    pub part: Part,
    /// The nearest release below the bad ones that is right.
    pub last_good: Option<Version>,
    pub first_bad: Version,
    /// The nearest one above them.
    pub good_again: Option<Version>,
}

impl Group<'_> {
    /// Its entry in the run, with no reproducer yet.
    pub fn defect(&self, culprit: Option<Culprit>) -> FoundDefect {
        FoundDefect {
            kind: self.signature.kind,
            blame: match culprit.as_ref().map(|culprit| culprit.part) {
                Some(Part::Debugger) => Blame::Debugger,
                Some(Part::Compiler) => Blame::Compiler,
                Some(Part::Driver) => Blame::Driver,
                None => Blame::Unknown,
            },
            known: self.known.map(String::from),
            reproducer: String::new(),
            signature: self.signature.to_string(),
            cells: self.cells.len(),
            seed: None,
            lines: 0,
            shortfall: None,
            is_confirmed: false,
            last_good: culprit.as_ref().and_then(|it| Some(it.last_good.as_ref()?.to_string())),
            first_bad: culprit.as_ref().map(|it| it.first_bad.to_string()),
            good_again: culprit.and_then(|it| Some(it.good_again?.to_string())),
        }
    }
}

fn release(part: Part, cell: &Cell) -> Option<Version> {
    part.release_in(&cell.facts).0
}

/// `failed` shows the fault, `across_stacks` are the cells of its program on every stack, and `others` are
/// those of any program.
///
/// Another compiler lays a program out otherwise, and so can hide a debugger's fault by chance. So
/// a release is right only if it cures this program and no other program shows the fault with it.
/// If releases of two parts are right, neither part is blamed.
pub fn blame(
    signature: &Signature,
    failed: &Cell,
    across_stacks: &[&Cell],
    others: &[&Cell],
) -> Option<Culprit> {
    let culprits = Part::iter().filter_map(|part| {
        let own = release(part, failed)?;
        let varied = across_stacks.iter().filter(|cell| differs_only_in(part, failed, cell));
        let (bad, rest): (Vec<&&Cell>, Vec<_>) = varied.partition(|cell| signature.is_in(cell));
        let is_clean = |it: &Version| {
            let all = across_stacks.iter().chain(others).filter(|cell| signature.is_in(cell));
            all.into_iter().all(|cell| release(part, cell).as_ref() != Some(it))
        };
        // What several debuggers all read wrongly from one binary lies in that binary, so it is
        // enough that another compiler gives no value at all.
        let needs_value =
            part != Part::Compiler || !fools_every_debugger(signature, failed, across_stacks);
        let cures = rest.into_iter().filter(|cell| is_cured(signature, failed, cell, needs_value));
        let good = cures.filter_map(|cell| release(part, cell)).filter(is_clean).collect_vec();
        let last_good = good.iter().filter(|it| **it < own).max().cloned();
        let good_again = good.iter().filter(|it| **it > own).min().cloned();
        let bad = bad.into_iter().filter_map(|cell| release(part, cell));
        let first_bad = bad.filter(|it| Some(it) > last_good.as_ref()).fold(own, Ord::min);
        (!good.is_empty()).then_some(Culprit { part, last_good, first_bad, good_again })
    });
    culprits.exactly_one().ok()
}

fn differs_only_in(part: Part, one: &Cell, other: &Cell) -> bool {
    let rest = |cell: &Cell| {
        let (driver, toolkit, debugger) = Default::default();
        let labels = StackKey { driver, toolkit, debugger, ..cell.stack.clone() };
        (labels, Part::iter().filter(|it| *it != part).map(|it| release(it, cell)).collect_vec())
    };
    rest(one) == rest(other)
}

fn fools_every_debugger(signature: &Signature, failed: &Cell, across_stacks: &[&Cell]) -> bool {
    let peers = across_stacks.iter().filter(|cell| differs_only_in(Part::Debugger, failed, cell));
    let has_other = |cell: &&Cell| release(Part::Debugger, cell) != release(Part::Debugger, failed);
    signature.kind == Cause::WrongValue
        && peers.clone().any(has_other)
        && peers.clone().all(|cell| signature.is_in(cell))
}

/// A session that broke down has not shown that the fault is gone. Nor has one in which the thread's
/// stack could not be read or, if it `needs_value`, one in which a wrong value has become unavailable.
fn is_cured(signature: &Signature, failed: &Cell, cell: &Cell, needs_value: bool) -> bool {
    let Some(explored) = &cell.explored else { return false };
    let is_whole = cell.outcome() == Outcome::Pass
        || cell.outcome() == Outcome::Fail
            && !explored.faults.is_empty()
            && explored.faults.len() == cell.failed_checks().len();
    let value = signature.fault_in(failed).and_then(|fault| fault.expression.as_ref());
    let is_read = |value| {
        let spares = |fault: &Fault| match &fault.expression {
            Some(own) if own == value => !needs_value && fault.kind == Cause::ValueUnavailable,
            // The session has taken the focus back to its thread, and read on.
            None => fault.circumstances.holds(Fact::FocusMoved) == Some(true),
            Some(_) => true,
        };
        explored.faults.iter().all(spares)
    };
    is_whole && value.is_none_or(is_read)
}
