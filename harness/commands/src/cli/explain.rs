//! `warpcheck explain`.

use std::io::{self, IsTerminal, Read};
use std::path::PathBuf;

use warpcheck_core::logs;
use warpcheck_core::progress;
use warpcheck_core::support::{Error, Exit, Result};
use warpcheck_verdict::defects;

const EXAMPLES: &str = "\
Examples:
  warpcheck explain session.log
  cuda-gdb -batch -ex 'break kernel' -ex run ./app 2>&1 | warpcheck explain
  warpcheck explain --json session.log | jq -r '.findings[0].cause'

Exit codes: 0 no finding, 1 a finding, 2 the text cannot be read or is not a debugger log.";

/// Name the cause in a log of cuda-gdb, compute-sanitizer, an editor or a debug build
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The log as it was saved or pasted, in plain text or GDB/MI; `-` is standard input
    #[arg(default_value = "-")]
    log: PathBuf,
    /// Print the findings and notes as JSON
    #[arg(long)]
    json: bool,
}

pub fn main(args: Args) -> Result<Exit> {
    let (name, input): (_, Box<dyn Read>) = if args.log.as_os_str() == "-" {
        if io::stdin().is_terminal() {
            progress::notice("Paste the log, then press Ctrl-D.");
        }
        ("standard input".to_owned(), Box::new(io::stdin().lock()))
    } else {
        let file = fs_err::File::open(&args.log).map_err(Error::input_from)?;
        (args.log.display().to_string(), Box::new(file))
    };
    let mut log = logs::explain(input).map_err(Error::input_from)?.ok_or_else(|| {
        Error::input(format!(
            "{name} does not mention CUDA or a debugger\n\
             Give the text of the session or the build, with its standard error (2>&1)."
        ))
    })?;
    defects::note_in_log(defects::all(), &mut log);
    let diagnosis = log.diagnosis;
    let healthy = diagnosis.findings.is_empty();
    if args.json {
        super::print_json(&diagnosis)?;
    } else {
        super::print(format_args!("{}{diagnosis}", if healthy { "No finding.\n" } else { "" }))?;
    }
    Ok(if healthy { Exit::Ok } else { Exit::Found })
}
