//! Decides which planned cells will not run.

use super::rules::Versions;
use crate::model::Outcome;
use crate::probe::Machine;
use crate::scenario::{Code, Scenario, Target};

/// Why a cell does not run.
#[derive(Clone, Debug)]
pub struct Excluded {
    /// `Skipped` or `Unsupported`.
    pub outcome: Outcome,
    pub reason: String,
}

/// Why `scenario` cannot run on this machine with these versions, if it cannot.
pub fn exclusion(machine: &Machine, versions: &Versions, scenario: &Scenario) -> Option<Excluded> {
    if !scenario.needs_gpu {
        return None;
    }
    let reason = match (versions.arch, scenario.needs_arch, &machine.grant) {
        (Some(arch), Some(needed), _) if arch < needed => format!("it needs {needed} or later"),
        _ if !machine.gpus.granted.is_empty() => return unsupported(versions, scenario),
        (_, _, Some(grant)) if machine.gpus.present > 0 => {
            format!("CUDA_VISIBLE_DEVICES={grant} grants no GPU")
        }
        (_, _, Some(grant)) => {
            format!("this host has no NVIDIA GPU (CUDA_VISIBLE_DEVICES={grant})")
        }
        _ => "this host has no NVIDIA GPU".to_owned(),
    };
    Some(Excluded { outcome: Outcome::Skipped, reason })
}

/// The documented rule that excludes the cell, if any. Rules about the toolkit concern what it
/// compiles, so they do not apply to a prebuilt program.
pub fn unsupported(versions: &Versions, scenario: &Scenario) -> Option<Excluded> {
    let rule = match &scenario.target {
        _ if !scenario.needs_gpu => None,
        Target::Compiled(recipe) => versions.rule_against(recipe.code == Code::Ptx),
        Target::Prebuilt { .. } => {
            Versions { toolkit: None, ..versions.clone() }.rule_against(false)
        }
    };
    rule.map(|reason| Excluded { outcome: Outcome::Unsupported, reason })
}
