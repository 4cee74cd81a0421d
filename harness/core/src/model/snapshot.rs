//! Compares snapshots that may name the same line of source in different ways.

use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Cell;
use crate::support::redact;

/// Other texts that say the same as one line of a snapshot.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SnapshotAlias {
    /// The line of the snapshot, from 1.
    pub line: usize,
    /// `:*` stands for any line number of a source file.
    pub texts: Vec<String>,
}

impl SnapshotAlias {
    pub const ANY_NUMBER: &str = ":*";

    fn covers(&self, stored: &str) -> bool {
        self.texts.iter().any(|alias| {
            let mut parts = alias.split(Self::ANY_NUMBER);
            let start = parts.next().and_then(|first| stored.strip_prefix(first));
            let rest = parts.fold(start, |rest, part| {
                let number = rest?.strip_prefix(':')?;
                number.trim_start_matches(|c: char| c.is_ascii_digit()).strip_prefix(part)
            });
            rest == Some("") || redact::could_be_same(alias, stored)
        })
    }

    /// `stored`, with each line that says the same as that of `seen` written as `seen` has it.
    pub fn restate(stored: &str, seen: &str, aliases: &[Self]) -> String {
        let mut seen_lines = seen.trim().lines();
        let restated = stored.trim().lines().zip(1..).map(|(stored, number)| {
            let mut aliases = aliases.iter().filter(|alias| alias.line == number);
            let is_same = |seen: &&str| {
                redact::could_be_same(stored, seen) || aliases.any(|alias| alias.covers(stored))
            };
            seen_lines.next().filter(is_same).unwrap_or(stored)
        });
        restated.collect_vec().join("\n")
    }
}

impl Cell {
    /// `stored` in this cell's words, so that a diff from its snapshot shows only real changes.
    pub fn restate_snapshot(&self, stored: &str) -> String {
        SnapshotAlias::restate(stored, self.snapshot().unwrap_or_default(), self.snapshot_aliases())
    }

    pub fn has_snapshot(&self, stored: &str) -> bool {
        self.snapshot()
            .is_some_and(|own| own == stored || self.restate_snapshot(stored) == own.trim())
    }

    /// Either cell may come from an earlier release, or from before an edit that marked a line.
    pub fn has_same_snapshot(&self, other: &Self) -> bool {
        match (self.snapshot(), other.snapshot()) {
            (Some(own), Some(others)) => self.has_snapshot(others) || other.has_snapshot(own),
            (own, others) => own == others,
        }
    }

    /// Whether both have the same outcome, cause, failed checks and snapshot.
    pub fn has_same_result(&self, other: &Self) -> bool {
        let (checks, other_checks) = (self.failed_checks(), other.failed_checks());
        (self.outcome(), self.cause()) == (other.outcome(), other.cause())
            && checks.len() == other_checks.len()
            && checks.iter().zip(other_checks).all(|(one, other)| redact::could_be_same(one, other))
            && self.has_same_snapshot(other)
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case::numbered("at: a.cu:7\nat: b.h:1", true)]
    #[case::any_number("at: a.cu @x\nat: b.h:110", true)]
    #[case::moved("at: a.cu:8\nat: b.h", false)]
    #[case::other_marker("at: a.cu @y\nat: b.h", false)]
    #[case::other_header("at: a.cu @x\nat: c.h:110", false)]
    #[case::alias_of_another_line("at: b.h:1\nat: b.h", false)]
    #[case::line_missing("at: a.cu:7", false)]
    #[case::line_more("at: a.cu:7\nat: b.h\nat: b.h", false)]
    fn only_an_alias_of_the_same_line_agrees(#[case] stored: &str, #[case] agrees: bool) {
        let seen = "at: a.cu @x\nat: b.h";
        let aliases = [(1, "at: a.cu:7"), (2, "at: b.h:*")]
            .map(|(line, text)| SnapshotAlias { line, texts: vec![text.into()] });
        assert_eq!(SnapshotAlias::restate(stored, seen, &aliases) == seen, agrees);
    }
}
