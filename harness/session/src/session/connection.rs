//! The connection to a session's processes: sends commands, waits for events under a deadline,
//! keeps the transcript, and ends every process at the close.

use std::mem::take;
use std::time::Duration;

use warpcheck_core::mi::Fields;
use warpcheck_core::support::{Error, Result, interrupt};

use super::deadline::Deadline;
use super::failure::{Failure, SessionResult};
use super::reply::Reply;
use super::state::State;
use super::transcript::Transcript;
use super::{Ending, FailedCheck, Limits, Observation};
use crate::agent::{Channel, Event, Request, Role, Status, Wire};

/// How long to wait for the lines that follow a fatal message and explain it.
const TRAILING_LINES: Duration = Duration::from_millis(30);
/// The title and the check's id for the end of the debugger, which comes after the last step.
const EXIT: &str = "exit cuda-gdb";
/// How long the agent may take to describe the processes.
const DESCRIBE_LIMIT: Duration = Duration::from_secs(5);
/// How long the agent may take to kill every process and to hash the driver's libraries.
const END_LIMIT: Duration = Duration::from_secs(60);

pub struct Connection<'a> {
    wire: &'a mut dyn Wire,
    pub state: State,
    limits: Limits,
    deadline: Deadline,
    /// The wire's time when the session began.
    origin: Duration,
    transcript: Transcript,
    pub notes: Vec<String>,
}

impl<'a> Connection<'a> {
    pub fn new(wire: &'a mut dyn Wire, limits: Limits) -> Self {
        Self {
            state: State::default(),
            deadline: Deadline::new(Duration::ZERO, limits),
            origin: wire.now(),
            transcript: Transcript::default(),
            notes: Vec::new(),
            wire,
            limits,
        }
    }

    /// The time since the session began.
    pub fn now(&self) -> Duration {
        self.wire.now() - self.origin
    }

    /// Starts a new deadline. `limit` takes the place of the usual limit for a step.
    pub fn begin_step(&mut self, heading: &str, limit: Option<Duration>) {
        self.transcript.push(self.now(), '#', heading);
        self.state.reply = Reply::default();
        let limits = Limits { step: limit.unwrap_or(self.limits.step), ..self.limits };
        self.deadline = Deadline::new(self.now(), limits);
    }

    /// Returns the time that the step took, and adds a note if it was slow without hanging.
    pub fn end_step(&mut self, title: &str) -> Duration {
        let time = self.now() - self.deadline.start;
        if time > self.deadline.limits.step && self.state.processes.is_none() {
            self.notes.push(format!("slow: `{title}` took {} s of debugger work", time.as_secs()));
        }
        time
    }

    pub fn request(&mut self, request: Request) -> Result<()> {
        if let Request::Send(line) = &request {
            self.transcript.push(self.now(), '>', line);
        }
        self.wire.send(request)
    }

    /// Sends an MI command. Returns the fields of its result, or the debugger's error message.
    pub fn try_command(&mut self, command: &str) -> SessionResult<Result<Fields, String>> {
        Ok(self.try_commands(&[command])?.remove(0))
    }

    /// Sends commands that resume nothing, without waiting for each one's result.
    pub fn try_commands(
        &mut self,
        commands: &[impl AsRef<str>],
    ) -> SessionResult<Vec<Result<Fields, String>>> {
        for (token, command) in self.state.begin_commands(commands.len()).zip(commands) {
            self.request(Request::Send(format!("{token}{}", command.as_ref())))?;
        }
        self.wait(|state, _| {
            (state.results.len() == commands.len()).then(|| take(&mut state.results))
        })
    }

    /// Sends an MI command that the debugger must accept.
    pub fn command(&mut self, command: &str) -> SessionResult<Fields> {
        self.try_command(command)?.map_err(Failure::refusal)
    }

    /// Handles events until `done` returns a value. `done` gets the state and the time.
    pub fn wait<T>(
        &mut self,
        mut done: impl FnMut(&mut State, Duration) -> Option<T>,
    ) -> SessionResult<T> {
        loop {
            let now = self.now();
            if let Some(value) = done(&mut self.state, now) {
                return Ok(value);
            }
            self.state.on_time(now)?;
            self.check_deadline(now)?;
            if let Some(event) = self.wire.receive(interrupt::POLL)? {
                self.handle(event)?;
            }
        }
    }

    /// Handles events until `done`, or for `limit`. Returns whether it was done.
    pub fn wait_at_most(
        &mut self,
        limit: Duration,
        done: impl Fn(&State) -> bool,
    ) -> SessionResult<bool> {
        let end = self.now() + limit;
        self.wait(|state, now| (done(state) || now > end).then(|| done(state)))
    }

