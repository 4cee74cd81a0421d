//! A GPU host that the user's own OpenSSH client reaches. It needs a POSIX shell and tar.

use std::collections::BTreeSet;
use std::process::Command;
use std::sync::Mutex;

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use warpcheck_core::config::Ssh;
use warpcheck_core::progress;
use warpcheck_core::support::{Error, Result, interrupt, shell_line};
use warpcheck_session::agent::Agent;

use super::mount::{self, Mount};
use super::payload::Payload;

/// No prompt can be answered at night, an unknown host is refused, and a dead link is noticed.
const OPTIONS: [&str; 6] = [
    "-T",
    "-oBatchMode=yes",
    "-oStrictHostKeyChecking=yes",
    "-oConnectTimeout=20",
    "-oServerAliveInterval=5",
    "-oServerAliveCountMax=3",
];

/// Each folder holds a checksum of its own listing: the names, modes, sizes and times of its files.
/// A cleaner of caches may remove single files, so a folder counts only if it is `whole`.
const FUNCTIONS: &str = r#"
    sum() (cd "$1" && LC_ALL=C TZ=UTC ls -lRnA | grep -v -e '^total' -e '^d' -e ' .warpcheck-sum$' | cksum)
    whole() { [ -f "$1/.warpcheck-sum" ] && [ "$(sum "$1")" = "$(cat "$1/.warpcheck-sum")" ]; }
"#;

const SURVEY: &str = r#"
    root=${XDG_CACHE_HOME:-$HOME/.cache}/warpcheck-remote && mkdir -p "$root" && cd "$root" || exit
    echo && echo "warpcheck $(uname -sm) $root"
    for folder in *; do if whole "$folder"; then echo "$folder"; fi; done
"#;

/// A folder appears under its name only when it is whole. Another run may be sending it too.
const RECEIVE: &str = r#"
    mkdir -p "$1" && cd "$1" && part=$(mktemp -d .part.XXXXXX) && trap 'rm -rf "$part"' EXIT &&
    tar -C "$part" -xf - && chmod 755 "$part/$2" && sum "$part/$2" >"$part/$2/.warpcheck-sum" || exit
    whole "$2" && exit
    [ ! -e "$2" ] || mv "$2" "$part/damaged"
    mv "$part/$2" . || whole "$2"
"#;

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

        remote.root = remote.survey()?.ok_or_else(|| {
            let arch = std::env::consts::ARCH;
            Error::input(format!("{host} must run Linux on {arch}, as this machine does"))
        })?;
        Ok(remote)
    }

    /// Notes which folders the remote host holds whole, and returns the folder that they are in. That is
    /// absent if the host is of another kind than this machine.
    fn survey(&self) -> Result<Option<Utf8PathBuf>> {
        let mut present = self.present.lock().expect("no holder panics");
        let answer = self.shell(SURVEY, &[], None)?;
        // A login script may print a greeting first.
        let mut lines = answer.lines().skip_while(|line| !line.starts_with("warpcheck "));
        let system = format!("warpcheck Linux {} ", std::env::consts::ARCH);
        let root = lines.next().and_then(|line| line.strip_prefix(&system));
        *present = lines.map(str::to_owned).collect();
        Ok(root.map(Into::into))
    }

    /// Looks again. A folder that is no longer whole is sent anew for the next sandbox.
    pub fn still_holds<'a>(&self, mut mounts: impl Iterator<Item = &'a Mount>) -> Result<bool> {
        self.survey()?;
        let present = self.present.lock().expect("no holder panics");
        Ok(mounts.all(|mount| present.contains(&folder_of(mount))))
    }

    /// Starts an agent on the remote host.
    pub fn start(&self, mounts: &[Mount]) -> Result<Agent> {
        self.send(&self.payload.mounts().chain(mounts.iter().cloned()).collect_vec())?;
        let command = format!("exec {}", shell_line(self.payload.command(&self.root)));
        Agent::spawn(Command::new("ssh").args(&self.arguments).arg(command))
    }

    /// Sends those of `mounts` that the remote host lacks.
    pub fn send(&self, mounts: &[Mount]) -> Result<()> {
        for (folder, mounts) in
            mounts.iter().unique_by(|it| &it.name).cloned().into_group_map_by(folder_of)
        {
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
        self.shell(RECEIVE, &[self.root.as_str(), folder], Some(archive)).map(drop)
    }

    /// Runs a script under `sh`, whatever the user's login shell is.
    fn shell(
        &self,
        script: &str,
        arguments: &[&str],
        input: Option<std::fs::File>,
    ) -> Result<String> {
        let advice = "Check that `ssh HOST true` works with no prompt, and that the host's key is \
                      in known_hosts.";
        let failed = |why: String| Error::trouble(format!("ssh failed: {}", why.trim()), advice);
        // The C shell cannot quote a line break.
        let lines =
            FUNCTIONS.lines().chain(script.lines()).map(str::trim).filter(|line| !line.is_empty());
        let script = { lines }.join("; ").replace("&&;", "&&");
        let command = format!("sh -c {} sh {}", shell_line([script]), shell_line(arguments));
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

fn folder_of(mount: &Mount) -> String {
    mount.name.iter().next().unwrap_or_default().to_owned()
}
