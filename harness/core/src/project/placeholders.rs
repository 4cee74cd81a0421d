//! Puts a placeholder where a copy omits a file, and tells which of them were read.
//!
//! inotify reports the first use of a file. It reports no failed look-up in a folder, so a folder
//! that is too large to list becomes a link to an empty one. Following a link sets its access time.

use std::collections::BTreeMap;
use std::fs::Permissions;
use std::io::{self, Write};
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
use rustix::fs::{AtFlags, CWD, Timespec, Timestamps, UTIME_OMIT};

use super::{Omitted, Shape};

/// inotify does not report a read that returns nothing.
const CONTENT: &[u8] = b"\n";

pub struct Placeholders {
    root: PathBuf,
    inotify: OwnedFd,
    /// The files, by their watch descriptors.
    files: BTreeMap<i32, Omitted>,
    /// Each link, with the empty folder that it leads to.
    links: Vec<(Omitted, PathBuf)>,
    /// All that was made, with each folder before its contents.
    made: Vec<PathBuf>,
}

impl Placeholders {
    /// What `root` already holds is left as it is. `None` if nothing is omitted.
    pub fn place(root: &Path, omitted: &[Omitted]) -> io::Result<Option<Self>> {
        if omitted.is_empty() {
            return Ok(None);
        }
        let inotify =
            inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).map_err(at_limit)?;
        let (files, links, made) = Default::default();
        let mut placeholders = Self { root: root.to_owned(), inotify, files, links, made };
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
        for (folder, target) in self.links {
            let link = self.root.join(folder.path());
            let was_followed =
                link.symlink_metadata().is_ok_and(|it| it.is_symlink() && it.atime() != 0);
            // A folder that was written to is the program's output.
            if std::fs::remove_dir(target).is_ok() && link.is_symlink() {
                std::fs::remove_file(link).ok();
                read.extend(was_followed.then_some(folder));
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
        let name = format!(".warpcheck-unlisted-{}", self.links.len());
        let target = link.with_file_name(&name);
        fs_err::create_dir_all(&target)?;
        fs_err::os::unix::fs::symlink(&name, link)?;
        let times = Timestamps {
            last_access: Timespec { tv_sec: 0, tv_nsec: 0 },
            last_modification: Timespec { tv_sec: 0, tv_nsec: UTIME_OMIT },
        };
        rustix::fs::utimensat(CWD, link, &times, AtFlags::SYMLINK_NOFOLLOW)?;
        self.made.push(target.clone());
        self.links.push((omitted.clone(), target));
        Ok(())
    }

    fn events(&self) -> Vec<(i32, ReadFlags)> {
        let mut buffer = [MaybeUninit::uninit(); 4096];
        let mut reader = inotify::Reader::new(&self.inotify, &mut buffer);
        std::iter::from_fn(|| reader.next().ok().map(|event| (event.wd(), event.events())))
            .collect()
    }
}

fn at_limit(error: rustix::io::Errno) -> io::Error {
    let why = "cannot watch the project's ignored files; raise the limits under fs.inotify";
    io::Error::new(error.kind(), format!("{why} ({error})"))
}
