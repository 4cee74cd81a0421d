//! The brief report of `explore`: the new faults first, and the rest as counts.

use itertools::Itertools;
use warpcheck_core::model::{Blame, FoundDefect, Run, Tally};
use warpcheck_core::support::Exit;
use warpcheck_core::support::text::table::Table;
use warpcheck_core::support::text::{self, count, wrap};

use super::section;
use crate::explored;
use crate::summary::Summary;

/// More new faults than these are only counted.
const FAULTS: usize = 10;

fn is_new(defect: &&FoundDefect) -> bool {
    defect.known.is_none()
}

/// There is none where the run is red or incomplete for another reason than a new fault.
pub fn headline(summary: &Summary, defects: &[FoundDefect], exit: Exit) -> Option<String> {
    let result = match defects.iter().filter(is_new).count() {
        0 if exit == Exit::Ok => "No new fault.".into(),
        new @ 1.. if exit == Exit::Found => format!("Found {}.", count(new, "new fault")),
        _ => return None,
    };
    Some(if summary.ran_on_gpu() { result } else { result + " Nothing ran on a GPU." })
}

/// Such as `30 programs on 1 stack in 38 s. Values: 58574 right, 733 wrong, 1585 unavailable.`.
pub fn size(summary: &Summary) -> String {
    let run = summary.run;
    let programs = run.cells.iter().unique_by(|cell| &cell.scenario).count();
    let (programs, stacks) =
        (count(programs, "program"), count(summary.matrix.rows.len(), "stack"));
    let size = format!("{programs} on {stacks} in {:.0} s.", run.seconds);
    match run.values.unwrap_or_default() {
        Tally { right: 0, wrong: 0, unavailable: 0 } => size,
        Tally { right, wrong, unavailable } => {
            format!("{size} Values: {right} right, {wrong} wrong, {unavailable} unavailable.")
        }
    }
}

pub fn new_faults(defects: &[FoundDefect]) -> String {
    let new = defects.iter().filter(is_new).collect_vec();
    let more = (new.len() > FAULTS).then(|| format!("  and {} more\n", new.len() - FAULTS));
    section("New faults", new.into_iter().take(FAULTS).map(fault).chain(more))
}

fn fault(defect: &FoundDefect) -> String {
    let blame = match (defect.blame, &defect.first_bad) {
        (Blame::Unknown, _) => String::new(),
        (part, Some(first)) => format!("; the {part} is at fault, from {first}"),
        (part, None) => format!("; the {part} is at fault"),
    };
    let what = format!("{}, in {}{blame}", defect.signature, count(defect.cells, "session"));
    let unconfirmed = if defect.is_confirmed { "" } else { ", unconfirmed" };
    // A path that is broken over two lines cannot be pasted.
    let (folder, lines) = (text::line(&defect.reproducer), count(defect.lines, "line"));
    format!("{}    {folder} ({lines}{unconfirmed})\n", wrap("  ", &what))
}

/// What follows the faults and the gaps.
pub fn rest(summary: &Summary, defects: &[FoundDefect]) -> String {
    let mut out = "\n".to_owned();
    let known = defects.iter().filter_map(|defect| defect.known.as_ref()).unique().join(", ");
    if !known.is_empty() {
        out += &wrap("Known defects: ", &known);
    }
    out += &by_release(summary.run);
    out.extend(summary.notes().iter().take(3).map(|note| wrap("Note: ", note)));
    out + &wrap("", "`warpcheck report RUN --verbose` has the details.")
}

fn by_release(run: &Run) -> String {
    let explored::Table { head, rows, .. } = explored::by_release(run);
    if rows.is_empty() {
        return String::new();
    }
    Table::new(&[vec![head], rows].concat()).narrowed().text()
}

#[cfg(test)]
mod tests {
    use rstest::rstest;
    use warpcheck_core::catalogue::Cause;
    use warpcheck_core::model::{Cell, Explored, StoredCell};

    use super::*;
    use crate::sample;
    use crate::terminal::render;

    fn found(known: Option<&str>) -> FoundDefect {
        FoundDefect {
            kind: Cause::WrongValue,
            blame: Blame::Compiler,
            known: known.map(String::from),
            reproducer: "defects/01-wrong-member".into(),
            signature: "wrong member".into(),
            cells: 3,
            seed: Some(1),
            lines: 14,
            shortfall: None,
            is_confirmed: true,
            last_good: None,
            first_bad: Some("13.2".into()),
            good_again: None,
        }
    }

    #[rstest]
    #[case::only_known_ones(false, vec![found(Some("bool-has-no-location"))], "No new fault.")]
    #[case::many(true, vec![found(None); 50], "Found 50 new faults.")]
    #[case::red_with_no_fault(true, vec![], "Failed: ")]
    fn the_answer_comes_first_and_the_rest_fits_a_screen(
        #[case] has_failed: bool,
        #[case] defects: Vec<FoundDefect>,
        #[case] start: &str,
    ) {
        let cell = |seed| {
            let cell = sample::pass("host", "13.2", &format!("seed-{seed}"));
            let cell = if has_failed && seed == 0 { sample::crashed(cell) } else { cell };
            Cell::from(StoredCell { explored: Some(Explored::default()), ..cell.into() })
        };
        let run = Run { defects: Some(defects), ..sample::run((0..200).map(cell).collect()) };
        let report = console::strip_ansi_codes(&render(&run, false)).into_owned();
        assert!(report.starts_with(start) && report.lines().count() <= 45, "{report}");
    }
}
