//! Writes a command's result to stdout.

use std::fmt::Display;
use std::io::{self, Write};

use warpcheck_core::support::Result;

/// Writes a result to stdout. A reader that has seen enough, such as `head`, is no error.
pub fn print(text: impl Display) -> Result<()> {
    let mut out = io::BufWriter::new(io::stdout().lock());
    match write!(out, "{text}").and_then(|()| out.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

pub fn print_json(value: &impl serde::Serialize) -> Result<()> {
    print(format_args!("{}\n", serde_json::to_string_pretty(value).map_err(io::Error::from)?))
}
