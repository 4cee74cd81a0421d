//! Applies the rules, in order, to each driver and each program of a set of packages.

use std::time::Duration;

use camino::Utf8PathBuf;
use warpcheck_core::binary::driver::BACKEND;
use warpcheck_core::catalogue::Cause;
use warpcheck_core::support::Result;

use super::report::{Checked, Report};
use super::rules::{self, backend, libraries, pull_in};
use super::waivers::Waiver;
use super::{compare, load};
use crate::package::driver::{Driver, Drivers};
use crate::package::library::{Library, architecture};
use crate::package::read::{self, Keep};
use crate::package::set::{Format, PackageSet};
use crate::package::{names, programs};

pub struct Options {
    /// The deadline for loading the back end, and for each run of a program. With `None`, none of
    /// the packages' code runs.
    pub load: Option<Duration>,
    /// The reference to compare with. Empty means no comparison.
    pub against: Vec<Utf8PathBuf>,
    pub waivers: Option<Utf8PathBuf>,
}

pub fn check(files: &[Utf8PathBuf], options: &Options) -> Result<Report> {
    let keep = if options.against.is_empty() { Keep::Libraries } else { Keep::Everything };
    let waivers = options.waivers.as_deref().map(Waiver::load_all).transpose()?;
    let mut report = Report::with_waivers(waivers.unwrap_or_default());
    let set = read::set(files, keep)?;
    let commands = programs::commands(&set);
    // A system that has lost its driver must not pass on the strength of its cuda-gdb.
    let needs_driver =
        commands.is_empty() || set.packages.iter().any(|it| it.format == Format::System);
    let drivers = if needs_driver { Drivers::of(&set) } else { Drivers::if_any(&set) }?;
    for why in &drivers.broken {
        report.fault(Cause::PackageBroken, set.packages[0].distro(), why);
    }
    if drivers.broken.is_empty() {
        check_for_orphans(&set, &drivers, &mut report);
    }
    for driver in &drivers.usable {
        check_driver(driver, options, &mut report)?;
    }
    let programs = rules::programs::check(&set, &commands, &mut report);
    load::programs::check(&set, &programs, options.load, &mut report)?;
    if !options.against.is_empty() {
        let reference = read::set(&options.against, keep)?;
        let theirs = if drivers.usable.is_empty() { Drivers::if_any } else { Drivers::of };
        compare::compare(&drivers, &theirs(&reference)?, &mut report)?;
    }
    if set.packages.iter().any(|package| package.format != Format::System) {
        report.address_to_packager();
    }
    rules::damage::check(&set, &mut report);
    Ok(report)
}

fn check_driver(driver: &Driver, options: &Options, report: &mut Report) -> Result<()> {
    if let Some(assumed) = &driver.loader_path.assumed {
        report.skip(assumed);
    }
    libraries::check_libcuda(driver, report);
    let backend = backend::check(driver, report);
    libraries::check_companions(driver, report);
    let mut backend_loads = false;
    if let Some(backend) = &backend {
        pull_in::check(driver, backend, report);
        match options.load {
            _ if !backend.is_sound => {
                report.skip("whether libcudadebugger loads: it has other faults")
            }
            None => report.skip("whether libcudadebugger loads: --no-load was given"),
            Some(deadline) => {
                backend_loads = load::check(driver, &backend.library, deadline, report)?
            }
        }
    }
    report.drivers.push(Checked {
        version: driver.version.as_ref().map(ToString::to_string),
        architecture: architecture(&driver.libcuda.elf),
        libcuda: driver.libcuda.node.path.clone(),
        backend: backend.map(|backend| backend.library.node.path),
        backend_loads,
    });
    Ok(())
}

/// Reports a back end that has no libcuda of its architecture. A 32-bit libcuda needs no back end,
/// so a set that has lost its 64-bit libcuda would otherwise pass.
fn check_for_orphans(set: &PackageSet, drivers: &Drivers, report: &mut Report) {
    let files = set.tree.named(|name| names::is_of(name, BACKEND));
    for backend in files.iter().filter_map(|file| Library::read(file).ok()) {
        if !drivers.usable.iter().any(|driver| driver.libcuda.elf.fits(&backend.elf)) {
            let (path, architecture) = (&backend.node.path, architecture(&backend.elf));
            let evidence = format!("{path} is for {architecture}, and no libcuda in the set is");
            report.fault(Cause::PackageBroken, set.owner(&backend.node.entry).distro(), evidence);
        }
    }
}
