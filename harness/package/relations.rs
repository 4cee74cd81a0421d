//! What packages ask for, and what installing one of them brings with it.

use std::collections::BTreeSet;

use super::names::upstream_version;
use super::set::{Package, Set};

#[derive(Clone, Debug, Default)]
pub struct Relations {
    pub requires: Vec<Requirement>,
    /// Installed by default, and left out on request.
    pub recommends: Vec<Requirement>,
    /// The reverse of `recommends`: it comes along with these.
    pub supplements: Vec<Requirement>,
    pub provides: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Requirement {
    pub name: String,
    /// Such as `>=`. Empty with a version means that version.
    operator: String,
    version: String,
}

impl Requirement {
    /// From `a (>= 1)`, `a>=1`, `a >= 1` or `a 1.*`, which covers every format.
    pub fn parse(text: &str) -> Self {
        let text = text.trim();
        let is_operator = |c: char| "<>=!~".contains(c);
        let end = text.find(|c: char| c.is_whitespace() || is_operator(c)).unwrap_or(text.len());
        let (name, bound) = text.split_at(end);
        let bound = bound.trim_start_matches([' ', '(']);
        let version = bound.trim_start_matches(is_operator);
        Self {
            name: name.trim_end_matches('(').trim_end_matches(":any").to_owned(),
            operator: bound[..bound.len() - version.len()].to_owned(),
            version: version.trim().to_owned(),
        }
    }

    /// Compares upstream versions alone, since each format orders its revisions in its own way.
    fn accepts(&self, version: &str) -> bool {
        let (Some(bound), Some(version)) =
            (upstream_version(&self.version), upstream_version(version))
        else {
            return true;
        };
        version.is_in(&bound)
            || match self.operator.chars().next() {
                Some('<') => version < bound,
                Some('>' | '~') => version > bound,
                Some('!') => true,
                _ => false,
            }
    }

    fn is_met_by(&self, package: &Package) -> bool {
        // An RPM provides its own name again, with its architecture in brackets.
        if self.name.split('(').next() == Some(&package.name) {
            return self.accepts(&package.version);
        }
        package.relations.provides.contains(&self.name)
    }
}

/// What installing one package installs.
#[derive(Debug, Default)]
pub struct Reach {
    /// Indexes into the set, the package's own included.
    pub inside: BTreeSet<usize>,
    /// The names that nothing in the set answers to.
    pub outside: BTreeSet<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Follow {
    Required,
    /// As apt, dnf and zypper do by default.
    Recommended,
}

impl Reach {
    pub fn of(set: &Set, start: usize, follow: Follow) -> Self {
        let mut reach = Self::default();
        let mut unread = vec![start];
        while let Some(index) = unread.pop() {
            if !reach.inside.insert(index) {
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
                    reach.outside.insert(requirement.name.clone());
                }
                unread.extend(met);
            }
        }
        reach
    }
}

fn indexes(set: &Set, wanted: impl Fn(&Package) -> bool) -> Vec<usize> {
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
