//! Follows dependencies, as a package manager would, to find what installing one package of a set
//! also installs.

use std::collections::{BTreeSet, VecDeque};

use itertools::Itertools;

use super::relations::{Dependency, DependencyKind::*, Requirement};
use super::set::PackageSet;

/// The packages that get installed when the user installs one package.
#[derive(Debug, Default)]
pub struct Installation {
    /// Indexes of packages in the set, including the one that the user installs.
    pub packages: BTreeSet<usize>,
    /// The required names that no package in the set provides.
    pub external: BTreeSet<String>,
    /// Packages that come only on a condition or by the solver's choice, each with that dependency.
    undecided: Vec<(usize, String)>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Follow {
    /// Only the requirements that leave the package manager no choice.
    Certain,
    Required,
    /// Also follows recommendations, as apt, dnf and zypper do by default.
    Recommended,
}

struct Solver<'a> {
    set: &'a PackageSet,
    follow: Follow,
    installed: Installation,
    unread: Vec<&'a Dependency>,
    /// Dependencies that leave a choice. They wait, since another one may settle it.
    choices: VecDeque<&'a Dependency>,
}

impl Installation {
    pub fn of(set: &PackageSet, start: usize, follow: Follow) -> Self {
        let (installed, unread, choices) = Default::default();
        let mut solver = Solver { set, follow, installed, unread, choices };
        solver.install(start);
        loop {
            if let Some(dependency) = solver.unread.pop() {
                solver.read(dependency);
            } else if follow == Follow::Certain {
                return solver.installed;
            } else if let Some(choice) = solver.choices.pop_front() {
                solver.choose(choice);
            } else if follow == Follow::Required || !solver.add_supplements() {
                return solver.installed;
            }
        }
    }

    /// The dependency that may bring `package`, though it is not sure to.
    pub fn may_bring(&self, set: &PackageSet, package: usize) -> Option<&str> {
        let mut seen = BTreeSet::new();
        let mut leads_there = |start: usize| {
            let mut unread = vec![start];
            while let Some(index) = unread.pop() {
                if seen.insert(index) {
                    let further = Self::of(set, index, Follow::Recommended);
                    if further.packages.contains(&package) {
                        return true;
                    }
                    unread.extend(further.undecided.iter().map(|(index, _)| index));
                }
            }
            false
        };
        self.undecided.iter().find(|(index, _)| leads_there(*index)).map(|(_, text)| text.as_str())
    }
}

impl<'a> Solver<'a> {
    fn install(&mut self, index: usize) {
        if self.installed.packages.insert(index) {
            let relations = &self.set.packages[index].relations;
            self.unread.extend(&relations.requires);
            self.unread
                .extend(relations.recommends.iter().filter(|_| self.follow == Follow::Recommended));
        }
    }

    fn read(&mut self, dependency: &'a Dependency) {
        match &dependency.kind {
            All(parts) => self.unread.extend(parts),
            One(requirement) => {
                let providers = self.providers(requirement);
                if providers.is_empty() {
                    self.installed.external.insert(requirement.name.clone());
                } else if providers.iter().map(|it| &self.set.packages[*it].name).all_equal() {
                    providers.into_iter().for_each(|index| self.install(index));
                } else {
                    self.choices.push_back(dependency);
                }
            }
            _ => self.choices.push_back(dependency),
        }
    }

    fn choose(&mut self, dependency: &'a Dependency) {
        match &dependency.kind {
            If(parts) if self.is_met(&parts[0]) => self.unread.push(&parts[1]),
            FirstOf(choices) if !self.is_met(dependency) => self.unread.push(&choices[0]),
            One(_) | AnyOf(_) if self.is_met(dependency) => {}
            _ => {
                for requirement in dependency.requirements() {
                    let providers = self.providers(requirement);
                    self.installed
                        .external
                        .extend(providers.is_empty().then(|| requirement.name.clone()));
                    self.installed
                        .undecided
                        .extend(providers.iter().map(|it| (*it, dependency.text.clone())));
                }
            }
        }
    }

    /// Installs the packages that ask to come along, and returns whether there were any.
    fn add_supplements(&mut self) -> bool {
        let before = self.installed.packages.len();
        for (index, package) in self.set.packages.iter().enumerate() {
            for dependency in &package.relations.supplements {
                if self.is_met(dependency) && !matches!(dependency.kind, If(_)) {
                    self.install(index);
                } else if dependency.requirements().iter().any(|it| self.has(it)) {
                    self.installed.undecided.push((index, dependency.text.clone()));
                }
            }
        }
        self.installed.packages.len() > before
    }

    /// A package of the very name is preferred to those that provide it.
    fn providers(&self, requirement: &Requirement) -> Vec<usize> {
        let packages = &self.set.packages;
        let mut met = packages.iter().positions(|it| requirement.is_met_by(it)).collect_vec();
        if met.iter().any(|index| requirement.names(&packages[*index])) {
            met.retain(|index| requirement.names(&packages[*index]));
        }
        if requirement.name.starts_with('/') {
            met.extend(self.set.tree.get(&requirement.name).and_then(|entry| entry.package));
        }
        met
    }

    fn has(&self, requirement: &Requirement) -> bool {
        let meets = |index: &usize| requirement.is_met_by(&self.set.packages[*index]);
        self.installed.external.contains(&requirement.name)
            || self.installed.packages.iter().any(meets)
    }

    fn is_met(&self, dependency: &Dependency) -> bool {
        dependency.is_met(&|requirement| self.has(requirement))
    }
}
