//! Finds the values that a known defect may have spoilt, and reads them again by its workaround.
//!
//! That is what `run` does for a failed check. So each value is first given a check that must fail,
//! and the controls say what they read. Those values are then tried as `run` will try them.

use std::collections::BTreeMap;

use itertools::{Itertools, izip};
use warpcheck_core::model::{Act, Circumstances, Fact, Proven, Suspect};
use warpcheck_core::support::{Error, Result};
use warpcheck_session::agent::Agent;
use warpcheck_session::scenario::{self, Action, Frame, names_read};
use warpcheck_session::session::{self, Launch, Limits, Suspects, Triggers};

use super::command::Command;
use super::script::{Line, Remark};
use super::take::Seen;
use super::{steps, values};

/// No debugger shows this as a value or as a function's name.
const IMPOSSIBLE: &str = "warpcheck_doubt";

/// One value or call stack that a command has read.
struct Read {
    /// The index of the command.
    place: usize,
    /// A call stack has none.
    expression: Option<String>,
}

pub struct Doubts<'a> {
    pub agent: &'a mut Agent,
    pub launch: &'a Launch,
    pub triggers: &'a dyn Triggers,
    pub lines: &'a [Line],
    /// What each of the lines has shown, in both runs.
    pub runs: [&'a mut [Seen]; 2],
}

#[derive(Default)]
pub struct Outcome {
    pub corrected: Vec<Remark>,
    pub left_out: Vec<Remark>,
}

/// What becomes of a value.
#[derive(Debug, PartialEq)]
enum Fate<'a> {
    Kept,
    /// A defect's workaround has read this.
    Read(&'a str, &'a Suspect),
    /// This defect may have spoilt it, and no workaround can tell.
    Dropped(&'a Suspect),
}

/// `shown` is what the debugger showed. A suspect whose workaround reads the same is cleared.
fn fate<'a>(suspects: &'a [Suspect], shown: Option<&str>) -> Fate<'a> {
    let mut open = suspects.iter().filter(|it| it.seen.is_none() || it.seen.as_deref() != shown);
    let Some(first) = open.next() else { return Fate::Kept };
    match (&first.seen, open.find(|it| it.seen != first.seen)) {
        (Some(value), None) => Fate::Read(value, first),
        (Some(_), Some(other)) => Fate::Dropped(other),
        (None, _) => Fate::Dropped(first),
    }
}

