//! NVIDIA's archives, from a mirror on loopback that holds tiny stand-ins.

use std::io::Write;

use camino::Utf8Path;
use rstest::rstest;
use serde_json::{Value, json};
use warpcheck_core::config::Repository;
use warpcheck_core::support::{Exit, digest};

use super::channel::{Fault, Mock, library};
use super::{absence, failure, got, value};
use crate::provision::cache::Cache;
use crate::provision::fetch::{Fetcher, Servers};
use crate::provision::{Component, Provisioner};

const CUDA: &str = "cuda/redist/";
const DRIVERS: &str = "nvidia-driver/redist/";
const PLATFORM: &str = if cfg!(target_arch = "x86_64") { "linux-x86_64" } else { "linux-sbsa" };

/// An archive whose files hold their own names.
fn archive(files: &[String]) -> Vec<u8> {
    let mut tar = tar::Builder::new(liblzma::write::XzEncoder::new(Vec::new(), 0));
    for file in files {
        let (mut header, content) = (tar::Header::new_gnu(), library(file, "an archive"));
        header.set_mode(0o600);
        header.set_size(content.len() as u64);
        tar.append_data(&mut header, file, content.as_bytes()).unwrap();
    }
    let mut encoder = tar.into_inner().unwrap();
    encoder.flush().unwrap();
    encoder.finish().unwrap()
}

impl Mock {
    fn serve(&self, path: &str, content: impl Into<Vec<u8>>) {
        self.state().files.insert(path.to_owned(), content.into());
    }

    /// Serves an archive in `folder`, and returns its entry for a manifest.
    fn component(&self, folder: &str, name: &str, version: &str, files: &[String]) -> Value {
        let top = format!("{name}-{PLATFORM}-{version}-archive");
        let content = archive(&Vec::from_iter(files.iter().map(|file| format!("{top}/{file}"))));
        let path = format!("{name}/{PLATFORM}/{top}.tar.xz");
        let file = json!({
            "relative_path": path, "sha256": digest::of_bytes(&content), "md5": "",
            "size": content.len().to_string(),
        });
        self.serve(&format!("{folder}{path}"), content);
        json!({ "name": name, "version": version, PLATFORM: file, "windows-x86_64": {} })
    }

    /// A compat driver, with the further level that its entry has.
    fn compat(&self, folder: &str, version: &str) -> Value {
        let files =
            ["libcuda", "libcudadebugger"].map(|name| format!("compat/{name}.so.{version}"));
        let mut entry = self.component(folder, "cuda_compat", version, &files);
        entry[PLATFORM] = json!({ "cuda13.3": entry[PLATFORM].take() });
        entry["cuda_variant"] = json!(["13.3"]);
        entry
    }

    /// Serves a manifest, and adds it to its folder's list.
    fn manifest(&self, folder: &str, release: &str, mut components: Value) {
        let name = format!("redistrib_{release}.json");
        components["release_date"] = "2026-01-01".into();
        self.serve(&format!("{folder}{name}"), components.to_string());
        let link = format!("<a href='{name}'>{name}</a>\n");
        self.state().files.entry(folder.to_owned()).or_default().extend(link.bytes());
    }

    fn fetcher(&self, mirror: &str, lock: Option<&Utf8Path>) -> Fetcher {
        let servers = Servers { channel: self.url.clone(), nvidia: Some(mirror.to_owned()) };
        Fetcher::new(servers, lock, false).unwrap()
    }

    fn with_mirror(&self) -> Provisioner {
        Provisioner::new(&self.cache, self.fetcher(&self.url, None))
    }

    fn with_compat_610() -> Self {
        let mock = Self::with_drivers(&["610.1"]);
        mock.manifest(CUDA, "13.3.1", json!({ "cuda_compat": mock.compat(CUDA, "610.43.02") }));
        mock
    }

    fn is_cache_empty(&self) -> bool {
        self.cache.join("v1/entries").read_dir().map_or(true, |mut it| it.next().is_none())
    }
}

