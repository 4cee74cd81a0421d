//! Recognises the format of each package, and passes it to that format's reader.

use std::io::{BufRead, BufReader};

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use warpcheck_core::support::{Error, Result};

use super::sink::{self, Keep, ReadError, ReadResult, Sink, bad};
use super::stream::{self, Input};
use super::{conda, deb, folder, installer, pacman, rpm, tar};
use crate::package::names::printable;
use crate::package::set::{Package, PackageSet};
use crate::package::tree::{Entry, Kind, Tree};

pub fn set(sources: &[Utf8PathBuf], keep: Keep) -> Result<PackageSet> {
    let work = tempfile::Builder::new().prefix("warpcheck-").tempdir().map_err(sink::no_room)?;
    let mut set = PackageSet { packages: Vec::new(), tree: Tree::default(), work };
    for (index, source) in sources.iter().unique().enumerate() {
        let mut sink = Sink::new(source, index, set.work.path(), keep);
        read(source, &mut sink).map_err(|failure| match failure {
            ReadError::Invalid { why, cause } => {
                Error::input(format!("{source}: {}", printable(&why))).caused_by(cause)
            }
            ReadError::Other(error) => error,
        })?;
        let Sink { package, tree, .. } = sink;
        add(&mut set, package, tree);
    }
    Ok(set)
}

fn add(set: &mut PackageSet, package: Package, tree: Tree) {
    if package.format.is_distribution_package() && set.tree.len() == 0 {
        // Every current distribution has merged these folders into /usr.
        for folder in ["lib", "lib32", "lib64"] {
            let link = Entry::implied(Kind::Link(format!("usr/{folder}")));
            set.tree.insert(&format!("/{folder}"), link);
        }
    }
    set.tree.merge(tree);
    set.packages.push(package);
}

fn read(source: &Utf8Path, sink: &mut Sink) -> ReadResult {
    let metadata = source.metadata().map_err(bad)?;
    if metadata.is_dir() {
        folder::read(source, sink)?;
    } else if metadata.is_file() {
        let file = std::fs::File::open(source).map_err(bad)?;
        read_file(BufReader::with_capacity(stream::CHUNK, file), sink)?;
    } else {
        return Err(bad("it is neither a file nor a folder"));
    }
    if !sink.package.format.has_metadata() {
        pacman::take_metadata(sink)?;
        conda::take_metadata(sink)?;
        installer::take_metadata(sink)?;
    }
    Ok(())
}

fn read_file(mut input: Input, sink: &mut Sink) -> ReadResult {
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
