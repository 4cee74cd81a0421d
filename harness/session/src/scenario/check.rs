//! Checks: the single expectations that a step is made of, each with a stable id.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use itertools::Itertools;
use warpcheck_core::support::LazyRegex;

use super::{Action, Coordinates, ExpectedReply, ExpectedReport, ExpectedStop, ExpectedValue};
use super::{Frame, Step};

#[derive(Clone, Debug)]
pub struct Check<'a> {
    /// Such as `print lane` or `next: stop #2`. Baselines hold these ids, so they must not change.
    pub id: String,
    pub expectation: Expectation<'a>,
}

/// One thing that the answer to a step must show.
#[derive(Clone, Copy, Debug)]
pub enum Expectation<'a> {
    /// The debugger accepts the command.
    Accepted,
    /// Every part of the stop except its return value, which is a check of its own.
    Stop(&'a ExpectedStop),
    Returns(&'a str),
    /// The program stops on the SIGINT that warpcheck sent.
    Interrupted,
    ExitCode(i32),
    Focus {
        kernel: Option<u32>,
        block: Coordinates,
        thread: Coordinates,
    },
    Value(&'a ExpectedValue),
    Variable {
        name: &'a str,
        is: &'a ExpectedValue,
    },
    Backtrace(&'a [Frame]),
    Frame(&'a Frame),
    RowCount(usize),
    Row(&'a BTreeMap<String, String>),
    Shows(&'a LazyRegex),
    Warns(&'a LazyRegex),
    Hides(&'a LazyRegex),
    Refused(&'a LazyRegex),
    WellFormed,
    DeviceDebugInfo,
    Output(&'a str),
    /// The sanitizer makes this report. With none, it runs to its end and reports nothing.
    Report(Option<&'a ExpectedReport>),
}

/// The checks of each step. An id holds no step number and no line number, so it survives edits
/// elsewhere in the scenario. An id that was used before gets the suffix ` #2`, ` #3` and so on.
pub fn checks(steps: &[Step]) -> Vec<Vec<Check<'_>>> {
    let (mut used, mut counts) = (BTreeSet::new(), BTreeMap::new());
    let mut unique = |name: String| {
        let count = counts.entry(name.clone()).or_insert(0);
        loop {
            *count += 1;
            let id = if *count == 1 { name.clone() } else { format!("{name} #{count}") };
            if used.insert(id.clone()) {
                return id;
            }
        }
    };
    let mut checks = Vec::new();
    for step in steps {
        let mut given = step.check_ids.iter().cloned();
        let check = |expectation| {
            let id = given.next().unwrap_or_else(|| unique(name(step, expectation)));
            Check { id, expectation }
        };
        checks.push(step.expectations().map(check).collect());
    }
    checks
}

fn name(step: &Step, expectation: Expectation) -> String {
    let title = step.title.split_whitespace().join(" ");
    let part = match expectation {
        Expectation::Variable { name, .. } => return format!("variables {name}"),
        Expectation::Stop(_) => "stop",
        Expectation::Returns(_) => "returns",
        Expectation::ExitCode(_) => "exit-code",
        Expectation::RowCount(_) => "rows",
        Expectation::Row(_) => "row",
        Expectation::Output(_) => "output",
        Expectation::Report(Some(_)) => "reports",
        Expectation::Report(None) => "clean",
        Expectation::Shows(_) if !step.is_plain_command() => "shows",
        Expectation::Warns(_) => "warns",
        Expectation::Hides(_) => "hides",
        Expectation::Refused(_) => "refused",
        Expectation::WellFormed => "well-formed",
        _ => return title,
    };
    format!("{title}: {part}")
}

impl Step {
    /// The step's expectations, in the order in which they are checked.
    pub fn expectations(&self) -> impl Iterator<Item = Expectation<'_>> {
        let mut all = match &self.action {
            &Action::FinishProgram { exit_code: code }
            | &Action::WaitProgram { exit_code: Some(code) } => vec![Expectation::ExitCode(code)],
            &Action::Focus { kernel, block, thread } => {
                vec![Expectation::Focus { kernel, block, thread }]
            }
            Action::Print { is, .. } => vec![Expectation::Value(is)],
            Action::Variables(values) => {
                values.iter().map(|(name, is)| Expectation::Variable { name, is }).collect()
            }
            Action::Backtrace(frames) => vec![Expectation::Backtrace(frames)],
            Action::Frame(frame) => vec![Expectation::Frame(frame)],
            Action::List { rows, row, .. } => {
                let row = (!row.is_empty()).then_some(Expectation::Row(row));
                rows.map(Expectation::RowCount).into_iter().chain(row).collect()
            }
            Action::Interrupt => vec![Expectation::Interrupted],
            Action::DeviceDebugInfo => vec![Expectation::DeviceDebugInfo],
            Action::Sanitize(run) => vec![Expectation::Report(run.reports.as_ref())],
            _ => Vec::new(),
        };
        if let Some(stop) = &self.stops {
            all.push(Expectation::Stop(stop));
            all.extend(stop.returns.as_deref().map(Expectation::Returns));
        }
        let ExpectedReply { shows, warns, hides, refused, is_well_formed } = &self.reply;
        all.extend(refused.as_ref().map(Expectation::Refused));
        if all.is_empty() && !(self.is_plain_command() && shows.is_some()) {
            all.push(Expectation::Accepted);
        }
        all.extend(shows.as_ref().map(Expectation::Shows));
        all.extend(warns.as_ref().map(Expectation::Warns));
        all.extend(hides.as_ref().map(Expectation::Hides));
        all.extend(is_well_formed.then_some(Expectation::WellFormed));
        all.into_iter().chain(self.output.as_deref().map(Expectation::Output))
    }

    /// Whether the step is a command whose text is its whole answer, so that `shows` is its check.
    fn is_plain_command(&self) -> bool {
        matches!(self.action, Action::Console(_) | Action::Mi(_))
            && self.stops.is_none()
            && self.reply.refused.is_none()
    }

    /// Whether the later steps depend on `expectation`, which is one of this step's. If such an
    /// expectation fails, they would read their values in the wrong place, so they are not run.
    pub fn depends_on(&self, expectation: Expectation) -> bool {
        match (expectation, &self.action) {
            // A step that leaves the program running waits for its output to know where it is.
            (Expectation::Output(_), action) => {
                let runs_on = matches!(action, Action::Resume(_) | Action::Launch | Action::Detach);
                runs_on && self.stops.is_none()
            }
            (Expectation::Shows(_), _) if !self.is_plain_command() => false,
            (Expectation::Warns(_) | Expectation::Hides(_) | Expectation::WellFormed, _) => false,
            (Expectation::Returns(_), _) => false,
            (_, Action::Sanitize(run)) => run.core.is_some(),
            (_, action) => !action.only_reads(),
        }
    }
}

/// Completes the sentence "expected ...".
impl fmt::Display for Expectation<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::Accepted => write!(f, "an answer"),
            Self::Stop(stop) => write!(f, "{stop}"),
            Self::Returns(value) => write!(f, "the return value {value}"),
            Self::Interrupted => write!(f, "a stop by SIGINT"),
            Self::ExitCode(code) => write!(f, "the program's end, with exit code {code}"),
            Self::Focus { kernel, block, thread } => {
                let kernel = kernel.map(|kernel| format!("kernel {kernel} ")).unwrap_or_default();
                write!(f, "the focus on {kernel}block {block} thread {thread}")
            }
            Self::Value(value) => write!(f, "{value}"),
            Self::Variable { name, is } => write!(f, "{name} = {is}"),
            Self::Backtrace(frames) => write!(f, "{}", frames.iter().join(", ")),
            Self::Frame(frame) => write!(f, "a frame {frame}"),
            Self::RowCount(count) => write!(f, "{count} rows"),
            Self::Row(row) => {
                let cells = row.iter().map(|(name, value)| format!("{name} = {value}")).join(", ");
                write!(f, "a row with {cells}")
            }
            Self::Shows(pattern) => write!(f, "a match of {pattern}"),
            Self::Warns(pattern) => write!(f, "a warning that matches {pattern}"),
            Self::Hides(pattern) => write!(f, "no match of {pattern}"),
            Self::Refused(pattern) => write!(f, "an error that matches {pattern}"),
            Self::WellFormed => write!(f, "records that obey the grammar of GDB/MI"),
            Self::DeviceDebugInfo => write!(f, "device code with debug information"),
            Self::Output(text) => write!(f, "the output `{text}`"),
            Self::Report(Some(report)) => write!(f, "{report}"),
            Self::Report(None) => write!(f, "a clean summary"),
        }
    }
}

#[cfg(test)]
mod tests {
    use warpcheck_core::support::Document;

    use super::*;
    use crate::scenario::Scenario;

    /// Each id, with `!` before it if a failure of its check ends the session.
    fn ids(steps: &str) -> Vec<String> {
        let text = format!("program = 'p'\nneeds.gpu = false\nsteps = [{steps}]");
        let document = Document { name: "mine.toml".into(), text };
        let scenario = Scenario::parse(document, &crate::scenario::built_in_source).unwrap();
        let steps = scenario.steps.iter().zip(checks(&scenario.steps));
        let marked = steps.flat_map(|(step, checks)| {
            let mark = |check: &Check| if step.depends_on(check.expectation) { "!" } else { "" };
            checks.iter().map(|check| format!("{}{}", mark(check), check.id)).collect_vec()
        });
        marked.collect()
    }

    #[test]
    fn each_expectation_has_an_id_and_only_some_end_the_session() {
        let steps = "{ break = 'f' }, { run = true, output = 'up' }, { interrupt = true },
            { finish = true, stops = { in = 'g', returns = 1 }, output = 'a' },
            { focus = { thread = 6 } }, { frame = 'g' }, { print = 'a  + b', is = 1 },
            { variables = { lane = 1, odd = true } }, { backtrace = ['g'] },
            { list = 'warps', rows = 1, row = { sm = 0 } },
            { console = 'info registers', shows = 'R0' },
            { console = 'cuda thread 1', shows = 'Switching' }, { finish-program = true }";
        let expected = [
            "!break f",
            "!run",
            "!run: output",
            "!interrupt",
            "!finish: stop",
            "finish: returns",
            "finish: output",
            "!focus block (0,0,0) thread (6,0,0)",
            "!frame g",
            "print a + b",
            "variables lane",
            "variables odd",
            "backtrace",
            "list warps: rows",
            "list warps: row",
            "info registers",
            "!cuda thread 1",
            "!finish-program: exit-code",
        ];
        assert_eq!(ids(steps), expected);
    }

    #[test]
    fn what_the_debugger_writes_has_checks_of_its_own() {
        let steps = "{ run = true, stops = { in = 'f' }, shows = 'hit', hides = 'error' },
            { mi = '-break-list', shows = 'times', well-formed = true },
            { set = 'a on', warns = 'ignored' }, { print = 'x', refused = 'No symbol' }";
        let expected = [
            "!run: stop",
            "run: shows",
            "run: hides",
            "-break-list",
            "-break-list: well-formed",
            "!set a on",
            "set a on: warns",
            "print x: refused",
        ];
        assert_eq!(ids(steps), expected);
    }

    #[test]
    fn a_repeat_gets_a_number_that_other_steps_do_not_change() {
        let (i, j) = ("{ print = 'i', is = 1 }", "{ print = 'j', is = 1 }");
        assert_eq!(ids(&[i, i].join(",")), ["print i", "print i #2"]);
        assert_eq!(
            ids(&[j, i, j, i].join(",")),
            ["print j", "print i", "print j #2", "print i #2"]
        );
    }
}
