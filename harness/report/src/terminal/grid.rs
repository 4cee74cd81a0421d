//! Draws the matrix in the first of three layouts that fits: a line for each stack, a line for each
//! scenario, or a line for each scenario with symbols in place of words.

use console::{Alignment, Style, measure_text_width as width, pad_str};
use itertools::{Itertools, chain, iproduct};
use warpcheck_core::support::text::table::Table;
use warpcheck_core::support::text::{WIDTH, clip, count, line, ranges, wrap};

use crate::Detail;
use crate::matrix::{Matrix, Row};
use crate::scenarios::ScenarioRow;
use crate::status::{Status, Word};
use crate::summary::Summary;
use crate::versions::Label;

/// The room that is left for a scenario's name beside forty symbols in groups of five.
const NAME_WIDTH: usize = 31;

/// The rows of a table.
type Texts = Vec<Vec<String>>;

/// The largest matrix to draw. Merged runs that share few stacks and scenarios make a matrix that
/// has far more positions than cells.
const MAX_POSITIONS: usize = 200_000;

/// A single stack has nothing to differ from, so this many of its scenarios are all shown.
const SCREEN_LINES: usize = 24;

pub fn render(summary: &Summary, detail: Detail) -> String {
    let matrix = &summary.matrix;
    if matrix.rows.is_empty() {
        return String::new();
    }
    if matrix.rows.len() * matrix.scenarios.len() > MAX_POSITIONS {
        return "The matrix is too large for a terminal.\n".into();
    }
    let shared = matrix.shared_labels();
    let mut out = match (matrix.rows.len(), shared.is_empty()) {
        (_, true) => String::new(),
        (1, _) => wrap("Stack: ", &shared) + "\n",
        _ => wrap("Every stack: ", &shared) + "\n",
    };
    let capitals = match matrix.cells().any(|it| Status::of(Some(it.cell)).differs_from_baseline())
    {
        true => "CAPITALS mark what differs from the baseline.\n",
        false => "",
    };
    let scenarios = summary.scenarios();
    if let Some(table) = by_stack(matrix, &scenarios) {
        return out + &table + capitals;
    }
    if matrix.rows.len() > 1 {
        out += &(stacks(matrix) + "\n");
    }
    let shows_all =
        detail == Detail::AllRows || matrix.rows.len() == 1 && scenarios.len() <= SCREEN_LINES;
    let (shown, left_out): (Vec<_>, Vec<_>) = scenarios
        .into_iter()
        .partition(|it| shows_all || it.common.is_none_or(Status::needs_attention));
    if !shown.is_empty() {
        out += &by_scenario(matrix, &shown).unwrap_or_else(|| symbols(matrix, &shown));
    }
    out + capitals + &count_left_out(&left_out)
}

fn by_stack(matrix: &Matrix, scenarios: &[ScenarioRow]) -> Option<String> {
    let names = scenarios.iter().map(|scenario| line(scenario.name)).collect_vec();
    let words = |row: &Row| scenarios.iter().map(|it| word(row.status(it.column))).collect_vec();
    let outcomes = chain!([names], matrix.rows.iter().map(words));
    let stacks = stack_table(matrix, |label| label.to_string());
    if_it_fits(
        &stacks.into_iter().zip(outcomes).map(|(left, right)| [left, right].concat()).collect(),
    )
}

fn by_scenario(matrix: &Matrix, scenarios: &[ScenarioRow]) -> Option<String> {
    let numbers = (1..=matrix.rows.len()).map(|number| number.to_string());
    let head = (matrix.rows.len() > 1).then(|| chain!(["stack".to_owned()], numbers).collect());
    let words = |scenario: &ScenarioRow| {
        let words = matrix.rows.iter().map(|row| word(row.status(scenario.column)));
        chain!([line(scenario.name)], words).collect()
    };
    if_it_fits(&chain!(head, scenarios.iter().map(words)).collect())
}

fn count_left_out(scenarios: &[ScenarioRow]) -> String {
    let statuses = scenarios.iter().filter_map(|scenario| scenario.common).counts();
    let tally = statuses.into_iter().sorted().map(|(status, n)| format!("{n} {}", status.text()));
    let text = format!(
        "Not shown: {} with the same result on every stack that ran them ({}). `warpcheck report \
         RUN --all-rows` shows them.",
        count(scenarios.len(), "scenario"),
        tally.format(", ")
    );
    if scenarios.is_empty() { String::new() } else { wrap("", &text) }
}

