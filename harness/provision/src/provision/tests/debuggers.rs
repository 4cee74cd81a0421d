//! Real debuggers and drivers.

use std::os::unix::fs::{MetadataExt, symlink};

use rstest::rstest;
use warpcheck_core::config::Repository;
use warpcheck_core::probe::Loader;

use super::{Folder, absence, got, real, value};
use crate::provision::cache::manifest::{self, OPEN};
use crate::provision::{Component, Debugger};

/// Starts a copy of the tree as a sandbox would, and returns all that it prints.
fn start_elsewhere(debugger: &Debugger, command: &str) -> String {
    let folder = Folder::new();
    let root = folder.path.join("moved");
    duct::cmd!("cp", "-a", &debugger.tree.root, &root).run().unwrap();
    let program = root.join("bin/cuda-gdb");
    let libraries = Loader::of_host().closure(&program).unwrap();
    let outside = libraries.found.iter().filter(|(_, path)| !path.starts_with(&root));
    for (soname, _) in outside {
        let glibc = ["ld-linux", "libc.", "libm.", "libdl.", "libpthread.", "librt.", "libutil."];
        assert!(glibc.iter().any(|part| soname.starts_with(part)), "the tree lacks {soname}");
    }
    let fixed = [
        ("PATH", "bin".into()),
        ("LD_LIBRARY_PATH", "lib".into()),
        ("HOME", "..".into()),
        ("TMPDIR", "..".into()),
    ];
    let own = debugger.folders.iter().map(|(name, folder)| (name.as_str(), folder.clone()));
    let variables = own.chain(fixed).map(|(name, folder)| (name, root.join(folder)));
    let gdb = duct::cmd!(program.as_str(), "--nx", "--batch", "-ex", command).full_env(variables);
    gdb.stderr_to_stdout().read().unwrap()
}

#[rstest]
#[case("12.4", "12.4.127")]
#[case("12.4.131", "12.4.127")]
#[case("13.2", "13.2.")]
fn a_debugger_runs_from_any_place(#[case] label: &str, #[case] version: &str) {
    let debugger = got(real().debugger(&value(label)));
    assert!(debugger.origin.source.contains(&format!(" cuda-gdb-{version}")), "{debugger:?}");
    assert_eq!(start_elsewhere(&debugger, "print 6 * 7"), "$1 = 42");
    for companion in ["cuda-gdbserver", "cuobjdump", "nvdisasm"] {
        assert!(debugger.tree.root.join("bin").join(companion).is_file(), "{companion}");
    }
    let runtime = fs_err::read(debugger.tree.root.join("lib/libstdc++.so.6")).unwrap();
    assert!(zstd::encode_all(&runtime[..], 1).unwrap().len() < 2 << 20, "it would swell a bundle");
    assert!(debugger.folders.is_empty(), "a build without Python is available");
    for (path, metadata) in manifest::walk(&debugger.tree.root).map(Result::unwrap) {
        assert_eq!(metadata.mode() & 0o044, 0o044, "{path} is not readable by all");
    }
}

#[test]
fn an_installed_debugger_is_taken_from_behind_its_wrapper() {
    let provisioner = real();
    let released = got(provisioner.debugger(&value("13.2")));
    let toolkit = Folder::new();
    let wrapper = toolkit.write("bin/cuda-gdb", "#!/bin/bash\nexit 1\n");
    manifest::set_mode(&wrapper, OPEN).unwrap();
    let minimal = toolkit.path.join("bin/cuda-gdb-minimal");
    fs_err::copy(released.tree.root.join("bin/cuda-gdb"), minimal).unwrap();
    symlink(released.tree.root.join("lib"), toolkit.path.join("lib")).unwrap();

    let debugger = got(provisioner.debugger(&value(toolkit.path.as_str())));
    assert_eq!(debugger.sha256, released.sha256);
    assert_eq!(debugger.installed, Some(wrapper));
    assert_eq!(debugger.origin.version.as_ref().unwrap().as_str(), "13.2");
    assert_eq!(start_elsewhere(&debugger, "print 6 * 7"), "$1 = 42");
}

#[test]
#[ignore = "the channel may have a build of 13.1 without Python"]
fn a_debugger_with_python_brings_its_own() {
    let debugger = got(real().debugger(&value("13.1")));
    assert!(debugger.folders.contains_key("PYTHONHOME"));
    assert_eq!(start_elsewhere(&debugger, "python print(gdb.parse_and_eval('6 * 7'))"), "42");
}

#[test]
fn a_release_that_does_not_exist_names_those_that_do() {
    let why = absence(real().debugger(&value("12.3")));
    assert!(why.contains("no debugger 12.3") && why.contains("12.2.140, 12.4."), "{why}");
}

#[test]
fn a_compat_driver_tells_its_facts() {
    let driver = got(real().driver(&value("compat:590")));
    assert_eq!(driver.origin.version.unwrap().major(), 590);
    assert!(driver.accepted_modules.unwrap().contains(&580));
    let backend = driver.tree.root.join(&driver.library_path[0]).join("libcudadebugger.so.1");
    assert!(backend.is_symlink());
    assert_eq!(
        driver.backend_sha256.unwrap(),
        warpcheck_core::support::digest::of_file(backend).unwrap()
    );
}

#[test]
#[ignore = "downloads every release"]
fn every_driver_and_debugger_works() {
    let provisioner = real();
    for version in provisioner.releases(Repository::CondaForge, Component::Driver).unwrap() {
        let driver = got(provisioner.driver(&value(&format!("compat:{version}"))));
        assert!(driver.libcuda_sha256.is_some() && driver.backend_sha256.is_some(), "{version}");
    }
    for version in provisioner.releases(Repository::CondaForge, Component::Debugger).unwrap() {
        let debugger = got(provisioner.debugger(&value(version.as_str())));
        let said = start_elsewhere(&debugger, "print 6 * 7");
        assert!(said.ends_with("$1 = 42"), "{version}: {said}");
    }
}
