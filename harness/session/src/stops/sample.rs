//! One shipped stop, by which `doctor` and `check-package` try a debugger with no GPU. Its steps
//! are its own, so that no edit of a scenario changes what those commands check.

use std::sync::Arc;

use warpcheck_core::catalogue::Cause;
use warpcheck_core::catalogue::releases::is_debugger_too_old;
use warpcheck_core::support::{LazyRegex, Version};

use super::{OpenStop, StopSet, shipped_sets};
use crate::scenario::{Action, Coordinates, ExpectedStop, Frame, Proof, Side, Step};
use crate::session::{Ending, Observation};

/// This scenario stops in `scale` of `calls.cu`, two calls below its kernel.
const SCENARIO: &str = "backtrace";
const THREAD: u32 = 6;
const VARIABLE: (&str, &str) = ("scaled", "18");

/// The title of the last step, and the id of its check.
const DISASSEMBLE: &str = "disassemble";

/// The oldest compiler's code is what the most releases can read.
fn set() -> &'static Arc<StopSet> {
    shipped_sets().first().expect("a test opens the sample")
}

/// Whether this release is known not to open the cores of the driver that saved the stop.
pub fn is_too_new_for(debugger: &Version) -> bool {
    let driver = set().origin_of(SCENARIO).and_then(|it| it.driver_version.as_ref()?.parse().ok());
    driver.is_some_and(|driver| is_debugger_too_old(debugger, &driver))
}

/// Opens the stop, moves the focus, unwinds, reads a value and disassembles.
pub fn steps() -> Vec<Step> {
    let key = set().keys_of(SCENARIO).next().expect("a test opens the sample");
    let open = OpenStop::new(set(), SCENARIO, key);
    let (function, side) = (Some("scale".into()), Some(Side::Device));
    let place = ExpectedStop { function, side, ..ExpectedStop::default() };
    let thread = Coordinates([THREAD, 0, 0]);
    let focus = Action::Focus { kernel: None, block: Coordinates::default(), thread };
    let frame = |name: &str| Frame { function: name.into(), at: None, path: None };
    let frames = ["scale", "affine", "transform"].map(frame).into();
    let (name, value) = VARIABLE;
    let print = Action::Print { expression: name.into(), is: value.to_owned().into() };
    let mut disassemble = Step::new(DISASSEMBLE, Action::Console(DISASSEMBLE.into()), None);
    disassemble.reply.shows = Some(LazyRegex::new(r"\bRET\b"));
    vec![
        Step::new("open a stored stop", Action::OpenStop(open), Some(place)),
        Step::new("move the focus", focus, None),
        Step::new("backtrace", Action::Backtrace(frames), None),
        Step { proves: Some(Proof::Values), ..Step::new(format!("print {name}"), print, None) },
        disassemble,
    ]
}

/// What went wrong in a session that took the [`steps`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SampleFailure {
    /// All was right but the disassembly, which cuda-gdb leaves to other programs.
    Disassembly,
    Reading(Cause),
}

pub fn failure(seen: &Observation) -> Option<SampleFailure> {
    let cause = match &seen.ending {
        Ending::Passed => return None,
        Ending::Mismatch if seen.failed_checks == [DISASSEMBLE] => {
            return Some(SampleFailure::Disassembly);
        }
        Ending::WrongValue => Cause::WrongValue,
        Ending::WrongStop | Ending::WrongStack => Cause::WrongStop,
        Ending::Died(..) | Ending::Hung(_) => Cause::DebuggerCrash,
        Ending::Fatal(cause, _) => *cause,
        _ => Cause::ValueUnavailable,
    };
    Some(SampleFailure::Reading(cause))
}
