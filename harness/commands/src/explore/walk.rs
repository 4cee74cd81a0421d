//! One session with a generated program: a run with no debugger, and then a walk from probe to
//! probe under it.

use std::collections::BTreeMap;
use std::mem::take;

use itertools::Itertools;
use warpcheck_core::catalogue::Cause;
use warpcheck_core::model::{Explored, Fault, Moment, StepResult};
use warpcheck_core::support::{self, Result};
use warpcheck_session::agent::{Status, Wire};
use warpcheck_session::scenario::Resume;
use warpcheck_session::session::{
    self, Debugger, Ending, FailedCheck, Failure, FailureKind, Launch, Limits, Observation, Output,
    SessionResult, Stop,
};

use super::assigning::Assignment;
use super::examine::{Examiner, LOST_STOP, Standing};
use super::findings::Findings;
use super::judge;
use super::listing::{BREAK_ON_LAUNCH, Build, KERNEL, Listing, WARP};
use super::stepping::Stepper;
use super::tree::Session;
use super::truth::Truth;

pub use warpcheck_session::session::START;

const RUN_ALONE: &str = "run with no debugger";
const JUDGE: &str = "judge";
/// The checks whose failure lies with warpcheck's program, the compiler or the driver.
pub const NOT_THE_DEBUGGERS: [&str; 2] = [RUN_ALONE, JUDGE];
/// The line that a program prints last.
const END: &str = "end";
/// What the session is after, where no probe says more.
const GOAL: &str = "no error";

/// More stops than this at one probe cannot be put down to warps that had already trapped.
const LATE_STOPS: usize = 8;
/// A stop costs as much as some hundreds of reads, and on a shared GPU about one in a hundred hangs.
/// A new program finds more than a further probe does.
const MOST_PROBES: usize = 6;
/// The stop at which a session assigns, unless its last comes sooner. No truth holds after it.
const ASSIGNING_STOP: usize = 4;
/// The stop at which a session writes a core dump. The first is seldom within a call.
const DUMPED_STOP: usize = 2;

/// How many stops each probe gets, by its line. Probes are chosen by their statements, since the
/// reducer moves their lines.
fn planned_stops(listing: &Listing, truth: &Truth) -> BTreeMap<u32, usize> {
    let passes = truth.visits().map(|(thread, _, line)| (line, thread)).counts();
    let lines = passes.keys().map(|(line, _)| *line).unique();
    if let Some(question) = &listing.question {
        return lines.filter(|line| question.lines.contains(line)).map(|line| (line, 4)).collect();
    }
    // What follows a call is read from within the call as well. The other probes are ordered by a hash.
    let rank = |line: &u32| {
        let probe = &listing.probes[line];
        (probe.follows_call_of.is_some(), probe.statement.wrapping_mul(0x9e37_79b9), *line)
    };
    if listing.session() == Session::Stepping {
        // It starts in the first third of the first thread's way, so that there is room to step.
        let is_early = |visit: usize| truth.visit(0, 3 * visit).is_some();
        let early = truth.visits().filter(|(thread, visit, _)| *thread == 0 && is_early(*visit));
        return early
            .map(|(.., line)| line)
            .min_by_key(rank)
            .map(|line| (line, 1))
            .into_iter()
            .collect();
    }
    // A second stop is in a later turn of a loop or in a deeper call.
    let stops = |line: u32| {
        let is_repeated = passes.iter().any(|((at, _), count)| *at == line && *count > 1);
        1 + usize::from(is_repeated && listing.probes[&line].statement.is_multiple_of(3))
    };
    lines.sorted_by_key(rank).take(MOST_PROBES).map(|line| (line, stops(line))).collect()
}

struct Walk<'a, 'd> {
    debugger: &'a mut Debugger<'d>,
    listing: &'a Listing,
    file: &'a str,
    /// What is under way, which is the check that fails if the session breaks down.
    activity: &'static str,
    /// What is left to judge once the program has ended.
    assignments: Vec<Assignment>,
    dumped: Option<(Stop, Moment)>,
    /// The end of the program, once it has come as it should.
    last_stop: Option<Stop>,
}

/// Leaves no process behind, and fails only when it is interrupted.
pub fn walk(
    listing: &Listing,
    file: &str,
    wire: &mut dyn Wire,
    launch: &Launch,
    limits: Limits,
) -> Result<Observation> {
    let talk = |debugger: &mut Debugger, seen: &mut Observation| {
        let (assignments, dumped, last_stop, mut findings) = Default::default();
        let mut walk =
            Walk { debugger, listing, file, activity: START, assignments, dumped, last_stop };
        let result = walk.run(&mut findings);
        walk.record(findings, result, seen);
        Ok(())
    };
    let (_, mut seen) = session::converse(wire, (launch, limits), GOAL, talk)?;
    seen.explored.get_or_insert_with(Explored::default);
    Ok(seen)
}

