//! `warpcheck check-package`.

use camino::Utf8PathBuf;
use warpcheck_core::model::Run;
use warpcheck_core::progress;
use warpcheck_core::results::RunFolder;
use warpcheck_core::support::files::Scratch;
use warpcheck_core::support::{Error, Exit, Result, Version, interrupt};
use warpcheck_package::package;
use warpcheck_package::package_check::{self, Options};
use warpcheck_runner as runner;
use warpcheck_verdict::defects::{self, Part};

const EXAMPLES: &str = "\
Examples:
  warpcheck check-package ../*.deb
  warpcheck check-package \"$pkgdir\" --against NVIDIA-Linux-x86_64-580.65.06.run
  warpcheck check-package / --strict
  warpcheck check-package cuda-gdb-13.2.20-hba53cbc_2.conda
  warpcheck check-package --live cuda-compat-impl-590.48.01-h676940d_1.conda

A child process loads libcudadebugger, the driver's debugger library, and runs cuda-gdb, its server
and compute-sanitizer. cuda-gdb must also read device code, on a stored stop. That runs the
packages' code; --no-load turns it off. No installer or maintainer script is ever run.

Exit codes: 0 no finding, 1 a finding, 2 bad input, 3 trouble with the disk or the engine,
4 something was not checked (with --strict) or could not be proven (with --live).";

/// Check, without a GPU, that packages of a driver or of cuda-gdb support debugging
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Packages that are installed together (.deb, .rpm, .pkg.tar.zst, .conda, tar, .run), or
    /// a folder
    #[arg(required = true, value_name = "FILE")]
    files: Vec<Utf8PathBuf>,
    /// Compare with the vendor's installer or the last release; repeat the option for several
    /// packages
    #[arg(long, value_name = "REFERENCE")]
    against: Vec<Utf8PathBuf>,
    /// A file of findings that do not count, each with a reason
    #[arg(long, value_name = "FILE")]
    waivers: Option<Utf8PathBuf>,
    /// Load no library and run no program, so that none of the packages' code runs
    #[arg(long)]
    no_load: bool,
    /// How long loading libcudadebugger, or one run of a program, may take
    #[arg(long, value_name = "TIME", default_value = "10s")]
    load_timeout: humantime::Duration,
    /// Also debug a kernel on the packages' own libraries, which needs a GPU
    #[arg(long, conflicts_with = "no_load")]
    live: bool,
    /// Take the toolkit and the programs for --live from this bundle, with no network
    #[arg(long, value_name = "FILE", requires = "live")]
    bundle: Option<Utf8PathBuf>,
    /// Where --live writes its run
    #[arg(long, value_name = "DIR", default_value = "warpcheck-out", requires = "live")]
    out: Utf8PathBuf,
    /// Exit 4 if any rule could not be checked
    #[arg(long)]
    strict: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn main(args: Args) -> Result<Exit> {
    interrupt::catch()?;
    if args.live {
        RunFolder::mark_incomplete(&args.out, false)?;
    }
    let load = (!args.no_load).then_some(*args.load_timeout);
    let mut report = package_check::check(
        &args.files,
        &Options { load, against: args.against.clone(), waivers: args.waivers.clone() },
    )?;
    if args.live {
        match prove(&args) {
            Ok(run) => report.add_run(&run),
            Err(Error::Interrupted) => return Err(Error::Interrupted),
            Err(error) if report.diagnosis.findings.is_empty() => return Err(error),
            // The findings so far are still reported, whatever stopped the live proof.
            Err(error) => report.skip(format!("the live proof: {error}")),
        }
    }
    report.note_unused_waivers();
    for program in &mut report.programs {
        program.known_defects = program.version.iter().flat_map(defects_of_debugger).collect();
    }
    if args.json {
        super::print_json(&report)?;
    } else {
        super::print(&report)?;
    }
    let exit = report.exit(args.strict);
    if exit == Exit::Incomplete {
        progress::notice("Incomplete: a check that --live or --strict requires could not be made.");
    }
    Ok(exit)
}

fn defects_of_debugger(release: &Version) -> impl Iterator<Item = String> {
    let own = defects::all().iter().filter(|defect| defect.part == Part::Debugger);
    own.filter(|defect| defect.coverage(release).is_covered()).map(|defect| defect.id.clone())
}

fn prove(args: &Args) -> Result<Run> {
    let work = Scratch::new()?;
    let files = package::for_live_run(&args.files, &work.path)?;
    runner::prove_packages(&files, args.bundle.as_deref(), &args.out)
}
