//! `warpcheck diff`.

use camino::Utf8PathBuf;
use warpcheck_core::model::Run;
use warpcheck_core::support::{Exit, Result};
use warpcheck_report::diff::Diff;

/// Compare two runs: which cells broke, and what changed in their environment
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  warpcheck diff last-night warpcheck-out
  warpcheck diff last-night warpcheck-out | head -1

It exits 1 if a cell broke or changed, 3 or 4 if one is no longer tested, and 5 if the only
changes are fixes.")]
pub struct Args {
    /// The earlier run's folder
    before: Utf8PathBuf,
    /// The later run's folder
    after: Utf8PathBuf,
    /// Print every cell that differs, as JSON
    #[arg(long)]
    json: bool,
}

pub fn main(args: Args) -> Result<Exit> {
    let (before, after) = (Run::load(&args.before)?, Run::load(&args.after)?);
    let diff = Diff::of(&before, &after);
    if args.json { super::print_json(&diff.json()) } else { super::print(&diff) }?;
    Ok(diff.exit())
}
