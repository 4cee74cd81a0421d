//! Packing, opening, and archives that are not what they claim.

use std::io::Read;

use camino::{Utf8Path, Utf8PathBuf};
use rstest::rstest;
use serde_json::{Value, json};
use warpcheck_core::binary::Arch;
use warpcheck_core::config::Repository;
use warpcheck_core::support::{Exit, Result, digest};
use warpcheck_session::scenario::{Recipe, Source};

use super::channel::{Mock, library};
use super::{absence, failure, got, lack, recipe, value};
use crate::provision::cache::manifest::{Manifest, Nodes};
use crate::provision::{Component, Provisioner, Unavailable};

/// A bundle of one driver, of one that does not exist, and of files that repeat each other.
fn small_bundle(mock: &Mock) -> Utf8PathBuf {
    let provisioner = mock.provisioner();
    got(provisioner.driver(&value("compat:600")));
    absence(provisioner.driver(&value("compat:599")));
    got(provisioner.copy("mine", &mock.folder.write("mine", library("libcuda", "600.1"))));
    let attached = mock.folder.write("attached/deep/config", "attached");
    let bundle = mock.folder.path.join("small.bundle");
    provisioner.pack(&bundle, attached.ancestors().nth(2).unwrap()).unwrap();
    bundle
}

/// With an empty cache, as on another machine.
fn open(runner: &Mock, bundle: &Utf8Path) -> Result<(Provisioner, Utf8PathBuf)> {
    runner.provisioner().with_bundle(bundle)
}

fn members(bundle: &Utf8Path) -> Vec<(String, Vec<u8>)> {
    let mut archive =
        tar::Archive::new(zstd::Decoder::new(fs_err::File::open(bundle).unwrap()).unwrap());
    let read = |mut member: tar::Entry<_>| {
        let mut content = Vec::new();
        member.read_to_end(&mut content).unwrap();
        (member.path().unwrap().display().to_string(), content)
    };
    archive.entries().unwrap().map(Result::unwrap).map(read).collect()
}

fn rewrite(bundle: &Utf8Path, change: impl FnOnce(&mut Vec<(String, Vec<u8>)>)) {
    let mut members = members(bundle);
    change(&mut members);
    let mut archive = tar::Builder::new(Vec::new());
    for (name, content) in members {
        let mut header = tar::Header::new_gnu();
        header.set_size(content.len() as u64);
        archive.append_data(&mut header, name, &content[..]).unwrap();
    }
    fs_err::write(bundle, zstd::encode_all(&archive.into_inner().unwrap()[..], 1).unwrap())
        .unwrap();
}

fn rewrite_index(bundle: &Utf8Path, change: impl FnOnce(&mut Value)) {
    rewrite(bundle, |members| {
        let mut index = serde_json::from_slice(&members[0].1).unwrap();
        change(&mut index);
        members[0].1 = index.to_string().into();
    });
}

/// Damages a good bundle, and returns why it is refused.
#[track_caller]
fn refusal(damage: impl FnOnce(&Utf8Path)) -> String {
    let bundle_maker = Mock::with_drivers(&["600.1"]);
    let bundle = small_bundle(&bundle_maker);
    damage(&bundle);
    let message = failure(open(&Mock::with_drivers(&[]), &bundle), Exit::BadInput);
    assert!(message.contains("small.bundle"), "{message}");
    message
}

#[test]
fn a_bundle_answers_as_the_channel_did() {
    let (maker, runner) = (Mock::with_drivers(&["600.1", "610.1"]), Mock::with_drivers(&[]));
    let bundle = small_bundle(&maker);
    assert_eq!(members(&bundle).len(), 4, "the index, two libraries and the attached file");
    let original = got(maker.provisioner().driver(&value("compat:600")));

    let (provisioner, attached) = open(&runner, &bundle).unwrap();
    assert_eq!(fs_err::read_to_string(attached.join("deep/config")).unwrap(), "attached");
    for label in ["compat:600", "compat:600.1", "compat:latest"] {
        let driver = got(provisioner.driver(&value(label)));
        assert!(driver.tree.root.starts_with(&runner.cache));
        assert_eq!(Manifest::of(&driver.tree.root).unwrap().digest(), original.tree.digest);
        assert_eq!(driver.backend_sha256, original.backend_sha256);
    }
    assert!(got(provisioner.copy("mine", "/nowhere".into())).root.join("mine").is_file());
    assert!(absence(provisioner.driver(&value("compat:599"))).contains("the channel has no"));
    assert!(absence(provisioner.driver(&value("compat:610"))).ends_with("it holds 600"));
    assert_eq!(
        provisioner.releases(Repository::CondaForge, Component::Driver).unwrap(),
        ["600.1".parse().unwrap()]
    );
    assert_eq!(runner.state().requests, 0);
}

