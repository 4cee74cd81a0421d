//! One container with an agent in it: no network, no privilege, labelled, and always removed.

use std::sync::atomic::{AtomicU32, Ordering};

use bollard::Docker;
use bollard::errors::Error::DockerResponseServerError;
use bollard::models::{
    self, ContainerCreateBody, HealthConfig, HostConfig, HostConfigLogConfig, MountType,
};
use bollard::query_parameters::{
    AttachContainerOptionsBuilder, CreateContainerOptionsBuilder, UploadToContainerOptionsBuilder,
};
use camino::Utf8Path;
use itertools::Itertools;
use warpcheck_core::config::ImageSpec;
use warpcheck_core::support::{Result, digest};
use warpcheck_session::agent::{Agent, prepare_lock};

use super::engine::{self, Engine, OWNER};
use super::engine_error::refused;
use super::image::Image;
use super::{Mount, SandboxSpec, mount, stream, way};
use crate::runtime::{block_on, runtime};

pub const ROOT: &str = "/warpcheck";
pub const LOCK: &str = "/warpcheck/lock";
pub const TMPDIR: &str = "/warpcheck/tmp";
/// NVIDIA's images keep a forward-compatibility driver in these folders of their CUDA toolkit.
const CUDA_HOME: &str = "/usr/local/cuda";
const COMPAT_FOLDERS: [&str; 2] = ["compat", "compat_orin"];

pub struct Container {
    docker: Docker,
    name: String,
    pub image: Image,
}

impl Container {
    /// `lock` is a folder of the engine's host.
    pub fn start(
        engine: &Engine,
        spec: &SandboxSpec,
        lock: Option<&Utf8Path>,
    ) -> Result<(Self, Agent)> {
        static COUNT: AtomicU32 = AtomicU32::new(0);
        let image = engine.images.get(spec.image, spec.faults.omitted_library)?;
        let owner = engine::owner(std::process::id()).unwrap_or_default();
        let number = COUNT.fetch_add(1, Ordering::Relaxed);
        let name = format!("warpcheck-{}-{number}", digest::short(&digest::of_bytes(&owner)));
        let mut body = body(engine, spec, &image, owner);
        if let Some(lock) = lock {
            // The engine makes the folder if this fails, as on a machine that is not this one.
            prepare_lock(lock).ok();
            body.host_config.get_or_insert_default().binds =
                Some(vec![format!("{lock}:{LOCK}:ro")]);
        }
        let container = Self { docker: engine.docker.clone(), name, image };
        let mounts = engine.payload.mounts().chain(spec.mounts.clone());
        let mounts = mounts.unique_by(|it| it.name.clone()).collect_vec();
        container.create(body, &mounts, &spec.writable())?;
        if !spec.keeps_images_driver && *spec.image != ImageSpec::Minimal {
            container.empty_compat_folders()?;
        }
        let agent = container.attach_and_start()?;
        Ok((container, agent))
    }

    /// An engine that cannot reach this machine's files gets copies: the harness may itself be in a
    /// container, or its cache on an NFS home that is closed to root. Only Docker says so: Podman
    /// makes empty folders, and the start fails.
    fn create(
        &self,
        body: ContainerCreateBody,
        mounts: &[Mount],
        writable: &[Mount],
    ) -> Result<()> {
        let mut sharing = body.clone();
        let read_only = |one: &Mount| bind(&one.source, &Utf8Path::new(ROOT).join(&one.name));
        let read_write = |one| models::Mount { read_only: Some(false), ..read_only(one) };
        let binds = mounts.iter().map(read_only).chain(writable.iter().map(read_write));
        sharing.host_config.get_or_insert_default().mounts.get_or_insert_default().extend(binds);
        // Ctrl-C does not cancel this request, or the container could appear after its removal.
        let create = |body| {
            let options = CreateContainerOptionsBuilder::new().name(&self.name).build();
            runtime().block_on(self.docker.create_container(Some(options), body))
        };
        match create(sharing) {
            Ok(_) => return Ok(()),
            Err(error) if error.to_string().contains(r#"invalid mount config for type "bind""#) => {
            }
            Err(error) => return Err(refused("create a container", error)),
        }
        create(body).map_err(|error| refused("create a container", error))?;
        self.copy_in(mounts)
    }

    pub fn copy_in(&self, mounts: &[Mount]) -> Result<()> {
        if mounts.is_empty() {
            return Ok(());
        }
        let archive = stream::archive(|file| mount::pack(mounts, ROOT[1..].into(), file))?;
        let options = UploadToContainerOptionsBuilder::new().path("/").build();
        block_on(async {
            let body = bollard::body_try_stream(archive);
            let sent = self.docker.upload_to_container(&self.name, Some(options), body).await;
            sent.map_err(|error| refused("copy files into a container", error))
        })
    }

