//! The cache under bad downloads, damage, other runs and signals.

use std::os::unix::fs::{MetadataExt, symlink};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use camino::{Utf8Path, Utf8PathBuf};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use rstest::rstest;
use warpcheck_core::support::{Error, Exit, digest, interrupt};

use super::channel::{Fault, Mock, library};
use super::{absence, failure, got, value};
use crate::provision::ProvisionError;
use crate::provision::Provisioner;
use crate::provision::cache::Cache;
use crate::provision::cache::manifest::{set_mode, walk};

const VERSION: &str = "600.01.02";

/// Asks for the driver, checks that it is whole, and returns its back end's file.
#[track_caller]
fn backend(provisioner: &Provisioner) -> Utf8PathBuf {
    let driver = got(provisioner.driver(&value("compat:600")));
    let link = driver.tree.root.join("cuda-compat/libcudadebugger.so.1");
    assert_eq!(fs_err::read_to_string(&link).unwrap(), library("libcudadebugger", VERSION));
    assert_eq!(link.metadata().unwrap().mode() & 0o777, 0o755);
    assert_eq!(walk(&driver.tree.root).count(), 6);
    link.canonicalize_utf8().unwrap()
}

fn count(folder: &Utf8Path) -> usize {
    folder.read_dir().map_or(0, Iterator::count)
}

#[rstest]
fn one_bad_download_is_tried_again(#[values(Fault::Cut, Fault::WrongBytes)] fault: Fault) {
    let mock = Mock::with_drivers(&[VERSION]);
    mock.state().faults.push_back(fault);
    backend(&mock.provisioner());
    assert_eq!(mock.state().downloads, 2);
}

#[rstest]
#[case(Fault::Cut, "body")]
#[case(Fault::WrongBytes, "SHA-256")]
#[case(Fault::NotFound, "404")]
fn a_download_that_keeps_failing_leaves_nothing(#[case] fault: Fault, #[case] why: &str) {
    let mock = Mock::with_drivers(&[VERSION]);
    mock.state().faults.extend([fault; 3]);
    let message = failure(mock.provisioner().driver(&value("compat:600")), Exit::Trouble);
    assert!(message.contains(why) && message.contains("WARPCHECK_CHANNEL"), "{message}");
    assert_eq!(count(&mock.cache.join("v1/entries")) + count(&mock.cache.join("v1/runs")), 0);
    backend(&mock.provisioner());
}

#[rstest]
#[case::same_size_and_time(|file: &Utf8Path| {
    let before = file.metadata().unwrap();
    fs_err::write(file, vec![0; before.len() as usize]).unwrap();
    std::fs::File::open(file).unwrap().set_modified(before.modified().unwrap()).unwrap();
})]
#[case::cut(|file: &Utf8Path| fs_err::write(file, "").unwrap())]
#[case::gone(|file: &Utf8Path| fs_err::remove_file(file).unwrap())]
#[case::closed(|file: &Utf8Path| set_mode(file, 0o600).unwrap())]
#[case::added(|file: &Utf8Path| symlink(file, file.with_file_name("more")).unwrap())]
#[case::no_tree(|it: &Utf8Path| fs_err::remove_dir_all(it.ancestors().nth(2).unwrap()).unwrap())]
#[case::record(|file: &Utf8Path| fs_err::write(file.with_file_name("../../record"), "{").unwrap())]
fn a_damaged_entry_is_repaired_without_the_network(#[case] damage: fn(&Utf8Path)) {
    let mock = Mock::with_drivers(&[VERSION]);
    let file = backend(&mock.provisioner());
    let requests = mock.state().requests;
    // A tick of the file system's clock.
    std::thread::sleep(Duration::from_millis(20));
    damage(&file);
    backend(&mock.provisioner());
    assert_eq!(mock.state().requests, requests);
}

#[test]
fn a_cache_whose_every_file_is_damaged_is_filled_again() {
    let mock = Mock::with_drivers(&[VERSION]);
    backend(&mock.provisioner());
    for (path, _) in walk(&mock.cache).map(Result::unwrap).filter(|(_, it)| it.is_file()) {
        fs_err::write(mock.cache.join(path), "damaged").unwrap();
    }
    backend(&mock.provisioner());
    assert_eq!(mock.state().downloads, 2);
}

#[test]
fn new_times_alone_are_no_damage() {
    let mock = Mock::with_drivers(&[VERSION]);
    let file = backend(&mock.provisioner());
    std::fs::File::open(&file).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    assert_eq!(backend(&mock.provisioner()).metadata().unwrap().mtime(), 0);
}

#[test]
fn runs_and_threads_share_one_download() {
    let mock = Mock::with_drivers(&[VERSION]);
    let runs = [mock.provisioner(), mock.provisioner(), mock.provisioner()];
    std::thread::scope(|scope| {
        for provisioner in runs.iter().chain(&runs) {
            scope.spawn(|| backend(provisioner));
        }
    });
    assert_eq!(mock.state().downloads, 1);
}

