//! Names the cause in the text of a cuda-gdb session.
//!
//! The text is read once. [`lines`] removes what pasting added, and [`reader`] finds the
//! catalogue's messages. [`found`], [`session`] and [`unexplained`] keep a summary of bounded size.
//! [`causes`] turns the messages that count in their [`context`] into findings, and [`health`]
//! judges a log that has none. Beside that, [`dialogue`] follows the commands and their answers.

mod causes;
mod context;
mod dialogue;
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

use self::dialogue::Dialogue;
pub use self::dialogue::{Answer, Form, Listener};
use self::reader::{Log, Reader};
use crate::catalogue::messages::Source;
use crate::catalogue::{Diagnosis, Distro};
use crate::support::Version;

/// The findings that the messages in `lines` (plain or MI) point to. A session that only failed to
/// reach a kernel gives no finding here.
pub fn messages<'a>(lines: impl IntoIterator<Item = &'a str>, distro: Distro) -> Diagnosis {
    let mut reader = Reader::new(Source::Live);
    for line in lines.into_iter().flat_map(str::lines) {
        reader.push(line.as_bytes(), |_| {});
    }
    causes::diagnose(&reader.finish(), distro)
}

/// What a whole log comes to.
#[derive(Default)]
pub struct Explanation {
    pub diagnosis: Diagnosis,
    /// The first version of cuda-gdb that the log names.
    pub debugger: Option<Version>,
    pub compiler: Option<Version>,
    pub driver: Option<Version>,
}

/// Diagnoses a whole log, and tells `listener` of each answer in it. `None` if the text is not about
/// CUDA or a debugger.
pub fn explain(input: impl Read, listener: &mut dyn Listener) -> io::Result<Option<Explanation>> {
    let (mut reader, mut dialogue) = (Reader::new(Source::Log), Dialogue::new(listener));
    lines::each(input, |line, number| reader.push(line, |line| dialogue.push(line, number)))?;
    let log = Log { reads: dialogue.finish(), ..reader.finish() };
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
    let session::Session { debugger, compiler, driver, .. } = log.session;
    Ok(Some(Explanation { diagnosis, debugger, compiler, driver }))
}
