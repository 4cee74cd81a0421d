//! Starts one container with an agent in it. It ends with its agent, so nothing has to remove it.

use std::io::{self, Seek};
use std::os::unix::process::CommandExt;
use std::process::Command;

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use nix::mount::MsFlags;
use nix::sched::{CloneFlags, unshare};
use nix::unistd::geteuid;
use warpcheck_core::config::Way;
use warpcheck_core::probe::{Gpu, device_nodes, make_uvm_node};
use warpcheck_core::support::files::Scratch;
use warpcheck_core::support::namespace::UserNamespace;
use warpcheck_core::support::{Error, Result};
use warpcheck_session::agent::{Agent, Change, prepare_lock};

use super::images::Images;
use super::program::{self, Program};
use crate::provision::cache::{self, Cache};
use crate::sandbox::container::{LOCK, ROOT, TMPDIR};
use crate::sandbox::payload::Payload;
use crate::sandbox::{Mount, SandboxSpec, mount, way};

const FLAGS: [&str; 9] = [
    // None of the host's files, processes or variables, which Apptainer would otherwise share.
    "--containall",
    "--no-mount=hostfs,cwd,bind-paths",
    "--no-umask",
    "--hostname=warpcheck",
    "--pwd=/",
    "--no-eval",
    // A program could open the agent's output through the /proc folder of Apptainer's own init.
    "--no-init",
    // These overrule a site's `always use nv` and `always use rocm`, but not the flag `--nv`.
    "--no-nv",
    "--no-rocm",
];

/// Root keeps only what the agent needs to run a session as another user.
const FLAGS_OF_ROOT: [&str; 2] =
    ["--no-privs", "--add-caps=CHOWN,DAC_OVERRIDE,FOWNER,KILL,SETGID,SETUID"];

/// The container's /tmp holds only 64 MiB by default. This folder is private to it as well.
const ROOMY_TMPDIR: &str = "/dev/shm";

pub struct Apptainer {
    program: Program,
    payload: Payload,
    images: Images,
    /// The run's folders are in the cache, where the next run removes those of a killed one.
    cache: Cache,
}

/// What the harness keeps of a container that runs.
pub struct Started {
    /// The folder that the container sees as its folder of mounts.
    root: Utf8PathBuf,
    pub image_digest: String,
}

impl Apptainer {
    pub fn find() -> Result<Self> {
        Ok(Self {
            program: Program::find()?,
            payload: Payload::gather()?,
            images: Images::default(),
            cache: Cache::at(&cache::folder()?),
        })
    }

    pub fn name(&self) -> &str {
        &self.program.name
    }

    pub fn library_list(&self) -> &Utf8Path {
        &self.program.library_list
    }

