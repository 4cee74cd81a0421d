//! Recognises, by its structure, an ELF file that patchelf broke while it made room for a run path.
//!
//! Most files survive patchelf, so its traces alone prove nothing. Each rule also finds the access
//! that now goes wrong.

use std::fmt::{self, Display};
use std::ops::Range;
use std::path::Path;

use object::elf::{self, FileHeader64, ProgramHeader64, SectionHeader64};
use object::read::elf::{Dyn, FileHeader, ProgramHeader, Rela, SectionHeader, SectionTable};
use object::{Endianness, ReadCache, ReadRef};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The smallest page of any supported system. What shares a page of this size shares a larger one.
const PAGE_SIZE: u64 = 4096;

/// What patchelf did to a file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Damage {
    /// It moved a section of data to the end of the file, and the code still reads the old place.
    MovedSection { section: String },
    /// It extended the dynamic section into a page that a later segment maps read-only.
    ReadOnlyDynamicSection { address: u64 },
}

impl Damage {
    /// `None` also for a file that cannot be read as 64-bit ELF, which other checks report.
    pub fn of(path: impl AsRef<Path>) -> Option<Self> {
        let data = ReadCache::new(std::fs::File::open(path).ok()?);
        let layout = Layout::parse(&data).ok()?;
        layout.moved_section().or_else(|| layout.read_only_dynamic_section())
    }
}

impl Display for Damage {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::MovedSection { section } => write!(
                f,
                "patchelf moved the section {section} and overwrote its old place, which the code \
                 still reads"
            ),
            Self::ReadOnlyDynamicSection { address } => write!(
                f,
                "patchelf extended the dynamic section into a read-only page, so the loader \
                 crashes as it writes to {address:#x}"
            ),
        }
    }
}

type Header = FileHeader64<Endianness>;
type Section = SectionHeader64<Endianness>;
type Segment = ProgramHeader64<Endianness>;

struct Layout<'a, Data: ReadRef<'a>> {
    data: Data,
    endian: Endianness,
    header: &'a Header,
    segments: &'a [Segment],
    sections: SectionTable<'a, Header, Data>,
}

