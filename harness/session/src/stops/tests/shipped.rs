//! What ships must hold nothing of NVIDIA's driver, and nothing of the machines that made it.

use itertools::Itertools;
use object::LittleEndian as Le;
use object::elf::FileHeader64;
use object::read::elf::{FileHeader, SectionHeader};
use regex::bytes::Regex;

use super::*;

#[test]
fn the_sets_are_of_three_compilers_and_stay_under_two_megabytes() {
    let toolkits = shipped_sets().iter().map(|set| set.target().toolkit_label()).collect_vec();
    assert_eq!(toolkits, ["12.4", "13.2", "13.5"]);
    let frames = shipped_sets().iter().flat_map(|set| &set.index.cores).map(|core| core.size);
    let indices = shipped_sets().iter().map(|set| serde_json::json!(set.index).to_string().len());
    assert!(frames.chain(indices).sum::<usize>() < 2_000_000);
    assert!(matches!(sample::steps()[0].action, crate::scenario::Action::OpenStop(_)));
}

#[test]
fn a_shipped_core_holds_only_modules_that_were_built_from_our_kernels() {
    let private = Regex::new(r"(?-u)/(?:home|root|tmp|usr|opt|work)/|GPU-[0-9a-f]{8}").unwrap();
    for set in shipped_sets() {
        for place in 0..set.index.cores.len() {
            let core = unpack(&set.stop_at(place).unwrap().core);
            let header = FileHeader64::<Le>::parse(&*core).unwrap();
            let mut images = 0;
            for section in header.section_headers(Le, &*core).unwrap() {
                let data = section.data(Le, &*core).unwrap();
                match section.sh_type(Le).0 {
                    0x8000_0006 | 0x8000_0007 => {
                        images += 1;
                        assert!(names_our_kernel(data) && !private.is_match(data), "core {place}");
                    }
                    PROGBITS => assert!(*data == *vec![0; data.len()], "core {place}"),
                    0x8000_0009 => assert_eq!(data[28..36], [0; 8], "the PCI ids of core {place}"),
                    _ => {}
                }
            }
            // No other cubin lies in the GPU's memory, or between the sections.
            let files = memchr::memmem::find_iter(&core, b"\x7fELF").count();
            assert!(images > 0 && files == images + 1, "core {place}");
        }
    }
}

/// warpcheck builds in `/proc/self/cwd`, so only its own line tables name that folder.
fn names_our_kernel(cubin: &[u8]) -> bool {
    let sections = FileHeader64::<Le>::parse(cubin).unwrap().sections(Le, cubin).unwrap();
    let Some((_, lines)) = sections.section_by_name(Le, b".debug_line") else { return false };
    let has = |text: &[u8]| memchr::memmem::find(lines.data(Le, cubin).unwrap(), text).is_some();
    has(b"/proc/self/cwd") && has(b".cu\0")
}
