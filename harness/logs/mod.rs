//! Names the cause in the text of a cuda-gdb session.
//!
//! The text is read once. [`lines`] removes what pasting added, and [`reader`] finds the
//! catalogue's messages. [`found`] and [`session`] keep a summary of bounded size, which [`causes`]
//! and [`no_kernel_stop`] turn into findings.

mod causes;
mod found;
mod lines;
mod no_kernel_stop;
mod occurrence;
mod reader;
mod session;
#[cfg(test)]
mod tests;

use std::io::{self, Read};

use self::reader::Reader;
use crate::catalogue::{Diagnosis, Distro};

/// The findings that the messages in `lines` (plain or MI) point to. A session that only failed to
/// reach a kernel gives no finding here.
pub fn messages<'a>(lines: impl IntoIterator<Item = &'a str>, distro: Distro) -> Diagnosis {
    let mut reader = Reader::default();
    for line in lines.into_iter().flat_map(str::lines) {
        reader.push(line.as_bytes());
    }
    causes::diagnose(&reader.finish(), distro)
}

/// Diagnoses a whole log. `None` if the text is not about CUDA or a debugger.
pub fn explain(input: impl Read) -> io::Result<Option<Diagnosis>> {
    let mut reader = Reader::default();
    lines::each(input, |line| reader.push(line))?;
    let log = reader.finish();
    if !log.session.is_on_topic() && !log.found.is_on_topic() {
        return Ok(None);
    }
    // The log may come from another machine, so only the log says which distribution it is.
    let distro = log.session.distro();
    let mut diagnosis = causes::diagnose(&log, distro);
    if diagnosis.findings.is_empty() {
        no_kernel_stop::diagnose(&log, distro, &mut diagnosis);
    }
    Ok(Some(diagnosis))
}
