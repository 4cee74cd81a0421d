//! `warpcheck defects`.

use itertools::{Itertools, chain};
use serde::Serialize;
use serde_json::json;
use warpcheck_core::support::{Error, Exit, Result, Version, text, unknown_of_many};
use warpcheck_session::scenario;
use warpcheck_verdict::defects::{self, Coverage, Defect, Part};

const EXAMPLES: &str = "\
Examples:
  warpcheck defects
  warpcheck defects fork-loses-breakpoints
  warpcheck defects --debugger 12.9
  warpcheck defects --toolkit 13.2 --debugger 12.4 --json";

/// List the known defects of released debuggers, compilers and drivers
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Show this defect in full, or what became of it
    #[arg(conflicts_with_all = ["debugger", "toolkit", "driver"])]
    id: Option<String>,
    /// Only those of this release of cuda-gdb
    #[arg(long, value_name = "VERSION")]
    debugger: Option<Version>,
    /// Only those of this toolkit's nvcc, and of its cuda-gdb unless --debugger names another
    #[arg(long, value_name = "VERSION")]
    toolkit: Option<Version>,
    /// Only those of this driver release or branch
    #[arg(long, value_name = "VERSION")]
    driver: Option<Version>,
    /// Print the defects as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Listed<'a> {
    #[serde(flatten)]
    defect: &'a Defect,
    /// How the defect covers the release that was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    coverage: Option<Coverage>,
}

impl Args {
    fn release(&self, part: Part) -> Option<&Version> {
        match part {
            Part::Debugger => self.debugger.as_ref().or(self.toolkit.as_ref()),
            Part::Compiler => self.toolkit.as_ref(),
            Part::Driver => self.driver.as_ref(),
        }
    }
}

/// The entry, its symptoms, and the commands of its workaround.
fn in_full(defect: &Defect) -> Result<String> {
    let scenarios = scenario::built_in()?;
    let tested = scenarios.iter().filter(|it| defect.workaround_shown_by.contains(&it.name));
    let steps = tested.map(|scenario| {
        let script = scenario.reproducer().script;
        format!("\n{}: {}\n  {}\n", scenario.name, scenario.about, script.join("\n  "))
    });
    Ok(format!("{defect}{}{}", defect.symptom_lines(), steps.format("")))
}

/// The JSON is a list too. An id that is retired comes before the defect that it was merged into.
fn show_one(id: &str, as_json: bool) -> Result<()> {
    let (retired, defect) = (defects::find_retired(id), defects::find(id));
    if retired.is_none() && defect.is_none() {
        let ids = defects::all().iter().map(|defect| defect.id.clone()).collect_vec();
        let why = unknown_of_many("defect", id, &ids);
        return Err(Error::input(format!("{why}; `warpcheck defects` lists them")));
    }
    if as_json {
        let entries = chain(retired.map(|it| json!(it)), defect.map(|it| json!(it)));
        return super::print_json(&entries.collect_vec());
    }
    let fate = retired.map(|retired| text::wrap("", &retired.to_string()));
    super::print(chain(fate, defect.map(in_full).transpose()?).join("\n"))
}

pub fn main(args: Args) -> Result<Exit> {
    if let Some(id) = &args.id {
        return show_one(id, args.json).map(|()| Exit::Ok);
    }
    let wants_all = [&args.debugger, &args.toolkit, &args.driver].iter().all(|it| it.is_none());
    let listed = defects::all().iter().map(|defect| Listed {
        defect,
        coverage: args.release(defect.part).map(|release| defect.coverage(release)),
    });
    let listed = listed
        .filter(|it| wants_all || it.coverage.is_some_and(Coverage::is_covered))
        .filter(|it| args.driver.is_none() || it.defect.can_show_with(args.driver.as_ref()))
        .collect_vec();
    let entry = |Listed { defect, coverage }: &Listed| match coverage {
        Some(Coverage::Inferred) => format!("{defect}  inferred    This release was not tried.\n"),
        _ => defect.to_string(),
    };
    let mut paragraphs = listed.iter().map(entry).collect_vec();
    if wants_all {
        paragraphs.push(defects::table_by_release(defects::all()));
        paragraphs
            .push(text::wrap("", &format!("{}.", defects::count_by_severity(defects::all()))));
    } else if listed.is_empty() {
        paragraphs.push("No defect of this release is known. `warpcheck run` tests it.\n".into());
    }
    if args.json { super::print_json(&listed) } else { super::print(paragraphs.join("\n")) }?;
    Ok(Exit::Ok)
}
