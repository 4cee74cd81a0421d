//! Arch's packages: a tar archive with `.PKGINFO` at the top.

use super::sink::{ReadResult, Sink};
use crate::package::relations::Requirement;
use crate::package::set::Format;

/// If the tree is an Arch package, moves its metadata from the tree into the package.
pub fn take_metadata(sink: &mut Sink) -> ReadResult {
    let Some(info) = sink.take_text("/.PKGINFO")? else { return Ok(()) };
    sink.package.scripts = sink.take_text("/.INSTALL")?.unwrap_or_default();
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
            "depend" => package.relations.requires.push(Requirement::parse(value)),
            "provides" => package.relations.provides.push(Requirement::parse(value).name),
            _ => {}
        }
    }
    Ok(())
}
