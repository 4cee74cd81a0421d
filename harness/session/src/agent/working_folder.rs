//! Gives a program the files of its project in a folder that it may write to.

use std::collections::{BTreeSet, VecDeque};
use std::io;
use std::os::unix::fs::lchown;
use std::path::Path;

use camino::Utf8PathBuf;
use fs_err::os::unix::fs::symlink;

use super::Spawn;

/// Making a file can take a millisecond, and a session must start in well under a second. What is
/// larger or further down than this is linked to, since a program seldom writes there.
const LARGEST_COPY: u64 = 16 << 20;
const MOST_ENTRIES: usize = 500;

/// The folder in which the program starts is filled first, and is never a link.
pub fn fill(folder: &Path, spawn: &Spawn) -> io::Result<()> {
    let Spawn { working_files: trees, user, folder: start, .. } = spawn;
    let leads_to_start = |inner: &Utf8PathBuf| start.iter().any(|start| start.starts_with(inner));
    let (mut unread, mut entries) = (VecDeque::from([Utf8PathBuf::new()]), 0);
    let own = |path: &Path| user.iter().try_for_each(|it| lchown(path, Some(it.uid), Some(it.gid)));
    while let Some(inner) = unread.pop_front() {
        let sources = trees.iter().map(|tree| tree.join(&inner)).filter(|it| it.is_dir());
        let (sources, place) = (sources.collect::<Vec<_>>(), folder.join(&inner));
        if let ([only], true) = (&sources[..], entries > MOST_ENTRIES && !leads_to_start(&inner)) {
            symlink(only, place)?;
            continue;
        } else if inner != "" {
            fs_err::create_dir(&place).and_then(|()| own(&place))?;
        }
        let mut names = BTreeSet::new();
        for source in &sources {
            for entry in source.read_dir_utf8()? {
                let entry = entry?;
                let (to, metadata) = (place.join(entry.file_name()), entry.metadata()?);
                if !names.insert(entry.file_name().to_owned()) {
                    continue;
                }
                entries += 1;
                let path = inner.join(entry.file_name());
                if metadata.is_dir() && leads_to_start(&path) {
                    unread.push_front(path);
                } else if metadata.is_dir() {
                    unread.push_back(path);
                } else if entries <= MOST_ENTRIES && metadata.len() <= LARGEST_COPY {
                    fs_err::copy(entry.path(), &to).and_then(|_| own(&to))?;
                } else {
                    symlink(entry.path(), &to)?;
                }
            }
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use warpcheck_core::support::files::{self, Scratch};

    use super::*;

    #[test]
    fn every_file_can_be_read_and_those_near_the_top_are_copies() {
        let scratch = Scratch::new().unwrap();
        let many = (0..=MOST_ENTRIES).map(|number| format!("a/many/{number}"));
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
        assert!(!to.join("top").is_symlink() && to.join("many/deep").is_symlink());
    }
}