impl<'a, Data: ReadRef<'a>> Layout<'a, Data> {
    fn parse(data: Data) -> object::Result<Self> {
        let header = Header::parse(data)?;
        let endian = header.endian()?;
        let segments = header.program_headers(endian, data)?;
        Ok(Self { data, endian, header, segments, sections: header.sections(endian, data)? })
    }

    fn loads(&self) -> impl DoubleEndedIterator<Item = &'a Segment> {
        self.segments.iter().filter(|segment| segment.p_type(self.endian) == elf::PT_LOAD)
    }

    fn loaded_sections(&self) -> impl Iterator<Item = &'a Section> {
        self.sections.iter().filter(|it| it.sh_flags(self.endian).contains(elf::SHF_ALLOC))
    }

    fn addresses(&self, segment: &Segment) -> Range<u64> {
        let start = segment.p_vaddr(self.endian);
        start..start.saturating_add(segment.p_memsz(self.endian))
    }

    fn is_writable(&self, segment: &Segment) -> bool {
        segment.p_flags(self.endian).contains(elf::PF_W)
    }

    fn name(&self, section: &Section) -> &'a [u8] {
        self.sections.section_name(self.endian, section).unwrap_or_default()
    }

    /// In a shared library or a position-independent program, patchelf moves whatever follows the
    /// program headers into a writable segment behind the file's former end.
    fn moved_section(&self) -> Option<Damage> {
        let endian = self.endian;
        let names = self.sections.iter().find(|section| self.name(section) == b".shstrtab")?;
        let moved = self.loaded_sections().find(|section| {
            // The loader finds the interpreter's name by a program header, which patchelf updates.
            let is_data =
                section.sh_type(endian) == elf::SHT_PROGBITS && self.name(section) != b".interp";
            let holds_it = |load: &Segment| self.addresses(load).contains(&section.sh_addr(endian));
            is_data
                && section.sh_offset(endian) > names.sh_offset(endian)
                && self.loads().any(|load| self.is_writable(load) && holds_it(load))
        })?;

        let start = self.loads().next()?.p_vaddr(endian).saturating_add(size_of::<Header>() as u64);
        let end = self.loaded_sections().map(|section| section.sh_addr(endian)).min()?;
        let vacated = start..end;

        let is_read = || self.has_pointer_into(&vacated) || self.has_operand_in(&vacated);
        let section = String::from_utf8_lossy(self.name(moved)).into_owned();
        let is_damaged = self.is_patched() && !self.is_restored(moved, end) && is_read();
        is_damaged.then_some(Damage::MovedSection { section })
    }

    /// Whether the section's bytes were copied back to the first segment, before the address `end`.
    fn is_restored(&self, moved: &Section, end: u64) -> bool {
        let endian = self.endian;
        let copy = || {
            let first = self.loads().next()?;
            let size = end.checked_sub(first.p_vaddr(endian))?;
            let start = self.data.read_bytes_at(first.p_offset(endian), size).ok()?;
            memchr::memmem::find(start, moved.data(endian, self.data).ok()?)
        };
        copy().is_some()
    }

    /// Linkers keep the loader's strings read-only, and patchelf does not.
    fn is_patched(&self) -> bool {
        let is_strings = |section: &&Section| section.sh_type(self.endian) == elf::SHT_STRTAB;
        self.loaded_sections().filter(is_strings).any(|strings| {
            let address = strings.sh_addr(self.endian);
            self.loads()
                .any(|load| self.is_writable(load) && self.addresses(load).contains(&address))
        })
    }

    /// Whether a relocation with no symbol, whose addend is thus an address, points into `range`.
    fn has_pointer_into(&self, range: &Range<u64>) -> bool {
        let tables =
            self.loaded_sections().filter_map(|it| it.rela(self.endian, self.data).ok()?);
        tables.flat_map(|(relocations, _)| relocations).any(|relocation| {
            relocation.r_sym(self.endian, false) == 0
                && range.contains(&relocation.r_addend(self.endian).cast_unsigned())
        })
    }

    /// Whether x86-64 code has an operand in `range`, relative to the instruction pointer.
    fn has_operand_in(&self, range: &Range<u64>) -> bool {
        const MODE_MASK: u8 = 0b1100_0111;
        const RELATIVE_MODE: u8 = 0b0000_0101;
        let endian = self.endian;
        let has_operand = |section: &Section| {
            let code = section.data(endian, self.data).unwrap_or_default();
            code.array_windows().zip(5_u64..).any(|(&[mode, a, b, c, d], end)| {
                let next = section.sh_addr(endian).wrapping_add(end);
                let target = next.wrapping_add_signed(i32::from_le_bytes([a, b, c, d]).into());
                mode & MODE_MASK == RELATIVE_MODE && range.contains(&target)
            })
        };
        let is_code = |section: &&Section| section.sh_flags(endian).contains(elf::SHF_EXECINSTR);
        self.header.e_machine(endian) == elf::EM_X86_64
            && self.loaded_sections().filter(is_code).any(has_operand)
    }

    /// In a program with a fixed address, patchelf puts the dynamic section into a writable segment
    /// in front of the code. The loader writes to its entry `DT_DEBUG`.
    fn read_only_dynamic_section(&self) -> Option<Damage> {
        let endian = self.endian;
        let (segment, entries) = (self.segments.iter())
            .find_map(|segment| Some((segment, segment.dynamic(endian, self.data).ok()??)))?;
        let index = entries.iter().position(|entry| entry.tag(endian) == elf::DT_DEBUG)?;
        let value_offset = size_of_val(&entries[..index]) + size_of::<u64>();
        let address = segment.p_vaddr(endian).checked_add(value_offset as u64)?;

        let added = self.loads().next().filter(|first| self.is_writable(first))?;
        // Of the segments that share a page, the last one decides its permissions.
        let last_mapping = self.loads().rfind(|load| {
            let Range { start, end } = self.addresses(load);
            (start / PAGE_SIZE..end.div_ceil(PAGE_SIZE)).contains(&(address / PAGE_SIZE))
        })?;
        let is_damaged =
            self.addresses(added).contains(&address) && !self.is_writable(last_mapping);
        is_damaged.then_some(Damage::ReadOnlyDynamicSection { address })
    }
}
