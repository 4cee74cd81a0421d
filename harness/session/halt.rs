//! A stop as the debugger reports it: held against what a step expects, and put into a snapshot.

use itertools::Itertools;

use crate::mi::Fields;
use crate::scenario::{Coordinates, ExpectedStop, FrameSpec, Place, Side};

/// The block and thread of a device stop.
pub type Focus = (Coordinates, Coordinates);

#[derive(Clone, Debug, Default)]
pub struct StopEvent {
    pub reason: Option<String>,
    pub signal: Option<String>,
    pub exit_code: Option<i32>,
    /// Only a stop in device code has one.
    pub focus: Option<Focus>,
    /// Whether its frame says `arch="m68k"`, as those in device code do.
    pub has_device_frame: bool,
    pub frame: Option<FrameSpec>,
    arguments: Vec<String>,
    returned: Option<String>,
}

pub fn frame(fields: &Fields) -> FrameSpec {
    let function = fields.text("func").unwrap_or("??");
    // A host function may come with its parameters' types; a template's arguments stay.
    let parameters = function.rfind('(').filter(|_| function.ends_with(')'));
    let place = || {
        let file = fields.text("file")?.rsplit('/').next()?.to_owned();
        Some(Place { file, line: fields.text("line")?.parse().ok()? })
    };
    FrameSpec { function: function[..parameters.unwrap_or(function.len())].into(), place: place() }
}

/// From a stop, or from the answer to `-cuda-focus-query`, which cuda-gdb 12.4 gives as prose.
pub fn focus(fields: &Fields) -> Option<Focus> {
    let (block, thread) = match fields.group("CudaFocus") {
        Some(focus) => (focus.text("blockIdx")?, focus.text("threadIdx")?),
        None => {
            let prose = fields.text("")?;
            (prose.split_once("block ")?.1, prose.split_once("thread ")?.1)
        }
    };
    Some((Coordinates::parse(block)?, Coordinates::parse(thread)?))
}

/// The kernel's number in the answer to `-cuda-focus-query`.
pub fn kernel(answer: &Fields) -> Option<u32> {
    match answer.group("CudaFocus") {
        Some(focus) => focus.text("kernel")?.parse().ok(),
        None => answer.text("")?.split_once("kernel ")?.1.split(',').next()?.parse().ok(),
    }
}

impl FrameSpec {
    pub fn admits(&self, seen: &FrameSpec) -> bool {
        self.function == seen.function && (self.place.is_none() || self.place == seen.place)
    }
}

impl StopEvent {
    pub fn read(fields: &Fields) -> Self {
        let text = |name| fields.text(name).map(str::to_owned);
        let arguments = fields.group("frame").into_iter().flat_map(|frame| frame.rows("args"));
        let exited_normally = fields.text("reason") == Some("exited-normally");
        let exit_code = fields.text("exit-code").and_then(|code| i32::from_str_radix(code, 8).ok());
        Self {
            reason: text("reason"),
            // cuda-gdb reports its own stops, as on a launch, as "signal 0".
            signal: text("signal-name").filter(|signal| signal != "0"),
            exit_code: exit_code.or(exited_normally.then_some(0)),
            focus: focus(fields),
            has_device_frame: fields.group("frame").and_then(|frame| frame.text("arch"))
                == Some("m68k"),
            frame: fields.group("frame").map(frame),
            arguments: arguments.filter_map(|one| Some(one.text("name")?.to_owned())).collect(),
            returned: text("return-value"),
        }
    }

    fn has_exited(&self) -> bool {
        self.reason.as_ref().is_some_and(|reason| reason.starts_with("exited"))
    }

    fn as_stop(&self) -> ExpectedStop {
        let side = if self.focus.is_some() { Side::Device } else { Side::Host };
        ExpectedStop {
            function: self.frame.as_ref().map(|frame| frame.function.clone()),
            place: self.frame.as_ref().and_then(|frame| frame.place.clone()),
            side: (!self.has_exited()).then_some(side),
            reason: self.reason.clone(),
            signal: self.signal.clone(),
            block: self.focus.map(|(block, _)| block),
            thread: self.focus.map(|(_, thread)| thread),
            returns: self.returned.clone(),
        }
    }

    /// A signal that was not asked for fails, also at the right line.
    pub fn meets(&self, expected: &ExpectedStop) -> bool {
        fn agree<T: PartialEq>(expected: &Option<T>, seen: &Option<T>) -> bool {
            expected.is_none() || expected == seen
        }
        let seen = self.as_stop();
        let signal_fits = match (&expected.signal, &seen.signal) {
            (Some(choices), Some(signal)) => choices.split('|').any(|one| one.trim() == signal),
            (expected, seen) => expected == seen,
        };
        signal_fits
            && agree(&expected.function, &seen.function)
            && agree(&expected.place, &seen.place)
            && agree(&expected.side, &seen.side)
            && agree(&expected.reason, &seen.reason)
            && agree(&expected.block, &seen.block)
            && agree(&expected.thread, &seen.thread)
            && agree(&expected.returns, &seen.returns)
    }

    pub fn describe(&self) -> String {
        match (self.exit_code, &self.signal) {
            (Some(code), _) => format!("the program's end, with exit code {code}"),
            (_, Some(signal)) if self.has_exited() => format!("the program's end, by {signal}"),
            _ => self.as_stop().to_string(),
        }
    }

    /// Which warp stops first varies, so the focus is shown only where `expected` pins it. A frame
    /// with no source is the driver's or the C library's, and varies with them.
    pub fn snapshot(&self, expected: &ExpectedStop) -> Vec<String> {
        let seen = self.as_stop();
        let in_source = self.frame.as_ref().filter(|frame| frame.place.is_some());
        let arguments = self.arguments.iter().join(", ");
        let lines = [
            ("reason", seen.reason),
            ("signal", seen.signal),
            ("on", seen.side.map(|side| side.to_string())),
            ("in", in_source.map(|frame| format!("{}({arguments})", frame.function))),
            ("at", seen.place.map(|place| place.to_string())),
            ("block", expected.block.and(seen.block).map(|block| block.to_string())),
            ("thread", expected.thread.and(seen.thread).map(|thread| thread.to_string())),
            ("returns", expected.returns.as_ref().and(seen.returns)),
        ];
        lines.into_iter().filter_map(|(name, value)| Some(format!("{name}: {}", value?))).collect()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::mi::{Reader, Record};
    use crate::support::seeded;

    /// What must show in a snapshot, and what must not.
    type Essence = (String, u32, u32);
    type Noise = (u64, u8, u8, String);

    fn snapshot(
        (function, line, thread): &Essence,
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
        StopEvent::read(&fields).snapshot(&pinned).join("\n")
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn snapshots_differ_just_when_the_function_line_or_pinned_thread_does(
            essences in prop::array::uniform2(("f(<[12]>)?", 1..3u32, 0..2u32)),
            noises in prop::array::uniform2((any::<u64>(), any::<u8>(), any::<u8>(), "(/[a-z]+/)?")),
        ) {
            let same = snapshot(&essences[0], &noises[0]) == snapshot(&essences[1], &noises[1]);
            prop_assert_eq!(same, essences[0] == essences[1]);
        }
    }
}
