//! Copies a cuda-gdb and its libraries into the cache, so that it runs in any image that has a C
//! library.

use std::collections::BTreeMap;

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use warpcheck_core::binary::Elf;
use warpcheck_core::catalogue::libraries::is_c_library;
use warpcheck_core::catalogue::version_in_banner;
use warpcheck_core::config::Wanted;
use warpcheck_core::probe::{Loader, find_tool};
use warpcheck_core::support::tool;
use warpcheck_core::support::{Error, Result, Version, digest};
use warpcheck_package::package::program_layout::lay_out_debugger;

use super::cache::{Cache, Kind};
use super::conda::Conda;
use super::layout::Layout;
use super::{Component, Debugger, Origin, ProvisionError, ProvisionResult, Tree, absent, strip};

const PROGRAM: &str = "bin/cuda-gdb";
const HELPER_PROGRAMS: [&str; 3] = ["cuda-gdbserver", "cuobjdump", "nvdisasm"];
/// Where a build with Python looks for GDB's own modules, relative to the folder above `bin`.
const GDB_MODULES: [&str; 2] = ["share/gdb/python", "share/cuda-gdb/python"];
/// The packages of Python's standard library that Python's start-up and GDB's modules import.
const PYTHON_PACKAGES: [&str; 6] =
    ["encodings", "importlib", "collections", "re", "json", "logging"];

/// The variables that the debugger needs, each naming a folder relative to the cache entry.
type Folders = BTreeMap<String, Utf8PathBuf>;

/// What the cache stores beside the files.
#[derive(Serialize, Deserialize)]
struct Metadata {
    sha256: String,
    folders: Folders,
    /// The version in its banner, for a debugger that does not come from a package.
    version: Option<Version>,
}

impl Metadata {
    fn of(root: &Utf8Path, folders: Folders) -> Result<Self> {
        Ok(Self { sha256: digest::of_file(root.join(PROGRAM))?, folders, version: None })
    }

    fn into_debugger(self, tree: Tree, origin: Origin, installed: Option<Utf8PathBuf>) -> Debugger {
        Debugger { tree, origin, sha256: self.sha256, folders: self.folders, installed }
    }
}

pub fn released(cache: &Cache, conda: &Conda, wanted: &Wanted) -> ProvisionResult<Debugger> {
    let release = conda.resolve(cache, Component::Debugger, wanted)?;
    let make = |root: &Utf8Path| {
        let prefix = cache.scratch()?;
        conda.unpack(cache, &release, &prefix.path, |path| !path.starts_with("include"))?;
        let program = prefix.path.join(PROGRAM);
        if !program.is_file() {
            return Err(absent(format!("the package of {} has no {PROGRAM}", release.title())));
        }
        strip::debug_info(&prefix.path.join("lib/libstdc++.so.6"))?;
        let (layout, folders) = collect_files(&program, &[], |_| None)?;
        layout.copy_to(root)?;
        Ok(Metadata::of(root, folders)?)
    };
    let (tree, facts) = cache.entry(Kind::Debugger, &release.packages, release.title(), make)?;
    Ok(facts.into_debugger(tree, conda.origin(&release), None))
}

pub fn of_host(cache: &Cache) -> ProvisionResult<Debugger> {
    let program = find_tool("cuda-gdb").ok_or_else(|| {
        absent("this host has no cuda-gdb on PATH, in CUDA_HOME or in /usr/local/cuda")
    })?;
    installed(cache, program, &[], "host", find_tool)
}

/// `path` is cuda-gdb itself, or a folder that contains it.
pub fn at(cache: &Cache, path: &Utf8Path) -> ProvisionResult<Debugger> {
    let places = [path.to_owned(), path.join(PROGRAM), path.join("cuda-gdb")];
    let program = places.into_iter().find(|place| place.is_file());
    let program = program.ok_or_else(|| absent(format!("there is no cuda-gdb at {path}")))?;
    installed(cache, camino::absolute_utf8(program)?, &[], "path", |_| None)
}

/// The cuda-gdb in a set of packages. A library that the set lacks is taken from this machine.
pub fn packaged(cache: &Cache, files: &[Utf8PathBuf]) -> ProvisionResult<Debugger> {
    let prefix = cache.scratch()?;
    lay_out_debugger(files, &prefix.path)?;
    let source = format!("package {}", files.iter().filter_map(|file| file.file_name()).join(", "));
    let (program, libraries) = (prefix.path.join(PROGRAM), prefix.path.join("lib"));
    let debugger = installed(cache, program, &[libraries], &source, |_| None)?;
    Ok(Debugger { installed: None, ..debugger })
}

