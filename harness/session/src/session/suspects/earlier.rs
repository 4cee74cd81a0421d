//! Reads at a line that a thread passes on its way to a stop, in a session of its own.

use itertools::Itertools;

use super::case::{Case, Question};
use super::survey::variables_in;
use super::{Reading, Workaround};
use crate::scenario::{Frame, Resume, Step};
use crate::session::answer::Answer;
use crate::session::{Debugger, Focus, SessionResult, Stop, Value, ask};

/// After so many stops at the line, only the thread that was in focus before is waited for.
const ANY_THREAD_LIMIT: usize = 64;

/// What one thread showed when it last stood at the line.
pub struct Sample {
    thread: Focus,
    pub frames: Vec<Frame>,
    /// Each expression, with what unwinding gives for its variables, and its value.
    values: Vec<(String, Vec<Value>, Value)>,
}

pub struct EarlierRead {
    pub place: Place,
    expressions: Vec<String>,
    thread: Focus,
    samples: Vec<Sample>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Place {
    path: String,
    line: u32,
}

impl Place {
    /// There is none if a variable may change between that line and the stop.
    pub fn of(case: &Case, workaround: &Workaround) -> Option<Self> {
        let survey = case.survey.as_ref()?;
        let level = if matches!(case.question, Question::Stack) {
            survey.aligned? + 1
        } else {
            survey.level
        };
        let frame = survey.frames.get(level)?;
        let expressions = case.question.reads().map(|(expression, _)| expression);
        let names = expressions.flat_map(variables_in).collect_vec();
        let line = match workaround {
            Workaround::ReadBeforeBranch => {
                let listing = survey.listing.as_ref()?;
                names.iter().map(|name| listing.branch_before(name)).all_equal_value().ok()??
            }
            // The last visit of a line is that of the innermost frame which stands there.
            _ if level == 0 || survey.frames[..level].contains(frame) => return None,
            _ if survey.listing.iter().any(|it| names.iter().any(|name| it.line_assigns(name))) => {
                return None;
            }
            _ => frame.at.as_ref()?.line,
        };
        Some(Self { path: frame.path.clone()?, line })
    }

    fn is_that_of(&self, frame: &Frame) -> bool {
        let name = |path: &str| path.rsplit('/').next().map(str::to_owned);
        frame.at.as_ref().is_some_and(|at| at.line == self.line)
            && frame.path.as_deref().and_then(name) == name(&self.path)
    }
}

/// A thread of whichever kernel is running.
fn thread_of(focus: Focus) -> Focus {
    Focus { kernel: None, ..focus }
}

impl EarlierRead {
    pub fn new(place: Place, expressions: Vec<String>, thread: Focus) -> Self {
        Self { place, expressions, thread: thread_of(thread), samples: Vec::new() }
    }

    /// A thread may pass the line unseen while the program moves with no breakpoint there.
    pub fn forget(&mut self) {
        self.samples.clear();
    }

    /// Takes a `run` or a `continue`, and reads each time that the line is reached on the way.
    pub fn run_to_stop(&mut self, debugger: &mut Debugger, step: &Step) -> SessionResult<Answer> {
        let name = self.place.path.rsplit('/').next().unwrap_or_default();
        let own =
            debugger.set_breakpoint(&format!("{name}:{}", self.place.line), None, false, true)?;
        let mut answer = ask::action(debugger, step)?;
        let Some(own) = own else { return Ok(answer) };
        let is_own = |stop: &Stop| stop.breakpoint == Some(own);
        let mut hits = 0;
        while let Answer::Stop(stop) = &answer
            && is_own(stop)
        {
            if let Some(focus) = stop.focus {
                self.sample(debugger)?;
                if thread_of(focus) != self.thread {
                    if debugger.switch_focus(self.thread)?.map(thread_of) == Some(self.thread) {
                        self.sample(debugger)?;
                    }
                    debugger.switch_focus(focus)?;
                }
                hits += 1;
                if hits == ANY_THREAD_LIMIT {
                    debugger
                        .execute(&format!("-break-condition {own} {}", condition(self.thread)))?;
                }
            }
            debugger.resume(Resume::Continue)?;
            answer = Answer::Stop(debugger.wait_for_stop()?.into());
        }
        debugger.execute(&format!("-break-delete {own}"))?;
        Ok(answer)
    }

    /// Reads, if the focused thread stands at the line.
    pub fn sample(&mut self, debugger: &mut Debugger) -> SessionResult<()> {
        let Some(thread) = debugger.focus()?.map(thread_of) else { return Ok(()) };
        let frames = debugger.frames()?;
        if !frames.first().is_some_and(|it| self.place.is_that_of(it))
            || debugger.selected_level()? > 0
        {
            return Ok(());
        }
        let mut values = Vec::new();
        for expression in &self.expressions {
            let (variables, value) =
                (debugger.variables_of(expression)?, debugger.evaluate(expression)?);
            values.push((expression.clone(), variables, value));
        }
        self.samples.retain(|it| it.thread != thread);
        self.samples.push(Sample { thread, frames, values });
        Ok(())
    }

    pub fn sample_of(&self, focus: Focus) -> Option<&Sample> {
        self.samples.iter().find(|it| it.thread == thread_of(focus))
    }
}

impl Sample {
    /// Memory may have changed since. If the variables themselves are as they were, `answer` stands.
    pub fn reading(
        &self,
        debugger: &mut Debugger,
        expression: &str,
        answer: &Value,
    ) -> SessionResult<Option<Reading>> {
        let Some((_, variables, value)) = self.values.iter().find(|(own, ..)| own == expression)
        else {
            return Ok(None);
        };
        Ok(Reading::of(if debugger.variables_of(expression)? == *variables {
            answer
        } else {
            value
        }))
    }
}

fn condition(thread: Focus) -> String {
    let coordinates = [("blockIdx", thread.block), ("threadIdx", thread.thread)];
    let parts = coordinates.iter().flat_map(|(name, at)| {
        ["x", "y", "z"]
            .iter()
            .zip(at.0)
            .map(move |(axis, value)| format!("{name}.{axis} == {value}"))
    });
    parts.format(" && ").to_string()
}
