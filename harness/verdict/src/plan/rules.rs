//! The rules that exclude a stack which NVIDIA documents as unsupported.

use warpcheck_core::binary::Arch;
use warpcheck_core::catalogue::releases::{self, FACTS};
use warpcheck_core::support::Version;
use warpcheck_session::scenario::Releases;

/// The toolkit releases that the catalogue lists.
pub fn toolkit_releases() -> impl Iterator<Item = &'static Version> {
    FACTS.releases.iter().map(|release| &release.toolkit)
}

/// What is known of a stack. A rule that needs something unknown does not apply.
#[derive(Clone, Debug, Default)]
pub struct Versions {
    pub debugger: Option<Version>,
    pub toolkit: Option<Version>,
    /// This is only the branch if the version has not been resolved yet.
    pub driver: Option<Version>,
    /// The newest release of CUDA that the driver says it is for.
    pub cuda: Option<Version>,
    pub driver_kind: DriverKind,
    pub module: Option<Version>,
    pub arch: Option<Arch>,
    pub gpu_model: String,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum DriverKind {
    /// The host's own driver. If it does not fit the kernel module, that is a failure.
    #[default]
    AsInstalled,
    /// A driver that needs the kernel module of its own version.
    Ordinary,
    /// A forward-compatibility driver, with the module branches that it accepts once its libcuda
    /// has been read.
    Forward(Option<Vec<u32>>),
}

impl Versions {
    pub fn releases(&self) -> Releases {
        let Self { debugger, toolkit, driver, .. } = self.clone();
        Releases { debugger, toolkit, driver }
    }
    /// The name and the explanation of a rule by which no program can run on this stack's GPU.
    pub fn rule_against(&self, is_ptx_only: bool) -> Option<String> {
        self.module_rule()
            .or_else(|| self.architecture_rule())
            .or_else(|| self.driver_rule())
            .or_else(|| self.ptx_rule().filter(|_| is_ptx_only))
    }

    /// The toolkit to add if no default one can run on this stack's GPU and driver.
    pub fn spare_toolkit(&self) -> Option<&'static Version> {
        let fits = |toolkit: &&Version| {
            let versions = Self { toolkit: Some((*toolkit).clone()), ..self.clone() };
            versions.rule_against(false).is_none()
        };
        let needs_spare = !FACTS.default_toolkits.iter().any(|toolkit| fits(&toolkit));
        FACTS.spare_toolkits.iter().filter(|_| needs_spare).find(fits)
    }

    fn module_rule(&self) -> Option<String> {
        let (driver, module) = (self.driver.as_ref()?, self.module.as_ref()?);
        let is_consumer = FACTS.no_forward_compatibility.iter().any(|n| self.gpu_model.contains(n));
        match &self.driver_kind {
            _ if module.is_in(driver) => None,
            DriverKind::AsInstalled => None,
            DriverKind::Ordinary => Some(format!(
                "kernel module: these libraries need a runner with module {driver}, and this one \
                 has {module}"
            )),
            DriverKind::Forward(accepted) => {
                let consumer_gpu = is_consumer.then(|| {
                    format!("it needs a data-centre GPU, and this one is {}", self.gpu_model)
                });
                let why = releases::forward_conflict(driver, module, accepted.as_deref());
                why.or(consumer_gpu).map(|why| format!("forward compatibility: {why}"))
            }
        }
    }

    fn architecture_rule(&self) -> Option<String> {
        let (toolkit, arch) = (self.toolkit.as_ref()?, self.arch?);
        let oldest = releases::generation(toolkit)?.oldest;
        let newest = releases::release(toolkit).and_then(|release| release.newest);
        // A later GPU of the same generation runs the code for an earlier one.
        let serves = |newest: Arch| newest.generation() == arch.generation() && !arch.is_tegra();
        let why = match newest {
            _ if arch < oldest => format!("starts at {oldest}"),
            Some(newest) if arch > newest && !serves(newest) => format!("ends at {newest}"),
            _ => return None,
        };
        Some(format!("GPU architecture: toolkit {toolkit} {why}, and this GPU is {arch}"))
    }

