//! `--against`.

use serde_json::json;

use super::check;
use super::make::Format::*;
use super::stage::{BACKEND_FILE, ENTRY_POINTS, Stage, VERSION};

#[test]
fn a_library_that_only_the_installer_has_is_a_finding() {
    let vendor = Stage::healthy(".").with("libnvidia-glcore", VERSION, "", "");
    let stage = Stage::healthy(Pacman.lib());
    let package = stage.pack(Pacman);
    let ran = check(&[&package], &["--against", vendor.pack(Run).as_str()]);
    ran.finds(&[]).lists("differences", "libnvidia-glcore.so.580.65.06");

    let vendor = vendor.with("libnvidia-next", VERSION, "", "");
    let ran = check(&[&package], &["--against", vendor.pack(Run).as_str()]);
    ran.finds(&["package-broken"]).says("the reference has /libnvidia-next.so.580.65.06");
}

#[test]
fn a_new_version_alone_is_no_difference() {
    let last =
        Stage::empty(Deb.lib()).with_libcuda("570.144").with_backend("570.144", ENTRY_POINTS, "");
    let stage = Stage::healthy(Deb.lib());
    let ran = check(&[&stage.pack(Deb)], &["--against", last.pack(Deb).as_str()]).finds(&[]);
    assert_eq!(ran.json()["differences"], json!([]));
}

#[test]
fn files_links_and_modes_are_listed() {
    let last = Stage::healthy("lib").then("touch gone; echo a > text; ln -s text link");
    let stage = Stage::healthy("lib")
        .then(&format!("touch new; echo b > text; ln -s new link; chmod 644 {BACKEND_FILE}"));
    let ran = check(&[&stage.pack(Tar)], &["--against", last.root().as_str()]).finds(&[]);
    let expected = json!([
        { "change": "missing", "path": "/lib/gone" },
        { "change": "changed", "path": format!("/lib/{BACKEND_FILE}"), "how": "mode 0644, was 0755" },
        { "change": "changed", "path": "/lib/link", "how": "a link to new, was a link to text" },
        { "change": "changed", "path": "/lib/text", "how": "other content" },
        { "change": "new", "path": "/lib/new" },
    ]);
    assert_eq!(ran.json()["differences"], expected);
}

#[test]
fn a_reference_with_no_libcuda_is_bad_input() {
    let (stage, empty) = (Stage::healthy("lib"), Stage::empty("lib"));
    check(&[&stage.root()], &["--against", empty.root().as_str()])
        .exits(2)
        .says(empty.root().as_str());
}

#[test]
fn either_build_of_the_pkcs11_library_will_do() {
    let stage = || Stage::healthy("lib").with("libnvidia-pkcs11-openssl3", VERSION, "", "");
    let (vendor, one, none) =
        (stage().with("libnvidia-pkcs11", VERSION, "", ""), stage(), Stage::healthy("lib"));
    check(&[&one.root()], &["--against", vendor.root().as_str()]).finds(&[]);
    check(&[&none.root()], &["--against", vendor.root().as_str()]).finds(&["package-broken"]);
}
