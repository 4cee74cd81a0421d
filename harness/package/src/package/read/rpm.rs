//! RPM packages. The header has the names, modes and links, and the payload has the contents.

use std::collections::HashMap;
use std::io::{self, BufRead, Read, Seek};

use rpm::{DependencyFlags, FileFlags, FileType, IndexTag, PackageMetadata};
use warpcheck_core::support::digest;

use super::sink::{
    METADATA_LIMIT, ReadResult, SIZE_LIMIT, Sink, bad, corrupt, normalise, too_large,
};
use super::stream::{self, Input};
use crate::package::relations::{Dependency, Requirement};
use crate::package::set::{Format, Package, Script};
use crate::package::tree::Kind;

const LEAD: u64 = 96;

/// A file that the header lists.
struct HeaderEntry {
    path: String,
    mode: u32,
    size: u64,
    /// Set for a regular file that the payload holds. Hard links share an inode.
    inode: Option<u32>,
}

pub fn read(mut input: Input, sink: &mut Sink) -> ReadResult {
    check_headers(&mut input)?;
    let metadata = PackageMetadata::parse(&mut input).map_err(corrupt)?;
    if metadata.check_digests().map_err(corrupt)?.header_sha256.is_mismatch() {
        return Err(corrupt("the header does not match its digest"));
    }
    describe(&metadata, &mut sink.package).map_err(corrupt)?;
    let listing = list(&metadata, sink)?;

    // A zstd payload has no checksum of its own. Hashing takes as long as unpacking, so it gets its
    // own thread.
    let mut payload = std::fs::File::open(&sink.package.source)?;
    payload.seek(io::SeekFrom::Start(input.stream_position()?))?;
    let hashing = std::thread::spawn(move || digest::of_reader(payload));
    stream::unpack(input, |cpio| read_payload(cpio, &listing, sink))?;
    let digest = hashing.join().expect("hashing does not panic")?;
    match metadata.header.get_entry_data_as_string_array(IndexTag::RPMTAG_PAYLOADSHA256) {
        Ok(stated) if stated != [digest] => Err(corrupt("the payload does not match its digest")),
        _ => Ok(()),
    }
}

/// Validates the sizes and offsets in both headers, because the rpm crate trusts them.
fn check_headers(input: &mut Input) -> ReadResult {
    let mut start = LEAD;
    for _ in 0..2 {
        input.seek(io::SeekFrom::Start(start))?;
        let [_, _, entries, size] = read_record(input)?;
        let length = 16 + entries * 16 + size;
        if length > METADATA_LIMIT {
            return Err(bad("its header is corrupt, or larger than the limit of 16 MiB"));
        }
        let mut items = 0;
        for _ in 0..entries {
            let [_, _, offset, count] = read_record(input)?;
            items += count;
            if offset > size || items > size {
                return Err(corrupt("an entry of the header lies outside it"));
            }
        }
        start += length.next_multiple_of(8);
    }
    Ok(input.rewind()?)
}

fn read_record(input: &mut Input) -> io::Result<[u64; 4]> {
    let mut words = [[0; 4]; 4];
    input.read_exact(words.as_flattened_mut())?;
    Ok(words.map(|word| u32::from_be_bytes(word).into()))
}

fn describe(metadata: &PackageMetadata, package: &mut Package) -> Result<(), rpm::Error> {
    let all = |listed: Vec<_>| texts(listed).map(|text| Dependency::of_rpm(&text)).collect();
    let plain = |listed: Vec<_>| texts(listed).map(|text| Requirement::parse(&text)).collect();
    package.format = Format::Rpm;
    package.name = metadata.get_name()?.to_owned();
    let epoch = metadata.get_epoch().map(|epoch| format!("{epoch}:")).unwrap_or_default();
    package.version = format!("{epoch}{}-{}", metadata.get_version()?, metadata.get_release()?);
    package.architecture = metadata.get_arch()?.to_owned();
    package.relations.requires = all(metadata.get_requires()?);
    package.relations.recommends = all(metadata.get_recommends()?);
    package.relations.supplements = all(metadata.get_supplements()?);
    package.relations.provides = plain(metadata.get_provides()?);
    package.relations.conflicts = all(metadata.get_conflicts()?);
    package.relations.obsoletes = plain(metadata.get_obsoletes()?);
    let scripts = [metadata.get_post_install_script(), metadata.get_post_trans_script()];
    package.scripts =
        scripts.into_iter().flatten().map(|it| Script { text: it.script, argument: "1" }).collect();
    Ok(())
}

/// Each dependency as a spec writes it, except those on features of rpm itself.
fn texts(listed: Vec<rpm::Dependency>) -> impl Iterator<Item = String> {
    let signs = [
        (DependencyFlags::LESS, "<"),
        (DependencyFlags::GREATER, ">"),
        (DependencyFlags::EQUAL, "="),
    ];
    let own = listed
        .into_iter()
        .filter(|it| !it.name.starts_with("rpmlib(") && !it.name.starts_with("rtld("));
    own.map(move |rpm::Dependency { name, flags, version }| {
        let operator: String =
            signs.iter().filter(|it| flags.contains(it.0)).map(|it| it.1).collect();
        format!("{name} {operator} {version}").trim_end().to_owned()
    })
}

