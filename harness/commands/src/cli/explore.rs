//! `warpcheck explore`.

use std::time::Duration;

use camino::Utf8PathBuf;
use clap::{Args as _, FromArgMatches};
use warpcheck_core::progress;
use warpcheck_core::results::RunFolder;
use warpcheck_core::support::{Error, Exit, Result, interrupt};
use warpcheck_report::{Detail, History, terminal};
use warpcheck_runner::{Options, RunHost};
use warpcheck_verdict::plan::Filter;

use super::doctor;
use super::output::Verbosity;
use super::selection::{Location, Pace, Selection, Subset};
use crate::doctor::Program;
use crate::explore::trace::{Answer, Subject, TraceSearch, Traced};
use crate::explore::{Build, Search, Seeds, VERSIONS};

const EXAMPLES: &str = "\
Examples:
  warpcheck explore --seeds 0..20 --toolkit 13.2
  warpcheck explore --seeds 5000.. --jobs 4 --time-limit 1h
  warpcheck explore --seeds 7..8 --emit kernels
  warpcheck explore --debugger 12.9 --debugger 13.2 -- ./app input.dat
  warpcheck explore --library";

/// The options that mean nothing for a real kernel.
const GENERATED: [&str; 6] = ["seeds", "generator", "spread", "emit", "resume", "reduce_only"];

/// Debug generated kernels, library code or your program, to find defects that no scenario names
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
#[command(group = clap::ArgGroup::new("real").args(["library", "command"]).conflicts_with_all(GENERATED))]
pub struct Args {
    /// The seeds from A up to, and without, B. With no B, as many as the time limit allows
    /// [default: the bundle's, or 0.. with a time limit, or 0..100]
    #[arg(long, value_name = "A..B")]
    seeds: Option<Seeds>,
    /// The version of the generator, to make the programs of an earlier run again
    /// [default: the bundle's, or the newest]
    #[arg(long, value_name = "VERSION", value_parser = generator_version)]
    generator: Option<u32>,
    /// Step through built-in kernels that call Thrust, CUB, libcu++ and cooperative groups
    #[arg(long)]
    library: bool,
    /// Step through this kernel of the program or of the library, in place of the first or of all
    #[arg(long, value_name = "NAME", requires = "real")]
    kernel: Option<String>,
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
    /// Step through a kernel of your own program, and judge the debuggers on it
    #[arg(last = true, value_name = "PROGRAM", help_heading = "Arguments")]
    command: Vec<String>,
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
    let subject = subject(&args)?;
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
    let options = Options {
        out: args.out.clone(),
        filter: Filter { is_spread: args.spread, ..args.subset.filter() },
        resumes: args.resume,
        jobs: args.pace.jobs.map_or(1, usize::from),
        time_limit: args.pace.time_limit,
        ..Options::default()
    };
    let traced = match subject {
        Some(subject) => {
            let (kernel, reduce_time) = (args.kernel.clone(), args.reduce_time);
            Some(TraceSearch { subject, kernel, reduce_time }.run(&mut project, &options)?)
        }
        None if args.reduce_only => {
            TraceSearch::judge_again(&mut project, &options, args.reduce_time)?
        }
        None => None,
    };
    let result = match traced {
        Some(traced) if !traced.is_of_library() => return answer(&args, &traced, detail),
        Some(traced) => traced.result,
        None => {
            let search = search(project.seeds.as_deref(), project.generator)?;
            let host = RunHost::connect(&project.config)?;
            let work = if args.reduce_only { Search::reduce_only } else { Search::run };
            work(&search, &mut project, &host, &options)?
        }
    };
    super::print(terminal::render_in(detail, &result.run, &History::default(), args.allow_skips))?;
    progress::notice(format_args!("Results and transcripts: {}", options.out));
    Ok(result.report_errors(args.allow_skips))
}

/// `None` stands for generated programs.
fn subject(args: &Args) -> Result<Option<Subject>> {
    let program = args.command.split_first().map(|(name, rest)| Program::find(name, rest));
    match (program.transpose()?, &args.builds[..]) {
        (None, _) if !args.library => Ok(None),
        (None, [Build::Debug]) => Ok(Some(Subject::Library)),
        (None, _) => {
            Err(Error::input("the library's kernels are built with -G; leave out --build"))
        }
        (Some(program), [Build::Debug]) => Ok(Some(Subject::Program(program))),
        (Some(program), [Build::Host]) if args.kernel.is_some() => {
            Ok(Some(Subject::HostCode(program)))
        }
        (Some(_), [Build::Host]) => Err(Error::input("name the host's function with --kernel")),
        (Some(_), _) => Err(Error::input("your program is built already; leave out --build")),
    }
}

fn answer(args: &Args, traced: &Traced, detail: Detail) -> Result<Exit> {
    let result = &traced.result;
    if let Some(answer) = Answer::of(traced) {
        super::print(answer)?;
        progress::notice(format_args!("Every finding: warpcheck report {}", args.out));
        return Ok(result.report_errors(args.allow_skips));
    }
    let can_ask_doctor =
        args.builds == [Build::Debug] && result.errors.is_empty() && result.stop.is_none();
    let stack = result.run.cells.first().map(|cell| &cell.stack);
    // Another host has no copy of the program any more.
    if let Some(stack) = stack.filter(|stack| can_ask_doctor && stack.sandbox != "ssh") {
        let debugger = if stack.debugger == "toolkit" { &stack.toolkit } else { &stack.debugger };
        let exit = ask_doctor(args, debugger)?;
        if exit != Exit::Ok {
            return Ok(exit);
        }
    }
    super::print(terminal::render_in(detail, &result.run, &History::default(), args.allow_skips))?;
    Ok(result.report_errors(args.allow_skips))
}

fn ask_doctor(args: &Args, debugger: &str) -> Result<Exit> {
    let mut words = vec!["doctor".to_owned()];
    words
        .extend((!["host", "image"].contains(&debugger)).then(|| format!("--debugger={debugger}")));
    words.extend(args.kernel.iter().map(|kernel| format!("--kernel={kernel}")));
    words.extend(["--".into()].into_iter().chain(args.command.clone()));
    let matches =
        doctor::Args::augment_args(clap::Command::new("doctor")).try_get_matches_from(words);
    let parsed = matches.and_then(|matches| doctor::Args::from_arg_matches(&matches));
    doctor::main(parsed.map_err(Error::input_from)?)
}
