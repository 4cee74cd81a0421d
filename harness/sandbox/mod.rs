//! Where a stack's sessions run: a container, this machine, or one that ssh reaches.

mod cdi;
mod container;
mod engine;
mod image;
mod minimal;
mod ssh;
mod stream;
mod way;

use std::collections::BTreeMap;

use camino::{Utf8Path, Utf8PathBuf};

use self::container::Container;
pub use self::engine::Engine;
use self::ssh::Remote;
use crate::agent::{Agent, COMMAND, Inside};
use crate::binary::Elf;
use crate::config::{Condition, Config, ImageSpec, SandboxKind, Way};
use crate::probe::{Gpu, Loader, Machine};
use crate::provision::Tree;
use crate::support::{Error, Result, digest};

/// What makes sandboxes.
pub enum Provider {
    Container(Box<Engine>),
    Host,
    Ssh(Remote),
}

/// A file or folder of this machine that a sandbox gets to read.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Mount {
    /// Where it goes, relative to the sandbox's root for them. It changes when the content does.
    pub name: Utf8PathBuf,
    pub source: Utf8PathBuf,
}

pub struct Order<'a> {
    pub mounts: Vec<Mount>,
    pub image: &'a ImageSpec,
    /// The way is never `Auto`.
    pub gpu: Option<(&'a Gpu, Way)>,
    pub condition: Condition,
    /// Folders of the engine's host that appear under the same path, for the benchmark's peer.
    pub borrowed: Vec<Utf8PathBuf>,
}

pub struct Sandbox {
    /// Dropped first, so that the agent has nothing left to wait for.
    container: Option<Container>,
    pub agent: Agent,
    pub inside: Inside,
    /// Where mounts are. On this machine they stay where they were.
    root: Option<Utf8PathBuf>,
    /// The folder to lock for the GPU.
    pub lock: Option<Utf8PathBuf>,
}

impl Mount {
    pub fn tree(tree: &Tree) -> Self {
        Self { name: digest::short(&tree.digest).into(), source: tree.root.clone() }
    }

    /// A file under its real name, which for a driver's library holds the version.
    pub fn file(path: &Utf8Path) -> Result<Self> {
        let source = path.canonicalize_utf8()?;
        let folder = identity(std::slice::from_ref(&source))?;
        Ok(Self { name: folder.join(source.file_name().unwrap_or_default()), source })
    }
}

/// A name for installed files, which change only by being replaced.
fn identity(files: &[Utf8PathBuf]) -> Result<Utf8PathBuf> {
    let mut stamps = Vec::new();
    for file in files {
        let metadata = fs_err::metadata(file)?;
        stamps.push((file, metadata.len(), metadata.modified()?));
    }
    Ok(digest::short(&digest::of_value(&stamps)).into())
}

/// This program with its own loader and libraries, so that it starts whatever the image holds.
struct Payload {
    folder: Utf8PathBuf,
    /// By their names in the folder.
    files: BTreeMap<String, Utf8PathBuf>,
}

impl Payload {
    fn gather() -> Result<Self> {
        let own = Utf8PathBuf::try_from(std::env::current_exe()?).map_err(Error::input_from)?;
        let mut files = Loader::of_host().closure(&own)?.found;
        files.extend(Elf::read(&own)?.interpreter.map(|path| ("ld.so".into(), path.into())));
        files.insert("warpcheck".into(), own);
        for path in files.values_mut() {
            *path = path.canonicalize_utf8()?;
        }
        let folder = identity(&files.values().cloned().collect::<Vec<_>>())?;
        Ok(Self { folder, files })
    }

    fn mounts(&self) -> impl Iterator<Item = Mount> {
        let mount = |(name, source): (&String, &Utf8PathBuf)| Mount {
            name: self.folder.join(name),
            source: source.clone(),
        };
        self.files.iter().map(mount)
    }

    fn command(&self, root: &Utf8Path) -> Vec<String> {
        let folder = root.join(&self.folder);
        let mut command = vec![folder.join("warpcheck").into(), COMMAND.into()];
        if self.files.contains_key("ld.so") {
            command
                .splice(..0, [folder.join("ld.so").into(), "--library-path".into(), folder.into()]);
        }
        command
    }
}

impl Provider {
    /// The sandbox that a run will take. Falling back to the host must not hide a fault, so it
    /// happens only where no engine is named or has a socket, and no image is asked for.
    pub fn choose(config: &Config) -> Result<SandboxKind> {
        let wants_container = config.matrix.names_images || config.matrix.ways != [Way::Auto];
        match config.sandbox {
            Some(SandboxKind::Ssh) if config.ssh.host.is_none() => {
                Err(Error::input("the ssh sandbox needs --ssh HOST, or `host` under [ssh]"))
            }
            Some(kind) => Ok(kind),
            None if wants_container || Engine::address().is_some() => Ok(SandboxKind::Container),
            None => Ok(SandboxKind::Host),
        }
    }

    pub fn connect(kind: SandboxKind, config: &Config) -> Result<Self> {
        Ok(match kind {
            SandboxKind::Container => Self::Container(Engine::connect(&config.build_args)?.into()),
            SandboxKind::Host => Self::Host,
            SandboxKind::Ssh => Self::Ssh(Remote::connect(&config.ssh)?),
        })
    }

    /// The remote machine, if there is one.
    pub fn remote_machine(&self) -> Result<Option<Machine>> {
        let Self::Ssh(remote) = self else { return Ok(None) };
        remote.start(&[])?.probe().map(Some)
    }

    pub fn engine(&self) -> Option<&Engine> {
        if let Self::Container(engine) = self { Some(engine) } else { None }
    }

    pub fn open(&self, order: &Order) -> Result<Sandbox> {
        let mut lock = order.gpu.map(|(gpu, _)| Agent::lock_folder(gpu));
        let (mut agent, container, root) = match self {
            Self::Host => (Agent::local()?, None, None),
            Self::Ssh(remote) => (remote.start(&order.mounts)?, None, Some(remote.root.clone())),
            Self::Container(engine) => {
                let (container, agent) = Container::start(engine, order, lock.as_deref())?;
                lock = lock.map(|_| container::LOCK.into());
                (agent, Some(container), Some(container::ROOT.into()))
            }
        };
        if container.is_some() && order.condition == Condition::ClosedNodes {
            agent.arrange(way::close_nodes(order.gpu.map(|(gpu, _)| gpu)))?;
        }
        Ok(Sandbox { inside: agent.look()?, container, agent, root, lock })
    }
}

impl Sandbox {
    pub fn path(&self, mount: &Mount) -> Utf8PathBuf {
        self.root.as_ref().map_or_else(|| mount.source.clone(), |root| root.join(&mount.name))
    }

    pub fn image_digest(&self) -> Option<String> {
        self.container.as_ref().map(|container| container.image.digest.clone())
    }
}

/// An archive whose files are readable by all, with their links as they are.
fn new_archive<W: std::io::Write>(file: W) -> tar::Builder<W> {
    let mut archive = tar::Builder::new(file);
    archive.follow_symlinks(false);
    archive.sparse(false);
    archive.mode(tar::HeaderMode::Deterministic);
    archive
}

/// Writes an archive of `mounts`, under `root`.
fn pack(mounts: &[Mount], root: &Utf8Path, file: impl std::io::Write) -> std::io::Result<()> {
    let mut archive = new_archive(file);
    for Mount { name, source } in mounts {
        if source.is_dir() {
            archive.append_dir_all(root.join(name), source)?;
        } else {
            archive.append_path_with_name(source, root.join(name))?;
        }
    }
    archive.finish()
}
