//! Lays out the driver libraries of a forward-compatibility package, a folder or a distribution's
//! packages.

use std::os::unix::fs::MetadataExt;

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use warpcheck_core::binary::driver::{BACKEND, LIBCUDA, accepted_modules, libcuda_version};
use warpcheck_core::config::Wanted;
use warpcheck_core::progress;
use warpcheck_core::support::{Error, Result, Stamp, digest};
use warpcheck_package::package::lay_out_driver;

use super::cache::manifest::{self, OPEN};
use super::cache::{Cache, Kind};
use super::conda::Conda;
use super::{Component, Driver, Origin, ProvisionResult, Tree, absent, layout};

/// The folder of the libraries in conda-forge's package.
const COMPAT: &str = "cuda-compat";

pub fn compat(cache: &Cache, conda: &Conda, wanted: &Wanted) -> ProvisionResult<Driver> {
    let release = conda.resolve(cache, Component::Driver, wanted)?;
    let make = |root: &Utf8Path| {
        conda.unpack(cache, &release, root, |path| path.starts_with(COMPAT))?;
        for found in manifest::walk(root) {
            let (path, metadata) = found?;
            if metadata.is_file() {
                manifest::set_mode(&root.join(path), OPEN)?;
            }
        }
        examine(root, vec![COMPAT.into()])
    };
    let (tree, driver) = cache.entry(Kind::Driver, &release.packages, release.title(), make)?;
    Ok(Driver { tree, origin: conda.origin(&release), ..driver })
}

/// The driver in a set of packages, or in one folder.
pub fn from_files(cache: &Cache, files: &[Utf8PathBuf]) -> ProvisionResult<Driver> {
    if let Some(missing) = files.iter().find(|file| !file.exists()) {
        return Err(absent(format!("{missing} does not exist")));
    }
    let kind = if files.iter().all(|file| file.is_dir()) { "folder" } else { "package" };
    let source = format!("{kind} {}", files.iter().filter_map(|file| file.file_name()).join(", "));
    let key = key_of(cache, files)?;
    let make = |root: &Utf8Path| {
        let _task = progress::task(format!("Unpacking the driver {source}"));
        let library_path = lay_out_driver(files, root)?;
        layout::unchanged(&key, &key_of(cache, files)?)?;
        examine(root, library_path)
    };
    let (tree, driver) = cache.entry(Kind::Driver, &key, format!("driver {source}"), make)?;
    Ok(Driver { tree, origin: Origin { source, ..driver.origin }, ..driver })
}

fn key_of(cache: &Cache, files: &[Utf8PathBuf]) -> Result<String> {
    let key = |file: &Utf8PathBuf| match file.is_dir() {
        true => key_of_folder(cache, file),
        false => cache.hash(file),
    };
    Ok(digest::of_value(&files.iter().map(key).collect::<Result<Vec<_>>>()?))
}

/// The folder may be all of `/usr/lib`, so only NVIDIA's files are hashed. The other files count by
/// their stamps.
fn key_of_folder(cache: &Cache, folder: &Utf8Path) -> Result<String> {
    let mut content = Vec::new();
    for (count, found) in manifest::walk(folder).enumerate() {
        layout::within_limit(folder, count)?;
        let (path, metadata) = found.map_err(Error::input_from)?;
        let file = folder.join(&path);
        let is_nvidias = ["cuda", "nvidia"].iter().any(|word| path.as_str().contains(word));
        let hash = (is_nvidias && file.is_file()).then(|| cache.hash(&file)).transpose()?;
        let stamp = (hash.is_none() && metadata.is_file()).then(|| Stamp::of(&metadata));
        content.push((path, metadata.mode(), file.read_link_utf8().ok(), hash, stamp));
    }
    Ok(digest::of_value(&content))
}

fn examine(root: &Utf8Path, library_path: Vec<Utf8PathBuf>) -> Result<Driver> {
    let find = |soname| {
        library_path.iter().map(|folder| root.join(folder).join(soname)).find(|it| it.is_file())
    };
    let libcuda = find(LIBCUDA);
    let version = libcuda.as_ref().map(libcuda_version).transpose()?.flatten();
    Ok(Driver {
        tree: Tree::default(),
        origin: Origin { version, source: String::new() },
        libcuda_sha256: libcuda.as_ref().map(digest::of_file).transpose()?,
        backend_sha256: find(BACKEND).map(digest::of_file).transpose()?,
        accepted_modules: libcuda.and_then(accepted_modules),
        library_path,
    })
}
