//! conda-forge's forward-compatibility drivers and tools, which are NVIDIA's own binaries.

use camino::Utf8PathBuf;

use super::check;
use super::stage::Stage;
use crate::common::{Project, Ran, cache, download_package};

/// Downloads a package once. NVIDIA's licence keeps these files out of the repository.
fn download(build: &str) -> Utf8PathBuf {
    let folder = cache().with_file_name("warpcheck-tests");
    let name = format!("{build}.conda");
    fs_err::create_dir_all(&folder).unwrap();
    if !folder.join(&name).exists() {
        download_package(&format!("linux-64/{name}"), &folder.join(&name));
    }
    folder.join(name)
}

#[test]
fn compat_590_is_sound_and_its_back_end_is_known_under_another_name() {
    let package = download("cuda-compat-impl-590.48.01-h676940d_1");
    let ran = check(&[&package], &[]).finds(&[]);
    assert_eq!(ran.json()["drivers"][0]["backend_loads"], true);

    let stage = Stage::healthy("lib").then(&format!(
        "unzip -p {package} 'pkg-*' | tar --zstd -xO cuda-compat/libcudadebugger.so.590.48.01 \
            > libcudadebugger.so.1"
    ));
    check(&[&stage.root()], &[])
        .finds(&["backend-version-skew"])
        .says("hash of the libcudadebugger of driver 590");

    // The releases of one branch may share a back end.
    let stage = stage.then(
        "rm libcuda.so*; mv libcudadebugger.so.5* libcudadebugger.so.590.1
         ln -sf libcudadebugger.so.590.1 libcudadebugger.so.1",
    );
    let stage = stage.with_libcuda("590.1");
    check(&[&stage.root()], &[]).finds(&[]);
}

#[test]
fn compat_595_has_every_file_and_its_back_end_aborts() {
    let package = download("cuda-compat-impl-595.45.04-h676940d_0");
    check(&[&package], &[])
        .finds(&["backend-crash"])
        .says("SIGABRT")
        .says("libprotobuf FATAL")
        .says("The fault lies with cuda-compat-impl-595.45.04-h676940d_0")
        .says("patchelf moved the section protodesc_cold");

    // With the section copied back to where the code reads it, NVIDIA's library loads.
    let restored = Stage::empty("lib").then(&format!(
        "unzip -p {package} 'pkg-*' | tar --zstd -x --strip-components=1 --wildcards 'cuda-compat/libcuda*'
         dd if=libcudadebugger.so.1 of=libcudadebugger.so.1 conv=notrunc status=none \
            iflag=skip_bytes,count_bytes oflag=seek_bytes \
            skip=$((0xb31058)) count=$((0x174c4)) seek=$((0x340))"
    ));
    let ran = check(&[&restored.root()], &[]).finds(&[]);
    assert_eq!(ran.json()["drivers"][0]["backend_loads"], true);
}

/// A loaded machine must not turn a slow start into a finding.
const PATIENT: [&str; 2] = ["--load-timeout", "2m"];

#[test]
fn cuda_gdb_13_2_and_its_sanitizer_work() {
    let files = [
        "cuda-gdb-13.2.20-hba53cbc_2",
        "cuda-sanitizer-api-13.2.23-h10ca0ad_0",
        "cuda-cuobjdump-13.2.51-hffce074_0",
        "cuda-nvdisasm-13.2.51-hffce074_0",
    ]
    .map(download);
    let files = files.each_ref().map(Utf8PathBuf::as_path);
    let ran = check(&files, &PATIENT).finds(&[]);
    let programs = ran.json()["programs"].to_string();
    assert_eq!(programs.matches(r#""works":true"#).count(), 3, "{programs}");
    assert!(programs.contains(r#""reads_device_code":true"#), "{programs}");
    check(&files[..3], &PATIENT).finds(&["disassembler-missing"]).says("declares nvdisasm");
}

#[test]
fn the_server_of_cuda_gdb_12_4_crashes() {
    let package = download("cuda-gdb-12.4.127-hda18ab6_2");
    check(&[&package], &PATIENT)
        .finds(&["debugger-crash", "disassembler-missing"])
        .says("cuda-gdbserver ended with SIGSEGV")
        .says("The fault lies with cuda-gdb-12.4.127-hda18ab6_2")
        .says("crashes as it writes to 0x402030");
}

#[test]
fn a_package_is_a_value_of_the_debugger_axis() {
    let (project, package) = (Project::new(), download("cuda-gdb-13.2.20-hba53cbc_2"));
    let debugger = format!("package:{package}");
    let cell = ["--toolkit", "13.2", "--scenario", "host-stop", "--debugger", &debugger];
    Ran::of(&project.command(&[&["run", "--allow-skips"], &cell[..]].concat())).exits(0);
    let run: serde_json::Value =
        serde_json::from_str(&project.read("warpcheck-out/run.json")).unwrap();
    assert_eq!(run["cells"][0]["outcome"], "pass");
    assert_eq!(
        run["cells"][0]["facts"]["debugger_source"],
        "package cuda-gdb-13.2.20-hba53cbc_2.conda"
    );
}
