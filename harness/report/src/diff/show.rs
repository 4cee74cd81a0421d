//! A comparison as text and as JSON.

use std::cmp::Reverse;
use std::fmt;

use console::style;
use itertools::Itertools;
use serde::Serialize;
use warpcheck_core::model::StackKey;
use warpcheck_core::support::text::{self, count, wrap};

use super::compare::{Diff, Entry, Kind};
use crate::change::{self, Change};
use crate::terminal::{diff_lines, section};

/// The version of what `diff --json` prints.
const FORMAT: u32 = 1;
const STACKS: usize = 3;
/// The headline names this many causes and changes. The rest of the text has the others.
const IN_HEADLINE: usize = 2;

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
            let whats = by_frequency(most_serious.iter().map(|entry| &entry.what));
            let causes = by_frequency(most_serious.iter().filter_map(|entry| entry.cause));
            let whats = match whats.len() > IN_HEADLINE && !causes.is_empty() {
                true => text::some_of(causes, IN_HEADLINE),
                false => text::some_of(whats, IN_HEADLINE),
            };
            let changes = changes(most_serious).into_iter().sorted_by_key(Change::rank);
            let changes = match text::some_of(changes, IN_HEADLINE) {
                none if none.is_empty() => "no recorded change of environment".into(),
                changes => changes,
            };
            parts.push(format!("{} ({whats}), with {changes}", amount(most_serious)));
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
        let stacks = self.entries.iter().map(|entry| entry.stack).unique().collect_vec();
        if let [only] = stacks[..] {
            f.write_str(&wrap("Stack: ", &only.to_string()))?;
        }
        let axes = varying_axes(&stacks);
        for entries in self.entries.chunk_by(|a, b| a.change == b.change) {
            let groups = entries.iter().into_group_map_by(|it| (&it.what, &it.snapshot_diff));
            let groups = groups.into_iter().sorted_by_key(|(key, all)| (Reverse(all.len()), *key));
            let title = entries[0].change.words().0;
            f.write_str(&section(title, groups.map(|(_, entries)| group(&entries, &axes))))?;
        }
        f.write_str(&section("What differs between the environments", self.environment_lines()))?;
        f.write_str(&section("Missing", self.undelivered.iter().map(|part| wrap("  ", part))))
    }
}

impl Diff<'_> {
    /// A new version brings a new source and new hashes with it, so those are then only named.
    fn environment_lines(&self) -> impl Iterator<Item = String> {
        let has_versions = self.environment.iter().any(|(change, _)| change.rank() == 0);
        let (shown, named): (Vec<(Change, usize)>, Vec<_>) = self
            .environment
            .iter()
            .copied()
            .partition(|(change, _)| !has_versions || change.rank() == 0);
        let named = named.iter().map(|(change, _)| change.name).unique().join(", ");
        let shown =
            shown.into_iter().map(|(change, n)| format!("{change} ({})", count(n, "stack")));
        shown.chain((!named.is_empty()).then(|| format!("also {named}"))).map(|it| wrap("  ", &it))
    }
}

/// Cells that changed alike. `axes` tell apart the stacks on which anything changed.
fn group(entries: &[&Entry], axes: &[&str]) -> String {
    let first = entries[0];
    let scenarios = text::some_of(entries.iter().map(|entry| entry.scenario).unique(), 6);
    let mut out = wrap("  ", &format!("{}: {scenarios}", first.what));
    if !axes.is_empty() {
        let own = entries.iter().map(|entry| entry.stack).unique();
        out += &wrap("    on    ", &text::some_of(own.map(|it| labels_on(axes, it)), STACKS));
    }
    let dates = entries.iter().filter_map(|entry| entry.reused).sorted().dedup().collect_vec();
    if !dates.is_empty() {
        out += &wrap("    reused from ", &text::some_of(dates, 3));
    }
    if let Some(reason) = first.reason {
        out += &wrap("    seen  ", &text::clip(reason, 300));
    }
    out + &first.snapshot_diff.as_deref().map(diff_lines).unwrap_or_default()
}

/// The axes on which not all of `stacks` have the same label.
fn varying_axes<'a>(stacks: &[&'a StackKey]) -> Vec<&'a str> {
    let labels = stacks.iter().flat_map(|stack| stack.labels()).unique();
    labels.map(|(axis, _)| axis).duplicates().collect()
}

fn labels_on(axes: &[&str], stack: &StackKey) -> String {
    let labels = stack.labels().into_iter().filter(|(axis, _)| axes.contains(axis));
    labels.map(|(axis, label)| format!("{axis}={label}")).join(" ")
}

fn changes<'a>(entries: impl IntoIterator<Item = &'a Entry<'a>>) -> Vec<Change<'a>> {
    by_frequency(entries.into_iter().flat_map(|entry| entry.environment.iter().copied()))
}

/// Each distinct item, the most frequent first.
fn by_frequency<T: Ord + std::hash::Hash + Copy>(items: impl Iterator<Item = T>) -> Vec<T> {
    let counted = items.counts().into_iter().sorted_by_key(|(item, n)| (Reverse(*n), *item));
    counted.map(|(item, _)| item).collect()
}
