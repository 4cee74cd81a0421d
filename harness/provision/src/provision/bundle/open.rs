//! Checks a bundle and unpacks it into the cache. No name in the archive is ever used as a path.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::io::{self, BufRead, BufReader, Read, Write};

use camino::{Utf8Path, Utf8PathBuf};
use warpcheck_core::progress;
use warpcheck_core::support::{Error, Result, digest, format, interrupt};

use super::check::check;
use super::contents::BundleContents;
use super::index::{CONTENT, FORMAT, INDEX, Index};
use crate::provision::cache::manifest::{self, Node};
use crate::provision::cache::{Cache, Kind};
use crate::provision::fetch::platform;

const INDEX_LIMIT: u64 = 64 << 20;

/// Unpacks the bundle, unless the cache already holds it.
pub fn open(cache: &Cache, bundle: &Utf8Path) -> Result<BundleContents> {
    let title = format!("bundle {}", bundle.file_name().unwrap_or_default());
    let make = |root: &Utf8Path| Unpacker { bundle, root }.unpack();
    let (unpacked, mut contents) = cache.entry(Kind::Bundle, &cache.hash(bundle)?, title, make)?;
    for tree in contents.trees() {
        tree.root = unpacked.root.join(&tree.digest);
    }
    Ok(contents)
}

/// The files that share one content, and wait for it to be read from the archive.
#[derive(Default)]
struct PendingFiles {
    size: u64,
    /// The path and the mode of each file.
    places: Vec<(Utf8PathBuf, u32)>,
}

struct Unpacker<'a> {
    bundle: &'a Utf8Path,
    root: &'a Utf8Path,
}

impl Unpacker<'_> {
    fn unpack(&self) -> Result<BundleContents> {
        let file = fs_err::File::open(self.bundle).map_err(Error::input_from)?;
        let bar = progress::transfer(format!("Unpacking {}", self.bundle), file.metadata()?.len());
        let mut archive = tar::Archive::new(zstd::Decoder::new(bar.counting(file))?);
        let mut members = archive.entries()?.raw(true);
        let first = members.next().and_then(Result::ok);
        let first = first.filter(|member| *member.path_bytes() == *INDEX.as_bytes());
        let index = self.read_index(first.ok_or_else(|| {
            Error::input(format!("{} is not a warpcheck bundle, or is cut short", self.bundle))
        })?)?;
        let mut pending = self.lay_out(&index)?;
        for member in members {
            let member = member.map_err(|error| self.unreadable(error))?;
            let name = String::from_utf8_lossy(&member.path_bytes()).into_owned();
            let (sha256, files) = Utf8Path::new(&name)
                .strip_prefix(CONTENT)
                .ok()
                .and_then(|sha256| pending.remove_entry(sha256.as_str()))
                .filter(|(_, files)| files.size == member.size())
                .ok_or_else(|| self.damaged(format!("its index does not list {name:?}")))?;
            self.write(member, &sha256, &files)?;
        }
        if !pending.is_empty() {
            return Err(self.damaged(format!("{} of its files are missing", pending.len())));
        }
        // zstd verifies its checksum at the end of the stream, so read to the end.
        let mut rest = archive.into_inner().take(INDEX_LIMIT);
        io::copy(&mut rest, &mut io::sink()).map_err(|error| self.unreadable(error))?;
        Ok(index.contents)
    }

    fn read_index(&self, member: impl Read) -> Result<Index> {
        let mut json = Vec::new();
        member.take(INDEX_LIMIT).read_to_end(&mut json).map_err(|error| self.unreadable(error))?;
        format::check_json(&json, FORMAT)
            .map_err(|newer| Error::input(format!("{}: {newer}", self.bundle)))?;
        let mut index: Index =
            serde_json::from_slice(&json).map_err(|error| self.unreadable(error))?;
        if index.platform != platform() {
            let (theirs, ours) = (&index.platform, platform());
            return Err(Error::input(format!("{} is for {theirs}, not {ours}", self.bundle)));
        }
        check(&mut index).map_err(|fault| self.damaged(fault))?;
        Ok(index)
    }

    /// Makes the folders and links. Returns the files that are still to be written, by hash.
    fn lay_out(&self, index: &Index) -> Result<BTreeMap<String, PendingFiles>> {
        let mut pending = BTreeMap::<_, PendingFiles>::new();
        for (digest, nodes) in &index.trees {
            for (path, node) in nodes {
                let place = self.root.join(digest).join(path);
                match node {
                    Node::Folder { .. } => fs_err::create_dir(place)?,
                    Node::Link { target } => fs_err::os::unix::fs::symlink(target, place)?,
                    Node::File { mode, size, sha256 } => {
                        let files = pending.entry(sha256.clone()).or_default();
                        if !files.places.is_empty() && files.size != *size {
                            return Err(self.damaged(format!("{path:?} has a wrong size")));
                        }
                        files.size = *size;
                        files.places.push((place, mode & 0o777));
                    }
                }
            }
        }
        Ok(pending)
    }

    /// Does not use `io::copy`, because a failed read means a damaged bundle, and a failed write
    /// means trouble with the disk.
    fn write(&self, content: impl Read, sha256: &str, files: &PendingFiles) -> Result<()> {
        let Some(((first, _), others)) = files.places.split_first() else { return Ok(()) };
        let mut file = fs_err::File::create_new(first)?;
        let mut content = BufReader::with_capacity(1 << 18, content);
        while let chunk @ [_, ..] = content.fill_buf().map_err(|error| self.unreadable(error))? {
            interrupt::check()?;
            file.write_all(chunk)?;
            let length = chunk.len();
            content.consume(length);
        }
        if digest::of_file(first)? != sha256 {
            let name = first.file_name().unwrap_or_default();
            return Err(self.damaged(format!("{name:?} does not match its hash")));
        }
        for (place, _) in others {
            fs_err::copy(first, place)?;
        }
        Ok(files.places.iter().try_for_each(|(place, mode)| manifest::set_mode(place, *mode))?)
    }

    fn unreadable(&self, error: impl std::error::Error + Send + Sync + 'static) -> Error {
        self.damaged(&error).caused_by(error)
    }

    fn damaged(&self, why: impl Display) -> Error {
        Error::input(format!("{} is damaged or cut short ({why}); copy it again", self.bundle))
    }
}
