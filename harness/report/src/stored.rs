//! Runs on disk, and their transcripts. The paths in a run file are not trusted.

use std::io::{self, Read, Seek, SeekFrom};
use std::path::PathBuf;

use camino::Utf8Path;
use fs_err::File;
use warpcheck_core::model::{Cell, FoundDefect, Observed, Outcome, Run, Verdict};
use warpcheck_core::results::{self, MERGED_TRANSCRIPTS, RunFolder};
use warpcheck_core::support::redact::Redactor;
use warpcheck_core::support::{Error, Result, files, text};
use warpcheck_session::scenario::SMOKE;

/// A report holds this much from the start and from the end of a long transcript.
const END_BYTES: u64 = 64 << 10;

/// A transcript is redacted in parts of this size, which is more than warpcheck ever writes.
const REDACTED_BYTES: u64 = 8 << 20;

pub struct StoredRun {
    pub run: Run,
    /// For each cell, the real path of the folder that each of its transcripts lies in. A real
    /// path includes the working folder, whose name need not be UTF-8.
    pub(super) folders: Vec<Vec<PathBuf>>,
    /// For each defect that `explore` has found, the real path of its run's folder.
    pub(super) defect_folders: Vec<PathBuf>,
}

impl StoredRun {
    pub fn load(path: &Utf8Path) -> Result<Self> {
        Self::in_folder(Run::load(path)?, &results::folder(path))
    }

    /// A run whose transcripts' paths are relative to `folder`.
    pub fn in_folder(mut run: Run, folder: &Utf8Path) -> Result<Self> {
        let folder = Utf8Path::new(".").join(folder);
        let folder = fs_err::canonicalize(folder).map_err(Error::input_from)?;
        let folders = run
            .cells
            .iter_mut()
            .map(|cell| vec![folder.clone(); cell.transcripts_mut().count()])
            .collect();
        let defect_folders = vec![folder.clone(); run.defects.iter().flatten().count()];
        Ok(Self { folders, defect_folders, run })
    }

    /// The transcript of one of this run's cells.
    pub(super) fn transcript(&self, cell: &Cell) -> Option<String> {
        let folder = &self.folders[self.run.cells.element_offset(cell)?][0];
        let text = read_ends(results::open_transcript(folder, cell.transcript.as_ref()?)?).ok()?;
        Some(match self.run.secrets_in_transcripts.get(folder) {
            Some(secrets) => secrets.of_scenario(&cell.scenario).text(&text),
            None => text,
        })
    }

    /// Forgets the transcript of each cell that passed as expected, unless it is a smoke cell.
    pub fn drop_passing_transcripts(&mut self) {
        let Run { cells, scenarios, notes, .. } = &mut self.run;
        let mut dropped = 0;
        for cell in cells {
            let tags = scenarios.get(&cell.scenario).map(|scenario| &scenario.tags);
            let is_smoke = tags.is_some_and(|tags| tags.iter().any(|tag| tag == SMOKE));
            if (cell.outcome(), cell.verdict()) == (Outcome::Pass, Verdict::Ok) && !is_smoke {
                dropped += usize::from(cell.transcript.is_some());
                *cell = cell.clone().map_observed(without_transcripts_of_passes);
            }
        }
        let cells = text::count(dropped, "passing cell");
        notes.extend((dropped > 0).then(|| format!("this copy omits the transcripts of {cells}")));
    }

    /// Keeps only what reports need. The steps of a known wrong answer tell all that its transcript
    /// does, and a pass is told by its snapshot.
    pub fn compact(&mut self) {
        for cell in &mut self.run.cells {
            let is_pass = match (cell.outcome(), cell.verdict()) {
                (Outcome::Pass, Verdict::Ok) => true,
                (Outcome::Fail, Verdict::Known) if cell.defect().is_some() => false,
                _ => continue,
            };
            *cell = cell.clone().map_observed(|mut cell| {
                cell.steps.retain(|_| !is_pass);
                cell
            });
            cell.transcripts_mut().flatten().for_each(|path| *path = None);
        }
        let note = "this copy omits the transcripts of passes and of known defects' failed checks, \
                    and the steps of passes";
        self.run.notes.retain(|earlier| earlier != note);
        self.run.notes.push(note.into());
        self.run.is_compact = true;
    }

