//! Keeps a project's build from reading less than the user's own would, and from writing into the
//! original. warpcheck itself starts the build's command for this, in the sandbox too.

use std::os::unix::process::ExitStatusExt;

use serde::{Deserialize, Serialize};
use warpcheck_core::project::{Omitted, PathPattern, Placeholders, Relocation};
use warpcheck_core::support::{Error, Result, files};

/// The hidden command that runs [`serve_watch`].
pub const WATCH_COMMAND: &str = "__watch-build";
/// In the executor's folder.
pub(super) const REQUEST: &str = "watch.json";
pub(super) const REPORT: &str = "watched.json";

#[derive(Serialize, Deserialize)]
pub(super) struct Request {
    pub command: String,
    pub placeholders: Vec<Omitted>,
    /// The full paths by which the user's project is known.
    pub originals: Vec<String>,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Report {
    pub read: Vec<Omitted>,
    /// What the copy omits, and the build has not made either.
    pub absent: Vec<Omitted>,
}

/// Runs a build in the current folder, and returns its exit code as a shell would give it.
pub fn serve_watch() -> Result<i32> {
    let copy = camino::absolute_utf8(".")?;
    let request = fs_err::read(copy.with_file_name(REQUEST))?;
    let request: Request = serde_json::from_slice(&request).map_err(Error::input_from)?;
    let mut absent = Omitted::listed_in(&copy)?;
    let relocation = Relocation::apply(copy.as_ref(), &request.originals)?;
    let placeholders = Placeholders::place(copy.as_ref(), &request.placeholders)?;
    let command = match PathPattern::new(&request.originals) {
        Some(original) => original.replace_in_text(&request.command, copy.as_str()),
        None => request.command,
    };
    let status = duct::cmd!("/bin/sh", "-c", command).unchecked().run()?.status;
    let read = placeholders.map(Placeholders::finish).unwrap_or_default();
    relocation.undo()?;
    absent.retain(|omitted| !copy.as_std_path().join(omitted.path()).exists());
    let report = Report { read, absent };
    files::replace_with(&copy.with_file_name(REPORT), |file| {
        Ok(serde_json::to_writer(file, &report)?)
    })?;
    Ok(status.code().unwrap_or(128 + status.signal().unwrap_or_default()))
}

/// One run of a build, with its result.
pub(super) struct Pass<T, E> {
    pub result: Result<T, E>,
    pub report: Report,
}

/// Builds until it is known whether the build needs something that is `omitted`. The last pass is
/// that whose files count, and its report holds only reads of what the build needs.
///
/// A placeholder can mislead a build that makes the file anew, and that only compares it with the old
/// one first. So a pass that has read one, or has failed, is repeated with none.
pub(super) fn build_watched<T, E>(
    omitted: Vec<Omitted>,
    mut build: impl FnMut(&[Omitted]) -> Result<Pass<T, E>>,
) -> Result<Pass<T, E>> {
    let mut suspects: Vec<_> = omitted.into_iter().filter(|it| !it.is_build_output()).collect();
    loop {
        let watched = build(&suspects)?;
        if suspects.is_empty() || watched.result.is_ok() && watched.report.read.is_empty() {
            return Ok(watched);
        }
        let mut clean = build(&[])?;
        let is_absent = |omitted: &Omitted| clean.report.absent.contains(omitted);
        let before = suspects.len();
        suspects.retain(is_absent);
        // A build may make a file only where there is none, as with settings that a user edits.
        let was_kept =
            |omitted: &Omitted| clean.result.is_ok() && watched.report.absent.contains(omitted);
        let read = watched.report.read.iter().filter(|it| is_absent(it) || was_kept(it));
        clean.report.read = read.cloned().collect();
        // A pass that the build's own files had made fail did not get to all that it reads.
        let is_settled = !clean.report.read.is_empty()
            || clean.result.is_err()
            || watched.result.is_ok()
            || [0, before].contains(&suspects.len());
        if is_settled {
            return Ok(clean);
        }
    }
}
