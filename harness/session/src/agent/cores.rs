//! Moves cores between the harness and the debugger's working folder.

use std::io;
use std::path::Path;

use crate::scenario::Source;
use crate::stops::{CORE_FILE, PackedCore};

/// A core that warpcheck asked for is removed at once, since it may be large.
pub fn pack(folder: &Path, file: &str, removes: bool) -> io::Result<PackedCore> {
    let path = folder.join(file);
    let packed = PackedCore::of_file(&path);
    if removes {
        fs_err::remove_file(&path).ok();
    }
    packed
}

pub fn unpack(folder: &Path, core: &PackedCore, sources: &[Source]) -> io::Result<()> {
    for source in sources {
        fs_err::write(folder.join(&source.name), &source.text)?;
    }
    core.unpack(&folder.join(CORE_FILE))
}
