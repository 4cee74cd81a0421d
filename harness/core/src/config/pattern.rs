//! Patterns that select stacks by their labels and facts.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde::Deserialize;

use crate::model::{Facts, StackKey};
use crate::support::{redact, unknown};

pub const WILDCARDS: [char; 2] = ['*', '?'];

/// Matches in any letter case. `*` stands for any text, slashes included, and `?` for one
/// character. Every other character stands for itself. A glob may spell out the home folder that
/// a label gives as `~`.
pub fn glob_matches(glob: &str, text: &str) -> bool {
    matches_as_written(glob, text)
        || redact::with_home(text).is_some_and(|whole| matches_as_written(glob, &whole))
}

fn matches_as_written(glob: &str, text: &str) -> bool {
    if glob == "*" {
        return true;
    }
    if !glob.contains(WILDCARDS) {
        return glob.eq_ignore_ascii_case(text);
    }
    // To the glob crate, `**` and `[` have meanings of their own.
    let plain: String = fold_case(glob).chars().dedup_by(|a, b| (*a, *b) == ('*', '*')).collect();
    let pattern = glob::Pattern::new(&plain.replace('[', "[[]"));
    pattern.expect("only `**` and `[` can be invalid").matches(&fold_case(text))
}

/// `text` in lower case, with as many characters as before.
pub fn fold_case(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    text.chars().filter_map(|c| c.to_lowercase().next()).collect()
}

/// A glob for each of some labels and facts. All of the globs must match.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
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
            name if names.contains(&name.as_str()) => Ok((name, redact::label(&glob))),
            _ => Err(unknown("label or fact", &name, &names)),
        };
        written.into_iter().map(checked).collect::<Result<_, _>>().map(Self)
    }
}

impl Pattern {
    /// The pattern that matches this stack and no other.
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

    /// Whether the pattern may match a cell that has not run. Such a cell has no facts, and it has
    /// no architecture if its GPU has vanished.
    pub fn could_match(&self, stack: &StackKey, scenario: &str) -> bool {
        let known =
            stack.labels().into_iter().filter(|(axis, _)| *axis != "arch" || stack.has_gpu());
        known
            .chain([("scenario", scenario)])
            .all(|(name, label)| self.0.get(name).is_none_or(|glob| glob_matches(glob, label)))
    }

    /// The glob for a label or a fact. It is `*` if the pattern does not name it.
    pub fn glob(&self, name: &str) -> &str {
        self.0.get(name).map_or("*", String::as_str)
    }

    /// The first fact that the pattern names. Facts are known only after a cell has run.
    fn fact(&self) -> Option<&str> {
        let is_fact = |name: &&String| Facts::default().all().iter().any(|(fact, _)| fact == name);
        self.0.keys().find(is_fact).map(String::as_str)
    }
}

/// Cells that the matrix leaves out.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "BTreeMap<String, String>")]
pub struct Exclusion {
    pattern: Pattern,
    /// Scenarios with this tag are not excluded.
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
        let is_exempt = self.unless_tag.as_ref().is_some_and(|tag| tags.contains(tag));
        !is_exempt && self.pattern.matches(stack, &Facts::default(), scenario)
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("Break-*", "break-IN-kernel", true)]
    #[case("12.?", "12.4", true)]
    #[case("12.?", "12.40", false)]
    #[case("*", "", true)]
    #[case("package:*.deb", "package:out/.hidden/a.deb", true)]
    #[case("a?b", "a/b", true)]
    #[case("a**b***", "a/x/b", true)]
    #[case("**/b", "b", false)]
    #[case("[ab]*", "a", false)]
    #[case("[ab]*", "[AB]c", true)]
    #[case("*[!", "x[!", true)]
    #[case("É*", "école", true)]
    #[case("?", "İ", true)]
    #[case("host", "HOST", true)]
    #[case("host", "hosts", false)]
    fn only_stars_and_question_marks_are_wild(
        #[case] glob: &str,
        #[case] text: &str,
        #[case] matches: bool,
    ) {
        assert_eq!(glob_matches(glob, text), matches);
    }
}
