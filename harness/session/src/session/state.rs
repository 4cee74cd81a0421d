//! What the agent's events add up to, and which of them end the session.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::ops::Range;
use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};
use warpcheck_core::binary::driver::{is_backend, is_libcuda};
use warpcheck_core::catalogue::{self, Cause};
use warpcheck_core::mi::{Fields, Reader, Record, Stream};
use warpcheck_core::support::Error;

use super::Ending;
use super::answer::Stop;
use super::failure::{Failure, SessionResult};
use super::output::Output;
use super::reply::Reply;
use super::sanitizer::SanitizerLog;
use crate::agent::{Channel, DeviceCode, Event, Library, Request, Role, Status};
use crate::stops::PackedCore;

/// How many of the latest messages are kept.
const MESSAGE_LIMIT: usize = 2000;
/// How many bytes of one command's console text are kept.
const CONSOLE_LIMIT: usize = 4 << 20;
/// How long the debugger must be silent after a driver's fatal message before that is believed.
const DRIVER_GRACE: Duration = Duration::from_secs(3);

/// A fatal message of the driver's. It comes on the program's channel, so the program may have
/// printed it itself. It counts once the program's maps or the debugger's silence confirm it.
struct UnconfirmedFatal {
    cause: Cause,
    line: String,
    time: Duration,
}

#[derive(Default)]
pub struct State {
    /// The tokens of the commands whose results are still to come.
    pub tokens: Range<u64>,
    /// The fields of each of the last commands' results, or its error message.
    pub results: Vec<Result<Fields, String>>,
    /// The console text since the last command.
    pub console: String,
    /// The last error that the debugger printed since the last command.
    pub last_error: Option<String>,
    /// The latest stop, until a step takes it.
    pub stop: Option<Stop>,
    pub is_running: bool,
    /// Whether the program was resumed, by any command, since a caller last took this.
    pub was_resumed: bool,
    /// What the debugger has written since the step began.
    pub reply: Reply,
    /// The number of prompts since the start, or since the last `^running`.
    pub prompts: u32,
    /// When the debugger last wrote to its stdout.
    pub last_record: Duration,
    /// Whether cuda-gdb has been started, and has not ended yet.
    pub has_debugger: bool,
    pub program_pid: Option<u32>,
    /// How the program ended, if it was started with no debugger.
    pub program_status: Option<Status>,
    pub server_port: Option<u16>,
    pub device_code: Option<Result<DeviceCode, String>>,
    /// The agent's answers about cores, until they are taken.
    pub packed_core: Option<Result<PackedCore, String>>,
    pub unpacked_core: Option<Result<(), String>>,
    pub output: Output,
    /// What compute-sanitizer has written, while it runs.
    pub sanitizer: Option<SanitizerLog>,
    pub messages: VecDeque<String>,
    /// The driver libraries that the program loaded. Each is `None` until its hash arrives.
    pub loaded: BTreeMap<Utf8PathBuf, Option<Library>>,
    /// The paths of all the libraries that the program loaded.
    pub libraries: BTreeSet<String>,
    pub processes: Option<Vec<String>>,
    /// The processes that survived [`Request::End`], once the agent has answered it.
    pub stuck: Option<Vec<u32>>,
    /// Requests that the events have called for, and that are not sent yet.
    pub requests: Vec<Request>,
    reader: Reader,
    /// The first stop on a signal or at the program's end that no step took.
    unclaimed: Option<Stop>,
    /// Whether the last stop was on a GPU exception. cuda-gdb kills a program that resumes from one.
    is_at_exception: bool,
    unconfirmed: Option<UnconfirmedFatal>,
}

impl State {
    pub fn with_messages(messages: VecDeque<String>) -> Self {
        Self { messages, ..Self::default() }
    }

    /// Forgets what belonged to the last commands, and returns the tokens of the next `count`.
    pub fn begin_commands(&mut self, count: usize) -> Range<u64> {
        self.set_stop_aside();
        (self.results, self.last_error) = Default::default();
        self.console.clear();
        let first = self.tokens.end.max(1);
        self.tokens = first..first + count as u64;
        self.tokens.clone()
    }

    pub fn take_unclaimed_stop(&mut self) -> Option<Stop> {
        self.set_stop_aside();
        self.unclaimed.take()
    }

