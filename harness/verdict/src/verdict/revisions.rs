//! The baseline's list of which revision of each user's scenario was accepted, and with which tools.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde::Deserialize;
use toml_edit::{InlineTable, Value};
use warpcheck_core::model::{Cell, CellKey, Outcome, SincePass};

/// One item of the baseline's `revisions`.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AcceptedRevision {
    /// The cell's [`CellKey::id`].
    cell: String,
    outcome: Outcome,
    scenario: String,
    tools: String,
}

impl AcceptedRevision {
    fn of(cell: &Cell) -> Option<Self> {
        let revision = cell.revision.clone()?;
        Some(Self {
            cell: cell.key().id(),
            outcome: cell.outcome(),
            scenario: revision.scenario,
            tools: revision.tools?,
        })
    }

    fn to_value(&self) -> Value {
        let outcome = self.outcome.to_string();
        let fields = [
            ("cell", &self.cell),
            ("outcome", &outcome),
            ("scenario", &self.scenario),
            ("tools", &self.tools),
        ];
        InlineTable::from_iter(fields).into()
    }
}

#[derive(Debug, Default, PartialEq)]
pub struct Revisions {
    by_cell: BTreeMap<String, AcceptedRevision>,
    /// The tools with which each revision of a scenario has passed.
    passes: HashMap<String, HashSet<String>>,
}

impl FromIterator<AcceptedRevision> for Revisions {
    /// Of several items for one cell, the last counts.
    fn from_iter<I: IntoIterator<Item = AcceptedRevision>>(items: I) -> Self {
        let by_cell: BTreeMap<_, _> = items.into_iter().map(|it| (it.cell.clone(), it)).collect();
        let mut passes: HashMap<_, HashSet<_>> = HashMap::new();
        for pass in by_cell.values().filter(|it| it.outcome == Outcome::Pass) {
            passes.entry(pass.scenario.clone()).or_default().insert(pass.tools.clone());
        }
        Self { by_cell, passes }
    }
}

impl Revisions {
    /// What differs between `cell` and the passes of its scenario that were accepted.
    pub fn since_pass(&self, cell: &Cell) -> SincePass {
        let Some(now) = AcceptedRevision::of(cell) else { return SincePass::Unrecorded };
        match self.passes.get(&now.scenario) {
            Some(tools) if tools.contains(&now.tools) => SincePass::Nothing,
            Some(_) => SincePass::Tools,
            None if self.is_edited(cell) => SincePass::Scenario,
            None => SincePass::Unrecorded,
        }
    }

    /// Whether this very cell was accepted with another revision of its scenario.
    pub fn is_edited(&self, cell: &Cell) -> bool {
        let both = self.by_cell.get(&cell.key().id()).zip(cell.scenario_revision());
        both.is_some_and(|(accepted, now)| accepted.scenario != now)
    }

    /// The list once `cells` have been accepted, and the passes of `dropped` have gone.
    pub fn updated(&self, cells: &[&Cell], dropped: &[CellKey]) -> Self {
        let replaced =
            cells.iter().filter(|cell| cell.is_users_scenario).map(|cell| cell.key().id());
        let gone: HashSet<_> = dropped.iter().map(CellKey::id).chain(replaced).collect();
        let kept = self.by_cell.values().filter(|it| !gone.contains(&it.cell)).cloned();
        kept.chain(cells.iter().filter_map(|cell| AcceptedRevision::of(cell))).collect()
    }

    pub fn to_values(&self) -> Vec<Value> {
        self.by_cell.values().map(AcceptedRevision::to_value).collect()
    }
}
