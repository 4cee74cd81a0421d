//! Takes one thread on from a probe by `next`, `step` and `finish`.
//!
//! The program's output tells only which probes a thread passes, and the lines between them can come
//! in several orders. So a step is wrong only if it ends in another thread, runs past a probe at which
//! it had to stop, or leaves a stack that does not continue the last one.

use itertools::Itertools;
use warpcheck_core::model::{Act, Approach, Due, Fact, Means, Moment};
use warpcheck_session::scenario::{Frame, Resume};
use warpcheck_session::session::{Debugger, Failure, SessionResult, Stop, Value};

use super::circumstances;
use super::examine::{Examiner, Standing, count_visits};
use super::findings::Difference;
use super::judge::line_of;
use super::listing::Build;
use super::tree::{Form, Style};
use super::truth::TrueFrame;

/// Each takes about as long as the reading of a warp.
const MOST_STEPS: usize = 20;

/// Where the thread stands between two steps.
struct Position {
    frames: Vec<Frame>,
    /// How many of the frames are the program's own. A `host` build has others above its kernel.
    depth: usize,
    /// How many probes the thread has run.
    visits: usize,
}

pub struct Stepper<'e, 'a> {
    pub examiner: &'e mut Examiner<'a>,
    /// What is under way, which is the check that fails if the session breaks down.
    pub activity: &'e mut &'static str,
}

impl<'a> Stepper<'_, 'a> {
    /// `standing` are the threads at a breakpoint that has been deleted. Returns the program's end, if
    /// a step has run on to that.
    pub fn run(
        &mut self,
        debugger: &mut Debugger,
        standing: &[Standing],
    ) -> SessionResult<Option<Stop>> {
        // A focus that falls back to the warp's first thread would not show in that thread.
        let is_in_step = |it: &&Standing| it.at.visit == standing[0].at.visit;
        let Some(Standing { at: start, .. }) = standing.iter().rfind(is_in_step) else {
            return Ok(None);
        };
        self.examiner.focus(debugger, start)?;
        let (listing, truth) = (self.examiner.listing, self.examiner.truth);
        let thread = listing.thread_of(start);
        let (mut from, mut commands) = (start.clone(), Vec::new());
        let mut here =
            Position { frames: debugger.frames()?, depth: start.stack.len(), visits: start.visit };
        for _ in 0..MOST_STEPS {
            let how = self.choose(thread, &here);
            let Some(due) = self.due(thread, &here, how) else { break };
            commands.push(how.to_string());
            self.set_approach(&from, &commands, None);
            let stop = self.step(debugger, how)?;
            let stack = truth.stack(listing, thread, due);
            let lines = stack.iter().map(|frame| frame.line).collect();
            let at = Moment { stack: lines, ..listing.moment(thread, due, stack[0].line) };
            let arrived = match self.arrive(debugger, &stop, how, &here, &at)? {
                Ok(arrived) => arrived,
                Err(astray) => {
                    self.set_approach(&from, &commands, Some(astray.due));
                    self.note(astray, how, &from, at);
                    return Ok(stop.has_exited().then_some(stop));
                }
            };
            if how == Resume::Finish {
                self.judge_return_value(&stop, &stack[0], &at);
            }
            // A thread can come back to a line that it has begun, and its values may be dead by then.
            let is_at_probe = (arrived.visits, line_of(&arrived.frames[0])) == (due, Some(at.line));
            if is_at_probe && due != from.visit {
                self.examiner.stop(debugger, &stop, at.line)?;
                (from, commands) = (at, Vec::new());
            }
            here = arrived;
            if self.examiner.has_answer() {
                break;
            }
        }
        Ok(None)
    }

    fn set_approach(&mut self, from: &Moment, commands: &[String], due: Option<Due>) {
        let means = Means::Steps { commands: commands.into(), due };
        self.examiner.findings.approach = Some(Approach { from: from.clone(), means });
    }

    fn stack(&self, thread: u32, visit: usize) -> Vec<TrueFrame<'a>> {
        self.examiner.truth.stack(self.examiner.listing, thread, visit)
    }

    /// It goes by the statements, so a program that the reducer has cut is stepped in the same way.
    fn choose(&self, thread: u32, here: &Position) -> Resume {
        let line = line_of(&here.frames[0]).unwrap_or_default();
        let probes = &self.examiner.listing.probes;
        let call = probes.get(&(line + 1)).filter(|probe| probe.follows_call_of.is_some());
        let is_before_call = self.stack(thread, here.visits).len() > here.depth;
        match (call, probes.get(&line)) {
            (Some(call), _) if is_before_call && !call.statement.is_multiple_of(4) => Resume::Step,
            (_, Some(probe)) if here.depth > 1 && !probe.statement.is_multiple_of(3) => {
                Resume::Finish
            }
            _ => Resume::Next,
        }
    }

    /// The first visit that the step may not run past. There is none near the kernel's end.
    fn due(&self, thread: u32, here: &Position, how: Resume) -> Option<usize> {
        let line = self.examiner.truth.visit(thread, here.visits)?.line;
        let first = here.visits + usize::from(line_of(&here.frames[0]) == Some(line));
        let deepest = match how {
            Resume::Step => usize::MAX,
            Resume::Finish => here.depth - 1,
            _ => here.depth,
        };
        let depths = (first..).map(|visit| (visit, self.stack(thread, visit).len()));
        depths.take_while(|(_, depth)| *depth > 0).find(|(_, it)| *it <= deepest).map(|it| it.0)
    }

    fn step(&mut self, debugger: &mut Debugger, how: Resume) -> SessionResult<Stop> {
        *self.activity = match how {
            Resume::Step => "step",
            Resume::Finish => "finish",
            _ => "next",
        };
        debugger.connection.begin_step(self.activity, None);
        debugger.resume(how)?;
        let stop = debugger.wait_for_stop()?;
        if stop.signal.is_some() || stop.exit_code.is_some_and(|code| code != 0) {
            return Err(Failure::wrong_stop(&stop, self.examiner.listing.build != Build::Host));
        }
        Ok(stop)
    }

    /// `due` is the probe that the step may not run past.
    fn arrive(
        &self,
        debugger: &mut Debugger,
        stop: &Stop,
        how: Resume,
        before: &Position,
        due: &Moment,
    ) -> SessionResult<Result<Position, Astray>> {
        let thread = self.examiner.listing.thread_of(due);
        let lost = |seen: String| Astray {
            what: "lost stop",
            due: Due::Visits(due.visit),
            fact: Some(Fact::StopMissed),
            difference: Difference { expected: format!("a stop by line {}", due.line), seen },
        };
        let has_left = stop.focus.is_none() && self.examiner.listing.build != Build::Host;
        if stop.has_exited() || has_left {
            return Ok(Err(lost(stop.to_string())));
        }
        let stopped = self.examiner.stopped_thread(debugger, stop)?;
        if stopped != thread {
            let [expected, seen] = [thread, stopped].map(|it| format!("a stop in thread {it}"));
            let (due, fact, difference) =
                (Due::Thread, Some(Fact::FocusMoved), Difference { expected, seen });
            return Ok(Err(Astray { what: "wrong thread", due, fact, difference }));
        }
        let (frames, visits) = (debugger.frames()?, count_visits(debugger, thread)?);
        let seen = frames.iter().join(", ");
        if visits > due.visit {
            return Ok(Err(lost(seen)));
        }
        let lines = |frames: &[Frame]| frames.iter().map(line_of).collect_vec();
        if !continues(how, &lines(&before.frames), &lines(&frames)) {
            let depth = if how == Resume::Step { before.depth + 1 } else { due.stack.len() };
            let is_recursive =
                self.stack(thread, due.visit)[0].probe.function.style == Style::Recursive;
            let is_deeper =
                how == Resume::Next && is_recursive && frames.len() > before.frames.len();
            let expected = format!("a stack that continues {}", before.frames.iter().join(", "));
            let (due, fact) = (Due::Depth(depth), is_deeper.then_some(Fact::DeeperCall));
            let difference = Difference { expected, seen };
            return Ok(Err(Astray { what: "wrong stack", due, fact, difference }));
        }
        Ok(Ok(Position {
            depth: before.depth + frames.len() - before.frames.len(),
            frames,
            visits,
        }))
    }

    fn note(&mut self, astray: Astray, how: Resume, from: &Moment, at: Moment) {
        let listing = self.examiner.listing;
        let stacks = [from, &at].map(|it| self.stack(listing.thread_of(it), it.visit));
        let is_aligned = stacks.iter().flatten().any(|frame| frame.probe.is_in_aligned_code);
        let act = if how == Resume::Next { Act::Next } else { Act::Step };
        let mut circumstances =
            circumstances::of(act, listing.build, &[]).with(Fact::AlignedCallee, is_aligned);
        circumstances.command = Some(how.to_string());
        for fact in [Fact::StopMissed, Fact::FocusMoved, Fact::DeeperCall] {
            circumstances = circumstances.with(fact, astray.fact == Some(fact));
        }
        let signature = format!("{} after {how}", astray.what);
        self.examiner.note_stop(&signature, at, astray.difference, circumstances);
    }

    /// `caller` is the probe that follows the call, and prints its result last.
    fn judge_return_value(&mut self, stop: &Stop, caller: &TrueFrame, at: &Moment) {
        let mut values = caller.probe.values.iter().zip(caller.values);
        if let Some((probed, truth)) = values.find(|(it, _)| it.form == Form::ReturnValue) {
            let seen = stop.return_value.clone().map_or(Value::Absent, Value::Printed);
            self.examiner.value(probed, (truth, &seen, None), at, &[]);
        }
    }
}

