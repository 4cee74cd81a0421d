//! What a run shows of the releases that are newer than warpcheck's default ones.

use std::collections::{BTreeMap, HashSet};

use itertools::{Itertools, chain};
use strum::IntoEnumIterator;
use warpcheck_core::catalogue::Cause;
use warpcheck_core::catalogue::releases::{self, FACTS};
use warpcheck_core::model::{Cell, Outcome, Run};
use warpcheck_core::support::{Version, text};
use warpcheck_verdict::defects::{self, Defect, Part};

use super::ability::{fails_plain_kernel, reads_kernel};
use super::cell::is_unexpected;
use super::defects::{shown_in, tells_of_release};

pub const TITLE: &str = "New releases";

/// One line for each such release of a debugger, compiler or driver, the newest first.
pub fn lines(run: &Run) -> Vec<String> {
    let cells = run.cells.iter().filter(|cell| cell.needs_gpu && tells_of_release(cell));
    let cells =
        cells.filter(|cell| !matches!(cell.cause(), Some(Cause::GpuInjection | Cause::NoDevice)));
    // A packager's damage says nothing of the release.
    let cells = cells.filter(|cell| cell.findings().iter().all(|it| it.damaged.is_none()));
    let mut lines = Vec::new();
    for part in Part::iter() {
        let mut by_release: BTreeMap<Version, Vec<&Cell>> = BTreeMap::new();
        for cell in cells.clone() {
            if let Some(release) = part.release_in(&cell.facts).0.filter(|it| is_new(part, it)) {
                by_release.entry(release).or_default().push(cell);
            }
        }
        lines.extend(by_release.iter().rev().map(|(release, cells)| line(part, release, cells)));
    }
    lines
}

fn is_new(part: Part, release: &Version) -> bool {
    let Some(default) = FACTS.default_toolkits.iter().max() else { return false };
    match part {
        Part::Driver => releases::branch_for_ptx(default).is_some_and(|it| release.major() >= it),
        _ => release.series() > *default,
    }
}

fn line(part: Part, release: &Version, cells: &[&Cell]) -> String {
    if cells.iter().any(|it| fails_plain_kernel(it)) && !cells.iter().any(|it| reads_kernel(it)) {
        return format!("{part} {release}. No stack with it can debug kernels.");
    }
    let own = defects::all().iter().filter(|defect| defect.part == part);
    let met: HashSet<_> = cells.iter().flat_map(|cell| shown_in(cell)).collect();
    let (shown, unseen): (Vec<_>, Vec<_>) = own.partition(|it| met.contains(it.id.as_str()));
    let (persisting, introduced): (Vec<&Defect>, Vec<&Defect>) =
        shown.into_iter().partition(|defect| was_in_previous(defect, release));
    let fixed = unseen.into_iter().filter(|defect| is_fixed(defect, release, cells));

    // A scenario that the release passes on another stack fails for some other reason.
    let passes = cells.iter().filter(|cell| cell.outcome() == Outcome::Pass);
    let passed: HashSet<_> = passes.map(|cell| cell.scenario.as_str()).collect();
    let failed = cells.iter().filter(|cell| is_unexpected(cell) && cell.outcome().is_failure());
    let failed = failed.map(|cell| &*cell.scenario).filter(|name| !passed.contains(name)).unique();
    let new = text::some_of(chain!(introduced.iter().map(|it| it.id.as_str()), failed), 6);
    let fixed = fixed.map(|defect| &defect.id).join(", ");
    let or_nothing = |list: String| if list.is_empty() { "nothing".to_owned() } else { list };
    format!(
        "{part} {release}. New on its stacks: {}. Fixed: {}. Still there: {}.",
        or_nothing(new),
        or_nothing(fixed),
        text::count(persisting.len(), "known defect"),
    )
}

