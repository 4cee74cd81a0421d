//! Asks cuda-gdb to do or to read something, and returns typed answers. It compares nothing, so a
//! caller that has no scenario can use it too.

use std::time::Duration;

use itertools::{Itertools, chain};
use warpcheck_core::mi::{self, Fields, quote};

use super::answer::{Focus, Row, Stop, Value, Variable, read_frame};
use super::connection::Connection;
use super::failure::{Failure, SessionResult};
use super::launch::SETUP_FAILED;
use super::program::OUTPUT_GRACE;
use super::state::State;
use super::{Ending, FailureKind, Launch, Limits};
use crate::agent::{DeviceCode, Request, Role, Status, Wire};
use crate::scenario::{Frame, Resume, Table};

/// How long a debugger that is back at its prompt may still take to report a stop.
const PROMPT_GRACE: Duration = Duration::from_millis(300);
/// How long an attach may stay stopped on the host before it goes on into the kernel.
const ATTACH_GRACE: Duration = Duration::from_secs(3);
/// How long the debugger may take to stop a program that kept a step waiting.
const INTERRUPT_LIMIT: Duration = Duration::from_secs(2);
/// How long the debugger may take over a question that is asked only to explain a failure.
const QUESTION_LIMIT: Duration = Duration::from_secs(2);
/// How long a program that still runs after the last step is watched for a signal.
const LAST_WATCH: Duration = Duration::from_millis(500);
/// What cuda-gdb says if it is built without Python, and what 12.4 says if there is none to load.
const NO_PYTHON: [&str; 2] = ["Python scripting is not supported", "Python integration disabled"];
/// The signals with which the releases of cuda-gdb stop a program as they attach to it.
const ATTACH_SIGNALS: [&str; 4] = ["SIGINT", "SIGURG", "SIGSTOP", "SIGTRAP"];

const FOCUS_QUERY: &str = "-cuda-focus-query kernel block thread";
const LIST_FRAMES: &str = "-stack-list-frames";

/// One cuda-gdb process. Its `connection` sets the deadlines, and must be closed at the end.
pub struct Debugger<'a> {
    pub connection: Connection<'a>,
    pub(super) launch: &'a Launch,
}

/// Controlling the program.
impl<'a> Debugger<'a> {
    pub fn new(wire: &'a mut dyn Wire, launch: &'a Launch, limits: Limits) -> Self {
        Self { connection: Connection::new(wire, limits), launch }
    }

    /// Starts cuda-gdb, and waits for its prompt.
    pub fn start(&mut self) -> SessionResult<()> {
        self.connection.request(Request::Spawn(Role::Debugger, self.launch.debugger()))?;
        self.connection.state.has_debugger = true;
        // A `setup` may change any file. So it runs in its own turn, and no debugger starts beside it.
        if let Some(next) = &self.launch.next
            && next.setup.is_none()
            && self.launch.setup.is_none()
        {
            self.connection.request(Request::Prepare(next.debugger()))?;
        }
        self.connection.wait(|state, _| (state.prompts > 0).then_some(())).map_err(|failure| {
            match failure.ending {
                Ending::Died(_, Status::Code(SETUP_FAILED)) if self.launch.setup.is_some() => {
                    self.setup_failure()
                }
                _ => failure,
            }
        })
    }

    fn setup_failure(&mut self) -> Box<Failure> {
        self.connection.wait_at_most(PROMPT_GRACE, |_| false).ok();
        let last_words = self.connection.state.messages.back().map_or("no message", String::as_str);
        Failure::mismatch(format!("the scenario's `setup` fail: {last_words}"))
            .of_kind(FailureKind::Aborted)
    }

    /// Sends an MI command whose result is not needed.
    pub fn execute(&mut self, command: &str) -> SessionResult<()> {
        self.connection.command(command).map(drop)
    }

    pub fn insert_breakpoint(
        &mut self,
        location: &str,
        condition: Option<&str>,
        temporary: bool,
        pending: bool,
    ) -> SessionResult<()> {
        self.set_breakpoint(location, condition, temporary, pending).map(drop)
    }

    /// Returns the breakpoint's number, if the debugger names one.
    pub(super) fn set_breakpoint(
        &mut self,
        location: &str,
        condition: Option<&str>,
        temporary: bool,
        pending: bool,
    ) -> SessionResult<Option<u32>> {
        let result = self.connection.command(&format!(
            "-break-insert {}{}{}{}{}",
            if temporary { "-t " } else { "" },
            if pending { "-f " } else { "" },
            condition.map(|text| format!("-c {} ", quote(text))).unwrap_or_default(),
            if location.starts_with('-') { "-- " } else { "" },
            quote(location),
        ))?;
        Ok(result.group("bkpt").and_then(|it| it.text("number")?.parse().ok()))
    }

