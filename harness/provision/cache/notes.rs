//! Small facts that are costly to find again, such as a file's hash or the release that a version
//! resolved to.

use std::os::unix::fs::MetadataExt;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use camino::{Utf8Path, Utf8PathBuf};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::checksummed::{read, write};
use super::manifest::Stamp;
use super::store::{Cache, NOTES};
use crate::support::{Error, Result, digest, interrupt};

/// The coarsest timestamp resolution of any file system. Within this time, a file can change and
/// keep its stamp.
const TICK: Duration = Duration::from_secs(2);

impl Cache {
    pub(in crate::provision) fn recall<T: DeserializeOwned>(
        &self,
        key: &impl Serialize,
    ) -> Option<T> {
        read(&self.note(key))
    }

    pub(in crate::provision) fn remember(
        &self,
        key: &impl Serialize,
        value: &impl Serialize,
    ) -> Result<()> {
        self.lease()?;
        Ok(write(&self.note(key), value)?)
    }

    /// The SHA-256 of a file outside the cache. The file is read only if it has changed since it
    /// was last hashed.
    pub(in crate::provision) fn hash(&self, path: &Utf8Path) -> Result<String> {
        interrupt::check()?;
        let metadata = fs_err::metadata(path).map_err(Error::input_from)?;
        if !metadata.is_file() {
            return Err(Error::input(format!("{path} is not a plain file")));
        }
        let key = ("hash", path);
        let stamp = Stamp::of(&metadata);
        if let Some((_, hash)) = self.recall::<(Stamp, _)>(&key).filter(|(then, _)| *then == stamp)
        {
            return Ok(hash);
        }
        let changed = UNIX_EPOCH + Duration::from_secs(metadata.ctime().unsigned_abs());
        let is_stable = SystemTime::now() > changed + TICK;
        let hash = digest::of_file(path).map_err(Error::input_from)?;
        if is_stable {
            self.remember(&key, &(stamp, &hash))?;
        }
        Ok(hash)
    }

    fn note(&self, key: &impl Serialize) -> Utf8PathBuf {
        self.root.join(NOTES).join(digest::of_value(key))
    }
}