fn installed(
    cache: &Cache,
    program: Utf8PathBuf,
    library_path: &[Utf8PathBuf],
    source: &str,
    find_elsewhere: impl Fn(&str) -> Option<Utf8PathBuf>,
) -> ProvisionResult<Debugger> {
    let (layout, folders) = collect_files(&program, library_path, find_elsewhere)?;
    let key = layout.key(cache)?;
    let make = |root: &Utf8Path| {
        layout.copy_unchanged(cache, &key, root)?;
        let version = version_of(cache, root, &folders)?;
        Ok::<_, ProvisionError>(Metadata { version, ..Metadata::of(root, folders)? })
    };
    let (tree, facts) = cache.entry(Kind::Debugger, &key, format!("debugger {program}"), make)?;
    let origin = Origin { version: facts.version.clone(), source: source.to_owned() };
    Ok(facts.into_debugger(tree, origin, Some(program)))
}

/// A library that is missing here is left out, so that the session fails as it would for the user.
fn collect_files(
    program: &Utf8Path,
    library_path: &[Utf8PathBuf],
    find_elsewhere: impl Fn(&str) -> Option<Utf8PathBuf>,
) -> Result<(Layout, Folders)> {
    let real = real_binary(&program.canonicalize_utf8().map_err(Error::input_from)?);
    let mut programs = vec![("cuda-gdb", real.clone())];
    for name in HELPER_PROGRAMS {
        let beside = [&real, program].map(|it| it.with_file_name(name));
        let found = beside.into_iter().find(|it| it.is_file()).or_else(|| find_elsewhere(name));
        programs.extend(found.map(|path| (name, path)));
    }
    let loader = Loader::of_host();
    let (mut layout, mut folders) = (Layout::default(), Folders::new());
    for (name, path) in programs {
        // A script has no libraries.
        let libraries = loader.closure_from(&path, library_path.to_vec()).unwrap_or_default().found;
        layout.add(Utf8Path::new("bin").join(name), path);
        for (soname, library) in libraries {
            if let Some(home) = python_library(&soname, &library) {
                add_python(&mut layout, &home, &real)?;
                folders.insert("PYTHONHOME".to_owned(), "python".into());
            }
            // The C library must be that of the loader which runs the debugger.
            if !is_c_library(&soname) {
                layout.add(Utf8Path::new("lib").join(soname), library);
            }
        }
    }
    Ok((layout, folders))
}

/// The real binary behind `program`. From 12.5 on, NVIDIA's `cuda-gdb` is a script that picks a
/// build to suit the system's Python.
fn real_binary(program: &Utf8Path) -> Utf8PathBuf {
    if Elf::read(program).is_ok() {
        return program.to_owned();
    }
    // Nix gives the real binary the second name.
    let builds = ["cuda-gdb-minimal", ".cuda-gdb-wrapped"].map(|name| program.with_file_name(name));
    builds.into_iter().find(|build| build.is_file()).unwrap_or_else(|| program.to_owned())
}

/// The standard library that goes with a `libpython3.N`, such as `/usr/lib/python3.11`.
fn python_library(soname: &str, library: &Utf8Path) -> Option<Utf8PathBuf> {
    let name = soname.strip_prefix("lib")?.split(".so").next()?.trim_end_matches('m');
    let homes = library.ancestors().skip(1).take(2).map(|folder| folder.join(name));
    homes.filter(|_| name.starts_with("python")).find(|home| home.join("os.py").is_file())
}

fn add_python(layout: &mut Layout, library: &Utf8Path, program: &Utf8Path) -> Result<()> {
    // A Python looks in either `lib` or `lib64`, whichever it was installed in.
    let in_lib64 = library.parent().is_some_and(|parent| parent.ends_with("lib64"));
    let place = Utf8Path::new(if in_lib64 { "python/lib64" } else { "python/lib" });
    let place = place.join(library.file_name().unwrap_or_default());
    layout.add_folder(&place, library, |path| match path.iter().collect::<Vec<_>>()[..] {
        [module] => module.ends_with(".py"),
        ["lib-dynload", _] => true,
        [package, ..] => PYTHON_PACKAGES.contains(&package),
        [] => false,
    })?;
    for modules in GDB_MODULES {
        layout.add_folder(modules.into(), &program.with_file_name("..").join(modules), |_| true)?;
    }
    Ok(())
}

fn version_of(cache: &Cache, root: &Utf8Path, folders: &Folders) -> Result<Option<Version>> {
    let temporary = cache.scratch()?;
    let command = duct::cmd!(root.join(PROGRAM).as_str(), "--nx", "--version");
    let command = command.env("TMPDIR", &temporary.path).env("LD_LIBRARY_PATH", root.join("lib"));
    let command = folders
        .iter()
        .fold(command, |command, (name, folder)| command.env(name, root.join(folder)));
    Ok(version_in_banner(&tool::run(&command, tool::QUESTION_TIME)?.output))
}
