//! Each library is found, whole, readable by all, and of libcuda's version and architecture.

use itertools::Itertools;

use super::dependencies;
use crate::binary::driver::{BACKEND, LIBCUDA, version_in_name};
use crate::catalogue::Cause;
use crate::package::driver::{Driver, Found};
use crate::package::library::{self, Library, MACHINES, architecture};
use crate::package::names::{self, COMPANIONS};
use crate::package::relations::{Follow, Reach};
use crate::package::set::Format;
use crate::package::tree::{Kind, Node, split};
use crate::package_check::report::Report;

pub fn broken(driver: &Driver, report: &mut Report, evidence: impl std::fmt::Display) {
    report.fault(Cause::PackageBroken, driver.distro(), evidence);
}

pub fn check_libcuda(driver: &Driver, report: &mut Report) {
    let libcuda = &driver.libcuda;
    let path = &libcuda.node.path;
    let functions = libcuda.exports.iter().flatten().filter(|name| name.starts_with("cu"));
    if driver.text.version.is_none() && functions.count() > 100 && libcuda.lacks("cudbgGetAPI") {
        let evidence = format!("{path} is a stub for linking: it has no debugger interface");
        report.fault(Cause::StubLibcuda, driver.distro(), evidence);
    }
    let package = driver.package();
    let declared = MACHINES.iter().find(|it| it.names.contains(&package.architecture.as_str()));
    let actual = library::machine(&libcuda.elf).map(|machine| machine.triplet);
    // A 64-bit package may carry the 32-bit libraries.
    if libcuda.elf.is_64_bit && declared.is_some_and(|it| Some(it.triplet) != actual) {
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
        if node.entry.is_file() && driver.is_home(&node) {
            check_file(driver, &node, &Library::read(&node), report);
            check_version(driver, &node, report);
        }
    }
}

/// A library that need not be in the set, but must be right if it is.
fn check_shipped(driver: &Driver, soname: &str, report: &mut Report) {
    let entries = driver.entries_of(soname);
    let Some(found) = driver.find(soname) else {
        let is_shipped = entries.iter().any(|node| node.entry.is_file() && is_meant(driver, node));
        match entries.iter().find(|node| driver.is_home(node)) {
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

/// NVVM 3 and the toolkit's copies have the same stem and no driver's version.
fn is_meant(driver: &Driver, file: &Node) -> bool {
    file.path == driver.libcuda.node.path || version_in_name(&file.path).is_some()
}

/// A link whose library the set does not have at all.
fn check_dangling(driver: &Driver, link: &Node, report: &mut Report) {
    if driver.set.tree.file(&link.path).is_some() {
        return;
    }
    let reach = Reach::of(driver.set, link.entry.package.unwrap_or_default(), Follow::Required);
    let is_for_linking = link.name().ends_with(".so");
    match reach.outside.iter().find(|name| is_for_linking && names::is_of_the_driver(name)) {
        Some(name) => report.skip(format!("the link {}: {name} is not in the set", link.path)),
        None => broken(driver, report, leads_nowhere(link)),
    }
}

fn leads_nowhere(node: &Node) -> String {
    match &node.entry.kind {
        Kind::Link(target) => {
            format!("{} is a link to {target}, which leads to no file", node.path)
        }
        _ => format!("{} is not a file", node.path),
    }
}

/// For a library that has `entries` in the set.
pub fn why_not_found(driver: &Driver, soname: &str, entries: &[Node]) -> String {
    let Some(link) =
        entries.iter().filter(|it| it.name() == soname).max_by_key(|it| driver.is_home(it))
    else {
        let paths = entries.iter().map(|node| &node.path).join(", ");
        return format!("there is no link {soname} to {paths}");
    };
    let Some(file) = driver.set.tree.file(&link.path) else { return leads_nowhere(link) };
    match Library::read(&file) {
        Ok(library) if !library.elf.fits(&driver.libcuda.elf) => {
            let (its, ours) = (architecture(&library.elf), architecture(&driver.libcuda.elf));
            format!("{} is for {its}, and libcuda for {ours}", file.path)
        }
        _ if driver.search.uncached.contains(&link.path) => {
            format!("{} is not in /etc/ld.so.cache: ldconfig was not run", link.path)
        }
        _ => format!(
            "the loader does not search {}/, and no alternative, link or ld.so.conf entry leads \
             it to {soname} there",
            link.folder()
        ),
    }
}

/// Checks what the loader would open for `soname`, and the library's other links and files.
pub fn check_found<'a>(
    driver: &Driver,
    soname: &str,
    found: &'a Found,
    report: &mut Report,
) -> Option<&'a Library> {
    check_folders(driver, &found.path, report);
    check_file(driver, &found.node, &found.library, report);
    let mut siblings = driver.entries_of(soname);
    siblings.retain(|node| node.folder() == found.node.folder() && node.path != found.node.path);
    for node in siblings {
        if driver.set.tree.file(&node.path).is_none() {
            broken(driver, report, leads_nowhere(&node));
        } else if driver.package().format != Format::System {
            // ldconfig points the soname at the highest version that it finds.
            check_version(driver, &node, report);
        }
    }
    let library = found.library.as_ref().ok()?;
    if let Some(own) = library.elf.soname.as_ref().filter(|own| *own != soname) {
        broken(driver, report, format!("{} leads to a library whose soname is {own}", found.path));
        return None;
    }
    Some(library)
}

pub fn check_file(
    driver: &Driver,
    node: &Node,
    read: &Result<Library, String>,
    report: &mut Report,
) {
    let Node { path, entry } = node;
    if let Err(why) = read {
        broken(driver, report, format!("{path} {why}"));
    }
    if entry.mode & 0o444 != 0o444 {
        broken(driver, report, format!("{path} has mode {:04o}: not all can read it", entry.mode));
    }
    check_folders(driver, path, report);
}

fn check_folders(driver: &Driver, path: &str, report: &mut Report) {
    let mut folder = split(path).0;
    while !folder.is_empty() {
        let mode = driver.set.tree.get(folder).map_or(0o755, |entry| entry.mode);
        if mode & 0o111 != 0o111 {
            broken(driver, report, format!("{folder}/ has mode {mode:04o}: not all can enter it"));
        }
        folder = split(folder).0;
    }
}

fn check_version(driver: &Driver, node: &Node, report: &mut Report) {
    let (Some(own), Some(wanted)) = (version_in_name(&node.path), &driver.version) else { return };
    if own == *wanted {
        return;
    }
    let cause = match names::is_of(node.name(), BACKEND) {
        true => Cause::BackendVersionSkew,
        false => Cause::PackageBroken,
    };
    let evidence = format!("{} is named as version {own}, and libcuda is {wanted}", node.path);
    report.fault(cause, driver.distro(), evidence);
}
