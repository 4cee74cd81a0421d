//! Leads one thread through its kernel, and has each stop read.

use std::collections::BTreeSet;
use std::time::Duration;

use itertools::{Itertools, chain};
use warpcheck_core::mi::quote;
use warpcheck_core::support;
use warpcheck_session::agent::Request;
use warpcheck_session::scenario::{Coordinates, Resume};
use warpcheck_session::session::{self, Debugger, Failure, Focus, SessionResult};

use super::core_dumps::CoreDumps;
use super::lines::{LineTable, function_starts, hexadecimal};
use super::reader::Reader;
use super::record::{Arrival, End, Stop, Thread};
use super::route::{self, Move};

const MOST_STOPS: usize = 2000;
/// With more lines than these, neither all of their breakpoints nor all of their code is worth its time.
const MOST_LINES: usize = 4000;
/// How long the program may run before it is interrupted, and how long that may take.
const PATIENCE: Duration = Duration::from_secs(5);
/// How many of the lines after a loop get a breakpoint. The first may still be in the loop.
const LINES_AFTER_LOOP: usize = 4;
const WARP: u64 = 32;

pub struct Tracer<'a, 'd> {
    debugger: &'a mut Debugger<'d>,
    reader: &'a mut Reader,
    /// The thread that is followed. Host code has none.
    focus: Option<Focus>,
    lines: LineTable,
    breaks_on_lines: bool,
    are_breakpoints_enabled: bool,
    /// The addresses that have a breakpoint for this thread alone.
    awaited: BTreeSet<u64>,
    /// Whether the thread still stands at the trace's last stop.
    is_at_last_stop: bool,
    /// How long the program may run before it is interrupted.
    patience: Duration,
}

/// What has become of the thread after a resume.
enum Progress {
    Stopped,
    /// It is somewhere between two lines.
    UnderWay,
    Over(End),
}

fn thread_of(focus: Option<Focus>) -> Thread {
    focus.map(|it| Thread { block: it.block.0, thread: it.thread.0 }).unwrap_or_default()
}

impl<'a, 'd> Tracer<'a, 'd> {
    /// The program stands at the start of its kernel, with this `focus`.
    pub fn new(
        debugger: &'a mut Debugger<'d>,
        reader: &'a mut Reader,
        focus: Option<Focus>,
    ) -> Self {
        Self {
            debugger,
            reader,
            focus,
            lines: LineTable::default(),
            breaks_on_lines: false,
            are_breakpoints_enabled: true,
            awaited: BTreeSet::new(),
            is_at_last_stop: false,
            patience: PATIENCE,
        }
    }

    pub fn run(&mut self, time: Duration, mut cores: CoreDumps) -> SessionResult<()> {
        let threads = self.begin()?;
        if self.focus.is_some() {
            cores.allow(threads.div_ceil(WARP), time);
        }
        let start = self.debugger.connection.now();
        let end = loop {
            let spent = self.debugger.connection.now() - start - cores.time_taken;
            self.reader.trace.seconds = support::seconds(spent);
            let left = time.saturating_sub(spent + cores.time_taken);
            // A session that outlasts the run's time limit is lost whole.
            self.patience = PATIENCE.min(left.max(time / 5));
            if left.is_zero() || self.reader.trace.stops.len() >= MOST_STOPS {
                break self.leave_calls()?;
            }
            let progress = match route::next(&self.reader.trace, self.breaks_on_lines) {
                Move::Step if self.is_at_last_stop => self.step()?,
                Move::RunPast(address) => self.run_past(address)?,
                _ if self.breaks_on_lines => self.run_to(&[])?,
                _ => self.run_past(self.address_of_last_stop())?,
            };
            match progress {
                Progress::Stopped => cores.write_if_due(self.debugger, &self.reader.trace)?,
                Progress::UnderWay => {}
                Progress::Over(end) => break end,
            }
        };
        if end != End::NoStop && !self.debugger.connection.state.is_running {
            cores.read(self.debugger, self.reader)?;
        }
        self.reader.trace.end = end;
        Ok(())
    }

