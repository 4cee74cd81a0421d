//! Makes a scenario's steps of what two runs of a script agree on.

use std::sync::LazyLock;

use itertools::{Itertools, izip};
use regex::Regex;
use toml_edit::{Array, InlineTable, Value};
use warpcheck_session::scenario::{Coordinates, Resume};
use warpcheck_session::session::{Focus, Stop};

use super::script::{Command, Line};
use super::take::Seen;

/// An address is the same in two runs where nothing is placed at random, but not on another stack.
static ADDRESS: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"0x[0-9a-f]{5,}").expect("a constant pattern"));
/// Among numbers that were asked for in hexadecimal, only the long ones are taken for addresses.
static LONG_ADDRESS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m)^0x[0-9a-f]+|0x[0-9a-f]{10,12}\b|\$\d+").expect("a constant pattern")
});
const VARIES: &str = "its result differs from run to run";

/// The steps, and the number of each line that gave none with the reason.
pub fn agreed(
    lines: &[Line],
    first: &[Seen],
    second: &[Seen],
) -> (Vec<InlineTable>, Vec<(usize, String)>) {
    let (mut steps, mut left_out) = (Vec::new(), Vec::new());
    // The thread that both runs happened to stop in. Values that are read there may be its own.
    let mut chance_focus = None;
    for (line, one, other) in izip!(lines, first, second) {
        let made = step(&line.command, one, other);
        let is_stop = matches!(one, Seen::Stop(_)) || matches!(other, Seen::Stop(_));
        let resumes_all = matches!(line.command, Command::Resume(Resume::Run | Resume::Continue));
        match (one, other) {
            (Seen::Stop(one), Seen::Stop(other)) if resumes_all => {
                chance_focus = one.focus.filter(|_| one.focus == other.focus);
            }
            (Seen::Focus(_), _) => chance_focus = None,
            (Seen::Accepted | Seen::Pending | Seen::Frames(_), _) => {}
            _ if made.is_ok() => steps.extend(chance_focus.take().map(focus)),
            _ => {}
        }
        match made {
            Ok(step) => steps.push(step),
            Err(why) if is_stop => {
                let why = format!("`{}` and all that follows it: {why}", line.text);
                left_out.push((line.number, why));
                break;
            }
            Err(why) => left_out.push((line.number, format!("`{}`: {why}", line.text))),
        }
    }
    (steps, left_out)
}

fn table<const N: usize>(pairs: [(&str, Value); N]) -> InlineTable {
    pairs.into_iter().collect()
}

fn step(command: &Command, one: &Seen, other: &Seen) -> Result<InlineTable, String> {
    Ok(match (command, one, other) {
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
        (_, Seen::Focus(one), Seen::Focus(other)) if one == other => focus(*one),
        (Command::Print(expression), Seen::Value(one), Seen::Value(other)) => {
            table([("print", expression.into()), value(one, other)?])
        }
        (Command::Show(text), Seen::Text(one), Seen::Text(other)) => {
            let [one, other] = [one, other].map(|it| pattern(it.trim(), &LONG_ADDRESS, r"\S+"));
            if one != other {
                return Err(VARIES.into());
            }
            table([("console", text.into()), ("shows", format!(r"{one}\s*$").into())])
        }
        (_, Seen::Variables(one), Seen::Variables(other)) => {
            let agree = |(name, one): &(String, String)| {
                let (_, other) = other.iter().filter(|it| it.0 == *name).exactly_one().ok()?;
                let expected = match value(one, other).ok()? {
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
        (Command::Other(text), ..) => table([("console", text.into())]),
        _ => return Err(VARIES.into()),
    })
}

/// The key and the value with which a step expects what was printed.
fn value(one: &str, other: &str) -> Result<(&'static str, Value), String> {
    let without_addresses = |text| pattern(text, &ADDRESS, "0x[0-9a-f]+");
    if ADDRESS.replace(one, "").rsplit(')').next().is_some_and(|rest| rest.trim().is_empty()) {
        Err("an address differs from run to run".into())
    } else if without_addresses(one) != without_addresses(other) {
        Err(VARIES.into())
    } else if ADDRESS.is_match(one) {
        Ok(("matches", format!("^{}$", without_addresses(one)).into()))
    } else {
        Ok(("is", one.into()))
    }
}

fn pattern(text: &str, varying: &Regex, in_its_place: &str) -> String {
    varying.split(text).map(regex::escape).join(in_its_place)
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
        ("returns", seen.returns.filter(|value| !ADDRESS.is_match(value))),
    ];
    let parts = parts.into_iter().filter_map(|(key, value)| Some((key, value?)));
    step.insert("stops", InlineTable::from_iter(parts).into());
    step
}

fn focus(Focus { block, thread, .. }: Focus) -> InlineTable {
    let written = |Coordinates(all): Coordinates| match all.map(i64::from) {
        [x, 0, 0] => Value::from(x),
        all => Array::from_iter(all).into(),
    };
    table([("focus", table([("block", written(block)), ("thread", written(thread))]).into())])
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
            .map(|command| Line { number: 1, text: "".into(), command });
        let (steps, left_out) = agreed(&lines, &run(0, "7"), &run(second_thread, second_value));
        assert_eq!((steps.len(), left_out.len()), (count, usize::from(count == 1)));
        assert_eq!(steps[0].to_string(), r#"{ run = true, stops = { on = "device" } }"#);
        assert_eq!(steps.iter().any(|step| step.contains_key("focus")), second_thread == 0);
    }
}
