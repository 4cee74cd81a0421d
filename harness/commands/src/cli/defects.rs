//! `warpcheck defects`.

use itertools::Itertools;
use serde::Serialize;
use warpcheck_core::support::{Exit, Result, Version};
use warpcheck_verdict::defects::{self, Coverage, Defect, Part};

const EXAMPLES: &str = "\
Examples:
  warpcheck defects
  warpcheck defects --debugger 12.9
  warpcheck defects --toolkit 13.2 --debugger 12.4 --json";

/// List the known defects of released debuggers, compilers and drivers
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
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

pub fn main(args: Args) -> Result<Exit> {
    let wants_all = [&args.debugger, &args.toolkit, &args.driver].iter().all(|it| it.is_none());
    let listed = defects::all().iter().map(|defect| Listed {
        defect,
        coverage: args.release(defect.part).map(|release| defect.coverage(release)),
    });
    let listed = listed
        .filter(|it| wants_all || it.coverage.is_some_and(Coverage::is_covered))
        .collect_vec();
    let entry = |Listed { defect, coverage }: &Listed| match coverage {
        Some(Coverage::Inferred) => format!("{defect}  inferred    This release was not tried.\n"),
        _ => defect.to_string(),
    };
    let mut paragraphs = listed.iter().map(entry).collect_vec();
    if wants_all {
        paragraphs.push(defects::table_by_release(defects::all()));
    } else if listed.is_empty() {
        paragraphs.push("No defect of this release is known. `warpcheck run` tests it.\n".into());
    }
    if args.json { super::print_json(&listed) } else { super::print(paragraphs.join("\n")) }?;
    Ok(Exit::Ok)
}
