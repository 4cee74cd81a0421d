//! Tar archives, alone or inside another format.

use std::cell::Cell;
use std::io::{self, BufRead, BufReader, Read};

use tar::EntryType;

use super::sink::{ReadResult, Sink, bad, corrupt};
use super::stream::{self, CHUNK, Chunks};
use crate::package::tree::Kind;

/// The size limit for the headers of one entry, which the tar crate holds in memory.
const HEADER_LIMIT: u64 = 1 << 20;
const BLOCK: u64 = 512;

pub type Member<'a, 'b> = tar::Entry<'a, BoundedReader<'b>>;

/// Adds every entry of a tar archive, compressed or not.
pub fn read(source: impl BufRead, sink: &mut Sink) -> ReadResult {
    for_each(source, |member| add(member, sink))
}

pub fn for_each(
    source: impl BufRead,
    mut visit: impl FnMut(&mut Member) -> ReadResult + Send,
) -> ReadResult {
    stream::unpack(source, |chunks| {
        let start = chunks.fill_buf()?;
        if !stream::is_tar(start) && start.iter().take(512).any(|byte| *byte != 0) {
            return Err(bad("not a package: the compressed data is not a tar archive"));
        }
        let allowance = Cell::new(HEADER_LIMIT);
        let mut archive = tar::Archive::new(BoundedReader { chunks, allowance: &allowance });
        for member in archive.entries()? {
            let mut member = member?;
            allowance.set(u64::MAX);
            visit(&mut member)?;
            io::copy(&mut member, &mut io::sink())?;
            allowance.set(HEADER_LIMIT);
        }
        Ok(())
    })
}

/// Limits the size of headers, and fails if the data ends before the archive's end marker.
pub struct BoundedReader<'a> {
    chunks: &'a mut Chunks,
    allowance: &'a Cell<u64>,
}

impl Read for BoundedReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.chunks.read(buffer)?;
        if length == 0 && !buffer.is_empty() {
            return Err(io::Error::other("it has no end marker"));
        }
        let left = self.allowance.get().checked_sub(length as u64);
        self.allowance.set(left.ok_or(io::Error::other("a header exceeds the limit of 1 MiB"))?);
        Ok(length)
    }
}

pub fn name(member: &Member) -> String {
    String::from_utf8_lossy(&member.path_bytes()).into_owned()
}

fn add(member: &mut Member, sink: &mut Sink) -> ReadResult {
    let kind = member.header().entry_type();
    if kind == EntryType::XGlobalHeader {
        return Ok(());
    }
    let (name, mode) = (name(member), member.header().mode()?);
    let target = String::from_utf8_lossy(&member.link_name_bytes().unwrap_or_default()).to_string();
    match kind {
        EntryType::Regular | EntryType::Continuous | EntryType::GNUSparse => {
            add_file(member, &name, mode, sink)
        }
        _ if member.size() > HEADER_LIMIT => {
            Err(corrupt(format!("{name} has data, but is not a file")))
        }
        EntryType::Directory => sink.add(&name, mode, Kind::Folder),
        EntryType::Symlink => sink.add(&name, mode, Kind::Link(target)),
        EntryType::Link => sink.hard_link(&name, &target),
        _ => sink.add(&name, mode, Kind::Special),
    }
}

fn add_file(member: &mut Member, name: &str, mode: u32, sink: &mut Sink) -> ReadResult {
    let sparse_name = pax_value(member, "GNU.sparse.name")?;
    let sparse_size = pax_value(member, "GNU.sparse.realsize")?;
    let size = member.size();
    let data = BufReader::with_capacity(size.clamp(1, CHUNK as u64) as usize, member);
    match sparse_name.zip(sparse_size) {
        None => sink.file(name, mode, size, data)?,
        Some((name, size)) => {
            let size = size.parse().map_err(corrupt)?;
            sink.file(&name, mode, size, BufReader::new(Sparse::new(data)?))?
        }
    };
    Ok(())
}

fn pax_value(member: &mut Member, key: &str) -> ReadResult<Option<String>> {
    let mut pairs = member.pax_extensions()?.into_iter().flatten().flatten();
    let found = pairs.find(|pair| pair.key() == Ok(key));
    Ok(found.map(|pair| String::from_utf8_lossy(pair.value_bytes()).into_owned()))
}

/// A sparse file as bsdtar (and therefore makepkg) stores it: a map in text, followed by the parts
/// that hold data.
struct Sparse<R> {
    data: R,
    /// The start and end of each part that is still to be read, in reverse order.
    parts: Vec<(u64, u64)>,
    at: u64,
}

impl<R: BufRead> Sparse<R> {
    fn new(mut data: R) -> ReadResult<Self> {
        let mut map = data.by_ref().take(HEADER_LIMIT);
        let mut number = || -> ReadResult<u64> {
            let mut line = String::new();
            map.read_line(&mut line)?;
            line.trim_end().parse().map_err(corrupt)
        };
        let mut parts = Vec::new();
        for _ in 0..number()? {
            let start = number()?;
            parts.push((start, start.saturating_add(number()?)));
        }
        parts.reverse();
        let padding = map.limit() % BLOCK;
        io::copy(&mut data.by_ref().take(padding), &mut io::sink())?;
        Ok(Self { data, parts, at: 0 })
    }
}

impl<R: Read> Read for Sparse<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.parts.pop_if(|(_, end)| *end <= self.at).is_some() {}
        let (start, end) = self.parts.last().copied().unwrap_or((u64::MAX, u64::MAX));
        let length = if self.at < start {
            io::repeat(0).take(start - self.at).read(buffer)?
        } else {
            self.data.by_ref().take(end - self.at).read(buffer)?
        };
        self.at += length as u64;
        Ok(length)
    }
}
