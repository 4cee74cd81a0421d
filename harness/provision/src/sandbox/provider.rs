//! Opens sandboxes of each kind, and puts files into them.

use std::collections::HashSet;

use camino::{Utf8Path, Utf8PathBuf};
use warpcheck_core::config::{Config, SandboxKind, Way};
use warpcheck_core::probe::{Gpu, Machine};
use warpcheck_core::support::files::Scratch;
use warpcheck_core::support::{Error, Result, interrupt};
use warpcheck_session::agent::{Agent, Inside};

use super::apptainer::{self, Apptainer};
use super::container::{self, Container};
use super::engine::Engine;
use super::payload::Payload;
use super::ssh::Remote;
use super::{Mount, SandboxSpec, address, fit, way};
use crate::provision::Tree;

pub enum Provider {
    Container(Box<Engine>),
    Apptainer(Box<Apptainer>),
    Host,
    Ssh(Remote),
}

pub struct Sandbox<'a> {
    /// It is dropped before the agent, which then has nothing left to wait for.
    backing: Backing<'a>,
    pub agent: Agent,
    pub inside: Inside,
    mounts: HashSet<Mount>,
    writable: Vec<Mount>,
    /// The folder whose lock stands for the GPU, as the sandbox sees it.
    pub lock: Option<Utf8PathBuf>,
    /// Files that the sandbox uses, which are removed only after the agent has ended.
    _files: Option<Scratch>,
}

enum Backing<'a> {
    Container(Container),
    Apptainer(apptainer::Started),
    Host,
    Ssh(&'a Remote),
}

impl Provider {
    /// The kind of sandbox that a run will use. Falling back to the host must not hide a fault, so it
    /// happens only where no engine is named or has a socket, and no image is asked for.
    pub fn choose(config: &Config) -> Result<SandboxKind> {
        let wants_container = config.matrix.names_images || config.matrix.ways != [Way::Auto];
        let kind = match config.sandbox {
            Some(SandboxKind::Ssh) if config.ssh.host.is_none() => {
                return Err(Error::input(
                    "the ssh sandbox needs --ssh HOST, or `host` under [ssh]",
                ));
            }
            Some(kind) => kind,
            None if wants_container || address::find()?.is_some() => SandboxKind::Container,
            None => SandboxKind::Host,
        };
        fit::check(kind, config).map(|()| kind)
    }

    pub fn connect(kind: SandboxKind, config: &Config) -> Result<Self> {
        Ok(match kind {
            SandboxKind::Container => Self::Container(Engine::connect(&config.build_args)?.into()),
            SandboxKind::Apptainer => Self::Apptainer(Apptainer::find()?.into()),
            SandboxKind::Host => Self::Host,
            SandboxKind::Ssh => Self::Ssh(Remote::connect(&config.ssh)?),
        })
    }

    /// The remote machine, if there is one.
    pub fn remote_machine(&self) -> Result<Option<Machine>> {
        let Self::Ssh(remote) = self else { return Ok(None) };
        remote.start(&[])?.probe().map(Some)
    }

    fn engine(&self) -> Option<&Engine> {
        if let Self::Container(engine) = self { Some(engine) } else { None }
    }

    /// Such as `docker 26.1.5`.
    pub fn engine_name(&self) -> Option<String> {
        match self {
            Self::Apptainer(apptainer) => Some(apptainer.name().to_owned()),
            _ => self.engine().map(|engine| engine.name.clone()),
        }
    }

    /// The file that says which of the driver's libraries `way` brings, where there is one.
    pub fn library_list(&self, way: Option<Way>) -> Option<&Utf8Path> {
        let Self::Apptainer(apptainer) = self else { return None };
        (way == Some(Way::Nv)).then(|| apptainer.library_list())
    }

    /// Whether a user id means the same user in the sandbox as here.
    pub fn shares_users(&self) -> bool {
        !matches!(self, Self::Ssh(_)) && !self.engine().is_some_and(Engine::is_rootless)
    }

