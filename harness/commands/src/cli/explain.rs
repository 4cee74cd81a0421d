//! `warpcheck explain`.

use std::io::{self, IsTerminal, Read};
use std::path::PathBuf;

use itertools::Itertools;
use serde::Serialize;
use strum::IntoEnumIterator;
use warpcheck_core::catalogue::{Cause, Diagnosis, Distro, Finding};
use warpcheck_core::progress;
use warpcheck_core::support::{Error, Exit, Result, text, unknown_of_many};
use warpcheck_verdict::defects::{self, LogReport};

const EXAMPLES: &str = "\
Examples:
  warpcheck explain session.log
  cuda-gdb -batch -ex 'break kernel' -ex run ./app 2>&1 | warpcheck explain
  warpcheck explain --json session.log | jq -r '.findings[0].cause'
  warpcheck explain backend-missing

Exit codes: 0 no finding, 1 a finding, 2 the text cannot be read or is not a debugger log.";

/// Name the cause, and the known defects, in a log of cuda-gdb, compute-sanitizer, an editor or a debug build
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The log as it was saved or pasted, in plain text or GDB/MI; `-` is standard input. Or the id
    /// of a cause, to see its fix
    #[arg(default_value = "-")]
    log: PathBuf,
    /// Print the findings, notes and defects as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Json {
    #[serde(flatten)]
    diagnosis: Diagnosis,
    defects: Vec<String>,
}

pub fn main(args: Args) -> Result<Exit> {
    let name = args.log.to_string_lossy();
    if name == "-" {
        if io::stdin().is_terminal() {
            progress::notice("Paste the log, then press Ctrl-D.");
        }
        return explain_log("standard input", io::stdin().lock(), args.json);
    }
    match fs_err::File::open(&args.log) {
        Ok(file) => explain_log(&name, file, args.json),
        Err(error) if error.kind() == io::ErrorKind::NotFound && is_like_an_id(&name) => {
            explain_id(&name, args.json).map(|()| Exit::Ok)
        }
        Err(error) => Err(Error::input_from(error)),
    }
}

fn is_like_an_id(name: &str) -> bool {
    !name.contains(['.', '/'])
}

fn explain_id(id: &str, as_json: bool) -> Result<()> {
    match id.parse::<Cause>() {
        Ok(cause) if as_json => {
            let findings = vec![Finding::new(cause, Distro::Other).among_others()];
            let diagnosis = Diagnosis { findings, notes: Vec::new() };
            super::print_json(&Json { diagnosis, defects: Vec::new() })
        }
        Ok(cause) => super::print(cause.in_full()),
        Err(_) if super::defects::is_id(id) => super::defects::show_one(id, as_json),
        Err(_) => {
            let defects = defects::all().iter().map(|defect| defect.id.clone());
            let ids = Cause::iter().map(|cause| cause.to_string()).chain(defects).collect_vec();
            Err(Error::input(unknown_of_many("file, cause or defect", id, &ids)))
        }
    }
}

fn explain_log(name: &str, input: impl Read, as_json: bool) -> Result<Exit> {
    let report = defects::explain(defects::all(), input).map_err(Error::input_from)?;
    let LogReport { diagnosis, defects, defect_notes } = report.ok_or_else(|| {
        Error::input(format!(
            "{name} does not mention CUDA or a debugger\n\
             Give the text of the session or the build, with its standard error (2>&1)."
        ))
    })?;
    let Diagnosis { findings, notes } = diagnosis;
    let exit = if findings.is_empty() { Exit::Ok } else { Exit::Found };
    if as_json {
        let plain = defect_notes.iter().map(|note| text::line(note.trim_start_matches("note: ")));
        let diagnosis = Diagnosis { findings, notes: plain.chain(notes).collect() };
        return super::print_json(&Json { diagnosis, defects }).map(|()| exit);
    }
    let headline = match (findings.is_empty(), defects.len()) {
        (false, _) => String::new(),
        (true, 0) => "No finding.\n".to_owned(),
        (true, fitting) => {
            format!("No finding, but the log fits {}.\n\n", text::count(fitting, "known defect"))
        }
    };
    let findings = Diagnosis { findings, notes: Vec::new() };
    let defect_notes = defect_notes.iter().map(|note| format!("{note}\n")).join("");
    let notes = Diagnosis { findings: Vec::new(), notes };
    super::print(format_args!("{headline}{findings}{defect_notes}{notes}")).map(|()| exit)
}
