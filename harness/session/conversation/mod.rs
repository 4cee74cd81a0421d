//! The flow of a session: commands, waits under a deadline, and its orderly end.

mod events;

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use camino::Utf8PathBuf;

use super::deadline::Deadline;
use super::halt::StopEvent;
use super::output::Output;
use super::{Ending, Launch, Limits, Observation, Transcript};
use crate::agent::{DeviceCode, Library, Request, Role, Status, Wire};

use crate::catalogue::Cause;
use crate::mi::{Fields, Reader};
use crate::model::StepResult;
use crate::scenario::Step;
use crate::support::{Error, Result, interrupt};

/// How long a driver's fatal message may be followed by silence before it is believed.
const DRIVER_GRACE: Duration = Duration::from_secs(3);
/// How long the lines that belong to a fatal one may take to come.
const AFTERMATH: Duration = Duration::from_millis(30);
const EXIT_LIMIT: Duration = Duration::from_secs(5);
const END_LIMIT: Duration = Duration::from_secs(60);

/// Why a step ends the session.
#[derive(Debug)]
pub struct Abort {
    pub ending: Ending,
    /// If it is not the step's stop.
    pub expected: Option<String>,
    pub seen: String,
}

pub type Flow<T> = Result<T, Box<Abort>>;

pub fn abort(ending: Ending, seen: impl ToString) -> Box<Abort> {
    Abort { ending, expected: None, seen: seen.to_string() }.into()
}

pub fn mismatch(expected: impl ToString, seen: impl ToString) -> Box<Abort> {
    Abort { expected: Some(expected.to_string()), ..*abort(Ending::Mismatch, seen) }.into()
}

impl From<Error> for Box<Abort> {
    fn from(error: Error) -> Self {
        let what = error.to_string().lines().next().unwrap_or_default().to_owned();
        abort(Ending::Disturbed(error), what)
    }
}

/// What the events so far add up to. Steps wait for a part of it to change.
#[derive(Default)]
pub struct State {
    /// The class and fields of the answer to the last command.
    pub answer: Option<(String, Fields)>,
    /// The console text since that command.
    pub console: String,
    pub halt: Option<StopEvent>,
    pub is_running: bool,
    /// Prompts since the start, or since the last `^running`.
    pub prompts: u32,
    /// The last error that the debugger gave since the last command.
    pub complaint: Option<String>,
    pub program: Option<u32>,
    /// How a program that no debugger started has ended.
    pub program_status: Option<Status>,
    pub server_port: Option<u16>,
    pub device_code: Option<Result<DeviceCode, String>>,
    pub output: Output,
    pub last_record: Duration,
    debugger_ended: bool,
    processes: Option<Vec<String>>,
    stuck: Option<Vec<u32>>,
}

pub struct Conversation<'a> {
    wire: &'a mut dyn Wire,
    pub launch: &'a Launch,
    pub state: State,
    limits: Limits,
    deadline: Deadline,
    origin: Duration,
    token: u64,
    reader: Reader,
    transcript: Transcript,
    messages: VecDeque<String>,
    /// A fatal line on the program's channel, which the program may have made up, and its time.
    suspicion: Option<(Cause, String, Duration)>,
    /// The driver libraries that were loaded. Each is absent until its hash has come.
    loaded: BTreeMap<Utf8PathBuf, Option<Library>>,
    notes: Vec<String>,
}

impl<'a> Conversation<'a> {
    pub fn new(wire: &'a mut dyn Wire, launch: &'a Launch, steps: &[Step], limits: Limits) -> Self {
        let origin = wire.now();
        let output = Output::expecting(steps.iter().flat_map(|step| step.output.clone()).collect());
        Self {
            state: State { output, ..State::default() },
            deadline: Deadline::new(Duration::ZERO, limits),
            token: 0,
            reader: Reader::default(),
            transcript: Transcript::default(),
            messages: VecDeque::new(),
            suspicion: None,
            loaded: BTreeMap::new(),
            notes: Vec::new(),
            wire,
            launch,
            limits,
            origin,
        }
    }

    pub fn now(&self) -> Duration {
        self.wire.now() - self.origin
    }

    pub fn step_time(&self) -> Duration {
        self.now() - self.deadline.start
    }

    pub fn start(&mut self) -> Flow<()> {
        self.request(Request::Spawn(Role::Debugger, self.launch.debugger()))?;
        if let Some(next) = &self.launch.next {
            self.request(Request::Prepare(next.debugger()))?;
        }
        self.wait(|state, _| (state.prompts > 0).then_some(()))
    }

    pub fn begin_step(&mut self, number: usize, step: &Step) {
        self.transcript.push(self.now(), '#', &format!("step {number}: {}", step.title));
        let limits = Limits { step: step.deadline.unwrap_or(self.limits.step), ..self.limits };
        self.deadline = Deadline::new(self.now(), limits);
    }

    pub fn note_if_slow(&mut self, step: &Step) {
        if self.step_time() > self.deadline.limits.step && self.state.processes.is_none() {
            let seconds = self.step_time().as_secs();
            self.notes.push(format!("slow: `{}` took {seconds} s of debugger work", step.title));
        }
    }

