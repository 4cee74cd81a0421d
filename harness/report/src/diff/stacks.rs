//! Compares two stacks of one run: what a move from the one to the other gains and loses.

use std::collections::BTreeMap;
use std::fmt;

use itertools::{Itertools, chain};
use serde::Serialize;
use warpcheck_core::catalogue::Cause;
use warpcheck_core::model::{Cell, Outcome, Run, StackKey};
use warpcheck_core::support::text::{self, count, wrap};
use warpcheck_core::support::{Error, Exit, Result};
use warpcheck_verdict::defects::{self, Defect, Upgrade, UpgradeEntry};
use warpcheck_verdict::plan::StackFilter;

use super::select;
use crate::ability::Ability;
use crate::cell::is_blocked;
use crate::defects::shown_in;
use crate::matrix::Matrix;

/// The version of what `diff --from --to --json` prints.
const FORMAT: u32 = 1;
/// How many scenarios that broke for no known defect get a line of their own.
const DESCRIBED: usize = 2;

#[derive(Serialize)]
pub struct StackDiff<'a> {
    format: u32,
    stacks: [&'a StackKey; 2],
    /// For each of the stacks, why it cannot debug kernels, if it cannot.
    cannot_debug: [Option<String>; 2],
    /// How many scenarios were tested on both.
    compared: usize,
    #[serde(flatten)]
    upgrade: Upgrade,
    /// The scenarios that fail only after the move, for no known defect. Wrong values are first.
    broken: Vec<Failure<'a>>,
    /// Those that fail only before it.
    mended: Vec<Failure<'a>>,
}

#[derive(Serialize)]
struct Failure<'a> {
    scenario: &'a str,
    cause: Option<Cause>,
    reason: Option<&'a str>,
}

/// The cells that really ran on a stack, by their scenario.
type Side<'a> = BTreeMap<&'a str, &'a Cell>;

impl<'a> StackDiff<'a> {
    pub fn of(run: &'a Run, from: &[StackFilter], to: &[StackFilter]) -> Result<Self> {
        let matrix = Matrix::of(run);
        let places = [select::one(&matrix, "--from", from)?, select::one(&matrix, "--to", to)?];
        if places[0] == places[1] {
            return Err(Error::input("--from and --to select the same stack"));
        }
        let rows = places.map(|at| &matrix.rows[at]);
        let differing = matrix.axes.iter().enumerate();
        let differing = differing.filter(|(at, _)| rows[0].labels[*at] != rows[1].labels[*at]);
        let axes = differing.map(|(_, axis)| *axis).collect_vec();
        let [from, to] = places.map(|at| text::line(&matrix.releases(at, &axes)));
        let [old, new] = rows.map(|row| -> Side {
            let ran = row
                .slots
                .values()
                .flatten()
                .filter(|it| it.outcome().is_tested() && !is_blocked(it));
            ran.map(|cell| (cell.scenario.as_str(), *cell)).collect()
        });
        let mut diff = Self {
            format: FORMAT,
            stacks: rows.map(|row| row.stack),
            cannot_debug: rows.map(|row| Ability::of(row).reason()),
            compared: old.keys().filter(|name| new.contains_key(*name)).count(),
            upgrade: Upgrade { from, to, ..Upgrade::default() },
            broken: unexplained(&new, &old),
            mended: unexplained(&old, &new),
        };
        // A stack that debugs nothing shows no defect, which is no gain.
        if diff.can_both_debug() {
            diff.sort_defects(&old, &new);
            let alone = old.len() + new.len() - 2 * diff.compared;
            let alone = (alone > 0).then(|| format!(", and {alone} on only one"));
            let both = count(diff.compared, "scenario");
            diff.upgrade
                .notes
                .push(format!("{both} ran on both stacks{}.", alone.unwrap_or_default()));
        }
        Ok(diff)
    }

    fn can_both_debug(&self) -> bool {
        self.cannot_debug.iter().all(Option::is_none)
    }

