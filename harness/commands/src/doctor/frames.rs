//! Steps a little way through the user's kernel, reads every frame, and sees which known defects show.
//!
//! A fitting trigger is not enough to name a defect. The value must also differ from one that can be
//! trusted: what a workaround reads, or what a caller's register held before the call.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::time::Duration;

use itertools::Itertools;
use warpcheck_core::model::{Fact, Storage};
use warpcheck_core::support::text::count;
use warpcheck_session::scenario::Frame;
use warpcheck_session::session::{
    Debugger, Ending, Focus, FrameSurvey, Reach, SessionResult, Triggers, Value,
};

use super::check::Check;
use crate::source_line::FunctionSoFar;

pub const CHECK: &str = "its frames";
const STOP_LIMIT: usize = 100;
/// The time for all steps, and for a single one.
const TIME_LIMIT: Duration = Duration::from_secs(6);
/// How many of the innermost frames are read at a stop.
const FRAME_LIMIT: usize = 8;

/// A frame's variables. Of two that have one name, it is the inner one.
type Variables = BTreeMap<String, Value>;

#[derive(Default)]
pub struct Walk {
    /// What was seen of each defect that showed, by its id.
    pub met: BTreeMap<String, String>,
    stops: usize,
    depth: usize,
    /// What became of the debugger, if it did not last.
    breakdown: Option<String>,
    /// By its number of callers: each frame as it last was when it was the innermost.
    as_innermost: BTreeMap<usize, (Frame, Variables)>,
    /// The answers that have been examined: the function, the variable and the value.
    examined: HashSet<(String, String, Option<String>)>,
    /// Changed values of variables that the caller itself assigns, or no longer needs.
    unconfirmed: Vec<Change>,
}

/// A caller's variable that had another value while its callee ran.
struct Change {
    callers: usize,
    name: String,
    before: Value,
    defect: String,
    evidence: String,
}

/// The program stands in a kernel. Whatever goes wrong on the way, the stop itself has worked.
pub fn walk(debugger: &mut Debugger, triggers: &dyn Triggers) -> SessionResult<Walk> {
    let mut walk = Walk::default();
    match walk.take_steps(debugger, triggers) {
        Err(failure) if matches!(failure.ending, Ending::Disturbed(_)) => return Err(failure),
        Err(failure) if failure.ending.is_breakdown() => {
            // It would not hear a request to exit.
            debugger.connection.state.has_debugger = false;
            walk.breakdown = Some(failure.seen);
        }
        _ => {}
    }
    Ok(walk)
}

impl Walk {
    fn take_steps(
        &mut self,
        debugger: &mut Debugger,
        triggers: &dyn Triggers,
    ) -> SessionResult<()> {
        let Some(thread) = debugger.focus()? else { return Ok(()) };
        let end = debugger.connection.now() + TIME_LIMIT;
        // Other warps would stop the steps at the kernel's breakpoint.
        debugger.delete_breakpoints()?;
        let mut visits = HashMap::new();
        loop {
            debugger.connection.begin_step("read the kernel's frames", None);
            let frames = debugger.frames()?;
            self.read_stop(debugger, &frames, triggers)?;
            let visit = visits.entry(frames.iter().join(", ")).or_insert(0);
            *visit += 1;
            // `until` leaves a loop, and so the steps last for the calls after it.
            let how = if *visit > 2 { "-exec-until" } else { "-exec-step" };
            let is_over = self.stops == STOP_LIMIT || debugger.connection.now() > end;
            if is_over || is_at_kernels_end(&frames) || !step(debugger, how, thread)? {
                return Ok(());
            }
        }
    }

