//! Puts the files of a fetched package under a prefix that looks like an installed toolkit.
//!
//! No script of a package is run, and no placeholder for the prefix is replaced: the tools that
//! warpcheck uses find their files relative to themselves.

use std::io::{self, BufReader, Read};

use camino::{Utf8Path, Utf8PathBuf};
use warpcheck_core::config::Repository;
use warpcheck_core::probe::wheel_folders;
use warpcheck_core::support::{Result, causes, interrupt};

use crate::provision::cache::manifest;

/// Whether a file is needed, by its path under the prefix.
type Filter<'a> = &'a dyn Fn(&Utf8Path) -> bool;

pub fn package(
    repository: Repository,
    download: &Utf8Path,
    prefix: &Utf8Path,
    wanted: Filter,
) -> Result<()> {
    let unpacked = match repository {
        Repository::CondaForge => conda_package(download, prefix, wanted),
        Repository::Pypi => installed_wheel(download, prefix, wanted),
        Repository::Nvidia => archive(download, prefix, wanted),
    };
    interrupt::check()?;
    unpacked.map_err(|error| {
        let name = download.file_name().unwrap_or_default();
        io::Error::new(error.kind(), format!("cannot unpack {name}: {}", causes(&error))).into()
    })
}

fn conda_package(archive: &Utf8Path, prefix: &Utf8Path, wanted: Filter) -> io::Result<()> {
    let wanted = &|path: &Utf8Path| !path.starts_with("info") && wanted(path);
    let file = BufReader::new(fs_err::File::open(archive)?);
    if archive.extension() == Some("bz2") {
        return untar(bzip2::bufread::MultiBzDecoder::new(file), prefix, wanted);
    }
    let mut zip = zip::ZipArchive::new(file)?;
    let files = format!("pkg-{}.tar.zst", archive.file_stem().unwrap_or_default());
    untar(zstd::Decoder::new(zip.by_name(&files)?)?, prefix, wanted)
}

fn installed_wheel(site_packages: &Utf8Path, prefix: &Utf8Path, wanted: Filter) -> io::Result<()> {
    let copy = |from: &Utf8Path, to: &Utf8Path| fs_err::copy(from, to).map(drop);
    let folders = wheel_folders(site_packages);
    if folders.is_empty() {
        return Err(io::Error::other("it has no folder such as nvidia/cu13"));
    }
    folders.iter().try_for_each(|folder| merge(folder, prefix, wanted, copy))
}

/// Each of NVIDIA's archives has one top folder. The tar crate keeps paths and links inside the
/// folder that it unpacks into, but it cannot drop a part of each path, so the files are moved.
fn archive(archive: &Utf8Path, prefix: &Utf8Path, wanted: Filter) -> io::Result<()> {
    let whole = tempfile::tempdir_in(prefix)?;
    let whole = Utf8Path::from_path(whole.path()).expect("it lies under a UTF-8 path");
    let below_top = |path: &Utf8Path| -> Utf8PathBuf {
        path.iter().skip_while(|part| *part == ".").skip(1).collect()
    };
    let file = BufReader::new(fs_err::File::open(archive)?);
    let decoder = liblzma::bufread::XzDecoder::new_multi_decoder(file);
    untar(decoder, whole, &|path| wanted(&below_top(path)))?;
    let rename = |from: &Utf8Path, to: &Utf8Path| fs_err::rename(from, to);
    for top in whole.read_dir_utf8()? {
        let top = top?;
        if !top.file_type()?.is_dir() {
            return Err(io::Error::other("its files do not lie in one top folder"));
        }
        merge(top.path(), prefix, &|_| true, rename)?;
    }
    Ok(())
}

/// Brings the files and links under `folder` to the same places under `prefix`.
fn merge(
    folder: &Utf8Path,
    prefix: &Utf8Path,
    wanted: Filter,
    bring: impl Fn(&Utf8Path, &Utf8Path) -> io::Result<()>,
) -> io::Result<()> {
    let real_prefix = prefix.canonicalize_utf8()?;
    for (path, metadata) in manifest::walk(folder).collect::<io::Result<Vec<_>>>()? {
        interrupt::check().map_err(io::Error::other)?;
        if metadata.is_dir() || !wanted(&path) {
            continue;
        }
        // An earlier package may have left a link to some other folder on the way.
        let to = prefix.join(&path);
        let existing = to.ancestors().find_map(|place| place.canonicalize_utf8().ok());
        if !existing.is_some_and(|place| place.starts_with(&real_prefix)) {
            return Err(io::Error::other(format!("{path} leads out of the toolkit's folder")));
        }
        fs_err::create_dir_all(to.with_file_name(""))?;
        bring(&folder.join(&path), &to)?;
    }
    Ok(())
}

fn untar(from: impl Read, prefix: &Utf8Path, wanted: Filter) -> io::Result<()> {
    for entry in tar::Archive::new(from).entries()? {
        interrupt::check().map_err(io::Error::other)?;
        let mut entry = entry?;
        if wanted(&Utf8PathBuf::from(&*entry.path()?.to_string_lossy())) {
            entry.unpack_in(prefix)?;
        }
    }
    Ok(())
}
