//! SHA-256 digests in hexadecimal. They identify everything that is cached or compared by content.

use std::io::{self, BufRead, BufReader};
use std::path::Path;

use serde::Serialize;
use sha2::{Digest, Sha256};

pub fn of_bytes(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes))
}

pub fn of_file(path: impl AsRef<Path>) -> io::Result<String> {
    of_reader(fs_err::File::open(path.as_ref())?)
}

pub fn of_reader(reader: impl io::Read) -> io::Result<String> {
    let mut reader = BufReader::with_capacity(1 << 18, reader);
    let mut hasher = Sha256::new();
    loop {
        let chunk = reader.fill_buf()?;
        if chunk.is_empty() {
            return Ok(hex::encode(hasher.finalize()));
        }
        hasher.update(chunk);
        let length = chunk.len();
        reader.consume(length);
    }
}

/// The digest of a value's JSON.
pub fn of_value(value: &impl Serialize) -> String {
    of_bytes(serde_json::to_vec(value).expect("keys are plain data"))
}

/// A text whose digest is wanted again and again while it grows.
#[derive(Clone, Default)]
pub struct Growing(Sha256);

impl Growing {
    pub fn push(&mut self, text: &str) {
        self.0.update(text);
    }

    /// The digest of the text so far with `end` after it.
    pub fn ended_by(&self, end: &str) -> String {
        hex::encode(self.0.clone().chain_update(end).finalize())
    }
}

/// The start of a digest, which is long enough for a message or a file name.
pub fn short(digest: &str) -> &str {
    digest.get(..12).unwrap_or(digest)
}
