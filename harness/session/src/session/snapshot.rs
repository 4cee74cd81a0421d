//! What a step that passed adds to the snapshot. Users keep snapshots, so this text must not change.

use itertools::Itertools;

use super::Observation;
use super::answer::{Answer, Stop};
use super::line_names::Place;
use crate::agent::Status;
use crate::scenario::{Action, Expectation, ExpectedStop, Frame, SourceLine, Step};

/// A line of the snapshot, and the lines of source that its text gives.
struct Row {
    text: String,
    places: Vec<Place>,
}

impl From<String> for Row {
    fn from(text: String) -> Self {
        Self { text, places: Vec::new() }
    }
}

impl Row {
    /// Notes the last mention of `at` before those that are noted already.
    fn with_place(mut self, at: &SourceLine, path: Option<&String>, is_checked: bool) -> Self {
        let (numbered, path) = (at.to_string(), path.unwrap_or(&at.file.path).clone());
        let end = self.places.first().map_or(self.text.len(), |place| place.span.start);
        if let Some(start) = self.text[..end].rfind(&numbered) {
            let span = start..start + numbered.len();
            self.places.insert(0, Place { span, at: at.clone(), path, is_checked });
        }
        self
    }

    fn with_frame(self, frame: &Frame, is_checked: bool) -> Self {
        match &frame.at {
            Some(at) => self.with_place(at, frame.path.as_ref(), is_checked),
            None => self,
        }
    }
}

/// `number` counts the steps from 1.
pub fn add_step(seen: &mut Observation, number: usize, step: &Step, answer: &Answer) {
    let mut rows: Vec<_> = step.expectations().flat_map(|one| rows(one, answer)).collect();
    // Variables that the step does not name may be unassigned, so only their names are shown.
    if let (Action::Variables(expected), Answer::Variables(seen)) = (&step.action, answer) {
        let names = seen.iter().map(|variable| &variable.name).sorted().join(", ");
        rows.insert(expected.len(), format!("in scope: {names}").into());
    }
    seen.snapshot += &format!("{number}. {}\n", step.title);
    for Row { text, places } in rows {
        seen.snapshot += "   ";
        let offset = seen.snapshot.len();
        for place in places {
            let span = place.span.start + offset..place.span.end + offset;
            seen.snapshot_places.push(Place { span, ..place });
        }
        seen.snapshot += &format!("{text}\n");
    }
}

fn rows(expectation: Expectation, answer: &Answer) -> Vec<Row> {
    let line = match (expectation, answer) {
        (Expectation::Stop(expected), Answer::Stop(stop)) => return stop_rows(expected, stop),
        (Expectation::Backtrace(expected), Answer::Frames(frames)) => {
            let row = |(level, (frame, expected)): (usize, (&Frame, &Frame))| {
                Row::from(format!("#{level} {frame}")).with_frame(frame, expected.at.is_some())
            };
            return frames.iter().zip(expected).enumerate().map(row).collect();
        }
        (Expectation::Frame(expected), Answer::Frames(frames)) => {
            let frame = frames.iter().find(|it| expected.matches(it)).unwrap_or(expected);
            let row = Row::from(format!("frame: {frame}"));
            return vec![row.with_frame(frame, expected.at.is_some())];
        }
        (Expectation::Report(report), _) => {
            let lines = report.iter().flat_map(|report| &report.at);
            let row = Row::from(expectation.to_string());
            return vec![lines.rev().fold(row, |row, at| row.with_place(at, None, true))];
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
        _ => return Vec::new(),
    };
    vec![line.into()]
}

/// Which warp stops first varies, so the block and the thread are shown only if `expected` names
/// them. A frame with no source is in the driver or the C library, varies with those, and is left out.
fn stop_rows(expected: &ExpectedStop, stop: &Stop) -> Vec<Row> {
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
    let row = |(name, value): (&str, Option<String>)| {
        let row = Row::from(format!("{name}: {}", value?));
        Some(match in_source.filter(|_| name == "at") {
            Some(frame) => row.with_frame(frame, expected.at.is_some()),
            None => row,
        })
    };
    lines.into_iter().filter_map(row).collect()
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
        stop_rows(&pinned, &Stop::read(&fields)).iter().map(|row| &row.text).join("\n")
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
