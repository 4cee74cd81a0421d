//! The dependencies that a package declares.

use std::cmp::Ordering;

use itertools::Itertools;

use super::names::upstream_version;

/// How deep the brackets of an RPM dependency are read.
const DEPTH_LIMIT: usize = 16;

#[derive(Clone, Debug, Default)]
pub struct Relations {
    pub requires: Vec<Dependency>,
    /// Packages that are installed by default, unless the user opts out.
    pub recommends: Vec<Dependency>,
    /// The reverse of `recommends`: this package is installed along with these.
    pub supplements: Vec<Dependency>,
    pub provides: Vec<Requirement>,
    pub conflicts: Vec<Requirement>,
}

#[derive(Clone, Debug)]
pub struct Dependency {
    /// As the package writes it.
    pub text: String,
    pub kind: DependencyKind,
}

#[derive(Clone, Debug)]
pub enum DependencyKind {
    One(Requirement),
    All(Vec<Dependency>),
    /// Debian's `a | b`. apt installs the first, unless it has one of the others.
    FirstOf(Vec<Dependency>),
    /// RPM's `(a or b)`. The solver may choose either.
    AnyOf(Vec<Dependency>),
    /// RPM's `if` and `unless`: a condition, what is needed with it, and what is needed without it.
    If(Box<[Dependency; 3]>),
}

impl Dependency {
    pub fn plain(text: &str) -> Self {
        Self { text: text.trim().to_owned(), kind: DependencyKind::One(Requirement::parse(text)) }
    }

    pub fn of_deb(text: &str) -> Self {
        if !text.contains('|') {
            return Self::plain(text);
        }
        let choices = text.split('|').map(Self::plain).collect();
        Self { text: text.trim().to_owned(), kind: DependencyKind::FirstOf(choices) }
    }

    pub fn of_rpm(text: &str) -> Self {
        Self::rich(text, 0)
    }

    fn rich(text: &str, depth: usize) -> Self {
        use DependencyKind::*;
        let inner = text.strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
        let Some(inner) = inner.filter(|_| depth < DEPTH_LIMIT) else { return Self::plain(text) };
        let mut level = 0i32;
        let words = inner.split(|c| {
            level += i32::from(c == '(') - i32::from(c == ')');
            level == 0 && c == ' '
        });
        let words = words.filter(|word| !word.is_empty()).collect_vec();
        let operators = ["and", "or", "if", "unless", "else", "with", "without"];
        let operands = words.split(|word| operators.contains(word));
        let mut operands = operands.map(|words| Self::rich(&words.join(" "), depth + 1));
        let nothing = || Self { text: String::new(), kind: All(Vec::new()) };
        let kind = match words.iter().copied().find(|word| operators.contains(word)) {
            Some("or") => AnyOf(operands.collect()),
            Some("without") => All(operands.take(1).collect()),
            Some(operator @ ("if" | "unless")) => {
                let [first, condition, other] =
                    [(); 3].map(|()| operands.next().unwrap_or_else(nothing));
                If(Box::new(if operator == "if" {
                    [condition, first, other]
                } else {
                    [condition, other, first]
                }))
            }
            _ => All(operands.collect()),
        };
        Self { text: text.to_owned(), kind }
    }

    /// Every requirement that can be installed for this dependency.
    pub fn requirements(&self) -> Vec<&Requirement> {
        use DependencyKind::*;
        let parts = match &self.kind {
            One(requirement) => return vec![requirement],
            All(parts) | AnyOf(parts) => &parts[..],
            FirstOf(choices) => &choices[..1],
            If(parts) => &parts[1..],
        };
        parts.iter().flat_map(Self::requirements).collect()
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Requirement {
    pub name: String,
    /// An operator such as `>=`. A version with no operator means exactly that version.
    operator: String,
    /// Empty if any version will do.
    pub version: String,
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
            version: version.trim().split([' ', ',', ')']).next().unwrap_or_default().to_owned(),
        }
    }

    /// Epochs are left out, and the revision counts only if the requirement names one. RPM's order
    /// serves every format, since they agree on numbers and on `~`.
    pub(super) fn accepts(&self, version: &str) -> bool {
        let (Some(series), Some(upstream)) =
            (upstream_version(&self.version), upstream_version(version))
        else {
            return true;
        };
        let [bound, version] =
            [&self.version, version].map(|it| it.split_once(':').map_or(it, |(_, rest)| rest));
        let version = match version.rsplit_once('-') {
            Some((upstream, _)) if !bound.contains('-') => upstream,
            _ => version,
        };
        let order = rpm_version::rpm_evr_compare(version, bound);
        match self.operator.as_str() {
            "<" | "<<" => order.is_lt(),
            "<=" => order.is_le(),
            ">" | ">>" => order.is_gt(),
            ">=" | "~=" => order.is_ge(),
            "!=" => order.is_ne(),
            _ => order == Ordering::Equal || !bound.contains('-') && upstream.is_in(&series),
        }
    }
}
