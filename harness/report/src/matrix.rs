//! A run's cells laid out by stack and scenario. Stacks are in the order of their releases.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use itertools::Itertools;
use warpcheck_core::model::{Cell, CellKey, Facts, Outcome, Run, StackKey};
use warpcheck_core::support::{Version, text};

use super::ability::Ability;
use super::status::Status;
use super::undelivered;
use super::versions::{self, Label, axis_name};

pub struct Matrix<'a> {
    /// The labels that all stacks share. Empty labels are left out.
    pub shared: Vec<(&'static str, Label<'a>)>,
    /// The axes on which stacks differ, in their labels or in the versions that these came to.
    pub axes: Vec<&'static str>,
    pub scenarios: Vec<&'a str>,
    pub rows: Vec<Row<'a>>,
}

pub struct Row<'a> {
    pub stack: &'a StackKey,
    /// The stack's label on each of the matrix's `axes`.
    pub labels: Vec<Label<'a>>,
    /// Two merged hosts can have the same key. This is then the node or a fact that tells their rows apart.
    pub host: String,
    /// How many rows before this one have the same key.
    earlier_rows: usize,
    /// The planned cells, by index into the matrix's `scenarios`. A missing cell is `None`.
    pub slots: BTreeMap<usize, Option<&'a Cell>>,
}

impl Row<'_> {
    pub fn status(&self, column: usize) -> Status {
        self.slots.get(&column).map_or(Status::UNPLANNED, |slot| Status::of(*slot))
    }

    /// How many of the planned cells passed, such as `41/43`. The passes of host code would flatter
    /// a stack that debugged no kernel, so that gets words.
    pub fn passes(&self) -> String {
        if let Ability::Cannot(_) = Ability::of(self) {
            return "cannot debug".into();
        }
        let on_gpu = || self.slots.values().filter(|slot| slot.is_none_or(|cell| cell.needs_gpu));
        if on_gpu().count() > 0 && !on_gpu().flatten().any(|cell| cell.outcome().is_tested()) {
            return "no kernel ran".into();
        }
        let passed = self.slots.values().flatten().filter(|cell| cell.outcome() == Outcome::Pass);
        format!("{}/{}", passed.count(), self.slots.len())
    }

    /// An id for one of the row's cells, which no other cell of the run has.
    pub fn id(&self, scenario: &str) -> String {
        let id = CellKey { stack: self.stack.clone(), scenario: scenario.to_owned() }.id();
        if self.earlier_rows == 0 { id } else { format!("{id}-{}", self.earlier_rows + 1) }
    }

    /// The stack's labels, and its host if another row has the same labels.
    pub fn name(&self) -> String {
        match self.host.as_str() {
            "" => self.stack.to_string(),
            host => format!("{} on {host}", self.stack),
        }
    }
}

/// A cell and the index of its row.
#[derive(Clone, Copy)]
pub struct CellInRow<'a> {
    pub row: usize,
    pub cell: &'a Cell,
}

impl<'a> Matrix<'a> {
    pub fn of(run: &'a Run) -> Self {
        let missing = undelivered::cells(run);
        let entries = (run.cells.iter().map(|cell| (&cell.stack, &*cell.scenario, Some(cell))))
            .chain(missing.map(|key| (&key.stack, &*key.scenario, None)));
        let scenarios = entries.clone().map(|entry| entry.1).unique().sorted().collect_vec();
        let column: HashMap<_, _> = scenarios.iter().copied().zip(0..).collect();
        let by_stack = entries.map(|(stack, name, cell)| (stack, (column[name], cell)));
        let mut stacks = by_stack.into_group_map().into_iter().collect_vec();
        stacks.sort_by_cached_key(|(stack, _)| order(stack));

        let rows = stacks.into_iter().flat_map(|(stack, slots)| rows(stack, slots)).map(|row| {
            let versions = versions::of(row.slots.values().flatten().copied());
            (row, versions)
        });
        let (mut rows, versions): (Vec<_>, Vec<_>) = by_release(rows.collect()).unzip();
        let (mut shared, mut axes) = (Vec::new(), Vec::new());
        for (at, (axis, _)) in StackKey::default().labels().into_iter().enumerate() {
            let labels = rows.iter().zip(&versions).map(|(row, versions)| Label {
                text: row.stack.labels()[at].1,
                version: versions.get(axis).cloned(),
            });
            let labels = labels.collect_vec();
            match common_label(axis, &labels) {
                Some(label) => shared.extend((!label.text.is_empty()).then_some((axis, label))),
                None if labels.is_empty() => {}
                None => {
                    axes.push(axis);
                    rows.iter_mut().zip(labels).for_each(|(row, label)| row.labels.push(label));
                }
            }
        }
        Self { shared, axes, scenarios, rows }
    }

