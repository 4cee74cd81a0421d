//! The symbol versions, such as `GLIBC_2.34`, that a binary defines and that it needs.

use std::collections::BTreeSet;
use std::path::Path;

use object::read::elf::FileHeader;
use object::{Endianness, ReadCache, elf};

#[derive(Default)]
pub struct SymbolVersions {
    defined: BTreeSet<String>,
    /// Each version that the loader insists on, after the soname that must define it.
    pub needed: Vec<(String, String)>,
}

impl SymbolVersions {
    /// A file that is not a 64-bit binary has none.
    pub fn of(path: &Path) -> Self {
        let file = std::fs::File::open(path).ok();
        file.and_then(|file| Self::parse(&ReadCache::new(file)).ok()).unwrap_or_default()
    }

    /// The loader only warns of a library that has no versions at all.
    pub fn lacks(&self, version: &str) -> bool {
        !self.defined.is_empty() && !self.defined.contains(version)
    }

    fn parse(data: &ReadCache<std::fs::File>) -> object::Result<Self> {
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        let header = elf::FileHeader64::<Endianness>::parse(data)?;
        let endian = header.endian()?;
        let sections = header.sections(endian, data)?;
        let mut versions = Self::default();
        if let Some((mut definitions, link)) = sections.gnu_verdef(endian, data)? {
            let strings = sections.strings(endian, data, link)?;
            while let Some((_, mut names)) = definitions.next()? {
                if let Some(name) = names.next()? {
                    versions.defined.insert(text(name.name(endian, strings)?));
                }
            }
        }
        if let Some((mut libraries, link)) = sections.gnu_verneed(endian, data)? {
            let strings = sections.strings(endian, data, link)?;
            while let Some((library, mut needs)) = libraries.next()? {
                let soname = text(library.file(endian, strings)?);
                while let Some(need) = needs.next()? {
                    if need.vna_flags.get(endian).0 & elf::VER_FLG_WEAK.0 == 0 {
                        versions.needed.push((soname.clone(), text(need.name(endian, strings)?)));
                    }
                }
            }
        }
        Ok(versions)
    }
}
