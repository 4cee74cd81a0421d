//! JSON files that start with a checksum, so that damage to them is noticed.

use std::io;

use camino::Utf8Path;
use serde::Serialize;
use serde::de::DeserializeOwned;
use warpcheck_core::support::{digest, files};

/// `None` if the file is absent or damaged.
pub fn read<T: DeserializeOwned>(path: &Utf8Path) -> Option<T> {
    let text = std::fs::read_to_string(path).ok()?;
    let (checksum, json) = text.split_once('\n')?;
    (checksum == digest::of_bytes(json)).then(|| serde_json::from_str(json).ok())?
}

pub fn write(path: &Utf8Path, value: &impl Serialize) -> io::Result<()> {
    let json = serde_json::to_string(value)?;
    files::replace(path, format!("{}\n{json}", digest::of_bytes(&json)))
}