#[rstest]
#[case::the_newest_update("12.4", "12.4.127")]
#[case::a_release_in_full("12.4.0", "12.4.99")]
#[case::the_debuggers_own_version("12.4.99", "12.4.99")]
#[case::the_version_of_its_nvcc("12.4.131", "12.4.127")]
#[case::by_number_and_not_by_text("latest", "12.10.20")]
fn a_version_selects_its_manifest(#[case] wanted: &str, #[case] debugger: &str) {
    let mock = Mock::with_drivers(&[]);
    for (release, nvcc, gdb) in [
        ("12.10.0", "12.10.30", "12.10.20"),
        ("12.4.0", "12.4.98", "12.4.99"),
        ("12.4.1", "12.4.131", "12.4.127"),
    ] {
        let entry = |name, version| mock.component(CUDA, name, version, &[]);
        let components =
            json!({ "cuda_nvcc": entry("cuda_nvcc", nvcc), "cuda_gdb": entry("cuda_gdb", gdb) });
        mock.manifest(CUDA, release, components);
    }
    let name = format!("nvidia:{wanted}").parse().unwrap();
    let fetcher = mock.fetcher(&mock.url, None);
    let release = got(fetcher.resolve(&Cache::at(&mock.cache), Component::Debugger, &name));
    assert_eq!(release.version.as_str(), debugger);
}

#[test]
fn a_driver_is_found_with_the_toolkit_or_by_itself_or_whole() {
    let mock = Mock::with_compat_610();
    mock.manifest(
        DRIVERS,
        "620.70.06",
        json!({ "cuda_compat": mock.compat(DRIVERS, "620.70.06") }),
    );
    let files = ["lib/libcuda", "lib32/libcuda", "lib/libnvidia-glcore"];
    let files = files.map(|name| format!("{name}.so.580.95.05"));
    let whole = mock.component(CUDA, "nvidia_driver", "580.95.05", &files);
    mock.manifest(CUDA, "13.0.2", json!({ "nvidia_driver": whole }));

    let provisioner = mock.with_mirror();
    for (label, version, folder) in [
        ("nvidia:610", "610.43.02", "compat"),
        ("NVIDIA:Latest", "620.70.06", "compat"),
        ("nvidia:580", "580.95.05", "lib"),
    ] {
        let driver = got(provisioner.driver(&value(label)));
        assert_eq!(driver.origin.version.unwrap().as_str(), version);
        assert_eq!(driver.library_path, [folder]);
        let libcuda = fs_err::read_to_string(driver.tree.root.join(folder).join("libcuda.so.1"));
        assert!(libcuda.unwrap().contains(&format!("/{folder}/libcuda.so.{version}")));
        assert!(!driver.tree.root.join("lib/libnvidia-glcore.so.580.95.05").exists());
    }
    let lacking = absence(provisioner.driver(&value("nvidia:615")));
    assert!(lacking.contains("they have 610.43.02, 620.70.06"), "{lacking}");
}

#[rstest]
#[case::of_the_whole_server("compute/cuda/redist/", "")]
#[case::named_by_cudas_folder(CUDA, "/cuda/redist/")]
#[case::in_one_folder("", "/?token=SECRET")]
fn a_mirror_may_start_at_any_level(#[case] folder: &str, #[case] end: &str) {
    let mock = Mock::with_drivers(&[]);
    mock.manifest(folder, "13.3.1", json!({ "cuda_compat": mock.compat(folder, "610.43.02") }));
    let fetcher = mock.fetcher(&format!("{}{end}", mock.url), None);
    got(Provisioner::new(&mock.cache, fetcher).driver(&value("nvidia:610")));
}

#[rstest]
fn a_failed_download_is_tried_again_and_leaves_nothing(
    #[values(Fault::Cut, Fault::WrongBytes)] fault: Fault,
) {
    let mock = Mock::with_compat_610();
    mock.state().faults.extend([fault; 5]);
    let said = failure(mock.with_mirror().driver(&value("nvidia:610")), Exit::Trouble);
    assert!(said.contains("cannot download cuda/redist/cuda_compat/"), "{said}");
    assert!(!said.contains("127.0.0.1") && mock.is_cache_empty(), "{said}");
    got(mock.with_mirror().driver(&value("nvidia:610")));
    assert_eq!(mock.state().downloads, 6);
}

