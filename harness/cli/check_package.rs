//! `warpcheck check-package`.

use std::time::Duration;

use camino::Utf8PathBuf;

use crate::package::{self, Options};
use crate::support::{Exit, Result, interrupt};

const EXAMPLES: &str = "\
Examples:
  warpcheck check-package ../*.deb
  warpcheck check-package \"$pkgdir\" --against NVIDIA-Linux-x86_64-580.65.06.run
  warpcheck check-package / --strict

The back end is loaded in a child process, which runs the packages' code; --no-load turns that off.
No installer or maintainer script is ever run.

Exit codes: 0 no finding, 1 a finding, 2 bad input, 3 trouble with the disk or the engine,
4 something was not checked (with --strict) or could not be proven (with --live).";

/// Check that a set of driver packages can debug, with no GPU
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Packages that are installed together (.deb, .rpm, .pkg.tar.zst, .conda, tar, .run), or a folder
    #[arg(required = true, value_name = "FILE")]
    files: Vec<Utf8PathBuf>,
    /// Compare with the vendor's installer or the last release; repeat it for a set
    #[arg(long, value_name = "REFERENCE")]
    against: Vec<Utf8PathBuf>,
    /// Do not load the back end, so that none of the packages' code runs
    #[arg(long)]
    no_load: bool,
    /// How long loading the back end may take
    #[arg(long, value_name = "TIME", default_value = "10s", value_parser = humantime::parse_duration)]
    load_timeout: Duration,
    /// Exit 4 if any rule could not be checked
    #[arg(long)]
    strict: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn main(args: Args) -> Result<Exit> {
    interrupt::catch()?;
    let load = (!args.no_load).then_some(args.load_timeout);
    let report = package::check(&args.files, &Options { load, against: args.against })?;
    if args.json {
        super::print_json(&report)?;
    } else {
        super::print(&report)?;
    }
    Ok(report.exit(args.strict))
}