    fn read_stop(
        &mut self,
        debugger: &mut Debugger,
        frames: &[Frame],
        triggers: &dyn Triggers,
    ) -> SessionResult<()> {
        self.stops += 1;
        self.depth = self.depth.max(frames.len());
        self.as_innermost.retain(|callers, _| *callers < frames.len());
        // The innermost frame comes last, so that it is the selected one for the next step.
        for (level, frame) in frames.iter().enumerate().take(FRAME_LIMIT).rev() {
            debugger.select_frame(level)?;
            let listed = debugger.variables()?.into_iter().rev();
            let mut variables: Variables = listed.map(|it| (it.name, it.value)).collect();
            if let Some(function) = FunctionSoFar::of(frame) {
                variables.retain(|name, _| name == "this" || function.has_passed(name));
            }
            let callers = frames.len() - 1 - level;
            if level > 0 {
                self.read_caller(debugger, (frame, callers), &frames[0], &variables, triggers)?;
            } else {
                self.read_innermost(debugger, frame, &variables, triggers)?;
                self.confirm(callers, &variables);
                self.as_innermost.insert(callers, (frame.clone(), variables));
            }
        }
        Ok(())
    }

    /// Reads each new value again by the workarounds that leave the program where it is.
    fn read_innermost(
        &mut self,
        debugger: &mut Debugger,
        frame: &Frame,
        variables: &Variables,
        triggers: &dyn Triggers,
    ) -> SessionResult<()> {
        let mut survey = None;
        for (name, answer) in variables {
            if !self.examined.insert((
                frame.function.clone(),
                name.clone(),
                answer.text().map(String::from),
            )) {
                continue;
            }
            let survey = surveyed(debugger, &mut survey)?;
            let read = debugger.circumstances_of_read(survey, name, answer)?;
            for suspicion in
                read.iter().flat_map(|it| triggers.suspicions(it)).filter(|it| it.is_firm)
            {
                for workaround in
                    suspicion.workarounds.iter().filter(|it| it.reach() == Reach::InPlace)
                {
                    let again =
                        debugger.read_again(workaround, survey, &[(name, answer)], triggers)?;
                    let Some(truth) = again.into_iter().flatten().find(|it| !it.is_rounded) else {
                        continue;
                    };
                    if answer.text() != Some(&truth.value) {
                        let (shown, truth) =
                            (brief(answer.text().unwrap_or_default()), brief(&truth.value));
                        let evidence =
                            format!("In {frame}, `{name}` is {truth}, but cuda-gdb shows {shown}.");
                        self.met.entry(suspicion.defect.clone()).or_insert(evidence);
                    }
                    break;
                }
            }
        }
        Ok(())
    }

    /// No callee can change what its caller keeps in a register.
    fn read_caller(
        &mut self,
        debugger: &mut Debugger,
        (frame, callers): (&Frame, usize),
        innermost: &Frame,
        variables: &Variables,
        triggers: &dyn Triggers,
    ) -> SessionResult<()> {
        let Some((_, earlier)) = self.as_innermost.get(&callers).filter(|(it, _)| it == frame)
        else {
            return Ok(());
        };
        let mut survey = None;
        for (name, answer) in variables {
            let Some(before) =
                earlier.get(name).filter(|it| it.is_available() && held(it) != held(answer))
            else {
                continue;
            };
            let survey = surveyed(debugger, &mut survey)?;
            let read = debugger.circumstances_of_read(survey, name, answer)?;
            let Some(read) = read.iter().find(|it| it.storage == Some(Storage::Register)) else {
                continue;
            };
            let Some(suspicion) = triggers.suspicions(read).into_iter().find(|it| it.is_firm)
            else {
                continue;
            };
            let evidence = format!(
                "In {frame}, `{name}` is {}, but from within {} cuda-gdb shows {}.",
                brief(held(before)),
                innermost.function.split('<').next().unwrap_or_default(),
                brief(held(answer)),
            );
            if read.holds(Fact::Reassigned) == Some(true) || read.holds(Fact::Dead) == Some(true) {
                let (name, before, defect) = (name.clone(), before.clone(), suspicion.defect);
                self.unconfirmed.push(Change { callers, name, before, defect, evidence });
            } else {
                self.met.entry(suspicion.defect).or_insert(evidence);
            }
        }
        Ok(())
    }

