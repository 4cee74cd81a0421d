//! The folder that a command writes its run to.
//!
//! The last finished run moves to `previous/` when a command begins, and is removed once a new run
//! has finished. So while `previous/` holds a run, the run beside it is an unfinished one.

use std::collections::BTreeSet;
use std::fs::{File, TryLockError};
use std::io;
use std::time::SystemTime;

use camino::{Utf8Path, Utf8PathBuf};

use super::ownership::{self, BUG_REPORT, CHECKSUMS, MARKER, PREVIOUS};
use super::{FILE, JOURNAL};
use crate::model::{Cell, CellKey, FORMAT, FoundDefect, Outcome, Run, StackKey};
use crate::support::{Error, Result, digest, files};

/// Stands in a run's `missing` list for the cells of a command that ended before it had planned them.
pub fn not_started() -> CellKey {
    let scenario = "every result of a command that ended before its first cell".into();
    CellKey { stack: StackKey::default(), scenario }
}

/// A folder that this process has locked, and in which no name of a run belongs to the user.
pub struct RunFolder {
    path: Utf8PathBuf,
    /// The reproducers' files and the bug report that were written under this lock.
    written: BTreeSet<String>,
    _lock: File,
}

impl RunFolder {
    pub fn lock(path: &Utf8Path) -> Result<Self> {
        if path.is_file() {
            return Err(Error::input(format!("--out takes a folder, and {path} is a file")));
        }
        fs_err::create_dir_all(path)?;
        let lock = File::from(fs_err::File::open(path)?);
        if let Err(TryLockError::WouldBlock) = lock.try_lock() {
            return Err(Error::input(format!(
                "another run is writing to {path}; give this one its own --out"
            )));
        }
        if let Some(name) = ownership::foreign_name(path) {
            return Err(refusal(&path.join(name)));
        }
        Ok(Self { path: path.to_owned(), written: BTreeSet::new(), _lock: lock })
    }

    /// Makes the run in `path`, if there is one, read as incomplete. A command calls this before
    /// anything can fail. A run that it `resumes` stays in its place.
    pub fn mark_incomplete(path: &Utf8Path, resumes: bool) -> Result<()> {
        if files::is_absent(path) {
            return Ok(());
        }
        let folder = Self::lock(path)?;
        if !folder.has_run() {
            return Ok(());
        }
        // What cannot be read passes for nothing.
        let Ok(mut run) = Run::load(path) else { return Ok(()) };
        let is_whole = run.missing.is_empty();
        if run.missing.contains(&not_started()) || resumes && !is_whole {
            return Ok(());
        }
        if resumes {
            folder.keep_copy()?;
        } else if is_whole && !folder.has_previous() && !run.cells.is_empty() {
            return folder.set_aside();
        }
        run.missing.push(not_started());
        run.save(path)
    }

    pub fn path(&self) -> &Utf8Path {
        &self.path
    }

    pub fn has_run(&self) -> bool {
        self.path.join(FILE).exists()
    }

    fn has_previous(&self) -> bool {
        self.path.join(PREVIOUS).join(FILE).exists()
    }

    /// Moves the run to `previous/`, unless a run is kept there already.
    pub fn set_aside(&self) -> Result<()> {
        if !self.keep(|from, to| fs_err::rename(from, to))? {
            return Ok(());
        }
        let placeholder = Run {
            format: FORMAT,
            warpcheck: env!("CARGO_PKG_VERSION").into(),
            started: humantime::format_rfc3339_seconds(SystemTime::now()).to_string(),
            notes: vec![format!("the run before that command is kept in {PREVIOUS}/")],
            missing: vec![not_started()],
            ..Run::default()
        };
        placeholder.save(&self.path)
    }

