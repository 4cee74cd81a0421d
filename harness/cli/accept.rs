//! `warpcheck accept`.

use camino::Utf8PathBuf;

use crate::config::Config;
use crate::model::Run;
use crate::support::text::count;
use crate::support::{Exit, Result};
use crate::verdict;

/// Take a run's outcomes and snapshots as the baseline
#[derive(clap::Args)]
#[command(after_help = "Example:\n  warpcheck accept warpcheck-out && git diff")]
pub struct Args {
    /// The run's folder
    run: Utf8PathBuf,
    /// The config that names the baseline [default: warpcheck.toml, if there is one]
    #[arg(long, value_name = "FILE")]
    config: Option<Utf8PathBuf>,
    /// The baseline, in place of the config's
    #[arg(long, value_name = "FILE")]
    baseline: Option<Utf8PathBuf>,
}

pub fn main(args: Args) -> Result<Exit> {
    let mut config = Config::load(args.config.as_deref())?;
    config.baseline = args.baseline.unwrap_or(config.baseline);
    let folder = config.snapshot_folder();
    let accepted = verdict::accept(&Run::load(&args.run)?, &config.baseline, &folder)?;
    super::print(format_args!(
        "{}: {} changed\n{folder}: {} written\n{} left out, as an error, a skip or a flake\n",
        config.baseline,
        count(accepted.outcomes, "outcome"),
        count(accepted.snapshots, "snapshot"),
        count(accepted.left_out, "cell"),
    ))?;
    Ok(Exit::Ok)
}
