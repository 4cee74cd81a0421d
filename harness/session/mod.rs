//! One cuda-gdb session: runs a scenario's steps over GDB/MI, and records what happened.

mod conversation;
mod deadline;
mod halt;
mod local;
mod output;
mod reading;
#[cfg(test)]
pub mod replay;
mod steps;
mod transcript;

use std::collections::BTreeMap;
use std::time::Duration;

use camino::Utf8PathBuf;

use self::conversation::{Abort, Conversation};
pub use self::local::local;
pub use self::transcript::Transcript;
use crate::agent::{Library, Role, Spawn, Status, TERMINAL, User, Wire};
use crate::catalogue::Cause;
use crate::model::{Mismatch, StepResult};
use crate::scenario::{Action, Step};
use crate::support::{self, Error, Result};

/// What to start, by paths inside the sandbox.
#[derive(Clone, Debug, Default)]
pub struct Launch {
    pub debugger: String,
    pub server: String,
    pub debugger_env: BTreeMap<String, String>,
    pub program: Utf8PathBuf,
    /// Libraries of the program's that hold device code.
    pub libraries: Vec<Utf8PathBuf>,
    pub args: Vec<String>,
    pub program_env: BTreeMap<String, String>,
    pub user: Option<User>,
    /// The working folder, if not a new one.
    pub folder: Option<Utf8PathBuf>,
    /// The session that will follow, whose debugger can read its symbols meanwhile.
    pub next: Option<Box<Launch>>,
}

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// How long a step may wait while the debugger and the back end do no work.
    pub step: Duration,
    /// How long it may take however much they work.
    pub hard: Duration,
}

impl From<&crate::config::Limits> for Limits {
    fn from(configured: &crate::config::Limits) -> Self {
        Self { step: configured.step, hard: configured.hard }
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self::from(&crate::config::Limits::default())
    }
}

#[derive(Clone, Debug)]
pub struct Observation {
    pub ending: Ending,
    pub steps: Vec<StepResult>,
    /// The id of each check that failed, in the order of the steps.
    pub failed_checks: Vec<String>,
    /// What each step saw, less all that varies between healthy runs.
    pub snapshot: String,
    pub transcript: Transcript,
    /// What the debugger and the driver said, as plain lines.
    pub messages: Vec<String>,
    /// The libcuda and the back end that the program loaded.
    pub loaded: Vec<Library>,
    /// Processes that could not be ended.
    pub stuck: Vec<u32>,
    pub notes: Vec<String>,
    /// The action of the step that gave the session its ending, if a step failed.
    pub failed_action: Option<Action>,
}

#[derive(Clone, Debug)]
pub enum Ending {
    Passed,
    /// A step saw something else than it must.
    Mismatch,
    /// The debugger read a variable, and gave the wrong value.
    WrongValue,
    /// A line after which nothing more can be proven.
    Fatal(Cause, String),
    /// With the last records, and the state of each process and thread.
    Hung(Vec<String>),
    NotStarted(Role, String),
    Died(Role, Status),
    /// The sandbox went away, or something outside killed a process.
    Disturbed(Error),
}

impl Launch {
    fn debugger(&self) -> Spawn {
        let mut argv = vec![self.debugger.clone(), format!("--tty={TERMINAL}")];
        argv.extend(["-q", "-nx", "--interpreter=mi2"].map(String::from));
        // Sources lie beside the program. `set directories` would split that path at its spaces.
        argv.extend(self.program.parent().map(|folder| format!("--directory={folder}")));
        // Docker's default profile refuses the call, and gdb would warn of that.
        let mut settings = vec!["set disable-randomization off".to_owned()];
        settings.extend(self.program_env.iter().map(|(name, value)| match value.as_str() {
            "" if name == "LD_LIBRARY_PATH" => format!("unset environment {name}"),
            _ => format!("set environment {name}={value}"),
        }));
        argv.extend(settings.into_iter().flat_map(|setting| ["-iex".to_owned(), setting]));
        argv.push("--args".into());
        argv.extend(self.program().argv);
        let mut env = self.debugger_env.clone();
        // No download of symbols, and a shell that reads no start-up file of the user's.
        env.extend([("DEBUGINFOD_URLS".into(), String::new()), ("SHELL".into(), "/bin/sh".into())]);
        Spawn { argv, env, ..self.program() }
    }

