//! What each event does to the session's state, and which of them end it.

use camino::Utf8PathBuf;

use super::{Abort, Conversation, Flow, abort};
use crate::agent::{Channel, Event, Request, Role, Status};
use crate::binary::driver::{is_backend, is_libcuda};
use crate::catalogue::{self, Cause};
use crate::mi::{Fields, Record, Stream};
use crate::session::Ending;
use crate::session::halt::StopEvent;
use crate::support::{Error, Result};

/// How many messages are kept, from the end, and how much of one command's console text.
const MESSAGE_LIMIT: usize = 2000;
const CONSOLE_LIMIT: usize = 4 << 20;

impl Conversation<'_> {
    pub(super) fn take_in(&mut self, event: Event) -> Flow<()> {
        let now = self.now();
        match &event {
            Event::Line(Channel::Records, line) => self.transcript.push(now, '<', line),
            Event::Line(Channel::Errors, line) => self.transcript.push(now, '!', line),
            Event::Line(Channel::Program, line) => self.transcript.push(now, '|', line),
            other => self.transcript.push(now, '#', &serde_json::json!(other).to_string()),
        }
        match event {
            Event::Line(Channel::Records, line) => {
                self.state.last_record = now;
                for record in self.reader.push(&line) {
                    self.take_record(record)?;
                }
            }
            Event::Line(Channel::Errors, line) => self.take_message(&line)?,
            Event::Line(Channel::Program, line) => self.take_output(line)?,
            Event::Started(Role::Program, pid) => self.state.program = Some(pid),
            Event::Exited(role, status) => self.take_exit(role, status)?,
            Event::NotStarted(role, why) => {
                self.state.debugger_ended |= role == Role::Debugger;
                return Err(abort(Ending::NotStarted(role, why.clone()), why));
            }
            Event::Mapped(paths) => self.take_maps(paths)?,
            Event::Hashed(library) => drop(self.loaded.insert(library.path.clone(), Some(library))),
            Event::Busy(time) => self.deadline.sample(now, time),
            Event::DeviceCode(code) => self.state.device_code = Some(code),
            Event::Processes(lines) => self.state.processes = Some(lines),
            Event::Ended(stuck) => self.state.stuck = Some(stuck),
            Event::Started(..) | Event::Inside(_) | Event::Machine(_) | Event::Done(_) => {}
        }
        Ok(())
    }

    fn take_record(&mut self, record: Record) -> Flow<()> {
        match record {
            Record::Prompt => self.state.prompts += 1,
            Record::Other(line) => self.take_message(&line)?,
            Record::Text(stream, text) => {
                if stream == Stream::Console && self.state.console.len() < CONSOLE_LIMIT {
                    self.state.console += &text;
                } else if stream == Stream::Log && !text.trim().is_empty() {
                    self.state.complaint = Some(text.trim().to_owned());
                }
                text.lines().try_for_each(|line| self.take_message(line))?;
            }
            Record::Result { token, class, fields } => {
                if class == "running" {
                    (self.state.is_running, self.state.prompts) = (true, 0);
                }
                let message = fields.text("msg").map(str::to_owned);
                if token == Some(self.token) {
                    self.state.answer = Some((class, fields));
                }
                if let Some(message) = message {
                    self.state.complaint = Some(message.clone());
                    message.lines().try_for_each(|line| self.take_message(line))?;
                }
            }
            Record::Async { class, fields } => self.take_notice(&class, &fields)?,
        }
        Ok(())
    }

    fn take_notice(&mut self, class: &str, fields: &Fields) -> Flow<()> {
        match class {
            "stopped" => {
                let halt = StopEvent::read(fields);
                self.state.is_running = false;
                if halt.signal.as_deref() == Some("SIGKILL") {
                    return Err(killed(Role::Program));
                }
                self.state.halt = Some(halt);
            }
            "thread-group-started" => {
                self.state.program = fields.text("pid").and_then(|pid| pid.parse().ok());
            }
            "library-loaded" => {
                self.take_library(fields.text("target-name").unwrap_or_default())?
            }
            _ => {}
        }
        Ok(())
    }

    fn take_library(&mut self, path: &str) -> Result<()> {
        let is_new = !self.loaded.contains_key(camino::Utf8Path::new(path));
        if is_new && (is_libcuda(path) || is_backend(path)) {
            self.loaded.insert(path.into(), None);
            self.request(Request::Hash(path.into()))?;
        }
        Ok(())
    }

    pub(super) fn remember(&mut self, line: &str) {
        self.messages.drain(..self.messages.len().saturating_sub(MESSAGE_LIMIT));
        self.messages.push_back(console::truncate_str(line, 1000, "...").into_owned());
    }

    /// A line that only the debugger can have written.
    fn take_message(&mut self, line: &str) -> Flow<()> {
        self.remember(line);
        match catalogue::fatal(line) {
            Some(fatal) => Err(abort(Ending::Fatal(fatal.cause, line.to_owned()), line.trim())),
            None => Ok(()),
        }
    }

    fn take_output(&mut self, line: String) -> Flow<()> {
        self.state.output.push(&line);
        if let Some(port) = line.strip_prefix("Listening on port ") {
            self.state.server_port = self.state.server_port.or(port.trim().parse().ok());
        }
        let fatal = catalogue::fatal(&line).filter(|fatal| fatal.from_driver);
        if let Some(fatal) = fatal.filter(|_| self.suspicion.is_none()) {
            self.suspicion = Some((fatal.cause, line, self.now()));
            self.look_at_maps()?;
        }
        Ok(())
    }

    pub fn look_at_maps(&mut self) -> Result<()> {
        self.state.program.map_or(Ok(()), |pid| self.request(Request::Maps(pid)))
    }

    pub fn has_loaded(&self, is_library: fn(&str) -> bool) -> bool {
        self.loaded.keys().any(|path| is_library(path.as_str()))
    }

    /// The maps confirm or refute a claim that the back end is missing, and without libcuda no
    /// message is the driver's.
    fn take_maps(&mut self, paths: Vec<Utf8PathBuf>) -> Flow<()> {
        let maps =
            |is_library: fn(&str) -> bool| paths.iter().any(|path| is_library(path.as_str()));
        for path in &paths {
            let kind = if is_libcuda(path.as_str()) { is_libcuda } else { is_backend };
            if !self.has_loaded(kind) {
                self.take_library(path.as_str())?;
            }
        }
        match self.suspicion.as_ref().map(|(cause, ..)| *cause) {
            _ if !self.has_loaded(is_libcuda) => self.suspicion = None,
            Some(Cause::BackendMissing) if maps(is_backend) => self.suspicion = None,
            Some(Cause::BackendMissing) => return self.believe_suspicion(),
            _ => {}
        }
        Ok(())
    }

    pub(super) fn believe_suspicion(&mut self) -> Flow<()> {
        let Some((cause, line, _)) = self.suspicion.take() else { return Ok(()) };
        self.remember(&line);
        Err(abort(Ending::Fatal(cause, line.clone()), line.trim()))
    }

    fn take_exit(&mut self, role: Role, status: Status) -> Flow<()> {
        self.state.debugger_ended |= role == Role::Debugger;
        match (role, status) {
            (_, Status::Signal(9)) => return Err(killed(role)),
            (Role::Program, _) => self.state.program_status = Some(status),
            // The server ends with its program.
            (Role::Server, Status::Code(_)) if self.state.server_port.is_some() => {}
            _ => {
                let seen = format!("{role} end with {status}");
                return Err(abort(Ending::Died(role, status), seen));
            }
        }
        Ok(())
    }
}

/// No debugger or driver ends with SIGKILL by itself.
fn killed(role: Role) -> Box<Abort> {
    let advice = "Check whether the machine ran out of memory.";
    Error::trouble(format!("something outside killed {role}"), advice).into()
}
