//! Reads the threads at one stop.

use itertools::{Itertools, izip};
use warpcheck_core::catalogue::Cause;
use warpcheck_core::model::{Act, Circumstances, Fact, Fault, Moment};
use warpcheck_session::scenario::{Coordinates, Frame};
use warpcheck_session::session::{Debugger, Failure, Focus, SessionResult, Stop, Value};

use super::findings::{Difference, Findings};
use super::judge::{self, Verdict};
use super::listing::{Build, Listing, Probe, Probed, WARP};
use super::tree::Form;
use super::truth::{TrueFrame, Truth};
use super::{circumstances, signature};

/// How many threads of the other warps are read at a stop, beside all of the warp that stopped.
const FAR_LANES: usize = 16;
/// The expression for the number of the thread that a `host` build is working on.
const OWN_THREAD: &str = "blockIdx.x * blockDim.x + threadIdx.x";
/// The signature of a probe that ran, and was never reported.
pub const LOST_STOP: &str = "lost stop";

pub struct Examiner<'a> {
    pub listing: &'a Listing,
    pub truth: &'a Truth,
    pub findings: &'a mut Findings,
}

/// A thread that stands at a probe, with the right stack.
pub struct Standing {
    pub at: Moment,
    /// Whether each value of that probe was read rightly.
    pub is_right: Vec<bool>,
}

