//! Works out which entries must change so that the baseline records some cells' results.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use itertools::Itertools;
use toml_edit::{InlineTable, Table};
use warpcheck_core::catalogue::Cause;
use warpcheck_core::config::{Pattern, WILDCARDS};
use warpcheck_core::model::{Cell, Outcome, StackKey};
use warpcheck_core::support::Result;

use super::baseline::Baseline;
use super::edit::{self, ListChange};
use super::entry::Entry;

/// What an entry that `accept` writes says about a cell.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Record<'a> {
    outcome: Outcome,
    cause: Option<Cause>,
    checks: BTreeSet<&'a str>,
    reason: Option<String>,
    way: Option<&'a str>,
}

impl<'a> Record<'a> {
    pub fn of(cell: &'a Cell) -> Self {
        let is_failure = cell.outcome().is_failure();
        let cause = is_failure.then(|| cell.cause().unwrap_or(Cause::Unknown));
        let has_only_reason = cause == Some(Cause::Unknown) && cell.failed_checks().is_empty();
        Self {
            outcome: cell.outcome(),
            cause,
            reason: has_only_reason.then(|| glob_for(cell.reason().unwrap_or_default())),
            checks: cell
                .failed_checks()
                .iter()
                .filter(|_| is_failure)
                .map(String::as_str)
                .collect(),
            way: cell.facts.gpu_way.as_deref(),
        }
    }

    fn of_entry(entry: &'a Entry) -> Self {
        let checks = entry.checks.iter().flat_map(|checks| &checks.0).map(String::as_str).collect();
        let (reason, way) = (entry.reason.clone(), entry.way.as_deref());
        Self { outcome: entry.outcome, cause: entry.cause, checks, reason, way }
    }

    /// Whether a cell with this record can be listed in `entry`.
    fn belongs_in(&self, entry: &Entry) -> bool {
        let own = Record::of_entry(entry);
        let way = own.way.and(self.way).or(own.way);
        !entry.flaky && own == Record { way, ..self.clone() }
    }

    fn to_table(&self, stack: &StackKey, scenarios: BTreeSet<&str>) -> Table {
        let mut table = Table::new();
        table["when"] = InlineTable::from_iter(stack.labels()).into();
        table["outcome"] = self.outcome.to_string().into();
        table.extend(self.cause.map(|cause| ("cause", cause.to_string())));
        if !self.checks.is_empty() {
            table["checks"] = edit::list(self.checks.iter().copied());
        }
        table.extend(self.reason.as_ref().map(|reason| ("reason", reason)));
        table.extend(self.way.map(|way| ("way", way)));
        table["scenarios"] = edit::list(scenarios);
        table
    }
}

/// `reason` with a wildcard for each word that differs between two runs of one failure, such as a
/// path, an address or a process id, and for each word that has been redacted.
fn glob_for(reason: &str) -> String {
    let varies = |word: &str| {
        ["/", "<", "0x", "SECRET", "VALUE"].iter().any(|sign| word.contains(sign))
            || word.contains(WILDCARDS)
            || word.chars().filter(char::is_ascii_digit).count() > 3
    };
    reason.split(' ').map(|word| if varies(word) { "*" } else { word }).join(" ")
}

/// Whether the baseline already says what `cell` did, or a known defect does. An entry would hide
/// that a defect has outlived its releases, and a recorded pass would trip over one that comes and goes.
pub fn is_recorded(baseline: &Baseline, cell: &Cell) -> bool {
    let is_of_defect = cell.defect().is_some() || cell.known_flaky() && cell.baseline().is_none();
    baseline.entry_for(cell).map_or(is_of_defect, |entry| {
        // A check that passes again must leave the list, or its next failure would be excused.
        // An entry that the user wrote for several stacks may list the checks of all of them.
        let lists_too_many = entry.checks.is_some()
            && Record::of_entry(entry).checks != Record::of(cell).checks
            && is_for_one_stack(entry, &cell.stack);
        // An earlier release wrote no reason, and so excused any other failure too.
        let lacks_reason = entry.reason.is_none()
            && Record::of(cell).reason.is_some()
            && is_for_one_stack(entry, &cell.stack)
            && !entry.flaky;
        let is_lucky = entry.flaky && cell.outcome() == Outcome::Pass;
        (is_lucky || entry.describes(cell) && !lists_too_many && !lacks_reason)
            && entry.changed_way(cell).is_none()
    })
}

fn is_for_one_stack(entry: &Entry, stack: &StackKey) -> bool {
    entry.lists_scenarios() && entry.when == Pattern::exactly(stack)
}

/// The baseline's text, with each of `cells` moved into an entry of its stack that records its
/// result, and without the rules at the positions `dropped`.
pub fn rewrite(baseline: &Baseline, cells: &[&Cell], dropped: &[usize]) -> Result<String> {
    let mut changes = baseline.entries.iter().map(|_| ListChange::default()).collect_vec();
    for rule in dropped.iter().map(|position| &baseline.rules[*position]) {
        changes[rule.entry].removed.insert(rule.scenario.to_ascii_lowercase());
    }
    let mut groups: BTreeMap<(&StackKey, Record), BTreeSet<&str>> = BTreeMap::new();
    for cell in cells {
        groups.entry((&cell.stack, Record::of(cell))).or_default().insert(&cell.scenario);
        for position in baseline.possible_rules(&cell.stack, &cell.scenario) {
            let rule = &baseline.rules[position];
            if is_for_one_stack(baseline.entry(rule), &cell.stack) {
                changes[rule.entry].removed.insert(cell.scenario.to_ascii_lowercase());
            }
        }
    }
    let entries = baseline.entries.iter().map(|entry| entry.get_ref()).enumerate();
    let listing = entries.filter(|(_, entry)| entry.lists_scenarios());
    let by_stack: HashMap<_, _> = listing.into_group_map_by(|(_, entry)| &entry.when);
    let mut new_entries = Vec::new();
    for ((stack, record), scenarios) in groups {
        let mut of_stack = by_stack.get(&Pattern::exactly(stack)).into_iter().flatten();
        match of_stack.rfind(|(_, entry)| record.belongs_in(entry)) {
            Some((position, _)) => changes[*position].added.extend(scenarios),
            None => new_entries.push(record.to_table(stack, scenarios)),
        }
    }
    edit::apply(baseline, &changes, new_entries)
}
