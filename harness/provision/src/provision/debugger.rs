//! The files of a cuda-gdb, with which it runs in any image that has a C library.

use std::collections::BTreeMap;

use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};
use warpcheck_core::binary::Elf;
use warpcheck_core::catalogue::libraries::is_c_library;
use warpcheck_core::catalogue::version_in_banner;
use warpcheck_core::probe::{Loader, find_tool};
use warpcheck_core::support::tool;
use warpcheck_core::support::{Error, Result, Version, digest};
use warpcheck_package::package::program_layout::lay_out_debugger;

use super::cache::Cache;
use super::layout::Layout;
use super::tool::{Source, Tool};
use super::{Component, Debugger, Origin, Tree, strip};

const PROGRAM: &str = "bin/cuda-gdb";
const HELPER_PROGRAMS: [&str; 3] = ["cuda-gdbserver", "cuobjdump", "nvdisasm"];
/// Where a build with Python looks for GDB's own modules, relative to the folder above `bin`.
const GDB_MODULES: [&str; 2] = ["share/gdb/python", "share/cuda-gdb/python"];
/// The packages of Python's standard library that Python's start-up and GDB's modules import.
const PYTHON_PACKAGES: [&str; 6] =
    ["encodings", "importlib", "collections", "re", "json", "logging"];

/// The compiled modules that GDB's DAP server imports, and that need a library of their own.
const LINKED_MODULES: [&str; 2] = ["binascii.", "zlib."];

/// The variables that the debugger needs, each naming a folder relative to the cache entry.
type Folders = BTreeMap<String, Utf8PathBuf>;

#[derive(Serialize, Deserialize)]
pub struct Metadata {
    sha256: String,
    folders: Folders,
    /// The version in its banner, for a debugger that is no release.
    version: Option<Version>,
}

impl Tool for Debugger {
    const COMPONENT: Component = Component::Debugger;
    const NAME: &str = "cuda-gdb";
    type Metadata = Metadata;

    fn is_needed(path: &Utf8Path) -> bool {
        // NVIDIA's archive has the debugger's sources in `extras`.
        !path.starts_with("include") && !path.starts_with("extras")
    }

    fn in_release(prefix: &Utf8Path) -> Result<Utf8PathBuf> {
        strip::debug_info(&prefix.join("lib/libstdc++.so.6"))?;
        Ok(prefix.join(PROGRAM))
    }

    fn in_packages(files: &[Utf8PathBuf], prefix: &Utf8Path) -> Result<Option<Utf8PathBuf>> {
        lay_out_debugger(files, prefix)?;
        Ok(Some(prefix.join(PROGRAM)))
    }

    fn beside(debugger: &Utf8Path) -> Utf8PathBuf {
        debugger.to_owned()
    }

    fn collect(program: &Utf8Path, source: Source) -> Result<(Layout, Metadata)> {
        let (layout, folders) = match source {
            Source::Host => collect_files(program, &[], find_tool)?,
            // A library that the packages lack is taken from this machine.
            Source::Packages(_) => {
                let libraries = program.ancestors().nth(2).map(|prefix| prefix.join("lib"));
                collect_files(program, libraries.as_slice(), |_| None)?
            }
            Source::Release(_) | Source::Path(_) => collect_files(program, &[], |_| None)?,
        };
        Ok((layout, Metadata { sha256: String::new(), folders, version: None }))
    }

    fn examine(
        metadata: &mut Metadata,
        cache: &Cache,
        root: &Utf8Path,
        source: Source,
    ) -> Result<()> {
        metadata.sha256 = digest::of_file(root.join(PROGRAM))?;
        if !matches!(source, Source::Release(_)) {
            metadata.version = version_of(cache, root, &metadata.folders)?;
        }
        Ok(())
    }

    fn version(metadata: &Metadata) -> Option<Version> {
        metadata.version.clone()
    }

    fn new(tree: Tree, metadata: Metadata, origin: Origin, installed: Option<Utf8PathBuf>) -> Self {
        Self { tree, origin, sha256: metadata.sha256, folders: metadata.folders, installed }
    }
}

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
        let libraries_of =
            |file: &Utf8Path| loader.closure_from(file, library_path.to_vec()).unwrap_or_default();
        let mut libraries = libraries_of(&path).found;
        let python = libraries.iter().find_map(|(soname, library)| python_library(soname, library));
        if let Some(home) = python {
            add_python(&mut layout, &home, &real)?;
            folders.insert("PYTHONHOME".to_owned(), "python".into());
            libraries.extend(linked_modules(&home).flat_map(|module| libraries_of(&module).found));
        }
        layout.add(Utf8Path::new("bin").join(name), path);
        for (soname, library) in libraries {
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

/// The files of [`LINKED_MODULES`] in a standard library. A Python may have them built in.
fn linked_modules(library: &Utf8Path) -> impl Iterator<Item = Utf8PathBuf> {
    let files = library.join("lib-dynload").read_dir_utf8().into_iter().flatten().flatten();
    let is_linked = |name: &str| LINKED_MODULES.iter().any(|module| name.starts_with(module));
    files.filter(move |file| is_linked(file.file_name())).map(|file| file.into_path())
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
