//! Runs on disk, and their transcripts. The paths in a run file are not trusted.

use std::io;

use camino::{Utf8Path, Utf8PathBuf};
use fs_err::File;

use crate::model::{Cell, Run};
use crate::results::{self};
use crate::support::{Error, Result, text};

/// Only `merge` writes here, so it may replace the folder whole.
const MERGED: &str = "merged-transcripts";

pub struct Stored {
    pub run: Run,
    /// For each cell, the real path of the folder that each of its [`transcripts`] is in.
    pub(super) homes: Vec<Vec<Utf8PathBuf>>,
}

impl Stored {
    pub fn load(path: &Utf8Path) -> Result<Self> {
        let mut run = Run::load(path)?;
        let folder = Utf8Path::new(".").join(results::folder(path));
        let folder = folder.canonicalize_utf8().map_err(Error::input_from)?;
        let homes =
            run.cells.iter_mut().map(|cell| vec![folder.clone(); transcripts(cell).count()]);
        Ok(Self { homes: homes.collect(), run })
    }

    /// The transcript of one of this run's cells.
    pub(super) fn transcript(&self, cell: &Cell) -> Option<File> {
        open(&self.homes[self.run.cells.element_offset(cell)?][0], cell.transcript.as_ref()?)
    }

    /// Writes the run and a copy of its transcripts. `out` may be a folder that it came from.
    pub fn save(mut self, out: &Utf8Path) -> Result<Run> {
        fs_err::create_dir_all(out)?;
        let staging = tempfile::Builder::new().prefix(".merging").tempdir_in(out)?;
        let staged = staging.path().join(MERGED);
        fs_err::create_dir(&staged)?;
        let mut lost = 0;
        for (number, (cell, homes)) in self.run.cells.iter_mut().zip(&self.homes).enumerate() {
            // Hosts that share a key share its id.
            let id = format!("{}-{number}", cell.key().id());
            for (at, (path, home)) in transcripts(cell).zip(homes).enumerate() {
                let Some(old) = path.take() else { continue };
                let Some(mut source) = open(home, &old) else {
                    lost += 1;
                    continue;
                };
                let name = if at == 0 { format!("{id}.mi") } else { format!("{id}.try{at}.mi") };
                io::copy(source.file_mut(), File::create(staged.join(&name))?.file_mut())?;
                *path = Some(format!("{MERGED}/{name}"));
            }
        }
        if lost > 0 {
            let lost = text::count(lost, "transcript");
            self.run.notes.push(format!("{lost} left out: not a file inside its run's folder"));
        }
        if out.join(MERGED).symlink_metadata().is_ok() {
            fs_err::rename(out.join(MERGED), staging.path().join("replaced"))?;
        }
        fs_err::rename(staged, out.join(MERGED))?;
        self.run.save(out)?;
        Ok(self.run)
    }
}

/// The cell's own, then one for each try.
fn transcripts(cell: &mut Cell) -> impl Iterator<Item = &mut Option<String>> {
    let tries = cell.tries.iter_mut().map(|attempt| &mut attempt.transcript);
    [&mut cell.transcript].into_iter().chain(tries)
}

/// A plain file that is inside `folder` once every link is followed.
fn open(folder: &Utf8Path, path: &str) -> Option<File> {
    let real = folder.join(path).canonicalize().ok()?;
    (real.starts_with(folder) && real.is_file()).then(|| File::open(real).ok())?
}
