//! Runs a user's scenario, and then as many more sessions as the controls of its failed checks need.

use itertools::Itertools;
use warpcheck_core::model::Fact;
use warpcheck_core::support::Result;

use super::case::{Case, Control};
use super::course::Course;
use super::earlier::{EarlierRead, Place};
use super::{Reach, Triggers, Watch, Workaround};
use crate::agent::Wire;
use crate::scenario::Step;
use crate::session::run::{run, run_watched};
use crate::session::transcript::Transcript;
use crate::session::{FailedCheck, Launch, Limits, Observation};

/// The most sessions that the controls of one cell may take. What is left then has no control.
const TRY_LIMIT: usize = 8;

/// What a failed check of a user's scenario is held against.
#[derive(Clone, Copy)]
pub struct Suspects<'a> {
    pub triggers: &'a dyn Triggers,
    /// Whether a control may have a session of its own. It may not on a shared GPU, where stepping hangs.
    pub may_run_again: bool,
}

/// As [`run`], but each failed check gets the known defects whose triggers it fits, with what their
/// controls showed. A check that a control cures stays a failed one, and the later checks are run.
pub fn run_with_controls(
    wire: &mut dyn Wire,
    launch: &Launch,
    steps: &[Step],
    limits: Limits,
    suspects: Suspects,
) -> Result<Observation> {
    let again = Launch { next: None, ..launch.clone() };
    let mut tries = Tries {
        wire,
        launch: again.clone(),
        steps,
        limits,
        suspects,
        count: 0,
        transcript: Transcript::default(),
    };
    let mut watch = tries.watch();
    let mut seen = run_watched(tries.wire, launch, steps, limits, Some(&mut watch))?;
    if watch.is_spoilt {
        let mut plain = run(tries.wire, &again, steps, limits)?;
        plain
            .transcript
            .append("the session in which a control made the debugger fail", &seen.transcript);
        return Ok(plain);
    }
    tries.transcript = std::mem::take(&mut seen.transcript);
    let is_sound = !seen.ending.is_breakdown();
    // Other steps come first, since they change what the later checks see.
    while let Some((place, workaround)) = next_control(&watch.cases) {
        let case = &watch.cases[place];
        let is_core = case
            .survey
            .as_ref()
            .is_some_and(|it| it.circumstances.holds(Fact::CoreDump) == Some(true));
        let can_try = suspects.may_run_again && is_sound && !is_core && tries.count < TRY_LIMIT;
        match workaround.reach() {
            Reach::OtherSteps if can_try => {
                if let Some(steered) = tries.steer(&mut watch, &workaround)? {
                    (seen, watch) = steered;
                    continue;
                }
            }
            Reach::MovesProgram | Reach::EarlierRead if can_try => {
                tries.probe(&mut watch, place, &workaround)?
            }
            _ => {}
        }
        let case = &mut watch.cases[place];
        if case.waits_for().contains(&workaround) {
            case.settle(&workaround, &Control::Silent);
        }
    }
    for mismatch in seen.steps.iter_mut().filter_map(|step| step.failure.as_mut()) {
        let case = watch.cases.iter().find(|case| case.failed.id == mismatch.check);
        mismatch.suspects = case.map(Case::suspects).unwrap_or_default();
    }
    // The diagnosis is about the first failure that is still open.
    let is_open = |failed: &&FailedCheck| {
        !watch.cases.iter().any(|it| it.failed.id == failed.id && it.is_cured())
    };
    if let Some(first) = seen.failures.iter().find(is_open).filter(|_| !seen.ending.is_breakdown())
    {
        (seen.ending, seen.failed_action) = (first.failure.ending.clone(), first.action.clone());
    }
    Ok(Observation { transcript: tries.transcript, ..seen })
}

fn next_control(cases: &[Case]) -> Option<(usize, Workaround)> {
    let open = cases
        .iter()
        .enumerate()
        .flat_map(|(place, case)| case.waits_for().map(move |it| (place, it)));
    open.min_by_key(|(_, it)| it.reach() != Reach::OtherSteps)
        .map(|(place, it)| (place, it.clone()))
}

struct Tries<'a> {
    wire: &'a mut dyn Wire,
    launch: Launch,
    steps: &'a [Step],
    limits: Limits,
    suspects: Suspects<'a>,
    count: usize,
    /// That of every session so far.
    transcript: Transcript,
}