/// Adds every entry except the contents of regular files. A `%ghost` link is one that ldconfig or a
/// script makes.
fn list(metadata: &PackageMetadata, sink: &mut Sink) -> ReadResult<Vec<HeaderEntry>> {
    let inodes = metadata.header.get_entry_data_as_u32_array(IndexTag::RPMTAG_FILEINODES);
    let inodes = inodes.unwrap_or_default();
    let mut listing = Vec::new();
    for (index, entry) in metadata.get_file_entries().map_err(corrupt)?.iter().enumerate() {
        let path = normalise(&entry.path().to_string_lossy())?;
        let mode = entry.permissions().into();
        let (mut size, mut inode) = (entry.size() as u64, None);
        match entry.file_type() {
            FileType::Regular if entry.flags().contains(FileFlags::GHOST) => {}
            FileType::Regular => {
                inode = Some(inodes.get(index).copied().unwrap_or(index as u32));
                sink.add(&path, mode, Kind::Special)?;
            }
            FileType::SymbolicLink => {
                sink.add(&path, mode, Kind::Link(entry.linkto().unwrap_or_default().into()))?;
            }
            other => {
                size = 0;
                let kind = if other == FileType::Dir { Kind::Folder } else { Kind::Special };
                sink.add(&path, mode, kind)?;
            }
        }
        if size > SIZE_LIMIT {
            return Err(too_large());
        }
        listing.push(HeaderEntry { path, mode, size, inode });
    }
    Ok(listing)
}

fn read_payload(cpio: &mut impl BufRead, listing: &[HeaderEntry], sink: &mut Sink) -> ReadResult {
    let by_path: HashMap<_, _> = listing.iter().map(|it| (it.path.as_str(), it)).collect();
    let mut names: HashMap<u32, Vec<&HeaderEntry>> = HashMap::new();
    for listed in listing {
        listed.inode.inspect(|inode| names.entry(*inode).or_default().push(listed));
    }
    let mut seen: HashMap<u32, usize> = HashMap::new();
    while let Some(header) = read_cpio_header(cpio)? {
        let (listed, stated_size) = match &header {
            CpioHeader::Named { path, size } => (by_path.get(path.as_str()).copied(), Some(*size)),
            CpioHeader::Indexed(index) => (listing.get(*index), None),
        };
        let listed = listed.ok_or(corrupt("the payload has a file that the header lacks"))?;
        let Some(inode) = listed.inode else {
            skip(cpio, stated_size.unwrap_or(listed.size).next_multiple_of(4))?;
            continue;
        };
        // For hard links, the content comes with the last of the file's names.
        let count = seen.entry(inode).or_default();
        *count += 1;
        let Some(all) = names.get(&inode).filter(|all| all.len() == *count) else { continue };
        let size = stated_size.unwrap_or(listed.size);
        let kind = sink.file(&listed.path, listed.mode, size, &mut *cpio)?;
        skip(cpio, size.next_multiple_of(4) - size)?;
        for other in all.iter().filter(|other| other.path != listed.path) {
            sink.add(&other.path, other.mode, kind.clone())?;
        }
        names.remove(&inode);
    }
    if names.is_empty() { Ok(()) } else { Err(corrupt("the payload lacks a file of the header")) }
}

enum CpioHeader {
    Named {
        path: String,
        size: u64,
    },
    /// The form of RPM 6 and of large files, which holds only a position in the header's list.
    Indexed(usize),
}

/// `None` at the archive's end.
fn read_cpio_header(cpio: &mut impl Read) -> ReadResult<Option<CpioHeader>> {
    let number = |digits: &[u8]| u64::from_str_radix(&String::from_utf8_lossy(digits), 16);
    let mut header = [0; 110];
    cpio.read_exact(&mut header[..16])?;
    match &header[..6] {
        b"07070X" => {
            return Ok(Some(
                CpioHeader::Indexed(number(&header[6..14]).map_err(corrupt)? as usize),
            ));
        }
        b"070701" | b"070702" => cpio.read_exact(&mut header[16..])?,
        _ => return Err(corrupt("the payload is not a cpio archive")),
    }
    let size = number(&header[54..62]).map_err(corrupt)?;
    let name_size = number(&header[94..102]).map_err(corrupt)?.min(8192);
    let mut name = vec![0; (110 + name_size as usize).next_multiple_of(4) - 110];
    cpio.read_exact(&mut name)?;
    match String::from_utf8_lossy(&name).trim_end_matches('\0') {
        "TRAILER!!!" => Ok(None),
        name => Ok(Some(CpioHeader::Named { path: normalise(name)?, size })),
    }
}

fn skip(cpio: &mut impl Read, length: u64) -> io::Result<u64> {
    io::copy(&mut cpio.take(length), &mut io::sink())
}
