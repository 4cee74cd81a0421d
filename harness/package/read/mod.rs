//! Streams packages of every format into a [`Set`]. A format is told by content, never by name.

mod conda;
mod deb;
mod folder;
mod installer;
mod pacman;
mod rpm;
mod sink;
mod stream;
mod tar;

use std::io::{BufRead, BufReader};

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;

pub use self::folder::is_installed_system;
pub use self::sink::Keep;
use self::sink::{Failure, Reading, Sink, bad};
use super::names::printable;
use super::set::{Package, Set};
use super::tree::{Entry, Kind, Tree};
use crate::support::{Error, Result};

type Input = BufReader<std::fs::File>;

pub fn set(sources: &[Utf8PathBuf], keep: Keep) -> Result<Set> {
    let work = tempfile::Builder::new().prefix("warpcheck-").tempdir().map_err(sink::no_room)?;
    let mut set = Set { packages: Vec::new(), tree: Tree::default(), work };
    for (index, source) in sources.iter().unique().enumerate() {
        let mut sink = Sink::new(source, index, set.work.path(), keep);
        read(source, &mut sink).map_err(|failure| match failure {
            Failure::Bad(why) => Error::input(format!("{source}: {}", printable(&why))),
            Failure::Other(error) => error,
        })?;
        let Sink { package, tree, .. } = sink;
        add(&mut set, package, tree);
    }
    Ok(set)
}

fn add(set: &mut Set, package: Package, tree: Tree) {
    if package.format.is_of_a_distribution() && set.tree.len() == 0 {
        // Every current distribution has merged these into /usr.
        for folder in ["lib", "lib32", "lib64"] {
            let link = Entry::implied(Kind::Link(format!("usr/{folder}")));
            set.tree.insert(&format!("/{folder}"), link);
        }
    }
    set.tree.absorb(tree);
    set.packages.push(package);
}

fn read(source: &Utf8Path, sink: &mut Sink) -> Reading {
    let metadata = source.metadata().map_err(bad)?;
    if metadata.is_dir() {
        folder::read(source, sink)?;
    } else if metadata.is_file() {
        let file = std::fs::File::open(source).map_err(bad)?;
        read_file(BufReader::with_capacity(stream::CHUNK, file), sink)?;
    } else {
        return Err(bad("neither a file nor a folder"));
    }
    if !sink.package.format.has_metadata() {
        pacman::adopt(sink)?;
        conda::adopt(sink)?;
        installer::adopt(sink)?;
    }
    Ok(())
}

fn read_file(mut input: Input, sink: &mut Sink) -> Reading {
    match input.fill_buf()? {
        start if start.starts_with(b"!<arch>\n") => deb::read(input, sink),
        [0xed, 0xab, 0xee, 0xdb, ..] => rpm::read(input, sink),
        [b'P', b'K', 3, 4, ..] => conda::read(input, sink),
        [b'#', b'!', ..] => installer::read(input, sink),
        start if stream::is_archive(start) => tar::read(input, sink),
        _ => Err(bad(
            "not a package; the formats are .deb, .rpm, .pkg.tar.zst, .conda, tar and .run",
        )),
    }
}