    /// Forgets an unclaimed stop that the debugger brought about with one of `signals`.
    pub fn claim_signal(&mut self, signals: &[&str]) {
        self.unclaimed
            .take_if(|stop| stop.signal.as_deref().is_some_and(|it| signals.contains(&it)));
    }

    fn set_stop_aside(&mut self) {
        let stop = self.stop.take().filter(|stop| stop.signal.is_some() || stop.has_exited());
        self.unclaimed = self.unclaimed.take().or(stop);
    }

    /// Whether the program has ended badly, or stands at a signal that no step has taken.
    pub fn has_program_failed(&self) -> bool {
        let mut stops = self.stop.iter().chain(&self.unclaimed);
        self.program_status.is_some_and(|status| status != Status::Code(0))
            || stops.any(|stop| stop.signal.is_some() || stop.exit_code.is_some_and(|it| it != 0))
    }

    pub fn has_loaded(&self, is_library: fn(&str) -> bool) -> bool {
        self.loaded.keys().any(|path| is_library(path.as_str()))
    }

    pub fn on_event(&mut self, event: Event, now: Duration) -> SessionResult<()> {
        match event {
            Event::Line(Channel::Records, line) => {
                self.last_record = now;
                self.reply.push_stdout(&line);
                self.reader.push(&line).into_iter().try_for_each(|one| self.on_record(one))?;
            }
            Event::Line(Channel::Errors, line) => {
                self.reply.push_text(Stream::Log, &format!("{line}\n"));
                self.on_message(&line)?;
            }
            Event::Line(Channel::Program, line) => self.on_output(line, now),
            Event::Started(Role::Program, pid) => self.program_pid = Some(pid),
            Event::Exited(role, status) => self.on_exit(role, status)?,
            Event::NotStarted(role, why) => {
                self.has_debugger &= role != Role::Debugger;
                return Err(Failure::new(Ending::NotStarted(role, why.clone()), why));
            }
            Event::Mapped(paths) => self.on_maps(&paths)?,
            Event::Hashed(library) => drop(self.loaded.insert(library.path.clone(), Some(library))),
            Event::DeviceCode(code) => self.device_code = Some(code),
            Event::PackedCore(core) => self.packed_core = Some(core),
            Event::UnpackedCore(result) => self.unpacked_core = Some(result),
            Event::Processes(lines) => self.processes = Some(lines),
            Event::Ended(stuck) => self.stuck = Some(stuck),
            _ => {}
        }
        Ok(())
    }

    /// Fails once the debugger's silence has confirmed a driver's fatal message.
    pub fn on_time(&mut self, now: Duration) -> SessionResult<()> {
        match &self.unconfirmed {
            Some(fatal) if now > self.last_record.max(fatal.time) + DRIVER_GRACE => {
                self.confirm_fatal()
            }
            _ => Ok(()),
        }
    }

    /// Adds the unconfirmed fatal message to the messages, and fails with it.
    pub fn confirm_fatal(&mut self) -> SessionResult<()> {
        let Some(UnconfirmedFatal { cause, line, .. }) = self.unconfirmed.take() else {
            return Ok(());
        };
        self.keep_message(&line);
        Err(Failure::new(Ending::Fatal(cause, line.clone()), line.trim()))
    }

    fn on_record(&mut self, record: Record) -> SessionResult<()> {
        match record {
            Record::Prompt => self.prompts += 1,
            Record::Other(line) => self.on_message(&line)?,
            Record::Text(stream, text) => {
                self.reply.push_text(stream, &text);
                if stream == Stream::Console && self.console.len() < CONSOLE_LIMIT {
                    self.console += &text;
                } else if stream == Stream::Log && !text.trim().is_empty() {
                    self.last_error = Some(text.trim().to_owned());
                }
                text.lines().try_for_each(|line| self.on_message(line))?;
            }
            Record::Result { token, class, fields } => {
                if class == "running" {
                    (self.is_running, self.prompts) = (true, 0);
                }
                let message = fields.text("msg").map(str::to_owned);
                if token.is_some_and(|token| token == self.tokens.start) && !self.tokens.is_empty()
                {
                    self.tokens.start += 1;
                    let error = || message.as_deref().unwrap_or_default().trim().to_owned();
                    self.reply.error = (class == "error").then(error);
                    self.results.push(if class == "error" { Err(error()) } else { Ok(fields) });
                }
                if let Some(message) = message {
                    self.last_error = Some(message.clone());
                    message.lines().try_for_each(|line| self.on_message(line))?;
                }
            }
            Record::Async { class, fields } => self.on_notification(&class, &fields)?,
        }
        Ok(())
    }