    /// Chooses the thread, and reads its first stop. Returns how many threads the launch has.
    fn begin(&mut self) -> SessionResult<u64> {
        self.debugger.connection.begin_step("prepare to step", None);
        self.debugger.delete_breakpoints()?;
        for setting in
            ["breakpoint always-inserted on", "print elements 64", "print frame-arguments none"]
        {
            self.debugger.console(&format!("set {setting}"))?;
        }
        self.reader.trace.is_on_device = self.focus.is_some();
        let mut threads = 1_u64;
        if let Some(stopped) = self.focus {
            self.debugger.console("set cuda break_on_launch none")?;
            // The cache gives a dead variable its last value, and GDB/MI does not mark that. A core
            // dump or another debugger would then seem to have lost the variable.
            self.debugger.console("set cuda ptx_cache off")?;
            self.focus = Some(self.choose_thread(stopped)?);
            for dimension in ["gridDim", "blockDim"].iter().cartesian_product(["x", "y", "z"]) {
                let size = self.debugger.evaluate(&format!("{}.{}", dimension.0, dimension.1))?;
                let size =
                    if let session::Value::Printed(it) = size { it.parse().ok() } else { None };
                threads = size.map_or(u64::MAX, |size| threads.saturating_mul(size));
            }
        }
        let address = self.address()?.unwrap_or_default();
        self.lines = LineTable::ask(self.debugger, address)?;
        if self.lines.len() <= MOST_LINES {
            // By default each function that a step enters costs a run of cuobjdump.
            self.debugger.connection.try_command("-gdb-set cuda disassemble_per file")?.ok();
            if threads <= WARP {
                self.break_on_lines()?;
            }
        }
        match self.record(Arrival::Run)? {
            true => Ok(threads),
            false => Err(Failure::mismatch("a stack that is too deep to read")),
        }
    }

    /// In thread 0 most indices are 0, and a focus that falls back to it would go unnoticed. The
    /// first block is the one that every run has at hand.
    fn choose_thread(&mut self, stopped: Focus) -> SessionResult<Focus> {
        let (first, second) = (Coordinates::default(), Coordinates([1, 0, 0]));
        for (block, thread) in [(first, second), (first, first), (stopped.block, stopped.thread)] {
            let wanted = Focus { block, thread, ..stopped };
            if self.debugger.evaluate_at(wanted, &[])?.is_some() {
                return Ok(wanted);
            }
        }
        Err(Failure::mismatch(format!("no way back to {stopped}")))
    }

    /// A function's first instruction gets no breakpoint, since its arguments are not in place there.
    fn break_on_lines(&mut self) -> SessionResult<()> {
        let starts = self.lines.starts_after(0).collect_vec();
        let functions = function_starts(self.debugger, &starts)?;
        let inner =
            starts.iter().zip(functions).filter(|(own, start)| start.is_some_and(|it| it != **own));
        let commands = inner.map(|(address, _)| format!("-break-insert -t *{address:#x}"));
        let answers = self.debugger.connection.try_commands(&commands.collect_vec())?;
        self.breaks_on_lines = !answers.is_empty() && answers.iter().all(Result::is_ok);
        if self.breaks_on_lines { Ok(()) } else { self.debugger.delete_breakpoints() }
    }

    fn address_of_last_stop(&self) -> u64 {
        self.reader.trace.innermost(self.reader.trace.stops.len() - 1).address
    }

    fn return_addresses(&self) -> Vec<u64> {
        route::return_addresses(&self.reader.trace, self.reader.trace.stops.len() - 1)
    }

