//! What a move from one release to another gains and loses.

use std::fmt::{self, Display, Formatter};

use itertools::{Itertools, chain};
use serde::Serialize;
use warpcheck_core::catalogue::releases::{generation, is_debugger_too_old};
use warpcheck_core::support::Version;
use warpcheck_core::support::text::{some_of, wrap};

use super::show::hanging;
use super::{Coverage, Defect, Releases, Severity};

/// How many of the new wrong answers are described. The other defects are only named.
const DESCRIBED: usize = 2;
/// How many fixed defects of one severity are named. Every new one is.
const FIXED_NAMED: usize = 4;

#[derive(Debug, Default, Serialize)]
pub struct Upgrade {
    pub from: String,
    pub to: String,
    /// The defects that only `to` has.
    pub lost: Vec<UpgradeEntry>,
    /// The defects that only `from` has.
    pub gained: Vec<UpgradeEntry>,
    /// The defects that both have.
    pub kept: Vec<UpgradeEntry>,
    /// What else a reader must know, in whole sentences.
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct UpgradeEntry {
    pub id: String,
    pub summary: String,
    pub severity: Severity,
    /// Whether both sides were tried for it. Otherwise its place is inferred from other releases.
    #[serde(rename = "seen")]
    pub is_seen: bool,
}

impl UpgradeEntry {
    pub fn new(defect: &Defect, is_seen: bool) -> Self {
        let Defect { id, summary, severity, .. } = defect;
        Self { id: id.clone(), summary: summary.clone(), severity: *severity, is_seen }
    }

    fn name(&self) -> String {
        format!("{}{}", self.id, if self.is_seen { "" } else { "*" })
    }
}

impl Upgrade {
    /// What the list says of a move between these releases, which go by the names in `labels`.
    pub fn between(
        defects: &[Defect],
        labels: [String; 2],
        old: &Releases,
        new: &Releases,
    ) -> Self {
        let [from, to] = labels;
        let mut upgrade = Self { from, to, notes: notes(defects, old, new), ..Self::default() };
        for defect in defects.iter().sorted_by_key(|defect| defect.severity) {
            let Some(sides) = old.coverage(defect).zip(new.coverage(defect)) else { continue };
            let is_open =
                |side: &Releases| side.of(defect.part).is_some_and(|it| is_open(defect, it));
            let list = match (sides.0.is_covered(), sides.1.is_covered()) {
                (false, false) => continue,
                (true, false) => &mut upgrade.gained,
                (false, true) => &mut upgrade.lost,
                // To leave out a defect that may well be new would be to call the move safe.
                (true, true) if is_open(old) && !is_open(new) => &mut upgrade.lost,
                (true, true) => &mut upgrade.kept,
            };
            let was_tried = |side| matches!(side, Coverage::Seen | Coverage::SeenRight);
            list.push(UpgradeEntry::new(defect, was_tried(sides.0) && was_tried(sides.1)));
        }
        upgrade
    }

    fn headline(&self) -> String {
        let Self { from, to, lost, gained, kept, .. } = self;
        let (new, fixed, kept) = (lost.len(), gained.len(), kept.len());
        format!("Known defects from {from} to {to}: {new} new, {fixed} fixed, {kept} in both.")
    }

    fn legend(&self) -> Option<&'static str> {
        let mut changes = chain(&self.lost, &self.gained).peekable();
        changes.peek()?;
        Some(if changes.all(|entry| entry.is_seen) {
            "Each change was seen on both sides. `warpcheck defects ID` has the workaround."
        } else {
            "* is inferred, the rest was seen. `warpcheck defects ID` has the workaround."
        })
    }
}

/// Whether `release` was not tried, and lies between one that has the defect and one that does not.
fn is_open(defect: &Defect, release: &Version) -> bool {
    let listed = || chain(&defect.wrong, &defect.right);
    let before = listed().filter(|it| *it < release).max();
    let after = listed().filter(|it| *it > release).min();
    defect.coverage(release) == Coverage::Inferred
        && chain(before, after).any(|nearest| defect.right.contains(nearest))
}

