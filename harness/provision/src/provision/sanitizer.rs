//! Copies the compute-sanitizer that goes with a debugger into the cache.
//!
//! Its libraries are loaded into the program, so it brings no C or C++ runtime of its own: that
//! would take the place of the program's.

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use warpcheck_core::config::Wanted;
use warpcheck_core::probe::find_tool;
use warpcheck_core::support::{Error, Result};
use warpcheck_package::package::program_layout::lay_out_sanitizer;

use super::cache::{Cache, Kind};
use super::conda::Conda;
use super::layout::Layout;
use super::{Component, Origin, ProvisionError, ProvisionResult, Sanitizer, absent};

const NAME: &str = Sanitizer::PROGRAM;
/// The library that does the checking.
const LIBRARY: &str = "libsanitizer-collection.so";
/// Where that library lies, from the program's folder: in its own, NVIDIA's or Debian's layout.
const FOLDERS: [&str; 3] =
    [".", "../compute-sanitizer", "../lib/nvidia-cuda-toolkit/compute-sanitizer"];

pub fn released(cache: &Cache, conda: &Conda, wanted: &Wanted) -> ProvisionResult<Sanitizer> {
    let release = conda.resolve(cache, Component::Sanitizer, wanted)?;
    let make = |root: &Utf8Path| {
        let prefix = cache.scratch()?;
        conda.unpack(cache, &release, &prefix.path, |path| path.parent() == Some(NAME.into()))?;
        let program = prefix.path.join(NAME).join(NAME);
        if !program.is_file() {
            return Err(absent(format!("the package of {} has no {NAME}", release.title())));
        }
        Ok(collect_files(&program)?.copy_to(root)?)
    };
    let (tree, ()) = cache.entry(Kind::Debugger, &release.packages, release.title(), make)?;
    Ok(Sanitizer { tree, origin: conda.origin(&release), installed: None })
}

pub fn of_host(cache: &Cache) -> ProvisionResult<Sanitizer> {
    let why = format!("this host has no {NAME} on PATH, in CUDA_HOME or in /usr/local/cuda");
    installed(cache, find_tool(NAME).ok_or_else(|| absent(why))?, "host")
}

/// `debugger` is cuda-gdb itself, or a folder that contains it.
pub fn beside(cache: &Cache, debugger: &Utf8Path) -> ProvisionResult<Sanitizer> {
    let places = match debugger.is_file() {
        true => vec![debugger.with_file_name(NAME)],
        false => vec![debugger.join("bin").join(NAME), debugger.join(NAME)],
    };
    let program = places.into_iter().find(|place| place.is_file());
    let program = program.ok_or_else(|| absent(format!("there is no {NAME} at {debugger}")))?;
    installed(cache, camino::absolute_utf8(program)?, "path")
}

pub fn packaged(cache: &Cache, files: &[Utf8PathBuf]) -> ProvisionResult<Sanitizer> {
    let (folder, names) =
        (cache.scratch()?, files.iter().filter_map(|it| it.file_name()).join(", "));
    if !lay_out_sanitizer(files, LIBRARY, &folder.path)? {
        return Err(absent(format!("there is no {NAME} in {names}")));
    }
    let sanitizer = installed(cache, folder.path.join(NAME), &format!("package {names}"))?;
    Ok(Sanitizer { installed: None, ..sanitizer })
}

fn installed(cache: &Cache, program: Utf8PathBuf, source: &str) -> ProvisionResult<Sanitizer> {
    let layout = collect_files(&program)?;
    let key = layout.key(cache)?;
    let make = |root: &Utf8Path| Ok::<_, ProvisionError>(layout.copy_unchanged(cache, &key, root)?);
    let (tree, ()) = cache.entry(Kind::Debugger, &key, format!("sanitizer {program}"), make)?;
    let origin = Origin { version: None, source: source.to_owned() };
    Ok(Sanitizer { tree, origin, installed: Some(program) })
}

/// A library that is missing is left out, so that the run fails as it would for the user.
fn collect_files(program: &Utf8Path) -> Result<Layout> {
    let program = program.canonicalize_utf8().map_err(Error::input_from)?;
    let mut layout = Layout::default();
    layout.add(NAME, &program);
    let mut folders = FOLDERS.iter().map(|folder| program.with_file_name(folder));
    if let Some(folder) = folders.find(|folder| folder.join(LIBRARY).is_file()) {
        // The real binary takes the place of a wrapper script. The subfolders hold the manual, the
        // headers and the libraries for 32-bit programs.
        layout.add_folder("".into(), &folder, |path| path.parent() == Some("".into()))?;
    }
    Ok(layout)
}
