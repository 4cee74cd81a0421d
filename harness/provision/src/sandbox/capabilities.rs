//! What a kind of sandbox can do. The runner goes by this, and never by the kind itself.

use warpcheck_core::config::SandboxKind;

#[derive(Clone, Copy, Debug)]
pub struct Capabilities {
    /// It starts from an image, and so sees only that image's files and its mounts.
    pub runs_images: bool,
    /// It sees all of this machine's files, under their own paths.
    pub shares_files: bool,
    /// It has a GPU and a driver only when they are passed in, by one of the ways to the GPU.
    pub injects_driver: bool,
    /// Its GPUs and its `host` values are those of the machine that warpcheck runs on.
    pub is_on_this_machine: bool,
}

impl Capabilities {
    pub fn of(kind: SandboxKind) -> Self {
        Self {
            runs_images: kind.runs_images(),
            shares_files: kind == SandboxKind::Host,
            injects_driver: kind.runs_images(),
            is_on_this_machine: kind != SandboxKind::Ssh,
        }
    }
}
