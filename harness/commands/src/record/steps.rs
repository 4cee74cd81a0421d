//! Makes a scenario's steps of what two runs of a script agree on.

use itertools::{Itertools, izip};
use toml_edit::{Array, InlineTable, Value};
use warpcheck_session::scenario::{Coordinates, Resume};
use warpcheck_session::session::{Focus, Stop};

use super::command::Command;
use super::script::{Line, Remark};
use super::take::Seen;
use super::values::{self, VARIES};

/// The columns of the `info cuda` tables that depend on the program, and not on the GPU.
const COLUMNS: [&str; 6] = ["gridDim", "blockDim", "blockIdx", "threadIdx", "from", "line"];

/// The steps, and each line that gave none with the reason.
pub fn agreed(lines: &[Line], first: &[Seen], second: &[Seen]) -> (Vec<InlineTable>, Vec<Remark>) {
    let (mut steps, mut left_out) = (Vec::new(), Vec::new());
    // The thread that both runs happened to stop in, since values that are read there may be its
    // own. Its step goes right after the stop, as it would undo a later `up`.
    let mut chance_focus = None;
    for (line, one, other) in izip!(lines, first, second) {
        let made = step(&line.command, one, other);
        let is_stop = matches!(one, Seen::Stop(_)) || matches!(other, Seen::Stop(_));
        let resumes_all = matches!(line.command, Command::Resume(Resume::Run | Resume::Continue));
        match (one, other) {
            (Seen::Stop(one), Seen::Stop(other)) if resumes_all => {
                let thread = one.focus.filter(|_| one.focus == other.focus);
                chance_focus = thread.map(|it| (steps.len() + 1, Focus { kernel: None, ..it }));
            }
            (Seen::Focus(_), _) => chance_focus = None,
            (Seen::Accepted | Seen::Pending | Seen::Frames(_), _) => {}
            _ if made.is_ok() => {
                chance_focus.take().into_iter().for_each(|(at, it)| steps.insert(at, focus(it)));
            }
            _ => {}
        }
        match made {
            Ok(step) => steps.push(step),
            Err(why) if is_stop => {
                left_out.push((line.index, format!("{why}, so the scenario ends before it")));
                break;
            }
            // What was added to an init file need not give a step.
            Err(why) => left_out.extend(line.index.map(|index| (Some(index), why))),
        }
    }
    (steps, left_out)
}

/// For a run with no stop: the lines that failed, the breakpoints, and how the program ended.
pub fn why_no_stop(lines: &[Line], seen: &[Seen]) -> Vec<Remark> {
    let remark = |(line, seen): (&Line, &Seen)| {
        let why = match (&line.command, seen) {
            (_, Seen::Refused(why)) if line.index.is_some() || line.command.resumes() => {
                why.clone()
            }
            (_, Seen::Pending) => "it was never hit, and is not in the program's own code".into(),
            (Command::Break { .. }, _) => "it was never hit".into(),
            (_, Seen::Stop(end)) => format!("it went on to {end}"),
            _ => return None,
        };
        Some((line.index, why))
    };
    lines.iter().zip(seen).filter_map(remark).collect()
}

fn table<const N: usize>(pairs: [(&str, Value); N]) -> InlineTable {
    pairs.into_iter().collect()
}