    /// The way to the GPU that `wanted` comes to, or why that way cannot be tried.
    pub fn way_to(&self, gpu: &Gpu, wanted: Way) -> Result<Way, &'static str> {
        match self {
            Self::Apptainer(_) => Apptainer::way_to(gpu, wanted),
            _ => self.engine().map_or(Ok(wanted), |engine| way::choose(engine, gpu, wanted)),
        }
    }

    /// Removes what runs that were killed have left behind.
    pub fn sweep(&self) -> Result<()> {
        self.engine().map_or(Ok(()), Engine::sweep)
    }

    pub fn open(&self, spec: &SandboxSpec) -> Result<Sandbox<'_>> {
        let mut lock = spec.gpu.map(|(gpu, _)| Agent::lock_folder(gpu));
        let mut files = None;
        let (backing, mut agent) = match self {
            Self::Host => (Backing::Host, Agent::local()?),
            Self::Ssh(remote) => (Backing::Ssh(remote), remote.start(&spec.mounts)?),
            Self::Container(engine) => {
                let (container, mut agent) = Container::start(engine, spec, lock.as_deref())?;
                lock = lock.map(|_| container::LOCK.into());
                if let Some((gpu, _)) = spec.gpu.filter(|_| spec.faults.closes_nodes) {
                    agent.arrange(way::close_nodes(gpu))?;
                }
                (Backing::Container(container), agent)
            }
            Self::Apptainer(apptainer) => {
                let (started, agent, scratch) = apptainer.start(spec, lock.as_deref())?;
                (lock, files) = (lock.map(|_| container::LOCK.into()), Some(scratch));
                (Backing::Apptainer(started), agent)
            }
        };
        let mounts = spec.mounts.iter().cloned().collect();
        let writable = spec.writable();
        Ok(Sandbox { inside: agent.look()?, backing, agent, mounts, writable, lock, _files: files })
    }
}

/// A session that is cut short may have left root's files in the cache. Only the agent can remove them.
impl Drop for Sandbox<'_> {
    fn drop(&mut self) {
        if !self.writable.is_empty() && interrupt::check().is_err() {
            self.agent.close();
        }
    }
}

impl Sandbox<'_> {
    /// Where the sandbox sees `mount`. One that it was not opened with is copied in first.
    pub fn path_of(&mut self, mount: &Mount) -> Result<Utf8PathBuf> {
        let absent = Vec::from_iter((!self.mounts.contains(mount)).then(|| mount.clone()));
        let path = match &self.backing {
            Backing::Host => mount.source.clone(),
            Backing::Ssh(remote) => remote.send(&absent).map(|()| remote.root.join(&mount.name))?,
            Backing::Container(container) => {
                container.copy_in(&absent)?;
                Utf8PathBuf::from(container::ROOT).join(&mount.name)
            }
            Backing::Apptainer(started) => {
                started.copy_in(&absent)?;
                Utf8PathBuf::from(container::ROOT).join(&mount.name)
            }
        };
        self.mounts.extend(absent);
        Ok(path)
    }

    /// Where the sandbox sees the folder for the copies of `tree`, if it was opened with that.
    pub fn copies_folder(&self, tree: &Tree) -> Option<Utf8PathBuf> {
        let mount = Mount::tree(tree).of_copies().filter(|it| self.writable.contains(it))?;
        match &self.backing {
            Backing::Host => Some(mount.source),
            Backing::Ssh(_) => None,
            Backing::Container(_) | Backing::Apptainer(_) => {
                Some(Utf8Path::new(container::ROOT).join(&mount.name))
            }
        }
    }

    /// Whether a remote host's copies of the mounts are still as they were sent.
    pub fn has_whole_copies(&self) -> Result<bool> {
        let Backing::Ssh(remote) = self.backing else { return Ok(true) };
        remote.still_holds(self.mounts.iter())
    }

    /// The command that starts warpcheck in the sandbox. Its last word is the program itself.
    pub fn own_command(&self) -> Result<Vec<String>> {
        let mut command = match &self.backing {
            Backing::Host => warpcheck_session::agent::own_command()?,
            Backing::Ssh(remote) => Payload::gather()?.command(&remote.root),
            Backing::Container(_) | Backing::Apptainer(_) => {
                Payload::gather()?.command(container::ROOT.as_ref())
            }
        };
        command.retain(|word| word != warpcheck_session::agent::COMMAND);
        Ok(command)
    }

    pub fn image_digest(&self) -> Option<String> {
        match &self.backing {
            Backing::Container(container) => Some(container.image.digest.clone()),
            Backing::Apptainer(started) => Some(started.image_digest.clone()),
            Backing::Host | Backing::Ssh(_) => None,
        }
    }
}
