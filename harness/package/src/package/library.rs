//! A shared library of a package, read without loading it.

use std::collections::BTreeSet;
use std::io::{self, Read};
use std::path::PathBuf;

use memchr::memmem;
use object::read::elf::{FileHeader, ProgramHeader, SectionHeader, Sym};
use object::{Endianness, ReadCache, ReadRef, elf};
use warpcheck_core::binary::Elf;
use warpcheck_core::binary::driver::version_in_libcuda;
use warpcheck_core::support::{Version, digest};

use super::tree::{Kind, Node};

/// The symbol that every libcuda looks up in libcudadebugger, the driver's debugger back end.
const ENTRY_POINT: &str = "GetCUDADebuggerAPI";
/// The symbols that a libcuda looks up if it contains their names.
const FURTHER_ENTRY_POINTS: [&str; 2] = ["GetCUDADebuggerAPIVersion", "InitializeInjection"];

/// The size, the start of the SHA-256 and the branch of each back end that Debian and conda-forge
/// ship for x86-64. The library contains no version, so only its hash identifies a renamed copy. A
/// hash identifies no more than the branch: 535.216.03, 535.261.03 and 535.274.02 have the same
/// file.
const KNOWN_BACKENDS: [(u64, &str, u32); 6] = [
    (10_490_248, "5190f3e6947eaf70", 525),
    (10_188_744, "399227b3445d7fa7", 535),
    (10_524_136, "7b31da2168a98aa6", 550),
    (9_753_257, "b19777b75f7083fc", 575),
    (11_307_849, "12c2a5672e5c7773", 590),
    (11_838_625, "77a4a7e559d46919", 595),
];

/// A CPU architecture that NVIDIA has drivers for.
pub struct CpuArch {
    /// The `e_machine` field of an ELF header.
    number: u16,
    pub triplet: &'static str,
    /// The architecture's names in the package formats.
    pub names: &'static [&'static str],
}

pub static CPU_ARCHS: [CpuArch; 4] = [
    CpuArch { number: 62, triplet: "x86_64-linux-gnu", names: &["x86_64", "amd64", "linux-64"] },
    CpuArch { number: 3, triplet: "i386-linux-gnu", names: &["i386", "i586", "i686", "linux-32"] },
    CpuArch {
        number: 183,
        triplet: "aarch64-linux-gnu",
        names: &["aarch64", "arm64", "linux-aarch64"],
    },
    CpuArch {
        number: 21,
        triplet: "powerpc64le-linux-gnu",
        names: &["ppc64le", "ppc64el", "linux-ppc64le"],
    },
];

pub fn cpu_arch(elf: &Elf) -> Option<&'static CpuArch> {
    CPU_ARCHS.iter().find(|arch| arch.number == elf.machine)
}

/// Whether a package with this `declared` architecture can be installed where `elf` runs.
pub fn is_for(declared: &str, elf: &Elf) -> bool {
    // A name can go on with a level of the instruction set, as `x86_64_v3` does.
    let is_named = |arch: &CpuArch| arch.names.iter().any(|name| declared.starts_with(name));
    ["", "all", "any", "noarch"].contains(&declared) || cpu_arch(elf).is_none_or(is_named)
}

pub fn architecture(elf: &Elf) -> String {
    cpu_arch(elf).map_or_else(|| format!("machine {}", elf.machine), |it| it.names[0].to_owned())
}

#[derive(Clone, Debug)]
pub struct Library {
    pub node: Node,
    /// The file on this machine that holds the library's bytes.
    pub content: PathBuf,
    pub elf: Elf,
    /// The exported symbols, or `None` if the section table was stripped.
    pub exports: Option<BTreeSet<String>>,
}

impl Library {
    /// The error says what is wrong with the file, in words that can follow the file's name.
    pub fn read(node: &Node) -> Result<Self, String> {
        let content = node.entry.content().ok_or("is not a shared library")?.to_owned();
        let file = std::fs::File::open(&content).map_err(|why| format!("cannot be read: {why}"))?;
        let data = ReadCache::new(file);
        let exports = match data.read_bytes_at(0, 5) {
            Ok(b"\x7fELF\x01") => exports::<elf::FileHeader32<Endianness>>(&data),
            Ok(b"\x7fELF\x02") => exports::<elf::FileHeader64<Endianness>>(&data),
            _ => return Err("is not a shared library".into()),
        };
        let exports = exports.map_err(|why| format!("is cut short or corrupt ({why})"))?;
        let elf = Elf::read(&content).map_err(|_| "has a corrupt dynamic section")?;
        Ok(Self { node: node.clone(), content, elf, exports })
    }