fn failed_check(fault: &Fault) -> FailedCheck {
    let ending = match fault.kind {
        Cause::WrongValue => Ending::WrongValue,
        Cause::ValueUnavailable => Ending::ValueUnavailable,
        _ => Ending::WrongStop,
    };
    let is_lost = fault.signature == LOST_STOP;
    let kind = if is_lost { FailureKind::LostStop } else { FailureKind::WrongAnswer };
    let failure = Failure::new(ending, &fault.seen).of_kind(kind);
    FailedCheck::new(&fault.signature, &fault.expected, *failure)
}

impl Walk<'_, '_> {
    /// Adds the faults to `seen`, the mildest last, and then the failure that ended the walk early.
    fn record(self, findings: Findings, result: SessionResult<()>, seen: &mut Observation) {
        let seconds = support::seconds(self.debugger.connection.now());
        seen.steps.push(StepResult { step: "explore".into(), seconds, failure: None });
        let mut explored = findings.explored;
        explored.faults.sort_by_key(|fault| fault.kind == Cause::ValueUnavailable);
        for fault in &explored.faults {
            let place = fault.place(self.listing.build != Build::Host);
            seen.add_failure(&place, 0.0, failed_check(fault));
        }
        if let Err(failure) = result {
            explored.unfinished = findings.approach;
            seen.add_failure(self.activity, 0.0, FailedCheck::new(self.activity, GOAL, *failure));
        }
        (seen.explored, seen.last_stop) = (Some(explored), self.last_stop);
    }

    fn run(&mut self, findings: &mut Findings) -> SessionResult<()> {
        let truth = self.run_alone().map_err(|failure| match failure.ending {
            Ending::Disturbed(_) => failure,
            _ => Failure::mismatch(failure.seen).of_kind(FailureKind::ProgramFailed),
        })?;
        let mut examiner = Examiner { listing: self.listing, truth: &truth, findings };
        let planned = planned_stops(self.listing, &truth);
        let mut lines = self.enter_kernel(planned.keys().copied())?;
        // A candidate that no longer gets to its probe has simply lost its fault.
        let has_lost_probe = self.listing.question.is_some() && lines.is_empty();
        // One stop can stand for several warps, so only with one warp must every probe be reported.
        let has_one_warp = self.listing.blocks == 1 && self.listing.threads <= WARP;
        let reports_all = match self.listing.build {
            Build::Debug => has_one_warp,
            build => build == Build::Host,
        };
        let mut stops = BTreeMap::<u32, usize>::new();
        while self.last_stop.is_none() {
            self.begin("continue");
            self.debugger.resume(Resume::Continue)?;
            let stop = self.debugger.wait_for_stop()?;
            if stop.exit_code == Some(0) {
                self.last_stop = Some(stop);
                break;
            }
            let hit = stop.breakpoint.and_then(|number| Some((number, *lines.get(&number)?)));
            // A warp may have trapped on a breakpoint just before that was deleted.
            let is_trap = stop.signal.as_deref().is_none_or(|signal| signal == "SIGTRAP");
            let place = stop.frame.as_ref().and_then(judge::line_of);
            let is_deleted = |line: &u32| !lines.values().contains(line);
            let deleted = place.filter(is_deleted).and_then(|it| stops.get_mut(&it));
            if let Some(count) = deleted.filter(|count| **count < LATE_STOPS)
                && hit.is_none()
                && is_trap
            {
                *count += 1;
                continue;
            }
            let (number, line) = hit.ok_or_else(|| self.wrong_stop(&stop))?;
            self.begin("read");
            let standing = examiner.stop(self.debugger, &stop, line)?;
            let count = stops.entry(line).or_default();
            *count += 1;
            if *count == planned[&line] || examiner.has_answer() {
                self.debugger.execute(&format!("-break-delete {number}"))?;
                lines.remove(&number);
            }
            let is_reached = |wanted: usize| {
                stops.values().sum::<usize>() >= wanted
                    || lines.is_empty()
                    || self.listing.question.is_some()
            };
            match self.listing.session() {
                Session::CoreDump if self.dumped.is_none() && is_reached(DUMPED_STOP) => {
                    self.dump(&mut examiner, stop, &standing)?;
                }
                session @ (Session::Stepping | Session::Assigning)
                    if session == Session::Stepping || is_reached(ASSIGNING_STOP) =>
                {
                    self.debugger.delete_breakpoints()?;
                    stops.extend(take(&mut lines).into_values().map(|line| (line, 0)));
                    self.leave_probes(&mut examiner, &standing)?;
                }
                _ => {}
            }
        }
        let is_lost = |line: &u32| !stops.contains_key(line) && (reports_all || stops.is_empty());
        let lost = lines.into_values().filter(is_lost).collect_vec();
        if let Some((thread, visit, line)) = truth.visits().find(|(.., line)| lost.contains(line)) {
            examiner.note_lost_stop(thread, visit, line);
        }
        self.compare_output(&mut examiner)?;
        if let Some((stop, at)) = self.dumped.take() {
            self.begin("core dump");
            examiner.read_core_dump(self.debugger, &stop, &at)?;
        }
        self.activity = JUDGE;
        match examiner.is_empty_handed() && !has_lost_probe {
            true => Err(Failure::mismatch("nothing that could be judged")),
            false => Ok(()),
        }
    }

