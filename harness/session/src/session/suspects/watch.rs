//! Goes along with one session: finds the suspects of each failed check, and applies the controls that
//! this session is meant for.

use itertools::{Itertools, chain};
use warpcheck_core::model::{Act, Circumstances, Fact};

use super::case::{Case, Control, Question, Tested, judge_stack};
use super::course::{Course, Position, act_of};
use super::earlier::EarlierRead;
use super::steer::Steering;
use super::{Reach, Suspicion, Triggers, Workaround};
use crate::scenario::{Action, Check, Expectation, Resume, Step};
use crate::session::answer::Answer;
use crate::session::{Debugger, FailedCheck, SessionResult, Stop, Value};

/// What gdb says when the program forks. A `vfork` does no harm.
const FORKED: &str = "Detaching after fork from child process";
/// How many of the debugger's last messages go with a crash.
const LAST_WORDS: usize = 60;

pub struct Watch<'a> {
    triggers: &'a dyn Triggers,
    pub course: Course,
    /// The workarounds with which the steps are taken.
    pub steering: Vec<Workaround>,
    /// The failed checks of an earlier session, which this one may cure.
    pub carried: Vec<Case>,
    pub earlier: Option<EarlierRead>,
    /// The workaround that is applied after the last step.
    pub last: Option<Workaround>,
    pub cases: Vec<Case>,
    /// How many steps have been taken.
    pub taken: usize,
    /// Whether the debugger broke down over a question that the scenario did not ask.
    pub is_spoilt: bool,
    before: Option<Position>,
    /// The defects that may have led an earlier step astray, with no failed check.
    astray: Vec<Suspicion>,
    since: usize,
}

impl<'a> Watch<'a> {
    pub fn new(triggers: &'a dyn Triggers, course: Course) -> Self {
        let (steering, carried, earlier, last, cases, before, astray) = Default::default();
        let (taken, is_spoilt, since) = Default::default();
        Self {
            triggers,
            course,
            steering,
            carried,
            earlier,
            last,
            cases,
            taken,
            is_spoilt,
            before,
            astray,
            since,
        }
    }

    /// Asks what only the watch needs to know. Returns whether the session can go on.
    fn aside(
        &mut self,
        debugger: &mut Debugger,
        heading: &str,
        ask: impl FnOnce(&mut Self, &mut Debugger) -> SessionResult<()>,
    ) -> bool {
        debugger.connection.begin_step(heading, None);
        let asked = debugger.off_the_record(|debugger| ask(self, debugger));
        self.is_spoilt |= asked.is_err_and(|failure| !failure.ending.is_responsive());
        !self.is_spoilt
    }

    /// Comes before a step begins, so that its answers are no part of the step's.
    pub fn prepare(&mut self, debugger: &mut Debugger, step: &Step) -> bool {
        self.before = None;
        let is_stepping = matches!(act_of(step), Act::Next | Act::Step) && step.stops.is_some();
        let may_pass_line =
            self.earlier.is_some() && matches!(step.action, Action::Resume(Resume::Continue));
        if !(is_stepping || may_pass_line) || debugger.connection.state.is_running {
            return true;
        }
        self.aside(debugger, "where the thread stands", |watch, debugger| {
            let Some(focus) = debugger.focus()? else { return Ok(()) };
            if is_stepping {
                watch.before = Some(Position { focus, frames: debugger.frames()? });
            }
            match &mut watch.earlier {
                Some(earlier) if matches!(step.action, Action::Resume(how) if how != Resume::Finish) => {
                    earlier.sample(debugger)?;
                }
                other => other.iter_mut().for_each(EarlierRead::forget),
            }
            Ok(())
        })
    }

    pub fn take(&mut self, debugger: &mut Debugger, step: &Step) -> SessionResult<Answer> {
        match &mut self.earlier {
            Some(earlier)
                if act_of(step) == Act::Resume
                    && step.stops.is_some()
                    && self.steering.is_empty() =>
            {
                earlier.run_to_stop(debugger, step)
            }
            _ => {
                let (course, workarounds, before) =
                    (&mut self.course, &self.steering, self.before.as_ref());
                Steering { debugger, course, workarounds, before }.take(step)
            }
        }
    }

    /// The checks of this step that failed in an earlier session, and have now passed.
    pub fn cured(&mut self, passed: impl Fn(&str) -> bool) -> Vec<FailedCheck> {
        let mut cured = Vec::new();
        for mut case in
            self.carried.iter().filter(|it| it.step == self.taken && passed(&it.failed.id)).cloned()
        {
            if let Some(workaround) =
                self.steering.last().filter(|it| case.waits_for().contains(it))
            {
                case.settle(workaround, &Control::Cured);
            }
            // It may have passed by chance, or by a workaround that none of its suspects has.
            cured.push(case.failed.clone());
            self.cases.push(case);
        }
        cured
    }

