//! Each fault of a library, in each format.

use rstest::rstest;

use super::check;
use super::make::{Format, Format::*, PLAIN, Recipe};
use super::stage::{
    BACKEND_FILE, BACKEND_LINK, ENTRY_POINTS, LIBCUDA_FILE, Stage, VERSION, libcuda_source,
};

const NOT_SHIPPED: &str = "backend-missing/not-shipped";
const NOT_FOUND: &str = "backend-missing/not-on-loader-path";
const LACKS_ANOTHER: &str = "backend-missing/dependency-missing";
const BROKEN: &str = "package-broken";

fn without_backend(stage: Stage) -> Stage {
    stage.then("rm libcudadebugger*")
}

fn with_old_backend(stage: Stage) -> Stage {
    without_backend(stage).with_backend("535.261.03", ENTRY_POINTS, "")
}

#[rstest]
#[case::healthy(|it| it, &[])]
#[case::no_backend(without_backend, &[NOT_SHIPPED])]
#[case::old_backend(with_old_backend, &["backend-version-skew"])]
#[case::aborts(|it: Stage| it.with_backend_that("abort();"), &["backend-crash"])]
#[case::no_link(|it: Stage| it.then(&format!("rm {BACKEND_LINK}")), &[NOT_FOUND])]
#[case::only_the_link(|it: Stage| it.then(&format!("rm {BACKEND_FILE}")), &[NOT_SHIPPED])]
#[case::cut(|it: Stage| it.then(&format!("truncate -s -100 {BACKEND_FILE}")), &[BROKEN])]
#[case::private(|it: Stage| it.then(&format!("chmod 750 {BACKEND_FILE}")), &[BROKEN])]
#[case::needs_more(|it: Stage| it.with_helper().then("rm libhelper*"), &[LACKS_ANOTHER])]
fn every_format_gets_the_same_verdict(
    #[case] change: fn(Stage) -> Stage,
    #[case] expected: &[&str],
    #[values(Deb, Rpm, Pacman, Conda, Tar, Run, Folder)] format: Format,
) {
    let stage = change(Stage::healthy(format.lib()));
    let ran = check(&[&stage.pack(format)], &[]).finds(expected);
    if expected.is_empty() {
        assert_eq!(ran.json()["drivers"][0]["backend_loads"], true);
    }
}

#[rstest]
#[case::empty(": > libcudadebugger.so.1", "is not a shared library")]
#[case::cut_libcuda("truncate -s 2000 libcuda.so.1", "cut short")]
#[case::another_library("cp libcuda.so.1 libcudadebugger.so.1", "whose soname is libcuda.so.1")]
#[case::private_folder("chmod 700 .", "not all can enter it")]
#[case::no_libcuda_link("rm libcuda.so.1", "there is no link libcuda.so.1")]
#[case::only_the_libcuda_link("rm libcuda.so.5*", "leads to no file")]
#[case::dangling_link("ln -s libcuda.so.2 libcuda.so", "leads to no file")]
#[case::dangling_companion("ln -s gone libnvidia-nvvm.so.4", "leads to no file")]
#[case::leaked_root("ln -sf $PWD/libcuda.so.5* libcuda.so.1", "leads to no file")]
#[case::leftover("cp libcuda.so.1 libcuda.so.590.48.01", "named as version 590.48.01")]
fn a_damaged_file_or_link_is_found(#[case] damage: &str, #[case] evidence: &str) {
    let stage = Stage::healthy("usr/lib").then(damage);
    check(&[&stage.pack(Tar)], &[]).finds(&[BROKEN]).says(evidence);
    check(&[&stage.root()], &[]).finds(&[BROKEN]).says(evidence);
}

#[test]
fn the_back_end_exports_what_this_libcuda_asks_for() {
    let stage = Stage::healthy("lib").with_backend(VERSION, "void GetCUDADebuggerAPI(void) {}", "");
    check(&[&stage.root()], &["--no-load"]).finds(&[BROKEN]).says("not export InitializeInjection");
}

#[test]
fn a_companion_is_of_the_same_version() {
    let stage = Stage::healthy("lib").with("libnvidia-ptxjitcompiler", "550.163.01", "", "");
    check(&[&stage.root()], &[]).finds(&[BROKEN]).says("ptxjitcompiler.so.550.163.01 is named as");
}

#[rstest]
#[case::before_the_back_end("515.105.01", &[])]
#[case::the_first_with_one("520.56.06", &[NOT_SHIPPED])]
fn the_version_in_libcuda_decides_whether_one_is_needed(
    #[case] version: &str,
    #[case] expected: &[&str],
) {
    let stage = Stage::empty("lib").with_libcuda(version);
    let stage = stage.then(&format!("mv libcuda.so.{version} libcuda.so.1"));
    check(&[&stage.root()], &[]).finds(expected);
}

#[test]
fn a_back_end_with_no_version_in_its_name_takes_its_packages() {
    let stage = Stage::healthy(Deb.lib()).then(&format!("mv {BACKEND_FILE} {BACKEND_LINK}"));
    check(&[&stage.pack(Deb)], &["--strict"]).finds(&[]);
    check(&[&stage.root()], &[]).finds(&[]).lists("not_checked", "the version of");
}