impl Examiner<'_> {
    /// Whether the fault that the reducer asks about has shown.
    pub fn has_answer(&self) -> bool {
        let question = self.listing.question.as_ref();
        question.is_some_and(|question| self.findings.has(&question.signature))
    }

    /// Whether nothing has had a verdict.
    pub fn is_empty_handed(&self) -> bool {
        let Findings { explored, right_stops, .. } = &*self.findings;
        let has_values = !explored.values.is_empty() || self.listing.build == Build::Lines;
        explored.faults.is_empty() && !(has_values && *right_stops > 0)
    }

    /// The number in the grid of the thread that has stopped.
    pub fn stopped_thread(&self, debugger: &mut Debugger, stop: &Stop) -> SessionResult<u32> {
        match (stop.focus, self.listing.build) {
            (Some(focus), _) => Ok(focus.block.0[0] * self.listing.threads + focus.thread.0[0]),
            (None, Build::Host) => number(OWN_THREAD, &debugger.evaluate(OWN_THREAD)?),
            (None, _) => Err(Failure::wrong_stop(stop, true)),
        }
    }

    /// Judges the thread that stopped at `line`, and then the others that stand at the same address.
    pub fn stop(
        &mut self,
        debugger: &mut Debugger,
        stop: &Stop,
        line: u32,
    ) -> SessionResult<Vec<Standing>> {
        let (listing, stopped) = (self.listing, self.stopped_thread(debugger, stop)?);
        if listing.build == Build::Lines {
            self.optimised_stack(&debugger.frames()?, stopped, line);
            return Ok(Vec::new());
        }
        let address = debugger.evaluate("$pc")?;
        let at = listing.moment(stopped, count_visits(debugger, stopped)?, line);
        let mut standing = Vec::from_iter(self.thread(debugger, at, true)?);
        let Some(focus) = stop.focus else { return Ok(standing) };
        if !address.is_available() {
            return Err(unreadable("$pc", &address));
        }
        for thread in self.neighbours(stopped, line) {
            if self.has_answer() {
                break;
            }
            let to = focus_on(&listing.moment(thread, 0, line));
            if let Some([own_address, visit]) =
                debugger.evaluate_at(to, &["$pc", &visits_of(thread)])?.as_deref()
                && *own_address == address
            {
                let at = listing.moment(thread, number(&visits_of(thread), visit)? as usize, line);
                standing.extend(self.thread(debugger, at, false)?);
            }
        }
        // A debugger steps over the breakpoint with the thread that has the focus.
        debugger.switch_focus(focus)?;
        Ok(standing)
    }

    /// Gives the focus to a thread that has been read. A `host` build has no other thread.
    pub fn focus(&self, debugger: &mut Debugger, at: &Moment) -> SessionResult<()> {
        let to = focus_on(at);
        if self.listing.build == Build::Host || debugger.evaluate_at(to, &[])?.is_some() {
            return Ok(());
        }
        Err(Failure::mismatch(format!("a focus that does not move to {to}")))
    }

    /// The threads that may stand where `stopped` does. Those of its own warp are the likeliest to.
    fn neighbours(&self, stopped: u32, line: u32) -> Vec<u32> {
        let warp =
            |thread: u32| (thread / self.listing.threads, thread % self.listing.threads / WARP);
        let visitors =
            self.truth.visits().filter(|(thread, _, at)| *at == line && *thread != stopped);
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
        at: Moment,
        has_stopped: bool,
    ) -> SessionResult<Option<Standing>> {
        let build = self.listing.build;
        let stack = self.truth.stack(self.listing, self.listing.thread_of(&at), at.visit);
        if stack.first().map(|frame| frame.line) != Some(at.line) {
            if has_stopped {
                let expected = stack
                    .first()
                    .map_or("no more stops".into(), |it| format!("a stop at line {}", it.line));
                let difference = Difference { expected, seen: format!("one at line {}", at.line) };
                self.note_stop(
                    "wrong thread",
                    at,
                    difference,
                    circumstances::of(Act::Resume, build, &[]),
                );
            }
            return Ok(None);
        }
        let at = Moment { stack: stack.iter().map(|frame| frame.line).collect(), ..at };
        let asked = stack.iter().map(|frame| {
            let named = frame.probe.values.iter().filter(|it| it.has_name());
            named.map(|it| it.expression.as_str()).collect()
        });
        let (frames, mut answers) = debugger.evaluate_in_frames(&asked.collect_vec())?;
        answers[0].extend(read_pack(debugger, stack[0].probe)?);
        let right = judge::right_frames(&stack, &frames);
        let has_more = frames.len() > stack.len() && build != Build::Host;
        let is_whole = right == stack.len() && !has_more;
        if is_whole {
            self.findings.right_stops += 1;
        } else if has_stopped || right > 0 {
            let difference =
                Difference { expected: judge::describe(&stack), seen: frames.iter().join(", ") };
            let circumstances = circumstances::of(Act::Backtrace, build, &stack[..right]);
            let is_aligned = stack[..right].iter().any(|frame| frame.probe.is_in_aligned_code);
            let circumstances = circumstances.with(Fact::AlignedCallee, is_aligned);
            self.note_stop(
                signature::of_stack(&stack[..right]),
                at.clone(),
                difference,
                circumstances,
            );
        }
        // A caller's values depend on the unwinding, whose fault has been noted already.
        let readable = if is_whole { right } else { right.min(1) };
        let mut is_right = Vec::new();
        for (level, answers) in answers.iter().enumerate().take(readable) {
            let (frame, at) = (&stack[level], Moment { frame: level, ..at.clone() });
            for (index, probed, truth, seen) in
                izip!(0.., &frame.probe.values, frame.values, answers)
            {
                let in_pack = probed.in_pack().map(|(_, place)| place);
                let is_unlike_first = in_pack.map(|it| it == 0 || answers[index - it] != *seen);
                let verdict =
                    self.value(probed, (truth, seen, is_unlike_first), &at, &stack[..level]);
                is_right.extend((level == 0).then_some(verdict == Some(Verdict::Right)));
            }
        }
        Ok(is_whole.then_some(Standing { at, is_right }))
    }

    /// `callees` are the frames within the value's own. Only a pack's member can be unlike its first.
    pub fn value(
        &mut self,
        probed: &Probed,
        (truth, seen, is_unlike_first): (&str, &Value, Option<bool>),
        at: &Moment,
        callees: &[TrueFrame],
    ) -> Option<Verdict> {
        let verdict = judge::value(probed.scalar, truth, seen)?;
        if let Some(kind) = self.findings.count(probed.kind(), verdict) {
            let seen = text_of(seen).to_owned();
            let signature = signature::of_value(verdict, probed, &seen, callees);
            let read = circumstances::of(Act::Read, self.listing.build, callees);
            let mut circumstances = circumstances::with_value(read, probed)
                .with(Fact::UnlikeFirstMember, is_unlike_first);
            circumstances.answer = judge::number_of_enumerator(&seen);
            if probed.form == Form::ReturnValue {
                (circumstances.act, circumstances.command) =
                    (Some(Act::Step), Some("finish".into()));
            }
            let difference = Difference { expected: judge::as_printed(probed.scalar, truth), seen };
            let fault = difference.fault((signature, kind), at.clone(), circumstances);
            self.findings.note(Fault { expression: Some(probed.expression.clone()), ..fault });
        }
        Some(verdict)
    }

    /// Optimised code may run a part of a line early, and a debugger may leave out inlined frames.
    /// So a caller is wrong only if its line is on no thread's way to the probe.
    fn optimised_stack(&mut self, frames: &[Frame], thread: u32, line: u32) {
        let Self { listing, truth, .. } = *self;
        let visits = truth.visits().filter(|(.., at)| *at == line);
        let stacks = visits.flat_map(|(thread, visit, _)| truth.stack(listing, thread, visit));
        let on_the_way = stacks.map(|frame| frame.line).unique().collect_vec();
        let lines = frames.iter().filter_map(judge::line_of);
        let wrong_lines = lines.filter(|it| !on_the_way.contains(it)).unique().collect_vec();
        if frames.first().and_then(judge::line_of) != Some(line) {
            return;
        }
        match truth.visits().find(|(own, _, at)| (*own, *at) == (thread, line)) {
            Some((_, visit, _)) if !wrong_lines.is_empty() => {
                let expected = format!("only the lines {}", on_the_way.iter().join(", "));
                let is_whole = frames.len() >= truth.stack(listing, thread, visit).len();
                let fault = Difference { expected, seen: frames.iter().join(", ") }.fault(
                    ("wrong optimised stack", Cause::WrongStop),
                    listing.moment(thread, visit, line),
                    circumstances::of(Act::Backtrace, listing.build, &[])
                        .with(Fact::EveryFrame, is_whole),
                );
                self.findings.note(Fault { wrong_lines, ..fault });
            }
            Some(_) => self.findings.right_stops += 1,
            None => {}
        }
    }

    pub fn note_lost_stop(&mut self, thread: u32, visit: usize, line: u32) {
        let difference =
            Difference { expected: "a stop".into(), seen: "none before the program ended".into() };
        let resumed = circumstances::of(Act::Resume, self.listing.build, &[]);
        let at = self.listing.moment(thread, visit, line);
        self.note_stop(LOST_STOP, at, difference, resumed.with(Fact::StopMissed, true));
    }

    pub fn note_stop(
        &mut self,
        signature: &str,
        at: Moment,
        difference: Difference,
        circumstances: Circumstances,
    ) {
        self.findings.note(difference.fault((signature, Cause::WrongStop), at, circumstances));
    }
}

