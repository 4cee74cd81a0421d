//! What the dynamic loader reads from an ELF file.

use std::collections::BTreeSet;
use std::io;
use std::path::Path;

use object::read::elf::{Dyn, FileHeader, ProgramHeader};
use object::{Endianness, FileKind, ReadCache, ReadRef, elf};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Elf {
    pub is_64_bit: bool,
    /// `e_machine`.
    pub machine: u16,
    pub interpreter: Option<String>,
    pub soname: Option<String>,
    pub needed: Vec<String>,
    /// The folders of `DT_RUNPATH` or `DT_RPATH`, with `$ORIGIN` as written.
    pub run_path: Vec<String>,
}

/// Visits `start` and each library that is loaded with it, as the loader does: a soname is looked
/// for only once. `find` gets a file with its sonames that are new, and returns the files that it
/// finds for them.
pub fn follow_needed<File>(
    start: File,
    elf_of: impl Fn(&File) -> &Elf,
    mut find: impl FnMut(&File, Vec<&String>) -> Vec<File>,
) {
    let (mut seen, mut unread) = (BTreeSet::new(), vec![start]);
    while let Some(file) = unread.pop() {
        let new = elf_of(&file).needed.iter().filter(|soname| seen.insert(soname.to_string()));
        unread.extend(find(&file, new.collect()));
    }
}

impl Elf {
    /// Reads the headers only. A file that is not ELF, or is truncated, gives `InvalidData`.
    pub fn read(path: impl AsRef<Path>) -> io::Result<Self> {
        let path = path.as_ref();
        let data = ReadCache::new(std::fs::File::from(fs_err::File::open(path)?));
        let parsed = FileKind::parse(&data).and_then(|kind| match kind {
            FileKind::Elf32 => Self::parse::<elf::FileHeader32<Endianness>>(&data),
            _ => Self::parse::<elf::FileHeader64<Endianness>>(&data),
        });
        parsed.map_err(|error| {
            io::Error::new(io::ErrorKind::InvalidData, format!("{}: {error}", path.display()))
        })
    }

    /// Whether both files are for the same processor, so that one process can load both.
    pub fn fits(&self, other: &Elf) -> bool {
        (self.is_64_bit, self.machine) == (other.is_64_bit, other.machine)
    }

    /// The folders of the run path, for a file that lies in the folder `origin`.
    pub fn run_path_from<'a>(&'a self, origin: &'a str) -> impl Iterator<Item = String> + 'a {
        self.run_path
            .iter()
            .map(move |it| it.replace("${ORIGIN}", origin).replace("$ORIGIN", origin))
    }

    fn parse<'a, Header: FileHeader<Endian = Endianness>>(
        data: impl ReadRef<'a>,
    ) -> object::Result<Self> {
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        let header = Header::parse(data)?;
        let endian = header.endian()?;
        let mut file = Self {
            is_64_bit: header.is_type_64(),
            machine: header.e_machine(endian).0,
            ..Self::default()
        };
        for segment in header.program_headers(endian, data)? {
            if let Some(interpreter) = segment.interpreter(endian, data)? {
                file.interpreter = Some(text(interpreter));
            }
        }
        let sections = header.sections(endian, data)?;
        if let Some((entries, link)) = sections.dynamic(endian, data)? {
            let strings = sections.strings(endian, data, link)?;
            for entry in entries {
                let value = || entry.string(endian, strings).map(text);
                match entry.tag(endian) {
                    elf::DT_NEEDED => file.needed.push(value()?),
                    elf::DT_SONAME => file.soname = Some(value()?),
                    elf::DT_RPATH | elf::DT_RUNPATH => {
                        file.run_path.extend(value()?.split(':').map(str::to_owned));
                    }
                    _ => {}
                }
            }
        }
        Ok(file)
    }
}
