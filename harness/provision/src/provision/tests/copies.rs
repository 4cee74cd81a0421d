//! Copies of generated projects hold what is promised, and leave the original as it was.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use camino::Utf8Path;
use proptest::prelude::*;
use proptest::sample::select;
use warpcheck_core::project::{Listing, Omitted, Scope};
use warpcheck_core::support::files::{self, Scratch};
use warpcheck_core::support::{Walk, digest};

use crate::provision::cache::Cache;
use crate::provision::layout::Layout;

/// `sub` is a repository of its own. The outer one ignores `cache`, and both ignore `*.log`.
const FOLDERS: [&str; 6] = ["", "src", "a b/[c]", "cache", "sub", "sub/cache"];
const NAMES: [&[u8]; 10] = [
    b"main.cu",
    b"steps.toml",
    b"init.snap",
    b"warpcheck-notes",
    b"-rf",
    b"new\nline",
    "gr\u{fc}n *".as_bytes(),
    b"latin\xe9",
    b"a.log",
    b".env",
];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    File,
    Program,
    /// Past the limit for a text, and mostly a hole.
    Huge,
    EmptyFolder,
    EmptySubmodule,
    Link(Target),
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Target {
    InsideByFullPath,
    Outside,
    Nothing,
    Itself,
    Top,
}

fn kinds() -> impl Strategy<Value = Kind> {
    let links =
        [Target::InsideByFullPath, Target::Outside, Target::Nothing, Target::Itself, Target::Top];
    prop_oneof![
        12 => select(vec![Kind::File, Kind::Program, Kind::EmptyFolder, Kind::EmptySubmodule]),
        12 => select(links.map(Kind::Link).to_vec()),
        1 => Just(Kind::Huge),
    ]
}

fn git(folder: &Utf8Path, arguments: &[&OsStr]) {
    duct::cmd("git", arguments).dir(folder).stderr_null().run().unwrap();
}

fn make(top: &Utf8Path, path: &Path, kind: Kind) {
    let place = top.as_std_path().join(path);
    fs_err::create_dir_all(place.parent().unwrap()).unwrap();
    let text = [b"steps = 5\n", path.as_os_str().as_bytes()].concat();
    match kind {
        Kind::File | Kind::Program => fs_err::write(&place, text).unwrap(),
        Kind::Huge => fs_err::File::create(&place).unwrap().set_len(files::TEXT_LIMIT + 1).unwrap(),
        Kind::EmptyFolder | Kind::EmptySubmodule => fs_err::create_dir(&place).unwrap(),
        Kind::Link(Target::InsideByFullPath) => symlink(top.join("target"), &place).unwrap(),
        Kind::Link(Target::Outside) => symlink(top.with_file_name("outside"), &place).unwrap(),
        Kind::Link(Target::Nothing) => symlink("nothing", &place).unwrap(),
        Kind::Link(Target::Itself) => symlink(&place, &place).unwrap(),
        Kind::Link(Target::Top) => symlink(top, &place).unwrap(),
    }
    if kind == Kind::Program {
        fs_err::set_permissions(&place, PermissionsExt::from_mode(0o500)).unwrap();
    }
}

/// What a program finds at `path`.
fn seen(path: &Path) -> Option<(String, bool)> {
    let metadata = path.metadata().ok()?;
    let content = if metadata.is_dir() { "folder".into() } else { digest::of_file(path).unwrap() };
    Some((content, metadata.permissions().mode() & 0o100 != 0))
}

fn check(generated: BTreeMap<(&str, &[u8]), (Kind, bool)>, is_for_bundle: bool) {
    let scratch = Scratch::new().unwrap();
    let user = scratch.new_folder("user").unwrap().canonicalize_utf8().unwrap();
    let top = user.join("project");
    let fixed = [
        ("target", "in"),
        ("../outside", "out"),
        (".gitignore", "*.log\ncache/"),
        ("sub/.gitignore", "*.log"),
    ];
    fixed.iter().for_each(|(name, text)| files::replace(&top.join(name), text).unwrap());
    for repository in [top.clone(), top.join("sub")] {
        git(&repository, &["init", "-q"].map(OsStr::new));
    }
    let mut promised = BTreeMap::<PathBuf, bool>::new();
    for ((folder, name), (kind, is_added)) in generated {
        let (name, path) =
            (OsStr::from_bytes(name), Path::new(folder).join(OsStr::from_bytes(name)));
        make(&top, &path, kind);
        let (repository, inner) = match path.strip_prefix("sub") {
            Ok(inner) => (top.join("sub"), inner),
            Err(_) => (top.clone(), path.as_path()),
        };
        let is_tracked = kind == Kind::EmptySubmodule || is_added && kind != Kind::EmptyFolder;
        if kind == Kind::EmptySubmodule {
            let mut entry = OsString::from(format!("160000,{},", "1".repeat(40)));
            entry.push(inner);
            git(
                &repository,
                &["update-index".as_ref(), "--add".as_ref(), "--cacheinfo".as_ref(), &entry],
            );
        } else if is_tracked {
            git(
                &repository,
                &["update-index".as_ref(), "--add".as_ref(), "--".as_ref(), inner.as_ref()],
            );
        }
        let is_ignored = (name == "a.log" || folder == "cache") && !is_tracked;
        let is_secret = name == ".env" && matches!(kind, Kind::File | Kind::Program | Kind::Huge);
        let is_withheld = is_for_bundle && (is_secret || kind == Kind::Link(Target::Outside));
        promised.insert(path, !is_ignored && !is_withheld && name.to_str().is_some());
    }

    let before = Walk::new(&user).digest_of_stamps().unwrap();
    let listing = Listing::of(&top, &Scope { is_for_bundle, ..Scope::default() }).unwrap();
    let cache = Cache::at(&scratch.path.join("cache"));
    let copy =
        Layout::from(listing).store(&cache, "a project").unwrap().root.canonicalize_utf8().unwrap();
    let omitted: BTreeSet<_> =
        Omitted::listed_in(&copy).unwrap().into_iter().map(|it| it.path).collect();
    for (path, is_copied) in &promised {
        let (original, copied) = (top.as_std_path().join(path), copy.as_std_path().join(path));
        assert_eq!(copied.symlink_metadata().is_ok(), *is_copied, "{path:?}");
        if *is_copied {
            assert_eq!(seen(&copied), seen(&original), "{path:?}");
        } else if original.exists() {
            assert!(omitted.contains(path.as_os_str()), "{path:?} is left out in silence");
        }
    }
    for found in Walk::new(&copy).entries().map(Result::unwrap) {
        let path = copy.as_std_path().join(&found.path);
        let is_known = top.as_std_path().join(&found.path).symlink_metadata().is_ok();
        assert!(is_known || found.path == Path::new(Omitted::LIST), "{path:?}");
        assert!(path.canonicalize().ok().is_none_or(|real| real.starts_with(&copy)), "{path:?}");
        // Whatever is written through the copy, even through a link that dangles, stays in it.
        fs_err::write(&path, "changed").ok();
    }
    assert_eq!(Walk::new(&user).digest_of_stamps().unwrap(), before);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, ..warpcheck_testing::seeded() })]

    #[test]
    fn a_copy_holds_what_is_promised_and_the_original_is_untouched(
        generated in prop::collection::btree_map(
            (select(&FOLDERS[..]), select(&NAMES[..])),
            (kinds(), any::<bool>()),
            1..16,
        ),
        is_for_bundle: bool,
    ) {
        check(generated, is_for_bundle);
    }
}
