//! What `explore -- PROGRAM` tells the user, in at most ten lines.

use std::cmp::Reverse;
use std::fmt::{self, Display, Formatter};

use itertools::Itertools;
use warpcheck_core::catalogue::Cause;
use warpcheck_core::model::{Cell, Fault, Outcome, Tally, Verdict};
use warpcheck_core::support::{Version, text};
use warpcheck_session::scenario::Coordinates;
use warpcheck_verdict::defects::Defect;

use super::cells::Summary;
use super::record::End;
use super::search::Traced;

const MOST_DEBUGGERS: usize = 4;
const MOST_FAULTS: usize = 3;
const MOST_VARIABLES: usize = 3;
const WIDTH: usize = 160;

pub struct Answer<'a> {
    /// The best debugger first.
    rows: Vec<Row<'a>>,
    /// How many debuggers the run had no time for.
    missing: usize,
}

struct Row<'a> {
    cell: &'a Cell,
    /// There is none if the debugger never got to the kernel.
    summary: Option<&'a Summary>,
}

/// A fault, with the debugger that has it and the known defect that explains it.
type Case<'a> = (&'a Row<'a>, &'a Fault, Option<&'static Defect>);

impl<'a> Answer<'a> {
    /// There is none if no debugger has stepped at all. Only `doctor` can then say why.
    pub fn of(traced: &'a Traced) -> Option<Self> {
        let cells = traced.result.run.cells.iter().enumerate();
        let row = |(index, cell)| Row {
            cell,
            summary: traced.summaries.iter().find(|it| it.cell == index),
        };
        let rows = cells.map(row).sorted_by_key(Row::rank).collect_vec();
        (!traced.summaries.is_empty())
            .then_some(Self { rows, missing: traced.result.run.missing.len() })
    }

    fn summaries(&self) -> impl Iterator<Item = (&Row<'a>, &'a Summary)> {
        self.rows.iter().filter_map(|row| Some((row, row.summary?)))
    }

    fn headline(&self, first: &Summary) -> String {
        let has = |verdict| self.rows.iter().any(|row| row.cell.verdict() == verdict);
        let faults = self.summaries().flat_map(|(_, summary)| &summary.judged.faults);
        let known = faults.filter_map(|(_, defect)| *defect).unique_by(|it| &it.id).count();
        let verdict = match known {
            _ if has(Verdict::New) => "Found a fault that is not known".into(),
            0 if self.rows.iter().all(|row| row.tally().right == 0) => {
                "Nothing could be judged".into()
            }
            0 => "Found no fault".into(),
            known => format!("Found {} and nothing new", text::count(known, "known defect")),
        };
        let thread = first.thread.map(|it| {
            format!(", block {} thread {}", Coordinates(it.block), Coordinates(it.thread))
        });
        format!("{verdict} in {}{}.", first.kernel, thread.unwrap_or_default())
    }

    /// One line for each known defect and for each kind of new fault, the new ones and the worst first.
    fn faults(&self) -> Vec<String> {
        let all = self.summaries().flat_map(|(row, summary)| {
            summary.judged.faults.iter().map(move |(fault, defect)| (row, fault, *defect))
        });
        let name = |fault: &'a Fault, defect: Option<&'static Defect>| {
            defect.map_or(&fault.signature, |it| &it.id)
        };
        let groups = all.into_group_map_by(|(_, fault, defect)| name(fault, *defect));
        let rank = |group: &Vec<Case>| {
            let is_mild = group.iter().all(|(_, fault, _)| fault.kind == Cause::ValueUnavailable);
            (group[0].2.is_some(), is_mild, Reverse(group.len()))
        };
        let groups = groups.into_iter().sorted_by_key(|(name, group)| (rank(group), *name));
        let line = |(name, group): (&String, Vec<Case>)| {
            let releases = group.iter().map(|(row, ..)| row.release()).unique().join(", ");
            let variables = group.iter().filter_map(|(_, fault, _)| {
                Some(format!("`{}` in {}", fault.expression.as_ref()?, fault.at.function.as_ref()?))
            });
            let variables = variables.unique().collect_vec();
            let what = match (&variables[..], group[0].1.approach.is_some()) {
                ([], true) => "`step`".into(),
                ([], false) => "the backtrace".into(),
                _ => text::some_of(variables, MOST_VARIABLES),
            };
            let new = if group[0].2.is_some() { "" } else { "NEW, " };
            format!("{new}{name}: under {releases}, do not trust {what}")
        };
        let mut lines = groups.map(line).collect_vec();
        if lines.len() > MOST_FAULTS {
            let rest = lines.split_off(MOST_FAULTS - 1);
            let names = rest.iter().filter_map(|line| line.split(':').next());
            lines.push(format!("Also {}", text::some_of(names, 3)));
        }
        lines
    }

