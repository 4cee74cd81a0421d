//! What differs between the environments of two cells.

use std::fmt;

use serde::Serialize;
use warpcheck_core::model::{Cell, Facts, Revision, StackKey};
use warpcheck_core::support::{digest, text};

/// A label or fact whose value differs. `None` stands for a fact that was not recorded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct Change<'a> {
    pub name: &'static str,
    pub from: Option<&'a str>,
    pub to: Option<&'a str>,
}

pub fn of_labels<'a>(from: &'a StackKey, to: &'a StackKey) -> Vec<Change<'a>> {
    let pairs = from.labels().into_iter().zip(to.labels());
    let given = |label: &'a str| Some(label).filter(|label| !label.is_empty());
    let changes =
        pairs.map(|((name, from), (_, to))| Change { name, from: given(from), to: given(to) });
    changes.filter(|change| change.from != change.to).collect()
}

pub fn of_facts<'a>(from: &'a Facts, to: &'a Facts) -> Vec<Change<'a>> {
    let pairs = from.all().into_iter().zip(to.all());
    let changes = pairs.map(|((name, from), (_, to))| Change { name, from, to });
    changes.filter(|change| change.from != change.to).collect()
}

/// The user's edit of a scenario, its program, its data or its environment, if there was one.
pub fn of_revision<'a>(from: &'a Cell, to: &'a Cell) -> Option<Change<'a>> {
    between_revisions(&from.revision, &to.revision)
}

pub fn between_revisions<'a>(
    from: &'a Option<Revision>,
    to: &'a Option<Revision>,
) -> Option<Change<'a>> {
    // A digest that was made up for an earlier release's cell is of another kind.
    let measured =
        |revision: &'a Option<Revision>| revision.as_ref().filter(|it| it.tools.is_some());
    let (from, to) = (&measured(from)?.scenario, &measured(to)?.scenario);
    (from != to).then_some(Change { name: "scenario_revision", from: Some(from), to: Some(to) })
}

impl Change<'_> {
    /// A session that ends early leaves some facts unrecorded, and those may not have changed.
    pub fn has_both_values(&self) -> bool {
        self.from.is_some() && self.to.is_some()
    }

    /// The order for display. A version comes before the hash that changed with it, because it
    /// tells a reader more.
    pub fn rank(&self) -> u8 {
        match self.name.rsplit_once('_') {
            _ if !self.has_both_values() => 3,
            Some((_, "sha256" | "digest")) => 2,
            Some((_, "source")) => 1,
            _ => 0,
        }
    }
}

impl fmt::Display for Change<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let shown = |value: Option<&str>| match value {
            None => "(none)".to_owned(),
            Some(hash) if self.name.ends_with("sha256") || self.name.ends_with("digest") => {
                digest::short(hash.trim_start_matches("sha256:")).to_owned()
            }
            Some(value) => value.to_owned(),
        };
        write!(f, "{} {} -> {}", self.name, shown(self.from), shown(self.to))
    }
}

/// The three most informative changes, on one line.
pub fn summarize<'a>(changes: impl IntoIterator<Item = Change<'a>>) -> String {
    let mut changes = Vec::from_iter(changes);
    changes.sort_by_key(Change::rank);
    text::some_of(changes, 3)
}
