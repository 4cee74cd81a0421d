//! The machine as the static checks see it. Tests describe one with a made-up tree.

use std::collections::BTreeMap;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;

use camino::{Utf8Path, Utf8PathBuf};
use nix::unistd;
use warpcheck_core::binary::driver::{BACKEND, LIBCUDA, libcuda_version, version_in_name};
use warpcheck_core::catalogue::releases::{LEGACY_VARIABLE, asks_for_legacy, has_backend_library};
use warpcheck_core::catalogue::{Cause, Distro, Finding};
use warpcheck_core::probe::{self, Gpus, Loader, Tenant};
use warpcheck_core::support::Version;
use warpcheck_session::diagnose::{DriverEvidence, LibraryEvidence};

#[derive(Clone, Debug, Default)]
pub struct System {
    /// The folder that stands for `/`.
    pub root: Utf8PathBuf,
    pub env: BTreeMap<String, String>,
    pub user: User,
    pub gpus: Gpus,
    /// The processes that compute on the first granted GPU.
    pub tenants: Vec<Tenant>,
    /// The files that the loader finds for the two sonames.
    pub libcuda: Option<Utf8PathBuf>,
    pub backend: Option<Utf8PathBuf>,
    /// The version of `libcuda`.
    pub driver: Option<Version>,
}

#[derive(Clone, Debug, Default)]
pub struct User {
    pub name: String,
    pub uid: u32,
    /// The groups of this process. A new membership appears here only after the next login.
    pub groups: Vec<u32>,
}

impl System {
    pub fn of_host(root: &Utf8Path, loader: &Loader) -> Self {
        let text = |text: std::ffi::OsString| text.to_string_lossy().into_owned();
        // This machine's GPUs do not belong to a made-up tree.
        let gpus = if root == "/" { Gpus::find() } else { Gpus::default() };
        let libcuda = loader.find(LIBCUDA);
        Self {
            root: root.to_owned(),
            env: std::env::vars_os().map(|(name, value)| (text(name), text(value))).collect(),
            user: User::current(),
            tenants: gpus.granted.first().map(probe::tenants).unwrap_or_default(),
            gpus,
            driver: libcuda.as_ref().and_then(|path| libcuda_version(path).ok().flatten()),
            libcuda,
            backend: loader.find(BACKEND),
        }
    }

    /// Where the absolute `path` is in this system's tree.
    pub fn path(&self, path: impl AsRef<str>) -> Utf8PathBuf {
        self.root.join(path.as_ref().trim_start_matches('/'))
    }

    pub fn has(&self, path: impl AsRef<str>) -> bool {
        self.path(path).exists()
    }

    /// The text of a file. Empty if it cannot be read.
    pub fn read(&self, path: impl AsRef<str>) -> String {
        std::fs::read_to_string(self.path(path)).unwrap_or_default()
    }

    /// The absolute paths of what is in `folder`.
    pub fn list(&self, folder: &str) -> Vec<String> {
        names_in(&self.path(folder)).iter().map(|name| format!("{folder}/{name}")).collect()
    }

    pub fn variable(&self, name: &str) -> Option<&str> {
        self.env.get(name).map(String::as_str)
    }

    pub fn distro(&self) -> Distro {
        Distro::from_os_release(&self.read("/etc/os-release"))
    }

    pub fn finding(&self, cause: Cause, evidence: impl std::fmt::Display) -> Finding {
        Finding::new(cause, self.distro()).because(evidence)
    }

    /// What the shared rules need to know about the driver, before any library has been loaded.
    pub fn driver_evidence(&self) -> DriverEvidence {
        let library = |path: &Option<Utf8PathBuf>, version| LibraryEvidence {
            name: path.clone().unwrap_or_default().into(),
            version,
            load: None,
        };
        let backend_file = self.backend.as_deref().map(real);
        DriverEvidence {
            distro: self.distro(),
            libcuda: library(&self.libcuda, self.driver.clone()),
            backend: library(
                &self.backend,
                backend_file.and_then(|it| version_in_name(it.as_str())),
            ),
            absence: None,
            asks_for_legacy: self.variable(LEGACY_VARIABLE).is_some_and(asks_for_legacy),
        }
    }

    pub fn module(&self) -> Option<Version> {
        probe::module_version(&self.root)
    }

    /// A driver of unknown version is taken to need libcudadebugger.
    pub fn needs_backend(&self) -> bool {
        self.driver.as_ref().is_none_or(has_backend_library)
    }

    /// A container on WSL2's kernel counts too, if it was given the GPU.
    pub fn is_wsl(&self) -> bool {
        self.has("/dev/dxg")
    }

    pub fn is_tegra(&self) -> bool {
        self.has("/etc/nv_tegra_release") || probe::is_tegra(&self.root)
    }

    pub fn is_container(&self) -> bool {
        ["/.dockerenv", "/run/.containerenv", "/.singularity.d"].iter().any(|path| self.has(path))
            || self.variable("KUBERNETES_SERVICE_HOST").is_some()
            || self.gpus.missing_passthrough.is_some()
    }

    pub fn has_gpu(&self) -> bool {
        self.gpus.present > 0 || self.has_gpu_node()
    }

    /// /dev/nvidiactl does not count: when root runs libcuda, it makes that node even with no GPU.
    pub fn has_gpu_node(&self) -> bool {
        let is_numbered =
            |path: &String| path.trim_start_matches("/dev/nvidia").parse::<u8>().is_ok();
        self.is_wsl() || self.is_tegra() || self.list("/dev").iter().any(is_numbered)
    }
}

impl User {
    fn current() -> Self {
        let uid = unistd::geteuid();
        let groups = unistd::getgroups().unwrap_or_default().into_iter().chain([unistd::getegid()]);
        let entry = unistd::User::from_uid(uid).ok().flatten();
        Self {
            name: entry.map_or_else(|| uid.to_string(), |entry| entry.name),
            uid: uid.as_raw(),
            groups: groups.map(unistd::Gid::as_raw).collect(),
        }
    }

    /// Whether the mode of `file` lets this user read and write it.
    pub fn may_use(&self, file: &Metadata) -> bool {
        let shift = match file {
            _ if self.uid == 0 => return true,
            _ if file.uid() == self.uid => 6,
            _ if self.groups.contains(&file.gid()) => 3,
            _ => 0,
        };
        (file.mode() >> shift) & 0o6 == 0o6
    }
}

/// `path` with its links resolved, if they can be.
pub fn real(path: &Utf8Path) -> Utf8PathBuf {
    path.canonicalize_utf8().unwrap_or_else(|_| path.to_owned())
}

/// The sorted names in `folder`. Empty if it cannot be read.
pub fn names_in(folder: &Utf8Path) -> Vec<String> {
    let entries = folder.read_dir_utf8().into_iter().flatten().flatten();
    let mut names: Vec<_> = entries.map(|entry| entry.file_name().to_owned()).collect();
    names.sort();
    names
}