    /// Like [`Self::set_aside`], for a command that goes on with the run.
    pub fn keep_copy(&self) -> Result<()> {
        let copy = |from: &Utf8Path, to: &Utf8Path| {
            files::replace_with(to, |file| io::copy(&mut fs_err::File::open(from)?, file).map(drop))
        };
        self.keep(copy).map(drop)
    }

    /// Returns whether the run was kept.
    fn keep(&self, transfer: impl Fn(&Utf8Path, &Utf8Path) -> io::Result<()>) -> Result<bool> {
        self.record_documents()?;
        let is_empty = |run: Run| run.cells.is_empty();
        if !self.has_run() || self.has_previous() || Run::load(&self.path).is_ok_and(is_empty) {
            return Ok(false);
        }
        let previous = self.path.join(PREVIOUS);
        fs_err::create_dir_all(&previous)?;
        files::replace(&previous.join(MARKER), "")?;
        let paths = ownership::all(&self.path);
        for path in &paths {
            let to = previous.join(path);
            // The user may have edited a reproducer of the same name there.
            if files::is_absent(&to) {
                fs_err::create_dir_all(to.with_file_name(""))?;
                transfer(&self.path.join(path), &to)?;
            }
        }
        remove_empty_parents(&self.path, &paths);
        Ok(true)
    }

    /// In a folder of an earlier release only `run.json` says which reproducers are warpcheck's, and
    /// that file is about to be replaced.
    fn record_documents(&self) -> io::Result<()> {
        let documents = ownership::documents(&self.path);
        if documents.is_empty() {
            return Ok(());
        }
        ownership::write_checksums(&self.path, &documents)
    }

    /// Makes room for a run that has no journal, and which an older journal must not complete.
    pub fn clear(&self) -> Result<()> {
        self.set_aside()?;
        remove(&self.path, &[JOURNAL.into()])
    }

    /// Refuses the folder if a file of the user's has the name of the bug report.
    pub fn reserve_bug_report(&self) -> Result<()> {
        let (path, documents) = (self.path.join(BUG_REPORT), ownership::documents(&self.path));
        if !files::is_absent(&path) && !documents.contains_key(BUG_REPORT) {
            return Err(refusal(&path));
        }
        Ok(ownership::write_checksums(&self.path, &documents)?)
    }

    pub fn write_bug_report(&mut self, text: &str) -> Result<()> {
        self.reserve_bug_report()?;
        self.write_documents(vec![(BUG_REPORT.into(), text)])
    }

    /// Writes the names and texts of `contents`, and returns their folder. A `name` that is taken, by
    /// the user or by another reproducer of this run, gets a suffix.
    pub fn write_reproducer(
        &mut self,
        name: &str,
        contents: &[(String, String)],
    ) -> Result<String> {
        let own = ownership::documents(&self.path);
        let mut folder = format!("{}/{name}", FoundDefect::FOLDER);
        let is_free = |folder: &str| {
            let is_in = |path: &String| Utf8Path::new(path).starts_with(folder);
            !self.written.iter().any(is_in)
                && (own.keys().any(is_in) || self.path.join(folder).symlink_metadata().is_err())
        };
        while !is_free(&folder) {
            folder += "+";
        }
        let placed =
            contents.iter().map(|(file, text)| (format!("{folder}/{file}"), text.as_str()));
        self.write_documents(placed.collect())?;
        Ok(folder)
    }

    /// `path` is the one that its cell names.
    pub fn write_trace(&mut self, path: &str, text: &str) -> Result<()> {
        self.write_documents(vec![(path.into(), text)])
    }

    fn write_documents(&mut self, documents: Vec<(String, &str)>) -> Result<()> {
        let mut checksums = ownership::documents(&self.path);
        for (path, text) in documents {
            files::replace(&self.path.join(&path), text)?;
            checksums.insert(path.clone(), digest::of_bytes(text));
            self.written.insert(path);
        }
        Ok(ownership::write_checksums(&self.path, &checksums)?)
    }

