//! What the steps of a session have done so far, as far as a trigger may ask about it.

use std::collections::BTreeSet;

use warpcheck_core::catalogue::Cause;
use warpcheck_core::model::{Act, Circumstances, Fact};

use crate::scenario::{Action, BUILT_IN, Frame, Proof, Resume, Step, names_read};
use crate::session::answer::Answer;
use crate::session::{Ending, Failure, FailureKind, Focus, Stop};

/// A breakpoint that a `break` step has set.
#[derive(Clone, Debug)]
pub struct Breakpoint {
    pub location: String,
    pub condition: Option<String>,
    pub is_temporary: bool,
    /// Absent if the debugger has accepted it and set none.
    pub number: Option<u32>,
    /// The number that the scenario knows it by, if nothing is dropped or set anew.
    pub ordinal: u32,
    /// Whether it was set before any stop on the device.
    pub is_early: bool,
}

impl Breakpoint {
    /// Whether `stop` is at this breakpoint, but not on the line that was asked for.
    fn is_displaced_to(&self, stop: &Stop) -> bool {
        let asked = self.location.rsplit(':').next().and_then(|line| line.parse::<u32>().ok());
        let seen = stop.frame.as_ref().and_then(|frame| Some(frame.at.as_ref()?.line));
        self.number.is_some() && self.number == stop.breakpoint && asked.is_some() && asked != seen
    }

    fn has_early_condition(&self) -> bool {
        let names_thread = |it: &String| names_read(it).iter().any(|name| BUILT_IN.contains(name));
        self.is_early && self.condition.iter().any(|it| self.number.is_none() || names_thread(it))
    }
}

/// Where a thread stood before a step.
#[derive(Clone, Debug)]
pub struct Position {
    pub focus: Focus,
    pub frames: Vec<Frame>,
}

impl Position {
    /// A breakpoint or a signal is a good reason to stop in another thread or call.
    pub fn has_lost_focus_at(&self, stop: &Stop) -> bool {
        is_end_of_step(stop) && stop.focus.is_some_and(|focus| focus != self.focus)
    }

    pub fn is_deeper_at(&self, stop: &Stop, frames: &[Frame]) -> bool {
        let function = |frames: &[Frame]| frames.first().map(|frame| frame.function.clone());
        is_end_of_step(stop)
            && frames.len() > self.frames.len()
            && function(frames) == function(&self.frames)
    }
}

fn is_end_of_step(stop: &Stop) -> bool {
    stop.focus.is_some() && stop.breakpoint.is_none() && stop.signal.is_none()
}

#[derive(Debug, Default)]
pub struct Course {
    pub breakpoints: Vec<Breakpoint>,
    /// Whether a plain command has set or changed a breakpoint, so that the list above is not whole.
    pub has_other_breakpoints: bool,
    /// The ordinals of the breakpoints that the debugger has never set.
    pub unset: BTreeSet<u32>,
    breakpoints_set: u32,
    has_stopped_on_device: bool,
    forks: usize,
    /// The facts that hold from some step on.
    lasting: Circumstances,
}

impl Course {
    pub fn new(steps: &[Step], skips_abort: bool) -> Self {
        let is_optimised = steps.iter().any(|step| step.proves == Some(Proof::Lines));
        let lasting = Circumstances::default()
            .with(Fact::Optimised, is_optimised)
            .with(Fact::CoreDump, false)
            .with(Fact::SkipAbort, skips_abort);
        Self { lasting, ..Self::default() }
    }

    pub fn note(&mut self, fact: Fact, holds: bool) {
        self.lasting.facts.insert(fact, holds);
    }

    /// The driver forks once as it starts, and a fork before that does no harm. So before the first stop
    /// on the device, only a second fork together with a failed step points to one that does.
    pub fn note_forks(&mut self, forks: usize, has_failed: bool) {
        if forks > self.forks && (self.has_stopped_on_device || forks > 1 && has_failed) {
            self.note(Fact::AfterFork, true);
        }
        self.forks = forks;
    }

