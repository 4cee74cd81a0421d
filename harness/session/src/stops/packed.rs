//! A core dump in the form in which it travels and is stored: scrubbed, without its runs of zeros,
//! and compressed.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::fs::FileExt;
use std::path::Path;

use serde::{Deserialize, Serialize};
use zstd::stream::{Decoder, Encoder};

use super::scrub;

/// The most bytes that a core may have, its zeros included.
pub const CORE_LIMIT: u64 = 2 << 30;
/// The most bytes that it may have once it is packed.
pub const PACKED_LIMIT: usize = 64 << 20;

/// A block of this size is left out if it holds only zeros.
const BLOCK: usize = 512;
const CHUNK: usize = 1 << 20;
/// Only a core whose pieces have at most this many bytes is compressed against another.
const SMALL_CORE: u64 = 4 << 20;
/// A window of this many bits reaches over a small core and its base.
const WINDOW_BITS: u32 = 23;
const QUICK_LEVEL: i32 = 3;
const THOROUGH_LEVEL: i32 = 19;

/// `frame` is one zstd frame of pieces. Each piece is an offset in the core (8 bytes), a length (4
/// bytes) and that many bytes. Between the pieces the core has zeros.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PackedCore {
    pub(super) length: u64,
    #[serde(with = "hex")]
    pub(super) frame: Vec<u8>,
    /// The frame of a like core, whose pieces this one's frame refers to. It is empty if there is none.
    #[serde(with = "hex")]
    pub(super) base: Vec<u8>,
}

impl PackedCore {
    /// Packs and scrubs the core at `path`, and leaves that file as it is.
    pub fn of_file(path: &Path) -> io::Result<Self> {
        let core = File::from(fs_err::File::open(path)?);
        let length = core.metadata()?.len();
        check_length(length)?;
        let patches = scrub::patches(&core)?;
        let mut encoder = Encoder::new(Vec::new(), QUICK_LEVEL)?;
        let mut buffer = vec![0; CHUNK];
        for offset in (0..length).step_by(CHUNK) {
            let chunk = &mut buffer[..CHUNK.min((length - offset) as usize)];
            core.read_exact_at(chunk, offset)?;
            patches.iter().for_each(|patch| patch.apply(offset, chunk));
            write_pieces(&mut encoder, offset, chunk)?;
            check_packed_size(encoder.get_ref().len())?;
        }
        let frame = encoder.finish()?;
        check_packed_size(frame.len())?;
        Ok(Self { length, frame, base: Vec::new() })
    }

    /// Writes the core as a sparse file.
    pub fn unpack(&self, path: &Path) -> io::Result<()> {
        check_length(self.length)?;
        let base = self.base_pieces()?;
        let mut pieces = BufReader::new(decoder(&self.frame, &base)?);
        let core = File::from(fs_err::File::create(path)?);
        core.set_len(self.length)?;
        let (mut bytes, mut written_to) = (Vec::new(), 0);
        while !pieces.fill_buf()?.is_empty() {
            let offset = u64::from_le_bytes(read_array(&mut pieces)?);
            let size = u32::from_le_bytes(read_array(&mut pieces)?) as usize;
            let end = offset.saturating_add(size as u64);
            if offset < written_to || !(1..=CHUNK).contains(&size) || end > self.length {
                return Err(invalid("a piece of the core dump lies outside it"));
            }
            bytes.resize(size, 0);
            pieces.read_exact(&mut bytes)?;
            core.write_all_at(&bytes, offset)?;
            written_to = end;
        }
        Ok(())
    }

    /// The same core, compressed thoroughly against `base`, which must be small and have no base of
    /// its own. Two stops in one program differ in a few hundred bytes. A large core gives `None`.
    pub(super) fn recompressed(&self, base: Option<&Self>) -> io::Result<Option<Self>> {
        let Some(pieces) = small_pieces(&self.frame, &self.base_pieces()?)? else {
            return Ok(None);
        };
        let base = base.map(|base| base.frame.clone()).unwrap_or_default();
        let mut packed = Self { length: self.length, frame: Vec::new(), base };
        let prefix = packed.base_pieces()?;
        let mut encoder = Encoder::with_ref_prefix(Vec::new(), THOROUGH_LEVEL, &prefix)?;
        encoder.set_pledged_src_size(Some(pieces.len() as u64))?;
        encoder.write_all(&pieces)?;
        packed.frame = encoder.finish()?;
        Ok(Some(packed))
    }

    fn base_pieces(&self) -> io::Result<Vec<u8>> {
        if self.base.is_empty() {
            return Ok(Vec::new());
        }
        small_pieces(&self.base, &[])?.ok_or_else(|| invalid("the core dump's base is too large"))
    }
}

pub(super) fn check_length(length: u64) -> io::Result<()> {
    if length > CORE_LIMIT {
        return Err(invalid("a core dump is larger than the limit of 2 GiB"));
    }
    Ok(())
}

pub(super) fn check_packed_size(size: usize) -> io::Result<()> {
    if size > PACKED_LIMIT {
        return Err(invalid("a core dump, once packed, is larger than the limit of 64 MiB"));
    }
    Ok(())
}

fn invalid(why: &str) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, why)
}

fn decoder<'a>(frame: &'a [u8], prefix: &'a [u8]) -> io::Result<impl Read + 'a> {
    let mut decoder = Decoder::with_ref_prefix(frame, prefix)?.single_frame();
    decoder.window_log_max(WINDOW_BITS)?;
    Ok(decoder)
}

fn small_pieces(frame: &[u8], prefix: &[u8]) -> io::Result<Option<Vec<u8>>> {
    let mut pieces = Vec::new();
    decoder(frame, prefix)?.take(SMALL_CORE + 1).read_to_end(&mut pieces)?;
    Ok((pieces.len() as u64 <= SMALL_CORE).then_some(pieces))
}

fn read_array<const N: usize>(reader: &mut impl Read) -> io::Result<[u8; N]> {
    let mut array = [0; N];
    reader.read_exact(&mut array).map(|()| array)
}

/// Writes each run of blocks of `chunk` that are not all zeros.
fn write_pieces(to: &mut impl Write, offset: u64, chunk: &[u8]) -> io::Result<()> {
    let has_data: Vec<_> =
        chunk.chunks(BLOCK).map(|block| *block != [0; BLOCK][..block.len()]).collect();
    let mut start = 0;
    for run in has_data.chunk_by(|one, next| one == next) {
        let end = chunk.len().min(start + run.len() * BLOCK);
        if run[0] {
            to.write_all(&(offset + start as u64).to_le_bytes())?;
            to.write_all(&((end - start) as u32).to_le_bytes())?;
            to.write_all(&chunk[start..end])?;
        }
        start = end;
    }
    Ok(())
}
