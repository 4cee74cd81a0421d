//! The driver libraries that programs on this machine load.

use std::collections::BTreeMap;

use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};

use super::Loader;
use crate::binary::driver::{BACKEND, LIBCUDA, libcuda_version};
use crate::support::Version;

/// What libcuda and the back end open by name.
const COMPANIONS: [&str; 5] = [
    BACKEND,
    "libnvidia-ptxjitcompiler.so.1",
    "libnvidia-nvvm.so.4",
    "libnvidia-nvvm70.so.4",
    "libnvidia-ml.so.1",
];

/// The same, for libraries whose soname ends in the driver's version.
const VERSIONED_COMPANIONS: [&str; 4] =
    ["libnvidia-gpucomp", "libnvidia-tileiras", "libnvidia-pkcs11", "libnvidia-pkcs11-openssl3"];

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct HostDriver {
    pub version: Option<Version>,
    /// The path of each library that the loader finds, by soname. libcuda is always there.
    pub libraries: BTreeMap<String, Utf8PathBuf>,
}

impl HostDriver {
    /// `None` when the loader finds no libcuda.
    pub fn find(loader: &Loader) -> Option<Self> {
        let version = libcuda_version(loader.find(LIBCUDA)?).ok().flatten();
        let mut sonames: Vec<_> =
            COMPANIONS.iter().chain(&[LIBCUDA]).map(|s| s.to_string()).collect();
        if let Some(version) = &version {
            sonames.extend(VERSIONED_COMPANIONS.map(|name| format!("{name}.so.{version}")));
        }
        let found = sonames.into_iter().filter_map(|soname| {
            let path = loader.find(&soname)?;
            Some((soname, path))
        });
        Some(Self { version, libraries: found.collect() })
    }
}