    fn sort_defects(&mut self, old: &Side, new: &Side) {
        let [on_old, on_new] = [old, new].map(|side| {
            let shown =
                side.values().flat_map(|cell| shown_in(cell).into_iter().map(|id| (id, *cell)));
            shown.into_group_map()
        });
        for defect in defects::all().iter().sorted_by_key(|defect| defect.severity) {
            let Upgrade { lost, gained, kept, .. } = &mut self.upgrade;
            let (list, is_seen) = match (on_old.get(&*defect.id), on_new.get(&*defect.id)) {
                (None, None) => continue,
                (Some(_), Some(_)) => (kept, true),
                (Some(cells), None) => {
                    absence(defect, cells, new).map_or((kept, false), |it| (gained, it))
                }
                (None, Some(cells)) => {
                    absence(defect, cells, old).map_or((kept, false), |it| (lost, it))
                }
            };
            list.push(UpgradeEntry::new(defect, is_seen));
        }
    }

    pub fn exit(&self) -> Exit {
        let Upgrade { lost, gained, .. } = &self.upgrade;
        if self.cannot_debug[1].is_some() || !lost.is_empty() || !self.broken.is_empty() {
            Exit::Found
        } else if self.compared == 0 {
            Exit::Incomplete
        } else if gained.is_empty() && self.mended.is_empty() {
            Exit::Ok
        } else {
            Exit::Improved
        }
    }
}

/// Whether `other` was seen to lack a defect that `showing` show, or only lacks it by the list of
/// defects. `None` if it likely has it too. One pass says nothing of a defect that comes and goes.
fn absence(defect: &Defect, showing: &[&Cell], other: &Side) -> Option<bool> {
    let passes_there = |shown: &&Cell| {
        other.get(&*shown.scenario).is_some_and(|cell| {
            cell.outcome() == Outcome::Pass && cell.stack.is_stored() == shown.stack.is_stored()
        })
    };
    if !defect.intermittent && showing.iter().any(passes_there) {
        return Some(true);
    }
    (!other.values().any(|cell| defect.coverage_of(&cell.facts).is_covered())).then_some(false)
}

/// The scenarios that fail on `failing` for no known defect, and do not on `other`.
fn unexplained<'a>(failing: &Side<'a>, other: &Side) -> Vec<Failure<'a>> {
    let is_unexplained = |cell: &Cell| cell.outcome().is_failure() && cell.defect().is_none();
    let cells = failing.iter().filter(|(name, cell)| {
        is_unexplained(cell) && other.get(*name).is_some_and(|peer| !is_unexplained(peer))
    });
    let failures = cells.map(|(scenario, cell)| Failure {
        scenario,
        cause: cell.cause(),
        reason: cell.reason(),
    });
    failures.sorted_by_key(|failure| failure.cause != Some(Cause::WrongValue)).collect()
}

impl fmt::Display for StackDiff<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Upgrade { from, to, .. } = &self.upgrade;
        if !self.can_both_debug() {
            let sides = [from, to].into_iter().zip(&self.cannot_debug).rev();
            let mut unable = sides.filter_map(|(name, reason)| Some((name, reason.as_ref()?)));
            return unable.try_for_each(|(name, reason)| {
                f.write_str(&wrap(
                    "",
                    &format!("The stack with {name} cannot debug kernels. {reason}."),
                ))
            });
        }
        if !self.broken.is_empty() {
            let amount = count(self.broken.len(), "scenario");
            f.write_str(&wrap("", &format!("With {to}, {amount} broke for no known defect:")))?;
            let (described, named) = self.broken.split_at(DESCRIBED.min(self.broken.len()));
            let described = described.iter().map(|it| {
                text::clip(&format!("{}: {}", it.scenario, it.reason.unwrap_or("it fails")), 150)
            });
            let named = (!named.is_empty()).then(|| names(named));
            chain(described, named).try_for_each(|line| f.write_str(&wrap("  ", &line)))?;
        }
        write!(f, "{}", self.upgrade)?;
        if !self.mended.is_empty() {
            f.write_str(&wrap(
                "",
                &format!("Also fixed, of no known defect: {}", names(&self.mended)),
            ))?;
        }
        Ok(())
    }
}

fn names(failures: &[Failure]) -> String {
    text::some_of(failures.iter().map(|failure| failure.scenario), 4)
}
