//! Reads the threads at one stop, and keeps the verdicts of a session.

use itertools::{Itertools, izip};
use warpcheck_core::catalogue::Cause;
use warpcheck_core::model::{Explored, Fault, Moment};
use warpcheck_session::scenario::{Coordinates, Frame};
use warpcheck_session::session::{Debugger, Failure, Focus, SessionResult, Stop, Value};

use super::judge::{self, Verdict};
use super::listing::{Build, Listing, WARP};
use super::signature;
use super::truth::{TrueFrame, Truth};

/// How many threads of the other warps are read at a stop, beside all of the warp that stopped.
const FAR_LANES: usize = 16;
/// The expression for the number of the thread that a `host` build is working on.
const OWN_THREAD: &str = "blockIdx.x * blockDim.x + threadIdx.x";
/// The signature of a probe that ran, and was never reported.
pub const LOST_STOP: &str = "lost stop";

pub struct Examiner<'a> {
    listing: &'a Listing,
    pub explored: Explored,
    /// How many threads were in the right place.
    right_stops: usize,
}

impl<'a> Examiner<'a> {
    pub fn new(listing: &'a Listing) -> Self {
        Self { listing, explored: Explored::default(), right_stops: 0 }
    }

    /// Whether the fault that the reducer asks about has shown.
    pub fn has_answer(&self) -> bool {
        let mut seen = self.explored.faults.iter().map(|fault| &fault.signature);
        self.listing.question.as_ref().is_some_and(|question| seen.contains(&question.signature))
    }

    /// Whether nothing has had a verdict.
    pub fn is_empty_handed(&self) -> bool {
        let has_values = !self.explored.values.is_empty() || self.listing.build == Build::Lines;
        self.explored.faults.is_empty() && !(has_values && self.right_stops > 0)
    }

    /// Judges the thread that stopped at `line`, and the others that stand at the same address.
    pub fn stop(
        &mut self,
        debugger: &mut Debugger,
        truth: &Truth,
        stop: &Stop,
        line: u32,
    ) -> SessionResult<()> {
        let threads = self.listing.threads;
        let stopped = match (stop.focus, self.listing.build) {
            (Some(focus), _) => focus.block.0[0] * threads + focus.thread.0[0],
            (None, Build::Host) => number(OWN_THREAD, &debugger.evaluate(OWN_THREAD)?)?,
            (None, _) => return Err(Failure::wrong_stop(stop, true)),
        };
        if self.listing.build == Build::Lines {
            self.optimised_stack(&debugger.frames()?, truth, stopped, line);
            return Ok(());
        }
        let (address, visit) = (debugger.evaluate("$pc")?, debugger.evaluate(&visits_of(stopped))?);
        let visit = number(&visits_of(stopped), &visit)?;
        self.thread(debugger, truth, self.moment(stopped, visit as usize, line), true)?;
        let Some(focus) = stop.focus else { return Ok(()) };
        if !address.is_available() {
            return Err(unreadable("$pc", &address));
        }
        for thread in self.neighbours(truth, stopped, line) {
            if self.has_answer() {
                break;
            }
            let along_x = |x| Coordinates([x, 0, 0]);
            let to = Focus {
                kernel: None,
                block: along_x(thread / threads),
                thread: along_x(thread % threads),
            };
            if let Some([own_address, visit]) =
                debugger.evaluate_at(to, &["$pc", &visits_of(thread)])?.as_deref()
                && *own_address == address
            {
                let visit = number(&visits_of(thread), visit)?;
                self.thread(debugger, truth, self.moment(thread, visit as usize, line), false)?;
            }
        }
        // A debugger steps over the breakpoint with the thread that has the focus.
        debugger.switch_focus(focus).map(drop)
    }

    /// The threads that may stand where `stopped` does. Those of its own warp are the likeliest to.
    fn neighbours(&self, truth: &Truth, stopped: u32, line: u32) -> Vec<u32> {
        let warp =
            |thread: u32| (thread / self.listing.threads, thread % self.listing.threads / WARP);
        let visitors = truth.visits().filter(|(thread, _, at)| *at == line && *thread != stopped);
        let (mut near, far): (Vec<_>, Vec<_>) =
            visitors.map(|(thread, ..)| thread).dedup().partition(|it| warp(*it) == warp(stopped));
        // A fault may show in one lane only, and the reducer has to meet it again.
        let stride =
            if self.listing.question.is_some() { 1 } else { far.len().div_ceil(FAR_LANES).max(1) };
        near.extend(far.into_iter().skip(line as usize % stride).step_by(stride));
        near
    }

