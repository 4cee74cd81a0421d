//! Finds the parts of a GPU core dump that must not be stored: the driver's own kernels, the paths
//! of the machine that built the program, and the GPU's ids. NVIDIA's `cudacoredump.h` describes
//! the format.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::sync::LazyLock;

use object::elf::{FileHeader64, SectionHeader64};
use object::read::elf::{FileHeader, SectionHeader};
use object::{LittleEndian as Le, ReadCache, ReadRef};
use regex::bytes::Regex;

const EM_CUDA: u16 = 190;
const ET_CORE: u16 = 4;
const SHT_PROGBITS: u32 = 1;
const SHT_IMAGE: u32 = 0x8000_0006;
const SHT_RELOCATED_IMAGE: u32 = 0x8000_0007;
const SHT_DEVICE_TABLE: u32 = 0x8000_0009;
const SHT_GRID_TABLE: u32 = 0x8000_000c;

/// Where a section's header holds its type.
const SECTION_TYPE: u64 = 4;
/// Where an entry of the device table holds the GPU's PCI bus and device.
const PCI_IDS: Range<u64> = 28..36;
/// Where an entry of the grid table holds its module's handle, and the type of its kernel.
const GRID_MODULE: Range<usize> = 32..40;
const GRID_KERNEL_TYPE: Range<usize> = 56..60;
const APPLICATION_KERNEL: [u8; 4] = 2u32.to_le_bytes();

/// The beginnings of the names of a cubin's sections that can hold a path among other data.
const SECTIONS_WITH_PATHS: [&str; 4] =
    [".debug_info", ".debug_str", ".nv_debug_ptx_txt", ".note.nv.tkinfo"];
const LINE_TABLE: &str = ".debug_line";
/// What warpcheck's own builds record as their folder. The debugger finds sources through it.
const WORKING_FOLDER: &[u8] = b"/proc/self/cwd";

/// A change to a core that moves nothing in it.
#[derive(Debug)]
pub struct Patch {
    pub range: Range<u64>,
    /// With none, the range becomes zeros.
    pub bytes: Option<Vec<u8>>,
}

impl Patch {
    fn zeros(range: Range<u64>) -> Self {
        Self { range, bytes: None }
    }

    fn write(offset: u64, bytes: Vec<u8>) -> Self {
        Self { range: offset..offset + bytes.len() as u64, bytes: Some(bytes) }
    }

    /// Changes `chunk`, which is the part of the core that begins at `offset`.
    pub fn apply(&self, offset: u64, chunk: &mut [u8]) {
        let start = self.range.start.max(offset);
        let end = self.range.end.min(offset + chunk.len() as u64);
        if start >= end {
            return;
        }
        let target = &mut chunk[(start - offset) as usize..(end - offset) as usize];
        match &self.bytes {
            Some(bytes) => {
                let from = (start - self.range.start) as usize;
                target.copy_from_slice(&bytes[from..from + target.len()]);
            }
            None => target.fill(0),
        }
    }
}

type Section = SectionHeader64<Le>;

/// The patches that make `core` fit to be stored. A file that is no GPU core gives `InvalidData`.
pub fn patches(core: &File) -> io::Result<Vec<Patch>> {
    let invalid = |why: String| io::Error::new(io::ErrorKind::InvalidData, why);
    match find_patches(&ReadCache::new(core)) {
        Ok(Some(patches)) => Ok(patches),
        Ok(None) => Err(invalid("it is no GPU core dump".into())),
        Err(error) => Err(invalid(format!("it is no whole GPU core dump ({error})"))),
    }
}

fn find_patches(core: &ReadCache<&File>) -> object::Result<Option<Vec<Patch>>> {
    let header = FileHeader64::<Le>::parse(core)?;
    if (header.e_machine(Le).0, header.e_type(Le).0) != (EM_CUDA, ET_CORE) {
        return Ok(None);
    }
    let sections = header.section_headers(Le, core)?;
    let running = modules_of_application_grids(core, sections)?;
    let mut patches = Vec::new();
    for (index, section) in sections.iter().enumerate() {
        let (offset, size) = (section.sh_offset(Le), section.sh_size(Le));
        match section.sh_type(Le).0 {
            SHT_IMAGE | SHT_RELOCATED_IMAGE => {
                let image = Image::read(core.range(offset, size))?;
                let handle = module_handle(core, sections, section)?;
                // No kernel of the driver's has a line table, or runs as the application's.
                if image.has_line_table || handle.is_some_and(|it| running.contains(&it)) {
                    let paths = image.hidden_paths.into_iter();
                    patches.extend(paths.map(|(at, path)| Patch::write(offset + at, path)));
                } else {
                    // The debugger skips a section of this type, but not an image that is empty.
                    let own_header = header.e_shoff(Le) + (index * size_of::<Section>()) as u64;
                    let skipped = SHT_PROGBITS.to_le_bytes().into();
                    patches.push(Patch::write(own_header + SECTION_TYPE, skipped));
                    patches.push(Patch::zeros(offset..offset.saturating_add(size)));
                }
            }
            SHT_DEVICE_TABLE => {
                let (table, entry) = (section.data(Le, core)?, entry_size(section));
                let starts = (0..table.len()).step_by(entry).map(|start| offset + start as u64);
                patches.extend(starts.map(|at| Patch::zeros(at + PCI_IDS.start..at + PCI_IDS.end)));
            }
            _ => {}
        }
    }
    Ok(Some(patches))
}

fn entry_size(table: &Section) -> usize {
    table.sh_entsize(Le).max(1) as usize
}