impl<'a> Tries<'a> {
    fn watch(&self) -> Watch<'a> {
        let flags = self.launch.program_env.get("CUDA_COREDUMP_GENERATION_FLAGS");
        let skips_abort = flags.is_some_and(|flags| flags.contains("skip_abort"));
        Watch::new(self.suspects.triggers, Course::new(self.steps, skips_abort))
    }

    fn run(
        &mut self,
        workaround: &Workaround,
        steps: &[Step],
        watch: &mut Watch,
    ) -> Result<Observation> {
        self.count += 1;
        let seen =
            run_watched(self.wire, &self.launch, steps, self.limits, Some(watch))?.undisturbed()?;
        self.transcript
            .append(&format!("another session, for the control: {workaround}"), &seen.transcript);
        Ok(seen)
    }

    /// Takes all the steps again with one more workaround. If that cures a check, the new session takes
    /// the place of the old one.
    fn steer(
        &mut self,
        old: &mut Watch,
        workaround: &Workaround,
    ) -> Result<Option<(Observation, Watch<'a>)>> {
        if *workaround == Workaround::BreakAtEachLaunch && old.course.has_other_breakpoints {
            return Ok(None);
        }
        let mut new = self.watch();
        new.steering = old.steering.iter().chain([workaround]).cloned().collect();
        new.carried = old.cases.clone();
        let seen = self.run(workaround, self.steps, &mut new)?;
        // cuda-gdb 13.0 gives up at a launch that is queued behind another. Launches are made to wait
        // only then, since that can change what a program does.
        let has_given_up = seen.messages.iter().any(|line| line.contains("Invalid grid status"));
        if has_given_up
            && self.launch.program_env.insert("CUDA_LAUNCH_BLOCKING".into(), "1".into()).is_none()
        {
            return self.steer(old, workaround);
        }
        let is_sound = !new.is_spoilt && !seen.ending.is_breakdown() && !has_given_up;
        // A breakpoint that is refused even in its kernel has only been put off.
        let is_applied =
            *workaround != Workaround::BreakAtEachLaunch || new.course.unset.is_empty();
        let mut has_cured = false;
        for case in old.cases.iter_mut().filter(|it| it.waits_for().contains(workaround)) {
            let again =
                new.cases.iter().find(|it| it.failed.id == case.failed.id).filter(|_| is_sound);
            let is_carried = |it: &Case| {
                it.suspects.iter().any(|it| it.suspicion.workarounds.contains(workaround))
            };
            has_cured |= is_applied && again.is_some_and(|it| is_carried(it) && it.is_cured());
            let control = again
                .map_or(Control::Silent, |it| Control::NotCured(it.failed.failure.seen.clone()));
            case.settle(workaround, &control);
        }
        Ok(has_cured.then_some((seen, new)))
    }

    /// Takes the steps up to a failed read again, and applies a workaround that moves the program or
    /// reads earlier. It serves all the reads that failed in that frame.
    fn probe(&mut self, old: &mut Watch, place: usize, workaround: &Workaround) -> Result<()> {
        let first = &old.cases[place];
        let is_earlier = workaround.reach() == Reach::EarlierRead;
        let line = |case: &Case| is_earlier.then(|| Place::of(case, workaround)).flatten();
        let is_alike = |case: &&Case| {
            case.since == first.since
                && case.waits_for().contains(workaround)
                && line(case) == line(first)
        };
        let alike = old.cases.iter().filter(is_alike).collect_vec();
        let mut new = self.watch();
        (new.steering, new.last) = (old.steering.clone(), Some(workaround.clone()));
        if is_earlier {
            let focus = first.survey.as_ref().and_then(|it| it.focus);
            let (Some(line), Some(focus)) = (line(first), focus) else { return Ok(()) };
            let reads = alike.iter().flat_map(|case| case.question.reads());
            new.earlier =
                Some(EarlierRead::new(line, reads.map(|(it, _)| it.to_owned()).collect(), focus));
        }
        let last = alike.iter().map(|case| case.step).max().unwrap_or(first.step);
        let ids = alike.iter().map(|case| case.failed.id.clone()).collect_vec();
        self.run(workaround, &self.steps[..=last], &mut new)?;
        for case in old.cases.iter_mut().filter(|case| ids.contains(&case.failed.id)) {
            // The check must have failed in that session too, or nothing was cured.
            let again = new.cases.iter().find(|it| it.failed.id == case.failed.id);
            case.settle(workaround, &again.map_or(Control::Silent, |it| it.control_by(workaround)));
        }
        Ok(())
    }
}
