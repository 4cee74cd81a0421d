//! Small facts that are costly to find again, such as a file's hash or what a version stood for.

use std::io;
use std::os::unix::fs::MetadataExt;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use camino::{Utf8Path, Utf8PathBuf};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::manifest::Stamp;
use super::{Cache, NOTES};
use crate::support::{Error, Result, digest, files, interrupt};

/// The coarsest clock of a file system. Within it a file can change and keep its stamp.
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

    /// The SHA-256 of a file of the user's or the host's, which is read only if it has changed.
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
        let is_settled = SystemTime::now() > changed + TICK;
        let hash = digest::of_file(path).map_err(Error::input_from)?;
        if is_settled {
            self.remember(&key, &(stamp, &hash))?;
        }
        Ok(hash)
    }

    fn note(&self, key: &impl Serialize) -> Utf8PathBuf {
        self.root.join(NOTES).join(digest::of_value(key))
    }
}

/// `None` if the file is absent or damaged.
pub fn read<T: DeserializeOwned>(path: &Utf8Path) -> Option<T> {
    let text = std::fs::read_to_string(path).ok()?;
    let (checksum, json) = text.split_once('\n')?;
    (checksum == digest::of_bytes(json)).then(|| serde_json::from_str(json).ok())?
}

pub fn write(path: &Utf8Path, value: &impl Serialize) -> io::Result<()> {
    let json = serde_json::to_string(value)?;
    files::replace(path, format!("{}\n{json}", digest::of_bytes(&json)))
}
