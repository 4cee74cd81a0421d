//! Starts the child process that loads the back end, and says what this machine can run.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::time::Duration;

use nix::sys::statvfs::{FsFlags, statvfs};
use warpcheck_core::binary::Elf;
use warpcheck_core::probe::Loader;
use warpcheck_core::support::Result;
use warpcheck_core::support::tool::{self, Finished};

use super::child::{LIBRARIES, NO_SANDBOX};
use crate::package::library::architecture;
use crate::package::names;
use crate::package::set::PackageSet;
use crate::package::symbol_versions::SymbolVersions;
use crate::package_check::report::Report;

/// How the child ended, and what it and the packages' code wrote.
pub struct LoadProcess {
    /// `None` if the deadline ended it.
    pub status: Option<ExitStatus>,
    pub output: String,
}

impl LoadProcess {
    /// Runs the child in `folder`. Where there is no sandbox, a note says so.
    pub fn run(
        folder: &Path,
        arguments: &[&str],
        deadline: Duration,
        report: &mut Report,
    ) -> Result<Self> {
        let process = Self::run_once(folder, &[&["--isolate"], arguments].concat(), deadline)?;
        // Only the first line is sure to be the child's own, and not a library's.
        let Some(why) = process.output.strip_prefix(NO_SANDBOX) else { return Ok(process) };
        report.note(format!(
            "libcudadebugger was loaded with no sandbox, because none is available ({})",
            why.trim()
        ));
        Self::run_once(folder, arguments, deadline)
    }

    fn run_once(folder: &Path, arguments: &[&str], deadline: Duration) -> Result<Self> {
        let command = duct::cmd(std::env::current_exe()?, [&["load-backend"], arguments].concat());
        // The path is relative and the child starts one level down, so that no library of the
        // packages is loaded before the sandbox is set up.
        let command = command.full_env([("LD_LIBRARY_PATH", LIBRARIES)]).dir(folder.join("tmp"));
        let Finished { status, output } = tool::run(&command, deadline)?;
        Ok(Self { status, output })
    }

    pub fn last_line_after(&self, prefix: &str) -> Option<&str> {
        self.output.lines().rev().find_map(|line| line.strip_prefix(prefix))
    }
}

pub fn can_run(elf: &Elf) -> Result<(), String> {
    if !cfg!(target_env = "gnu") {
        Err("this warpcheck was not built with the GNU C library".into())
    } else if !elf.fits(&Elf::read("/proc/self/exe").unwrap_or_default()) {
        Err(format!("it is for {}, and this machine is not", architecture(elf)))
    } else {
        Ok(())
    }
}

pub fn can_run_in(folder: &Path) -> Result<(), String> {
    match statvfs(folder).is_ok_and(|mount| mount.flags().contains(FsFlags::ST_NOEXEC)) {
        true => Err("TMPDIR is mounted noexec".into()),
        false => Ok(()),
    }
}

/// Adds this machine's library `name`, and those that it needs, unless `libraries` has them.
pub fn add_of_host(name: &str, libraries: &mut BTreeMap<String, PathBuf>) -> Result<(), String> {
    let loader = Loader::of_host();
    let path = loader.find(name).filter(|_| !names::is_of_the_driver(name) && !name.contains('/'));
    let path = path.ok_or_else(|| format!("{name} is not in the set or on this machine"))?;
    let indirect = loader.closure(&path).unwrap_or_default().found;
    for (name, path) in indirect.into_iter().chain([(name.to_owned(), path)]) {
        libraries.entry(name).or_insert(path.into());
    }
    Ok(())
}

/// Fails if one of the `shipped` files needs a symbol version that a library from this machine
/// lacks, or the reverse. Where both files are the set's, the fault is too, and the run shows it.
pub fn check_age(
    set: &PackageSet,
    shipped: &[PathBuf],
    libraries: &BTreeMap<String, PathBuf>,
) -> Result<(), String> {
    if set.packages.iter().any(|package| package.source == "/") {
        return Ok(());
    }
    let files = shipped.iter().chain(libraries.values());
    let versions: BTreeMap<_, _> = files.map(|file| (file, SymbolVersions::of(file))).collect();
    for (file, own) in &versions {
        for (soname, version) in &own.needed {
            let Some(library) = libraries.get(soname) else { continue };
            if shipped.contains(file) != shipped.contains(library)
                && versions[library].lacks(version)
            {
                return Err(format!(
                    "this machine's libraries do not fit ({soname} lacks {version})"
                ));
            }
        }
    }
    Ok(())
}
