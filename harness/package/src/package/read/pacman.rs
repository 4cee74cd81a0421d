//! Arch's packages: a tar archive with `.PKGINFO` at the top.

use super::sink::{ReadResult, Sink};
use crate::package::relations::{Dependency, Requirement};
use crate::package::set::{Format, Script};

/// If the tree is an Arch package, moves its metadata from the tree into the package.
pub fn take_metadata(sink: &mut Sink) -> ReadResult {
    let Some(info) = sink.take_text("/.PKGINFO")? else { return Ok(()) };
    // The file only defines functions, of which pacman calls this one.
    let script = sink.take_text("/.INSTALL")?.map(|functions| functions + "\npost_install\n");
    sink.package.scripts.extend(script.map(|text| Script { text, argument: "$version" }));
    sink.tree.remove("/.MTREE");
    sink.tree.remove("/.BUILDINFO");
    let package = &mut sink.package;
    package.format = Format::Pacman;
    for (key, value) in info.lines().filter_map(|line| line.split_once('=')) {
        let value = value.trim();
        match key.trim() {
            "pkgname" => package.name = value.to_owned(),
            "pkgver" => package.version = value.to_owned(),
            "arch" => package.architecture = value.to_owned(),
            "depend" => package.relations.requires.push(Dependency::plain(value)),
            "provides" => package.relations.provides.push(Requirement::parse(value)),
            "conflict" => package.relations.conflicts.push(Dependency::plain(value)),
            _ => {}
        }
    }
    Ok(())
}
