//! Toolkits in NVIDIA's own builds: its real wheels, and archives that are assembled here.

use camino::{Utf8Path, Utf8PathBuf};
use serde_json::{Value, json};
use warpcheck_core::support::digest;

use crate::common::{Project, Ran, checkout};
use crate::doctor::machine::{SOUND_DRIVER, compat, compiler, installed};

const RUN: [&str; 3] = ["run", "--allow-skips", "--scenario=host-stop"];
const PLATFORM: &str = if cfg!(target_arch = "x86_64") { "linux-x86_64" } else { "linux-sbsa" };

impl Project {
    fn fact(&self, name: &str) -> String {
        let passed = self.cells().into_iter().find(|cell| cell["outcome"] == "pass").unwrap();
        passed["facts"][name].as_str().unwrap().to_owned()
    }

    /// A CMake project that links the shared runtime, a library of the wheels and libcuda's stub.
    fn with_cmake_project() -> Self {
        let project = Self::with_own_scenarios("tries = 1");
        project.write("CMakeLists.txt", include_str!("wheels.cmake"));
        project.write("main.cu", include_str!("wheels.cu"));
        project.write(
            "own/linked.toml",
            "project = '..'\nprogram = 'b/linked'\ntags = ['own']\nneeds.gpu = false\n\
             build.command = 'cmake -B b && cmake --build b'\n\
             build.packages = ['libnvfatbin-dev', 'cuda-driver-dev']\n\
             steps = [{ break = '@asked' }, { run = true, stops = { at = '@asked' } },\n\
             { print = 'library_minor', is = 5 }, { print = 'runtime', is = 13050 }]",
        );
        project
    }
}

#[test]
fn wheels_build_a_cmake_project_with_their_libraries_and_bring_their_sanitizer() {
    let project = Project::with_cmake_project();
    let ran = project.run(&[&RUN[..2], &["--toolkit=pypi:13.5"]]);
    ran.exits(0).says("wheels hold no cuda-gdb, so their debugger is `latest`");
    assert_eq!(project.each("outcome"), ["pass"]);
    assert!(project.fact("toolkit_source").starts_with("wheel nvidia_cuda_nvcc-13.5."));

    let lock = project.read("warpcheck.lock");

    let project = Project::new();
    project.write("warpcheck.toml", "[matrix]\ntoolkits = ['pypi:13.5']");
    project.run(&[&["bundle", "--scenario=sanitizer-memcheck", "--arch=sm_90"]]).exits(0);
    let lock = lock + &project.read("warpcheck.lock");
    for wheel in ["nvidia_cuda_nvcc-13.5.", "nvidia_nvfatbin-13.5.", "sanitizer_api-13.5."] {
        assert!(lock.contains(wheel), "no {wheel} in {lock}");
    }
    assert!(!lock.contains("://"), "{lock}");
}

#[test]
fn a_virtual_environment_with_the_wheels_is_a_toolkit() {
    let (project, outside) = (Project::with_cmake_project(), Project::new());
    let venv = outside.root.join("venv");
    let install = ["-m", "pip", "install", "--quiet", "cuda-toolkit[nvcc,cccl]==13.5.*"];
    duct::cmd!("python3", "-m", "venv", &venv).run().unwrap();
    duct::cmd(venv.join("bin/python").as_str(), install).run().unwrap();
    let ran = project.run(&[&RUN[..2], &["--toolkit", venv.as_str()]]);
    ran.exits(0).says("wheels hold no cuda-gdb");
    assert_eq!(project.each("outcome"), ["pass"]);
}

#[test]
fn wheels_that_cannot_be_had_are_refused_with_advice() {
    let project = Project::new();
    let run = |toolkit: &str| {
        let command = project.without_gpu(&[&RUN[..], &["--sandbox=host", toolkit]].concat());
        command.env("PATH", "/nonexistent")
    };
    Ran::of(&run("--toolkit=pypi:12.9")).exits(2).says("only from CUDA 13 on");
    Ran::of(&run("--toolkit=pypi:99")).exits(3).says("pip or uv, and neither is on PATH");
    project.run(&[&RUN, &["--toolkit=pypi:99"]]).exits(2).says("no wheels of CUDA 99");
    project.run(&[&RUN, &["--debugger=pypi:13.5"]]).exits(2).says("is not a valid debugger");
}

/// Packs the files of a component in the folder `from` into an archive under `mirror`, and returns
/// its entry for a manifest.
fn component(mirror: &Utf8Path, name: &str, version: &str, from: &Utf8Path) -> Value {
    let top = format!("{name}-{PLATFORM}-{version}-archive");
    let path = Utf8PathBuf::from(format!("{name}/{PLATFORM}/{top}.tar.xz"));
    let script = checkout("harness/tests/run/archive.sh");
    duct::cmd!("sh", script, name, from, mirror.join(&path)).run().unwrap();
    let file = json!({
        "relative_path": path,
        "sha256": digest::of_file(mirror.join(&path)).unwrap(),
        "size": mirror.join(&path).metadata().unwrap().len().to_string(),
    });
    json!({ "version": version, PLATFORM: file })
}

#[test]
fn a_toolkit_a_debugger_and_a_driver_come_from_a_mirror_of_archives_and_run_from_a_bundle() {
    let project = Project::new();
    let mirror = project.root.join("mirror/cuda/redist");
    let (toolkit, debugger) = (compiler(), installed(&["cuda-gdb=13.2.20"]));
    let manifest = [
        ("cuda_nvcc", "13.2.51", &toolkit),
        ("cuda_crt", "13.2.51", &toolkit),
        ("libnvvm", "13.2.51", &toolkit),
        ("cuda_cudart", "13.2.51", &toolkit),
        ("cuda_gdb", "13.2.20", &debugger),
        ("cuda_compat", SOUND_DRIVER, &compat(SOUND_DRIVER)),
    ];
    let entries =
        manifest.map(|(name, version, from)| (name, component(&mirror, name, version, from)));
    let manifest = Value::from_iter(entries).to_string();
    project.write("mirror/cuda/redist/redistrib_13.2.0.json", manifest);

    let axes = ["--toolkit=nvidia:13.2", "--driver=nvidia:590", "--tag=smoke"];
    let bundle = [&["bundle", "--arch=sm_90", "--out=a.bundle"], &axes[..]].concat();
    Ran::of(&project.command(&bundle).env("WARPCHECK_NVIDIA", "mirror")).exits(0);

    fs_err::remove_dir_all(mirror).unwrap();
    let from_bundle = project.without_gpu(&["run", "--bundle=a.bundle", "--allow-skips"]);
    let offline = from_bundle.env("WARPCHECK_NVIDIA", "mirror").env("WARPCHECK_CACHE", "empty");
    Ran::of(&offline).exits(0);
    let tested = project.each("outcome").into_iter().filter(|outcome| outcome != "skipped");
    assert_eq!(Vec::from_iter(tested), ["pass"; 2]);
    assert!(project.fact("toolkit_source").starts_with("nvidia cuda_nvcc-linux-"));
    assert!(project.fact("debugger_source").starts_with("nvidia cuda_gdb-linux-"));
    let mut files = walkdir::WalkDir::new(project.root.join("empty")).into_iter().flatten();
    assert!(files.any(|file| file.path().ends_with("compat/libcuda.so.1")));
}
