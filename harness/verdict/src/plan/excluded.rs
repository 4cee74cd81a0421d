//! Decides which planned cells will not run.

use warpcheck_core::model::Outcome;
use warpcheck_core::probe::Machine;
use warpcheck_session::scenario::{Code, Scenario, Target};

use super::rules::Versions;

/// Why a cell does not run.
#[derive(Clone, Debug)]
pub struct Excluded {
    /// `Skipped` or `Unsupported`.
    pub outcome: Outcome,
    pub reason: String,
}

/// Why `scenario` cannot run on this machine with these versions, if it cannot.
pub fn exclusion(machine: &Machine, versions: &Versions, scenario: &Scenario) -> Option<Excluded> {
    let reason = match &machine.grant {
        _ if !scenario.needs_gpu || !machine.gpus.granted.is_empty() => {
            return unsupported(versions, scenario);
        }
        _ if machine.gpus.lacks_mig_instance => "MIG mode is on, with no instance".to_owned(),
        Some(grant) if machine.gpus.present > 0 => {
            format!("CUDA_VISIBLE_DEVICES={grant} grants no GPU")
        }
        Some(grant) => format!("this host has no NVIDIA GPU (CUDA_VISIBLE_DEVICES={grant})"),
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
        Target::Project(own) if own.build.is_some() => versions.rule_against(false),
        Target::Prebuilt { .. } | Target::Project(_) => {
            Versions { toolkit: None, ..versions.clone() }.rule_against(false)
        }
    };
    let rule = rule.or_else(|| missing_feature(versions, scenario));
    rule.map(|reason| Excluded { outcome: Outcome::Unsupported, reason })
}

/// The rule that the scenario itself states with `needs`.
pub fn missing_feature(versions: &Versions, scenario: &Scenario) -> Option<String> {
    let why = match (versions.arch, scenario.needs_arch) {
        (Some(arch), Some(needed)) if scenario.needs_gpu && arch < needed => {
            format!("it needs {needed} or later, not {arch}")
        }
        _ => versions.releases().shortfall(&scenario.needs_releases)?,
    };
    Some(format!("feature: {why}"))
}

#[cfg(test)]
mod tests {
    use rstest::rstest;
    use warpcheck_core::binary::Arch;
    use warpcheck_core::support::Document;

    use super::*;

    #[rstest]
    #[case("debugger = '12.9'", Some("feature: it needs debugger 12.9 or later, not 12.4.127"))]
    #[case("debugger = '12.4'", None)]
    #[case("arch = 'sm_90'", Some("feature: it needs sm_90 or later, not sm_80"))]
    #[case::not_known_yet("toolkit = '13.0'", None)]
    fn a_scenario_is_unsupported_where_its_feature_is_lacking(
        #[case] needs: &str,
        #[case] rule: Option<&str>,
    ) {
        let steps = "[{ run = true, stops = { on = 'device' } }, { print = 'i', is = 1 }]";
        let text = format!("program = 'p'\nneeds.{needs}\nsteps = {steps}");
        let document = Document { name: "s.toml".into(), text };
        let scenario = Scenario::parse(document, &|_| Ok(String::new())).unwrap();
        let (debugger, arch) = ("12.4.127".parse().ok(), Some(Arch(80)));
        let excluded = unsupported(&Versions { debugger, arch, ..Versions::default() }, &scenario);
        assert_eq!(excluded.map(|it| it.reason).as_deref(), rule);
    }
}
