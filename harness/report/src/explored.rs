//! The tables that only a run of `explore` has: its rates of values, and the defects that it found.

use std::collections::BTreeMap;

use itertools::{Itertools, chain};
use warpcheck_core::model::{Cell, FoundDefect, Run, Tally};
use warpcheck_verdict::defects::Part;

pub struct Table {
    pub title: &'static str,
    pub head: Vec<String>,
    pub rows: Vec<Vec<String>>,
}

pub const BY_KIND: &str = "Values by kind";

/// There are none for an ordinary run.
pub fn tables(run: &Run) -> Vec<Table> {
    let found = Table {
        title: "Defects found",
        head: ["Reproducer", "Blame", "Known as", "Lines"].map(String::from).into(),
        rows: run.defects.iter().flatten().map(row).collect(),
    };
    let by_kind = tallies(run, |_, kind| kind.to_owned());
    let by_kind = rates(BY_KIND, &["Kind"], by_kind.map(|(kind, all)| (vec![kind], all)));
    [found, by_release(run), by_kind].into_iter().filter(|table| !table.rows.is_empty()).collect()
}

pub fn by_release(run: &Run) -> Table {
    let releases = |cell: &Cell, _: &str| {
        [Part::Debugger, Part::Compiler].map(|part| part.release_in(&cell.facts).0)
    };
    let groups = tallies(run, releases).map(|(releases, tallies)| {
        (releases.map(|it| it.map_or("unknown".into(), |it| it.to_string())).into(), tallies)
    });
    rates("Values by release", &["cuda-gdb", "nvcc"], groups)
}

/// `key` gets a cell and a kind of value.
fn tallies<K: Ord>(
    run: &Run,
    key: impl Fn(&Cell, &str) -> K,
) -> impl Iterator<Item = (K, Vec<Tally>)> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for cell in &run.cells {
        for (kind, tally) in cell.explored.iter().flat_map(|explored| &explored.values) {
            groups.entry(key(cell, kind)).or_default().push(*tally);
        }
    }
    groups.into_iter()
}

fn row(defect: &FoundDefect) -> Vec<String> {
    let known = defect.known.clone().unwrap_or("NEW".into());
    vec![defect.reproducer.clone(), defect.blame.to_string(), known, defect.lines.to_string()]
}

fn rates(
    title: &'static str,
    keys: &[&str],
    groups: impl Iterator<Item = (Vec<String>, Vec<Tally>)>,
) -> Table {
    let row = |(key, tallies): (Vec<String>, Vec<Tally>)| {
        let Tally { right, wrong, unavailable } = tallies.into_iter().sum();
        let counts = [right, unavailable, wrong].map(|count| count as f64);
        let total = counts.iter().sum::<f64>().max(1.0);
        chain(key, counts.map(|count| format!("{count} ({:.2}%)", 100.0 * count / total))).collect()
    };
    let head = chain(keys, &["Right", "Unavailable", "Wrong"]).copied().map_into().collect();
    Table { title, head, rows: groups.map(row).collect() }
}

#[cfg(test)]
mod tests {
    use warpcheck_core::model::{Explored, StoredCell};

    use super::*;
    use crate::sample;

    #[test]
    fn each_value_counts_under_its_release_and_under_its_kind() {
        let cell = |debugger: &str, kind: &str, right, wrong| {
            let mut cell = StoredCell::from(sample::pass("host", "13.2", "seed-1"));
            (cell.facts.debugger_version, cell.facts.toolkit_version) =
                (Some(debugger.into()), None);
            let cell = Cell::from(cell);
            let values = [(kind.into(), Tally { right, wrong, unavailable: 0 })].into();
            Cell::from(StoredCell {
                explored: Some(Explored { values, ..Explored::default() }),
                ..cell.into()
            })
        };
        let cells = vec![
            cell("12.10", "bool", 2, 1),
            cell("12.10", "enum", 1, 0),
            cell("12.9", "bool", 5, 0),
        ];
        let rows = tables(&sample::run(cells)).into_iter().flat_map(|table| table.rows);
        let expected = [
            "12.9 unknown 5 (100.00%) 0 (0.00%) 0 (0.00%)",
            "12.10 unknown 3 (75.00%) 0 (0.00%) 1 (25.00%)",
            "bool 7 (87.50%) 0 (0.00%) 1 (12.50%)",
            "enum 1 (100.00%) 0 (0.00%) 0 (0.00%)",
        ];
        assert_eq!(rows.map(|row| row.join(" ")).collect_vec(), expected);
        assert!(tables(&sample::mixed()).is_empty());
    }
}
