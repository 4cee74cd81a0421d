//! The command line. Each command has a file with its `Args` and its `main`.

mod cache;
mod check_package;
mod diff;
mod doctor;
mod explain;
mod merge;
mod report;

use std::fmt::Display;
use std::io::{self, Write};

use clap::{Parser, Subcommand};

use crate::support::{Exit, Result, progress};

/// Proves whether CUDA debugging works, and says why when it does not
#[derive(Parser)]
#[command(name = "warpcheck", version, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Doctor(doctor::Args),
    Explain(explain::Args),
    CheckPackage(check_package::Args),
    Report(report::Args),
    Diff(diff::Args),
    Merge(merge::Args),
    Cache(cache::Args),
    #[command(hide = true)]
    LoadBackend(crate::package::LoadRequest),
    #[command(name = crate::agent::COMMAND, hide = true)]
    Agent,
}

pub fn main() -> Exit {
    let result = match Cli::parse().command {
        Command::Doctor(args) => doctor::main(args),
        Command::Explain(args) => explain::main(args),
        Command::CheckPackage(args) => check_package::main(args),
        Command::Report(args) => report::main(args),
        Command::Diff(args) => diff::main(args),
        Command::Merge(args) => merge::main(args),
        Command::Cache(args) => cache::main(args),
        Command::LoadBackend(request) => crate::package::serve_load(&request),
        Command::Agent => crate::agent::serve().map(|()| Exit::Ok),
    };
    result.unwrap_or_else(|error| {
        progress::say(format_args!("error: {error}"));
        error.exit()
    })
}

/// Writes a result to stdout. A reader that has seen enough, such as `head`, is no error.
fn print(text: impl Display) -> Result<()> {
    let mut out = io::BufWriter::new(io::stdout().lock());
    match write!(out, "{text}").and_then(|()| out.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

fn print_json(value: &impl serde::Serialize) -> Result<()> {
    print(format_args!("{}\n", serde_json::to_string_pretty(value).map_err(io::Error::from)?))
}
