//! `run.json` on disk.

use std::io::Read;
use std::path::Path;

use camino::{Utf8Path, Utf8PathBuf};

use super::Journal;
use crate::model::{FORMAT, Run, SHARD_LIMIT};
use crate::support::{Error, Result, files, format};

pub const FILE: &str = "run.json";

/// About 200,000 cells.
const SIZE_LIMIT: u64 = 1 << 30;

/// The folder of a run that the user named by its folder or by its `run.json`.
pub fn folder(run: &Utf8Path) -> Utf8PathBuf {
    match run.parent() {
        Some(parent) if run.is_file() => parent.to_owned(),
        _ => run.to_owned(),
    }
}

impl Run {
    /// Reads a run from its folder, or from the file itself.
    pub fn load(run: &Utf8Path) -> Result<Self> {
        let path = if run.is_file() { run.to_owned() } else { run.join(FILE) };
        let refuse = |why: String| Error::input(format!("{path}: {why}"));
        if !path.exists() {
            let why = format!("there is no {path}; name a folder that `warpcheck run` has written");
            return Err(Error::input(why));
        }
        let file = fs_err::File::open(&path).map_err(Error::input_from)?;
        if file.metadata()?.len() > SIZE_LIMIT {
            return Err(refuse("larger than the limit of 1 GiB for a run".into()));
        }
        let mut text = String::new();
        files::decoded(file)
            .read_to_string(&mut text)
            .map_err(|_| refuse("not a warpcheck run".into()))?;

        let parsed = serde_json::from_str::<Run>(&text);
        let is_known = match &parsed {
            Ok(run) => format::check(run.format, FORMAT),
            Err(_) => format::check_json(text.as_bytes(), FORMAT),
        };
        is_known.map_err(|newer| refuse(newer.to_string()))?;
        let mut run = parsed.map_err(|error| match error.is_eof() {
            true => refuse("the file is cut short; copy it again".into()),
            false => refuse(format!("not a warpcheck run ({error})")),
        })?;
        let possible = |index, count| (1..=count).contains(&index) && count <= SHARD_LIMIT;
        if !run.shards.iter().all(|shard| possible(shard.index, shard.count)) {
            return Err(refuse("not a warpcheck run (it names an impossible shard)".into()));
        }
        if !run.missing.is_empty() && path.file_name() == Some(FILE) {
            match Journal::read(&folder(&path)) {
                Ok(journal) => journal.complete(&mut run),
                // A run is often copied without its journal. Its cells then stay missing.
                Err(error) if error.kind() == std::io::ErrorKind::NotFound => {}
                Err(error) => run.notes.push(format!("finished cells may be missing: {error}")),
            }
        }
        if !run.is_redacted {
            let secrets = run.redact_earlier();
            let real = fs_err::canonicalize(Utf8Path::new(".").join(folder(&path)))?;
            run.secrets_in_transcripts.insert(real, secrets.into());
        }
        run.upgrade();
        Ok(run)
    }

    pub fn save(&self, folder: &Utf8Path) -> Result<()> {
        Ok(files::replace_with(&folder.join(FILE), |file| {
            match self.is_compact {
                true => serde_json::to_writer(&mut *file, self)?,
                false => serde_json::to_writer_pretty(&mut *file, self)?,
            }
            writeln!(file)
        })?)
    }
}

/// The paths in a run file are not trusted. This opens `path` only if it is a plain file inside the
/// real `folder` once every link is followed.
pub fn open_transcript(folder: &Path, path: &str) -> Option<fs_err::File> {
    let real = folder.join(path).canonicalize().ok()?;
    (real.starts_with(folder) && real.is_file()).then(|| fs_err::File::open(real).ok())?
}
