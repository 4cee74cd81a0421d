//! Takes a run's results as the baseline and the snapshots.

use camino::Utf8Path;
use itertools::Itertools;

use super::baseline::Baseline;
use super::record::{Record, is_recorded, rewrite};
use super::snapshots::Snapshots;
use super::variants;
use crate::model::{Cell, Run, Verdict};
use crate::support::{Document, Error, Result, files};

#[derive(Debug, PartialEq)]
pub struct Accepted {
    /// How many cells the baseline now describes differently.
    pub outcomes: usize,
    /// How many snapshot files were written.
    pub snapshots: usize,
    /// How many cells were errors, skipped or flaky.
    pub left_out: usize,
}

/// Updates the baseline at `path` and the snapshots in `folder`.
pub fn accept(run: &Run, path: &Utf8Path, folder: &Utf8Path) -> Result<Accepted> {
    let is_acceptable = |cell: &&Cell| cell.outcome.is_tested() && cell.verdict != Verdict::Flaky;
    let cells = run.cells.iter().filter(is_acceptable).collect_vec();
    refuse_disagreement(&cells)?;
    let before = Baseline::load(path)?;
    let changed = cells.iter().copied().filter(|cell| !is_recorded(&before, cell)).collect_vec();
    let document = Document { name: path.to_string(), text: rewrite(&before, &changed)? };
    refuse_overruled(&document, &changed)?;

    let accepted = Snapshots::load(folder)?;
    let mut updated = accepted.clone();
    let is_shared =
        before.has_other_runners(&cells.iter().map(|cell| cell.stack.runner.as_str()).collect());
    let passes = cells.iter().filter_map(|cell| Some((*cell, cell.snapshot.as_ref()?.trim())));
    for wanted in passes.into_group_map_by(|(cell, _)| &cell.scenario).values() {
        variants::update(&mut updated, wanted, is_shared);
    }
    let snapshots = updated.save(&accepted, folder)?;
    for name in accepted.names() {
        // If the run proposed a new snapshot for review, that proposal is now settled.
        std::fs::remove_file(folder.join(format!("{name}.new"))).ok();
    }
    files::replace(path, document.text)?;
    Ok(Accepted { outcomes: changed.len(), snapshots, left_out: run.cells.len() - cells.len() })
}

/// A merged run can hold results from different hosts under one key.
fn refuse_disagreement(cells: &[&Cell]) -> Result<()> {
    let mut first_by_key = std::collections::HashMap::new();
    for cell in cells {
        let first = *first_by_key.entry((&cell.stack, &cell.scenario)).or_insert(*cell);
        if Record::of(first) != Record::of(cell) {
            let why = "has results that disagree; give each kind of host a --runner name";
            return Err(Error::input(format!("{} on {} {why}", cell.scenario, cell.stack)));
        }
    }
    Ok(())
}

/// An entry that the user wrote can be more specific than those that `accept` writes.
fn refuse_overruled(document: &Document, changed: &[&Cell]) -> Result<()> {
    let after = Baseline::parse(document.clone())?;
    let overruled = changed.iter().find(|cell| !is_recorded(&after, cell));
    let Some(rule) = overruled.and_then(|cell| after.rule_for(cell)) else { return Ok(()) };
    let why = "this entry would overrule what the run saw; change or remove it, and accept again";
    Err(document.error(after.entries[rule.entry].span(), why))
}
