//! Writes a set's driver to disk for a live run.

use std::collections::BTreeSet;
use std::os::unix::fs::PermissionsExt;

use camino::{Utf8Path, Utf8PathBuf};
use warpcheck_core::support::{Error, Result, files};

use super::driver::{Driver, Drivers, run_path};
use super::names;
use super::read::{self, Keep};
use super::tree::{Node, split};

/// Writes the CUDA libraries of a set of packages (or of a folder) under the empty folder `root`,
/// with their links and modes as shipped. No link is added. Returns the folders, relative to
/// `root`, that the loader would search once the packages are installed.
///
/// A link that the set's own scripts make counts as shipped. Every link is written as a relative
/// link that stays inside `root`, and a dangling link is left out.
pub fn lay_out_driver(files: &[Utf8PathBuf], root: &Utf8Path) -> Result<Vec<Utf8PathBuf>> {
    let set = read::set(files, Keep::Libraries)?;
    let drivers = Drivers::of(&set)?;
    let driver = drivers
        .preferred()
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
    let folders = driver.loader_path.folders.iter().filter(|folder| used.contains(*folder));
    Ok(folders.map(|folder| folder.strip_prefix('/').unwrap_or(".").into()).collect())
}

/// The paths to give a live run for `files`. An installed system is too large to read whole and
/// cache, so its driver is first copied under `work`.
pub fn for_live_run(files: &[Utf8PathBuf], work: &Utf8Path) -> Result<Vec<Utf8PathBuf>> {
    if !files.iter().any(|file| read::is_installed_system(file)) {
        return Ok(files.to_vec());
    }
    let root = work.join("installed");
    let folders = lay_out_driver(files, &root)?;
    let settings: String = folders.iter().map(|folder| format!("/{folder}\n")).collect();
    files::replace(&root.join("etc/ld.so.conf"), settings)?;
    Ok(vec![root])
}

/// The known CUDA libraries, and any other library that this libcuda opens by name.
fn names_to_lay_out(driver: &Driver) -> BTreeSet<String> {
    let search = &driver.loader_path;
    let folders = [run_path(&driver.set.tree, &driver.libcuda), search.folders.clone()].concat();
    let mut all: BTreeSet<_> =
        folders.iter().flat_map(|folder| driver.set.tree.names_in(folder)).collect();
    if !search.has_guessed_links {
        all.extend(search.links.iter().map(|link| split(&link.path).1.to_owned()));
    }
    let is_opened = |name: &str| names::stem(name).is_some_and(|it| driver.text.opens.contains(it));
    all.retain(|name| names::is_cuda_library(name) || is_opened(name));
    all
}

/// Writes `file`, and a link to it at `path` if the two paths differ. Both must be real paths.
fn place(root: &Utf8Path, path: &str, file: &Node) -> Result<()> {
    let under_root = |path: &str| -> Result<Option<Utf8PathBuf>> {
        fs_err::create_dir_all(format!("{root}{}", split(path).0))?;
        let place = Utf8PathBuf::from(format!("{root}{path}"));
        Ok(place.symlink_metadata().is_err().then_some(place))
    };
    if let Some(place) = under_root(&file.path)? {
        // A file whose content was not kept is not a library, and an empty file fails to load in
        // the same way.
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

#[cfg(test)]
mod tests {
    use super::*;

    const LIB: &str = "opt/nvidia";

    /// An installed system with a private back end, reached through an absolute link.
    fn system(folder: &Utf8Path) -> Utf8PathBuf {
        let script = format!(
            "mkdir -p etc {LIB} opt/store; touch etc/os-release
             echo /{LIB} > etc/ld.so.conf; cd {LIB}
             echo 'char *opens = \"libnvidia-next.so.1\";' |
               cc -shared -fPIC -xc - -o libcuda.so.580.1
             for copy in ../store/backend libnvidia-next.so.1 libGL.so.1 libnvidia-ml.so.580.1; do
               cp libcuda.so.580.1 $copy
             done
             chmod 600 ../store/backend; ln -s /opt/store/backend libcudadebugger.so.1
             ln -s libcuda.so.580.1 libcuda.so.1; ln -s /bin/sh libnvidia-nvvm.so.4"
        );
        duct::cmd!("sh", "-ec", script).dir(folder).run().unwrap();
        folder.to_owned()
    }

    #[test]
    fn lays_out_what_libcuda_opens_as_shipped_and_adds_no_link() {
        let folders = [(); 3].map(|()| tempfile::tempdir().unwrap());
        let [source, work, root] =
            folders.each_ref().map(|it| Utf8Path::from_path(it.path()).unwrap());
        let files = for_live_run(&[system(source)], work).unwrap();
        assert_eq!(lay_out_driver(&files, root).unwrap(), [LIB]);

        let listing = root.join(LIB).read_dir_utf8().unwrap();
        let names: BTreeSet<_> = listing.map(|it| it.unwrap().file_name().to_owned()).collect();
        let expected = "libcuda.so.1 libcuda.so.580.1 libcudadebugger.so.1 \
            libnvidia-ml.so.580.1 libnvidia-next.so.1";
        assert_eq!(Vec::from_iter(names).join(" "), expected);
        let backend = root.join(LIB).join("libcudadebugger.so.1").canonicalize_utf8().unwrap();
        assert_eq!(backend, root.join("opt/store/backend"));
        assert_eq!(backend.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    }
}
