//! conda's packages: tar archives with `info/index.json`, in a zip or by themselves.

use std::io::BufReader;

use serde::Deserialize;

use super::sink::{ReadResult, Sink, bad, corrupt};
use super::stream::{CHUNK, Input};
use super::tar;
use crate::package::relations::{Dependency, Requirement};
use crate::package::set::Format;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Index {
    name: String,
    version: String,
    subdir: String,
    build: String,
    depends: Vec<String>,
    constrains: Vec<String>,
}

pub fn read(input: Input, sink: &mut Sink) -> ReadResult {
    let mut archive = zip::ZipArchive::new(input).map_err(corrupt)?;
    for prefix in ["info-", "pkg-"] {
        let is_part = |name: &str| name.starts_with(prefix) && name.ends_with(".tar.zst");
        let name = archive.file_names().flatten().find(|name| is_part(name)).map(String::from);
        let name =
            name.ok_or_else(|| bad(format!("not a package: a zip with no {prefix}*.tar.zst")))?;
        let part = archive.by_name(&name).map_err(corrupt)?;
        tar::read(BufReader::with_capacity(CHUNK, part), sink)?;
    }
    sink.package.format = Format::Conda;
    take_metadata(sink)
}

/// If the tree is a conda package, moves its metadata from the tree into the package.
pub fn take_metadata(sink: &mut Sink) -> ReadResult {
    let Some(index) = sink.take_text("/info/index.json")? else { return Ok(()) };
    let index: Index = serde_json::from_str(&index).map_err(corrupt)?;
    let info = sink.tree.entries().map(|(path, _)| path).filter(|path| path.starts_with("/info/"));
    for path in info.map(String::from).collect::<Vec<_>>() {
        sink.tree.remove(&path);
    }
    let package = &mut sink.package;
    package.format = Format::Conda;
    package.relations.requires = index.depends.iter().map(|it| Dependency::plain(it)).collect();
    package.relations.constrains =
        index.constrains.iter().map(|it| Requirement::parse(it)).collect();
    package.build = index.build;
    (package.name, package.version, package.architecture) =
        (index.name, index.version, index.subdir);
    Ok(())
}
