//! Names the cause in the text of a cuda-gdb session.
//!
//! The text is read once. [`lines`] removes what pasting added, and [`reader`] finds the
//! catalogue's messages. [`found`], [`session`] and [`unexplained`] keep a summary of bounded size.
//! [`causes`] turns the messages that count in their [`context`] into findings, and [`health`]
//! judges a log that has none.

mod causes;
mod context;
mod found;
mod health;
mod lines;
mod no_kernel_stop;
mod occurrence;
mod reader;
mod session;
#[cfg(test)]
mod tests;
mod unexplained;

use std::io::{self, Read};

use self::reader::Reader;
use crate::catalogue::messages::Source;
use crate::catalogue::{Diagnosis, Distro};
use crate::support::Version;

/// The findings that the messages in `lines` (plain or MI) point to. A session that only failed to
/// reach a kernel gives no finding here.
pub fn messages<'a>(lines: impl IntoIterator<Item = &'a str>, distro: Distro) -> Diagnosis {
    let mut reader = Reader::new(Source::Live);
    for line in lines.into_iter().flat_map(str::lines) {
        reader.push(line.as_bytes());
    }
    causes::diagnose(&reader.finish(), distro)
}

/// What a whole log comes to.
#[derive(Default)]
pub struct Explanation {
    pub diagnosis: Diagnosis,
    /// The first version of cuda-gdb that the log names.
    pub debugger: Option<Version>,
    /// The first line with each message that the catalogue knows.
    pub known_lines: Vec<String>,
}

/// Diagnoses a whole log. `None` if the text is not about CUDA or a debugger.
pub fn explain(input: impl Read) -> io::Result<Option<Explanation>> {
    let mut reader = Reader::new(Source::Log);
    lines::each(input, |line| reader.push(line))?;
    let log = reader.finish();
    if !log.session.is_on_topic() && !log.found.is_on_topic() {
        return Ok(None);
    }
    // The log may come from another machine, so only the log says what that machine is like.
    let setting = log.session.setting();
    let mut diagnosis = causes::diagnose(&log, setting.distro);
    if diagnosis.findings.is_empty() {
        health::diagnose(&log, setting.distro, &mut diagnosis);
    }
    diagnosis.findings.iter_mut().for_each(|finding| setting.fit(finding));
    let known = log.found.in_order().map(|found| &found.seen).chain(log.session.all_seen());
    let known_lines = known.map(|seen| seen.quote.clone()).collect();
    Ok(Some(Explanation { diagnosis, debugger: log.session.debugger, known_lines }))
}
