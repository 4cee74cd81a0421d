//! The dependencies that a package declares.

use super::names::upstream_version;

#[derive(Clone, Debug, Default)]
pub struct Relations {
    pub requires: Vec<Requirement>,
    /// Packages that are installed by default, unless the user opts out.
    pub recommends: Vec<Requirement>,
    /// The reverse of `recommends`: this package is installed along with these.
    pub supplements: Vec<Requirement>,
    pub provides: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Requirement {
    pub name: String,
    /// An operator such as `>=`. A version with no operator means exactly that version.
    operator: String,
    version: String,
}

impl Requirement {
    /// Parses `a (>= 1)`, `a>=1`, `a >= 1` or `a 1.*`, which covers every package format.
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

    /// Compares only upstream versions, because each format orders its revisions in its own way.
    pub(super) fn accepts(&self, version: &str) -> bool {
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
}
