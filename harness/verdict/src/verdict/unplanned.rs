//! Finds the passes of the baseline that a matrix has no cell for. No cell would be judged against
//! them, so without this a deleted scenario or a vanished engine would leave a run green.

use itertools::Itertools;
use warpcheck_core::config::{SandboxKind, WILDCARDS, glob_matches};
use warpcheck_core::model::{Outcome, StackKey, Unplanned};

use super::baseline::{Baseline, Rule};
use super::entry::Entry;
use crate::plan::Plan;

impl Baseline {
    /// A run answers for the passes of its own runner and sandbox. If it `fell_back` to the host,
    /// it also answers for those of the containers that it was meant to use.
    pub fn unplanned(&self, plan: &Plan, fell_back: bool) -> Vec<Unplanned> {
        let Some((own, _)) = plan.whole.first().filter(|_| !plan.is_filtered) else {
            return Vec::new();
        };
        let is_own = |entry: &Entry| {
            let is_in = |sandbox: &str| glob_matches(entry.when.glob("sandbox"), sandbox);
            glob_matches(entry.when.glob("runner"), &own.runner)
                && (is_in(&own.sandbox) || fell_back && is_in(&SandboxKind::Container.to_string()))
        };
        // A runner that the baseline has never seen may be one of the others under a new name.
        let is_stranger = !self.entries.iter().map(|entry| entry.get_ref()).any(|entry| {
            is_own(entry) && (entry.outcome == Outcome::Pass || entry.when.glob("runner") != "*")
        });
        let is_shared = self.has_other_runners(&[own.runner.as_str()].into());

        let rules = self.rules.iter().zip(self.planned_rules(plan));
        let lost = rules.filter(|(rule, is_planned)| !is_planned && self.holds_pass(rule));
        let lost = lost.filter(|(rule, _)| is_stranger || is_own(self.entry(rule)));
        // A host with a GPU gets no stored stacks by default, and may share its baseline with one
        // that does.
        let has_stored = plan.whole.iter().any(|(stack, _)| stack.is_stored());
        let lost = lost.filter(|(rule, _)| has_stored || !self.entry(rule).is_of_stored_stops());
        let unplanned = lost.map(|(rule, _)| {
            let cell = self.key_of(rule);
            let serves_others = is_shared && cell.stack.runner.contains(WILDCARDS);
            let has_lost_gpu = !own.has_gpu() && !glob_matches(&cell.stack.arch, StackKey::NONE);
            Unplanned { is_retired: !(is_stranger || serves_others || has_lost_gpu), cell }
        });
        unplanned.unique().collect()
    }

    /// For each rule, whether some cell of the plan's shards will be judged against it.
    fn planned_rules(&self, plan: &Plan) -> Vec<bool> {
        let mut is_planned = vec![false; self.rules.len()];
        for (stack, scenarios) in &plan.whole {
            for scenario in scenarios {
                for position in self.possible_rules(stack, &scenario.name) {
                    // Where the GPU has vanished, a skipped cell stands in for each architecture.
                    let arch = self.entry(&self.rules[position]).when.glob("arch");
                    is_planned[position] |= scenario.needs_gpu || glob_matches(arch, &stack.arch);
                }
            }
        }
        is_planned
    }

    /// An entry such as "every toolkit `11.*` passes" names no cell, and is only reported as stale.
    fn holds_pass(&self, rule: &Rule) -> bool {
        let entry = self.entry(rule);
        let has_wildcard = entry.when.0.values().any(|it| it != "*" && it.contains(WILDCARDS));
        let names_scenarios = entry.lists_scenarios() || entry.when.glob("scenario") != "*";
        entry.outcome == Outcome::Pass && (names_scenarios || !has_wildcard)
    }
}
