//! `warpcheck bundle`.

use camino::Utf8PathBuf;
use indicatif::HumanBytes;
use warpcheck_core::binary::Arch;
use warpcheck_core::support::{Exit, Result, interrupt};
use warpcheck_runner as runner;

use super::output::Verbosity;
use super::selection::{Location, Selection};
use crate::explore::{Build, Search, Seeds};

const EXAMPLES: &str = "\
Examples:
  warpcheck bundle --config nightly.toml --out nightly.bundle
  warpcheck bundle --arch sm_90 --tag smoke
Then, on the GPU host:
  warpcheck run --bundle nightly.bundle
It exits 1 if a scenario does not build.";

/// Pack a run's tools and programs, for an offline runner
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The file to write
    #[arg(long, value_name = "FILE", default_value = "warpcheck.bundle")]
    out: Utf8PathBuf,
    /// Build only for these GPUs, such as sm_90 [default: all that each nvcc knows]
    #[arg(long = "arch", value_name = "ARCH", value_delimiter = ',')]
    archs: Vec<Arch>,
    /// Also build the programs of these seeds, for `explore`
    #[arg(long, value_name = "A..B")]
    seeds: Option<Seeds>,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    verbosity: Verbosity,
}

pub fn main(args: Args) -> Result<Exit> {
    interrupt::catch()?;
    args.verbosity.apply();
    let mut project = args.selection.load(&Location::default())?;
    if let Some(seeds) = args.seeds {
        Search { seeds, builds: vec![Build::Debug], reduce_time: None }.add_to(&mut project);
    }
    let exit = runner::bundle(&project, &args.selection.axes, &args.archs, &args.out)?;
    super::print(format_args!(
        "{} ({})\n",
        args.out,
        HumanBytes(fs_err::metadata(&args.out)?.len())
    ))?;
    Ok(exit)
}
