//! `warpcheck record`.

use camino::Utf8PathBuf;
use itertools::Itertools;
use warpcheck_core::probe::find_tool;
use warpcheck_core::support::{Error, Exit, Result, files, interrupt};
use warpcheck_runner::{self as runner, Destination};
use warpcheck_session::session::Launch;

use super::new_scenario::check_name;
use crate::doctor::Program;

const EXAMPLES: &str = "\
The program is run several times in the current folder. The scenario keeps what two runs agree on, and
no value that a known defect may have spoilt.

Example:
  warpcheck record solver -x check.gdb -- build/solver data/small.mtx";

/// Turn a gdb script into a scenario, with the stops and values that it sees
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The scenario's name, of letters, digits, `-` and `_`
    name: String,
    /// The gdb script
    #[arg(short = 'x', long = "command", value_name = "SCRIPT")]
    script: Utf8PathBuf,
    /// A version, latest, host, package:FILE[,FILE...] or a ./path [default: host]
    #[arg(long, value_name = "LABEL")]
    debugger: Option<String>,
    /// The folder to write to
    #[arg(long, value_name = "DIR", default_value = "scenarios")]
    dir: Utf8PathBuf,
    /// The program and its arguments
    #[arg(last = true, required = true, value_name = "PROGRAM")]
    command: Vec<String>,
}

pub fn main(Args { name, script, debugger, dir, command }: Args) -> Result<Exit> {
    check_name(&name)?;
    let path = dir.join(format!("{name}.toml"));
    if !files::is_absent(&path) {
        return Err(Error::input(format!("{path} already exists")));
    }
    let Program { path: program, args } = Program::find(&command[0], &command[1..])?;
    interrupt::catch()?;
    let record = |tools: &Launch| {
        crate::record::record(&script, Launch { program, args, ..tools.clone() }, &path)
    };
    let recording = if debugger.is_some() {
        runner::visit(Destination { debugger, ..Destination::default() }, |_, tools| record(tools))
    } else {
        let why = "this host has no cuda-gdb; name a release to fetch, as in --debugger 13.2";
        let debugger = find_tool("cuda-gdb").ok_or_else(|| Error::input(why))?.into();
        record(&Launch { debugger, ..Launch::default() })
    }?;
    files::create(&path, &recording.text)?;

    let listed =
        |label, lines: &[String]| lines.iter().map(|it| format!("{label}: {it}\n")).join("");
    let remarks =
        listed("Corrected", &recording.corrected) + &listed("Left out", &recording.left_out);
    super::print(format_args!(
        "{}Wrote {path}. Review its values: they are only what this debugger showed. To run it:\n\n  \
         warpcheck run --scenario-path {dir} --scenario {name}\n",
        warpcheck_core::support::text::plain(&remarks),
    ))?;
    Ok(Exit::Ok)
}
