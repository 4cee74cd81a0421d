//! Puts a placeholder where a copy omits a file, and tells which of them were read.
//!
//! inotify reports the first use of a file. It reports no failed look-up in a folder, so a folder
//! that is too large to list becomes a link to an empty one, by way of a second link. Following that
//! sets its access time. It lies on a file system that has been seen to keep such times.

use std::collections::BTreeMap;
use std::fs::Permissions;
use std::io::{self, Write};
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use fs_err::os::unix::fs::symlink;
use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
use rustix::fs::{AtFlags, CWD, Timespec, Timestamps, UTIME_OMIT};
use tempfile::TempDir;

use super::{Omitted, Shape};

/// inotify does not report a read that returns nothing.
const CONTENT: &[u8] = b"\n";

pub struct Placeholders {
    root: PathBuf,
    inotify: OwnedFd,
    /// The files, by their watch descriptors.
    files: BTreeMap<i32, Omitted>,
    unlisted: Vec<UnlistedFolder>,
    /// The folder of the watched links, once there is one.
    watched_links: Option<TempDir>,
    /// All that was made, with each folder before its contents.
    made: Vec<PathBuf>,
}

struct UnlistedFolder {
    omitted: Omitted,
    watched_link: PathBuf,
    /// The empty folder that both links lead to.
    target: PathBuf,
}

impl Placeholders {
    /// What `root` already holds is left as it is. `None` if nothing is omitted.
    pub fn place(root: &Path, omitted: &[Omitted]) -> io::Result<Option<Self>> {
        if omitted.is_empty() {
            return Ok(None);
        }
        let inotify =
            inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).map_err(at_limit)?;
        let (files, unlisted, watched_links, made) = Default::default();
        let root = std::path::absolute(root)?;
        let mut placeholders = Self { root, inotify, files, unlisted, watched_links, made };
        omitted.iter().try_for_each(|one| placeholders.add(one))?;
        Ok(Some(placeholders))
    }

    pub fn paths(&self) -> &[PathBuf] {
        &self.made
    }

    /// Returns the placeholders that were read, and removes all that were not written to. Call it
    /// once the processes have ended, since a file that is mapped counts as read when it is closed.
    pub fn finish(mut self) -> Vec<Omitted> {
        let mut read = Vec::new();
        let mut untouched = Vec::new();
        for (watch, event) in self.events() {
            if event.contains(ReadFlags::QUEUE_OVERFLOW) {
                read.extend(self.files.values().cloned());
            }
            let Some(file) = self.files.remove(&watch) else { continue };
            if event.intersects(ReadFlags::ACCESS | ReadFlags::CLOSE_NOWRITE) {
                read.push(file.clone());
                untouched.push(file);
            }
        }
        for file in untouched.iter().chain(self.files.values()) {
            let path = self.root.join(file.path());
            if path.metadata().is_ok_and(|it| it.len() == CONTENT.len() as u64) {
                std::fs::remove_file(path).ok();
            }
        }
        for UnlistedFolder { omitted, watched_link, target } in self.unlisted {
            let link = self.root.join(omitted.path());
            let is_in_place = link.read_link().is_ok_and(|it| it == watched_link)
                && std::fs::remove_file(&link).is_ok();
            if std::fs::remove_dir(&target).is_ok() {
                read.extend((is_in_place && was_followed(&watched_link)).then_some(omitted));
            } else if is_in_place {
                // A folder that was written to is the program's output.
                std::fs::rename(target, link).ok();
            }
        }
        // Only empty folders can be removed in this way.
        self.made.iter().rev().for_each(|path| drop(std::fs::remove_dir(path)));
        read.sort();
        read.dedup();
        read
    }

    fn add(&mut self, omitted: &Omitted) -> io::Result<()> {
        let path = self.root.join(omitted.path());
        // A list from a bundle is input, and must not lead out of the copy.
        let is_inside =
            omitted.path().components().all(|it| matches!(it, std::path::Component::Normal(_)));
        let mut folders = path.ancestors().skip(1).take_while(|folder| *folder != self.root);
        if !is_inside
            || path.symlink_metadata().is_ok()
            || folders.any(|it| it.is_symlink() || it.is_file())
        {
            return Ok(());
        }
        fs_err::create_dir_all(path.parent().unwrap_or(&self.root))?;
        match omitted.shape {
            Shape::Folder => fs_err::create_dir(&path)?,
            Shape::File => self.add_file(omitted, &path, 0o644)?,
            Shape::Program => self.add_file(omitted, &path, 0o755)?,
            Shape::Unlisted => self.add_link(omitted, &path)?,
        }
        self.made.push(path);
        Ok(())
    }

    fn add_file(&mut self, omitted: &Omitted, path: &Path, mode: u32) -> io::Result<()> {
        let mut file = fs_err::File::create_new(path)?;
        file.write_all(CONTENT)?;
        file.set_permissions(Permissions::from_mode(mode))?;
        // To make, the file is then out of date.
        file.file().set_modified(UNIX_EPOCH + std::time::Duration::from_secs(1))?;
        let reads = WatchFlags::ACCESS | WatchFlags::CLOSE_NOWRITE;
        let writes = WatchFlags::MODIFY | WatchFlags::DELETE_SELF;
        let flags = reads | writes | WatchFlags::ONESHOT;
        let watch = inotify::add_watch(&self.inotify, path, flags).map_err(at_limit)?;
        self.files.insert(watch, omitted.clone());
        Ok(())
    }

    /// The empty folder lies beside the link, so that `..` leads to the same place from both.
    fn add_link(&mut self, omitted: &Omitted, link: &Path) -> io::Result<()> {
        let name = format!(".warpcheck-unlisted-{}", self.unlisted.len());
        let target = link.with_file_name(&name);
        fs_err::create_dir_all(&target)?;
        let folder = self.watched_links.take().map_or_else(folder_with_access_times, Ok)?;
        let watched_link = self.watched_links.insert(folder).path().join(name);
        watch_link(&target, &watched_link)?;
        symlink(&watched_link, link)?;
        self.made.push(target.clone());
        self.unlisted.push(UnlistedFolder { omitted: omitted.clone(), watched_link, target });
        Ok(())
    }

    fn events(&self) -> Vec<(i32, ReadFlags)> {
        let mut buffer = [MaybeUninit::uninit(); 4096];
        let mut reader = inotify::Reader::new(&self.inotify, &mut buffer);
        std::iter::from_fn(|| reader.next().ok().map(|event| (event.wd(), event.events())))
            .collect()
    }
}

