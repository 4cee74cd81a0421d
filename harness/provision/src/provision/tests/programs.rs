//! Programs from the real nvcc, and the device code in them.

use std::env::consts::ARCH;

use camino::Utf8PathBuf;
use memchr::memmem;
use proptest::prelude::*;
use rstest::rstest;
use warpcheck_core::binary::fatbin::{self, DeviceCode};
use warpcheck_core::binary::{Arch, Elf};
use warpcheck_core::config::Repository;
use warpcheck_core::support::Exit;
use warpcheck_session::scenario::{Code, Recipe, Source};

use super::{Folder, failure, got, kernel, lack, real, recipe, value};
use crate::build::Nvcc;
use crate::provision::cache::Cache;
use crate::provision::cache::manifest::{OPEN, set_mode};
use crate::provision::fetch::{Fetcher, Servers};
use crate::provision::toolkit::install;
use crate::provision::{Component, Provisioner, Unavailable, cache_folder};

const HOPPER: [Arch; 1] = [Arch(90)];

fn build(toolkit: &str, recipe: &Recipe, architectures: &[Arch]) -> Utf8PathBuf {
    got(real().program(&value(toolkit), recipe, None, architectures))
        .tree
        .root
        .join(recipe.program())
}

fn installed_toolkit() -> Utf8PathBuf {
    // The shared supply resolves the version, so that the index is read once.
    build("13.2", &recipe(&["saxpy.cu"]), &HOPPER);
    let cache = Cache::at(&cache_folder().unwrap());
    let fetcher = Fetcher::new(Servers::from_environment(), None, false).unwrap();
    let release = fetcher.resolve(&cache, Component::Toolkit, &"13.2".parse().unwrap()).unwrap();
    install(&cache, &fetcher, &[release]).unwrap()
}

fn flagged(flags: &[&str], recipe: Recipe) -> Recipe {
    Recipe { flags: flags.iter().map(|flag| flag.to_string()).collect(), ..recipe }
}

/// Each image that holds code: its architecture, and whether it is PTX and has debug information.
fn code_in(program: &Utf8PathBuf) -> Vec<(u32, bool, bool)> {
    let images = fatbin::read(program).unwrap().into_iter().filter(|image| image.has_code);
    images.map(|it: DeviceCode| (it.arch.0, it.is_ptx, it.has_debug_info)).collect()
}

#[rstest]
fn a_program_needs_only_glibc_and_names_no_path_of_the_cache(
    #[values("12.4", "13.2")] toolkit: &str,
) {
    let built = got(real().program(&value(toolkit), &recipe(&["saxpy.cu"]), None, &HOPPER));
    assert!(built.origin.version.unwrap().as_str().starts_with(toolkit));
    assert!(built.host_compiler.starts_with("g++ 1"), "{}", built.host_compiler);
    assert!(built.tree.root.join("saxpy.cu").is_file());

    let program = built.tree.root.join("saxpy");
    assert_eq!(code_in(&program), [(90, false, true)]);
    let elf = Elf::read(&program).unwrap();
    assert_eq!(elf.run_path, ["$ORIGIN"]);
    assert!(!elf.needed.iter().any(|it| it.contains("stdc++") || it.contains("gcc")), "{elf:?}");
    let bytes = fs_err::read(&program).unwrap();
    assert_eq!(memmem::find(&bytes, b"GLIBC_2.34"), None);

    let uncompressed = flagged(&["-Xfatbin=-compress=false"], recipe(&["saxpy.cu"]));
    let bytes = fs_err::read(build(toolkit, &uncompressed, &HOPPER)).unwrap();
    assert!(memmem::find(&bytes, b".nv_debug_line_sass").is_some());
    assert_eq!(memmem::find(&bytes, cache_folder().unwrap().as_str().as_bytes()), None);
}

#[rstest]
#[case::ptx(Code::Ptx, true, &[], (90, true, true))]
#[case::ptx_with_lines(Code::Ptx, false, &["-lineinfo"], (90, true, false))]
#[case::lines(Code::Native, false, &["-lineinfo", "-Xfatbin=-compress-all"], (90, false, false))]
fn device_code_is_as_asked(
    #[values("12.4", "13.2")] toolkit: &str,
    #[case] code: Code,
    #[case] device_debug: bool,
    #[case] flags: &[&str],
    #[case] expected: (u32, bool, bool),
) {
    let recipe = flagged(flags, Recipe { code, device_debug, ..recipe(&["saxpy.cu"]) });
    assert_eq!(code_in(&build(toolkit, &recipe, &HOPPER)), [expected]);
}

#[test]
fn separate_compilation_serves_several_architectures() {
    let recipe = flagged(&["-rdc=true"], recipe(&["linked.cu", "cube.cu"]));
    let program = build("13.2", &recipe, &[Arch(90), Arch(80)]);
    assert_eq!(code_in(&program), [(80, false, true), (90, false, true)]);
}

#[test]
fn a_program_opens_the_library_beside_it() {
    let mut recipe = Recipe { library: Some(kernel("plugin.cu")), ..recipe(&["loader.cu"]) };
    recipe.sources[0].text = recipe.sources[0].text.replace("$ORIGIN/", "");
    let program = build("12.4", &recipe, &HOPPER);
    assert_eq!(code_in(&program), []);
    assert_eq!(code_in(&program.with_file_name("libplugin.so")), [(90, false, true)]);
    // With every GPU hidden, only code in the library can print this.
    let run = duct::cmd!(program.as_std_path()).dir("/").env("CUDA_VISIBLE_DEVICES", "");
    assert!(run.unchecked().read().unwrap().starts_with("CUDA error"));
}

