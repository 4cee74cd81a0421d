//! Checks that installing the driver's metapackage also installs the back end.

use crate::catalogue::Detail;
use crate::package::driver::Driver;
use crate::package::installation::{Follow, Installation};
use crate::package::library::Library;
use crate::package::names;
use crate::package::set::PackageSet;
use crate::package::tree::Kind;
use crate::package_check::report::Report;

/// The words, besides numbers, in the names of packages that stand for a whole driver.
const METAPACKAGE_WORDS: &str =
    "nvidia cuda driver drivers headless drv xorg x11 open tesla legacy server full meta no dkms";

pub fn check(driver: &Driver, backend: &Library, report: &mut Report) {
    let set = driver.set;
    let (Some(libcuda), Some(backend_package)) =
        (driver.libcuda.node.entry.package, backend.node.entry.package)
    else {
        return;
    };
    if !set.packages[backend_package].format.has_metadata() {
        return;
    }
    let is_for_it = |index: &usize| {
        is_metapackage(set, *index, libcuda) && !is_for_another_release(driver, *index)
    };
    let metapackages: Vec<_> = (0..set.packages.len()).filter(is_for_it).collect();
    for index in &metapackages {
        check_metapackage(driver, *index, backend_package, report);
    }
    if metapackages.is_empty()
        && !Installation::of(set, libcuda, Follow::Recommended).packages.contains(&backend_package)
    {
        let (libcuda, backend_package) =
            (&set.packages[libcuda].name, &set.packages[backend_package].name);
        report.note(format!(
            "installing {libcuda} does not bring {backend_package}; add the driver's metapackage to the set \
             to check that it does"
        ));
    }
}

fn check_metapackage(driver: &Driver, index: usize, backend_package: usize, report: &mut Report) {
    let set = driver.set;
    let (name, backend) = (&set.packages[index].name, &set.packages[backend_package].name);
    if Installation::of(set, index, Follow::Required).packages.contains(&backend_package) {
        return;
    }
    let installed = Installation::of(set, index, Follow::Recommended);
    if installed.packages.contains(&backend_package) {
        report
            .note(format!("{name} only recommends {backend}, so a minimal installation lacks it"));
        return;
    }
    // Where one package has both libraries, whatever brings libcuda brings the back end.
    let libcuda = driver.libcuda.node.entry.package.unwrap_or_default();
    let follows_libcuda =
        Installation::of(set, libcuda, Follow::Recommended).packages.contains(&backend_package);
    let may_bring_it = |other: &&String| {
        let is_unseen = !set.packages.iter().any(|package| package.name == **other);
        is_unseen
            && (has_metapackage_name(other) || follows_libcuda && names::is_of_the_driver(other))
    };
    match installed.external.iter().find(may_bring_it) {
        Some(other) => {
            report.skip(format!("whether {name} brings {backend}: {other} is not in the set"))
        }
        None => {
            let version = &set.packages[backend_package].version;
            let evidence = format!(
                "neither {name} nor a package of the set that it brings depends on or recommends \
                 {backend} {version}"
            );
            report.missing(Detail::NotPulledIn, driver.distro(), evidence);
        }
    }
}

/// A metapackage is recognised by its name. A package also counts if it has no files of its own,
/// pulls in libcuda, and is pulled in by no other package of the set.
fn is_metapackage(set: &PackageSet, index: usize, libcuda: usize) -> bool {
    let package = &set.packages[index];
    if has_metapackage_name(&package.name) {
        return package.format.has_metadata();
    }
    let mut own = set.tree.entries().filter(|(_, entry)| entry.package == Some(index));
    let is_empty =
        own.all(|(path, entry)| entry.kind == Kind::Folder || path.starts_with("/usr/share/"));
    let brings = |from, to| Installation::of(set, from, Follow::Recommended).packages.contains(&to);
    is_empty
        && !package.name.contains("lib")
        && brings(index, libcuda)
        && !(0..set.packages.len()).any(|other| other != index && brings(other, index))
}

fn has_metapackage_name(name: &str) -> bool {
    let is_series =
        |word: &&str| word.trim_start_matches('G').starts_with(|c: char| c.is_ascii_digit());
    let words: Vec<_> = name.split('-').filter(|word| !is_series(word)).collect();
    let is_known = |word: &&str| METAPACKAGE_WORDS.split(' ').any(|known| known == *word);
    let says_driver =
        words.iter().any(|word| ["driver", "drivers", "headless", "drv"].contains(word));
    words.iter().all(is_known)
        && (says_driver || matches!(words[..], ["nvidia"] | ["nvidia", "open"]))
}

/// Whether the package belongs to a different release from this driver, and the set has that
/// release's libcuda.
fn is_for_another_release(driver: &Driver, index: usize) -> bool {
    let Some(version) = names::driver_version(&driver.set.packages[index].version) else {
        return false;
    };
    let libcuda = format!("libcuda.so.{version}");
    Some(&version) != driver.version.as_ref()
        && !driver.set.tree.named(|it| it == libcuda).is_empty()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn metapackages_are_told_by_name() {
        let whole = "nvidia-driver nvidia-driver-550-server nvidia-tesla-470-driver cuda-drivers \
            nvidia-headless-no-dkms-550 xorg-x11-drv-nvidia-cuda nvidia-open nvidia-drivers-G06";
        for name in whole.split_whitespace() {
            assert!(has_metapackage_name(name), "{name}");
        }
        let parts = "nvidia-driver-libs nvidia-driver-bin nvidia-vdpau-driver nvidia-dkms-550 \
            nvidia-cuda-toolkit nvidia-driver-G06-kmp-default libcuda1 nvidia-open-dkms";
        for name in parts.split_whitespace() {
            assert!(!has_metapackage_name(name), "{name}");
        }
    }
}