    fn dump(
        &mut self,
        examiner: &mut Examiner,
        stop: Stop,
        standing: &[Standing],
    ) -> SessionResult<()> {
        let Some(Standing { at, .. }) = standing.first() else { return Ok(()) };
        self.begin("gcore");
        self.dumped = examiner.write_core_dump(self.debugger, at)?.then(|| (stop, at.clone()));
        Ok(())
    }

    /// Steps or assigns, from the session's last stop at a breakpoint.
    fn leave_probes(
        &mut self,
        examiner: &mut Examiner,
        standing: &[Standing],
    ) -> SessionResult<()> {
        if self.listing.session() == Session::Assigning {
            self.begin("assignment");
            self.assignments = examiner.assign(self.debugger, standing)?;
            return Ok(());
        }
        let mut stepper = Stepper { examiner, activity: &mut self.activity };
        self.last_stop = stepper.run(self.debugger, standing)?;
        examiner.findings.approach = None;
        Ok(())
    }

    fn wrong_stop(&self, stop: &Stop) -> Box<Failure> {
        Failure::wrong_stop(stop, self.listing.build != Build::Host)
    }

    fn begin(&mut self, activity: &'static str) {
        self.activity = activity;
        self.debugger.connection.begin_step(activity, None);
    }

    fn run_alone(&mut self) -> SessionResult<Truth> {
        self.begin(RUN_ALONE);
        self.debugger.connection.state.output = Output::kept_until(END);
        self.debugger.launch_program()?;
        match self.debugger.wait_for_exit()? {
            Status::Code(0) => {}
            status => return Err(Failure::mismatch(format!("the program's end, with {status}"))),
        }
        let truth = self.read_output()?.map_err(Failure::mismatch);
        self.debugger.connection.state.program_status = None;
        truth
    }

    fn read_output(&mut self) -> SessionResult<Result<Truth, String>> {
        let has_ended = self.debugger.wait_for_output(false)?;
        let output = &mut self.debugger.connection.state.output;
        let lines = take(&mut output.kept).unwrap_or_default();
        *output = Output::kept_until(END);
        Ok(if has_ended { Truth::read(self.listing, &lines) } else { Err("no last line".into()) })
    }

    fn compare_output(&mut self, examiner: &mut Examiner) -> SessionResult<()> {
        self.begin("output");
        let output = self.read_output()?.map_err(Failure::mismatch)?;
        match self.assignments.as_slice() {
            made @ [_, ..] => examiner.judge_assignments(made, &output),
            _ if output == *examiner.truth => {}
            _ => return Err(Failure::mismatch("other output than with no debugger")),
        }
        Ok(())
    }

    /// Returns the line of each breakpoint, by its number. Until the kernel is loaded, a breakpoint
    /// on one of its lines would move to the host's code.
    fn enter_kernel(
        &mut self,
        probes: impl Iterator<Item = u32>,
    ) -> SessionResult<BTreeMap<u32, u32>> {
        self.begin("run to the kernel");
        let stops_on_launch = self.listing.stops_on_launch();
        if stops_on_launch {
            self.debugger.console(&format!("set {BREAK_ON_LAUNCH} application"))?;
        } else {
            self.debugger.insert_breakpoint(KERNEL, None, false, false)?;
        }
        self.debugger.resume(Resume::Run)?;
        let stop = self.debugger.wait_for_stop()?;
        let is_on_its_side = stop.focus.is_some() != (self.listing.build == Build::Host);
        let is_asked_for = stop.breakpoint.is_some() || stops_on_launch && stop.signal.is_none();
        let Some(entry) = stop.frame.as_ref().filter(|_| is_on_its_side && is_asked_for) else {
            return Err(self.wrong_stop(&stop));
        };
        self.begin("break");
        if stops_on_launch {
            self.debugger.console(&format!("set {BREAK_ON_LAUNCH} none"))?;
        } else {
            self.debugger.delete_breakpoints()?;
        }
        let mut lines = BTreeMap::new();
        // A breakpoint where the program already stands is passed over.
        for line in probes.filter(|line| judge::line_of(entry) != Some(*line)) {
            let command = format!("-break-insert {}:{line}", self.file);
            let result = self.debugger.connection.command(&command)?;
            let number = result.group("bkpt").and_then(|it| it.text("number")?.parse().ok());
            lines.insert(
                number.ok_or_else(|| Failure::mismatch("a breakpoint with no number"))?,
                line,
            );
        }
        Ok(lines)
    }
}
