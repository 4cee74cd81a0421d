//! `warpcheck report`.

use camino::Utf8PathBuf;
use serde::Deserialize;
use serde::de::IntoDeserializer;
use warpcheck_core::catalogue::Cause;
use warpcheck_core::support::{Error, Exit, Result};
use warpcheck_report::{Detail, defects, html, issue, junit, latest, markdown, merge, terminal};

use super::output::Verbosity;

/// Show a run as text, a page, JUnit, JSON or a bug report
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  warpcheck report warpcheck-out --format html > report.html
  warpcheck report nights/* --format html > report.html    # with each cell's history
  warpcheck report warpcheck-out --format markdown >> \"$GITHUB_STEP_SUMMARY\"
  warpcheck report warpcheck-out --format issue --cell wide-caller-values-wrong

It exits 0 once the report is written, whatever the run found.")]
pub struct Args {
    /// A run's folder. If several are given, the newest is shown and the others are its history
    #[arg(required = true, value_name = "RUN")]
    runs: Vec<Utf8PathBuf>,
    #[arg(long, value_enum, default_value_t = Format::Text, ignore_case = true)]
    format: Format,
    /// Earlier runs to use only as history, whatever cells they hold
    #[arg(long, value_name = "RUN", num_args = 0..)]
    history: Vec<Utf8PathBuf>,
    /// Do not show a run together with one that began more than this long after it
    #[arg(long, value_name = "TIME", default_value = merge::MAX_AGE)]
    max_age: humantime::Duration,
    /// For `issue`: the cell to report, by its id in the HTML page, its scenario or its defect
    #[arg(long, value_name = "ID")]
    cell: Option<String>,
    /// For `issue`: report a cell with this cause
    #[arg(long, value_name = "ID", value_parser = cause)]
    cause: Option<Cause>,
    /// For `issue`: put in the core dump from this folder of your own stops. It holds your program's data
    #[arg(long, value_name = "DIR")]
    with_stops: Option<Utf8PathBuf>,
    /// As --verbose, and also show the scenarios that are the same on every stack
    #[arg(long)]
    all_rows: bool,
    /// Judge the run as `run --allow-skips` does
    #[arg(long)]
    allow_skips: bool,
    #[command(flatten)]
    verbosity: Verbosity,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    /// The text that `run` prints
    Text,
    /// One page that works offline
    Html,
    /// A CI job's summary
    Markdown,
    /// JUnit XML
    Junit,
    /// The format of run.json
    Json,
    /// A bug report on one cell, with a reproducer
    Issue,
    /// The known defects that the run met, by release, as Markdown
    Defects,
}

fn cause(id: &str) -> Result<Cause, serde::de::value::Error> {
    Cause::deserialize(id.to_lowercase().into_deserializer())
}

pub fn main(args: Args) -> Result<Exit> {
    let choice = issue::Choice { cell: args.cell.as_deref(), cause: args.cause };
    if choice.is_given() && args.format != Format::Issue {
        return Err(Error::input("--cell and --cause can only be used with --format issue"));
    }
    if args.with_stops.is_some() && args.format != Format::Issue {
        return Err(Error::input("--with-stops can only be used with --format issue"));
    }
    let (stored, history) = latest::load(&args.runs, &args.history, *args.max_age)?;
    let run = &stored.run;
    let detail = if args.all_rows { Detail::AllRows } else { args.verbosity.apply() };
    match args.format {
        Format::Text => super::print(terminal::render_in(detail, run, &history, args.allow_skips)),
        Format::Html => super::print(html::Page::of(&stored, &history, args.allow_skips)),
        Format::Markdown => super::print(markdown::render(detail, run, &history, args.allow_skips)),
        Format::Junit => super::print(junit::render(run, args.allow_skips)?),
        Format::Defects => super::print(defects::render(run)),
        Format::Json => super::print_json(run),
        Format::Issue => {
            let cell = issue::choose(run, &choice)?;
            let core = issue::CoreDump::of(cell, args.with_stops.as_deref())?;
            let case = issue::Case::of(&stored, cell, choice.cell);
            super::print(crate::bug_report::write(&case, core, None))
        }
    }?;
    Ok(Exit::Ok)
}