    fn advice(&self) -> Option<String> {
        if self.missing > 0 {
            let missing = text::count(self.missing, "more debugger");
            return Some(format!("Incomplete: {missing} got no verdict. Raise --time-limit."));
        }
        let sound = self.rows.iter().filter(|row| row.is_sound()).collect_vec();
        let best = sound.first()?;
        Some(match self.rows.iter().map(Row::release).all_equal() {
            true => "To compare debuggers, name two with --debugger.".into(),
            false
                if sound.len() == self.rows.len()
                    && sound.iter().all(|it| it.cell.outcome() == Outcome::Pass) =>
            {
                "Each of these debuggers is right on this kernel.".into()
            }
            false => format!("Best on this kernel: cuda-gdb {}.", best.release()),
        })
    }
}

impl Row<'_> {
    fn release(&self) -> &str {
        self.cell.facts.debugger_version.as_ref().unwrap_or(
            match self.cell.stack.debugger.as_str() {
                "toolkit" => &self.cell.stack.toolkit,
                _ => &self.cell.stack.debugger,
            },
        )
    }

    fn tally(&self) -> Tally {
        self.summary.iter().flat_map(|it| it.judged.values.values().copied()).sum()
    }

    /// Whether its session went well, so that its counts can be held against another's.
    fn is_sound(&self) -> bool {
        let has_ended_well = |it: &Summary| !matches!(it.end, End::BrokeDown | End::NoStop);
        self.tally().right > 0 && self.summary.is_some_and(has_ended_well)
    }

    /// A silently wrong value costs most, then a wrong stop, and a missing value least.
    fn rank(&self) -> impl Ord + use<> {
        let Tally { right, wrong, unavailable } = self.tally();
        let share = |part: u64| (part * 1_000_000).div_ceil((right + wrong + unavailable).max(1));
        let has_wrong_stops = self.summary.is_some_and(|it| it.judged.wrong_stops > 0);
        let newest = Reverse(self.release().parse::<Version>().ok());
        (!self.is_sound(), share(wrong), has_wrong_stops, share(unavailable), newest)
    }

    fn line(&self) -> String {
        let Some(summary) = self.summary else {
            let why =
                self.cell.findings().first().map(|it| it.summary.as_str()).or(self.cell.reason());
            return format!("cuda-gdb {}: not judged. {}", self.release(), why.unwrap_or_default());
        };
        let (Tally { right, wrong, unavailable }, judged) = (self.tally(), &summary.judged);
        let others =
            [(wrong, "wrong"), (unavailable, "unavailable"), (judged.disputed, "in dispute")];
        let others = others
            .iter()
            .filter(|(count, _)| *count > 0)
            .map(|(count, what)| format!(", {count} {what}"));
        let stops = text::count(summary.stops, "stop");
        let wrong_stops =
            (judged.wrong_stops > 0).then(|| format!(" ({} wrong)", judged.wrong_stops));
        let place = &summary.last_place;
        let end = match summary.end {
            End::BrokeDown => format!("; then a {} after {place}", self.cell.outcome()),
            End::NoStop => format!("; then no stop came after {place}, as on a shared GPU"),
            End::Limit => format!(", up to {place}"),
            _ => String::new(),
        };
        let (values, others) = (text::count(right as usize, "value"), others.format(""));
        format!(
            "cuda-gdb {}: {values} right{others}, at {stops}{}{end}",
            self.release(),
            wrong_stops.unwrap_or_default()
        )
    }
}

impl Display for Answer<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let findings =
            self.rows.iter().filter(|it| it.summary.is_some()).flat_map(|row| row.cell.findings());
        if let Some(own) = findings.into_iter().find(|it| it.cause == Cause::ProgramFailed) {
            return own.fmt(f);
        }
        let mut lines =
            Vec::from_iter(self.summaries().next().map(|(_, first)| self.headline(first)));
        let shown =
            if self.rows.len() > MOST_DEBUGGERS { MOST_DEBUGGERS - 1 } else { MOST_DEBUGGERS };
        lines.extend(self.rows.iter().take(shown).map(|row| format!("  {}", row.line())));
        let worse = self.rows.iter().skip(shown).map(Row::release).join(", ");
        lines.extend((!worse.is_empty()).then(|| format!("  No better: cuda-gdb {worse}")));
        lines.extend(self.faults());
        lines.extend(self.advice().or_else(|| self.rows[0].cell.reason().map(str::to_owned)));
        lines.iter().try_for_each(|line| writeln!(f, "{}", text::clip(&text::plain(line), WIDTH)))
    }
}