impl Doubts<'_> {
    /// Puts what the workarounds have read into both runs, and takes out what stays in doubt.
    pub fn settle(mut self) -> Result<Outcome> {
        let reads = self.reads();
        let suspects = self.try_with(reads.iter().map(|read| (read, IMPOSSIBLE)))?;
        let mut outcome = Outcome::default();
        let mut readings = Vec::new();
        for (read, suspects) in izip!(&reads, &suspects) {
            match suspects.as_deref().map(|it| fate(it, self.shown(read))) {
                Some(Fate::Kept) => {}
                Some(Fate::Read(value, by)) if self.can_hold(read, value) => {
                    readings.push((read, value, by))
                }
                Some(Fate::Read(_, by) | Fate::Dropped(by)) => {
                    self.drop(read, Some(by), &mut outcome)
                }
                None => self.drop(read, None, &mut outcome),
            }
        }
        let again = self.try_with(readings.iter().map(|(read, value, _)| (*read, *value)))?;
        for ((read, value, by), again) in izip!(readings, again) {
            if again.is_some_and(|it| it.iter().any(|it| it.proven == Proven::Cured)) {
                self.correct(read, value, by, &mut outcome);
            } else {
                self.drop(read, Some(by), &mut outcome);
            }
        }
        Ok(outcome)
    }

    /// All that was read on the device. On the host, only a value that itself fits a trigger.
    fn reads(&self) -> Vec<Read> {
        let mut reads = Vec::new();
        let mut is_on_device = false;
        for (place, (line, seen)) in izip!(self.lines, &*self.runs[0]).enumerate() {
            match seen {
                Seen::Stop(_) if !line.command.resumes() => break,
                Seen::Stop(_) => is_on_device = seen.is_on_device(),
                Seen::Focus(_) => is_on_device = true,
                _ => {
                    let read = |it: Option<&str>| Read { place, expression: it.map(String::from) };
                    let own = expressions(&line.command, seen).into_iter().map(read);
                    reads.extend(own.filter(|read| is_on_device || self.gives_itself_away(read)));
                }
            }
        }
        reads
    }

    fn gives_itself_away(&self, read: &Read) -> bool {
        let answer = self.shown(read).map(String::from);
        let on_host =
            Circumstances { answer, ..Circumstances::of(Act::Read) }.with(Fact::Device, false);
        self.triggers.suspicions(&on_host).iter().any(|it| it.is_firm)
    }

    /// Takes the script's steps with a check for each of `checks`, and no other. Returns the
    /// suspects of each, or nothing for one that the session did not come to.
    fn try_with<'r>(
        &mut self,
        checks: impl Iterator<Item = (&'r Read, &'r str)>,
    ) -> Result<Vec<Option<Vec<Suspect>>>> {
        let checks = checks.collect_vec();
        let Some((last, _)) = checks.last() else { return Ok(Vec::new()) };
        let by_place = checks.iter().into_group_map_by(|(read, _)| read.place);
        let (mut lines, mut first, mut second) = (Vec::new(), Vec::new(), Vec::new());
        for (place, (line, one, other)) in
            izip!(self.lines, &*self.runs[0], &*self.runs[1]).enumerate().take(last.place + 1)
        {
            let mut push = |command, one: &Seen, other: &Seen| {
                lines.push(Line { index: None, command });
                first.push(one.clone());
                second.push(other.clone());
            };
            for (read, value) in by_place.get(&place).into_iter().flatten() {
                let stack = || vec![Frame { function: IMPOSSIBLE.into(), at: None, path: None }];
                let (command, seen) = match &read.expression {
                    Some(expression) => {
                        (Command::Print(expression.clone()), Seen::Value((*value).into()))
                    }
                    None => (Command::Backtrace, Seen::Frames(stack())),
                };
                push(command, &seen, &seen);
            }
            match (&line.command, one) {
                // It may assign, or call a function.
                (Command::Print(text), Seen::Value(_)) if !by_place.contains_key(&place) => {
                    push(Command::Other(format!("print {text}")), &Seen::Accepted, &Seen::Accepted);
                }
                (
                    _,
                    Seen::Value(_)
                    | Seen::Text(_)
                    | Seen::Variables(_)
                    | Seen::Frames(_)
                    | Seen::Row(_),
                ) => {}
                (command, _) => push(command.clone(), one, other),
            }
        }
        let steps = super::scenario::loaded(&steps::agreed(&lines, &first, &second).0)?;
        let suspects = Suspects { triggers: self.triggers, may_run_again: true };
        let seen = session::run_with_controls(
            self.agent,
            self.launch,
            &steps,
            Limits::default(),
            suspects,
        )?
        .undisturbed()?;
        if seen.ending.is_breakdown() {
            return Err(Error::trouble(
                format!(
                    "the session broke down as values were read again: {}",
                    seen.reason().unwrap_or_default()
                ),
                "`warpcheck doctor -- PROGRAM` looks for the cause.",
            ));
        }
        let failures = seen.steps.into_iter().filter_map(|step| step.failure);
        let mut by_check: BTreeMap<_, _> = failures.map(|it| (it.check, it.suspects)).collect();
        let own = izip!(&steps, scenario::checks(&steps));
        let own = own
            .filter(|(step, _)| matches!(step.action, Action::Print { .. } | Action::Backtrace(_)));
        Ok(own
            .map(|(_, checks)| by_check.remove(&checks[0].id))
            .pad_using(checks.len(), |_| None)
            .collect())
    }

    /// The value as both runs have shown it.
    fn shown(&self, read: &Read) -> Option<&str> {
        let values = self.runs.iter().map(|run| match &run[read.place] {
            Seen::Value(value) => Some(value.as_str()),
            Seen::Variables(all) => all
                .iter()
                .find(|it| Some(&it.0) == read.expression.as_ref())
                .map(|it| it.1.as_str()),
            _ => None,
        });
        values.into_iter().all_equal_value().ok().flatten()
    }

    /// Whether the command's step can expect `value` in place of what was shown.
    fn can_hold(&self, read: &Read, value: &str) -> bool {
        matches!(self.lines[read.place].command, Command::Print(_) | Command::Variables { .. })
            && values::printed(value, value).is_ok()
    }

    fn correct(&mut self, read: &Read, value: &str, by: &Suspect, outcome: &mut Outcome) {
        let shown = self.shown(read).map(|it| format!(", and not {it}")).unwrap_or_default();
        let (name, control) = (
            read.expression.clone().unwrap_or_default(),
            by.control.as_deref().unwrap_or_default(),
        );
        let why =
            format!("`{name}` is {value}{shown}, as {control} shows (known defect {})", by.defect);
        outcome.corrected.push((self.lines[read.place].index, why));
        for run in &mut self.runs {
            match &mut run[read.place] {
                Seen::Variables(all) => {
                    all.iter_mut().filter(|it| it.0 == name).for_each(|it| it.1 = value.into())
                }
                other => *other = Seen::Value(value.into()),
            }
        }
    }

    fn drop(&mut self, read: &Read, by: Option<&Suspect>, outcome: &mut Outcome) {
        let what = read.expression.as_ref().map_or("the stack".into(), |it| format!("`{it}`"));
        let why = match by {
            Some(by) => format!("{what} cannot be trusted here (known defect {})", by.defect),
            None => format!("{what} could not be read again"),
        };
        for run in &mut self.runs {
            match &mut run[read.place] {
                Seen::Variables(all) => {
                    all.retain(|it| Some(&it.0) != read.expression.as_ref());
                    outcome.left_out.push((self.lines[read.place].index, why.clone()));
                }
                other => *other = Seen::Refused(why.clone()),
            }
        }
        // The scenario will not set the convenience variable, so nothing may use it.
        let Command::Set(text) = &self.lines[read.place].command else { return };
        let variable = text.split('=').next().unwrap_or_default().trim_start_matches("var ").trim();
        for (place, line) in self.lines.iter().enumerate().skip(read.place + 1) {
            let (Command::Print(text) | Command::Show { text, .. } | Command::Set(text)) =
                &line.command
            else {
                continue;
            };
            if text.split(|c: char| !c.is_alphanumeric() && !"$_".contains(c)).contains(&variable) {
                self.runs.iter_mut().for_each(|run| run[place] = Seen::Refused(why.clone()));
            }
        }
    }
}