    /// Returns whether the stop could be read.
    fn record(&mut self, arrival: Arrival) -> SessionResult<bool> {
        let Some(stack) = self.reader.stack(self.debugger)? else { return Ok(false) };
        let registers = self.focus.map(|_| self.reader.registers(self.debugger)).transpose()?;
        let (thread, registers) = (thread_of(self.focus), registers.unwrap_or_default());
        self.reader.trace.stops.push(Stop { thread, arrival, stack, registers });
        self.is_at_last_stop = true;
        Ok(true)
    }

    /// A breakpoint would end a step that goes too far, and so hide the fault.
    fn step(&mut self) -> SessionResult<Progress> {
        self.debugger.connection.begin_step("step", None);
        if self.breaks_on_lines {
            self.enable_breakpoints(false)?;
        } else if !std::mem::take(&mut self.awaited).is_empty() {
            self.debugger.delete_breakpoints()?;
        }
        let due = self.lines.due(self.debugger, self.address_of_last_stop())?;
        self.resume(Resume::Step, due)
    }

    fn enable_breakpoints(&mut self, enables: bool) -> SessionResult<()> {
        if std::mem::replace(&mut self.are_breakpoints_enabled, enables) == enables {
            return Ok(());
        }
        self.debugger.execute(if enables { "-break-enable" } else { "-break-disable" })
    }

    fn run_past(&mut self, address: u64) -> SessionResult<Progress> {
        let later = self.lines.starts_after(address).take(LINES_AFTER_LOOP).collect_vec();
        // A return address may already lie past its function's end.
        let asked = chain([address - 1], later.clone()).collect_vec();
        let functions = function_starts(self.debugger, &asked)?;
        let own = later.into_iter().zip(&functions[1..]).filter(|(_, it)| **it == functions[0]);
        self.run_to(&own.map(|(address, _)| address).collect_vec())
    }

    /// The thread also stops wherever one of its calls returns. That shows what the caller's
    /// variables really held, and no call can be mistaken for a later one from the same place.
    fn run_to(&mut self, addresses: &[u64]) -> SessionResult<Progress> {
        self.debugger.connection.begin_step("run on", None);
        self.enable_breakpoints(true)?;
        let condition = self.focus.map(|Focus { block, thread, .. }| {
            let terms =
                [("threadIdx", thread), ("blockIdx", block)].into_iter().flat_map(|(name, at)| {
                    "xyz"
                        .chars()
                        .zip(at.0)
                        .map(move |(axis, index)| format!("{name}.{axis} == {index}"))
                });
            format!("-c {} ", quote(&terms.collect_vec().join(" && ")))
        });
        for address in chain(self.return_addresses(), addresses.iter().copied()) {
            if self.awaited.insert(address) {
                let condition = condition.as_deref().unwrap_or_default();
                self.debugger.execute(&format!("-break-insert -t {condition}*{address:#x}"))?;
            }
        }
        self.resume(Resume::Continue, None)
    }

    /// Runs out of the calls that are still open, for the sake of their callers' true values.
    fn leave_calls(&mut self) -> SessionResult<End> {
        self.debugger.delete_breakpoints()?;
        (self.breaks_on_lines, self.awaited) = Default::default();
        let end = self.debugger.connection.now() + self.patience;
        while !self.return_addresses().is_empty() && self.debugger.connection.now() < end {
            match self.run_to(&[])? {
                Progress::Stopped => {}
                Progress::Over(End::NoStop) => return Ok(End::NoStop),
                _ => break,
            }
        }
        Ok(End::Limit)
    }