    /// The circumstances of `step`, whose own effects are not yet noted.
    pub fn circumstances(
        &self,
        step: &Step,
        stop: Option<&Stop>,
        failure: Option<&Failure>,
    ) -> Circumstances {
        let (act, command) = (act_of(step), command_of(step));
        let assigned = command.as_deref().and_then(assignment).map(|(target, _)| target.to_owned());
        let is_on_host = |stop: &Stop| stop.focus.is_none() && !stop.has_exited();
        let is_displaced =
            |stop: &Stop| self.breakpoints.iter().any(|it| it.is_early && it.is_displaced_to(stop));
        let has_early_condition = match &step.action {
            Action::Break { condition, .. } => condition.is_some() && !self.has_stopped_on_device,
            _ => self.breakpoints.iter().any(Breakpoint::has_early_condition),
        };
        let signal = step.stops.as_ref().and_then(|stop| stop.signal.as_deref());
        let ending = failure.map(|failure| &failure.ending);
        let has_died =
            matches!(ending, Some(Ending::Died(..) | Ending::Fatal(Cause::DebuggerCrash, _)));
        Circumstances { act: Some(act), command, expression: assigned, ..self.lasting.clone() }
            .with(Fact::Mi, true)
            .with(Fact::Device, stop.filter(|_| act != Act::Resume).map(|it| it.focus.is_some()))
            .with(Fact::EarlyCondition, has_early_condition)
            .with(Fact::EarlyLineBreak, stop.map(is_displaced))
            .with(Fact::HostStop, stop.map(|stop| failure.is_some() && is_on_host(stop)))
            .with(Fact::ExceptionDue, signal.is_some_and(|it| it.contains("CUDA_EXCEPTION")))
            // A stop that fits its step may still be a later one than was meant.
            .with(Fact::StopMissed, failure.map(|it| it.kind == FailureKind::LostStop))
            .with(Fact::Hang, matches!(ending, Some(Ending::Hung(_))))
            .with(Fact::Crash, has_died)
    }

    /// Notes what `step` has done.
    pub fn advance(&mut self, step: &Step, answer: &Answer) {
        match (&step.action, answer) {
            (
                Action::Break { condition, temporary, .. },
                Answer::Breakpoint { location, number },
            ) => {
                self.breakpoints_set += 1;
                self.unset.extend(number.is_none().then_some(self.breakpoints_set));
                self.breakpoints.push(Breakpoint {
                    location: location.clone(),
                    condition: condition.clone(),
                    is_temporary: *temporary,
                    number: *number,
                    ordinal: self.breakpoints_set,
                    is_early: !self.has_stopped_on_device,
                });
            }
            (Action::DeleteBreakpoints | Action::FinishProgram { .. }, _) => {
                self.breakpoints.clear()
            }
            (Action::Resume(Resume::Run), _) => {
                self.note(Fact::AfterRun, true);
                self.note(Fact::CoreDump, false);
            }
            (Action::Attach, _) => self.note(Fact::AfterAttach, true),
            (Action::Set(text), _) if text.starts_with("cuda break_on_launch") => {
                self.has_other_breakpoints = true;
                self.note(Fact::BreakOnLaunch, !text.ends_with("none"));
            }
            (Action::Console(_) | Action::Mi(_), _) => {
                self.has_other_breakpoints |= crate::stops::controls_stops(step);
            }
            _ => {}
        }
        if act_of(step) == Act::OpenCore {
            self.note(Fact::AfterCoreDump, true);
            self.note(Fact::CoreDump, true);
        }
        if let Answer::Stop(stop) = answer {
            self.has_stopped_on_device |= stop.focus.is_some();
            self.note(Fact::Device, stop.focus.is_some());
        }
    }

    /// A temporary breakpoint is gone once it has been hit.
    pub fn pass(&mut self, stop: &Stop) {
        self.breakpoints
            .retain(|it| !(it.is_temporary && it.number.is_some() && it.number == stop.breakpoint));
    }
}

pub fn act_of(step: &Step) -> Act {
    match &step.action {
        Action::Print { .. } | Action::Variables(_) => Act::Read,
        Action::Backtrace(_) | Action::Frame(_) => Act::Backtrace,
        Action::Resume(Resume::Run | Resume::Continue) => Act::Resume,
        Action::Resume(Resume::Next) => Act::Next,
        Action::Resume(_) => Act::Step,
        Action::Focus { .. } => Act::Focus,
        Action::Attach => Act::Attach,
        Action::OpenCore(_) | Action::OpenStop(_) => Act::OpenCore,
        Action::Launch | Action::WaitProgram { .. } => Act::RunAlone,
        _ if command_of(step).is_some_and(|it| assignment(&it).is_some()) => Act::Assign,
        Action::Console(command) => match command.split_whitespace().next().unwrap_or_default() {
            "advance" | "until" | "step" | "finish" => Act::Step,
            "backtrace" | "bt" | "where" => Act::Backtrace,
            "target" if command.contains("core") => Act::OpenCore,
            _ => Act::Other,
        },
        _ => Act::Other,
    }
}

fn command_of(step: &Step) -> Option<String> {
    match &step.action {
        Action::Console(command) | Action::Mi(command) => Some(command.clone()),
        Action::Set(text) => Some(format!("set {text}")),
        Action::Break { .. } => Some(step.title.clone()),
        Action::Serve => Some("cuda-gdbserver".into()),
        _ => None,
    }
}

/// The two sides of `set variable TARGET = VALUE`.
pub fn assignment(command: &str) -> Option<(&str, &str)> {
    let rest = command.strip_prefix("set ")?;
    let named = ["variable ", "var "].iter().find_map(|word| rest.strip_prefix(word));
    let (target, value) = named.or(rest.starts_with('*').then_some(rest))?.split_once('=')?;
    Some((target.trim_start(), value))
}
