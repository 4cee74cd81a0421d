//! Pairs each row of the earlier run with the row of the later run that it is compared with.

use std::collections::{BTreeMap, HashSet};

use itertools::{Itertools, iproduct};
use warpcheck_core::model::StackKey;

use crate::change;
use crate::matrix::{Matrix, Row};

/// Indexes of rows, in the earlier run and in the later one.
type RowIndexes = (Vec<usize>, Vec<usize>);

/// Rows match on their keys. The remaining rows match on the axes that the runs have in common, if
/// only one pairing is possible. So two machines, or runs of two drivers, can be compared.
pub fn of(before: &Matrix, after: &Matrix) -> Vec<(Option<usize>, Option<usize>)> {
    let all: RowIndexes = ((0..before.rows.len()).collect(), (0..after.rows.len()).collect());
    let mut pairs = Vec::new();
    let mut unpaired = RowIndexes::default();
    for (mut old, mut new) in grouped(before, after, &all, &[]) {
        let distance = |(a, b): &(usize, usize)| distance(&before.rows[*a], &after.rows[*b]);
        for (a, b) in iproduct!(old.clone(), new.clone()).sorted_by_cached_key(distance) {
            if old.contains(&a) && new.contains(&b) {
                old.retain(|row| *row != a);
                new.retain(|row| *row != b);
                pairs.push((Some(a), Some(b)));
            }
        }
        unpaired.0.extend(old);
        unpaired.1.extend(new);
    }

    // If some rows matched, the runs are of the same machines, and a machine that is gone must
    // show as gone.
    let may_differ = |name| pairs.is_empty() || !["runner", "arch", "sandbox"].contains(&name);
    let axes = StackKey::default()
        .labels()
        .into_iter()
        .positions(|(name, _)| may_differ(name))
        .collect_vec();
    let differs =
        |axis: &usize| labels(before, &unpaired.0, *axis) != labels(after, &unpaired.1, *axis);
    let ignored = axes.into_iter().filter(differs).collect_vec();
    for (old, new) in grouped(before, after, &unpaired, &ignored) {
        if let ([a], [b]) = (&old[..], &new[..]) {
            pairs.push((Some(*a), Some(*b)));
        } else {
            pairs.extend(old.into_iter().map(|a| (Some(a), None)));
            pairs.extend(new.into_iter().map(|b| (None, Some(b))));
        }
    }
    pairs.sort_by_key(|(a, b)| (b.is_none(), *b, *a));
    pairs
}

fn labels<'a>(matrix: &Matrix<'a>, rows: &[usize], axis: usize) -> HashSet<&'a str> {
    rows.iter().map(|row| matrix.rows[*row].stack.labels()[axis].1).collect()
}

/// The rows that have the same labels on all but the `ignored` axes.
fn grouped(
    before: &Matrix,
    after: &Matrix,
    rows: &RowIndexes,
    ignored: &[usize],
) -> Vec<RowIndexes> {
    let key = |row: &Row| {
        let labels = row.stack.labels().into_iter().enumerate();
        let kept = labels.filter(|(axis, _)| !ignored.contains(axis));
        kept.map(|(_, (_, label))| label.to_owned()).collect_vec()
    };
    let mut groups: BTreeMap<_, RowIndexes> = BTreeMap::new();
    for &row in &rows.0 {
        groups.entry(key(&before.rows[row])).or_default().0.push(row);
    }
    for &row in &rows.1 {
        groups.entry(key(&after.rows[row])).or_default().1.push(row);
    }
    groups.into_values().collect()
}

/// Whether two rows' nodes differ, and how many of their facts do. This pairs hosts that were merged
/// under one key.
fn distance(before: &Row, after: &Row) -> (bool, usize) {
    match (before.slots.values().flatten().next(), after.slots.values().flatten().next()) {
        (Some(a), Some(b)) => {
            (a.node_name() != b.node_name(), change::of_facts(&a.facts, &b.facts).len())
        }
        _ => (true, usize::MAX),
    }
}
