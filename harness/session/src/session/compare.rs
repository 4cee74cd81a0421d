//! Whether an answer meets an expectation. Everything here is pure.

use itertools::Itertools;

use super::Ending;
use super::answer::{Answer, Focus, Row, Stop, Value};
use super::failure::{Failure, SessionResult};
use super::transcript::shorten;
use crate::agent::Status;
use crate::scenario::{Expectation, ExpectedStop, ExpectedValue, Frame, is_function};

pub fn compare(expectation: Expectation, answer: &Answer) -> SessionResult<()> {
    match (expectation, answer) {
        (Expectation::Accepted, _) => Ok(()),
        (Expectation::Stop(expected), Answer::Stop(stop)) => {
            right_stop(is_met(expected, stop), stop)
        }
        (Expectation::Interrupted, Answer::Stop(stop)) => {
            right_stop(stop.own_signal.is_some() && stop.frame.is_some(), stop)
        }
        (Expectation::Returns(expected), Answer::Stop(stop)) => value(
            &expected.to_owned().into(),
            &stop.return_value.clone().map_or(Value::Absent, Value::Printed),
            "",
        ),
        (Expectation::ExitCode(code), Answer::Stop(stop)) => {
            right_stop(stop.has_exited(), stop)?;
            require(stop.exit_code == Some(code), stop)
        }
        (Expectation::ExitCode(code), Answer::Exit(status)) => {
            require(*status == Status::Code(code), status)
        }
        (Expectation::Focus { kernel, block, thread }, Answer::Focus(seen)) => {
            let seen = seen.ok_or_else(|| Failure::mismatch("no focus on a kernel"))?;
            let seen = Focus { kernel: kernel.and(seen.kernel), ..seen };
            require(seen == Focus { kernel, block, thread }, format!("the focus on {seen}"))
        }
        (Expectation::Value(expected), Answer::Value(seen)) => value(expected, seen, ""),
        (Expectation::Variable { name, is }, Answer::Variables(variables)) => {
            let seen = variables.iter().find(|variable| variable.name == name);
            value(is, seen.map_or(&Value::Absent, |seen| &seen.value), &format!("{name} = "))
        }
        (Expectation::Backtrace(expected), Answer::Frames(frames)) => {
            let agree = expected.iter().zip(frames).all(|(expected, seen)| expected.matches(seen));
            right_stack(agree && frames.len() == expected.len(), frames)
        }
        (Expectation::Frame(expected), Answer::Frames(frames)) => {
            right_stack(frames.iter().any(|seen| expected.matches(seen)), frames)
        }
        (Expectation::RowCount(count), Answer::Rows(rows)) => {
            require(rows.len() == count, rows.len())
        }
        (Expectation::Row(expected), Answer::Rows(rows)) => row(expected, rows),
        (Expectation::Shows(pattern), Answer::Reply(reply)) => {
            require(pattern.for_one_search().is_match(&reply.console), quoted(&reply.console))
        }
        (Expectation::Warns(pattern), Answer::Reply(reply)) => {
            require(pattern.for_one_search().is_match(&reply.warnings), quoted(&reply.warnings))
        }
        (Expectation::Hides(pattern), Answer::Reply(reply)) => {
            let pattern = pattern.for_one_search();
            let texts = [&reply.console, &reply.warnings].into_iter().chain(&reply.error);
            let found =
                texts.filter_map(|text| pattern.find(text).map(|at| &text[at.start()..])).next();
            require(found.is_none(), quoted(found.unwrap_or_default()))
        }
        (Expectation::Refused(pattern), Answer::Reply(reply)) => match &reply.error {
            Some(error) => {
                require(pattern.for_one_search().is_match(error), format!("the error: {error}"))
            }
            None => Err(Failure::mismatch(format!("no error, and {}", quoted(&reply.console)))),
        },
        (Expectation::WellFormed, Answer::Reply(reply)) => require(
            reply.malformed.is_none(),
            quoted(reply.malformed.as_deref().unwrap_or_default()),
        ),
        (Expectation::DeviceDebugInfo, Answer::DeviceCode(code)) => {
            require(code.as_ref().map_err(Failure::mismatch)?.has_debug_info, "none")
        }
        (Expectation::Output(_), Answer::Output { is_found, last_lines }) => {
            let seen = last_lines.iter().map(|line| format!("`{line}`")).join(", ");
            require(*is_found, if seen.is_empty() { "no output" } else { &seen })
        }
        (Expectation::Report(Some(expected)), Answer::Sanitized(log, end)) => {
            require(log.has_report(expected), log.describe(*end))?;
            require(log.has_ended_well(*end), log.describe_end(*end))
        }
        (Expectation::Report(None), Answer::Sanitized(log, end)) if log.has_fault() => {
            Err(Failure::new(Ending::FaultReported, log.describe(*end)))
        }
        (Expectation::Report(None), Answer::Sanitized(log, end)) => {
            require(log.is_clean() && *end == Status::Code(0), log.describe(*end))
        }
        _ => Err(Failure::mismatch("an answer of another kind")),
    }
}