/// The numbered stacks. If their versions do not fit beside their labels, they follow the table.
fn stacks(matrix: &Matrix) -> String {
    let with_passes = |table: Texts| -> Texts {
        let passes = chain!(["passes".to_owned()], matrix.rows.iter().map(Row::passes));
        table.into_iter().zip(passes).map(|(row, passes)| chain!(row, [passes]).collect()).collect()
    };
    if let Some(table) = if_it_fits(&with_passes(stack_table(matrix, |label| label.to_string()))) {
        return table;
    }
    let mut out = Table::new(&with_passes(stack_table(matrix, |label| label.text.to_owned())))
        .narrowed()
        .text();
    for (at, axis) in matrix.axes.iter().enumerate() {
        let versions = matrix.rows.iter().zip(1..);
        let versions = versions.filter_map(|(row, n)| Some((row.labels[at].version.as_ref()?, n)));
        for (version, numbers) in versions.into_group_map().into_iter().sorted_by_key(|it| it.1[0])
        {
            out += &wrap("", &format!("{axis} {version}: # {}", ranges(numbers)));
        }
    }
    out
}

fn if_it_fits(texts: &Texts) -> Option<String> {
    let table = Table::new(texts);
    table.fits_terminal().then(|| table.text())
}

/// Each stack's number and the labels that differ between stacks, under a heading.
fn stack_table(matrix: &Matrix, show: fn(&Label) -> String) -> Texts {
    let hosts = matrix.rows.iter().any(|row| !row.host.is_empty());
    let texts = |first: String, labels: Vec<String>, host: &str| {
        let labels = labels.iter().map(String::as_str).chain(hosts.then_some(host));
        let labels = labels.map(|label| if label.is_empty() { "-".into() } else { line(label) });
        (matrix.rows.len() > 1).then_some(first).into_iter().chain(labels).collect_vec()
    };
    let rows = matrix.rows.iter().zip(1..).map(|(row, number)| {
        texts(format!("{number}"), row.labels.iter().map(show).collect(), &row.host)
    });
    let axes = matrix.axes.iter().map(ToString::to_string).collect();
    chain!([texts("#".into(), axes, "on")], rows).collect()
}

/// A line for each scenario and a symbol for each stack, in as many blocks as it takes.
fn symbols(matrix: &Matrix, scenarios: &[ScenarioRow]) -> String {
    let names = scenarios.iter().map(|scenario| line(scenario.name)).collect_vec();
    let left = names.iter().map(|name| width(name)).max().unwrap_or(0).clamp(5, NAME_WIDTH);
    let room = WIDTH - left - 1;
    // With no room to number every stack, stacks are grouped in fives under the first one's number.
    let (group_size, span) = if matrix.rows.len() * 3 <= room { (1, 3) } else { (5, 6) };
    let per_block = room / span * group_size;
    let mut out = String::new();
    for (block, rows) in matrix.rows.chunks(per_block).enumerate() {
        let firsts = (0..rows.len()).step_by(group_size).map(|at| block * per_block + at + 1);
        let numbers: String = firsts.map(|number| format!("{number:<span$}")).collect();
        out += &format!("{:left$}  {}\n", "stack", numbers.trim_end());
        for (&ScenarioRow { column, .. }, name) in scenarios.iter().zip(&names) {
            let group = |rows: &[Row]| rows.iter().map(|row| symbol(row.status(column))).join("");
            let symbols = rows.chunks(group_size).map(group).join(&" ".repeat(span - group_size));
            let name = clip(name, left);
            out += &format!("{}  {symbols}\n", pad_str(&name, left, Alignment::Left, None));
        }
        out += "\n";
    }
    let statuses = iproduct!(&matrix.rows, scenarios).map(|(row, it)| row.status(it.column));
    // Only a pass has another symbol when it is reused.
    let statuses = statuses.map(|it| Status { reused: it.symbol() == '^', ..it });
    let statuses = statuses.filter(|status| *status != Status::UNPLANNED).unique();
    let mut legend = statuses
        .sorted_by_key(|status| status.symbol())
        .map(|status| format!("{}={}", status.symbol(), status.text()));
    out + &wrap("", &legend.join(" "))
}

fn style(status: Status) -> Style {
    let plain = Style::new();
    match status.word {
        _ if status.unexpected => plain.red().bold(),
        Word::Pass | Word::Prebuilt | Word::Stored => plain.green(),
        Word::Fixed => plain.green().bold(),
        Word::Skipped => plain.yellow(),
        Word::Missing | Word::Error => plain.yellow().bold(),
        Word::Unsupported | Word::Unplanned => plain.dim(),
        _ => plain.magenta(),
    }
}

fn word(status: Status) -> String {
    style(status).apply_to(status.text()).to_string()
}

fn symbol(status: Status) -> String {
    style(status).apply_to(status.symbol()).to_string()
}
