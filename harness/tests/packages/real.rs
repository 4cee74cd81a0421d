//! conda-forge's forward-compatibility drivers, which are NVIDIA's own libraries.

use camino::Utf8PathBuf;
use rattler_conda_types::ChannelConfig;

use super::check;
use super::stage::{Stage, shell};
use crate::common::cache;

/// Downloads a package once. NVIDIA's licence keeps these files out of the repository.
fn compat(build: &str) -> Utf8PathBuf {
    let folder = cache().with_file_name("warpcheck-tests");
    let name = format!("cuda-compat-impl-{build}.conda");
    fs_err::create_dir_all(&folder).unwrap();
    if !folder.join(&name).exists() {
        let channels = ChannelConfig::default_with_root_dir(folder.clone().into()).channel_alias;
        let address = channels.join(&format!("conda-forge/linux-64/{name}")).unwrap();
        shell(&folder, &format!("curl -fsSL --retry 3 -o $$ {address}; mv $$ {name}"));
    }
    folder.join(name)
}

#[test]
fn compat_590_is_sound_and_its_back_end_is_known_under_another_name() {
    let package = compat("590.48.01-h676940d_1");
    let ran = check(&[&package], &[]).finds(&[]);
    assert_eq!(ran.json()["drivers"][0]["backend_loads"], true);

    let stage = Stage::healthy("lib").then(&format!(
        "unzip -p {package} 'pkg-*' | tar --zstd -xO cuda-compat/libcudadebugger.so.590.48.01 \
            > libcudadebugger.so.1"
    ));
    check(&[&stage.root()], &[])
        .finds(&["backend-version-skew"])
        .says("hash of the back end of driver 590");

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
    let package = compat("595.45.04-h676940d_0");
    check(&[&package], &[]).finds(&["backend-crash"]).says("SIGABRT").says("libprotobuf FATAL");
}