fn quoted(text: &str) -> String {
    format!("`{}`", shorten(&text.split_whitespace().join(" ")))
}

fn require(is_met: bool, seen: impl ToString) -> SessionResult<()> {
    let seen = || console::truncate_str(&seen.to_string(), 700, "...").into_owned();
    if is_met { Ok(()) } else { Err(Failure::mismatch(seen())) }
}

fn right_stop(is_met: bool, stop: &Stop) -> SessionResult<()> {
    require(is_met, stop).map_err(|failure| Failure::new(Ending::WrongStop, failure.seen))
}

fn right_stack(is_met: bool, frames: &[Frame]) -> SessionResult<()> {
    require(is_met, frames.iter().join(", "))
        .map_err(|failure| Failure::new(Ending::WrongStack, failure.seen))
}

/// A stop on a signal that `expected` does not name fails, even at the right line.
fn is_met(expected: &ExpectedStop, stop: &Stop) -> bool {
    fn agree<T: PartialEq>(expected: &Option<T>, seen: &Option<T>) -> bool {
        expected.is_none() || expected == seen
    }
    let seen = stop.in_full();
    let signal_agrees = match (&expected.signal, &seen.signal) {
        (Some(choices), signal) => {
            choices.split('|').any(|one| one.trim() == signal.as_deref().unwrap_or("none"))
        }
        (expected, seen) => expected == seen,
    };
    signal_agrees
        && expected.function.iter().all(|name| seen.function.iter().any(|it| is_function(name, it)))
        && agree(&expected.breakpoint, &seen.breakpoint)
        && agree(&expected.at, &seen.at)
        && agree(&expected.side, &seen.side)
        && agree(&expected.reason, &seen.reason)
        && agree(&expected.block, &seen.block)
        && agree(&expected.thread, &seen.thread)
}

/// `label` goes before the value in the message.
fn value(expected: &ExpectedValue, seen: &Value, label: &str) -> SessionResult<()> {
    // A pattern must not take a remark such as `<optimized out>` for the value.
    let may_match = seen.is_available() || matches!(expected, ExpectedValue::Text(_));
    match seen {
        Value::Printed(text) if may_match && expected.matches(text) => Ok(()),
        Value::Printed(text) => {
            let ending =
                if seen.is_available() { Ending::WrongValue } else { Ending::ValueUnavailable };
            Err(Failure::new(ending, shorten(&format!("{label}{text}"))))
        }
        Value::Refused(error) => {
            Err(Failure::new(Ending::ValueUnavailable, format!("the error: {error}")))
        }
        Value::Absent => Err(Failure::new(Ending::ValueUnavailable, "no such value")),
    }
}

fn row(expected: &Row, rows: &[Row]) -> SessionResult<()> {
    let has_cells = |row: &Row| expected.iter().all(|(name, text)| row.get(name) == Some(text));
    let cells = |row: &Row| {
        let cell = |name| format!("{name} = {}", row.get(name).map_or("nothing", String::as_str));
        expected.keys().map(cell).join(", ")
    };
    let seen = shorten(&rows.iter().map(cells).unique().join("; "));
    require(rows.iter().any(has_cells), format!("[{seen}]"))
}

