//! Applies the rules, in order, to each driver of a set of packages.

use std::time::Duration;

use camino::Utf8PathBuf;

use super::report::{Checked, Report};
use super::rules::{backend, libraries, pull_in};
use super::{compare, load};
use crate::binary::driver::BACKEND;
use crate::catalogue::Cause;
use crate::package::driver::{Driver, Drivers};
use crate::package::library::{Library, architecture};
use crate::package::names;
use crate::package::read::{self, Keep};
use crate::package::set::{Format, PackageSet};
use crate::support::Result;

pub struct Options {
    /// The deadline for loading the back end. With `None`, none of the packages' code runs.
    pub load: Option<Duration>,
    /// The reference to compare with. Empty means no comparison.
    pub against: Vec<Utf8PathBuf>,
}

pub fn check(files: &[Utf8PathBuf], options: &Options) -> Result<Report> {
    let keep = if options.against.is_empty() { Keep::Libraries } else { Keep::Everything };
    let set = read::set(files, keep)?;
    let drivers = Drivers::of(&set)?;
    let mut report = Report::default();
    for why in &drivers.broken {
        report.fault(Cause::PackageBroken, set.packages[0].distro(), why);
    }
    if drivers.broken.is_empty() {
        check_for_orphans(&set, &drivers, &mut report);
    }
    for driver in &drivers.usable {
        check_driver(driver, options, &mut report)?;
    }
    if !options.against.is_empty() {
        let reference = read::set(&options.against, keep)?;
        compare::compare(&drivers, &Drivers::of(&reference)?, &mut report)?;
    }
    if set.packages.iter().any(|package| package.format != Format::System) {
        report.address_to_packager();
    }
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
        pull_in::check(driver, &backend.library, report);
        match options.load {
            _ if !backend.is_sound => {
                report.skip("whether the back end loads: it has other faults")
            }
            None => report.skip("whether the back end loads: --no-load was given"),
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