    /// Programs run on every driver of their toolkit's generation, and on later ones.
    fn driver_rule(&self) -> Option<String> {
        let toolkit = self.toolkit.as_ref()?;
        let generation = toolkit.major();
        let needs = match (&self.cuda, &self.driver) {
            (Some(cuda), _) if cuda.major() >= generation => return None,
            (Some(cuda), _) => match releases::generation(toolkit).zip(self.driver.as_ref()) {
                Some((listed, driver)) => format!("{}, not {driver}", listed.driver),
                None => format!("one for CUDA {generation}, not {cuda}"),
            },
            (None, Some(driver)) if releases::generation(toolkit).is_some() => {
                format!("{}, not {driver}", releases::unmet_minimum_driver(toolkit, driver)?)
            }
            // A new generation comes with a new branch.
            (None, Some(driver)) => {
                let last = releases::branch_for_ptx(toolkit).filter(|it| driver.major() <= *it)?;
                format!("a branch after {last}, not {driver}")
            }
            (None, None) => return None,
        };
        Some(format!("minimum driver: toolkit {toolkit} needs {needs}"))
    }

    fn ptx_rule(&self) -> Option<String> {
        let toolkit = self.toolkit.as_ref()?.series();
        let needs = match &self.cuda {
            Some(cuda) if *cuda >= toolkit => return None,
            Some(cuda) => format!("a driver for CUDA {toolkit}, not {cuda}"),
            None => {
                let (branch, driver) = (releases::branch_for_ptx(&toolkit)?, self.driver.as_ref()?);
                (driver.major() < branch).then(|| format!("{branch}, not {driver}"))?
            }
        };
        Some(format!("PTX newer than the driver: toolkit {toolkit} needs {needs}"))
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
    #[case("11.1", "580.178.04", AsInstalled, 87, false, Some("GPU architecture"))]
    #[case("12.4", "580.95.05", Forward(None), 90, false, Some("forward compatibility"))]
    #[case("12.4", "590.48.01", Forward(Some(vec![535])), 90, false, Some("forward compat"))]
    #[case("12.4", "550.163.01", Ordinary, 90, false, Some("kernel module"))]
    #[case("12.4", "580.178.04", Ordinary, 90, false, None)]
    #[case::unknown_release("13.9", "580.178.04", AsInstalled, 140, false, None)]
    #[case::unknown_ptx("13.9", "580.178.04", AsInstalled, 90, true, Some("PTX newer"))]
    #[case::unknown_generation("14.0", "580.178.04", AsInstalled, 90, false, Some("minimum dr"))]
    #[case::unknown_driver("14.0", "900.1", AsInstalled, 50, true, None)]
    fn names_the_rule_on_module_580(
        #[case] toolkit: &str,
        #[case] driver: &str,
        #[case] driver_kind: DriverKind,
        #[case] arch: u32,
        #[case] is_ptx_only: bool,
        #[case] rule: Option<&str>,
    ) {
        let versions = Versions {
            debugger: None,
            toolkit: toolkit.parse().ok(),
            driver: driver.parse().ok(),
            cuda: None,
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

    #[rstest]
    #[case::older_than_its_branch_suggests("13.9.20", "900.1", "13.8", Some("PTX newer"))]
    #[case::newer_than_its_branch_suggests("13.5.79", "615.1", "13.5", None)]
    #[case::of_an_older_generation("14.0.30", "900.1", "13.9", Some("minimum driver"))]
    fn the_drivers_own_word_goes_before_the_table(
        #[case] toolkit: Version,
        #[case] driver: Version,
        #[case] cuda: Version,
        #[case] rule: Option<&str>,
    ) {
        let (toolkit, driver, cuda) = (Some(toolkit), Some(driver), Some(cuda));
        let found = Versions { toolkit, driver, cuda, ..Versions::default() }.rule_against(true);
        assert_eq!(found.is_some(), rule.is_some(), "{found:?}");
        assert!(found.unwrap_or_default().starts_with(rule.unwrap_or_default()));
    }
}
