//! Removes the debug information from a library. The debug information of conda's libstdc++ would
//! make up half of a small bundle.

use std::io;
use std::mem::offset_of;

use camino::Utf8Path;
use object::elf::SectionHeader64;
use object::read::elf::{ElfFile64, FileHeader};
use object::{Endianness, Object, ObjectSection};

type Header = SectionHeader64<Endianness>;

/// Fills each debug section with zeros, so that no other section moves. The zeros take no space
/// once they are compressed. A library that does not exist is not an error.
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