/// How a step went wrong.
struct Astray {
    what: &'static str,
    due: Due,
    fact: Option<Fact>,
    difference: Difference,
}

/// Whether a stack with the lines `after` can follow one with the lines `before`.
fn continues(how: Resume, before: &[Option<u32>], after: &[Option<u32>]) -> bool {
    let [line, callers @ ..] = after else { return false };
    // A return ends in the line of the call, or at the start of the probe that follows it.
    let has_returned = matches!(before, [_, Some(call), outer @ ..]
        if outer == callers && line.is_some_and(|it| it == *call || it == call + 1));
    match how {
        Resume::Step => callers == before,
        Resume::Finish => has_returned,
        _ => has_returned || before.get(1..) == Some(callers),
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::Resume::*;
    use super::*;

    #[rstest]
    #[case(Next, &[11, 20, 30], true)]
    #[case::out_of_the_function(Next, &[21, 30], true)]
    #[case::into_a_call(Next, &[5, 10, 20, 30], false)]
    #[case::another_caller(Next, &[11, 22, 30], false)]
    #[case(Step, &[5, 10, 20, 30], true)]
    #[case::over_the_call(Step, &[11, 20, 30], false)]
    #[case(Finish, &[20, 30], true)]
    #[case::too_far(Finish, &[22, 30], false)]
    #[case::two_frames(Finish, &[30], false)]
    #[case(Finish, &[], false)]
    fn a_stack_must_continue_the_last(
        #[case] how: Resume,
        #[case] after: &[u32],
        #[case] is: bool,
    ) {
        let after = after.iter().copied().map(Some).collect_vec();
        assert_eq!(continues(how, &[10, 20, 30].map(Some), &after), is);
    }
}
