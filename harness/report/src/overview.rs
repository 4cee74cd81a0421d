//! What a short report says besides the changes: the stacks side by side, and a few remarks. It keeps
//! to a number of lines however large the matrix is, and counts what it leaves out.

use std::cmp::Reverse;

use itertools::{Itertools, chain, iproduct};
use warpcheck_core::model::{Cell, Outcome};
use warpcheck_core::support::Exit;
use warpcheck_core::support::text::table::Table;
use warpcheck_core::support::text::{self, count, wrap};
use warpcheck_verdict::defects::{Defect, Severity};

use super::ability::Ability;
use super::cell::is_unexpected;
use super::matrix::Row;
use super::summary::{Group, Summary};
use super::versions::axis_name;
use super::{defects, news};

/// The lines of a green run's report. A CI log has up to ten more, of progress.
const LINES: usize = 30;
/// The shared labels, the table's head and legend, the footer, and two blank lines.
const FRAME_LINES: usize = 7;
/// A remark is cut to about four lines.
const REMARK_COLUMNS: usize = 290;
/// How many stacks get a row for each turn that the other lists get.
const ROWS_PER_TURN: usize = 6;
/// The news and the stacks that cannot debug have their turn before the table.
const LISTS_BEFORE_ROWS: usize = 2;

pub const LEGEND: &str =
    "wrong: a wrong answer with no warning. lost: a missed stop, a hang or a crash.";

pub struct Overview {
    pub news: Vec<String>,
    /// The head, and a row for each stack that is shown. It is empty if there is nothing to compare.
    pub table: Vec<Vec<String>>,
    /// Whether the table counts known defects, and so needs [`LEGEND`].
    pub has_defects: bool,
    pub remarks: Vec<String>,
    /// What was left out, and how to see it.
    pub footer: String,
}

impl Overview {
    pub fn of(summary: &Summary, allow_skips: bool) -> Self {
        let rows = summary.matrix.rows.iter().enumerate();
        let working = rows.filter(|(_, row)| !matches!(Ability::of(row), Ability::Cannot(_)));
        let mut stacks = working.map(|(at, row)| Stack::of(at, row)).collect_vec();
        let exit = summary.run.exit(allow_skips);
        let is_green = exit == Exit::Ok;
        // The reader of a red run asks about the stacks that made it so.
        stacks.retain(|it| exit != Exit::Found || it.is_red);

        let labelled = |label: &str, texts: Vec<String>| {
            let remark = |it| text::clip(&text::line(&format!("{label}{it}")), REMARK_COLUMNS);
            texts.into_iter().map(remark).collect_vec()
        };
        let odd_nodes = summary.odd_nodes.iter().filter(|_| is_green);
        let odd_nodes = odd_nodes.map(|it| format!("{}: {}", it.title, it.lines.join("; ")));
        // The order is both that of the report, and that in which the lists get their turns.
        let mut lists = [
            labelled("New release: ", news::lines(summary.run)),
            in_own_scenarios(summary),
            labelled("Cannot debug kernels: ", summary.unable()),
            labelled("Differs from its peers: ", odd_nodes.collect()),
            labelled("Note: ", summary.notes()),
            labelled("", if is_green { safest(summary, &stacks) } else { Vec::new() }),
            labelled("", known_defects(summary)),
            labelled("Known failure: ", known_failures(summary)),
            labelled("Not tested: ", not_tested(summary, allow_skips)),
        ];
        let wanted_rows = if summary.matrix.rows.len() > 1 { stacks.len() } else { 0 };
        let head = wrap("", &summary.headline(allow_skips)) + &wrap("", &summary.size());
        let room = (LINES - FRAME_LINES).saturating_sub(head.lines().count());
        let (row_count, left_out) = fit(&mut lists, wanted_rows, room);

        // A stack that was given few scenarios says least.
        let worth = |it: &&Stack| Reverse((it.is_red, !it.has_few_scenarios(summary), it.at));
        let shown = stacks.iter().sorted_by_key(worth).take(row_count);
        let shown = shown.sorted_by_key(|it| it.at).collect_vec();
        let has_defects = exit != Exit::Found && shown.iter().any(|it| !it.defects.is_empty());
        let left_out = [(wanted_rows - row_count, "stack"), (left_out, "remark")];
        let left_out = left_out.iter().filter(|it| it.0 > 0).map(|(n, noun)| count(*n, noun));
        let footer = match left_out.collect_vec().join(" and ").as_str() {
            "" => "`warpcheck report RUN --verbose` has the details.".to_owned(),
            parts => format!("Not shown: {parts}; see `warpcheck report RUN --verbose`."),
        };
        let [news, remarks @ ..] = lists;
        let table = table(summary, &shown, has_defects);
        Self { news, table, has_defects, remarks: remarks.concat(), footer }
    }
}

/// A remark as a terminal shows it.
pub fn hanging(remark: &str) -> String {
    wrap("- ", remark)
}

