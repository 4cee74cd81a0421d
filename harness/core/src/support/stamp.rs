//! Tells whether a file has changed, without reading it.

use std::fs::Metadata;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

/// The metadata that changes whenever a file is written or replaced. A program can reset the
/// modification time, but not the change time.
///
/// A copy of a file has another stamp, so what must hold across machines needs a hash instead.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Stamp {
    inode: u64,
    size: u64,
    modified: (i64, i64),
    changed: (i64, i64),
}

impl Stamp {
    /// The coarsest timestamp resolution of any file system.
    pub const TICK: Duration = Duration::from_secs(2);

    pub fn of(file: &Metadata) -> Self {
        Self {
            inode: file.ino(),
            size: file.size(),
            modified: (file.mtime(), file.mtime_nsec()),
            changed: (file.ctime(), file.ctime_nsec()),
        }
    }

    /// The stamp of the file that `path` leads to, through any links.
    pub fn of_path(path: impl AsRef<Path>) -> io::Result<Self> {
        Ok(Self::of(&fs_err::metadata(path.as_ref())?))
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    pub fn changed_at(&self) -> SystemTime {
        let (seconds, nanoseconds) = self.changed;
        UNIX_EPOCH
            + Duration::from_secs(seconds.unsigned_abs())
            + Duration::from_nanos(nanoseconds.unsigned_abs())
    }

    /// Whether any later write is sure to give another stamp. A file that has just changed can
    /// change again within one tick of the file system's clock, and keep its stamp.
    pub fn is_stable(&self) -> bool {
        SystemTime::now() > self.changed_at() + Self::TICK
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::support::files::{self, Scratch};

    #[test]
    fn a_replacement_with_the_same_size_and_modification_time_has_another_stamp() {
        let scratch = Scratch::new().unwrap();
        let path = scratch.path.join("file");
        let write = |text| {
            files::replace(&path, text).unwrap();
            std::fs::File::open(&path).unwrap().set_modified(UNIX_EPOCH).unwrap();
            Stamp::of_path(&path).unwrap()
        };
        let first = write("one");
        assert_eq!(Stamp::of_path(&path).unwrap(), first);
        assert_ne!(write("two"), first);
    }

    #[test]
    fn a_stamp_is_stable_once_a_tick_has_passed() {
        let changed_at =
            |seconds| Stamp { inode: 1, size: 0, modified: (0, 0), changed: (seconds, 0) };
        let now = UNIX_EPOCH.elapsed().unwrap().as_secs() as i64;
        assert!(changed_at(now - 10).is_stable());
        assert!(!changed_at(now + 600).is_stable());
    }
}
