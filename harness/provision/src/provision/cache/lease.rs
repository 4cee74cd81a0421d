//! Tracks which runs are alive, and which cache entries they use.
//!
//! Each run has a folder with a file that lists its entries. The run holds a lock on that file, and
//! the kernel releases the lock however the run ends.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::fs::{File, TryLockError};
use std::io::{self, Write};
use std::time::{Duration, Instant};

use camino::{Utf8Path, Utf8PathBuf};
use warpcheck_core::progress;
use warpcheck_core::support::Result;
use warpcheck_core::support::files::Scratch;
use warpcheck_core::support::interrupt::pause;

const RUNS: &str = "runs";
const LIST: &str = "uses";
/// How long to wait for a lock before telling the user.
const NOTICE_AFTER: Duration = Duration::from_secs(2);

pub struct Lease {
    cache: Utf8PathBuf,
    folder: Scratch,
    list: File,
}

impl Lease {
    /// Registers this run, and removes the files that killed runs have left behind.
    pub fn take(cache: &Utf8Path) -> Result<Self> {
        let guard = global_lock(cache)?;
        let folder = Scratch::under(&cache.join(RUNS))?;
        let list = File::options().create(true).append(true).open(folder.path.join(LIST))?;
        list.lock()?;
        let lease = Self { cache: cache.to_owned(), folder, list };
        let trash = lease.scratch()?;
        for (name, run) in children(&cache.join(RUNS))? {
            // A folder with no list may be the user's, since WARPCHECK_CACHE can name any folder.
            if run.join(LIST).exists() && !is_alive(&run) {
                // This fails for another user's files, which that user's next run removes.
                fs_err::rename(&run, trash.path.join(name)).ok();
            }
        }
        drop(guard);
        Ok(lease)
    }

    pub fn hold(&self, entry: &str) -> Result<()> {
        let _guard = global_lock(&self.cache)?;
        Ok((&self.list).write_all(format!("{entry}\n").as_bytes())?)
    }

    pub fn scratch(&self) -> Result<Scratch> {
        Scratch::under(&self.folder.path)
    }

    /// Moves `path` out of the cache. It is deleted only when this run ends, because another run
    /// may have it mounted.
    pub fn set_aside(&self, path: &Utf8Path) -> Result<()> {
        let trash = tempfile::tempdir_in(&self.folder.path)?.keep();
        Ok(fs_err::rename(path, trash.join("aside"))?)
    }

    pub fn is_only_run(&self) -> Result<bool> {
        let runs = children(&self.cache.join(RUNS))?;
        Ok(runs.iter().all(|(_, run)| *run == self.folder.path || !is_alive(run)))
    }
}

/// The entries that live runs use.
pub fn in_use(cache: &Utf8Path) -> Result<BTreeSet<String>> {
    let mut entries = BTreeSet::new();
    for (_, run) in children(&cache.join(RUNS))?.iter().filter(|(_, run)| is_alive(run)) {
        match fs_err::read_to_string(run.join(LIST)) {
            Ok(list) => entries.extend(list.lines().map(str::to_owned)),
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            Err(error) => return Err(error.into()),
        }
    }
    Ok(entries)
}

fn is_alive(run: &Utf8Path) -> bool {
    match File::open(run.join(LIST)) {
        Ok(list) => list.try_lock_shared().is_err(),
        Err(error) => error.kind() == io::ErrorKind::PermissionDenied,
    }
}

/// The lock on the whole cache. It is held briefly to register a run, to add to a run's list, or to
/// choose what to prune.
pub fn global_lock(cache: &Utf8Path) -> Result<File> {
    lock(&cache.join("gate"), None)
}

/// Waits for an exclusive lock on `path`. Dropping the file releases the lock.
pub fn lock(path: &Utf8Path, mut title: Option<&dyn Display>) -> Result<File> {
    fs_err::create_dir_all(path.with_file_name(""))?;
    let file = File::from(fs_err::OpenOptions::new().create(true).append(true).open(path)?);
    let start = Instant::now();
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(file),
            Err(TryLockError::Error(error)) => return Err(error.into()),
            Err(TryLockError::WouldBlock) => pause(start)?,
        }
        if let Some(title) = title.take_if(|_| start.elapsed() > NOTICE_AFTER) {
            progress::notice(format_args!("Waiting for {title}, which is being prepared"));
        }
    }
}

/// The name and path of everything in a folder. A folder that does not exist counts as empty.
pub fn children(folder: &Utf8Path) -> io::Result<Vec<(String, Utf8PathBuf)>> {
    if !folder.try_exists()? {
        return Ok(Vec::new());
    }
    let named = |child: camino::Utf8DirEntry| (child.file_name().to_owned(), child.into_path());
    folder.read_dir_utf8()?.map(|child| child.map(named)).collect()
}
