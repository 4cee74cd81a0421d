//! The passes of the baseline that a run's matrix has no cell for, in words and across a merge.

use std::collections::HashSet;

use itertools::Itertools;
use warpcheck_core::config::{Pattern, WILDCARDS};
use warpcheck_core::model::{CellKey, Outcome, Run, Unplanned};
use warpcheck_core::support::text::{count, some_of};

pub fn describe(run: &Run) -> Option<String> {
    let cells = count(run.unplanned.len(), "cell");
    (!run.unplanned.is_empty()).then(|| format!("{cells} that passed in the baseline"))
}

/// Says which passes were not tested, and how to make the baseline agree with the matrix.
pub fn notes(run: &Run) -> Vec<String> {
    let (retired, others): (Vec<_>, Vec<_>) = run.unplanned.iter().partition(|it| it.is_retired);
    let note = |passes: Vec<&Unplanned>, advice: &str| {
        let scenarios = some_of(passes.iter().map(|it| &it.cell.scenario).unique(), 6);
        let stacks = passes.iter().map(|it| &it.cell.stack).unique();
        let stacks = some_of(stacks.map(|stack| format!("[{stack}]")), 3);
        let lost = format!("the baseline holds {scenarios} on {stacks} as passing");
        (!passes.is_empty()).then(|| format!("{lost}, but this matrix has no such cell; {advice}"))
    };
    let for_others = "if the runner or the sandbox is new, `warpcheck accept` adds it, and if \
                      those cells are gone for good, `warpcheck accept RUN --verdict untested` \
                      drops them";
    let for_retired = "if that is meant, `warpcheck accept` drops them";
    [note(retired, for_retired), note(others, for_others)].into_iter().flatten().collect()
}

/// The passes that some of `runs` did not plan, and that none of the others answers for.
pub fn after_merge(runs: &[&Run]) -> Vec<Unplanned> {
    let mut unplanned = runs.iter().flat_map(|run| &run.unplanned).unique().peekable();
    if unplanned.peek().is_none() {
        return Vec::new();
    }
    // A cell that was skipped or is missing keeps the merged run from being green by itself.
    let cells = runs.iter().flat_map(|run| &run.cells);
    let cells = cells.filter(|it| it.outcome().is_tested() || it.baseline() == Some(Outcome::Pass));
    let missing = runs.iter().flat_map(|run| &run.missing).map(|it| (&it.stack, &it.scenario));
    let planned: HashSet<_> = cells.map(|it| (&it.stack, &it.scenario)).chain(missing).collect();
    let is_planned = |CellKey { stack, scenario }: &CellKey| {
        if planned.contains(&(stack, scenario)) {
            return true;
        }
        let mut pattern = Pattern::exactly(stack);
        pattern.0.insert("scenario".into(), scenario.clone());
        pattern.0.values().any(|glob| glob.contains(WILDCARDS))
            && planned.iter().any(|(stack, name)| pattern.matches(stack, &Default::default(), name))
    };
    // Of two views of one pass, that of its own runner counts.
    let lost = unplanned.filter(|it| !is_planned(&it.cell)).sorted_by_key(|it| !it.is_retired);
    lost.unique_by(|it| &it.cell).cloned().collect()
}
