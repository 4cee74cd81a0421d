//! The known defects that a run met, and its table of them by release.

use std::collections::BTreeMap;

use itertools::{Itertools, chain};
use strum::IntoEnumIterator;
use warpcheck_core::model::{Cell, Outcome, Run};
use warpcheck_core::support::Version;
use warpcheck_verdict::defects::{self, Defect, Part};

use super::cell::is_blocked;
use super::markup::{escaped, table_head};

pub(super) use warpcheck_verdict::defects::find;

/// The ids of the defects that a cell shows. The cell itself names only the first. A failed check is
/// evidence of one defect, though several may fit it.
pub(super) fn shown_in(cell: &Cell) -> Vec<&str> {
    let Some(first) = cell.defect().map(defects::current_id) else { return Vec::new() };
    let matches = defects::best_matches(&defects::all().iter().collect_vec(), cell);
    let others = matches.into_iter().flatten().filter(|(_, coverage)| coverage.is_covered());
    chain!([first], others.map(|(defect, _)| defect.id.as_str())).unique().collect()
}

/// The defect's id and its sentence, or why it was withdrawn.
pub(super) fn describe(id: &str) -> String {
    match (find(id), defects::find_retired(id)) {
        (Some(defect), _) => format!("{id}: {}", defect.summary),
        (None, Some(retired)) => retired.to_string(),
        (None, None) => id.to_owned(),
    }
}

fn fails_check_of(defect: &Defect, cell: &Cell) -> bool {
    let symptoms = defect.shown_by.iter().filter(|symptom| symptom.can_show_in(cell));
    symptoms.flat_map(|symptom| &symptom.checks).any(|check| cell.failed_checks().contains(check))
}

/// What one release's cells say about one defect. A later variant overrides an earlier one.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Evidence {
    FailsElsewhere,
    /// One pass does not clear a release of a defect that comes and goes.
    PassesByChance,
    Passes,
    /// One of the defect's checks fails, and the run does not put that down to the defect.
    Unexplained,
    Shown,
}

/// A Markdown table for each part at fault. Every entry comes from the run's own cells.
pub fn render(run: &Run) -> String {
    let shown = run.cells.iter().map(|cell| (cell, shown_in(cell))).collect_vec();
    let met = shown.iter().flat_map(|(_, ids)| ids.iter().copied()).sorted().dedup().collect_vec();
    if met.is_empty() {
        return "No cell of this run shows a known defect.\n".into();
    }
    let tables = Part::iter().map(|part| {
        let own = met.iter().filter_map(|id| find(id)).filter(|defect| defect.part == part);
        table(part, &own.map(|defect| (defect, by_release(&shown, defect))).collect_vec())
    });
    let unknown = met.iter().filter(|id| find(id).is_none());
    let unknown = unknown.map(|id| match defects::find_retired(id) {
        Some(retired) => format!("{retired}\n\n"),
        None => format!("This warpcheck does not know {}.\n\n", escaped(id)),
    });
    let gpus = run.cells.iter().filter_map(|cell| cell.facts.gpu_model.as_ref()).sorted().dedup();
    let gpus = gpus.map(|model| format!(", {model}")).join("");
    let key = format!(
        "WRONG: the defect showed. ok: a scenario for it passed. ?: its scenarios failed in \
         another way, or the defect comes and goes. -: not tested. From the run of {}{}.\n",
        escaped(&run.started),
        escaped(&gpus)
    );
    chain!(tables, unknown, [key]).collect()
}

/// A planted fault, or a user's scenario of the same name, says nothing about a release.
pub(super) fn tells_of_release(cell: &Cell) -> bool {
    let has_run = cell.outcome().is_tested() && !is_blocked(cell);
    has_run && cell.stack.condition.is_empty() && !cell.is_users_scenario
}

/// `cells` has each cell beside the defects that it shows.
fn by_release(cells: &[(&Cell, Vec<&str>)], defect: &Defect) -> BTreeMap<Version, Evidence> {
    let seen =
        cells.iter().filter(|(cell, _)| tells_of_release(cell)).filter_map(|(cell, shown)| {
            let has_scenario = defect.shown_by.iter().any(|symptom| symptom.can_show_in(cell));
            let evidence = match cell.outcome() {
                _ if shown.contains(&defect.id.as_str()) => Evidence::Shown,
                _ if !has_scenario || !defect.can_show_on_driver(&cell.facts) => return None,
                _ if fails_check_of(defect, cell) => Evidence::Unexplained,
                Outcome::Pass
                    if defect.intermittent && defect.coverage_of(&cell.facts).is_covered() =>
                {
                    Evidence::PassesByChance
                }
                Outcome::Pass => Evidence::Passes,
                _ => Evidence::FailsElsewhere,
            };
            Some((defect.part.release_in(&cell.facts).0?, evidence))
        });
    let mut strongest = BTreeMap::new();
    strongest.extend(seen.sorted_by_key(|(_, evidence)| *evidence));
    strongest
}

