//! Holds an outcome against the baseline and the snapshots. Pure, but for reading and writing those.

mod accept;
mod baseline;
mod flaky;
mod snapshots;

pub use accept::accept;
pub use baseline::Baseline;
pub use flaky::is_flaky;
pub use snapshots::Snapshots;

use crate::model::{Cell, Outcome, Verdict};

/// All that a run is held against.
#[derive(Debug, Default)]
pub struct Expectations {
    pub baseline: Baseline,
    /// The user's own. They count once there is a baseline.
    pub accepted: Snapshots,
    /// Those of the built-in scenarios, from which a difference is only a note.
    pub shipped: Snapshots,
}

impl Expectations {
    /// Sets the verdict, and what explains it.
    pub fn judge(&self, cell: &mut Cell) {
        let entry = self.baseline.entry_for(cell);
        cell.baseline = entry.map(|entry| entry.outcome);
        cell.known_flaky = entry.is_some_and(|entry| entry.flaky);
        let snapshot_changed = cell.outcome == Outcome::Pass && self.compare_snapshot(cell);
        let ways = entry.and_then(|entry| entry.way.as_ref()).zip(cell.facts.gpu_way.as_ref());
        let other_way = ways.filter(|(before, now)| before != now);
        if let Some((before, now)) = other_way {
            cell.notes.push(format!("the way to the GPU was {before}, and is now {now}"));
        }
        let same_cause =
            entry.is_some_and(|entry| entry.cause.is_none() || entry.cause == cell.cause());

        cell.verdict = match (cell.baseline, cell.outcome) {
            (_, Outcome::Error | Outcome::Skipped) => Verdict::Untested,
            (Some(Outcome::Pass), Outcome::Unsupported) => Verdict::Untested,
            (_, Outcome::Unsupported) => Verdict::Ok,
            (None | Some(Outcome::Pass), Outcome::Pass) if snapshot_changed => Verdict::Changed,
            (None, Outcome::Pass) => Verdict::Ok,
            (None, _) => Verdict::New,
            (Some(Outcome::Pass), outcome) if outcome.is_failure() => Verdict::Regressed,
            _ if other_way.is_some() => Verdict::Changed,
            (Some(Outcome::Pass), _) => Verdict::Ok,
            // One that is listed as flaky passes now and then, which is no news.
            (_, Outcome::Pass) if cell.known_flaky => Verdict::Ok,
            (_, Outcome::Pass) => Verdict::Fixed,
            (Some(before), now) if before == now && same_cause => Verdict::Known,
            _ => Verdict::Changed,
        };
        if let Some(entry) = entry.filter(|entry| entry.outcome.is_failure()) {
            cell.notes.extend(entry.remark(cell.verdict));
        }
    }

    /// Records a difference. Returns whether it counts.
    fn compare_snapshot(&self, cell: &mut Cell) -> bool {
        let own = self.accepted.find(cell).filter(|_| self.baseline.exists());
        let Some(((_, expected), seen)) =
            own.or(self.shipped.find(cell)).zip(cell.snapshot.as_ref())
        else {
            return false;
        };
        cell.snapshot_diff = snapshots::diff(expected, seen);
        if cell.snapshot_diff.is_some() && own.is_none() {
            cell.notes.push("the snapshot differs from the one that warpcheck ships".into());
        }
        cell.snapshot_diff.is_some() && own.is_some()
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use rstest::rstest;

    use super::*;
    use crate::catalogue::{Cause, Distro, Finding};
    use crate::model::Outcome::*;
    use crate::model::{CellKey, StackKey};
    use crate::support::{Document, Exit};

    pub fn cell(debugger: &str, outcome: Outcome) -> Cell {
        let stack =
            StackKey { arch: "sm_90".into(), debugger: debugger.into(), ..StackKey::default() };
        let mut cell = Cell::new(CellKey { stack, scenario: "s".into() }, outcome, true);
        cell.facts.gpu_way = Some("cdi".into());
        cell.facts.module_version = Some("580.1".into());
        cell.snapshot = (outcome == Pass).then(|| "1. print i\n   value: 70\n".into());
        cell.findings
            .extend(outcome.is_failure().then(|| Finding::new(Cause::NoDevice, Distro::Other)));
        cell
    }

    fn expecting(entries: &str) -> Expectations {
        let text = format!("format = 1\nentry = [{entries}]");
        let baseline = Baseline::parse(Document { name: "b.toml".into(), text }).unwrap();
        Expectations { baseline, ..Expectations::default() }
    }

    #[rstest]
    #[case("", Pass, Verdict::Ok, 0)]
    #[case("", Hang, Verdict::New, 1)]
    #[case("", Unsupported, Verdict::Ok, 0)]
    #[case("", Error, Verdict::Untested, 3)]
    #[case("", Skipped, Verdict::Untested, 4)]
    #[case("{outcome='pass'}", Pass, Verdict::Ok, 0)]
    #[case("{outcome='pass'}", Crash, Verdict::Regressed, 1)]
    #[case("{outcome='pass'}", Unsupported, Verdict::Untested, 4)]
    #[case("{outcome='pass', way='devices'}", Pass, Verdict::Changed, 1)]
    #[case("{outcome='fail', cause='no-device'}", Fail, Verdict::Known, 0)]
    #[case("{outcome='fail', cause='no-device'}", Hang, Verdict::Changed, 1)]
    #[case("{outcome='fail', cause='unknown'}", Fail, Verdict::Changed, 1)]
    #[case("{outcome='fail', cause='no-device'}", Pass, Verdict::Fixed, 5)]
    #[case(
        "{outcome='fail', cause='no-device', when={module_version='575.*'}}",
        Fail,
        Verdict::New,
        1
    )]
    #[case::the_most_specific_wins(
        "{outcome='fail', cause='no-device', when={debugger='12.*'}}, {outcome='pass', when={debugger='12.4'}}",
        Fail,
        Verdict::Regressed,
        1
    )]
    fn follows_the_table(
        #[case] entries: &str,
        #[case] outcome: Outcome,
        #[case] verdict: Verdict,
        #[case] exit: u8,
    ) {
        let mut cell = cell("12.4", outcome);
        expecting(entries).judge(&mut cell);
        assert_eq!((cell.verdict, cell.exit(false) as u8), (verdict, exit));
    }

    #[test]
    fn a_gpu_that_has_vanished_is_not_waived() {
        let mut cell = cell("12.4", Skipped);
        cell.stack.arch = "none".into();
        expecting("{outcome='pass', when={arch='sm_90', gpu_model='*H100*'}}").judge(&mut cell);
        assert_eq!(cell.exit(true), Exit::Incomplete);
    }

    #[test]
    fn another_snapshot_counts_only_against_one_that_the_user_accepted() {
        let other = || {
            Snapshots::from([("s.snap".into(), "---\na: b\n---\n1. print i\n   value: 7".into())])
        };
        let mut first = cell("12.4", Pass);
        Expectations { shipped: other(), ..expecting("") }.judge(&mut first);
        assert_eq!((first.verdict, first.notes.len()), (Verdict::Ok, 1));

        let mut second = cell("12.4", Pass);
        Expectations { accepted: other(), ..expecting("") }.judge(&mut second);
        assert_eq!(second.verdict, Verdict::Changed);
        assert!(second.snapshot_diff.unwrap().contains(" 1. print i\n-   value: 7\n+   value: 70"));
    }
}
