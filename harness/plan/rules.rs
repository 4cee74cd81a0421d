//! The documented rules that exclude a stack. Their figures are in `rules.toml`.

use std::sync::LazyLock;

use itertools::Itertools;
use serde::Deserialize;

use crate::binary::Arch;
use crate::support::Version;

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Rules {
    no_forward_compatibility: Vec<String>,
    generations: Vec<Generation>,
    releases: Vec<Release>,
}

#[derive(Deserialize)]
struct Generation {
    toolkit: Version,
    driver: Version,
    oldest: Arch,
}

#[derive(Deserialize)]
struct Release {
    toolkit: Version,
    branch: u32,
    newest: Option<Arch>,
}

static RULES: LazyLock<Rules> =
    LazyLock::new(|| toml::from_str(include_str!("rules.toml")).expect("the rules are tested"));

/// The toolkit releases that NVIDIA has made, as far as the rules know.
pub fn toolkit_releases() -> impl Iterator<Item = &'static Version> {
    RULES.releases.iter().map(|release| &release.toolkit)
}

/// What is known of a stack. A rule that needs something unknown does not apply.
#[derive(Clone, Debug, Default)]
pub struct Versions {
    pub toolkit: Option<Version>,
    /// Only the branch, for a series that is not resolved yet.
    pub driver: Option<Version>,
    pub driver_kind: DriverKind,
    pub module: Option<Version>,
    pub arch: Option<Arch>,
    pub gpu_model: String,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum DriverKind {
    /// No rule excuses a host whose own libraries do not fit its module.
    #[default]
    AsInstalled,
    /// It needs the module of its own version.
    Ordinary,
    /// With the module branches that it accepts, once its libcuda has been read.
    Forward(Option<Vec<u32>>),
}

impl Versions {
    /// The rule that keeps a program from this stack's GPU, by name and in words.
    pub fn rule_against(&self, is_ptx_only: bool) -> Option<String> {
        self.module_rule()
            .or_else(|| self.architecture_rule())
            .or_else(|| self.driver_rule())
            .or_else(|| self.ptx_rule().filter(|_| is_ptx_only))
    }

    fn generation(&self) -> Option<&'static Generation> {
        let toolkit = self.toolkit.as_ref()?;
        RULES.generations.iter().find(|generation| toolkit.is_in(&generation.toolkit))
    }

    fn release(&self) -> Option<&'static Release> {
        let toolkit = self.toolkit.as_ref()?;
        RULES.releases.iter().find(|release| toolkit.is_in(&release.toolkit))
    }

    fn module_rule(&self) -> Option<String> {
        let (driver, module) = (self.driver.as_ref()?, self.module.as_ref()?);
        let forward = |why: String| Some(format!("forward compatibility: {why}"));
        let is_consumer = RULES.no_forward_compatibility.iter().any(|n| self.gpu_model.contains(n));
        match &self.driver_kind {
            _ if module.is_in(driver) => None,
            DriverKind::AsInstalled => None,
            DriverKind::Ordinary => Some(format!(
                "kernel module: these libraries need a runner with module {driver}, and this one \
                 has {module}"
            )),
            DriverKind::Forward(_) if driver < module => forward(format!(
                "driver {driver} is older than the module, {module}; it needs a runner with an \
                 older one"
            )),
            DriverKind::Forward(Some(branches)) if !branches.contains(&module.major()) => {
                let branches = branches.iter().join(", ");
                forward(format!("driver {driver} needs a runner whose module is one of {branches}"))
            }
            DriverKind::Forward(_) if is_consumer => {
                forward(format!("it needs a data-centre GPU, which {} is not", self.gpu_model))
            }
            DriverKind::Forward(_) => None,
        }
    }

    fn architecture_rule(&self) -> Option<String> {
        let (toolkit, arch) = (self.toolkit.as_ref()?, self.arch?);
        let oldest = self.generation()?.oldest;
        let newest = self.release().and_then(|release| release.newest);
        let why = match newest {
            _ if arch < oldest => format!("starts at {oldest}"),
            Some(newest) if arch > newest && !newest.runs_on(arch) => format!("ends at {newest}"),
            _ => return None,
        };
        Some(format!("GPU architecture: toolkit {toolkit} {why}, and this GPU is {arch}"))
    }

    fn driver_rule(&self) -> Option<String> {
        let (toolkit, driver) = (self.toolkit.as_ref()?, self.driver.as_ref()?);
        let lowest = &self.generation()?.driver;
        (driver < lowest && !lowest.is_in(driver))
            .then(|| format!("minimum driver: toolkit {toolkit} needs {lowest}, not {driver}"))
    }

    fn ptx_rule(&self) -> Option<String> {
        let (Release { toolkit, branch, .. }, driver) = (self.release()?, self.driver.as_ref()?);
        (driver.major() < *branch).then(|| {
            format!("PTX newer than the driver: toolkit {toolkit} needs {branch}, not {driver}")
        })
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::DriverKind::*;
    use super::*;

    #[rstest]
    #[case("13.2", "580.178.04", AsInstalled, 90, false, None)]
    #[case("13.2", "580.178.04", AsInstalled, 90, true, Some("PTX newer"))]
    #[case("13.2", "595", Forward(None), 90, true, None)]
    #[case("13.0.88", "550.54.14", AsInstalled, 90, false, Some("minimum driver"))]
    #[case("13.0", "580.178.04", AsInstalled, 70, false, Some("GPU architecture"))]
    #[case("12.4", "580.178.04", AsInstalled, 100, false, Some("GPU architecture"))]
    #[case("11.4", "580.178.04", AsInstalled, 89, false, None)]
    #[case("12.4", "580.95.05", Forward(None), 90, false, Some("forward compatibility"))]
    #[case("12.4", "590.48.01", Forward(Some(vec![535])), 90, false, Some("forward compat"))]
    #[case("12.4", "550.163.01", Ordinary, 90, false, Some("kernel module"))]
    #[case("12.4", "580.178.04", Ordinary, 90, false, None)]
    #[case::unknown_release("13.9", "580.178.04", AsInstalled, 140, true, None)]
    #[case::unknown_generation("14.0", "580.178.04", AsInstalled, 50, true, None)]
    fn names_the_rule_on_module_580(
        #[case] toolkit: &str,
        #[case] driver: &str,
        #[case] driver_kind: DriverKind,
        #[case] arch: u32,
        #[case] is_ptx_only: bool,
        #[case] rule: Option<&str>,
    ) {
        let versions = Versions {
            toolkit: toolkit.parse().ok(),
            driver: driver.parse().ok(),
            module: "580.178.04".parse().ok(),
            arch: Some(Arch(arch)),
            gpu_model: "NVIDIA H100".into(),
            driver_kind,
        };
        match (versions.rule_against(is_ptx_only), rule) {
            (Some(found), Some(rule)) => assert!(found.starts_with(rule), "{found}"),
            (found, rule) => assert_eq!(found.as_deref(), rule),
        }
    }
}
