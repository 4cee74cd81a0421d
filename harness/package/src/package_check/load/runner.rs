//! An agent in a [`Stage`], through which the set's programs are run.

use std::collections::BTreeMap;
use std::io;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::time::Duration;

use nix::libc;
use warpcheck_core::support::{Error, Result};
use warpcheck_session::agent::{Agent, Ran, Spawn};
use warpcheck_session::session::Launch;

use super::child::NO_SANDBOX;
use super::stage::{PROGRAM_LIBRARIES, PYTHON_HOME, Stage, TARGET};
use crate::package_check::report::Report;

pub struct Runner {
    pub agent: Agent,
    pub is_isolated: bool,
    pub stage: Stage,
}

impl Runner {
    /// Where there is no sandbox, the agent runs without one, and a note says so.
    pub fn start(stage: Stage, report: &mut Report) -> Result<Self> {
        let start = |is_isolated: bool| -> Result<Agent> {
            let mut command = Command::new(std::env::current_exe()?);
            command.args(["load-backend", "--agent"]).args(is_isolated.then_some("--isolate"));
            let tmp = stage.folder.path().join("tmp");
            command.current_dir(&tmp).env_clear().envs((!is_isolated).then_some(("TMPDIR", tmp)));
            let mut agent = Agent::spawn(&mut command)?;
            agent.look().map(|_| agent)
        };
        // No code of the packages has run yet, so a failure is this machine's.
        let (agent, is_isolated) = match start(true) {
            Err(Error::Trouble { what, .. }) => {
                let note = "the programs were run with no sandbox, because none is available";
                let why = what.rsplit(NO_SANDBOX.trim_start()).next().unwrap_or_default();
                report.note(format!("{note} ({why})"));
                (start(false)?, false)
            }
            isolated => (isolated?, true),
        };
        Ok(Self { agent, is_isolated, stage })
    }

    /// How the agent names a place in the stage.
    pub fn path(&self, place: &str) -> String {
        let folder = self.stage.folder.path().to_string_lossy();
        format!("{}{place}", if self.is_isolated { "" } else { &folder })
    }

    fn environment(&self) -> BTreeMap<String, String> {
        let variables = [
            ("LD_LIBRARY_PATH", self.path(PROGRAM_LIBRARIES)),
            ("PYTHONHOME", self.path(PYTHON_HOME)),
            ("HOME", self.path("/tmp")),
            ("PATH", self.path("/usr/bin")),
        ];
        variables.map(|(name, value)| (name.to_owned(), value)).into()
    }

    /// A session of the programs at these places with a host program.
    pub fn launch(&self, debugger: &str, server: &str) -> Launch {
        Launch {
            debugger: self.path(debugger),
            server: self.path(server),
            debugger_env: self.environment(),
            program: self.path(TARGET).into(),
            program_env: self.environment(),
            // A real system's shell is not part of what is checked.
            settings: vec!["set startup-with-shell off".into()],
            ..Launch::default()
        }
    }

    /// A session of the debugger at this place with no program. `folders` are first on its `PATH`.
    pub fn launch_alone(&self, debugger: &str, folders: &[String]) -> Launch {
        let mut debugger_env = self.environment();
        let path =
            folders.iter().map(|folder| self.path(folder)).chain(debugger_env.remove("PATH"));
        debugger_env.insert("PATH".into(), path.collect::<Vec<_>>().join(":"));
        Launch { debugger: self.path(debugger), debugger_env, ..Launch::default() }
    }

    /// Runs the program at `place` to its end.
    pub fn run(&mut self, place: &str, arguments: &[&str], deadline: Duration) -> Result<Ran> {
        let mut argv = vec![self.path(place)];
        argv.extend(arguments.iter().map(ToString::to_string));
        self.agent.run(Spawn { argv, env: self.environment(), ..Spawn::default() }, deadline)
    }
}

/// Whether this machine refuses what a debugger asks for when it starts a program.
pub fn is_ptrace_denied() -> bool {
    // The child never gets to its `exec`. It reports the answer as its error.
    let ask = || {
        // SAFETY: this request reads none of the other arguments.
        let is_denied = unsafe { libc::ptrace(libc::PTRACE_TRACEME, 0, 0usize, 0usize) } != 0;
        Err(io::Error::from_raw_os_error(if is_denied { libc::EPERM } else { libc::ECANCELED }))
    };
    let mut command = Command::new("/");
    // SAFETY: the closure makes one system call.
    let answer = unsafe { command.pre_exec(ask) }.status();
    answer.is_err_and(|error| error.raw_os_error() == Some(libc::EPERM))
}