    pub fn request(&mut self, request: Request) -> Result<()> {
        if let Request::Send(line) = &request {
            self.transcript.push(self.now(), '>', line);
        }
        self.wire.send(request)
    }

    /// Sends an MI command, and gives the class and fields of its answer.
    pub fn ask(&mut self, command: &str) -> Flow<(String, Fields)> {
        self.token += 1;
        (self.state.answer, self.state.halt, self.state.complaint) = (None, None, None);
        self.state.console.clear();
        self.request(Request::Send(format!("{}{command}", self.token)))?;
        self.wait(|state, _| state.answer.take())
    }

    /// The same, where an error fails the step.
    pub fn command(&mut self, command: &str) -> Flow<Fields> {
        match self.ask(command)? {
            (class, fields) if class == "error" => {
                let message = fields.text("msg").unwrap_or_default().trim();
                Err(abort(Ending::Mismatch, format_args!("the error: {message}")))
            }
            (_, fields) => Ok(fields),
        }
    }

    /// Takes in events until `done`, which is also told the time, gives something.
    pub fn wait<T>(&mut self, mut done: impl FnMut(&mut State, Duration) -> Option<T>) -> Flow<T> {
        loop {
            let now = self.now();
            if let Some(value) = done(&mut self.state, now) {
                return Ok(value);
            }
            self.watch_clock()?;
            self.pump(interrupt::POLL)?;
        }
    }

    fn watch_clock(&mut self) -> Flow<()> {
        let now = self.now();
        if let Some((_, _, since)) = &self.suspicion
            && now > self.state.last_record.max(*since) + DRIVER_GRACE
        {
            return self.believe_suspicion();
        }
        if let Some(why) = self.deadline.expired(now) {
            self.request(Request::Processes)?;
            self.linger(EXIT_LIMIT, |talk| talk.state.processes.is_some())?;
            let processes = self.state.processes.get_or_insert_default().clone();
            let standstill = [self.transcript.last_records(6), processes].concat();
            return Err(abort(Ending::Hung(standstill), why));
        }
        if self.deadline.wants_sample(now) {
            self.request(Request::Busy(self.state.program))?;
        }
        Ok(())
    }

    /// Takes in events for a while, whatever they say, because the outcome is already settled.
    fn linger(&mut self, limit: Duration, done: impl Fn(&Self) -> bool) -> Result<()> {
        let end = self.now() + limit;
        while !done(self) && self.now() < end {
            let wait = interrupt::POLL.min(limit);
            if let Some(event) = self.wire.receive(wait)? {
                self.take_in(event).ok();
            }
        }
        Ok(())
    }

    fn pump(&mut self, wait: Duration) -> Flow<()> {
        self.wire.receive(wait)?.map_or(Ok(()), |event| self.take_in(event))
    }

    /// Ends every process. A session whose sandbox is lost meanwhile has proven nothing.
    pub fn close(&mut self, ending: Ending) -> Result<Ending> {
        let closed = match &ending {
            Ending::Disturbed(Error::Interrupted) => Err(Error::Interrupted),
            _ => self.end_processes(&ending),
        };
        match closed {
            Ok(()) => Ok(ending),
            Err(Error::Interrupted) => Err(Error::Interrupted),
            Err(_) if matches!(ending, Ending::Disturbed(_)) => Ok(ending),
            Err(error) => Ok(Ending::Disturbed(error)),
        }
    }

    fn end_processes(&mut self, ending: &Ending) -> Result<()> {
        let answers = matches!(ending, Ending::Passed | Ending::Mismatch | Ending::WrongValue);
        if answers && !self.state.is_running {
            self.request(Request::Send("-gdb-exit".into()))?;
            self.linger(EXIT_LIMIT, |talk| talk.state.debugger_ended)?;
            if !self.state.debugger_ended {
                self.notes.push("cuda-gdb did not exit when asked to, and was killed".into());
            }
        } else {
            self.linger(AFTERMATH, |_| false)?;
        }
        // What a live debugger says of being ended is no evidence, where a dying one's words are.
        let is_live = answers || matches!(ending, Ending::Hung(_));
        let evidence = is_live.then(|| self.messages.clone());
        self.request(Request::End)?;
        let is_over =
            |talk: &Self| talk.state.stuck.is_some() && talk.loaded.values().all(Option::is_some);
        self.linger(END_LIMIT, is_over)?;
        if let Some(evidence) = evidence {
            self.messages = evidence;
        }
        let advice = "Check the engine, then run again with --resume.";
        if is_over(self) {
            Ok(())
        } else {
            Err(Error::trouble("the sandbox stopped answering", advice))
        }
    }

    pub fn into_observation(
        mut self,
        ending: Ending,
        steps: Vec<StepResult>,
        snapshot: String,
    ) -> Observation {
        // What nothing refuted is evidence, once the session has failed for a reason of its own.
        if let Some((_, line, _)) = self.suspicion.take() {
            self.remember(&line);
        }
        Observation {
            transcript: self.transcript,
            messages: self.messages.into(),
            loaded: self.loaded.into_values().flatten().collect(),
            stuck: self.state.stuck.unwrap_or_default(),
            notes: self.notes,
            steps,
            snapshot,
            ..Observation::new(ending)
        }
    }
}
