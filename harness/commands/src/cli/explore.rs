//! `warpcheck explore`.

use std::time::Duration;

use camino::Utf8PathBuf;
use warpcheck_core::progress;
use warpcheck_core::results::RunFolder;
use warpcheck_core::support::{Error, Exit, Result, interrupt};
use warpcheck_report::{History, terminal};
use warpcheck_runner::{Options, RunHost};
use warpcheck_verdict::plan::Filter;

use super::output::Verbosity;
use super::selection::{Location, Pace, Selection, Subset};
use crate::explore::{Build, Search, Seeds, VERSIONS};

const EXAMPLES: &str = "\
Examples:
  warpcheck explore --seeds 0..20 --toolkit 13.2
  warpcheck explore --seeds 5000.. --jobs 4 --time-limit 1h
  warpcheck explore --seeds 7..8 --emit kernels";

/// Debug generated kernels, to find defects that no scenario names
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The seeds from A up to, and without, B. With no B, as many as the time limit allows
    /// [default: the bundle's, or 0.. with a time limit, or 0..100]
    #[arg(long, value_name = "A..B")]
    seeds: Option<Seeds>,
    /// The version of the generator, to make the programs of an earlier run again
    /// [default: the bundle's, or the newest]
    #[arg(long, value_name = "VERSION", value_parser = generator_version)]
    generator: Option<u32>,
    /// How each program is built
    #[arg(long = "build", value_name = "KIND", default_value = "debug")]
    builds: Vec<Build>,
    /// Give each program to one stack only, which tries more programs in the same time
    #[arg(long)]
    spread: bool,
    /// Write each program into this folder as SEED.cu, and run nothing
    #[arg(long, value_name = "DIR")]
    emit: Option<Utf8PathBuf>,
    /// The folder for run.json, the transcripts and the reproducers
    #[arg(long, value_name = "DIR", default_value = "warpcheck-explore")]
    out: Utf8PathBuf,
    /// Do not exit 4 for skipped cells
    #[arg(long)]
    allow_skips: bool,
    /// Keep the finished cells of the run in --out, and run the others
    #[arg(long, conflicts_with = "update")]
    resume: bool,
    #[command(flatten)]
    pace: Pace,
    /// Spend this much of the time on reducing and blaming [default: a third of the limit, or 20m]
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    reduce_time: Option<Duration>,
    /// Search no further, and reduce and blame the failures of the run in --out
    #[arg(long, conflicts_with_all = ["seeds", "generator", "builds", "spread", "emit", "resume"])]
    reduce_only: bool,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    subset: Subset,
    #[command(flatten)]
    location: Location,
    #[command(flatten)]
    verbosity: Verbosity,
}

fn generator_version(text: &str) -> Result<u32, String> {
    let (from, to) = VERSIONS.into_inner();
    let version = text.parse().ok().filter(|version| VERSIONS.contains(version));
    version.ok_or(format!("this warpcheck has the versions {from} to {to}"))
}

pub fn main(args: Args) -> Result<Exit> {
    interrupt::catch()?;
    let detail = args.verbosity.apply();
    if args.emit.is_none() && !args.reduce_only {
        RunFolder::mark_incomplete(&args.out, args.resume)?;
    }
    if !args.selection.scenarios.is_empty() || !args.selection.tags.is_empty() {
        return Err(Error::input("explore runs no scenarios; choose its programs with --seeds"));
    }
    let search = |packed: Option<&str>, packed_version: Option<u32>| {
        let usual = packed.unwrap_or(if args.pace.time_limit.is_some() { "0.." } else { "0..100" });
        let mut seeds =
            args.seeds.clone().map_or_else(|| usual.parse(), Ok).map_err(Error::input)?;
        if seeds.is_open && (args.pace.time_limit.is_none() || args.resume) {
            return Err(Error::input("seeds with no end need --time-limit, and cannot be resumed"));
        }
        let of_bundle = packed.map(|_| packed_version.unwrap_or(*VERSIONS.start()));
        seeds.version = args.generator.or(of_bundle).unwrap_or(seeds.version);
        Ok(Search { seeds, builds: args.builds.clone(), reduce_time: args.reduce_time })
    };
    if args.reduce_time.zip(args.pace.time_limit).is_some_and(|(part, whole)| part >= whole) {
        return Err(Error::input("--reduce-time is a part of --time-limit, so it must be shorter"));
    }
    if let Some(folder) = &args.emit {
        return search(None, None)?.emit(folder).map(|()| Exit::Ok);
    }
    let mut project = args.selection.load(&args.location)?;
    let search = search(project.seeds.as_deref(), project.generator)?;
    let host = RunHost::connect(&project.config)?;
    let options = Options {
        out: args.out,
        filter: Filter { is_spread: args.spread, ..args.subset.filter() },
        resumes: args.resume,
        jobs: args.pace.jobs.map_or(1, usize::from),
        time_limit: args.pace.time_limit,
        ..Options::default()
    };
    let work = if args.reduce_only { Search::reduce_only } else { Search::run };
    let result = work(&search, &mut project, &host, &options)?;
    super::print(terminal::render_in(detail, &result.run, &History::default(), args.allow_skips))?;
    progress::notice(format_args!("Results and transcripts: {}", options.out));
    Ok(result.report_errors(args.allow_skips))
}