    /// As [`way::choose`] does for an engine.
    pub fn way_to(gpu: &Gpu, wanted: Way) -> Result<Way, &'static str> {
        match wanted {
            _ if gpu.needs_container_toolkit().is_some() && !gpu.is_mig() => {
                Err("an isolated Apptainer container gets no GPU on WSL2 or Tegra")
            }
            Way::Devices if gpu.is_mig() => Err("under Apptainer, a MIG instance needs --nv"),
            Way::Devices => Ok(Way::Devices),
            _ => Ok(Way::Nv),
        }
    }

    /// `lock` is a folder of this machine. The folder that is returned has to outlive the agent.
    pub fn start(
        &self,
        spec: &SandboxSpec,
        lock: Option<&Utf8Path>,
    ) -> Result<(Started, Agent, Scratch)> {
        let tools = (&self.program, &self.cache);
        let image = self.images.get(tools, spec.image, spec.faults.omitted_library)?;
        let scratch = self.cache.scratch()?;
        let started = Started { root: scratch.new_folder("root")?, image_digest: image.digest };
        let has =
            |option| spec.faults.tmpdir_options.is_some_and(|all| all.split(',').contains(&option));
        let mut command = self.command(&scratch, has("noexec"));
        bind(&mut command, &started.root, ROOT.into(), true);
        let mounts = self.payload.mounts().chain(spec.mounts.clone());
        for Mount { name, source, .. } in mounts.unique_by(|it| it.name.clone()) {
            started.bind(&mut command, &source, &Utf8Path::new(ROOT).join(name), true)?;
        }
        for Mount { name, source, .. } in spec.writable() {
            started.bind(&mut command, &source, &Utf8Path::new(ROOT).join(name), false)?;
        }
        if let Some(lock) = lock {
            prepare_lock(lock)?;
            started.bind(&mut command, lock, LOCK.into(), true)?;
        }
        let mut tmpdir = ROOMY_TMPDIR;
        if spec.faults.tmpdir_options.is_some() {
            let folder = scratch.new_folder("tmp")?;
            started.bind(&mut command, &folder, TMPDIR.into(), has("ro"))?;
            if has("noexec") {
                mount_noexec_for(&mut command, folder);
            }
            tmpdir = TMPDIR;
        }
        command.arg(format!("--env=TMPDIR={tmpdir}"));
        let closed = spec.gpu.filter(|_| spec.faults.closes_nodes);
        if let Some((gpu, way)) = spec.gpu.filter(|_| closed.is_none()) {
            grant(&mut command, gpu, way);
        }
        mount::open_to_all(&started.root)?;
        command.arg(&image.path).args(self.payload.command(ROOT.into()));

        let answered = Agent::spawn(&mut command).and_then(|mut it| it.look().map(|_| it));
        let mut agent = answered.map_err(|error| did_not_start(&image.path, error))?;
        if let Some((gpu, _)) = closed {
            // Apptainer binds a node only under its own name, so the closed folder holds none.
            let path = Utf8Path::new(way::CLOSED).join("empty");
            agent.arrange(vec![Change::Write { path, text: String::new() }])?;
            agent.arrange(way::close_nodes(gpu))?;
        }
        Ok((started, agent, scratch))
    }

    /// `apptainer exec`, with what every container gets.
    fn command(&self, scratch: &Scratch, has_own_mounts: bool) -> Command {
        // Apptainer hands on the terminal's type and the proxies even to a clean environment.
        let is_handed_on = |name: &str| name == "TERM" || name.to_lowercase().ends_with("_proxy");
        let variables = program::environment();
        let mut command = Command::new(&self.program.path);
        if has_own_mounts {
            // Root's Apptainer leaves the mount namespace in which it was started. If that ends the
            // namespace, Apptainer no longer finds its own folder. So a shell stays behind in it.
            command = Command::new("/bin/sh");
            command.args(["-c", r#""$@"; exit"#, "sh", self.program.path.as_str()]);
        }
        command.env_clear().envs(variables.filter(|it| !is_handed_on(&it.0.to_string_lossy())));
        // Where Apptainer cannot mount a SIF file it unpacks it there, by way of a `--bind`.
        if !program::is_set("TMPDIR") && !scratch.path.as_str().contains([',', ':']) {
            command.env(&self.program.tmpdir_variable, &scratch.path);
        }
        command.args(["--quiet", "exec"]).args(FLAGS).args(&self.program.exec_flags);
        // Many sites allow user namespaces only with network namespaces turned off.
        let limit = std::fs::read_to_string("/proc/sys/user/max_net_namespaces");
        if !limit.is_ok_and(|limit| limit.trim() == "0") {
            command.args(["--net", "--network=none"]);
        }
        if geteuid().is_root() {
            command.args(FLAGS_OF_ROOT);
        }
        command
    }
}

impl Started {
    /// Binds `source` below the folder of mounts. That is read-only inside, so the mount point is
    /// made from here.
    fn bind(
        &self,
        command: &mut Command,
        source: &Utf8Path,
        target: &Utf8Path,
        is_read_only: bool,
    ) -> io::Result<()> {
        let point = self.root.join(target.strip_prefix(ROOT).map_err(io::Error::other)?);
        bind(command, source, target, is_read_only);
        if source.is_dir() {
            return fs_err::create_dir_all(point);
        }
        fs_err::create_dir_all(point.with_file_name(""))?;
        fs_err::write(point, "")
    }

    /// Nothing can be bound into a container that runs, but it sees what is put into its folder.
    pub fn copy_in(&self, mounts: &[Mount]) -> Result<()> {
        if mounts.is_empty() {
            return Ok(());
        }
        let mut archive = tempfile::tempfile_in(&self.root)?;
        mount::pack(mounts, "".into(), &mut archive)?;
        archive.rewind()?;
        tar::Archive::new(archive).unpack(&self.root)?;
        Ok(mount::open_to_all(&self.root)?)
    }
}

/// `--bind` splits its value at commas and colons. `--mount` takes a line of CSV, which can quote.
fn bind(command: &mut Command, source: &Utf8Path, target: &Utf8Path, is_read_only: bool) {
    let field = |key, path: &Utf8Path| format!("\"{key}={}\"", path.as_str().replace('"', "\"\""));
    let mode = if is_read_only { ",ro" } else { "" };
    let (source, target) = (field("source", source), field("destination", target));
    command.arg(format!("--mount=type=bind,{source},{target}{mode}"));
}

fn grant(command: &mut Command, gpu: &Gpu, way: Way) {
    // The container's /dev gets only the nodes that exist when it starts.
    make_uvm_node("/dev".into(), "nvidia-modprobe");
    if way == Way::Nv {
        // The variables count where a site has `--nv` use nvidia-container-cli.
        command.arg("--nv").env("NVIDIA_VISIBLE_DEVICES", gpu.container_name());
        command.env("NVIDIA_DRIVER_CAPABILITIES", "compute,utility");
    } else {
        device_nodes(gpu).iter().for_each(|node| bind(command, node, node, false));
    }
}

/// A bind cannot add `noexec`, but it keeps it. So Apptainer starts in a mount namespace of its own,
/// in which `folder` is such a file system.
fn mount_noexec_for(command: &mut Command, folder: Utf8PathBuf) {
    const NONE: Option<&str> = None;
    let namespace = (!geteuid().is_root()).then(UserNamespace::for_this_user);
    let enter = move || {
        namespace.iter().try_for_each(UserNamespace::enter)?;
        unshare(CloneFlags::CLONE_NEWNS)?;
        nix::mount::mount(NONE, "/", NONE, MsFlags::MS_REC | MsFlags::MS_SLAVE, NONE)?;
        let tmpfs = Some("tmpfs");
        Ok(nix::mount::mount(tmpfs, folder.as_std_path(), tmpfs, MsFlags::MS_NOEXEC, NONE)?)
    };
    // SAFETY: the closure only makes system calls, with paths that are short enough for the stack.
    unsafe { command.pre_exec(enter) };
}

fn did_not_start(image: &Utf8Path, error: Error) -> Error {
    let Error::Trouble { what, .. } = &error else { return error };
    let why = what.trim_start_matches("lost the sandbox: ");
    let advice = "Check that `apptainer exec --containall IMAGE /bin/sh -c :` works here. It \
                  needs user namespaces or a setuid installation, and `user bind control`. \
                  `--sandbox host` needs neither.";
    Error::trouble(format!("Apptainer cannot start {image}: {why}"), advice)
}
