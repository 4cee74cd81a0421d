//! Lays out the driver libraries of a forward-compatibility package, a folder or a distribution's
//! packages.

use std::os::unix::fs::MetadataExt;

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use warpcheck_core::binary::driver::{
    BACKEND, LIBCUDA, accepted_modules, compat_cuda_version, is_libcuda, libcuda_version,
};
use warpcheck_core::catalogue::libraries::companion_sonames;
use warpcheck_core::config::{ReleaseName, Repository};
use warpcheck_core::progress;
use warpcheck_core::support::{Error, Result, Stamp, Version, digest};
use warpcheck_package::package::lay_out_driver;

use super::cache::manifest::{self, OPEN};
use super::cache::{Cache, Kind};
use super::fetch::{Fetcher, Release};
use super::{Component, Driver, Origin, ProvisionResult, Tree, absent, layout};

/// The folder of the libraries in conda-forge's package.
const COMPAT: &str = "cuda-compat";

pub fn released(cache: &Cache, fetcher: &Fetcher, name: &ReleaseName) -> ProvisionResult<Driver> {
    let release = fetcher.resolve(cache, Component::Driver, name)?;
    let make = |root: &Utf8Path| -> ProvisionResult<Driver> {
        let folder = match name.repository {
            Repository::CondaForge => {
                fetcher.unpack(cache, &release, root, |path| path.starts_with(COMPAT))?;
                COMPAT.into()
            }
            _ => unpack_archive(cache, fetcher, &release, root)?,
        };
        for found in manifest::walk(root) {
            let (path, metadata) = found?;
            if metadata.is_file() {
                manifest::set_mode(&root.join(path), OPEN)?;
            }
        }
        Ok(examine(root, vec![folder])?)
    };
    let (tree, driver) = cache.entry(Kind::Driver, &release.packages, release.title(), make)?;
    Ok(Driver { tree, origin: fetcher.origin(&release), ..driver })
}

/// Unpacks CUDA's libraries from one of NVIDIA's archives, and returns their folder under `root`.
fn unpack_archive(
    cache: &Cache,
    fetcher: &Fetcher,
    release: &Release,
    root: &Utf8Path,
) -> ProvisionResult<Utf8PathBuf> {
    let own = [LIBCUDA, BACKEND].map(String::from);
    let sonames = own.into_iter().chain(companion_sonames(Some(&release.version))).collect_vec();
    // The archive of a whole driver also has the graphics libraries, and 32-bit builds.
    let is_needed = |path: &Utf8Path| {
        let name = path.file_name().unwrap_or_default();
        !path.starts_with("lib32") && sonames.iter().any(|soname| stem(soname) == stem(name))
    };
    fetcher.unpack(cache, release, root, is_needed)?;
    let files: Vec<_> = manifest::walk(root).map_ok(|(path, _)| path).try_collect()?;
    let libcuda = files.iter().find(|path| is_libcuda(path.as_str()));
    let folder = libcuda.and_then(|path| path.parent());
    let folder = folder
        .ok_or_else(|| absent(format!("the archive of {} has no libcuda", release.title())))?;
    add_soname_links(&root.join(folder), &sonames, &release.version)?;
    Ok(if folder == "" { ".".into() } else { folder.to_owned() })
}

fn stem(library: &str) -> &str {
    library.split(".so").next().unwrap_or(library)
}

/// An archive may leave these links to whoever installs it.
fn add_soname_links(folder: &Utf8Path, sonames: &[String], version: &Version) -> Result<()> {
    for soname in sonames {
        let file = format!("{}.so.{version}", stem(soname));
        if folder.join(&file).is_file() && !folder.join(soname).exists() {
            fs_err::os::unix::fs::symlink(file, folder.join(soname))?;
        }
    }
    Ok(())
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
        cuda_version: libcuda.as_ref().and_then(compat_cuda_version),
        accepted_modules: libcuda.and_then(accepted_modules),
        library_path,
    })
}
