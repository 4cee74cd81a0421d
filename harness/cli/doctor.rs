//! `warpcheck doctor`.

use std::time::Duration;

use camino::Utf8PathBuf;

use crate::doctor::{self, Program, Request, kernel};
use crate::session::Limits;
use crate::support::{Exit, Result, interrupt};

const EXAMPLES: &str = "\
Examples:
  warpcheck doctor
  warpcheck doctor -- ./app input.dat
  warpcheck doctor --json | jq -r '.findings[].fix'

Exit codes: 0 a kernel was debugged, 1 a finding, 2 bad arguments, 4 no finding and no proof.";

/// Check that CUDA debugging works on this machine, with no container and no download
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Print the findings, notes and checks as JSON
    #[arg(long)]
    json: bool,
    /// How long to wait for a stop while the debugger does no work
    #[arg(long, value_name = "SECONDS", default_value_t = Limits::default().step.as_secs())]
    #[arg(value_parser = clap::value_parser!(u64).range(1..=86_400))]
    timeout: u64,
    /// Read /dev, /etc, /proc and /sys under this folder
    #[arg(long, hide = true, default_value = "/")]
    root: Utf8PathBuf,
    /// Launch the embedded kernel; `doctor` debugs warpcheck with this flag
    #[arg(long, hide = true)]
    launch_kernel: bool,
    /// Check your own program too. It runs once, up to its first kernel
    #[arg(trailing_var_arg = true, value_name = "PROGRAM")]
    command: Vec<String>,
}

pub fn main(args: Args) -> Result<Exit> {
    if args.launch_kernel {
        return launch_kernel();
    }
    let program = args.command.split_first().map(|(name, args)| Program::find(name, args));
    let limits = Limits { step: Duration::from_secs(args.timeout), ..Limits::default() };
    interrupt::catch()?;
    let report =
        doctor::examine(&Request { root: args.root, program: program.transpose()?, limits })?;
    if args.json { super::print_json(&report) } else { super::print(&report) }?;
    Ok(report.exit())
}

fn launch_kernel() -> Result<Exit> {
    let (line, exit) = match kernel::launch() {
        Ok(result) => (kernel::report(result), Exit::Ok),
        Err(failure) => (failure.to_string(), Exit::Found),
    };
    super::print(format_args!("{line}\n"))?;
    Ok(exit)
}
