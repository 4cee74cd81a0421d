//! Scrubbing, packing and unpacking one core.

use std::os::unix::fs::MetadataExt;

use proptest::prelude::*;
use rstest::rstest;

use super::*;

const IMAGE: u32 = 0x8000_0007;
const CUBIN: u16 = 2;

fn holds(bytes: &[u8], text: &str) -> bool {
    memchr::memmem::find(bytes, text.as_bytes()).is_some()
}

/// A unit of a line table, with one folder in its header and `program` after that.
fn line_table(folder: &str, program: &str) -> Vec<u8> {
    let header = format!("{folder}\0\0");
    let lengths = [6 + header.len() + program.len(), header.len()].map(|it| it as u32);
    let [unit, own] = lengths.map(u32::to_le_bytes);
    [&unit[..], &[2, 0], &own, header.as_bytes(), program.as_bytes()].concat()
}

#[test]
fn only_the_programs_own_modules_stay_and_they_name_no_folder() {
    let cubin = |code: &str, more: &[Section]| {
        elf(CUBIN, &[&[Section::new(".text.k", PROGBITS, code)], more].concat())
    };
    let debug_sections = [
        Section::new(".debug_line", PROGBITS, line_table("/home/ada/solver", "/ab/cd\0")),
        Section::new(".debug_info", PROGBITS, "\x01/home/ada/solver/main.cu\0"),
    ];
    let image =
        |info, data| Section { link: 2, info, ..Section::new(".cudbg.relfimg", IMAGE, data) };
    let table =
        |name, kind, entry_size, data| Section { entry_size, ..Section::new(name, kind, data) };
    let grid = |module: u8, kernel_type: u8| {
        let mut entry = vec![0; 64];
        (entry[32], entry[56]) = (module, kernel_type);
        entry
    };
    let device = [&b"name, type and SM, device id"[..], b"PCI IDS!", b"counts"].concat();
    let core = elf(
        CORE,
        &[
            table(".cudbg.modtbl", 0x8000_0010, 8, [1u64, 2, 3].map(u64::to_le_bytes).concat()),
            image(0, cubin("the driver's memcpy", &[])),
            image(1, cubin("a library's kernel that runs", &[])),
            image(2, cubin("our kernel", &debug_sections)),
            table(".cudbg.gridtbl", 0x8000_000c, 64, [grid(1, 1), grid(2, 2)].concat()),
            table(".cudbg.devtbl", 0x8000_0009, 42, device),
        ],
    );
    let stored = unpack(&pack(&core).unwrap());
    assert_eq!(stored.len(), core.len());
    for gone in ["the driver's memcpy", "ada", "solver", "PCI IDS!"] {
        assert!(holds(&core, gone) && !holds(&stored, gone), "{gone}");
    }
    let kept = ["a library's kernel that runs", "our kernel", "/xxxx/xxx/xxxxxx/main.cu", "/ab/cd"];
    for kept in kept.into_iter().chain(["device id", "counts"]) {
        assert!(holds(&stored, kept), "{kept}");
    }
    // A core that has been stored can be stored again.
    assert_eq!(unpack(&pack(&stored).unwrap()), stored);
}

#[rstest]
#[case::text(b"not a core".to_vec(), "no whole GPU core")]
#[case::a_cubin(elf(CUBIN, &[]), "no GPU core")]
#[case::cut_short(core_with("memory")[..100].to_vec(), "no whole GPU core")]
fn what_is_no_core_is_refused(#[case] file: Vec<u8>, #[case] why: &str) {
    let error = pack(&file).unwrap_err().to_string();
    assert!(error.contains(why), "{error}");
}

#[test]
fn an_unpacked_core_is_sparse() {
    let memory = [vec![1], vec![0; 16 << 20], vec![1]].concat();
    let packed = pack(&elf(CORE, &[Section::new(".cudbg.global.0", GLOBAL_MEMORY, memory)]));
    let scratch = Scratch::new().unwrap();
    packed.unwrap().unpack(scratch.path.join("core").as_ref()).unwrap();
    let file = scratch.path.join("core").metadata().unwrap();
    assert!(file.len() > 16 << 20 && file.blocks() * 512 < 1 << 20, "{file:?}");
}

#[test]
fn a_core_past_the_limit_is_refused_before_anything_is_written() {
    let scratch = Scratch::new().unwrap();
    let (path, length) = (scratch.path.join("core"), packed::CORE_LIMIT + 1);
    let error = PackedCore { length, ..pack(&core_with("")).unwrap() }.unpack(path.as_ref());
    assert!(error.unwrap_err().to_string().contains("limit of 2 GiB") && !path.exists());

    fs_err::File::create(&path).unwrap().set_len(length).unwrap();
    assert!(PackedCore::of_file(path.as_ref()).unwrap_err().to_string().contains("limit of 2 GiB"));
}

#[test]
fn a_core_cannot_grow_past_the_length_that_it_states() {
    let scratch = Scratch::new().unwrap();
    let lying = PackedCore { length: 10, ..pack(&core_with("memory")).unwrap() };
    let error = lying.unpack(scratch.path.join("core").as_ref()).unwrap_err();
    assert!(error.to_string().contains("outside"), "{error}");
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, ..warpcheck_testing::seeded() })]

    #[test]
    fn any_memory_comes_back_as_it_was(
        runs in prop::collection::vec((any::<u8>(), 0..400_000usize, 0..2000usize), 0..6),
    ) {
        let run = |(byte, zeros, bytes)| [vec![0; zeros], vec![byte; bytes]].concat();
        let memory = runs.into_iter().map(run).collect::<Vec<_>>().concat();
        let core = elf(CORE, &[Section::new(".cudbg.global.0", GLOBAL_MEMORY, memory)]);
        let (packed, base) = (pack(&core).unwrap(), pack(&core_with("another")).unwrap());
        prop_assert!(unpack(&packed) == core);
        prop_assert!(unpack(&packed.recompressed(Some(&base)).unwrap().unwrap()) == core);
    }

    #[test]
    fn no_damage_to_a_core_is_a_panic(at in 0..330usize, byte in any::<u8>()) {
        let image = elf(CUBIN, &[]);
        let mut core = elf(CORE, &[Section::new(".cudbg.relfimg", IMAGE, image)]);
        let at = core.len() - 1 - at;
        core[at] = byte;
        if let Ok(packed) = pack(&core) {
            prop_assert_eq!(unpack(&packed).len(), core.len());
        }
    }
}