    fn handle(&mut self, event: Event) -> SessionResult<()> {
        let now = self.now();
        match &event {
            Event::Line(Channel::Records, line) => self.transcript.push(now, '<', line),
            Event::Line(Channel::Errors, line) => self.transcript.push(now, '!', line),
            Event::Line(Channel::Program, line) => self.transcript.push(now, '|', line),
            Event::PackedCore(Ok(_)) => self.transcript.push(now, '#', "the core dump is packed"),
            other => self.transcript.push(now, '#', &serde_json::json!(other).to_string()),
        }
        match event {
            Event::Starved(time) => self.deadline.starved = Duration::from_millis(time),
            Event::Busy(processor_time) => self.deadline.sample(now, processor_time),
            _ => {}
        }
        let handled = self.state.on_event(event, now);
        take(&mut self.state.requests).into_iter().try_for_each(|one| self.request(one))?;
        handled
    }

    fn check_deadline(&mut self, now: Duration) -> SessionResult<()> {
        if let Some(why) = self.deadline.expired(now) {
            self.request(Request::Processes)?;
            self.drain(DESCRIBE_LIMIT, |state| state.processes.is_some())?;
            let processes = self.state.processes.get_or_insert_default().clone();
            let evidence = [processes, self.transcript.last_records(4)].concat();
            return Err(Failure::new(Ending::Hung(evidence), why));
        }
        if self.deadline.wants_sample(now) {
            self.request(Request::Starved)?;
            self.request(Request::Busy(self.state.program_pid))?;
        }
        Ok(())
    }

    /// Handles events until `done` or for `limit`. The outcome is already decided, so the failures
    /// that they would cause are ignored.
    fn drain(&mut self, limit: Duration, done: impl Fn(&State) -> bool) -> Result<()> {
        let end = self.now() + limit;
        while !done(&self.state) && self.now() < end {
            if let Some(event) = self.wire.receive(interrupt::POLL.min(limit))? {
                self.handle(event).ok();
            }
        }
        Ok(())
    }

    /// Ends every process, and adds the transcript, the messages and the libraries to `seen`. If
    /// the sandbox is lost meanwhile, the session has proven nothing and ends as disturbed.
    pub fn close(mut self, mut seen: Observation) -> Result<Observation> {
        // Once the program is gone, its maps no longer show which code it had loaded.
        self.request(Request::NoteCode).ok();
        if seen.ending.is_responsive()
            && self.state.has_debugger
            && !self.state.is_running
            && let Err(failure) = self.exit_debugger()
        {
            seen.add_failure(EXIT, 0.0, FailedCheck::new(EXIT, "exit code 0", *failure));
        }
        let ended = match &seen.ending {
            Ending::Disturbed(Error::Interrupted) => Err(Error::Interrupted),
            ending => self.end_processes(ending),
        };
        match ended {
            Err(Error::Interrupted) => return Err(Error::Interrupted),
            Err(error) if !matches!(seen.ending, Ending::Disturbed(_)) => {
                seen.ending = Ending::Disturbed(error);
            }
            _ => {}
        }
        // A fatal message that nothing refuted is evidence, but it does not change the ending.
        self.state.confirm_fatal().ok();
        Ok(Observation {
            transcript: self.transcript,
            messages: self.state.messages.into(),
            loaded: self.state.loaded.into_values().flatten().collect(),
            libraries: Vec::from_iter(self.state.libraries),
            notes: self.notes,
            ..seen
        })
    }

    /// Ends the debugger and every other process, so that the session can start another debugger.
    pub fn restart(&mut self) -> SessionResult<()> {
        self.exit_debugger()?;
        self.end_processes(&Ending::Passed)?;
        self.state = State::with_messages(take(&mut self.state.messages));
        self.deadline = Deadline::new(self.now(), self.limits);
        Ok(())
    }

    /// A debugger that crashes or hangs as it exits has failed, whatever it answered before. What
    /// becomes of the program meanwhile is no failure, since the debugger ends it.
    fn exit_debugger(&mut self) -> SessionResult<()> {
        self.deadline = Deadline::new(self.now(), self.limits);
        self.request(Request::Send("-gdb-exit".into()))?;
        loop {
            self.check_deadline(self.now())?;
            match self.wire.receive(interrupt::POLL)? {
                Some(event @ Event::Exited(Role::Debugger, status)) => {
                    let handled = self.handle(event);
                    return if status == Status::Code(0) { Ok(()) } else { handled };
                }
                Some(event) => drop(self.handle(event)),
                None => {}
            }
        }
    }

    fn end_processes(&mut self, ending: &Ending) -> Result<()> {
        if self.state.has_debugger || !ending.is_responsive() {
            self.drain(TRAILING_LINES, |_| false)?;
        }
        // What a live debugger prints as it is killed is not evidence. The last messages of a
        // debugger that is dying by itself are.
        let is_alive = ending.is_responsive() || matches!(ending, Ending::Hung(_));
        let messages_before = is_alive.then(|| self.state.messages.clone());
        self.request(Request::End)?;
        let is_over =
            |state: &State| state.stuck.is_some() && state.loaded.values().all(Option::is_some);
        self.drain(END_LIMIT, is_over)?;
        if let Some(messages) = messages_before {
            self.state.messages = messages;
        }
        if !is_over(&self.state) {
            let advice = "Check the engine, then run again with --resume.";
            return Err(Error::trouble("the sandbox stopped answering", advice));
        }
        Ok(())
    }
}
