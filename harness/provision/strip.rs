//! Takes the debug information out of a library. That of conda's libstdc++ would be half of a
//! small bundle.

use std::io;
use std::mem::offset_of;

use camino::Utf8Path;
use object::elf::SectionHeader64;
use object::read::elf::{ElfFile64, FileHeader};
use object::{Endianness, Object, ObjectSection};

type Header = SectionHeader64<Endianness>;

/// Empties each debug section where it lies, so that nothing else moves: zeros cost nothing once
/// compressed. A library that does not exist is no error.
pub fn debug_info(library: &Utf8Path) -> io::Result<()> {
    if !library.exists() {
        return Ok(());
    }
    let original = fs_err::read(library)?;
    let elf = ElfFile64::<Endianness>::parse(&*original).map_err(io::Error::other)?;
    let table = elf.elf_header().e_shoff(elf.endian()) as usize;
    let mut stripped = original.clone();
    let mut clear = |start: usize, length: usize| {
        stripped.iter_mut().skip(start).take(length).for_each(|byte| *byte = 0);
    };
    for section in elf.sections() {
        if let Some((start, length)) = section.file_range()
            && section.name().is_ok_and(|name| name.starts_with(".debug_"))
        {
            clear(start as usize, length as usize);
            let header = table + section.index().0 * size_of::<Header>();
            clear(header + offset_of!(Header, sh_size), size_of::<u64>());
        }
    }
    fs_err::write(library, stripped)
}
