//! Chooses the snapshot files for a scenario, with variants only where stacks differ.

use std::collections::HashMap;

use itertools::Itertools;
use warpcheck_core::model::{Cell, StackKey};

use super::snapshots::{self, Snapshots};

/// The labels that can name a variant. The likeliest reason for a difference comes first.
const VARIANT_AXES: [&str; 8] =
    ["debugger", "toolkit", "driver", "arch", "image", "sandbox", "gpu", "condition"];

/// A cell, and the snapshot that it must have after the update.
pub type Wanted<'a> = (&'a Cell, &'a str);

/// Makes `files` agree with the passes of one scenario. If `is_shared`, other runners use the
/// folder too, so only files that name a runner are replaced.
pub fn update(files: &mut Snapshots, wanted: &[Wanted], is_shared: bool) {
    remove_outdated(files, wanted, is_shared);
    let counts = wanted.iter().counts_by(|(_, body)| body);
    let without_file = wanted.iter().filter(|(cell, _)| files.find(cell).is_none());
    if let Some((cell, body)) = without_file.max_by_key(|(_, body)| (counts[body], body)) {
        files.insert(cell, &[], body);
    }
    let mut pending = wanted.to_vec();
    pending.retain(|one| !agrees(files, one));
    let varies = |axis: &&str| !wanted.iter().map(|(it, _)| label(&it.stack, axis)).all_equal();
    // A label that is the same on every stack is needed only to outrank an existing file.
    let varying = VARIANT_AXES.into_iter().filter(varies).collect_vec();
    let subsets = varying.into_iter().powerset().chain(VARIANT_AXES.into_iter().powerset());
    let choices = subsets.flat_map(|axes| {
        let with_runner = [&axes[..], &["runner"]].concat();
        (!is_shared && !axes.is_empty()).then_some(axes).into_iter().chain([with_runner])
    });
    for axes in choices {
        if pending.is_empty() {
            return;
        }
        add_variants(files, wanted, &pending, &axes);
        pending.retain(|one| !agrees(files, one));
    }
}

/// Removes each file that is wrong for all the cells that use it.
fn remove_outdated(files: &mut Snapshots, wanted: &[Wanted], is_shared: bool) {
    loop {
        let mut is_right = HashMap::new();
        for (cell, body) in wanted {
            if let Some((name, stored)) = files.find(cell) {
                *is_right.entry(name.to_owned()).or_insert(false) |= says(stored, &(cell, body));
            }
        }
        is_right.retain(|name, is_right| !*is_right && (!is_shared || name.contains("runner=")));
        if is_right.is_empty() {
            return;
        }
        is_right.keys().for_each(|name| files.remove(name));
    }
}

/// Gives each `pending` cell a variant that is named by `axes`, if that variant would be used for
/// the cell and would be right for every other cell that it matches.
fn add_variants(files: &mut Snapshots, wanted: &[Wanted], pending: &[Wanted], axes: &[&str]) {
    let name = |cell: &Cell| snapshots::file_name(cell, axes);
    let bodies = wanted.iter().map(|(cell, body)| (name(cell), Some(*body))).into_grouping_map();
    let common_body = bodies.reduce(|one, _, other| one.filter(|_| one == other));
    for (cell, body) in pending {
        let name = name(cell);
        let outranks = |(used, _)| snapshots::rank(&name) >= snapshots::rank(used);
        if common_body[&name].is_some() && files.find(cell).is_none_or(outranks) {
            files.insert(cell, axes, body);
        }
    }
}

fn agrees(files: &Snapshots, wanted: &Wanted) -> bool {
    files.find(wanted.0).is_some_and(|(_, stored)| says(stored, wanted))
}

/// A file that names the same lines in other words is right, and is left as it is.
fn says(stored: &str, (cell, body): &Wanted) -> bool {
    stored == *body || cell.has_snapshot(stored) && cell.has_snapshot(body)
}

fn label<'a>(stack: &'a StackKey, axis: &str) -> Option<&'a str> {
    stack.labels().into_iter().find(|(name, _)| *name == axis).map(|(_, label)| label)
}
