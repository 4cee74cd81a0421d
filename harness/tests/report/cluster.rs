//! A real Slurm on this machine's loopback, with one node that declares two GPUs.

use std::net::TcpListener;
use std::time::{Duration, Instant};

use camino::Utf8PathBuf;
use nix::sys::signal::{Signal, kill};
use nix::unistd::{Pid, User, getuid};

use crate::common::{Project, Ran};

pub struct Cluster {
    pub config: Utf8PathBuf,
    daemons: Vec<(&'static str, duct::Handle)>,
    files: Project,
}

impl Cluster {
    pub fn start() -> Self {
        let files = Project::new();
        let root = files.root.clone();
        files.write("munge.key", "a key for this test alone, of 32 bytes or more");
        // Slurm sets CUDA_VISIBLE_DEVICES only for GPUs whose files are devices.
        for (name, device) in [("gpu0", "/dev/null"), ("gpu1", "/dev/zero")] {
            std::os::unix::fs::symlink(device, root.join(name)).unwrap();
        }
        files.write("gres.conf", format!("Name=gpu File={root}/gpu[0-1]\n"));
        let config = files.write("slurm.conf", settings(&root));

        let mut cluster = Self { config, daemons: Vec::new(), files };
        let munge =
            ["socket", "pid-file", "seed-file"].map(|name| format!("--{name}={root}/{name}"));
        let key = format!("--key-file={root}/munge.key");
        cluster
            .daemon("munged", &["--foreground", "--force", &key, &munge[0], &munge[1], &munge[2]]);
        cluster.until("munged listens", || root.join("socket").exists());
        cluster.daemon("slurmctld", &["-D"]);
        cluster.daemon("slurmd", &["-D", "-N", "localhost"]);
        cluster.until("the node is idle", || {
            cluster.ask("sinfo", &["--noheader", "--format=%t"]) == "idle"
        });
        cluster
    }

    fn daemon(&mut self, name: &'static str, args: &[&str]) {
        let daemon = duct::cmd(format!("/usr/sbin/{name}"), args).env("SLURM_CONF", &self.config);
        let log = self.files.root.join(format!("{name}.log"));
        let started = daemon.stderr_to_stdout().stdout_path(log).unchecked().start();
        self.daemons
            .push((name, started.unwrap_or_else(|error| panic!("{name} is needed: {error}"))));
    }

    /// Fails with the log of a daemon that has ended.
    fn assert_running(&self) {
        for (name, daemon) in &self.daemons {
            let ended = daemon.try_wait().unwrap().is_some();
            assert!(!ended, "{name} ended:\n{}", self.files.read(&format!("{name}.log")));
        }
    }

    /// Waits until `holds` returns true.
    pub fn until(&self, what: &str, holds: impl Fn() -> bool) {
        let deadline = Instant::now() + Duration::from_secs(120);
        while !holds() {
            self.assert_running();
            assert!(Instant::now() < deadline, "timed out waiting until {what}");
            std::thread::sleep(Duration::from_millis(200));
        }
    }

    /// What one of Slurm's commands prints.
    pub fn ask(&self, command: &str, args: &[&str]) -> String {
        Ran::of(&duct::cmd(command, args).env("SLURM_CONF", &self.config)).stdout.trim().to_owned()
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        self.ask("scancel", &["--partition=all"]);
        for (_, daemon) in self.daemons.iter().rev() {
            kill(Pid::from_raw(daemon.pids()[0] as i32), Signal::SIGTERM).ok();
            daemon.wait().ok();
        }
    }
}

fn settings(root: &Utf8PathBuf) -> String {
    let listeners = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
    let [controller, node] = listeners.map(|listener| listener.local_addr().unwrap().port());
    let user = User::from_uid(getuid()).unwrap().unwrap().name;
    format!(
        "ClusterName=test
        SlurmctldHost=localhost
        SlurmctldPort={controller}
        SlurmdPort={node}
        SlurmUser={user}
        SlurmdUser={user}
        CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
        AuthInfo=socket={root}/socket
        StateSaveLocation={root}/state
        SlurmdSpoolDir={root}/spool
        SlurmctldPidFile={root}/slurmctld.pid
        SlurmdPidFile={root}/slurmd.pid
        ProctrackType=proctrack/linuxproc
        SelectType=select/cons_tres
        SelectTypeParameters=CR_CPU
        SchedulerParameters=batch_sched_delay=0,sched_interval=1
        SlurmdParameters=config_overrides
        GresTypes=gpu
        NodeName=localhost CPUs=4 Gres=gpu:2 Features=r580
        PartitionName=all Nodes=ALL Default=YES\n"
    )
}
