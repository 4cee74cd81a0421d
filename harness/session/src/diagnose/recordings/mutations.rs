//! Shows that every expected value is really compared, by changing one at a time.

use regex::Regex;
use warpcheck_core::model::Outcome;
use warpcheck_core::support::LazyRegex;

use super::recording::Recording;
use crate::scenario::{
    Action, Coordinates, ExpectedReply, ExpectedReport, ExpectedStop, ExpectedValue, Frame, Side,
    SourceLine, Step,
};

/// Describes each changed value with which `recording`, a pass, does not fail at the changed step.
pub fn unnoticed(recording: &Recording) -> Vec<String> {
    let mut unnoticed = Vec::new();
    for (index, step) in recording.scenario.steps.iter().enumerate() {
        let count = values(&mut step.clone()).len();
        for value in 0..count {
            let mut mutant = recording.clone();
            values(&mut mutant.scenario.steps[index])[value].change();
            let (seen, result) = mutant.replay();
            let failed_at = seen.steps.iter().position(|step| step.failure.is_some());
            // A failed step is not asked for the proof, so later commands may leave the recording.
            let left_recording = seen.reason().is_some_and(|why| {
                why.split("; then ")
                    .next()
                    .is_some_and(|first| first.contains("the recording lacks"))
            });
            if failed_at != Some(index) || result.outcome == Outcome::Pass || left_recording {
                unnoticed.push(format!("{}: {:?}", recording.name, mutant.scenario.steps[index]));
            }
        }
    }
    unnoticed
}

enum Value<'a> {
    Text(&'a mut String),
    Number(&'a mut u32),
    Count(&'a mut usize),
    ExitCode(&'a mut i32),
    Side(&'a mut Side),
    Pattern(&'a mut Regex),
    Reply(&'a mut LazyRegex),
    Float(&'a mut f64, f64),
}

fn never(regex: &Regex) -> Regex {
    Regex::new(&format!("never(?:{regex})")).unwrap()
}

impl Value<'_> {
    fn change(&mut self) {
        match self {
            // A signal may list several choices, all of which have to change.
            Self::Text(text) => **text = format!("7{}", text.replace('|', "|7")),
            Self::Number(number) => **number += 1,
            Self::Float(value, tolerance) => **value += value.abs() + 2.0 * *tolerance + 1.0,
            Self::Count(count) => **count += 1,
            Self::ExitCode(code) => **code += 1,
            Self::Side(side) => {
                **side = if **side == Side::Host { Side::Device } else { Side::Host }
            }
            Self::Pattern(regex) => **regex = never(regex),
            Self::Reply(regex) => **regex = never(regex).into(),
        }
    }
}

/// Every expected value of `step`. The patterns name each field and each action, so that a new one
/// cannot be forgotten here.
fn values(step: &mut Step) -> Vec<Value<'_>> {
    let mut values = match &mut step.action {
        Action::Print { is, expression: _ } => vec![value(is)],
        Action::Variables(expected) => expected.values_mut().map(value).collect(),
        Action::Backtrace(frames) => frames.iter_mut().flat_map(frame).collect(),
        Action::Frame(expected) => frame(expected),
        Action::List { rows, row, table: _ } => {
            rows.iter_mut().map(Value::Count).chain(row.values_mut().map(Value::Text)).collect()
        }
        Action::FinishProgram { exit_code } => vec![Value::ExitCode(exit_code)],
        Action::WaitProgram { exit_code } => exit_code.iter_mut().map(Value::ExitCode).collect(),
        Action::Sanitize(run) => run.reports.iter_mut().flat_map(report).collect(),
        // The values of these actions go into their commands, which a recording fixes.
        Action::Break { .. } | Action::Focus { .. } | Action::OpenCore(_) => Vec::new(),
        Action::Console(_) | Action::RequirePython => Vec::new(),
        Action::OpenStop(_) | Action::SaveStop(_) => Vec::new(),
        Action::Set(_) | Action::Mi(_) | Action::Resume(_) => Vec::new(),
        Action::DeleteBreakpoints | Action::DeviceDebugInfo | Action::Serve => Vec::new(),
        Action::Launch | Action::Attach | Action::Detach | Action::Interrupt => Vec::new(),
    };
    if let Some(ExpectedStop {
        function,
        at,
        side,
        reason,
        signal,
        block,
        thread,
        returns,
        breakpoint,
    }) = &mut step.stops
    {
        values.extend([function, reason, signal, returns].into_iter().flatten().map(Value::Text));
        values.extend(at.iter_mut().flat_map(source_line));
        values.extend(breakpoint.iter_mut().map(Value::Number));
        values.extend(side.iter_mut().map(Value::Side));
        let coordinates = [block, thread].into_iter().flatten().flat_map(|Coordinates(all)| all);
        values.extend(coordinates.map(Value::Number));
    }
    // No change of a pattern is sure to bring about the text that `hides` forbids.
    let ExpectedReply { shows, warns, refused, hides: _, is_well_formed: _ } = &mut step.reply;
    values.extend([shows, warns, refused].into_iter().flatten().map(Value::Reply));
    values.extend(step.output.iter_mut().map(Value::Text));
    values
}

fn value(expected: &mut ExpectedValue) -> Value<'_> {
    match expected {
        ExpectedValue::Text(text) => Value::Text(text),
        ExpectedValue::Number { value, tolerance } => Value::Float(value, *tolerance),
        ExpectedValue::Pattern(pattern) => Value::Pattern(pattern),
    }
}

fn frame(Frame { function, at, path: _ }: &mut Frame) -> Vec<Value<'_>> {
    [Value::Text(function)].into_iter().chain(at.iter_mut().flat_map(source_line)).collect()
}

fn report(ExpectedReport { error, at, thread }: &mut ExpectedReport) -> Vec<Value<'_>> {
    let thread = thread.iter_mut().flat_map(|Coordinates(all)| all).map(Value::Number);
    [Value::Text(error)]
        .into_iter()
        .chain(at.iter_mut().flat_map(source_line))
        .chain(thread)
        .collect()
}

fn source_line(SourceLine { file, line }: &mut SourceLine) -> [Value<'_>; 2] {
    [Value::Text(&mut file.name), Value::Number(line)]
}
