//! The folder that becomes the whole file system when a set's programs are run.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use tempfile::TempDir;
use warpcheck_core::binary::Elf;
use warpcheck_core::probe::{Loader, find_tool};
use warpcheck_core::support::Result;

use super::process::{add_of_host, can_run, can_run_in, check_age};
use crate::package::program_layout::{DATA_FOLDERS, python_library, write_file, write_folder};
use crate::package::programs::Program;
use crate::package::set::{Format, PackageSet};
use crate::package::tree::{LazyFolder, Node, Tree};

/// What a program needs, at places that no package has.
pub const PROGRAM_LIBRARIES: &str = "/warpcheck/lib";
pub const PYTHON_HOME: &str = "/warpcheck/python";
/// The host program that is debugged.
pub const TARGET: &str = "/warpcheck/true";

pub struct Stage {
    pub folder: TempDir,
}

/// Each file's place in the stage, and its content.
type Files = Vec<(String, PathBuf)>;

/// What a wrapper script needs besides its program.
#[derive(Default)]
pub struct ScriptFiles {
    /// Programs of this machine, whose libraries are added.
    pub of_host: Files,
    pub of_set: Files,
    /// Folders that need only exist.
    pub folders: Vec<String>,
}

/// A folder to copy: the tree that has it, its path there, and its place in the stage.
type Folder<'a> = (&'a Tree, String, String);

impl Stage {
    /// Stages `programs`, and a program of this machine for them to debug. The inner error says why
    /// they cannot be run here.
    pub fn new(
        set: &PackageSet,
        programs: &[&Program],
        script: Option<&ScriptFiles>,
    ) -> Result<Result<Self, String>> {
        let folder = tempfile::tempdir_in(set.work.path())?;
        let mut host = Tree::default();
        host.lazy = Some(LazyFolder { root: "/".into(), within: "", package: 0 });
        let contents = can_run_in(folder.path()).and_then(|()| {
            let folders = programs.first().map(|program| folders(set, &host, program));
            Ok((files(set, programs, script)?, folders.transpose()?.unwrap_or_default()))
        });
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
        for place in script.iter().flat_map(|script| &script.folders) {
            fs_err::create_dir_all(inside(place))?;
        }
        Ok(Ok(Self { folder }))
    }
}

/// A program of this machine. That of the system is preferred to one on `PATH`.
pub fn host_program(name: &str) -> Option<PathBuf> {
    let paths = ["/usr/bin", "/bin"].map(|folder| Path::new(folder).join(name));
    paths.into_iter().find(|path| path.is_file()).or_else(|| find_tool(name).map(Into::into))
}

/// Where a `path` of the set lies once it is installed. A prefix is used where it stands, and its
/// programs may have that place compiled in.
pub fn place(set: &PackageSet, program: &Node, path: &str) -> String {
    let package = set.owner(&program.entry);
    let is_staged = ["/usr/", "/opt/"].iter().any(|top| program.path.starts_with(top));
    let is_prefix = package.format == Format::Plain && package.source.is_dir() && !is_staged;
    let root = package.source.canonicalize_utf8().ok().filter(|_| is_prefix);
    format!("{}{path}", root.unwrap_or_default())
}

fn files(
    set: &PackageSet,
    programs: &[&Program],
    script: Option<&ScriptFiles>,
) -> Result<Files, String> {
    let target = host_program("true").ok_or("this machine has no program `true` to debug")?;
    let elf = Elf::read(&target).map_err(|_| "this machine's `true` is not a binary to debug")?;
    let mut of_host = vec![(TARGET.to_owned(), target)];
    // cuda-gdbserver starts its program through a shell.
    of_host.extend(host_program("sh").map(|shell| ("/bin/sh".to_owned(), shell)));
    of_host.extend(script.iter().flat_map(|script| script.of_host.clone()));

    let mut files = Vec::new();
    for (name, content) in libraries(set, programs, &of_host)? {
        files.push((format!("{PROGRAM_LIBRARIES}/{name}"), content.clone()));
        // A script may replace LD_LIBRARY_PATH, so they are also where the loader looks by itself.
        let libc = script.and_then(|_| Loader::of_host().find("libc.so.6"));
        files.extend(libc.map(|libc| (libc.with_file_name(name).into(), content)));
    }
    // This machine's C library works only with this machine's loader.
    let real = |loader: &Option<String>| Path::new(loader.as_ref()?).canonicalize().ok();
    for loader in programs.iter().map(|it| &it.binary.elf.interpreter).chain([&elf.interpreter]) {
        let Some(path) = loader else { continue };
        let is_plain = path.starts_with('/') && !path.contains("..");
        let same = real(loader).filter(|_| is_plain && real(loader) == real(&elf.interpreter));
        files.push((path.clone(), same.ok_or(format!("it needs another loader, {path}"))?));
    }
    files.extend(of_host);
    let binaries = programs.iter().map(|program| &program.binary);
    files.extend(binaries.map(|it| (place(set, &it.node, &it.node.path), it.content.clone())));
    files.extend(script.iter().flat_map(|script| script.of_set.clone()));
    Ok(files)
}

/// The libraries of the set's `programs` and of those `of_host`, by soname.
fn libraries(
    set: &PackageSet,
    programs: &[&Program],
    of_host: &Files,
) -> Result<BTreeMap<String, PathBuf>, String> {
    let mut libraries = BTreeMap::new();
    for program in programs {
        can_run(&program.binary.elf)?;
        let shipped = program.closure.shipped.iter();
        libraries.extend(shipped.map(|(name, library)| (name.clone(), library.content.clone())));
    }
    let binaries = programs.iter().map(|program| &program.binary.content);
    let shipped: Vec<_> = binaries.chain(libraries.values()).cloned().collect();
    let others =
        programs.iter().flat_map(|it| it.closure.others.keys().chain(&it.closure.c_library));
    let hosts_own = of_host.iter().flat_map(|(_, it)| Elf::read(it).unwrap_or_default().needed);
    for name in others.cloned().chain(hosts_own).unique() {
        add_of_host(&name, &mut libraries)?;
    }
    check_age(set, &shipped, &libraries)?;
    Ok(libraries)
}

/// GDB's data, and the standard library of the Python that `program` is linked with.
fn folders<'a>(
    set: &'a PackageSet,
    host: &'a Tree,
    program: &Program,
) -> Result<Vec<Folder<'a>>, String> {
    let data = DATA_FOLDERS.map(|folder| format!("{}/{folder}", program.prefix()));
    let mut folders = Vec::from(
        data.map(|path| (&set.tree, path.clone(), place(set, &program.binary.node, &path))),
    );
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
