//! Checks that a library's files and links are complete, readable by all, and of libcuda's version.

use itertools::Itertools;
use warpcheck_core::binary::driver::{BACKEND, version_in_name};
use warpcheck_core::catalogue::Cause;

use crate::package::driver::{Driver, Found};
use crate::package::library::{Library, architecture};
use crate::package::names;
use crate::package::set::Format;
use crate::package::tree::{Kind, Node, split};
use crate::package_check::report::Report;

pub fn broken(driver: &Driver, report: &mut Report, evidence: impl std::fmt::Display) {
    report.fault(Cause::PackageBroken, driver.distro(), evidence);
}

pub fn leads_nowhere(node: &Node) -> String {
    match &node.entry.kind {
        Kind::Link(target) => {
            format!("{} is a link to {target}, which leads to no file", node.path)
        }
        _ => format!("{} is not a file", node.path),
    }
}

/// Why the loader does not find a library that has `entries` in the set.
pub fn why_not_found(driver: &Driver, soname: &str, entries: &[Node]) -> String {
    let Some(link) = entries
        .iter()
        .filter(|it| it.name() == soname)
        .max_by_key(|it| driver.is_beside_libcuda(it))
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
        _ if [&link.path, &file.path].iter().any(|it| driver.loader_path.removed.contains(it)) => {
            format!("an installation script removes {} or its target", link.path)
        }
        _ if driver.loader_path.uncached.contains(&link.path) => {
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

pub fn check_version(driver: &Driver, node: &Node, report: &mut Report) {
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
