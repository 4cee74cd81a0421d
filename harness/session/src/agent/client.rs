//! The harness's connection to an agent.

use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use warpcheck_core::catalogue::DamagedFile;
use warpcheck_core::probe::{Gpu, Machine, Tenant};
use warpcheck_core::progress;
use warpcheck_core::project::Omitted;
use warpcheck_core::support::tool::{Finished, own_command};
use warpcheck_core::support::{Error, KeptOutput, Result, digest, interrupt};

use super::{COMMAND, Change, DeviceCode, Event, Inside, Library, Request, Role, Spawn, Status};

/// How long an agent may take over a request that waits for nothing else.
const ANSWER_LIMIT: Duration = Duration::from_secs(60);
/// How long it may take to copy a project, with its data.
const COPY_LIMIT: Duration = Duration::from_secs(3600);
/// How many lines of a control's output are kept, from its end.
const OUTPUT_LINES: usize = 41;

/// What a session needs of an agent. Tests put a recording in its place.
pub trait Wire {
    fn send(&mut self, request: Request) -> Result<()>;
    /// The next event, unless `wait` passes first.
    fn receive(&mut self, wait: Duration) -> Result<Option<Event>>;
    /// The time since some fixed moment.
    fn now(&self) -> Duration;
}

pub struct Agent {
    input: Option<Box<dyn Write + Send>>,
    events: Receiver<Event>,
    /// When the connection has closed, each thread gives the last line that was not an event.
    stray_output: Vec<JoinHandle<String>>,
    process: Option<Child>,
    started: Instant,
    /// Whether a process could not be ended, and so may still hold the GPU.
    pub has_stuck_process: bool,
    /// What sessions have tried to read of the files that their project's copy omits.
    pub read_omitted: Vec<Omitted>,
}

/// A command that ran with no debugger.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Ran {
    /// Absent if it did not start, or ran out of time.
    pub status: Option<Status>,
    pub output: Vec<String>,
}

impl Ran {
    pub fn succeeded(&self) -> bool {
        self.status == Some(Status::Code(0))
    }

    /// Whether it ended as the loader and the shell do when they cannot start a program.
    pub fn did_not_load(&self) -> bool {
        matches!(self.status, Some(Status::Code(126 | 127)))
    }
}

/// Sends a request, and gives what the first event that fits the pattern holds.
macro_rules! ask {
    ($agent:expr, $request:expr, $pattern:pat => $value:expr) => {{
        $agent.send($request)?;
        let pick = |event| if let $pattern = event { Some($value) } else { None };
        $agent.wait_for(ANSWER_LIMIT, pick)?.ok_or_else(|| lost("it no longer answers"))
    }};
}

impl Agent {
    /// The agent that reads `input` and writes `output`.
    pub fn over(input: impl Write + Send + 'static, output: impl Read + Send + 'static) -> Self {
        // The channel is bounded, so that a program that floods its output waits and fills no memory.
        let (sender, events) = mpsc::sync_channel(256);
        let reader = thread::spawn(move || {
            let mut stray = String::new();
            for line in BufReader::new(output).split(b'\n').map_while(Result::ok) {
                match serde_json::from_slice(&line) {
                    Ok(event) => drop(sender.send(event)),
                    Err(_) => stray = String::from_utf8_lossy(&line).into_owned(),
                }
            }
            stray
        });
        let input: Box<dyn Write + Send> = Box::new(input);
        let (stray_output, started) = (vec![reader], Instant::now());
        Self {
            input: Some(input),
            events,
            stray_output,
            process: None,
            started,
            has_stuck_process: false,
            read_omitted: Vec::new(),
        }
    }

    /// An agent on this machine.
    pub fn local() -> Result<Self> {
        let own = own_command()?;
        Self::spawn(Command::new(&own[0]).args(&own[1..]).arg(COMMAND))
    }

    /// The agent that `command` starts, here or elsewhere.
    pub fn spawn(command: &mut Command) -> Result<Self> {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        // In a group of its own, Ctrl-C reaches only the harness, which then stops it in order.
        let mut process =
            command.process_group(0).spawn().map_err(|error| lost(&error).caused_by(error))?;
        let (Some(input), Some(output), Some(errors)) =
            (process.stdin.take(), process.stdout.take(), process.stderr.take())
        else {
            unreachable!("all three are piped")
        };
        let mut agent = Self::over(input, output);
        // Apptainer marks its reason, and may go on to quote another program.
        let lines = BufReader::new(errors).lines().map_while(Result::ok);
        let last_line = move || lines.max_by_key(|line| line.starts_with("FATAL:"));
        agent.stray_output.push(thread::spawn(|| last_line().unwrap_or_default()));
        agent.process = Some(process);
        Ok(agent)
    }

