//! The driver libraries that programs on this machine load.

use std::collections::BTreeMap;

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::Loader;
use crate::binary::driver::{BACKEND, LIBCUDA, libcuda_version};
use crate::catalogue::libraries::companion_sonames;
use crate::support::Version;

/// Where WSL2 mounts the driver store of Windows, which has a folder for each driver.
pub const WSL_STORES: &str = "/usr/lib/wsl/drivers";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct HostDriver {
    pub version: Option<Version>,
    /// The path of each library that the loader finds, by soname. libcuda is always there.
    pub libraries: BTreeMap<String, Utf8PathBuf>,
    /// On WSL2, `libcuda.so.1` is only a loader. These are the files of the driver store that it
    /// opens, or that the container toolkit injects in place of `libraries`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub wsl_store: Vec<Utf8PathBuf>,
}

impl HostDriver {
    /// `None` when the loader finds no libcuda.
    pub fn find(loader: &Loader) -> Option<Self> {
        let version = libcuda_version(loader.find(LIBCUDA)?).ok().flatten();
        let sonames = [LIBCUDA, BACKEND].map(String::from);
        let found =
            sonames.into_iter().chain(companion_sonames(version.as_ref())).filter_map(|soname| {
                let path = loader.find(&soname)?;
                Some((soname, path))
            });
        Some(Self { libraries: found.collect(), version, wsl_store: wsl_store() })
    }
}

fn wsl_store() -> Vec<Utf8PathBuf> {
    let stores = Utf8Path::new(WSL_STORES).read_dir_utf8().into_iter().flatten().flatten();
    // There are hundreds of stores on a slow file system, and NVIDIA's all have such names.
    let stores = stores.filter(|store| store.file_name().to_lowercase().starts_with("nv"));
    let names = ["libcuda.so.1.1", "libcuda_loader.so", BACKEND];
    let files = stores.flat_map(|store| names.map(|name| store.path().join(name)));
    files.filter(|file| file.is_file()).sorted().collect()
}