#[rstest]
#[case::a_login_page("<html>Sign in</html>", "expected value")]
#[case::cut(r#"{"cuda_compat": {"version": "#, "EOF")]
#[case::another_shape(r#"{"components": []}"#, "lists no component")]
#[case::no_hash(r#"{"cuda_compat": {"version": "610.1", "PLATFORM": {"url": "a"}}}"#, "missing")]
#[case::a_path_that_leaves_the_folder(
    r#"{"cuda_compat": {"version": "610.1",
        "PLATFORM": {"relative_path": "../a.tar.xz", "sha256": "", "size": 1}}}"#,
    "is not a package's file"
)]
fn an_unknown_manifest_is_refused(#[case] text: &str, #[case] why: &str) {
    let mock = Mock::with_compat_610();
    mock.serve("cuda/redist/redistrib_13.3.1.json", text.replace("PLATFORM", PLATFORM));
    let said = failure(mock.with_mirror().driver(&value("nvidia:610")), Exit::Trouble);
    assert!(
        said.contains("redistrib_13.3.1.json is not a manifest") && said.contains(why),
        "{said}"
    );
    assert!(mock.is_cache_empty());
}

#[test]
fn what_a_mirror_lacks_is_named() {
    let mock = Mock::with_drivers(&[]);
    let debugger = |label| mock.with_mirror().debugger(&value(label));
    assert!(failure(debugger("nvidia:13.3"), Exit::Trouble).contains("lists no redistrib_"));
    let nvcc = mock.component(CUDA, "cuda_nvcc", "13.3.73", &[]);
    mock.manifest(CUDA, "13.3.1", json!({ "cuda_nvcc": nvcc }));
    assert!(absence(debugger("nvidia:13.3")).contains("13.3.1.json has no cuda_gdb for linux-"));
    assert!(absence(debugger("nvidia:13.4")).contains("no debugger 13.4; they have 13.3"));
    assert!(absence(debugger("13.4")).contains("`nvidia:13.4`, or the toolkit `pypi:13.4`"));
}

#[test]
fn the_lock_file_holds_an_archive_to_its_hash() {
    let mock = Mock::with_compat_610();
    let lock = mock.folder.path.join("warpcheck.lock");
    let locked = |cache: &str| {
        let fetcher = mock.fetcher(&mock.url, Some(&lock));
        Provisioner::new(&mock.folder.path.join(cache), fetcher).driver(&value("nvidia:610"))
    };
    got(locked("first"));
    let text = fs_err::read_to_string(&lock).unwrap();
    assert!(text.contains("wanted = \"nvidia:610\"") && !text.contains("127.0.0.1"), "{text}");

    mock.manifest(CUDA, "13.3.2", json!({ "cuda_compat": mock.compat(CUDA, "610.50.01") }));
    assert_eq!(got(locked("second")).origin.version.unwrap().as_str(), "610.43.02");
    mock.component(CUDA, "cuda_compat", "610.43.02", &[]);
    assert!(failure(locked("third"), Exit::Trouble).contains("its SHA-256 is"));
}

#[test]
fn a_bundle_does_not_pass_one_repositorys_build_off_as_anothers() {
    let mock = Mock::with_compat_610();
    let (packer, bundle) = (mock.with_mirror(), mock.folder.path.join("a.bundle"));
    got(packer.driver(&value("nvidia:610")));
    packer.pack(&bundle, &mock.folder.write("attached/a", "").with_file_name("")).unwrap();

    let (bundled, _) = mock.provisioner().with_bundle(&bundle).unwrap();
    got(bundled.driver(&value("nvidia:610.43.02")));
    assert!(absence(bundled.driver(&value("compat:610"))).contains("it holds nvidia:610"));
    assert_eq!(bundled.releases(Repository::Nvidia, Component::Driver).unwrap().len(), 1);
    assert_eq!(bundled.releases(Repository::CondaForge, Component::Driver).unwrap(), []);
}