#[test]
fn a_toolkit_in_a_folder_is_driven_with_an_installed_compiler() {
    // A copy of conda's toolkit, made of links, without its g++.
    let installed = installed_toolkit();
    let folder = Folder::new();
    let toolkit = folder.path.join("cuda");
    duct::cmd!("cp", "-as", &installed, &toolkit).run().unwrap();
    let nvcc = toolkit.join("bin/nvcc");
    fs_err::remove_file(&nvcc).unwrap();
    fs_err::copy(installed.join("bin/nvcc"), nvcc).unwrap();
    fs_err::remove_file(toolkit.join(format!("bin/{ARCH}-conda-linux-gnu-g++"))).unwrap();

    let (supply, label) = (Provisioner::open(None, false).unwrap(), value(toolkit.as_str()));
    let built = got(supply.program(&label, &recipe(&["saxpy.cu"]), None, &HOPPER));
    assert_eq!(supply.known_toolkit(&label), built.origin.version);
    assert_eq!(built.origin.source, "folder");
    let own = duct::cmd!("g++", "-dumpfullversion").read().unwrap();
    assert_eq!(built.host_compiler, format!("g++ {own}"));
    assert_eq!(code_in(&built.tree.root.join("saxpy")), [(90, false, true)]);
}

#[test]
fn a_host_compiler_that_nvcc_refuses_is_passed_over() {
    let (root, folder) = (installed_toolkit(), Folder::new());
    let good = root.join(format!("bin/{ARCH}-conda-linux-gnu-g++"));
    let too_new = folder.write("new/g++", format!("#!/bin/sh\nexec {good} -D__GNUC__=99 \"$@\"\n"));
    set_mode(&too_new, OPEN).unwrap();
    let nvcc = Nvcc { path: root.join("bin/nvcc"), cached_in: Vec::new() };
    let build_with = |candidates: &[Utf8PathBuf]| {
        let host = nvcc.host_compiler(candidates, &Folder::new().path).unwrap().unwrap();
        nvcc.build(&host, &recipe(&["saxpy.cu"]), None, &HOPPER, &Folder::new().path).unwrap()
    };
    assert!(build_with(std::slice::from_ref(&too_new)).unwrap_err().contains("unsupported GNU"));
    build_with(&[too_new, good]).unwrap();
}

#[test]
#[ignore = "downloads every release"]
fn every_toolkit_builds() {
    let mut releases = real().releases(Repository::CondaForge, Component::Toolkit).unwrap();
    // The newest may be half published.
    releases.pop();
    for version in releases.iter().map(|it| it.as_str()).chain(["latest"]) {
        let program = build(version, &recipe(&["saxpy.cu"]), &HOPPER);
        assert_eq!(code_in(&program), [(90, false, true)], "{version}");
    }
}

#[test]
fn what_cannot_be_built_says_why() {
    let supply = real();
    let too_new = lack(supply.program(&value("12.4"), &recipe(&["saxpy.cu"]), None, &[Arch(120)]));
    assert!(
        matches!(&too_new, Unavailable::Architecture(why) if why.ends_with("sm_90")),
        "{too_new:?}"
    );

    let source = |name: &str| Source { name: name.into(), text: "#error not today\n".into() };
    let of = |name| Recipe { sources: vec![source(name)], ..recipe(&[]) };
    let refused = lack(supply.program(&value("12.4"), &of("a.cu"), None, &HOPPER));
    assert!(
        matches!(&refused, Unavailable::Compiler(why) if why.contains("not today")),
        "{refused:?}"
    );
    for name in ["../a.cu", "$(a).cu", "-a.cu", "a"] {
        let error =
            failure(supply.program(&value("12.4"), &of(name), None, &HOPPER), Exit::BadInput);
        assert!(error.contains("plain name"), "{error}");
    }
}

#[test]
fn damaged_device_code_is_read_without_a_panic() {
    let folder = Folder::new();
    for toolkit in ["12.4", "13.2"] {
        let whole = fs_err::read(build(toolkit, &recipe(&["saxpy.cu"]), &HOPPER)).unwrap();
        let magic = [0x50, 0xED, 0x55, 0xBA, 1, 0, 16, 0];
        let containers: Vec<_> = memmem::find_iter(&whole, &magic).collect();
        assert!(fatbin::read(folder.write("cut", &whole[..containers[0] + 100])).is_err());

        let place = (prop::sample::select(containers), 0..200_usize);
        let config = ProptestConfig { cases: 150, ..warpcheck_testing::seeded() };
        proptest!(config, |(changes in prop::collection::vec((place, any::<u8>()), 1..6))| {
            let mut bytes = whole.clone();
            for ((container, offset), byte) in changes {
                bytes[container + offset] = byte;
            }
            if let Err(error) = fatbin::read(folder.write("damaged", bytes)) {
                prop_assert_eq!(error.kind(), std::io::ErrorKind::InvalidData);
            }
        });
    }
}
