//! Writes a set's driver to disk for a live run.

use std::collections::BTreeSet;
use std::os::unix::fs::PermissionsExt;

use camino::{Utf8Path, Utf8PathBuf};

use super::driver::{Driver, Drivers};
use super::names;
use super::read::{self, Keep};
use super::tree::{Node, split};
use crate::support::{Error, Result};

/// Lays the CUDA libraries of a set of packages (or of a folder) under the empty folder `root`,
/// with their links and modes as shipped and no link added. Returns the folders, relative to
/// `root`, that the loader would search once they are installed.
///
/// A link that the set's own scripts make counts as shipped. Every link is written as a
/// relative one that stays inside `root`, and one that leads nowhere is left out.
pub fn lay_out_driver(files: &[Utf8PathBuf], root: &Utf8Path) -> Result<Vec<Utf8PathBuf>> {
    let set = read::set(files, Keep::Libraries)?;
    let drivers = Drivers::of(&set)?;
    let driver = drivers
        .foremost()
        .ok_or_else(|| Error::input(format!("{}: {}", set.sources(), drivers.broken.join("; "))))?;
    place(root, &driver.libcuda.node.path, &driver.libcuda.node)?;
    let mut used = BTreeSet::new();
    for found in names_to_lay_out(driver).iter().filter_map(|name| driver.find(name)) {
        let folder = split(&found.path).0;
        place(root, &found.path, &found.node)?;
        used.insert(folder.to_owned());
        let needed = found.library.iter().flat_map(|library| driver.closure(library).shipped);
        for (soname, library) in needed {
            place(root, &format!("{folder}/{soname}"), &library.node)?;
        }
    }
    let folders = driver.search.folders.iter().filter(|folder| used.contains(*folder));
    Ok(folders.map(|folder| folder.strip_prefix('/').unwrap_or(".").into()).collect())
}

/// The known libraries, and any other that this libcuda opens by name.
fn names_to_lay_out(driver: &Driver) -> BTreeSet<String> {
    let search = &driver.search;
    let mut all: BTreeSet<_> =
        search.folders.iter().flat_map(|folder| driver.set.tree.names_in(folder)).collect();
    if !search.is_unlinked {
        all.extend(search.links.iter().map(|link| split(&link.path).1.to_owned()));
    }
    let is_opened = |name: &str| names::stem(name).is_some_and(|it| driver.text.opens.contains(it));
    all.retain(|name| names::is_cuda_library(name) || is_opened(name));
    all
}

/// Writes `file`, and a link to it at `path` if that is another. Neither path has a link in it.
fn place(root: &Utf8Path, path: &str, file: &Node) -> Result<()> {
    let under_root = |path: &str| -> Result<Option<Utf8PathBuf>> {
        fs_err::create_dir_all(format!("{root}{}", split(path).0))?;
        let place = Utf8PathBuf::from(format!("{root}{path}"));
        Ok(place.symlink_metadata().is_err().then_some(place))
    };
    if let Some(place) = under_root(&file.path)? {
        // What was not kept is no library, and an empty file fails to load just as well.
        match file.entry.content() {
            Some(content) => _ = fs_err::copy(content, &place)?,
            None => fs_err::write(&place, "")?,
        }
        fs_err::set_permissions(place, std::fs::Permissions::from_mode(file.entry.mode & 0o777))?;
    }
    if let Some(place) = under_root(path)? {
        let folder = split(path).0;
        let from_root = "../".repeat(folder.matches('/').count()) + &file.path[1..];
        let target = if folder == file.folder() { file.name() } else { &from_root };
        fs_err::os::unix::fs::symlink(target, place)?;
    }
    Ok(())
}