fn notes(defects: &[Defect], old: &Releases, new: &Releases) -> Vec<String> {
    let needs = |side: &Releases| generation(chain(&side.compiler, &side.debugger).max()?);
    let higher = needs(new).filter(|new| needs(old).is_some_and(|old| old.driver < new.driver));
    let needs = higher.map(|it| {
        format!("CUDA {} needs driver {} and {}, or later.", it.toolkit, it.driver, it.oldest)
    });
    let too_old = [old, new].into_iter().filter_map(|side| {
        let (debugger, driver) = side.debugger.as_ref().zip(side.driver.as_ref())?;
        is_debugger_too_old(debugger, driver)
            .then(|| format!("cuda-gdb {debugger} cannot debug at all on driver {driver}."))
    });
    let untried = [old, new].into_iter().filter_map(|side| side.beyond_tried(defects));
    chain!(too_old, needs, untried).unique().collect()
}

/// The entries of each severity, the worst first, and among them those that were seen first.
fn by_severity(entries: &[UpgradeEntry]) -> Vec<Vec<&UpgradeEntry>> {
    let sorted = entries.iter().sorted_by_key(|entry| (entry.severity, !entry.is_seen));
    let groups = sorted.chunk_by(|entry| entry.severity);
    groups.into_iter().map(|(_, group)| group.collect()).collect()
}

/// For a terminal: about ten lines, wrapped to 80 columns.
impl Display for Upgrade {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let mut text = wrap("", &self.headline());
        for group in by_severity(&self.lost) {
            let severity = group[0].severity;
            let described = if severity == Severity::Wrong { DESCRIBED } else { 0 };
            let (described, named) = group.split_at(described.min(group.len()));
            let names = named.iter().map(|entry| entry.name()).join(", ");
            if described.is_empty() {
                text += &hanging("", &format!("New {}: {names}", severity.harm()));
                continue;
            }
            text += &format!("New {}, with no warning:\n", severity.harm());
            text.extend(
                described.iter().map(|it| hanging("  ", &format!("{}: {}", it.name(), it.summary))),
            );
            text.extend((!named.is_empty()).then(|| hanging("  ", &names)));
        }
        for group in by_severity(&self.gained) {
            let names = some_of(group.iter().map(|entry| entry.name()), FIXED_NAMED);
            text += &hanging("", &format!("Fixed {}: {names}", group[0].severity.harm()));
        }
        text.extend(
            self.notes.iter().map(String::as_str).chain(self.legend()).map(|it| wrap("", it)),
        );
        f.write_str(&text)
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;
    use crate::defects::sample::{self, toolkit};

    fn between(from: &str, to: &str) -> Upgrade {
        Upgrade::between(
            &sample::list(),
            [from, to].map(String::from),
            &toolkit(from),
            &toolkit(to),
        )
    }

    #[test]
    fn new_wrong_answers_come_first_and_what_is_inferred_is_marked() {
        insta::assert_snapshot!(between("12.9", "13.2"));
    }

    #[test]
    fn the_json_has_every_defect_of_both_sides() {
        insta::assert_snapshot!(serde_json::to_string_pretty(&between("12.9", "13.2")).unwrap());
    }

    #[rstest]
    #[case::a_downgrade(
        "13.2",
        "12.9",
        "focus-moves, cast-fails",
        "caller-wrong, local-hidden*, dump-crashes"
    )]
    #[case::no_move("13.2", "13.2", "", "")]
    #[case::to_an_untried_release("13.2", "14.0", "", "")]
    #[case::both_between_right_and_wrong("12.6", "12.8", "", "")]
    #[case::into_such_a_gap("12.4", "12.6", "focus-moves*, frame-skipped*", "")]
    fn each_defect_is_on_its_side(
        #[case] from: &str,
        #[case] to: &str,
        #[case] lost: &str,
        #[case] gained: &str,
    ) {
        let upgrade = between(from, to);
        let names = |entries: &[UpgradeEntry]| entries.iter().map(UpgradeEntry::name).join(", ");
        assert_eq!([names(&upgrade.lost), names(&upgrade.gained)], [lost, gained]);
    }

    #[test]
    fn a_release_beyond_those_tried_is_not_called_safe() {
        let text = between("13.2", "99.9").to_string();
        assert!(text.contains("cuda-gdb 99.9 and nvcc 99.9 were never tried"), "{text}");
    }
}
