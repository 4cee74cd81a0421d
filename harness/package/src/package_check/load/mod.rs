//! Loads the back end in a child process, as libcuda would. This runs the packages' code.

pub mod child;
mod process;
pub mod programs;
mod runner;
mod sandbox;
mod stage;
mod stored_stop;
mod wrappers;

use std::collections::BTreeMap;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use nix::sys::signal::Signal;
use warpcheck_core::binary::driver::{BACKEND, LIBCUDA};
use warpcheck_core::catalogue::Finding;
use warpcheck_core::support::{Result, text};
use warpcheck_session::agent::Load;
use warpcheck_session::diagnose::{DriverEvidence, LibraryEvidence};

use self::child::{FAILED, LIBRARIES, LOADED, LOADING};
use self::process::{LoadProcess, add_of_host, can_run, can_run_in, check_age};
use super::report::Report;
use crate::package::driver::Driver;
use crate::package::library::Library;
use crate::package::names::COMPANIONS;

/// Whether the back end was seen to load.
pub fn check(
    driver: &Driver,
    backend: &Library,
    deadline: Duration,
    report: &mut Report,
) -> Result<bool> {
    let folder = tempfile::tempdir_in(driver.set.work.path())?;
    let libraries = match libraries_to_load(driver, backend)
        .and_then(|it| can_run_in(folder.path()).map(|()| it))
    {
        Ok(libraries) => libraries,
        Err(why) => {
            report.skip(format!("whether libcudadebugger loads: {why}"));
            return Ok(false);
        }
    };
    populate(folder.path(), &libraries, driver.set.work.path())?;
    let symbols: Vec<_> = driver.text.entry_points.iter().copied().collect();
    let process = LoadProcess::run(folder.path(), &symbols, deadline, report)?;
    Ok(process.evaluate(driver, backend, deadline, report))
}

/// The packages' libraries, and the libraries of this machine that they need, by soname. The error
/// says why they cannot be loaded here.
fn libraries_to_load(
    driver: &Driver,
    backend: &Library,
) -> Result<BTreeMap<String, PathBuf>, String> {
    can_run(&backend.elf)?;
    let (mut libraries, mut shipped) = (BTreeMap::new(), Vec::new());
    for (soname, library) in [(LIBCUDA, &driver.libcuda), (BACKEND, backend)] {
        let closure = driver.closure(library);
        libraries.insert(soname.to_owned(), library.content.clone());
        let own = closure.shipped.iter();
        libraries.extend(own.map(|(name, library)| (name.clone(), library.content.clone())));
        shipped.extend(closure.shipped.values().chain([library]).map(|it| it.content.clone()));
        for name in closure.others.keys().chain(&closure.c_library) {
            add_of_host(name, &mut libraries)?;
        }
    }
    check_age(driver.set, &shipped, &libraries)?;
    for soname in COMPANIONS {
        let library = driver.find(soname).and_then(|found| found.library.ok());
        libraries.extend(library.map(|library| (soname.to_owned(), library.content)));
    }
    // The child process has loaded these already.
    libraries.retain(|name, _| name != "libc.so.6" && !name.starts_with("ld-"));
    Ok(libraries)
}

/// Fills the folder that the child runs in. Files from outside warpcheck's `work` folder are copied
/// and not linked, so that the loaded code cannot change the originals.
fn populate(folder: &Path, libraries: &BTreeMap<String, PathBuf>, work: &Path) -> Result<()> {
    for name in [LIBRARIES, "tmp"] {
        fs_err::create_dir(folder.join(name))?;
    }
    for (soname, content) in libraries {
        let place = folder.join(LIBRARIES).join(soname);
        if !content.starts_with(work) || std::fs::hard_link(content, &place).is_err() {
            std::io::copy(&mut std::fs::File::open(content)?, &mut std::fs::File::create(place)?)?;
        }
    }
    Ok(())
}

impl LoadProcess {
    /// Reports why the load failed, if it did. Returns whether it succeeded.
    fn evaluate(
        &self,
        driver: &Driver,
        backend: &Library,
        deadline: Duration,
        report: &mut Report,
    ) -> bool {
        if self.status.is_some_and(|status| status.success())
            && self.last_line_after(LOADED).is_some()
        {
            return true;
        }
        let Some(soname) = self.last_line_after(LOADING) else {
            let output = self.output.trim();
            report
                .skip(format!("whether libcudadebugger loads: the child process failed: {output}"));
            return false;
        };
        let load = match self.last_line_after(FAILED) {
            Some(why) => Load::Refused(why.to_owned()),
            None => Load::Crashed(self.library_output().chain([self.ending(deadline)]).collect()),
        };
        let library = |library: &Library| LibraryEvidence {
            name: library.node.path.clone(),
            version: None,
            load: Some(load.clone()),
        };
        let distro = driver.distro();
        let (libcuda, backend) = (library(&driver.libcuda), library(backend));
        let evidence = DriverEvidence { distro, libcuda, backend, ..DriverEvidence::default() };
        let finding = match soname {
            LIBCUDA => evidence.libcuda_load_failure(),
            _ => evidence.backend_load_failure(),
        };
        let Some(Finding { cause, detail, evidence, .. }) = finding else { return false };
        evidence.iter().for_each(|line| match detail {
            Some(detail) => report.missing(detail, distro, line),
            None => report.fault(cause, distro, line),
        });
        false
    }

    /// The first lines that the libraries themselves printed.
    fn library_output(&self) -> impl Iterator<Item = String> {
        // Rust's runtime adds a line of its own when a C++ exception reaches it.
        let is_ours =
            |line: &str| line.starts_with(LOADING) || line.starts_with("fatal runtime error: Rust");
        let lines = self.output.lines().filter(move |line| !line.is_empty() && !is_ours(line));
        lines.take(6).map(|line| text::clip(&text::line(line), 300))
    }

    fn ending(&self, deadline: Duration) -> String {
        let Some(status) = self.status else {
            return format!("the load did not end within {}", humantime::format_duration(deadline));
        };
        // The sandbox reports a signal as a shell does, as exit code 128 plus its number.
        let number = status.signal().or(status.code().map(|code| code - 128));
        match number.and_then(|number| Signal::try_from(number).ok()) {
            Some(signal) => format!("the load ended the process with {signal}"),
            None => format!("the load ended the process ({status})"),
        }
    }
}