#[test]
fn the_toolkits_stub_is_no_driver() {
    let functions: String = (0..200).map(|n| format!("void cuCall{n}(void) {{}}")).collect();
    let stage = Stage::healthy("lib").with("libcuda", VERSION, &functions, "");
    check(&[&stage.root()], &[]).finds(&["stub-libcuda"]);
}

#[cfg(target_arch = "x86_64")]
mod architectures {
    use super::*;

    fn with_32_bits(stage: Stage) -> Stage {
        stage.with("libcuda", VERSION, &libcuda_source(VERSION), "-m32 -nostdlib")
    }

    #[test]
    fn a_32_bit_package_needs_no_back_end_and_vouches_for_nothing() {
        let narrow = with_32_bits(Stage::empty("usr/lib/i386-linux-gnu"));
        let wide = Stage::empty(Deb.lib()).with_libcuda(VERSION);
        let backend = Stage::empty(Deb.lib()).with_backend(VERSION, ENTRY_POINTS, "");
        let [narrow, wide, backend] = [&narrow, &wide, &backend].map(|it| it.pack(Deb));
        check(&[&narrow], &["--strict"]).finds(&[]).lists("notes", "32-bit");
        check(&[&narrow, &wide, &backend], &["--strict"]).finds(&[]);
        check(&[&narrow, &wide], &[]).finds(&[NOT_SHIPPED]);
        check(&[&narrow, &backend], &[]).finds(&[BROKEN]);
    }

    #[test]
    fn a_32_bit_libcuda_in_the_64_bit_folder_is_not_found() {
        check(&[&with_32_bits(Stage::empty(Rpm.lib())).pack(Rpm)], &[]).finds(&[BROKEN]);
    }

    #[test]
    fn a_foreign_back_end_is_none_and_a_foreign_driver_is_not_loaded() {
        let stage = Stage::healthy(Rpm.lib()).for_aarch64(BACKEND_FILE);
        check(&[&stage.root()], &[]).finds(&[NOT_SHIPPED, BROKEN]).says("is for aarch64");
        let stage = stage.for_aarch64(LIBCUDA_FILE);
        check(&[&stage.root()], &[]).finds(&[]).lists("not_checked", "it is for aarch64");
        check(&[&stage.root()], &["--strict"]).exits(4);
        check(&[&stage.pack(Rpm)], &[]).finds(&[BROKEN]).says("in a package for x86_64");
    }
}

#[rstest]
#[case(Deb, "-Zgzip")]
#[case(Deb, "-Zzstd")]
#[case(Deb, "-Znone")]
#[case(Rpm, "-D '_binary_payload w3.zstdio'")]
#[case(Rpm, "-D '_binary_payload w2T2.xzdio'")]
#[case(Rpm, "-D '_binary_payload w2.lzdio'")]
#[case(Rpm, "-D '_binary_payload w.ufdio'")]
#[case(Tar, "--bzip2")]
#[case(Tar, "--xz --format=pax")]
#[case(Tar, "-I lz4")]
#[case(Tar, "-I pzstd")]
#[case(Tar, "--sparse")]
#[case(Pacman, "")]
#[case(Run, "--xz")]
#[case(Run, "--nocomp")]
fn compression_hard_links_and_holes_change_nothing(#[case] format: Format, #[case] flags: &str) {
    let stage = Stage::healthy(format.lib()).then(&format!(
        "ln {BACKEND_FILE} lib-first; ln {LIBCUDA_FILE} libz-last; truncate -s +1M {BACKEND_FILE}"
    ));
    let ran = check(&[&stage.pack_as(format, Recipe { flags, ..PLAIN })], &[]).finds(&[]);
    assert_eq!(ran.json()["drivers"][0]["backend_loads"], true);
}

#[test]
fn nvidias_installer_installs_only_what_its_manifest_lists() {
    let stage = Stage::healthy(".");
    stage.pack(Run);
    let repack = r"cd $WORK; { printf '#!/bin/sh\nskip=5\nexit\n\0a decompressor\n'
        tar -C installer --zstd -c .; } > libs";
    let stage = stage.then(repack);
    let installer = stage.project.root.join("libs");
    check(&[&installer], &[]).finds(&[]);
    let _stage = stage.then("sed -i /libcudadebugger/d $WORK/installer/.manifest").then(repack);
    check(&[&installer], &[]).finds(&[NOT_SHIPPED]);
}

#[test]
fn only_nvidias_own_archive_may_come_without_links() {
    let stage =
        Stage::healthy("nvidia_driver-linux-x86_64-580.65.06-archive/lib").then("rm *.so.1");
    check(&[&stage.pack(Tar)], &[]).finds(&[]).lists("not_checked", "the soname links");
    let stage = Stage::healthy("driver/lib").then("rm *.so.1");
    check(&[&stage.pack(Tar)], &[]).finds(&[NOT_FOUND, BROKEN]);
}