    /// Comes after a step's checks. Returns whether the session can go on.
    pub fn examine(
        &mut self,
        debugger: &mut Debugger,
        step: &Step,
        checks: &[Check],
        answer: &SessionResult<Answer>,
        failed: &[FailedCheck],
    ) -> bool {
        let state = &debugger.connection.state;
        let stop = match answer {
            Ok(Answer::Stop(stop)) => Some(&**stop),
            _ => None,
        };
        let forks = state.messages.iter().filter(|line| line.contains(FORKED)).count();
        self.course.note_forks(forks, !failed.is_empty());
        let failure = failed.first().map(|it| &it.failure);
        let can_ask =
            failed.iter().all(|it| it.failure.ending.is_responsive()) && !state.is_running;
        let reply = state.reply.clone();
        let mut taken = self.course.circumstances(step, stop, failure);
        let seen = failure.map_or("", |failure| &failure.seen);
        taken.answer = Some(match &reply.error {
            _ if failure.is_some() && !can_ask => state
                .messages
                .iter()
                .rev()
                .take(LAST_WORDS)
                .map(String::as_str)
                .chain([seen])
                .join("\n"),
            Some(error) => error.clone(),
            None => [&reply.console, &reply.warnings, &reply.results, seen].concat(),
        });
        let needs_questions = !failed.is_empty() || self.before.is_some();
        let first_case = self.cases.len();
        self.cases.extend(failed.iter().map(|failed| Case {
            failed: failed.clone(),
            step: self.taken,
            since: self.since,
            question: Question::Other,
            survey: None,
            suspects: Vec::new(),
        }));
        if can_ask && needs_questions {
            self.aside(debugger, "which known defects fit", |watch, debugger| {
                taken = watch.with_stepping(debugger, stop, taken.clone())?;
                for place in first_case..watch.cases.len() {
                    let Some(check) =
                        checks.iter().find(|it| it.id == watch.cases[place].failed.id)
                    else {
                        continue;
                    };
                    let question =
                        question(debugger, step, check.expectation, answer, &reply.console)?;
                    watch.cases[place].question = question;
                    watch.examine_read(debugger, place, check.expectation, &taken)?;
                }
                Ok(())
            });
        }
        self.suspect_step(first_case, &taken);
        if let Ok(answer) = answer {
            self.course.advance(step, answer);
        }
        self.since = if step.action.only_reads() { self.since } else { self.taken };
        self.taken += 1;
        !self.is_spoilt
    }

    fn with_stepping(
        &self,
        debugger: &mut Debugger,
        stop: Option<&Stop>,
        taken: Circumstances,
    ) -> SessionResult<Circumstances> {
        let (Some(before), Some(stop)) = (&self.before, stop) else { return Ok(taken) };
        let is_next = taken.act == Some(Act::Next) && stop.focus.is_some();
        let is_deeper = is_next && before.is_deeper_at(stop, &debugger.frames()?);
        Ok(taken
            .with(Fact::FocusMoved, before.has_lost_focus_at(stop))
            .with(Fact::DeeperCall, is_deeper))
    }

    /// Finds the suspects of a read or a backtrace, and applies the workarounds that only read.
    fn examine_read(
        &mut self,
        debugger: &mut Debugger,
        place: usize,
        expectation: Expectation,
        taken: &Circumstances,
    ) -> SessionResult<()> {
        let case = &mut self.cases[place];
        if matches!(case.question, Question::Other) {
            return Ok(());
        }
        let is_stack = matches!(case.question, Question::Stack);
        let mut survey = debugger.survey(is_stack)?;
        survey.circumstances.facts =
            chain(taken.facts.clone(), survey.circumstances.facts).collect();
        let mut all =
            Vec::from_iter(is_stack.then(|| Circumstances {
                facts: survey.circumstances.facts.clone(),
                ..taken.clone()
            }));
        let reads = case.question.reads().collect_vec();
        for (expression, answer) in &reads {
            all.extend(debugger.circumstances_of_read(&survey, expression, answer)?);
        }
        let suspicions = all.iter().flat_map(|it| self.triggers.suspicions(it));
        let suspicions = suspicions.unique_by(|it| it.defect.clone()).collect_vec();
        let workarounds = suspicions.iter().flat_map(|it| &it.workarounds);
        let mut controls: Vec<(Workaround, Control)> = Vec::new();
        for workaround in workarounds.filter(|it| it.reach() == Reach::InPlace) {
            if controls.iter().all(|(tried, _)| tried != workaround) {
                let readings = debugger.read_again(workaround, &survey, &reads, self.triggers)?;
                controls.push((workaround.clone(), case.question.judge(expectation, &readings)));
            }
        }
        case.suspects = suspicions.into_iter().map(Tested::new).collect();
        controls.iter().for_each(|(workaround, control)| case.settle(workaround, control));
        case.survey = Some(survey);
        Ok(())
    }