fn step(command: &Command, one: &Seen, other: &Seen) -> Result<InlineTable, String> {
    Ok(match (command, one, other) {
        (_, Seen::Stop(_), _) if !command.resumes() => {
            return Err("the program stopped in a function that it called".into());
        }
        (_, Seen::Refused(why), _) | (_, _, Seen::Refused(why)) => return Err(why.clone()),
        (Command::Break { location, condition, is_temporary }, ..) => {
            let mut step = table([("break", location.into())]);
            step.extend(condition.as_ref().map(|condition| ("if", condition)));
            step.extend(is_temporary.then_some(("temporary", true)));
            step.extend(matches!(one, Seen::Pending).then_some(("pending", true)));
            step
        }
        (_, Seen::Stop(one), Seen::Stop(other)) => {
            let step = stop(command, one);
            if step.to_string() != stop(command, other).to_string() {
                return Err(format!("one run saw {one}, and the other {other}"));
            }
            step
        }
        (Command::Focus(text), Seen::Focus(one), Seen::Focus(other)) if one == other => {
            focus(Focus { kernel: one.kernel.filter(|_| text.contains("kernel")), ..*one })
        }
        (Command::Print(expression), Seen::Value(one), Seen::Value(other)) => {
            table([("print", expression.into()), values::printed(one, other)?])
        }
        (Command::Show { text, .. }, Seen::Text(one), Seen::Text(other)) => {
            table([("console", text.into()), ("shows", values::shown(one, other)?.into())])
        }
        (Command::List(name), Seen::Row(one), Seen::Row(other)) => {
            let agrees = |column| one.get(column).filter(|it| other.get(column) == Some(it));
            let row: InlineTable =
                COLUMNS.iter().filter_map(|it| Some((*it, agrees(*it)?))).collect();
            if row.is_empty() {
                return Err(
                    "it showed nothing that is the same in every run and on every GPU".into()
                );
            }
            table([("list", name.to_string().into()), ("row", row.into())])
        }
        (_, Seen::Variables(one), Seen::Variables(other)) => {
            let agree = |(name, one): &(String, String)| {
                let (_, other) = other.iter().filter(|it| it.0 == *name).exactly_one().ok()?;
                let expected = match values::printed(one, other).ok()? {
                    ("is", text) => text,
                    pattern => table([pattern]).into(),
                };
                Some((name.clone(), expected))
            };
            let values: InlineTable = one.iter().filter_map(agree).collect();
            if values.is_empty() {
                return Err("it showed no value that is the same in every run".into());
            }
            table([("variables", values.into())])
        }
        (_, Seen::Frames(one), Seen::Frames(other)) if one == other => {
            if one.iter().any(|frame| frame.function == "??") {
                return Err("some of its frames have no name".into());
            }
            table([("backtrace", Array::from_iter(one.iter().map(|it| &it.function)).into())])
        }
        (Command::DeleteBreakpoints, ..) => table([("delete-breakpoints", true.into())]),
        (Command::Set(text), ..) => table([("set", text.into())]),
        (Command::Arguments(all), ..) => table([("set", format!("args {all}").into())]),
        (Command::Other(text), ..) => table([("console", text.into())]),
        _ => return Err(VARIES.into()),
    })
}

fn stop(command: &Command, stop: &Stop) -> InlineTable {
    let mut step = match (command, stop.exit_code) {
        (Command::Resume(Resume::Continue), Some(code @ 1..)) => {
            return table([("finish-program", true.into()), ("exit-code", i64::from(code).into())]);
        }
        (Command::Resume(how), _) => table([((*how).into(), true.into())]),
        (Command::Move(text), _) => table([("console", text.into())]),
        _ => InlineTable::new(),
    };
    let seen = stop.in_full();
    // How many instructions a line has is the compiler's choice.
    let at = seen.at.filter(|_| *command != Command::Resume(Resume::StepInstruction));
    let parts = [
        ("in", seen.function.filter(|name| name != "??")),
        ("at", at.map(|line| line.to_string())),
        ("on", seen.side.map(|side| side.to_string())),
        ("reason", seen.reason.filter(|_| stop.has_exited())),
        ("signal", seen.signal),
        ("returns", seen.returns.filter(|value| !values::has_address(value))),
    ];
    let parts = parts.into_iter().filter_map(|(key, value)| Some((key, value?)));
    step.insert("stops", InlineTable::from_iter(parts).into());
    step
}

fn focus(Focus { kernel, block, thread }: Focus) -> InlineTable {
    let written = |Coordinates(all): Coordinates| match all.map(i64::from) {
        [x, 0, 0] => Value::from(x),
        all => Array::from_iter(all).into(),
    };
    let mut to = InlineTable::from_iter(kernel.map(|kernel| ("kernel", i64::from(kernel))));
    to.extend([("block", written(block)), ("thread", written(thread))]);
    table([("focus", to.into())])
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case::the_same_thread(0, "7", 3)]
    #[case::another_warp_and_the_same_value(32, "7", 2)]
    #[case::another_warp_and_its_own_value(32, "39", 1)]
    fn a_value_is_tied_to_its_thread_or_is_the_same_in_both(
        #[case] second_thread: u32,
        #[case] second_value: &str,
        #[case] count: usize,
    ) {
        let run = |x, value: &str| {
            let (block, thread) = (Coordinates::default(), Coordinates([x, 0, 0]));
            let focus = Some(Focus { kernel: Some(0), block, thread });
            [Seen::Stop(Stop { focus, ..Stop::default() }.into()), Seen::Value(value.into())]
        };
        let lines = [Command::Resume(Resume::Run), Command::Print("i".into())]
            .map(|command| Line { index: Some(0), command });
        let (steps, left_out) = agreed(&lines, &run(0, "7"), &run(second_thread, second_value));
        assert_eq!((steps.len(), left_out.len()), (count, usize::from(count == 1)));
        assert_eq!(steps[0].to_string(), r#"{ run = true, stops = { on = "device" } }"#);
        assert_eq!(steps.iter().any(|step| step.contains_key("focus")), second_thread == 0);
    }
}