fn was_in_previous(defect: &Defect, release: &Version) -> bool {
    let listed = FACTS.releases.iter().filter_map(|listed| match defect.part {
        Part::Driver => listed.branch.to_string().parse().ok(),
        _ => Some(listed.toolkit.clone()),
    });
    let previous =
        listed.filter(|listed: &Version| listed < release && !release.is_in(listed)).max();
    previous.is_some_and(|previous| defect.coverage(&previous).is_covered())
}

/// Whether the release before this one had the defect, and every scenario for it passes here. A pass
/// says nothing of a defect that comes and goes.
fn is_fixed(defect: &Defect, release: &Version, cells: &[&Cell]) -> bool {
    let passes = |place: usize| {
        let symptom = &defect.shown_by[place];
        let can_show =
            |cell: &&&Cell| symptom.can_show_in(cell) && defect.can_show_on_driver(&cell.facts);
        let own = cells.iter().filter(can_show).collect_vec();
        !own.is_empty() && own.iter().all(|cell| cell.outcome() == Outcome::Pass)
    };
    let live = defect.shown_by.iter().positions(|symptom| !symptom.stored).collect_vec();
    let has_passed = !live.is_empty() && live.into_iter().all(passes);
    has_passed && !defect.intermittent && was_in_previous(defect, release)
}

#[cfg(test)]
mod tests {
    use warpcheck_core::model::StoredCell;

    use super::*;
    use crate::sample::{self, crashed, pass, skipped};

    const FIXED_IN_13_5: &str = "referenced-local-has-no-symbol";

    fn built_by(nvcc: &str, scenario: &str) -> Cell {
        let mut cell = StoredCell::from(pass("host", "13.2", scenario));
        cell.facts.toolkit_version = Some(nvcc.into());
        cell.into()
    }

    fn passes_for_the_defect(nvcc: &str) -> Vec<Cell> {
        let symptoms = &crate::defects::find(FIXED_IN_13_5).unwrap().shown_by;
        let scenarios = symptoms.iter().map(|symptom| &symptom.scenario).unique();
        scenarios.map(|scenario| built_by(nvcc, scenario)).collect()
    }

    #[test]
    fn a_new_release_gets_what_is_new_and_what_is_fixed() {
        let mut cells = passes_for_the_defect("13.5.79");
        cells.push(crashed(built_by("13.5.79", "break-in-kernel")));
        let run = sample::run(cells);
        let news = format!(
            "nvcc 13.5.79. New on its stacks: break-in-kernel. Fixed: {FIXED_IN_13_5}. Still"
        );
        assert!(lines(&run)[0].starts_with(&news), "{:?}", lines(&run));
        let text = crate::terminal::render(&run, false);
        assert!(text.find("New release").unwrap() < text.find("What changed").unwrap(), "{text}");
    }

    #[test]
    fn a_defect_whose_scenario_did_not_run_is_not_fixed() {
        let mut cells = passes_for_the_defect("13.5.79");
        cells[0] = skipped(cells[0].clone());
        cells.push(built_by("13.5.79", "break-in-kernel"));
        assert!(lines(&sample::run(cells))[0].contains("Fixed: nothing."));
    }

    #[test]
    fn a_failure_that_another_part_explains_is_not_the_releases() {
        let cell = || built_by("13.5.79", "break-in-kernel");
        let on_two_stacks = sample::run(vec![cell(), crashed(cell())]);
        assert!(lines(&on_two_stacks)[0].contains("New on its stacks: nothing."));

        let mut with_no_gpu = StoredCell::from(crashed(cell()));
        with_no_gpu.findings[0].cause = Cause::GpuInjection;
        assert!(lines(&sample::run(vec![with_no_gpu.into()])).is_empty());
    }

    #[test]
    fn a_release_that_debugs_nothing_is_not_said_to_have_nothing_new() {
        let run = sample::run(vec![crashed(built_by("13.5.79", "break-in-kernel"))]);
        assert_eq!(lines(&run), ["nvcc 13.5.79. No stack with it can debug kernels."]);
    }

    #[test]
    fn a_default_release_is_no_news() {
        assert!(lines(&sample::run(passes_for_the_defect("13.2.51"))).is_empty());
    }
}