fn modules_of_application_grids<'a>(
    core: &'a ReadCache<&File>,
    sections: &[Section],
) -> object::Result<Vec<&'a [u8]>> {
    let mut handles = Vec::new();
    for table in sections.iter().filter(|section| section.sh_type(Le).0 == SHT_GRID_TABLE) {
        let grids = table.data(Le, core)?.chunks(entry_size(table));
        let own = grids.filter(|grid| grid.get(GRID_KERNEL_TYPE) == Some(&APPLICATION_KERNEL));
        handles.extend(own.map(|grid| &grid[GRID_MODULE]));
    }
    Ok(handles)
}

/// An image's section names the table of modules that lists it, and its entry there.
fn module_handle<'a>(
    core: &'a ReadCache<&File>,
    sections: &[Section],
    image: &Section,
) -> object::Result<Option<&'a [u8]>> {
    let Some(table) = sections.get(image.sh_link(Le) as usize) else { return Ok(None) };
    let entry = table.data(Le, core)?.chunks(entry_size(table)).nth(image.sh_info(Le) as usize);
    Ok(entry.and_then(|entry| entry.get(..size_of::<u64>())))
}

/// What matters here of one module's cubin.
#[derive(Default)]
struct Image {
    has_line_table: bool,
    /// The offset of each absolute path in the cubin, and the text to put in its place.
    hidden_paths: Vec<(u64, Vec<u8>)>,
}

impl Image {
    fn read<'a>(cubin: impl ReadRef<'a>) -> object::Result<Self> {
        let sections = FileHeader64::<Le>::parse(cubin)?.sections(Le, cubin)?;
        let mut image = Self::default();
        for section in sections.iter() {
            let name = String::from_utf8_lossy(sections.section_name(Le, section)?);
            let texts = if name == LINE_TABLE {
                image.has_line_table = true;
                line_table_headers(section.data(Le, cubin)?)
            } else if SECTIONS_WITH_PATHS.iter().any(|start| name.starts_with(start)) {
                vec![(0, section.data(Le, cubin)?)]
            } else {
                continue;
            };
            for (start, text) in texts {
                let start = section.sh_offset(Le) + start as u64;
                let paths = hidden_paths(text).map(|(at, path)| (start + at as u64, path));
                image.hidden_paths.extend(paths);
            }
        }
        Ok(image)
    }
}

/// The header of each unit of a DWARF line table, with its offset. The line programs between the
/// headers hold no paths, and may look like one by chance.
fn line_table_headers(table: &[u8]) -> Vec<(usize, &[u8])> {
    let number = |at: usize| Some(u32::from_le_bytes(*table.get(at..)?.first_chunk()?) as usize);
    let (mut headers, mut unit) = (Vec::new(), 0);
    while let Some(unit_length) = number(unit) {
        // DWARF 5 has two more bytes between the version and the header's length.
        let is_version_5 = table.get(unit + 4).is_some_and(|version| *version >= 5);
        let start = unit + if is_version_5 { 12 } else { 10 };
        let header = number(start - 4).and_then(|length| table.get(start..start + length));
        headers.extend(header.map(|header| (start, header)));
        unit += 4 + unit_length;
    }
    headers
}

/// Each absolute path in `text`, with `x` for the letters of its folders. Equal folders stay equal,
/// and a source's own name stays, so the debugger still ties units to their files.
fn hidden_paths(text: &[u8]) -> impl Iterator<Item = (usize, Vec<u8>)> {
    static PATH: LazyLock<Regex> = LazyLock::new(|| {
        let name = r"[\w.+@~%#,()-]+(?: [\w.+@~%#,()][\w.+@~%#,()-]*)*";
        Regex::new(&format!("/+{name}(?:/+{name})+")).expect("a constant pattern")
    });
    static SOURCE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i)/[^/]+\.(?:c|cc|cpp|cu|cuh|cxx|h|hh|hpp|hxx|inc|inl|ipp|py|tcc|tpp)$")
            .expect("a constant pattern")
    });
    let paths = PATH.find_iter(text).filter(|path| path.as_bytes() != WORKING_FOLDER);
    paths.filter_map(|path| {
        let bytes = path.as_bytes();
        let folders = &bytes[..SOURCE.find(bytes).map_or(bytes.len(), |file| file.start())];
        let hide = |byte: &u8| if b"/.".contains(byte) { *byte } else { b'x' };
        (folders != WORKING_FOLDER).then(|| (path.start(), folders.iter().map(hide).collect()))
    })
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("\0/home/ada/my project\0", "\0/xxxx/xxx/xxxxxxxxxx\0")]
    #[case("\x01/home/zoë.b/src/Solve.CU\0", "\x01/xxxx/xxxx.x/xxx/Solve.CU\0")]
    #[case("-L /opt/cuda/bin/../lib -m 64", "-L /xxx/xxxx/xxx/../xxx -m 64")]
    #[case("/proc/self/cwd\0/proc/self/cwd/a.cu", "/proc/self/cwd\0/proc/self/cwd/a.cu")]
    #[case::an_abbreviation_before_a_name("/operator/\0/operator/=\0", "/operator/\0/operator/=\0")]
    fn folders_are_hidden_in_place(#[case] text: &str, #[case] expected: &str) {
        let mut bytes = text.as_bytes().to_vec();
        for (at, hidden) in hidden_paths(text.as_bytes()) {
            Patch::write(at as u64, hidden).apply(0, &mut bytes);
        }
        assert_eq!(String::from_utf8_lossy(&bytes), expected);
    }

    #[test]
    fn a_patch_may_span_two_chunks() {
        let patch = Patch::write(3, b"abc".into());
        let (mut first, mut second) = (*b"....", *b"....");
        patch.apply(0, &mut first);
        patch.apply(4, &mut second);
        assert_eq!((&first, &second), (b"...a", b"bc.."));
    }
}
