//! Collects files from anywhere on this machine into a tree.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::MetadataExt;

use camino::{Utf8Path, Utf8PathBuf};
use warpcheck_core::project::{Entry, Listing, Omitted};
use warpcheck_core::support::{Error, Result, digest, interrupt};
use warpcheck_session::scenario::Source;

use super::cache::manifest::{self, OPEN};
use super::cache::{Cache, Kind};
use super::{ProvisionResult, Tree, absent};

/// The most files that a folder of the user's may hold.
const FILE_LIMIT: usize = 100_000;

/// What a tree is to hold, by the paths in it. Strings compare much faster than paths.
#[derive(Default)]
pub struct Layout {
    /// The source of each file that is copied.
    files: BTreeMap<String, Utf8PathBuf>,
    /// The content of each file that is written.
    texts: BTreeMap<String, String>,
    /// The target of each link.
    links: BTreeMap<String, Utf8PathBuf>,
    folders: BTreeSet<String>,
}

/// The tree says what it omits, so that any sandbox can put placeholders there.
impl From<Listing> for Layout {
    fn from(listing: Listing) -> Self {
        let mut layout = Self::default();
        let list = serde_json::to_string(&listing.omitted).expect("the list is plain data");
        let omits_something = !listing.omitted.is_empty();
        layout.add_listing("".into(), listing);
        if omits_something {
            layout.add_text(Omitted::LIST, list);
        }
        layout
    }
}

impl Layout {
    pub fn add(&mut self, place: impl Into<Utf8PathBuf>, file: impl Into<Utf8PathBuf>) {
        let place = place.into();
        self.remove(&place);
        self.files.insert(place.into_string(), file.into());
    }

    pub fn add_text(&mut self, place: impl Into<Utf8PathBuf>, text: String) {
        let place = place.into();
        self.remove(&place);
        self.texts.insert(place.into_string(), text);
    }

    /// Adds what is listed under the folder `place`.
    pub fn add_listing(&mut self, place: &Utf8Path, listing: Listing) {
        for (path, entry) in listing.entries {
            let place = place.join(path);
            match entry {
                Entry::File(file) => self.add(place, file),
                Entry::Folder => _ = self.folders.insert(place.into_string()),
                Entry::Link(target) => {
                    self.remove(&place);
                    self.links.insert(place.into_string(), target);
                }
            }
        }
    }

    /// Whether a file or a link is at `place`.
    pub fn holds(&self, place: &Utf8Path) -> bool {
        let place = place.as_str();
        self.files.contains_key(place)
            || self.texts.contains_key(place)
            || self.links.contains_key(place)
    }

    pub fn remove(&mut self, place: &Utf8Path) {
        self.files.remove(place.as_str());
        self.texts.remove(place.as_str());
        self.links.remove(place.as_str());
    }

