//! What the processes of a project's build used, by the notes that `opened.c` makes in each of them.

use std::collections::BTreeSet;

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use object::elf::{FileHeader64, PT_INTERP};
use object::read::elf::{FileHeader, ProgramHeader};
use object::{Endianness, ReadCache};

use super::Inputs;

/// Their files tell of the machine's state, which differs at each reading.
const VIRTUAL: [&str; 3] = ["/proc", "/sys", "/dev"];

/// `is_outside` says whether a path is one that the build's key does not stand for.
pub fn inputs(notes: &[u8], is_outside: impl Fn(&Utf8Path) -> bool) -> Inputs {
    let notes: BTreeSet<_> = notes.split(|byte| *byte == 0).collect();
    let mut inputs = Inputs { is_incomplete: notes.len() < 2, ..Inputs::default() };
    let mut written = BTreeSet::new();
    for (letter, path) in notes.into_iter().filter_map(<[u8]>::split_first) {
        let Ok(path) = str::from_utf8(path) else {
            inputs.is_incomplete |= *letter == b'r';
            continue;
        };
        let path = source_of(path.as_ref());
        let is_virtual = VIRTUAL.iter().any(|folder| path.starts_with(folder));
        // The references that git has read stand for its objects, which can take gigabytes.
        if is_virtual || path.as_str().contains(".git/objects") || !is_outside(&path) {
            continue;
        }
        inputs.is_incomplete |= *letter == b'x' && is_static(&path);
        let set = match letter {
            b'w' => &mut written,
            b'l' => &mut inputs.listed,
            // It was read, or was started as a program.
            b'r' | b'x' if path.is_file() => &mut inputs.files,
            // It was looked up, and was absent or present.
            _ => &mut inputs.looked_up,
        };
        set.insert(path);
    }
    // A log or a cache of the build's own changes with each build.
    inputs.files.retain(|file| !written.contains(file));
    inputs.looked_up.retain(|path| !written.contains(path) && !inputs.files.contains(path));
    inputs
}

/// Python reads a module's bytecode in place of its source, of which it only checks the age.
fn source_of(path: &Utf8Path) -> Utf8PathBuf {
    let cache = path.parent().filter(|folder| folder.ends_with("__pycache__"));
    match cache.zip(path.file_name().and_then(|name| name.split('.').next())) {
        Some((cache, module)) => cache.with_file_name(format!("{module}.py")),
        None => path.components().collect(),
    }
}

/// Such a program loads no library, so nothing notes what it reads.
fn is_static(program: &Utf8Path) -> bool {
    let has_loader = || {
        let data = &ReadCache::new(std::fs::File::open(program).ok()?);
        let header = FileHeader64::<Endianness>::parse(data).ok()?;
        let endian = header.endian().ok()?;
        let segments = header.program_headers(endian, data).ok()?;
        Some(segments.iter().map(|segment| segment.p_type(endian)).contains(&PT_INTERP))
    };
    // The loader and ldconfig are static, and build tools ask them about the system's libraries.
    let is_of_glibc = program
        .file_name()
        .is_some_and(|name| name.starts_with("ld-linux") || name.starts_with("ldconfig"));
    !is_of_glibc && has_loader() == Some(false)
}