#[test]
fn a_prune_spares_what_a_live_run_uses() {
    let mock = Mock::with_drivers(&[VERSION, "610.1"]);
    got(mock.provisioner().driver(&value("compat:610")));
    backend(&mock.provisioner());
    let live = mock.provisioner();
    let file = backend(&live);

    let (removed, _) = Cache::at(&mock.cache).prune(Some(Duration::from_secs(3600))).unwrap();
    assert!(removed.is_empty());
    let (removed, kept) = Cache::at(&mock.cache).prune(None).unwrap();
    assert_eq!((removed.len(), kept.len()), (3, 1));
    assert!(kept[0].in_use && file.is_file());

    drop(live);
    assert!(Cache::at(&mock.cache).prune(None).unwrap().1.is_empty());
    assert!(!file.exists());
}

#[test]
fn a_copy_follows_its_content() {
    let mock = Mock::with_drivers(&[]);
    let file = mock.folder.write("mine/program", "one");
    set_mode(&file, 0o700).unwrap();
    let first = got(mock.provisioner().copy("a", &file));
    assert_eq!(first.root.join("program").metadata().unwrap().mode() & 0o777, 0o755);
    assert_eq!(got(mock.provisioner().copy("b", file.parent().unwrap())).root, first.root);

    fs_err::write(&file, "two").unwrap();
    let second = got(mock.provisioner().copy("a", &file));
    assert_eq!(fs_err::read_to_string(second.root.join("program")).unwrap(), "two");
    assert_ne!(second.digest, first.digest);
    assert!(absence(mock.provisioner().copy("a", &file.with_extension("x"))).contains("not exist"));
}

#[test]
fn a_driver_in_a_folder_follows_its_content() {
    let mock = Mock::with_drivers(&[]);
    let folder = mock.folder.path.join("driver");
    let compile = |name: &str, code: &str| {
        let file = mock.folder.write(&format!("driver/{name}.so.600.1"), "");
        let soname = format!("-Wl,-soname,{name}.so.1");
        duct::cmd!("cc", "-shared", soname, "-xc", "-", "-o", &file)
            .stdin_bytes(code)
            .run()
            .unwrap();
        Some(digest::of_file(file).unwrap())
    };
    let backend = || got(mock.provisioner().driver(&value(folder.as_str()))).backend_sha256;
    compile("libcuda", "int a;");
    symlink("libcuda.so.600.1", folder.join("libcuda.so.1")).unwrap();
    let first = compile("libcudadebugger", "int a = 1;");
    assert_eq!(backend(), None, "no link may be added");
    symlink("libcudadebugger.so.600.1", folder.join("libcudadebugger.so.1")).unwrap();
    assert_eq!(backend(), first);
    assert_eq!(compile("libcudadebugger", "int a = 2;"), backend());
    assert_eq!(mock.provisioner().known_driver(&value(folder.as_str())).unwrap().as_str(), "600.1");
}

/// Set for the second process of the tests below, which is this same test program.
const CHILD: &str = "WARPCHECK_TEST_CHILD";

/// In the second process: waits on the stalled download, which only a signal can end.
fn play_the_child() -> bool {
    if std::env::var_os(CHILD).is_none() {
        return false;
    }
    interrupt::catch().unwrap();
    let answer = Provisioner::open(None, false).unwrap().driver(&value("compat:600"));
    assert!(matches!(answer, Err(ProvisionError::Error(Error::Interrupted))), "{answer:?}");
    true
}

fn child_in_mid_download(mock: &Mock) -> Child {
    mock.state().faults.push_back(Fault::Stall);
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", std::thread::current().name().unwrap()]).env(CHILD, "1");
    command.env("WARPCHECK_CACHE", &mock.cache).env("WARPCHECK_CHANNEL", &mock.url);
    let child = command.stdout(Stdio::null()).spawn().unwrap();
    wait_until(|| mock.state().downloads == 1);
    child
}

fn wait_until(done: impl Fn() -> bool) {
    let start = Instant::now();
    while !done() {
        assert!(start.elapsed() < Duration::from_secs(60), "it never happened");
        std::thread::sleep(interrupt::POLL);
    }
}

#[test]
fn a_run_that_is_killed_in_mid_download_hands_over_to_one_that_waits() {
    if play_the_child() {
        return;
    }
    let mock = Mock::with_drivers(&[VERSION]);
    let mut child = child_in_mid_download(&mock);
    std::thread::scope(|scope| {
        scope.spawn(|| backend(&mock.provisioner()));
        wait_until(|| count(&mock.cache.join("v1/runs")) == 2);
        child.kill().unwrap();
        child.wait().unwrap();
    });
    backend(&mock.provisioner());
    assert_eq!(count(&mock.cache.join("v1/runs")), 0, "the killed run's files are still there");
}

#[test]
fn a_signal_ends_a_stalled_download() {
    if play_the_child() {
        return;
    }
    let mock = Mock::with_drivers(&[VERSION]);
    let mut child = child_in_mid_download(&mock);
    kill(Pid::from_raw(child.id() as i32), Signal::SIGTERM).unwrap();
    assert!(child.wait().unwrap().success());
    assert_eq!(count(&mock.cache.join("v1/entries")) + count(&mock.cache.join("v1/runs")), 0);
}