    /// The container toolkit prefers the driver in these folders to the host's. They are emptied in
    /// the container's own layer, and not covered by a mount: the legacy hook lists their files
    /// from outside the container, and then fails if it cannot mount them inside.
    fn empty_compat_folders(&self) -> Result<()> {
        let mut archive = tar::Builder::new(Vec::new());
        // An engine merges a folder with the one that is there, but lets a file replace it.
        let kinds = [tar::EntryType::Regular, tar::EntryType::Directory];
        for (name, kind) in COMPAT_FOLDERS.into_iter().cartesian_product(kinds) {
            archive.append_data(&mut mount::header(kind, 0o755, 0), name, std::io::empty())?;
        }
        let body = bollard::body_full(archive.into_inner()?.into());
        let options = UploadToContainerOptionsBuilder::new().path(CUDA_HOME).build();
        block_on(async {
            match self.docker.upload_to_container(&self.name, Some(options), body).await {
                // An image with no toolkit has nothing to hide.
                Ok(()) | Err(DockerResponseServerError { status_code: 404, .. }) => Ok(()),
                Err(error) => Err(refused("hide the image's own driver", error)),
            }
        })
    }

    fn attach_and_start(&self) -> Result<Agent> {
        let options = AttachContainerOptionsBuilder::new().stream(true);
        let options = options.stdin(true).stdout(true).stderr(true).build();
        let attached = block_on(async {
            let both = async {
                let attached = self.docker.attach_container(&self.name, Some(options)).await?;
                self.docker.start_container(&self.name, None).await.map(|()| attached)
            };
            both.await.map_err(|error| refused("start a container", error))
        })?;
        let output = stream::Output { frames: attached.output, unread: bytes::Bytes::new() };
        Ok(Agent::over(stream::Input(attached.input), output))
    }
}

impl Drop for Container {
    fn drop(&mut self) {
        engine::remove(&self.docker, &self.name);
    }
}

fn bind(source: &Utf8Path, target: &Utf8Path) -> models::Mount {
    models::Mount {
        typ: Some(MountType::BIND),
        source: Some(source.to_string()),
        target: Some(target.to_string()),
        read_only: Some(true),
        ..models::Mount::default()
    }
}

fn body(engine: &Engine, spec: &SandboxSpec, image: &Image, owner: String) -> ContainerCreateBody {
    let mut host = HostConfig {
        network_mode: Some("none".into()),
        // With `stdin_once`, the container goes by itself even when the harness is killed.
        auto_remove: Some(true),
        // A program's flood would otherwise fill the engine's disk.
        log_config: Some(HostConfigLogConfig { typ: Some("none".into()), config: None }),
        // Under SELinux the mounts could otherwise be read only by relabelling the host's driver.
        security_opt: Some(vec!["label=disable".into()]),
        mounts: Some(spec.host_folders.iter().map(|folder| bind(folder, folder)).collect()),
        ..HostConfig::default()
    };
    let mut env = way::grant(engine, &mut host, spec);
    if !spec.keeps_images_driver {
        // The plan's rules decide which drivers a toolkit may meet, and not the image's own check.
        env.push("NVIDIA_DISABLE_REQUIRE=1".into());
    }
    if let Some(options) = spec.faults.tmpdir_options {
        host.tmpfs = Some([(TMPDIR.to_owned(), options.to_owned())].into());
        env.push(format!("TMPDIR={TMPDIR}"));
    }
    ContainerCreateBody {
        image: Some(image.id.clone()),
        // This replaces the image's own entry point, which may print a banner.
        entrypoint: Some(engine.payload.command(ROOT.into())),
        // The image's check would start programs beside the session, perhaps on the GPU.
        healthcheck: image
            .has_health_check
            .then(|| HealthConfig { test: Some(vec!["NONE".into()]), ..Default::default() }),
        // Podman removes a container by this signal, and would wait ten seconds for the agent.
        stop_signal: Some("SIGKILL".into()),
        hostname: Some("warpcheck".into()),
        user: Some("0:0".into()),
        labels: Some([(OWNER.to_owned(), owner)].into()),
        env: Some(env),
        open_stdin: Some(true),
        stdin_once: Some(true),
        attach_stdin: Some(true),
        attach_stdout: Some(true),
        attach_stderr: Some(true),
        host_config: Some(host),
        ..ContainerCreateBody::default()
    }
}
