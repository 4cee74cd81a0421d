//! Keeps each build in the cache under a key of all that it read.
//!
//! Which files a build reads is known only after it. So a note in the cache lists what the last
//! build of a request read, and the content of those files completes the key.

use std::time::SystemTime;

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use serde::Serialize;
use serde::de::DeserializeOwned;
use warpcheck_core::progress;
use warpcheck_core::support::files::Scratch;
use warpcheck_core::support::{Stamp, digest};

use super::cache::{Cache, Kind};
use super::once::OncePerKey;
use super::{ProvisionError, ProvisionResult, Tree};
use crate::build::Inputs;

#[derive(Default)]
pub struct BuildCache {
    /// Most programs read the same few hundred headers, so each is looked at once in a run.
    hashes: OncePerKey<Utf8PathBuf, Option<String>>,
}

pub struct Cached<T> {
    pub tree: Tree,
    pub record: T,
    /// A digest of what the build read. It holds no path, so a checkout in another folder has the
    /// same one.
    pub content: String,
}

/// The state of the files that a build read.
#[derive(Serialize)]
struct State {
    /// A file that has gone has no hash.
    hashes: Vec<(Utf8PathBuf, Option<String>)>,
    shadowing: Vec<Utf8PathBuf>,
    existing: Vec<Utf8PathBuf>,
    /// Set if a file changed during the build, or if a process went unwatched. Nobody knows which
    /// content was read, so the program serves this run alone.
    unsettled_at: Option<SystemTime>,
}

/// Why a lookup in the cache ends with no entry.
enum Miss {
    Absent,
    Failed(ProvisionError),
}

impl<E: Into<ProvisionError>> From<E> for Miss {
    fn from(error: E) -> Self {
        Self::Failed(error.into())
    }
}

impl BuildCache {
    /// The entry for `request`. If there is none, `build` fills an empty folder.
    pub fn get_or_build<T: Serialize + DeserializeOwned>(
        &self,
        cache: &Cache,
        request: &impl Serialize,
        title: &str,
        build: impl FnOnce(&Utf8Path) -> ProvisionResult<(Inputs, T)>,
    ) -> ProvisionResult<Cached<T>> {
        let note = ("inputs", request);
        let _guard = cache.lock(&note, &title)?;
        if let Some(listed) = cache.recall::<Inputs>(&note) {
            let state = self.state_of(cache, &listed);
            match cache.entry(Kind::Program, &(request, &state), title, |_| Err(Miss::Absent)) {
                Ok((tree, record)) => return Ok(Cached { tree, record, content: state.content() }),
                Err(Miss::Failed(error)) => return Err(error),
                Err(Miss::Absent) => {}
            }
        }
        let _task = progress::task(format!("Building {title}"));
        let (built, start) = (cache.scratch()?, SystemTime::now());
        let (inputs, record) = build(&built.path)?;
        let mut state = self.state_of(cache, &inputs);
        let has_changed = |(file, hash): &(Utf8PathBuf, Option<String>)| {
            let is_saved_meanwhile =
                |stamp: Stamp| (start..SystemTime::now()).contains(&stamp.changed_at());
            Stamp::of_path(file).map_or(true, is_saved_meanwhile) || *hash != cache.hash(file).ok()
        };
        let is_unsettled = inputs.is_incomplete || state.hashes.iter().any(has_changed);
        state.unsettled_at = is_unsettled.then_some(start);
        let keep = |root: &Utf8Path| move_contents(&built, root).map(|()| record);
        let (tree, record) = cache.entry(Kind::Program, &(request, &state), title, keep)?;
        cache.remember(&note, &inputs)?;
        Ok(Cached { tree, record, content: state.content() })
    }

    /// A digest of the files that a build found in the user's folders, but for those `left_out`.
    pub fn digest_of_own_files(
        &self,
        cache: &Cache,
        inputs: &Inputs,
        left_out: impl Fn(&Utf8Path) -> bool,
    ) -> Option<String> {
        let is_own = |file: &&Utf8PathBuf| {
            inputs.searched.iter().any(|folder| file.starts_with(folder)) && !left_out(file)
        };
        let own = inputs.files.iter().filter(is_own);
        let hashes = own.map(|file| self.hash(cache, file)).sorted().collect_vec();
        (!hashes.is_empty()).then(|| digest::of_value(&hashes))
    }

    pub fn hash(&self, cache: &Cache, file: &Utf8PathBuf) -> Option<String> {
        self.hashes.get_or_make(file, || cache.hash(file).ok())
    }

    fn state_of(&self, cache: &Cache, inputs: &Inputs) -> State {
        let hash = |file| self.hash(cache, file);
        State {
            hashes: inputs.files.iter().map(|file| (file.clone(), hash(file))).collect(),
            shadowing: inputs.shadowing(),
            existing: inputs.existing(),
            unsettled_at: None,
        }
    }
}

impl State {
    fn content(&self) -> String {
        let hashes = self.hashes.iter().map(|(_, hash)| hash).sorted().collect_vec();
        digest::of_value(&(hashes, self.unsettled_at))
    }
}

fn move_contents(built: &Scratch, root: &Utf8Path) -> ProvisionResult<()> {
    // A folder can be renamed onto an empty one.
    Ok(fs_err::rename(&built.path, root)?)
}
