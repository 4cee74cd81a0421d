//! The steps that move the program: their commands, and the stops that they wait for.

use std::time::Duration;

use itertools::Itertools;

use super::Ending;
use super::conversation::{Conversation, Flow, abort, mismatch};
use super::halt::{self, StopEvent};
use crate::agent::{Request, Role, Status};
use crate::binary::driver::is_libcuda;
use crate::mi::{Fields, quote};
use crate::scenario::{Action, ExpectedStop, Side, Step};

/// How long a debugger that is back at its prompt may take to report a stop after all.
const PROMPT_GRACE: Duration = Duration::from_millis(300);
/// How long an attach may rest on the host before it goes on into the kernel.
const ATTACH_GRACE: Duration = Duration::from_secs(3);
/// How long output may trail the stop that follows it.
const OUTPUT_GRACE: Duration = Duration::from_secs(1);

/// A step's lines in the snapshot.
pub type Seen = Vec<String>;

impl Conversation<'_> {
    pub fn perform(&mut self, step: &Step) -> Flow<Seen> {
        let mut seen = match (self.act(&step.action, step.stops.as_ref())?, &step.stops) {
            (Acted::Saw(seen), _) => seen,
            (Acted::Halted(halt), Some(expected)) if halt.meets(expected) => {
                halt.snapshot(expected)
            }
            (Acted::Halted(halt), Some(expected)) => return Err(self.wrong_stop(expected, &halt)),
            (Acted::Halted(_), None) => Vec::new(),
        };
        if let Some(text) = &step.output {
            self.await_output(text, &step.action)?;
            seen.push(format!("output: {text}"));
        }
        Ok(seen)
    }

    fn act(&mut self, action: &Action, stops: Option<&ExpectedStop>) -> Flow<Acted> {
        let command = match action {
            Action::Break { location, condition, temporary, pending } => {
                let flags = [(*temporary, "-t "), (*pending, "-f ")];
                let flags =
                    flags.iter().filter(|(wanted, _)| *wanted).map(|(_, flag)| flag).join("");
                let condition = condition.as_ref().map(|text| format!("-c {} ", quote(text)));
                format!("-break-insert {flags}{}{}", condition.unwrap_or_default(), quote(location))
            }
            Action::DeleteBreakpoints => "-break-delete".to_owned(),
            Action::Set(text) => console(&format!("set {text}")),
            Action::Resume(how) => format!("-exec-{}", how.word()),
            Action::Mi(command) => command.clone(),
            Action::Detach => "-target-detach".to_owned(),
            Action::FinishProgram { exit_code } => return self.finish_program(*exit_code),
            Action::Launch => return self.launch_program(),
            Action::WaitProgram { exit_code } => return self.await_program(*exit_code),
            Action::Attach => return self.attach(stops.and_then(|stop| stop.side)),
            Action::Interrupt => return self.interrupt(),
            Action::Serve => return self.serve(),
            Action::OpenCore(file) => return self.open_core(file),
            reading => return self.read(reading).map(Acted::Saw),
        };
        self.command(&command)?;
        if stops.is_some() { self.await_halt().map(Acted::Halted) } else { Ok(Acted::nothing()) }
    }

    /// After some errors cuda-gdb is back at its prompt with no stop and no `^error`, and a
    /// client would wait for ever. The first prompt after `^running` is the usual one.
    fn await_halt(&mut self) -> Flow<StopEvent> {
        self.wait(|state, now| {
            let is_idle = !state.is_running || state.prompts > 1;
            let gave_up = is_idle && now > state.last_record + PROMPT_GRACE;
            let complaint = state.complaint.as_deref().unwrap_or("it gave no reason");
            let failure = || format!("cuda-gdb give up with no stop: {complaint}");
            let gave_up = gave_up.then(|| Err(abort(Ending::Mismatch, failure())));
            state.halt.take().map(Ok).or(gave_up)
        })?
    }

    fn wrong_stop(&self, expected: &ExpectedStop, halt: &StopEvent) -> Box<super::Abort> {
        let last_words = self.state.output.recent().last().filter(|_| halt.exit_code.is_some());
        let last_words = last_words.map(|line| format!(", after `{}`", shorten(line)));
        mismatch(expected, halt.describe() + &last_words.unwrap_or_default())
    }

    fn await_output(&mut self, text: &str, action: &Action) -> Flow<()> {
        let is_alone = matches!(action, Action::Launch | Action::Detach);
        let mut still_since = None;
        let has_come = self.wait(|state, now| {
            let runs =
                state.is_running && state.prompts < 2 || is_alone && state.program_status.is_none();
            let is_over = !runs && now > *still_since.get_or_insert(now) + OUTPUT_GRACE;
            if state.output.take_next() { Some(true) } else { is_over.then_some(false) }
        })?;
        let recent =
            self.state.output.recent().map(|line| format!("`{}`", shorten(line))).join(", ");
        let seen = if recent.is_empty() { "no output".to_owned() } else { recent };
        if has_come { Ok(()) } else { Err(mismatch(format!("the output `{text}`"), seen)) }
    }

    fn finish_program(&mut self, exit_code: i32) -> Flow<Acted> {
        self.command("-break-delete")?;
        self.command("-exec-continue")?;
        let halt = self.await_halt()?;
        if halt.exit_code != Some(exit_code) {
            let expected = format!("the program's end, with exit code {exit_code}");
            return Err(mismatch(expected, halt.describe()));
        }
        Ok(Acted::Saw(vec![format!("exit code: {exit_code}")]))
    }

    fn launch_program(&mut self) -> Flow<Acted> {
        (self.state.program, self.state.program_status) = (None, None);
        self.request(Request::Spawn(Role::Program, self.launch.program()))?;
        self.wait(|state, _| state.program).map(|_| Acted::nothing())
    }

    fn await_program(&mut self, exit_code: Option<i32>) -> Flow<Acted> {
        self.program()?;
        // No debugger reports its libraries, so its maps have to.
        let status = loop {
            if !self.has_loaded(is_libcuda) {
                self.look_at_maps()?;
            }
            let next_look = self.now() + Duration::from_millis(100);
            let waited = self.wait(|state, now| {
                state.program_status.map(Some).or((now > next_look).then_some(None))
            });
            if let Some(status) = waited? {
                break status;
            }
        };
        match exit_code.map(Status::Code) {
            Some(expected) if expected != status => Err(mismatch(expected, status)),
            expected => Ok(Acted::Saw(expected.iter().map(ToString::to_string).collect())),
        }
    }

    fn program(&self) -> Flow<u32> {
        self.state.program.ok_or_else(|| mismatch("a program that was started", "none"))
    }

    /// cuda-gdb 12.4 stops on the host first, and then resumes by itself. 13.2 on driver 590
    /// stops in the kernel, and leaves the focus out of the record.
    fn attach(&mut self, side: Option<Side>) -> Flow<Acted> {
        self.command(&format!("-target-attach {}", self.program()?))?;
        let mut halt = self.wait(|state, now| {
            let has_settled = !state.is_running && now > state.last_record + ATTACH_GRACE;
            state.halt.take_if(|halt| {
                halt.focus.is_some()
                    || halt.has_device_frame
                    || side != Some(Side::Device)
                    || has_settled
            })
        })?;
        if halt.has_device_frame && halt.focus.is_none() {
            halt.focus = halt::focus(&self.query_focus()?);
        }
        Ok(Acted::Halted(without_cause(halt)))
    }

    pub fn query_focus(&mut self) -> Flow<Fields> {
        self.command("-cuda-focus-query kernel block thread")
    }

    fn interrupt(&mut self) -> Flow<Acted> {
        self.request(Request::Interrupt(self.program()?))?;
        let halt = self.wait(|state, _| state.halt.take())?;
        match halt.signal.as_deref() {
            Some("SIGINT") if halt.frame.is_some() => Ok(Acted::Halted(without_cause(halt))),
            _ => Err(mismatch("a stop by SIGINT", halt.describe())),
        }
    }

    fn serve(&mut self) -> Flow<Acted> {
        self.request(Request::Spawn(Role::Server, self.launch.server()))?;
        let port = self.wait(|state, _| state.server_port)?;
        self.command("-gdb-set sysroot /")?;
        self.command(&format!("-target-select remote 127.0.0.1:{port}"))?;
        self.wait(|state, _| state.halt.take()).map(|_| Acted::nothing())
    }

    /// A core gives no `*stopped`.
    fn open_core(&mut self, file: &str) -> Flow<Acted> {
        self.command(&console(&format!("target cudacore {file}")))?;
        let focus = halt::focus(&self.query_focus()?);
        let mut halt = StopEvent::read(&self.command("-stack-info-frame")?);
        halt.focus = focus;
        Ok(Acted::Halted(halt))
    }
}

enum Acted {
    Saw(Seen),
    Halted(StopEvent),
}

impl Acted {
    fn nothing() -> Self {
        Self::Saw(Vec::new())
    }
}

/// The debugger's own signals differ by release. A fault of the program's still counts.
fn without_cause(mut halt: StopEvent) -> StopEvent {
    halt.signal.take_if(|signal| ["SIGINT", "SIGURG", "SIGSTOP", "SIGTRAP"].contains(&&**signal));
    halt.reason.take_if(|reason| !reason.starts_with("exited"));
    halt
}

pub fn console(command: &str) -> String {
    format!("-interpreter-exec console {}", quote(command))
}

pub fn shorten(text: &str) -> String {
    console::truncate_str(text.trim(), 200, "...").into_owned()
}
