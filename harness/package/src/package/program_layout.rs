//! Writes a set's debugger or sanitizer to disk, so that it can be run. Only plain files are
//! written, so nothing that is written can lead out of the folder.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use camino::{Utf8Path, Utf8PathBuf};
use warpcheck_core::support::{Error, Result};

use super::programs::{self, MINIMAL_BUILD, Program, Tool};
use super::read::{self, Keep};
use super::set::PackageSet;
use super::tree::{Kind, Node, Tree, split};

/// Where GDB has its Python modules and its tables of system calls, below its prefix.
pub const DATA_FOLDERS: [&str; 2] = ["share/gdb", "share/cuda-gdb"];
/// The large parts of Python's library that GDB never imports.
const UNUSED: [&str; 7] =
    ["site-packages", "dist-packages", "__pycache__", "test", "idlelib", "ensurepip", "config-3"];

/// Writes the set's cuda-gdb, its helper programs, and the libraries and data that the set has for
/// them, as a prefix under the empty folder `root`.
pub fn lay_out_debugger(files: &[Utf8PathBuf], root: &Utf8Path) -> Result<()> {
    let set = read::set(files, Keep::Libraries)?;
    let refuse = |why: &str| Error::input(format!("{}: {why}", set.sources()));
    let file = debugger_binary(&set).ok_or_else(|| refuse("there is no cuda-gdb binary"))?;
    let debugger =
        Program::read(&set, &file).map_err(|why| refuse(&format!("{} {why}", file.path)))?;
    let root = root.as_std_path();
    let write = |program: &Program, name: &str| {
        write_file(&program.binary.content, &root.join("bin").join(name))?;
        let mut libraries = program.closure.shipped.iter();
        libraries
            .try_for_each(|(soname, it)| write_file(&it.content, &root.join("lib").join(soname)))
    };
    write(&debugger, "cuda-gdb")?;
    for name in ["cuda-gdbserver", "cuobjdump", "nvdisasm"] {
        let helper = set.tree.file(&format!("{}/{name}", file.folder()));
        helper
            .and_then(|it| Program::read(&set, &it).ok())
            .map_or(Ok(()), |it| write(&it, name))?;
    }
    for folder in DATA_FOLDERS {
        write_folder(&set.tree, &format!("{}/{folder}", debugger.prefix()), &root.join(folder))?;
    }
    if let Some((soname, name)) = debugger.python()
        && let Some(library) = debugger.closure.shipped.get(soname)
        && let Some(folder) = python_library(&set.tree, &library.node.path, name)
    {
        write_folder(&set.tree, &folder, &root.join("lib").join(name))?;
    }
    Ok(())
}

/// Writes the set's compute-sanitizer into the empty folder `root`, with the folder that holds its
/// `library`. Returns whether the set has that program.
pub fn lay_out_sanitizer(files: &[Utf8PathBuf], library: &str, root: &Utf8Path) -> Result<bool> {
    let set = read::set(files, Keep::Libraries)?;
    let commands =
        programs::commands(&set).into_iter().filter(|(tool, _)| *tool == Tool::Sanitizer);
    let mut files = commands.filter_map(|(_, node)| set.tree.file(&node.path));
    let binary = files.find(|file| programs::script(file).is_none());
    let Some(content) = binary.as_ref().and_then(|file| file.entry.content()) else {
        return Ok(false);
    };
    // A subfolder may have the same library for 32-bit programs.
    let libraries = set.tree.named(|name| name == library);
    if let Some(library) = libraries.iter().min_by_key(|node| node.path.len()) {
        write_folder(&set.tree, library.folder(), root.as_std_path())?;
    }
    write_file(content, root.join("compute-sanitizer").as_std_path()).map(|()| true)
}

/// Behind a wrapper, the minimal build is preferred, as it is for an installed cuda-gdb.
fn debugger_binary(set: &PackageSet) -> Option<Node> {
    let commands = programs::commands(set).into_iter().filter(|(tool, _)| *tool == Tool::Debugger);
    let binaries = commands.filter_map(|(_, node)| set.tree.file(&node.path)).flat_map(|file| {
        let Some(text) = programs::script(&file) else { return vec![file] };
        let choices = programs::choices(set, &file, &text, "cuda-gdb");
        choices.into_iter().flat_map(|choice| choice.files).collect()
    });
    binaries.min_by_key(|file| (file.name() != "cuda-gdb", file.name() != MINIMAL_BUILD))
}

/// The folder of the standard library `name` that goes with the libpython at `path`.
pub fn python_library(tree: &Tree, path: &str, name: &str) -> Option<String> {
    let beside = split(path).0;
    let folders = [beside, split(beside).0].map(|folder| format!("{folder}/{name}"));
    folders.into_iter().find(|folder| tree.file(&format!("{folder}/os.py")).is_some())
}

/// Copies a file, so that code which changes the copy cannot change the original.
pub fn write_file(content: &Path, to: &Path) -> Result<()> {
    fs_err::create_dir_all(to.with_file_name(""))?;
    fs_err::copy(content, to)?;
    Ok(fs_err::set_permissions(to, std::fs::Permissions::from_mode(0o755))?)
}

/// A link to a file is written as that file. A link to a folder is left out.
pub fn write_folder(tree: &Tree, folder: &str, to: &Path) -> Result<()> {
    let Some(folder) = tree.real_path(folder) else { return Ok(()) };
    for name in tree.names_in(&folder) {
        let path = format!("{folder}/{name}");
        if tree.get(&path).is_some_and(|entry| entry.kind == Kind::Folder) {
            if !UNUSED.iter().any(|unused| name.starts_with(unused)) {
                write_folder(tree, &path, &to.join(&name))?;
            }
        } else if let Some(content) = tree.file(&path).as_ref().and_then(|it| it.entry.content()) {
            write_file(content, &to.join(&name))?;
        }
    }
    Ok(())
}
