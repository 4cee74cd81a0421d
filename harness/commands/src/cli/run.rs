//! `warpcheck run`.

use std::time::Duration;

use camino::Utf8PathBuf;
use warpcheck_core::progress;
use warpcheck_core::results::RunFolder;
use warpcheck_core::support::{Exit, Result, interrupt};
use warpcheck_report::{History, terminal};
use warpcheck_runner::{self as runner, Options, RunHost};

use super::output::Verbosity;
use super::selection::{Location, Pace, Selection, Subset};

const EXAMPLES: &str = "\
A stack is one combination of GPU, driver, toolkit, debugger and image. A scenario is a scripted
cuda-gdb session, and a cell is one scenario on one stack. The manual is docs/running.md.

Examples:
  warpcheck run --tag smoke
  warpcheck run --driver stored --debugger 12.9 --debugger 13.2
  warpcheck run --jobs 4 --reuse last-night
  warpcheck run --driver host --driver compat:590 --toolkit 13.2
  warpcheck run --bundle nightly.bundle --shard 2/3 --runner h100
  warpcheck run --ssh gpu-box --toolkit host";

/// Test debugging on each driver, toolkit and debugger
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    subset: Subset,
    #[command(flatten)]
    location: Location,
    /// The folder for run.json and the transcripts
    #[arg(long, value_name = "DIR", default_value = "warpcheck-out", help_heading = "Output")]
    out: Utf8PathBuf,
    /// Do not exit 4 for skipped cells, unless the baseline holds them as passes
    #[arg(long, help_heading = "Output")]
    allow_skips: bool,
    /// Keep the finished cells of the run in --out, and run the others
    #[arg(long, conflicts_with = "update", help_heading = "Saving time")]
    resume: bool,
    /// Take from this earlier run each result whose tools and programs have not changed
    #[arg(long, value_name = "RUN", help_heading = "Saving time")]
    reuse: Option<Utf8PathBuf>,
    /// Reuse no result that is older than this
    #[arg(long, value_name = "TIME", default_value = "7d", requires = "reuse", value_parser = humantime::parse_duration, help_heading = "Saving time")]
    max_age: Duration,
    /// Also save a GPU core dump at each stop that a scenario reads, for `--driver stored:DIR`
    #[arg(long, value_name = "DIR", help_heading = "Output")]
    save_stops: Option<Utf8PathBuf>,
    #[command(flatten)]
    pace: Pace,
    /// Run every cell, also after a failure that blocks its whole stack
    #[arg(long, help_heading = "What to run")]
    keep_going: bool,
    /// Record this machine's name ($WARPCHECK_NODE, or its host name) and the GPU's UUID in each cell
    #[arg(long, overrides_with = "record_node", help_heading = "Output")]
    record_node: bool,
    #[command(flatten)]
    verbosity: Verbosity,
}

pub fn main(args: Args) -> Result<Exit> {
    interrupt::catch()?;
    let detail = args.verbosity.apply();
    RunFolder::mark_incomplete(&args.out, args.resume)?;
    let mut project = args.selection.load(&args.location)?;
    project.add_default_stops();
    super::selection::add_plain_kernel(&mut project)?;
    project.config.records_node |= args.record_node;
    let host = RunHost::connect(&project.config)?;
    let options = Options {
        out: args.out,
        filter: args.subset.filter(),
        resumes: args.resume,
        reuse: args.reuse.map(|run| (run, args.max_age)),
        jobs: args.pace.jobs.map_or(0, usize::from),
        save_stops: args.save_stops,
        keeps_going: args.keep_going,
        time_limit: args.pace.time_limit,
        ..Options::default()
    };
    let mut result = runner::run(&project, &host, &options)?;
    // Under CI nothing is written beside the accepted snapshots.
    if std::env::var_os("CI").is_none() && !project.provisioner.is_bundled() {
        let folder = project.config.snapshot_folder();
        result
            .errors
            .extend(project.expectations.accepted.propose(&result.run.cells, &folder).err());
    }
    super::print(terminal::render_in(detail, &result.run, &History::default(), args.allow_skips))?;
    progress::notice(format_args!("Results and transcripts: {}", options.out));
    Ok(result.report_errors(args.allow_skips))
}
