//! One entry of the baseline: which cells it is about, and what it expects of them.

use serde::Deserialize;
use warpcheck_core::catalogue::Cause;
use warpcheck_core::config::{Pattern, WILDCARDS, glob_matches};
use warpcheck_core::model::{Cell, Note, Outcome, StackKey, Verdict};
use warpcheck_core::support::{OneOrMany, redact};

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Entry {
    #[serde(default)]
    pub when: Pattern,
    /// Globs for scenario names. Without the key, the entry is about every scenario.
    scenarios: Option<OneOrMany<String>>,
    pub outcome: Outcome,
    pub cause: Option<Cause>,
    /// The ids of the checks that are known to fail. Without the key, any check may fail.
    pub checks: Option<OneOrMany<String>>,
    /// A glob for the cell's reason, which tells apart failures that have no cause and no check.
    pub reason: Option<String>,
    /// The way to the GPU that was used.
    pub way: Option<String>,
    #[serde(default)]
    pub flaky: bool,
    pub note: Option<String>,
    pub link: Option<String>,
}

/// How specific a glob is. An exact name counts for more than a wildcard, and `*` for nothing.
pub fn weight(glob: &str) -> u32 {
    if glob == "*" { 0 } else { 2 - u32::from(glob.contains(WILDCARDS)) }
}

impl Entry {
    pub fn scenario_globs(&self) -> Vec<&str> {
        let listed = self.scenarios.as_ref();
        listed.map_or(vec!["*"], |globs| globs.0.iter().map(String::as_str).collect())
    }

    /// Only an entry that names `stored` as its driver is about stored stacks, and about no other.
    pub fn is_of_stored_stops(&self) -> bool {
        let kind = self.when.glob("driver").split([':', '*']).next();
        kind.is_some_and(|kind| kind.eq_ignore_ascii_case(StackKey::STORED))
    }

    pub fn lists_scenarios(&self) -> bool {
        self.scenarios.is_some()
    }

    /// Why the entry's keys contradict each other, if they do.
    pub fn mistake(&self) -> Option<&'static str> {
        match self.outcome {
            Outcome::Pass if self.cause.is_some() => Some("a pass has no `cause`"),
            Outcome::Pass if self.reason.is_some() => Some("a pass has no `reason`"),
            Outcome::Pass => self.checks.as_ref().map(|_| "a pass has no failed `checks`"),
            outcome if outcome.is_failure() => {
                self.cause.is_none().then_some("a known failure needs its `cause`")
            }
            _ => Some("an entry's `outcome` is one of pass, fail, hang and crash"),
        }
    }

    /// Whether `cell` has this entry's outcome and cause, and failed no check that it does not list.
    pub fn describes(&self, cell: &Cell) -> bool {
        let cause = cell.cause().unwrap_or(Cause::Unknown);
        // An edit of a user's scenario takes the blame off the debugger, but the failure is the same.
        let first = cell.findings().first().filter(|it| it.cause == Cause::ScenarioMismatch);
        let suspected = first.and_then(|finding| finding.suspected);
        let fits = |known| known == cause || cause.is_split_from(known) || suspected == Some(known);
        self.outcome == cell.outcome()
            && self.cause.is_none_or(fits)
            && self.new_failures(cell).is_empty()
            && self.reason.iter().all(|glob| glob_matches(glob, cell.reason().unwrap_or_default()))
    }

    /// Whether this is a known failure of the check that gave `cell` its cause.
    pub fn holds_first_failure(&self, cell: &Cell, cause: Cause) -> bool {
        self.cause == Some(cause)
            && cell.failed_checks().first().is_none_or(|id| self.allows_check(id))
    }

    fn allows_check(&self, id: &str) -> bool {
        let is_same = |known: &String| redact::could_be_same(known, id);
        self.checks.as_ref().is_none_or(|known| known.0.iter().any(is_same))
    }

    /// Whether `cell` may differ from its other tries. A flaky known failure excuses only itself.
    pub fn allows_flake(&self, cell: &Cell) -> bool {
        let are_both_failures = self.outcome.is_failure() && cell.outcome().is_failure();
        self.flaky && (!are_both_failures || self.describes(cell))
    }

    /// The checks that `cell` failed and that this entry does not list, if it lists any.
    fn new_failures<'a>(&self, cell: &'a Cell) -> Vec<&'a str> {
        cell.failed_checks()
            .iter()
            .map(String::as_str)
            .filter(|id| !self.allows_check(id))
            .collect()
    }

    /// The entry's way to the GPU and the cell's, if both are known and they differ.
    pub fn changed_way<'a>(&'a self, cell: &'a Cell) -> Option<(&'a str, &'a str)> {
        let ways = self.way.as_deref().zip(cell.facts.gpu_way.as_deref());
        ways.filter(|(before, now)| before != now)
    }

    /// The note for a cell to which this known failure gives `verdict`.
    pub fn note_for(&self, cell: &Cell, verdict: Verdict) -> Option<Note> {
        let expected = (verdict != Verdict::Known).then_some((self.outcome, self.cause));
        let unlisted_checks: Vec<_> =
            self.new_failures(cell).into_iter().map(String::from).collect();
        let remarks: Vec<_> = self.note.iter().chain(&self.link).cloned().collect();
        let has_news = expected.is_some() || !unlisted_checks.is_empty() || !remarks.is_empty();
        has_news.then_some(Note::KnownFailure { expected, unlisted_checks, remarks })
    }
}
