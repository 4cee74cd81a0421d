//! Decompresses on one thread while another thread reads the result.

use std::io::{self, BufRead, Read};
use std::sync::mpsc::{self, Receiver, SyncSender};

use liblzma::bufread::XzDecoder;
use liblzma::stream::{MtStreamBuilder, Stream};
use warpcheck_core::support::interrupt;

use super::sink::{ReadResult, SIZE_LIMIT, too_large};

/// A package's file.
pub type Input = io::BufReader<std::fs::File>;

pub const CHUNK: usize = 256 << 10;
/// xz uses fewer threads if it would otherwise need more memory than this.
const XZ_THREADS_MEMORY: u64 = 150 << 20;
/// The hard memory limit for xz: four times what `xz -9` needs.
const XZ_MEMORY: u64 = 260 << 20;

#[derive(Clone, Copy)]
enum Compression {
    Gzip,
    Xz,
    Lzma,
    Zstd,
    Bzip2,
    Lz4,
}

fn compression(start: &[u8]) -> Option<Compression> {
    Some(match start {
        [0x1f, 0x8b, ..] => Compression::Gzip,
        [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => Compression::Xz,
        [0x5d, 0, 0, ..] => Compression::Lzma,
        [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Compression::Zstd,
        [b'B', b'Z', b'h', b'1'..=b'9', ..] => Compression::Bzip2,
        [0x04, 0x22, 0x4d, 0x18, ..] | [0x02, 0x21, 0x4c, 0x18, ..] => Compression::Lz4,
        _ => return None,
    })
}

pub fn is_tar(start: &[u8]) -> bool {
    start.get(257..262) == Some(b"ustar")
}

/// Whether these first bytes are those of a tar archive or of a compressed stream.
pub fn is_archive(start: &[u8]) -> bool {
    is_tar(start) || compression(start).is_some()
}

/// Passes the decompressed bytes of `source` to `consume`. The source need not be compressed. It is
/// read to its end, because that is where the checksums are.
pub fn unpack<T: Send>(
    source: impl BufRead,
    consume: impl FnOnce(&mut Chunks) -> ReadResult<T> + Send,
) -> ReadResult<T> {
    let decoder = decoder(source)?;
    let (sender, receiver) = mpsc::sync_channel(8);
    std::thread::scope(|scope| {
        let consumer = scope.spawn(move || -> ReadResult<T> {
            let mut chunks = Chunks { receiver, chunk: Vec::new(), at: 0 };
            let value = consume(&mut chunks)?;
            chunks.receiver.iter().for_each(drop);
            Ok(value)
        });
        let produced = produce(decoder, sender);
        let consumed = consumer.join().expect("reading an archive does not panic");
        produced.and(consumed)
    })
}

fn produce(mut decoder: impl Read, sender: SyncSender<Vec<u8>>) -> ReadResult {
    let mut total = 0;
    loop {
        interrupt::check()?;
        let mut chunk = vec![0; CHUNK];
        let mut filled = 0;
        while filled < CHUNK {
            match decoder.read(&mut chunk[filled..])? {
                0 => break,
                length => filled += length,
            }
        }
        chunk.truncate(filled);
        total += filled as u64;
        if total > SIZE_LIMIT {
            return Err(too_large());
        }
        // If the consumer has stopped, it reports its own error.
        if sender.send(chunk).is_err() || filled < CHUNK {
            return Ok(());
        }
    }
}

fn decoder<'a>(mut source: impl BufRead + 'a) -> io::Result<Box<dyn Read + 'a>> {
    let mut start = Vec::new();
    source.by_ref().take(512).read_to_end(&mut start)?;
    let compression = compression(&start).filter(|_| !is_tar(&start));
    let source = io::Cursor::new(start).chain(source);
    Ok(match compression {
        None => Box::new(source),
        Some(Compression::Gzip) => Box::new(flate2::bufread::MultiGzDecoder::new(source)),
        Some(Compression::Xz) => Box::new(XzStreams(Some(xz_decoder(source)?))),
        Some(Compression::Lzma) => {
            Box::new(XzDecoder::new_stream(source, Stream::new_lzma_decoder(XZ_MEMORY)?))
        }
        Some(Compression::Zstd) => Box::new(zstd::Decoder::with_buffer(source)?),
        Some(Compression::Bzip2) => Box::new(bzip2::bufread::MultiBzDecoder::new(source)),
        Some(Compression::Lz4) => Box::new(lz4_flex::frame::FrameDecoder::new(source)),
    })
}

fn xz_decoder<R: BufRead>(source: R) -> io::Result<XzDecoder<R>> {
    let threads = std::thread::available_parallelism().map_or(1, |count| count.get() as u32);
    let mut builder = MtStreamBuilder::new();
    builder.threads(threads).memlimit_threading(XZ_THREADS_MEMORY).memlimit_stop(XZ_MEMORY);
    Ok(XzDecoder::new_stream(source, builder.decoder()?))
}

/// Decodes concatenated xz streams, which the threaded decoder does not do by itself.
struct XzStreams<R>(Option<XzDecoder<R>>);

impl<R: BufRead> Read for XzStreams<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(mut decoder) = self.0.take() {
            let length = decoder.read(buffer)?;
            if length > 0 {
                self.0 = Some(decoder);
                return Ok(length);
            }
            let mut source = decoder.into_inner();
            while source.fill_buf()?.first() == Some(&0) {
                source.consume(1);
            }
            if !source.fill_buf()?.is_empty() {
                self.0 = Some(xz_decoder(source)?);
            }
        }
        Ok(0)
    }
}

/// The decompressed bytes. Each chunk but the last is full.
pub struct Chunks {
    receiver: Receiver<Vec<u8>>,
    chunk: Vec<u8>,
    at: usize,
}

impl BufRead for Chunks {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.at == self.chunk.len() {
            (self.chunk, self.at) = (self.receiver.recv().unwrap_or_default(), 0);
        }
        Ok(&self.chunk[self.at..])
    }

    fn consume(&mut self, amount: usize) {
        self.at += amount;
    }
}

impl Read for Chunks {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.fill_buf()?.read(buffer)?;
        self.consume(length);
        Ok(length)
    }
}