    /// The server hands its own variables on to the program, so it gets those of both.
    fn server(&self) -> Spawn {
        let mut spawn = self.program();
        spawn.argv.splice(..0, [self.server.clone(), "127.0.0.1:0".into()]);
        let of = |env: &BTreeMap<String, String>| env.get("LD_LIBRARY_PATH").cloned();
        let paths = [of(&self.program_env), of(&self.debugger_env)].into_iter().flatten();
        let paths: Vec<_> = paths.filter(|path| !path.is_empty()).collect();
        spawn.env.extend((!paths.is_empty()).then(|| ("LD_LIBRARY_PATH".into(), paths.join(":"))));
        spawn.env.insert("SHELL".into(), "/bin/sh".into());
        spawn
    }

    /// The program with no debugger.
    pub fn program(&self) -> Spawn {
        let argv = [self.program.to_string()].into_iter().chain(self.args.clone()).collect();
        let (user, folder) = (self.user.clone(), self.folder.clone());
        Spawn { argv, env: self.program_env.clone(), user, folder }
    }

    /// The files that hold its device code.
    pub fn binaries(&self) -> Vec<Utf8PathBuf> {
        [self.program.clone()].into_iter().chain(self.libraries.clone()).collect()
    }
}

/// Runs `steps` in a new debugger, and leaves no process behind. It fails only when interrupted.
pub fn run(
    wire: &mut dyn Wire,
    launch: &Launch,
    steps: &[Step],
    limits: Limits,
) -> Result<Observation> {
    let mut talk = Conversation::new(wire, launch, steps, limits);
    let mut results = Vec::new();
    let mut snapshot = String::new();
    let mut outcome = talk.start();
    if let Err(abort) = &outcome {
        results.push(result("start cuda-gdb", "its prompt", talk.step_time(), Some(abort)));
    }
    for (step, number) in steps.iter().zip(1..) {
        if outcome.is_err() {
            break;
        }
        talk.begin_step(number, step);
        outcome = talk.perform(step).map(|seen| {
            snapshot += &format!("{number}. {}\n", step.title);
            snapshot.extend(seen.iter().map(|line| format!("   {line}\n")));
        });
        let expected = step.stops.as_ref().map_or("an answer".into(), ToString::to_string);
        results.push(result(
            &step.title,
            &expected,
            talk.step_time(),
            outcome.as_ref().err().map(|abort| &**abort),
        ));
        talk.note_if_slow(step);
    }
    let ending = talk.close(outcome.err().map_or(Ending::Passed, |abort| abort.ending))?;
    let failed = steps
        .iter()
        .zip(&results)
        .find(|(step, result)| result.failure.is_some() && result.step == step.title);
    let failed_action = failed.map(|(step, _)| step.action.clone());
    Ok(Observation { failed_action, ..talk.into_observation(ending, results, snapshot) })
}

fn result(step: &str, expected: &str, time: Duration, abort: Option<&Abort>) -> StepResult {
    let failure = abort.map(|abort| Mismatch {
        expected: abort.expected.clone().unwrap_or_else(|| expected.to_owned()),
        seen: abort.seen.clone(),
    });
    StepResult { step: step.to_owned(), seconds: support::seconds(time), failure }
}

impl Observation {
    /// An observation that holds only its ending.
    pub fn new(ending: Ending) -> Self {
        Self {
            ending,
            steps: Vec::new(),
            failed_checks: Vec::new(),
            snapshot: String::new(),
            transcript: Transcript::default(),
            messages: Vec::new(),
            loaded: Vec::new(),
            stuck: Vec::new(),
            notes: Vec::new(),
            failed_action: None,
        }
    }

    /// Whether the step that failed was an attach.
    #[allow(dead_code, reason = "the diagnosis is about to use it")]
    pub fn ended_in_attach(&self) -> bool {
        matches!(self.failed_action, Some(Action::Attach))
    }

    /// The step that failed, in one line.
    pub fn reason(&self) -> Option<String> {
        let step = self.steps.last()?;
        let Mismatch { expected, seen } = step.failure.as_ref()?;
        Some(format!("{}: expected {expected}, but saw {seen}", step.step))
    }
}
