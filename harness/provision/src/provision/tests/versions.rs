//! How a version is resolved: by the channel, by what the cache remembers, or by the lock file.

use rstest::rstest;
use warpcheck_core::config::Repository;
use warpcheck_core::support::Exit;

use super::channel::Mock;
use super::{absence, failure, got, value};
use crate::provision::cache::Cache;
use crate::provision::fetch::Fetcher;
use crate::provision::{Component, Provisioner};

fn version(provisioner: &Provisioner, label: &str) -> String {
    got(provisioner.driver(&value(label))).origin.version.unwrap().to_string()
}

#[test]
fn a_series_is_its_newest_release() {
    let mock = Mock::with_drivers(&["600.9", "600.10.01", "601.1"]);
    let provisioner = mock.provisioner();
    assert_eq!(provisioner.known_driver(&value("compat:600")), None);
    assert!(
        !mock.cache.exists() && mock.state().requests == 0,
        "this must use neither the disk nor the network"
    );
    assert_eq!(version(&provisioner, "compat:600"), "600.10.01");
    assert_eq!(version(&provisioner, "compat:600.9"), "600.9");
    assert_eq!(version(&provisioner, "compat:latest"), "601.1");
    assert!(
        absence(provisioner.driver(&value("compat:60")))
            .ends_with("600.9, 600.10.01, 601.1. For NVIDIA's own build, try `nvidia:60`")
    );
    assert_eq!(provisioner.releases(Repository::CondaForge, Component::Driver).unwrap().len(), 3);
}

#[test]
fn a_release_that_is_half_published_is_passed_over_unless_it_is_named() {
    let mock = Mock::with_drivers(&[]);
    let (cache, fetcher) =
        (Cache::at(&mock.cache), Fetcher::new(super::servers(&mock.url), None, false).unwrap());
    for wanted in ["latest", "20"] {
        let release =
            fetcher.resolve(&cache, Component::Debugger, &wanted.parse().unwrap()).unwrap();
        assert_eq!(release.version.as_str(), "20.1");
    }
    assert!(absence(mock.provisioner().debugger(&value("20.2"))).contains("to-come"));
}

#[test]
fn with_no_lock_file_only_latest_asks_again() {
    let mock = Mock::with_drivers(&["600.1"]);
    let first = mock.provisioner();
    assert_eq!(version(&first, "compat:600"), version(&first, "compat:latest"));
    absence(first.driver(&value("compat:599")));
    mock.publish("600.2");

    let requests = mock.state().requests;
    let second = mock.provisioner();
    assert_eq!(second.known_driver(&value("compat:600")).unwrap().as_str(), "600.1");
    assert_eq!(version(&second, "compat:600"), "600.1");
    absence(second.driver(&value("compat:599")));
    assert_eq!(mock.state().requests, requests);
    assert_eq!(version(&second, "compat:latest"), "600.2");
    assert_eq!(version(&mock.locked(None, true).unwrap(), "compat:600"), "600.2");
}

#[test]
fn a_lock_file_holds_until_an_update() {
    let mock = Mock::with_drivers(&["600.1"]);
    let path = mock.folder.path.join("warpcheck.lock");
    let run = |update| version(&mock.locked(Some(&path), update).unwrap(), "compat:latest");
    assert_eq!(run(false), "600.1");
    let text = fs_err::read_to_string(&path).unwrap();
    assert!(text.contains("cuda-compat-impl-600.1-0.tar.bz2") && text.contains("sha256"), "{text}");
    assert!(!text.contains("127.0.0.1"), "{text}");

    mock.publish("610.1");
    fs_err::remove_dir_all(&mock.cache).unwrap();
    fs_err::write(&path, format!("\u{feff}{}", text.replace('\n', "\r\n"))).unwrap();
    let requests = mock.state().requests;
    assert_eq!([run(false), run(false)], ["600.1"; 2]);
    assert_eq!(mock.state().requests, requests + 1, "only the package itself is fetched");
    assert_eq!([run(true), run(false)], ["610.1"; 2]);
}

#[test]
fn two_runs_add_to_one_lock_file() {
    let mock = Mock::with_drivers(&["600.1", "610.1"]);
    let path = mock.folder.path.join("warpcheck.lock");
    let [one, other] = [(); 2].map(|()| mock.locked(Some(&path), false).unwrap());
    version(&one, "compat:610");
    version(&other, "compat:600");
    assert_eq!(fs_err::read_to_string(path).unwrap().matches("[[release]]").count(), 2);
}

#[rstest]
#[case::conflict("format = 1", "<<<<<<< ours\nformat = 1", "line 2")]
#[case::newer("format = 1", "format = 2\nnew = true", "upgrade")]
#[case::path("file = \"", "file = \"../", "not a package's file")]
#[case::hash("sha256 = \"", "sha256 = \"z", "64 hexadecimal digits")]
fn a_bad_lock_file_is_named(#[case] from: &str, #[case] to: &str, #[case] why: &str) {
    let mock = Mock::with_drivers(&["600.1"]);
    let path = mock.folder.path.join("warpcheck.lock");
    version(&mock.locked(Some(&path), false).unwrap(), "compat:600");
    fs_err::write(&path, fs_err::read_to_string(&path).unwrap().replace(from, to)).unwrap();
    let message = failure(mock.locked(Some(&path), false), Exit::BadInput);
    assert!(message.contains(path.as_str()) && message.contains(why), "{message}");
    assert_eq!(mock.locked(Some(&path), true).is_ok(), why != "upgrade");
}

#[test]
fn an_update_keeps_a_link_to_the_lock_file_and_replaces_no_other_file() {
    let mock = Mock::with_drivers(&["600.1"]);
    let [link, real] = ["warpcheck.lock", "real.lock"].map(|name| mock.folder.path.join(name));
    fs_err::os::unix::fs::symlink(&real, &link).unwrap();
    fs_err::write(&real, "version: 6\n").unwrap();
    assert!(failure(mock.locked(Some(&link), true), Exit::BadInput).contains("not warpcheck's"));

    fs_err::write(&real, "format = 1\n").unwrap();
    version(&mock.locked(Some(&link), true).unwrap(), "compat:600");
    assert!(link.is_symlink() && fs_err::read_to_string(real).unwrap().contains("[[release]]"));
}

#[test]
fn a_channel_that_is_not_there_is_trouble_and_not_a_missing_release() {
    let mock = Mock::with_drivers(&[]);
    let fetcher =
        Fetcher::new(super::servers(mock.folder.path.join("nowhere").as_str()), None, false)
            .unwrap();
    let answer = Provisioner::new(&mock.cache, fetcher).driver(&value("compat:600"));
    assert!(failure(answer, Exit::Trouble).contains("cannot read the channel's index"));
}
