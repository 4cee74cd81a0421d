//! The device code that nvcc embeds in a program.
//!
//! The `.nv_fatbin` section holds a container for each source file, and a container holds an
//! image for each architecture. NVIDIA does not document the headers.

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::LazyLock;

use object::{Object, ObjectSection, ReadCache};
use regex::bytes::Regex;

use super::Arch;

const MAGIC: u64 = 0xBA55_ED50;
const CONTAINER_HEADER: u64 = 16;
const IMAGE_HEADER: u64 = 64;
const PTX: u64 = 1;
const CUBIN: u64 = 2;
/// The flags of a compressed image: LZ4 up to CUDA 12, zstd by default from 13.
const LZ4: u64 = 0x2000;
const ZSTD: u64 = 0x8000;
/// The largest size that one image may have once it is decompressed.
const IMAGE_LIMIT: u64 = 1 << 30;

/// One cubin or PTX text.
#[derive(Clone, Debug, PartialEq)]
pub struct DeviceCode {
    pub arch: Arch,
    pub is_ptx: bool,
    /// Whether it holds any kernel or device function. nvcc adds images that hold none.
    pub has_code: bool,
    /// Whether it has the variables and types of `-G`. `-lineinfo` does not count.
    pub has_debug_info: bool,
}

impl DeviceCode {
    pub fn runs_on(&self, gpu: Arch) -> bool {
        if self.is_ptx { self.arch.ptx_runs_on(gpu) } else { self.arch.runs_on(gpu) }
    }
}

/// Every image in a program or library; none if it has no device code.
/// A file that is not ELF, or whose device code is damaged, gives `InvalidData`.
pub fn read(path: impl AsRef<Path>) -> io::Result<Vec<DeviceCode>> {
    let path = path.as_ref();
    let file = File::from(fs_err::File::open(path)?);
    images(&file)
        .map_err(|error| io::Error::new(error.kind(), format!("{}: {error}", path.display())))
}

fn images(file: &File) -> io::Result<Vec<DeviceCode>> {
    let data = ReadCache::new(file);
    let elf = object::File::parse(&data).map_err(invalid)?;
    // Objects built with -rdc have only the second section, until they are linked.
    let section = [".nv_fatbin", "__nv_relfatbin"].iter().find_map(|s| elf.section_by_name(s));
    let Some((start, length)) = section.and_then(|section| section.file_range()) else {
        return Ok(Vec::new());
    };
    let mut section = Span { file, start: 0, length: file.metadata()?.len() };
    section.skip(start)?;
    containers(section.take(length)?)
}

fn containers(mut section: Span) -> io::Result<Vec<DeviceCode>> {
    let mut found = Vec::new();
    while section.length >= CONTAINER_HEADER {
        let header = section.peek(CONTAINER_HEADER)?;
        match number(&header[..4]) {
            // Padding between containers.
            0 => section.skip(4)?,
            MAGIC => {
                section.skip(number(&header[6..8]).max(CONTAINER_HEADER))?;
                let mut container = section.take(number(&header[8..16]))?;
                while container.length > 0 {
                    found.extend(next_image(&mut container)?);
                }
            }
            _ => return Err(invalid("the device code has a header of an unknown kind")),
        }
    }
    Ok(found)
}

/// `None` for an image that no GPU runs, such as the input of link-time optimisation.
fn next_image(container: &mut Span) -> io::Result<Option<DeviceCode>> {
    let header = container.peek(IMAGE_HEADER)?;
    container.skip(number(&header[4..8]).max(IMAGE_HEADER))?;
    let payload = container.take(number(&header[8..16]))?;
    let kind = number(&header[..2]);
    if kind != PTX && kind != CUBIN {
        return Ok(None);
    }
    let image = decompress(&header, &payload)?;
    let is_ptx = kind == PTX;
    let (has_code, has_debug_info) =
        if is_ptx { inspect_ptx(&image) } else { inspect_cubin(&image)? };
    let arch = Arch(number(&header[28..32]) as u32);
    Ok(Some(DeviceCode { arch, is_ptx, has_code, has_debug_info }))
}

fn decompress(header: &[u8], payload: &Span) -> io::Result<Vec<u8>> {
    let flags = number(&header[40..48]);
    if flags & (LZ4 | ZSTD) == 0 {
        return payload.peek(payload.length);
    }
    let packed = payload.peek(number(&header[16..20]))?;
    let size = within_limit(number(&header[56..64]))?;
    if flags & LZ4 != 0 {
        // LZ4 compresses by a factor of 255 at most, so a wrong size cannot cost much memory.
        return lz4_flex::decompress(&packed, size.min(packed.len() * 255)).map_err(invalid);
    }
    let mut image = Vec::new();
    let decoder = zstd::Decoder::new(&packed[..])?.single_frame();
    decoder.take(size as u64).read_to_end(&mut image).map_err(invalid)?;
    Ok(image)
}

/// Whether there is code, and whether there is debug information.
fn inspect_ptx(text: &[u8]) -> (bool, bool) {
    static CODE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?m-u)^\s*(\.(visible|weak)\s+)?\.(entry|func)\b").expect("a constant pattern")
    });
    static DEBUG: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?m-u)^\s*\.target\s.*\bdebug\b").expect("a constant pattern")
    });
    (CODE.is_match(text), DEBUG.is_match(text))
}

fn inspect_cubin(image: &[u8]) -> io::Result<(bool, bool)> {
    let cubin = object::File::parse(image).map_err(invalid)?;
    let has = |prefix| {
        let mut filled = cubin.sections().filter(|section| section.size() > 0);
        filled.any(|section| section.name().is_ok_and(|name| name.starts_with(prefix)))
    };
    Ok((has(".text."), has(".debug_info")))
}

/// A part of the file. Libraries hold gigabytes of device code, so one image is read at a time.
struct Span<'a> {
    file: &'a File,
    start: u64,
    length: u64,
}

impl Span<'_> {
    /// Splits off the first bytes.
    fn take(&mut self, length: u64) -> io::Result<Self> {
        let front = Self { length, ..*self };
        self.skip(length)?;
        Ok(front)
    }

    fn skip(&mut self, length: u64) -> io::Result<()> {
        self.length = self.length.checked_sub(length).ok_or_else(truncated)?;
        self.start += length;
        Ok(())
    }

    fn peek(&self, length: u64) -> io::Result<Vec<u8>> {
        if length > self.length {
            return Err(truncated());
        }
        let mut bytes = vec![0; within_limit(length)?];
        self.file.read_exact_at(&mut bytes, self.start)?;
        Ok(bytes)
    }
}

fn number(little_endian: &[u8]) -> u64 {
    little_endian.iter().rev().fold(0, |number, byte| number << 8 | u64::from(*byte))
}

fn within_limit(size: u64) -> io::Result<usize> {
    if size > IMAGE_LIMIT {
        return Err(invalid("an image of device code is larger than the limit of 1 GiB"));
    }
    Ok(size as usize)
}

fn truncated() -> io::Error {
    invalid("the device code is truncated")
}

fn invalid(why: impl ToString) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, why.to_string())
}
