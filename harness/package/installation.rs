//! Follows dependencies to find what installing one package of a set also installs.

use std::collections::BTreeSet;

use super::relations::Requirement;
use super::set::{Package, PackageSet};

impl Requirement {
    fn is_met_by(&self, package: &Package) -> bool {
        // An RPM provides its own name again, with its architecture in brackets.
        if self.name.split('(').next() == Some(&package.name) {
            return self.accepts(&package.version);
        }
        package.relations.provides.contains(&self.name)
    }
}

/// The packages that get installed when the user installs one package.
#[derive(Debug, Default)]
pub struct Installation {
    /// Indexes of packages in the set, including the one that the user installs.
    pub packages: BTreeSet<usize>,
    /// The required names that no package in the set provides.
    pub external: BTreeSet<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Follow {
    Required,
    /// Also follows recommendations, as apt, dnf and zypper do by default.
    Recommended,
}

impl Installation {
    pub fn of(set: &PackageSet, start: usize, follow: Follow) -> Self {
        let mut installed = Self::default();
        let mut unread = vec![start];
        while let Some(index) = unread.pop() {
            if !installed.packages.insert(index) {
                continue;
            }
            let package = &set.packages[index];
            let mut wanted: Vec<_> = package.relations.requires.iter().collect();
            if follow == Follow::Recommended {
                wanted.extend(&package.relations.recommends);
                unread.extend(indexes(set, |other| {
                    other.relations.supplements.iter().any(|it| it.is_met_by(package))
                }));
            }
            for requirement in wanted {
                let mut met = indexes(set, |other| requirement.is_met_by(other));
                if requirement.name.starts_with('/') {
                    met.extend(set.tree.get(&requirement.name).and_then(|entry| entry.package));
                }
                if met.is_empty() {
                    installed.external.insert(requirement.name.clone());
                }
                unread.extend(met);
            }
        }
        installed
    }
}

fn indexes(set: &PackageSet, wanted: impl Fn(&Package) -> bool) -> Vec<usize> {
    (0..set.packages.len()).filter(|index| wanted(&set.packages[*index])).collect()
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("libx", true)]
    #[case("libx:any (= 550.163.01-2)", true)]
    #[case("libx(=550.163.01-2)", true)]
    #[case("libx (= 535.261.03-1)", false)]
    #[case("libx (<< 550.1)", false)]
    #[case("libx:i386", false)]
    #[case("libx(x86-64) = 3:550.163.01", true)]
    #[case("libx>=535", true)]
    #[case("libx>=560", false)]
    #[case("libx 550.*", true)]
    #[case("libx 535.261.03 h123_0", false)]
    #[case("libxy", false)]
    fn a_requirement_is_read_in_every_format(#[case] text: &str, #[case] met: bool) {
        let (name, version) = ("libx".into(), "1:550.163.01-2".into());
        let package = Package { name, version, ..Package::default() };
        assert_eq!(Requirement::parse(text).is_met_by(&package), met);
    }
}