    pub fn delete_breakpoints(&mut self) -> SessionResult<()> {
        self.execute("-break-delete")
    }

    /// Returns while the program runs. [`Self::wait_for_stop`] waits for it to stop.
    pub fn resume(&mut self, how: Resume) -> SessionResult<()> {
        self.execute(&format!("-exec-{how}"))
    }

    /// After some errors cuda-gdb returns to its prompt with no stop and no `^error`, and a client
    /// would wait for ever. The first prompt after `^running` is normal, so the second shows this.
    pub fn wait_for_stop(&mut self) -> SessionResult<Stop> {
        self.connection.wait(|state, now| {
            let is_idle = !state.is_running || state.prompts > 1;
            let gave_up = (is_idle && now > state.last_record + PROMPT_GRACE).then(|| {
                let error = state.last_error.as_deref().unwrap_or("it gave no reason");
                let seen = format!("cuda-gdb return to its prompt without a stop: {error}");
                Err(Failure::mismatch(seen).of_kind(FailureKind::LostStop))
            });
            let stop = state.stop.take();
            stop.map(|stop| Ok(Stop { last_output: state.output.last_lines().pop(), ..stop }))
                .or(gave_up)
        })?
    }

    /// Starts the program with no debugger.
    pub fn launch_program(&mut self) -> SessionResult<()> {
        self.connection.spawn_program(self.launch.program())
    }

    /// Waits for the launched program to end.
    pub fn wait_for_exit(&mut self) -> SessionResult<Status> {
        self.connection.poll_until_exit(Request::Maps)
    }

    /// Gives a program that is still running the time to stop or to end.
    pub fn watch_briefly(&mut self, runs_alone: bool) -> SessionResult<()> {
        let is_still =
            |state: &State| !state.is_running && (!runs_alone || state.program_status.is_some());
        self.connection.wait_at_most(LAST_WATCH, is_still).map(drop)
    }

    /// Whether the program has written the next text that its `Output` was told to look for. The
    /// wait lasts as long as the program runs; `runs_alone` says that no debugger controls it.
    pub fn wait_for_output(&mut self, runs_alone: bool) -> SessionResult<bool> {
        let mut stopped_at = None;
        let is_found = self.connection.wait(|state, now| {
            let is_running = state.is_running && state.prompts < 2
                || runs_alone && state.program_status.is_none();
            let is_over = !is_running && now > *stopped_at.get_or_insert(now) + OUTPUT_GRACE;
            if state.output.take_next() { Some(true) } else { is_over.then_some(false) }
        })?;
        if !is_found {
            self.connection.state.output.skip_next();
        }
        Ok(is_found)
    }

    /// With `to_device`, a first stop on the host is passed over: cuda-gdb 12.4 stops there, and
    /// then resumes into the kernel by itself. cuda-gdb 13.2 on driver 590 stops in the kernel but
    /// leaves the focus out of its record, so the focus is queried.
    pub fn attach(&mut self, to_device: bool) -> SessionResult<Stop> {
        self.execute(&format!("-target-attach {}", self.connection.program_pid()?))?;
        let mut stop = self.connection.wait(|state, now| {
            let stays = !state.is_running && now > state.last_record + ATTACH_GRACE;
            state.stop.take_if(|stop| {
                stop.focus.is_some() || stop.has_device_frame || !to_device || stays
            })
        })?;
        self.connection.state.claim_signal(&ATTACH_SIGNALS);
        if stop.has_device_frame && stop.focus.is_none() {
            stop.focus = self.focus()?;
        }
        Ok(stop.caused_by_us(&ATTACH_SIGNALS))
    }

    pub fn interrupt(&mut self) -> SessionResult<Stop> {
        if !self.connection.state.is_running {
            let failure = Failure::new(Ending::WrongStop, "that the program was not running");
            return Err(failure.of_kind(FailureKind::LostStop));
        }
        self.connection.request(Request::Interrupt(self.connection.program_pid()?))?;
        Ok(self.connection.wait(|state, _| state.stop.take())?.caused_by_us(&["SIGINT"]))
    }

    /// Stops a running program, and returns its innermost frame that has a source line, or else its
    /// innermost of all. `None` means that it is in a kernel or a CUDA call, or cannot be stopped.
    pub fn own_host_frame(&mut self) -> Option<Frame> {
        self.off_the_record(Self::interrupt_on_host)
    }

    /// For questions whose answers are no evidence of a failure's cause, such as those about that failure.
    pub(super) fn off_the_record<T>(&mut self, ask: impl FnOnce(&mut Self) -> T) -> T {
        let messages = self.connection.state.messages.clone();
        let answer = ask(self);
        self.connection.state.messages = messages;
        answer
    }

