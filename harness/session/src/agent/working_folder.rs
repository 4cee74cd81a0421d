//! Gives a program the files of its project in a folder that it may write to.

use std::io;
use std::os::unix::fs::lchown;
use std::path::Path;

use fs_err::os::unix::fs::symlink;
use nix::unistd::{AccessFlags, access};
use warpcheck_core::project::{Omitted, Placeholders};
use warpcheck_core::support::{Found, Walk};

use super::Spawn;

/// A larger file is linked to, since every session would spend seconds on its copy.
const LARGEST_COPY: u64 = 256 << 20;

/// Copies the trees of `spawn` into `folder`, and adds placeholders for what they omit.
pub fn fill(folder: &Path, spawn: &Spawn) -> io::Result<Option<Placeholders>> {
    let Spawn { working_files: trees, user, .. } = spawn;
    let own = |path: &Path| user.iter().try_for_each(|it| lchown(path, Some(it.uid), Some(it.gid)));
    let mut omitted = Vec::new();
    for (index, tree) in trees.iter().enumerate() {
        omitted.extend(Omitted::listed_in(tree)?);
        // A folder that an earlier tree has too is merged with it.
        let is_taken = |path: &Path| {
            let place = folder.join(path);
            place.symlink_metadata().is_ok()
                && !(place.is_dir() && tree.as_std_path().join(path).is_dir())
        };
        let is_skipped =
            |path: &Path| path == Path::new(Omitted::LIST) || index > 0 && is_taken(path);
        for found in Walk::new(tree).skipping(is_skipped).entries().skip(1) {
            let Found { path, metadata } = found?;
            let (from, to) = (tree.as_std_path().join(&path), folder.join(&path));
            if index > 0 && to.is_dir() {
                continue;
            } else if metadata.is_dir() {
                fs_err::create_dir(&to)?;
            } else if metadata.is_symlink() {
                symlink(fs_err::read_link(from)?, &to)?;
            } else if metadata.len() > LARGEST_COPY {
                symlink(from, &to)?;
            } else {
                fs_err::copy(from, &to)?;
            }
            own(&to)?;
        }
    }
    let placeholders = Placeholders::place(folder, &omitted)?;
    placeholders.iter().flat_map(Placeholders::paths).try_for_each(|path| own(path))?;
    Ok(placeholders)
}

/// A program of the project is started from the copy in `folder`, so that it finds its inputs and
/// may write where it looks beside its own file. Any other `word` of a command stays as it is.
pub fn in_copy(folder: Option<&Path>, spawn: &Spawn, word: &str) -> String {
    let inner =
        spawn.working_files.first().and_then(|tree| Path::new(word).strip_prefix(tree).ok());
    let copy = folder.zip(inner).map(|(folder, inner)| folder.join(inner));
    // Nothing can be started from a folder that is mounted noexec.
    let copy = copy.filter(|copy| access(copy, AccessFlags::X_OK).is_ok());
    copy.and_then(|copy| copy.into_os_string().into_string().ok())
        .unwrap_or_else(|| word.to_owned())
}

#[cfg(test)]
mod tests {
    use warpcheck_core::support::files::{self, Scratch};

    use super::*;

    #[test]
    fn the_trees_are_merged_into_copies_however_many_files_they_hold() {
        let scratch = Scratch::new().unwrap();
        let many = (0..600).map(|number| format!("a/many/{number}"));
        let few = ["a/top", "b/top", "a/many/deep/x", "a/many/both/x", "b/many/both/y"];
        for name in many.chain(few.map(String::from)) {
            files::replace(&scratch.path.join(&name), &name).unwrap();
        }
        let to = scratch.new_folder("to").unwrap();
        let working_files = ["a", "b"].map(|tree| scratch.path.join(tree)).into();
        fill(to.as_ref(), &Spawn { working_files, ..Spawn::default() }).unwrap();
        for name in few.iter().filter(|name| **name != "b/top") {
            assert_eq!(fs_err::read_to_string(to.join(&name[2..])).unwrap(), *name);
        }
        assert!(Walk::new(&to).entries().all(|found| !found.unwrap().metadata.is_symlink()));
    }
}