#[cfg(test)]
mod tests {
    use regex::Regex;
    use rstest::rstest;
    use warpcheck_core::mi::{Reader, Record};
    use warpcheck_core::support::LazyRegex;

    use super::*;
    use crate::scenario::{Coordinates, Side, SourceLine};
    use crate::session::answer::Variable;
    use crate::session::reply::Reply;

    const ON_DEVICE: &str = r#"reason="breakpoint-hit",frame={func="f",file="/src/a.cu",line="7"},
        CudaFocus={kernel="0",blockIdx="(1,0,0)",threadIdx="(6,0,0)"}"#;
    const ON_HOST: &str = r#"reason="breakpoint-hit",frame={func="f(int)",file="a.cu",line="7"}"#;
    const FAULT: &str = r#"reason="signal-received",signal-name="SIGSEGV",frame={func="f"}"#;

    /// `ok`, or the kind of failure and what it says was seen.
    fn result(expectation: Expectation, answer: Answer) -> String {
        let failure = compare(expectation, &answer).err();
        failure.map_or("ok".into(), |failure| format!("{:?}: {}", failure.ending, failure.seen))
    }

    fn stop(fields: &str) -> Answer {
        let line = format!("*stopped,{}", fields.split_whitespace().join(""));
        match Reader::default().push(&line).pop() {
            Some(Record::Async { fields, .. }) => Answer::Stop(Stop::read(&fields).into()),
            other => panic!("{other:?}"),
        }
    }

    fn line(line: u32) -> Option<SourceLine> {
        Some(SourceLine { file: "a.cu".into(), line })
    }

    fn text(text: &str) -> ExpectedValue {
        text.to_owned().into()
    }

    fn x(x: u32) -> Coordinates {
        Coordinates([x, 0, 0])
    }

    #[rstest]
    #[case(ON_DEVICE, |it: &mut ExpectedStop| it.side = Some(Side::Device), "ok")]
    #[case(ON_HOST, |it: &mut ExpectedStop| it.side = Some(Side::Device), "WrongStop")]
    #[case(ON_HOST, |it: &mut ExpectedStop| it.function = Some("f".into()), "ok")]
    #[case(ON_HOST, |it: &mut ExpectedStop| it.function = Some("g".into()), "WrongStop")]
    #[case(ON_DEVICE, |it: &mut ExpectedStop| it.at = line(7), "ok")]
    #[case(ON_DEVICE, |it: &mut ExpectedStop| it.at = line(8), "WrongStop")]
    #[case(ON_DEVICE, |it: &mut ExpectedStop| it.block = Some(x(6)), "WrongStop")]
    #[case(ON_DEVICE, |it: &mut ExpectedStop| it.thread = Some(x(6)), "ok")]
    #[case(ON_HOST, |it: &mut ExpectedStop| it.thread = Some(x(0)), "WrongStop")]
    #[case(ON_HOST, |it: &mut ExpectedStop| it.signal = Some("SIGSEGV".into()), "WrongStop")]
    #[case(FAULT, |it: &mut ExpectedStop| it.signal = Some("SIGBUS | SIGSEGV".into()), "ok")]
    #[case(ON_HOST, |it: &mut ExpectedStop| it.signal = Some("SIGSEGV|none".into()), "ok")]
    #[case(FAULT, |it: &mut ExpectedStop| it.signal = Some("SIGBUS|none".into()), "WrongStop")]
    #[case(FAULT, |it: &mut ExpectedStop| it.function = Some("f".into()), "WrongStop")]
    #[case(r#"reason="exited-normally""#, |it: &mut ExpectedStop| it.side = Some(Side::Host), "WrongStop")]
    #[case(r#"bkptno="2""#, |it: &mut ExpectedStop| it.breakpoint = Some(2), "ok")]
    #[case(r#"bkptno="2""#, |it: &mut ExpectedStop| it.breakpoint = Some(1), "WrongStop")]
    #[case(r#"frame={func="_INTERNAL_81e8_4_a_cu_1017::f"}"#, |it: &mut ExpectedStop| it.function = Some("f".into()), "ok")]
    #[case(r#"frame={func="m::f[abi:v1][abi:cw51cXT_3d](Array<int, 1>, long)"}"#, |it: &mut ExpectedStop| it.function = Some("m::f".into()), "ok")]
    #[case(r#"frame={func="f[abi:cxx11]()"}"#, |it: &mut ExpectedStop| it.function = Some("f[abi:cxx11]".into()), "ok")]
    #[case(r#"frame={func="g[abi:cxx11]()"}"#, |it: &mut ExpectedStop| it.function = Some("f[abi:cxx11]".into()), "WrongStop")]
    fn a_stop_must_agree_in_all_that_is_expected(
        #[case] fields: &str,
        #[case] expect: fn(&mut ExpectedStop),
        #[case] kind: &str,
    ) {
        let mut expected = ExpectedStop::default();
        expect(&mut expected);
        let result = result(Expectation::Stop(&expected), stop(fields));
        assert_eq!(result.split(':').next(), Some(kind), "{result}");
    }

