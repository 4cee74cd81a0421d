//! The folder that becomes the whole file system when a set's programs are run.

use std::path::{Path, PathBuf};

use tempfile::TempDir;
use warpcheck_core::binary::Elf;
use warpcheck_core::probe::{Loader, find_tool};
use warpcheck_core::support::Result;

use super::child::{PROGRAM_LIBRARIES, PYTHON_HOME, TARGET};
use super::process::{add_of_host, can_run, can_run_in};
use crate::package::program_layout::{DATA_FOLDERS, python_library, write_file, write_folder};
use crate::package::programs::Program;
use crate::package::set::{Format, PackageSet};
use crate::package::tree::{LazyFolder, Tree};

pub struct Stage {
    pub folder: TempDir,
    /// The path of each program, relative to the folder.
    pub programs: Vec<String>,
}

/// A folder to copy: the tree that has it, its path there, and its place in the stage.
type Folder<'a> = (&'a Tree, String, String);

impl Stage {
    /// Stages `programs`, and a program of this machine for them to debug. The inner error says why
    /// they cannot be run here.
    pub fn new(set: &PackageSet, programs: &[&Program]) -> Result<Result<Self, String>> {
        let folder = tempfile::tempdir_in(set.work.path())?;
        let mut host = Tree::default();
        host.lazy = Some(LazyFolder { root: "/".into(), within: "", package: 0 });
        let contents = can_run_in(folder.path())
            .and_then(|()| Ok((files(set, programs)?, folders(set, &host, programs[0])?)));
        let (files, folders) = match contents {
            Ok(contents) => contents,
            Err(why) => return Ok(Err(why)),
        };
        let inside = |path: &str| folder.path().join(path.trim_start_matches('/'));
        fs_err::create_dir(inside("tmp"))?;
        files.iter().try_for_each(|(place, content)| write_file(content, &inside(place)))?;
        folders
            .iter()
            .try_for_each(|(tree, path, place)| write_folder(tree, path, &inside(place)))?;
        let programs =
            programs.iter().map(|it| format!(".{}", place(set, it, it.path()))).collect();
        Ok(Ok(Self { folder, programs }))
    }
}

/// Where a `path` of the set lies once it is installed. A prefix is used where it stands, and its
/// programs may have that place compiled in.
fn place(set: &PackageSet, program: &Program, path: &str) -> String {
    let package = set.owner(&program.binary.node.entry);
    let is_staged = ["/usr/", "/opt/"].iter().any(|top| program.path().starts_with(top));
    let is_prefix = package.format == Format::Plain && package.source.is_dir() && !is_staged;
    let root = package.source.canonicalize_utf8().ok().filter(|_| is_prefix);
    format!("{}{path}", root.unwrap_or_default())
}

/// Each file's place in the stage, and its content.
fn files(set: &PackageSet, programs: &[&Program]) -> Result<Vec<(String, PathBuf)>, String> {
    let target = find_tool("true").ok_or("this machine has no program `true` to debug")?;
    let elf = Elf::read(&target).map_err(|_| format!("{target} is not a binary to debug"))?;
    let mut libraries = std::collections::BTreeMap::new();
    for program in programs {
        can_run(&program.binary.elf)?;
        let shipped = program.closure.shipped.iter();
        libraries.extend(shipped.map(|(name, library)| (name.clone(), library.content.clone())));
    }
    let others =
        programs.iter().flat_map(|it| it.closure.others.keys().chain(&it.closure.c_library));
    others.chain(&elf.needed).try_for_each(|name| add_of_host(name, &mut libraries))?;
    let libraries =
        libraries.into_iter().map(|(name, it)| (format!("{PROGRAM_LIBRARIES}/{name}"), it));
    let mut files: Vec<_> = libraries.collect();

    // This machine's C library works only with this machine's loader.
    let real = |loader: &Option<String>| Path::new(loader.as_ref()?).canonicalize().ok();
    for loader in programs.iter().map(|it| &it.binary.elf.interpreter).chain([&elf.interpreter]) {
        let Some(path) = loader else { continue };
        let is_plain = path.starts_with('/') && !path.contains("..");
        let same = real(loader).filter(|_| is_plain && real(loader) == real(&elf.interpreter));
        files.push((path.clone(), same.ok_or(format!("it needs another loader, {path}"))?));
    }
    files.push((TARGET.into(), target.into()));
    files.extend(programs.iter().map(|it| (place(set, it, it.path()), it.binary.content.clone())));
    Ok(files)
}

/// GDB's data, and the standard library of the Python that `program` is linked with.
fn folders<'a>(
    set: &'a PackageSet,
    host: &'a Tree,
    program: &Program,
) -> Result<Vec<Folder<'a>>, String> {
    let data = DATA_FOLDERS.map(|folder| format!("{}/{folder}", program.prefix()));
    let mut folders =
        Vec::from(data.map(|path| (&set.tree, path.clone(), place(set, program, &path))));
    let Some((soname, name)) = program.python() else { return Ok(folders) };
    let (tree, library) = match program.closure.shipped.get(soname) {
        Some(library) => (&set.tree, library.node.path.clone()),
        None => (host, Loader::of_host().find(soname).unwrap_or_default().into()),
    };
    let path = python_library(tree, &library, name);
    let path = path.ok_or(format!("the standard library of {name} is not beside {soname}"))?;
    // A Python looks in either `lib` or `lib64`, whichever it was installed in.
    let lib = if path.ends_with(&format!("/lib64/{name}")) { "lib64" } else { "lib" };
    folders.push((tree, path, format!("{PYTHON_HOME}/{lib}/{name}")));
    Ok(folders)
}
