//! Copies a debugger or a sanitizer into the cache, from wherever the matrix says it is.

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use serde::Serialize;
use serde::de::DeserializeOwned;
use warpcheck_core::config::ReleaseName;
use warpcheck_core::probe::{find_in_wheels, find_tool};
use warpcheck_core::support::{Result, Version};

use super::cache::{Cache, Kind};
use super::fetch::Fetcher;
use super::layout::Layout;
use super::{Component, Origin, ProvisionError, ProvisionResult, Tree, absent};

#[derive(Clone, Copy)]
pub enum Source<'a> {
    Host,
    Release(&'a ReleaseName),
    /// cuda-gdb itself, or a folder that contains it.
    Path(&'a Utf8Path),
    Packages(&'a [Utf8PathBuf]),
}

/// What differs between cuda-gdb and compute-sanitizer.
pub trait Tool: Sized {
    const COMPONENT: Component;
    /// The program's file name.
    const NAME: &str;
    /// What the cache stores beside the files.
    type Metadata: Serialize + DeserializeOwned;

    /// Whether a file of a release is needed.
    fn is_needed(path: &Utf8Path) -> bool;

    /// The program in a release that is unpacked under `prefix`.
    fn in_release(prefix: &Utf8Path) -> Result<Utf8PathBuf>;

    /// Unpacks a user's packages under `prefix`, and returns the program if they have it.
    fn in_packages(files: &[Utf8PathBuf], prefix: &Utf8Path) -> Result<Option<Utf8PathBuf>>;

    /// The program, given that `debugger` is the file of cuda-gdb.
    fn beside(debugger: &Utf8Path) -> Utf8PathBuf;

    /// The files that `program` needs. One that is missing is left out, so that the session fails
    /// as it would for the user.
    fn collect(program: &Utf8Path, source: Source) -> Result<(Layout, Self::Metadata)>;

    /// Adds what can be learnt only from the copy in `root`.
    fn examine(_: &mut Self::Metadata, _: &Cache, _root: &Utf8Path, _: Source) -> Result<()> {
        Ok(())
    }

    /// The version of a program that is no release.
    fn version(_: &Self::Metadata) -> Option<Version> {
        None
    }

    fn new(_: Tree, _: Self::Metadata, _: Origin, installed: Option<Utf8PathBuf>) -> Self;
}

pub fn provide<T: Tool>(cache: &Cache, fetcher: &Fetcher, source: Source) -> ProvisionResult<T> {
    let name = T::NAME;
    match source {
        Source::Release(wanted) => released(cache, fetcher, wanted),
        Source::Host => {
            let why =
                format!("this host has no {name} on PATH, in CUDA_HOME or in /usr/local/cuda");
            copied(cache, find_tool(name).ok_or_else(|| absent(why))?, source, "host".into())
        }
        Source::Path(path) => {
            let places = match path.is_file() {
                true => vec![T::beside(path)],
                false => vec![path.join("bin").join(name), path.join(name)],
            };
            let program = places.into_iter().find(|place| place.is_file());
            let program = program.or_else(|| find_in_wheels(path, name));
            let program = program.ok_or_else(|| absent(format!("there is no {name} at {path}")))?;
            copied(cache, camino::absolute_utf8(program)?, source, "path".into())
        }
        Source::Packages(files) => {
            let prefix = cache.scratch()?;
            let names = files.iter().filter_map(|file| file.file_name()).join(", ");
            let program = T::in_packages(files, &prefix.path)?;
            let program =
                program.ok_or_else(|| absent(format!("there is no {name} in {names}")))?;
            copied(cache, program, source, format!("package {names}"))
        }
    }
}

fn released<T: Tool>(cache: &Cache, fetcher: &Fetcher, wanted: &ReleaseName) -> ProvisionResult<T> {
    let (release, source) =
        (fetcher.resolve(cache, T::COMPONENT, wanted)?, Source::Release(wanted));
    let make = |root: &Utf8Path| {
        let prefix = cache.scratch()?;
        fetcher.unpack(cache, &release, &prefix.path, T::is_needed)?;
        let program = T::in_release(&prefix.path)?;
        if !program.is_file() {
            let place = program.strip_prefix(&prefix.path).unwrap_or(&program);
            return Err(absent(format!("the package of {} has no {place}", release.title())));
        }
        let (layout, mut metadata) = T::collect(&program, source)?;
        layout.copy_to(root)?;
        T::examine(&mut metadata, cache, root, source)?;
        Ok(metadata)
    };
    let (tree, metadata) = cache.entry(Kind::Debugger, &release.packages, release.title(), make)?;
    Ok(T::new(tree, metadata, fetcher.origin(&release), None))
}

fn copied<T: Tool>(
    cache: &Cache,
    program: Utf8PathBuf,
    source: Source,
    source_name: String,
) -> ProvisionResult<T> {
    let (layout, mut metadata) = T::collect(&program, source)?;
    let (key, title) = (layout.key(cache)?, format!("{} {program}", T::COMPONENT));
    let make = |root: &Utf8Path| {
        layout.copy_unchanged(cache, &key, root)?;
        T::examine(&mut metadata, cache, root, source)?;
        Ok::<_, ProvisionError>(metadata)
    };
    let (tree, metadata) = cache.entry(Kind::Debugger, &key, title, make)?;
    let origin = Origin { version: T::version(&metadata), source: source_name };
    let installed = (!matches!(source, Source::Packages(_))).then_some(program);
    Ok(T::new(tree, metadata, origin, installed))
}