    #[rstest]
    #[case(Value::Printed("70".into()), "ok")]
    #[case(Value::Printed("700".into()), "WrongValue: 700")]
    #[case(Value::Refused("No symbol".into()), "ValueUnavailable: the error: No symbol")]
    #[case(Value::Printed("<optimized out>".into()), "ValueUnavailable: <optimized out>")]
    #[case(Value::Absent, "ValueUnavailable: no such value")]
    fn a_value_must_be_the_same_text(#[case] seen: Value, #[case] expected: &str) {
        assert_eq!(result(Expectation::Value(&text("70")), Answer::Value(seen)), expected);
    }

    #[rstest]
    #[case("a", "ok")]
    #[case("b", "WrongValue: b = 2")]
    #[case("c", "ValueUnavailable: no such value")]
    fn a_variable_is_found_by_its_name(#[case] name: &str, #[case] expected: &str) {
        let variables = [("a", "1"), ("b", "2")]
            .map(|(name, text)| Variable { name: name.into(), value: Value::Printed(text.into()) });
        let answer = Answer::Variables(variables.into());
        assert_eq!(result(Expectation::Variable { name, is: &text("1") }, answer), expected);
    }

    #[rstest]
    #[case(&[("f", Some(1)), ("g", None)], true)]
    #[case::too_short(&[("f", Some(1))], false)]
    #[case::too_long(&[("f", None), ("g", None), ("h", None)], false)]
    #[case::another_line(&[("f", Some(1)), ("g", Some(3))], false)]
    #[case::another_order(&[("g", None), ("f", None)], false)]
    fn a_backtrace_is_compared_whole(#[case] expected: &[(&str, Option<u32>)], #[case] ok: bool) {
        let frame = |(name, at): &(&str, Option<u32>)| Frame {
            function: name.to_string(),
            at: at.and_then(line),
            path: None,
        };
        let seen = Answer::Frames([("f", Some(1)), ("g", Some(2))].iter().map(frame).collect());
        let expected = expected.iter().map(frame).collect_vec();
        let wrong = "WrongStack: f at a.cu:1, g at a.cu:2";
        assert_eq!(result(Expectation::Backtrace(&expected), seen), if ok { "ok" } else { wrong });
    }

    #[rstest]
    #[case(None, Some(Focus { kernel: Some(3), block: x(1), thread: x(6) }), true)]
    #[case(Some(0), Some(Focus { kernel: Some(3), block: x(1), thread: x(6) }), false)]
    #[case(None, Some(Focus { kernel: None, block: x(1), thread: x(0) }), false)]
    #[case(None, None, false)]
    fn the_focus_must_have_moved(
        #[case] kernel: Option<u32>,
        #[case] seen: Option<Focus>,
        #[case] ok: bool,
    ) {
        let expectation = Expectation::Focus { kernel, block: x(1), thread: x(6) };
        assert_eq!(result(expectation, Answer::Focus(seen)) == "ok", ok);
    }

