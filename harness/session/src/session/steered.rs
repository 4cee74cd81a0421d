//! Moves a program for a caller that has no scenario, and so no failed check to call for a control.

use warpcheck_core::model::Fact;

use super::answer::Answer;
use super::suspects::{Reach, Triggers, Watch, Workaround};
use super::{Debugger, SessionResult, Stop};
use crate::scenario::{Action, ExpectedStop, Step};

/// Takes each action with the workarounds of the defects that could lead it astray. They change
/// nothing where those do not strike.
pub struct Steered<'a> {
    triggers: &'a dyn Triggers,
    watch: Watch<'a>,
}

impl<'a> Steered<'a> {
    pub fn new(triggers: &'a dyn Triggers) -> Self {
        Self { triggers, watch: Watch::new(triggers, Default::default()) }
    }

    /// Returns the stop, if the action is one that `resumes` the program.
    pub fn take(
        &mut self,
        debugger: &mut Debugger,
        action: Action,
        resumes: bool,
    ) -> SessionResult<Option<Stop>> {
        let step = Step::new("", action, resumes.then(ExpectedStop::default));
        let course = &self.watch.course;
        let at_worst = course
            .circumstances(&step, None, None)
            .with(Fact::FocusMoved, true)
            .with(Fact::DeeperCall, true);
        let can_apply = |it: &Workaround| {
            resumes
                && it.reach() == Reach::OtherSteps
                && !(*it == Workaround::BreakAtEachLaunch && course.has_other_breakpoints)
        };
        let suspicions = self.triggers.suspicions(&at_worst).into_iter();
        self.watch.steering = suspicions.flat_map(|it| it.workarounds).filter(can_apply).collect();
        // A debugger that breaks down here does so again at the action.
        self.watch.prepare(debugger, &step);
        let answer = self.watch.take(debugger, &step)?;
        self.watch.course.advance(&step, &answer);
        Ok(match answer {
            Answer::Stop(stop) => Some(*stop),
            _ => None,
        })
    }
}
