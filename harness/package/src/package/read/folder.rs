//! Folders: a staging root, a Nix store path or an installed system. Nothing is copied.

use std::path::Path;

use camino::Utf8Path;

use super::sink::{ReadResult, Sink, bad};
use crate::package::programs::{DISASSEMBLERS, SYSTEM_FOLDERS, Tool};
use crate::package::set::Format;
use crate::package::tree::{Entry, Kind, LazyFolder};
use crate::package::{loader_path, names};

const NIX_STORE: &str = "/nix/store";

pub fn is_installed_system(folder: &Utf8Path) -> bool {
    let has = |path| folder.join(path).symlink_metadata().is_ok();
    folder == "/" || has("etc/ld.so.cache") || has("etc/os-release")
}

pub fn read(source: &Utf8Path, sink: &mut Sink) -> ReadResult {
    let root = source.canonicalize_utf8().map_err(bad)?;
    let has = |path| root.join(path).symlink_metadata().is_ok();
    if is_installed_system(&root) {
        sink.package.format = Format::System;
        sink.tree.lazy = Some(LazyFolder { root: root.into(), within: "", package: sink.index });
        list_programs(sink)?;
        return list_driver_folders(sink);
    }
    let mut prefix = "";
    if root.starts_with(NIX_STORE) {
        // A store path is never moved, and its links may lead to other store paths.
        sink.package.format = Format::Nix;
        sink.tree.lazy =
            Some(LazyFolder { root: "/".into(), within: NIX_STORE, package: sink.index });
        prefix = root.as_str();
    }
    // In a staging root, a link whose target includes the root's own path breaks on installation.
    let stays_in_place = prefix.is_empty() && !has("usr") && !has("opt");
    list(root.as_std_path(), prefix, stays_in_place.then_some(&root), sink)
}

fn list(folder: &Path, path: &str, own_root: Option<&Utf8Path>, sink: &mut Sink) -> ReadResult {
    for item in fs_err::read_dir(folder).map_err(bad)? {
        let item = item.map_err(bad)?;
        let path = format!("{path}/{}", item.file_name().to_string_lossy());
        let Entry { mut kind, mode, .. } = Entry::on_disk(&item.path(), sink.index).map_err(bad)?;
        if let (Kind::Link(target), Some(root)) = (&mut kind, own_root)
            && let Ok(inside) = Utf8Path::new(target).strip_prefix(root)
        {
            *target = format!("/{inside}");
        }
        sink.add(&path, mode, kind.clone())?;
        if kind == Kind::Folder {
            list(&item.path(), &path, own_root, sink)?;
        }
    }
    Ok(())
}

fn list_programs(sink: &mut Sink) -> ReadResult {
    for folder in SYSTEM_FOLDERS {
        let Some(folder) = sink.tree.real_path(folder) else { continue };
        let is_wanted =
            |it: &&String| Tool::named(it).is_some() || DISASSEMBLERS.contains(&it.as_str());
        for name in sink.tree.names_in(&folder).iter().filter(is_wanted) {
            let path = format!("{folder}/{name}");
            sink.tree.get(&path).map_or(Ok(()), |entry| sink.add(&path, entry.mode, entry.kind))?;
        }
    }
    Ok(())
}

/// Lists the driver's libraries in the loader's folders, and in their subfolders that are named
/// after the driver.
fn list_driver_folders(sink: &mut Sink) -> ReadResult {
    let mut unread: Vec<_> =
        loader_path::every_folder(&sink.tree).into_iter().map(|it| (it, 0)).collect();
    while let Some((folder, depth)) = unread.pop() {
        for name in sink.tree.names_in(&folder) {
            let path = format!("{folder}/{name}");
            let wanted = names::is_of_the_driver(&name) || depth == 1;
            let Some(entry) = wanted.then(|| sink.tree.get(&path)).flatten() else { continue };
            if entry.kind != Kind::Folder {
                sink.add(&path, entry.mode, entry.kind)?;
            } else if depth < 2 {
                unread.push((path, depth + 1));
            }
        }
    }
    Ok(())
}