    pub fn shared_labels(&self) -> String {
        self.shared.iter().map(|(axis, label)| format!("{axis}={label}")).join(" ")
    }

    /// [`shared_labels`](Self::shared_labels) without those that are the defaults.
    pub fn notable_labels(&self) -> String {
        let usual = [StackKey::NONE, "minimal", "container", "auto"];
        let notable = self.shared.iter().filter(|(_, label)| !usual.contains(&label.text));
        notable.map(|(axis, label)| format!("{axis}={label}")).join(" ")
    }

    pub fn id(&self, placed: CellInRow) -> String {
        self.rows[placed.row].id(&placed.cell.scenario)
    }

    /// Every cell that has a result, row by row.
    pub fn cells(&self) -> impl Iterator<Item = CellInRow<'a>> {
        let rows = self.rows.iter().enumerate();
        rows.flat_map(|(row, of)| {
            of.slots.values().flatten().map(move |cell| CellInRow { row, cell })
        })
    }

    /// The row and scenario of each cell that has no result.
    pub fn missing(&self) -> impl Iterator<Item = (usize, &'a str)> {
        self.rows.iter().enumerate().flat_map(move |(row, of)| {
            let empty = of.slots.iter().filter(|(_, cell)| cell.is_none());
            empty.map(move |(column, _)| (row, self.scenarios[*column]))
        })
    }

    /// Where some cells are, such as `6 cells on stacks 3-4, with driver compat:595.45.04`. `cells`
    /// gives the row of each. The toolkit is named only if the cells used it.
    pub fn scope(&self, cells: impl IntoIterator<Item = usize>, used_toolkit: bool) -> String {
        let cells = cells.into_iter().collect_vec();
        let amount = text::count(cells.len(), "cell");
        match self.rows.len() {
            1 => amount,
            _ => format!("{amount} on {}", self.place(&BTreeSet::from_iter(cells), used_toolkit)),
        }
    }

    /// Some stacks by their numbers, and by what they have in common and some others lack.
    pub fn place(&self, rows: &BTreeSet<usize>, used_toolkit: bool) -> String {
        if rows.len() == self.rows.len() {
            return format!("all {} stacks", rows.len());
        }
        let noun = if rows.len() == 1 { "stack" } else { "stacks" };
        let place = format!("{noun} {}", text::ranges(rows.iter().map(|row| row + 1)));
        let common = self.axes.iter().enumerate().filter_map(|(at, axis)| {
            let releases = rows.iter().map(|row| self.rows[*row].labels[at].release());
            let release = releases.dedup().exactly_one().ok()?;
            let narrows = self.rows.iter().any(|row| row.labels[at].release() != release);
            (narrows && !release.is_empty() && (used_toolkit || *axis != "toolkit"))
                .then(|| format!("{} {release}", axis_name(axis)))
        });
        match common.collect_vec().join(", ").as_str() {
            "" => place,
            common => format!("{place}, with {common}"),
        }
    }

    /// The label of the stack in `row` on `axis`, unless it is empty on all stacks.
    pub fn label(&self, row: usize, axis: &str) -> Option<&Label<'a>> {
        let own = self.axes.iter().position(|it| *it == axis).map(|at| &self.rows[row].labels[at]);
        own.or_else(|| self.shared.iter().find(|(name, _)| *name == axis).map(|(_, label)| label))
    }

    /// Such as `cuda-gdb 12.9.79, nvcc 12.4.131`.
    pub fn releases(&self, row: usize, axes: &[&str]) -> String {
        let named = |axis: &&str| {
            let label = self.label(row, axis).filter(|label| !label.text.is_empty())?;
            Some(format!("{} {}", axis_name(axis), label.release()))
        };
        axes.iter().filter_map(named).join(", ")
    }
}

type Versions = BTreeMap<&'static str, String>;

