//! These tests need no debugger. The end-to-end tests open the shipped stops in real ones.

mod cores;
mod sets;
mod shipped;
mod steps;

use std::collections::BTreeMap;

use camino::{Utf8Path, Utf8PathBuf};
use warpcheck_core::binary::Arch;
use warpcheck_core::support::files::Scratch;

use super::*;

/// A section of an ELF file.
#[derive(Clone, Default)]
struct Section {
    name: &'static str,
    kind: u32,
    link: u32,
    info: u32,
    entry_size: u64,
    data: Vec<u8>,
}

impl Section {
    fn new(name: &'static str, kind: u32, data: impl Into<Vec<u8>>) -> Self {
        Self { name, kind, data: data.into(), ..Self::default() }
    }
}

const PROGBITS: u32 = 1;
const CORE: u16 = 4;
const GLOBAL_MEMORY: u32 = 0x8000_0002;

/// An ELF file for a GPU. The first of `sections` gets the index 2.
fn elf(file_type: u16, sections: &[Section]) -> Vec<u8> {
    let names: String = sections.iter().map(|section| format!("\0{}", section.name)).collect();
    let names = Section::new("", 3, format!("{names}\0"));
    let (mut contents, mut headers, mut name_at) = (Vec::new(), vec![0; 64], 0);
    for section in [&names].into_iter().chain(sections) {
        headers.extend([name_at, section.kind].map(u32::to_le_bytes).concat());
        let place = [0, 0, 64 + contents.len() as u64, section.data.len() as u64];
        headers.extend(place.map(u64::to_le_bytes).concat());
        headers.extend([section.link, section.info].map(u32::to_le_bytes).concat());
        headers.extend([1, section.entry_size].map(u64::to_le_bytes).concat());
        contents.extend(&section.data);
        name_at += section.name.len() as u32 + 1;
    }
    let mut file = b"\x7fELF\x02\x01\x01\x33\x07\0\0\0\0\0\0\0".to_vec();
    file.extend([file_type, 190, 1, 0].map(u16::to_le_bytes).concat());
    file.extend([0, 0, 64 + contents.len() as u64].map(u64::to_le_bytes).concat());
    let count = sections.len() as u16 + 2;
    file.extend([0, 0, 64, 0, 0, 64, count, 1].map(u16::to_le_bytes).concat());
    [file, contents, headers].concat()
}

fn pack(core: &[u8]) -> std::io::Result<PackedCore> {
    let scratch = Scratch::new().unwrap();
    fs_err::write(scratch.path.join("core"), core).unwrap();
    PackedCore::of_file(scratch.path.join("core").as_ref())
}

fn unpack(core: &PackedCore) -> Vec<u8> {
    let scratch = Scratch::new().unwrap();
    core.unpack(scratch.path.join("core").as_ref()).unwrap();
    fs_err::read(scratch.path.join("core")).unwrap()
}

/// A core whose only memory holds `text`.
fn core_with(text: &str) -> Vec<u8> {
    elf(CORE, &[Section::new(".cudbg.global.0", GLOBAL_MEMORY, text)])
}

/// Saves a stop for each key, whose core holds that key, as the scenario `name`.
fn save(folder: &Utf8Path, name: &str, keys: &[&str]) -> Utf8PathBuf {
    let stop = |key: &&str| {
        (key.to_string(), StoredStop { core: pack(&core_with(key)).unwrap(), focus: None })
    };
    let saved = SavedScenario { origin: Origin::default(), stops: keys.iter().map(stop).collect() };
    let target = SetTarget { toolkit: "13.2".parse().ok(), arch: Arch(90) };
    add_to_set(folder, &target, BTreeMap::from([(name.to_owned(), saved)])).unwrap()
}
