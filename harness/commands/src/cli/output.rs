//! Writes a command's result to stdout, in as much detail as was asked for.

use std::fmt::Display;
use std::io::{self, Write};

use warpcheck_core::support::Result;
use warpcheck_report::Detail;

use super::progress_display;

#[derive(clap::Args)]
pub struct Verbosity {
    /// Print every detail, and a line for each step of the work
    #[arg(long, short, help_heading = "Output")]
    verbose: bool,
}

impl Verbosity {
    /// Sets how progress is shown, and returns how much a report is to show.
    pub fn apply(&self) -> Detail {
        if !self.verbose {
            return Detail::Brief;
        }
        progress_display::be_verbose();
        Detail::Full
    }
}

/// Writes a result to stdout. A reader that has seen enough, such as `head`, is no error.
pub fn print(text: impl Display) -> Result<()> {
    progress_display::end_line();
    let mut out = io::BufWriter::new(io::stdout().lock());
    match write!(out, "{text}").and_then(|()| out.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

pub fn print_json(value: &impl serde::Serialize) -> Result<()> {
    print(format_args!("{}\n", serde_json::to_string_pretty(value).map_err(io::Error::from)?))
}