    fn interrupt_on_host(&mut self) -> Option<Frame> {
        let pid = self.connection.state.program_pid.filter(|_| self.connection.state.is_running)?;
        self.connection.begin_step("where the program is", Some(2 * INTERRUPT_LIMIT));
        self.connection.request(Request::Interrupt(pid)).ok()?;
        self.connection.wait_at_most(INTERRUPT_LIMIT, |state| state.stop.is_some()).ok()?;
        self.connection
            .state
            .stop
            .take()
            .filter(|stop| stop.signal.as_deref() == Some("SIGINT") && stop.focus.is_none())?;
        let stack = self.connection.command(LIST_FRAMES).ok()?;
        let is_cuda = |frame: &Fields| {
            frame.text("from").is_some_and(|library| library.contains("/libcuda"))
                || frame.text("arch") == Some("m68k")
        };
        let frames = stack.rows("stack").map(read_frame);
        frames.min_by_key(|frame| frame.at.is_none()).filter(|_| !stack.rows("stack").any(is_cuda))
    }

    /// If finding a stop's frame fails, GDB/MI leaves out both the frame and the error. Asking for
    /// the frame brings that error into the messages, where the diagnosis reads it.
    pub fn ask_why_no_frame(&mut self) {
        self.connection.begin_step("why the stop has no frame", Some(QUESTION_LIMIT));
        self.execute("-stack-info-frame").ok();
    }

    /// Brings a crash's backtrace into the transcript, from which a bug report takes it.
    pub fn record_stack(&mut self) {
        self.connection.begin_step("the stack of the crash", Some(QUESTION_LIMIT));
        self.off_the_record(|debugger| debugger.execute("-stack-list-frames 0 39").ok());
    }

    /// Starts the program under cuda-gdbserver, and connects to the server.
    pub fn serve(&mut self) -> SessionResult<()> {
        self.connection.request(Request::Spawn(Role::Server, self.launch.server()))?;
        let port = self.connection.wait(|state, _| state.server_port)?;
        self.execute("-gdb-set sysroot /")?;
        self.execute(&format!("-target-select remote 127.0.0.1:{port}"))?;
        self.connection.wait(|state, _| state.stop.take()).map(drop)
    }

    /// Opening a core dump gives no `*stopped` record, so the stop is put together from queries.
    pub fn open_core(&mut self, file: &str) -> SessionResult<Stop> {
        self.console(&format!("target cudacore {file}"))?;
        self.present_stop()
    }

    pub(super) fn present_stop(&mut self) -> SessionResult<Stop> {
        let focus = self.focus()?;
        Ok(Stop { focus, ..Stop::read(&self.connection.command("-stack-info-frame")?) })
    }
}

