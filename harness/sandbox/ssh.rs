//! A GPU host that the user's own OpenSSH client reaches. It needs a POSIX shell and tar.

use std::collections::BTreeSet;
use std::process::Command;
use std::sync::Mutex;

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;

use super::mount::{self, Mount};
use super::payload::Payload;
use crate::agent::Agent;
use crate::config::Ssh;
use crate::progress;
use crate::support::{Error, Result, interrupt, shell_line};

/// No prompt can be answered at night, an unknown host is refused, and a dead link is noticed.
const OPTIONS: [&str; 6] = [
    "-T",
    "-oBatchMode=yes",
    "-oStrictHostKeyChecking=yes",
    "-oConnectTimeout=20",
    "-oServerAliveInterval=5",
    "-oServerAliveCountMax=3",
];

const SURVEY: &str = concat!(
    r#"root=${XDG_CACHE_HOME:-$HOME/.cache}/warpcheck-remote && mkdir -p "$root" && "#,
    r#"echo && echo "warpcheck $(uname -sm) $root" && ls "$root""#,
);

/// A folder appears under its name only when it is whole.
const RECEIVE: &str = concat!(
    r#"cd "$1" && part=$(mktemp -d .part.XXXXXX) && trap 'rm -rf "$part"' EXIT && "#,
    r#"tar -C "$part" -xf - && chmod 755 "$part/$2" && { mv "$part/$2" . || [ -e "$2" ]; }"#,
);

pub struct Remote {
    /// The arguments of `ssh`, up to the command.
    arguments: Vec<String>,
    payload: Payload,
    /// The remote folder that keeps files from run to run.
    pub root: Utf8PathBuf,
    /// The folders that `root` already holds.
    present: Mutex<BTreeSet<String>>,
}

impl Remote {
    pub fn connect(ssh: &Ssh) -> Result<Self> {
        let host = ssh.host.clone().unwrap_or_default();
        let mut arguments: Vec<_> = OPTIONS.map(String::from).into();
        arguments.extend(ssh.options.iter().cloned().chain(["--".into(), host.clone()]));
        let payload = Payload::gather()?;
        let mut remote = Self { arguments, payload, root: "".into(), present: Mutex::default() };

        let answer = remote.shell(&[SURVEY], None)?;
        // A login script may print a greeting first.
        let mut lines = answer.lines().skip_while(|line| !line.starts_with("warpcheck "));
        let system = format!("warpcheck Linux {} ", std::env::consts::ARCH);
        let Some(root) = lines.next().and_then(|line| line.strip_prefix(&system)) else {
            let arch = std::env::consts::ARCH;
            return Err(Error::input(format!(
                "{host} must run Linux on {arch}, as this machine does"
            )));
        };
        remote.root = root.into();
        remote.present = Mutex::new(lines.map(str::to_owned).collect());
        Ok(remote)
    }

    /// Starts an agent on the remote host.
    pub fn start(&self, mounts: &[Mount]) -> Result<Agent> {
        self.send(&self.payload.mounts().chain(mounts.iter().cloned()).collect_vec())?;
        let command = format!("exec {}", shell_line(self.payload.command(&self.root)));
        Agent::spawn(Command::new("ssh").args(&self.arguments).arg(command))
    }

    /// Sends those of `mounts` that the remote host lacks.
    pub fn send(&self, mounts: &[Mount]) -> Result<()> {
        let folder = |mount: &Mount| mount.name.iter().next().unwrap_or_default().to_owned();
        for (folder, mounts) in mounts.iter().unique().cloned().into_group_map_by(folder) {
            let mut present = self.present.lock().expect("no holder panics");
            if !present.contains(&folder) {
                self.send_folder(&folder, &mounts)?;
                present.insert(folder);
            }
        }
        Ok(())
    }

    fn send_folder(&self, folder: &str, mounts: &[Mount]) -> Result<()> {
        let _task = progress::task(format_args!("Sending {folder} to the remote host"));
        let mut archive = tempfile::tempfile()?;
        mount::pack(mounts, Utf8Path::new(""), &mut archive)?;
        std::io::Seek::rewind(&mut archive)?;
        self.shell(&[RECEIVE, "sh", self.root.as_str(), folder], Some(archive)).map(drop)
    }

    /// Runs a script under `sh`, whatever the user's login shell is.
    fn shell(&self, script: &[&str], input: Option<std::fs::File>) -> Result<String> {
        let advice = "Check that `ssh HOST true` works with no prompt, and that the host's key is \
                      in known_hosts.";
        let failed = |why: String| Error::trouble(format!("ssh failed: {}", why.trim()), advice);
        let command = format!("sh -c {}", shell_line(script));
        let ssh = duct::cmd("ssh", self.arguments.iter().chain([&command]));
        let ssh = input.map_or_else(|| ssh.stdin_null(), |file| ssh.stdin_file(file));
        let ssh = ssh.stdout_capture().stderr_capture().unchecked();
        let running = ssh.start().map_err(|error| failed(error.to_string()).caused_by(error))?;
        let output = loop {
            if let Some(output) = running.wait_timeout(interrupt::POLL)? {
                break output;
            }
            interrupt::check().inspect_err(|_| drop(running.kill()))?;
        };
        interrupt::check()?;
        if !output.status.success() {
            return Err(failed(String::from_utf8_lossy(&output.stderr).into()));
        }
        Ok(String::from_utf8_lossy(&output.stdout).into())
    }
}
