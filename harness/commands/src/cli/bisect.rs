//! `warpcheck bisect`.

use camino::Utf8PathBuf;
use itertools::Itertools;
use warpcheck_core::model::Cell;
use warpcheck_core::progress;
use warpcheck_core::results::{BUG_REPORT, RunFolder};
use warpcheck_core::support::{Exit, Result, interrupt, text};
use warpcheck_provision::provision::Component;
use warpcheck_report::{StoredRun, issue};
use warpcheck_runner::RunHost;
use warpcheck_runner::bisect::{Bisection, Mark, bisect};

use super::output::Verbosity;
use super::selection::{Location, Selection};

const EXAMPLES: &str = "\
The other axes keep their first value, and the scenario is break-in-kernel unless you name others.
With a good version that is newer than the bad one, it finds the fix.

Examples:
  warpcheck bisect --axis debugger --good 12.9 --bad 13.2 --scenario read-caller-variables
  warpcheck bisect --axis debugger --bad 12.1 --good 13.2 --toolkit 12.4";

#[derive(Clone, Copy, clap::ValueEnum)]
enum Axis {
    Driver,
    Toolkit,
    Debugger,
}

/// Find the release in which something broke, or was fixed
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// What to vary
    #[arg(long, ignore_case = true)]
    axis: Axis,
    /// A value of that axis that passes, such as 12.4, compat:590 or host
    #[arg(long, value_name = "VERSION")]
    good: String,
    /// A value of that axis that fails
    #[arg(long, value_name = "VERSION")]
    bad: String,
    /// The folder for the cells that are run, and for the bug report
    #[arg(long, value_name = "DIR", default_value = "warpcheck-bisect")]
    out: Utf8PathBuf,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    location: Location,
    #[command(flatten)]
    verbosity: Verbosity,
}

pub fn main(args: Args) -> Result<Exit> {
    interrupt::catch()?;
    args.verbosity.apply();
    RunFolder::mark_incomplete(&args.out, false)?;
    let mut project = args.selection.load_one_stack(&args.location)?;
    let host = RunHost::connect(&project.config)?;
    let axis = match args.axis {
        Axis::Driver => Component::Driver,
        Axis::Toolkit => Component::Toolkit,
        Axis::Debugger => Component::Debugger,
    };
    let mut out = RunFolder::lock(&args.out)?;
    out.reserve_bug_report()?;
    let found = bisect(&mut project, &host, axis, [&args.good, &args.bad], &out)?;
    let mut marks =
        found.marks.iter().map(|(label, mark)| format!("  {label:18} {mark}\n")).collect_vec();
    if found.seeks_fix {
        marks.reverse();
    }
    let marks = marks.concat();
    let Some((good, skipped, bad)) = found.boundary() else {
        let exit = refuse(&found);
        return super::print(marks).map(|()| exit);
    };

    let name = axis.name();
    let mut answer = match (found.damaged.get(bad), found.seeks_fix) {
        (Some(damaged), _) => format!(
            "The {name} {bad} is bad because {damaged}.\n\
             That is no fault of NVIDIA's release. The nearest good {name} is {good}.\n"
        ),
        (None, true) => {
            format!("The last bad {name} is {bad}, and the first good one is {good}.\n")
        }
        (None, false) => {
            format!("The first bad {name} is {bad}, and the last good one is {good}.\n")
        }
    };
    if !skipped.is_empty() {
        answer +=
            &format!("The change may be in {}, which could not be tested.\n", skipped.join(" or "));
    }
    let is_bad =
        |cell: &&Cell| cell.outcome().is_failure() && cell.stack.labels().contains(&(name, bad));
    let stored = StoredRun::in_folder(found.run.clone(), &args.out)?;
    let bad_cell = stored.run.cells.iter().find(is_bad);
    let core = bad_cell.map(|cell| issue::CoreDump::of(cell, None)).transpose()?.flatten();
    let with_core = if core.is_some() { ", with a core dump," } else { "" };
    let seen = bad_cell.and_then(|cell| Some(format!("{}: {}", cell.scenario, cell.reason()?)));
    answer.extend(seen.map(|seen| text::wrap(&format!("With {bad}, "), &text::clip(&seen, 300))));
    let defect = bad_cell.and_then(Cell::defect);
    answer.extend(
        defect.map(|id| format!("This is a known defect: see `warpcheck defects {id}`.\n")),
    );
    let case = bad_cell.map(|cell| issue::Case::of(&stored, cell, None));
    let write = |case| crate::bug_report::write(&case, core, Some(&project.provisioner));
    let report = case.map(write).unwrap_or_default();
    out.write_bug_report(&report)?;
    out.remove_previous()?;
    let file = args.out.join(BUG_REPORT);
    super::print(format_args!("{answer}\n{marks}\nThe bug report{with_core} is in {file}\n"))?;
    Ok(Exit::Ok)
}

/// One of the ends is not what it was said to be.
fn refuse(found: &Bisection) -> Exit {
    let ends = [(found.marks.first(), Mark::Good), (found.marks.last(), Mark::Bad)];
    let wrong = ends
        .into_iter()
        .filter_map(|(end, stated)| end.filter(|(_, mark)| *mark != stated).zip(Some(stated)));
    Exit::worst(wrong.map(|((label, mark), stated)| {
        progress::notice(format_args!("error: {label} was given as {stated}, and is {mark}"));
        if matches!(mark, Mark::Skipped(_)) { Exit::Incomplete } else { Exit::BadInput }
    }))
}
