//! `warpcheck merge`.

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use warpcheck_core::progress;
use warpcheck_core::results::{self, PREVIOUS, RunFolder};
use warpcheck_core::support::{Error, Exit, Result, interrupt};
use warpcheck_report::{History, StoredRun, merge, terminal};

use super::output::Verbosity;

/// Join the runs of several hosts or shards into one
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  warpcheck merge shard-1 shard-2 shard-3 --out night
  warpcheck merge runs/* --expect hopper --expect ampere --out night
  warpcheck merge night shard-2 --out night    # add a shard that came late
  warpcheck merge night --out small --compact

It exits as `run` does. A shard or a runner that is missing, or is left from an earlier night, makes
the result incomplete (4).")]
pub struct Args {
    /// A run's folder
    #[arg(required_unless_present_any = ["expect", "expect_node"], value_name = "RUN")]
    runs: Vec<Utf8PathBuf>,
    /// The folder for the merged run and its transcripts
    #[arg(long, value_name = "DIR")]
    out: Utf8PathBuf,
    /// A runner name that must be among the runs
    #[arg(long, value_name = "RUNNER")]
    expect: Vec<String>,
    /// A node that must be among the runs, as `run --record-node` names it
    #[arg(long, value_name = "NODE")]
    expect_node: Vec<String>,
    /// Leave out a run that began more than this long before the newest, and list its cells as
    /// missing
    #[arg(long, value_name = "TIME", default_value = merge::MAX_AGE)]
    max_age: humantime::Duration,
    /// Copy only the transcripts of smoke cells, and of cells that did not pass as expected
    #[arg(long)]
    drop_passing_transcripts: bool,
    /// Make a copy that is small enough to commit: no transcript of a pass or of a known defect's
    /// failed check, no steps of a pass, and no indentation
    #[arg(long)]
    compact: bool,
    /// Do not exit 4 for skipped cells, unless the baseline holds them as passes
    #[arg(long)]
    allow_skips: bool,
    #[command(flatten)]
    verbosity: Verbosity,
}

pub fn main(args: Args) -> Result<Exit> {
    interrupt::catch()?;
    let real = |folder: &Utf8Path| Utf8Path::new(".").join(folder).canonicalize().ok();
    let folder_of = |run: &Utf8Path| real(&results::folder(run));
    let given = args.runs.iter().filter_map(|run| folder_of(run)).collect_vec();
    if real(&args.out).is_none_or(|out| !given.contains(&out)) {
        RunFolder::mark_incomplete(&args.out, false)?;
    }
    // A pattern such as `runs/**/run.json` also finds the run that an unfinished one keeps.
    let is_kept = |run: &&Utf8Path| {
        folder_of(run).is_some_and(|it| given.iter().any(|other| other.join(PREVIOUS) == it))
    };
    let (kept, paths): (Vec<_>, Vec<_>) =
        args.runs.iter().map(Utf8PathBuf::as_path).partition(is_kept);
    for run in kept {
        progress::notice(format_args!("Left out: {run} is the run before the one that holds it"));
    }
    let mut parts = paths.iter().map(|run| StoredRun::load(run)).collect::<Result<Vec<_>>>()?;
    let stale = merge::discard_stale(&mut parts, &paths, *args.max_age)?;
    if stale.iter().any(|run| folder_of(run) == real(&args.out)) {
        return Err(Error::input(format!(
            "{} began more than --max-age ({}) before the newest run, so merging into it would \
             discard its results; choose another --out, or raise --max-age",
            args.out, args.max_age
        )));
    }
    let mut merged = merge::join(parts, &args.expect, &args.expect_node);
    if args.drop_passing_transcripts {
        merged.drop_passing_transcripts();
    }
    if args.compact {
        merged.compact();
    }
    let run = merged.save(&args.out)?;
    let detail = args.verbosity.apply();
    super::print(terminal::render_in(detail, &run, &History::default(), args.allow_skips))?;
    Ok(run.exit(args.allow_skips))
}