    pub fn lacks(&self, symbol: &str) -> bool {
        self.exports.as_ref().is_some_and(|exports| !exports.contains(symbol))
    }

    /// The back end's branch, if its hash shows that it is not the `claimed` branch.
    pub fn other_known_branch(&self, claimed: u32) -> Option<u32> {
        let Kind::File { size, .. } = self.node.entry.kind else { return None };
        let (_, hash, branch) =
            KNOWN_BACKENDS.iter().find(|known| known.0 == size && known.2 != claimed)?;
        digest::of_file(&self.content).ok()?.starts_with(hash).then_some(*branch)
    }
}

/// The dynamic symbols that a file defines. Fails if a segment or a section is cut off.
fn exports<'a, Header: FileHeader<Endian = Endianness>>(
    data: impl ReadRef<'a>,
) -> Result<Option<BTreeSet<String>>, Box<dyn std::error::Error>> {
    let header = Header::parse(data)?;
    let endian = header.endian()?;
    let segments = header.program_headers(endian, data)?;
    let sections = header.sections(endian, data)?;
    let mut ranges: Vec<_> = segments.iter().map(|it| it.file_range(endian)).collect();
    ranges.extend(sections.iter().filter_map(|it| it.file_range(endian)));
    let length = data.len().unwrap_or_default();
    if ranges.iter().any(|(start, size)| *size > 0 && start.saturating_add(*size) > length) {
        return Err("a part of it lies past its end".into());
    }
    if !segments.iter().any(|segment| segment.p_type(endian) == elf::PT_DYNAMIC) {
        return Err("it has no dynamic segment".into());
    }
    if header.e_shoff(endian).into() == 0 {
        return Ok(None);
    }
    let symbols = sections.symbols(endian, data, elf::SHT_DYNSYM)?;
    let defined = symbols.iter().filter(|it| !it.is_undefined(endian) && !it.is_local());
    let names = defined.filter_map(|symbol| symbols.symbol_name(endian, symbol).ok());
    Ok(Some(names.map(|name| String::from_utf8_lossy(name).into_owned()).collect()))
}

/// What the strings in a libcuda reveal.
#[derive(Clone, Debug, Default)]
pub struct LibcudaStrings {
    pub version: Option<Version>,
    /// The symbols that it looks up in the back end.
    pub entry_points: BTreeSet<&'static str>,
    /// The driver's libraries that it opens by name, without `.so`.
    pub opens: BTreeSet<String>,
}

impl LibcudaStrings {
    /// Reads the file once, in pieces, because a libcuda can be 100 MB in size.
    pub fn of(libcuda: &Library) -> io::Result<Self> {
        const PIECE: u64 = 256 << 10;
        const OVERLAP: usize = 128;
        let mut strings = Self { entry_points: [ENTRY_POINT].into(), ..Self::default() };
        let mut file = fs_err::File::open(&libcuda.content)?;
        let mut window = Vec::with_capacity(PIECE as usize + OVERLAP);
        while file.by_ref().take(PIECE).read_to_end(&mut window)? > 0 {
            strings.scan(&window)?;
            window.drain(..window.len().saturating_sub(OVERLAP));
        }
        Ok(strings)
    }

    fn scan(&mut self, window: &[u8]) -> io::Result<()> {
        let holds = |name: &&str| memmem::find(window, name.as_bytes()).is_some();
        self.entry_points.extend(FURTHER_ENTRY_POINTS.into_iter().filter(holds));
        if self.version.is_none() && holds(&"nvidia-application-profiles-") {
            self.version = version_in_libcuda(window)?;
        }
        for prefix in ["libnv", "libcuda"] {
            for start in memmem::find_iter(window, prefix) {
                let rest = &window[start..window.len().min(start + 64)];
                let end = memmem::find(rest, b".so").unwrap_or_default();
                if end > 0 && rest[..end].iter().all(u8::is_ascii_graphic) {
                    self.opens.insert(String::from_utf8_lossy(&rest[..end]).into_owned());
                }
            }
        }
        Ok(())
    }
}
