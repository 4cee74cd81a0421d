//! What to do about each cause, with the packages and commands of the user's distribution.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use itertools::Itertools;
use serde::Deserialize;

use super::packages::Packages;
use super::releases::FACTS;
use super::{Cause, Detail, Distro, Place, data};

pub static FIXES: LazyLock<Fixes> = LazyLock::new(|| data::parse(include_str!("fixes.toml")));

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Fixes {
    shared: BTreeMap<String, String>,
    under_nv: UnderNv,
    pub in_place: Vec<InPlace>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct UnderNv {
    not_injected: String,
    gpu_injection: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct InPlace {
    pub place: Place,
    pub causes: Vec<Cause>,
    pub fix: String,
}

pub fn of_cause(cause: Cause, distro: Distro) -> String {
    fill_in(cause.fix(), distro)
}

pub fn of_missing_backend(detail: Option<Detail>, distro: Distro) -> String {
    fill_in(detail.map_or_else(|| Cause::BackendMissing.fix(), Detail::fix), distro)
}

pub fn under_nv(cause: Cause, detail: Option<Detail>, list: &str) -> Option<String> {
    let fix = match (cause, detail) {
        (Cause::BackendMissing, Some(Detail::NotInjected)) => &FIXES.under_nv.not_injected,
        (Cause::GpuInjection, _) => &FIXES.under_nv.gpu_injection,
        _ => return None,
    };
    Some(fill_in(fix, Distro::Other).replace("{list}", list))
}

/// Replaces each name in braces that has a value.
fn fill_in(fix: &str, distro: Distro) -> String {
    let names = fix.split('{').skip(1).filter_map(|rest| Some(rest.split_once('}')?.0));
    let values = names.filter_map(|name| Some((format!("{{{name}}}"), value_of(name, distro)?)));
    values.fold(fix.to_owned(), |fix, (placeholder, value)| fix.replace(&placeholder, &value))
}

/// A distribution's way to install a part, a fact about releases, or a shared sentence.
fn value_of(name: &str, distro: Distro) -> Option<String> {
    Some(match name {
        "backend" => Packages::of(distro).backend.clone(),
        "driver" => Packages::of(distro).driver.clone(),
        "debugger" => Packages::of(distro).debugger.clone(),
        "library" => Packages::of(distro).library.clone(),
        "minimum-drivers" => {
            let generations = FACTS.generations.iter();
            generations.map(|it| format!("{} for CUDA {}", it.driver, it.toolkit)).join(", ")
        }
        "newest-compilers" => {
            let releases = FACTS.releases.iter();
            releases
                .filter_map(|it| Some(format!("{} for CUDA {}", it.gcc?, it.toolkit)))
                .join(", ")
        }
        "strict-driver" => FACTS.old_debuggers.branch.to_string(),
        "oldest-debugger" => FACTS.old_debuggers.works.to_string(),
        "no-legacy-driver" => FACTS.legacy_backend.removed.to_string(),
        _ => FIXES.shared.get(name)?.clone(),
    })
}

#[cfg(test)]
mod tests {
    use strum::IntoEnumIterator;

    use super::*;

    #[test]
    fn every_cause_has_whole_texts_on_every_distribution() {
        use Distro::*;
        let mut fixes = Vec::new();
        for distro in [Debian, Ubuntu, Fedora, Suse, Arch, Nix, Conda, Other] {
            fixes.extend(Cause::iter().map(|cause| of_cause(cause, distro)));
            fixes.extend(Detail::iter().map(|detail| of_missing_backend(Some(detail), distro)));
        }
        fixes.extend(
            Cause::iter().filter_map(|it| under_nv(it, Some(Detail::NotInjected), "a list")),
        );
        fixes.extend(FIXES.in_place.iter().map(|entry| entry.fix.clone()));
        for fix in fixes {
            assert!(
                fix.ends_with('.') && !fix.contains(['{', '\n']) && !fix.contains("  "),
                "{fix}"
            );
        }
        for text in Cause::iter().flat_map(|cause| [cause.summary(), cause.check()]) {
            assert!(text.ends_with('.') && !text.contains('\n'), "{text}");
        }
    }

    #[test]
    fn no_command_can_replace_the_installed_driver() {
        use Distro::*;
        for (cause, distro) in Cause::iter().cartesian_product([Debian, Ubuntu, Fedora, Suse, Arch])
        {
            let fix = of_cause(cause, distro);
            for command in fix.split('`').skip(1).step_by(2) {
                let may_remove =
                    command.contains("apt install") && !command.contains("--no-remove");
                let flavours = ["nvidia-compute", "nvidia-utils", "cuda-libs", "nvidia-driver"];
                assert!(
                    !may_remove && !flavours.iter().any(|it| command.contains(it)),
                    "{command}"
                );
            }
        }
    }
}
