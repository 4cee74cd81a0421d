//! Checks that a package manager would install packages of the set together: that they are for one
//! architecture, that the set's versions meet their requirements, and that none rules out another.

use std::collections::BTreeSet;

use itertools::Itertools;
use warpcheck_core::binary::Elf;

use crate::package::installation::{Follow, Installation};
use crate::package::library::{self, architecture};
use crate::package::relations::{Dependency, DependencyKind::*};
use crate::package::set::{Package, PackageSet};

/// Why the `wanted` packages cannot all be installed on a machine that runs `binary`.
pub fn obstacle(set: &PackageSet, wanted: &[usize], binary: &Elf) -> Option<String> {
    let together = installed_with(set, wanted);
    let of_package = |package: &&Package| {
        foreign(set, package, binary)
            .or_else(|| unmet_requirement(set, package, &together))
            .or_else(|| conflict(package, &together))
    };
    together.iter().find_map(of_package)
}

/// The packages that are sure to be installed. Where the set has a name in several versions, the
/// package manager picks one, so none of those is sure unless it is wanted.
fn installed_with<'a>(set: &'a PackageSet, wanted: &[usize]) -> Vec<&'a Package> {
    let required =
        wanted.iter().flat_map(|it| Installation::of(set, *it, Follow::Certain).packages);
    let is_sure = |index: &usize| {
        let own = &set.packages[*index];
        let mut namesakes = set.packages.iter().filter(|other| other.name == own.name);
        wanted.contains(index) || namesakes.all(|other| other.version == own.version)
    };
    let indexes: BTreeSet<_> = required.filter(is_sure).collect();
    indexes.into_iter().map(|index| &set.packages[index]).collect()
}

/// A build for another architecture does no harm if the set has the right one too.
fn foreign(set: &PackageSet, package: &Package, binary: &Elf) -> Option<String> {
    let mut namesakes = set.packages.iter().filter(|other| other.name == package.name);
    // A 64-bit system installs 32-bit packages too, and its own may carry 32-bit libraries.
    let is_for_x86 = ["i386", "i586", "i686"].contains(&package.architecture.as_str());
    let is_second_architecture = is_for_x86 && architecture(binary) == "x86_64";
    let is_foreign = binary.is_64_bit
        && !is_second_architecture
        && !namesakes.any(|it| library::is_for(&it.architecture, binary));
    is_foreign.then(|| {
        let (name, declared) = (&package.name, &package.architecture);
        format!(
            "{name} is a package for {declared}, and the binaries are for {}",
            architecture(binary)
        )
    })
}

fn unmet_requirement(set: &PackageSet, package: &Package, together: &[&Package]) -> Option<String> {
    let mut requires = package.relations.requires.iter();
    let unmet = requires.find(|dependency| is_ruled_out(set, dependency, together))?;
    let requirements = unmet.requirements();
    let named = set.packages.iter().filter(|it| requirements.iter().any(|one| one.names(it)));
    let versions = named.map(|it| format!("{} {}", it.name, it.version)).unique().join(" and ");
    Some(format!("{} requires {}, and the set has {versions}", package.name, unmet.text))
}

/// Whether the set has the packages that `dependency` names, and their versions do not meet it.
fn is_ruled_out(set: &PackageSet, dependency: &Dependency, together: &[&Package]) -> bool {
    let is_ruled_out = |part| is_ruled_out(set, part, together);
    match &dependency.kind {
        One(requirement) => {
            set.packages.iter().any(|package| requirement.names(package))
                && !set.packages.iter().any(|package| requirement.is_met_by(package))
        }
        All(parts) => parts.iter().any(is_ruled_out),
        FirstOf(parts) | AnyOf(parts) => parts.iter().all(is_ruled_out),
        If(parts) => is_met(&parts[0], together) && is_ruled_out(&parts[1]),
    }
}

fn conflict(package: &Package, together: &[&Package]) -> Option<String> {
    // A package often conflicts with a name that it provides itself.
    let others = together.iter().copied().filter(|other| other.name != package.name).collect_vec();
    let name = &package.name;
    if let Some(conflict) = package.relations.conflicts.iter().find(|it| is_met(it, &others)) {
        let text = &conflict.text;
        return Some(format!("{name} conflicts with {text}, so they are never installed together"));
    }
    let mut pairs = package.relations.obsoletes.iter().cartesian_product(&others);
    if let Some((_, other)) = pairs.find(|(old, other)| old.is_met_by_name(other)) {
        return Some(format!(
            "{name} obsoletes {}, so they are never installed together",
            other.name
        ));
    }
    let mut pairs = package.relations.constrains.iter().cartesian_product(&others);
    let (bound, other) = pairs.find(|(bound, it)| bound.names(it) && !bound.is_met_by(it))?;
    Some(format!("{name} allows only {}, and the set has version {}", bound.text, other.version))
}

fn is_met(dependency: &Dependency, packages: &[&Package]) -> bool {
    dependency.is_met(&|requirement| packages.iter().any(|it| requirement.is_met_by(it)))
}
