//! Checks that libcudadebugger, the driver's debugger back end, is present when it is needed and
//! matches libcuda.

use std::collections::BTreeSet;

use itertools::Itertools;
use warpcheck_core::binary::driver::{BACKEND, FIRST_BACKEND_BRANCH};
use warpcheck_core::catalogue::{Cause, Detail};

use super::{dependencies, files};
use crate::package::driver::{Driver, version_of};
use crate::package::installation::{Follow, Installation};
use crate::package::library::Library;
use crate::package::tree::Node;
use crate::package_check::report::Report;

const STEM: &str = "libcudadebugger";

pub struct Backend {
    pub library: Library,
    /// The packages that hold its file and its links.
    pub packages: BTreeSet<usize>,
    /// Whether the back end has no fault so far, so that loading it can reveal something new.
    pub is_sound: bool,
}

pub fn check(driver: &Driver, report: &mut Report) -> Option<Backend> {
    let Some(found) = driver.find(BACKEND) else {
        if is_needed(driver, report) {
            report_absence(driver, report);
        }
        return None;
    };
    let has_right_version = check_version(driver, &found.node, report);
    let library = files::check_found(driver, BACKEND, &found, report)?.clone();
    let has_dependencies = dependencies::check(driver, &library, report);
    let is_sound = has_right_version && check_exports(driver, &library, report) && has_dependencies;
    Some(Backend { library, packages: driver.packages_behind(&found), is_sound })
}

fn is_needed(driver: &Driver, report: &mut Report) -> bool {
    let path = &driver.libcuda.node.path;
    match &driver.version {
        _ if !driver.libcuda.elf.is_64_bit => {
            report.note(format!("{path} is 32-bit, for which there is no libcudadebugger"));
        }

        Some(version) if version.major() >= FIRST_BACKEND_BRANCH => return true,
        Some(version) => report.note(format!(
            "driver {version} needs no libcudadebugger, which was introduced in {FIRST_BACKEND_BRANCH}"
        )),
        None if driver.text.opens.contains(STEM) => return true,
        None => report.skip(format!("whether libcudadebugger is needed: {path} contains no version")),
    }
    false
}

fn report_absence(driver: &Driver, report: &mut Report) {
    let (distro, libcuda) = (driver.distro(), &driver.libcuda.node);
    let entries = driver.entries_of(BACKEND);
    let shipped: Vec<_> = entries.iter().filter(|node| node.entry.is_file()).collect();
    if !entries.is_empty() {
        let why = files::why_not_found(driver, BACKEND, &entries);
        let is_foreign = |file: &&Node| {
            Library::read(file).is_ok_and(|library| !library.elf.fits(&driver.libcuda.elf))
        };
        if shipped.iter().any(is_foreign) {
            files::broken(driver, report, &why);
        }
        let is_there = !shipped.iter().all(is_foreign);
        report.missing(
            if is_there { Detail::NotOnLoaderPath } else { Detail::NotShipped },
            distro,
            why,
        );
        for file in shipped {
            check_version(driver, file, report);
        }
        return;
    }
    let installed =
        Installation::of(driver.set, libcuda.entry.package.unwrap_or_default(), Follow::Required);
    match installed.external.iter().find(|name| name.contains("cudadebugger")) {
        Some(name) => report.skip(format!(
            "libcudadebugger: {} requires {name}, which is not in the set",
            driver.package().name
        )),
        None => {
            let names = driver.set.packages.iter().map(|package| &package.name).join(", ");
            let evidence =
                format!("{} needs {BACKEND}, and there is none in {names}", libcuda.path);
            report.missing(Detail::NotShipped, distro, evidence);
        }
    }
}

/// Returns `false` if the back end is known to have a different version from libcuda.
fn check_version(driver: &Driver, file: &Node, report: &mut Report) -> bool {
    let path = &file.path;
    let Some(wanted) = &driver.version else {
        report.skip(format!("the version of {path}: libcuda contains no version"));
        return true;
    };
    let by_hash = Library::read(file).ok().and_then(|it| it.other_known_branch(wanted.major()));
    let evidence = match (version_of(driver.set, file), by_hash) {
        (Some(own), _) if own != *wanted => format!("{path} belongs to driver {own}"),
        (_, Some(own)) => format!("{path} has the hash of the libcudadebugger of driver {own}"),
        (Some(_), None) => return true,
        (None, None) => {
            report.skip(format!("the version of {path}: neither its name nor a package gives it"));
            return true;
        }
    };
    let evidence =
        format!("{evidence}, and {} belongs to driver {wanted}", driver.libcuda.node.path);
    report.fault(Cause::BackendVersionSkew, driver.distro(), evidence);
    false
}

fn check_exports(driver: &Driver, backend: &Library, report: &mut Report) -> bool {
    let lacking = driver.text.entry_points.iter().filter(|name| backend.lacks(name)).join(", ");
    if !lacking.is_empty() {
        let path = &backend.node.path;
        files::broken(
            driver,
            report,
            format!("{path} does not export {lacking}, which libcuda asks for"),
        );
    } else if backend.exports.is_none() {
        report.skip(format!("the dependencies of {}: it has no section table", backend.node.path));
    }
    lacking.is_empty()
}
