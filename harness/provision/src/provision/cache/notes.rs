//! Small facts that are costly to find again, such as a file's hash or the release that a version
//! resolved to.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;

use camino::{Utf8Path, Utf8PathBuf};
use serde::Serialize;
use serde::de::DeserializeOwned;
use warpcheck_core::support::{Error, Result, Stamp, digest, interrupt};

use super::checksummed::{read, write};
use super::store::{Cache, NOTES};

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
    pub fn hash(&self, path: &Utf8Path) -> Result<String> {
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
        let is_stable = stamp.is_stable();
        let hash = digest::of_file(path).map_err(Error::input_from)?;
        if is_stable {
            self.remember(&key, &(stamp, &hash))?;
        }
        Ok(hash)
    }

    /// A digest of many files, by their places in a tree. One note holds all their hashes.
    pub(in crate::provision) fn key_of_files(
        &self,
        name: &str,
        files: &BTreeMap<String, Utf8PathBuf>,
    ) -> Result<String> {
        let note = ("hashes", name, camino::absolute_utf8(".")?);
        let known: BTreeMap<String, (Stamp, String)> = self.recall(&note).unwrap_or_default();
        let (mut unchanged, mut hashed, mut content) = (Vec::new(), Vec::new(), String::new());
        for (place, file) in files {
            interrupt::check()?;
            let metadata = fs_err::metadata(file).map_err(Error::input_from)?;
            let (stamp, is_program) = (Stamp::of(&metadata), metadata.mode() & 0o111 != 0);
            let mut add = |hash: &str| content += &format!("{place}\0{hash}{is_program}\0");
            if let Some(noted) = known.get(place).filter(|(then, _)| *then == stamp) {
                add(&noted.1);
                unchanged.push((place, noted));
            } else {
                let is_stable = stamp.is_stable();
                let hash = digest::of_file(file).map_err(Error::input_from)?;
                add(&hash);
                hashed.extend(is_stable.then_some((place, (stamp, hash))));
            }
        }
        if !hashed.is_empty() || unchanged.len() != known.len() {
            let hashed = hashed.iter().map(|(place, noted)| (*place, noted));
            self.remember(&note, &BTreeMap::from_iter(hashed.chain(unchanged)))?;
        }
        Ok(digest::of_bytes(content))
    }

    fn note(&self, key: &impl Serialize) -> Utf8PathBuf {
        self.root.join(NOTES).join(digest::of_value(key))
    }
}