    pub fn look(&mut self) -> Result<Inside> {
        ask!(self, Request::Look, Event::Inside(inside) => *inside)
    }

    pub fn probe(&mut self) -> Result<Machine> {
        ask!(self, Request::Probe, Event::Machine(machine) => *machine)
    }

    pub fn tenants(&mut self, gpu: &Gpu) -> Result<Vec<Tenant>> {
        ask!(self, Request::Tenants(gpu.clone()), Event::Tenants(tenants) => tenants)
    }

    pub fn hash(&mut self, path: &Utf8Path) -> Result<Library> {
        ask!(self, Request::Hash(path.to_owned()), Event::Hashed(library) => library)
    }

    /// The start of a file, or `None` if it is no plain file that can be read.
    pub fn read(&mut self, path: &Utf8Path, limit: u64) -> Result<Option<String>> {
        ask!(self, Request::Read(path.to_owned(), limit), Event::Text(text) => text)
    }

    /// The programs and libraries that sessions have mapped since the last call.
    pub fn take_code(&mut self) -> Result<Vec<Utf8PathBuf>> {
        ask!(self, Request::TakeCode, Event::Code(paths) => paths)
    }

    pub fn device_code(&mut self, paths: &[Utf8PathBuf]) -> Result<Option<DeviceCode>> {
        ask!(self, Request::DeviceCode(paths.to_vec()), Event::DeviceCode(code) => code.ok())
    }

    /// What patchelf broke in this file, if anything.
    pub fn damage(&mut self, path: &Utf8Path) -> Result<Option<DamagedFile>> {
        ask!(self, Request::Damage(path.to_owned()), Event::Damage(damaged) => damaged)
    }

    pub fn arrange(&mut self, changes: Vec<Change>) -> Result<()> {
        let failure = ask!(self, Request::Arrange(changes), Event::Done(failure) => failure)?;
        failure.map_or(Ok(()), |why| Err(Error::trouble(why, "Check the sandbox's free space.")))
    }

    /// Copies the working files of `spawn`, so that this takes none of its session's time.
    pub fn copy_ahead(&mut self, spawn: Spawn) -> Result<()> {
        if spawn.working_files.is_empty() {
            return Ok(());
        }
        self.send(Request::Copy(spawn))?;
        let pick = |event| if let Event::Done(failure) = event { Some(failure) } else { None };
        match self.wait_for(COPY_LIMIT, pick)?.ok_or_else(|| lost("it no longer answers"))? {
            None => Ok(()),
            Some(why) => Err(Error::trouble(
                format!("cannot copy the project: {why}"),
                "Check the free space of the cache, and of the sandbox's temporary folder.",
            )),
        }
    }

    /// The folder whose lock stands for `gpu`. It is not under `TMPDIR`, which differs by job.
    pub fn lock_folder(gpu: &Gpu) -> Utf8PathBuf {
        // To an engine, a relative path is the name of a volume.
        let named = std::env::var("WARPCHECK_LOCKS").ok();
        let parent = named.and_then(|folder| camino::absolute_utf8(folder).ok());
        let name = format!("warpcheck-gpu-{}.lock", digest::short(&digest::of_bytes(gpu.name())));
        parent.unwrap_or("/tmp".into()).join(name)
    }

    /// Takes a GPU's lock, until [`Request::Unlock`] or the agent's end.
    pub fn lock(&mut self, folder: &Utf8Path, patience: Duration) -> Result<()> {
        let pick = |event| if let Event::Done(failure) = event { Some(failure) } else { None };
        self.send(Request::Lock(folder.to_owned()))?;
        let quietly = patience.min(Duration::from_secs(5));
        let mut answer = self.wait_for(quietly, pick)?;
        if answer.is_none() && quietly < patience {
            progress::notice("Waiting for the GPU, which another debug session holds");
            answer = self.wait_for(patience - quietly, pick)?;
        }
        let waited = humantime::format_duration(patience);
        match answer {
            Some(None) => Ok(()),
            Some(Some(why)) => Err(Error::trouble(
                format!("cannot lock the GPU: {why}"),
                "Point WARPCHECK_LOCKS at a folder that all users of this GPU can write to.",
            )),
            None => Err(Error::trouble(
                format!("another debug session has held the GPU for {waited}"),
                "Wait for it, or raise `lock` under [limits].",
            )),
        }
    }