/// A mount or a folder may be set to keep no access times, so each place is tried.
fn folder_with_access_times() -> io::Result<TempDir> {
    let try_in = |parent: &PathBuf| {
        let folder = tempfile::Builder::new().prefix("warpcheck-").tempdir_in(parent).ok()?;
        fs_err::set_permissions(folder.path(), Permissions::from_mode(0o755)).ok()?;
        let trial = folder.path().join("trial");
        watch_link(Path::new("."), &trial).ok()?;
        (trial.is_dir() && was_followed(&trial)).then_some(folder)
    };
    let places = [std::env::temp_dir(), "/dev/shm".into(), "/tmp".into(), "/var/tmp".into()];
    let why = "cannot watch the project's large ignored folders; let TMPDIR or /dev/shm be a \
               folder that is writable and not mounted noatime";
    places.iter().find_map(try_in).ok_or_else(|| io::Error::other(why))
}

/// Under `relatime` too, an access time that is older than the link itself is renewed.
fn watch_link(target: &Path, link: &Path) -> io::Result<()> {
    symlink(target, link)?;
    let times = Timestamps {
        last_access: Timespec { tv_sec: 0, tv_nsec: 0 },
        last_modification: Timespec { tv_sec: 0, tv_nsec: UTIME_OMIT },
    };
    Ok(rustix::fs::utimensat(CWD, link, &times, AtFlags::SYMLINK_NOFOLLOW)?)
}

/// A link that has gone may have been followed before.
fn was_followed(link: &Path) -> bool {
    !link.symlink_metadata().is_ok_and(|it| it.atime() == 0)
}

fn at_limit(error: rustix::io::Errno) -> io::Error {
    let why = "cannot watch the project's ignored files; raise the limits under fs.inotify";
    io::Error::new(error.kind(), format!("{why} ({error})"))
}