    fn resume(&mut self, how: Resume, due: Option<u64>) -> SessionResult<Progress> {
        self.is_at_last_stop = false;
        self.debugger.resume(how)?;
        let connection = &mut self.debugger.connection;
        if !connection.wait_at_most(self.patience, |it| !it.is_running || it.prompts > 1)? {
            // An interrupt in a step has crashed cuda-gdb 12.9, so none is risked for the time limit.
            if how == Resume::Step && self.patience < PATIENCE {
                return Ok(Progress::Over(End::Limit));
            } else if !self.interrupt()? {
                return Ok(Progress::Over(End::NoStop));
            }
        }
        let stop = self.debugger.wait_for_stop()?;
        // A warp may have trapped on a breakpoint just before that was deleted.
        let is_trap = stop.signal.as_deref() == Some("SIGTRAP");
        let is_interrupted = stop.signal.is_some() && !is_trap;
        let is_exception = stop.signal.as_ref().is_some_and(|it| it.starts_with("CUDA_EXCEPTION"));
        if is_exception || stop.is_host_crash() {
            return Ok(Progress::Over(End::ProgramFailed(stop.to_string())));
        }
        let gone = Progress::Over(if due.is_some() { End::StopLost } else { End::ThreadEnded });
        if stop.has_exited() {
            return Ok(gone);
        }
        let reported = self.address()?;
        let own = if stop.focus == self.focus { reported } else { self.refocus()? };
        let is_there =
            own.is_some() && own == reported && stop.focus.is_some() == self.focus.is_some();
        let arrival = match how {
            _ if is_interrupted => return Ok(own.map_or(gone, |_| Progress::UnderWay)),
            _ if !is_there && !self.adopt(&stop, own.is_none())? => {
                return Ok(own.map_or(gone, |_| Progress::UnderWay));
            }
            Resume::Step if is_there && !is_trap => {
                let moved_to = (stop.focus != self.focus).then(|| thread_of(stop.focus));
                Arrival::Step { due, moved_to }
            }
            _ => Arrival::Run,
        };
        if how == Resume::Continue {
            self.awaited.retain(|address| Some(*address) != reported);
        }
        Ok(match self.record(arrival)? {
            true if self.has_left_function() => Progress::Over(End::ThreadEnded),
            true => Progress::Stopped,
            false => Progress::UnderWay,
        })
    }

    /// Host code has no thread that ends. It is followed until its first function returns.
    fn has_left_function(&self) -> bool {
        let stops = &self.reader.trace.stops;
        self.focus.is_none() && stops.last().is_some_and(|it| it.stack.len() < stops[0].stack.len())
    }

    /// A line may hold a long loop or wait for other warps, and after the kernel's end the program
    /// may work on for hours. Returns whether it has stopped.
    fn interrupt(&mut self) -> SessionResult<bool> {
        let connection = &mut self.debugger.connection;
        let Some(program) = connection.state.program_pid else { return Ok(false) };
        connection.request(Request::Interrupt(program))?;
        connection.wait_at_most(PATIENCE, |state| !state.is_running)
    }

    fn address(&mut self) -> SessionResult<Option<u64>> {
        let answer = self.debugger.connection.try_command("-stack-info-frame")?.unwrap_or_default();
        Ok(answer.group("frame").and_then(|frame| hexadecimal(frame.text("addr")?)))
    }

    /// Returns the thread's address, unless it has ended.
    fn refocus(&mut self) -> SessionResult<Option<u64>> {
        let Some(own) = self.focus else { return Ok(None) };
        if self.debugger.switch_focus(own)? == Some(own) { self.address() } else { Ok(None) }
    }

    /// Goes on in the thread that has stopped, if that has work where the own one has none, as in
    /// `if (threadIdx.x == 0)`. The own one must have no open call, whose end would be missed.
    fn adopt(&mut self, stop: &session::Stop, has_ended: bool) -> SessionResult<bool> {
        let (Some(own), Some(other)) = (self.focus, stop.focus) else { return Ok(false) };
        let is_neighbour = other == Focus { thread: Coordinates::default(), ..own };
        let is_worth_it =
            has_ended && is_neighbour || self.breaks_on_lines && stop.breakpoint.is_some();
        if !is_worth_it || other.kernel != own.kernel || !self.return_addresses().is_empty() {
            return Ok(false);
        }
        (self.focus, self.awaited) = (Some(other), BTreeSet::new());
        Ok(self.refocus()?.is_some())
    }
}
