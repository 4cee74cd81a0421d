//! Lists the cache's entries, and removes old ones.

use std::time::{Duration, SystemTime};

use camino::Utf8Path;
use serde::de::IgnoredAny;
use warpcheck_core::support::Result;

use super::lease::{self, children};
use super::store::{COPIES, Cache, ENTRIES, INDEX, Kind, LOCKS, LOGS, NOTES, RECORD, Record};
use super::{checksummed, manifest};

pub struct EntryInfo {
    name: String,
    /// `None` if the entry's record is damaged.
    pub kind: Option<Kind>,
    pub title: String,
    pub bytes: u64,
    pub last_used: SystemTime,
    pub in_use: bool,
}

impl EntryInfo {
    pub fn idle(&self) -> Duration {
        self.last_used.elapsed().unwrap_or_default()
    }
}

impl Cache {
    /// Every entry, by kind and title.
    pub fn list(&self) -> Result<Vec<EntryInfo>> {
        let in_use = lease::in_use(&self.root)?;
        let mut entries = Vec::new();
        for (name, place) in children(&self.root.join(ENTRIES))? {
            // WARPCHECK_CACHE can name any folder, so anything else may be the user's.
            let has_digest = name
                .rsplit_once('-')
                .is_some_and(|(_, it)| it.len() == 32 && u128::from_str_radix(it, 16).is_ok());
            if !has_digest && !place.join(RECORD).is_file() {
                continue;
            }
            let (kind, title, bytes) =
                match checksummed::read::<Record<IgnoredAny>>(&place.join(RECORD)) {
                    Some(record) => {
                        let bytes = record.manifest.size() + size_on_disk(&place.join(COPIES));
                        (Some(record.kind), record.title, bytes)
                    }
                    None => (None, name.clone(), size_on_disk(&place)),
                };
            let last_used = last_used(&place);
            let in_use = in_use.contains(&name);
            entries.push(EntryInfo { name, kind, title, bytes, last_used, in_use });
        }
        entries.sort_by(|a, b| (a.kind, &a.title).cmp(&(b.kind, &b.title)));
        Ok(entries)
    }

    /// Removes the entries that have not been used for `idle`, or all entries if `idle` is `None`.
    /// Entries that live runs use are always kept. Returns the removed entries and the kept ones.
    pub fn prune(&self, idle: Option<Duration>) -> Result<(Vec<EntryInfo>, Vec<EntryInfo>)> {
        if !self.root.try_exists()? {
            return Ok(Default::default());
        }
        let lease = self.lease()?;
        let mut entries = self.list()?;
        // Deleting is slow, so entries are only moved here while the cache is locked.
        let trash = lease.scratch()?;
        self.exclusively(|| {
            let in_use = lease::in_use(&self.root)?;
            for entry in &mut entries {
                entry.in_use = in_use.contains(&entry.name);
            }
            let is_expired =
                |entry: &EntryInfo| !entry.in_use && entry.idle() >= idle.unwrap_or_default();
            let (removed, kept): (Vec<_>, _) = entries.into_iter().partition(is_expired);
            for entry in &removed {
                move_if_there(&self.root.join(ENTRIES), &entry.name, &trash.path)?;
            }
            if lease.is_only_run()? {
                let everything = idle.is_none().then_some([NOTES, INDEX]).into_iter().flatten();
                for folder in everything.chain([LOCKS, LOGS]) {
                    move_if_there(&self.root, folder, &trash.path)?;
                }
            }
            Ok((removed, kept))
        })
    }
}

fn move_if_there(from: &Utf8Path, name: &str, to: &Utf8Path) -> Result<()> {
    if from.join(name).symlink_metadata().is_ok() {
        fs_err::rename(from.join(name), to.join(name))?;
    }
    Ok(())
}

fn last_used(entry: &Utf8Path) -> SystemTime {
    let modified = entry.join(RECORD).metadata().and_then(|record| record.modified());
    modified.unwrap_or(SystemTime::UNIX_EPOCH)
}

fn size_on_disk(folder: &Utf8Path) -> u64 {
    manifest::walk(folder).flatten().map(|(_, metadata)| metadata.len()).sum()
}
