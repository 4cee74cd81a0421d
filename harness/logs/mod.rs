//! Names the cause in the text of a cuda-gdb session.
//!
//! The text flows once through [`lines`] (what the paste added comes off) and [`reader`] (the
//! catalogue's messages are found) into [`sightings`] and [`session`], which keep a bounded
//! summary. [`judge`] and [`missed`] turn that into findings.

mod judge;
mod lines;
mod missed;
mod reader;
mod session;
mod sightings;
#[cfg(test)]
mod tests;

use std::io::{self, Read};

use self::reader::Reader;
use crate::catalogue::{Diagnosis, Distro};

/// The findings that the messages in `lines` (plain or MI) point to, and no others: a session
/// that merely never reached a kernel gives none here.
pub fn messages<'a>(lines: impl IntoIterator<Item = &'a str>, distro: Distro) -> Diagnosis {
    let mut reader = Reader::default();
    for line in lines.into_iter().flat_map(str::lines) {
        reader.push(line.as_bytes());
    }
    judge::diagnose(&reader.finish(), distro)
}

/// All that a log tells. `None` if it has nothing of CUDA or a debugger in it.
pub fn log(input: impl Read) -> io::Result<Option<Diagnosis>> {
    let mut reader = Reader::default();
    lines::each(input, |line| reader.push(line))?;
    let log = reader.finish();
    if !log.session.is_on_topic() && !log.sightings.is_on_topic() {
        return Ok(None);
    }
    // The log may come from another machine, so only the log says which distribution it is.
    let distro = log.session.distro();
    let mut diagnosis = judge::diagnose(&log, distro);
    if diagnosis.findings.is_empty() {
        missed::diagnose(&log, distro, &mut diagnosis);
    }
    Ok(Some(diagnosis))
}