    /// As [`Self::run_tool`], with only the last lines of the output, which can be stored as evidence.
    pub fn run(&mut self, spawn: Spawn, limit: Duration) -> Result<Ran> {
        let Finished { status, output } = self.run_tool(spawn, limit)?;
        let output = output.lines().tail(OUTPUT_LINES).map(String::from).collect();
        Ok(Ran { status: status.map(Status::from), output })
    }

    /// Runs a command to its end, or for `limit`, and then ends every process that it started. The
    /// result is that of [`warpcheck_core::support::tool::run`] on this machine.
    pub fn run_tool(&mut self, spawn: Spawn, limit: Duration) -> Result<Finished> {
        let mut output = KeptOutput::default();
        let mut keep = |event: &Event| {
            if let Event::Line(_, line) | Event::NotStarted(_, line) = event {
                output.push(line.as_bytes());
                output.push(b"\n");
            }
        };
        self.send(Request::Spawn(Role::Program, spawn))?;
        let status = self.wait_for(limit, |event| {
            keep(&event);
            match event {
                Event::Exited(_, status) => Some(Some(status)),
                Event::NotStarted(..) => Some(None),
                _ => None,
            }
        })?;
        self.send(Request::End)?;
        let ended = self.wait_for(ANSWER_LIMIT, |event| {
            keep(&event);
            matches!(event, Event::Ended(_)).then_some(())
        })?;
        ended.ok_or_else(|| lost("it no longer answers"))?;
        let status = status.flatten().map(|status| match status {
            Status::Code(code) => ExitStatus::from_raw(code << 8),
            Status::Signal(number) => ExitStatus::from_raw(number),
        });
        Ok(Finished { status, output: output.into_text() })
    }

    fn wait_for<T>(
        &mut self,
        limit: Duration,
        mut pick: impl FnMut(Event) -> Option<T>,
    ) -> Result<Option<T>> {
        let start = Instant::now();
        while start.elapsed() < limit {
            if let Some(value) = self.receive(interrupt::POLL)?.and_then(&mut pick) {
                return Ok(Some(value));
            }
        }
        Ok(None)
    }

    fn closed(&mut self) -> Error {
        // The last words come on other threads, a moment after the connection closes.
        thread::sleep(interrupt::POLL);
        let finished = self.stray_output.drain(..).filter(JoinHandle::is_finished);
        let words = finished.filter_map(|thread| thread.join().ok()).rfind(|text| !text.is_empty());
        lost(words.as_deref().map_or("the connection closed", str::trim))
    }
}

fn lost(why: impl std::fmt::Display) -> Error {
    Error::trouble(
        format!("lost the sandbox: {why}"),
        "Check that the engine or the remote host is up, then run again with --resume.",
    )
}

impl Wire for Agent {
    fn send(&mut self, request: Request) -> Result<()> {
        let line = serde_json::to_string(&request).expect("requests are plain data") + "\n";
        let written = self.input.as_mut().map(|input| input.write_all(line.as_bytes()));
        if matches!(written, Some(Ok(()))) { Ok(()) } else { Err(self.closed()) }
    }

    fn receive(&mut self, wait: Duration) -> Result<Option<Event>> {
        interrupt::check()?;
        match self.events.recv_timeout(wait) {
            Ok(Event::ReadOmitted(omitted)) => {
                self.read_omitted.extend(omitted);
                self.receive(wait)
            }
            Ok(event) => {
                self.has_stuck_process |= matches!(&event, Event::Ended(left) if !left.is_empty());
                Ok(Some(event))
            }
            Err(RecvTimeoutError::Timeout) => Ok(None),
            Err(RecvTimeoutError::Disconnected) => Err(self.closed()),
        }
    }

    fn now(&self) -> Duration {
        self.started.elapsed()
    }
}

impl Drop for Agent {
    fn drop(&mut self) {
        self.close();
    }
}

impl Agent {
    /// Closing the input makes the agent end its processes and itself.
    pub fn close(&mut self) {
        self.input = None;
        let deadline = Instant::now() + Duration::from_secs(2);
        let left = || deadline.checked_duration_since(Instant::now());
        while left().is_some_and(|left| self.events.recv_timeout(left).is_ok()) {}
        if let Some(mut process) = self.process.take() {
            if left().is_none() {
                super::processes::kill_descendants_of(process.id());
                process.kill().ok();
            }
            process.wait().ok();
        }
    }
}