#[test]
fn a_bundle_is_unpacked_once_unless_that_is_damaged() {
    let mock = Mock::with_drivers(&["600.1"]);
    let bundle = small_bundle(&mock);
    let config = || open(&mock, &bundle).unwrap().1.join("deep/config");
    std::fs::File::open(config()).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    assert_eq!(config().metadata().unwrap().modified().unwrap(), std::time::UNIX_EPOCH);
    fs_err::write(config(), "damaged").unwrap();
    assert_eq!(fs_err::read_to_string(config()).unwrap(), "attached");
}

#[test]
fn real_programs_and_debuggers_are_found_by_any_name_of_their_release() {
    let named = |name: &str| {
        let text = "__global__ void kernel() {}\nint main() { kernel<<<1, 1>>>(); }".into();
        Recipe { sources: vec![Source { name: name.into(), text }], ..recipe(&[]) }
    };
    let (runner, packed) = (Mock::with_drivers(&[]), named("packed.cu"));
    let maker = Provisioner::open(None, false).unwrap();
    let built = got(maker.program(&value("13.2"), &packed, None, &[Arch(90)]));
    let debugger = got(maker.debugger(&value("13.2")));
    let bundle = runner.folder.path.join("real.bundle");
    maker.pack(&bundle, &runner.folder.write("config", "")).unwrap();
    assert!(bundle.metadata().unwrap().len() < 16 << 20);

    let (provisioner, _) = open(&runner, &bundle).unwrap();
    let nvcc = built.origin.version.unwrap();
    for label in ["13", "13.2", nvcc.as_str()] {
        assert_eq!(provisioner.known_toolkit(&value(label)).as_ref(), Some(&nvcc));
        assert_eq!(
            got(provisioner.program(&value(label), &packed, None, &[])).tree.digest,
            built.tree.digest
        );
        assert_eq!(got(provisioner.debugger(&value(label))).tree.digest, debugger.tree.digest);
    }
    got(provisioner.program(&value("13.2"), &packed, None, &[Arch(90)]));
    assert!(matches!(
        lack(provisioner.program(&value("13.2"), &packed, None, &[Arch(80)])),
        Unavailable::Architecture(_)
    ));
    assert!(
        absence(provisioner.program(&value("13.2"), &named("other.cu"), None, &[]))
            .contains("other")
    );
    assert!(
        absence(provisioner.program(&value("12.4"), &packed, None, &[])).contains("it holds 13.2")
    );
}

#[test]
fn a_bundle_that_is_cut_or_changed_anywhere_is_refused() {
    let mock = Mock::with_drivers(&["600.1"]);
    let whole = fs_err::read(small_bundle(&mock)).unwrap();
    // The first bytes hold the window's size, which may change with no harm.
    for place in (8..whole.len()).step_by(23).chain([0, whole.len() - 1]) {
        let mut changed = whole.clone();
        changed[place] ^= 0x55;
        for bytes in [&whole[..place], &changed] {
            failure(open(&mock, &mock.folder.write("bad", bytes)), Exit::BadInput);
        }
    }
}

#[test]
fn other_files_and_formats_are_named() {
    assert!(refusal(|it| fs_err::write(it, "hello").unwrap()).contains("not a warpcheck bundle"));
    assert!(refusal(|it| fs_err::remove_file(it).unwrap()).contains("No such file"));
    assert!(
        refusal(|it| rewrite(it, |all| all.truncate(2))).contains("2 of its files are missing")
    );
    assert!(refusal(|it| rewrite(it, |all| all[1].1[0] ^= 1)).contains("does not match its hash"));
    assert!(refusal(|it| rewrite(it, |all| all[1].0 = "other".into())).contains("does not list"));
    let set = |key, to: Value| refusal(|it| rewrite_index(it, |index| index[key] = to));
    assert!(set("format", json!(2)).contains("upgrade"));
    assert!(set("platform", json!("linux-other")).contains("is for linux-other"));
    assert!(set("trees", json!({})).contains("a tree is missing"));
}

#[rstest]
#[case::up(json!({ "../x": { "folder": { "mode": 0 } } }))]
#[case::no_name(json!({ "a\0": { "folder": { "mode": 0 } } }))]
#[case::root_is_a_link(json!({ "": { "link": { "target": "x" } } }))]
#[case::link_up(json!({ "a": { "link": { "target": "../x" } } }))]
#[case::absolute_link(json!({ "a": { "link": { "target": "/x" } } }))]
#[case::up_from_a_link(json!({
    "a": { "link": { "target": "." } }, "b": { "link": { "target": "a/.." } },
}))]
#[case::under_a_link(json!({
    "a": { "link": { "target": "." } }, "a/b": { "link": { "target": ".." } },
}))]
fn nothing_leads_out_of_a_tree(#[case] mut tree: Value) {
    tree.as_object_mut().unwrap().entry("").or_insert(json!({ "folder": { "mode": 0 } }));
    let digest = digest::of_value(&serde_json::from_value::<Nodes>(tree.clone()).unwrap());
    let message = refusal(|it| rewrite_index(it, |index| index["trees"][digest] = tree));
    assert!(message.contains("leads out of its tree"), "{message}");
}