    #[rstest]
    #[case(&[("sm", "1"), ("warp", "3")], true)]
    #[case::from_two_rows(&[("sm", "0"), ("warp", "3")], false)]
    #[case::no_such_column(&[("lane", "nothing")], false)]
    fn one_row_must_hold_every_cell(#[case] expected: &[(&str, &str)], #[case] ok: bool) {
        let row = |cells: &[(&str, &str)]| -> Row {
            cells.iter().map(|(name, text)| (name.to_string(), text.to_string())).collect()
        };
        let rows = vec![row(&[("sm", "0"), ("warp", "2")]), row(&[("sm", "1"), ("warp", "3")])];
        assert_eq!(result(Expectation::Row(&row(expected)), Answer::Rows(rows)) == "ok", ok);
    }

    #[rstest]
    #[case(Expectation::ExitCode(9), stop(r#"reason="exited",exit-code="011""#), true)]
    #[case(Expectation::ExitCode(0), stop(ON_HOST), false)]
    #[case(Expectation::ExitCode(6), Answer::Exit(Status::Signal(6)), false)]
    #[case(Expectation::Returns("18"), stop(r#"return-value="18""#), true)]
    #[case(Expectation::Returns("18"), stop(ON_HOST), false)]
    #[case(Expectation::Interrupted, stop(ON_HOST), false)]
    #[case(Expectation::RowCount(1), Answer::Rows(Vec::new()), false)]
    #[case(Expectation::DeviceDebugInfo, Answer::DeviceCode(Err("unreadable".into())), false)]
    #[case(Expectation::WellFormed, Answer::Done, false)]
    fn the_other_expectations(
        #[case] expectation: Expectation,
        #[case] answer: Answer,
        #[case] ok: bool,
    ) {
        assert_eq!(result(expectation, answer) == "ok", ok);
    }

    #[test]
    fn a_pattern_does_not_match_a_value_that_is_unavailable() {
        let pattern = ExpectedValue::Pattern(Regex::new("x = 1").unwrap());
        let answer = Answer::Value(Value::Printed("{x = 1, y = <optimized out>}".into()));
        assert!(result(Expectation::Value(&pattern), answer).starts_with("ValueUnavailable"));
    }

    #[rstest]
    #[case("scale", "scale<float>", true)]
    #[case("scale", "void scale<Pair<int, 2> >", true)]
    #[case("Box::get", "Box<int>::get", true)]
    #[case("scale<int>", "scale<float>", false)]
    #[case("scale", "rescale<int>", false)]
    #[case("get", "Box<int>::get", false)]
    #[case("operator", "operator<", false)]
    fn a_template_has_a_plain_name(#[case] expected: &str, #[case] seen: &str, #[case] is: bool) {
        assert_eq!(is_function(expected, seen), is);
    }

    #[test]
    fn each_check_of_text_reads_its_own_stream() {
        let reply = Reply {
            console: "no\n  registers\n".into(),
            warnings: "late".into(),
            error: Some("denied".into()),
            ..Reply::default()
        };
        let result = |expectation| result(expectation, Answer::Reply(reply.clone().into()));
        let [late, denied, absent] = ["late", "denied", "absent"].map(LazyRegex::new);
        assert_eq!(result(Expectation::Shows(&late)), "Mismatch: `no registers`");
        assert_eq!(result(Expectation::Warns(&late)), "ok");
        assert_eq!(result(Expectation::Warns(&denied)), "Mismatch: `late`");
        assert_eq!(result(Expectation::Hides(&late)), "Mismatch: `late`");
        assert_eq!(result(Expectation::Hides(&denied)), "Mismatch: `denied`");
        assert_eq!(result(Expectation::Hides(&absent)), "ok");
        assert_eq!(result(Expectation::Refused(&denied)), "ok");
        assert_eq!(result(Expectation::Refused(&late)), "Mismatch: the error: denied");
    }
}