/// What `command` has read of the program's. `None` stands for the call stack.
fn expressions<'a>(command: &'a Command, seen: &'a Seen) -> Vec<Option<&'a str>> {
    let has_variable = |it: &&str| !names_read(it).is_empty();
    let expression = match (command, seen) {
        (_, Seen::Variables(all)) => {
            return all.iter().map(|it| Some(it.0.as_str())).unique().collect();
        }
        (_, Seen::Frames(_)) => return vec![None],
        (Command::Print(expression), _) | (Command::Show { expression, .. }, Seen::Text(_)) => {
            Some(expression.as_str())
        }
        // A convenience variable would pass a wrong value on.
        (Command::Set(text), Seen::Accepted)
            if text.trim_start_matches("var ").starts_with('$') =>
        {
            text.split_once('=').map(|it| it.1.trim())
        }
        _ => None,
    };
    expression.filter(has_variable).map(Some).into_iter().collect()
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case::no_trigger_fits(&[], "kept")]
    #[case::right_after_all(&[Some("6")], "kept")]
    #[case::read_again(&[Some("0.25")], "0.25")]
    #[case::one_is_cleared(&[Some("6"), Some("0.25")], "0.25")]
    #[case::workarounds_disagree(&[Some("1"), Some("2")], "dropped for 1")]
    #[case::no_workaround(&[Some("6"), None], "dropped for 1")]
    #[case::one_defect_has_none(&[Some("1"), None], "dropped for 1")]
    fn a_value_is_written_only_if_every_suspect_is_answered(
        #[case] seen: &[Option<&str>],
        #[case] expected: &str,
    ) {
        let suspect = |(number, seen): (usize, &Option<&str>)| Suspect {
            defect: number.to_string(),
            proven: if seen.is_some() { Proven::NotCured } else { Proven::NoControl },
            control: None,
            seen: seen.map(String::from),
        };
        let suspects = seen.iter().enumerate().map(suspect).collect_vec();
        let fate = match fate(&suspects, Some("6")) {
            Fate::Kept => "kept".into(),
            Fate::Read(value, _) => value.into(),
            Fate::Dropped(by) => format!("dropped for {}", by.defect),
        };
        assert_eq!(fate, expected);
    }
}