/// Reading a stopped program.
impl Debugger<'_> {
    /// `None` means that the focus is on the host.
    pub fn focus(&mut self) -> SessionResult<Option<Focus>> {
        Ok(Focus::read(&self.connection.command(FOCUS_QUERY)?))
    }

    /// Returns where the focus is afterwards. The result of the switch itself differs by release
    /// and by whether the focus moved, so it is ignored.
    pub fn switch_focus(&mut self, to: Focus) -> SessionResult<Option<Focus>> {
        self.connection.try_command(&focus_switch(to))?.ok();
        self.focus()
    }

    pub fn evaluate(&mut self, expression: &str) -> SessionResult<Value> {
        self.connection.try_command(&evaluation(expression)).map(value)
    }

    /// Moves the focus and reads `expressions` there, in one exchange. There are no values if the
    /// focus has not moved to that thread.
    pub fn evaluate_at(
        &mut self,
        to: Focus,
        expressions: &[&str],
    ) -> SessionResult<Option<Vec<Value>>> {
        let moves = [focus_switch(to), FOCUS_QUERY.into()];
        let commands = chain(moves, expressions.iter().copied().map(evaluation)).collect_vec();
        let mut results = self.connection.try_commands(&commands)?.into_iter();
        let focus = results.nth(1).and_then(|result| Focus::read(&result.ok()?));
        let has_moved = focus.is_some_and(|it| (it.block, it.thread) == (to.block, to.thread));
        Ok(has_moved.then(|| results.map(value).collect()))
    }

    /// The call stack, and each frame's values of its own expressions, in one exchange. It saves the
    /// time that each question and its answer would spend on the way.
    pub fn evaluate_in_frames(
        &mut self,
        by_level: &[Vec<&str>],
    ) -> SessionResult<(Vec<Frame>, Vec<Vec<Value>>)> {
        let mut commands = vec![LIST_FRAMES.to_owned()];
        for (level, expressions) in by_level.iter().enumerate() {
            commands.extend((level > 0).then(|| frame_selection(level)));
            commands.extend(expressions.iter().copied().map(evaluation));
        }
        commands.extend((by_level.len() > 1).then(|| frame_selection(0)));
        // A wrong pointer leads to a wild read, which a sound back end can refuse as an internal error.
        let mut results =
            self.off_the_record(|it| it.connection.try_commands(&commands))?.into_iter();
        let stack = results.next().expect("each command has a result").map_err(Failure::refusal)?;
        let of_frame = |(level, expressions): (usize, &Vec<_>)| {
            let refusal = if level > 0 { results.next().and_then(Result::err) } else { None };
            let own = results.by_ref().take(expressions.len());
            own.map(|result| value(refusal.clone().map_or(result, Err))).collect()
        };
        let values = by_level.iter().enumerate().map(of_frame).collect();
        Ok((read_stack(&stack), values))
    }

    /// The locals and arguments of the selected frame.
    pub fn variables(&mut self) -> SessionResult<Vec<Variable>> {
        let result = self.connection.command("-stack-list-variables --all-values")?;
        let variable = |fields: &Fields| {
            Some(Variable { name: fields.text("name")?.to_owned(), value: Value::read(fields) })
        };
        Ok(result.rows("variables").filter_map(variable).collect())
    }

    pub fn variable_names(&mut self) -> SessionResult<Vec<String>> {
        let result = self.connection.command("-stack-list-variables --no-values")?;
        Ok(result.rows("variables").filter_map(|one| one.text("name")).map(str::to_owned).collect())
    }

    /// `None` means that the debugger knows no such name.
    pub fn type_of(&mut self, name: &str) -> SessionResult<Option<String>> {
        let result = self.connection.try_command(&mi::console(&format!("whatis {name}")))?;
        Ok(result.ok().map(|_| std::mem::take(&mut self.connection.state.console)))
    }

    /// Fails as unsupported if the debugger says that it has no Python, and as a mismatch if the
    /// Python that it has does not work.
    pub fn require_python(&mut self) -> SessionResult<()> {
        let printed = match self.console("python print(6 * 7)") {
            Ok(text) if text.trim() == "42" => return Ok(()),
            Err(failure) if !failure.ending.is_responsive() => return Err(failure),
            printed => printed,
        };
        let mut messages = self.connection.state.messages.iter();
        if let Some(line) = messages.find(|line| NO_PYTHON.iter().any(|it| line.contains(it))) {
            let rule = format!("feature: it needs a debugger with Python ({})", line.trim());
            return Err(Failure::new(Ending::Unsupported(rule), line));
        }
        Err(Failure::mismatch(format!("`{}` for `python print(6 * 7)`", printed?.trim())))
    }

    /// The call stack, innermost frame first.
    pub fn frames(&mut self) -> SessionResult<Vec<Frame>> {
        Ok(read_stack(&self.connection.command(LIST_FRAMES)?))
    }

    pub fn select_frame(&mut self, level: usize) -> SessionResult<()> {
        self.execute(&frame_selection(level))
    }

    pub fn table(&mut self, table: Table) -> SessionResult<Vec<Row>> {
        let result = self.connection.command(&format!("-cuda-info-{table}"))?;
        let row = |row: &Fields| {
            row.texts().map(|(column, text)| (column.to_owned(), text.trim().to_owned())).collect()
        };
        Ok(result.groups().flat_map(|table| table.rows("body")).map(row).collect())
    }

    /// Runs a console command, and returns the text that it printed.
    pub fn console(&mut self, command: &str) -> SessionResult<String> {
        self.execute(&mi::console(command))?;
        Ok(std::mem::take(&mut self.connection.state.console))
    }

    /// The device code in the program's files, or why they cannot be read.
    pub fn device_code(&mut self) -> SessionResult<Result<DeviceCode, String>> {
        self.connection.request(Request::DeviceCode(self.launch.binaries()))?;
        self.connection.wait(|state, _| state.device_code.take())
    }
}

fn focus_switch(to: Focus) -> String {
    format!("-cuda-focus-switch {to}")
}

fn frame_selection(level: usize) -> String {
    format!("-stack-select-frame {level}")
}

fn read_stack(result: &Fields) -> Vec<Frame> {
    result.rows("stack").map(read_frame).collect()
}

fn evaluation(expression: &str) -> String {
    format!("-data-evaluate-expression {}", quote(expression))
}

fn value(result: Result<Fields, String>) -> Value {
    result.map_or_else(Value::Refused, |fields| Value::read(&fields))
}