fn table(part: Part, rows: &[(&Defect, BTreeMap<Version, Evidence>)]) -> String {
    if rows.is_empty() {
        return String::new();
    }
    let releases = rows.iter().flat_map(|(_, seen)| seen.keys()).sorted().dedup().collect_vec();
    let titles = [format!("Defect of {part}"), "What goes wrong".into()];
    let head = table_head(chain!(titles, releases.iter().map(ToString::to_string)));
    let row = |(defect, seen): &(&Defect, BTreeMap<Version, Evidence>)| {
        let words = releases.iter().map(|release| match seen.get(release) {
            Some(Evidence::Shown) => "WRONG",
            Some(Evidence::Passes) => "ok",
            Some(Evidence::FailsElsewhere | Evidence::PassesByChance | Evidence::Unexplained) => {
                "?"
            }
            None => "-",
        });
        // These texts are warpcheck's own, and a summary is Markdown already.
        format!(
            "| {} |\n",
            chain!([defect.id.as_str(), defect.summary.as_str()], words).join(" | ")
        )
    };
    format!("{head}{}\n", rows.iter().map(row).join(""))
}

#[cfg(test)]
mod tests {
    use warpcheck_verdict::verdict::Expectations;

    use super::*;
    use crate::sample::{self, crashed, pass, skipped};
    use warpcheck_core::model::{Mismatch, StepResult, StoredCell};

    /// A cell of an H100 with this nvcc, which saw `answer` at `check` or else passed.
    fn compiled_by(nvcc: &str, scenario: &str, failure: Option<(&str, &str)>) -> Cell {
        let mut cell = StoredCell::from(pass("host", "13.2", scenario));
        (cell.stack.arch, cell.facts.toolkit_version) = ("sm_90".into(), Some(nvcc.into()));
        if let Some((check, answer)) = failure {
            let (check, seen) = (check.to_owned(), answer.to_owned());
            (cell.outcome, cell.failed_checks) = (Outcome::Fail, vec![check.clone()]);
            let failure = Some(Mismatch {
                check,
                expected: "?".into(),
                seen,
                cause: None,
                suspects: Vec::new(),
            });
            cell.steps = vec![StepResult { step: "print".into(), seconds: 0.0, failure }];
        }
        Expectations::default().judge(Cell::from(cell).into_observed())
    }

    #[rstest::rstest]
    #[case("true", "bool-has-no-location")]
    #[case("2", "bool-wrong-at-first-use")]
    fn one_failed_check_shows_the_one_defect_of_its_answer(#[case] seen: &str, #[case] id: &str) {
        let cell = compiled_by("13.2.51", "read-reassigned-bool", Some(("print is_set", seen)));
        assert_eq!(shown_in(&cell), [id]);
    }

    #[test]
    fn a_stored_run_may_name_ids_that_were_merged_or_withdrawn() {
        let naming = |id: &str| {
            let cell = crashed(pass("host", "13.2", "gone"));
            Cell::from(StoredCell { defect: Some(id.into()), ..cell.into() })
        };
        let run = sample::run(vec![naming("strings-read-empty"), naming("focus-not-nearest")]);
        let text = render(&run);
        assert!(text.contains("| raw-write-lost |"), "{text}");
        assert!(text.contains("focus-not-nearest was withdrawn. The manual"), "{text}");
    }

    #[test]
    fn one_pass_does_not_clear_a_release_that_the_list_accuses() {
        let defect = find("shared-read-through-member-wrong").unwrap();
        let on = |version: &str| {
            let mut cell = StoredCell::from(pass("host", version, &defect.shown_by[0].scenario));
            cell.facts.debugger_version = Some(version.into());
            Cell::from(cell)
        };
        let cells = [on("12.4.127"), on("12.9.79")];
        let seen = by_release(&cells.each_ref().map(|cell| (cell, shown_in(cell))), defect);
        assert!(seen.into_values().eq([Evidence::Passes, Evidence::PassesByChance]));
    }

    #[test]
    fn each_entry_is_what_that_releases_cells_showed() {
        let defect = find("step-moves-focus").unwrap();
        let symptom = &defect.shown_by[0];
        let on = |version: &str| {
            let mut cell = StoredCell::from(pass("host", version, &symptom.scenario));
            cell.facts.debugger_version = Some(version.into());
            Cell::from(cell)
        };
        let failing = |version| {
            Cell::from(StoredCell {
                failed_checks: symptom.checks.clone(),
                ..crashed(on(version)).into()
            })
        };
        let cells = vec![
            Cell::from(StoredCell { defect: Some(defect.id.clone()), ..failing("12.9.79").into() }),
            on("12.9.79"),
            on("12.10.1"),
            crashed(on("12.10.1")),
            on("13.0.85"),
            failing("13.0.85"),
            crashed(on("13.1.115")),
            skipped(on("13.2.20")),
            Cell::from(StoredCell {
                blocked_by: Some("smoke".into()),
                ..crashed(on("12.2.140")).into()
            }),
            Cell::from(StoredCell {
                defect: Some("from-the-future".into()),
                ..crashed(pass("host", "14", "new")).into()
            }),
        ];
        let text = render(&sample::run(cells));
        assert!(text.contains("wrong | 12.9.79 | 12.10.1 | 13.0.85 | 13.1.115 |\n"), "{text}");
        assert!(text.contains(". | WRONG | ok | ? | ? |\n"), "{text}");
        assert!(text.contains("does not know from-the-future"), "{text}");
    }
}
