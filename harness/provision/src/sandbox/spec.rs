//! What a new sandbox must have.

use camino::Utf8PathBuf;
use itertools::Itertools;
use warpcheck_core::config::{ImageSpec, Way};
use warpcheck_core::probe::Gpu;

use super::Mount;

#[derive(Clone)]
pub struct SandboxSpec<'a> {
    pub mounts: Vec<Mount>,
    pub image: &'a ImageSpec,
    /// The way is never `Auto`.
    pub gpu: Option<(&'a Gpu, Way)>,
    /// Whether the image's forward-compatibility driver and its demand for a newer driver stay in
    /// force, as they do in the user's own containers.
    pub keeps_images_driver: bool,
    pub faults: Faults,
    /// Folders of the engine's host that appear under the same path, for the benchmark's peer.
    pub host_folders: Vec<Utf8PathBuf>,
}

impl SandboxSpec<'_> {
    /// The folders that it may write to. It goes without them if it cannot reach this machine's files.
    pub fn writable(&self) -> Vec<Mount> {
        self.mounts.iter().filter_map(Mount::of_copies).unique_by(|it| it.name.clone()).collect()
    }
}

/// What is broken on purpose. Only a sandbox that runs images can hold a fault.
#[derive(Clone, Copy, Debug, Default)]
pub struct Faults {
    /// Mount options for `TMPDIR`, such as `ro`.
    pub tmpdir_options: Option<&'static str>,
    /// Whether only root may reach the GPU's device nodes.
    pub closes_nodes: bool,
    /// The soname of a library that the `minimal` image leaves out.
    pub omitted_library: Option<&'static str>,
}
