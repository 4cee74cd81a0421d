//! Refuses a file that a later release has written. Each stored file carries a `format`.

use serde::Deserialize;

#[derive(Debug, thiserror::Error)]
#[error("this format is newer ({found}, and this warpcheck reads {newest}); upgrade warpcheck")]
pub struct Newer {
    found: u32,
    newest: u32,
}

/// All that is read of a file before its format is known.
#[derive(Deserialize)]
pub struct Header {
    pub format: u32,
}

pub fn check(found: u32, newest: u32) -> Result<(), Newer> {
    if found > newest { Err(Newer { found, newest }) } else { Ok(()) }
}

/// Text that names no format passes, since parsing it in full gives the better message.
pub fn check_json(json: &[u8], newest: u32) -> Result<(), Newer> {
    serde_json::from_slice(json).map_or(Ok(()), |Header { format }| check(format, newest))
}