    /// Only a thread that `has_stopped` is known to be at the probe, so only its place is judged.
    fn thread(
        &mut self,
        debugger: &mut Debugger,
        truth: &Truth,
        at: Moment,
        has_stopped: bool,
    ) -> SessionResult<()> {
        let stack =
            truth.stack(self.listing, at.block * self.listing.threads + at.thread, at.visit);
        if stack.first().map(|frame| frame.line) != Some(at.line) {
            if has_stopped {
                let next = stack
                    .first()
                    .map_or("no more stops".into(), |it| format!("a stop at line {}", it.line));
                let seen = format!("one at line {}", at.line);
                self.note_stop("wrong thread", at, next, seen);
            }
            return Ok(());
        }
        let at = Moment { stack: stack.iter().map(|frame| frame.line).collect(), ..at };
        let asked = stack
            .iter()
            .map(|frame| frame.probe.values.iter().map(|it| it.expression.as_str()).collect());
        let (frames, answers) = debugger.evaluate_in_frames(&asked.collect_vec())?;
        let right = judge::right_frames(&stack, &frames);
        let has_more = frames.len() > stack.len() && self.listing.build != Build::Host;
        let is_whole = right == stack.len() && !has_more;
        if is_whole {
            self.right_stops += 1;
        } else if has_stopped || right > 0 {
            self.note_stop(
                signature::of_stack(&stack[..right]),
                at.clone(),
                judge::describe(&stack),
                frames.iter().join(", "),
            );
        }
        // A caller's values depend on the unwinding, whose fault has been noted already.
        let readable = if is_whole { right } else { right.min(1) };
        for (frame, answers) in answers.into_iter().enumerate().take(readable) {
            self.frame(&stack, &Moment { frame, ..at.clone() }, answers);
        }
        Ok(())
    }

    fn frame(&mut self, stack: &[TrueFrame], at: &Moment, answers: Vec<Value>) {
        let frame = &stack[at.frame];
        for (probed, truth, seen) in izip!(&frame.probe.values, frame.values, answers) {
            let Some(verdict) = judge::value(probed.scalar, truth, &seen) else { continue };
            let tally = self.explored.values.entry(probed.kind.clone()).or_default();
            let (count, kind) = match verdict {
                Verdict::Right => (&mut tally.right, None),
                Verdict::Unavailable => (&mut tally.unavailable, Some(Cause::ValueUnavailable)),
                Verdict::Wrong => (&mut tally.wrong, Some(Cause::WrongValue)),
            };
            *count += 1;
            let Some(kind) = kind else { continue };
            let seen = text_of(&seen).to_owned();
            self.note(Fault {
                signature: signature::of_value(verdict, probed, &seen, &stack[..at.frame]),
                kind,
                at: at.clone(),
                expression: Some(probed.expression.clone()),
                wrong_lines: Vec::new(),
                expected: judge::as_printed(probed.scalar, truth),
                seen,
            });
        }
    }

    /// Optimised code may run a part of a line early, and a debugger may leave out inlined frames.
    /// So a caller is wrong only if its line is on no thread's way to the probe.
    fn optimised_stack(&mut self, frames: &[Frame], truth: &Truth, thread: u32, line: u32) {
        let visits = truth.visits().filter(|(.., at)| *at == line);
        let stacks = visits.flat_map(|(thread, visit, _)| truth.stack(self.listing, thread, visit));
        let on_the_way = stacks.map(|frame| frame.line).unique().collect_vec();
        let lines = frames.iter().filter_map(judge::line_of);
        let wrong_lines = lines.filter(|it| !on_the_way.contains(it)).unique().collect_vec();
        if frames.first().and_then(judge::line_of) != Some(line) {
            return;
        }
        match truth.visits().find(|(own, _, at)| (*own, *at) == (thread, line)) {
            Some((_, visit, _)) if !wrong_lines.is_empty() => {
                let at = self.moment(thread, visit, line);
                let expected = format!("only the lines {}", on_the_way.iter().join(", "));
                let fault =
                    wrong_stop("wrong optimised stack", at, expected, frames.iter().join(", "));
                self.note(Fault { wrong_lines, ..fault });
            }
            Some(_) => self.right_stops += 1,
            None => {}
        }
    }

    pub fn note_lost_stop(&mut self, thread: u32, visit: usize, line: u32) {
        let at = self.moment(thread, visit, line);
        self.note_stop(LOST_STOP, at, "a stop".into(), "none before the program ended".into());
    }

    fn moment(&self, thread: u32, visit: usize, line: u32) -> Moment {
        let (block, thread) = (thread / self.listing.threads, thread % self.listing.threads);
        Moment { line, block, thread, visit, frame: 0, stack: Vec::new() }
    }

    fn note_stop(&mut self, signature: &str, at: Moment, expected: String, seen: String) {
        self.note(wrong_stop(signature, at, expected, seen));
    }

    /// Keeps the first fault of each signature.
    fn note(&mut self, fault: Fault) {
        if self.explored.faults.iter().all(|known| known.signature != fault.signature) {
            self.explored.faults.push(fault);
        }
    }
}

fn wrong_stop(signature: &str, at: Moment, expected: String, seen: String) -> Fault {
    let (signature, kind) = (signature.into(), Cause::WrongStop);
    Fault { signature, kind, at, expression: None, wrong_lines: Vec::new(), expected, seen }
}

/// The expression for how many probes `thread` has run.
fn visits_of(thread: u32) -> String {
    format!("seen[{thread}]")
}

/// Without these numbers nothing at a stop can be judged, so the session fails if one is unreadable.
fn number(expression: &str, answer: &Value) -> SessionResult<u32> {
    text_of(answer).parse().map_err(|_| unreadable(expression, answer))
}

fn unreadable(expression: &str, answer: &Value) -> Box<Failure> {
    Failure::mismatch(format!("`{}` for `{expression}`", text_of(answer)))
}

fn text_of(answer: &Value) -> &str {
    match answer {
        Value::Printed(text) | Value::Refused(text) => text,
        Value::Absent => "no value",
    }
}