/// Sorts each machine's stacks by the release of the driver, then of the debugger, and then of the
/// toolkit. Stacks with the same releases keep their order.
fn by_release(rows: Vec<(Row, Versions)>) -> impl Iterator<Item = (Row, Versions)> {
    // A stack that ran nothing on the GPU has the driver that its neighbours recorded.
    let machine =
        |stack: &StackKey| (stack.runner.clone(), stack.arch.clone(), stack.driver.clone());
    let recorded =
        rows.iter().filter_map(|(row, it)| Some((machine(row.stack), it.get("driver")?.clone())));
    let drivers: HashMap<_, _> = recorded.collect();
    rows.into_iter().sorted_by_cached_key(move |(row, versions)| {
        let stack = row.stack;
        let release = |version: Option<&String>, label: &str| {
            let named = || label.rsplit(':').next()?.parse::<Version>().ok();
            version.and_then(|it| it.split(' ').next()?.parse().ok()).or_else(named)
        };
        let toolkit = release(versions.get("toolkit"), &stack.toolkit);
        let own = toolkit.clone().filter(|_| stack.debugger == "toolkit");
        let debugger = release(versions.get("debugger"), &stack.debugger).or(own);
        let driver = versions.get("driver").or(drivers.get(&machine(stack)));
        let hardware = (stack.is_stored(), natural(&stack.runner), natural(&stack.arch));
        (hardware, release(driver, &stack.driver), natural(&stack.driver), debugger, toolkit)
    })
}

/// The label and version that all stacks have on an axis, if they agree.
fn common_label<'a>(axis: &str, labels: &[Label<'a>]) -> Option<Label<'a>> {
    let text = labels.iter().map(|label| label.text).all_equal_value().ok()?;
    // A stack that ran nothing on the GPU recorded neither its model nor its driver.
    let counts =
        |version: &Option<&String>| version.is_some() || !["arch", "driver"].contains(&axis);
    let versions = labels.iter().map(|label| label.version.as_ref()).filter(counts);
    let version = versions.dedup().at_most_one().ok()?.flatten().cloned();
    Some(Label { text, version })
}

/// Sorts 12.9 before 12.10, and the default labels, such as `host`, before all others.
pub fn order(stack: &StackKey) -> impl Ord + use<> {
    stack.labels().map(|(_, label)| natural(label))
}

fn natural(label: &str) -> impl Ord + use<> {
    let runs = label.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
    let part = |run: &[u8]| (if run[0].is_ascii_digit() { run.len() } else { 0 }, run.to_vec());
    (!matches!(label, "" | "host" | "toolkit" | "minimal"), runs.map(part).collect_vec())
}

/// The stack's row. If a scenario has several results under this key, there is a row for each host.
fn rows<'a>(stack: &'a StackKey, slots: Vec<(usize, Option<&'a Cell>)>) -> Vec<Row<'a>> {
    let row =
        |slots, host, earlier_rows| Row { stack, labels: Vec::new(), host, earlier_rows, slots };
    if slots.iter().map(|(column, _)| column).all_unique() {
        return vec![row(slots.into_iter().collect(), String::new(), 0)];
    }

    let mut hosts: Vec<(RecordedFacts, BTreeMap<_, _>)> = Vec::new();
    for (column, cell) in slots {
        let facts = cell.map(recorded).unwrap_or_default();
        let agrees = |host: &RecordedFacts| {
            facts.iter().all(|(k, v)| host.get(k).is_none_or(|its| its == v))
        };
        match hosts.iter_mut().find(|(host, cells)| !cells.contains_key(&column) && agrees(host)) {
            Some((host, cells)) => {
                host.extend(facts);
                cells.insert(column, cell);
            }
            None => hosts.push((facts, BTreeMap::from([(column, cell)]))),
        }
    }
    let differs = |name: &&str| !hosts.iter().map(|(facts, _)| facts.get(name)).all_equal();
    let names = Facts::default().all().into_iter().map(|(name, _)| name).collect_vec();
    let distinct_fact = [NODE, GPU].into_iter().chain(names).find(differs);
    let host = |facts: &RecordedFacts| {
        distinct_fact.and_then(|name| facts.get(name).copied()).unwrap_or("").into()
    };
    hosts
        .into_iter()
        .zip(0..)
        .map(|((facts, cells), earlier_rows)| row(cells, host(&facts), earlier_rows))
        .collect()
}

type RecordedFacts<'a> = BTreeMap<&'static str, &'a str>;

const NODE: &str = "node";
const GPU: &str = "gpu";

fn recorded(cell: &Cell) -> RecordedFacts<'_> {
    let gpu = cell.node.as_ref().and_then(|node| node.gpu.as_deref());
    let all = cell.facts.all().into_iter().chain([(NODE, cell.node_name()), (GPU, gpu)]);
    all.filter_map(|(name, value)| Some((name, value?))).collect()
}
