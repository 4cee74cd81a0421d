//! What a step that passed adds to the snapshot. Users keep snapshots, so this text must not change.

use itertools::Itertools;

use super::answer::{Answer, Stop};
use crate::agent::Status;
use crate::scenario::{Action, Expectation, ExpectedStop, Step};

/// `number` counts the steps from 1.
pub fn of_step(number: usize, step: &Step, answer: &Answer) -> String {
    let mut lines: Vec<_> = step.expectations().flat_map(|one| lines(one, answer)).collect();
    // Variables that the step does not name may be unassigned, so only their names are shown.
    if let (Action::Variables(expected), Answer::Variables(seen)) = (&step.action, answer) {
        let names = seen.iter().map(|variable| &variable.name).sorted().join(", ");
        lines.insert(expected.len(), format!("in scope: {names}"));
    }
    let lines = lines.iter().map(|line| format!("   {line}\n")).join("");
    format!("{number}. {}\n{lines}", step.title)
}

fn lines(expectation: Expectation, answer: &Answer) -> Vec<String> {
    let line = match (expectation, answer) {
        (Expectation::Stop(expected), Answer::Stop(stop)) => return stop_lines(expected, stop),
        (Expectation::Backtrace(_), Answer::Frames(frames)) => {
            return frames
                .iter()
                .zip(0..)
                .map(|(frame, level)| format!("#{level} {frame}"))
                .collect();
        }
        (Expectation::Frame(expected), Answer::Frames(frames)) => {
            format!("frame: {}", frames.iter().find(|it| expected.matches(it)).unwrap_or(expected))
        }
        (Expectation::ExitCode(code), Answer::Exit(_)) => Status::Code(code).to_string(),
        (Expectation::ExitCode(code), _) => format!("exit code: {code}"),
        (Expectation::Returns(value), _) => format!("returns: {value}"),
        (Expectation::Value(value), _) => format!("value: {value}"),
        (Expectation::Variable { name, is }, _) => format!("{name}: {is}"),
        (Expectation::RowCount(count), _) => format!("rows: {count}"),
        (Expectation::Row(row), _) => {
            format!("row: {}", row.iter().map(|(name, text)| format!("{name} = {text}")).join(", "))
        }
        // Console text holds addresses and machine code, so only the pattern is shown.
        (Expectation::Shows(pattern), _) => format!("shows: {pattern}"),
        (Expectation::Warns(pattern), _) => format!("warns: {pattern}"),
        (Expectation::Hides(pattern), _) => format!("hides: {pattern}"),
        (Expectation::Refused(pattern), _) => format!("refused: {pattern}"),
        (Expectation::WellFormed, _) => "well-formed".to_owned(),
        (Expectation::DeviceDebugInfo, _) => "device code with debug information".to_owned(),
        (Expectation::Output(text), _) => format!("output: {text}"),
        (Expectation::Report(_), _) => expectation.to_string(),
        _ => return Vec::new(),
    };
    vec![line]
}

/// Which warp stops first varies, so the block and the thread are shown only if `expected` names
/// them. A frame with no source is in the driver or the C library, varies with those, and is left out.
fn stop_lines(expected: &ExpectedStop, stop: &Stop) -> Vec<String> {
    let seen = stop.in_full();
    let in_source = stop.frame.as_ref().filter(|frame| frame.at.is_some());
    let arguments = stop.arguments.join(", ");
    let lines = [
        ("reason", seen.reason),
        ("signal", seen.signal),
        ("on", seen.side.map(|side| side.to_string())),
        ("in", in_source.map(|frame| format!("{}({arguments})", frame.function))),
        ("at", seen.at.map(|line| line.to_string())),
        ("block", expected.block.and(seen.block).map(|block| block.to_string())),
        ("thread", expected.thread.and(seen.thread).map(|thread| thread.to_string())),
    ];
    lines.into_iter().filter_map(|(name, value)| Some(format!("{name}: {}", value?))).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use warpcheck_core::mi::{Reader, Record};
    use warpcheck_testing::seeded;

    use super::*;
    use crate::scenario::Coordinates;

    /// What must show in a snapshot, and what must not.
    type Significant = (String, u32, u32);
    type Noise = (u64, u8, u8, String);

    fn snapshot(
        (function, line, thread): &Significant,
        (address, sm, block, folder): &Noise,
    ) -> String {
        let line = format!(
            "*stopped,CudaFocus={{sm=\"{sm}\",blockIdx=\"({block},0,0)\",\
             threadIdx=\"({thread},0,0)\"}},reason=\"breakpoint-hit\",bkptno=\"{sm}\",\
             frame={{addr=\"{address:#x}\",func=\"{function}\",\
             args=[{{name=\"x\",value=\"{address:#x}\"}}],file=\"{folder}a.cu\",line=\"{line}\"}}"
        );
        let Some(Record::Async { fields, .. }) = Reader::default().push(&line).pop() else {
            panic!("{line}")
        };
        let pinned =
            ExpectedStop { thread: Some(Coordinates::default()), ..ExpectedStop::default() };
        stop_lines(&pinned, &Stop::read(&fields)).join("\n")
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn snapshots_differ_just_when_the_function_line_or_pinned_thread_does(
            significant in prop::array::uniform2(("f(<[12]>)?", 1..3u32, 0..2u32)),
            noises in prop::array::uniform2((any::<u64>(), any::<u8>(), any::<u8>(), "(/[a-z]+/)?")),
        ) {
            let same = snapshot(&significant[0], &noises[0]) == snapshot(&significant[1], &noises[1]);
            prop_assert_eq!(same, significant[0] == significant[1]);
        }
    }
}