    /// Writes the run and a copy of its transcripts. `out` may be one of the merged folders.
    pub fn save(mut self, out: &Utf8Path) -> Result<Run> {
        let mut folder = RunFolder::lock(out)?;
        // Everything is copied or read before anything moves, since `out` may hold some of it.
        let staging = files::temporary().tempdir_in(out)?;
        let staged = staging.path();
        let reproducers = self.read_reproducers()?;
        let mut lost = 0;
        for (number, (cell, folders)) in self.run.cells.iter_mut().zip(&self.folders).enumerate() {
            // The number is needed because hosts that share a key also share its id.
            let id = format!("{}-{number}", cell.key().id());
            let scenario = cell.scenario.clone();
            for (at, (path, folder)) in cell.transcripts_mut().zip(folders).enumerate() {
                let Some(path) = path else { continue };
                let Some(old) = path.take() else { continue };
                let Some(mut source) = results::open_transcript(folder, &old) else {
                    lost += 1;
                    continue;
                };
                let name = match at {
                    0 => format!("{id}.mi"),
                    1 => format!("{id}.shared.mi"),
                    _ => format!("{id}.try{}.mi", at - 1),
                };
                let secrets = self.run.secrets_in_transcripts.get(folder);
                let redactor = secrets.map(|secrets| secrets.of_scenario(&scenario));
                copy(&mut source, File::create(staged.join(&name))?, redactor)?;
                *path = Some(format!("{MERGED_TRANSCRIPTS}/{name}"));
            }
        }
        if lost > 0 {
            let lost = text::count(lost, "transcript");
            self.run.notes.push(format!(
                "{lost} left out: a transcript must be a plain file inside its run's folder"
            ));
        }
        folder.clear()?;
        for entry in fs_err::read_dir(staged)? {
            let (entry, to) = (entry?, out.join(MERGED_TRANSCRIPTS));
            fs_err::create_dir_all(&to)?;
            fs_err::rename(entry.path(), to.as_std_path().join(entry.file_name()))?;
        }
        for (defect, contents) in self.run.defects.iter_mut().flatten().zip(reproducers) {
            let name = Utf8Path::new(&defect.reproducer).file_name().unwrap_or("defect");
            defect.reproducer = folder.write_reproducer(name, &contents)?;
        }
        folder.save(&self.run, [])?;
        folder.finish(&self.run, &[])?;
        Ok(self.run)
    }

    /// The name and the text of each file of each defect's reproducer.
    fn read_reproducers(&self) -> io::Result<Vec<Vec<(String, String)>>> {
        let read = |(defect, folder): (&FoundDefect, &PathBuf)| {
            let read_file = |name: &str| {
                let path = format!("{}/{name}", defect.reproducer);
                let text = io::read_to_string(results::open_transcript(folder, &path)?);
                Some(text.map(|text| (name.to_owned(), text)))
            };
            FoundDefect::FILES.into_iter().filter_map(read_file).collect()
        };
        self.run.defects.iter().flatten().zip(&self.defect_folders).map(read).collect()
    }
}

fn without_transcripts_of_passes(mut cell: Observed) -> Observed {
    let passes = cell.tries.iter_mut().filter(|attempt| attempt.outcome == Outcome::Pass);
    passes.for_each(|attempt| attempt.transcript = None);
    Observed { transcript: None, ..cell }
}

fn copy(from: &mut File, mut to: File, redactor: Option<&Redactor>) -> io::Result<()> {
    let Some(redactor) = redactor else {
        return io::copy(from.file_mut(), to.file_mut()).map(drop);
    };
    let mut part = Vec::new();
    while from.by_ref().take(REDACTED_BYTES).read_to_end(&mut part)? > 0 {
        io::Write::write_all(&mut to, redactor.text(&String::from_utf8_lossy(&part)).as_bytes())?;
        part.clear();
    }
    Ok(())
}

fn read_ends(mut file: File) -> io::Result<String> {
    let left_out = file.metadata()?.len().saturating_sub(2 * END_BYTES);
    let mut bytes = Vec::new();
    file.by_ref().take(END_BYTES).read_to_end(&mut bytes)?;
    if left_out > 0 {
        bytes.extend(format!("\n[{left_out} bytes are left out of this report]\n").bytes());
        file.seek(SeekFrom::Start(END_BYTES + left_out))?;
    }
    file.take(END_BYTES).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
