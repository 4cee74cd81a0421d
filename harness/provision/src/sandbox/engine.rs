//! The container engine: connecting to it, asking it things, and cleaning up after dead runs.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use bollard::Docker;
use bollard::models::SystemInfo;
use bollard::query_parameters::{ListContainersOptionsBuilder, RemoveContainerOptionsBuilder};
use warpcheck_core::probe::CDI_FOLDERS;
use warpcheck_core::support::{Result, Version, chain, interrupt, proc};

use super::engine_error::{refused, trouble};
use super::image::Images;
use super::payload::Payload;
use super::{address, cdi};
use crate::runtime::{block_on, runtime};

/// The label on every container. Its value names the process that made it.
pub const OWNER: &str = "warpcheck.owner";

pub struct Engine {
    pub(super) docker: Docker,
    pub(super) info: SystemInfo,
    /// Its release, if it is Podman.
    pub(super) podman: Option<Version>,
    pub(super) cdi: cdi::Names,
    pub(super) payload: Payload,
    pub(super) images: Images,
    /// Such as `docker 26.1.5`.
    pub name: String,
}

impl Engine {
    pub fn connect(build_args: &BTreeMap<String, String>) -> Result<Self> {
        let address = address::find()?.ok_or_else(|| {
            trouble("find a container engine", "there is no socket, and DOCKER_HOST is not set")
        })?;
        let doing = format!("reach the container engine at {address}");
        let docker = Docker::connect_with_host(&address).map_err(|error| refused(&doing, error))?;
        let (info, version) = block_on(async {
            let both = async { tokio::try_join!(docker.info(), docker.version()) };
            let answer = tokio::time::timeout(Duration::from_secs(20), both).await;
            let answer = answer.map_err(|_| trouble(&doing, "no answer in 20 s"))?;
            // Only the last of its causes tells a socket that is closed to the user from a dead one.
            answer.map_err(|error| trouble(&doing, chain(&error).last().unwrap_or(&error)))
        })?;
        let is_podman = version.components.iter().flatten().any(|one| one.name.contains("Podman"));
        let brand = if is_podman { "podman" } else { "docker" };
        let release = version.version.unwrap_or_default();
        let numbers = release.split('-').next().and_then(|numbers| numbers.parse().ok());
        let folders = match is_podman {
            // Podman's API does not name its folders of CDI specs.
            true => CDI_FOLDERS.map(String::from).to_vec(),
            false => info.cdi_spec_dirs.clone().unwrap_or_default(),
        };
        let listed = info.discovered_devices.iter().flatten().filter_map(|one| one.id.as_deref());
        Ok(Self {
            name: format!("{brand} {release}"),
            podman: numbers.filter(|_| is_podman),
            cdi: cdi::Names::find(listed, &folders),
            payload: Payload::gather()?,
            images: Images::new(docker.clone(), build_args),
            docker,
            info,
        })
    }

    /// Whether a container's root is the user who started the engine.
    pub fn is_rootless(&self) -> bool {
        self.info.security_options.iter().flatten().any(|option| option.contains("rootless"))
    }

    /// Removes the containers of runs on this machine that have died. A running container ends by
    /// itself when its run does, so these are mostly ones that never started.
    pub fn sweep(&self) -> Result<()> {
        let filters = HashMap::from([("label", vec![OWNER])]);
        let options = ListContainersOptionsBuilder::new().all(true).filters(&filters).build();
        let listed = block_on(async {
            let listed = self.docker.list_containers(Some(options)).await;
            listed.map_err(|error| refused("list containers", error))
        })?;
        for container in listed {
            let owner = container.labels.as_ref().and_then(|labels| labels.get(OWNER));
            if let (Some(id), true) = (&container.id, owner.is_some_and(|owner| is_dead(owner))) {
                remove(&self.docker, id);
            }
        }
        Ok(())
    }
}

/// Waits until the container is gone, also when the engine has begun to remove it by itself.
pub fn remove(docker: &Docker, name: &str) {
    let patience = Duration::from_secs(if interrupt::check().is_ok() { 20 } else { 2 });
    let options = RemoveContainerOptionsBuilder::new().force(true).v(true).build();
    let removal = async {
        use bollard::errors::Error::DockerResponseServerError as Refused;
        while let Err(Refused { status_code: 409 | 500, .. }) =
            docker.remove_container(name, Some(options.clone())).await
        {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    // What cannot be removed now is swept by the next run.
    runtime().block_on(async { tokio::time::timeout(patience, removal).await }).ok();
}

/// The boot, the process namespace, the process and its start time, which no other process shares.
pub fn owner(pid: u32) -> Option<String> {
    let stat = proc::stat(pid).filter(|stat| stat.state != 'Z')?;
    Some(format!("{}/{pid}/{}", process_space()?, stat.starttime))
}

fn process_space() -> Option<String> {
    let boot = std::fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()?;
    let namespace = std::fs::read_link("/proc/self/ns/pid").ok()?;
    Some(format!("{} {}", boot.trim(), namespace.display()))
}

/// Whether the process that an owner label names is gone. One that cannot be seen may be alive.
fn is_dead(label: &str) -> bool {
    let [space, pid, _] = label.split('/').collect::<Vec<_>>()[..] else { return false };
    let Ok(pid) = pid.parse::<u32>() else { return false };
    // With `hidepid`, another user's process has no folder in /proc, but refuses a signal.
    let signal = nix::sys::signal::kill(nix::unistd::Pid::from_raw(pid.cast_signed()), None);
    let is_hidden = signal == Err(nix::Error::EPERM) && owner(pid).is_none();
    Some(space) == process_space().as_deref() && !is_hidden && owner(pid).as_deref() != Some(label)
}
