//! Sorts a run's failures into groups, each of which is likely to be one defect.

use itertools::Itertools;
use warpcheck_core::catalogue::Cause;
use warpcheck_core::model::{Cell, Fault, Outcome};
use warpcheck_verdict::defects;

use super::findings::at_plain_stop;
use super::walk::{NOT_THE_DEBUGGERS, START};

/// What stays the same when a defect shows in another program.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Signature {
    /// The id of the check that fails.
    pub check: String,
    pub kind: Cause,
    /// `fail`, unless the session broke down in this check.
    pub outcome: Outcome,
}

pub struct Group<'a> {
    pub signature: Signature,
    /// The id of the known defect that explains it.
    pub known: Option<&'static str>,
    /// Those that have this signature, in the order of the run.
    pub cells: Vec<&'a Cell>,
}

impl Signature {
    /// A failure that the controls put down to the stack as a whole has none.
    pub fn all_in(cell: &Cell) -> Vec<Self> {
        let Some((explored, cause)) = cell.explored.as_ref().zip(cell.cause()) else {
            return Vec::new();
        };
        let of_check = |check: &String| {
            let (kind, outcome) = match explored.faults.iter().find(|it| it.signature == *check) {
                Some(fault) => (fault.kind, Outcome::Fail),
                None if NOT_THE_DEBUGGERS.contains(&check.as_str()) || check == START => {
                    return None;
                }
                None if cell.outcome() == Outcome::Fail && !explored.faults.is_empty() => {
                    (Cause::Unknown, Outcome::Fail)
                }
                None => (cause, cell.outcome()),
            };
            Some(Self { check: check.clone(), kind, outcome })
        };
        let is_of_session =
            cell.outcome() == Outcome::Crash || defects::SESSION_CAUSES.contains(&cause);
        cell.failed_checks().iter().filter(|_| is_of_session).filter_map(of_check).collect()
    }

    /// A value that is missing misleads nobody.
    pub fn is_mild(&self) -> bool {
        self.kind == Cause::ValueUnavailable
    }

    pub fn is_in(&self, cell: &Cell) -> bool {
        Self::all_in(cell).contains(self)
    }

    /// There is none if the session broke down.
    pub fn fault_in<'a>(&self, cell: &'a Cell) -> Option<&'a Fault> {
        cell.explored.as_ref()?.faults.iter().find(|fault| fault.signature == self.check)
    }
}

/// Such as `wrong bool in caller`, or `hang in continue`.
impl std::fmt::Display for Signature {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self.check.split_whitespace().next() {
            Some("wrong" | "unavailable" | "lost" | "refused") => f.write_str(&self.check),
            _ => write!(f, "{} in {}", self.outcome, self.check),
        }
    }
}

/// A group for each signature that is not known, and one for each known defect. The groups that
/// matter most come first, since time may run out.
pub fn groups(cells: &[Cell]) -> Vec<Group<'_>> {
    let mut groups = Vec::<Group>::new();
    for cell in cells {
        for signature in Signature::all_in(cell) {
            let known = defects::explaining(cell, &signature.check).map(|it| it.id.as_str());
            match groups.iter_mut().find(|it| it.signature == signature && it.known == known) {
                Some(group) => group.cells.push(cell),
                None => groups.push(Group { signature, known, cells: vec![cell] }),
            }
        }
    }
    // What also shows at a plain stop needs no steps and no core dump to be reproduced.
    let met = groups.iter().map(|it| (it.signature.check.clone(), it.known)).collect_vec();
    groups.retain(|group| {
        at_plain_stop(&group.signature.check)
            .is_none_or(|it| !met.contains(&(it.into(), group.known)))
    });
    let rank = |group: &Group| {
        (group.known.is_some(), group.signature.is_mild(), std::cmp::Reverse(group.cells.len()))
    };
    let groups = groups.into_iter().sorted_by_key(rank);
    groups.unique_by(|group| group.known.ok_or(group.signature.clone())).collect()
}