    /// A defect that has led a step astray is a suspect at that step, and at every later one.
    fn suspect_step(&mut self, first_case: usize, taken: &Circumstances) {
        let is_spent = |it: &Suspicion| it.workarounds.iter().any(|it| self.steering.contains(it));
        let own =
            self.triggers.suspicions(taken).into_iter().filter(|it| !is_spent(it)).collect_vec();
        for case in &mut self.cases[first_case..] {
            let of_step = own.iter().filter(|_| case.survey.is_none());
            let others = chain(of_step, &self.astray).cloned().map(Tested::new);
            let all = chain(others, std::mem::take(&mut case.suspects));
            case.suspects = all.unique_by(|it| it.suspicion.defect.clone()).collect();
        }
        let steers =
            |it: &Suspicion| it.workarounds.iter().any(|it| it.reach() == Reach::OtherSteps);
        self.astray.extend(own.into_iter().filter(steers));
    }

    /// Applies the last workaround to the checks that have failed since the program last moved.
    pub fn finish(&mut self, debugger: &mut Debugger, checks: &[Vec<Check>]) {
        let Some(workaround) = self.last.take().filter(|_| self.taken == checks.len()) else {
            return;
        };
        let heading = format!("the control: {workaround}");
        self.aside(debugger, &heading, |watch, debugger| {
            let since = watch.since;
            let is_due = |it: &&mut Case| it.since == since && it.survey.is_some();
            let mut cases = watch.cases.iter_mut().filter(is_due).collect_vec();
            let values = cases.iter().filter(|it| !matches!(it.question, Question::Stack));
            let mut readings = match values.clone().next().and_then(|it| it.survey.as_ref()) {
                Some(survey) if watch.earlier.is_none() => {
                    let reads = values.flat_map(|it| it.question.reads()).collect_vec();
                    debugger.read_again(&workaround, survey, &reads, watch.triggers)?
                }
                _ => Vec::new(),
            };
            for case in &mut cases {
                let check = checks[case.step].iter().find(|it| it.id == case.failed.id);
                let (Some(check), Some(survey)) = (check, &case.survey) else { continue };
                let sample = watch.earlier.as_ref().and_then(|it| it.sample_of(survey.focus?));
                let control = match (&case.question, sample) {
                    (Question::Stack, Some(sample)) => {
                        let inner =
                            survey.frames.iter().take(survey.aligned.map_or(0, |it| it + 1));
                        judge_stack(
                            check.expectation,
                            chain(inner, &sample.frames).cloned().collect(),
                        )
                    }
                    (question, Some(sample)) => {
                        let read =
                            |(expression, answer)| sample.reading(debugger, expression, answer);
                        question.judge(
                            check.expectation,
                            &question.reads().map(read).try_collect::<_, Vec<_>, _>()?,
                        )
                    }
                    (question, None) => {
                        let own = readings.drain(..question.reads().count().min(readings.len()));
                        question.judge(check.expectation, &own.collect_vec())
                    }
                };
                case.settle(&workaround, &control);
            }
            Ok(())
        });
    }
}

/// What a check has asked for, if that is a value or the stack. `text` is what its step printed.
fn question(
    debugger: &mut Debugger,
    step: &Step,
    expectation: Expectation,
    answer: &SessionResult<Answer>,
    text: &str,
) -> SessionResult<Question> {
    Ok(match (&step.action, expectation, answer) {
        (Action::Print { expression, .. }, Expectation::Value(_), Ok(Answer::Value(value))) => {
            Question::Value(expression.clone(), value.clone())
        }
        (_, Expectation::Variable { name, .. }, Ok(Answer::Variables(all))) => {
            let listed = all.iter().find(|it| it.name == name).map(|it| it.value.clone());
            // Only `print` says that there is no such symbol, or which error a value has.
            let is_plain = |it: &Value| !it.printed().is_some_and(|it| it.starts_with("<error"));
            let value = listed.filter(is_plain).map_or_else(|| debugger.evaluate(name), Ok)?;
            Question::Value(name.to_owned(), value)
        }
        (_, Expectation::Backtrace(_) | Expectation::Frame(_), Ok(_)) => Question::Stack,
        (_, Expectation::Shows(_), Ok(_)) if act_of(step) == Act::Backtrace => Question::Stack,
        (Action::Console(command), Expectation::Shows(pattern), Ok(_)) => {
            let reads = match command.trim().split_once(' ') {
                Some(("print" | "p", expression)) if !expression.contains(['$', '=']) => {
                    vec![(expression.to_owned(), debugger.evaluate(expression)?)]
                }
                Some(("info", "locals" | "args")) => {
                    let is_asked = |name: &str| pattern.as_str().contains(&format!("{name} = "));
                    let all = debugger.variables()?.into_iter();
                    all.filter(|it| is_asked(&it.name)).map(|it| (it.name, it.value)).collect()
                }
                _ => return Ok(Question::Other),
            };
            Question::Text(text.to_owned(), reads)
        }
        _ => Question::Other,
    })
}
