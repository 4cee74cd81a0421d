//! A comparison as text and as JSON.

use std::cmp::Reverse;
use std::fmt;

use console::style;
use itertools::Itertools;
use serde::Serialize;
use warpcheck_core::support::text::{self, count, wrap};

use super::compare::{Diff, Entry, Kind};
use crate::change::{self, Change};
use crate::terminal::{diff_lines, section};

/// The version of what `diff --json` prints.
const FORMAT: u32 = 1;
const STACKS: usize = 6;

impl Kind {
    /// A section's title, and the headline's words for its cells.
    fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::Regressed => ("Regressions", "broke"),
            Self::New => ("Failures that were not tested before", "newly failed"),
            Self::Changed => ("Other changes", "changed"),
            Self::Snapshot => ("Snapshots that differ", "gave another snapshot"),
            Self::Untested => ("Not tested any more", "went untested"),
            Self::Fixed => ("Fixes", "got fixed"),
            Self::Added => ("Passes that were not tested before", "newly passed"),
        }
    }
}

impl Diff<'_> {
    /// One line that says which cells broke, and what changed in their environment.
    pub(super) fn headline(&self) -> String {
        let mut kinds = self.entries.chunk_by(|a, b| a.change == b.change);
        let amount =
            |of: &[Entry]| format!("{} {}", count(of.len(), "cell"), of[0].change.words().1);
        let mut parts = Vec::new();
        if let Some(most_serious) = kinds.next() {
            let whats =
                text::some_of(by_frequency(most_serious.iter().map(|entry| &entry.what)), 3);
            parts.push(match change::summarize(changes(most_serious)).as_str() {
                "" => {
                    format!(
                        "{} ({whats}), with no recorded change of environment",
                        amount(most_serious)
                    )
                }
                changes => format!("{} ({whats}), with {changes}", amount(most_serious)),
            });
            parts.extend(kinds.map(amount));
        } else if self.compared > 0 {
            let same = format!("No change in {}", count(self.compared, "cell"));
            parts.push(match change::summarize(self.environment.iter().map(|it| it.0)).as_str() {
                "" => same,
                changes => format!("{same}, with {changes}"),
            });
        }
        parts.extend((self.reused > 0).then(|| format!("{} reused", self.reused)));
        parts.extend((self.compared == 0).then(|| "no cell was tested in both runs".to_owned()));
        parts.extend(self.undelivered.iter().take(2).map(|part| format!("missing {part}")));
        text::line(&parts.join("; "))
    }

    pub fn json(&self) -> impl Serialize {
        #[derive(Serialize)]
        struct Json<'a> {
            format: u32,
            headline: String,
            compared: usize,
            reused: usize,
            environment: Vec<Change<'a>>,
            missing: &'a [String],
            cells: &'a [Entry<'a>],
        }
        Json {
            format: FORMAT,
            headline: self.headline(),
            compared: self.compared,
            reused: self.reused,
            environment: self.environment.iter().map(|(change, _)| *change).collect(),
            missing: &self.undelivered,
            cells: &self.entries,
        }
    }
}

impl fmt::Display for Diff<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        // Not wrapped, so that `head -1` prints the whole headline.
        writeln!(f, "{}", style(self.headline()).bold())?;
        for entries in self.entries.chunk_by(|a, b| a.change == b.change) {
            let groups = entries.iter().into_group_map_by(|it| (&it.what, &it.snapshot_diff));
            let groups = groups.into_iter().sorted_by_key(|(key, all)| (Reverse(all.len()), *key));
            let title = entries[0].change.words().0;
            f.write_str(&section(title, groups.map(|(_, entries)| group(&entries))))?;
        }
        let environment = self
            .environment
            .iter()
            .map(|(change, stacks)| wrap("  ", &format!("{change} ({})", count(*stacks, "stack"))));
        f.write_str(&section("What differs between the environments", environment))?;
        f.write_str(&section("Missing", self.undelivered.iter().map(|part| wrap("  ", part))))
    }
}

fn group(entries: &[&Entry]) -> String {
    let first = entries[0];
    let mut out = wrap("  ", &format!("{}: {}", first.what, count(entries.len(), "cell")));
    let scenarios = entries.iter().map(|entry| entry.scenario).unique();
    out += &wrap("    in    ", &text::some_of(scenarios, 12));
    let mut stacks = entries.iter().map(|entry| entry.stack).unique();
    for stack in stacks.by_ref().take(STACKS) {
        out += &wrap("    on    ", &stack.to_string());
    }
    match stacks.count() {
        0 => {}
        more => out += &wrap("    on    ", &count(more, "more stack")),
    }
    let dates = entries.iter().filter_map(|entry| entry.reused).sorted().dedup().collect_vec();
    if !dates.is_empty() {
        out += &wrap("    reused from ", &text::some_of(dates, 3));
    }
    if let Some(reason) = first.reason {
        out += &wrap("    first ", &text::clip(reason, 300));
    }
    match change::summarize(changes(entries.iter().copied())).as_str() {
        "" => {}
        changes => out += &wrap("    with  ", changes),
    }
    out + &first.snapshot_diff.as_deref().map(diff_lines).unwrap_or_default()
}

fn changes<'a>(entries: impl IntoIterator<Item = &'a Entry<'a>>) -> Vec<Change<'a>> {
    by_frequency(entries.into_iter().flat_map(|entry| entry.environment.iter().copied()))
}

/// Each distinct item, the most frequent first.
fn by_frequency<T: Ord + std::hash::Hash + Copy>(items: impl Iterator<Item = T>) -> Vec<T> {
    let counted = items.counts().into_iter().sorted_by_key(|(item, n)| (Reverse(*n), *item));
    counted.map(|(item, _)| item).collect()
}
