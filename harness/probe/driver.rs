//! The driver libraries that programs on this machine load.

use std::collections::BTreeMap;

use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};

use super::Loader;
use crate::binary::driver::{BACKEND, LIBCUDA, libcuda_version};
use crate::catalogue::libraries::companion_sonames;
use crate::support::Version;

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
        let sonames = [LIBCUDA, BACKEND].map(String::from);
        let found =
            sonames.into_iter().chain(companion_sonames(version.as_ref())).filter_map(|soname| {
                let path = loader.find(&soname)?;
                Some((soname, path))
            });
        Some(Self { libraries: found.collect(), version })
    }
}
