//! Files that are not packages, damaged packages, and packages that exceed a limit.

use std::io::Write;

use camino::Utf8Path;
use rstest::rstest;

use super::check;
use super::make::{Format, Format::*, PLAIN, Recipe};
use super::stage::{BACKEND_FILE, BACKEND_LINK, Stage};
use crate::common::{Project, Ran};

#[track_caller]
fn refuses(file: &Utf8Path) -> Ran {
    let ran = check(&[file], &[]).exits(2).says(file.as_str());
    assert_eq!(ran.stdout, "");
    ran
}

/// A header that no archiver would write.
fn header(name: &str, kind: tar::EntryType, size: u64) -> tar::Header {
    let mut header = tar::Header::new_gnu();
    header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
    header.set_entry_type(kind);
    header.set_mode(0o644);
    header.set_size(size);
    header.set_cksum();
    header
}

#[rstest]
#[case(Deb, "")]
#[case(Deb, "-Zgzip")]
#[case(Rpm, "-D '_binary_payload w3.zstdio'")]
#[case(Pacman, "")]
#[case(Conda, "")]
#[case(Tar, "--gzip")]
#[case(Tar, "--xz")]
#[case(Run, "")]
fn a_cut_or_changed_archive_is_refused(#[case] format: Format, #[case] flags: &str) {
    let stage = Stage::healthy(format.lib()).then("head -c 200000 /dev/urandom > zz-firmware");
    let whole = fs_err::read(stage.pack_as(format, Recipe { flags, ..PLAIN })).unwrap();
    for length in [5, 100, 700, whole.len() / 2, whole.len() - 3] {
        refuses(&stage.project.write("cut", &whole[..length]));
    }
    let mut changed = whole.clone();
    changed[whole.len() / 2] ^= 1;
    refuses(&stage.project.write("changed", changed)).says("corrupt");
}

#[test]
fn a_tar_that_is_cut_between_two_entries_is_refused() {
    let stage = Stage::healthy("lib");
    let whole = fs_err::read(stage.pack(Tar)).unwrap();
    refuses(&stage.project.write("cut", &whole[..1024])).says("cut short");
}

#[test]
fn no_change_to_an_rpms_headers_causes_a_panic() {
    let stage = Stage::healthy(Rpm.lib());
    let whole = fs_err::read(stage.pack(Rpm)).unwrap();
    for at in (96..240).chain(4500..5500).step_by(13) {
        let mut changed = whole.clone();
        changed[at] ^= 0xff;
        let ran = check(&[&stage.project.write("changed", changed)], &["--no-load"]);
        assert!(matches!(ran.code, Some(0 | 2)), "byte {at}: {ran:?}");
    }
}

#[rstest]
#[case::empty(": > file")]
#[case::text("echo libcuda.so.1 > file")]
#[case::script("printf '#!/bin/sh\\nexit\\n' > file")]
#[case::compressed_text("echo text | gzip > file")]
#[case::library("cp libcuda.so.1 file")]
#[case::static_library("ar rc file libcuda.so.1")]
#[case::zip("zip -q - libcuda.so.1 > file")]
fn a_file_that_is_no_package_is_refused(#[case] make: &str) {
    let stage = Stage::healthy(".").then(make);
    refuses(&stage.root().join("file")).says("not a package");
}

#[test]
fn a_missing_file_and_a_pipe_are_refused() {
    let stage = Stage::empty(".").then("mkfifo pipe");
    refuses(&stage.root().join("absent"));
    refuses(&stage.root().join("pipe"));
}

#[rstest]
#[case::back_end_alone("rm libcuda.so*")]
#[case::a_stub_alone("mkdir stubs; mv libcuda.so* stubs")]
fn a_set_with_no_libcuda_is_refused(#[case] change: &str) {
    refuses(&Stage::healthy(Deb.lib()).then(change).pack(Deb)).says("no libcuda");
}

#[rstest]
#[case(": > a.deb", "name the packages in it")]
#[case("mkdir -p etc; : > etc/os-release", "no driver is installed there")]
fn a_folder_with_no_libcuda_is_refused_with_the_likely_mistake(
    #[case] make: &str,
    #[case] hint: &str,
) {
    refuses(&Stage::empty(".").then(make).root()).says(hint);
}

#[test]
fn an_entry_cannot_climb_out() {
    let project = Project::new();
    let entry = header("../escaped", tar::EntryType::Regular, 0);
    refuses(&project.write("a.tar", [entry.as_bytes(), &[0; 1024][..]].concat())).says("`..`");
}

#[test]
fn an_entry_is_not_written_through_a_link() {
    let outside = Project::new();
    let stage = Stage::healthy("lib").then(&format!(
        "cd $ROOT; ln -s {} out; tar -cf $WORK/a.tar out
         rm out; mv lib out; tar -rf $WORK/a.tar out/*",
        outside.root
    ));
    check(&[&stage.project.root.join("a.tar")], &[]).finds(&[]);
    assert_eq!(fs_err::read_dir(&outside.root).unwrap().count(), 0);
}

#[rstest]
fn a_link_does_not_read_this_machines_files(#[values(Tar, Folder)] format: Format) {
    let host = Stage::healthy(".");
    let target = host.root().join(BACKEND_FILE);
    for climb in ["", "../../../../../../.."] {
        let stage = Stage::healthy("lib")
            .then(&format!("rm {BACKEND_FILE}; ln -sf {climb}{target} {BACKEND_LINK}"));
        check(&[&stage.pack(format)], &[]).finds(&["backend-missing/not-shipped"]);
    }
}

#[rstest]
#[case::size(tar::EntryType::Regular, 9 << 30, "limit of 8 GiB")]
#[case::long_name(tar::EntryType::GNULongName, 4 << 30, "limit of 1 MiB")]
fn a_huge_entry_is_refused_at_its_start(
    #[case] kind: tar::EntryType,
    #[case] size: u64,
    #[case] why: &str,
) {
    let project = Project::new();
    let archive = [header("huge", kind, size).as_bytes(), &vec![b'a'; 2 << 20][..]].concat();
    refuses(&project.write("a.tar", archive)).says(why);
}

#[test]
fn too_many_entries_are_refused() {
    let project = Project::new();
    let mut archive = Vec::new();
    // Each entry implies 47 more folders.
    for number in 0..5000 {
        let name = format!("{number}/{}", "a/".repeat(47));
        archive.write_all(header(&name, tar::EntryType::Directory, 0).as_bytes()).unwrap();
    }
    refuses(&project.write("a.tar", archive)).says("limit of 200,000 entries");
}