/// Cuts `lists` so that they and the table fit in `room` lines. They take turns, so a long one crowds
/// out no other. Returns how many of the table's rows fit, and how many items were cut.
fn fit(lists: &mut [Vec<String>], wanted_rows: usize, mut room: usize) -> (usize, usize) {
    let (mut rows, mut kept) = (0, vec![0; lists.len()]);
    for (turn, at) in iproduct!(0..LINES, 0..lists.len()) {
        if at == LISTS_BEFORE_ROWS {
            let more = (wanted_rows - rows).min(ROWS_PER_TURN).min(room);
            (rows, room) = (rows + more, room - more);
        }
        let next = lists[at].get(turn).filter(|_| kept[at] == turn);
        if let Some(left) = next.and_then(|item| room.checked_sub(hanging(item).lines().count())) {
            (room, kept[at]) = (left, turn + 1);
        }
    }
    (rows, lists.iter_mut().zip(kept).map(|(list, kept)| list.drain(kept..).count()).sum())
}

struct Stack<'a> {
    at: usize,
    row: &'a Row<'a>,
    is_red: bool,
    defects: Vec<&'static Defect>,
}

impl<'a> Stack<'a> {
    fn of(at: usize, row: &'a Row<'a>) -> Self {
        let cells = || row.slots.values().flatten().copied();
        let ids = cells().flat_map(defects::shown_in).unique();
        let defects = ids.filter_map(defects::find).collect();
        Self { at, row, is_red: cells().any(is_unexpected), defects }
    }

    fn has_few_scenarios(&self, summary: &Summary) -> bool {
        self.row.slots.len() * 2 < summary.matrix.scenarios.len()
    }

    fn with_severity(&self, severity: Severity) -> usize {
        self.defects.iter().filter(|defect| defect.severity == severity).count()
    }
}

fn table(summary: &Summary, stacks: &[&Stack], has_defects: bool) -> Vec<Vec<String>> {
    if stacks.is_empty() {
        return Vec::new();
    }
    let mut table = vec![Vec::new(); stacks.len() + 1];
    let mut column = |title: &str, text: &dyn Fn(&Stack) -> String| {
        let texts = chain([title.to_owned()], stacks.iter().map(|it| text::line(&text(it))));
        table.iter_mut().zip(texts).for_each(|(row, text)| row.push(text));
    };
    column("#", &|it| (it.at + 1).to_string());
    for (at, axis) in summary.matrix.axes.iter().enumerate() {
        column(axis_name(axis), &|it| it.row.labels[at].release());
    }
    if stacks.iter().any(|it| !it.row.host.is_empty()) {
        column("on", &|it| it.row.host.clone());
    }
    column("passes", &|it| it.row.passes());
    if has_defects {
        // A stack that was given few of the scenarios has more defects than it could show.
        let seen = |stack: &Stack, defects: usize| match defects {
            _ if !stack.has_few_scenarios(summary) => defects.to_string(),
            0 => "?".into(),
            _ => format!("{defects}+"),
        };
        column("defects", &|it| seen(it, it.defects.len()));
        column("wrong", &|it| seen(it, it.with_severity(Severity::Wrong)));
        column("lost", &|it| seen(it, it.with_severity(Severity::Lost)));
    }
    shorten_paths(&mut table, stacks);
    drop_spare_axes(&mut table, &summary.matrix.axes);
    table
}

/// A label that is a path would have every release in its column cut. So in a table that is too wide,
/// the release stands for it, unless two stacks would then look alike.
fn shorten_paths(table: &mut [Vec<String>], stacks: &[&Stack]) {
    let mut shortened = table.to_vec();
    let axes = stacks[0].row.labels.len();
    for (row, stack) in shortened[1..].iter_mut().zip(stacks) {
        for (text, label) in row[1..].iter_mut().zip(&stack.row.labels) {
            let is_path = label.text.starts_with(['.', '/', '~']);
            if let Some(version) = label.version.as_ref().filter(|_| is_path) {
                *text = format!("{version} (path)");
            }
        }
    }
    let is_clear = shortened.iter().map(|row| &row[1..=axes]).all_unique();
    if is_clear && !Table::new(table).fits_terminal() {
        table.clone_from_slice(&shortened);
    }
}

/// Where so many axes vary that every column would be cut, drops those that are no tool's, and that
/// the shown stacks can be told apart without.
fn drop_spare_axes(table: &mut [Vec<String>], axes: &[&str]) {
    let mut labels = axes.len();
    let is_spare = |at: &usize| !["driver", "toolkit", "debugger"].contains(&axes[*at]);
    for at in (0..axes.len()).rev().filter(is_spare) {
        let others = |row: &Vec<String>| [&row[1..=at], &row[at + 2..=labels]].concat();
        if !Table::new(table).fits_terminal() && table.iter().map(others).all_unique() {
            table.iter_mut().for_each(|row| drop(row.remove(at + 1)));
            labels -= 1;
        }
    }
}