    fn on_notification(&mut self, class: &str, fields: &Fields) -> SessionResult<()> {
        match class {
            "stopped" => {
                let stop = Stop::read(fields);
                self.is_running = false;
                if stop.signal.as_deref() == Some("SIGKILL") && !self.is_at_exception {
                    return Err(killed_from_outside(Role::Program));
                }
                self.is_at_exception =
                    stop.signal.as_ref().is_some_and(|it| it.starts_with("CUDA_EXCEPTION"));
                self.set_stop_aside();
                self.stop = Some(stop);
            }
            "running" => self.was_resumed = true,
            "thread-group-started" => {
                self.program_pid = fields.text("pid").and_then(|pid| pid.parse().ok());
            }
            "library-loaded" => self.on_library(fields.text("target-name").unwrap_or_default()),
            _ => {}
        }
        Ok(())
    }

    fn on_library(&mut self, path: &str) {
        self.libraries.insert(path.into());
        let is_new = !self.loaded.contains_key(Utf8Path::new(path));
        if is_new && (is_libcuda(path) || is_backend(path)) {
            self.loaded.insert(path.into(), None);
            self.requests.push(Request::Hash(path.into()));
        }
    }

    pub fn keep_message(&mut self, line: &str) {
        self.messages.drain(..self.messages.len().saturating_sub(MESSAGE_LIMIT));
        self.messages.push_back(console::truncate_str(line, 1000, "...").into_owned());
    }

    /// For a line that only the debugger can have written, so a fatal one counts at once.
    fn on_message(&mut self, line: &str) -> SessionResult<()> {
        self.keep_message(line);
        match catalogue::fatal(line) {
            Some(fatal) => Err(Failure::new(Ending::Fatal(fatal.cause, line.into()), line.trim())),
            None => Ok(()),
        }
    }

    fn on_output(&mut self, line: String, time: Duration) {
        self.output.push(&line);
        self.sanitizer.iter_mut().for_each(|log| log.push(&line));
        if let Some(port) = line.strip_prefix("Listening on port ") {
            self.server_port = self.server_port.or(port.trim().parse().ok());
        }
        let fatal = catalogue::fatal(&line).filter(|fatal| fatal.from_driver);
        if let Some(fatal) = fatal.filter(|_| self.unconfirmed.is_none()) {
            self.unconfirmed = Some(UnconfirmedFatal { cause: fatal.cause, line, time });
            self.requests.extend(self.program_pid.map(Request::Maps));
        }
    }

    /// The program's maps confirm or refute a message that libcudadebugger is missing. And if the
    /// program has not loaded libcuda, no message can have come from the driver.
    fn on_maps(&mut self, paths: &[Utf8PathBuf]) -> SessionResult<()> {
        for path in paths {
            let is_same_kind = if is_libcuda(path.as_str()) { is_libcuda } else { is_backend };
            if !self.has_loaded(is_same_kind) {
                self.on_library(path.as_str());
            }
        }
        let has_backend = paths.iter().any(|path| is_backend(path.as_str()));
        match self.unconfirmed.as_ref().map(|fatal| fatal.cause) {
            _ if !self.has_loaded(is_libcuda) => self.unconfirmed = None,
            Some(Cause::BackendMissing) if has_backend => self.unconfirmed = None,
            Some(Cause::BackendMissing) => return self.confirm_fatal(),
            _ => {}
        }
        Ok(())
    }

    fn on_exit(&mut self, role: Role, status: Status) -> SessionResult<()> {
        self.has_debugger &= role != Role::Debugger;
        match (role, status) {
            (_, Status::Signal(9)) => return Err(killed_from_outside(role)),
            (Role::Program, _) => self.program_status = Some(status),
            // The server exits when its program does.
            (Role::Server, Status::Code(_)) if self.server_port.is_some() => {}
            _ => {
                let seen = format!("{role} end with {status}");
                return Err(Failure::new(Ending::Died(role, status), seen));
            }
        }
        Ok(())
    }
}

/// Except after a GPU exception, neither the debugger nor the driver sends SIGKILL, so that signal
/// says nothing about the stack.
fn killed_from_outside(role: Role) -> Box<Failure> {
    let advice = "Check whether the machine ran out of memory.";
    Error::trouble(format!("something outside killed {role}"), advice).into()
}