/// The members of a pack have no names of their own, so they are taken from the list of variables.
fn read_pack(debugger: &mut Debugger, probe: &Probe) -> SessionResult<Vec<Value>> {
    let members = probe.values.iter().filter_map(Probed::in_pack).collect_vec();
    let variables = if members.is_empty() { Vec::new() } else { debugger.variables()? };
    let read = |(name, place): (&str, usize)| {
        let found = variables.iter().filter(|it| it.name.starts_with(name)).nth(place);
        found.map_or(Value::Absent, |it| it.value.clone())
    };
    Ok(members.into_iter().map(read).collect())
}

fn focus_on(at: &Moment) -> Focus {
    let along_x = |x| Coordinates([x, 0, 0]);
    Focus { kernel: None, block: along_x(at.block), thread: along_x(at.thread) }
}

/// The expression for how many probes `thread` has run.
pub fn visits_of(thread: u32) -> String {
    format!("seen[{thread}]")
}

pub fn count_visits(debugger: &mut Debugger, thread: u32) -> SessionResult<usize> {
    Ok(number(&visits_of(thread), &debugger.evaluate(&visits_of(thread))?)? as usize)
}

/// Without these numbers nothing at a stop can be judged, so the session fails if one is unreadable.
fn number(expression: &str, answer: &Value) -> SessionResult<u32> {
    text_of(answer).parse().map_err(|_| unreadable(expression, answer))
}

fn unreadable(expression: &str, answer: &Value) -> Box<Failure> {
    Failure::mismatch(format!("`{}` for `{expression}`", text_of(answer)))
}

pub fn text_of(answer: &Value) -> &str {
    match answer {
        Value::Printed(text) | Value::Refused(text) => text,
        Value::Absent => "no value",
    }
}
