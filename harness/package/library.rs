//! A shared library of a package, read without loading it.

use std::collections::BTreeSet;
use std::io::{self, Read};
use std::path::PathBuf;

use memchr::memmem;
use object::read::elf::{FileHeader, ProgramHeader, SectionHeader, Sym};
use object::{Endianness, ReadCache, ReadRef, elf};

use super::tree::{Kind, Node};
use crate::binary::Elf;
use crate::binary::driver::version_in_libcuda;
use crate::support::{Version, digest};

/// What every libcuda looks up in the back end.
const ENTRY_POINT: &str = "GetCUDADebuggerAPI";
/// What a libcuda looks up if it holds the name.
const FURTHER_ENTRY_POINTS: [&str; 2] = ["GetCUDADebuggerAPIVersion", "InitializeInjection"];

/// The size, the start of the SHA-256 and the branch of back ends that Debian and conda-forge ship
/// for x86-64. The library holds no version, so nothing else gives a renamed one away. A hash tells
/// no more than the branch: 535.216.03, 535.261.03 and 535.274.02 have the same file.
const KNOWN_BACKENDS: [(u64, &str, u32); 6] = [
    (10_490_248, "5190f3e6947eaf70", 525),
    (10_188_744, "399227b3445d7fa7", 535),
    (10_524_136, "7b31da2168a98aa6", 550),
    (9_753_257, "b19777b75f7083fc", 575),
    (11_307_849, "12c2a5672e5c7773", 590),
    (11_838_625, "77a4a7e559d46919", 595),
];

/// The processors that NVIDIA has drivers for.
pub struct Machine {
    number: u16,
    pub triplet: &'static str,
    /// What the package formats call it.
    pub names: &'static [&'static str],
}

pub static MACHINES: [Machine; 4] = [
    Machine { number: 62, triplet: "x86_64-linux-gnu", names: &["x86_64", "amd64", "linux-64"] },
    Machine { number: 3, triplet: "i386-linux-gnu", names: &["i386", "i586", "i686", "linux-32"] },
    Machine {
        number: 183,
        triplet: "aarch64-linux-gnu",
        names: &["aarch64", "arm64", "linux-aarch64"],
    },
    Machine {
        number: 21,
        triplet: "powerpc64le-linux-gnu",
        names: &["ppc64le", "ppc64el", "linux-ppc64le"],
    },
];

pub fn machine(elf: &Elf) -> Option<&'static Machine> {
    MACHINES.iter().find(|machine| machine.number == elf.machine)
}

pub fn architecture(elf: &Elf) -> String {
    machine(elf).map_or_else(|| format!("machine {}", elf.machine), |it| it.names[0].to_owned())
}

#[derive(Clone, Debug)]
pub struct Library {
    pub node: Node,
    /// Where its bytes are on this machine.
    pub content: PathBuf,
    pub elf: Elf,
    /// `None` if its section table was stripped.
    pub exports: Option<BTreeSet<String>>,
}

impl Library {
    /// The error is what is wrong with the file, worded to follow its name.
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

    /// The branch of a back end that is known by its hash to be of another than `claimed`.
    pub fn other_known_branch(&self, claimed: u32) -> Option<u32> {
        let Kind::File { size, .. } = self.node.entry.kind else { return None };
        let (_, hash, branch) =
            KNOWN_BACKENDS.iter().find(|known| known.0 == size && known.2 != claimed)?;
        digest::of_file(&self.content).ok()?.starts_with(hash).then_some(*branch)
    }
}

/// The defined dynamic symbols of a file whose segments and sections are all there.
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

/// What a libcuda holds as text.
#[derive(Clone, Debug, Default)]
pub struct Text {
    pub version: Option<Version>,
    /// What it looks up in the back end.
    pub entry_points: BTreeSet<&'static str>,
    /// The driver's libraries that it opens by name, without `.so`.
    pub opens: BTreeSet<String>,
}

impl Text {
    /// Reads the file once, in pieces, since a libcuda can have 100 MB.
    pub fn of(libcuda: &Library) -> io::Result<Self> {
        const PIECE: u64 = 256 << 10;
        const OVERLAP: usize = 128;
        let mut text = Self { entry_points: [ENTRY_POINT].into(), ..Self::default() };
        let mut file = fs_err::File::open(&libcuda.content)?;
        let mut window = Vec::with_capacity(PIECE as usize + OVERLAP);
        while file.by_ref().take(PIECE).read_to_end(&mut window)? > 0 {
            text.scan(&window)?;
            window.drain(..window.len().saturating_sub(OVERLAP));
        }
        Ok(text)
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
