//! The engine's async streams as plain readers and writers, and the reverse.

use std::fs::File;
use std::io::{self, Read, Write};
use std::pin::Pin;

use bollard::container::LogOutput;
use bytes::{Buf, Bytes};
use futures_util::{Stream, StreamExt};
use tokio::io::{AsyncWrite, AsyncWriteExt};

use crate::runtime::runtime;

type Frames = Pin<Box<dyn Stream<Item = Result<LogOutput, bollard::errors::Error>> + Send>>;

pub struct Input(pub Pin<Box<dyn AsyncWrite + Send>>);

impl Write for Input {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = runtime().block_on(self.0.write(bytes))?;
        self.flush().map(|()| written)
    }

    fn flush(&mut self) -> io::Result<()> {
        runtime().block_on(self.0.flush())
    }
}

/// A container's output. Frames are chunks, not lines.
pub struct Output {
    pub frames: Frames,
    pub unread: Bytes,
}

impl Read for Output {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.unread.is_empty() {
            match runtime().block_on(self.frames.next()) {
                Some(frame) => self.unread = frame.map_err(io::Error::other)?.into_bytes(),
                None => return Ok(0),
            }
        }
        (&mut self.unread).reader().read(buffer)
    }
}

/// An archive as the body of a request. It waits in a file, since it may have gigabytes.
pub fn archive(
    write: impl FnOnce(&mut File) -> io::Result<()>,
) -> io::Result<impl Stream<Item = io::Result<Bytes>> + Send + 'static> {
    let mut file = tempfile::tempfile()?;
    write(&mut file)?;
    io::Seek::rewind(&mut file)?;
    Ok(futures_util::stream::iter(std::iter::from_fn(move || {
        let mut chunk = Vec::new();
        let length = (&file).take(1 << 20).read_to_end(&mut chunk);
        length.map(|length| (length > 0).then(|| chunk.into())).transpose()
    })))
}
