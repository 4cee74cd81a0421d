//! What is listed and omitted, and what placeholders and relocation do. The provisioner's tests
//! check whole copies of generated projects.

use std::os::unix::fs::symlink;

use camino::Utf8Path;
use itertools::Itertools;
use rstest::rstest;

use super::*;
use crate::support::files::{self, Scratch};

fn project(names: &[&str]) -> Scratch {
    let scratch = Scratch::new().unwrap();
    names.iter().for_each(|name| files::replace(&scratch.path.join(name), name).unwrap());
    scratch
}

fn write(project: &Scratch, name: &str, text: &str) {
    files::replace(&project.path.join(name), text).unwrap();
}

fn shell(folder: &Utf8Path, script: &str) {
    duct::cmd!("sh", "-ec", script).dir(folder).stdout_null().run().unwrap();
}

fn paths(omitted: &[Omitted]) -> Vec<String> {
    omitted.iter().map(|it| it.path.to_string_lossy().into_owned()).collect()
}

fn taken(listing: &Listing) -> Vec<&str> {
    listing.files().map(|(place, _)| place.as_str()).collect()
}

#[test]
fn only_what_warpcheck_loaded_or_wrote_is_skipped() {
    let kept = ["init.snap", "out/notes.txt", "sim/run.json", "steps.toml", "warpcheck-notes.md"];
    let project = project(&[&kept[..], &["own/a.toml", "runs/1/transcripts/a.mi"]].concat());
    write(&project, "steps.toml", "steps = 5");
    for run in ["out/run.json", "runs/1/run.json"] {
        write(&project, run, r#"{"format": 1, "warpcheck": "0.1.0""#);
    }
    let scope = Scope { skipped: vec![project.path.join("own/a.toml")], ..Scope::default() };
    let listing = Listing::of(&project.path, &scope).unwrap();
    assert_eq!(taken(&listing), kept);
    assert!(listing.omitted.is_empty() && !listing.entries.contains_key("runs"));
}

#[test]
fn the_rules_of_the_repository_above_hold_but_not_for_tracked_files() {
    let project = project(&["app/a.log", "app/kept.log", "app/b/tracked", "app/b/x", "app/mine"]);
    write(&project, ".gitignore", "\u{feff}*.log\r\nb/\r\n");
    shell(
        &project.path,
        "git init -q; echo mine >>.git/info/exclude; git add -f app/kept.log app/b/tracked",
    );
    let listing = Listing::of(&project.path.join("app"), &Scope::default()).unwrap();
    assert_eq!(taken(&listing), ["b/tracked", "kept.log"]);
    assert_eq!(paths(&listing.omitted), ["a.log", "b/x", "mine"]);
    let ignored_as_a_whole = Listing::of(&project.path.join("app/b"), &Scope::default()).unwrap();
    assert_eq!(taken(&ignored_as_a_whole), ["tracked", "x"]);
}

#[test]
fn a_bundle_takes_a_secret_or_an_outside_file_only_by_its_own_name() {
    let project = project(&["in/.env", "in/data/.env", "in/data/n", "outside/a", "outside/b"]);
    let root = project.path.join("in");
    symlink("../outside", root.join("link")).unwrap();
    let taken_with = |named: &[&str]| {
        let named = named.iter().map(Into::into).collect();
        let scope = Scope { named, is_for_bundle: true, ..Scope::default() };
        taken(&Listing::of(&root, &scope).unwrap()).join(" ")
    };
    assert_eq!(taken_with(&["data"]), "data/n");
    assert_eq!(taken_with(&[".env", "link/a"]), ".env data/n link/a");
    assert_eq!(taken_with(&["link"]), "data/n link/a link/b");
}

#[rstest]
#[case::read("cat local.mk", "local.mk")]
#[case::opened(": <data/n", "data/n")]
#[case::looked_for("test -f local.mk; ls . data; find .; chmod -R u+w .", "")]
#[case::written_first("echo 1 >local.mk; cat local.mk", "")]
#[case::replaced("rm local.mk; echo 1 >local.mk; cat local.mk", "")]
#[case::looked_for_in_a_large_folder("test ! -f many/7", "many")]
#[case::written_to_a_large_folder("echo 1 >many/new", "")]
fn a_read_of_a_placeholder_is_noticed(#[case] script: &str, #[case] expected: &str) {
    let many = (0..300).map(|number| format!("many/{number}")).collect_vec();
    let project =
        project(&many.iter().map(String::as_str).chain(["local.mk", "data/n"]).collect_vec());
    write(&project, ".gitignore", "/local.mk\n/data\n/many\n");
    let omitted = Listing::of(&project.path, &Scope::default()).unwrap().omitted;
    let copy = Scratch::new().unwrap();
    let placeholders = Placeholders::place(copy.path.as_ref(), &omitted).unwrap().unwrap();
    shell(&copy.path, script);
    assert_eq!(paths(&placeholders.finish()).join(" "), expected);
    let is_empty = copy.path.read_dir().unwrap().next().is_none();
    assert_eq!(is_empty, !script.contains("echo"));
}

#[test]
fn a_look_into_a_large_folder_is_noticed_where_the_copy_keeps_no_access_times() {
    let copy = Scratch::new().unwrap();
    // New files inherit this flag. It acts as `noatime` does, where the file system knows it.
    let folder = std::fs::File::open(&copy.path).unwrap();
    let flags = rustix::fs::ioctl_getflags(&folder).unwrap_or(rustix::fs::IFlags::empty());
    rustix::fs::ioctl_setflags(&folder, flags | rustix::fs::IFlags::NOATIME).ok();
    let omitted = ["read", "unread"].map(|name| Omitted {
        path: name.into(),
        shape: Shape::Unlisted,
        reason: Reason::Ignored,
    });
    let placeholders = Placeholders::place(copy.path.as_ref(), &omitted).unwrap().unwrap();
    shell(&copy.path, "test ! -f read/7");
    assert_eq!(paths(&placeholders.finish()), ["read"]);
}

#[rstest]
#[case("/src", "COPY")]
#[case("--in=/src/a:/src/b", "--in=COPY/a:COPY/b")]
#[case(r#"cd "/src"&&cc -I'/src' -DA=\"/src/a\""#, r#"cd "COPY"&&cc -I'COPY' -DA=\"COPY/a\""#)]
#[case(r#""$top"/src /usr/src /srcé /src/../a"#, r#""$top"/src /usr/src /srcé /src/../a"#)]
fn a_full_path_is_replaced_only_where_it_leads_into_the_project(
    #[case] text: &str,
    #[case] expected: &str,
) {
    let pattern = PathPattern::new(&["/src".to_owned()]).unwrap();
    assert_eq!(pattern.replace_in_text(text, "COPY"), expected);
}

#[test]
fn build_files_name_the_copy_while_it_is_built() {
    let copy = Scratch::new().unwrap();
    let text = "cd /my/p && cc -I/my/p/src /my/p2/a /else/my/p \"/my/p\"";
    ["Makefile", "main.c"].iter().for_each(|name| write(&copy, name, text));
    let read = |name| fs_err::read_to_string(copy.path.join(name)).unwrap();
    let relocation = Relocation::apply(copy.path.as_ref(), &["/my/p".into()]).unwrap();
    let expected = format!("cd {0} && cc -I{0}/src /my/p2/a /else/my/p \"{0}\"", copy.path);
    assert_eq!([read("Makefile"), read("main.c")], [&expected, text]);
    relocation.undo().unwrap();
    assert_eq!(read("Makefile"), text);
}