    /// Writes `run.json`, and then removes warpcheck's files that neither it nor `others` refer to.
    pub fn save<'a>(&self, run: &'a Run, others: impl IntoIterator<Item = &'a Cell>) -> Result<()> {
        let documents = ownership::documents(&self.path);
        run.save(&self.path)?;
        let cells = run.cells.iter().chain(others);
        let transcripts: BTreeSet<_> = cells.flat_map(ownership::transcripts_of).collect();
        let mut unused = ownership::transcripts(&self.path);
        unused.retain(|path| !transcripts.contains(path));

        let is_used = |path: &String| {
            let is_in = |defect: &FoundDefect| Utf8Path::new(path).starts_with(&defect.reproducer);
            // A reproducer that was written anew keeps none of its older files.
            let parent = Utf8Path::new(path).parent();
            let is_new = self.written.iter().any(|it| Utf8Path::new(it).parent() == parent);
            self.written.contains(path) || !is_new && run.defects.iter().flatten().any(is_in)
        };
        unused.extend(documents.into_keys().filter(|path| !is_used(path)));
        remove(&self.path, &unused)?;
        if self.path.join(CHECKSUMS).exists() {
            ownership::write_checksums(&self.path, &ownership::documents(&self.path))?;
        }
        for path in ownership::leftovers(&self.path).iter().map(|path| self.path.join(path)) {
            if path.is_dir() { fs_err::remove_dir_all(path) } else { fs_err::remove_file(path) }?;
        }
        Ok(())
    }

    /// Removes the kept run if `run`, which met these `errors`, can take its place.
    pub fn finish(&self, run: &Run, errors: &[Error]) -> Result<()> {
        let previous = self.path.join(PREVIOUS);
        let tested = |run: &Run| run.cells.iter().filter(|cell| cell.outcome().is_tested()).count();
        let failed_to_run =
            run.cells.iter().filter(|cell| cell.outcome() == Outcome::Error).count();
        let has_bad_input = errors.iter().any(|error| matches!(error, Error::Input { .. }));
        let is_finished = run.missing.is_empty() && !has_bad_input && failed_to_run <= tested(run);
        let loses_all = || tested(run) == 0 && Run::load(&previous).is_ok_and(|it| tested(&it) > 0);
        if is_finished && !loses_all() { self.remove_previous() } else { Ok(()) }
    }

    /// Whatever the user has put there stays, with the marker that lets the folder be used again.
    pub fn remove_previous(&self) -> Result<()> {
        let previous = self.path.join(PREVIOUS);
        if files::is_absent(&previous) {
            return Ok(());
        }
        if let Some(name) = ownership::foreign_name(&previous) {
            return Err(refusal(&previous.join(name)));
        }
        remove(&previous, &ownership::all(&previous))?;
        if fs_err::read_dir(&previous)?.count() == 1 {
            remove(&self.path, &[format!("{PREVIOUS}/{MARKER}")])?;
        }
        Ok(())
    }
}

fn refusal(path: &Utf8Path) -> Error {
    Error::input(format!("{path} is not as warpcheck wrote it; move it, or choose another --out"))
}

/// Removes those of the files that exist, and the folders that this leaves empty.
fn remove(folder: &Utf8Path, paths: &[String]) -> Result<()> {
    let present = paths.iter().map(|path| folder.join(path)).filter(|path| path.exists());
    present.into_iter().try_for_each(fs_err::remove_file)?;
    remove_empty_parents(folder, paths);
    Ok(())
}

fn remove_empty_parents(folder: &Utf8Path, paths: &[String]) {
    let parents = paths.iter().flat_map(|path| Utf8Path::new(path).ancestors().skip(1));
    let parents: BTreeSet<_> = parents.filter(|parent| *parent != "").collect();
    for parent in parents.into_iter().rev() {
        // This fails for a folder that still holds something, which is to stay.
        std::fs::remove_dir(folder.join(parent)).ok();
    }
}
