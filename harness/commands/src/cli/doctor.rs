//! `warpcheck doctor`.

use std::time::Duration;

use camino::Utf8PathBuf;
use itertools::chain;
use warpcheck_core::support::redact::Redactor;
use warpcheck_core::support::{Error, Exit, Result, interrupt, shell_line};
use warpcheck_runner::{self as runner, Destination};
use warpcheck_session::session::Limits;

use crate::doctor::{self, ChosenDebugger, Program, Request, kernel};

const EXAMPLES: &str = "\
Examples:
  warpcheck doctor
  warpcheck doctor -- ./app input.dat
  warpcheck doctor --kernel scale -- python3 train.py
  warpcheck doctor --image my-dev-image
  warpcheck doctor --json | jq -r '.findings[].fix'

Exit codes: 0 a kernel was debugged, 1 a finding, 2 bad arguments, 4 no finding and no proof.";

/// Check that CUDA debugging works on this machine, with no container and no download
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Print the findings, notes, checks and known defects as JSON
    #[arg(long)]
    json: bool,
    /// Print every check, note and known defect
    #[arg(long, short)]
    verbose: bool,
    /// How long to wait for a stop while the debugger does no work
    #[arg(long, value_name = "SECONDS", default_value_t = Limits::default().step.as_secs())]
    #[arg(value_parser = clap::value_parser!(u64).range(1..=86_400))]
    timeout: u64,
    /// Stop in this kernel of the program, in place of the first that has variables
    #[arg(long, value_name = "NAME", requires = "command")]
    kernel: Option<String>,
    /// Use this cuda-gdb: a version to fetch, latest, host, package:FILE[,FILE...] or a ./path
    #[arg(long, value_name = "LABEL")]
    debugger: Option<String>,
    /// Check a container of this image, with its own cuda-gdb and programs. Apptainer starts a SIF
    /// file, a ./folder or docker://REFERENCE
    #[arg(long, value_name = "IMAGE", conflicts_with = "ssh")]
    image: Option<String>,
    /// Check this host, through your own OpenSSH client and config
    #[arg(long, value_name = "HOST")]
    ssh: Option<String>,
    /// The debugger as JSON; `doctor` starts itself in a sandbox with this flag
    #[arg(long, hide = true)]
    in_sandbox: Option<String>,
    /// Read /dev, /etc, /proc and /sys under this folder
    #[arg(long, hide = true, default_value = "/")]
    root: Utf8PathBuf,
    /// Launch the embedded kernel; `doctor` debugs warpcheck with this flag
    #[arg(long, hide = true)]
    launch_kernel: bool,
    /// Plant a fault in that kernel, for compute-sanitizer to find
    #[arg(long, hide = true, requires = "launch_kernel")]
    overrun: bool,
    /// Check your own program too. It runs into its first kernel that has variables
    #[arg(trailing_var_arg = true, value_name = "PROGRAM")]
    command: Vec<String>,
}

pub fn main(args: Args) -> Result<Exit> {
    if args.launch_kernel {
        return launch_kernel(args.overrun);
    }
    interrupt::catch()?;
    let examine = |debugger| {
        let program = args.command.split_first().map(|(name, args)| Program::find(name, args));
        let limits = Limits { step: Duration::from_secs(args.timeout), ..Limits::default() };
        let (root, kernel) = (args.root.clone(), args.kernel.clone());
        doctor::examine(&Request { root, program: program.transpose()?, kernel, debugger, limits })
    };
    if let Some(debugger) = &args.in_sandbox {
        let report = examine(serde_json::from_str(debugger).map_err(Error::input_from)?)?;
        let line = serde_json::to_string(&report).map_err(Error::input_from)?;
        return super::print(line + "\n").map(|()| report.exit());
    }
    let place = Destination {
        debugger: args.debugger.clone(),
        image: args.image.clone(),
        ssh: args.ssh.clone(),
    };
    let report = match &place {
        Destination { debugger: None, image: None, ssh: None } => examine(None),
        Destination { image: None, ssh: None, .. } => {
            runner::visit(place, |_, tools| examine(Some(ChosenDebugger::of(tools))))
        }
        _ => runner::visit(place, |sandbox, tools| {
            let debugger =
                serde_json::json!(args.debugger.as_ref().map(|_| ChosenDebugger::of(tools)));
            let mut words = vec!["doctor".to_owned(), format!("--in-sandbox={debugger}")];
            words.push(format!("--timeout={}", args.timeout));
            words.extend(args.kernel.iter().map(|kernel| format!("--kernel={kernel}")));
            words.extend(["--".into()].into_iter().chain(args.command.clone()));
            doctor::examine_in(sandbox, tools, &words)
        }),
    }?;
    let mut redactor = Redactor::of_this_process();
    for command in chain!([shell_line(&args.command)], args.image, args.ssh) {
        redactor.add_command(&command);
    }
    let report = report.redacted(&redactor);
    let exit = report.exit();
    match (args.json, args.verbose) {
        (true, _) => super::print_json(&report.with_defects_as_notes()),
        (_, true) => super::print(report.in_full()),
        _ => super::print(report.in_brief()),
    }?;
    Ok(exit)
}

fn launch_kernel(overruns: bool) -> Result<Exit> {
    let (line, exit) = match kernel::launch(overruns) {
        Ok(result) => (kernel::report(result), Exit::Ok),
        Err(failure) => (failure.to_string(), Exit::Found),
    };
    super::print(format_args!("{line}\n"))?;
    Ok(exit)
}
