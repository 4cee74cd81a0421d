//! Picking stacks by their labels and facts.

use std::collections::BTreeMap;

use serde::Deserialize;
use wildmatch::WildMatch;

use crate::model::{Facts, StackKey};
use crate::support::unknown;

/// `*` and `?` are wild, and letter case does not count.
pub fn glob_matches(glob: &str, text: &str) -> bool {
    if glob.contains(['*', '?']) {
        WildMatch::new_case_insensitive(glob).matches(text)
    } else {
        glob.eq_ignore_ascii_case(text)
    }
}

/// Globs by the name of a label or a fact, all of which must match.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(try_from = "BTreeMap<String, String>")]
pub struct Pattern(pub BTreeMap<String, String>);

impl TryFrom<BTreeMap<String, String>> for Pattern {
    type Error = String;

    fn try_from(written: BTreeMap<String, String>) -> Result<Self, String> {
        let (key, facts) = (StackKey::default(), Facts::default());
        let labels = key.labels().map(|(name, _)| name).into_iter();
        let names: Vec<_> = labels
            .chain(["scenario"])
            .chain(facts.all().into_iter().map(|(name, _)| name))
            .collect();
        let checked = |(name, glob): (String, String)| match name.to_lowercase().replace('-', "_") {
            name if names.contains(&name.as_str()) => Ok((name, glob)),
            _ => Err(unknown("label or fact", &name, &names)),
        };
        written.into_iter().map(checked).collect::<Result<_, _>>().map(Self)
    }
}

impl Pattern {
    /// The pattern of just this stack.
    pub fn exactly(stack: &StackKey) -> Self {
        Self(stack.labels().map(|(name, label)| (name.to_owned(), label.to_owned())).into())
    }

    /// A fact that is not known matches nothing.
    pub fn matches(&self, stack: &StackKey, facts: &Facts, scenario: &str) -> bool {
        self.0.iter().all(|(name, glob)| {
            let label = stack.labels().into_iter().find(|(label, _)| label == name);
            let value = match label {
                Some((_, label)) => Some(label),
                None if name == "scenario" => Some(scenario),
                None => facts.all().into_iter().find(|(fact, _)| fact == name).and_then(|(_, v)| v),
            };
            value.is_some_and(|value| glob_matches(glob, value))
        })
    }

    /// Whether it names a fact, which only a cell that has run has.
    pub fn fact(&self) -> Option<&str> {
        let is_fact = |name: &&String| Facts::default().all().iter().any(|(fact, _)| fact == name);
        self.0.keys().find(is_fact).map(String::as_str)
    }
}

/// Cells that the matrix leaves out.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "BTreeMap<String, String>")]
pub struct Exclusion {
    pattern: Pattern,
    /// Scenarios with this tag stay.
    unless_tag: Option<String>,
}

impl TryFrom<BTreeMap<String, String>> for Exclusion {
    type Error = String;

    fn try_from(mut written: BTreeMap<String, String>) -> Result<Self, String> {
        let unless_tag = written.remove("unless-tag").map(|tag| tag.to_lowercase());
        let pattern = Pattern::try_from(written)?;
        match pattern.fact() {
            Some(fact) => {
                Err(format!("`exclude` takes labels; `{fact}` is known only after a run"))
            }
            None => Ok(Self { pattern, unless_tag }),
        }
    }
}

impl Exclusion {
    pub fn covers(&self, stack: &StackKey, scenario: &str, tags: &[String]) -> bool {
        let is_spared = self.unless_tag.as_ref().is_some_and(|tag| tags.contains(tag));
        !is_spared && self.pattern.matches(stack, &Facts::default(), scenario)
    }
}
