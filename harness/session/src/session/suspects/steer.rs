//! Takes a step with the workarounds that change how steps are taken.

use warpcheck_core::model::Act;

use super::Workaround;
use super::course::{Breakpoint, Course, Position, act_of, assignment};
use crate::scenario::{Action, Expectation, Resume, Step};
use crate::session::answer::Answer;
use crate::session::compare::compare;
use crate::session::{Debugger, SessionResult, Stop, ask};

pub struct Steering<'a, 'b> {
    pub debugger: &'a mut Debugger<'b>,
    pub course: &'a mut Course,
    pub workarounds: &'a [Workaround],
    /// Where the focused thread stood, if the step is one that moves a thread on the device.
    pub before: Option<&'a Position>,
}

impl Steering<'_, '_> {
    pub fn take(&mut self, step: &Step) -> SessionResult<Answer> {
        let step = &self.amended(step)?;
        let runs_to_stop = act_of(step) == Act::Resume && step.stops.is_some();
        let breaks_at_launches = runs_to_stop && self.has(Workaround::BreakAtEachLaunch);
        if breaks_at_launches {
            self.debugger.execute("-gdb-set cuda break_on_launch application")?;
        }
        let answer = match (ask::action(self.debugger, step), &step.action) {
            // It may be accepted at a launch, when its kernel is loaded.
            (Err(failure), Action::Break { location, condition: Some(_), .. })
                if failure.ending.is_responsive() && self.has(Workaround::BreakAtEachLaunch) =>
            {
                Answer::Breakpoint { location: location.clone(), number: None }
            }
            (answer, _) => answer?,
        };
        let mut stop = match answer {
            Answer::Stop(stop) => *stop,
            other => return Ok(other),
        };
        if breaks_at_launches {
            stop = self.past_launches(stop)?;
            self.debugger.execute("-gdb-set cuda break_on_launch none")?;
        }
        if runs_to_stop && self.has(Workaround::PassHostStop) {
            stop = self.past_host_stops(step, stop)?;
        }
        if let Some(before) = self.before {
            if self.has(Workaround::KeepFocus) {
                stop = self.refocused(before, stop)?;
            }
            if self.has(Workaround::KeepDepth) && act_of(step) == Act::Next {
                stop = self.at_same_depth(before, stop)?;
            }
        }
        // A breakpoint that was set anew has another number than the scenario knows.
        let hit = self
            .hit(&stop)
            .filter(|_| !self.workarounds.is_empty() && !self.course.has_other_breakpoints);
        self.course.pass(&stop);
        Ok(Answer::Stop(
            Stop { breakpoint: hit.map(|it| it.ordinal).or(stop.breakpoint), ..stop }.into(),
        ))
    }

    fn has(&self, workaround: Workaround) -> bool {
        self.workarounds.contains(&workaround)
    }

    fn hit(&self, stop: &Stop) -> Option<Breakpoint> {
        let mut own = self.course.breakpoints.iter();
        own.find(|it| it.number.is_some() && it.number == stop.breakpoint).cloned()
    }

    fn amended(&mut self, step: &Step) -> SessionResult<Step> {
        let mut step = step.clone();
        for workaround in self.workarounds {
            match (workaround, &mut step.action) {
                (Workaround::AssignAs(rewrite), action @ (Action::Set(_) | Action::Console(_))) => {
                    let command = match &action {
                        Action::Set(text) => format!("set {text}"),
                        Action::Console(command) => command.clone(),
                        _ => continue,
                    };
                    let rewritten = assignment(&command).and_then(|(target, value)| {
                        Some(format!("variable {}={value}", rewrite.apply(target)?))
                    });
                    *action = rewritten.map_or_else(|| action.clone(), Action::Set);
                }
                (Workaround::NameKernel, Action::Focus { kernel: kernel @ None, .. }) => {
                    *kernel = self.debugger.focus()?.and_then(|focus| focus.kernel);
                }
                _ => {}
            }
        }
        Ok(step)
    }

    fn resume(&mut self, how: Resume) -> SessionResult<Stop> {
        self.debugger.resume(how)?;
        self.debugger.wait_for_stop()
    }

    fn set_anew(&mut self, ordinal: u32) -> SessionResult<()> {
        for it in self.course.breakpoints.iter_mut().filter(|it| it.ordinal == ordinal) {
            if let Some(number) = it.number {
                self.debugger.connection.try_command(&format!("-break-delete {number}"))?.ok();
            }
            let condition = it.condition.as_deref();
            it.number = match self.debugger.set_breakpoint(
                &it.location,
                condition,
                it.is_temporary,
                true,
            ) {
                Err(failure) if failure.ending.is_responsive() => None,
                number => number?,
            };
            if it.number.is_some() {
                self.course.unset.remove(&ordinal);
            }
        }
        Ok(())
    }

    fn past_launches(&mut self, mut stop: Stop) -> SessionResult<Stop> {
        while stop.focus.is_some() && stop.signal.is_none() && self.hit(&stop).is_none() {
            let ordinals = Vec::from_iter(self.course.breakpoints.iter().map(|it| it.ordinal));
            ordinals.into_iter().try_for_each(|ordinal| self.set_anew(ordinal))?;
            stop = self.resume(Resume::Continue)?;
        }
        Ok(stop)
    }

    /// It is a cure only if the very breakpoint that stopped on the host goes on to stop on the device.
    fn past_host_stops(&mut self, step: &Step, first: Stop) -> SessionResult<Stop> {
        let answer = Answer::Stop(first.clone().into());
        let is_due = step.stops.iter().all(|it| compare(Expectation::Stop(it), &answer).is_ok());
        let Some(own) = self.hit(&first).filter(|_| first.focus.is_none() && !is_due) else {
            return Ok(first);
        };
        loop {
            if own.is_temporary {
                self.set_anew(own.ordinal)?;
            }
            let stop = self.resume(Resume::Continue)?;
            if self.hit(&stop).is_none_or(|it| it.ordinal != own.ordinal) {
                return Ok(first);
            } else if stop.focus.is_some() {
                return Ok(stop);
            }
        }
    }

    fn refocused(&mut self, before: &Position, stop: Stop) -> SessionResult<Stop> {
        if !before.has_lost_focus_at(&stop) {
            return Ok(stop);
        }
        self.debugger.switch_focus(before.focus)?;
        let Stop { focus, frame, .. } = self.debugger.present_stop()?;
        Ok(Stop { focus, frame, ..stop })
    }

    /// Returns to the call in which `next` began, and goes on to its next line.
    fn at_same_depth(&mut self, before: &Position, mut stop: Stop) -> SessionResult<Stop> {
        let mut frames = self.debugger.frames()?;
        if !before.is_deeper_at(&stop, &frames) {
            return Ok(stop);
        }
        while stop.focus.is_some() && stop.breakpoint.is_none() && stop.signal.is_none() {
            let how = match frames.len().cmp(&before.frames.len()) {
                std::cmp::Ordering::Greater => Resume::Finish,
                std::cmp::Ordering::Equal if frames[0] == before.frames[0] => Resume::Next,
                _ => break,
            };
            let reached = self.resume(how)?;
            stop = self.refocused(before, reached)?;
            frames = if stop.has_exited() { Vec::new() } else { self.debugger.frames()? };
        }
        // The last move may have been a `finish`, in the place of which the scenario has `next`.
        let has_finished = stop.reason.as_deref() == Some("function-finished");
        Ok(Stop {
            reason: has_finished.then(|| "end-stepping-range".into()).or(stop.reason),
            ..stop
        })
    }
}