    /// A variable that has its old value again after the call was not assigned before it.
    fn confirm(&mut self, callers: usize, variables: &Variables) {
        for change in self.unconfirmed.extract_if(.., |it| it.callers >= callers) {
            if change.callers == callers && variables.get(&change.name) == Some(&change.before) {
                self.met.entry(change.defect).or_insert(change.evidence);
            }
        }
    }

    pub fn check(&self) -> Check {
        let depth = match self.depth {
            0 | 1 => "in no called function".to_owned(),
            depth => format!("up to {depth} frames deep"),
        };
        let check =
            Check::new(CHECK).found(format!("read at {}, {depth}", count(self.stops, "stop")));
        check.notes(
            self.breakdown
                .iter()
                .map(|seen| format!("The steps through the kernel ended with {seen}.")),
        )
    }
}

fn surveyed<'a>(
    debugger: &mut Debugger,
    kept: &'a mut Option<FrameSurvey>,
) -> SessionResult<&'a FrameSurvey> {
    let survey = kept.take().map_or_else(|| debugger.survey_frame(), Ok)?;
    Ok(kept.insert(survey))
}

/// Whether `thread` has come to a new stop. It does not if it ends or faults, or if the line is a long one.
fn step(debugger: &mut Debugger, command: &str, thread: Focus) -> SessionResult<bool> {
    debugger.execute(command)?;
    if !debugger.connection.wait_at_most(TIME_LIMIT, |state| state.stop.is_some())? {
        return Ok(false);
    }
    let stop = debugger.wait_for_stop()?;
    let is_quiet = stop.focus.is_some() && stop.signal.is_none();
    Ok(is_quiet && (stop.focus == Some(thread) || debugger.switch_focus(thread)? == Some(thread)))
}

/// A step off the kernel's closing brace would let the rest of the program run.
fn is_at_kernels_end(frames: &[Frame]) -> bool {
    frames.len() == 1 && FunctionSoFar::of(&frames[0]).is_some_and(|it| it.is_at_closing_brace())
}

/// What the variable itself holds, without what a reference or a pointer to text leads to.
fn held(value: &Value) -> &str {
    let text = value.text().unwrap_or_default();
    let is_address = text.trim_start_matches('@').starts_with("0x");
    text.split([':', ' ']).next().filter(|_| is_address).unwrap_or(text)
}

fn brief(value: &str) -> String {
    console::truncate_str(value, 40, "...").into_owned()
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    fn printed(text: &str) -> Value {
        Value::Printed(text.into())
    }

    #[rstest]
    #[case::a_number("0.25", "6", true)]
    #[case::a_pointer("0x7f0000", "0x400", true)]
    #[case::a_referent("@0x7f0000: 1", "@0x7f0000: 2", false)]
    #[case::a_text("0x7f0000 \"a\"", "0x7f0000 \"b\"", false)]
    #[case::a_member("{a = 1, b = 2}", "{a = 1, b = 3}", true)]
    fn what_a_callee_may_write_is_no_change(
        #[case] before: &str,
        #[case] after: &str,
        #[case] is_change: bool,
    ) {
        assert_eq!(held(&printed(before)) != held(&printed(after)), is_change);
    }

    #[rstest]
    #[case::it_has_its_old_value_again(1, "2", true)]
    #[case::the_caller_assigned_it(1, "3", false)]
    #[case::the_caller_has_returned(0, "2", false)]
    #[case::the_callee_still_runs(2, "2", false)]
    fn a_reassigned_variable_names_a_defect_only_after_the_call(
        #[case] callers: usize,
        #[case] value: &str,
        #[case] is_met: bool,
    ) {
        let (name, defect, evidence) = ("sum".into(), "wide".into(), String::new());
        let change = Change { callers: 1, name, before: printed("2"), defect, evidence };
        let mut walk = Walk { unconfirmed: vec![change], ..Walk::default() };
        walk.confirm(callers, &[("sum".into(), printed(value))].into());
        assert_eq!(
            (walk.met.len(), walk.unconfirmed.len()),
            (is_met.into(), (callers == 2).into())
        );
    }
}
