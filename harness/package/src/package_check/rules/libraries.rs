//! Checks libcuda, and the libraries besides the back end that it opens.

use warpcheck_core::binary::driver::{LIBCUDA, version_in_name};
use warpcheck_core::catalogue::Cause;

use super::dependencies;
use super::files::{broken, check_file, check_found, check_version, leads_nowhere, why_not_found};
use crate::package::driver::Driver;
use crate::package::installation::{Follow, Installation};
use crate::package::library::{self, Library, architecture};
use crate::package::names::{self, COMPANIONS};
use crate::package::tree::Node;
use crate::package_check::report::Report;

pub fn check_libcuda(driver: &Driver, report: &mut Report) {
    let libcuda = &driver.libcuda;
    let path = &libcuda.node.path;
    let functions = libcuda.exports.iter().flatten().filter(|name| name.starts_with("cu"));
    if driver.text.version.is_none() && functions.count() > 100 && libcuda.lacks("cudbgGetAPI") {
        let evidence = format!("{path} is a stub for linking: it has no debugger interface");
        report.fault(Cause::StubLibcuda, driver.distro(), evidence);
    }
    let package = driver.package();
    // A 64-bit package may carry the 32-bit libraries.
    if libcuda.elf.is_64_bit && !library::is_for(&package.architecture, &libcuda.elf) {
        let (actual, declared) = (architecture(&libcuda.elf), &package.architecture);
        broken(driver, report, format!("{path} is for {actual}, in a package for {declared}"));
    }
    check_shipped(driver, LIBCUDA, report);
}

pub fn check_companions(driver: &Driver, report: &mut Report) {
    for soname in COMPANIONS {
        check_shipped(driver, soname, report);
    }
    let optional = |name: &str| names::is_cuda_library(name) && names::soname_of(name).is_none();
    for node in driver.set.tree.named(optional) {
        if node.entry.is_file() && driver.is_beside_libcuda(&node) {
            check_file(driver, &node, &Library::read(&node), report);
            check_version(driver, &node, report);
        }
    }
}

/// Checks a library that need not be in the set, but must be correct if it is.
fn check_shipped(driver: &Driver, soname: &str, report: &mut Report) {
    let entries = driver.entries_of(soname);
    let Some(found) = driver.find(soname) else {
        let is_shipped =
            entries.iter().any(|node| node.entry.is_file() && belongs_to_driver(driver, node));
        match entries.iter().find(|node| driver.is_beside_libcuda(node)) {
            _ if is_shipped => broken(driver, report, why_not_found(driver, soname, &entries)),
            Some(link) => check_dangling(driver, link, report),
            None => {}
        }
        return;
    };
    check_version(driver, &found.node, report);
    if let Some(library) = check_found(driver, soname, &found, report) {
        dependencies::check(driver, library, report);
    }
}

/// Whether the file belongs to the driver. NVVM 3 and the toolkit's copies have the same stem, but
/// no driver version in their names.
fn belongs_to_driver(driver: &Driver, file: &Node) -> bool {
    file.path == driver.libcuda.node.path || version_in_name(&file.path).is_some()
}

/// Checks a link whose library is not in the set at all.
fn check_dangling(driver: &Driver, link: &Node, report: &mut Report) {
    if driver.set.tree.file(&link.path).is_some() {
        return;
    }
    let installed =
        Installation::of(driver.set, link.entry.package.unwrap_or_default(), Follow::Required);
    let is_for_linking = link.name().ends_with(".so");
    match installed.external.iter().find(|name| is_for_linking && names::is_of_the_driver(name)) {
        Some(name) => report.skip(format!("the link {}: {name} is not in the set", link.path)),
        None => broken(driver, report, leads_nowhere(link)),
    }
}