/// For each driver, the stack with the least harmful defects. Stacks are compared only if all
/// of them were given the same scenarios, since one that ran fewer would win by that alone.
fn safest(summary: &Summary, stacks: &[Stack]) -> Vec<String> {
    let is_whole = |row: &Row| {
        let is_judged =
            |cell: &Cell| cell.outcome().is_tested() || cell.outcome() == Outcome::Unsupported;
        row.slots.len() == summary.matrix.scenarios.len()
            && row.slots.values().all(|slot| slot.is_some_and(is_judged))
    };
    let comparable = stacks.iter().filter(|it| {
        // Stored stops show no lost stop, and an old debugger refuses the reads that a new one gets wrong.
        let is_proven = matches!(Ability::of(it.row), Ability::Debugs);
        is_proven && it.row.stack.condition.is_empty() && is_whole(it.row)
    });
    let by_driver = comparable.into_group_map_by(|it| {
        (&it.row.stack.runner, &it.row.stack.arch, &it.row.stack.driver, &it.row.host)
    });
    let line = |peers: Vec<&Stack>| {
        let harm = |it: &&&Stack| {
            (it.with_severity(Severity::Wrong), it.with_severity(Severity::Lost), it.defects.len())
        };
        let best =
            Some(peers.iter().min_set_by_key(harm)).filter(|best| best.len() < peers.len())?;
        let name = |it: &&&Stack| {
            let tools = summary.matrix.releases(it.at, &["debugger", "toolkit"]);
            format!("stack {}, with {tools}", it.at + 1)
        };
        Some(format!(
            "Best on {}, by fewest wrong answers and then lost stops: {}.",
            summary.matrix.releases(peers[0].at, &["driver"]),
            text::some_of(best.iter().rev().map(name), 2),
        ))
    };
    by_driver.into_values().sorted_by_key(|peers| peers[0].at).filter_map(line).collect()
}

/// A defect that a user's own scenario meets is told in full, since it is in their way.
fn in_own_scenarios(summary: &Summary) -> Vec<String> {
    let own = summary.run.cells.iter().filter(|cell| cell.is_users_scenario);
    let met = own.flat_map(|cell| {
        let shown = defects::shown_in(cell).into_iter().filter_map(defects::find);
        shown.map(move |it| {
            ((it.severity as u8, &it.id, &it.summary, it.advice(&cell.facts)), &cell.scenario)
        })
    });
    let groups = met.into_group_map().into_iter().sorted();
    let line = |((_, id, what, advice), names): ((_, &String, &String, String), Vec<&String>)| {
        let names = text::some_of(names.into_iter().unique().map(|it| text::line(it)), 3);
        format!("{names}: right, but for the known defect {id}. {what} {advice}")
    };
    groups.map(line).collect()
}

fn known_defects(summary: &Summary) -> Vec<String> {
    let severity = |id: &&str| defects::find(id).map(|defect| defect.severity);
    let groups = summary.defects.iter();
    let of_built_in =
        groups.filter(|group| group.cells.iter().any(|it| !it.cell.is_users_scenario));
    let ids = of_built_in.map(|group| group.title.as_str());
    let ids = ids.sorted_by_key(|id| (severity(id).is_none(), severity(id))).collect_vec();
    let remark = match ids.as_slice() {
        [] => return Vec::new(),
        [_] | [_, _] => format!("Known defects: {}.", ids.join(", ")),
        _ => format!("{} known defects showed.", ids.len()),
    };
    vec![format!("{remark} `warpcheck defects` has the workarounds.")]
}

/// Those of stacks that cannot debug are told with these stacks.
fn known_failures(summary: &Summary) -> Vec<String> {
    let is_told = |row: usize| matches!(Ability::of(&summary.matrix.rows[row]), Ability::Cannot(_));
    let groups = summary.known.iter();
    let groups = groups.filter(|group| !group.cells.iter().map(|it| it.row).dedup().all(is_told));
    groups.map(|group| in_brief(summary, group)).collect()
}

/// Most matrices have many cells that a rule excludes. Those are only counted, unless they are the
/// user's own or leave a stack unproven.
fn not_tested(summary: &Summary, allow_skips: bool) -> Vec<String> {
    let is_unproven =
        |row: usize| matches!(Ability::of(&summary.matrix.rows[row]), Ability::Unproven);
    let matters = |group: &&Group| {
        group.first().outcome() == Outcome::Skipped
            || group.cells.iter().any(|it| it.cell.is_users_scenario)
            || group.cells.iter().map(|it| it.row).dedup().any(is_unproven)
    };
    let groups = summary.untested.iter().filter(|group| !group.is_gap(allow_skips)).filter(matters);
    groups.map(|group| format!("{} ({})", group.title, summary.scope(group))).collect()
}

fn in_brief(summary: &Summary, group: &Group) -> String {
    let scenarios = group.cells.iter().map(|placed| &placed.cell.scenario).unique();
    format!("{} in {} ({})", group.title, text::some_of(scenarios, 3), summary.scope(group))
}
