//! Checks that installing the driver's metapackage also installs the back end.

use itertools::Itertools;
use warpcheck_core::binary::driver::LIBCUDA;
use warpcheck_core::catalogue::{Detail, Distro};

use super::backend::Backend;
use super::installable;
use crate::package::driver::Driver;
use crate::package::installation::{Follow, Installation};
use crate::package::set::PackageSet;
use crate::package::tree::Kind;
use crate::package::{library, names};
use crate::package_check::report::Report;

/// The words, besides numbers, in the names of packages that stand for a whole driver.
const METAPACKAGE_WORDS: &str =
    "nvidia cuda driver drivers headless drv xorg x11 open tesla legacy server full meta no dkms";

pub fn check(driver: &Driver, backend: &Backend, report: &mut Report) {
    let set = driver.set;
    let Some(libcuda) = driver.libcuda.node.entry.package else { return };
    let is_for_it = |index: &usize| {
        is_metapackage(set, *index, libcuda) && !is_for_another_release(driver, *index)
    };
    let metapackages: Vec<_> = (0..set.packages.len()).filter(is_for_it).collect();
    let with_libcuda = Installation::of(set, libcuda, Follow::Recommended);
    for &index in backend.packages.iter().filter(|it| set.packages[**it].format.has_metadata()) {
        let part = Part { driver, index, libcuda, metapackages: &metapackages };
        if let Some(evidence) = part.obstacle().filter(|_| backend.is_sound) {
            report.missing(Detail::NotPulledIn, driver.distro(), evidence);
        }
        metapackages.iter().for_each(|metapackage| part.check_metapackage(*metapackage, report));
        if metapackages.is_empty() && !with_libcuda.packages.contains(&index) {
            report.note(format!(
                "installing {} does not bring {}; add the driver's metapackage to the set to check \
                 that it does",
                set.packages[libcuda].name, set.packages[index].name
            ));
        }
    }
}

/// A package that has the back end's file, or a link to it. The numbers are indexes of packages.
struct Part<'a> {
    driver: &'a Driver<'a>,
    index: usize,
    libcuda: usize,
    metapackages: &'a [usize],
}

impl Part<'_> {
    fn comes_with(&self, package: usize, follow: Follow) -> bool {
        Installation::of(self.driver.set, package, follow).packages.contains(&self.index)
    }

    /// Why this package cannot be installed beside libcuda's, or beside a metapackage.
    fn obstacle(&self) -> Option<String> {
        let (set, binary) = (self.driver.set, &self.driver.libcuda.elf);
        // A libcuda in the wrong package has a finding of its own.
        if !library::is_for(&self.driver.package().architecture, binary) {
            return None;
        }
        let beside =
            |other: &usize| installable::obstacle(set, &[self.index, self.libcuda, *other], binary);
        // A set can hold the metapackages of several flavours or architectures, each with its own
        // libcuda. Those of the others rule this libcuda out by design.
        let is_for_another_libcuda = |metapackage: &&usize| {
            let installed = Installation::of(set, **metapackage, Follow::Required).packages;
            let libcudas = set.tree.named(|name| names::is_of(name, LIBCUDA));
            let files = libcudas.iter().filter(|node| node.entry.is_file());
            let mut owners = files.filter_map(|node| node.entry.package);
            !installed.contains(&self.libcuda) && owners.any(|owner| installed.contains(&owner))
        };
        let metapackages = self.metapackages.iter().filter(|it| !is_for_another_libcuda(it));
        [&self.libcuda].into_iter().chain(metapackages).find_map(beside)
    }

    fn check_metapackage(&self, metapackage: usize, report: &mut Report) {
        let set = self.driver.set;
        let (name, own) = (&set.packages[metapackage].name, &set.packages[self.index].name);
        if self.comes_with(metapackage, Follow::Required) {
            return;
        }
        let installed = Installation::of(set, metapackage, Follow::Recommended);
        if installed.packages.contains(&self.index) {
            return report
                .note(format!("{name} only recommends {own}, so a minimal installation lacks it"));
        }
        // A driver for the display alone brings no libcuda, and whatever does bring it is complete.
        if self.comes_with(self.libcuda, Follow::Required) {
            return;
        }
        let follows_libcuda = self.comes_with(self.libcuda, Follow::Recommended);
        let may_bring_it = |other: &&String| {
            let is_unseen = !set.packages.iter().any(|package| package.name == **other);
            is_unseen
                && (has_metapackage_name(other)
                    || follows_libcuda && names::is_of_the_driver(other))
        };
        if let Some(choice) = installed.may_bring(set, self.index) {
            report.skip(format!("whether {name} brings {own}: that depends on `{choice}`"));
        } else if let Some(other) = installed.external.iter().find(may_bring_it) {
            report.skip(format!("whether {name} brings {own}: {other} is not in the set"));
        } else {
            let evidence = format!(
                "neither {name} nor a package of the set that it brings depends on or recommends \
                 {own} {}{}",
                set.packages[self.index].version,
                self.cure(name)
            );
            report.missing(Detail::NotPulledIn, self.driver.distro(), evidence);
        }
    }

    /// Names the metapackages that do bring this package, where the one called `lacking` does not.
    fn cure(&self, lacking: &str) -> String {
        let packages = &self.driver.set.packages;
        let curing =
            self.metapackages.iter().filter(|it| self.comes_with(**it, Follow::Recommended));
        let curing = curing.map(|index| &packages[*index].name).join(" or ");
        let is_debians = self.driver.distro() == Distro::Debian
            && (lacking, packages[self.index].name.as_str())
                == ("nvidia-driver", "libcudadebugger1");
        match curing.as_str() {
            "" if is_debians => "; in Debian, installing nvidia-driver-full brings it".into(),
            "" => String::new(),
            names => format!("; installing {names} brings it"),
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