    /// Adds the files under `folder` whose relative paths are `wanted`.
    pub fn add_folder(
        &mut self,
        place: &Utf8Path,
        folder: &Utf8Path,
        wanted: impl Fn(&Utf8Path) -> bool,
    ) -> Result<()> {
        for (count, found) in manifest::walk_through_links(folder).enumerate() {
            within_limit(folder, count)?;
            match found {
                Ok((path, metadata)) if metadata.is_file() && wanted(&path) => {
                    self.add(place.join(&path), folder.join(&path));
                }
                // A dangling link is left out.
                Err(error) if error.kind() != std::io::ErrorKind::NotFound => {
                    return Err(Error::input_from(error));
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// A digest of the files' paths in the tree, their contents and their modes.
    pub fn key(&self, cache: &Cache) -> Result<String> {
        let mut content = Vec::new();
        for (place, file) in &self.files {
            content.push((place, cache.hash(file)?, mode_for_all(file)?));
        }
        Ok(digest::of_value(&content))
    }

    /// Copies the files into a tree in the cache, unless it has one. Their hashes are remembered
    /// together under `name`, so that many unchanged files cost little more than a `stat` each.
    pub fn store(&self, cache: &Cache, name: &str) -> Result<Tree> {
        let key = || cache.key_of_files(name, &self.files);
        let mut tries = 0;
        loop {
            let before = key()?;
            let make =
                |root: &Utf8Path| self.copy_to(root).and_then(|()| unchanged(&before, &key()?));
            let files = digest::of_value(&(&before, &self.links));
            tries += 1;
            match cache.entry(Kind::Copy, &(&files, &self.texts, &self.folders), name, make) {
                // An editor or a log may write to a project at any time.
                Err(Error::Trouble { .. }) if tries < 3 => {}
                stored => return Ok(Tree { files: Some(files), ..stored?.0 }),
            }
        }
    }

    pub fn copy_to(&self, root: &Utf8Path) -> Result<()> {
        self.folders.iter().try_for_each(|place| fs_err::create_dir_all(root.join(place)))?;
        self.files.iter().try_for_each(|(place, file)| copy_for_all(file, &root.join(place)))?;
        for (name, text) in &self.texts {
            fs_err::create_dir_all(root.join(name).with_file_name(""))?;
            write_for_all(root, &Source { name: name.clone(), text: text.clone() })?;
        }
        // Links come last, so that nothing is written through one. A folder of that name stays.
        for (place, target) in self.links.iter().filter(|(place, _)| !root.join(place).is_dir()) {
            fs_err::create_dir_all(root.join(place).with_file_name(""))?;
            fs_err::os::unix::fs::symlink(target, root.join(place))?;
        }
        Ok(())
    }

    /// Copies files that other programs may be writing to, and fails unless they still have this
    /// `key`.
    pub fn copy_unchanged(&self, cache: &Cache, key: &str, root: &Utf8Path) -> Result<()> {
        self.copy_to(root)?;
        unchanged(key, &self.key(cache)?)
    }
}

/// Copies a file of the user's, or the `wanted` files of a folder, into a tree in the cache.
pub fn copy(
    cache: &Cache,
    name: &str,
    path: &Utf8Path,
    wanted: impl Fn(&Utf8Path) -> bool,
) -> ProvisionResult<Tree> {
    let mut layout = Layout::default();
    match path.file_name() {
        _ if path.is_dir() => layout.add_folder("".into(), path, wanted)?,
        Some(file_name) if path.exists() => layout.add(file_name, path),
        _ => return Err(absent(format!("{path} does not exist"))),
    }
    let key = layout.key(cache)?;
    let make = |root: &Utf8Path| layout.copy_unchanged(cache, &key, root);
    Ok(cache.entry(Kind::Copy, &key, name, make)?.0)
}

/// Fails if the keys differ. A cache entry must never be stored under the key of other content.
pub fn unchanged(key_before: &str, key_after: &str) -> Result<()> {
    if key_before == key_after {
        return Ok(());
    }
    let advice = "Run again once nothing writes to the files that the config names.";
    Err(Error::trouble("a file changed while it was being copied", advice))
}

pub fn within_limit(folder: &Utf8Path, count: usize) -> Result<()> {
    if count > FILE_LIMIT {
        return Err(Error::input(format!("{folder} holds more than the limit of 100,000 files")));
    }
    Ok(())
}

/// Copies a file so that every user can read it. If anyone could execute it, every user can.
pub fn copy_for_all(file: &Utf8Path, to: &Utf8Path) -> Result<()> {
    interrupt::check()?;
    fs_err::create_dir_all(to.with_file_name(""))?;
    fs_err::copy(file, to)?;
    Ok(manifest::set_mode(to, mode_for_all(file)?)?)
}

pub fn write_for_all(folder: &Utf8Path, file: &Source) -> Result<()> {
    fs_err::write(folder.join(&file.name), &file.text)?;
    Ok(manifest::set_mode(&folder.join(&file.name), 0o644)?)
}

fn mode_for_all(file: &Utf8Path) -> Result<u32> {
    let mode = fs_err::metadata(file).map_err(Error::input_from)?.mode();
    Ok(if mode & 0o111 == 0 { 0o644 } else { OPEN })
}
